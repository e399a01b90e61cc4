//! `sinh` and `cosh` without a division: `exp(±x) = 2^±k (cosh r ± sinh r)`, where `r = x - k ln 2`.

use std::f64::consts::LOG2_E;

use super::Arithmetic;
use super::coefficients::{COSH, LN_2, SINH};
use super::number::Number;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn sinh<A: Arithmetic>(x: Number<A>) -> Number<A> {
    half_sum(x.abs(), -1.0).flip_sign(x.sign_bit())
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn cosh<A: Arithmetic>(x: Number<A>) -> Number<A> {
    half_sum(x.abs(), 1.0)
}

/// `(exp(size) + sign * exp(-size)) / 2`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn half_sum<A: Arithmetic>(size: Number<A>, sign: f64) -> Number<A> {
    let [ln2_high, ln2_low] = size.choose(LN_2);
    // Beyond the limit the result overflows.
    let size = size.at_most(size.pick(89.5, 710.5));
    let (k, k_bits) = size.nearest_integer(LOG2_E);
    let r = k.fma(-ln2_low, k.fma(-ln2_high, size));
    let square = r * r;
    let cosh_tail = square * square.polynomial(r.choose(COSH));
    let sinh_tail = square * r * square.polynomial(r.choose(SINH));

    // The weights are in units of 2^(k - 2), which is finite wherever the result is.
    let falling = (r.constant(2.0 * sign).bits() - (k_bits << (r.fraction_width() + 1))).decoded();
    let falling = falling.unless(k.greater(32.0), 0.0);
    let (cosh_weight, weight_error) = r.constant(2.0).exact_sum(falling);
    let sinh_weight = r.constant(2.0) - falling;
    let tail = cosh_weight.fma(cosh_tail, sinh_weight.fma(sinh_tail, weight_error));
    (cosh_weight + sinh_weight.fma(r, tail)) * (k_bits - 2).power_of_two()
}
