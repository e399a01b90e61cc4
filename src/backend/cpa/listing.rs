//! Programs as text.

use super::Isa;
use super::levels::{Interval, power_of_two};
use super::search::polynomial::Cell;
use super::search::problem::{Instruction, Op, SHIFTS, STAY};
use super::task::Task;

/// For each move to a neighbour that a shift takes, its name among those for east, west, north and south.
fn directions(shift: Cell, [east, west, north, south]: [&'static str; 4]) -> Vec<&'static str> {
    let along = |steps: i32, forth, back| vec![if steps > 0 { forth } else { back }; steps.unsigned_abs() as usize];
    [along(shift.x(), east, west), along(shift.y(), north, south)].concat()
}

/// These name where the data goes.
fn fact(op: Op, destination: &str, operands: &[&str], step: usize) -> String {
    let (name, operands) = match op {
        Op::Move(shift) => {
            ("move", [operands, &directions(SHIFTS[shift as usize], ["left", "right", "down", "up"])].concat())
        }
        Op::Add(_) => ("add", operands.to_vec()),
        Op::Sub(_) => ("sub", operands.to_vec()),
        Op::Zero => ("sub", vec![destination; 2]),
        Op::Neg | Op::Halve | Op::Add3 => unreachable!("`asp` has no {op:?}"),
    };
    format!("{name}({destination},{},{step})", operands.join(","))
}

/// These name where the data comes from.
fn macro_call(op: Op, destination: &str, operands: &[&str], scratch: &[&str]) -> String {
    let shift = if let Op::Move(shift) | Op::Add(shift) | Op::Sub(shift) = op { shift } else { STAY };
    let ways = directions(SHIFTS[shift as usize], ["east", "west", "north", "south"]);
    let (name, arguments) = match op {
        Op::Zero => ("res", scratch.to_vec()),
        Op::Move(_) => ("mov", [operands, &ways].concat()),
        Op::Neg => ("neg", operands.to_vec()),
        Op::Add(_) | Op::Add3 => ("add", [operands, &ways].concat()),
        Op::Sub(_) => ("sub", [&operands[..1], &ways, &operands[1..]].concat()),
        Op::Halve if scratch.is_empty() => ("divq", operands.to_vec()),
        Op::Halve if destination == operands[0] => ("diva", scratch.to_vec()),
        Op::Halve if scratch[1] == operands[0] => ("div", scratch.to_vec()),
        Op::Halve => ("div", [scratch, operands].concat()),
    };
    format!("{name}{}({});", ["", "x", "2x"][ways.len()], [&[destination], &arguments[..]].concat().join(", "))
}

pub fn instruction<'a>(isa: Isa, instruction: &Instruction, name: impl Fn(usize) -> &'a str, step: usize) -> String {
    let Instruction { op, destination, operands, scratch } = instruction;
    let names = |registers: &[usize]| registers.iter().map(|&register| name(register)).collect::<Vec<_>>();
    match isa {
        Isa::Asp => fact(*op, name(*destination), &names(operands), step),
        _ => macro_call(*op, name(*destination), &names(operands), &names(scratch)),
    }
}

pub const INPUT_RANGE: &str = "input range";
pub const RESULT_SCALE: &str = "result scale";

/// `1/8` for -3.
pub fn scale(exponent: i32) -> String {
    format!("{}{}", if exponent < 0 { "1/" } else { "" }, power_of_two(exponent.abs()))
}

/// What a listing says about itself, and a later run needs.
#[derive(Default)]
pub struct Statements {
    pub input_range: Option<Interval>,
    pub exponents: Option<Vec<i32>>,
}

pub fn statements(text: &str) -> Result<Statements, String> {
    let find = |key: &str| {
        let value = |line: &str| {
            Some(
                line.trim()
                    .strip_prefix("/*")?
                    .trim()
                    .strip_prefix(key)?
                    .strip_prefix(':')?
                    .split("*/")
                    .next()?
                    .to_owned(),
            )
        };
        text.trim_start_matches('\u{feff}').split(['\n', '\r']).find_map(value)
    };
    let exponent = |word: &str| {
        let found = (-500..=500).find(|&exponent| scale(exponent) == word.trim());
        found.ok_or_else(|| format!("the {RESULT_SCALE} `{:.40}` is no power of two, such as 4 or 1/8", word.trim()))
    };
    let range =
        |text: String| text.parse().map_err(|error| format!("the {INPUT_RANGE} is `{:.40}`, but {error}", text.trim()));
    Ok(Statements {
        input_range: find(INPUT_RANGE).map(range).transpose()?,
        exponents: find(RESULT_SCALE).map(|text| text.split(',').map(exponent).collect()).transpose()?,
    })
}

/// A file of facts, or the body of a kernel. `trace` is empty, or has the registers after each instruction.
pub fn file(
    task: &Task,
    notes: &[String],
    instructions: &[String],
    trace: &[Vec<(String, String)>],
    verdict: &str,
) -> String {
    let is_asp = task.isa == Isa::Asp;
    let comment = |text: &str| if is_asp { format!("% {text}") } else { format!("/* {text} */") };
    let role = |register: &String, array: &Option<String>| match array {
        Some(array) => format!("{register} = {array}"),
        None => register.clone(),
    };
    let inputs: Vec<_> = task.filter.inputs.iter().map(|it| role(&it.register, &it.array)).collect();
    let results: Vec<_> = task.filter.kernels.iter().map(|it| role(&it.register, &it.array)).collect();
    let mut lines = vec![comment(&format!("in: {}; out: {}", inputs.join(", "), results.join(", ")))];
    lines.extend(notes.iter().map(|note| comment(note)));
    let mut is_in_kernel = false;
    let mut switch = |lines: &mut Vec<String>, to: bool| {
        if !is_asp && std::mem::replace(&mut is_in_kernel, to) != to {
            lines.push(format!("scamp5_kernel_{}();", if to { "begin" } else { "end" }));
        }
    };
    for (step, instruction) in instructions.iter().enumerate() {
        // The controller loads a constant, between two kernels.
        switch(&mut lines, !instruction.starts_with("scamp5_in("));
        lines.push(format!("{instruction}{}", if is_asp { "." } else { "" }));
        let registers = trace.get(step).into_iter().flatten();
        lines.extend(registers.map(|(name, atoms)| format!("    {}", comment(&format!("{name} = {atoms}")))));
    }
    if instructions.is_empty() {
        switch(&mut lines, true);
    }
    switch(&mut lines, false);
    lines.push(comment(&format!("ops: {}, {verdict}", instructions.len())));
    lines.join("\n") + "\n"
}
