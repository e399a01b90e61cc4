//! The passes that fit a program to threads, vector registers and caches.

pub mod borders;
mod builder;
pub mod chunk;
mod cost;
pub mod frame_fills;
pub mod fuse_rows;
pub mod instrument;
pub mod interchange;
mod lane_arrays;
pub mod mirrors;
pub mod pipeline;
mod planner;
pub mod products;
pub mod quotients;
pub mod reductions;
mod rows;
pub mod scalar_replacement;
pub mod schedule;
pub mod side_by_side;
mod tally;
pub mod transposes;
pub mod wavefront;
