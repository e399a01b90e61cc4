//! A number in places that hold at most 2^31 - 1 tokens: its two's complement in digits of 31 bits, the lowest first,
//! with the sign bit in a place of its own. An `Int` that is not negative is thus that many tokens in its first place.

use aptc_base::element::Element;
use aptc_base::scalar::normalise;

pub const BITS: u32 = 31;

/// The lowest bit of each digit, and last the width of the type. A `String` is its number in a table.
pub fn cuts(element: Element) -> &'static [u32] {
    match element {
        Element::Bool => &[0, 1],
        Element::Char | Element::Int8 => &[0, 7, 8],
        Element::Int16 => &[0, 15, 16],
        Element::Int | Element::UInt32 | Element::Float => &[0, BITS, 32],
        Element::Long => &[0, BITS, 2 * BITS, 63, 64],
        Element::UInt8 => &[0, 8],
        Element::UInt16 => &[0, 16],
        Element::UInt64 | Element::Double => &[0, BITS, 2 * BITS, 64],
        Element::String => &[0, BITS],
    }
}

pub fn count(element: Element) -> usize {
    cuts(element).len() - 1
}

pub fn encode(element: Element, bits: u64) -> impl Iterator<Item = u64> {
    cuts(element).windows(2).map(move |cut| bits >> cut[0] & ((1 << (cut[1] - cut[0])) - 1))
}

pub fn decode(element: Element, digits: impl IntoIterator<Item = u64>) -> u64 {
    let shifted = digits.into_iter().zip(cuts(element)).take(count(element)).map(|(digit, cut)| digit << cut);
    normalise(element, shifted.fold(0, u64::wrapping_add))
}

pub fn read(element: Element, places: &[u32], marking: &[u64]) -> u64 {
    decode(element, places.iter().map(|&place| marking[place as usize]))
}
