//! Tables: all text that an `.apt` program reads or writes as an array.

mod cell;
mod header;
mod heading;
mod numbers;
mod picks;
mod read;
mod rows;
mod sample;
mod totals;
mod write;

pub(crate) use picks::{call, quoted};
pub(crate) use read::read;
pub(crate) use write::write;

use crate::element::Element;

/// What a file's extension says about its text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Csv,
    Tsv,
    /// Any other text. It may be a mere list of values, and a `Char` in it is a character rather than a number.
    Plain,
}

impl Dialect {
    fn holds_text(self, element: Element) -> bool {
        element == Element::String || (element == Element::Char && self == Self::Plain)
    }

    fn usual_separator(self) -> u8 {
        match self {
            Self::Csv => b',',
            Self::Tsv => b'\t',
            Self::Plain => rows::BLANKS,
        }
    }
}
