//! A program's kernels and the arrays that they use, on an NVIDIA GPU or in the simulator.

pub mod environment;
mod mirrors;
mod pool;
mod queue;
mod residence;
mod session;

pub use aptc_gpu::*;
pub use mirrors::Need;
pub(crate) use mirrors::{Mirrors, Region};
pub(crate) use queue::Queue;
pub use queue::{
    COUNTER_WORD, DEPTH_WORD, DIRECT_WORDS, Entry, FIRST_EXTRA_WORD, FaultSite, GAVE_UP, Kernels, Recursion,
};
pub(crate) use session::Gpu;
