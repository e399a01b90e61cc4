//! `pow(x, y) = exp(y log x)`, with the logarithm and the product in two words.
//!
//! The error before the last rounding is under half a unit, so a result that can be represented is exact.

use super::Arithmetic;
use super::exponential::{NORMAL_LIMIT, exp_extended, scale_any, scale_normal};
use super::logarithm::{log_extended, with_special_cases};
use super::number::Number;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn pow<'a, A: Arithmetic>(x: Number<'a, A>, y: Number<'a, A>) -> Number<'a, A> {
    // Mending the base first lets the rare cases share the long middle part with the usual ones.
    let unusual_base = x.is_not_positive_normal();
    let bits = x.bits().unless_rarely(unusual_base, || x.abs().normalised_bits());
    let (log_high, log_low) = log_extended(bits);
    let (exponent, exponent_low) = y.exact_product(log_high);
    let (fraction, k_bits) = exp_extended(exponent, y.fma(log_low, exponent_low));
    let unusual = unusual_base | !exponent.abs().less(x.choose(NORMAL_LIMIT));
    scale_normal(fraction, k_bits).unless_rarely(unusual, || {
        let size = x.abs();
        let exponent = y * with_special_cases(log_high, size);
        let magnitude = scale_any(fraction, k_bits, exponent)
            .unless(exponent.differs(exponent), f64::NAN)
            .unless(size.equals(1.0) & y.equals(y), 1.0);
        with_sign(magnitude, x, y).unless(x.equals(1.0) | y.equals(0.0), 1.0)
    })
}

/// `pow(x, y)` from `pow(|x|, y)`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn with_sign<'a, A: Arithmetic>(magnitude: Number<'a, A>, x: Number<'a, A>, y: Number<'a, A>) -> Number<'a, A> {
    let is_integer = y.trunc().equals(y);
    let half = y * 0.5;
    let is_odd = is_integer & half.trunc().differs(half);
    let has_no_real_value = x.less(0.0) & x.greater(f64::NEG_INFINITY) & !is_integer;
    magnitude.unless(is_odd, magnitude.flip_sign(x.sign_bit())).unless(has_no_real_value, f64::NAN)
}
