//! Error bounds and special cases, against the C library in double precision.

use super::samples::{Samples, special_pairs};
use super::{FUNCTIONS, KINDS, identical, rounded};
use crate::maths::{Function, Kind, evaluate};

// SAFETY: these are C's signatures, and the functions accept any argument.
unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn lgamma_r(x: f64, sign: &mut i32) -> f64;
}

fn reference(function: Function, [x, y, z]: [f64; 3]) -> f64 {
    match function {
        Function::Exp => x.exp(),
        Function::Log => x.ln(),
        Function::Log10 => x.log10(),
        Function::Sin => x.sin(),
        Function::Cos => x.cos(),
        Function::Tan => x.tan(),
        Function::Tanh => x.tanh(),
        Function::Atan => x.atan(),
        Function::Erf => erf(x),
        Function::Cbrt => x.cbrt(),
        Function::Pow => x.powf(y),
        Function::Atan2 => x.atan2(y),
        Function::Asin => x.asin(),
        Function::Acos => x.acos(),
        Function::Sinh => x.sinh(),
        Function::Cosh => x.cosh(),
        Function::Log2 => x.log2(),
        Function::Log1p => x.ln_1p(),
        Function::Expm1 => x.exp_m1(),
        Function::Exp2 => x.exp2(),
        Function::Erfc => erfc(x),
        Function::Lgamma => lgamma_r(x, &mut 0),
        Function::Hypot => x.hypot(y),
        Function::CopySign => x.copysign(y),
        Function::Fma => x.mul_add(y, z),
    }
}

/// The documented bound in ULP. For doubles it includes the reference's own error.
fn tolerance(function: Function, kind: Kind) -> f64 {
    let bound = match function {
        Function::Exp | Function::Log | Function::Log10 | Function::Pow | Function::Cbrt => 1.0,
        Function::Exp2 | Function::Log2 => 1.0,
        Function::Erfc | Function::Lgamma => 4.0,
        Function::Fma => 0.5,
        Function::CopySign => 0.0,
        _ => 2.0,
    };
    let reference_error = match (kind, function) {
        (Kind::F32, _) | (_, Function::CopySign | Function::Fma) => 0.0,
        (_, Function::Cbrt | Function::Erfc | Function::Lgamma) => 4.0,
        (_, Function::Log10 | Function::Tanh | Function::Sinh | Function::Cosh) => 2.0,
        (_, Function::Erf | Function::Expm1 | Function::Log1p | Function::Hypot) => 1.0,
        _ => 0.55,
    };
    bound + reference_error
}

fn unit_in_last_place(kind: Kind, real: f64) -> f64 {
    let binade = f64::from_bits(real.to_bits() & f64::INFINITY.to_bits());
    match kind {
        Kind::F32 => binade.max(f32::MIN_POSITIVE.into()) * f64::from(f32::EPSILON),
        _ => binade.max(f64::MIN_POSITIVE) * f64::EPSILON,
    }
}

fn check(function: Function, kind: Kind, arguments: [f64; 3]) {
    let (found, expected) = (evaluate(function, kind, &arguments), reference(function, arguments));
    let agrees = if expected == 0.0 || !rounded(kind, expected).is_finite() {
        identical(found, rounded(kind, expected))
    } else if function == Function::Lgamma && arguments[0] < -2.0 && expected.abs() < 1.0 {
        // Near the negative zeros the bound is absolute.
        (found - expected).abs() / unit_in_last_place(kind, 1.0) <= tolerance(function, kind)
    } else {
        found.is_sign_negative() == expected.is_sign_negative()
            && (found - expected).abs() / unit_in_last_place(kind, expected) <= tolerance(function, kind)
    };
    assert!(agrees, "{function:?} {kind:?} of {arguments:?} is {found:e}, not {expected:e}");
}

#[test]
fn errors_stay_within_the_bounds() {
    for kind in KINDS {
        for function in FUNCTIONS {
            let mut samples = Samples::new(kind);
            for _ in 0..200_000 {
                check(function, kind, samples.next(function));
            }
        }
    }
}

#[test]
fn special_cases_follow_c() {
    for kind in KINDS {
        for arguments in special_pairs(kind) {
            for function in FUNCTIONS {
                check(function, kind, arguments);
            }
        }
    }
}

#[test]
fn the_double_nearest_a_multiple_of_a_right_angle() {
    // From mpmath at 1200 bits: glibc 2.36 is 8 ULP out here.
    let expected = -4.687165924254628e-19;
    let found = evaluate(Function::Cos, Kind::F64, &[6381956970095103.0 * 2f64.powi(797)]);
    assert!((found - expected).abs() <= unit_in_last_place(Kind::F64, expected));
}

#[test]
fn bounded_functions_never_exceed_one() {
    for kind in KINDS {
        for function in [Function::Sin, Function::Cos, Function::Tanh, Function::Erf] {
            for step in 0..25_000 {
                assert!(evaluate(function, kind, &[f64::from(step) / 1000.0]).abs() <= 1.0);
            }
        }
    }
}
