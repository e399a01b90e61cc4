//! What went wrong with a data file, where, and what to do about it.

use std::fmt;
use std::io::{self, ErrorKind};

use crate::number::NumberError;

/// A failed `read` or `write`. It displays as one line that names the file, the place, the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} `{path}`{fault}")]
pub struct DataError {
    action: &'static str,
    path: String,
    fault: Fault,
}

impl DataError {
    /// Whether PPL would print `Unable to open file` here and go on.
    pub fn could_not_open(&self) -> bool {
        self.fault.could_not_open
    }
}

/// A [`DataError`] before the file's name is attached.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    place: Option<Box<str>>,
    cause: Box<str>,
    fix: Box<str>,
    could_not_open: bool,
}

impl Fault {
    pub fn new(cause: impl ToString, fix: impl ToString) -> Self {
        Self { place: None, cause: cause.to_string().into(), fix: fix.to_string().into(), could_not_open: false }
    }

    pub fn opening(error: io::Error) -> Self {
        Self { could_not_open: true, ..error.into() }
    }

    pub fn at(self, place: String) -> Self {
        Self { place: Some(place.into()), ..self }
    }

    pub fn at_line(self, line: usize) -> Self {
        self.at(format!("line {line}"))
    }

    pub fn at_cell(self, line: usize, column: usize) -> Self {
        self.at(format!("line {line}, column {column}"))
    }

    /// Names the cell at a row-major position by its subscripts.
    pub fn at_position(self, shape: &[usize], mut position: usize) -> Self {
        let mut subscripts = String::new();
        for extent in shape.iter().rev() {
            subscripts = format!("[{}]{subscripts}", position % extent);
            position /= extent;
        }
        self.at(format!("element {subscripts}"))
    }

    pub fn reading(self, path: &str) -> DataError {
        DataError { action: "read", path: path.into(), fault: self }
    }

    pub fn writing(self, path: &str) -> DataError {
        DataError { action: "write", path: path.into(), fault: self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, ", {place}")?;
        }
        write!(f, ": {}; {}", self.cause, self.fix)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let fix = match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => {
                "check the path, which is relative to the working directory"
            }
            ErrorKind::PermissionDenied => "check the permissions of the file and its directory",
            ErrorKind::IsADirectory => "name a file",
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "free some space, or write to another disk",
            ErrorKind::BrokenPipe => "keep the reading end open until the program has written everything",
            ErrorKind::OutOfMemory => "use a smaller file, or the .npy format",
            _ => "check the path and the device that it is on",
        };
        Self::new(error, fix)
    }
}

impl From<NumberError> for Fault {
    fn from(error: NumberError) -> Self {
        let fix = match &error {
            NumberError::NotANumber(_) => "write a plain number such as `-1234.5`, or remove the text",
            NumberError::NotWhole(..) => "read into a `Float` or `Double` array",
            NumberError::OutOfRange(..) => "correct the value, or read into an array of a wider type",
        };
        Self::new(error, fix)
    }
}

/// "1 cell", "2 cells".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl From<DataError> for aptc_base::fault::Stop {
    fn from(error: DataError) -> Self {
        Self::bad_input(error)
    }
}

/// Items separated by commas, and cut short where a message would grow too long to read.
pub(super) fn listed(items: impl Iterator<Item = String>) -> String {
    const MOST_BYTES: usize = 1000;
    let mut list = String::new();
    for (index, item) in items.enumerate() {
        list += if index == 0 { "" } else { ", " };
        if list.len() + item.len() > MOST_BYTES {
            return list + "..";
        }
        list += &item;
    }
    list
}
