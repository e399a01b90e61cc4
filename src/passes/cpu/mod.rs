//! The passes that fit a program to threads, vector registers and caches.

pub mod borders;
pub mod chunk;
mod cost;
pub mod frame_fills;
pub mod instrument;
mod lane_arrays;
pub mod mirrors;
pub mod pipeline;
mod planner;
pub mod products;
pub mod quotients;
pub mod reductions;
mod rows;
pub mod schedule;
pub mod side_by_side;
mod tally;
pub mod transposes;
