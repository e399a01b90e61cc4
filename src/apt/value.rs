//! What each operation gives. The interpreter and the constant folder share these definitions.
//!
//! A value is 64 bits: an integer extended by its signedness, or the bits of an `f32` or `f64`.

use super::{BinaryOp, Check, Element, UnaryOp};
use crate::maths;

/// Cuts `bits` down to the width of `ty` and extends it again.
pub fn normalise(ty: Element, bits: u64) -> u64 {
    let unused = 64 - ty.bits();
    match ty {
        Element::Bool => bits & 1,
        _ if ty.is_signed() => ((bits << unused) as i64 >> unused) as u64,
        _ => bits << unused >> unused,
    }
}

pub fn to_integer(ty: Element, bits: u64) -> i128 {
    if ty.is_signed() { (bits as i64).into() } else { bits.into() }
}

pub fn to_real(ty: Element, bits: u64) -> f64 {
    if ty == Element::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

pub fn from_real(ty: Element, value: f64) -> u64 {
    if ty == Element::Float { (value as f32).to_bits().into() } else { value.to_bits() }
}

pub fn cast(from: Element, to: Element, bits: u64) -> u64 {
    match (from.is_real(), to) {
        (true, Element::Bool) => (to_real(from, bits) != 0.0).into(),
        (true, Element::Float | Element::Double) => from_real(to, to_real(from, bits)),
        (true, _) => (to_real(from, bits) as i128).clamp(to.range().0, to.range().1) as u64,
        (false, Element::Bool) => (bits != 0).into(),
        (false, Element::Float) if from.is_signed() => (bits as i64 as f32).to_bits().into(),
        (false, Element::Float) => (bits as f32).to_bits().into(),
        (false, Element::Double) if from.is_signed() => (bits as i64 as f64).to_bits(),
        (false, Element::Double) => (bits as f64).to_bits(),
        (false, _) => normalise(to, bits),
    }
}

pub fn unary(op: UnaryOp, ty: Element, bits: u64) -> u64 {
    if !ty.is_real() {
        let negate = op == UnaryOp::Neg || op == UnaryOp::Abs && to_integer(ty, bits) < 0;
        return normalise(
            ty,
            if negate {
                bits.wrapping_neg()
            } else if op == UnaryOp::Not {
                !bits
            } else {
                bits
            },
        );
    }
    let value = to_real(ty, bits);
    let result = match op {
        UnaryOp::Neg => -value,
        UnaryOp::Abs => value.abs(),
        UnaryOp::Sqrt => value.sqrt(),
        UnaryOp::Floor => value.floor(),
        UnaryOp::Ceil => value.ceil(),
        UnaryOp::Round => value.round(),
        UnaryOp::IsIrregular => return (value.is_nan() || value == 0.0 && value.is_sign_negative()).into(),
        UnaryOp::Not => unreachable!("reals have no complement"),
    };
    from_real(ty, result)
}

/// `ty` is the type of the operands.
#[inline]
pub fn binary(op: BinaryOp, ty: Element, left: u64, right: u64) -> u64 {
    if ty.is_real() {
        // Rounding twice is harmless here: a `Double` has more than twice the digits of a `Float`.
        let (a, b) = (to_real(ty, left), to_real(ty, right));
        return match op {
            BinaryOp::Add => from_real(ty, a + b),
            BinaryOp::Sub => from_real(ty, a - b),
            BinaryOp::Mul => from_real(ty, a * b),
            BinaryOp::Div => from_real(ty, a / b),
            BinaryOp::Rem => from_real(ty, a % b),
            _ => order(op, a, b, left, right),
        };
    }
    let (a, b) = (to_integer(ty, left), to_integer(ty, right));
    let shifts_all = right >= u64::from(ty.bits());
    let result = match op {
        BinaryOp::Add => left.wrapping_add(right),
        BinaryOp::Sub => left.wrapping_sub(right),
        BinaryOp::Mul => left.wrapping_mul(right),
        BinaryOp::Div => (a / b) as u64,
        BinaryOp::Rem => (a % b) as u64,
        BinaryOp::Shl if shifts_all => 0,
        BinaryOp::Shl => left << right,
        BinaryOp::Shr => (a >> if shifts_all { 64 } else { right }) as u64,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        _ => return order(op, a, b, left, right),
    };
    normalise(ty, result)
}

fn order<T: PartialOrd>(op: BinaryOp, a: T, b: T, left: u64, right: u64) -> u64 {
    match op {
        BinaryOp::Min if a < b => left,
        BinaryOp::Max if a > b => left,
        BinaryOp::Min | BinaryOp::Max => right,
        BinaryOp::Lt => (a < b).into(),
        BinaryOp::Le => (a <= b).into(),
        BinaryOp::Gt => (a > b).into(),
        BinaryOp::Ge => (a >= b).into(),
        BinaryOp::Eq => (a == b).into(),
        BinaryOp::Ne => (a != b).into(),
        _ => unreachable!("reals have no `{}`", op.symbol()),
    }
}

pub fn maths_kind(ty: Element) -> maths::Kind {
    if ty == Element::Float { maths::Kind::F32 } else { maths::Kind::F64 }
}

pub fn maths(function: maths::Function, ty: Element, arguments: &[u64]) -> u64 {
    let reals = [0, arguments.len() - 1].map(|position| to_real(ty, arguments[position]));
    from_real(ty, maths::evaluate(function, maths_kind(ty), &reals[..arguments.len()]))
}

/// Whether `value` passes `check`. A `UInt64` that does not fit a `Long` is negative here, and so fails.
pub fn passes(check: Check, value: i64, bound: i64) -> bool {
    match check {
        Check::Index | Check::FitsInt | Check::Depth => (0..bound).contains(&value),
        Check::Extent => value >= 0,
        Check::SameExtent => value == bound,
        Check::Divisor => value != 0,
        Check::Returned => false,
    }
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
