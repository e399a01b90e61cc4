//! The passes that turn parallel nests into launches on the GPU.
//!
//! A kernel stays a nest: a [`crate::apt::Threads::Grid`] of blocks, whose body shares further nests out among warps
//! and threads. Run in order it still gives the program's result, so the shared passes and the host can take it too.

mod builder;
mod flat;
mod histogram;
mod locals;
mod lower;
mod one_block;
mod pipeline;
mod place;
mod reduction;
mod report;
mod rows;
mod scalars;
mod scan;
mod sharing;
mod tiles;
mod time_tiles;
mod unroll;
mod window;

use super::{DEAD_CODE, HOIST, PROPAGATE, Pass, SINK, extrema};

/// They follow [`super::SHARED`].
pub const PASSES: &[Pass] = &[
    SINK,
    Pass::whole("place", place::run),
    Pass::optional("tile-pipelines", pipeline::run),
    DEAD_CODE,
    HOIST,
    Pass::required("guard-extrema", extrema::run),
    Pass::optional("keep-scalars", scalars::run),
    Pass::required("launch", lower::run),
    PROPAGATE,
    DEAD_CODE,
    Pass::whole("list-transfers", report::run),
];
