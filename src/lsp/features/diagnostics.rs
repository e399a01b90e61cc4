//! The errors and warnings of `aptc check`.

use std::collections::{BTreeMap, HashSet};

use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, PublishDiagnosticsParams};

use crate::diagnostic::{Code, Diagnostic, Level};
use crate::lsp::capabilities::Client;
use crate::lsp::files::File;
use crate::lsp::program::Program;
use crate::lsp::workspace::Workspace;
use crate::source::Span;

pub fn convert(diagnostic: &Diagnostic, file: &File, program: &Program, client: &Client) -> lsp_types::Diagnostic {
    let labelled = Some((diagnostic.span, diagnostic.label.clone())).filter(|(_, label)| !label.is_empty());
    let hinted = diagnostic.hint.iter().map(|hint| (diagnostic.span, format!("hint: {hint}")));
    let related = labelled.into_iter().chain(diagnostic.related.iter().cloned()).chain(hinted);
    let related = related.filter_map(|(span, message)| {
        Some(DiagnosticRelatedInformation { location: program.file_of(span)?.location(&span.range()), message })
    });
    let message = match &diagnostic.hint {
        Some(hint) if !client.has_related_information => format!("{}\nhint: {hint}", diagnostic.message),
        _ => diagnostic.message.clone(),
    };
    lsp_types::Diagnostic {
        range: file.lines.range(&diagnostic.span.range()),
        severity: Some(match diagnostic.level {
            Level::Error => DiagnosticSeverity::ERROR,
            Level::Warning => DiagnosticSeverity::WARNING,
        }),
        code: Some(NumberOrString::String(diagnostic.code.as_str().to_owned())),
        source: Some("aptc".to_owned()),
        message,
        related_information: client.has_related_information.then(|| related.collect()),
        ..Default::default()
    }
}

fn of_program<'a>(program: &'a Program, client: &Client) -> Vec<(&'a File, lsp_types::Diagnostic)> {
    let placed = |diagnostic: &Diagnostic| {
        let file = &**program.file_of(diagnostic.span)?;
        Some((file, convert(diagnostic, file, program, client)))
    };
    match program.checked() {
        Ok(checked) => checked.diagnostics.iter().filter_map(placed).collect(),
        Err(reason) => {
            let refusal = Diagnostic::error(Code::Limit, Span::default(), reason);
            vec![(program.root(), convert(&refusal, program.root(), program, client))]
        }
    }
}

/// What the client shows, by URI.
#[derive(Default)]
pub struct Published(BTreeMap<String, PublishDiagnosticsParams>);

impl Published {
    /// Gives what must be sent: for each file whose diagnostics or version have changed, all of them.
    pub fn update(&mut self, workspace: &Workspace, client: &Client) -> Vec<PublishDiagnosticsParams> {
        let empty = |file: &File| PublishDiagnosticsParams::new(file.uri.clone(), Vec::new(), file.version);
        let mut current: BTreeMap<_, _> =
            workspace.files.open.iter().map(|(uri, file)| (uri.clone(), empty(file))).collect();
        let mut seen = HashSet::new();
        for (file, diagnostic) in workspace.active.iter().flat_map(|program| of_program(program, client)) {
            // Two programs that include one file mostly say the same about it.
            if seen.insert((&file.identity, diagnostic.range, diagnostic.message.clone())) {
                current.entry(file.uri.to_string()).or_insert_with(|| empty(file)).diagnostics.push(diagnostic);
            }
        }
        let before = std::mem::replace(&mut self.0, current);
        let changed = self.0.iter().filter(|(uri, now)| before.get(*uri) != Some(now)).map(|(_, now)| now.clone());
        let gone = before.iter().filter(|(uri, _)| !self.0.contains_key(*uri));
        gone.map(|(_, old)| PublishDiagnosticsParams::new(old.uri.clone(), Vec::new(), None)).chain(changed).collect()
    }
}
