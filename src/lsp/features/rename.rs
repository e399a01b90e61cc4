//! Renaming. It is tried out first, and refused if any name would come to mean something else.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use lsp_types::{Range, TextEdit, WorkspaceEdit};

use super::navigation::{occurrences, other_programs};
use crate::limits;
use crate::lsp::files::File;
use crate::lsp::outline::{Symbol, SymbolKind, Word};
use crate::lsp::program::{Definition, Program};
use crate::lsp::workspace::{Cursor, Workspace};
use crate::syntax::lexer::{self, Kind};
use crate::syntax::words;

pub fn prepare(cursor: &Cursor) -> Option<Range> {
    cursor.definition().and(cursor.word()).map(|word| cursor.file.lines.range(&word.range))
}

pub fn rename(cursor: &Cursor, workspace: &mut Workspace, name: &str) -> Result<WorkspaceEdit, String> {
    let definition = cursor.definition().ok_or("only a function or variable of the program can be renamed")?;
    check_name(definition, name)?;
    let others = other_programs(definition, workspace);
    let programs = || [&*cursor.program].into_iter().chain(&*others);
    let places = occurrences(programs(), definition);
    let by_file = || places.chunk_by(|(left, _), (right, _)| left.identity == right.identity);
    let renamed: HashMap<_, _> = by_file().map(|places| (&*places[0].0.identity, with_name(places, name))).collect();
    if name != definition.symbol().name {
        let touched = |program: &&Program| program.files.iter().any(|file| renamed.contains_key(&*file.identity));
        programs().filter(touched).try_for_each(|program| check_meaning(program, &renamed, definition, name))?;
    }
    let edits = by_file().map(|places| {
        let edit = |(file, word): &(&File, &Word)| TextEdit::new(file.lines.range(&word.range), name.to_owned());
        (places[0].0.uri.clone(), places.iter().map(edit).collect())
    });
    Ok(WorkspaceEdit::new(edits.collect()))
}

fn is_function(definition: Definition) -> bool {
    matches!(definition.symbol().kind, SymbolKind::Function(_))
}

fn check_name(definition: Definition, name: &str) -> Result<(), String> {
    let own = &definition.symbol().name_range;
    let is_namesake = |other: &Symbol| other.name == name && other.name_range != *own;
    match lexer::tokens(name).next().filter(|token| token.text == name).map(|token| token.kind) {
        Some(Kind::Keyword) => Err(format!("`{name}` is a keyword")),
        _ if name.starts_with("INDEX") => Err("names that start with `INDEX` are reserved".to_owned()),
        _ if is_function(definition) && (name == "main") != (definition.symbol().name == "main") => {
            Err("`main` is where a program starts".to_owned())
        }
        _ if definition.is_generic() && (words::is_type_name(name) || name == "Void") => {
            Err(format!("`{name}` is a type"))
        }
        _ if definition.is_generic() && definition.file.outline.generics_at(own.start).any(is_namesake) => {
            Err(format!("`{name}` is already declared in the same header"))
        }
        Some(Kind::Name) if name.len() <= limits::WORD => Ok(()),
        _ => Err(format!("a name has up to {} ASCII letters, digits and `_`, and no digit first", limits::WORD)),
    }
}

/// `places` are all in one file.
fn with_name(places: &[(&File, &Word)], name: &str) -> Arc<File> {
    let (file, mut text, mut copied) = (places[0].0, String::new(), 0);
    for (_, word) in places {
        text.extend([&file.text[copied..word.range.start], name]);
        copied = word.range.end;
    }
    File::new(file.uri.clone(), file.version, text + &file.text[copied..])
}

fn check_meaning(
    before: &Program,
    renamed: &HashMap<&Path, Arc<File>>,
    definition: Definition,
    name: &str,
) -> Result<(), String> {
    let place = |file: &File, offset: usize| {
        let name = file.path.file_name().unwrap_or_default();
        format!("{}:{}", name.display(), file.lines.position(offset).line + 1)
    };
    let namesake = if is_function(definition) { before.function(name) } else { before.global(name) };
    if let Some(other) = namesake.filter(|_| definition.symbol().scope.is_none() && before.contains(definition.file)) {
        return Err(format!("`{name}` is already declared at {}", place(other.file, other.symbol().name_range.start)));
    }
    let after = before.files.iter().map(|file| renamed.get(&*file.identity).unwrap_or(file).clone());
    let after = Program::of(after.collect());
    for (old, new) in before.files.iter().zip(&after.files) {
        if !Arc::ptr_eq(old, new) && !old.outline.is_balanced {
            return Err(format!("the braces of {} do not pair up, so its scopes are unclear", old.path.display()));
        }
        if new.outline.redeclarations() > old.outline.redeclarations() {
            return Err(format!("`{name}` is already declared in the same block"));
        }
        let mut words = old.outline.words.iter().zip(&new.outline.words);
        if let Some((word, _)) = words.find(|(was, is)| before.definition(old, was) != after.definition(new, is)) {
            let (spelling, place) = (old.spelling(word), place(old, word.range.start));
            return Err(format!("`{spelling}` at {place} would then refer to something else"));
        }
    }
    Ok(())
}
