//! Packs the operations of each block into as few states as their order allows.
//!
//! Rules share a state as long as none feeds an earlier one. A register that is read moves to a spare place, from which
//! it can be read again in the same state; it goes home when its block ends.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::states::{Exit, MOST_ARCS, State, choose};
use crate::backend::sleptsov::code::*;
use crate::source::Span;

/// For each routine that is a subnet, the registers in which it may leave a sign that the program has stopped.
pub type Stops = FxHashMap<usize, Vec<Register>>;

/// The states of some blocks, of which the first leads to the routine `top`, and for each routine the one that it starts in.
pub fn schedule(
    code: &mut Code,
    blocks: Vec<(usize, Block)>,
    top: RoutineId,
    stops: &Stops,
) -> (Vec<State>, Vec<usize>) {
    let (labels, span) = (code.blocks.len(), code.spans[code.routines[top.0].link as usize]);
    let mut scheduler = Scheduler {
        states: vec![State { span, ..State::default() }; FIRST_BLOCK + labels],
        span,
        stops,
        on_entry: FxHashMap::default(),
        routines: Vec::new(),
        spares: FxHashMap::default(),
        moved: BTreeMap::new(),
        open: Open::default(),
        code,
    };
    for routine in 0..scheduler.code.routines.len() {
        scheduler.span = scheduler.code.spans[scheduler.code.routines[routine].link as usize];
        let (end, entry) = (scheduler.state(), scheduler.code.routines[routine].entry);
        let start = entry.map_or_else(|| scheduler.state(), |Label(label)| FIRST_BLOCK + label);
        scheduler.states[start].after_access = entry.is_none().then_some(end);
        scheduler.routines.push(Calls { start, end, returns: Vec::new() });
    }
    scheduler.states[0].exits.push(Exit::to(scheduler.routines[top.0].start));
    scheduler.routines[top.0].returns.extend((top.0 > 0).then_some(HALTED));
    blocks.into_iter().for_each(|(label, block)| scheduler.block(FIRST_BLOCK + label, block));
    scheduler.finish()
}

pub const HALTED: usize = 1;
const FIRST_BLOCK: usize = 2;

struct Calls {
    start: usize,
    end: usize,
    /// The state after each call.
    returns: Vec<usize>,
}

enum Step {
    /// `keep` is where the tokens go besides.
    Read {
        place: Register,
        parts: Vec<Part>,
        keep: Option<Register>,
    },
    Rule(Rule),
}

/// The state that is being filled.
#[derive(Default)]
struct Open {
    state: usize,
    steps: Vec<(Step, Span)>,
    emptied: FxHashSet<Register>,
    filled: FxHashSet<Register>,
    /// The step that has read a register, if it has not changed since.
    reads: FxHashMap<Register, usize>,
}

struct Scheduler<'a> {
    code: &'a mut Code,
    states: Vec<State>,
    /// The constants that a state adds. The exits that lead to it do that.
    on_entry: FxHashMap<usize, Vec<(Register, i64)>>,
    routines: Vec<Calls>,
    spares: FxHashMap<Register, Vec<Register>>,
    /// The registers that are in a spare place.
    moved: BTreeMap<Register, Register>,
    open: Open,
    /// Of the operation at hand.
    span: Span,
    stops: &'a Stops,
}

impl Scheduler<'_> {
    fn state(&mut self) -> usize {
        self.states.push(State { span: self.span, ..State::default() });
        self.states.len() - 1
    }

    fn place(&self, register: Register) -> Register {
        self.moved.get(&register).copied().unwrap_or(register)
    }

    /// Ends the open state, and opens `next`.
    fn close(&mut self, exits: Vec<Exit>, next: usize) {
        let Open { state, steps, .. } = std::mem::replace(&mut self.open, Open { state: next, ..Open::default() });
        let rules = &mut self.states[state].rules;
        for (step, span) in steps {
            match step {
                Step::Rule(rule) => rules.push((rule, span)),
                Step::Read { place, parts, keep } => rules.extend(parts.into_iter().map(|Part { unit, mut to }| {
                    to.extend(keep.map(|keep| (keep, unit)));
                    (Rule { inputs: vec![(place, unit)], outputs: to }, span)
                })),
            }
        }
        (self.states[state].exits, self.states[state].span) = (exits, self.span);
    }

    fn advance(&mut self) {
        let next = self.state();
        self.close(vec![Exit::to(next)], next);
    }

    /// Makes sure that no rule of the open state would take what is now added to `registers`.
    fn prepare_to_fill(&mut self, registers: &[Register]) {
        if registers.iter().any(|&register| self.open.emptied.contains(&self.place(register))) {
            self.advance();
        }
        for register in registers {
            self.open.reads.remove(register);
            self.open.filled.insert(self.place(*register));
        }
    }

    fn relocate(&self, weights: &mut Weights) {
        weights.iter_mut().for_each(|(register, _)| *register = self.place(*register));
    }

    fn spare(&mut self, register: Register) -> Register {
        let spares = self.spares.entry(register).or_default();
        let is_free = |place: &Register| !self.open.emptied.contains(place);
        [register].iter().chain(&*spares).copied().find(is_free).unwrap_or_else(|| {
            self.code.span = self.code.spans[register as usize];
            let spare = self.code.register(Role::Temporary);
            self.code.homes.insert(spare, register);
            spares.push(spare);
            spare
        })
    }

    fn add(&mut self, from: Register, mut parts: Vec<Part>, keep: bool) {
        self.prepare_to_fill(&parts.iter().flat_map(|part| &part.to).map(|&(to, _)| to).collect::<Vec<_>>());
        parts.iter_mut().for_each(|part| self.relocate(&mut part.to));
        if let Some(Step::Read { parts: earlier, keep: kept, .. }) =
            self.open.reads.get(&from).map(|&step| &mut self.open.steps[step].0)
            && let Some(both) = joined(earlier, &parts)
        {
            *earlier = both;
            *kept = kept.filter(|_| keep);
        } else {
            let place = self.place(from);
            self.open.emptied.insert(place);
            let keep = keep.then(|| self.spare(from));
            self.open.filled.extend(keep);
            self.open.reads.insert(from, self.open.steps.len());
            self.open.steps.push((Step::Read { place, parts, keep }, self.span));
            match keep.filter(|&spare| spare != from) {
                Some(spare) => self.moved.insert(from, spare),
                None => self.moved.remove(&from),
            };
        }
        if !keep {
            self.moved.remove(&from);
            self.open.reads.remove(&from);
        }
    }

    fn offset(&mut self, register: Register, by: i64) {
        let place = self.place(register);
        let is_crowded = self.on_entry.get(&self.open.state).is_some_and(|constants| constants.len() + 2 >= MOST_ARCS);
        if is_crowded || self.open.emptied.contains(&place) || by < 0 && self.open.filled.contains(&place) {
            self.advance();
        }
        self.open.reads.remove(&register);
        self.on_entry.entry(self.open.state).or_default().push((place, by));
    }

    fn rewrite(&mut self, rules: Vec<Rule>) {
        self.prepare_to_fill(&rules.iter().flat_map(|rule| &rule.outputs).map(|&(to, _)| to).collect::<Vec<_>>());
        for mut rule in rules {
            rule.inputs.iter().for_each(|(register, _)| _ = self.open.reads.remove(register));
            self.relocate(&mut rule.inputs);
            self.relocate(&mut rule.outputs);
            self.open.emptied.extend(rule.inputs.iter().map(|&(place, _)| place));
            self.open.steps.push((Step::Rule(rule), self.span));
        }
    }

    fn send_home(&mut self, is_wanted: impl Fn(&Code, Register) -> bool) {
        let away: Vec<_> = self.moved.keys().copied().filter(|&register| is_wanted(self.code, register)).collect();
        for register in away {
            let spare = self.moved.remove(&register).expect("it has moved");
            self.rewrite(vec![Rule { inputs: vec![(spare, 1)], outputs: vec![(register, 1)] }]);
        }
    }

    fn call(&mut self, Call { routine: RoutineId(routine), takes, stack, .. }: Call) {
        let Routine { link, is_pure, .. } = self.code.routines[routine];
        self.send_home(|code, register| takes.contains(&register) || !is_pure && code.is_pinned(register));
        if let Some(stops) = self.stops.get(&routine).filter(|_| stack.is_none()) {
            return self.call_subnet(RoutineId(routine), &takes, stops);
        }
        let back = self.state();
        let Calls { start, returns, .. } = &mut self.routines[routine];
        let mut exit = Exit::to(*start);
        exit.change(link, returns.len() as i64);
        returns.push(back);
        self.close(vec![exit], back);
    }

    /// A subnet gets copies of its arguments, so the caller has to empty them.
    fn call_subnet(&mut self, routine: RoutineId, takes: &[Register], stops: &[Register]) {
        let [start, finish, back] = [(); 3].map(|()| self.state());
        (self.states[start].after_access, self.states[start].subnet) = (Some(finish), Some(routine));
        let stopping = stops.iter().map(|&stop| Exit { needs: [(stop, 1)].into(), ..Exit::to(HALTED) });
        self.states[finish].exits = stopping.chain([Exit::to(back)]).collect();
        self.close(vec![Exit::to(start)], back);
        takes.iter().for_each(|&argument| self.add(argument, vec![Part { unit: 1, to: Vec::new() }], false));
    }

    fn block(&mut self, state: usize, Block { ops, end }: Block) {
        self.open.state = state;
        self.span =
            ops.iter().find_map(|op| if let Op::At(span) = op { Some(*span) } else { None }).unwrap_or(self.span);
        for op in ops {
            match op {
                Op::Add { from, parts, keep } => self.add(from, parts, keep),
                Op::Offset(register, by) => self.offset(register, by),
                Op::Rewrite(rules) => self.rewrite(rules),
                Op::Call(call) => self.call(call),
                Op::At(span) => self.span = span,
                Op::Define(_) => unreachable!("dead registers have been emptied"),
            }
        }
        self.send_home(|_, _| true);
        let exit = |Case { at_least, spends, target }| match Exit::to(FIRST_BLOCK + target.0) {
            exit if spends => at_least.into_iter().fold(exit, |exit, (register, tokens)| exit.taking(register, tokens)),
            exit => Exit { needs: at_least.into_iter().collect(), ..exit },
        };
        let exits = match end {
            End::Branch(cases) => cases.into_iter().map(exit).collect(),
            End::Return(RoutineId(routine)) => vec![Exit::to(self.routines[routine].end)],
            End::Halt(register, tokens) => {
                vec![Exit { changes: [(register, tokens as i64)].into(), ..Exit::to(HALTED) }]
            }
        };
        self.close(exits, 0);
    }

    fn finish(mut self) -> (Vec<State>, Vec<usize>) {
        let routines = std::mem::take(&mut self.routines);
        for (routine, Calls { end, returns, .. }) in routines.iter().enumerate() {
            let (link, mut edges) = (self.code.routines[routine].link, Vec::new());
            self.span = self.states[*end].span;
            choose(*end, returns, &mut || self.state(), &mut edges);
            edges
                .into_iter()
                .for_each(|edge| self.states[edge.from].exits.push(Exit::to(edge.to).taking(link, edge.tokens)));
        }
        for state in 0..self.states.len() {
            for position in 0..self.states[state].exits.len() {
                let (detour, exit) = (self.states.len(), &mut self.states[state].exits[position]);
                self.on_entry.get(&exit.target).into_iter().flatten().for_each(|&(place, by)| exit.change(place, by));
                // A state's own place is empty while it is active, so no exit can lead straight back.
                if exit.target == state {
                    exit.target = detour;
                    self.states.push(State {
                        exits: vec![Exit::to(state)],
                        span: self.states[state].span,
                        ..State::default()
                    });
                }
            }
        }
        (self.states, routines.iter().map(|calls| calls.start).collect())
    }
}

/// One way of counting a number out that does the work of two, if their units divide one another.
fn joined(first: &[Part], second: &[Part]) -> Option<Vec<Part>> {
    let mut units: Vec<_> = first.iter().chain(second).map(|part| part.unit).collect();
    units.sort_by(|a, b| b.cmp(a));
    units.dedup();
    if units.windows(2).any(|pair| pair[0] % pair[1] != 0) {
        return None;
    }
    let part = |unit: u64| {
        let mut to = BTreeMap::new();
        for part in [first, second].into_iter().filter_map(|parts| parts.iter().find(|part| part.unit <= unit)) {
            part.to.iter().for_each(|&(place, weight)| *to.entry(place).or_default() += weight * (unit / part.unit));
        }
        let fits = to.len() < MOST_ARCS && to.values().all(|&weight| weight <= MOST);
        fits.then(|| Part { unit, to: to.into_iter().collect() })
    };
    units.into_iter().map(part).collect()
}
