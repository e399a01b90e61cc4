//! `aptc test`

mod compare;
mod trial;

pub use self::compare::number as complex_number;
use std::fmt::Write as _;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use self::trial::{Ending, Trial};
use super::*;
use crate::diagnostic::{Code, count};
use crate::syntax::ast::{FunctionKind, Item};

const PREFIX: &str = "test_";
/// Of what a failed test has printed.
const LINES_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// The programs. Any other word without `.` or `/` picks the tests that have it in their names
    #[arg(required = true, value_name = "FILE|FILTER")]
    words: Vec<PathBuf>,
    /// One or several, with commas between them. The others are compared with the first that passes a test
    #[arg(long, value_enum, value_delimiter = ',', default_value = "cpu")]
    target: Vec<Target>,
    /// What runs the kernels of --target ptx [default: APTC_DEVICE, or cuda]
    #[arg(long, value_enum)]
    device: Option<Device>,
    /// Two reals agree if they differ by at most this times the larger of 1 and their magnitudes
    #[arg(long, default_value_t = 1e-4, value_parser = tolerance)]
    tolerance: f64,
    /// Fail a test that takes longer on a target, with its compilation
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// -O0 turns the optimiser off. The default is 2, and for the interpreter 0
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(..=3))]
    level: Option<u8>,
    /// Neither contract nor regroup reals, so that all targets agree to the bit
    #[arg(long)]
    strict_fp: bool,
    /// [default: APTC_THREADS, OMP_NUM_THREADS, or one for each core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    /// Also show what the tests that pass have printed
    #[arg(long)]
    show_output: bool,
}

pub fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..1.0).contains(value)).ok_or("expected a number from 0 up to 1, as in 1e-6")
}

/// The word for an option's value on the command line.
fn spelling(value: &impl clap::ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

/// A run is one test on one target.
#[derive(Default)]
struct Tally {
    passed: usize,
    skipped: usize,
    failed: Vec<String>,
    bad_files: usize,
}

pub fn execute(arguments: Arguments) -> Result<i32, Failure> {
    let Arguments { words, target: targets, device, .. } = &arguments;
    let is_file = |word: &&PathBuf| word.to_str().is_none_or(|text| text.contains(['.', '/'])) || word.is_file();
    let (files, filters): (Vec<_>, Vec<_>) = words.iter().partition(is_file);
    let filters: Vec<_> = filters.iter().filter_map(|word| word.to_str()).collect();
    if files.is_empty() {
        return Err(Failure::usage(format!("`{}` is no file; name a program, as in `aptc test heat.apt`", filters[0])));
    }
    if targets.contains(&Target::Cpa) {
        return Err(Failure::usage("the target cpa runs no functions; `aptc cpa` simulates a filter"));
    }
    if device.is_some() && !targets.contains(&Target::Ptx) {
        return Err(Failure::usage("--device goes with --target ptx"));
    }
    let mut tally = Tally::default();
    for file in files {
        match tests_in(file) {
            Ok(mut names) => {
                names.retain(|name| filters.is_empty() || filters.iter().any(|filter| name.contains(filter)));
                names.iter().try_for_each(|name| run_test(&arguments, file, name, &mut tally))?;
            }
            Err(Failure { message, .. }) => {
                message.into_iter().for_each(|message| _ = writeln!(io::stderr(), "error: {message}"));
                tally.bad_files += 1;
            }
        }
    }
    conclude(tally, &filters)
}

/// The tests of the file itself, and not of those that it includes.
fn tests_in(file: &Path) -> Result<Vec<String>, Failure> {
    let checked = check(&Input { file: file.to_owned(), message_format: MessageFormat::Human }, false)?;
    let (mut names, mut errors) = (Vec::new(), Vec::new());
    for item in checked.modules.iter().take(1).flat_map(|module| &module.items) {
        let Item::Function(function) = item else { continue };
        if function.kind != FunctionKind::Seq || !function.name.text.starts_with(PREFIX) {
            continue;
        }
        names.push(function.name.text.clone());
        if !function.parameters.is_empty() || !function.generics.is_empty() {
            let error = Diagnostic::error(Code::BadEntry, function.name.span, "a test has no parameters");
            errors.push(error.hint(format!("give a helper a name that does not start with `{PREFIX}`")));
        }
    }
    if checked.program.is_none() || !errors.is_empty() {
        return Err(refuse(&errors, &checked.sources, MessageFormat::Human));
    }
    if names.is_empty() {
        let advice = format!("a test is a function such as `seq {PREFIX}sum() : Void`");
        return Err(Failure::input(format!("{} has no tests; {advice}", file.display())));
    }
    Ok(names)
}

fn run_test(arguments: &Arguments, file: &Path, name: &str, tally: &mut Tally) -> Result<(), Failure> {
    let mut reference: Option<(Target, String)> = None;
    for &target in &arguments.target {
        let Trial { mut ending, printed } = trial::run(arguments, file, name, target)
            .map_err(|error| Failure::surroundings(format!("cannot run {name}: {error}")))?;
        if let (Ending::Passed, Some((first, expected))) = (&ending, &reference) {
            let sides = [(spelling(first), expected.as_str()), (spelling(&target), printed.as_str())];
            ending = compare::difference(sides, arguments.tolerance).map_or(Ending::Passed, Ending::Differs);
        }
        let title = format!("{}: {name} on {}", file.display(), spelling(&target));
        let (verdict, reason, shows_output) = match &ending {
            Ending::Passed => ("ok", "", arguments.show_output),
            Ending::Skipped(reason) => ("skipped", reason.as_str(), false),
            Ending::Failed(reason) => ("FAILED", reason.as_str(), true),
            Ending::Differs(reason) => ("FAILED", reason.as_str(), arguments.show_output),
        };
        let mut text = format!("{verdict:8}{title}\n");
        let lines: Vec<_> = printed.lines().filter(|_| shows_output).collect();
        let hidden = if arguments.show_output { 0 } else { lines.len().saturating_sub(LINES_SHOWN) };
        if hidden > 0 {
            let _ = writeln!(text, "{:8}({} before these)", "", count(hidden, "line"));
        }
        lines[hidden..].iter().for_each(|line| _ = writeln!(text, "{:8}| {}", "", compare::unmarked(line)));
        reason.lines().for_each(|line| _ = writeln!(text, "{:8}{line}", ""));
        show(&text)?;
        match ending {
            Ending::Passed => {
                tally.passed += 1;
                reference.get_or_insert((target, printed));
            }
            Ending::Skipped(_) => tally.skipped += 1,
            Ending::Failed(_) | Ending::Differs(_) => tally.failed.push(title),
        }
    }
    Ok(())
}

fn conclude(Tally { passed, skipped, failed, bad_files }: Tally, filters: &[&str]) -> Result<i32, Failure> {
    let names: String = failed.iter().map(|title| format!("failed: {title}\n")).collect();
    let files = if bad_files > 0 { format!("; {} could not be tested", count(bad_files, "file")) } else { "".into() };
    show(&format!("\n{names}{passed} passed, {} failed, {skipped} skipped{files}\n", failed.len()))?;
    match (passed, skipped) {
        _ if !failed.is_empty() || bad_files > 0 => Ok(1),
        (0, 0) => Err(Failure::input(format!("no test has `{}` in its name", filters.join("` or `")))),
        (0, _) => Err(Failure::input("no test has run, since all were skipped")),
        _ => Ok(0),
    }
}
