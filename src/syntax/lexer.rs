//! Any text as tokens, comments included, for the tools that work on text which need not parse.

use std::ops::Range;

use logos::{Lexer, Logos};

use super::prescan::token_length;
use super::words;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\t-\x20\u{a0}\u{feff}]+")]
pub enum Kind {
    #[token("//", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    /// Also the words that are keywords only at the start of a function.
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    Keyword,
    #[regex("0[xX][A-Za-z0-9_]*", priority = 10)]
    #[regex(r"(0|(0([eE][+-][0-9]|[A-WYZa-wyz0-9_.])|[1-9]|\.[0-9])([eE][+-][0-9]|[A-Za-z0-9_.])*)")]
    Number,
    /// A string or a character. One that is not closed ends with its line.
    #[regex(r#"["']"#, quotation)]
    Quotation,
    /// The signs of expressions and assignments.
    #[regex(r"[-+*/%&|^<>=!@]=?|\*\*=?|=>|<<=?|>>=?|&&|\|\||[~#?:]")]
    Operator,
    /// A `:` that belongs to no `?`: that of a range, or the one before a function's result.
    Colon,
    /// The `:.3f` of a printed item, with the blanks inside it.
    Format,
    #[token("++")]
    #[token("--")]
    Step,
    #[regex(r"[(\[{]|<<<")]
    Opener,
    #[regex(r"[)\]}]|>>>")]
    Closer,
    #[regex("[,;]")]
    Separator,
    Unknown,
}

fn line_comment(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(['\n', '\r']).unwrap_or(rest.len()));
}

fn block_comment(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find("*/").map_or(rest.len(), |inside| inside + 2));
}

fn quotation(lexer: &mut Lexer<Kind>) {
    lexer.bump(token_length(&lexer.source()[lexer.span().start..]) - 1);
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'text> {
    pub kind: Kind,
    pub text: &'text str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end()
    }

    /// Whether a sign after this token has a left operand.
    pub fn ends_operand(&self) -> bool {
        matches!(self.kind, Kind::Name | Kind::Number | Kind::Quotation)
            || matches!(self.text, ")" | "]" | "true" | "false")
    }

    /// Whether this token can stand between two operands.
    pub fn can_be_infix(&self) -> bool {
        self.kind == Kind::Operator && !matches!(self.text, "!" | "~" | "#")
            || matches!(self.text, "and" | "or" | "mod" | "in")
    }
}

/// The brackets and `?` that are open in the statement at hand. They tell what a `:` is.
#[derive(Default)]
struct Nesting<'text> {
    open: Vec<&'text str>,
    previous: &'text str,
}

impl<'text> Nesting<'text> {
    /// Gives the kind that the next token has in its place.
    fn pass(&mut self, kind: Kind, text: &'text str) -> Kind {
        if kind == Kind::Comment {
            return kind;
        }
        let previous = std::mem::replace(&mut self.previous, text);
        match (text, &self.open[..]) {
            (":", [.., "?"]) => drop(self.open.pop()),
            (":", [.., "(", "{"]) => return Kind::Format,
            (":", _) => return Kind::Colon,
            ("for", _) if previous == "[" => {}
            // A bracket that was left open must not change the statements after it.
            ("var" | "const" | "if" | "else" | "for" | "while" | "return", _) => self.open.clear(),
            _ if text == "?" || kind == Kind::Opener => self.open.push(text),
            _ if kind == Kind::Closer => while self.open.pop() == Some("?") {},
            _ => {}
        }
        kind
    }
}

/// The length of the format that follows a colon, without the blanks at its end.
fn format_length(rest: &str) -> usize {
    let end = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && !"_.+-# ".contains(letter));
    rest[..end.unwrap_or(rest.len())].trim_end().len()
}

pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut lexer, mut nesting) = (Kind::lexer(text), Nesting::default());
    std::iter::from_fn(move || {
        let kind = match lexer.next()? {
            Ok(Kind::Name) if words::is_keyword(lexer.slice()) => Kind::Keyword,
            kind => kind.unwrap_or(Kind::Unknown),
        };
        let kind = nesting.pass(kind, lexer.slice());
        if kind == Kind::Format {
            lexer.bump(format_length(lexer.remainder()));
        }
        Some(Token { kind, text: lexer.slice(), start: lexer.span().start })
    })
}

/// Those of the `comments` that are on the lines directly above the declaration at `start`, without their marks.
pub fn documentation(text: &str, comments: &[Range<usize>], mut start: usize) -> String {
    let before = comments.partition_point(|comment| comment.start < start);
    let above = comments[..before].iter().rev().take_while(|comment| {
        let gap = &text[comment.end..std::mem::replace(&mut start, comment.start)];
        let line_before = text[..comment.start].trim_end_matches([' ', '\t']);
        let breaks = gap.matches('\n').count().max(gap.matches('\r').count());
        gap.trim().is_empty() && breaks <= 1 && line_before.ends_with(['\n', '\r'])
    });
    let comments = &comments[before - above.count()..before];
    let lines = comments.iter().flat_map(|comment| text[comment.clone()].trim_end_matches("*/").lines());
    let lines = lines.map(|line| line.trim_start().trim_start_matches(['/', '*']).trim());
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// A short piece of code with blanks only after its commas and around its operators.
pub fn spell(text: &str) -> String {
    let (mut spelling, mut follows_operand) = (String::new(), false);
    for token in tokens(text) {
        spelling += &match token.text {
            "," => ", ".to_owned(),
            "not" => "not ".to_owned(),
            sign if follows_operand && token.can_be_infix() => format!(" {sign} "),
            other => other.to_owned(),
        };
        follows_operand = token.ends_operand();
    }
    spelling
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> String {
        tokens(text).map(|token| token.text).collect::<Vec<_>>().join(" | ")
    }

    #[test]
    fn a_format_is_one_token() {
        assert_eq!(split("print({x:10.2e}{k: +d })"), "print | ( | { | x | :10.2e | } | { | k | : +d | } | )");
        assert_eq!(split("print({c?a[1:]:b:5d})"), "print | ( | { | c | ? | a | [ | 1 | : | ] | : | b | :5d | } | )");
        assert_eq!(split("print( { for i in 0:n"), "print | ( | { | for | i | in | 0 | : | n");
    }

    #[test]
    fn documentation_is_found_with_any_line_ends() {
        for end in ["\n", "\r\n", "\r"] {
            let text = "p {\n // far\n\n // One.\n // Two.\n seq".replace('\n', end);
            let comments = tokens(&text).filter(|token| token.kind == Kind::Comment).map(|token| token.range());
            assert_eq!(documentation(&text, &comments.collect::<Vec<_>>(), text.len() - 3), "One.\nTwo.");
        }
    }

    #[test]
    fn a_type_is_spelt_in_the_standard_layout() {
        assert_eq!(spell("Int[ n**2,#a[ 1 : -1 ],not c?1:2 ]"), "Int[n ** 2, #a[1:-1], not c ? 1 : 2]");
    }

    #[test]
    fn tokens_end_where_the_grammar_ends_them() {
        assert_eq!(split("t=f<<<n>>1>>>(a)"), "t | = | f | <<< | n | >> | 1 | >>> | ( | a | )");
        assert_eq!(split("a@=b**-2i=>0i**=c"), "a | @= | b | ** | - | 2i | => | 0i | **= | c");
        assert_eq!(split("a---b<<=c"), "a | -- | - | b | <<= | c");
        assert_eq!(split("3.e-9-.5f+0xe+1+0e+1+0-1"), "3.e-9 | - | .5f | + | 0xe | + | 1 | + | 0e+1 | + | 0 | - | 1");
        assert_eq!(
            split("\"a\\\"//\"'\\''/*/ */é//x\r\n\"open\ny"),
            "\"a\\\"//\" | '\\'' | /*/ */ | é | //x | \"open | y"
        );
    }
}
