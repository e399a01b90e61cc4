//! `cvt` between all types, in every rounding mode.

use super::float::{single, single_bits};
use super::{LaneFunction, copy, unary};
use crate::types::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rounding {
    Nearest,
    TowardZero,
    Down,
    Up,
}

impl Rounding {
    fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "rn" => Self::Nearest,
            "rz" => Self::TowardZero,
            "rm" => Self::Down,
            "rp" => Self::Up,
            _ => return None,
        })
    }

    #[inline(always)]
    fn to_integer(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::TowardZero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }
}

/// The result is extended to 64 bits, since the destination register may be wider than its type.
/// `saturate` matters only between integers: conversions from floats to integers always saturate.
pub fn conversion(to: Type, from: Type, rounding: Option<&str>, saturate: bool) -> Option<LaneFunction> {
    Some(match (to.is_float(), from.is_float(), rounding) {
        (false, false, None) if saturate => unary(move |a| to.saturate(from.integer(a))),
        (false, false, None) => unary(move |a| to.extend(from.extend(a))),
        (true, false, Some(rounding)) => from_integer(to, from, Rounding::from_name(rounding)?),
        (false, true, Some(rounding)) => to_integer(to, from, Rounding::from_name(rounding.strip_suffix('i')?)?),
        (true, true, None) if to == from => copy(),
        (true, true, None) if to.bits > from.bits => unary(move |a| encode(to, widen(from, a), Rounding::Nearest)),
        (true, true, Some(rounding)) if to == from => {
            let rounding = Rounding::from_name(rounding.strip_suffix('i')?)?;
            unary(move |a| encode(to, rounding.to_integer(widen(from, a)), Rounding::Nearest))
        }
        (true, true, Some(rounding)) if to.bits < from.bits => {
            let rounding = Rounding::from_name(rounding)?;
            unary(move |a| encode(to, widen(from, a), rounding))
        }
        _ => return None,
    })
}

fn from_integer(to: Type, from: Type, rounding: Rounding) -> LaneFunction {
    let fits_i64 = from.is_signed() || from.bits < 64;
    match (to.bits, rounding) {
        (32, Rounding::Nearest) if fits_i64 => unary(move |a| (from.extend(a) as i64 as f32).to_bits().into()),
        (64, Rounding::Nearest) if fits_i64 => unary(move |a| (from.extend(a) as i64 as f64).to_bits()),
        _ => unary(move |a| {
            let value = from.integer(a);
            round(to, value < 0, value.unsigned_abs() as u64, 0, rounding)
        }),
    }
}

fn to_integer(to: Type, from: Type, rounding: Rounding) -> LaneFunction {
    // NaN gives zero only if neither type has 64 bits.
    let nan = if from.bits == 64 || to.bits == 64 { to.extend(1 << (to.bits - 1)) } else { 0 };
    unary(move |a| match rounding.to_integer(widen(from, a)) {
        value if value.is_nan() => nan,
        value if to.is_signed() => to.saturate((value as i64).into()),
        value => (value as u64).min(to.mask()),
    })
}

#[inline(always)]
fn widen(from: Type, bits: u64) -> f64 {
    match from.bits {
        16 => half::f16::from_bits(bits as u16).to_f64_const(),
        32 => single(bits).into(),
        _ => f64::from_bits(bits),
    }
}

#[inline(always)]
fn encode(to: Type, value: f64, rounding: Rounding) -> u64 {
    match to.bits {
        64 => value.to_bits(),
        32 if rounding == Rounding::Nearest || !value.is_finite() => single_bits(value as f32),
        _ if value.is_nan() => 0x7fff,
        _ if value.is_infinite() => 0x7c00 | u64::from(value < 0.0) << 15,
        _ => {
            let (biased, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i32, value.to_bits() & ((1 << 52) - 1));
            let significand = fraction | u64::from(biased > 0) << 52;
            round(to, value.is_sign_negative(), significand, biased.max(1) - 1075, rounding)
        }
    }
}

/// The bits of the float that `significand * 2^exponent` rounds to.
fn round(to: Type, negative: bool, significand: u64, exponent: i32, rounding: Rounding) -> u64 {
    let (fraction_bits, bias) = match to.bits {
        16 => (10, 15),
        32 => (23, 127),
        _ => (52, 1023),
    };
    let sign = u64::from(negative) << (to.bits - 1);
    let Some(top) = significand.checked_ilog2() else { return sign };
    let binade = (top as i32 + exponent).max(1 - bias);
    // Units in the last place, with 64 bits of fraction. Of a far smaller value it matters only that it is not 0.
    let shift = 64 + exponent - (binade - fraction_bits);
    let units = if shift >= 0 { u128::from(significand) << shift } else { 1 };
    let (whole, rest) = ((units >> 64) as u64, units as u64);
    let away = rounding == if negative { Rounding::Down } else { Rounding::Up };
    let nearest = rounding == Rounding::Nearest;
    let increment = if nearest { rest > 1 << 63 || rest == 1 << 63 && whole & 1 == 1 } else { away && rest != 0 };
    // The leading bit of `whole`, and a carry out of it, add to the exponent field.
    let magnitude = (((binade + bias - 1) as u64) << fraction_bits) + whole + u64::from(increment);
    let infinity = (2 * bias as u64 + 1) << fraction_bits;
    sign | magnitude.min(if nearest || away { infinity } else { infinity - 1 })
}
