//! What each instruction does, and which of its registers must differ.

use super::super::Isa;
use super::super::tokens::{Mistake, Tokens};

/// A register of the pixel at an offset.
pub struct Operand {
    pub register: usize,
    pub x: i64,
    pub y: i64,
    pub is_negated: bool,
}

#[derive(Default)]
pub struct Effect {
    pub operands: Vec<Operand>,
    pub constant: i8,
    pub is_halved: bool,
    pub is_absolute: bool,
    /// Under the flag, a macro that reads a neighbour would find a stale NEWS there, and `abs` sets the flag itself.
    pub needs_all_pixels: bool,
    /// Those that the result passes through.
    pub bus_steps: f64,
    /// These take the sum of the operands.
    pub written: Vec<usize>,
    pub spoilt: Vec<usize>,
}

impl Effect {
    pub fn factor(&self, operand: &Operand) -> f64 {
        (if operand.is_negated { -1.0 } else { 1.0 }) * if self.is_halved { 0.5 } else { 1.0 }
    }
}

/// The digital registers R0 to R12, and the flag.
pub const BITS: usize = 14;
pub const FLAG: usize = 13;
const BIT_NAMES: [&str; BITS] = ["RF", "RS", "RW", "RN", "RE", "S0", "S1", "S2", "S3", "S4", "S5", "S6", "RP", "FLAG"];

/// Whether any source is set. The flag does not mask it.
#[derive(Default)]
pub struct Gate {
    pub sources: Vec<usize>,
    pub negates_sources: bool,
    pub is_negated: bool,
    pub written: Vec<usize>,
    pub spoilt: Vec<usize>,
}

pub enum Action {
    /// Only where the flag is set.
    Write(Effect),
    /// Sets the flag where the sum is positive.
    Where(Effect),
    All,
    Gate(Gate),
}

pub struct Statement {
    pub offset: usize,
    pub text: String,
    pub action: Action,
}

impl Statement {
    /// The analogue ones.
    pub fn registers(&self) -> Vec<usize> {
        let (Action::Write(effect) | Action::Where(effect)) = &self.action else { return Vec::new() };
        let read = effect.operands.iter().map(|operand| operand.register);
        read.chain(effect.written.iter().chain(&effect.spoilt).copied()).collect()
    }
}

/// A name, a letter for each argument, the arguments that must all differ, and the sets that have it.
///
/// `d` and `e` are written. `a`, `b` and `c` are added, and `s` is subtracted; all but `s` are shifted by `p` and `q`.
/// `t` and `u` are scratch. `h` is halved, and so are `i`, which is also written, and `k`, which is also scratch.
/// `n` is a number.
struct Form(&'static str, &'static str, &'static str, &'static [Isa]);

const ASP: &[Isa] = &[Isa::Asp];
const BASIC: &[Isa] = &[Isa::Scamp5Basic];
const FULL: &[Isa] = &[Isa::Scamp5];
const SCAMP: &[Isa] = &[Isa::Scamp5Basic, Isa::Scamp5];

const FORMS: &[Form] = &[
    Form("move", "dap", "", ASP),
    Form("add", "dab", "", ASP),
    Form("sub", "das", "", ASP),
    Form("res", "d", "", SCAMP),
    Form("res", "de", "", FULL),
    Form("mov", "da", "", SCAMP),
    Form("neg", "ds", "ds", SCAMP),
    Form("add", "dab", "ab", SCAMP),
    Form("add", "dabc", "abc", FULL),
    Form("sub", "das", "ds", SCAMP),
    Form("movx", "dap", "", SCAMP),
    Form("mov2x", "dapq", "", FULL),
    Form("addx", "dabp", "ab", FULL),
    Form("add2x", "dabpq", "ab", FULL),
    Form("subx", "daps", "ds", FULL),
    Form("sub2x", "dapqs", "ds", FULL),
    Form("divq", "dh", "dh", BASIC),
    Form("div", "dtk", "dtk", FULL),
    Form("div", "dtuh", "dtuh", FULL),
    Form("diva", "itu", "itu", FULL),
    Form("abs", "da", "da", SCAMP),
    Form("scamp5_in", "dn", "", SCAMP),
    Form("where", "a", "", SCAMP),
    Form("where", "ab", "ab", SCAMP),
    Form("where", "abc", "abc", SCAMP),
];

/// The offset of the pixel that is read.
fn direction(isa: Isa, word: &str) -> Result<(i64, i64), String> {
    let words = if isa == Isa::Asp { ["left", "right", "down", "up"] } else { ["east", "west", "north", "south"] };
    let found = words.iter().zip([(1, 0), (-1, 0), (0, 1), (0, -1)]).find(|(known, _)| **known == word);
    found.map(|(_, offset)| offset).ok_or_else(|| format!("`{word:.40}` is none of {}", words.join(", ")))
}

fn effect(isa: Isa, registers: &[String], name: &str, arguments: &[&str]) -> Result<Effect, String> {
    let fits = |form: &&Form| form.0 == name && form.1.len() == arguments.len() && form.3.contains(&isa);
    let Some(Form(_, letters, different, _)) = FORMS.iter().find(fits) else {
        return Err(format!("this instruction set has no `{name:.40}` with these operands"));
    };
    let (mut effect, mut shift, mut taken) = (Effect::default(), (0, 0), Vec::new());
    for (letter, &word) in letters.chars().zip(arguments) {
        if letter == 'n' {
            effect.constant = word.parse().map_err(|_| format!("`{word:.40}` is no whole number from -128 to 127"))?;
            continue;
        }
        if matches!(letter, 'p' | 'q') {
            let (x, y) = direction(isa, word)?;
            shift = (shift.0 + x, shift.1 + y);
            continue;
        }
        let register = registers.iter().position(|name| name == word);
        let register = register.ok_or_else(|| format!("there is no register `{word:.40}`"))?;
        if different.contains(letter) {
            if taken.contains(&register) {
                return Err(format!("`{name}` would put {word} on the bus twice in one step"));
            }
            taken.push(register);
        }
        let operand = Operand { register, x: 0, y: 0, is_negated: letter == 's' };
        effect.operands.extend("abcshik".contains(letter).then_some(operand));
        effect.written.extend("dei".contains(letter).then_some(register));
        effect.spoilt.extend("tuk".contains(letter).then_some(register));
        effect.is_halved |= "hik".contains(letter);
    }
    effect.operands.iter_mut().filter(|it| !it.is_negated).for_each(|it| (it.x, it.y) = shift);
    effect.is_absolute = name == "abs";
    effect.needs_all_pixels = effect.is_absolute || letters.contains('p');
    effect.bus_steps = if letters.contains('t') { 5.0 } else { 2.0 };
    Ok(effect)
}

fn gate(name: &str, arguments: &[&str]) -> Result<Gate, String> {
    let bit = |word: &&str| {
        let found = (0..BITS).find(|&bit| BIT_NAMES[bit] == *word || bit != FLAG && format!("R{bit}") == *word);
        found.ok_or_else(|| format!("there is no digital register `{word:.40}`"))
    };
    let bits = arguments.iter().map(bit).collect::<Result<Vec<_>, _>>()?;
    let (written, sources) = match (name, bits.len()) {
        ("WHERE", 1..=3) => return Ok(Gate { sources: bits, written: vec![FLAG], ..Gate::default() }),
        ("SET" | "CLR", 1..=4) => (&bits[..], &[][..]),
        ("NOT", 1) | ("OR" | "NOR", 2) => (&bits[..1], &bits[..]),
        ("MOV" | "NOT", 2) | ("OR" | "NOR", 3..=5) | ("AND", 3) => bits.split_at(1),
        _ => return Err(format!("this instruction set has no `{name:.40}` with these operands")),
    };
    if written.contains(&FLAG) {
        return Err("only `where`, `WHERE` and `all` set FLAG".into());
    }
    Ok(Gate {
        sources: sources.to_vec(),
        negates_sources: name == "AND",
        is_negated: matches!(name, "SET" | "NOT" | "NOR" | "AND"),
        written: written.to_vec(),
        spoilt: if name == "AND" { vec![0, 12] } else { Vec::new() },
    })
}

fn action(isa: Isa, registers: &[String], name: &str, arguments: &[&str]) -> Result<Action, String> {
    match name {
        "all" | "ALL" if isa != Isa::Asp && arguments.is_empty() => Ok(Action::All),
        "WHERE" | "SET" | "CLR" | "MOV" | "NOT" | "OR" | "NOR" | "AND" if isa != Isa::Asp => {
            gate(name, arguments).map(Action::Gate)
        }
        "where" => effect(isa, registers, name, arguments).map(Action::Where),
        _ => effect(isa, registers, name, arguments).map(Action::Write),
    }
}

fn call<'a>(tokens: &mut Tokens<'a>) -> Result<(&'a str, Vec<String>), Mistake> {
    let (name, mut arguments) = (tokens.word("an instruction")?, Vec::new());
    tokens.expect("(")?;
    while !tokens.skip(")") {
        if !arguments.is_empty() && !tokens.skip(",") {
            return Err(tokens.expected("`,` or `)`"));
        }
        let sign = if tokens.skip("-") { "-" } else { "" };
        arguments.push(format!("{sign}{}", tokens.word("an operand")?));
    }
    // A solver prints its facts with nothing between them.
    let _ = tokens.skip(";") || tokens.skip(".");
    Ok((name, arguments))
}

/// Facts may come in any order, since each has its step.
pub fn program(text: &str, isa: Isa, registers: &[String]) -> Result<Vec<Statement>, Mistake> {
    let (mut tokens, mut steps) = (Tokens::new(text), std::collections::BTreeMap::new());
    while !tokens.next.is_empty() {
        let (offset, (name, arguments)) = (tokens.offset, call(&mut tokens)?);
        let mut arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
        let refuse = |message| Mistake(offset, message);
        let (text, step) = match (isa, name) {
            (Isa::Asp, "null") | (Isa::Scamp5Basic | Isa::Scamp5, "scamp5_kernel_begin" | "scamp5_kernel_end") => {
                continue;
            }
            (Isa::Asp, _) => {
                (format!("{name}({})", arguments.join(",")), arguments.pop().and_then(|it| it.parse().ok()))
            }
            _ => (format!("{name}({});", arguments.join(", ")), Some(steps.len())),
        };
        let step = step.ok_or_else(|| refuse("the last argument of a fact must be its step".into()))?;
        let action = action(isa, registers, name, &arguments).map_err(refuse)?;
        if steps.insert(step, Statement { offset, text, action }).is_some() {
            return Err(refuse(format!("step {step} has two instructions")));
        }
    }
    Ok(steps.into_values().collect())
}
