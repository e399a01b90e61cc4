//! HVM2's 24-bit numbers. An operator is a number too: a bare symbol, or a partial one that holds its left operand.

use super::book::Small;
use aptc_base::scalar::BinaryOp;

const SYMBOL: u32 = 0;
pub const U24: u32 = 1;
pub const I24: u32 = 2;
pub const F24: u32 = 3;
const ADD: u32 = 4;
const SUB: u32 = 5;
const FLIPPED_SUB: u32 = 6;
const MUL: u32 = 7;
const DIV: u32 = 8;
const FLIPPED_DIV: u32 = 9;
const REM: u32 = 10;
const FLIPPED_REM: u32 = 11;
const EQ: u32 = 12;
const NE: u32 = 13;
const LT: u32 = 14;
const GT: u32 = 15;
const AND: u32 = 16;
const OR: u32 = 17;
const XOR: u32 = 18;
const SHL: u32 = 19;
const FLIPPED_SHL: u32 = 20;
const SHR: u32 = 21;
const FLIPPED_SHR: u32 = 22;

/// How each kind is written between brackets.
pub const SYMBOLS: [&str; 23] = [
    "?", "u24", "i24", "f24", "+", "-", ":-", "*", "/", ":/", "%", ":%", "=", "!", "<", ">", "&", "|", "^", "<<",
    ":<<", ">>", ":>>",
];

pub const MOST: u32 = (1 << 24) - 1;

impl Small {
    /// Keeps the low 24 bits of `payload`.
    pub fn new(kind: u32, payload: u32) -> Self {
        Self((payload & MOST) << 5 | kind)
    }

    pub fn symbol(kind: u32) -> Self {
        Self::new(SYMBOL, kind)
    }

    /// Rounds to the nearest, and a tie to the even one.
    pub fn real(value: f32) -> Self {
        let bits = value.to_bits();
        Self::new(F24, if value.is_nan() { bits >> 8 | 1 } else { (bits + 0x7F + (bits >> 8 & 1)) >> 8 })
    }

    pub fn kind(self) -> u32 {
        self.0 & 0x1F
    }

    pub fn is_symbol(self) -> bool {
        self.kind() == SYMBOL
    }

    pub fn is_valid(self) -> bool {
        let kind = if self.is_symbol() { self.payload() } else { self.kind() };
        self.payload() <= MOST && (U24..=FLIPPED_SHR).contains(&kind)
    }

    pub fn payload(self) -> u32 {
        self.0 >> 5
    }

    pub fn to_signed(self) -> i32 {
        (self.payload() << 8) as i32 >> 8
    }

    pub fn to_real(self) -> f32 {
        f32::from_bits(self.payload() << 8)
    }

    /// The order of the two does not matter.
    #[inline(always)]
    pub fn operate(self, other: Self) -> Result<Self, &'static str> {
        let (low, high) = if self.kind() < other.kind() { (self, other) } else { (other, self) };
        match low.kind() {
            U24 if high.kind() >= ADD => integers(high.kind(), U24, high.payload() as i32, low.payload() as i32),
            SYMBOL if low.payload() >= ADD && !high.is_symbol() => Ok(Self::new(low.payload(), high.payload())),
            _ => operate_rarely(low, high),
        }
    }
}

/// What a partial number of this kind does on integers, and whether it holds the right operand.
pub fn operation(kind: u32) -> Option<(BinaryOp, bool)> {
    use BinaryOp::*;
    const OPERATIONS: [BinaryOp; 19] =
        [Add, Sub, Sub, Mul, Div, Div, Rem, Rem, Eq, Ne, Lt, Gt, And, Or, Xor, Shl, Shl, Shr, Shr];
    Some((*OPERATIONS.get(kind.checked_sub(ADD)? as usize)?, SYMBOLS[kind as usize].starts_with(':')))
}

#[inline(never)]
fn operate_rarely(low: Small, high: Small) -> Result<Small, &'static str> {
    match (low.kind(), high.kind()) {
        (SYMBOL, U24..=F24) => Ok(cast(high, low.payload())),
        (SYMBOL, ADD..) => Ok(Small::new(low.payload(), high.payload())),
        (I24, ADD..) => integers(high.kind(), I24, high.to_signed(), low.to_signed()),
        (F24, ADD..) => reals(high.kind(), high.to_real(), low.to_real()),
        _ => Ok(Small::new(U24, 0)),
    }
}

fn cast(value: Small, to: u32) -> Small {
    match (value.kind(), to) {
        (F24, U24) => Small::new(U24, (value.to_real() as u32).min(MOST)),
        (F24, I24) => Small::new(I24, (value.to_real() as i32).clamp(-1 << 23, (1 << 23) - 1) as u32),
        (U24, F24) => Small::real(value.payload() as f32),
        (I24, F24) => Small::real(value.to_signed() as f32),
        _ => Small::new(to, value.payload()),
    }
}

#[inline(always)]
fn integers(operator: u32, kind: u32, a: i32, b: i32) -> Result<Small, &'static str> {
    const BY_ZERO: &str = "division by zero";
    let truth = |holds: bool| Ok(Small::new(U24, holds.into()));
    let result = match operator {
        ADD => a.wrapping_add(b),
        SUB => a.wrapping_sub(b),
        FLIPPED_SUB => b.wrapping_sub(a),
        MUL => a.wrapping_mul(b),
        DIV => a.checked_div(b).ok_or(BY_ZERO)?,
        FLIPPED_DIV => b.checked_div(a).ok_or(BY_ZERO)?,
        REM => a.checked_rem(b).ok_or(BY_ZERO)?,
        FLIPPED_REM => b.checked_rem(a).ok_or(BY_ZERO)?,
        EQ => return truth(a == b),
        NE => return truth(a != b),
        LT => return truth(a < b),
        GT => return truth(a > b),
        AND => a & b,
        OR => a | b,
        XOR => a ^ b,
        _ if kind == I24 => return Err("an i24 cannot be shifted"),
        SHL => a.wrapping_shl(b as u32),
        FLIPPED_SHL => b.wrapping_shl(a as u32),
        SHR => a.wrapping_shr(b as u32),
        _ => b.wrapping_shr(a as u32),
    };
    Ok(Small::new(kind, result as u32))
}

fn reals(operator: u32, a: f32, b: f32) -> Result<Small, &'static str> {
    let truth = |holds: bool| Ok(Small::new(U24, holds.into()));
    Ok(Small::real(match operator {
        ADD => a + b,
        SUB => a - b,
        FLIPPED_SUB => b - a,
        MUL => a * b,
        DIV => a / b,
        FLIPPED_DIV => b / a,
        REM => a % b,
        FLIPPED_REM => b % a,
        EQ => return truth(a == b),
        NE => return truth(a != b),
        LT => return truth(a < b),
        GT => return truth(a > b),
        AND => a.atan2(b),
        OR => b.log(a),
        XOR => a.powf(b),
        SHL => (a + b).sin(),
        SHR => (a + b).tan(),
        _ => return Err("`:<<` and `:>>` have no meaning for an f24"),
    }))
}
