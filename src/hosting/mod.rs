//! Compiles exports for calls from the same process. This is what the Python package is built on, and no stable
//! interface.

#![allow(missing_docs)]

mod footprint;
mod header;
mod layout;

use std::io;
use std::num::NonZeroUsize;
use std::path::Path;

use aptc_runtime::abi::library::{Entry, Hosted};
use aptc_runtime::gpu::DeviceKind;
use codespan_reporting::term::termcolor::NoColor;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::header::{Declared, Header, Operand};
pub use self::layout::Placement;
pub use crate::backend::llvm::set_package_folder;
use crate::diagnostic::{self, Diagnostic, Level};
use crate::driver::cache::{self, Request, Slot};
use crate::driver::{self, Checked, Compilation, Files, Loaded, Overlay, Roots};
pub use crate::driver::{Options, Target};
pub use crate::sema::{Cell, Instance, Strides};
use crate::source::{BYTE_ORDER_MARK, Sources};
use crate::{limits, passes};

pub enum Error {
    /// The root file.
    Unreadable(io::Error),
    Rejected {
        /// As `aptc check` prints the diagnostics.
        text: String,
        /// A list of them, as `--message-format json` has each.
        json: String,
    },
    Usage(String),
    Surroundings(String),
}

impl From<driver::Error> for Error {
    fn from(error: driver::Error) -> Self {
        match error {
            driver::Error::Usage(message) => Self::Usage(message),
            driver::Error::Surroundings(message) => Self::Surroundings(message),
        }
    }
}

pub struct Settings {
    pub options: Options,
    pub threads: Option<NonZeroUsize>,
    pub device: Option<DeviceKind>,
    pub uses_cache: bool,
}

/// What checking a program has given.
#[derive(Serialize, Deserialize)]
pub struct Description {
    pub name: String,
    pub exports: Vec<Header>,
    /// Rendered.
    pub warnings: String,
}

/// A program as it was when it was opened.
pub struct Module {
    files: Files,
    pub settings: Settings,
}

/// Exports that are linked into this process.
pub struct Code {
    pub hosted: Hosted,
    /// One for each of its exports.
    pub entries: Vec<Entry>,
    _loaded: Loaded,
}

pub enum Specialised {
    Code(Box<Code>),
    /// The views at these positions have to be copied, and passed as dense arrays.
    NeedsCopies(Vec<usize>),
}

/// The caller's stack may be too small for a deeply nested program.
fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(limits::COMPILER_STACK, work)
}

fn rendered(diagnostics: &[Diagnostic], sources: &Sources) -> String {
    let mut text = NoColor::new(Vec::new());
    let _ = diagnostics.iter().try_for_each(|one| diagnostic::write_human(&mut text, one, sources));
    String::from_utf8_lossy(text.get_ref()).into_owned()
}

fn rejection(diagnostics: &[Diagnostic], sources: &Sources) -> Error {
    let json: serde_json::Value = diagnostics.iter().map(|one| diagnostic::to_json(one, sources)).collect();
    Error::Rejected { text: rendered(diagnostics, sources), json: json.to_string() }
}

impl Module {
    /// With `text`, the file need not exist. The code is that of all exports that are not generic, for dense arrays.
    pub fn open(path: &Path, text: Option<&str>, settings: Settings) -> Result<(Self, Description, Code), Error> {
        let overlay = text.map(|text| (driver::identity(path), text.trim_start_matches(BYTE_ORDER_MARK)));
        let files = Files::gather(path, &Overlay::from_iter(overlay)).map_err(Error::Unreadable)?;
        let (mut module, roots) = (Self { files, settings }, &Roots::PlainExports);
        let (slot, found) = module.look_up(roots)?;
        let compile = || {
            let checked = module.files.check(roots);
            let name = checked.modules.first().map(|root| root.name.text.clone()).unwrap_or_default();
            let exports = if checked.program.is_some() { header::of_exports(&checked) } else { Vec::new() };
            let (mut compilation, warnings) = module.compilation(checked)?;
            compilation.optimise(None)?;
            let (objects, image) =
                if compilation.program.entries.is_empty() { Default::default() } else { compilation.emit_hosted() };
            Ok::<_, Error>(module.keep(
                slot,
                roots,
                cache::Entry { objects, image, notes: Description { name, exports, warnings } },
            ))
        };
        let entry = found.map_or_else(|| on_large_stack(compile), Ok)?;
        let code = module.link(&entry)?;
        Ok((module, entry.notes, code))
    }

    pub fn specialise(&self, instance: &Instance) -> Result<Specialised, Error> {
        let roots = &Roots::Instance(instance.clone());
        let (slot, found) = self.look_up::<Vec<usize>>(roots)?;
        let compile = || {
            let (mut compilation, _) = self.compilation(self.files.check_again(roots))?;
            compilation.optimise(None)?;
            let notes = footprint::views_left(&compilation.program, instance);
            let (objects, image) = if notes.is_empty() { compilation.emit_hosted() } else { Default::default() };
            Ok::<_, Error>(self.keep(slot, roots, cache::Entry { objects, image, notes }))
        };
        let entry = found.map_or_else(|| on_large_stack(compile), Ok)?;
        Ok(match entry.notes.is_empty() {
            true => Specialised::Code(Box::new(self.link(&entry)?)),
            false => Specialised::NeedsCopies(entry.notes),
        })
    }

    /// What `aptc explain` prints.
    pub fn explain(&self, instance: &Instance) -> Result<String, Error> {
        let roots = &Roots::Instance(instance.clone());
        on_large_stack(|| Ok(self.compilation(self.files.check_again(roots))?.0.explain()?))
    }

    fn request<'a>(&'a self, roots: &'a Roots) -> Request<'a> {
        Request { files: &self.files, roots, options: &self.settings.options, is_tuned: true, style: "hosted" }
    }

    fn look_up<Notes: DeserializeOwned>(
        &self,
        roots: &Roots,
    ) -> Result<(Option<Slot>, Option<cache::Entry<Notes>>), Error> {
        let slot = if self.settings.uses_cache { Slot::find(&self.request(roots))? } else { None };
        let found = slot.as_ref().and_then(Slot::read);
        Ok((slot, found))
    }

    fn keep<Notes: Serialize>(
        &self,
        slot: Option<Slot>,
        roots: &Roots,
        entry: cache::Entry<Notes>,
    ) -> cache::Entry<Notes> {
        slot.inspect(|slot| slot.write(&self.request(roots), &entry));
        entry
    }

    /// Also gives the warnings.
    fn compilation(&self, checked: Checked) -> Result<(Compilation, String), Error> {
        let Checked { program, sources, diagnostics, .. } = checked;
        let program = program.ok_or_else(|| rejection(&diagnostics, &sources))?;
        driver::insist(passes::verify_after("checking", &program), &sources);
        let mut warnings = rendered(&diagnostics, &sources);
        let mut compilation = Compilation::new(program, sources, self.settings.options.clone())?;
        if let Err(objection) = compilation.use_stored_plan(self.files.root()) {
            let (diagnostics, sources) = ([objection.diagnostic], objection.sources);
            if diagnostics[0].level == Level::Error {
                return Err(rejection(&diagnostics, &sources));
            }
            warnings += &rendered(&diagnostics, &sources);
        }
        Ok((compilation, warnings))
    }

    fn link<Notes>(&self, cache::Entry { objects, image, .. }: &cache::Entry<Notes>) -> Result<Code, Error> {
        let loaded = Loaded::new(objects, Default::default()).map_err(Error::Surroundings)?;
        let entries: Result<_, _> = image.exports.iter().map(|export| loaded.entry(&export.name)).collect();
        let hosted = Hosted::new(image.clone(), self.settings.threads, self.settings.device);
        Ok(Code { hosted, entries: entries.map_err(Error::Surroundings)?, _loaded: loaded })
    }
}
