//! The structures of `dlpack.h`, and the capsules in which Python passes them.

use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null_mut};

use aptc::hosting::Cell;
use aptc_runtime::element::Element;
use aptc_runtime::gpu::DeviceKind;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

pub const VERSION: [u32; 2] = [1, 0];
pub const READ_ONLY: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

#[repr(C)]
pub struct Tensor {
    pub data: *mut c_void,
    pub device_type: i32,
    pub device_id: i32,
    pub rank: i32,
    pub dtype: DataType,
    pub shape: *const i64,
    /// In cells. Null stands for a dense array.
    pub strides: *const i64,
    pub byte_offset: u64,
}

/// From before version 1.
#[repr(C)]
pub struct Legacy {
    pub tensor: Tensor,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
pub struct Versioned {
    pub version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub tensor: Tensor,
}

impl DataType {
    pub fn of(Cell { element, is_complex }: Cell) -> Self {
        let code = match element {
            _ if is_complex => 5,
            Element::Bool => 6,
            Element::Float | Element::Double => 2,
            _ => u8::from(!element.is_signed()),
        };
        Self { code, bits: (element.bits() as u8) << u8::from(is_complex), lanes: 1 }
    }
}

/// The simulator has the number that is reserved for extensions.
pub fn device_type(kind: DeviceKind) -> i32 {
    match kind {
        DeviceKind::Cuda => 2,
        DeviceKind::Sim => 12,
    }
}

/// A tensor with the means to release it.
pub trait Managed: Sized {
    /// Of a capsule that nobody has consumed.
    const NAME: &CStr;

    fn new(tensor: Tensor, deleter: unsafe extern "C" fn(*mut Self)) -> Self;
}

impl Managed for Legacy {
    const NAME: &CStr = c"dltensor";

    fn new(tensor: Tensor, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Self { tensor, context: null_mut(), deleter: Some(deleter) }
    }
}

impl Managed for Versioned {
    const NAME: &CStr = c"dltensor_versioned";

    fn new(tensor: Tensor, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Self { version: VERSION, context: null_mut(), deleter: Some(deleter), flags: 0, tensor }
    }
}

/// A capsule of `tensor`, whose pointers stay valid for as long as `owner` lives. Any thread may release it.
pub fn capsule<M: Managed, Owner: Send + 'static>(
    py: Python<'_>,
    tensor: Tensor,
    owner: Owner,
) -> PyResult<Bound<'_, PyCapsule>> {
    #[repr(C)]
    struct Owning<M, Owner>(M, Owner);

    unsafe extern "C" fn delete<M, Owner>(managed: *mut M) {
        // SAFETY: it is the first field of the box that was made below, and is deleted once.
        drop(unsafe { Box::from_raw(managed.cast::<Owning<M, Owner>>()) });
    }

    unsafe extern "C" fn delete_if_unconsumed<M: Managed, Owner>(capsule: *mut ffi::PyObject) {
        // SAFETY: Python passes the capsule, and a consumer that has taken its tensor over has renamed it.
        unsafe {
            if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) == 1 {
                delete::<M, Owner>(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast());
            }
        }
    }

    let pointer = NonNull::from(Box::leak(Box::new(Owning(M::new(tensor, delete::<M, Owner>), owner)))).cast();
    // SAFETY: the pointer is valid until the deleter runs.
    unsafe { PyCapsule::new_with_pointer_and_destructor(py, pointer, M::NAME, Some(delete_if_unconsumed::<M, Owner>)) }
}
