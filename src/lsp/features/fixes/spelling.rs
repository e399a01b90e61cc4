//! Mends misspelt names, types and keywords.

use super::Fix;
use crate::diagnostic::Diagnostic;
use crate::lsp::workspace::Cursor;
use crate::syntax::lexer::Kind;

pub fn fixes(Cursor { program, file, .. }: &Cursor, diagnostic: &Diagnostic) -> Option<Vec<Fix>> {
    let (meant, span) = (diagnostic.replacement()?, diagnostic.span.range());
    let word = file.outline.word_at(span.start).filter(|word| word.range == span && word.kind == Kind::Name)?;
    let mut fixes = vec![Fix { title: format!("Change to `{meant}`"), edits: vec![(span.clone(), meant.to_owned())] }];
    // An unknown variable is reported once for each function, however often it stands there.
    if let Some(function) = file.outline.function_at(span.start) {
        let alike = program.unknown(file).filter(|other| {
            other.role == word.role
                && file.spelling(other) == file.spelling(word)
                && function.extent.contains(&other.range.start)
        });
        let edits: Vec<_> = alike.map(|other| (other.range.clone(), meant.to_owned())).collect();
        if edits.len() > 1 {
            fixes.push(Fix { title: format!("Change all {} in `{}` to `{meant}`", edits.len(), function.name), edits });
        }
    }
    Some(fixes)
}
