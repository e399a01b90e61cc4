//! Data files: `read` and `write`, in the format that the file's extension names.
//!
//! Cells are native-endian bytes in row-major order.

mod error;
mod format;
pub mod input;
mod matrix_market;
mod npy;
mod npz;
mod output;
mod picture;
mod ppl_text;
mod read;
pub mod staging;
mod table;
mod values;
mod write;

use aptc_base::{element, number, strings};
pub use error::DataError;
use error::Fault;
pub use read::{Source, open, read_into};
pub use write::{write, write_text};

use crate::element::Element;
use crate::number::{Number, load_cell};
use crate::strings::Strings;

/// The most bytes that a compressed image or a sparse matrix may expand to.
const EXPANDED_LIMIT: usize = 1 << 31;

/// What a missing, short, long or non-numeric file leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// An error, as in `.apt` programs.
    Strict,
    /// Zeros and a notice, as in `.par` programs.
    Tolerant,
}

impl Severity {
    /// Converts a value of a binary file. Only a tolerant read may change its meaning.
    #[inline]
    fn convert(self, number: Number, element: Element) -> Result<u64, Fault> {
        match self {
            Self::Strict => Ok(number.convert_checked(element)?),
            Self::Tolerant => Ok(number.convert(element)),
        }
    }
}

/// The arguments of `read`.
pub struct Selection {
    pub path: String,
    /// The columns of a table, or the member of an archive. None stands for the whole file.
    pub picks: Vec<Pick>,
}

impl From<&str> for Selection {
    fn from(path: &str) -> Self {
        Self { path: path.into(), picks: Vec::new() }
    }
}

pub enum Pick {
    Name(String),
    /// Counted from 0.
    Position(i64),
}

impl Pick {
    fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

/// What is known of the array that a file is read into.
#[derive(Clone, Copy)]
enum Target<'a> {
    Rank(usize),
    Shape(&'a [usize]),
}

impl Target<'_> {
    fn rank(self) -> usize {
        match self {
            Self::Rank(rank) => rank,
            Self::Shape(shape) => shape.len(),
        }
    }
}

/// An array on its way to a file. A scalar has an empty shape.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    pub element: Element,
    pub shape: &'a [usize],
    pub cells: &'a [u8],
    pub strings: &'a Strings,
}

impl Array<'_> {
    fn cell_bits(self) -> impl Iterator<Item = u64> {
        (0..self.cells.len() / self.element.size()).map(move |index| load_cell(self.element, self.cells, index))
    }
}
