//! Gets the filter, from whichever kind of file.

use std::io::Read as _;
use std::path::{Path, PathBuf};

use super::super::{Failure, Input, MessageFormat, check, program, refuse, report, unreadable};
use super::{BuildOptions, note};
use crate::backend::cpa::extract::{Options, extract, first_array_loop};
use crate::backend::cpa::{Filter, Isa, read};
use crate::diagnostic::{Code, Diagnostic};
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

fn has_ending(file: &Path, endings: &[&str]) -> bool {
    endings.iter().any(|ending| file.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending)))
}

fn from_facts(files: &[PathBuf]) -> Result<Filter, Failure> {
    let texts = files.iter().map(|file| Ok((file.display().to_string(), text(file)?)));
    let texts = texts.collect::<Result<Vec<_>, Failure>>()?;
    for (name, _) in texts.iter().filter(|(_, text)| read::is_encoding(text)) {
        note(&format!("{name} is taken as the encoding; aptc reads its input facts, and searches without its rules"));
    }
    read::facts(&texts).map_err(Failure::input)
}

pub fn from_files(
    files: &[PathBuf],
    options: &BuildOptions,
    format: MessageFormat,
) -> Result<(Filter, Sources), Failure> {
    let are_facts = files.iter().all(|file| has_ending(file, &["lp", "asp"]));
    match files {
        [file] if !are_facts && !has_ending(file, &["json"]) => return from_program(file, options, format),
        [_, _, ..] if !are_facts => return Err(Failure::usage("only .lp files can be given several at once")),
        _ => without_stencils(options)?,
    }
    let filter = match are_facts {
        true => from_facts(files)?,
        false => read::json(&text(&files[0])?).map_err(|it| Failure::input(format!("{}: {it}", files[0].display())))?,
    };
    let mut sources = Sources::default();
    files.iter().for_each(|file| _ = sources.add(file.display().to_string(), String::new()));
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
    let (mut filter, is_only_linear) = (Filter::default(), options.isa == Some(Isa::Asp));
    let mut unused_loop = first_array_loop(&whole).map(|span| (span, None));
    extract(&whole, &Options { chosen, ignore_rounding, is_only_linear }, &mut filter)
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
        let options =
            Options { chosen: if is_stencil(function) { chosen } else { &[] }, ignore_rounding, is_only_linear };
        extract(&part, &options, &mut filter).map_err(|error| refuse(&[*error], &sources, format))?;
        unused_loop = unused_loop.or(first_array_loop(&part).map(|span| (span, Some(sources))));
    }
    if filter.kernels.is_empty() || filter.inputs.is_empty() {
        if let Some((span, own)) = unused_loop {
            let error = Diagnostic::error(Code::NotOnTarget, span, "the program has no stencil that reads a picture")
                .label("this loop is not taken as one")
                .hint("use slices, as in `o[1:] = p[:-1]`, or assign pixel by pixel in loops over ranges");
            return Err(refuse(&[error], own.as_ref().unwrap_or(&sources), format));
        }
        let hint = "the target `cpa` takes stencils, and `--target cpu` any program";
        return Err(Failure::input(format!("{} has no stencil that reads a picture; {hint}", file.display())));
    }
    Ok((filter, sources))
}
