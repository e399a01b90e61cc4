//! The input facts of the answer-set formulation: `reg`, `init_reg`, `init_count`, `goal_in` and `moves`. They may be
//! spread over several files, and the encoding itself may be among those.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::super::Isa;
use super::super::filter::{Filter, Input, Kernel, Tap};
use super::super::tokens::{Mistake, Tokens};

/// After intervals and pools have been spelt out.
const MOST_FACTS: usize = 100_000;
const PREDICATES: [&str; 5] = ["reg", "init_reg", "init_count", "goal_in", "moves"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Term<'a> {
    Number(i32),
    Name(&'a str),
}

struct Fact<'a> {
    file: usize,
    offset: usize,
    name: &'a str,
    terms: Vec<Term<'a>>,
}

struct Parser<'a> {
    file: usize,
    tokens: Tokens<'a>,
    constants: HashMap<&'a str, Term<'a>>,
    facts: Vec<Fact<'a>>,
}

impl<'a> Parser<'a> {
    fn term(&mut self) -> Result<Term<'a>, Mistake> {
        let (offset, is_negative) = (self.tokens.offset, self.tokens.skip("-"));
        let word = self.tokens.word("a number or a name")?;
        let term = match word.parse() {
            Ok(number) => Term::Number(number),
            _ if word.starts_with(char::is_lowercase) => self.constants.get(word).copied().unwrap_or(Term::Name(word)),
            _ => return Err(Mistake(offset, format!("`{word:.40}` is neither a 32-bit number nor a lower-case name"))),
        };
        match term {
            Term::Number(number) if is_negative => Ok(Term::Number(-number)),
            Term::Name(name) if is_negative => Err(Mistake(offset, format!("`{name:.40}` is not a number"))),
            _ => Ok(term),
        }
    }

    /// The values of a term or an interval.
    fn choices(&mut self) -> Result<Vec<Term<'a>>, Mistake> {
        let (offset, first) = (self.tokens.offset, self.term()?);
        if !self.tokens.skip("..") {
            return Ok(vec![first]);
        }
        match (first, self.term()?) {
            (Term::Number(first), Term::Number(last)) if first <= last => {
                Ok((first..=last).take(MOST_FACTS + 1).map(Term::Number).collect())
            }
            _ => Err(Mistake(offset, "an interval runs from a number up to another".into())),
        }
    }

    fn fact(&mut self) -> Result<(), Mistake> {
        let (offset, name) = (self.tokens.offset, self.tokens.word("a fact")?);
        self.tokens.expect("(")?;
        let mut tuples = vec![Vec::new()];
        loop {
            let choices = self.choices()?;
            if self.facts.len() + tuples.len() * choices.len() > MOST_FACTS || tuples[0].len() == 4 {
                return Err(Mistake(offset, format!("a file may have {MOST_FACTS} facts of up to 4 terms")));
            }
            tuples =
                tuples.iter().flat_map(|terms| choices.iter().map(|&last| [terms, &[last][..]].concat())).collect();
            if self.tokens.skip(",") {
                continue;
            }
            let finished = std::mem::replace(&mut tuples, vec![Vec::new()]);
            self.facts.extend(finished.into_iter().map(|terms| Fact { file: self.file, offset, name, terms }));
            if !self.tokens.skip(";") {
                return self.tokens.expect(")");
            }
        }
    }

    /// Whether there was such a token.
    fn skip_past(&mut self, last: &str) -> bool {
        std::iter::repeat_with(|| self.tokens.take()).find(|token| [last, ""].contains(token)) == Some(last)
    }

    fn constant(&mut self) -> Result<(), Mistake> {
        let name = self.tokens.word("a name")?;
        self.tokens.expect("=")?;
        let value = self.term()?;
        self.constants.insert(name, value);
        self.tokens.expect(".")
    }

    fn statement(&mut self, is_encoding: bool) -> Result<(), Mistake> {
        let first = self.tokens.next;
        let is_skipped = matches!(first, "#const" | "#show") || is_encoding && !PREDICATES.contains(&first);
        // The weight of a weak constraint follows its full stop.
        let is_complete = match is_skipped {
            true => self.skip_past(if first == "[" { "]" } else { "." }),
            false => self.fact().map(|()| self.tokens.skip("."))?,
        };
        is_complete.then_some(()).ok_or_else(|| self.tokens.expected("`.` (only facts are read, not rules)"))
    }
}

/// Whether the text has rules that choose instructions for the facts that are read here.
pub fn is_encoding(text: &str) -> bool {
    let mut tokens = Tokens::new(text);
    let seen: BTreeSet<_> = std::iter::repeat_with(|| tokens.take()).take_while(|token| !token.is_empty()).collect();
    ["{", ":", "move", "add", "goal_in", "init_reg"].iter().all(|token| seen.contains(token))
}

fn register(term: Term) -> String {
    match term {
        Term::Number(number) => number.to_string(),
        Term::Name(name) => name.to_owned(),
    }
}

/// An error comes with the number of its file.
fn interpret(facts: &[Fact], (last, end): (usize, usize)) -> Result<Filter, (usize, Mistake)> {
    use Term::{Name, Number};
    let declared = facts.iter().filter(|fact| fact.name == "reg").map(|fact| fact.terms[0]);
    let registers: BTreeSet<_> = declared.collect();
    let (mut inputs, mut goals) = (BTreeSet::new(), BTreeMap::<_, BTreeMap<_, _>>::new());
    let (mut atoms, mut moves) = (None, None);
    for &Fact { file, offset, name, ref terms } in facts {
        let refuse = |message: String| Err((file, Mistake(offset, message)));
        match (name, &terms[..]) {
            ("reg", [Name(_) | Number(0..)]) => {}
            ("init_reg", &[it]) | ("goal_in", &[_, _, _, it]) if !registers.contains(&it) => {
                return refuse(format!("there is no fact `reg({:.40}).`", register(it)));
            }
            ("init_reg", &[it]) => _ = inputs.insert(it),
            ("init_count", &[Number(count @ 1..)]) => {
                if *atoms.get_or_insert(count) != count {
                    return refuse("`init_count` is given twice, with different counts".into());
                }
            }
            ("moves", &[Number(count @ 0..)]) => moves = moves.max(Some(count as usize)),
            ("goal_in", &[Number(x), Number(y), Number(count), it]) => {
                let tap = Tap { channel: 0, x: x.into(), y: y.into() };
                if *goals.entry(it).or_default().entry(tap).or_insert(count) != count {
                    return refuse(format!("the atom ({x},{y}) is given twice, with different counts"));
                }
            }
            _ => {
                return refuse(format!(
                    "this `{name:.40}` is none of reg(R), init_reg(R), init_count(C) with C > 0, goal_in(X,Y,C,R) \
                     and moves(M)"
                ));
            }
        }
    }
    if inputs.is_empty() || goals.is_empty() {
        let missing = if goals.is_empty() { "goal_in" } else { "init_reg" };
        return Err((last, Mistake(end, format!("there is no `{missing}` fact"))));
    }
    let kernel = |(it, counts): (Term, BTreeMap<Tap, i32>)| {
        let weight = |(tap, count)| (count != 0).then(|| (tap, f64::from(count) / f64::from(atoms.unwrap_or(1))));
        Kernel { register: register(it), weights: counts.into_iter().filter_map(weight).collect(), array: None }
    };
    Ok(Filter {
        inputs: inputs.into_iter().map(|it| Input { register: register(it), channel: 0, array: None }).collect(),
        kernels: goals.into_iter().map(kernel).collect(),
        registers: Some(registers.into_iter().map(register).collect()),
        isa: Some(Isa::Asp),
        most_instructions: moves,
        ..Filter::default()
    })
}

/// Each file is a name and a text.
pub fn facts(files: &[(String, String)]) -> Result<Filter, String> {
    let locate = |file: usize, mistake: Mistake| format!("{}: {}", files[file].0, mistake.locate(&files[file].1));
    let mut parser = Parser { file: 0, tokens: Tokens::new(""), constants: HashMap::new(), facts: Vec::new() };
    // A constant holds in all files, and before its definition too.
    for (file, (_, text)) in files.iter().enumerate() {
        parser.tokens = Tokens::new(text);
        while parser.skip_past("#const") {
            parser.constant().map_err(|mistake| locate(file, mistake))?;
        }
    }
    for (file, (_, text)) in files.iter().enumerate() {
        let is_encoding = is_encoding(text);
        (parser.file, parser.tokens) = (file, Tokens::new(text));
        while !parser.tokens.next.is_empty() {
            parser.statement(is_encoding).map_err(|mistake| locate(file, mistake))?;
        }
    }
    let last = parser.facts.last().map_or(0, |fact| fact.file);
    interpret(&parser.facts, (last, files[last].1.len())).map_err(|(file, mistake)| locate(file, mistake))
}
