//! One version of a program: a root file with all that it includes, and what the compiler says about them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::features::predefined;
use super::files::{File, Files};
use super::outline::{Role, Symbol, SymbolKind, Word};
use crate::apt::Remark;
use crate::driver::{self, Checked, Compilation, Options, Target};
use crate::limits;
use crate::sema::{self, Roots, Survey};
use crate::source::{Dialect, Span, severity_of};

/// The compiler runs when it is first asked, and no further than the question needs.
#[derive(Default)]
pub struct Program {
    /// In the order in which the compiler loads them, the root first.
    pub files: Vec<Arc<File>>,
    /// The file that each `include` loads, by the position in `files` and the offset at which it stands.
    included: HashMap<(usize, usize), Arc<File>>,
    /// Why the root cannot be read, if it cannot.
    checked: OnceLock<Result<Checked, String>>,
    survey: OnceLock<Option<Survey>>,
    remarks: OnceLock<Option<Vec<Remark>>>,
}

#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub file: &'a File,
    pub id: usize,
}

impl<'a> Definition<'a> {
    pub fn symbol(self) -> &'a Symbol {
        self.file.outline.symbol(self.id)
    }

    pub fn is_generic(self) -> bool {
        self.id >= self.file.outline.names.symbols.len()
    }

    /// Whether `word` of `file` is the declaration, and no use.
    pub fn is_at(self, file: &File, word: &Word) -> bool {
        self.file.identity == file.identity && self.symbol().name_range == word.range
    }

    pub fn documentation(self) -> String {
        self.file.outline.documentation(&self.file.text, self.symbol())
    }
}

impl PartialEq for Definition<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.file.identity == other.file.identity
    }
}

impl Program {
    pub fn load(root: Arc<File>, files: &mut Files) -> Self {
        let mut program = Self::default();
        program.add(&root.path.clone(), root, files, 0);
        program
    }

    /// For asking what names refer to, after an edit that leaves the includes as they are.
    pub fn of(files: Vec<Arc<File>>) -> Self {
        Self { files, ..Self::default() }
    }

    fn add(&mut self, path: &Path, file: Arc<File>, files: &mut Files, depth: usize) {
        let position = self.files.len();
        self.files.push(file.clone());
        for (name, range) in file.outline.includes.iter().filter(|_| depth < limits::INCLUDE_DEPTH) {
            let path = driver::locate(name, &self.root().path, path, &files.overlay());
            let Some(included) = files.get(&path) else { continue };
            self.included.insert((position, range.start), included.clone());
            if !self.contains(&included) {
                self.add(&path, included, files, depth + 1);
            }
        }
    }

    pub fn root(&self) -> &Arc<File> {
        &self.files[0]
    }

    fn position_of(&self, file: &File) -> Option<usize> {
        self.files.iter().position(|own| own.identity == file.identity)
    }

    pub fn contains(&self, file: &File) -> bool {
        self.position_of(file).is_some()
    }

    pub fn is_same_version(&self, other: &Self) -> bool {
        self.files.iter().map(Arc::as_ptr).eq(other.files.iter().map(Arc::as_ptr))
    }

    pub fn included(&self, file: &File, word: &Word) -> Option<&File> {
        self.included.get(&(self.position_of(file)?, word.range.start)).map(|included| &**included)
    }

    pub fn function(&self, name: &str) -> Option<Definition<'_>> {
        self.files.iter().find_map(|file| Some(Definition { file, id: *file.outline.names.functions.get(name)? }))
    }

    pub fn global(&self, name: &str) -> Option<Definition<'_>> {
        self.files.iter().find_map(|file| Some(Definition { file, id: *file.outline.names.globals.get(name)? }))
    }

    pub fn has_library(&self) -> bool {
        Dialect::of(&self.root().path) == Dialect::Apt
    }

    /// Whether `word` is called, or passed as in `reduce(word, ..)`.
    pub fn names_function(&self, word: &Word) -> bool {
        word.role == Role::Call
            || word.passed_to.is_some_and(|callee| self.has_library() && self.function(callee).is_none())
    }

    /// Whether `word` means a function or value that no program declares, provided that this one does not either.
    pub fn is_predefined(&self, file: &File, word: &Word) -> bool {
        let name = file.spelling(word);
        match self.names_function(word) {
            true => {
                sema::builtin::exists(name)
                    || self.has_library() && !name.starts_with('_') && sema::library::has_function(name)
            }
            false => predefined::value(name).is_some(),
        }
    }

    pub fn definition<'a>(&'a self, file: &'a File, word: &Word) -> Option<Definition<'a>> {
        match word.role {
            _ if self.names_function(word) => self.function(file.spelling(word)),
            // A size binds its name only if no file has such a global.
            Role::Declaration(id) | Role::Local(id) if file.outline.symbol(id).kind == SymbolKind::Size => {
                self.global(file.spelling(word)).or(Some(Definition { file, id }))
            }
            Role::Declaration(id) | Role::Local(id) | Role::Generic(id) => Some(Definition { file, id }),
            Role::Global { initialised } => {
                self.global(file.spelling(word)).or(initialised.map(|id| Definition { file, id }))
            }
            _ => None,
        }
    }

    /// The names in `file` that stand for nothing.
    pub fn unknown<'a>(&'a self, file: &'a File) -> impl Iterator<Item = &'a Word> {
        let uses = file.outline.words.iter().filter(|word| matches!(word.role, Role::Call | Role::Global { .. }));
        uses.filter(move |word| self.definition(file, word).is_none() && !self.is_predefined(file, word))
    }

    pub fn checked(&self) -> Result<&Checked, &String> {
        let check = || {
            let overlay = self.files.iter().map(|file| (file.identity.clone(), file.text.as_str())).collect();
            driver::check_with(&self.root().path, &Roots::Main, &overlay).map_err(|error| error.to_string())
        };
        self.checked.get_or_init(check).as_ref()
    }

    /// The file that a span of the compiler lies in.
    pub fn file_of(&self, span: Span) -> Option<&Arc<File>> {
        let identity = self.checked().ok()?.identities.get(span.file as usize)?;
        self.files.iter().find(|file| file.identity == *identity)
    }

    pub fn span_of(&self, file: &File, range: &std::ops::Range<usize>) -> Option<Span> {
        let number = self.checked().ok()?.identities.iter().position(|identity| *identity == file.identity)?;
        Some(Span::new(number as u32, range.clone()))
    }

    pub fn survey(&self) -> Option<&Survey> {
        let survey = || Some(sema::survey(&self.checked().ok()?.modules, severity_of(&self.root().path)));
        self.survey.get_or_init(survey).as_ref()
    }

    /// What the optimiser did, if the program has no errors. This can take seconds.
    pub fn remarks(&self, target: Target) -> Option<&[Remark]> {
        let optimise = || {
            let Checked { program, sources, .. } = self.checked().ok()?;
            let mut compilation =
                Compilation::new(program.clone()?, sources.clone(), Options::optimised(target)).ok()?;
            let _ = compilation.use_stored_plan(&self.root().path);
            compilation.remarks().ok()
        };
        self.remarks.get_or_init(optimise).as_deref()
    }
}
