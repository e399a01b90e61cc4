//! Removes the `;` after a statement.

use std::ops::Range;

use super::Fix;
use crate::diagnostic::{Code, Diagnostic};
use crate::lsp::files::File;
use crate::lsp::outline::{Role, Word};
use crate::syntax::lexer::Kind;

const BLANKS: [char; 2] = [' ', '\t'];

/// A file has one diagnostic for all its semicolons, so the fixes are offered at each of them.
pub fn fixes(file: &File, diagnostic: &Diagnostic, is_near: impl Fn(usize) -> bool) -> Vec<Fix> {
    if diagnostic.code != Code::Unexpected || !diagnostic.message.starts_with("statements end without") {
        return Vec::new();
    }
    let all = strays(file);
    let near: Vec<_> = all.iter().copied().filter(|word| is_near(word.range.start)).collect();
    let fix =
        |title: String, words: &[&Word]| Fix { title, edits: words.iter().map(|word| removal(file, word)).collect() };
    let here = (!near.is_empty()).then(|| fix("Remove `;`".to_owned(), &near));
    let has_others = !near.is_empty() && near.len() < all.len();
    here.into_iter()
        .chain(has_others.then(|| fix(format!("Remove all {} `;` in this file", all.len()), &all)))
        .collect()
}

/// Those outside brackets and the headers of loops.
fn strays(file: &File) -> Vec<&Word> {
    let (mut found, mut in_header, mut depth) = (Vec::new(), false, 0_usize);
    for word in &file.outline.words {
        match (file.spelling(word), word.role) {
            (";", _) => found.extend((!in_header && depth == 0).then_some(word)),
            ("for", Role::Boundary) => in_header = true,
            ("{", Role::Boundary) => (in_header, depth) = (false, 0),
            ("(" | "[", _) => depth += 1,
            (")" | "]", _) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    found
}

/// Between two statements a line break takes its place, since `x = a; (b, c) = f()` would become a call without one.
fn removal(file: &File, word: &Word) -> (Range<usize>, String) {
    let (before, after) = (&file.text[..word.range.start], &file.text[word.range.end..]);
    let start = before.trim_end_matches(BLANKS).len();
    let end = file.text.len() - after.trim_start_matches(BLANKS).len();
    let next = file.outline.words_from(word.range.end).first();
    let is_on_line = |next: &&Word| !file.text[word.range.end..next.range.start].contains(['\n', '\r']);
    let has_successor =
        next.filter(is_on_line).is_some_and(|next| next.kind != Kind::Separator && file.spelling(next) != "}");
    let starts_line = before[..start].ends_with(['\n', '\r']);
    match (starts_line, has_successor) {
        (true, true) => (word.range.start..end, String::new()),
        (_, false) => (start..word.range.end, String::new()),
        (false, true) => {
            let line = &before[before.rfind(['\n', '\r']).map_or(0, |at| at + 1)..];
            let indentation = &line[..line.len() - line.trim_start_matches(BLANKS).len()];
            let is_crlf = file.text.split_inclusive('\n').next().is_some_and(|first| first.ends_with("\r\n"));
            (start..end, format!("{}{indentation}", if is_crlf { "\r\n" } else { "\n" }))
        }
    }
}
