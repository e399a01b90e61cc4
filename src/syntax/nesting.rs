//! Refuses deep nesting before the recursive parser meets it.

use crate::diagnostic::{Code, Diagnostic};
use crate::limits;
use crate::source::Span;

pub fn check(file: u32, text: &str) -> Result<(), Diagnostic> {
    let bytes = text.as_bytes();
    // Each entry is the character that will close it: `c ? a : b` nests between `?` and `:`.
    let mut open = Vec::new();
    let mut at = 0;
    while at < bytes.len() {
        let until = |end: &str| text[at + 2..].find(end).map_or(bytes.len(), |found| at + 1 + found + end.len());
        match (bytes[at], bytes.get(at + 1)) {
            (b'/', Some(b'/')) => at = until("\n"),
            (b'/', Some(b'*')) => at = until("*/"),
            (quote @ (b'"' | b'\''), _) => {
                at += 1;
                while at < bytes.len() && bytes[at] != quote && bytes[at] != b'\n' {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
            }
            (b'(', _) => open.push(b')'),
            (b'[', _) => open.push(b']'),
            (b'{', _) => open.push(b'}'),
            (b'?', _) => open.push(b':'),
            (b'<', _) if bytes[at..].starts_with(b"<<<") => {
                open.push(b'>');
                at += 2;
            }
            (b'>', _) if !bytes[at..].starts_with(b">>>") => {}
            (closer, _) if open.last() == Some(&closer) => drop(open.pop()),
            _ => {}
        }
        if open.len() > limits::NESTING {
            let message = format!("brackets are nested more than {} deep", limits::NESTING);
            return Err(Diagnostic::error(Code::Limit, Span::new(file, at..at + 1), message)
                .hint("name the inner parts with variables or functions"));
        }
        at += 1;
    }
    Ok(())
}
