//! A program that has been opened and compiled.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use aptc::hosting::{Code, Description, Module, Options, Settings, Target};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::device_cells::{device_name, device_named};
use crate::errors;

#[pyclass(frozen, module = "aptc._native")]
pub struct Program {
    pub path: PathBuf,
    pub module: Module,
    pub description: Description,
    /// Of the exports that are not generic, for dense arrays.
    pub code: Arc<Code>,
}

#[pymethods]
impl Program {
    #[new]
    #[pyo3(signature = (
        path, text, *, target = "cpu", device = None, threads = None, optimise = true, strict_fp = false,
        unchecked = false, profile = false, arch = None, cache = true
    ))]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keyword arguments")]
    fn new(
        py: Python,
        path: PathBuf,
        text: Option<&str>,
        target: &str,
        device: Option<&str>,
        threads: Option<i64>,
        optimise: bool,
        strict_fp: bool,
        unchecked: bool,
        profile: bool,
        arch: Option<String>,
        cache: bool,
    ) -> PyResult<Self> {
        let target = match (target, device) {
            ("cpu", None) => Target::Cpu,
            ("cpu", Some(_)) => return Err(PyValueError::new_err("device goes with target='ptx'")),
            ("ptx", _) => Target::Ptx,
            _ => return Err(PyValueError::new_err(format!("target must be 'cpu' or 'ptx', not '{target}'"))),
        };
        let positive = |number: i64| {
            let threads = usize::try_from(number).ok().and_then(NonZeroUsize::new);
            threads.ok_or_else(|| PyValueError::new_err(format!("threads must be at least 1, not {number}")))
        };
        let settings = Settings {
            options: Options { optimise, strict_fp, unchecked, profile, arch, ..Options::optimised(target) },
            threads: threads.map(positive).transpose()?,
            device: (target == Target::Ptx).then(|| device_named(py, device)).transpose()?,
            uses_cache: cache,
        };
        let opened = py.detach(|| Module::open(&path, text, settings));
        let (module, description, code) = opened.map_err(|error| errors::of_compiler(error, &path))?;
        Ok(Self { path, module, description, code: Arc::new(code) })
    }

    #[getter]
    fn name(&self) -> &str {
        &self.description.name
    }

    #[getter]
    fn warnings(&self) -> &str {
        &self.description.warnings
    }

    #[getter]
    fn export_count(&self) -> usize {
        self.description.exports.len()
    }

    /// What runs its kernels, if it has any.
    fn device(&self) -> Option<&'static str> {
        self.module.settings.device.map(device_name)
    }
}
