//! Checks against the system's C library, exact arithmetic and the contract of [`Arithmetic`](super::Arithmetic).

mod accuracy;
mod emitted;
mod exact;
mod samples;

use super::{Function, Kind};

const KINDS: [Kind; 2] = [Kind::F32, Kind::F64];

const FUNCTIONS: [Function; 25] = {
    use Function::*;
    [
        Exp, Log, Log10, Sin, Cos, Tan, Tanh, Atan, Erf, Cbrt, Pow, Atan2, Asin, Acos, Sinh, Cosh, Log2, Log1p, Expm1,
        Exp2, Erfc, Lgamma, Hypot, CopySign, Fma,
    ]
};

fn rounded(kind: Kind, real: f64) -> f64 {
    if kind == Kind::F32 { f64::from(real as f32) } else { real }
}

/// Equal bits, except that all NaNs are alike.
fn identical(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}
