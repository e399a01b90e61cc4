//! Inlay hints: the types and shapes that a declaration leaves out.

use std::collections::HashMap;

use lsp_types::{InlayHint, InlayHintKind, InlayHintLabel, Range};

use crate::apt;
use crate::lsp::files::File;
use crate::lsp::outline::{Symbol, SymbolKind};
use crate::lsp::workspace::Cursor;
use crate::sema::Meaning;

/// A generic function can have an instance for every type.
const MOST_TYPES: usize = 3;

pub fn within(Cursor { program, file, .. }: &Cursor, range: Range) -> Vec<InlayHint> {
    let Some((survey, whole)) = program.survey().zip(program.span_of(file, &(0..0))) else { return Vec::new() };
    let mut instances: HashMap<_, Vec<_>> = HashMap::new();
    for (span, meaning) in survey.declarations.iter().filter(|(span, _)| span.file == whole.file) {
        instances.entry(span.range()).or_default().push(meaning);
    }
    let variables = file.outline.names.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Variable);
    let hints = variables.filter_map(|variable| hint(file, variable, instances.get(&variable.name_range)?));
    let mut hints: Vec<_> = hints.filter(|hint| (range.start..=range.end).contains(&hint.position)).collect();
    hints.sort_by_key(|hint| hint.position);
    hints
}

pub fn is_inferred(symbol: &Symbol) -> bool {
    symbol.heading.strip_prefix("var ") == Some(&symbol.name)
}

/// `Double[n, 3]`
pub fn sized_type(element: &str, sizes: &[String]) -> String {
    if sizes.is_empty() { element.to_owned() } else { format!("{element}[{}]", sizes.join(", ")) }
}

/// A type stands before the name, where it would be written. The shape of a declared type follows the name.
fn hint(file: &File, variable: &Symbol, instances: &[&Meaning]) -> Option<InlayHint> {
    let is_before = is_inferred(variable);
    let label = if is_before { types(instances) } else { shape(variable, instances)? };
    let next = file.outline.words_from(variable.name_range.end).first();
    // Nearly every loop counts in `Int`.
    if label == "Int" && next.is_some_and(|word| file.spelling(word) == "in") {
        return None;
    }
    Some(InlayHint {
        position: file.lines.position(if is_before { variable.name_range.start } else { variable.name_range.end }),
        label: InlayHintLabel::String(label),
        kind: Some(InlayHintKind::TYPE),
        padding_left: Some(!is_before),
        padding_right: Some(is_before),
        text_edits: None,
        tooltip: None,
        data: None,
    })
}

/// One for each element type and rank, with the sizes on which its instances agree.
fn types(instances: &[&Meaning]) -> String {
    let mut merged: Vec<(&str, Vec<String>)> = Vec::new();
    for Meaning { element, sizes, .. } in instances {
        match merged.iter_mut().find(|(known, shared)| known == element && shared.len() == sizes.len()) {
            Some((_, shared)) => {
                let differing = shared.iter_mut().zip(sizes).filter(|(shared, own)| shared != own);
                differing.for_each(|(shared, _)| *shared = "_".to_owned());
            }
            None => merged.push((element, sizes.clone())),
        }
    }
    let shown = merged.iter().take(MOST_TYPES).map(|(element, sizes)| sized_type(element, sizes));
    shown.chain((merged.len() > MOST_TYPES).then(|| "..".to_owned())).collect::<Vec<_>>().join(" | ")
}

/// The extents on which all instances agree, if the declared type leaves any open and any is known.
fn shape(variable: &Symbol, instances: &[&Meaning]) -> Option<String> {
    let ty = variable.heading.strip_prefix("var ")?;
    let is_open = ty.starts_with('[') || ty.split(['[', ',', ']']).any(|size| size.trim() == "_");
    let first = &instances.first()?.shape;
    let is_shared = |axis: usize| instances.iter().all(|other| other.shape.get(axis) == first.get(axis));
    let shared: Vec<_> = first.iter().enumerate().map(|(axis, extent)| extent.filter(|_| is_shared(axis))).collect();
    (is_open && shared.iter().any(Option::is_some)).then(|| apt::show_shape(&shared))
}
