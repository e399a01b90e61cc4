//! The cells of a file, collected before the array that receives them exists.

use super::error::Fault;
use crate::element::Element;
use crate::number::{load_cell, store_cell};
use crate::strings::Strings;

pub(super) struct Values {
    element: Element,
    cells: Vec<u8>,
    /// The table that `String` cells refer to until they move to the program's.
    strings: Strings,
}

impl Values {
    pub fn new(element: Element) -> Self {
        Self { element, cells: Vec::new(), strings: Strings::default() }
    }

    pub fn len(&self) -> usize {
        self.cells.len() / self.element.size()
    }

    #[inline]
    pub fn push(&mut self, bits: u64) -> Result<(), Fault> {
        let (bytes, size) = (bits.to_ne_bytes(), self.element.size());
        self.cells.try_reserve(size).map_err(std::io::Error::from)?;
        self.cells.extend_from_slice(if cfg!(target_endian = "big") { &bytes[8 - size..] } else { &bytes[..size] });
        Ok(())
    }

    pub fn push_string(&mut self, text: &str) -> Result<(), Fault> {
        let handle = self.strings.intern(text);
        self.push(handle)
    }

    /// Gives each value an imaginary part of 0.
    pub fn into_complex(self) -> Result<Self, Fault> {
        let mut pairs = Self::new(self.element);
        for index in 0..self.len() {
            pairs.push(load_cell(self.element, &self.cells, index))?;
            pairs.push(0)?;
        }
        Ok(pairs)
    }

    /// Stores as many values as `cells` has room for.
    pub fn fill(self, cells: &mut [u8], strings: &mut Strings) {
        let bytes = self.cells.len().min(cells.len());
        if self.element != Element::String {
            return cells[..bytes].copy_from_slice(&self.cells[..bytes]);
        }
        for index in 0..bytes / self.element.size() {
            let text = self.strings.get(load_cell(self.element, &self.cells, index));
            store_cell(self.element, cells, index, strings.intern(text));
        }
    }
}
