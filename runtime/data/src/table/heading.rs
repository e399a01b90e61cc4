//! Finding the titles and the header above a table's data. A row that might be data is never skipped.

use super::Dialect;
use super::cell::Cell;
use super::header::{Role, role};
use super::picks::{call, quoted};
use super::rows::{BLANKS, Row};
use super::sample::{Sample, column, holds_numbers, split_number, usual_length};
use crate::error::Fault;
use crate::number::excerpt;

#[derive(Default)]
pub struct Heading<'a> {
    /// How many rows of the sample are not data.
    pub length: usize,
    /// With a blank cell for each column that has no name.
    pub header: Option<Row<'a>>,
    /// A first line such as `178,13,red,white` is a title if it starts with the number of rows, which this is.
    pub announced_rows: Option<usize>,
}

/// The numbers of cells in a row of data, with and without the blank ones at its end.
#[derive(Clone, Copy)]
struct Width {
    padded: usize,
    filled: usize,
}

impl Width {
    fn of(rows: &[Row]) -> Self {
        let has_numbers = rows.iter().any(Row::has_number);
        let padded = usual_length(rows.iter());
        let data = rows.iter().filter(|row| row.cells.len() == padded && (row.has_number() || !has_numbers));
        Self { padded, filled: data.map(Row::filled).max().unwrap_or(0) }
    }

    fn fits(self, row: &Row) -> bool {
        (self.filled..=self.padded).contains(&row.filled())
    }
}

fn starts_with_number(row: &Row) -> bool {
    row.cells.iter().find(|cell| !cell.is_blank()).is_some_and(Cell::is_number)
}

fn has_only_labels(row: &Row) -> bool {
    row.cells.iter().all(|cell| cell.is_blank() || cell.is_label())
}

impl<'a> Heading<'a> {
    /// `name` is one that the program picks, which settles which row is the header.
    pub fn of(sample: &Sample<'a>, dialect: Dialect, name: Option<&str>) -> Result<Self, Fault> {
        let (width, separator) = (Width::of(&sample.rows), sample.source.separator);
        let announced_rows = announced_rows(&sample.rows, width);
        let skipped = usize::from(announced_rows.is_some());
        let rows = &sample.rows[skipped..];
        let search = Search { rows, width, separator, dialect };
        let (length, header) = search.heading(name)?;
        let header = header.map(|index| search.header(index));
        Ok(Self { length: skipped + length, header, announced_rows })
    }
}

fn announced_rows(rows: &[Row], width: Width) -> Option<usize> {
    let [first, second, ..] = rows else { return None };
    let is_short_text = first.cells.len() < width.padded && first.cells.iter().any(Cell::is_label);
    let is_above_header = second.filled() >= width.filled && has_only_labels(second);
    first.cells[0]
        .natural()
        .filter(|_| (2..width.filled).contains(&first.filled()) && (is_short_text || is_above_header))
}

struct Search<'s, 'a> {
    rows: &'s [Row<'a>],
    width: Width,
    separator: u8,
    dialect: Dialect,
}

impl<'a> Search<'_, 'a> {
    /// The number of rows above the data, and which of them is the header.
    fn heading(&self, name: Option<&str>) -> Result<(usize, Option<usize>), Fault> {
        let set_apart = self.set_apart();
        let is_title = |row: &&Row| !self.width.fits(row) && !starts_with_number(row);
        let titles = set_apart + self.rows[set_apart..].iter().take_while(is_title).count();
        let has_name = |row: &Row| row.cells.iter().any(|cell| Some(cell.trimmed()) == name);
        if let Some(index) = self.rows[..self.rows.len().min(titles + 1)].iter().rposition(has_name) {
            return Ok((index + 1, Some(index)));
        }
        if titles < self.rows.len() && self.role(titles) == Role::Header {
            return Ok((titles + 1, Some(titles)));
        }
        match self.without_full_header(titles)? {
            (length, None) if length < self.rows.len() && self.role(length) == Role::Unclear => {
                Err(self.unclear(length))
            }
            found => Ok(found),
        }
    }

    fn header(&self, index: usize) -> Row<'a> {
        let mut header = self.rows[index].clone();
        if self.lacks_row_names(index) {
            header.cells.insert(0, Cell { text: "".into(), is_quoted: false });
        }
        header
    }

    /// R's `write.table` has no cell in the header for the row names. Between commas, the extra cell could be the work of
    /// a decimal comma, unless the row names have quotes.
    fn lacks_row_names(&self, index: usize) -> bool {
        let (header, data) = (&self.rows[index], &self.rows[index + 1..]);
        let are_quoted = header.cells[0].is_quoted && column(data, 0).all(|cell| cell.is_quoted);
        let rest_is_unquoted = || data.iter().any(|row| row.cells.iter().any(|cell| !cell.is_quoted));
        let are_text = header.filled() > 1 && self.separator != b',' && !holds_numbers(data, 0);
        [self.width.filled, self.width.padded] == [header.cells.len() + 1; 2]
            && ((are_quoted && rest_is_unquoted()) || are_text)
    }

    fn role(&self, index: usize) -> Role {
        match role(&self.rows[index], &self.rows[index + 1..]) {
            // A list may well start with 0.
            Role::Unclear if self.dialect == Dialect::Plain && self.rows[index].cells.len() == 1 => Role::Data,
            role => role,
        }
    }

    /// The number of titles that an empty row sets apart from a header. These may be as wide as the table.
    fn set_apart(&self) -> usize {
        let may_be_title = |(index, row): &(usize, &Row)| {
            let is_one_text = row.filled() <= 1 || (self.separator == BLANKS && *index == 0);
            !starts_with_number(row) && (is_one_text || has_only_labels(row) || !self.width.fits(row))
        };
        let most = self.rows.iter().enumerate().take_while(may_be_title).count();
        let is_header_after_gap = |&index: &usize| {
            let row = &self.rows[index];
            (row.follows_blank_line || self.rows[index - 1].filled() == 0)
                && self.width.fits(row)
                && has_only_labels(row)
                && self.role(index) == Role::Header
        };
        (1..most).find(is_header_after_gap).unwrap_or(0)
    }

    /// With no header of the table's width below them, the `titles` could be short rows of data, or a short header.
    fn without_full_header(&self, titles: usize) -> Result<(usize, Option<usize>), Fault> {
        let mut last = None;
        let mut length = 0;
        for (index, row) in self.rows[..titles].iter().enumerate().take_while(|(_, row)| has_only_labels(row)) {
            if row.filled() > 0 && row.cells.len() == self.width.padded && self.role(index) != Role::Header {
                if row.filled() == 1 && last.is_none() {
                    return Err(self.unclear(index));
                }
                break;
            }
            if row.filled() > 0 {
                (last, length) = (Some(index), index + 1);
            }
        }
        let Some(last) = last else { return Ok((0, None)) };
        let (row, data) = (&self.rows[last], &self.rows[length..]);
        if row.cells.len() == 1
            && let Some((line, number)) = split_number(data, self.separator)
        {
            let [name, number] = [row.cells[0].trimmed(), &number].map(excerpt);
            let cause = format!(
                "below the one name {name}, {number} is several cells, or has a decimal comma or a thousands separator"
            );
            return Err(Fault::new(cause, "name every column, or write numbers as `1234.5`").at_line(line));
        }
        // Blanks also split a title, or a name, of several words.
        let is_prose = self.separator == BLANKS && row.filled() > self.width.padded;
        let is_title = is_prose || (row.filled() == 1 && !self.lacks_row_names(last));
        let empty_rows = data.iter().take_while(|row| row.filled() == 0 && row.cells.len() > 1).count();
        Ok(if is_title { (length + empty_rows, None) } else { (length, Some(last)) })
    }

    fn unclear(&self, index: usize) -> Fault {
        let row = &self.rows[index];
        let numeric = (0..row.filled()).filter(|&at| holds_numbers(&self.rows[index + 1..], at));
        let names = numeric.map(|at| row.cells[at].trimmed()).filter(|name| !name.is_empty());
        let names: Vec<_> = names.map(quoted).collect();
        let pick = if names.is_empty() { String::new() } else { format!(" or pick by name, as in {}", call(&names)) };
        let fix = format!("if it is data, put a line of names above it; if not, start it with `#`{pick}");
        Fault::new("this row could be a header or data", fix).at_line(row.line)
    }
}
