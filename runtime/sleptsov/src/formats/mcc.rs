//! MCC: `m n mm`, the indices and values of the input arcs, those of the output arcs, the marking, and any trailer.

use std::io::{self, Write};

use super::numbers::Numbers;
use super::{Model, Names, Ordered, ReadError, printable};
use crate::{Arc, Matrices, Net, Slot, Transition};

/// A file that has been read and checked.
pub struct File<'b> {
    pub net: Net,
    /// As the file lays them out.
    pub matrices: Matrices,
    /// All that follows the last number of the marking.
    pub trailer: &'b [u8],
}

/// Gives the net and the trailer.
pub fn read(bytes: &[u8]) -> Result<(Net, &[u8]), ReadError> {
    read_file(bytes).map(|file| (file.net, file.trailer))
}

pub(super) fn read_model(bytes: &[u8]) -> Result<Model, ReadError> {
    read(bytes).map(|(net, trailer)| Model { trailer: trailer.to_vec(), ..Model::of(net) })
}

pub fn read_file(bytes: &[u8]) -> Result<File<'_>, ReadError> {
    let mut numbers = Numbers::new(bytes);
    let (places, columns) = (numbers.node_count("places")?, numbers.node_count("transitions")?);
    let rows = numbers.node_count("slots")?;
    let at_inputs = numbers.clone();
    let inputs = read_matrix(&mut numbers, rows, columns, "input")?;
    let at_outputs = numbers.clone();
    let outputs = read_matrix(&mut numbers, rows, columns, "output")?;
    let marking = numbers.marking(places)?;

    let mut transitions = Vec::with_capacity(columns);
    // For each place, the last column that has it as a regular input.
    let mut taken_by = vec![usize::MAX; places];
    for column in 0..columns {
        let cells = || (column..rows * columns).step_by(columns);
        let refuse = |start: &Numbers, cell, why| Err(ReadError::at(start.clone().offset_after(cell), why));
        let place = |start: &Numbers, cell, index: i64| match u32::try_from(index) {
            Ok(place) if (place as usize) < places => Ok(place),
            _ => {
                refuse(start, cell, format!("transition {column} names place {index}, but the last is {}", places - 1))
            }
        };
        let mut transition = Transition::default();
        for (cell, Slot { index, value }) in cells().map(|cell| (cell, inputs[cell])).filter(|it| it.1.value != 0) {
            let place = place(&at_inputs, cell, index)?;
            if value < 0 {
                transition.inhibitors.push(place);
            } else if std::mem::replace(&mut taken_by[place as usize], column) != column {
                transition.inputs.push(Arc { place, weight: value as u64 });
            } else {
                let why = format!("transition {column} has place {place} as an input twice; add up the weights");
                refuse(&at_inputs, cell, why)?;
            }
        }
        for (cell, Slot { index, value }) in cells().map(|cell| (cell, outputs[cell])).filter(|it| it.1.value > 0) {
            transition.outputs.push(Arc { place: place(&at_outputs, cell, index)?, weight: value as u64 });
        }
        if let Err(place) = transition.merge_parallel_arcs() {
            refuse(&at_outputs, column, format!("transition {column} puts more than 2^63 - 1 in place {place}"))?;
        }
        transitions.push(transition);
    }
    let matrices = Matrices { rows, columns, inputs, outputs };
    Ok(File { net: Net { marking, transitions }, matrices, trailer: numbers.rest() })
}

fn read_matrix(numbers: &mut Numbers, rows: usize, columns: usize, side: &str) -> Result<Vec<Slot>, ReadError> {
    let cells = rows * columns;
    // A slot takes four bytes of the file at least.
    let mut slots = Vec::with_capacity(cells.min(numbers.rest().len() / 4));
    for cell in 1..=cells {
        slots.push(Slot { index: numbers.next(format_args!("{side} index {cell} of {cells}"))?, value: 0 });
    }
    for (slot, cell) in slots.iter_mut().zip(1..) {
        slot.value = numbers.next(format_args!("{side} value {cell} of {cells}"))?;
    }
    Ok(slots)
}

/// Writes up to the end of the marking's line, in the layout that is safe on every VM.
pub fn write(net: &Net, out: &mut dyn Write) -> io::Result<()> {
    write_matrices(&Matrices::aligned(net).map_err(io::Error::other)?, &net.marking, out)
}

pub fn write_matrices(matrices: &Matrices, marking: &[u64], out: &mut dyn Write) -> io::Result<()> {
    let mut out = io::BufWriter::new(out);
    writeln!(out, "{} {} {}", marking.len(), matrices.columns, matrices.rows)?;
    for slots in [&matrices.inputs, &matrices.outputs] {
        for part in [|slot: &Slot| slot.index, |slot: &Slot| slot.value] {
            for row in slots.chunks(matrices.columns.max(1)) {
                for number in row.iter().map(part) {
                    if number == 0 { out.write_all(b" 0 ") } else { write!(out, "{number:2} ") }?;
                }
                writeln!(out)?;
            }
            writeln!(out)?;
        }
    }
    write_vector(marking, &mut out)?;
    out.flush()
}

/// A line in which a space follows each number.
pub fn write_vector(numbers: &[impl std::fmt::Display], out: &mut impl Write) -> io::Result<()> {
    numbers.iter().try_for_each(|number| write!(out, "{number} "))?;
    writeln!(out)
}

/// The trailer that says which transition of the source each column is.
pub fn write_permutation(origins: &[u32], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "\n# permutation of transitions:")?;
    write_vector(origins, out)
}

pub(super) fn write_ordered(Ordered { model, origins }: &Ordered, out: &mut Vec<u8>) -> io::Result<()> {
    write(&model.net, out)?;
    // An interface follows the marking at once.
    if model.priorities.is_none() || model.interface.is_some() {
        let trailer = model.trailer.trim_ascii_start();
        return if trailer.is_empty() { Ok(()) } else { out.write_all(&[b"\n", trailer].concat()) };
    }
    write_permutation(origins, out)?;
    if let Names::Given(names) = &model.places {
        writeln!(out, "\n# names of places:")?;
        names.iter().zip(0..).try_for_each(|(name, place)| writeln!(out, "# {place} {}", printable(name)))?;
    }
    Ok(())
}
