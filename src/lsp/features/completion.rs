//! What can be written at the cursor. The editor filters by what has been typed.

use std::collections::HashSet;
use std::path::Path;

use lsp_types::{CompletionItem, CompletionItemKind as Icon, Documentation, InsertTextFormat};

use super::predefined;
use crate::lsp::capabilities::Client;
use crate::lsp::outline::{Outline, Role, Symbol, SymbolKind, Word};
use crate::lsp::program::Definition;
use crate::lsp::workspace::Cursor;
use crate::source::{Dialect, is_program};
use crate::syntax::ast::FunctionKind;
use crate::syntax::lexer::Kind;
use crate::syntax::words;

/// What is written after the name of a function.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Brackets {
    None,
    Value,
    /// After the `=` of an assignment, where a pattern may write into the target.
    Target,
}

pub fn complete(cursor: &Cursor, client: &Client) -> Vec<CompletionItem> {
    // With a name under the cursor, the outline tells what a name is in this place.
    let (before, after) = cursor.file.text.split_at(cursor.offset);
    let text = format!("{before}_{after}");
    let outline = Outline::of(&text, Dialect::of(&cursor.file.path));
    let Some(word) = outline.word_at(cursor.offset + 1).filter(|word| word.range.contains(&cursor.offset)) else {
        return Vec::new();
    };
    let previous = outline.words.iter().rfind(|other| other.range.end <= word.range.start);
    let is_in_initialiser = outline.names.symbols.iter().any(|symbol| symbol.extent.contains(&cursor.offset));
    let previous = previous.map(|previous| &text[previous.range.clone()]);
    let is_initialised =
        |symbol: &Symbol| symbol.kind == SymbolKind::Variable && symbol.extent.contains(&cursor.offset);
    let mut items = match (word.role, word.kind) {
        (Role::Include, _) => includable(cursor, &before[word.range.start + 1..]),
        // A name that is new so far may be the start of a constant or of an earlier size.
        (Role::Declaration(id), _) if outline.symbol(id).kind == SymbolKind::Size => {
            names(cursor, &outline, Brackets::None)
        }
        (_, Kind::Number | Kind::Quotation) | (Role::Declaration(_) | Role::Module, _) => Vec::new(),
        // A `/` asks for the files in a folder, and in a division for nothing.
        _ if before.ends_with(['/', '"']) || previous.is_none() => Vec::new(),
        (Role::Type | Role::Generic(_), _) => types(&outline, word, previous),
        _ if !is_in_initialiser => keywords(words::DECLARATION_KEYWORDS).collect(),
        _ if !client.has_snippets || cursor.program.names_function(word) => names(cursor, &outline, Brackets::None),
        _ if previous == Some("=") && !outline.names.symbols.iter().any(is_initialised) => {
            names(cursor, &outline, Brackets::Target)
        }
        _ => names(cursor, &outline, Brackets::Value),
    };
    for (position, item) in items.iter_mut().enumerate() {
        item.sort_text = Some(format!("{position:06}"));
        if let Some(Documentation::String(text)) = item.documentation.take() {
            item.documentation = client.completion_markup.documentation(text);
        }
        if !client.has_all_completion_kinds {
            item.kind = item.kind.map(early_icon);
        }
    }
    items
}

/// The nearest among the kinds that the protocol's first version has.
fn early_icon(icon: Icon) -> Icon {
    match icon {
        Icon::STRUCT | Icon::TYPE_PARAMETER => Icon::CLASS,
        Icon::CONSTANT => Icon::VALUE,
        Icon::FOLDER => Icon::FILE,
        other => other,
    }
}

fn item(label: &str, icon: Icon, detail: Option<String>, meaning: String) -> CompletionItem {
    let documentation = Some(Documentation::String(meaning));
    CompletionItem { label: label.to_owned(), kind: Some(icon), detail, documentation, ..Default::default() }
}

fn keywords(words: &[&str]) -> impl Iterator<Item = CompletionItem> {
    words.iter().map(|word| item(word, Icon::KEYWORD, None, predefined::keyword_meaning(word).unwrap_or("").to_owned()))
}

fn types(outline: &Outline, word: &Word, previous: Option<&str>) -> Vec<CompletionItem> {
    let generics = outline.generics_at(word.range.start);
    let generics = generics.map(|generic| item(&generic.name, Icon::TYPE_PARAMETER, None, String::new()));
    let names = words::element_names().chain(["Void"]);
    let names = names.map(|name| item(name, Icon::STRUCT, None, predefined::type_meaning(name).unwrap_or_default()));
    let starts_parameter = matches!(previous, Some("(" | ","));
    generics.chain(names).chain(keywords(&["inout"]).filter(|_| starts_parameter)).collect()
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

fn declared(symbol: &Symbol, meaning: String, wanted: Brackets) -> CompletionItem {
    let (icon, brackets) = match symbol.kind {
        SymbolKind::Function(FunctionKind::Seq) => (Icon::FUNCTION, "($1)"),
        SymbolKind::Function(FunctionKind::Dp) => (Icon::FUNCTION, "<<<${1:steps}>>>($2)"),
        SymbolKind::Function(kind) if kind.iterates() && wanted == Brackets::Value => (Icon::FUNCTION, "($1)"),
        SymbolKind::Function(_) => (Icon::FUNCTION, "<<<>>>($1)"),
        SymbolKind::Constant | SymbolKind::Size => (Icon::CONSTANT, ""),
        _ => (Icon::VARIABLE, ""),
    };
    let item = item(&symbol.name, icon, Some(symbol.heading.clone()), meaning);
    if wanted != Brackets::None && !brackets.is_empty() { followed_by(item, brackets) } else { item }
}

fn followed_by(item: CompletionItem, snippet: &str) -> CompletionItem {
    let insert_text = Some(format!("{}{snippet}", item.label));
    CompletionItem { insert_text, insert_text_format: Some(InsertTextFormat::SNIPPET), ..item }
}

/// The nearest first: locals, indices, globals and functions, predefined names, keywords.
fn names(Cursor { program, offset, .. }: &Cursor, outline: &Outline, brackets: Brackets) -> Vec<CompletionItem> {
    let is_visible = |symbol: &&Symbol| symbol.is_local_at(*offset) && !symbol.name_range.contains(offset);
    let locals = outline
        .names
        .symbols
        .iter()
        .rev()
        .filter(is_visible)
        .map(|local| declared(local, String::new(), Brackets::None));
    let indices = outline.function_at(*offset).into_iter().flat_map(|function| indices(function, outline));
    let indices = indices.map(|index| item(&index, Icon::VARIABLE, Some(format!("Int {index}")), String::new()));
    let all =
        program.files.iter().flat_map(|file| (0..file.outline.names.symbols.len()).map(|id| Definition { file, id }));
    let top_level = all.filter(|definition| definition.symbol().scope.is_none());
    let top_level = top_level.map(|definition| declared(definition.symbol(), definition.documentation(), brackets));
    let values = predefined::VALUES
        .map(|(name, heading, meaning)| item(name, Icon::CONSTANT, Some(heading.to_owned()), meaning.to_owned()));
    let functions = predefined::function_names(program.has_library()).filter_map(|name| {
        let mut forms = predefined::forms(name, program.has_library()).into_iter();
        let first = forms.next()?;
        let meaning = forms.fold(first.meaning, |text, form| format!("{text}\n\n`{}`: {}", form.heading, form.meaning));
        let item = item(name, Icon::FUNCTION, Some(first.heading), meaning);
        Some(if brackets == Brackets::None { item } else { followed_by(item, "($1)") })
    });
    let keywords = keywords(words::STATEMENT_KEYWORDS).chain(keywords(words::EXPRESSION_KEYWORDS));
    // Functions and variables have separate names, and within each the first hides the rest.
    let mut seen = HashSet::new();
    let items = locals.chain(indices).chain(top_level).chain(values).chain(functions).chain(keywords);
    items.filter(|item| seen.insert((item.label.clone(), item.kind == Some(Icon::FUNCTION)))).collect()
}
