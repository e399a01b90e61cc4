//! The passes that turn parallel nests into launches on the GPU.
//!
//! A kernel stays a nest: a [`crate::apt::Threads::Grid`] of blocks, whose body shares further nests out among warps
//! and threads. Run in order it still gives the program's result, so the shared passes and the host can take it too.

mod builder;
mod columns;
pub mod compaction;
pub mod cooperative;
mod exact_bins;
mod flat;
mod histogram;
mod locals;
pub mod lower;
mod numbering;
pub mod pipeline;
pub mod place;
mod planner;
pub mod products;
mod reduction;
pub mod report;
mod rows;
mod runs;
pub mod scalars;
mod scan;
mod sharing;
mod small_updates;
mod staged_loops;
mod stencils;
mod time_tiles;
mod transposes;
mod unroll;
mod window;

pub use builder::open_sweep;
pub use planner::wavefront as wavefront_tile;
