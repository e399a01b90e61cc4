//! Reads a program's files and checks them.

use std::collections::HashSet;
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};

use crate::apt::Program;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::sema::Roots;
use crate::source::{Sources, severity_of};
use crate::syntax::ast::{Item, Module, Name};
use crate::{limits, sema, syntax};

/// All that is known of a program before it is optimised.
pub struct Checked {
    pub sources: Sources,
    /// The root file first.
    pub modules: Vec<Module>,
    pub diagnostics: Vec<Diagnostic>,
    /// `None` if there are errors.
    pub program: Option<Program>,
}

struct Loader<'a> {
    root: &'a Path,
    sources: Sources,
    modules: Vec<Module>,
    diagnostics: Diagnostics,
    loaded: HashSet<PathBuf>,
    bytes_left: usize,
    tokens_left: usize,
    /// A file is missing or in disorder, so checking names would only raise false errors.
    incomplete: bool,
}

/// Fails only if the root file cannot be read.
pub fn check(root: &Path) -> io::Result<Checked> {
    check_from(root, &Roots::Main)
}

/// Like [`check`], for a program that starts at `roots`.
pub fn check_from(root: &Path, roots: &Roots) -> io::Result<Checked> {
    let (sources, modules, diagnostics, loaded) = Default::default();
    let mut loader = Loader {
        root,
        sources,
        modules,
        diagnostics,
        loaded,
        bytes_left: limits::SOURCE_BYTES,
        tokens_left: limits::TOKENS,
        incomplete: false,
    };
    loader.load(root, 0)?;
    let Loader { sources, modules, mut diagnostics, incomplete, .. } = loader;
    let program = if incomplete { None } else { sema::analyse(&modules, roots, severity_of(root), &mut diagnostics) };
    Ok(Checked { sources, modules, diagnostics: diagnostics.into_sorted(), program })
}

impl Loader<'_> {
    fn load(&mut self, path: &Path, depth: usize) -> io::Result<()> {
        let file = std::fs::File::open(path)?;
        // A pipe has no canonical path, and cannot be included again either.
        if !self.loaded.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
            return Ok(());
        }
        let mut bytes = Vec::new();
        if file.take(self.bytes_left as u64 + 1).read_to_end(&mut bytes)? > self.bytes_left {
            let message = format!("a program may have at most {} MiB of source", limits::SOURCE_BYTES >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        self.bytes_left -= bytes.len();
        let text = str::from_utf8(&bytes).map_err(|error| {
            let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
            io::Error::new(io::ErrorKind::InvalidData, format!("line {line} is not UTF-8; save the file as UTF-8"))
        })?;
        let file = self.sources.add(path.display().to_string(), text.trim_start_matches('\u{feff}').to_owned());
        let Some(module) = syntax::parse(file, self.sources.text(file), &mut self.tokens_left, &mut self.diagnostics)
        else {
            self.incomplete = true;
            return Ok(());
        };
        let include = |item: &Item| if let Item::Include(name) = item { Some(name.clone()) } else { None };
        let includes: Vec<_> = module.items.iter().filter_map(include).collect();
        self.modules.push(module);
        for name in includes {
            if let Err(error) = self.include(&name, path, depth + 1) {
                self.diagnostics.push(error);
                self.incomplete = true;
            }
        }
        Ok(())
    }

    fn include(&mut self, name: &Name, includer: &Path, depth: usize) -> Result<(), Diagnostic> {
        if depth > limits::INCLUDE_DEPTH {
            let message = format!("includes are nested more than {} deep", limits::INCLUDE_DEPTH);
            return Err(Diagnostic::error(Code::Limit, name.span, message));
        }
        let own_extension = includer.extension().and_then(|extension| extension.to_str()).unwrap_or("apt");
        let beside =
            |file: &Path, extension: &str| file.parent().unwrap_or(file).join(format!("{}.{extension}", name.text));
        let candidates =
            [self.root, includer].map(|file| [own_extension, "apt", "par"].map(|extension| beside(file, extension)));
        let path = candidates.as_flattened().iter().find(|path| path.is_file()).unwrap_or(&candidates[0][0]);
        self.load(path, depth).map_err(|error| {
            Diagnostic::error(Code::Unreadable, name.span, format!("cannot read `{}`: {error}", path.display()))
                .hint("the path is relative to the root file or to this one, and has no extension")
        })
    }
}
