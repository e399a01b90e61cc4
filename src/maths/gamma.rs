//! `lgamma`: a series about 2 below 3, Stirling's series from there, and the reflection formula below zero.

use super::Arithmetic;
use super::coefficients::{LGAMMA_NEAR_TWO, ONE_MINUS_GAMMA, SIN_PI, STIRLING};
use super::logarithm::log_extended;
use super::number::Number;

/// `(log(2π) - 1) / 2`.
const STIRLING_OFFSET: f64 = 0.4189385332046727;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn lgamma<A: Arithmetic>(x: Number<A>) -> Number<A> {
    let size = x.abs();
    let (high, low) = lgamma_positive(size);
    let usual = high + low;
    usual.unless_rarely(!(x.greater(0.0) & high.less(f64::INFINITY)), || {
        let (log_high, log_low) = log_reflection(size);
        let reflected = -(log_high + high) - (log_low + low);
        // Near zero the reflection underflows, and the sign of `x` makes no difference.
        let is_tiny = size.less(0.5f64.powi(x.pick(30, 60)));
        // What is large enough to overflow is a whole number, like the poles.
        reflected.unless(is_tiny, usual).unless(size.trunc().equals(size), f64::INFINITY)
    })
}

/// The result as a sum of two words, so that it can cancel in the reflection formula.
#[cfg_attr(not(debug_assertions), inline(always))]
fn lgamma_positive<A: Arithmetic>(x: Number<A>) -> (Number<A>, Number<A>) {
    // Γ(x) = Γ(2 + t) / divisor. One logarithm serves both series.
    let (is_near_zero, is_near_one, is_small) = (x.less(0.5), x.less(1.5), x.less(3.0));
    let t = (x - 2.0).unless(is_near_one, x - 1.0).unless(is_near_zero, x);
    let divisor = x.unless(is_small ^ is_near_one, 1.0).unless(is_near_zero, x.fma(x, x));
    let (log_high, log_low) = log_extended(divisor.normalised_bits());

    let [slope_high, slope_low] = x.choose(ONE_MINUS_GAMMA);
    let (small, small_error) = t.fma_with_error(t.constant(slope_high), -log_high);
    let small_low = t.fma(t.fma(t.polynomial(x.choose(LGAMMA_NEAR_TWO)), slope_low), small_error - log_low);

    // (x - ½) (log x - 1) + (log(2π) - 1) / 2 + P(1 / x²) / x.
    let inverse = x.constant(1.0) / x;
    let excess = log_high - 1.0;
    let (large, large_error) = x.exact_product(excess);
    let series = inverse.fma((inverse * inverse).polynomial(x.choose(STIRLING)), (x - 0.5).fma(log_low, large_error));
    let large_low = excess.fma(-0.5, STIRLING_OFFSET) + series;
    (is_small.select(small, large), is_small.select(small_low, large_low))
}

/// `log|x sin(πx) / π|`, which is `-lgamma(x) - lgamma(-x)`, in two words.
#[cfg_attr(not(debug_assertions), inline(always))]
fn log_reflection<A: Arithmetic>(x: Number<A>) -> (Number<A>, Number<A>) {
    let fraction = x - x.trunc();
    let r = fraction.unless(fraction.greater(0.5), x.constant(1.0) - fraction);
    let square = r * r;
    let (sine, sine_error) = (square * r).fma_with_error(square.polynomial(x.choose(SIN_PI)), r);
    let (product, product_error) = x.exact_product(sine);
    let (high, low) = log_extended(product.bits());
    (high, low + x.fma(sine_error, product_error) / product)
}
