//! Quick fixes, in the form that the client takes.

mod missing_var;
mod semicolons;
mod spelling;

use std::collections::HashSet;
use std::ops::Range;

use lsp_types::{CodeAction, CodeActionKind, CodeActionOrCommand, Command, TextEdit, WorkspaceEdit};
use serde_json::json;

use super::diagnostics::convert;
use crate::diagnostic::Diagnostic;
use crate::lsp::capabilities::Client;
use crate::lsp::workspace::Cursor;

/// Its argument is an edit.
pub const COMMAND: &str = "aptc.applyFix";

struct Fix {
    title: String,
    edits: Vec<(Range<usize>, String)>,
}

/// The fixes on the lines of `range`. The first for each diagnostic is the likeliest.
pub fn actions(cursor: &Cursor, range: lsp_types::Range, client: &Client) -> Vec<CodeActionOrCommand> {
    let Cursor { program, file, .. } = cursor;
    let is_near = |offset: usize| (range.start.line..=range.end.line).contains(&file.lines.position(offset).line);
    let is_own =
        |diagnostic: &&Diagnostic| program.file_of(diagnostic.span).is_some_and(|own| own.identity == file.identity);
    let (mut actions, mut seen) = (Vec::new(), HashSet::new());
    for diagnostic in program.checked().into_iter().flat_map(|checked| &checked.diagnostics).filter(is_own) {
        let mut fixes = semicolons::fixes(file, diagnostic, is_near);
        if is_near(diagnostic.span.range().start) {
            fixes.extend(spelling::fixes(cursor, diagnostic).into_iter().flatten());
            fixes.extend(missing_var::fix(cursor, diagnostic));
        }
        // One mistake can cause several diagnostics.
        fixes.retain(|fix| seen.insert(fix.edits.clone()));
        let numbered = fixes.into_iter().enumerate();
        actions.extend(numbered.filter_map(|(position, fix)| action(cursor, diagnostic, fix, position == 0, client)));
    }
    actions
}

fn action(
    Cursor { program, file, .. }: &Cursor,
    diagnostic: &Diagnostic,
    Fix { title, edits }: Fix,
    is_preferred: bool,
    client: &Client,
) -> Option<CodeActionOrCommand> {
    let edits = edits.into_iter().map(|(range, text)| TextEdit::new(file.lines.range(&range), text));
    let edit = WorkspaceEdit::new([(file.uri.clone(), edits.collect())].into());
    if !client.has_action_literals {
        let command = Command::new(title, COMMAND.to_owned(), Some(vec![json!(edit)]));
        return client.takes_fixes_as_commands().then(|| command.into());
    }
    Some(CodeActionOrCommand::CodeAction(CodeAction {
        title,
        kind: Some(CodeActionKind::QUICKFIX),
        diagnostics: Some(vec![convert(diagnostic, file, program, client)]),
        edit: Some(edit),
        is_preferred: client.has_preferred_actions.then_some(is_preferred),
        ..Default::default()
    }))
}
