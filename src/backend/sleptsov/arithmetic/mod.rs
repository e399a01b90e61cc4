//! The operations on integers that are not linear.

mod bits;
mod compare;
mod divide;
mod fields;
mod multiply;

use crate::apt::{BinaryOp, Element};

/// Names a routine that all uses of an operation share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Helper {
    /// With so many limbs.
    Multiply(u32),
    /// For any two numbers of a type.
    Divide(BinaryOp, Element),
    /// For natural numbers of so many bits.
    DivideNaturals(BinaryOp, u32),
    /// A natural number of so many bits by this constant.
    DivideBy(BinaryOp, u32, i128),
    Shift(BinaryOp, Element),
    Bitwise,
}
