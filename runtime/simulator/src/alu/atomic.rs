//! The operations of `atom` and `red`.

use super::Combine;
use super::float::{flush_subnormal, single, single_bits};
use crate::types::Type;

pub fn operation(name: &str, t: Type) -> Option<Combine> {
    let sign = t.sign_bit();
    Some(match (name, t.is_float(), t.bits) {
        // The adder at global memory flushes subnormals, and the one at shared memory does not.
        ("add", true, 32) => Box::new(|old, b, _, global| {
            let flush = |bits| if global { flush_subnormal(bits) } else { bits };
            flush(single_bits(single(flush(old)) + single(flush(b))))
        }),
        ("add", true, 64) => Box::new(|old, b, _, _| (f64::from_bits(old) + f64::from_bits(b)).to_bits()),
        (_, true, _) => return None,
        ("add", ..) => Box::new(|old, b, _, _| old.wrapping_add(b)),
        ("and", ..) => Box::new(|old, b, _, _| old & b),
        ("or", ..) => Box::new(|old, b, _, _| old | b),
        ("xor", ..) => Box::new(|old, b, _, _| old ^ b),
        ("min", ..) => Box::new(move |old, b, _, _| (old ^ sign).min(b ^ sign) ^ sign),
        ("max", ..) => Box::new(move |old, b, _, _| (old ^ sign).max(b ^ sign) ^ sign),
        ("inc", ..) => Box::new(|old, limit, _, _| if old >= limit { 0 } else { old + 1 }),
        ("dec", ..) => Box::new(|old, limit, _, _| if old == 0 || old > limit { limit } else { old - 1 }),
        ("exch", ..) => Box::new(|_, new, _, _| new),
        ("cas", ..) => Box::new(|old, expected, new, _| if old == expected { new } else { old }),
        _ => return None,
    })
}
