//! How deep a recursion may go on the device. The driver sizes a thread's stack only for calls that do not recur, and
//! the frames are known only once the driver has assembled the PTX. So the plan rests on upper bounds.

use aptc_runtime::gpu::{Entry, Recursion};
use aptc_simulator::frame_bounds;

/// The driver reserves this much for every thread that the device can hold.
const MOST_STACK_BYTES: usize = 24 << 10;
const MOST_DEPTH: usize = 32;

/// `None` if no kernel leads to a recursion.
pub fn plan(ptx: &str, entries: &[Entry]) -> Option<Recursion> {
    entries.iter().find(|entry| entry.recurses)?;
    let mut frames = frame_bounds(ptx).expect("LLVM's PTX can be parsed");
    let kernels = entries.iter().filter_map(|entry| frames.remove(&entry.name).filter(|_| entry.recurses));
    let kernel = kernels.max().unwrap_or(0);
    // One frame of each function covers the calls that do not count towards the depth, and the call that gives up.
    let fixed = kernel + frames.values().sum::<usize>();
    let largest = frames.into_values().max().unwrap_or(0);
    let depth = MOST_STACK_BYTES.checked_sub(fixed).map_or(0, |room| (room / largest.max(1)).min(MOST_DEPTH));
    Some(Recursion { depth: depth as u64, stack_bytes: fixed + depth * largest })
}
