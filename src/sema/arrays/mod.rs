//! Whole arrays: slices, operators cell by cell, products and reductions.
//!
//! Each gives a [`View`], which is only a recipe. A pattern is made where a view is stored or reduced, so a whole
//! expression is one nest and a slice is no copy.

mod cellwise;
mod combine;
mod comprehension;
mod fold;
mod lift;
mod rearrange;
mod slice;
mod store;
mod subscript;
mod view;

pub use self::fold::Fold;
pub use self::rearrange::Border;
pub use self::subscript::Reference;
pub use self::view::show_extents;
use super::*;
