//! How an item of `print` or `write` becomes text: with a format or without, and as complex numbers or single cells.

use crate::element::Element;
use crate::format::Format;
use crate::number::{load_cell, print_cell, push_exact};
use crate::strings::Strings;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    pub format: Option<Format>,
    /// The last axis has extent 2, and holds the real and the imaginary part.
    pub is_complex: bool,
}

/// What the place of the text decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// Six digits, and `1+2i`.
    Printed,
    /// Every digit, and `1+2i`.
    Exact,
    /// Every digit, and `1+2j`, as NumPy reads it.
    Table,
}

impl Style {
    /// The style of an item of this type and shape. An empty `spec` stands for no format.
    pub fn new(spec: &str, is_complex: bool, element: Element, shape: &[usize]) -> Result<Self, String> {
        if is_complex && !(element.is_real() && shape.ends_with(&[2])) {
            return Err(format!("{element} cells of shape {shape:?} are not complex numbers"));
        }
        let format = (!spec.is_empty()).then(|| Format::parse(spec, element)).transpose()?;
        Ok(Self { format, is_complex })
    }

    /// The number of cells in one value.
    pub fn parts(&self) -> usize {
        1 + usize::from(self.is_complex)
    }

    /// Appends the value at `index`.
    #[inline]
    pub fn push(
        &self,
        out: &mut String,
        notation: Notation,
        element: Element,
        cells: &[u8],
        index: usize,
        strings: &Strings,
    ) {
        let cell = |index| load_cell(element, cells, index);
        let push_plain = |out: &mut String, bits| match notation {
            Notation::Exact | Notation::Table if element.is_real() => push_exact(out, element, bits),
            _ => print_cell(out, element, bits, strings),
        };
        let unit = if notation == Notation::Table { 'j' } else { 'i' };
        match (&self.format, self.is_complex) {
            (None, false) => push_plain(out, cell(index)),
            (Some(format), false) => format.push(out, cell(index), strings),
            (Some(format), true) => format.push_complex(out, [cell(2 * index), cell(2 * index + 1)], unit),
            (None, true) => {
                push_plain(out, cell(2 * index));
                let joint = out.len();
                push_plain(out, cell(2 * index + 1));
                if !out[joint..].starts_with('-') {
                    out.insert(joint, '+');
                }
                out.push(unit);
            }
        }
    }
}
