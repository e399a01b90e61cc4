//! Constants: the runtime's operations on scalars, and what only the compiler asks about them.

pub use aptc_runtime::scalar::{binary, cast, from_real, normalise, passes, to_integer, to_real, unary};

use super::{BinaryOp, Element};
use crate::maths;

pub fn maths_kind(ty: Element) -> maths::Kind {
    if ty == Element::Float { maths::Kind::F32 } else { maths::Kind::F64 }
}

pub fn maths(function: maths::Function, ty: Element, arguments: &[u64]) -> u64 {
    let mut reals = [0.0; maths::Function::MAX_ARITY];
    for (real, &argument) in reals.iter_mut().zip(arguments) {
        *real = to_real(ty, argument);
    }
    from_real(ty, maths::evaluate(function, maths_kind(ty), &reals[..arguments.len()]))
}

/// The value that `op` leaves every other unchanged with.
pub fn neutral(op: BinaryOp, ty: Element) -> u64 {
    match (op, ty.is_real()) {
        (BinaryOp::Add, true) => from_real(ty, -0.0),
        (BinaryOp::Mul, true) => from_real(ty, 1.0),
        (BinaryOp::Min, true) => from_real(ty, f64::INFINITY),
        (BinaryOp::Max, true) => from_real(ty, f64::NEG_INFINITY),
        (BinaryOp::Mul, false) => 1,
        (BinaryOp::Min, false) => ty.range().1 as u64,
        (BinaryOp::Max, false) => ty.range().0 as u64,
        (BinaryOp::And, _) => normalise(ty, u64::MAX),
        _ => 0,
    }
}

/// Whether `to` holds every value of `from` exactly.
pub fn widens(from: Element, to: Element) -> bool {
    match (from.is_integer(), to.is_integer()) {
        (true, true) => to.range().0 <= from.range().0 && from.range().1 <= to.range().1,
        (true, false) => to.is_real() && from.size() < to.size(),
        _ => from == to || (from, to) == (Element::Float, Element::Double),
    }
}
