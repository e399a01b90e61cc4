//! What the user chooses for a run, by options or in the environment.

use std::num::NonZeroUsize;

use crate::fault::Stop;
use crate::gpu::DeviceKind;
use crate::recorder::Recorder;

/// What the user chooses for one run. What is not chosen comes from the environment.
#[derive(Default)]
pub struct Settings {
    pub arguments: Vec<String>,
    pub threads: Option<NonZeroUsize>,
    pub device: Option<DeviceKind>,
    /// Takes the place of standard output and standard error.
    pub recorder: Option<Recorder>,
}

/// The number chosen, or else `APTC_THREADS`, or else `OMP_NUM_THREADS`, or else one for each core.
pub fn threads(chosen: Option<NonZeroUsize>) -> Result<usize, Stop> {
    const MOST_THREADS: usize = 4096;
    let threads = match (chosen, std::env::var("APTC_THREADS")) {
        (Some(threads), _) => threads,
        (None, Ok(text)) => {
            text.parse().map_err(|_| Stop::fault(format!("APTC_THREADS must be a positive number, not {text:?}")))?
        }
        (None, Err(_)) => {
            openmp_threads().or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
        }
    };
    Ok(threads.get().min(MOST_THREADS))
}

/// OpenMP lists a number for each level of nesting. The variable is not aptc's own, so a bad value is no error.
fn openmp_threads() -> Option<NonZeroUsize> {
    std::env::var("OMP_NUM_THREADS").ok()?.split(',').next()?.trim().parse().ok()
}
