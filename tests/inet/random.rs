//! Random books, beside the textbook reducer. Nets are strongly confluent, so even the counts must agree.

use aptc_inet::Settings;
use fastrand::Rng;

use crate::textbook::{self, Agent, Definition, Term};
use crate::{in_native_code, in_tasks, on_threads, random_programs, reduce, schedules};

const LIMIT: u64 = 1500;

#[derive(Clone, Copy)]
enum Family {
    Combinators,
    Hvm2,
    Typed,
}

struct Generator {
    rng: Rng,
    family: Family,
    definitions: usize,
    current: usize,
    /// Of ten leaves, how many are ends of wires.
    wired: u32,
}

fn leaf(agent: Agent) -> Term {
    Term::Agent(agent, Vec::new())
}

impl Generator {
    fn book(seed: u64, family: Family) -> Vec<Definition> {
        let mut rng = Rng::with_seed(seed);
        let mut this = Self { definitions: rng.usize(2..7), wired: rng.u32(2..9), rng, family, current: 0 };
        (0..this.definitions).map(|index| this.definition(index)).collect()
    }

    fn definition(&mut self, index: usize) -> Definition {
        self.current = index;
        let mut terms = vec![self.tuple(if index == 0 { 5 } else { 2 })];
        for _ in 0..self.rng.usize(..if index == 0 { 7 } else { 3 }) {
            terms.extend(match self.rng.u32(..4) {
                0 => [leaf(Agent::Reference(self.callee())), self.tuple(2)],
                1 => [self.tree(0), self.tree(2)],
                _ => [self.tree(3), self.tree(3)],
            });
        }
        if self.rng.bool() {
            // A definition that names itself is called, where others are written out.
            terms.extend([leaf(Agent::Reference(index)), leaf(Agent::Eraser)]);
        }
        let (mut open, mut ends): (Vec<_>, _) = (terms.iter_mut().collect(), Vec::new());
        while let Some(term) = open.pop() {
            match term {
                Term::Agent(_, terms) => open.extend(terms),
                end => ends.push(end),
            }
        }
        self.rng.shuffle(&mut ends);
        let paired = ends.len() / 2 * 2;
        for (position, end) in ends.into_iter().enumerate() {
            *end = if position < paired { Term::Variable(position / 2) } else { leaf(Agent::Eraser) };
        }
        terms
    }

    /// Mostly a later definition, so that most books end.
    fn callee(&mut self) -> usize {
        let first = if self.rng.u32(..8) == 0 { 1 } else { self.current + 1 };
        self.rng.usize(first.min(self.definitions - 1)..self.definitions)
    }

    fn tuple(&mut self, length: usize) -> Term {
        (0..self.rng.usize(1..=length))
            .fold(self.tree(1), |rest, _| Term::Agent(Agent::Constructor, vec![self.tree(1), rest]))
    }

    fn leaf(&mut self) -> Term {
        let symbol = self.rng.choice("++--**/".chars().collect::<Vec<_>>()).unwrap();
        leaf(match (self.family, self.rng.u32(..8)) {
            _ if self.rng.u32(..10) < self.wired => return Term::Variable(0),
            (_, 0) => Agent::Reference(self.callee()),
            (Family::Combinators, _) | (_, 1) => Agent::Eraser,
            (Family::Hvm2, 2) => Agent::Symbol(symbol),
            (Family::Hvm2, 3 | 4) => Agent::Partial(symbol, self.rng.u32(..1 << 24)),
            (Family::Hvm2, _) => Agent::U24(self.rng.u32(..3)),
            (Family::Typed, 2 | 3) => Agent::I64(self.rng.i64(..)),
            (Family::Typed, _) => Agent::I64(self.rng.i64(-1..2)),
        })
    }

    fn tree(&mut self, depth: usize) -> Term {
        if depth == 0 || self.rng.u32(..4) == 0 {
            return self.leaf();
        }
        let (agent, ports) = match (self.family, self.rng.u32(..16)) {
            (Family::Hvm2 | Family::Typed, 0 | 1) => {
                let arms = Term::Agent(Agent::Constructor, vec![self.tree(1), self.tree(2)]);
                return Term::Agent(Agent::Switch, vec![arms, self.tree(depth - 1)]);
            }
            (Family::Hvm2, 2) => (Agent::Switch, 2),
            (Family::Hvm2, 3..=6) => (Agent::Operate(false), 2),
            (Family::Typed, 2) => (Agent::Subtract(0), 2),
            (Family::Typed, 3) if self.rng.bool() => (Agent::Select(0), 3),
            (Family::Typed, 5) if self.rng.bool() => (Agent::If, 3),
            (Family::Typed, 5) => (Agent::Try(self.callee(), 0), self.rng.usize(2..4)),
            (Family::Typed, 3 | 4) => (Agent::Call(self.callee(), 0), self.rng.usize(1..4)),
            (_, 7..=9) => (Agent::Duplicator(self.rng.u32(..3)), 2),
            _ => (Agent::Constructor, 2),
        };
        Term::Agent(agent, (0..ports).map(|_| self.tree(depth - 1)).collect())
    }
}

fn write(term: &Term) -> String {
    match term {
        Term::Variable(name) => format!("v{name}"),
        Term::Agent(agent, terms) => {
            let (open, close) = agent.brackets();
            format!("{open}{}{close}", terms.iter().map(write).collect::<Vec<_>>().join(" "))
        }
    }
}

fn text_of(book: &[Definition]) -> String {
    let definition = |(index, terms): (usize, &Definition)| {
        let redexes = terms[1..].chunks(2).map(|pair| format!(" & {} ~ {}", write(&pair[0]), write(&pair[1])));
        format!("{} = {}{}\n", Agent::Reference(index).brackets().0, write(&terms[0]), redexes.collect::<String>())
    };
    book.iter().enumerate().map(definition).collect()
}

/// On 1, 2 or 7 threads, with code that is made from guesses or from the first part of the run.
fn natively(turn: u64, interactions: u64) -> Settings {
    let schedule = [on_threads(1), in_tasks(2, 5), in_tasks(7, 20)][turn as usize % 3].clone();
    in_native_code(interactions * (turn % 5) / 8, schedule)
}

/// Compiling is slow, so one book in `native_interval` gets native code. `APTC_INET_SEEDS` asks for a longer search.
fn compare(native_interval: u64, book: impl Fn(u64) -> Vec<Definition>) {
    let seeds = std::env::var("APTC_INET_SEEDS").map_or(600, |seeds| seeds.parse().unwrap());
    let mut without_garbage = 0;
    for seed in 0..seeds {
        let book = book(seed);
        let (text, expected) = (text_of(&book), textbook::normalise(&book, LIMIT));
        without_garbage += u64::from(expected.as_ref().is_some_and(|it| it.garbage == 0 && it.interactions > 10));
        // Threads are slow to start, so each book takes one kind of stages and one of tasks, and only if it ends.
        let chosen =
            |index: usize| index < 2 || expected.is_some() && [2 + seed % 3, 5 + seed % 2].contains(&(index as u64));
        let usual = schedules().into_iter().enumerate().filter(|(index, _)| chosen(*index)).map(|(_, it)| it);
        let native = expected.as_ref().filter(|_| seed % native_interval == 0);
        for settings in usual.chain(native.map(|it| natively(seed / native_interval, it.interactions))) {
            let settings = Settings { max_interactions: Some(LIMIT), ..settings };
            let context = format!("seed {seed}\n{text}{settings:?}");
            match (reduce(&text, &settings), &expected) {
                (Ok((result, outcome)), Some(expected)) => {
                    assert_eq!((&result, outcome.interactions), (&expected.result, expected.interactions), "{context}");
                    assert!(expected.garbage > 0 || outcome.leaked_nodes == 0, "a leak: {context}");
                }
                (Err(_), None) => {}
                (Ok((result, _)), None) => panic!("{result} in place of a fault: {context}"),
                (Err(fault), Some(_)) => panic!("{fault}: {context}"),
            }
        }
    }
    assert!(without_garbage > seeds / 40, "only {without_garbage} books could show a leak");
}

#[test]
fn combinators() {
    compare(20, |seed| Generator::book(seed, Family::Combinators));
}

#[test]
fn small_numbers_and_switches() {
    compare(10, |seed| Generator::book(seed, Family::Hvm2));
}

#[test]
fn typed_operators_and_strict_calls() {
    compare(10, |seed| Generator::book(seed, Family::Typed));
}

#[test]
fn functional_programs() {
    compare(17, random_programs::book);
}
