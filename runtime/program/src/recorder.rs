//! Keeps what a run prints, for a caller in the same process.

use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::fault::Fault;
use crate::rehearsal::Rehearsal;

/// What a run has printed, and the fault that ended it.
#[derive(Default)]
pub struct Record {
    pub output: Vec<u8>,
    pub fault: Option<Fault>,
    /// Set before a run that is to leave no trace.
    pub rehearsal: Option<Rehearsal>,
}

/// A handle to a [`Record`].
#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Record>>);

impl Recorder {
    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for Recorder {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.record().output.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
