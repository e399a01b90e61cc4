//! `asin` and `acos`: a whole number of right angles and once or twice the arcsine of a number up to ½.

use super::Arithmetic;
use super::coefficients::{ASIN, HALF_PI};
use super::number::Number;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn asin<A: Arithmetic>(x: Number<A>) -> Number<A> {
    let size = x.abs();
    let (is_steep, square) = reduce(size);
    let leading = size.unless(is_steep, square.sqrt() * -2.0);
    angle(is_steep.select(x.constant(1.0), 0.0), leading, square).flip_sign(x.sign_bit())
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn acos<A: Arithmetic>(x: Number<A>) -> Number<A> {
    let (is_steep, square) = reduce(x.abs());
    let leading = is_steep.select((square.sqrt() * 2.0).flip_sign(x.sign_bit()), -x);
    let right_angles = is_steep.select(x.less(0.0).select(x.constant(2.0), 0.0), 1.0);
    angle(right_angles, leading, square)
}

/// Whether to use `asin(x) = π/2 - 2 asin(s)`, where `s² = (1 - x) / 2`, and the square of the sine that is left.
#[cfg_attr(not(debug_assertions), inline(always))]
fn reduce<A: Arithmetic>(size: Number<A>) -> (Number<A>, Number<A>) {
    let is_steep = size.greater(0.5);
    (is_steep, is_steep.select(size.fma(-0.5, 0.5), size * size))
}

/// `right_angles * π/2 + leading * asin(s) / s`, where `square` is `s²`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn angle<'a, A: Arithmetic>(
    right_angles: Number<'a, A>,
    leading: Number<'a, A>,
    square: Number<'a, A>,
) -> Number<'a, A> {
    let [half_pi_high, half_pi_low, _] = square.choose(HALF_PI);
    let (head, head_error) = (right_angles * half_pi_high).exact_sum(leading);
    head + (leading * square).fma(square.polynomial(square.choose(ASIN)), right_angles.fma(half_pi_low, head_error))
}
