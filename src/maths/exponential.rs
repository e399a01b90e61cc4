//! `exp` and its kin: `exp(x) = 2^k exp(r)`, where `r = x - k ln 2` is at most `ln(2) / 2` in size.

use std::f64::consts::LOG2_E;

use super::Arithmetic;
use super::coefficients::{EXP, EXP_MINUS_ONE, EXP2, LN_2};
use super::number::{ByPrecision, Number};

/// The exponential of anything smaller than this in size is a normal number.
pub const NORMAL_LIMIT: ByPrecision<f64> = ByPrecision { single: 87.3, double: 708.3 };

/// The exponential of anything larger than this in size rounds to zero or infinity.
const SATURATION_LIMIT: ByPrecision<f64> = ByPrecision { single: 104.0, double: 745.2 };

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn exp<A: Arithmetic>(x: Number<A>) -> Number<A> {
    let [ln2_high, ln2_low] = x.choose(LN_2);
    let (k, k_bits) = x.nearest_integer(LOG2_E);
    let r = k.fma(-ln2_low, k.fma(-ln2_high, x));
    let fraction = r.polynomial(x.choose(EXP)).fma(r, 1.0).fma(r, 1.0);
    scale(fraction, k_bits, x)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn exp2<A: Arithmetic>(x: Number<A>) -> Number<A> {
    let [ln2_high, _] = x.choose(LN_2);
    let (k, k_bits) = x.nearest_integer(1.0);
    let r = x - k;
    let fraction = r.polynomial(x.choose(EXP2)).fma(r, ln2_high).fma(r, 1.0);
    scale(fraction, k_bits, x * ln2_high)
}

/// `2 ((h - ½) + h (exp(r) - 1))`, where `h = 2^(k - 1)` is finite wherever the result is.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn expm1<A: Arithmetic>(x: Number<A>) -> Number<A> {
    let [ln2_high, ln2_low] = x.choose(LN_2);
    // Beyond the limits the result rounds to -1 or overflows.
    let clamped = x.at_most(x.pick(89.0, 710.0)).unless(x.less(-40.0), -40.0);
    let (k, k_bits) = clamped.nearest_integer(LOG2_E);
    let (r, r_low) = (k.fma(-ln2_high, clamped), k * -ln2_low);
    let tail = r * r * r.polynomial(x.choose(EXP_MINUS_ONE));
    let tail = (r + 1.0 + tail).fma(r_low, tail);
    let half_scale = (k_bits - 1).power_of_two();
    let (head, head_error) = (half_scale - 0.5).exact_sum(half_scale * r);
    // Halving would round a subnormal, and the sums would lose the sign of a zero.
    ((head + half_scale.fma(tail, head_error)) * 2.0).unless(x.abs().less(1e-20), x)
}

/// `fraction * 2^k`, which stands for `exp(x)`, with a slow path for results that are neither normal nor zero.
#[cfg_attr(not(debug_assertions), inline(always))]
fn scale<'a, A: Arithmetic>(fraction: Number<'a, A>, k_bits: Number<'a, A>, x: Number<'a, A>) -> Number<'a, A> {
    // Softmax masks with very negative numbers, so a zero result stays on the usual path.
    let vanishes = x.less(-x.choose(SATURATION_LIMIT));
    let is_normal = x.abs().less(x.choose(NORMAL_LIMIT));
    scale_normal(fraction, k_bits)
        .unless(vanishes, 0.0)
        .unless_rarely(!(is_normal | vanishes), || scale_any(fraction, k_bits, x))
}

/// `fraction * 2^k`, where that is a normal number.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn scale_normal<'a, A: Arithmetic>(fraction: Number<'a, A>, k_bits: Number<'a, A>) -> Number<'a, A> {
    (fraction.bits() + (k_bits << fraction.fraction_width())).decoded()
}

/// `fraction * 2^k`, which stands for `exp(x)`, for any `x`. Where `x` is NaN, `fraction` must be too.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn scale_any<'a, A: Arithmetic>(fraction: Number<'a, A>, k_bits: Number<'a, A>, x: Number<'a, A>) -> Number<'a, A> {
    // 2^k may be out of range, but its two halves are not, and only the second product rounds.
    let half = k_bits >> 1;
    let scaled = fraction * half.power_of_two() * (k_bits - half).power_of_two();
    let limit = x.choose(SATURATION_LIMIT);
    scaled.unless(x.less(-limit), 0.0).unless(x.greater(limit), f64::INFINITY)
}

/// `exp(high + low)` as a fraction near one and the bits of `k`, with little more error than the last rounding.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn exp_extended<'a, A: Arithmetic>(high: Number<'a, A>, low: Number<'a, A>) -> (Number<'a, A>, Number<'a, A>) {
    let [ln2_high, ln2_low] = high.choose(LN_2);
    let (k, k_bits) = high.nearest_integer(LOG2_E);
    let (r, r_low) = (k.fma(-ln2_high, high), k.fma(-ln2_low, low));
    let (head, head_error) = r.constant(1.0).exact_sum(r);
    let tail = (r * r).fma(r.polynomial(r.choose(EXP_MINUS_ONE)), head_error);
    (head + (head + tail).fma(r_low, tail), k_bits)
}

/// `tanh|x| = n / (2 - n)`, where `n = 1 - exp(-2|x|)`.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn tanh<A: Arithmetic>(x: Number<A>) -> Number<A> {
    let [ln2_high, ln2_low] = x.choose(LN_2);
    // Beyond the limit the result rounds to one.
    let exponent = x.abs().at_most(x.pick(10.0, 20.0)) * -2.0;
    let (k, k_bits) = exponent.nearest_integer(LOG2_E);
    let (r, r_low) = (k.fma(-ln2_high, exponent), k * -ln2_low);
    let tail = (r * r).fma(r.polynomial(x.choose(EXP_MINUS_ONE)), r_low.fma(r, r_low));
    let minus_scale = scale_normal(x.constant(-1.0), k_bits);
    let n = minus_scale.fma(r + tail, minus_scale + 1.0);
    // The residual undoes the roundings of the denominator and the quotient.
    let inverse = x.constant(1.0) / (x.constant(2.0) - n);
    let quotient = n * inverse;
    let residual = quotient.fma(n, quotient.fma(-2.0, n));
    residual.fma(inverse, quotient).flip_sign(x.sign_bit())
}
