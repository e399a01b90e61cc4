//! The first rows of a table, from which its separator and its layout are judged.

use super::Dialect;
use super::cell::{Cell, is_grouped, with_decimal_point};
use super::rows::{BLANKS, Row, Rows};

const MOST_ROWS: usize = 200;
/// Past this many bytes, a few rows are enough.
const MOST_BYTES: usize = 1 << 16;
const FEW_ROWS: usize = 8;

pub struct Sample<'a> {
    /// The whole table, from its first line.
    pub source: Rows<'a>,
    /// Comments are left out.
    pub rows: Vec<Row<'a>>,
    /// The last comment above the rows, where `numpy.savetxt` puts the header.
    pub comment: Option<&'a str>,
}

impl<'a> Sample<'a> {
    /// Splits the text at the separator that fits it best.
    pub fn of(text: &'a str, dialect: Dialect, has_comments: bool) -> Self {
        let split = |separator| Self::new(Rows::new(text, 1, separator, has_comments));
        if let [b's', b'e', b'p', b'=', separator @ (b'\t' | b' '..=b'~'), b'\r' | b'\n', ..] = text.as_bytes() {
            let table = text[5..].strip_prefix("\r\n").unwrap_or(&text[6..]);
            return Self::new(Rows::new(table, 2, *separator, has_comments));
        }
        if dialect == Dialect::Tsv {
            return split(b'\t');
        }
        // Of equals the first wins: a comma beside tabs or semicolons is a decimal comma.
        let mut best = ([0; 3], None);
        for separator in [b'\t', b';', b',', b'|', BLANKS] {
            let sample = split(separator);
            let fit = sample.fit();
            let is_possible = match (separator, dialect) {
                (BLANKS, Dialect::Csv) => has_comments && sample.has_row_of_numbers(),
                (b'\t', Dialect::Plain) => !sample.is_aligned_with_tabs(),
                _ => true,
            };
            if is_possible && fit > best.0 {
                best = (fit, Some(sample));
            }
        }
        best.1.unwrap_or_else(|| split(dialect.usual_separator()))
    }

    fn new(source: Rows<'a>) -> Self {
        let (mut rest, mut row) = (source.clone(), Row::default());
        let mut sample = Self { source, rows: Vec::new(), comment: None };
        // A fault is left for the reading of the whole table to report.
        while rest.next(&mut row).unwrap_or(false) {
            match row.comment {
                Some(comment) if sample.rows.is_empty() => sample.comment = Some(comment),
                Some(_) => {}
                None => sample.rows.push(std::mem::take(&mut row)),
            }
            let is_long = sample.source.bytes_left() - rest.bytes_left() > MOST_BYTES;
            if sample.rows.len() >= if is_long { FEW_ROWS } else { MOST_ROWS } {
                break;
            }
        }
        sample
    }

    /// Of the rows that the separator splits into the usual number of cells: how many hold only values, how many hold
    /// some number, and how many there are.
    fn fit(&self) -> [usize; 3] {
        let is_number = |cell: &Cell| cell.is_number() || is_grouped(cell.trimmed());
        let splits_quotes = |row: &Row| row.cells.iter().any(|cell| !cell.is_quoted && cell.text.contains('"'));
        let width = usual_length(self.rows.iter().filter(|row| row.cells.len() > 1));
        let mut fit = [0; 3];
        for row in self.rows.iter().filter(|row| row.cells.len() == width && !splits_quotes(row)) {
            let has_number = row.cells.iter().any(is_number);
            fit[0] += usize::from(has_number && row.cells.iter().all(|cell| is_number(cell) || cell.is_missing()));
            fit[1] += usize::from(has_number);
            fit[2] += 1;
        }
        fit
    }

    /// Whether the numbers of some row outnumber its other cells, so that blanks do more than split a text into words.
    fn has_row_of_numbers(&self) -> bool {
        self.rows
            .iter()
            .any(|row| 2 * row.cells.iter().filter(|cell| cell.is_number()).count() > row.cells.len().max(2))
    }

    /// Whether tabs indent or align the cells, so that some column has neither a name nor a value.
    fn is_aligned_with_tabs(&self) -> bool {
        let columns = self.rows.iter().map(Row::filled).max().unwrap_or(0);
        (0..columns).any(|index| column(&self.rows, index).all(Cell::is_blank))
    }
}

/// The most frequent number of cells, and of those the greatest. If any rows have a number, only they count.
pub fn usual_length<'a>(rows: impl Iterator<Item = &'a Row<'a>> + Clone) -> usize {
    let has_numbers = rows.clone().any(Row::has_number);
    let mut lengths: Vec<_> = rows.filter(|row| row.has_number() || !has_numbers).map(|row| row.cells.len()).collect();
    lengths.sort_unstable();
    lengths.chunk_by(usize::eq).max_by_key(|equal| equal.len()).map_or(0, |equal| equal[0])
}

pub fn column<'a>(rows: &'a [Row<'a>], index: usize) -> impl Iterator<Item = &'a Cell<'a>> + Clone {
    rows.iter().filter_map(move |row| row.cells.get(index))
}

/// Whether most of a column's values are numbers.
pub fn holds_numbers(rows: &[Row], index: usize) -> bool {
    let values = column(rows, index).filter(|cell| !cell.is_missing());
    2 * values.clone().filter(|cell| cell.is_number() || is_grouped(cell.trimmed())).count() >= values.count()
}

/// If every row could be one number with a decimal comma or thousands separators: the first that was split.
pub fn split_number<'a>(rows: &'a [Row<'a>], separator: u8) -> Option<(usize, String)> {
    let mut first = None;
    for row in rows.iter().filter(|row| row.cells.len() > 1) {
        let cells: Vec<_> = row.cells.iter().map(|cell| &*cell.text).collect();
        let text = cells.join(char::from(separator).encode_utf8(&mut [0; 4]));
        if !(is_grouped(&text) || with_decimal_point(&text).is_some()) {
            return None;
        }
        first = first.or(Some((row.line, text)));
    }
    first
}
