//! `hypot`, with the sides scaled by a power of two where their squares would leave the normal range.

use super::Arithmetic;
use super::number::Number;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn hypot<'a, A: Arithmetic>(x: Number<'a, A>, y: Number<'a, A>) -> Number<'a, A> {
    let (x, y) = (x.abs(), y.abs());
    let is_steep = y.greater(x);
    let (long, short) = (is_steep.select(y, x), is_steep.select(x, y));
    let (limit, step) = (2f64.powi(x.pick(50, 450)), 2f64.powi(x.pick(90, 600)));
    let is_huge = long.greater(limit);
    let is_tiny = long.less(1.0 / limit) & long.differs(0.0);
    length(long, short).unless_rarely(is_huge | is_tiny | long.differs(long), || {
        let scale = is_huge.select(x.constant(1.0 / step), step);
        let inverse = is_huge.select(x.constant(step), 1.0 / step);
        // An infinite side wins even over a NaN.
        let is_infinite = x.equals(f64::INFINITY) | y.equals(f64::INFINITY);
        (length(long * scale, short * scale) * inverse).unless(is_infinite, f64::INFINITY)
    })
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn length<'a, A: Arithmetic>(long: Number<'a, A>, short: Number<'a, A>) -> Number<'a, A> {
    long.fma(long, short * short).sqrt()
}
