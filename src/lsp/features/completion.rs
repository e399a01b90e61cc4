//! What can be written at the cursor. The editor filters by what has been typed.

use std::collections::HashSet;
use std::path::Path;

use lsp_types::{CompletionItem, CompletionItemKind as Icon, Documentation, InsertTextFormat};

use super::{markdown, predefined};
use crate::lsp::outline::{Outline, Role, Symbol, SymbolKind};
use crate::lsp::program::Definition;
use crate::lsp::workspace::Cursor;
use crate::sema::builtin;
use crate::source::{Dialect, is_program};
use crate::syntax::ast::FunctionKind;
use crate::syntax::lexer::Kind;
use crate::syntax::words;

pub fn complete(cursor: &Cursor, has_snippets: bool) -> Vec<CompletionItem> {
    // With a name under the cursor, the outline tells what a name is in this place.
    let (before, after) = cursor.file.text.split_at(cursor.offset);
    let text = format!("{before}_{after}");
    let outline = Outline::of(&text, Dialect::of(&cursor.file.path));
    let Some(word) = outline.word_at(cursor.offset + 1).filter(|word| word.range.contains(&cursor.offset)) else {
        return Vec::new();
    };
    let previous = outline.words.iter().rfind(|other| other.range.end <= word.range.start);
    let is_in_initialiser = outline.names.symbols.iter().any(|symbol| symbol.extent.contains(&cursor.offset));
    let mut items = match (word.role, word.kind) {
        (Role::Include, _) => includable(cursor, &before[word.range.start + 1..]),
        (_, Kind::Number | Kind::Quotation) | (Role::Declaration(_) | Role::Module, _) => Vec::new(),
        // A `/` asks for the files in a folder, and in a division for nothing.
        _ if before.ends_with(['/', '"']) || previous.is_none() => Vec::new(),
        (Role::Type, _) => types(),
        _ if !is_in_initialiser => keywords(words::DECLARATION_KEYWORDS).collect(),
        _ => names(cursor, &outline, has_snippets && word.role != Role::Call),
    };
    for (position, item) in items.iter_mut().enumerate() {
        item.sort_text = Some(format!("{position:06}"));
    }
    items
}

fn item(label: &str, icon: Icon, detail: Option<String>, meaning: String) -> CompletionItem {
    let documentation = (!meaning.is_empty()).then(|| Documentation::MarkupContent(markdown(meaning)));
    CompletionItem { label: label.to_owned(), kind: Some(icon), detail, documentation, ..Default::default() }
}

fn keywords(words: &[&str]) -> impl Iterator<Item = CompletionItem> {
    words.iter().map(|word| {
        let kind = FunctionKind::ALL.into_iter().find(|kind| kind.keyword() == *word);
        item(word, Icon::KEYWORD, None, kind.map_or("", predefined::kind_meaning).to_owned())
    })
}

fn types() -> Vec<CompletionItem> {
    let names = words::element_names().chain(["Void"]);
    names.map(|name| item(name, Icon::STRUCT, None, predefined::type_meaning(name).unwrap_or_default())).collect()
}

/// The programs and folders in the folder that `typed` has got to.
fn includable(Cursor { program, file, .. }: &Cursor, typed: &str) -> Vec<CompletionItem> {
    let folder = typed.rsplit_once('/').map_or("", |(folder, _)| folder);
    let folders = [&program.root().path, &file.path].map(|path| path.with_file_name("").join(folder));
    let paths = folders.iter().map(Path::new).flat_map(Path::read_dir).flatten().flatten().map(|entry| entry.path());
    let mut items: Vec<_> = paths
        .filter(|path| path.is_dir() || is_program(path) && *path != file.path)
        .filter_map(|path| match path.is_dir() {
            true => Some(item(path.file_name()?.to_str()?, Icon::FOLDER, None, String::new())),
            false => Some(item(path.file_stem()?.to_str()?, Icon::FILE, None, String::new())),
        })
        .filter(|item| !item.label.starts_with('.'))
        .collect();
    items.sort_by(|left, right| left.label.cmp(&right.label));
    items.dedup();
    items
}

fn indices(function: &Symbol, outline: &Outline) -> Vec<String> {
    let numbered = |count: usize| (0..count).map(|number| format!("INDEX{number}")).collect();
    let is_own =
        |symbol: &&Symbol| symbol.kind == SymbolKind::Parameter && function.extent.contains(&symbol.extent.start);
    let ranks = outline.names.symbols.iter().filter(is_own).map(|parameter| parameter.rank);
    match function.kind {
        SymbolKind::Function(FunctionKind::Stencil) => numbered(ranks.fold(function.rank, usize::max)),
        SymbolKind::Function(FunctionKind::Dp) => numbered(function.rank + 1),
        SymbolKind::Function(kind) if kind.iterates() => vec!["INDEX".to_owned()],
        _ => Vec::new(),
    }
}

fn declared(symbol: &Symbol, meaning: String, with_brackets: bool) -> CompletionItem {
    let (icon, brackets) = match symbol.kind {
        SymbolKind::Function(FunctionKind::Seq) => (Icon::FUNCTION, "($1)"),
        SymbolKind::Function(FunctionKind::Dp) => (Icon::FUNCTION, "<<<${1:steps}>>>($2)"),
        SymbolKind::Function(_) => (Icon::FUNCTION, "<<<>>>($1)"),
        SymbolKind::Constant => (Icon::CONSTANT, ""),
        _ => (Icon::VARIABLE, ""),
    };
    let item = item(&symbol.name, icon, Some(symbol.heading.clone()), meaning);
    if with_brackets && !brackets.is_empty() { followed_by(item, brackets) } else { item }
}

fn followed_by(item: CompletionItem, snippet: &str) -> CompletionItem {
    let insert_text = Some(format!("{}{snippet}", item.label));
    CompletionItem { insert_text, insert_text_format: Some(InsertTextFormat::SNIPPET), ..item }
}

/// The nearest first: locals, indices, globals and functions, predefined functions, keywords.
fn names(Cursor { program, offset, .. }: &Cursor, outline: &Outline, with_brackets: bool) -> Vec<CompletionItem> {
    let is_visible = |symbol: &&Symbol| symbol.scope.as_ref().is_some_and(|scope| scope.contains(offset));
    let locals =
        outline.names.symbols.iter().rev().filter(is_visible).map(|local| declared(local, String::new(), false));
    let indices = outline.function_at(*offset).into_iter().flat_map(|function| indices(function, outline));
    let indices = indices.map(|index| item(&index, Icon::VARIABLE, Some(format!("Int {index}")), String::new()));
    let all =
        program.files.iter().flat_map(|file| (0..file.outline.names.symbols.len()).map(|id| Definition { file, id }));
    let top_level = all.filter(|definition| definition.symbol().scope.is_none());
    let top_level =
        top_level.map(|definition| declared(definition.symbol(), definition.documentation(), with_brackets));
    let predefined = builtin::names().filter_map(|name| {
        let function = predefined::function(name)?;
        let item = item(name, Icon::FUNCTION, Some(function.heading), function.meaning.to_owned());
        Some(if with_brackets { followed_by(item, "($1)") } else { item })
    });
    let keywords = keywords(words::STATEMENT_KEYWORDS).chain(keywords(words::EXPRESSION_KEYWORDS));
    // Functions and variables have separate names, and within each the first hides the rest.
    let mut seen = HashSet::new();
    let items = locals.chain(indices).chain(top_level).chain(predefined).chain(keywords);
    items.filter(|item| seen.insert((item.label.clone(), item.kind == Some(Icon::FUNCTION)))).collect()
}
