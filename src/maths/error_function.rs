//! `erf`, from two polynomials and no exponential.

use super::Arithmetic;
use super::coefficients::{ERF_NEAR_ZERO, ERFC_FOURTH_ROOT};
use super::number::Number;

#[inline(always)]
pub fn erf<A: Arithmetic>(x: Number<A>) -> Number<A> {
    let size = x.abs();
    let near = x.fma((x * x).polynomial(x.choose(ERF_NEAR_ZERO)), x);
    // The fourth root of erfc decays gently enough for a short polynomial. Beyond the limit erf rounds to one.
    let root = (size.at_most(x.pick(4.0, 6.0)) - 1.0).polynomial(x.choose(ERFC_FOURTH_ROOT));
    let square = root * root;
    let far = (-square).fma(square, 1.0).flip_sign(x.sign_bit());
    size.less(1.0).select(near, far)
}
