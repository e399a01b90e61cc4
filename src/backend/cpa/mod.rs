//! Programs for cellular processor arrays, whose pixels all run the same moves, additions and halvings.
//!
//! [`extract`] or [`read`] gives a [`Filter`], which becomes a [`Task`]. [`pipeline`] cuts that into linear
//! stages, [`search`] finds instructions for each, [`listing`] writes them down, and the [`simulator`] checks
//! that text.

mod approximate;
pub mod extract;
mod filter;
mod graph;
pub mod levels;
pub mod listing;
pub mod pipeline;
pub mod read;
pub mod search;
pub mod simulator;
mod task;
mod tokens;

pub use approximate::{Approximation, GREATEST_DEPTH};
pub use filter::Filter;
pub use task::Task;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Isa {
    /// move, add and sub, as answer-set facts
    Asp,
    /// The SCAMP-5 macros that do one thing each
    Scamp5Basic,
    /// All analogue macros of SCAMP-5
    Scamp5,
}
