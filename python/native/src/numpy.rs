//! The three entries of NumPy's C API that make an array of given cells. Their places in its table are part of its ABI.

use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};

use aptc::hosting::Cell;
use aptc_runtime::abi::library::Returned;
use aptc_runtime::memory::Buffer;
use pyo3::ffi::{PyObject, PyTypeObject};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyCapsule;

use crate::cells;

const WRITEABLE: c_int = 0x400;

type New = unsafe extern "C" fn(
    *mut PyTypeObject,
    c_int,
    *const i64,
    c_int,
    *const i64,
    *mut c_void,
    c_int,
    c_int,
    *mut PyObject,
) -> *mut PyObject;
type SetBase = unsafe extern "C" fn(*mut PyObject, *mut PyObject) -> c_int;

pub struct NumPy {
    array_type: usize,
    new: New,
    set_base: SetBase,
}

/// Keeps a result's cells for as long as an array has them.
#[pyclass(frozen, module = "aptc")]
struct Cells(Option<Buffer>);

impl Drop for Cells {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Returned::release);
    }
}

impl NumPy {
    pub fn get(py: Python) -> PyResult<&'static Self> {
        static NUMPY: PyOnceLock<NumPy> = PyOnceLock::new();
        NUMPY.get_or_try_init(py, || {
            let capsule = py.import("numpy._core._multiarray_umath")?.getattr("_ARRAY_API")?;
            let table = capsule.cast::<PyCapsule>()?.pointer_checked(None)?.cast::<usize>();
            // SAFETY: `__multiarray_api.h` has `PyArray_Type`, `PyArray_New` and `PyArray_SetBaseObject` at these
            // places and with these types, and NumPy is never unloaded.
            Ok(unsafe {
                Self {
                    array_type: table.add(2).read(),
                    new: table.add(93).cast::<New>().read(),
                    set_base: table.add(282).cast::<SetBase>().read(),
                }
            })
        })
    }

    /// A subclass, such as that of masked arrays, may mean more than its cells.
    pub fn is_plain_array(&self, value: &Bound<PyAny>) -> bool {
        value.get_type_ptr() as usize == self.array_type
    }

    /// `buffer` holds a dense array of this type and shape.
    pub fn array<'py>(
        &self,
        py: Python<'py>,
        mut buffer: Buffer,
        cell: Cell,
        shape: &[i64],
    ) -> PyResult<Bound<'py, PyAny>> {
        let (data, ty) = (buffer.as_mut_ptr().cast(), cells::type_number(cell));
        let (owner, rank) = (Bound::new(py, Cells(Some(buffer)))?, shape.len() as c_int);
        // SAFETY: the shape has `rank` extents, and the array takes over the reference to the owner of its cells.
        unsafe {
            let array =
                (self.new)(self.array_type as _, rank, shape.as_ptr(), ty, null(), data, 0, WRITEABLE, null_mut());
            let array = Bound::from_owned_ptr_or_err(py, array)?;
            if (self.set_base)(array.as_ptr(), owner.into_ptr()) == 0 { Ok(array) } else { Err(PyErr::fetch(py)) }
        }
    }
}
