//! The passes that fit a program to threads, vector registers and caches.

mod chunk;
mod cost;
mod instrument;
mod schedule;

use super::{DEAD_CODE, PROPAGATE, Pass, extrema};

/// They follow [`super::SHARED`].
pub const PASSES: &[Pass] = &[
    Pass::whole("instrument", instrument::run),
    Pass::required("schedule", schedule::run),
    Pass::required("guard-extrema", extrema::run),
    Pass::required("chunk", chunk::run),
    PROPAGATE,
    DEAD_CODE,
];
