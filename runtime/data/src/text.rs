//! PPL's text format: values separated by `;`, `,`, blanks or line ends.

use std::io::{self, Write};

use super::Array;
use super::error::{Fault, counted};
use super::input::without_byte_order_mark;
use super::values::Values;
use crate::element::Element;
use crate::number::{Number, excerpt, parse_cell, print_cell};

/// Rank 1 is all values, and any other rank is answered with lines by fields.
pub(super) fn read(text: &str, element: Element, rank: usize) -> Result<(Vec<usize>, Values), Fault> {
    let mut values = Values::new(element);
    let mut first_row = None;
    let mut rows = 0;
    for (line, number) in lines(text).zip(1..) {
        let mut width = 0;
        for field in fields(line).take_while(|field| !starts_comment(field, element)) {
            width += 1;
            push_field(&mut values, element, field).map_err(|fault| {
                let offset = field.as_ptr().addr() - line.as_ptr().addr();
                fault.at_cell(number, line[..offset].chars().count() + 1)
            })?;
        }
        if width == 0 {
            continue;
        }
        rows += 1;
        let (first_number, first_width) = *first_row.get_or_insert((number, width));
        if rank != 1 && width != first_width {
            let cause = format!("this line has {}, but line {first_number} has {first_width}", counted(width, "value"));
            return Err(Fault::new(cause, "give every line the same number of values").at_line(number));
        }
    }
    let shape = if rank == 1 { vec![values.len()] } else { vec![rows, first_row.map_or(0, |(_, width)| width)] };
    Ok((shape, values))
}

fn push_field(values: &mut Values, element: Element, field: &str) -> Result<(), Fault> {
    match element {
        Element::String => values.push_string(field),
        Element::Char => values.push(character(field).ok_or_else(|| {
            Fault::new(format!("{} is not one character", excerpt(field)), "read into a `String` or `Int8` array")
        })?),
        _ => values.push(parse_cell(element, field)?),
    }
}

/// A `#` must stand alone, since `#N/A` is a spreadsheet's missing value.
fn starts_comment(field: &str, element: Element) -> bool {
    !matches!(element, Element::String | Element::Char) && (field == "#" || field.starts_with("//"))
}

/// Reads as PPL does: a field counts for its numeric prefix, and one that has none ends its line.
pub(super) fn read_tolerantly(bytes: &[u8], element: Element) -> Result<(Vec<usize>, Values), Fault> {
    let mut values = Values::new(element);
    for line in lines(&String::from_utf8_lossy(bytes)) {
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
        return character(field);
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

/// The inverse of how a `Char` prints.
fn character(field: &str) -> Option<u64> {
    u8::try_from(field.parse::<char>().ok()?).ok().map(u64::from)
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    without_byte_order_mark(text).lines().flat_map(|line| line.split('\r'))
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
