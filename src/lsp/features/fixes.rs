//! Quick fixes for misspelt names, types and keywords.

use std::ops::Range;

use lsp_types::{CodeAction, CodeActionKind, TextEdit, WorkspaceEdit};

use super::diagnostics::convert;
use crate::diagnostic::Diagnostic;
use crate::lsp::workspace::Cursor;
use crate::syntax::lexer::Kind;

/// The fixes on the lines of `range`.
pub fn within(cursor: &Cursor, range: lsp_types::Range) -> Vec<CodeAction> {
    let Cursor { program, file, .. } = cursor;
    let is_near = |diagnostic: &&Diagnostic| {
        program.file_of(diagnostic.span).is_some_and(|own| own.identity == file.identity)
            && (range.start.line..=range.end.line).contains(&file.lines.position(diagnostic.span.range().start).line)
    };
    let diagnostics = program.checked().into_iter().flat_map(|checked| &checked.diagnostics);
    diagnostics.filter(is_near).filter_map(|diagnostic| fixes(cursor, diagnostic)).flatten().collect()
}

fn fixes(Cursor { program, file, .. }: &Cursor, diagnostic: &Diagnostic) -> Option<Vec<CodeAction>> {
    let (meant, span) = (diagnostic.replacement()?, diagnostic.span.range());
    let word = file.outline.word_at(span.start).filter(|word| word.range == span && word.kind == Kind::Name)?;
    let action = |title: String, ranges: &[Range<usize>]| {
        let edits = ranges.iter().map(|range| TextEdit::new(file.lines.range(range), meant.to_owned()));
        CodeAction {
            title,
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![convert(diagnostic, file, program)]),
            edit: Some(WorkspaceEdit::new([(file.uri.clone(), edits.collect())].into())),
            is_preferred: Some(ranges.len() == 1),
            ..Default::default()
        }
    };
    let mut actions = vec![action(format!("Change to `{meant}`"), std::slice::from_ref(&span))];
    // An unknown variable is reported once for each function, however often it stands there.
    if let Some(function) = file.outline.function_at(span.start) {
        let alike = program.unknown(file).filter(|other| {
            other.role == word.role
                && file.spelling(other) == file.spelling(word)
                && function.extent.contains(&other.range.start)
        });
        let ranges: Vec<_> = alike.map(|other| other.range.clone()).collect();
        if ranges.len() > 1 {
            actions.push(action(format!("Change all {} in `{}` to `{meant}`", ranges.len(), function.name), &ranges));
        }
    }
    Some(actions)
}
