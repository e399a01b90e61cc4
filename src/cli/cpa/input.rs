//! Gets the filter, from whichever kind of file.

use std::io::Read as _;
use std::path::Path;

use super::super::{Failure, Input, MessageFormat, check, program, refuse, report, unreadable};
use super::BuildOptions;
use crate::backend::cpa::extract::{Options, extract};
use crate::backend::cpa::{Filter, read};
use crate::driver::{self, Roots};
use crate::source::Sources;
use crate::syntax::ast::{Expr, ExprKind, Function, FunctionKind, Item, Stmt};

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

fn is_stencil(function: &Function) -> bool {
    matches!(function.kind, FunctionKind::Stencil | FunctionKind::Dp)
}

/// Whether it is a `seq` function that makes or changes an array, given one.
fn maps_arrays(function: &Function) -> bool {
    let arrays = || function.parameters.iter().map(|(ty, _)| ty).filter(|ty| ty.rank > 0);
    let gives_array = arrays().any(|ty| ty.is_inout) || function.results().any(|(ty, _)| ty.rank > 0);
    function.kind == FunctionKind::Seq && arrays().next().is_some() && gives_array
}

fn calls(caller: &Function, callee: &str) -> bool {
    fn has_call(expr: &Expr, callee: &str) -> bool {
        matches!(&expr.kind, ExprKind::Call { name, .. } if name.text == callee)
            || expr.children().into_iter().any(|child| has_call(child, callee))
    }
    let is_call = |stmt: &Stmt| stmt.expressions().iter().any(|expr| has_call(expr, callee));
    caller.body.iter().flatten().any(|stmt| stmt.any(&is_call))
}

fn alone(stencil: &Function) -> Roots {
    let has_sizes = stencil.operands().any(|(ty, _)| !ty.sizes.is_empty());
    if stencil.kind == FunctionKind::Seq || has_sizes || !stencil.more_results.is_empty() {
        return Roots::Alone(stencil.name.text.clone());
    }
    let result = stencil.result_name.iter().map(|name| (&stencil.result_type, name));
    let arrays = stencil.parameters.iter().map(|(ty, name)| (ty, name)).chain(result).filter(|(ty, _)| ty.rank > 0);
    let shapes = arrays.map(|(ty, name)| (name.text.clone(), vec![SOME_EXTENT; ty.rank])).collect();
    Roots::Entry { name: stencil.name.text.clone(), shapes }
}

/// If the program calls no stencil, each one stands for itself. If it has none, each function on arrays that no
/// other needs does.
fn from_program(file: &Path, options: &BuildOptions, format: MessageFormat) -> Result<(Filter, Sources), Failure> {
    let mut checked = check(&Input { file: file.to_owned(), message_format: format }, false)?;
    let modules = std::mem::take(&mut checked.modules);
    let functions = modules.iter().flat_map(|module| &module.items).filter_map(|item| match item {
        Item::Function(function) if is_stencil(function) || maps_arrays(function) => Some(function),
        _ => None,
    });
    let (functions, (whole, sources)) = (functions.collect::<Vec<_>>(), program(checked)?);
    let (chosen, ignore_rounding) = (&options.stencil, options.ignore_rounding);
    if let Some(name) = chosen.iter().find(|name| functions.iter().all(|other| other.name.text != **name)) {
        return Err(Failure::usage(format!("{} has no stencil `{name}`", file.display())));
    }
    let mut filter = Filter::default();
    extract(&whole, &Options { chosen, ignore_rounding }, &mut filter)
        .map_err(|error| refuse(&[*error], &sources, format))?;
    let (is_called, has_stencils) = (!filter.kernels.is_empty(), functions.iter().any(|own| is_stencil(own)));
    let is_needed =
        |own: &Function| functions.iter().any(|it| it.name.text != own.name.text && calls(it, &own.name.text));
    let stands_alone = |own: &&&Function| match is_stencil(own) {
        true => !is_called && (chosen.is_empty() || chosen.contains(&own.name.text)),
        false => chosen.contains(&own.name.text) || !is_called && !has_stencils && chosen.is_empty() && !is_needed(own),
    };
    for function in functions.iter().filter(stands_alone) {
        let checked = driver::check_from(file, &alone(function)).map_err(unreadable(file))?;
        if checked.program.is_none() {
            report(&checked.diagnostics, &checked.sources, format);
        }
        let (part, sources) = program(checked)?;
        // All that a chosen `seq` function does counts.
        let options = Options { chosen: if is_stencil(function) { chosen } else { &[] }, ignore_rounding };
        extract(&part, &options, &mut filter).map_err(|error| refuse(&[*error], &sources, format))?;
    }
    if filter.kernels.is_empty() || filter.inputs.is_empty() {
        let hint = "the target `cpa` takes linear stencils, and `--target cpu` any program";
        return Err(Failure::input(format!("{} has no stencil that reads a picture; {hint}", file.display())));
    }
    Ok((filter, sources))
}
