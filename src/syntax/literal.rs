//! The values of number, character and string tokens.

use aptc_runtime::element::Element;

use super::Pair;
use super::ast::{ExprKind, Real};
use super::build::Builder;
use crate::diagnostic::{Code, Diagnostic};

impl Builder<'_> {
    fn literal<T>(&mut self, pair: &Pair, value: Result<T, &str>) -> Option<T> {
        let span = self.span(pair);
        let invalid = |hint: &str| Diagnostic::error(Code::BadLiteral, span, "this literal is not valid").hint(hint);
        value.map_or_else(|hint| self.refuse(invalid(hint)), Some)
    }

    pub fn number(&mut self, pair: &Pair) -> Option<ExprKind> {
        self.literal(pair, number(&pair.as_str().to_ascii_lowercase().replace('_', "")))
    }

    pub fn quoted(&mut self, pair: &Pair) -> Option<String> {
        let token = pair.as_str();
        self.literal(pair, unescape(&token[1..token.len() - 1]))
    }

    pub fn character(&mut self, pair: &Pair) -> Option<ExprKind> {
        let value = match *self.quoted(pair)?.as_bytes() {
            [byte] => Ok(ExprKind::Integer(Element::Char, byte.into())),
            _ => Err("a `Char` is one ASCII character; other text goes in double quotes"),
        };
        self.literal(pair, value)
    }
}

fn number(text: &str) -> Result<ExprKind, &'static str> {
    const FORMS: &str = "numbers look like `42`, `42L`, `0xff`, `2.5`, `1e-3`, `0.25f` or `2i`";
    if text.contains("..") {
        return Err("a range has a colon: `for i in 0:n`");
    }
    if text.ends_with('j') {
        return Err("an imaginary number ends in `i`, as in `2i`");
    }
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, text),
    };
    if radix == 10 && text.contains(['.', 'e', 'f', 'd', 'i']) {
        let (text, is_imaginary) = text.strip_suffix('i').map_or((text, false), |text| (text, true));
        let (element, value) = match text.strip_suffix('f') {
            Some(digits) => (Element::Float, digits.parse::<f32>().map(f64::from)),
            None => (Element::Double, text.strip_suffix('d').unwrap_or(text).parse()),
        };
        let value = value.map_err(|_| FORMS)?;
        return if value.is_finite() {
            Ok(ExprKind::Real(Real { element, value, has_suffix: text.ends_with(['f', 'd']), is_imaginary }))
        } else {
            Err("it is too large for its type")
        };
    }
    let (digits, long) = digits.strip_suffix('l').map_or((digits, false), |digits| (digits, true));
    let value = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => "it does not fit 64 bits; add `.0` to make it a `Double`",
        _ => FORMS,
    })?;
    if radix == 10 && digits.starts_with('0') && value >= 8 {
        return Err("a leading zero could mean octal; leave it out");
    }
    let element = match value {
        ..=0x7fff_ffff if !long => Element::Int,
        ..=0x7fff_ffff_ffff_ffff => Element::Long,
        _ => Element::UInt64,
    };
    Ok(ExprKind::Integer(element, value))
}

fn unescape(text: &str) -> Result<String, &'static str> {
    const ESCAPES: &str = "the escapes are those of C, up to `\\x7f`; write a backslash itself as `\\\\`";
    let (mut result, mut rest) = (String::new(), text);
    while let Some((plain, escape)) = rest.split_once('\\') {
        result.push_str(plain);
        let code = |digits: &str, radix: u32, most: usize| {
            let length = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            let byte = u8::from_str_radix(&digits[..length], radix).ok().filter(u8::is_ascii);
            byte.map(|byte| (byte, escape.len() - digits.len() + length)).ok_or(ESCAPES)
        };
        let (byte, length) = match escape.bytes().next() {
            Some(b'x') => code(&escape[1..], 16, 2)?,
            Some(b'0'..=b'7') => code(escape, 8, 3)?,
            letter => {
                let known = b"abfnrtv\\'\"?".iter().position(|known| Some(*known) == letter).ok_or(ESCAPES)?;
                (b"\x07\x08\x0c\n\r\t\x0b\\'\"?"[known], 1)
            }
        };
        result.push(byte.into());
        rest = &escape[length..];
    }
    Ok(result + rest)
}
