//! The memory of an `aptc.DeviceArray`.

use std::sync::Arc;

use aptc::hosting::Cell;
use aptc_runtime::fault::Stop;
use aptc_runtime::gpu::{Detached, DeviceKind, environment};
use aptc_runtime::memory::Buffer;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyType};

use crate::arguments::Array;
use crate::dlpack::{self, DataType, Legacy, Versioned};
use crate::numpy::NumPy;
use crate::{cells, errors, tensor};

/// A dense array.
#[pyclass(frozen, module = "aptc._native")]
pub struct DeviceCells {
    pub memory: Arc<dyn Detached>,
    pub kind: DeviceKind,
    pub cell: Cell,
    #[pyo3(get)]
    pub shape: Vec<i64>,
}

const DEVICES: [(DeviceKind, &str); 2] = [(DeviceKind::Cuda, "cuda"), (DeviceKind::Sim, "sim")];

pub fn device_name(kind: DeviceKind) -> &'static str {
    DEVICES.iter().find(|row| row.0 == kind).expect("the table has both").1
}

/// Without a name, the one that the environment chooses.
pub fn device_named(py: Python, name: Option<&str>) -> PyResult<DeviceKind> {
    let Some(name) = name else { return environment::device_kind().map_err(|stop| errors::of_call(py, stop.into())) };
    let unknown = || pyo3::exceptions::PyValueError::new_err(format!("device must be 'cuda' or 'sim', not '{name}'"));
    DEVICES.iter().find(|row| row.1 == name).map(|row| row.0).ok_or_else(unknown)
}

fn upload(kind: DeviceKind, contents: &[u8]) -> Result<Box<dyn Detached>, Stop> {
    let mut device = environment::open_device(kind, aptc_runtime::gpu::Ordinal::FIRST)?;
    let block = device.allocate(contents.len())?;
    device.copy_to_device(block, contents)?;
    device.synchronize()?;
    Ok(device.detach(block, contents.len())?)
}

impl DeviceCells {
    pub fn into_array(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        CLASS.import(py, "aptc._device", "DeviceArray")?.call1((self,))
    }
}

#[pymethods]
impl DeviceCells {
    /// `array` is a dense NumPy array.
    #[staticmethod]
    fn upload(py: Python, array: &Bound<PyAny>, device: Option<&str>) -> PyResult<Self> {
        let Some(host) = Array::on_host(array, NumPy::get(py)?).filter(|host| host.placement.strides.is_none()) else {
            return Err(PyTypeError::new_err(format!("aptc has no type for the dtype {}", array.getattr("dtype")?)));
        };
        // SAFETY: `host` holds on to these bytes, which are all its cells.
        let contents = unsafe { std::slice::from_raw_parts(host.bytes.start as *const u8, host.bytes.len()) };
        let kind = device_named(py, device)?;
        let memory = py.detach(|| upload(kind, contents)).map_err(|stop| errors::of_call(py, stop.into()))?;
        Ok(Self { memory: memory.into(), kind, cell: host.cell, shape: host.placement.numbers().0.to_vec() })
    }

    fn download<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let stored = [&self.shape[..], &[1 + i64::from(self.cell.is_complex)]].concat();
        let fetch = || {
            let mut buffer = Buffer::filled(self.cell.element, &stored, 0)?;
            if !buffer.is_empty() {
                self.memory.read(&mut buffer)?;
            }
            Ok::<_, Stop>(buffer)
        };
        let buffer = py.detach(fetch).map_err(|stop| errors::of_call(py, stop.into()))?;
        NumPy::get(py)?.array(py, buffer, self.cell, &self.shape)
    }

    fn capsule<'py>(&self, py: Python<'py>, is_versioned: bool) -> PyResult<Bound<'py, PyCapsule>> {
        let (shape, strides) = (self.shape.clone(), tensor::dense_strides(&self.shape));
        let tensor = dlpack::Tensor {
            data: self.address() as _,
            device_type: dlpack::device_type(self.kind),
            device_id: 0,
            rank: shape.len() as i32,
            dtype: DataType::of(self.cell),
            shape: shape.as_ptr(),
            strides: strides.as_ptr(),
            byte_offset: 0,
        };
        let owner = (self.memory.clone(), shape, strides);
        if is_versioned {
            dlpack::capsule::<Versioned, _>(py, tensor, owner)
        } else {
            dlpack::capsule::<Legacy, _>(py, tensor, owner)
        }
    }

    /// Both protocols want 0 for an array without cells.
    #[getter]
    fn address(&self) -> u64 {
        if self.shape.contains(&0) { 0 } else { self.memory.address() }
    }

    #[getter]
    fn dtype(&self) -> &'static str {
        cells::name(self.cell)
    }

    #[getter]
    fn device(&self) -> &'static str {
        device_name(self.kind)
    }
}
