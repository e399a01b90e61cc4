//! CSV and TSV as spreadsheets save them.

use std::fmt::Write as _;
use std::io::{self, Write};

use csv::{QuoteStyle, ReaderBuilder, StringRecord, WriterBuilder};

use super::Array;
use super::error::{Fault, counted};
use super::input::{line_at, without_byte_order_mark};
use super::table_heading::{self, truth_value, width};
use super::values::Values;
use crate::element::Element;
use crate::number::{Number, excerpt, parse_cell, push_integer};

/// How many rows are searched for the end of the heading.
const HEADING_LIMIT: usize = 100;

/// Rank 1 is one row or one column. Everything else is answered with rows by columns.
pub(super) fn read(
    text: &str,
    usual_separator: u8,
    element: Element,
    rank: usize,
) -> Result<(Vec<usize>, Values), Fault> {
    let mut rows = Rows::new(without_byte_order_mark(text), usual_separator, element);
    let mut row = StringRecord::new();
    let mut first_rows = Vec::new();
    while first_rows.len() < HEADING_LIMIT && rows.next(&mut row)? {
        first_rows.push(row.clone());
    }
    // Nothing tells a header from a row of strings.
    let heading_length =
        if element == Element::String { 0 } else { table_heading::length(&first_rows, |row| rows.line(row)) };
    let (heading, data) = first_rows.split_at(heading_length);
    let (columns, model) = match (heading.last(), data.first()) {
        (None, None) => return Ok((vec![0; rank], Values::new(element))),
        (None, Some(first)) => (rows.width(first), first),
        (Some(last), None) => {
            return Err(Fault::new("there is text, but no row of numbers", "add the data").at_line(rows.line(last)));
        }
        (Some(last), Some(first)) => {
            let columns = table_heading::columns(last, data, rows.separator);
            let columns = columns.map_err(|fault| fault.at_line(rows.line(first)))?;
            (columns, if columns == width(first) { first } else { last })
        }
    };

    let mut values = Values::new(element);
    let columns = columns.max(1);
    for row in data {
        rows.push(row, columns, model, &mut values)?;
    }
    while rows.next(&mut row)? {
        rows.push(&row, columns, model, &mut values)?;
    }
    let height = values.len() / columns;
    let shape = if rank == 1 && (height == 1 || columns == 1) { vec![values.len()] } else { vec![height, columns] };
    Ok((shape, values))
}

struct Rows<'a> {
    text: &'a str,
    /// Where the table starts in `text`, after any `sep=` line.
    start: usize,
    separator: u8,
    element: Element,
    reader: csv::Reader<&'a [u8]>,
}

impl<'a> Rows<'a> {
    fn new(text: &'a str, usual_separator: u8, element: Element) -> Self {
        let (start, separator) = match text.as_bytes() {
            [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => (5, *separator),
            _ if usual_separator == b',' => (0, separator_in_use(text)),
            _ => (0, usual_separator),
        };
        let table = &text.as_bytes()[start..];
        let reader = ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(table);
        Self { text, start, separator, element, reader }
    }

    /// Reads the next row that is not blank. A lone `""` is not blank: it is how one column shows an empty cell.
    fn next(&mut self, row: &mut StringRecord) -> Result<bool, Fault> {
        while self.reader.read_record(row).map_err(|error| Fault::new(error, "save the table again as CSV"))? {
            if self.width(row) > 0 || (row.len() == 1 && row[0].is_empty()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An empty cell is padding among numbers, but a value among strings.
    fn width(&self, row: &StringRecord) -> usize {
        if self.element == Element::String { row.len() } else { width(row) }
    }

    /// The reader's own position lies before any blank lines, and its line count ignores a lone CR.
    fn line(&self, row: &StringRecord) -> usize {
        let text = self.text.as_bytes();
        let offset = self.start + row.position().map_or(0, |position| position.byte() as usize);
        line_at(text, offset + text[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count())
    }

    /// `model` is the row that set the number of columns.
    fn push(&self, row: &StringRecord, columns: usize, model: &StringRecord, values: &mut Values) -> Result<(), Fault> {
        let cells = self.width(row);
        if cells > columns && model.len() >= cells {
            return Err(empty_cell().at_cell(self.line(model), columns + 1));
        }
        for (cell, column) in row.iter().zip(1..=columns) {
            self.push_cell(cell, values).map_err(|fault| fault.at_cell(self.line(row), column))?;
        }
        if cells > columns || row.len() < columns {
            let cause = format!("this row has {}, but line {} has {columns}", counted(cells, "cell"), self.line(model));
            let fix = "give every row the same number of cells, and use decimal points rather than commas";
            return Err(Fault::new(cause, fix).at_line(self.line(row)));
        }
        Ok(())
    }

    fn push_cell(&self, cell: &str, values: &mut Values) -> Result<(), Fault> {
        if self.element == Element::String {
            return values.push_string(cell);
        }
        match parse_cell(self.element, cell) {
            Ok(bits) => values.push(bits),
            Err(_) if cell.trim().is_empty() => Err(empty_cell()),
            Err(_) if self.separator == b'\t' && cell.matches([',', ';']).count() > 1 => Err(Fault::new(
                format!("{} is not one number", excerpt(cell)),
                "separate cells with tabs or name the file .csv, and leave out thousands separators",
            )),
            Err(error) => {
                let truth = truth_value(cell.trim()).ok_or(error)?;
                values.push(Number::Integer(truth.into()).convert(self.element))
            }
        }
    }
}

fn empty_cell() -> Fault {
    Fault::new("the cell is empty", "fill it in (a missing real is `nan`), or remove its row or column")
}

/// Judges by the last line that has a separator outside quotes, since titles at the top may hold any punctuation.
fn separator_in_use(text: &str) -> u8 {
    let unquoted_backwards = text.rsplit('"').step_by(2).flat_map(|part| part.bytes().rev());
    let line = unquoted_backwards.skip_while(|byte| !b";,\t".contains(byte)).take_while(|byte| !b"\r\n".contains(byte));
    // A comma beside semicolons is a decimal comma, and a tab beside either is padding.
    b";,\t".iter().copied().find(|&separator| line.clone().any(|byte| byte == separator)).unwrap_or(b',')
}

/// Rank 1 is one column. Otherwise the last axis gives the columns.
pub(super) fn write(out: &mut dyn Write, separator: u8, array: Array) -> io::Result<()> {
    let columns = if let [_, .., last] = array.shape { *last } else { 1 };
    // Quotes keep a `;` in a string from being taken for the separator.
    let quoting = if array.element == Element::String { QuoteStyle::Always } else { QuoteStyle::Never };
    let mut writer = WriterBuilder::new().delimiter(separator).quote_style(quoting).from_writer(out);
    let mut cell = String::new();
    for (bits, count) in array.cell_bits().zip(1usize..) {
        cell.clear();
        push_exact(&mut cell, array, bits);
        writer.write_field(&cell).map_err(underlying)?;
        if count % columns == 0 {
            writer.write_record(None::<&str>).map_err(underlying)?;
        }
    }
    writer.flush()
}

/// Keeps the kind of an I/O error, which the fix in the message depends on.
fn underlying(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

/// Reals get the shortest digits that read back as the same value.
fn push_exact(out: &mut String, array: Array, bits: u64) {
    match (array.element, Number::of_cell(array.element, bits)) {
        (Element::String, _) => out.push_str(array.strings.get(bits)),
        (_, Number::Integer(value)) => push_integer(out, value),
        (_, Number::Real(value)) if value.is_nan() => out.push_str("nan"),
        (element, Number::Real(value)) => {
            let _ =
                if element == Element::Float { write!(out, "{:?}", value as f32) } else { write!(out, "{value:?}") };
            out.truncate(out.strip_suffix(".0").map_or(out.len(), str::len));
        }
    }
}
