//! Sends what programs print to `sys.stdout`, which in a notebook is not the process's standard output.

use std::{io, thread};

use pyo3::prelude::*;

fn print(py: Python, text: &str) -> PyResult<()> {
    let stream = py.import("sys")?.getattr("stdout")?;
    if !stream.is_none() {
        stream.call_method1("write", (text,))?;
        stream.call_method0("flush")?;
    }
    Ok(())
}

/// A call runs on a stack that Python does not know, so another thread does the writing.
pub fn write(bytes: &[u8]) -> io::Result<()> {
    let text = String::from_utf8_lossy(bytes);
    let work = || Python::try_attach(|py| print(py, &text).map_err(|error| io::Error::other(error.to_string())));
    thread::scope(|scope| {
        let outcome = thread::Builder::new().spawn_scoped(scope, work)?.join();
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).unwrap_or(Ok(()))
    })
}
