//! Splitting text into rows of cells, with the quotes of RFC 4180.
//!
//! The `csv` crate does not serve here: it has no runs of blanks and no comments after a value, and it lets a quote
//! that is never closed swallow the remaining rows.

use std::borrow::Cow;

use super::cell::{Cell, is_spreadsheet_error};
use crate::error::Fault;
use crate::input::line_at;

/// As a separator, this stands for any run of spaces and tabs.
pub const BLANKS: u8 = b' ';

#[derive(Clone, Default)]
pub struct Row<'a> {
    pub line: usize,
    pub follows_blank_line: bool,
    /// What follows the `#` or `//` of a line that is a comment. Such a row has no cells.
    pub comment: Option<&'a str>,
    pub cells: Vec<Cell<'a>>,
}

impl Row<'_> {
    /// The number of cells up to the last one that is not blank, since spreadsheets pad rows with separators.
    pub fn filled(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_blank()).map_or(0, |last| last + 1)
    }

    pub fn has_number(&self) -> bool {
        self.cells.iter().any(Cell::is_number)
    }
}

/// The rows that have not been read yet.
#[derive(Clone)]
pub struct Rows<'a> {
    rest: &'a str,
    line: usize,
    pub separator: u8,
    has_comments: bool,
}

impl<'a> Rows<'a> {
    /// `separator` is an ASCII character.
    pub fn new(text: &'a str, first_line: usize, separator: u8, has_comments: bool) -> Self {
        Self { rest: text, line: first_line, separator, has_comments }
    }

    /// The text of a comment as a row.
    pub fn split(&self, comment: &'a str) -> Row<'a> {
        let mut row = Row::default();
        let _ = Self::new(comment, 1, self.separator, false).next(&mut row);
        row
    }

    pub fn bytes_left(&self) -> usize {
        self.rest.len()
    }

    /// Reads the next line that is not blank, or gives `false` at the end.
    pub fn next(&mut self, row: &mut Row<'a>) -> Result<bool, Fault> {
        row.cells.clear();
        row.follows_blank_line = false;
        while ends_line(self.after_padding()) {
            if self.rest.is_empty() {
                return Ok(false);
            }
            row.follows_blank_line = true;
            self.finish_line();
        }
        row.line = self.line;
        row.comment = comment_in(self.after_padding()).filter(|_| self.has_comments);
        if row.comment.is_none() {
            while self.cell(row)? {}
        }
        self.finish_line();
        Ok(true)
    }

    fn after_padding(&self) -> &'a str {
        let is_padding = |byte: &u8| *byte == b' ' || (*byte == b'\t' && self.separator != b'\t');
        &self.rest[self.rest.bytes().take_while(is_padding).count()..]
    }

    /// Whether `text` starts with a separator or a line end, or is empty.
    fn ends_cell(&self, text: &str) -> bool {
        text.bytes().next().is_none_or(|byte| self.is_boundary(byte))
    }

    #[inline]
    fn is_boundary(&self, byte: u8) -> bool {
        byte == self.separator || byte == b'\n' || byte == b'\r' || (byte == b'\t' && self.separator == BLANKS)
    }

    /// Python's `csv` module ends lines in CR CR LF on Windows.
    fn finish_line(&mut self) {
        let end = &self.rest[first_line(self.rest).len()..];
        self.rest = ["\n", "\r\n", "\r\r\n", "\r"].iter().find_map(|ending| end.strip_prefix(ending)).unwrap_or(end);
        self.line += 1;
    }

    /// Adds a cell to `row`, and gives whether another may follow.
    fn cell(&mut self, row: &mut Row<'a>) -> Result<bool, Fault> {
        let start = self.after_padding();
        if self.separator == BLANKS {
            self.rest = start;
            if ends_line(start) || (self.has_comments && comment_in(start).is_some()) {
                return Ok(false);
            }
        }
        let quoted = if start.starts_with('"') { self.quoted(start)? } else { None };
        row.cells.push(quoted.unwrap_or_else(|| self.unquoted()));
        if self.separator != BLANKS && self.rest.as_bytes().first() == Some(&self.separator) {
            self.rest = &self.rest[1..];
            return Ok(true);
        }
        Ok(self.separator == BLANKS)
    }

    /// Gives `None` where the quotes are part of the text, as in `"Big" Ben`.
    fn quoted(&mut self, start: &'a str) -> Result<Option<Cell<'a>>, Fault> {
        let unclosed = || {
            Fault::new("a quote opens a cell here, but none closes it", "close it, and double each quote inside a cell")
        };
        let mut end = 1;
        loop {
            end += start[end..].find('"').ok_or_else(|| unclosed().at_line(self.line))?;
            if !start[end + 1..].starts_with('"') {
                break;
            }
            end += 2;
        }
        let inner = &start[1..end];
        let mut after = Self { rest: &start[end + 1..], ..*self };
        if self.separator != BLANKS {
            after.rest = after.after_padding();
        }
        let line_ends = line_at(inner.as_bytes(), inner.len()) - 1;
        if !(self.ends_cell(after.rest) || (self.has_comments && after.rest.starts_with("# "))) {
            return if line_ends == 0 { Ok(None) } else { Err(unclosed().at_line(self.line)) };
        }
        (self.rest, self.line) = (after.rest, self.line + line_ends);
        let text = if inner.contains('"') { Cow::Owned(inner.replace("\"\"", "\"")) } else { Cow::Borrowed(inner) };
        Ok(Some(Cell { text, is_quoted: true }))
    }

    fn unquoted(&mut self) -> Cell<'a> {
        let mut mark = None;
        let mut end = self.rest.len();
        for (at, byte) in self.rest.bytes().enumerate() {
            if self.is_boundary(byte) {
                end = at;
                break;
            }
            if byte == b'#' || byte == b'/' {
                mark = mark.or(Some(at));
            }
        }
        if let Some(mark) = mark.filter(|&mark| self.has_comments && comment_follows(self.rest.split_at(mark))) {
            end = mark;
        }
        let text;
        (text, self.rest) = self.rest.split_at(end);
        if !self.ends_cell(self.rest) {
            self.rest = &self.rest[first_line(self.rest).len()..];
        }
        Cell { text: text.into(), is_quoted: false }
    }
}

/// Inside a cell, a comment follows a number or stands between blanks. So `C#`, `#ff0000` and `# of items` are text.
fn comment_follows((before, after): (&str, &str)) -> bool {
    let stands_alone = !before.is_empty() && before.trim().is_empty() && after.starts_with("# ");
    (after.starts_with('#') || after.starts_with("//"))
        && (stands_alone || Cell { text: before.into(), is_quoted: false }.is_number())
}

fn comment_in(text: &str) -> Option<&str> {
    let comment = text.strip_prefix('#').or_else(|| text.strip_prefix("//"))?;
    let first_word = text.split([' ', '\t', ',', ';', '|', '\r', '\n']).next().unwrap_or_default();
    (!is_spreadsheet_error(first_word)).then(|| first_line(comment))
}

fn ends_line(text: &str) -> bool {
    matches!(text.as_bytes(), [] | [b'\r' | b'\n', ..])
}

fn first_line(text: &str) -> &str {
    &text[..text.bytes().position(|byte| byte == b'\r' || byte == b'\n').unwrap_or(text.len())]
}
