//! What each operation on scalars gives. The interpreter, the constant folder and the net reducer share this.
//!
//! A value is 64 bits: an integer extended by its signedness, or the bits of an `f32` or `f64`.

use crate::element::Element;
use crate::fault::Check;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Neg,
    /// Bitwise, so on `Bool` logical.
    Not,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    /// Halves go away from zero.
    Round,
    /// Gives a `Bool`: whether a real is NaN or negative zero, the values at which `min` and `max` do not commute.
    IsIrregular,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// An integer divisor is never 0: it is checked first.
    Div,
    Rem,
    /// A count that is negative, or the width of the type or more, shifts every bit out.
    Shl,
    Shr,
    And,
    Or,
    Xor,
    /// On reals, IEEE 754-2019's `minimum`: NaN if either operand is NaN, and -0 is below +0.
    Min,
    Max,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
}

impl BinaryOp {
    pub fn compares(self) -> bool {
        matches!(self, Self::Lt | Self::Le | Self::Gt | Self::Ge | Self::Eq | Self::Ne)
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Sub => "-",
            Self::Mul => "*",
            Self::Div => "/",
            Self::Rem => "%",
            Self::Shl => "<<",
            Self::Shr => ">>",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::Min => "min",
            Self::Max => "max",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
            Self::Eq => "==",
            Self::Ne => "!=",
        }
    }
}

/// Cuts `bits` down to the width of `ty` and extends it again.
#[inline]
pub fn normalise(ty: Element, bits: u64) -> u64 {
    let unused = 64 - ty.bits();
    match ty {
        Element::Bool => bits & 1,
        _ if ty.is_signed() => ((bits << unused) as i64 >> unused) as u64,
        _ => bits << unused >> unused,
    }
}

#[inline]
pub fn to_integer(ty: Element, bits: u64) -> i128 {
    if ty.is_signed() { (bits as i64).into() } else { bits.into() }
}

#[inline]
pub fn to_real(ty: Element, bits: u64) -> f64 {
    if ty == Element::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

#[inline]
pub fn from_real(ty: Element, value: f64) -> u64 {
    if ty == Element::Float { (value as f32).to_bits().into() } else { value.to_bits() }
}

#[inline]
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

#[inline]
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
            BinaryOp::Min | BinaryOp::Max if a.is_nan() => left,
            // Equal numbers differ at most in the sign of a zero.
            BinaryOp::Min if a == b => left | right,
            BinaryOp::Max if a == b => left & right,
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

/// Whether `value` passes `check`. A `UInt64` that does not fit a `Long` is negative here, and so fails.
#[inline]
pub fn passes(check: Check, value: i64, bound: i64) -> bool {
    match check {
        Check::Index | Check::FitsInt | Check::Depth => (0..bound).contains(&value),
        Check::Extent => value >= 0,
        Check::SameExtent => value == bound,
        Check::Bound => (0..=bound).contains(&value),
        Check::Divisor | Check::Assertion => value != 0,
        Check::Returned => false,
        Check::Shapes => value == 0,
    }
}
