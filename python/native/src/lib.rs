//! `aptc._native`, which compiles programs and makes the calls. `python/aptc/_native.pyi` lists what Python sees.

mod arguments;
mod cells;
mod device_cells;
mod dlpack;
mod errors;
mod export;
mod numpy;
mod output;
mod program;
mod results;
mod tensor;

use std::path::PathBuf;

use pyo3::prelude::*;

#[pyfunction]
fn set_package_folder(folder: PathBuf) {
    aptc::hosting::set_package_folder(folder);
}

#[pymodule(gil_used = true)]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    aptc_runtime::redirect_output(output::write);
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<program::Program>()?;
    module.add_class::<export::Export>()?;
    module.add_class::<tensor::Tensor>()?;
    module.add_class::<device_cells::DeviceCells>()?;
    module.add_function(wrap_pyfunction!(set_package_folder, module)?)
}
