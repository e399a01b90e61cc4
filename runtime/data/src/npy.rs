//! NumPy's `.npy` format.

use std::io::{self, Read, SeekFrom, Write};
use std::ops::Range;

use half::f16;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::error::{Fault, counted};
use super::{Severity, Styled, ValueType, complex};
use crate::element::Element;
use crate::input::Seekable;
use crate::number::{Number, load_cell, store_cell};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy's own limit.
const HEADER_LIMIT: u32 = 10_000;
const CELLS_PER_CHUNK: usize = 1 << 13;

/// The type of the values in a file.
#[derive(Clone, Copy, PartialEq)]
enum Stored {
    Plain(Element),
    Half,
    /// Two parts of this type.
    Complex(Element),
}

impl Stored {
    fn of(dtype: &TypeStr) -> Option<Self> {
        match (dtype.type_char(), dtype.size_field()) {
            (TypeChar::Float, 2) => Some(Self::Half),
            (TypeChar::Complex, 8) => Some(Self::Complex(Element::Float)),
            (TypeChar::Complex, 16) => Some(Self::Complex(Element::Double)),
            (kind, size) => (Element::ALL.into_iter())
                .filter(|element| !matches!(element, Element::Char | Element::String))
                .find(|&element| type_char(element) == kind && element.size() as u64 == size)
                .map(Self::Plain),
        }
    }

    /// The unit that the byte order applies to.
    fn word_size(self) -> usize {
        match self {
            Self::Plain(element) | Self::Complex(element) => element.size(),
            Self::Half => 2,
        }
    }

    fn size(self) -> usize {
        self.word_size() * if matches!(self, Self::Complex(_)) { 2 } else { 1 }
    }
}

fn type_char(element: Element) -> TypeChar {
    match element {
        Element::Bool => TypeChar::Bool,
        _ if element.is_real() => TypeChar::Float,
        _ if element.is_signed() => TypeChar::Int,
        _ => TypeChar::Uint,
    }
}

/// What the header says about the values that follow it, and what they are to become.
pub(super) struct Layout {
    header_length: usize,
    shape: Vec<usize>,
    stored: Stored,
    swapped: bool,
    pub column_major: bool,
    ty: ValueType,
    severity: Severity,
}

/// Everything before the values. `npyz` trusts the header's length, nesting and extents, so they are checked here.
fn read_header(reader: &mut dyn Read) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    reader.take(12).read_to_end(&mut bytes)?;
    let (text_start, text_length) = match bytes.strip_prefix(MAGIC) {
        Some(&[1, _, low, high, _, _]) => (10, u16::from_le_bytes([low, high]).into()),
        Some(&[2 | 3, _, a, b, c, d]) => (12, u32::from_le_bytes([a, b, c, d])),
        _ => return Err(Fault::new("this is not a .npy file of version 1, 2 or 3", "save it with `numpy.save`")),
    };
    if !(2..=HEADER_LIMIT).contains(&text_length) {
        return Err(damaged_header());
    }
    bytes.resize(text_start + text_length as usize, 0);
    reader.read_exact(&mut bytes[12..]).map_err(|_| damaged_header())?;
    // Python 2 wrote an `L` after each extent.
    for at in text_start + 1..bytes.len() {
        if bytes[at] == b'L' && bytes[at - 1].is_ascii_digit() {
            bytes[at] = b' ';
        }
    }
    let text = String::from_utf8_lossy(&bytes[text_start..]);
    if text.contains("[(") {
        return Err(unsupported("a structured dtype"));
    }
    if text.contains("M8[") || text.contains("m8[") {
        return Err(unsupported("dates or durations"));
    }
    if !text.matches(['{', '(', '[']).eq(["{", "("]) || !extents_are_sound(&text) {
        return Err(damaged_header());
    }
    Ok(bytes)
}

/// Whether the header's one tuple holds plain numbers, no product of which overflows.
fn extents_are_sound(header: &str) -> bool {
    let tuple = header.split(['(', ')']).nth(1).unwrap_or_default();
    let mut extents = tuple.split(',').map(str::trim).filter(|extent| !extent.is_empty());
    extents.try_fold(1isize, |product, extent| product.checked_mul(extent.parse::<isize>().ok()?.max(1))).is_some()
}

fn damaged_header() -> Fault {
    Fault::new("the header is damaged", "save the array again with `numpy.save`")
}

fn unsupported(dtype: &str) -> Fault {
    Fault::new(format!("the array has {dtype}"), "save plain numbers, as from `a.astype(numpy.float64)`")
}

impl Layout {
    /// Reads the header of a file of `length` bytes, and gives the shape too.
    pub fn read(
        reader: &mut dyn Read,
        length: u64,
        ty: ValueType,
        severity: Severity,
    ) -> Result<(Vec<usize>, Self), Fault> {
        let header_bytes = read_header(reader)?;
        // The parser measures its stack against the thread's, so it fails on another one, such as a library's.
        let header = stacker::maybe_grow(1 << 18, 1 << 20, || NpyHeader::from_reader(&header_bytes[..]))
            .map_err(|_| damaged_header())?;
        let DType::Plain(dtype) = header.dtype() else { return Err(unsupported("a structured dtype")) };
        let stored = Stored::of(&dtype).ok_or_else(|| unsupported(&format!("the dtype `{dtype}`")))?;
        let mut shape: Vec<usize> = header.shape().iter().map(|&extent| extent as usize).collect();
        let column_major = header.order() == Order::Fortran && shape.len() > 1;
        let header_length = header_bytes.len();
        let held = length.saturating_sub(header_length as u64) / stored.size() as u64;
        if held < header.len() {
            if severity == Severity::Strict || column_major {
                let held = counted(held as usize, "value");
                let cause = format!("the header gives the shape {shape:?}, but the file holds only {held}");
                return Err(Fault::new(cause, "it was cut short, so copy or save it again"));
            }
            shape = vec![held as usize];
        }
        let swapped = ![Endianness::of_machine(), Endianness::Irrelevant].contains(&dtype.endianness());
        Ok((shape.clone(), Self { header_length, shape, stored, swapped, column_major, ty, severity }))
    }

    /// For a reader that has gone back to the start of the file.
    pub fn skip_header(&self, reader: &mut dyn Read) -> Result<(), Fault> {
        reader.read_exact(&mut vec![0; self.header_length]).map_err(|_| damaged_header())
    }

    /// Stores as many values as `cells` has room for.
    pub fn fill(&self, reader: &mut dyn Read, cells: &mut [u8]) -> Result<(), Fault> {
        self.fill_from(reader, cells, 0..self.shape.iter().product())
    }

    pub fn fill_part(&self, reader: &mut dyn Seekable, cells: &mut [u8], part: Range<usize>) -> Result<(), Fault> {
        reader.seek(SeekFrom::Start((self.header_length + part.start * self.stored.size()) as u64))?;
        self.fill_from(reader, cells, part)
    }

    /// The reader stands at the first of these `values` of the file.
    fn fill_from(&self, reader: &mut dyn Read, cells: &mut [u8], values: Range<usize>) -> Result<(), Fault> {
        let (shape, ValueType { element, is_complex }) = (&self.shape, self.ty);
        let room = cells.len() / self.ty.size();
        let wanted = if is_complex { Stored::Complex(element) } else { Stored::Plain(element) };
        // A stored truth value may be any byte, so it has to be converted.
        if self.stored == wanted && element != Element::Bool && !self.column_major {
            return self
                .read_words(reader, &mut cells[values.start * self.ty.size()..values.end.min(room) * self.ty.size()]);
        }
        let mut positions = Positions::new(shape, self.column_major, values.start);
        let mut chunk = Vec::new();
        for first in values.clone().step_by(CELLS_PER_CHUNK) {
            let length = CELLS_PER_CHUNK.min(values.end - first);
            chunk.resize(length * self.stored.size(), 0);
            self.read_words(reader, &mut chunk)?;
            for index in 0..length {
                let position = positions.advance();
                if position < room {
                    let [real, imaginary] =
                        self.convert(&chunk, index).map_err(|fault| fault.at_position(shape, position))?;
                    store_cell(element, cells, position * self.ty.parts(), real);
                    if is_complex {
                        store_cell(element, cells, 2 * position + 1, imaginary);
                    }
                }
            }
        }
        Ok(())
    }

    fn read_words(&self, reader: &mut dyn Read, words: &mut [u8]) -> Result<(), Fault> {
        reader.read_exact(words).map_err(|error| match error.raw_os_error() {
            Some(_) => error.into(),
            None => Fault::new(format!("the values are damaged ({error})"), "copy or save the file again"),
        })?;
        if self.swapped {
            words.chunks_exact_mut(self.stored.word_size()).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    /// The real and the imaginary part.
    #[inline]
    fn convert(&self, chunk: &[u8], index: usize) -> Result<[u64; 2], Fault> {
        let convert = |number| self.severity.convert(number, self.ty.element);
        let word = |element, index| Number::of_cell(element, load_cell(element, chunk, index));
        let number = match self.stored {
            Stored::Plain(element) => word(element, index),
            Stored::Half => Number::Real(f16::from_bits(load_cell(Element::UInt16, chunk, index) as u16).into()),
            Stored::Complex(part) if self.ty.is_complex => {
                return Ok([convert(word(part, 2 * index))?, convert(word(part, 2 * index + 1))?]);
            }
            Stored::Complex(part) if self.severity == Severity::Strict && word(part, 2 * index + 1).to_f64() != 0.0 => {
                return Err(complex::not_real(self.ty.element));
            }
            Stored::Complex(part) => word(part, 2 * index),
        };
        Ok([convert(number)?, 0])
    }
}

/// The row-major position of each value of a file in turn.
struct Positions {
    /// The fastest axis of the file comes first.
    axes: Vec<Axis>,
    next: usize,
}

struct Axis {
    extent: usize,
    stride: usize,
    index: usize,
}

impl Positions {
    fn new(shape: &[usize], column_major: bool, mut first: usize) -> Self {
        let stride = |axis: usize| shape[axis + 1..].iter().product();
        let mut axes: Vec<_> = (0..shape.len())
            .filter(|&axis| shape[axis] > 1)
            .map(|axis| Axis { extent: shape[axis], stride: stride(axis), index: 0 })
            .collect();
        if !column_major {
            axes.reverse();
        }
        for axis in &mut axes {
            (axis.index, first) = (first % axis.extent, first / axis.extent);
        }
        Self { next: axes.iter().map(|axis| axis.index * axis.stride).sum(), axes }
    }

    fn advance(&mut self) -> usize {
        let position = self.next;
        for axis in &mut self.axes {
            if axis.index + 1 < axis.extent {
                axis.index += 1;
                self.next += axis.stride;
                break;
            }
            self.next -= axis.index * axis.stride;
            axis.index = 0;
        }
        position
    }
}

/// Writes the cells as they are; `npyz` would pass them through one at a time.
pub(super) fn write(out: &mut dyn Write, item: Styled) -> io::Result<()> {
    write_header(out, item)?;
    out.write_all(item.array.cells)
}

pub(super) fn write_header(out: &mut dyn Write, item: Styled) -> io::Result<()> {
    let Styled { array, style } = item;
    let size = array.element.size() * style.parts();
    let kind = if style.is_complex { TypeChar::Complex } else { type_char(array.element) };
    let order = if size == 1 { Endianness::Irrelevant } else { Endianness::of_machine() };
    let dtype = format!("{}{}{size}", order.to_str(), kind.to_str());
    let extents: String = item.shape().iter().map(|extent| format!("{extent}, ")).collect();
    let text = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({extents}), }}");
    // Ten bytes precede the text and a newline ends it. The values start at a multiple of 64.
    let padded = (10 + text.len() + 1).next_multiple_of(64) - 11;
    let length = u16::try_from(padded + 1).map_err(io::Error::other)?;
    out.write_all(&[MAGIC, &[1, 0], &length.to_le_bytes()].concat())?;
    writeln!(out, "{text:padded$}")
}
