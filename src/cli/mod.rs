//! The `aptc` command.

mod arguments;

use std::io::{self, IsTerminal as _, Write as _};
use std::process::ExitCode;

use clap::Parser as _;
use codespan_reporting::term::termcolor::{BufferedStandardStream, ColorChoice};

use self::arguments::*;
use crate::apt::Program;
use crate::driver::{self, Checked};
use crate::source::Sources;
use crate::tree::Tree;
use crate::{apt, diagnostic, interp, limits, syntax};

/// Why a command did not do its work.
struct Failure {
    status: u8,
    /// `None` if all has been said.
    message: Option<String>,
}

impl Failure {
    fn input(message: impl ToString) -> Self {
        Self { status: 1, message: Some(message.to_string()) }
    }

    fn usage(message: impl ToString) -> Self {
        Self { status: 2, message: Some(message.to_string()) }
    }

    fn surroundings(message: impl ToString) -> Self {
        Self { status: 3, message: Some(message.to_string()) }
    }
}

/// Runs the command that the process's arguments give.
pub fn main() -> ExitCode {
    let command = CommandLine::parse().command;
    let compiler = std::thread::Builder::new().stack_size(limits::COMPILER_STACK).spawn(|| execute(command));
    let outcome = compiler.map_err(|error| Failure::surroundings(format!("cannot start the compiler: {error}")));
    match outcome.and_then(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))) {
        Ok(status) => ExitCode::from(status as u8),
        Err(Failure { status, message }) => {
            if let Some(message) = message {
                let _ = writeln!(io::stderr(), "error: {message}");
            }
            ExitCode::from(status)
        }
    }
}

fn execute(command: Command) -> Result<i32, Failure> {
    match command {
        Command::Check(input) => program(check(&input, true)?).map(|_| 0),
        Command::Run(run) => {
            let (program, sources) = executable(&run.compile.input)?;
            Ok(interp::run(&program, program.main.unwrap(), &sources, run.arguments))
        }
        Command::Dump(dump) => {
            let checked = check(&dump.compile.input, false)?;
            if let (Stage::Ast, Some(root)) = (dump.stage, checked.modules.first()) {
                return show_tree(&syntax::to_tree(root), dump.format, &checked.sources);
            }
            let (program, sources) = program(checked)?;
            show_tree(&apt::to_tree(&program), dump.format, &sources)
        }
        _ => Err(Failure::usage("todo")),
    }
}

/// Reports the diagnostics. As JSON they go to standard output if they are the command's `result`.
fn check(input: &Input, result: bool) -> Result<Checked, Failure> {
    const MOST_SHOWN: usize = 50;
    let unreadable = |error| Failure::input(format!("cannot read {}: {error}", input.file.display()));
    let checked = driver::check(&input.file).map_err(unreadable)?;
    let Checked { diagnostics, sources, .. } = &checked;
    if input.message_format == MessageFormat::Json {
        let lines: String = diagnostics.iter().map(|one| format!("{}\n", diagnostic::to_json(one, sources))).collect();
        if result {
            drop(show(&lines)?)
        } else {
            drop(io::stderr().write_all(lines.as_bytes()))
        }
        return Ok(checked);
    }
    let colour = if io::stderr().is_terminal() { ColorChoice::Auto } else { ColorChoice::Never };
    let mut stderr = BufferedStandardStream::stderr(colour);
    let mut shown: Vec<_> = diagnostics.iter().collect();
    if shown.len() > MOST_SHOWN {
        shown.sort_by_key(|one| one.level == diagnostic::Level::Warning);
    }
    let hidden = shown.split_off(MOST_SHOWN.min(shown.len())).len();
    let _ = shown.into_iter().try_for_each(|one| diagnostic::write_human(&mut stderr, one, sources));
    if hidden > 0 {
        let _ = writeln!(stderr, "and {hidden} more; --message-format json lists all");
    }
    let _ = stderr.flush();
    Ok(checked)
}

fn program(checked: Checked) -> Result<(Program, Sources), Failure> {
    let program = checked.program.ok_or(Failure { status: 1, message: None })?;
    if let Err((span, broken)) = apt::verify(&program) {
        panic!("{}: {broken}", checked.sources.locate(span))
    }
    Ok((program, checked.sources))
}

fn executable(input: &Input) -> Result<(Program, Sources), Failure> {
    let (program, sources) = program(check(input, false)?)?;
    let library =
        || Failure::input(format!("{} has no `seq main()`, so there is nothing to run", input.file.display()));
    program.main.map(|_| (program, sources)).ok_or_else(library)
}

fn show(text: &str) -> Result<i32, Failure> {
    let written = io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush());
    written.map(|()| 0).map_err(|error| Failure::surroundings(format!("cannot write to standard output: {error}")))
}

fn show_tree(tree: &Tree, format: Format, sources: &Sources) -> Result<i32, Failure> {
    show(&match format {
        Format::Text => tree.to_text(),
        Format::Json => format!("{}\n", tree.to_json(sources)),
        Format::Dot => tree.to_dot(),
    })
}
