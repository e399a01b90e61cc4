//! Single- and double-precision instructions.

use std::num::FpCategory;

use super::{LaneFunction, Relation, binary, ternary, unary};
use crate::types::Type;

#[inline(always)]
pub fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// Single-precision arithmetic on a GPU gives one NaN, whatever its operands.
#[inline(always)]
pub fn single_bits(value: f32) -> u64 {
    if value.is_nan() { 0x7fff_ffff } else { value.to_bits().into() }
}

/// Replaces a single-precision subnormal by the zero of its sign, as `.ftz` does.
#[inline(always)]
pub fn flush_subnormal(bits: u64) -> u64 {
    if bits & 0x7f80_0000 == 0 { bits & 0x8000_0000 } else { bits }
}

/// Clamps to the range 0 to 1 and turns NaN into 0, as `.sat` does.
pub fn saturate(t: Type) -> LaneFunction {
    let (one, infinity) = match t.bits {
        16 => (0x3c00, 0x7c00),
        32 => (1f32.to_bits().into(), f32::INFINITY.to_bits().into()),
        _ => (1f64.to_bits(), f64::INFINITY.to_bits()),
    };
    // The bits of positive values are in their order, and those of NaNs and negative values lie beyond infinity's.
    unary(move |a| if a > infinity { 0 } else { a.min(one) })
}

macro_rules! precision {
    ($operation:ident, $float:ty, $value:expr, $bits:expr) => {
        fn $operation(name: &str, modifiers: &[&str]) -> Option<(LaneFunction, usize)> {
            const SIGN: u64 = 1 << (8 * size_of::<$float>() - 1);
            // Unlike Rust's `min` and `max`, PTX orders the zeros.
            let pick = |a: u64, b: u64, greater: bool| {
                let (x, y) = ($value(a), $value(b));
                let take_second = x.is_nan() || !y.is_nan() && x.total_cmp(&y).is_lt() == greater;
                $bits(if take_second { y } else { x })
            };
            Some(match (name, modifiers) {
                ("add", [] | ["rn"]) => (binary(|a, b| $bits($value(a) + $value(b))), 2),
                ("sub", [] | ["rn"]) => (binary(|a, b| $bits($value(a) - $value(b))), 2),
                ("mul", [] | ["rn"]) => (binary(|a, b| $bits($value(a) * $value(b))), 2),
                ("div", ["rn" | "approx" | "full"]) => (binary(|a, b| $bits($value(a) / $value(b))), 2),
                ("fma" | "mad", ["rn"]) => (ternary(|a, b, c| $bits($value(a).mul_add($value(b), $value(c)))), 3),
                ("sqrt", ["rn" | "approx"]) => (unary(|a| $bits($value(a).sqrt())), 1),
                ("rcp", ["rn" | "approx"]) => (unary(|a| $bits($value(a).recip())), 1),
                ("rsqrt", ["approx"]) => (unary(|a| $bits($value(a).sqrt().recip())), 1),
                ("neg", []) => (unary(|a| a ^ SIGN), 1),
                ("abs", []) => (unary(|a| a & !SIGN), 1),
                ("copysign", []) => (binary(|sign, magnitude| sign & SIGN | magnitude & !SIGN), 2),
                ("min", []) => (binary(move |a, b| pick(a, b, false)), 2),
                ("max", []) => (binary(move |a, b| pick(a, b, true)), 2),
                ("testp", [property]) => {
                    let categories = categories_with(property)?;
                    (unary(move |a| categories.contains(&$value(a).classify()).into()), 1)
                }
                _ => return None,
            })
        }
    };
}

precision!(single_operation, f32, single, single_bits);
precision!(double_operation, f64, f64::from_bits, f64::to_bits);

fn categories_with(property: &str) -> Option<&'static [FpCategory]> {
    use FpCategory::{Infinite, Nan, Normal, Subnormal, Zero};
    Some(match property {
        "finite" => &[Zero, Subnormal, Normal],
        "infinite" => &[Infinite],
        "number" => &[Zero, Subnormal, Normal, Infinite],
        "notanumber" => &[Nan],
        // PTX counts the zeros as normal.
        "normal" => &[Zero, Normal],
        "subnormal" => &[Subnormal],
        _ => return None,
    })
}

/// The function and the operand types of an instruction, given its name and its modifiers other than the type.
pub fn operation(name: &str, modifiers: &[&str], t: Type) -> Option<(LaneFunction, Vec<Type>)> {
    let approximate = |exact: fn(f32) -> f32| (unary(move |a| single_bits(exact(single(a)))), 1);
    let (function, operands) = match (name, modifiers, t.bits) {
        ("ex2", ["approx"], 32) => approximate(f32::exp2),
        ("lg2", ["approx"], 32) => approximate(f32::log2),
        ("sin", ["approx"], 32) => approximate(f32::sin),
        ("cos", ["approx"], 32) => approximate(f32::cos),
        ("tanh", ["approx"], 32) => approximate(f32::tanh),
        ("min" | "max", ["NaN"], 32) => {
            let greater = name == "max";
            let pick = move |x: f32, y: f32| {
                if y.is_nan() || !x.is_nan() && x.total_cmp(&y).is_lt() == greater { y } else { x }
            };
            (binary(move |a, b| single_bits(pick(single(a), single(b)))), 2)
        }
        (_, _, 32) => single_operation(name, modifiers)?,
        (_, _, 64) => double_operation(name, modifiers)?,
        _ => return None,
    };
    Some((function, vec![t; operands]))
}

pub fn compare(relation: Relation, t: Type) -> Option<LaneFunction> {
    match t.bits {
        32 => Some(binary(move |a, b| relation.holds(single(a), single(b)))),
        64 => Some(binary(move |a, b| relation.holds(f64::from_bits(a), f64::from_bits(b)))),
        _ => None,
    }
}
