//! Semantic tokens.

use lsp_types::{Position, Range, SemanticToken, SemanticTokens};

use crate::lsp::outline::{Role, SymbolKind, Word};
use crate::lsp::workspace::Cursor;
use crate::syntax::lexer::Kind;

pub const TYPES: [&str; 11] = [
    "keyword",
    "comment",
    "string",
    "number",
    "operator",
    "namespace",
    "type",
    "function",
    "parameter",
    "variable",
    "typeParameter",
];
pub const MODIFIERS: [&str; 4] = ["declaration", "readonly", "static", "defaultLibrary"];

const DECLARATION: u32 = 1;
const READ_ONLY: u32 = 2;
const GLOBAL: u32 = 4;
const PREDEFINED: u32 = 8;

fn classify(Cursor { program, file, .. }: &Cursor, word: &Word) -> Option<(&'static str, u32)> {
    if let Some(definition) = program.definition(file, word) {
        let symbol = definition.symbol();
        let declares = if definition.is_at(file, word) { DECLARATION } else { 0 };
        let global = if symbol.scope.is_none() { GLOBAL } else { 0 };
        return Some(match symbol.kind {
            _ if definition.is_generic() => ("typeParameter", declares),
            SymbolKind::Function(_) => ("function", declares),
            SymbolKind::Parameter | SymbolKind::Result => ("parameter", declares),
            SymbolKind::Size => ("parameter", declares | READ_ONLY),
            SymbolKind::Variable => ("variable", declares | global),
            SymbolKind::Constant => ("variable", declares | global | READ_ONLY),
        });
    }
    Some(match (word.role, word.kind) {
        (Role::Keyword, _) | (_, Kind::Keyword) => ("keyword", 0),
        (Role::Module, _) => ("namespace", DECLARATION),
        (Role::Type, _) => ("type", PREDEFINED),
        (Role::Index, _) => ("variable", READ_ONLY | PREDEFINED),
        _ if program.names_function(word) => {
            ("function", if program.is_predefined(file, word) { PREDEFINED } else { 0 })
        }
        (_, Kind::Name) if program.is_predefined(file, word) => ("variable", READ_ONLY | PREDEFINED),
        (_, Kind::Name) => ("variable", 0),
        (_, Kind::Number) => ("number", 0),
        (_, Kind::Quotation | Kind::Format) => ("string", 0),
        (_, Kind::Operator | Kind::Colon | Kind::Step) => ("operator", 0),
        _ if matches!(file.spelling(word), "<<<" | ">>>") => ("operator", 0),
        _ => return None,
    })
}

pub fn tokens(cursor: &Cursor, within: Option<Range>) -> SemanticTokens {
    let file = &cursor.file;
    let within = within.map_or(0..file.text.len(), |range| file.lines.offsets(&file.text, range));
    let words = file.outline.words.iter().filter_map(|word| Some((word.range.clone(), classify(cursor, word)?)));
    // A token may not span lines.
    let comments = file.outline.comments.iter().flat_map(|comment| {
        let mut next = comment.start;
        file.text[comment.clone()].split(['\n', '\r']).map(move |line| {
            let start = next;
            next += line.len() + 1;
            (start..start + line.len(), ("comment", 0))
        })
    });
    let is_shown = |range: &std::ops::Range<usize>| range.start.max(within.start) < range.end.min(within.end);
    let mut coloured: Vec<_> = words.chain(comments).filter(|(range, _)| is_shown(range)).collect();
    coloured.sort_by_key(|(range, _)| range.start);
    let mut previous = Position::default();
    let data = coloured.into_iter().map(|(range, (name, modifiers))| {
        let Range { start, end } = file.lines.range(&range);
        let before = std::mem::replace(&mut previous, start);
        SemanticToken {
            delta_line: start.line - before.line,
            delta_start: start.character - if start.line == before.line { before.character } else { 0 },
            length: end.character - start.character,
            token_type: TYPES.iter().position(|&own| own == name).expect("the legend has every type") as u32,
            token_modifiers_bitset: modifiers,
        }
    });
    SemanticTokens { result_id: None, data: data.collect() }
}
