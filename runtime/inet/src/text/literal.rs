//! Numbers, read and written.

use std::fmt;

use crate::book::{Number, Small, Tree};
use crate::operator::{type_name, type_named};
use crate::small::{F24, I24, MOST, SYMBOLS, U24};
use aptc_base::element::Element;

pub fn literal(text: &str) -> Result<Tree, String> {
    let Some((digits, suffix)) = text.split_once('_') else { return small(text).map(Tree::Small) };
    let ty = type_named(suffix).ok_or_else(|| format!("`{text}` is not a number: `{suffix}` is not a type"))?;
    let bits = match ty {
        Element::Float | Element::Double if digits.starts_with("0x") => {
            integer(digits, (0, (1 << ty.bits()) - 1), type_name(ty))? as u64
        }
        Element::Float => digits.parse::<f32>().map_err(|_| not_a_number(text))?.to_bits().into(),
        Element::Double => digits.parse::<f64>().map_err(|_| not_a_number(text))?.to_bits(),
        _ => integer(digits, ty.range(), type_name(ty))? as u64,
    };
    Ok(Tree::Number(Number { ty, bits }))
}

/// `[+]`, `[f24]` or `[*2]`
pub fn bracketed(text: &str) -> Result<Small, String> {
    let inside = text[1..text.len() - 1].trim();
    let symbols = (U24..).zip(&SYMBOLS[U24 as usize..]).filter(|(_, symbol)| inside.starts_with(**symbol));
    match symbols.max_by_key(|(_, symbol)| symbol.len()) {
        Some((kind, symbol)) if inside == *symbol => Ok(Small::symbol(kind)),
        Some((kind, symbol)) if kind > F24 => Ok(Small::new(kind, operand(inside[symbol.len()..].trim())?)),
        _ => Err(format!("`{text}` is not an operator such as `[+]`, `[*2]` or `[f24]`")),
    }
}

/// Bend writes a negative operand with its sign extended to 27 bits, as in `[*0x7FFFFFE]`.
fn operand(text: &str) -> Result<u32, String> {
    match integer(text, (0x780_0000, 0x7FF_FFFF), "i24") {
        Ok(extended) if text.starts_with("0x") => Ok(extended as u32 & MOST),
        _ => small(text).map(Small::payload),
    }
}

fn small(text: &str) -> Result<Small, String> {
    if text.contains('.') || text.contains("inf") || text.contains("NaN") {
        text.parse().map(Small::real).map_err(|_| not_a_number(text))
    } else if text.starts_with(['+', '-']) {
        Ok(Small::new(I24, integer(text, (-1 << 23, (1 << 23) - 1), "i24")? as u32))
    } else {
        Ok(Small::new(U24, integer(text, (0, MOST.into()), "u24")? as u32))
    }
}

fn integer(text: &str, (least, most): (i128, i128), ty: &str) -> Result<i128, String> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefixed = |prefix, radix| unsigned.strip_prefix(prefix).map(|digits| (digits, radix));
    let (digits, radix) = prefixed("0x", 16).or(prefixed("0b", 2)).unwrap_or((unsigned, 10));
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(not_a_number(text));
    }
    let value =
        i128::from_str_radix(digits, radix).ok().map(|value| if text.starts_with('-') { -value } else { value });
    let value = value.filter(|value| (least..=most).contains(value));
    value.ok_or_else(|| format!("{text} does not fit the type {ty}, which goes from {least} to {most}"))
}

fn not_a_number(text: &str) -> String {
    format!("`{text}` is not a number such as `5`, `-5`, `1.0e5` or `5_i64`")
}

impl fmt::Display for Small {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            _ if self.is_symbol() => write!(f, "[{}]", SYMBOLS[self.payload() as usize]),
            U24 => write!(f, "{}", self.payload()),
            I24 => write!(f, "{:+}", self.to_signed()),
            F24 if self.to_real().is_nan() => f.write_str("+NaN"),
            F24 if self.to_real().is_infinite() => write!(f, "{:+}", self.to_real()),
            F24 => write!(f, "{:?}", self.to_real()),
            kind => write!(f, "[{}0x{:07X}]", SYMBOLS[kind as usize], self.payload()),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ty, bits } = *self;
        let real = aptc_base::scalar::to_real(ty, bits);
        match ty {
            _ if !ty.is_real() => write!(f, "{}", aptc_base::scalar::to_integer(ty, bits)),
            _ if real.is_nan() => write!(f, "0x{bits:X}"),
            _ if real.is_infinite() => write!(f, "{real:+}"),
            Element::Float => write!(f, "{:?}", real as f32),
            _ => write!(f, "{real:?}"),
        }?;
        write!(f, "_{}", type_name(ty))
    }
}
