//! What a call has returned, as Python's values.

use aptc::hosting::{Cell, Operand};
use aptc_runtime::abi::library::Returned;
use aptc_runtime::element::Element;
use aptc_runtime::gpu::DeviceKind;
use pyo3::IntoPyObjectExt as _;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyTuple};

use crate::device_cells::DeviceCells;
use crate::numpy::NumPy;

fn real(bits: u64, element: Element) -> f64 {
    if element == Element::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

fn scalar(py: Python<'_>, bits: u64, element: Element) -> PyResult<Bound<'_, PyAny>> {
    let unused = u64::BITS - element.bits();
    match element {
        Element::Bool => (bits as u8 != 0).into_bound_py_any(py),
        Element::Float | Element::Double => real(bits, element).into_bound_py_any(py),
        _ if element.is_signed() => ((bits << unused) as i64 >> unused).into_bound_py_any(py),
        _ => (bits << unused >> unused).into_bound_py_any(py),
    }
}

/// `None`, the one result, or a tuple.
pub fn to_python<'py>(
    py: Python<'py>,
    returned: Vec<Returned>,
    results: &[Operand],
    generics: &[Cell],
    device: Option<DeviceKind>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut parts = returned.into_iter();
    let mut convert = |result: &Operand| {
        let cell @ Cell { element, is_complex } = result.cell(generics);
        match parts.next().expect("each result has been returned") {
            Returned::Scalar(re) if is_complex => {
                let Some(Returned::Scalar(im)) = parts.next() else { unreachable!("a complex number has two parts") };
                Ok(PyComplex::from_doubles(py, real(re, element), real(im, element)).into_any())
            }
            Returned::Scalar(bits) => scalar(py, bits, element),
            Returned::Cells(text, _) if element == Element::String => {
                String::from_utf8_lossy(&text[..text.len() - 1]).into_bound_py_any(py)
            }
            Returned::OnDevice(memory, shape) => {
                let (kind, shape) = (device.expect("only kernels have a device"), shape[..result.rank].to_vec());
                DeviceCells { memory: memory.into(), kind, cell, shape }.into_array(py)
            }
            Returned::Cells(buffer, shape) => NumPy::get(py)?.array(py, buffer, cell, &shape[..result.rank]),
        }
    };
    match results {
        [] => Ok(py.None().into_bound(py)),
        [only] => convert(only),
        several => Ok(PyTuple::new(py, several.iter().map(convert).collect::<PyResult<Vec<_>>>()?)?.into_any()),
    }
}
