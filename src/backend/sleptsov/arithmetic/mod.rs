//! The operations on integers that are not linear.

mod bits;
mod compare;
mod divide;
mod fields;
mod multiply;
