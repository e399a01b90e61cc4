//! One pass over the bytes before the parser. It refuses what would exhaust the parser's stack or memory, and blanks
//! the comments, which the parser would otherwise look for between any two parts of a rule. It also finds the line
//! breaks that end a statement, since the grammar sees no lines.

use super::ast::FunctionKind;
use super::words;
use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use crate::source::{Dialect, Span};

/// The no-break space and the byte order mark, which arrive with pasted text.
const UNUSUAL_BLANKS: [&str; 2] = ["\u{a0}", "\u{feff}"];

/// Offsets are those of the source.
pub struct Prepared {
    /// With spaces in place of the comments.
    pub text: String,
    /// The blanks that stand for a `;`.
    statement_ends: Vec<usize>,
    /// The comments that look like Python's `n // 2`.
    divisions: Vec<usize>,
}

impl Prepared {
    pub fn with_semicolons(&self) -> String {
        let mut text = self.text.clone();
        self.statement_ends.iter().for_each(|&at| text.replace_range(at..=at, ";"));
        text
    }

    pub fn warnings(&self, file: u32) -> impl Iterator<Item = Diagnostic> {
        let division = move |&at: &usize| {
            Diagnostic::warning(Code::CommentedDivision, Span::new(file, at..at + 2), "this starts a comment")
                .hint("`/` divides integers, and rounds towards zero; if it is a comment, add a word to it")
        };
        self.separate_lines(file).chain(self.divisions.iter().map(division))
    }

    /// A statement that starts with a bracket does next to nothing, so it was probably meant to continue a line.
    fn separate_lines(&self, file: u32) -> impl Iterator<Item = Diagnostic> {
        self.statement_ends.iter().filter_map(move |&blank| {
            let inside = self.text[blank + 1..].strip_prefix(['(', '['])?.trim_start_matches('[');
            let is_type = words::intended_element(&inside[..token_length(inside)]).is_some();
            let follows_return = self.text[..blank].trim_end().ends_with("return");
            let span = Span::new(file, blank + 1..blank + 2);
            let warning = Diagnostic::warning(Code::SeparateLine, span, "this line starts a new statement");
            (!is_type && !follows_return).then(|| warning.hint("to continue the line before, join the two"))
        })
    }
}

/// Whether a line break ends a statement, given the two tokens before it, the one after it and the open brackets.
fn ends_statement([earlier, last]: [&str; 2], next: &str, closers: &[&str]) -> bool {
    let ends_operand = last.starts_with(|first: char| first.is_ascii_alphanumeric() || "_.\"')]".contains(first))
        && (!words::is_keyword(last) || matches!(last, "true" | "false"));
    let names_function = closers.len() == 1 && FunctionKind::ALL.iter().any(|kind| kind.keyword() == earlier);
    let is_in_brackets = !matches!(closers, ["}"] | [.., "}", "}"]);
    last == "return" || matches!(next, "(" | "[" | "++" | "--") && ends_operand && !names_function && !is_in_brackets
}

/// Whether `comment` is only a number, after an assigned or returned value that does not end in a literal.
fn looks_like_division(before: &str, comment: &str) -> bool {
    if comment.strip_prefix("//").is_none_or(|text| text.trim().parse::<u32>().is_err()) {
        return false;
    }
    let line = before.rsplit(['\n', '\r']).next().unwrap_or_default().trim();
    let last_word =
        line.rsplit(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').next().unwrap_or_default();
    let ends_in_variable = line.ends_with([')', ']']) || last_word.starts_with(|first: char| !first.is_ascii_digit());
    ends_in_variable && (line.contains('=') || line.starts_with("return")) && !line.contains("print")
}

pub fn prepare(file: u32, text: &str, dialect: Dialect, tokens_left: &mut usize) -> Result<Prepared, Diagnostic> {
    let mut prepared = String::with_capacity(text.len());
    let (mut closers, mut statement_ends, mut divisions) = (Vec::new(), Vec::new(), Vec::new());
    let (mut previous, mut previous_end) = ([""; 2], 0);
    while prepared.len() < text.len() {
        let (at, rest) = (prepared.len(), &text[prepared.len()..]);
        let error =
            |code, message: String| Diagnostic::error(code, Span::new(file, at..at + token_length(rest)), message);
        let Some(blank) = blank_length(rest) else {
            return Err(error(Code::Unclosed, "this comment never ends".into()).hint("close it with `*/`"));
        };
        if blank > 0 && rest.as_bytes()[0].is_ascii_whitespace() {
            prepared.push_str(&rest[..blank]);
            continue;
        }
        if blank > 0 {
            divisions.extend((dialect == Dialect::Apt && looks_like_division(&prepared, &rest[..blank])).then_some(at));
            prepared
                .extend(rest[..blank].bytes().map(|byte| if b"\t\n\r".contains(&byte) { byte as char } else { ' ' }));
            continue;
        }
        let token = &rest[..token_length(rest)];
        let starts_line = prepared[previous_end..].contains(['\n', '\r']);
        if dialect == Dialect::Apt && starts_line && ends_statement(previous, token, &closers) {
            statement_ends.push(at - 1);
        }
        prepared.push_str(token);
        (previous, previous_end) = ([previous[1], token], prepared.len());
        // `c ? a : b` nests between `?` and `:`.
        match token {
            "(" => closers.push(")"),
            "[" => closers.push("]"),
            "{" => closers.push("}"),
            "?" => closers.push(":"),
            "<<<" => closers.push(">>>"),
            _ if closers.last() == Some(&token) => drop(closers.pop()),
            _ => {}
        }
        if closers.len() > limits::NESTING {
            return Err(error(Code::Limit, format!("brackets are nested more than {} deep", limits::NESTING))
                .hint("name the inner parts with variables or functions"));
        }
        if token.len() > limits::WORD && !token.starts_with(['"', '\'']) {
            return Err(error(Code::Limit, format!("a name or number has at most {} characters", limits::WORD)));
        }
        *tokens_left = tokens_left.checked_sub(1).ok_or_else(|| {
            error(Code::Limit, format!("a program has at most {} tokens", limits::TOKENS))
                .hint("keep large tables in data files, and `read` them")
        })?;
    }
    Ok(Prepared { text: prepared, statement_ends, divisions })
}

/// The length of the blanks or the comment that `text` starts with. A comment that never ends has none.
fn blank_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'/', b'/', ..] => text.find(['\n', '\r']).or(Some(text.len())),
        [b'/', b'*', ..] => text[2..].find("*/").map(|inside| inside + 4),
        [0x80..=0xff, ..] => Some(UNUSUAL_BLANKS.into_iter().find(|blank| text.starts_with(blank)).map_or(0, str::len)),
        bytes => Some(bytes.iter().take_while(|byte| byte.is_ascii_whitespace()).count()),
    }
}

/// The length of the word, quotation or sign that `text` starts with.
pub fn token_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    match bytes {
        [] => 0,
        [quote @ (b'"' | b'\''), ..] => {
            let mut escaped = false;
            let end = bytes[1..].iter().position(|byte| {
                let ends = matches!(byte, b'\n' | b'\r') || byte == quote && !escaped;
                escaped = *byte == b'\\' && !escaped;
                ends
            });
            end.map_or(bytes.len(), |end| end + 1 + usize::from(bytes[end + 1] == *quote))
        }
        [b'<', b'<', b'<', ..] | [b'>', b'>', b'>', ..] => 3,
        [b'+', b'+', ..] | [b'-', b'-' | b'>', ..] | [b'=', b'=', ..] => 2,
        [0x80..=0xff, ..] => text.chars().next().map_or(0, char::len_utf8),
        _ => bytes.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count().max(1),
    }
}
