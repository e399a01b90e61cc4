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
    /// The number of a GPU.
    pub gpu: Option<usize>,
    /// Takes the place of standard output and standard error.
    pub recorder: Option<Recorder>,
}

/// The number chosen, or else `APTC_THREADS`, or else `OMP_NUM_THREADS`, or else one for each core.
pub fn threads(chosen: Option<NonZeroUsize>) -> Result<usize, Stop> {
    const MOST_THREADS: usize = 4096;
    Ok(chosen_threads(chosen)?.map_or_else(cores, NonZeroUsize::get).min(MOST_THREADS))
}

pub(crate) fn chosen_threads(chosen: Option<NonZeroUsize>) -> Result<Option<NonZeroUsize>, Stop> {
    Ok(match chosen {
        Some(_) => chosen,
        None => positive_number("APTC_THREADS")?.or_else(openmp_threads),
    })
}

pub(crate) fn positive_number(name: &str) -> Result<Option<NonZeroUsize>, Stop> {
    let unfit = |text| Stop::fault(format!("{name} must be a positive number, not {text:?}"));
    std::env::var(name).ok().map(|text| text.parse().map_err(|_| unfit(text))).transpose()
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// OpenMP lists a number for each level of nesting. The variable is not aptc's own, so a bad value is no error.
fn openmp_threads() -> Option<NonZeroUsize> {
    std::env::var("OMP_NUM_THREADS").ok()?.split(',').next()?.trim().parse().ok()
}
