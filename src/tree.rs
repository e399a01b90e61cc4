//! A labelled tree, which is how `aptc dump` shows the AST and the APT: as text, JSON or DOT.

use std::fmt::Write as _;

use serde_json::{Value, json};

use crate::source::{Sources, Span};

pub struct Tree {
    pub kind: &'static str,
    pub label: String,
    pub span: Option<Span>,
    pub children: Vec<Tree>,
}

impl Tree {
    pub fn new(kind: &'static str, label: impl Into<String>, span: impl Into<Option<Span>>) -> Self {
        Self { kind, label: label.into(), span: span.into(), children: Vec::new() }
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
        let _ = writeln!(text, "{:indent$}{}{gap}{}", "", self.kind, self.label, indent = 2 * depth);
        self.children.iter().for_each(|child| child.write_text(text, depth + 1));
    }

    pub fn to_json(&self, sources: &Sources) -> Value {
        let mut node = json!({ "kind": self.kind, "label": self.label });
        if let Some(span) = self.span {
            let position = sources.position(span.file, span.start);
            node["span"] = json!({ "file": sources.name(span.file), "line": position.line, "column": position.column });
        }
        node["children"] = self.children.iter().map(|child| child.to_json(sources)).collect();
        node
    }

    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph tree {\n  node [shape=box, fontname=\"monospace\"];\n");
        self.write_dot(&mut dot, &mut 0);
        dot + "}\n"
    }

    fn write_dot(&self, dot: &mut String, nodes: &mut usize) -> usize {
        let id = *nodes;
        *nodes += 1;
        let label = self.label.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let _ = writeln!(dot, "  n{id} [label=\"{}\\n{label}\"];", self.kind);
        for child in &self.children {
            let child = child.write_dot(dot, nodes);
            let _ = writeln!(dot, "  n{id} -> n{child};");
        }
        id
    }
}
