//! Splits PTX text into words, strings and punctuation.

use super::{Literal, error_at};
use aptc_gpu::Result;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub line: u32,
}

/// Dots count, so that `ld.global.b32`, `%tid.x`, `.reg` and `1.5` are each one word.
pub fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$' | '%' | '.')
}

pub fn tokenize(mut text: &str) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut line = 1u32;
    while let Some(first) = text.chars().next() {
        let (length, is_token) = if first.is_ascii_whitespace() {
            (1, false)
        } else if text.starts_with("//") {
            (text.find('\n').unwrap_or(text.len()), false)
        } else if let Some(comment) = text.strip_prefix("/*") {
            (comment.find("*/").ok_or_else(|| error_at(line, "unterminated comment"))? + 4, false)
        } else if let Some(string) = text.strip_prefix('"') {
            (string.find('"').ok_or_else(|| error_at(line, "unterminated string"))? + 2, true)
        } else if is_word_character(first) {
            (text.find(|character| !is_word_character(character)).unwrap_or(text.len()), true)
        } else if first.is_ascii_punctuation() {
            (1, true)
        } else {
            return Err(error_at(line, format!("unexpected character {first:?}")));
        };
        let (piece, rest) = text.split_at(length);
        if is_token {
            tokens.push(Token { text: piece, line });
        }
        line = line.saturating_add(piece.bytes().filter(|&byte| byte == b'\n').count() as u32);
        text = rest;
    }
    Ok(tokens)
}

pub fn literal(word: &str) -> Option<Literal> {
    let integer = |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('U'), radix).ok();
    match word.split_at_checked(2) {
        Some(("0f" | "0F", digits)) => u32::from_str_radix(digits, 16).ok().map(Literal::Single),
        Some(("0d" | "0D", digits)) => integer(digits, 16).map(|bits| Literal::Double(f64::from_bits(bits))),
        Some(("0x" | "0X", digits)) => integer(digits, 16).map(Literal::Integer),
        Some(("0b" | "0B", digits)) => integer(digits, 2).map(Literal::Integer),
        _ if word.contains('.') => word.parse().ok().map(Literal::Double),
        _ => integer(word, if word.starts_with('0') { 8 } else { 10 }).map(Literal::Integer),
    }
}
