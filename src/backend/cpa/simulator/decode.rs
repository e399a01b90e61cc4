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
    pub is_halved: bool,
    /// These take the sum of the operands.
    pub written: Vec<usize>,
    pub spoilt: Vec<usize>,
}

impl Effect {
    pub fn registers(&self) -> impl Iterator<Item = usize> {
        self.operands.iter().map(|operand| operand.register).chain(self.written.iter().chain(&self.spoilt).copied())
    }
}

pub struct Statement {
    pub offset: usize,
    pub text: String,
    pub effect: Effect,
}

/// A name, a letter for each argument, the arguments that must all differ, and the sets that have it.
///
/// `d` and `e` are written. `a`, `b` and `c` are added, and `s` is subtracted; all but `s` are shifted by `p` and `q`.
/// `t` and `u` are scratch. `h` is halved, and so are `i`, which is also written, and `k`, which is also scratch.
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
    Ok(effect)
}

fn call<'a>(tokens: &mut Tokens<'a>) -> Result<(&'a str, Vec<&'a str>), Mistake> {
    let (name, mut arguments) = (tokens.word("an instruction")?, Vec::new());
    tokens.expect("(")?;
    while !tokens.skip(")") {
        if !arguments.is_empty() && !tokens.skip(",") {
            return Err(tokens.expected("`,` or `)`"));
        }
        arguments.push(tokens.word("an operand")?);
    }
    // A solver prints its facts with nothing between them.
    let _ = tokens.skip(";") || tokens.skip(".");
    Ok((name, arguments))
}

/// Facts may come in any order, since each has its step.
pub fn program(text: &str, isa: Isa, registers: &[String]) -> Result<Vec<Statement>, Mistake> {
    let (mut tokens, mut steps) = (Tokens::new(text), std::collections::BTreeMap::new());
    while !tokens.next.is_empty() {
        let (offset, (name, mut arguments)) = (tokens.offset, call(&mut tokens)?);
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
        let effect = effect(isa, registers, name, &arguments).map_err(refuse)?;
        if steps.insert(step, Statement { offset, text, effect }).is_some() {
            return Err(refuse(format!("step {step} has two instructions")));
        }
    }
    Ok(steps.into_values().collect())
}
