//! Failures as Python's exceptions.

use std::path::Path;

use aptc::hosting::Error;
use aptc_runtime::abi::library::{Failure, Status};
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pyo3::import_exception!(aptc._arguments, Fault);
pyo3::import_exception!(aptc._diagnostics, CompileError);

pub fn of_compiler(error: Error, path: &Path) -> PyErr {
    match error {
        Error::Unreadable(error) => match error.raw_os_error() {
            Some(number) => PyOSError::new_err((number, error.kind().to_string(), path.as_os_str().to_owned())),
            None => PyOSError::new_err(format!("cannot read {}: {error}", path.display())),
        },
        Error::Rejected { text, json } => CompileError::new_err((text, json)),
        Error::Usage(message) => PyValueError::new_err(message),
        Error::Surroundings(message) => PyRuntimeError::new_err(message),
    }
}

/// After Ctrl-C that is what Python's handler raises, if anything.
pub fn of_call(py: Python, Failure { status, message }: Failure) -> PyErr {
    let raised = if status == Status::Interrupted { py.check_signals().err() } else { None };
    raised.unwrap_or_else(|| Fault::new_err((message, status as i32)))
}
