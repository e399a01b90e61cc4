//! Programs as text.

use super::Isa;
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

pub fn instructions(task: &Task, program: &[Instruction]) -> Vec<String> {
    let names = |registers: &[usize]| registers.iter().map(|&it| task.registers[it].as_str()).collect::<Vec<_>>();
    let spell = |(Instruction { op, destination, operands, scratch }, step): (&Instruction, usize)| match task.isa {
        Isa::Asp => fact(*op, &task.registers[*destination], &names(operands), step),
        _ => macro_call(*op, &task.registers[*destination], &names(operands), &names(scratch)),
    };
    program.iter().zip(1..).map(spell).collect()
}

/// A file of facts, or the body of a kernel. `trace` is empty, or has the registers after each instruction.
pub fn file(task: &Task, instructions: &[String], trace: &[Vec<(String, String)>], verdict: &str) -> String {
    let is_asp = task.isa == Isa::Asp;
    let comment = |text: String| if is_asp { format!("% {text}") } else { format!("/* {text} */") };
    let role = |register: &String, array: &Option<String>| match array {
        Some(array) => format!("{register} = {array}"),
        None => register.clone(),
    };
    let inputs: Vec<_> = task.filter.inputs.iter().map(|it| role(&it.register, &it.array)).collect();
    let results: Vec<_> = task.filter.kernels.iter().map(|it| role(&it.register, &it.array)).collect();
    let mut lines = vec![comment(format!("in: {}; out: {}", inputs.join(", "), results.join(", ")))];
    lines.extend(task.approximation.note().map(comment));
    lines.extend((!is_asp).then(|| "scamp5_kernel_begin();".to_owned()));
    for (step, instruction) in instructions.iter().enumerate() {
        lines.push(format!("{instruction}{}", if is_asp { "." } else { "" }));
        let registers = trace.get(step).into_iter().flatten();
        lines.extend(registers.map(|(name, atoms)| format!("    {}", comment(format!("{name} = {atoms}")))));
    }
    lines.extend((!is_asp).then(|| "scamp5_kernel_end();".to_owned()));
    lines.push(comment(format!("ops: {}, {verdict}", instructions.len())));
    lines.join("\n") + "\n"
}
