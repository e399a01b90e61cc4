//! The words of answer-set facts and of SCAMP-5 macros.

use logos::Logos;

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"[\s\u{feff}]+")]
enum Lexeme {
    #[regex(r"#?[A-Za-z0-9_]+|\.\.|[(),.;=-]")]
    Word,
    #[token("%", |lexer| skip_to(lexer, "\n"))]
    #[token("//", |lexer| skip_to(lexer, "\n"))]
    #[token("%*", |lexer| skip_to(lexer, "*%"))]
    #[token("/*", |lexer| skip_to(lexer, "*/"))]
    Comment,
}

/// Whether the comment ends.
fn skip_to(lexer: &mut logos::Lexer<Lexeme>, end: &str) -> bool {
    let rest = lexer.remainder();
    let length = match end {
        "\n" => Some(rest.find(['\n', '\r']).unwrap_or(rest.len())),
        _ => rest.find(end).map(|at| at + end.len()),
    };
    lexer.bump(length.unwrap_or(rest.len()));
    length.is_some()
}

/// A message about the text at an offset.
pub struct Mistake(pub usize, pub String);

impl Mistake {
    /// `line:column: message`
    pub fn locate(self, text: &str) -> String {
        let before = text[..self.0].replace("\r\n", "\n");
        let lines = || before.split(['\n', '\r']);
        let column = lines().next_back().map_or(0, |line| line.trim_start_matches('\u{feff}').chars().count());
        format!("line {}, column {}: {}", lines().count(), column + 1, self.1)
    }
}

pub struct Tokens<'a> {
    lexer: logos::Lexer<'a, Lexeme>,
    /// Empty at the end of the text.
    pub next: &'a str,
    pub offset: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Self { lexer: Lexeme::lexer(text), next: "", offset: 0 };
        tokens.take();
        tokens
    }

    /// What is no word is a token too, which no one expects.
    pub fn take(&mut self) -> &'a str {
        let found = self.lexer.find(|lexeme| *lexeme != Ok(Lexeme::Comment));
        self.offset = self.lexer.span().start;
        std::mem::replace(&mut self.next, found.map_or("", |_| self.lexer.slice()))
    }

    pub fn skip(&mut self, token: &str) -> bool {
        let is_next = self.next == token;
        if is_next {
            self.take();
        }
        is_next
    }

    pub fn expected(&self, what: &str) -> Mistake {
        let found = match self.next {
            "" => "the end of the file".to_owned(),
            open if open.starts_with("%*") || open.starts_with("/*") => "a comment that is not closed".to_owned(),
            other => format!("`{:.40}`", other.escape_debug().to_string()),
        };
        Mistake(self.offset, format!("expected {what}, found {found}"))
    }

    pub fn expect(&mut self, token: &str) -> Result<(), Mistake> {
        if self.skip(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// A name or a number.
    pub fn word(&mut self, what: &str) -> Result<&'a str, Mistake> {
        let is_word = self.next.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_');
        if is_word { Ok(self.take()) } else { Err(self.expected(what)) }
    }
}
