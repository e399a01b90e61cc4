//! `atan` and `atan2`: a whole number of right angles and the arctangent of a ratio between -1 and 1.

use super::Arithmetic;
use super::coefficients::{ATAN, HALF_PI};
use super::number::Number;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn atan<A: Arithmetic>(x: Number<A>) -> Number<A> {
    let size = x.abs();
    let is_steep = size.greater(1.0);
    let ratio = size.unless(is_steep, x.constant(-1.0) / size);
    angle(is_steep.select(x.constant(1.0), 0.0), ratio).flip_sign(x.sign_bit())
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn atan2<'a, A: Arithmetic>(y: Number<'a, A>, x: Number<'a, A>) -> Number<'a, A> {
    let (rise, run) = (y.abs(), x.abs());
    let is_steep = rise.greater(run);
    let ratio = is_steep.select(run, rise) / is_steep.select(rise, run);
    // Two zeros lie on the axis, and two infinities on the diagonal.
    let ratio = ratio.unless_rarely(ratio.differs(ratio), || ratio.unless(rise.equals(run), rise.at_most(1.0)));
    let is_leftward = x.bits().less(0);
    let right_angles = is_leftward.select(x.constant(2.0), 0.0).unless(is_steep, 1.0);
    angle(right_angles, ratio.unless(is_steep ^ is_leftward, -ratio)).flip_sign(y.sign_bit())
}

/// `right_angles * π/2 + atan(ratio)`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn angle<'a, A: Arithmetic>(right_angles: Number<'a, A>, ratio: Number<'a, A>) -> Number<'a, A> {
    let [half_pi_high, half_pi_low, _] = ratio.choose(HALF_PI);
    let square = ratio * ratio;
    let tail = (square * ratio).fma(square.polynomial(ratio.choose(ATAN)), right_angles * half_pi_low);
    right_angles.fma(half_pi_high, ratio + tail)
}
