//! The passes that fit a program to threads, vector registers and caches.

pub mod borders;
pub mod chunk;
mod cost;
pub mod instrument;
pub mod pipeline;
mod planner;
pub mod product;
mod rows;
pub mod schedule;
pub mod side_by_side;
pub mod wavefront;
mod tally;
pub mod mirrors;
pub mod quotients;
