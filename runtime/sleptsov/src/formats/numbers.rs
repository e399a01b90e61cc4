//! The words of the formats that consist of integers.

use std::fmt::Display;

use logos::{Lexer, Logos};

use super::{MOST_NODES, ReadError};

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(utf8 = false, skip br"[ \t\x0b\x0c]+")]
pub enum Token {
    #[regex(br"[+-]?[0-9]+", priority = 3)]
    Integer,
    #[regex(br"[\r\n]")]
    LineEnd,
    #[regex(br"(?-u:;[^\r\n]*)", allow_greedy = true)]
    Comment,
    #[regex(br"(?-u:[^ \t\x0b\x0c\r\n;]+)", priority = 1)]
    Word,
}

/// The value of an [`Token::Integer`], if it fits.
#[inline]
pub fn value(text: &[u8]) -> Option<i64> {
    let (sign, digits) = match text {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let add = |number: i64, digit: &u8| number.checked_mul(10)?.checked_add((digit - b'0').into());
    digits.iter().try_fold(0, add).map(|number| sign * number)
}

/// The integer that the lexer is at.
#[inline]
pub fn integer(lexer: &Lexer<Token>, token: Option<Token>, what: impl Display) -> Result<i64, ReadError> {
    match token {
        Some(Token::Integer) => value(lexer.slice())
            .ok_or_else(|| ReadError::expected(lexer.span().start, "a number within 2^63 - 1", lexer.slice())),
        _ => Err(ReadError::expected(lexer.span().start, what, lexer.slice())),
    }
}

pub fn node_count(count: i64, what: &str, offset: usize) -> Result<usize, ReadError> {
    let refused = || ReadError::at(offset, format!("the header claims {count} {what}; a net has 1 to {MOST_NODES}"));
    usize::try_from(count).ok().filter(|count| (1..=MOST_NODES).contains(count)).ok_or_else(refused)
}

pub fn tokens(count: i64, offset: usize) -> Result<u64, ReadError> {
    u64::try_from(count).map_err(|_| ReadError::at(offset, format!("a place cannot hold {count} tokens")))
}

/// Integers between any white space.
#[derive(Clone)]
pub struct Numbers<'b>(Lexer<'b, Token>);

impl<'b> Numbers<'b> {
    pub fn new(bytes: &'b [u8]) -> Self {
        Self(super::lexer(bytes))
    }

    #[inline]
    pub fn next(&mut self, what: impl Display) -> Result<i64, ReadError> {
        let token = self.0.by_ref().flatten().find(|&token| token != Token::LineEnd);
        integer(&self.0, token, what)
    }

    /// Of the number that was read last.
    pub fn offset(&self) -> usize {
        self.0.span().start
    }

    /// Of the number that comes after `skipped` more.
    pub fn offset_after(mut self, skipped: usize) -> usize {
        (0..=skipped).for_each(|_| _ = self.next(""));
        self.offset()
    }

    pub fn rest(&self) -> &'b [u8] {
        self.0.remainder()
    }

    pub fn node_count(&mut self, what: &str) -> Result<usize, ReadError> {
        node_count(self.next(format_args!("the number of {what}"))?, what, self.offset())
    }

    /// Grows with what the file holds, whatever its header claims.
    pub fn marking(&mut self, places: usize) -> Result<Vec<u64>, ReadError> {
        let one = |place| tokens(self.next(format_args!("the tokens of place {place} of {places}"))?, self.offset());
        (0..places).map(one).collect()
    }
}
