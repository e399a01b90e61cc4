//! Programs for cellular processor arrays, whose pixels all run the same moves, additions and halvings.
//!
//! [`extract`] or [`read`] gives a [`Filter`], which becomes a [`Task`]. [`search`] finds instructions for it,
//! [`listing`] writes them down, and the [`simulator`] checks that text.

mod approximate;
pub mod extract;
mod filter;
pub mod listing;
pub mod read;
pub mod search;
pub mod simulator;
mod task;
mod tokens;

pub use approximate::GREATEST_DEPTH;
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
