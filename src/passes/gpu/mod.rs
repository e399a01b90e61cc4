//! The passes that turn parallel nests into launches on the GPU.
//!
//! A kernel stays a nest: a [`crate::apt::Threads::Grid`] of blocks, whose body shares further nests out among warps
//! and threads. Run in order it still gives the program's result, so the shared passes and the host can take it too.

mod builder;
mod flat;
mod histogram;
mod locals;
pub mod lower;
mod one_block;
pub mod pipeline;
pub mod place;
mod planner;
mod reduction;
pub mod report;
mod rows;
pub mod scalars;
mod scan;
mod sharing;
mod tiles;
mod time_tiles;
mod unroll;
mod window;
