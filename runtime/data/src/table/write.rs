//! Writing an array as a table that reads back exactly, unless it has a format.

use std::io::{self, Write};

use super::Dialect;
use super::header::{are_positions, are_years};
use crate::element::Element;
use crate::number::{Number, load_cell, push_exact};
use crate::style::{Notation, Style};
use crate::{Array, Styled};

/// Rank 1 is one column. Otherwise the last axis gives the columns.
pub fn write(out: &mut dyn Write, dialect: Dialect, item: Styled) -> io::Result<()> {
    let Styled { array, style } = item;
    let columns = if let [_, .., last] = item.shape() { *last } else { 1 };
    let is_list = dialect == Dialect::Plain && columns == 1;
    let is_styled = style != Style::default();
    let with_points = if !is_list && !is_styled && starts_like_header(array, columns) { columns } else { 0 };
    let is_text = style.format.map_or(dialect.holds_text(array.element), |format| format.is_text());
    let (mut cell, mut text) = (String::new(), String::new());
    (0..item.count()).zip(1usize..).try_for_each(|(index, count)| {
        cell.clear();
        if is_text {
            text.clear();
            item.push(&mut text, Notation::Table, index);
            push_text(&mut cell, &text, dialect);
        } else if is_styled {
            item.push(&mut cell, Notation::Table, index);
        } else {
            push_exact(&mut cell, array.element, load_cell(array.element, array.cells, index));
        }
        if count <= with_points {
            cell.push_str(".0");
        }
        cell.push(if count % columns == 0 { '\n' } else { dialect.usual_separator().into() });
        out.write_all(cell.as_bytes())
    })
}

/// Whether the reader could take the first row for names of columns, unless its numbers have decimal points.
fn starts_like_header(array: Array, columns: usize) -> bool {
    if array.element == Element::String || array.cell_bits().nth(columns).is_none() {
        return false;
    }
    let naturals = array.cell_bits().map(|bits| {
        let value = Number::of_cell(array.element, bits).to_f64();
        (value.is_sign_positive() && value.fract() == 0.0).then_some(value as usize)
    });
    let first_row: Vec<_> = naturals.take(columns).collect();
    let has_fractions = || array.cell_bits().any(|bits| Number::of_cell(array.element, bits).to_f64().fract() != 0.0);
    (columns > 1 && are_years(&first_row)) || (are_positions(&first_row) && array.element.is_real() && has_fractions())
}

/// Quotes keep a separator in a string from being taken for the table's.
fn push_text(out: &mut String, text: &str, dialect: Dialect) {
    let is_special = |c: char| c.is_whitespace() || c.is_control() || "\",;|\u{feff}".contains(c);
    if dialect == Dialect::Plain && !text.is_empty() && !text.contains(is_special) && !text.starts_with("sep=") {
        return out.push_str(text);
    }
    out.extend(["\"", &text.replace('"', "\"\""), "\""]);
}
