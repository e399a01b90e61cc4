//! `write`: choosing what a file of a given format holds. The file is replaced as a whole or not at all.

use crate::element::Element;
use crate::error::{DataError, Fault};
use crate::format::Format;
use crate::number::{print_cell, push_exact};
use crate::table::Dialect;
use crate::{Array, Severity, matrix_market, npy, npz, output, picture, ppl_text, table};

/// `write(path, items)`. One array or number is stored in the file's format, and other items make a line of text.
pub fn write(path: &str, items: &[Array], severity: Severity) -> Result<(), DataError> {
    write_items(path, items, severity).map_err(|fault| fault.writing(path))
}

/// The file holds exactly `text`.
pub fn write_text(path: &str, text: &str) -> Result<(), DataError> {
    replace_with_text(path, text).map_err(|fault| fault.writing(path))
}

fn write_items(path: &str, items: &[Array], severity: Severity) -> Result<(), Fault> {
    let is_ppl = severity == Severity::Tolerant;
    let format = Format::of(path);
    let array = match (format, items) {
        (Format::Npz, _) => {
            let members = npz::name_items(items)?;
            return output::replace(path, |out| npz::write(out, &members));
        }
        (Format::Table(_), [Array { shape: [], .. }]) if is_ppl => None,
        (_, [Array { shape: [], element: Element::String, .. }]) => None,
        (_, &[array]) => Some(array),
        _ => None,
    };
    let Some(array) = array else { return replace_with_text(path, &line(items, severity)) };
    format.check_holds(array.element)?;
    match format {
        Format::Npy => output::replace(path, |out| npy::write(out, array)),
        Format::MatrixMarket => {
            let shape = matrix_market::written_shape(array)?;
            output::replace(path, |out| matrix_market::write(out, array, shape))
        }
        Format::Picture(kind) => {
            let bytes = picture::encode(kind, array)?;
            output::replace(path, |out| out.write_all(&bytes))
        }
        Format::Table(Dialect::Plain) if is_ppl => output::replace(path, |out| ppl_text::write(out, array)),
        Format::Table(dialect) => output::replace(path, |out| table::write(out, dialect, array)),
        Format::Npz | Format::Foreign => Err(foreign()),
    }
}

fn foreign() -> Fault {
    Fault::new(
        "aptc does not write the format that this extension names",
        "use .npy, .npz, .csv, .txt or an image such as .png",
    )
}

fn replace_with_text(path: &str, text: &str) -> Result<(), Fault> {
    match Format::of(path) {
        format if format.admits(text) => output::replace(path, |out| out.write_all(text.as_bytes())),
        Format::Foreign => Err(foreign()),
        _ => Err(Fault::new(
            "this format holds an array of numbers, not a line of text",
            "write one array, as in `write(file, {a})`, or use a .txt file",
        )),
    }
}

/// What `print` would show, but in an `.apt` program with every digit of a real.
fn line(items: &[Array], severity: Severity) -> String {
    let mut line = String::new();
    for item in items {
        for (index, bits) in item.cell_bits().enumerate() {
            if index > 0 {
                line.push(' ');
            }
            match severity {
                Severity::Strict if item.element.is_real() => push_exact(&mut line, item.element, bits),
                _ => print_cell(&mut line, item.element, bits, item.strings),
            }
        }
    }
    line + "\n"
}
