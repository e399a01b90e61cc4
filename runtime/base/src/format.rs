//! The formats of `print` and `write`, such as the `10.2e` of `{x:10.2e}`. They follow C's `printf`.

use std::fmt::Write;
use std::iter::repeat_n;

use crate::element::Element;
use crate::number::{Number, excerpt};
use crate::strings::Strings;

/// The greatest width or precision.
const LIMIT: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Conversion {
    Fixed,
    Scientific,
    General,
    Decimal,
    Hexadecimal,
    Octal,
    Text,
}

/// How to show the cells of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    element: Element,
    conversion: Conversion,
    is_upper_case: bool,
    is_left_aligned: bool,
    has_zero_padding: bool,
    is_alternate: bool,
    /// What a number that is not negative starts with.
    plus: &'static str,
    width: usize,
    precision: Option<usize>,
}

impl Format {
    /// `spec` is the text after the colon. An error says what to write instead.
    pub fn parse(spec: &str, element: Element) -> Result<Self, String> {
        let (flags, rest) = split_while(spec, |c| "-+0# ".contains(c));
        let (width, rest) = split_count(rest, "width")?;
        let (precision, letter) = match rest.strip_prefix('.') {
            Some(rest) => split_count(rest, "precision").map(|(count, rest)| (Some(count), rest))?,
            None => (None, rest),
        };
        Ok(Self {
            element,
            conversion: conversion(spec, letter, element)?,
            is_upper_case: letter.starts_with(char::is_uppercase),
            is_left_aligned: flags.contains('-'),
            has_zero_padding: flags.contains('0'),
            is_alternate: flags.contains('#'),
            plus: ["+", " "].into_iter().find(|&sign| flags.contains(sign)).unwrap_or(""),
            width,
            precision,
        })
    }

    /// Whether cells show as text rather than as numbers.
    pub fn is_text(&self) -> bool {
        self.conversion == Conversion::Text
    }

    /// Appends a cell. A NaN is never negative.
    pub fn push(&self, out: &mut String, bits: u64, strings: &Strings) {
        match self.element {
            Element::String => self.push_text(out, strings.get(bits)),
            Element::Char if self.is_text() => self.push_text(out, char::from(bits as u8).encode_utf8(&mut [0; 4])),
            _ => {
                let start = out.len();
                let zeros_at = self.push_number(out, bits, self.plus);
                self.pad(out, start, zeros_at);
            }
        }
    }

    /// Appends a string. The width and the precision count characters, not bytes.
    pub fn push_text(&self, out: &mut String, text: &str) {
        let start = out.len();
        out.extend(text.chars().take(self.precision.unwrap_or(usize::MAX)));
        self.pad(out, start, None);
    }

    /// Appends a complex number. The width is that of the whole.
    pub(crate) fn push_complex(&self, out: &mut String, [real, imaginary]: [u64; 2], unit: char) {
        let start = out.len();
        let zeros_at = self.push_number(out, real, self.plus);
        self.push_number(out, imaginary, "+");
        out.push(unit);
        self.pad(out, start, zeros_at);
    }

    /// Gives the place after the sign and prefix, if zeros may pad the number there.
    fn push_number(&self, out: &mut String, bits: u64, plus: &str) -> Option<usize> {
        let start = out.len();
        let zeros_at = match (self.conversion, Number::of_cell(self.element, bits)) {
            (Conversion::Decimal | Conversion::Hexadecimal | Conversion::Octal, Number::Integer(value)) => {
                self.push_integer(out, value, plus)
            }
            (_, number) => self.push_real(out, number.to_f64(), plus),
        };
        if self.is_upper_case {
            out[start..].make_ascii_uppercase();
        }
        zeros_at
    }

    fn push_integer(&self, out: &mut String, value: i128, plus: &str) -> Option<usize> {
        let twos_complement = value as u64 & (u64::MAX >> (64 - self.element.bits()));
        let (prefix, digits) = match self.conversion {
            Conversion::Hexadecimal => {
                (if self.is_alternate && value != 0 { "0x" } else { "" }, format!("{twos_complement:x}"))
            }
            Conversion::Octal => ("", format!("{twos_complement:o}")),
            _ => (if value < 0 { "-" } else { plus }, value.unsigned_abs().to_string()),
        };
        // A zero has no digits of its own, so that a precision of 0 shows nothing.
        let digits = digits.trim_start_matches('0');
        let octal_mark = usize::from(self.is_alternate && self.conversion == Conversion::Octal);
        out.push_str(prefix);
        let zeros_at = out.len();
        out.extend(repeat_n('0', self.precision.unwrap_or(1).saturating_sub(digits.len()).max(octal_mark)));
        out.push_str(digits);
        self.precision.is_none().then_some(zeros_at)
    }

    fn push_real(&self, out: &mut String, value: f64, plus: &str) -> Option<usize> {
        out.push_str(if value.is_sign_negative() && !value.is_nan() { "-" } else { plus });
        if !value.is_finite() {
            out.push_str(if value.is_nan() { "nan" } else { "inf" });
            return None;
        }
        let (magnitude, precision) = (value.abs(), self.precision.unwrap_or(6));
        let (digits, exponent) = match self.conversion {
            Conversion::Fixed => (format!("{magnitude:.precision$}"), None),
            Conversion::Scientific => scientific(magnitude, precision),
            _ => general(magnitude, precision.max(1)),
        };
        let (whole, mut fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        if self.conversion == Conversion::General && !self.is_alternate {
            fraction = fraction.trim_end_matches('0');
        }
        let zeros_at = out.len();
        out.extend([whole, if fraction.is_empty() && !self.is_alternate { "" } else { "." }, fraction]);
        if let Some(exponent) = exponent {
            let _ = write!(out, "e{exponent:+03}");
        }
        Some(zeros_at)
    }

    /// Brings the text from `start` on to the width.
    fn pad(&self, out: &mut String, start: usize, zeros_at: Option<usize>) {
        let missing = self.width.saturating_sub(out[start..].chars().count());
        let (at, filler) = match zeros_at {
            _ if self.is_left_aligned => (out.len(), " "),
            Some(at) if self.has_zero_padding => (at, "0"),
            _ => (start, " "),
        };
        out.insert_str(at, &filler.repeat(missing));
    }
}

fn split_while(text: &str, test: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !test(c)).unwrap_or(text.len()))
}

/// The number that `text` starts with, which is 0 if there is none, and the rest.
fn split_count<'a>(text: &'a str, name: &str) -> Result<(usize, &'a str), String> {
    let (digits, rest) = split_while(text, |c| c.is_ascii_digit());
    let count = if digits.is_empty() { Some(0) } else { digits.parse().ok().filter(|&count| count <= LIMIT) };
    Ok((count.ok_or_else(|| format!("write a {name} of at most {LIMIT}"))?, rest))
}

/// `letter` is what follows the precision in `spec`.
fn conversion(spec: &str, letter: &str, element: Element) -> Result<Conversion, String> {
    use Conversion::*;
    let (usual, usual_letter, example) = match element {
        Element::String | Element::Char => (Text, 's', "-10s"),
        Element::Float | Element::Double => (General, 'g', "10.3f"),
        _ => (Decimal, 'd', "5d"),
    };
    let conversion = match letter {
        "" => usual,
        "f" | "F" => Fixed,
        "e" | "E" => Scientific,
        "g" | "G" => General,
        "d" | "i" => Decimal,
        "x" | "X" => Hexadecimal,
        "o" => Octal,
        "s" => Text,
        _ => {
            return Err(format!(
                "{} is not a format; write any flags of `-+0# `, a width, a `.precision` and one of \
                 `f F e E g G d i x X o s`, as in `{example}`",
                excerpt(spec)
            ));
        }
    };
    let mended = format!("{}{usual_letter}", &spec[..spec.len() - letter.len()]);
    match conversion {
        Text if usual == Text => Ok(Text),
        Text => Err(format!("`s` is for strings; write `{mended}` for this {element}")),
        _ if element == Element::String => Err(format!("`{letter}` is for numbers; write `{mended}` for a String")),
        Decimal | Hexadecimal | Octal if element.is_real() => {
            Err(format!("`{letter}` is for integers; write `.0f` or `g` for a {element}, or convert it to an integer"))
        }
        _ => Ok(conversion),
    }
}

/// The digits and the exponent of `%e`.
fn scientific(magnitude: f64, precision: usize) -> (String, Option<i32>) {
    let text = format!("{magnitude:.precision$e}");
    let (digits, exponent) = text.split_once('e').expect("a finite number has an exponent");
    (digits.into(), exponent.parse().ok())
}

/// The digits of `%#g`, and its exponent if it shows one.
fn general(magnitude: f64, significant: usize) -> (String, Option<i32>) {
    match scientific(magnitude, significant - 1) {
        (_, Some(exponent)) if (-4..significant as i32).contains(&exponent) => {
            (format!("{magnitude:.*}", (significant as i32 - 1 - exponent) as usize), None)
        }
        shown => shown,
    }
}
