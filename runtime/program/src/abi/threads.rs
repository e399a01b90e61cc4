//! Runs outlined nests on the threads.

use std::slice;

use super::*;
use crate::parallel::{self, Bounds, Sweep};

/// Runs the iterations in one box. It takes what the nest uses of its function, the box, and the number of the step.
type Kernel = unsafe extern "C-unwind" fn(usize, *const Bounds, u64);

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_parallel(
    kernel: Kernel,
    captured: usize,
    rank: usize,
    domain: *const Bounds,
    work: i64,
) {
    let run = Run::current();
    // SAFETY: the module's contract; the compiler has shown that the boxes may run at once.
    unsafe {
        parallel::share_out(run.pool, slice::from_raw_parts(domain, rank), work, &|part| {
            run.stop_if_interrupted();
            run.enter(|| kernel(captured, part.as_ptr(), 0));
        });
    }
}

#[repr(C)]
pub struct SweepCall {
    stages: usize,
    rank: usize,
    kernels: *const Kernel,
    captured: usize,
    domains: *const Bounds,
    lags: *const i64,
    reach: *const i64,
    /// Null if there is none.
    interior: *const Bounds,
    steps: u64,
    bytes_per_point: i64,
    work_per_point: i64,
    reads_tables: i64,
    percentages: [i64; 2],
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_sweep(call: &SweepCall) {
    let (run, &SweepCall { stages, rank, captured, steps, bytes_per_point, work_per_point, .. }) =
        (Run::current(), call);
    // SAFETY: the module's contract; the compiler has shown that points further apart than their shifts are independent.
    unsafe {
        let (kernels, domains) =
            (slice::from_raw_parts(call.kernels, stages), slice::from_raw_parts(call.domains, stages * rank));
        let (reach, reads_tables) = (slice::from_raw_parts(call.reach, rank), call.reads_tables != 0);
        let (lags, interior) = (slice::from_raw_parts(call.lags, stages * rank), call.interior.as_ref().copied());
        let sweep = Sweep { steps, domains, lags, reach, interior, bytes_per_point, work_per_point, reads_tables };
        let work = |stage: usize, step, part: &[Bounds]| {
            run.stop_if_interrupted();
            run.enter(|| kernels[stage](captured, part.as_ptr(), step));
        };
        let is_divided = run.ranks().is_some_and(|mut ranks| ranks.divide_sweep(&sweep, call.percentages, &work));
        if !is_divided {
            sweep.run(run.pool, sweep.tiling(run.pool.threads(), call.percentages), &work);
        }
    }
}
