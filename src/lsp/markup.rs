//! Text for a client, in the format that it takes. The server's own prose has no marks but backticks and lists.

use lsp_types::{Documentation, MarkupContent, MarkupKind};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Markup {
    Plain,
    Markdown,
}

impl Markup {
    /// A client lists its formats with the one that it prefers first.
    pub fn preferred(formats: Option<&Value>) -> Self {
        let mut formats = formats.and_then(Value::as_array).into_iter().flatten();
        let known = formats.find_map(|format| match format.as_str()? {
            "markdown" => Some(Self::Markdown),
            "plaintext" => Some(Self::Plain),
            _ => None,
        });
        known.unwrap_or(Self::Plain)
    }

    pub fn code(self, text: &str) -> String {
        match self {
            Self::Plain => text.to_owned(),
            Self::Markdown => format!("```aptc\n{text}\n```"),
        }
    }

    pub fn content(self, text: String) -> MarkupContent {
        match self {
            Self::Plain => MarkupContent { kind: MarkupKind::PlainText, value: text.replace('`', "") },
            Self::Markdown => MarkupContent { kind: MarkupKind::Markdown, value: text },
        }
    }

    /// Plain text is a bare string, which every client takes.
    pub fn documentation(self, text: String) -> Option<Documentation> {
        (!text.is_empty()).then(|| match self {
            Self::Plain => Documentation::String(self.content(text).value),
            Self::Markdown => Documentation::MarkupContent(self.content(text)),
        })
    }
}
