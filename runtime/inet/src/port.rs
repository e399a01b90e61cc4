//! The tagged pointer: a tag in the low 4 bits, a label in the next 28, and a node's index in the high 32.

use super::book::{Number, Small};
use aptc_base::element::Element;

/// Pointers to the left and right cell of a node, at stage 0 and 1. Their label says in which phase they were made.
pub const LEFT_0: u8 = 0;
pub const RIGHT_0: u8 = 1;
pub const LEFT_1: u8 = 2;
pub const RIGHT_1: u8 = 3;
pub const ERASER: u8 = 4;
/// Its index is that of the procedure that expands it.
pub const REFERENCE: u8 = 5;
pub const SMALL: u8 = 6;
/// A type in 4 bits, and bits that are the sign extension of 56.
pub const WIDE: u8 = 7;
/// A `Double` whose exponent fits 7 bits.
pub const REAL: u8 = 8;
/// Any other number: its type is the label, and its bits lie in the left cell of a node.
pub const BOXED: u8 = 9;
pub const CONSTRUCTOR: u8 = 10;
pub const DUPLICATOR: u8 = 11;
/// Label 1 says that HVM2 would spend an interaction on fetching the second operand.
pub const OPERATE: u8 = 12;
pub const SWITCH: u8 = 13;
/// The label is an index into the program's operators, above 8 bits that say which operand is awaited.
pub const OPERATOR: u8 = 14;
pub const AMB: u8 = 15;

pub const TAG_BITS: u64 = 0xF;
/// The bits of a tag that are clear in every pointer to a cell.
pub const PRINCIPAL_BITS: u64 = 0xC;
pub const LABEL_BITS: u64 = 0xFFFF_FFF0;
/// The least exponent of a [`REAL`], where it lies once the sign is rotated to the bottom.
pub const REAL_BIAS: u64 = 960 << 53;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Port(pub u64);

impl Port {
    /// In a cell that is not used any more. Node 0 is never a target, which frees this code and the next.
    pub const EMPTY: Self = Self(0);
    /// In a cell that the other end of its wire points at.
    pub const IN: Self = Self(1);
    pub const ERASER: Self = Self::new(ERASER, 0, 0);
    /// The status of a check that has passed.
    pub const ZERO: Self = Self::new(WIDE, Element::Long as u32, 0);
    pub const CONSTRUCTOR: Self = Self::new(CONSTRUCTOR, 0, 0);
    /// Boxed like a number, with a label that is no type.
    pub const BLOCK: Self = Self::new(BOXED, 15, 0);

    pub const fn new(tag: u8, label: u32, index: u32) -> Self {
        Self(tag as u64 | (label as u64) << 4 | (index as u64) << 32)
    }

    pub fn operator(operator: u32, awaited: usize) -> Self {
        Self::new(OPERATOR, operator << 8 | awaited as u32, 0)
    }

    /// Undoes [`Self::operator`].
    pub fn operator_and_awaited(self) -> (u32, usize) {
        (self.label() >> 8, self.label() as usize & 0xFF)
    }

    pub fn small(number: Small) -> Self {
        Self::new(SMALL, 0, number.0)
    }

    /// `None` if the number needs a box.
    #[inline(always)]
    pub fn immediate(Number { ty, bits }: Number) -> Option<Self> {
        let real = bits.rotate_left(1).wrapping_sub(REAL_BIAS);
        if ty == Element::Double && real >> 60 == 0 {
            return Some(Self(real << 4 | REAL as u64));
        }
        ((bits << 8) as i64 >> 8 == bits as i64).then_some(Self(bits << 8 | (ty as u64) << 4 | WIDE as u64))
    }

    /// The bits of an immediate number of type `ty`, if this is one.
    #[inline(always)]
    pub fn bits_of(self, ty: Element) -> Option<u64> {
        if ty == Element::Double && self.tag() == REAL {
            return Some(((self.0 >> 4) + REAL_BIAS).rotate_right(1));
        }
        (self.0 as u8 == (ty as u8) << 4 | WIDE).then_some((self.0 as i64 >> 8) as u64)
    }

    /// The type of a number that is not small.
    pub fn element(self) -> Element {
        if self.tag() == REAL { Element::Double } else { Element::ALL[self.label() as usize & 0xF] }
    }

    pub fn tag(self) -> u8 {
        (self.0 & TAG_BITS) as u8
    }

    pub fn label(self) -> u32 {
        self.0 as u32 >> 4
    }

    pub fn index(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// Tag and label alone.
    pub fn kind(self) -> Self {
        Self(self.0 & 0xFFFF_FFFF)
    }

    /// This kind of port, on `node`.
    pub fn at(self, node: u32) -> Self {
        Self(self.kind().0 | u64::from(node) << 32)
    }

    /// Which cell of its node an auxiliary pointer means.
    pub fn side(self) -> usize {
        self.0 as usize & 1
    }

    /// Orders auxiliary pointers by the cell that they mean.
    pub fn cell(self) -> u64 {
        self.0 & (0xFFFF_FFFF << 32 | 1)
    }

    pub fn is_auxiliary(self) -> bool {
        self.0 & PRINCIPAL_BITS == 0
    }

    pub fn is_block(self) -> bool {
        self.kind() == Self::BLOCK
    }

    /// Whether this is a number that the port holds entirely.
    pub fn is_immediate(self) -> bool {
        matches!(self.tag(), SMALL | WIDE | REAL)
    }

    /// Whether this is a number of one of the language's types, or a block of them.
    pub fn is_typed(self) -> bool {
        matches!(self.tag(), WIDE | REAL | BOXED)
    }

    /// Whether this is a typed number whose bits are all 0.
    pub fn is_zero(self) -> bool {
        self.tag() == WIDE && self.0 >> 8 == 0
    }

    /// Whether a strict call need wait no longer for this.
    pub fn has_arrived(self) -> bool {
        (ERASER..OPERATOR).contains(&self.tag())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn immediate_numbers_keep_their_bits() {
        let double = |value: f64| Number { ty: Element::Double, bits: value.to_bits() };
        let long = |value: i64| Number { ty: Element::Long, bits: value as u64 };
        for number in [double(0.0), double(-1.5), double(1e-18), double(3e19), long(-1 << 55), long((1 << 55) - 1)] {
            let port = Port::immediate(number).unwrap();
            assert_eq!((port.element(), port.bits_of(number.ty)), (number.ty, Some(number.bits)));
        }
        for number in [double(-0.0), double(1e-20), double(4e19), double(f64::NAN), long(1 << 55), long(i64::MIN)] {
            assert_eq!(Port::immediate(number), None);
        }
    }
}
