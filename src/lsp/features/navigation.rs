//! Definitions and references.

use std::collections::BTreeMap;
use std::sync::Arc;

use lsp_types::{DocumentHighlight, Location};

use crate::lsp::files::File;
use crate::lsp::outline::Word;
use crate::lsp::program::{Definition, Program};
use crate::lsp::workspace::{Cursor, Workspace};

pub fn definition(cursor: &Cursor) -> Option<Location> {
    if let Some(included) = cursor.program.included(&cursor.file, cursor.word()?) {
        return Some(included.location(&(0..0)));
    }
    let definition = cursor.definition()?;
    Some(definition.file.location(&definition.symbol().name_range))
}

fn uses<'a>(program: &'a Program, file: &'a File, sought: Definition<'a>) -> impl Iterator<Item = &'a Word> {
    let alike = file.outline.words.iter().filter(move |word| file.spelling(word) == sought.symbol().name);
    alike.filter(move |word| program.definition(file, word) == Some(sought))
}

pub fn highlights(cursor: &Cursor) -> Option<Vec<DocumentHighlight>> {
    let uses = uses(&cursor.program, &cursor.file, cursor.definition()?);
    Some(uses.map(|word| DocumentHighlight { range: cursor.file.lines.range(&word.range), kind: None }).collect())
}

/// The programs other than the cursor's in which `definition` may be named.
pub fn other_programs(definition: Definition, workspace: &mut Workspace) -> Arc<[Program]> {
    if definition.symbol().scope.is_some() { Arc::default() } else { workspace.search() }
}

/// Each place that names `sought` in one of `programs`, once, in the order of files and offsets.
pub fn occurrences<'a>(
    programs: impl Iterator<Item = &'a Program>,
    sought: Definition<'a>,
) -> Vec<(&'a File, &'a Word)> {
    let mut found = BTreeMap::new();
    for program in programs.filter(|program| program.contains(sought.file)) {
        for file in &program.files {
            for word in uses(program, file, sought) {
                found.entry((&file.identity, word.range.start)).or_insert((&**file, word));
            }
        }
    }
    found.into_values().collect()
}

pub fn references(cursor: &Cursor, workspace: &mut Workspace, with_declaration: bool) -> Option<Vec<Location>> {
    let definition = cursor.definition()?;
    let others = other_programs(definition, workspace);
    let found = occurrences([&*cursor.program].into_iter().chain(&*others), definition).into_iter();
    let wanted = found.filter(|(file, word)| with_declaration || !definition.is_at(file, word));
    Some(wanted.map(|(file, word)| file.location(&word.range)).collect())
}
