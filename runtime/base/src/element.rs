//! The types that a scalar or an array cell can have.

use std::fmt;

/// The discriminants are what generated code passes to the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(u8)]
pub enum Element {
    /// One byte, 0 or 1.
    Bool,
    /// One byte, signed in arithmetic.
    Char,
    Int8,
    Int16,
    Int,
    Long,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float,
    Double,
    /// A 64-bit handle into [`crate::strings::Strings`].
    String,
}

impl Element {
    pub const ALL: [Element; 13] = [
        Self::Bool,
        Self::Char,
        Self::Int8,
        Self::Int16,
        Self::Int,
        Self::Long,
        Self::UInt8,
        Self::UInt16,
        Self::UInt32,
        Self::UInt64,
        Self::Float,
        Self::Double,
        Self::String,
    ];

    /// Bytes per cell.
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::Char | Self::Int8 | Self::UInt8 => 1,
            Self::Int16 | Self::UInt16 => 2,
            Self::Int | Self::UInt32 | Self::Float => 4,
            Self::Long | Self::UInt64 | Self::Double | Self::String => 8,
        }
    }

    pub fn bits(self) -> u32 {
        self.size() as u32 * 8
    }

    pub fn is_real(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    /// `Bool` and `Char` count as integers.
    pub fn is_integer(self) -> bool {
        !self.is_real() && self != Self::String
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Int8 | Self::Int16 | Self::Int | Self::Long)
    }

    /// The least and greatest value of an integer type.
    #[inline]
    pub fn range(self) -> (i128, i128) {
        match self {
            Self::Bool => (0, 1),
            _ if self.is_signed() => (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
