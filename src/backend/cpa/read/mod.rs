//! Filters from the files of other tools. An error says where it is, but not in which file.

mod facts;
mod json;

pub use facts::facts;
pub use json::json;
