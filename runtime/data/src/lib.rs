//! Data files: `read` and `write`, in the format that the file's extension names.
//!
//! Cells are native-endian bytes in row-major order.

mod complex;
mod error;
mod format;
pub mod input;
mod matrix_market;
mod npy;
mod npz;
mod output;
mod parts;
mod picture;
mod ppl_text;
mod read;
pub mod staging;
mod table;
mod values;
mod write;

use aptc_base::{element, number, strings, style};
pub use error::DataError;
use error::Fault;
pub use parts::{PartedFile, header_of, is_npy};
pub use read::{Source, open, open_for, read_into};
pub use write::{write, write_styled, write_text};

use crate::element::Element;
use crate::number::{Number, load_cell};
use crate::strings::Strings;
use crate::style::{Notation, Style};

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
    /// The array is complex: its rank and shape include a last axis for the real and the imaginary part.
    pub is_complex: bool,
    /// What is read in the stead of the file.
    pub copy: Option<input::FileCopy>,
}

impl From<&str> for Selection {
    fn from(path: &str) -> Self {
        Self { path: path.into(), picks: Vec::new(), is_complex: false, copy: None }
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

/// The type of the array that a file is read into.
#[derive(Clone, Copy)]
struct ValueType {
    element: Element,
    is_complex: bool,
}

impl ValueType {
    /// The number of cells in one value.
    fn parts(self) -> usize {
        1 + usize::from(self.is_complex)
    }

    /// Bytes per value.
    fn size(self) -> usize {
        self.parts() * self.element.size()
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

/// An array with the way that it is shown.
#[derive(Clone, Copy)]
pub struct Styled<'a> {
    pub array: Array<'a>,
    pub style: Style,
}

impl<'a> Styled<'a> {
    /// Without the axis for the parts of a complex number.
    fn shape(&self) -> &'a [usize] {
        &self.array.shape[..self.array.shape.len().saturating_sub(self.style.is_complex.into())]
    }

    /// The number of values.
    pub fn count(&self) -> usize {
        self.shape().iter().product()
    }

    /// Appends the value at `index`.
    #[inline]
    pub fn push(&self, out: &mut String, notation: Notation, index: usize) {
        self.style.push(out, notation, self.array.element, self.array.cells, index, self.array.strings)
    }
}
