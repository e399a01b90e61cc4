//! Takes the arguments that need no conversion. Whatever else comes is left to the rules in `_arguments.py`, which
//! either raise or give one that does not.

use std::ops::Range;

use aptc::hosting::{Cell, Placement};
use aptc_runtime::abi::library::Argument;
use aptc_runtime::element::Element;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyString};

use crate::cells;
use crate::numpy::NumPy;
use crate::tensor::Tensor;

/// An array whose cells generated code can reach where they are.
pub struct Array {
    pub cell: Cell,
    pub rank: usize,
    pub placement: Placement,
    /// From its lowest cell to the end of its highest.
    pub bytes: Range<usize>,
    pub is_writable: bool,
    pub is_on_device: bool,
    /// Keeps the owner from moving the cells.
    _buffer: Option<PyUntypedBuffer>,
}

/// `strides` count bytes.
fn place(cell: Cell, shape: Vec<i64>, strides: impl Iterator<Item = i64>) -> Option<Placement> {
    let size = cells::size(cell) as i64;
    let in_cells = |(stride, &extent): (i64, &i64)| (stride % size == 0 || extent == 1).then_some(stride / size);
    Placement::of(&shape, &strides.zip(&shape).map(in_cells).collect::<Option<Vec<_>>>()?)
}

impl Array {
    /// The cells stay valid while `value` lives.
    pub fn on_device(value: &Bound<PyAny>) -> Option<Self> {
        let tensor @ &Tensor { cell, origin, is_writable, .. } = value.cast::<Tensor>().ok()?.get();
        let (placement, rank) = (tensor.placement()?, tensor.shape.len());
        let bytes = bytes_of(origin, cell, &placement)?;
        Some(Self { cell, rank, placement, bytes, is_writable, is_on_device: true, _buffer: None })
    }

    pub fn on_host(value: &Bound<PyAny>, numpy: &NumPy) -> Option<Self> {
        let buffer = numpy.is_plain_array(value).then(|| PyUntypedBuffer::get(value))?.ok()?;
        let cell = cells::in_buffer(buffer.format().to_bytes(), buffer.item_size())?;
        let shape = buffer.shape().iter().map(|&extent| extent as i64).collect();
        let placement = match buffer.is_c_contiguous() {
            true => Placement::dense(shape),
            false => place(cell, shape, buffer.strides().iter().map(|&stride| stride as i64))?,
        };
        let (bytes, rank) = (bytes_of(buffer.buf_ptr() as usize, cell, &placement)?, buffer.dimensions());
        Some(Self {
            cell,
            rank,
            placement,
            bytes,
            is_writable: !buffer.readonly(),
            is_on_device: false,
            _buffer: Some(buffer),
        })
    }

    pub fn may_overlap(&self, other: &Self) -> bool {
        self.bytes.start.max(other.bytes.start) < self.bytes.end.min(other.bytes.end)
    }

    pub fn argument(&self) -> Argument<'_> {
        let (shape, view) = self.placement.numbers();
        Argument::Array { cells: self.bytes.clone(), shape, view, is_on_device: self.is_on_device }
    }
}

/// Gives `None` if the cells are not aligned.
fn bytes_of(origin: usize, cell: Cell, Placement { span, .. }: &Placement) -> Option<Range<usize>> {
    let (size, alignment) = (cells::size(cell) as isize, cell.element.size());
    if span.is_empty() {
        // Generated code is never given a null pointer.
        return Some(alignment..alignment);
    }
    let at = |cells: i64| origin.checked_add_signed((cells as isize).checked_mul(size)?);
    origin.is_multiple_of(alignment).then_some(at(span.start)?..at(span.end)?)
}

fn real_bits(value: f64, element: Element) -> u64 {
    if element == Element::Float { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn real(value: &Bound<PyAny>) -> Option<f64> {
    match value.cast::<PyFloat>() {
        Ok(number) => Some(number.value()),
        Err(_) => value.cast::<PyInt>().ok()?.extract().ok(),
    }
}

pub fn scalar<'a>(value: &'a Bound<PyAny>, Cell { element, is_complex }: Cell) -> Option<Argument<'a>> {
    Some(match element {
        _ if is_complex => {
            let parts = value.cast::<PyComplex>().ok().map(|number| [number.real(), number.imag()]);
            Argument::Complex(parts.or_else(|| Some([real(value)?, 0.0]))?.map(|part| real_bits(part, element)))
        }
        Element::Float | Element::Double => Argument::Scalar(real_bits(real(value)?, element)),
        Element::Bool => Argument::Scalar(value.cast::<PyBool>().ok()?.is_true().into()),
        Element::String => {
            Argument::Text(value.cast::<PyString>().ok()?.to_str().ok().filter(|text| !text.contains('\0'))?)
        }
        Element::UInt64 => Argument::Scalar(value.extract().ok()?),
        _ => {
            let (number, (least, greatest)) = (value.extract::<i64>().ok()?, element.range());
            Argument::Scalar((least..=greatest).contains(&number.into()).then_some(number as u64)?)
        }
    })
}
