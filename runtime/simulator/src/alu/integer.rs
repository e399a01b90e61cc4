//! Integer, bit and predicate instructions.

use super::{LaneFunction, Relation, binary, quaternary, ternary, unary};
use crate::types::Type;

/// PTX leaves the result of a division by zero unspecified.
const DIVIDED_BY_ZERO: u64 = u64::MAX;

/// The function and the operand types of an instruction, given its name and its modifiers other than the type.
pub fn operation(name: &str, modifiers: &[&str], t: Type) -> Option<(LaneFunction, Vec<Type>)> {
    let (bits, sign) = (u64::from(t.bits), t.sign_bit());
    let wide = Type { bits: (t.bits * 2).min(64), ..t };
    let (one, two, three) = (vec![t], vec![t; 2], vec![t; 3]);
    Some(match (name, modifiers) {
        ("add", []) => (binary(u64::wrapping_add), two),
        ("sub", []) => (binary(u64::wrapping_sub), two),
        ("add", ["sat"]) => (binary(move |a, b| t.saturate(t.integer(a) + t.integer(b))), two),
        ("sub", ["sat"]) => (binary(move |a, b| t.saturate(t.integer(a) - t.integer(b))), two),
        ("mul", ["lo"]) => (binary(u64::wrapping_mul), two),
        ("mul", ["hi"]) => (binary(move |a, b| high_product(t, a, b)), two),
        ("mul", ["wide"]) => (binary(move |a, b| t.extend(a).wrapping_mul(t.extend(b))), two),
        ("mad", ["lo"]) => (ternary(|a, b, c| a.wrapping_mul(b).wrapping_add(c)), three),
        ("mad", ["hi"]) => (ternary(move |a, b, c| high_product(t, a, b).wrapping_add(c)), three),
        ("mad", ["wide"]) => {
            (ternary(move |a, b, c| t.extend(a).wrapping_mul(t.extend(b)).wrapping_add(c)), vec![t, t, wide])
        }
        ("sad", []) => (ternary(move |a, b, c| (a ^ sign).abs_diff(b ^ sign).wrapping_add(c)), three),
        ("div", []) => (binary(move |a, b| divide(t, a, b).0), two),
        ("rem", []) => (binary(move |a, b| divide(t, a, b).1), two),
        ("neg", []) => (unary(u64::wrapping_neg), one),
        ("abs", []) => (unary(move |a| if a & sign == 0 { a } else { a.wrapping_neg() }), one),
        ("min", []) => (binary(move |a, b| (a ^ sign).min(b ^ sign) ^ sign), two),
        ("max", []) => (binary(move |a, b| (a ^ sign).max(b ^ sign) ^ sign), two),
        ("and", []) => (binary(|a, b| a & b), two),
        ("or", []) => (binary(|a, b| a | b), two),
        ("xor", []) => (binary(|a, b| a ^ b), two),
        ("not", []) => (unary(|a| !a), one),
        ("cnot", []) => (unary(|a| u64::from(a == 0)), one),
        ("shl", []) => (binary(|a, b| if b < 64 { a << b } else { 0 }), vec![t, Type::B32]),
        ("shr", []) if t.is_signed() => {
            (binary(move |a, b| (t.extend(a) as i64 >> b.min(63)) as u64), vec![t, Type::B32])
        }
        ("shr", []) => (binary(|a, b| if b < 64 { a >> b } else { 0 }), vec![t, Type::B32]),
        ("popc", []) => (unary(|a| a.count_ones().into()), one),
        ("clz", []) => (unary(move |a| (u64::from(a.leading_zeros()) + bits).wrapping_sub(64)), one),
        ("brev", []) => (unary(move |a| a.reverse_bits() >> (64 - bits)), one),
        ("bfind", []) => (unary(move |a| top_bit(t, a).unwrap_or(u64::MAX)), one),
        ("bfind", ["shiftamt"]) => (unary(move |a| top_bit(t, a).map_or(u64::MAX, |top| bits - 1 - top)), one),
        ("bfe", []) => (ternary(move |a, at, length| extract_field(t, a, at, length)), vec![t, Type::B32, Type::B32]),
        ("bfi", []) => (quaternary(insert_field), vec![t, t, Type::B32, Type::B32]),
        ("prmt", []) => (ternary(permute_bytes), three),
        ("shf", [direction @ ("l" | "r"), mode @ ("wrap" | "clamp")]) => {
            let (left, wrap) = (*direction == "l", *mode == "wrap");
            let shift = move |low: u64, high: u64, amount: u64| {
                let amount = if wrap { amount & 31 } else { amount.min(32) };
                (high << 32 | low) >> if left { 32 - amount } else { amount }
            };
            (ternary(shift), three)
        }
        _ => return None,
    })
}

pub fn compare(relation: Relation, t: Type) -> LaneFunction {
    // The bias turns either order into that of `i64`, which is the one that vector instructions have.
    let bias = t.sign_bit() ^ 1 << 63;
    binary(move |a, b| relation.holds((a ^ bias) as i64, (b ^ bias) as i64))
}

/// The result and the carry (or borrow) of adding (or subtracting) two operands and a carry.
pub fn with_carry(subtract: bool, t: Type) -> [LaneFunction; 2] {
    let exact = move |a: u64, b: u64, carry: u64| {
        let term = i128::from(b) + i128::from(carry);
        i128::from(a) + if subtract { -term } else { term }
    };
    [ternary(move |a, b, c| exact(a, b, c) as u64), ternary(move |a, b, c| u64::from(exact(a, b, c) >> t.bits != 0))]
}

#[inline(always)]
fn high_product(t: Type, a: u64, b: u64) -> u64 {
    (t.integer(a).wrapping_mul(t.integer(b)) >> t.bits) as u64
}

#[inline(always)]
fn divide(t: Type, a: u64, b: u64) -> (u64, u64) {
    let (signed_a, signed_b) = (t.extend(a) as i64, t.extend(b) as i64);
    if signed_b == 0 {
        (DIVIDED_BY_ZERO, DIVIDED_BY_ZERO)
    } else if t.is_signed() {
        (signed_a.wrapping_div(signed_b) as u64, signed_a.wrapping_rem(signed_b) as u64)
    } else {
        (a / b, a % b)
    }
}

/// The position of the highest bit that is not a copy of the sign.
fn top_bit(t: Type, a: u64) -> Option<u64> {
    let magnitude = if a & t.sign_bit() == 0 { a } else { !a };
    (magnitude & t.mask()).checked_ilog2().map(u64::from)
}

#[inline(always)]
fn low_bits(count: u64) -> u64 {
    if count < 64 { (1 << count) - 1 } else { u64::MAX }
}

#[inline(always)]
fn extract_field(t: Type, a: u64, at: u64, length: u64) -> u64 {
    let (at, length, bits) = (at & 0xff, length & 0xff, u64::from(t.bits));
    let present = low_bits(length.min(bits.saturating_sub(at)));
    let negative = t.is_signed() && length > 0 && a >> (at + length - 1).min(bits - 1) & 1 == 1;
    a >> at.min(63) & present | if negative { !present } else { 0 }
}

#[inline(always)]
fn insert_field(field: u64, into: u64, at: u64, length: u64) -> u64 {
    let at = at & 0xff;
    if at >= 64 {
        return into;
    }
    let mask = low_bits(length & 0xff) << at;
    into & !mask | field << at & mask
}

#[inline(always)]
fn permute_bytes(low: u64, high: u64, selectors: u64) -> u64 {
    (0..4).fold(0, |result, position| {
        let selector = selectors >> (4 * position);
        let byte = (high << 32 | low) >> (8 * (selector & 7)) & 0xff;
        let byte = if selector & 8 == 0 { byte } else { (byte >> 7) * 0xff };
        result | byte << (8 * position)
    })
}
