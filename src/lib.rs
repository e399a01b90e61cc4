//! The aptc compiler.

pub mod maths;
