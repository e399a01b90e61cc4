//! Logarithms: `log(x) = e ln 2 + log(1 + f)`, where `√½ ≤ 1 + f < √2`.

use std::f64::consts::FRAC_1_SQRT_2;

use super::Arithmetic;
use super::coefficients::{LN_2, LOG_DOUBLE, LOG_EXTENDED, LOG_SINGLE, LOG2_E, LOG10_2, LOG10_E, TWELFTH};
use super::number::Number;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn log<A: Arithmetic>(x: Number<A>) -> Number<A> {
    log_of_parts(split(x.bits()))
        .unless_rarely(x.is_not_positive_normal(), || with_special_cases(log_of_parts(split(x.normalised_bits())), x))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn log10<A: Arithmetic>(x: Number<A>) -> Number<A> {
    log10_of_bits(x.bits())
        .unless_rarely(x.is_not_positive_normal(), || with_special_cases(log10_of_bits(x.normalised_bits()), x))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn log2<A: Arithmetic>(x: Number<A>) -> Number<A> {
    log2_of_bits(x.bits())
        .unless_rarely(x.is_not_positive_normal(), || with_special_cases(log2_of_bits(x.normalised_bits()), x))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn log1p<A: Arithmetic>(x: Number<A>) -> Number<A> {
    // The rounded sum only chooses `e`. Then `f = 2^-e x + (2^-e - 1)`, which is `x` itself where that is small.
    let sum = x + 1.0;
    let e = (sum.bits() - x.bits_of(FRAC_1_SQRT_2)) >> x.fraction_width();
    let scale = (e.constant(0) - e).power_of_two();
    let is_usual = x.greater(-1.0) & x.less(1e37);
    log_of_parts((e.convert(x.kind), x.fma(scale, scale - 1.0)))
        .unless(x.equals(0.0), x)
        .unless_rarely(!is_usual, || with_special_cases(log_of_parts(split(sum.bits())), sum))
}

/// `logarithm` where `x` is positive and finite, and what C gives elsewhere.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn with_special_cases<'a, A: Arithmetic>(logarithm: Number<'a, A>, x: Number<'a, A>) -> Number<'a, A> {
    x.less(f64::INFINITY).select(logarithm, x).unless(x.less(0.0), f64::NAN).unless(x.equals(0.0), f64::NEG_INFINITY)
}

/// `e` and `f`, both exact, from normalised bits.
#[cfg_attr(not(debug_assertions), inline(always))]
fn split<A: Arithmetic>(bits: Number<A>) -> (Number<A>, Number<A>) {
    let width = bits.fraction_width();
    let lowest = bits.bits_of(FRAC_1_SQRT_2);
    let offset = bits - lowest;
    let f = ((offset & ((1 << width) - 1)) + lowest).decoded() - 1.0;
    ((offset >> width).convert(f.kind), f)
}

/// Two factors whose product is `log(1 + f) - f + f²/2`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn cubic_remainder<'a, A: Arithmetic>(f: Number<'a, A>, minus_half_f: Number<'a, A>) -> (Number<'a, A>, Number<'a, A>) {
    if f.is_single() {
        return (f * f * f, f.polynomial(LOG_SINGLE));
    }
    // One division saves fourteen terms: log(1 + f) = 2 atanh(s), and 2s = f - f²/2 + s f²/2.
    let s = f / (f + 2.0);
    let square = s * s;
    (s, square.fma(square.polynomial(LOG_DOUBLE), -minus_half_f * f))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn log_of_parts<'a, A: Arithmetic>((e, f): (Number<'a, A>, Number<'a, A>)) -> Number<'a, A> {
    let [ln2_high, ln2_low] = f.choose(LN_2);
    if f.is_single() {
        // ln 2 happens to lie so near a single that its low word is not needed.
        return e.fma(ln2_high, f.polynomial(LOG_SINGLE).fma(f, -0.5).fma(f * f, f));
    }
    let minus_half_f = f * -0.5;
    let (left, right) = cubic_remainder(f, minus_half_f);
    e.fma(ln2_high, f + minus_half_f.fma(f, left.fma(right, e * ln2_low)))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn log10_of_bits<A: Arithmetic>(bits: Number<A>) -> Number<A> {
    let [two_high, two_low] = bits.choose(LOG10_2);
    let [scale_high, scale_low] = bits.choose(LOG10_E);
    let (e, f) = split(bits);
    let (head, tail) = log_near_one(f);
    let tail = tail.fma(scale_high, head.fma(scale_low, e * two_low));
    e.fma(two_high, head.fma(scale_high, tail))
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn log2_of_bits<A: Arithmetic>(bits: Number<A>) -> Number<A> {
    let [scale_high, scale_low] = bits.choose(LOG2_E);
    let (e, f) = split(bits);
    let (head, tail) = log_near_one(f);
    e + head.fma(scale_high, tail.fma(scale_high, head * scale_low))
}

/// `log(1 + f)` as a sum of two words.
#[cfg_attr(not(debug_assertions), inline(always))]
fn log_near_one<A: Arithmetic>(f: Number<A>) -> (Number<A>, Number<A>) {
    let minus_half_f = f * -0.5;
    let (head, head_error) = minus_half_f.fma_with_error(f, f);
    let (left, right) = cubic_remainder(f, minus_half_f);
    (head, left.fma(right, head_error))
}

/// The logarithm from normalised bits, as a high and a low word that hold about eleven bits more than one word.
#[cfg_attr(not(debug_assertions), inline(always))]
pub fn log_extended<A: Arithmetic>(bits: Number<A>) -> (Number<A>, Number<A>) {
    let [ln2_high, ln2_low] = bits.choose(LN_2);
    let [twelfth_high, twelfth_low] = bits.choose(TWELFTH);
    let (e, f) = split(bits);
    // log(1 + f) = s + s³ (1/12 + s² P(s²)), where s = f / (1 + f/2).
    let inverse = f.constant(1.0) / f.fma(0.5, 1.0);
    let s = f * inverse;
    let s_low = s.fma(f * -0.5, f - s) * inverse;
    let (square, square_low) = s.exact_product(s);
    let (cube, cube_low) = square.exact_product(s);
    let (series, series_low) =
        square.fma_with_error(square.polynomial(s.choose(LOG_EXTENDED)), s.constant(twelfth_high));

    let linear = e.fma(ln2_high, s);
    let linear_low = e.fma(ln2_high, -linear) + s;
    let (high, high_error) = cube.fma_with_error(series, linear);

    // The slope of the series in s is 1 / (1 - s²/4).
    let low = s_low.fma(square.polynomial(&[1.0, 0.25, 0.0625]), e.fma(ln2_low, linear_low));
    let low = square_low.fma(s, cube_low).fma(series, low);
    (high, cube.fma(series_low + twelfth_low, low) + high_error)
}
