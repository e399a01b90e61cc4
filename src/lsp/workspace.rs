//! Which programs the open files belong to.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_types::{Position, TextDocumentPositionParams, Uri};
use walkdir::{DirEntry, WalkDir};

use super::files::{File, Files, path_of};
use super::outline::Word;
use super::program::{Definition, Program};
use crate::driver;
use crate::source::is_program;

/// Files and folders that are looked at in one folder's search for programs, since that may be a home directory.
const MOST_ENTRIES: usize = 100_000;

#[derive(Default)]
pub struct Workspace {
    pub files: Files,
    pub folders: Vec<PathBuf>,
    /// The programs that are being edited. Every open file is in one at least.
    pub active: Vec<Arc<Program>>,
    /// The result of the last search, unless the disk is known to have changed since.
    found: Option<Arc<[Program]>>,
}

/// A file as part of a program, and an offset in it.
pub struct Cursor {
    pub program: Arc<Program>,
    pub file: Arc<File>,
    pub offset: usize,
}

impl Cursor {
    pub fn word(&self) -> Option<&Word> {
        self.file.outline.word_at(self.offset)
    }

    pub fn definition(&self) -> Option<Definition<'_>> {
        self.program.definition(&self.file, self.word()?)
    }
}

fn has_main(file: &File) -> bool {
    file.outline.names.functions.contains_key("main")
}

/// The programs that are no mere part of another: the largest, and those with a `main` of their own.
fn outermost(mut programs: Vec<Program>) -> Vec<Program> {
    programs.sort_by_key(|program| (Reverse(program.files.len()), !has_main(program.root())));
    let (mut roots, mut covered) = (BTreeSet::new(), BTreeSet::new());
    programs.retain(|program| {
        let root = program.root();
        let stands_alone = has_main(root) || !covered.contains(&root.identity);
        covered.extend(program.files.iter().map(|file| file.identity.clone()));
        stands_alone && roots.insert(root.identity.clone())
    });
    programs
}

pub fn programs_under(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let real = driver::identity(folder);
    let is_searched = move |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        // What lies inside the folder is found under its own name, and what lies around it is not asked for.
        let leads_back = || {
            let target = driver::identity(entry.path());
            target.starts_with(&real) || real.starts_with(&target)
        };
        let is_left_out = name.starts_with('.') || matches!(&*name, "target" | "node_modules");
        entry.depth() == 0 || !(is_left_out || entry.path_is_symlink() && leads_back())
    };
    let entries = WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_searched).take(MOST_ENTRIES);
    entries.flatten().map(DirEntry::into_path).filter(|path| is_program(path))
}

impl Workspace {
    pub fn forget_search(&mut self) {
        self.found = None;
    }

    /// Brings `active` up to date with the buffers and the disk. A program that is unchanged keeps its analysis.
    pub fn refresh(&mut self) {
        let open: Vec<_> = self.files.open.values().cloned().collect();
        let programs = outermost(open.into_iter().map(|file| Program::load(file, &mut self.files)).collect());
        let programs = outermost(programs.into_iter().map(|program| self.completed(program)).collect());
        let kept = |program: Program| {
            self.active.iter().find(|old| old.is_same_version(&program)).cloned().unwrap_or(Arc::new(program))
        };
        self.active = programs.into_iter().map(kept).collect();
    }

    /// A fragment that relies on names from its includer gives way to that program, although it is not open.
    fn completed(&mut self, fragment: Program) -> Program {
        let file = fragment.root().clone();
        let unknown = if has_main(&file) { 0 } else { fragment.unknown(&file).count() };
        if unknown == 0 {
            return fragment;
        }
        let found = self.found.clone().unwrap_or_else(|| self.search());
        let includers = found.iter().filter(|program| program.contains(&file));
        let includers =
            includers.filter_map(|old| Some(Program::load(self.files.get(&old.root().path)?, &mut self.files)));
        let mut includers = includers.filter(|program| program.contains(&file));
        includers.find(|program| program.unknown(&file).count() < unknown).unwrap_or(fragment)
    }

    /// All programs in the workspace's folders and beside the open files.
    pub fn search(&mut self) -> Arc<[Program]> {
        let open: Vec<_> = self.files.open.values().cloned().collect();
        let outside = open.iter().filter(|file| !self.folders.iter().any(|folder| file.path.starts_with(folder)));
        let neighbourhoods: BTreeSet<_> = outside.filter_map(|file| file.path.parent()).collect();
        let neighbours = neighbourhoods.into_iter().flat_map(Path::read_dir).flatten().flatten();
        let neighbours = neighbours.map(|entry| entry.path()).filter(|path| is_program(path));
        let paths: BTreeSet<_> =
            self.folders.iter().flat_map(|folder| programs_under(folder)).chain(neighbours).collect();
        let saved: Vec<_> = paths.iter().filter_map(|path| self.files.get(path)).collect();
        let programs = open.into_iter().chain(saved).map(|file| Program::load(file, &mut self.files));
        self.found.insert(outermost(programs.collect()).into()).clone()
    }

    /// Also for a file that is not open.
    pub fn cursor(&mut self, at: &TextDocumentPositionParams) -> Option<Cursor> {
        let uri = &at.text_document.uri;
        let file = self.files.open.get(uri.as_str()).cloned().or_else(|| self.files.get(&path_of(uri)))?;
        let holders = self.active.iter().filter(|program| program.files.iter().any(|own| Arc::ptr_eq(own, &file)));
        let program = holders.min_by_key(|program| !Arc::ptr_eq(program.root(), &file)).cloned();
        let program = program.unwrap_or_else(|| Arc::new(Program::load(file.clone(), &mut self.files)));
        Some(Cursor { program, offset: file.lines.offset(&file.text, at.position), file })
    }

    pub fn document(&mut self, uri: &Uri) -> Option<Cursor> {
        let text_document = lsp_types::TextDocumentIdentifier::new(uri.clone());
        self.cursor(&TextDocumentPositionParams { text_document, position: Position::default() })
    }
}
