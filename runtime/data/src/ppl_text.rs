//! Text as a `.par` program reads and writes it: values separated by `;`, `,`, blanks or line ends.

use std::io::{self, Write};

use super::Array;
use super::error::Fault;
use super::input::lines;
use super::values::Values;
use crate::element::Element;
use crate::number::{Number, parse_cell, parse_character, print_cell};

/// Reads as PPL does: a field counts for its numeric prefix, and one that has none ends its line.
pub(super) fn read(bytes: &[u8], element: Element) -> Result<(Vec<usize>, Values), Fault> {
    let mut values = Values::new(element);
    for line in lines(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}')) {
        for field in fields(line) {
            if element == Element::String {
                values.push_string(field)?;
            } else if let Some(bits) = leading_value(element, field) {
                values.push(bits)?;
            } else {
                break;
            }
        }
    }
    Ok((vec![values.len()], values))
}

fn leading_value(element: Element, field: &str) -> Option<u64> {
    if element == Element::Char {
        return parse_character(field);
    }
    parse_cell(element, field).ok().or_else(|| {
        let prefix = numeric_prefix(field);
        parse_cell(element, prefix).ok().or_else(|| {
            let number = prefix.parse().map(Number::Integer).or_else(|_| prefix.parse().map(Number::Real));
            Some(number.ok()?.convert(element))
        })
    })
}

/// The start of `field` that has the form of a decimal number, though it may lack all digits.
fn numeric_prefix(field: &str) -> &str {
    fn after_sign(text: &str) -> &str {
        text.strip_prefix(['+', '-']).unwrap_or(text)
    }
    fn after_digits(text: &str) -> &str {
        text.trim_start_matches(|c: char| c.is_ascii_digit())
    }
    let rest = after_digits(after_sign(field));
    let rest = rest.strip_prefix('.').map_or(rest, after_digits);
    let exponent = rest.strip_prefix(['e', 'E']).map(after_sign);
    let rest = exponent.filter(|digits| digits.starts_with(|c: char| c.is_ascii_digit())).map_or(rest, after_digits);
    &field[..field.len() - rest.len()]
}

fn fields(line: &str) -> impl Iterator<Item = &str> {
    let separator = if line.contains(';') { ';' } else { ',' };
    line.split(move |c: char| c == separator || c.is_ascii_whitespace()).filter(|field| !field.is_empty())
}

/// One element a line, as `print` shows it.
pub(super) fn write(out: &mut dyn Write, array: Array) -> io::Result<()> {
    let mut line = String::new();
    array.cell_bits().try_for_each(|bits| {
        line.clear();
        print_cell(&mut line, array.element, bits, array.strings);
        line.push('\n');
        out.write_all(line.as_bytes())
    })
}
