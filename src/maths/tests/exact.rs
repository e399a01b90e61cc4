//! Results that can be represented come out exactly. The expected values come from integer arithmetic.

use super::samples::Samples;
use super::{KINDS, identical, rounded};
use crate::maths::{Function, Kind, evaluate};

fn check(function: Function, kind: Kind, arguments: &[f64], expected: f64) {
    let found = evaluate(function, kind, arguments);
    assert!(identical(found, expected), "{function:?} {kind:?} of {arguments:?} is {found:e}, not {expected:e}");
}

/// The powers of `base`, from the zeroth, that `kind` represents exactly.
fn powers(kind: Kind, base: u32) -> impl Iterator<Item = (f64, f64)> {
    (0..).map_while(move |exponent| {
        let power = u128::from(base).checked_pow(exponent)?;
        let real = rounded(kind, power as f64);
        (real as u128 == power).then_some((f64::from(exponent), real))
    })
}

#[test]
fn integer_powers_and_their_roots() {
    for kind in KINDS {
        for base in 2..20_000 {
            let x = f64::from(base);
            for (exponent, power) in powers(kind, base) {
                check(Function::Pow, kind, &[x, exponent], power);
                check(Function::Pow, kind, &[-x, exponent], if exponent % 2.0 == 0.0 { power } else { -power });
                if rounded(kind, x * x) == x * x {
                    check(Function::Pow, kind, &[x * x, exponent / 2.0], power);
                }
                if exponent == 3.0 {
                    check(Function::Cbrt, kind, &[power], x);
                    check(Function::Cbrt, kind, &[-power / 512.0], -x / 8.0);
                } else if exponent == 4.0 {
                    check(Function::Pow, kind, &[power, 0.25], x);
                }
            }
        }
    }
}

#[test]
fn every_power_of_two() {
    for (kind, exponents, mut power) in
        [(Kind::F32, -149..128, f32::from_bits(1).into()), (Kind::F64, -1074..1024, f64::from_bits(1))]
    {
        for exponent in exponents.map(f64::from) {
            check(Function::Pow, kind, &[2.0, exponent], power);
            check(Function::Pow, kind, &[0.5, -exponent], power);
            check(Function::Pow, kind, &[4.0, exponent / 2.0], power);
            check(Function::Exp2, kind, &[exponent], power);
            check(Function::Log2, kind, &[power], exponent);
            check(Function::Hypot, kind, &[0.0, -power], power);
            if rounded(kind, 5.0 * power).is_finite() {
                check(Function::Hypot, kind, &[3.0 * power, 4.0 * power], 5.0 * power);
            }
            power *= 2.0;
        }
    }
}

#[test]
fn first_powers() {
    for kind in KINDS {
        let mut samples = Samples::new(kind);
        for _ in 0..200_000 {
            let [x, ..] = samples.next(Function::Pow);
            check(Function::Pow, kind, &[x, 1.0], x);
        }
    }
}

#[test]
fn logarithms_of_powers_of_ten() {
    for kind in KINDS {
        for (exponent, power) in powers(kind, 10) {
            check(Function::Log10, kind, &[power], exponent);
        }
    }
}

#[test]
fn fused_products_are_rounded_once() {
    for (kind, digits) in [(Kind::F32, 24), (Kind::F64, 53)] {
        for step in 1..1000 {
            let (x, y) = ((1i128 << digits) - step, (1i128 << (digits - 1)) + 7 * step);
            let product = rounded(kind, (x * y) as f64);
            check(Function::Fma, kind, &[x as f64, y as f64, -product], (x * y - product as i128) as f64);
        }
    }
}

#[test]
fn fixed_points_and_limits() {
    for kind in KINDS {
        check(Function::Exp, kind, &[0.0], 1.0);
        check(Function::Cos, kind, &[0.0], 1.0);
        check(Function::Log, kind, &[1.0], 0.0);
        check(Function::Cosh, kind, &[0.0], 1.0);
        check(Function::Erfc, kind, &[0.0], 1.0);
        check(Function::Erfc, kind, &[f64::NEG_INFINITY], 2.0);
        check(Function::Expm1, kind, &[f64::NEG_INFINITY], -1.0);
        check(Function::Acos, kind, &[-1.0], rounded(kind, std::f64::consts::PI));
        for sign in [1.0, -1.0] {
            check(Function::Tanh, kind, &[sign * f64::INFINITY], sign);
            check(Function::Erf, kind, &[sign * f64::INFINITY], sign);
            check(Function::Atan, kind, &[sign * f64::INFINITY], rounded(kind, sign * std::f64::consts::FRAC_PI_2));
            check(Function::Asin, kind, &[sign], rounded(kind, sign * std::f64::consts::FRAC_PI_2));
            check(Function::Atan2, kind, &[sign * 0.0, -1.0], rounded(kind, sign * std::f64::consts::PI));
            check(Function::Pow, kind, &[-1.0, sign * f64::INFINITY], 1.0);
            check(Function::Pow, kind, &[sign * f64::NAN, 0.0], 1.0);
        }
        check(Function::Pow, kind, &[1.0, f64::NAN], 1.0);
    }
}
