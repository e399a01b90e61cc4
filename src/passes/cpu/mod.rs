//! The passes that fit a program to threads, vector registers and caches.

mod chunk;
mod cost;
mod instrument;
mod pipeline;
mod product;
mod rows;
mod schedule;
mod side_by_side;

use super::{DEAD_CODE, HOIST, PROPAGATE, Pass, SINK, extrema};

/// In bytes.
pub const CACHE_LINE: i64 = 64;

/// They follow [`super::SHARED`].
pub const PASSES: &[Pass] = &[
    SINK,
    Pass::optional("tile-pipelines", pipeline::run),
    Pass::optional("block-products", product::run),
    PROPAGATE.if_optimising(),
    DEAD_CODE,
    HOIST,
    Pass::whole("instrument", instrument::run),
    Pass::required("schedule", schedule::run),
    Pass::optional("side-by-side", side_by_side::run),
    Pass::required("guard-extrema", extrema::run),
    Pass::required("chunk", chunk::run),
    PROPAGATE,
    DEAD_CODE,
];
