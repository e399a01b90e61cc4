//! Cells as text and text as cells. A cell travels in the low bytes of a `u64`.

use std::fmt::Write;

use crate::element::Element;
use crate::strings::Strings;

/// Why a value cannot become a cell.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("{} is not a number", excerpt(.0))]
    NotANumber(String),
    #[error("{} is not a whole number, as {} requires", excerpt(.0), .1)]
    NotWhole(String, Element),
    #[error("{} does not fit in {}{}", excerpt(.0), .1, range_note(*.1))]
    OutOfRange(String, Element),
}

/// Quotes input for a message, short and on one line.
pub fn excerpt(text: &str) -> String {
    let mut shown = String::from("`");
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == 40 => return shown + "..`",
            _ if character.is_control() => shown.extend(character.escape_debug()),
            _ => shown.push(character),
        }
    }
    shown + "`"
}

fn range_note(element: Element) -> String {
    if !element.is_integer() {
        return String::new();
    }
    let (least, greatest) = element.range();
    format!(", which holds {least} to {greatest}")
}

/// The value of a cell of any numeric type.
#[derive(Clone, Copy)]
pub enum Number {
    Integer(i128),
    Real(f64),
}

impl Number {
    #[inline]
    pub fn of_cell(element: Element, bits: u64) -> Self {
        let spare = 64 - element.bits();
        match element {
            Element::Float => Self::Real(f32::from_bits(bits as u32).into()),
            Element::Double => Self::Real(f64::from_bits(bits)),
            Element::Bool => Self::Integer((bits as u8 != 0).into()),
            _ if element.is_signed() => Self::Integer(((bits << spare) as i64 >> spare).into()),
            _ => Self::Integer((bits << spare >> spare).into()),
        }
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Real(value) => value,
        }
    }

    /// The language's implicit conversion: reals truncate and saturate, integers wrap.
    #[inline]
    pub fn convert(self, element: Element) -> u64 {
        match (self, element) {
            (Self::Integer(value), Element::Float) => (value as f32).to_bits().into(),
            (Self::Real(value), Element::Float) => (value as f32).to_bits().into(),
            (_, Element::Double) => self.to_f64().to_bits(),
            (_, Element::Bool) => (self.to_f64() != 0.0).into(),
            (Self::Integer(value), _) => low_bytes(element, value),
            (Self::Real(value), _) => {
                let (least, greatest) = element.range();
                low_bytes(element, (value as i128).clamp(least, greatest))
            }
        }
    }

    /// Like [`Self::convert`], but the only change allowed is rounding to the nearest real.
    #[inline]
    pub fn convert_checked(self, element: Element) -> Result<u64, NumberError> {
        let fits = |value: i128| (element.range().0..=element.range().1).contains(&value);
        let in_range = match self {
            Self::Real(value) if element.is_real() => {
                element == Element::Double || !value.is_finite() || (value as f32).is_finite()
            }
            Self::Real(value) if value.fract() != 0.0 => return Err(NumberError::NotWhole(self.spelled(), element)),
            Self::Real(value) => fits(value as i128),
            Self::Integer(value) => element.is_real() || fits(value),
        };
        if in_range { Ok(self.convert(element)) } else { Err(NumberError::OutOfRange(self.spelled(), element)) }
    }

    #[cold]
    fn spelled(self) -> String {
        match self {
            Self::Integer(value) => value.to_string(),
            Self::Real(value) => format!("{value:?}"),
        }
    }
}

#[inline]
fn low_bytes(element: Element, value: i128) -> u64 {
    value as u64 & (u64::MAX >> (64 - element.bits()))
}

/// Appends a cell as `print` shows it. Only the low bytes of `bits` count.
///
/// A NaN never has a sign, since its sign differs between processors. A `Char` above 127 shows as Latin-1.
pub fn print_cell(out: &mut String, element: Element, bits: u64, strings: &Strings) {
    match (element, Number::of_cell(element, bits)) {
        (Element::String, _) => out.push_str(strings.get(bits)),
        (Element::Char, _) => out.push(char::from(bits as u8)),
        (_, Number::Integer(value)) => push_integer(out, value),
        (_, Number::Real(value)) => push_general(out, value),
    }
}

/// Appends the integer of a cell, whose magnitude is below 2^64.
fn push_integer(out: &mut String, value: i128) {
    if value < 0 {
        out.push('-');
    }
    let _ = write!(out, "{}", value.unsigned_abs() as u64);
}

/// C's `%g`.
fn push_general(out: &mut String, value: f64) {
    if value.is_nan() {
        return out.push_str("nan");
    }
    if value.is_sign_negative() {
        out.push('-');
    }
    if value.is_infinite() {
        return out.push_str("inf");
    }
    if value == 0.0 {
        return out.push('0');
    }
    let (significand, exponent) = six_digits_by_scaling(value.abs()).unwrap_or_else(|| six_digits_exactly(value.abs()));
    let digits = [100_000, 10_000, 1000, 100, 10, 1].map(|place| char::from(b'0' + (significand / place % 10) as u8));
    let significant = 6 - digits.iter().rev().take_while(|&&digit| digit == '0').count();
    let scientific = !(-4..6).contains(&exponent);
    if !scientific && exponent < 0 {
        out.push_str(&"0.000"[..(1 - exponent) as usize]);
        return out.extend(&digits[..significant]);
    }
    let whole = if scientific { 1 } else { exponent as usize + 1 };
    out.extend(&digits[..whole]);
    if significant > whole {
        out.push('.');
        out.extend(&digits[whole..significant]);
    }
    if scientific {
        let _ = write!(out, "e{exponent:+03}");
    }
}

/// The six leading digits and the decimal exponent by one multiplication or division, unless its rounding could matter.
fn six_digits_by_scaling(magnitude: f64) -> Option<(u32, i32)> {
    const EXACT_POWERS: [f64; 23] = [
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
        1e20, 1e21, 1e22,
    ];
    // 1233 / 4096 is close to log10(2), which makes this the exponent or one less.
    let estimate = (((magnitude.to_bits() >> 52) as i32 - 1023) * 1233) >> 12;
    (estimate..=estimate + 1).find_map(|exponent| {
        let power = EXACT_POWERS.get(exponent.abs_diff(5) as usize)?;
        let scaled = if exponent < 5 { magnitude * power } else { magnitude / power };
        let near_tie = (scaled - f64::from(scaled as u32) - 0.5).abs() < 1e-6;
        ((100_000.0..999_999.0).contains(&scaled) && !near_tie).then_some(((scaled + 0.5) as u32, exponent))
    })
}

fn six_digits_exactly(magnitude: f64) -> (u32, i32) {
    let text = format!("{magnitude:.5e}");
    let (digits, exponent) = text.split_once('e').expect("a finite number has an exponent");
    let significand =
        digits.bytes().filter(u8::is_ascii_digit).fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
    (significand, exponent.parse().expect("an exponent is an integer"))
}

/// Appends a numeric cell. A real gets the fewest digits that read back as the same value.
pub fn push_exact(out: &mut String, element: Element, bits: u64) {
    match Number::of_cell(element, bits) {
        Number::Integer(value) => push_integer(out, value),
        Number::Real(value) if value.is_nan() => out.push_str("nan"),
        Number::Real(value) => {
            let _ =
                if element == Element::Float { write!(out, "{:?}", value as f32) } else { write!(out, "{value:?}") };
            out.truncate(out.strip_suffix(".0").map_or(out.len(), str::len));
        }
    }
}

/// `Cast2String` of a numeric cell in a `.par` program: decimal for integers, C's `%f` for reals.
pub fn with_six_places(element: Element, bits: u64) -> String {
    match Number::of_cell(element, bits) {
        Number::Integer(value) => value.to_string(),
        Number::Real(value) if value.is_nan() => "nan".into(),
        Number::Real(value) => format!("{value:.6}"),
    }
}

/// The inverse of how a `Char` prints.
pub fn parse_character(text: &str) -> Option<u64> {
    u8::try_from(text.parse::<char>().ok()?).ok().map(u64::from)
}

/// Reads all of `text`, less surrounding blanks, as a number that fits `element`. The spare bytes of the result are zero.
///
/// An integer may be spelled as a real (`3.0`, `1e6`) as long as no digit is lost.
pub fn parse_cell(element: Element, text: &str) -> Result<u64, NumberError> {
    let text = text.trim();
    let not_a_number = |_| NumberError::NotANumber(text.into());
    let out_of_range = || NumberError::OutOfRange(text.into(), element);
    if element.is_real() {
        // Going through `f64` would round a `Float` twice.
        let value = match element {
            Element::Float => text.parse::<f32>().map(f64::from),
            _ => text.parse::<f64>(),
        };
        let value = value.map_err(not_a_number)?;
        let overflowed = value.is_infinite() && text.contains(|c: char| c.is_ascii_digit());
        return if overflowed { Err(out_of_range()) } else { Ok(Number::Real(value).convert(element)) };
    }
    let value = match text.parse::<i128>() {
        Ok(value) => value,
        Err(_) => {
            text.parse::<f64>().map_err(not_a_number)?;
            whole_value(text).ok_or_else(|| NumberError::NotWhole(text.into(), element))?
        }
    };
    Number::Integer(value).convert_checked(element).map_err(|_| out_of_range())
}

/// The value of a well-formed real, saturated, if it is whole. Works on the digits, since `f64` holds only 53 bits.
fn whole_value(text: &str) -> Option<i128> {
    let (significand, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = significand.split_once('.').unwrap_or((significand, ""));
    let digits = [whole.trim_start_matches(['+', '-']), fraction].concat();
    let significant = digits.trim_end_matches('0');
    let magnitude = significant
        .chars()
        .try_fold(0i128, |sum, digit| Some(sum.saturating_mul(10).saturating_add(digit.to_digit(10)?.into())))?;
    let shift = exponent.parse::<f64>().ok()? + (digits.len() - significant.len()) as f64 - fraction.len() as f64;
    let sign = if text.starts_with('-') { -1 } else { 1 };
    (shift >= 0.0 || magnitude == 0).then(|| sign * magnitude.saturating_mul(10i128.saturating_pow(shift as u32)))
}

/// The cell at `index`, in the low bytes; the others are zero.
#[inline]
pub fn load_cell(element: Element, cells: &[u8], index: usize) -> u64 {
    match element.size() {
        1 => cells[index].into(),
        2 => u16::from_ne_bytes(cells.as_chunks().0[index]).into(),
        4 => u32::from_ne_bytes(cells.as_chunks().0[index]).into(),
        _ => u64::from_ne_bytes(cells.as_chunks().0[index]),
    }
}

#[inline]
pub fn store_cell(element: Element, cells: &mut [u8], index: usize, bits: u64) {
    match element.size() {
        1 => cells[index] = bits as u8,
        2 => cells.as_chunks_mut().0[index] = (bits as u16).to_ne_bytes(),
        4 => cells.as_chunks_mut().0[index] = (bits as u32).to_ne_bytes(),
        _ => cells.as_chunks_mut().0[index] = bits.to_ne_bytes(),
    }
}
