//! An argument on the device, as its owner describes it by DLPack.

use std::slice;

use aptc::hosting::{Cell, Placement};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::cells;
use crate::dlpack::{self, Legacy, Managed as _, Versioned};

/// The capsule is left unconsumed, so that it releases the tensor when this goes.
#[pyclass(frozen, subclass, module = "aptc._native")]
pub struct Tensor {
    pub cell: Cell,
    /// Of the cell whose subscripts are all 0.
    pub origin: usize,
    #[pyo3(get)]
    pub shape: Vec<i64>,
    /// In cells.
    #[pyo3(get)]
    pub strides: Vec<i64>,
    #[pyo3(get)]
    pub is_writable: bool,
    _capsule: Py<PyCapsule>,
}

pub fn dense_strides(shape: &[i64]) -> Vec<i64> {
    (1..=shape.len())
        .map(|inner| shape[inner..].iter().fold(1i64, |cells, &extent| cells.saturating_mul(extent)))
        .collect()
}

/// Also says whether it is writable.
fn contents<'a>(capsule: &'a Bound<PyCapsule>) -> PyResult<(&'a dlpack::Tensor, bool)> {
    if !capsule.is_valid_checked(Some(Versioned::NAME)) {
        let managed = capsule.pointer_checked(Some(Legacy::NAME))?.cast::<Legacy>();
        // SAFETY: the name says what the capsule holds, for as long as it lives.
        return Ok((unsafe { &managed.as_ref().tensor }, true));
    }
    let managed = capsule.pointer_checked(Some(Versioned::NAME))?;
    // SAFETY: as above. Every version starts with its number.
    match unsafe { managed.cast::<u32>().read() } {
        major if major == dlpack::VERSION[0] => {
            // SAFETY: as above.
            let Versioned { tensor, flags, .. } = unsafe { managed.cast().as_ref() };
            Ok((tensor, flags & dlpack::READ_ONLY == 0))
        }
        major => Err(PyTypeError::new_err(format!("its tensor is of DLPack's version {major}, not 1"))),
    }
}

impl Tensor {
    pub fn placement(&self) -> Option<Placement> {
        Placement::of(&self.shape, &self.strides)
    }

    /// The lowest address of a cell, and the one after the highest. It has cells.
    fn bounds(&self) -> [i128; 2] {
        let distances =
            self.shape.iter().zip(&self.strides).map(|(&extent, &stride)| i128::from(extent - 1) * i128::from(stride));
        let cells = distances.fold([0, 1], |[low, high]: [i128; 2], own| {
            [low.saturating_add(own.min(0)), high.saturating_add(own.max(0))]
        });
        cells.map(|at| at.saturating_mul(cells::size(self.cell) as i128).saturating_add(self.origin as i128))
    }
}

#[pymethods]
impl Tensor {
    #[new]
    fn new(capsule: Bound<PyCapsule>) -> PyResult<Self> {
        let (tensor, is_writable) = contents(&capsule)?;
        let unknown = || PyTypeError::new_err(format!("aptc has no type for DLPack's {:?}", tensor.dtype));
        let cell = cells::numbers().find(|&cell| dlpack::DataType::of(cell) == tensor.dtype).ok_or_else(unknown)?;
        let list = |start: *const i64| {
            // SAFETY: a list of a tensor is null or has an entry for each dimension.
            (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, tensor.rank.max(0) as usize) }.to_vec())
        };
        let shape = list(tensor.shape).unwrap_or_default();
        if shape.iter().any(|&extent| extent < 0) {
            return Err(PyTypeError::new_err(format!("its tensor has the shape {shape:?}")));
        }
        let strides = list(tensor.strides).unwrap_or_else(|| dense_strides(&shape));
        let origin = (tensor.data as usize).wrapping_add(tensor.byte_offset as usize);
        Ok(Self { cell, origin, shape, strides, is_writable, _capsule: capsule.unbind() })
    }

    #[getter]
    fn dtype(&self) -> &'static str {
        cells::name(self.cell)
    }

    /// Whether the two lie among each other's cells.
    fn may_overlap(&self, other: &Self) -> bool {
        let ([low, high], [other_low, other_high]) = (self.bounds(), other.bounds());
        !self.shape.contains(&0) && !other.shape.contains(&0) && low.max(other_low) < high.min(other_high)
    }
}
