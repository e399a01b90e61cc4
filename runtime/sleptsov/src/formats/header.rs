//! The C header `sn.h` that the Sleptsov net machine for the Arduino IDE includes: dense matrices of `int`.

use std::io::{self, Write};

use super::{Model, Ordered, msn, printable};

/// That machine fires the first transition that it can, so the columns stand in the order in which they are tried.
pub(super) fn write(Ordered { model, origins }: &Ordered, out: &mut Vec<u8>) -> io::Result<()> {
    let mut columns = vec![0; origins.len()];
    origins.iter().zip(0..).for_each(|(&origin, column)| columns[origin as usize] = column);
    let pairs =
        model.priority_pairs().into_iter().map(|(upper, lower)| (columns[upper as usize], columns[lower as usize]));
    let model =
        Model { priorities: Some(pairs.collect()), transitions: model.transitions.permuted(origins), ..model.clone() };
    let (net, matrices) = (&model.net, msn::matrices(&model, "the C header")?);
    let weights = net.transitions.iter().flat_map(|one| one.inputs.iter().chain(&one.outputs)).map(|arc| arc.weight);
    let greatest = weights.chain(net.marking.iter().copied()).fold(1, u64::max);
    if greatest > i32::MAX as u64 {
        return Err(io::Error::other(format!(
            "the net has the number {greatest}, and the C header's `int` has 32 bits"
        )));
    }
    // The digits of a compiled net take all of 31 bits, whatever its weights are.
    let needed = if model.interface.is_some() { i32::MAX as u64 } else { greatest };
    writeln!(out, "#include <limits.h>\n#if INT_MAX < {needed}\n#error This net needs a wider int\n#endif\n")?;
    writeln!(out, "#define m {}\n#define n {}", net.marking.len(), net.transitions.len())?;
    let declarations =
        [("Input arcs; -1 is an inhibitor", "b[m][n]"), ("Output arcs", "d[m][n]"), ("Priorities", "r[n][n]")];
    for ((meaning, array), matrix) in declarations.into_iter().zip(matrices) {
        writeln!(out, "\n// {meaning}\nstatic int {array} = {{")?;
        matrix.write(["{", ",", "},\n"], out)?;
        writeln!(out, "}};")?;
    }
    write!(out, "\n// Marking\nstatic int mu[m] = {{")?;
    net.marking.iter().try_for_each(|tokens| write!(out, "{tokens},"))?;
    writeln!(out, "}};")?;
    for (what, names) in [("Places", &model.places), ("Transitions", &model.transitions)] {
        let Some(names) = names.given() else { continue };
        writeln!(out, "\n// {what}")?;
        // The quotation mark keeps a backslash at the end of a name from joining the next line to the comment.
        names.iter().zip(0..).try_for_each(|(name, number)| writeln!(out, "// {number} \"{}\"", printable(name)))?;
    }
    Ok(())
}
