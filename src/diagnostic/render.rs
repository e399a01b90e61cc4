//! Diagnostics for a terminal, and as JSON.

use codespan_reporting::diagnostic::{self as codespan, Label};
use codespan_reporting::term::{self, termcolor::WriteColor};
use serde_json::{Value, json};

use super::{Diagnostic, Level};
use crate::source::{Sources, Span};

/// Longer source lines are not quoted, since the message would be lost in them.
const LONGEST_QUOTED_LINE: usize = 1000;

pub fn write_human(out: &mut impl WriteColor, diagnostic: &Diagnostic, sources: &Sources) -> std::io::Result<()> {
    let primary = Label::primary(diagnostic.span.file as usize, diagnostic.span.range());
    let mut labels = vec![primary.with_message(&diagnostic.label)];
    for (span, label) in &diagnostic.related {
        labels.push(Label::secondary(span.file as usize, span.range()).with_message(label));
    }
    let severity = match diagnostic.level {
        Level::Error => codespan::Severity::Error,
        Level::Warning => codespan::Severity::Warning,
    };
    let rendered = codespan::Diagnostic::new(severity)
        .with_code(diagnostic.code.as_str())
        .with_message(&diagnostic.message)
        .with_labels(labels)
        .with_notes(diagnostic.hint.iter().map(|hint| format!("hint: {hint}")).collect());
    let spans = diagnostic.related.iter().map(|(span, _)| *span).chain([diagnostic.span]);
    let mut ends = spans.flat_map(|span| [span, Span { start: span.end, ..span }]);
    let quoted = ends.all(|end| sources.line_text(end).len() <= LONGEST_QUOTED_LINE);
    let display_style = if quoted { term::DisplayStyle::Rich } else { term::DisplayStyle::Medium };
    let config = term::Config { display_style, ..term::Config::default() };
    term::emit_to_write_style(out, &config, sources.files(), &rendered).map_err(std::io::Error::other)
}

pub fn to_json(diagnostic: &Diagnostic, sources: &Sources) -> Value {
    let label = |span: Span, message: &str, primary: bool| {
        json!({
            "file": sources.name(span.file),
            "start": sources.position(span.file, span.start),
            "end": sources.position(span.file, span.end),
            "message": message,
            "primary": primary,
        })
    };
    let mut labels = vec![label(diagnostic.span, &diagnostic.label, true)];
    labels.extend(diagnostic.related.iter().map(|(span, message)| label(*span, message, false)));
    let position = sources.position(diagnostic.span.file, diagnostic.span.start);
    json!({
        "severity": diagnostic.level,
        "code": diagnostic.code.as_str(),
        "message": diagnostic.message,
        "file": sources.name(diagnostic.span.file),
        "line": position.line,
        "column": position.column,
        "labels": labels,
        "hint": diagnostic.hint,
    })
}
