//! MSN: `m n`, the dense matrices of inputs, outputs and priorities, and the marking.

use std::io::{self, Write};

use super::mcc::write_vector;
use super::numbers::Numbers;
use super::{Model, ReadError};
use crate::matrices::MOST_CELLS;
use crate::{Arc, Net, Transition};

/// A row, a column and a value that is not 0.
type Entry = (u32, u32, i64);

pub fn read(bytes: &[u8]) -> Result<Model, ReadError> {
    let mut numbers = Numbers::new(bytes);
    let (places, count) = (numbers.node_count("places")?, numbers.node_count("transitions")?);
    let mut matrix = |rows: usize, name: &str| -> Result<Vec<Entry>, ReadError> {
        let mut entries = Vec::new();
        for (row, column) in (0..rows as u32).flat_map(|row| (0..count as u32).map(move |column| (row, column))) {
            let value = numbers.next(format_args!("{name}[{row}][{column}] of a {rows} by {count} matrix"))?;
            entries.extend((value != 0).then_some((row, column, value)));
        }
        Ok(entries)
    };
    let (inputs, outputs, priorities) = (matrix(places, "B")?, matrix(places, "D")?, matrix(count, "R")?);
    let marking = numbers.marking(places)?;
    let mut transitions = vec![Transition::default(); count];
    for (place, transition, value) in inputs {
        let transition = &mut transitions[transition as usize];
        match u64::try_from(value) {
            Ok(weight) => transition.inputs.push(Arc { place, weight }),
            Err(_) => transition.inhibitors.push(place),
        }
    }
    for (place, transition, value) in outputs.into_iter().filter(|entry| entry.2 > 0) {
        transitions[transition as usize].outputs.push(Arc { place, weight: value as u64 });
    }
    let priorities = priorities.into_iter().map(|(upper, lower, _)| (upper, lower)).collect();
    let is_interface = numbers.rest().trim_ascii_start().starts_with(crate::interface::MARK.as_bytes());
    let trailer = if is_interface { numbers.rest().to_vec() } else { Vec::new() };
    Ok(Model { trailer, ..Model::counted(Net { marking, transitions }, Some(priorities), 0) })
}

pub(super) struct Matrix {
    rows: u32,
    columns: u32,
    entries: Vec<Entry>,
}

impl Matrix {
    /// With a text before each row, one after each cell, and one after each row.
    pub fn write(mut self, [start, separator, end]: [&str; 3], out: &mut Vec<u8>) -> io::Result<()> {
        self.entries.sort_unstable();
        let mut entries = self.entries.into_iter().peekable();
        for row in 0..self.rows {
            out.extend(start.bytes());
            for column in 0..self.columns {
                match entries.next_if(|entry| (entry.0, entry.1) == (row, column)) {
                    Some((.., value)) => write!(out, "{value}")?,
                    None => out.push(b'0'),
                }
                out.extend(separator.bytes());
            }
            out.extend(end.bytes());
        }
        Ok(())
    }
}

/// Those of the inputs, the outputs and the priorities.
pub(super) fn matrices(model: &Model, format: &str) -> io::Result<[Matrix; 3]> {
    model.refuse_inhibiting_inputs(format)?;
    let (places, count) = (model.net.marking.len(), model.net.transitions.len());
    if (2 * places + count) * count > 4 * MOST_CELLS {
        let why = format!("{places} places and {count} transitions are too many for the dense matrices of {format}");
        return Err(io::Error::other(why));
    }
    let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
    for (transition, column) in model.net.transitions.iter().zip(0..) {
        let entry = |arc: &Arc| (arc.place, column, arc.weight as i64);
        inputs.extend(transition.inputs.iter().map(entry));
        inputs.extend(transition.inhibitors.iter().map(|&place| (place, column, -1)));
        outputs.extend(transition.outputs.iter().map(entry));
    }
    let priorities = model.priority_pairs().into_iter().map(|(upper, lower)| (upper, lower, 1)).collect();
    let matrix = |(rows, entries)| Matrix { rows: rows as u32, columns: count as u32, entries };
    Ok([(places, inputs), (places, outputs), (count, priorities)].map(matrix))
}

pub(super) fn write(model: &Model, out: &mut Vec<u8>) -> io::Result<()> {
    writeln!(out, "{} {}\n", model.net.marking.len(), model.net.transitions.len())?;
    for matrix in matrices(model, "MSN")? {
        matrix.write(["", " ", "\n"], out)?;
        writeln!(out)?;
    }
    write_vector(&model.net.marking, out)
}
