//! What the compiler and every target agree on: element types, scalar operations, numbers as text, and faults.

pub mod element;
pub mod fault;
pub mod format;
pub mod interval;
pub mod number;
pub mod scalar;
pub mod strings;
pub mod style;
