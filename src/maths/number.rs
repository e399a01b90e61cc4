//! A value with its arithmetic and kind, so that the routines read like formulas.

use std::ops;

use super::{Arithmetic, Kind, Op1, Op2};

/// Something that differs between 32-bit and 64-bit numbers.
pub struct ByPrecision<T> {
    pub single: T,
    pub double: T,
}

pub struct Number<'a, A: Arithmetic> {
    arithmetic: &'a A,
    pub kind: Kind,
    pub value: A::Value,
}

impl<A: Arithmetic> Clone for Number<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Arithmetic> Copy for Number<'_, A> {}

/// A number, or a literal that takes the kind of the number beside it.
pub trait Operand<A: Arithmetic> {
    fn beside(self, other: Number<A>) -> A::Value;
}

impl<A: Arithmetic> Operand<A> for Number<'_, A> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn beside(self, _: Number<A>) -> A::Value {
        self.value
    }
}

impl<A: Arithmetic> Operand<A> for f64 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn beside(self, other: Number<A>) -> A::Value {
        other.arithmetic.constant(other.kind, other.bits_of(self) as u64)
    }
}

impl<A: Arithmetic> Operand<A> for i64 {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn beside(self, other: Number<A>) -> A::Value {
        other.arithmetic.constant(other.kind, other.pick(u64::from(self as u32), self as u64))
    }
}

impl<'a, A: Arithmetic> Number<'a, A> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(arithmetic: &'a A, kind: Kind, value: A::Value) -> Self {
        Self { arithmetic, kind, value }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with(self, kind: Kind, value: A::Value) -> Self {
        Self::new(self.arithmetic, kind, value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_single(self) -> bool {
        matches!(self.kind, Kind::F32 | Kind::I32)
    }

    /// Whichever suits this number's width.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn pick<T>(self, single: T, double: T) -> T {
        if self.is_single() { single } else { double }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn choose<T>(self, choices: ByPrecision<T>) -> T {
        self.pick(choices.single, choices.double)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fraction_width(self) -> i64 {
        self.pick(23, 52)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exponent_bias(self) -> i64 {
        self.pick(127, 1023)
    }

    /// The encoding of `real` at this number's width.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn bits_of(self, real: f64) -> i64 {
        self.pick(i64::from((real as f32).to_bits()), real.to_bits() as i64)
    }

    /// A constant of this number's kind.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn constant(self, literal: impl Operand<A>) -> Self {
        self.with(self.kind, literal.beside(self))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn unary(self, op: Op1) -> Self {
        self.with(self.kind, self.arithmetic.unary(op, self.value))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn binary(self, op: Op2, other: impl Operand<A>, result: Kind) -> Self {
        self.with(result, self.arithmetic.binary(op, self.value, other.beside(self)))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn abs(self) -> Self {
        self.unary(Op1::Abs)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn trunc(self) -> Self {
        self.unary(Op1::Trunc)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn sqrt(self) -> Self {
        self.unary(Op1::Sqrt)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn shift_right_logical(self, count: impl Operand<A>) -> Self {
        self.binary(Op2::Shr, count, self.kind)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn less(self, other: impl Operand<A>) -> Self {
        self.binary(Op2::Lt, other, Kind::Bool)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn greater(self, other: impl Operand<A>) -> Self {
        self.constant(other).less(self)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn equals(self, other: impl Operand<A>) -> Self {
        self.binary(Op2::Eq, other, Kind::Bool)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn differs(self, other: impl Operand<A>) -> Self {
        self.binary(Op2::Ne, other, Kind::Bool)
    }

    /// `self * factor + addend`, rounded once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fma(self, factor: impl Operand<A>, addend: impl Operand<A>) -> Self {
        self.with(self.kind, self.arithmetic.fma(self.value, factor.beside(self), addend.beside(self)))
    }

    /// `yes` where this condition holds, else `no`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn select(self, yes: Self, no: impl Operand<A>) -> Self {
        self.with(yes.kind, self.arithmetic.select(self.value, yes.value, no.beside(yes)))
    }

    /// This number, but `replacement` where `condition` holds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn unless(self, condition: Self, replacement: impl Operand<A>) -> Self {
        condition.select(self.constant(replacement), self)
    }

    /// Like `unless`, for a condition that seldom holds.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn unless_rarely(self, condition: Self, slow: impl Fn() -> Self) -> Self {
        self.with(self.kind, self.arithmetic.rarely(condition.value, self.value, &|| slow().value))
    }

    /// The lesser of this number and `limit`. A NaN stays.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn at_most(self, limit: f64) -> Self {
        self.unless(self.greater(limit), limit)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn convert(self, to: Kind) -> Self {
        if self.kind == to { self } else { self.with(to, self.arithmetic.convert(self.value, to)) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn reinterpret(self, to: Kind) -> Self {
        self.with(to, self.arithmetic.reinterpret(self.value, to))
    }

    /// The integer that encodes this real.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn bits(self) -> Self {
        self.reinterpret(self.pick(Kind::I32, Kind::I64))
    }

    /// The real that this integer encodes.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn decoded(self) -> Self {
        self.reinterpret(self.pick(Kind::F32, Kind::F64))
    }

    /// The word of `table` at this index.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn index_into(self, table: &'static [u64]) -> Self {
        self.with(Kind::I64, self.arithmetic.lookup(table, self.value))
    }

    /// The encoding of this real with all but the sign cleared.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn sign_bit(self) -> Self {
        self.bits() & self.bits_of(-0.0)
    }

    /// This real, negated where `sign_bit` is set.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn flip_sign(self, sign_bit: Self) -> Self {
        (self.bits() ^ sign_bit).decoded()
    }

    /// Whether this real is negative, zero, subnormal, infinite or NaN, in one comparison.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn is_not_positive_normal(self) -> Self {
        let least_normal = 1 << self.fraction_width();
        let offset = self.bits() - least_normal;
        offset.constant(self.bits_of(f64::INFINITY) - least_normal - 1).binary(Op2::LtUnsigned, offset, Kind::Bool)
    }

    /// The encoding this positive real would have if exponents had no lower limit: negative for most subnormals.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn normalised_bits(self) -> Self {
        let width = self.fraction_width();
        let subnormal = self.bits().less(1 << width);
        subnormal.select((self * (1i64 << width) as f64).bits() - (width << width), self.bits())
    }

    /// The integer nearest `self * factor`: as a real, and in the low bits of an integer whose top bits are junk.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn nearest_integer(self, factor: f64) -> (Self, Self) {
        // Beside this number there is no room for a fraction.
        let shifter = (3i64 << (self.fraction_width() - 1)) as f64;
        let shifted = self.fma(factor, shifter);
        (shifted - shifter, shifted.bits())
    }

    /// Two to the power of this integer, which must give a normal number.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn power_of_two(self) -> Self {
        ((self + self.exponent_bias()) << self.fraction_width()).decoded()
    }

    /// The polynomial with these coefficients, lowest degree first, by Horner's rule.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        let (&highest, rest) = coefficients.split_last().expect("a polynomial has coefficients");
        let mut sum = self.constant(highest);
        for &coefficient in rest.iter().rev() {
            sum = sum.fma(self, coefficient);
        }
        sum
    }

    /// The rounded product and what the rounding lost.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exact_product(self, factor: impl Operand<A> + Copy) -> (Self, Self) {
        let product = self * factor;
        (product, self.fma(factor, -product))
    }

    /// The rounded sum and what the rounding lost. `self` must be a multiple of the last place of `smaller`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn exact_sum(self, smaller: Self) -> (Self, Self) {
        let sum = self + smaller;
        (sum, (self - sum) + smaller)
    }

    /// `fma` and nearly what its rounding lost, where the result is within a factor of two of `addend`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn fma_with_error(self, factor: Self, addend: Self) -> (Self, Self) {
        let sum = self.fma(factor, addend);
        (sum, self.fma(factor, addend - sum))
    }
}

macro_rules! binary_operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<A: Arithmetic, Other: Operand<A>> ops::$name<Other> for Number<'_, A> {
            type Output = Self;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $method(self, other: Other) -> Self {
                self.binary(Op2::$op, other, self.kind)
            }
        }
    )*};
}

binary_operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div);
binary_operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Sar);

impl<A: Arithmetic> ops::Neg for Number<'_, A> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn neg(self) -> Self {
        self.unary(Op1::Neg)
    }
}

impl<A: Arithmetic> ops::Not for Number<'_, A> {
    type Output = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn not(self) -> Self {
        self.unary(Op1::Not)
    }
}
