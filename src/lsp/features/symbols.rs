//! The declarations of a file, and of the workspace.

use std::collections::BTreeMap;

use lsp_types::{DocumentSymbol, DocumentSymbolResponse, SymbolInformation};

use crate::lsp::capabilities::Client;
use crate::lsp::files::File;
use crate::lsp::outline::{Symbol, SymbolKind};
use crate::lsp::workspace::Workspace;

fn kind(symbol: &Symbol) -> lsp_types::SymbolKind {
    match symbol.kind {
        SymbolKind::Function(_) => lsp_types::SymbolKind::FUNCTION,
        SymbolKind::Constant | SymbolKind::Size => lsp_types::SymbolKind::CONSTANT,
        SymbolKind::Variable | SymbolKind::Parameter | SymbolKind::Result => lsp_types::SymbolKind::VARIABLE,
    }
}

fn top_level(file: &File) -> impl Iterator<Item = (usize, &Symbol)> {
    file.outline.names.symbols.iter().enumerate().filter(|(_, symbol)| symbol.scope.is_none())
}

#[expect(deprecated, reason = "the protocol's type still has the field")]
fn flat(file: &File, symbol: &Symbol) -> SymbolInformation {
    let (name, location) = (symbol.name.clone(), file.location(&symbol.extent));
    SymbolInformation { name, kind: kind(symbol), location, tags: None, deprecated: None, container_name: None }
}

#[expect(deprecated, reason = "the protocol's type still has the field")]
fn nested(file: &File, symbol: &Symbol, children: Vec<DocumentSymbol>) -> DocumentSymbol {
    DocumentSymbol {
        name: symbol.name.clone(),
        detail: Some(symbol.heading.clone()),
        kind: kind(symbol),
        range: file.lines.range(&symbol.extent),
        selection_range: file.lines.range(&symbol.name_range),
        children: Some(children),
        tags: None,
        deprecated: None,
    }
}

pub fn of_document(file: &File, client: &Client) -> DocumentSymbolResponse {
    if !client.nests_symbols {
        return DocumentSymbolResponse::Flat(top_level(file).map(|(_, symbol)| flat(file, symbol)).collect());
    }
    let generic =
        if client.has_all_symbol_kinds { lsp_types::SymbolKind::TYPE_PARAMETER } else { lsp_types::SymbolKind::CLASS };
    let with_members = |(id, symbol): (usize, &Symbol)| {
        let generics = file.outline.generics_at(symbol.name_range.start);
        let generics = generics.map(|name| DocumentSymbol { kind: generic, ..nested(file, name, Vec::new()) });
        let members = file.outline.names.members(id).map(|member| nested(file, member, Vec::new()));
        nested(file, symbol, generics.chain(members).collect())
    };
    DocumentSymbolResponse::Nested(top_level(file).map(with_members).collect())
}

/// The functions and globals whose names have the letters of `query` in that order, in either case.
pub fn of_workspace(workspace: &mut Workspace, query: &str) -> Vec<SymbolInformation> {
    let matches = |symbol: &Symbol| {
        let mut letters = symbol.name.chars();
        query.chars().all(|wanted| letters.any(|letter| letter.eq_ignore_ascii_case(&wanted)))
    };
    let programs = workspace.search();
    let files: BTreeMap<_, _> =
        programs.iter().flat_map(|program| &program.files).map(|file| (&file.identity, file)).collect();
    let symbols = files.into_values().flat_map(|file| top_level(file).map(move |(_, symbol)| (file, symbol)));
    symbols.filter(|(_, symbol)| matches(symbol)).map(|(file, symbol)| flat(file, symbol)).collect()
}
