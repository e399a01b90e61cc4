//! Errors and warnings about a program, as data.

mod code;
mod render;

use std::collections::HashSet;

pub use code::Code;
pub use render::{to_json, write_human};

use crate::limits;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub level: Level,
    pub code: Code,
    pub message: String,
    pub span: Span,
    /// What is written under `span`.
    pub label: String,
    pub related: Vec<(Span, String)>,
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn error(code: Code, span: Span, message: impl Into<String>) -> Self {
        let (label, related) = (String::new(), Vec::new());
        Self { level: Level::Error, code, message: message.into(), span, label, related, hint: None }
    }

    pub fn warning(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self { level: Level::Warning, ..Self::error(code, span, message) }
    }

    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// The word that a hint made by [`did_you_mean`] proposes.
    pub fn replacement(&self) -> Option<&str> {
        self.hint.as_deref()?.strip_prefix(PROPOSAL[0])?.strip_suffix(PROPOSAL[1])
    }
}

const PROPOSAL: [&str; 2] = ["did you mean `", "`?"];

pub fn did_you_mean(word: &str) -> String {
    PROPOSAL.join(word)
}

/// A function is checked once per argument shape, so the same message can arise many times; it is kept once.
#[derive(Debug, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    seen: HashSet<(Level, Code, Span)>,
    errors: usize,
}

impl Diagnostics {
    /// Users do not see the source of the standard library, so warnings about it and notes on it are left out.
    pub fn push(&mut self, mut diagnostic: Diagnostic) {
        if diagnostic.level == Level::Warning && diagnostic.span.is_in_library() {
            return;
        }
        diagnostic.related.retain(|(span, _)| !span.is_in_library());
        if self.is_full() || !self.seen.insert((diagnostic.level, diagnostic.code, diagnostic.span)) {
            return;
        }
        self.errors += usize::from(diagnostic.level == Level::Error);
        if self.is_full() {
            let message = format!("checking stops here, after {} errors", limits::ERRORS);
            diagnostic = Diagnostic::error(Code::Limit, diagnostic.span, message);
        }
        self.list.push(diagnostic);
    }

    pub fn is_full(&self) -> bool {
        self.errors > limits::ERRORS
    }

    pub fn has_error(&self, code: Code, span: Span) -> bool {
        self.seen.contains(&(Level::Error, code, span))
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    /// In source order.
    pub fn into_sorted(mut self) -> Vec<Diagnostic> {
        self.list.sort_by_key(|diagnostic| (diagnostic.span.file, diagnostic.span.start));
        self.list
    }
}

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_COMPARED: usize = 64;
    let tolerance = name.len().div_ceil(3).min(name.len().saturating_sub(1));
    let name = name.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| name.len() <= LONGEST_COMPARED && candidate.len().abs_diff(name.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// `1 argument`, `2 arguments`
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
