//! Reads a program's files and checks them.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::apt::Program;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::sema::Roots;
use crate::source::{BYTE_ORDER_MARK, Dialect, Sources, Span, severity_of};
use crate::syntax::ast::{Item, Module, Name};
use crate::syntax::lexer::{self, Kind};
use crate::{limits, sema, syntax};

/// Text that stands in for files, which need not exist. Each key is an [`identity`].
pub type Overlay<'a> = HashMap<PathBuf, &'a str>;

/// All that is known of a program before it is optimised.
pub struct Checked {
    pub sources: Sources,
    /// The [`identity`] of each file in `sources`.
    pub identities: Vec<PathBuf>,
    /// The root file first.
    pub modules: Vec<Module>,
    pub diagnostics: Vec<Diagnostic>,
    /// `None` if there are errors.
    pub program: Option<Program>,
}

struct Loader<'a> {
    root: &'a Path,
    overlay: &'a Overlay<'a>,
    sources: Sources,
    modules: Vec<Module>,
    diagnostics: Diagnostics,
    identities: Vec<PathBuf>,
    loaded: HashSet<PathBuf>,
    bytes_left: usize,
    tokens_left: usize,
    /// A file is missing or in disorder, so checking names would only raise false errors.
    incomplete: bool,
    /// The files are only collected, and not parsed.
    skims: bool,
}

/// The text of a program as it was at one moment.
pub struct Files {
    root: PathBuf,
    pub sources: Sources,
    identities: Vec<PathBuf>,
}

impl Files {
    /// Finds the includes by their tokens alone, which is many times quicker than to parse. If the program has errors,
    /// they may be other files than [`Self::check`] finds. Fails only if the root file cannot be read.
    pub fn gather(root: &Path, overlay: &Overlay) -> io::Result<Self> {
        let Loader { sources, identities, .. } = Loader::run(root, overlay, true)?;
        Ok(Self { root: root.to_owned(), sources, identities })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Afterwards these are the files that the parser has found.
    pub fn check(&mut self, roots: &Roots) -> Checked {
        let mut overlay: Overlay = self.identities.iter().cloned().zip(self.sources.texts()).collect();
        overlay.insert(identity(&self.root), self.sources.text(0));
        let checked = check_with(&self.root, roots, &overlay).expect("the root is in the overlay");
        (self.sources, self.identities) = (checked.sources.clone(), checked.identities.clone());
        checked
    }

    /// For files that have passed a check. It does not look at the disk, where they may have changed since.
    pub fn check_again(&self, roots: &Roots) -> Checked {
        let (Self { root, sources, identities }, mut tokens_left) = (self, limits::TOKENS);
        let mut diagnostics = Diagnostics::default();
        let parse = |(file, name): (u32, &str)| {
            syntax::parse(file, sources.text(file), Dialect::of(name.as_ref()), &mut tokens_left, &mut diagnostics)
        };
        let modules: Vec<_> = (0..).zip(sources.names()).filter_map(parse).collect();
        let program = sema::analyse(&modules, roots, severity_of(root), &mut diagnostics);
        let (sources, identities) = (sources.clone(), identities.clone());
        Checked { sources, identities, modules, diagnostics: diagnostics.into_sorted(), program }
    }
}

fn skim_includes(file: u32, text: &str) -> Vec<Name> {
    let mut tokens = lexer::tokens(text).filter(|token| token.kind != Kind::Comment);
    let next = || {
        let path = tokens.find(|token| token.text == "include").and_then(|_| tokens.next())?;
        Some(Name { text: path.text.trim_matches('"').to_owned(), span: Span::new(file, path.range()) })
    };
    std::iter::from_fn(next).collect()
}

/// Fails only if the root file cannot be read.
pub fn check(root: &Path) -> io::Result<Checked> {
    check_from(root, &Roots::Main)
}

/// Like [`check`], for a program that starts at `roots`.
pub fn check_from(root: &Path, roots: &Roots) -> io::Result<Checked> {
    check_with(root, roots, &Overlay::new())
}

/// Like [`check_from`], with `overlay` laid over the disk.
pub fn check_with(root: &Path, roots: &Roots, overlay: &Overlay) -> io::Result<Checked> {
    let Loader { sources, identities, modules, mut diagnostics, incomplete, .. } = Loader::run(root, overlay, false)?;
    let program = if incomplete { None } else { sema::analyse(&modules, roots, severity_of(root), &mut diagnostics) };
    Ok(Checked { sources, identities, modules, diagnostics: diagnostics.into_sorted(), program })
}

/// A path that is the same for all ways to name a file, even one that is not saved yet.
pub fn identity(path: &Path) -> PathBuf {
    let in_its_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_its_folder).unwrap_or_else(|| path.to_owned())
}

/// The file that `include "name"` stands for, or if there is none the first that it could.
pub fn locate(name: &str, root: &Path, includer: &Path, overlay: &Overlay) -> PathBuf {
    let own_extension = includer.extension().and_then(|extension| extension.to_str()).unwrap_or("apt");
    let beside = |file: &Path, extension: &str| file.parent().unwrap_or(file).join(format!("{name}.{extension}"));
    let candidates =
        [root, includer].map(|file| [own_extension, "apt", "par"].map(|extension| beside(file, extension)));
    let exists = |path: &&PathBuf| path.is_file() || overlay.contains_key(&identity(path));
    candidates.as_flattened().iter().find(exists).unwrap_or(&candidates[0][0]).clone()
}

pub fn read_source(input: impl Read, most_bytes: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    if input.take(most_bytes as u64 + 1).read_to_end(&mut bytes)? > most_bytes {
        let message = format!("a program may have at most {} MiB of source", limits::SOURCE_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count();
        io::Error::new(io::ErrorKind::InvalidData, format!("line {line} is not UTF-8; save the file as UTF-8"))
    })
}

impl<'a> Loader<'a> {
    fn run(root: &'a Path, overlay: &'a Overlay, skims: bool) -> io::Result<Self> {
        let (sources, modules, diagnostics, identities, loaded) = Default::default();
        let mut loader = Self {
            root,
            overlay,
            identities,
            sources,
            modules,
            diagnostics,
            loaded,
            bytes_left: limits::SOURCE_BYTES,
            tokens_left: limits::TOKENS,
            incomplete: false,
            skims,
        };
        loader.load(root, 0).map(|()| loader)
    }

    /// Gives what the file includes.
    fn parse(&mut self, file: u32, dialect: Dialect) -> Vec<Name> {
        let text = self.sources.text(file);
        let Some(module) = syntax::parse(file, text, dialect, &mut self.tokens_left, &mut self.diagnostics) else {
            self.incomplete = true;
            return Vec::new();
        };
        let include = |item: &Item| if let Item::Include(name) = item { Some(name.clone()) } else { None };
        let includes = module.items.iter().filter_map(include).collect();
        self.modules.push(module);
        includes
    }

    fn load(&mut self, path: &Path, depth: usize) -> io::Result<()> {
        let identity = identity(path);
        if self.loaded.contains(&identity) {
            return Ok(());
        }
        let text = match self.overlay.get(&identity) {
            Some(text) => read_source(text.as_bytes(), self.bytes_left)?,
            None => read_source(File::open(path)?, self.bytes_left)?.trim_start_matches(BYTE_ORDER_MARK).to_owned(),
        };
        self.bytes_left -= text.len();
        self.loaded.insert(identity.clone());
        self.identities.push(identity);
        let file = self.sources.add(path.display().to_string(), text);
        let includes =
            if self.skims { skim_includes(file, self.sources.text(file)) } else { self.parse(file, Dialect::of(path)) };
        for name in includes {
            if let Err(error) = self.include(&name, path, depth + 1) {
                self.diagnostics.push(error);
                self.incomplete = true;
            }
            if self.skims && self.incomplete {
                break;
            }
        }
        Ok(())
    }

    fn include(&mut self, name: &Name, includer: &Path, depth: usize) -> Result<(), Diagnostic> {
        if depth > limits::INCLUDE_DEPTH {
            let message = format!("includes are nested more than {} deep", limits::INCLUDE_DEPTH);
            return Err(Diagnostic::error(Code::Limit, name.span, message));
        }
        let path = locate(&name.text, self.root, includer, self.overlay);
        self.load(&path, depth).map_err(|error| {
            Diagnostic::error(Code::Unreadable, name.span, format!("cannot read `{}`: {error}", path.display()))
                .hint("the path is relative to the root file or to this one, and has no extension")
        })
    }
}
