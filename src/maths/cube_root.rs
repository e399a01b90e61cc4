//! `cbrt(x) = 2^k cbrt(m)`, where `|x| = 8^k m` and `1 ≤ m < 8`, without a division.

use super::Arithmetic;
use super::coefficients::INVERSE_CBRT;
use super::number::Number;

#[cfg_attr(not(debug_assertions), inline(always))]
pub fn cbrt<A: Arithmetic>(x: Number<A>) -> Number<A> {
    let size = x.abs();
    let root = cbrt_of_bits(size.bits()).unless_rarely(size.is_not_positive_normal(), || {
        (size.greater(0.0) & size.less(f64::INFINITY)).select(cbrt_of_bits(size.normalised_bits()), size)
    });
    root.flip_sign(x.sign_bit())
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn cbrt_of_bits<A: Arithmetic>(bits: Number<A>) -> Number<A> {
    let (width, bias) = (bits.fraction_width(), bits.exponent_bias());
    // The exponent field of 2^k. Multiplying by 21846 / 2^16 divides any integer from 0 to 2^15 - 1 by three.
    let field = (((bits >> width) + 2 * bias) * 21846).shift_right_logical(16);
    let scale = field << width;
    let m = (bits - scale - (scale << 1) + (3 * bias).wrapping_shl(width as u32)).decoded();

    // Each step triples the correct digits of m^(-1/3).
    let mut inverse = m.polynomial(INVERSE_CBRT);
    for _ in 0..m.pick(1, 2) {
        let shortfall = (m * inverse).fma(-(inverse * inverse), 1.0);
        inverse = (inverse * shortfall).fma(shortfall.fma(2.0 / 9.0, 1.0 / 3.0), inverse);
    }

    // Newton's step with an exact residual leaves little more than the last rounding.
    let inverse_square = inverse * inverse;
    let root = m * inverse_square;
    let (square, square_low) = root.exact_product(root);
    let excess = square_low.fma(root, square.fma(root, -m));
    excess.fma(inverse_square * (-1.0 / 3.0), root) * scale.decoded()
}
