//! What integers can be at a point of a function.
//!
//! An expression evaluates to an [`Affine`] form over symbols. A symbol stands for a number that never changes: a
//! variable gets a new one whenever it may have been assigned, and so does arithmetic that may wrap. Forms are
//! therefore plain integers, about which the [`solver`] can reason.

mod affine;
mod evaluate;
mod facts;
mod flow;
pub(super) mod solver;
mod symbols;

pub use affine::{Affine, Symbol};
pub use aptc_base::interval::Interval;
pub use facts::{Facts, Guard};
pub use flow::{FlowRewriter, FlowVisitor};
pub use solver::{Fact, System};
pub use symbols::{Meaning, Symbols};
