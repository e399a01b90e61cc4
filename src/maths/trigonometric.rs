//! `sin`, `cos` and `tan`, from `|x| = k π/2 + r`, where `|r| ≤ 0.79`.

use std::f64::consts::FRAC_2_PI;

use super::coefficients::{COS, HALF_PI, SIN, TAN, TWO_OVER_PI_BITS};
use super::number::{ByPrecision, Number};
use super::{Arithmetic, Kind};

/// Up to here three words of `π/2` are enough, and one word of `2/π` keeps `r` within the polynomials' interval.
const MODERATE_LIMIT: ByPrecision<f64> = ByPrecision { single: 65536.0, double: (1u64 << 40) as f64 };

/// An angle of `quadrant` right angles and `r + r_low` radians. Only the last two bits of `quadrant` count.
struct Reduced<'a, A: Arithmetic> {
    quadrant: Number<'a, A>,
    r: Number<'a, A>,
    r_low: Number<'a, A>,
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn sin<A: Arithmetic>(x: Number<A>) -> Number<A> {
    advanced_sine(x.abs(), false).flip_sign(x.sign_bit())
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn cos<A: Arithmetic>(x: Number<A>) -> Number<A> {
    advanced_sine(x.abs(), true)
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn tan<A: Arithmetic>(x: Number<A>) -> Number<A> {
    let size = x.abs();
    let is_huge = size.greater(x.choose(MODERATE_LIMIT));
    tangent(reduce_moderate(size)).unless_rarely(is_huge, || tangent(reduce_huge(size))).flip_sign(x.sign_bit())
}

/// The sine of `size`, or of `size` and a right angle.
#[cfg_attr(not(debug_assertions), inline(always))]
fn advanced_sine<A: Arithmetic>(size: Number<A>, add_right_angle: bool) -> Number<A> {
    // The sine tolerates a rounded `r`, so this is shorter than `reduce_moderate`.
    let [first, second, third] = size.choose(HALF_PI);
    let (k, quadrant) = size.nearest_integer(FRAC_2_PI);
    let r = k.fma(-third, k.fma(-second, k.fma(-first, size)));
    sine(quadrant, r, add_right_angle).unless_rarely(size.greater(size.choose(MODERATE_LIMIT)), || {
        let Reduced { quadrant, r, .. } = reduce_huge(size);
        sine(quadrant, r, add_right_angle)
    })
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn sine<'a, A: Arithmetic>(quadrant: Number<'a, A>, r: Number<'a, A>, add_right_angle: bool) -> Number<'a, A> {
    let quadrant = if add_right_angle { quadrant + 1 } else { quadrant };
    let square = r * r;
    let sin_r = (square * r).fma(square.polynomial(r.choose(SIN)), r);
    let cos_r = square.fma(square.polynomial(r.choose(COS)), 1.0);
    let sign_bit = (quadrant << r.pick(30, 62)) & r.bits_of(-0.0);
    (quadrant & 1).equals(0).select(sin_r, cos_r).flip_sign(sign_bit)
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn tangent<A: Arithmetic>(Reduced { quadrant, r, r_low }: Reduced<A>) -> Number<A> {
    let square = r * r;
    // 1 + r² + r⁴ is near enough to the slope, 1 + tan² r.
    let from_low = r_low.fma(square.fma(square, square), r_low);
    let (tan_r, tan_low) = r.exact_sum((square * r).fma(square.polynomial(r.choose(TAN)), from_low));
    let inverse = r.constant(-1.0) / tan_r;
    let residual = inverse.fma(tan_low, inverse.fma(tan_r, 1.0));
    (quadrant & 1).equals(0).select(tan_r, inverse.fma(residual, inverse))
}

/// Cody and Waite's reduction.
#[cfg_attr(not(debug_assertions), inline(always))]
fn reduce_moderate<A: Arithmetic>(size: Number<A>) -> Reduced<A> {
    let [first, second, third] = size.choose(HALF_PI);
    let (k, quadrant) = size.nearest_integer(FRAC_2_PI);
    let (product, product_low) = k.exact_product(-second);
    let (r, r_error) = k.fma(-first, size).exact_sum(product);
    Reduced { quadrant, r, r_low: r_error + k.fma(-third, product_low) }
}

/// Payne and Hanek's reduction, in doubles at either precision. Infinity gives NaN.
fn reduce_huge<A: Arithmetic>(size: Number<A>) -> Reduced<A> {
    let wide = size.convert(Kind::F64);
    let significand = (wide.bits() & ((1 << 52) - 1)) | (1 << 52);
    // The mask keeps the lookups in range even where the absolute value of a NaN has kept its sign.
    let [top, middle, bottom] = two_over_pi_window((wide.bits() >> 52) & 0x7ff);

    // Right angles in units of 2^-62, so that whole turns wrap away.
    let units = significand * top;
    let quadrant = (units + (1 << 61)) >> 62;
    let remainder = units - (quadrant << 62);

    // The rest of the window adds less than 2^53 units. Every conversion but that of `last` is exact.
    let real = |integer| Number::convert(integer, Kind::F64);
    let scaled = real(significand) * 0.5f64.powi(53);
    let (product, product_low) = scaled.exact_product(real(middle.shift_right_logical(11)));
    let last = real((middle << 53).shift_right_logical(1) | bottom.shift_right_logical(12)) * 0.5f64.powi(63);
    let (partial, first_error) = real(remainder & !0x7ff).exact_sum(product);
    let (high, second_error) = partial.exact_sum(real(remainder & 0x7ff));
    let (high, low) = high.exact_sum(first_error + second_error + scaled.fma(last, product_low));

    let [unit_high, unit_low, _] = HALF_PI.double.map(|word| word * 0.5f64.powi(62));
    let tail = high.fma(unit_low, low.fma(unit_high, wide * 0.0));
    let r = high.fma(unit_high, tail).convert(size.kind);
    let r_low = (high.fma(unit_high, -r.convert(Kind::F64)) + tail).convert(size.kind);
    Reduced { quadrant: quadrant.convert(size.pick(Kind::I32, Kind::I64)), r, r_low }
}

/// The 192 bits of `2/π` that follow those which make only whole turns from a double with this exponent field.
fn two_over_pi_window<A: Arithmetic>(exponent_field: Number<A>) -> [Number<A>; 3] {
    let position = exponent_field - 1013;
    // Lanes with small arguments come here too, and must stay inside the table.
    let position = position.unless(position.less(0), 0);
    let (index, shift) = (position >> 6, position & 63);
    let words = [index, index + 1, index + 2, index + 3].map(|index| index.index_into(&TWO_OVER_PI_BITS));
    // Two shifts, because one of 64 would be out of range.
    let rest = shift ^ 63;
    [0, 1, 2].map(|word| (words[word] << shift) | words[word + 1].shift_right_logical(1).shift_right_logical(rest))
}
