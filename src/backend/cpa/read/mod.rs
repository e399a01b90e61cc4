//! Filters from the files of other tools. An error says where it is.

mod facts;
mod json;

pub use facts::{facts, is_encoding};
pub use json::json;
