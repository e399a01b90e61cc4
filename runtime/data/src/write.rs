//! `write`: choosing what a file of a given format holds. The file is replaced as a whole or not at all.

use crate::element::Element;
use crate::error::{DataError, Fault};
use crate::format::Format;
use crate::style::{Notation, Style};
use crate::table::Dialect;
use crate::{Array, Severity, Styled, matrix_market, npy, npz, output, picture, ppl_text, table};

/// `write(path, items)`. One array or number is stored in the file's format, and other items make a line of text.
pub fn write(path: &str, items: &[Array], severity: Severity) -> Result<(), DataError> {
    let items: Vec<_> = items.iter().map(|&array| Styled { array, style: Style::default() }).collect();
    write_styled(path, &items, severity)
}

/// Like [`write()`], for items that may have a format or be complex.
pub fn write_styled(path: &str, items: &[Styled], severity: Severity) -> Result<(), DataError> {
    write_items(path, items, severity).map_err(|fault| fault.writing(path))
}

/// The file holds exactly `text`.
pub fn write_text(path: &str, text: &str) -> Result<(), DataError> {
    replace_with_text(path, text).map_err(|fault| fault.writing(path))
}

fn write_items(path: &str, items: &[Styled], severity: Severity) -> Result<(), Fault> {
    let is_ppl = severity == Severity::Tolerant;
    let format = Format::of(path);
    let item = match (format, items) {
        (Format::Npz, _) => {
            items.iter().try_for_each(|item| check_style(format, item.style))?;
            let members = npz::name_items(items)?;
            return output::replace(path, |out| npz::write(out, &members));
        }
        (Format::Table(_), [Styled { array: Array { shape: [], .. }, .. }]) if is_ppl => None,
        (_, [Styled { array: Array { shape: [], element: Element::String, .. }, .. }]) => None,
        (_, &[item]) => Some(item),
        _ => None,
    };
    let Some(item @ Styled { array, style }) = item else { return replace_with_text(path, &line(items, severity)) };
    format.check_holds(array.element)?;
    check_style(format, style)?;
    match format {
        Format::Npy => output::replace(path, |out| npy::write(out, item)),
        Format::MatrixMarket => {
            let shape = matrix_market::written_shape(item.shape())?;
            output::replace(path, |out| matrix_market::write(out, item, shape))
        }
        Format::Picture(kind) => {
            let bytes = picture::encode(kind, array)?;
            output::replace(path, |out| out.write_all(&bytes))
        }
        Format::Table(Dialect::Plain) if is_ppl && style == Style::default() => {
            output::replace(path, |out| ppl_text::write(out, array))
        }
        Format::Table(dialect) => output::replace(path, |out| table::write(out, dialect, item)),
        Format::Npz | Format::Foreign => Err(foreign()),
    }
}

fn check_style(format: Format, style: Style) -> Result<(), Fault> {
    let unformatted = |cause| Err(Fault::new(cause, "leave out the format, as in `{a}`, or use a .csv or .txt file"));
    match format {
        Format::Picture(_) if style.is_complex => Err(Fault::new(
            "an image cannot hold complex numbers",
            "write their magnitudes or one of their parts, or use a .npy file",
        )),
        Format::Npy | Format::Npz | Format::Picture(_) if style.format.is_some() => {
            unformatted("a format is for text, and this is a binary file")
        }
        Format::MatrixMarket if style.format.is_some() => unformatted("a Matrix Market file takes no format"),
        _ => Ok(()),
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
fn line(items: &[Styled], severity: Severity) -> String {
    let notation = if severity == Severity::Strict { Notation::Exact } else { Notation::Printed };
    let mut line = String::new();
    for item in items {
        for index in 0..item.count() {
            if index > 0 {
                line.push(' ');
            }
            item.push(&mut line, notation, index);
        }
    }
    line + "\n"
}
