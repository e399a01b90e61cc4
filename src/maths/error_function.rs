//! `erf`, from two polynomials and no exponential, and `erfc`, from `exp(-x²)` and one polynomial.

use std::f64::consts::FRAC_2_SQRT_PI;

use super::Arithmetic;
use super::coefficients::{ERF_NEAR_ZERO, ERFC_FOURTH_ROOT, ERFC_SCALED};
use super::exponential::{exp_extended, scale_any};
use super::number::Number;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn erf<A: Arithmetic>(x: Number<A>) -> Number<A> {
    let size = x.abs();
    let near = x.fma((x * x).polynomial(x.choose(ERF_NEAR_ZERO)), x);
    // The fourth root of erfc decays gently enough for a short polynomial. Beyond the limit erf rounds to one.
    let root = (size.at_most(x.pick(4.0, 6.0)) - 1.0).polynomial(x.choose(ERFC_FOURTH_ROOT));
    let square = root * root;
    let far = (-square).fma(square, 1.0).flip_sign(x.sign_bit());
    size.less(1.0).select(near, far)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn erfc<A: Arithmetic>(x: Number<A>) -> Number<A> {
    // Beyond the limit the result rounds to zero.
    let size = x.abs().at_most(x.pick(10.1, 27.3));
    let (exponent, exponent_low) = size.exact_product(-size);
    let (fraction, k_bits) = exp_extended(exponent, exponent_low);
    let (factor, factor_low) = scaled_erfc(size);
    let tail = scale_any(fraction.fma(factor, fraction * factor_low), k_bits, exponent);
    // The tangent makes erfc(0) exact.
    tail.unless(x.less(0.0), x.constant(2.0) - tail).unless(size.less(1e-6), x.fma(-FRAC_2_SQRT_PI, 1.0))
}

/// `exp(x²) erfc(x) = (1 + P(t)) / (1 + 2x)`, where `t = (x - 4) / (x + 4)`, in two words.
#[cfg_attr(not(debug_assertions), inline(always))]
fn scaled_erfc<A: Arithmetic>(x: Number<A>) -> (Number<A>, Number<A>) {
    // One division gives both inverses, and residuals undo the roundings.
    let (inner, outer) = (x + 4.0, x.fma(2.0, 1.0));
    let inverse = x.constant(1.0) / (inner * outer);
    let (inner_inverse, outer_inverse) = (inverse * outer, inverse * inner);
    let t = (x - 4.0) * inner_inverse;
    let t = t.fma(-x, (t + 1.0).fma(-4.0, x)).fma(inner_inverse, t);
    let excess = t.polynomial(x.choose(ERFC_SCALED));
    let quotient = excess.fma(outer_inverse, outer_inverse);
    let residual = quotient.fma(x * -2.0, 1.0) - quotient + excess;
    (quotient, residual * outer_inverse)
}
