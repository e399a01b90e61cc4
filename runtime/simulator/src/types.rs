//! PTX's scalar types and state spaces.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Predicate,
    Untyped,
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    pub bits: u32,
}

impl Type {
    pub const PREDICATE: Self = Self { class: Class::Predicate, bits: 1 };
    pub const B32: Self = Self::untyped(32);
    pub const B64: Self = Self::untyped(64);

    pub const fn untyped(bits: u32) -> Self {
        Self { class: Class::Untyped, bits }
    }

    /// Takes a name without its dot.
    pub fn from_name(name: &str) -> Option<Self> {
        let (class, bits) = match name.split_at_checked(1)? {
            ("p", "red") => return Some(Self::PREDICATE),
            ("b", bits) => (Class::Untyped, bits),
            ("u", bits) => (Class::Unsigned, bits),
            ("s", bits) => (Class::Signed, bits),
            ("f", bits) if bits != "8" => (Class::Float, bits),
            _ => return None,
        };
        Some(Self { class, bits: bits.parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))? })
    }

    pub fn bytes(self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    #[inline(always)]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The sign bit of a signed type, and 0 for any other.
    #[inline(always)]
    pub fn sign_bit(self) -> u64 {
        u64::from(self.is_signed()) << (self.bits - 1)
    }

    /// Extends the low bits of a value to 64, with the sign if the type has one.
    #[inline(always)]
    pub fn extend(self, value: u64) -> u64 {
        ((value & self.mask()) ^ self.sign_bit()).wrapping_sub(self.sign_bit())
    }

    /// The integer that the low bits of a value stand for.
    #[inline(always)]
    pub fn integer(self, value: u64) -> i128 {
        if self.is_signed() { i128::from(self.extend(value) as i64) } else { i128::from(value & self.mask()) }
    }

    /// The nearest integer that the type holds.
    #[inline(always)]
    pub fn saturate(self, value: i128) -> u64 {
        let least = -i128::from(self.sign_bit());
        value.clamp(least, least + i128::from(self.mask())) as u64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Const,
    Shared,
    Local,
    Param,
}

impl Space {
    /// Takes a name without its dot.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "global" => Self::Global,
            "const" => Self::Const,
            "shared" => Self::Shared,
            "local" => Self::Local,
            "param" => Self::Param,
            _ => return None,
        })
    }
}
