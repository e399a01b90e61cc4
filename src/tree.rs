//! A labelled tree, which is how `aptc dump` shows the AST and the APT: as text, JSON or DOT.

use std::fmt::Write as _;

use serde_json::json;

use crate::source::{Position, Sources, Span};

pub struct Tree {
    pub kind: &'static str,
    pub label: String,
    pub span: Option<Span>,
    pub detail: Option<Detail>,
    pub children: Vec<Tree>,
}

/// What a label says to people, as data for programs. A number that only the run knows is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Detail {
    HasCondition(bool),
    AdditionalArgumentCount(usize),
    MetaValue(Option<i64>),
    MetaList(Vec<Option<i64>>),
}

impl Tree {
    pub fn new(kind: &'static str, label: impl Into<String>, span: impl Into<Option<Span>>) -> Self {
        Self { kind, label: label.into(), span: span.into(), detail: None, children: Vec::new() }
    }

    pub fn detail(self, detail: Detail) -> Self {
        Self { detail: Some(detail), ..self }
    }

    pub fn with(mut self, children: impl IntoIterator<Item = Tree>) -> Self {
        self.children.extend(children);
        self
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        self.write_text(&mut text, 0);
        text
    }

    fn write_text(&self, text: &mut String, depth: usize) {
        let gap = if self.label.is_empty() { "" } else { " " };
        // A long sum is a deep tree, whose indentation alone would grow with the square of its length.
        const DEEPEST_INDENTED: usize = 40;
        text.extend(std::iter::repeat_n("  ", depth.min(DEEPEST_INDENTED)));
        if depth > DEEPEST_INDENTED {
            let _ = write!(text, "[depth {depth}] ");
        }
        let _ = writeln!(text, "{}{gap}{}", self.kind, self.label);
        self.children.iter().for_each(|child| child.write_text(text, depth + 1));
    }

    /// Written directly, since a tree of `serde_json` values takes ten times the memory of its text.
    pub fn to_json(&self, sources: &Sources) -> String {
        let mut text = String::new();
        self.write_json(&mut text, sources);
        text
    }

    fn write_json(&self, text: &mut String, sources: &Sources) {
        let _ = write!(text, r#"{{"kind":"{}","label":{},"#, self.kind, json!(self.label));
        if let Some(span) = self.span {
            let (file, Position { line, column }) = (sources.name(span.file), sources.position(span.file, span.start));
            let _ = write!(text, r#""span":{{"file":{},"line":{line},"column":{column}}},"#, json!(file));
        }
        let _ = match &self.detail {
            None => Ok(()),
            Some(Detail::HasCondition(has)) => write!(text, r#""hasCondition":{has},"#),
            Some(Detail::AdditionalArgumentCount(count)) => write!(text, r#""additionalArgumentCount":{count},"#),
            Some(Detail::MetaValue(value)) => write!(text, r#""type":"MetaValue","value":{},"#, json!(value)),
            Some(Detail::MetaList(values)) => write!(text, r#""type":"MetaList","value":{},"#, json!(values)),
        };
        text.push_str(r#""children":["#);
        for (position, child) in self.children.iter().enumerate() {
            text.push_str(if position == 0 { "" } else { "," });
            child.write_json(text, sources);
        }
        text.push_str("]}");
    }

    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph tree {\n  node [shape=box, fontname=\"monospace\"];\n");
        self.write_dot(&mut dot, &mut 0);
        dot + "}\n"
    }

    fn write_dot(&self, dot: &mut String, nodes: &mut usize) -> usize {
        let id = *nodes;
        *nodes += 1;
        // Graphviz refuses very long strings, and could not draw them.
        const LONGEST_LABEL: usize = 200;
        let cut = if self.label.chars().nth(LONGEST_LABEL).is_some() { "..." } else { "" };
        let label = format!("{:.LONGEST_LABEL$}{cut}", self.label)
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;");
        let _ = writeln!(dot, "  n{id} [label=\"{}\\n{label}\"];", self.kind);
        for child in &self.children {
            let child = child.write_dot(dot, nodes);
            let _ = writeln!(dot, "  n{id} -> n{child};");
        }
        id
    }
}
