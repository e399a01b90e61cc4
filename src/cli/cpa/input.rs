//! Gets the filter, from whichever kind of file.

use std::io::Read as _;
use std::path::Path;

use super::super::{Failure, Input, MessageFormat, check, program, refuse, report, unreadable};
use super::BuildOptions;
use crate::backend::cpa::extract::{Options, extract};
use crate::backend::cpa::{Filter, read};
use crate::driver::{self, Roots};
use crate::source::Sources;
use crate::syntax::ast::{Function, FunctionKind, Item};

const MOST_BYTES: u64 = 2 << 20;
/// The extents of a stencil's arrays when no call gives them. They are no part of the result.
const SOME_EXTENT: i64 = 1024;

pub fn text(file: &Path) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file).and_then(|opened| opened.take(MOST_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(unreadable(file))? as u64 > MOST_BYTES {
        return Err(Failure::input(format!("{} is larger than {} MiB", file.display(), MOST_BYTES >> 20)));
    }
    String::from_utf8(bytes).map_err(|_| Failure::input(format!("{} is not UTF-8; save it as UTF-8", file.display())))
}

fn without_stencils(options: &BuildOptions) -> Result<(), Failure> {
    let is_given = !options.stencil.is_empty() || options.ignore_rounding;
    if is_given { Err(Failure::usage("--stencil and --ignore-rounding go with a program")) } else { Ok(()) }
}

pub fn from_rows(rows: &str, options: &BuildOptions) -> Result<Filter, Failure> {
    without_stencils(options)?;
    read::json(rows).map_err(|error| Failure::input(format!("--filter: {error}")))
}

pub fn from_file(file: &Path, options: &BuildOptions, format: MessageFormat) -> Result<(Filter, Sources), Failure> {
    let reader = match file.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("lp" | "asp") => read::facts,
        Some("json") => read::json,
        _ => return from_program(file, options, format),
    };
    without_stencils(options)?;
    let filter = reader(&text(file)?).map_err(|error| Failure::input(format!("{}: {error}", file.display())))?;
    let mut sources = Sources::default();
    sources.add(file.display().to_string(), String::new());
    Ok((filter, sources))
}

fn alone(stencil: &Function) -> Roots {
    let result = stencil.result_name.iter().map(|name| (&stencil.result_type, name));
    let arrays = stencil.parameters.iter().map(|(ty, name)| (ty, name)).chain(result).filter(|(ty, _)| ty.rank > 0);
    let shapes = arrays.map(|(ty, name)| (name.text.clone(), vec![SOME_EXTENT; ty.rank])).collect();
    Roots::Entry { name: stencil.name.text.clone(), shapes }
}

/// If the program calls no stencil, each one stands for itself.
fn from_program(file: &Path, options: &BuildOptions, format: MessageFormat) -> Result<(Filter, Sources), Failure> {
    let checked = check(&Input { file: file.to_owned(), message_format: format }, false)?;
    let functions = checked.modules.iter().flat_map(|module| &module.items).filter_map(|item| match item {
        Item::Function(function) if matches!(function.kind, FunctionKind::Stencil | FunctionKind::Dp) => Some(function),
        _ => None,
    });
    let stencils: Vec<_> = functions.map(|function| (function.name.text.clone(), alone(function))).collect();
    let (whole, sources) = program(checked)?;
    let chosen = &options.stencil;
    if let Some(name) = chosen.iter().find(|name| stencils.iter().all(|(other, _)| other != *name)) {
        return Err(Failure::usage(format!("{} has no stencil `{name}`", file.display())));
    }
    let (options, mut filter) = (Options { chosen, ignore_rounding: options.ignore_rounding }, Filter::default());
    extract(&whole, &options, &mut filter).map_err(|error| refuse(&[*error], &sources, format))?;
    let is_called = !filter.kernels.is_empty();
    for (_, roots) in stencils.iter().filter(|(name, _)| !is_called && (chosen.is_empty() || chosen.contains(name))) {
        let checked = driver::check_from(file, roots).map_err(unreadable(file))?;
        if checked.program.is_none() {
            report(&checked.diagnostics, &checked.sources, format);
        }
        let (part, sources) = program(checked)?;
        extract(&part, &options, &mut filter).map_err(|error| refuse(&[*error], &sources, format))?;
    }
    if filter.kernels.is_empty() || filter.inputs.is_empty() {
        let hint = "the target `cpa` takes linear stencils, and `--target cpu` any program";
        return Err(Failure::input(format!("{} has no stencil that reads a picture; {hint}", file.display())));
    }
    Ok((filter, sources))
}
