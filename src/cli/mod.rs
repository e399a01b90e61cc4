//! The `aptc` command.

mod arguments;

use std::io::{self, IsTerminal as _, Write as _};
use std::path::Path;
use std::process::ExitCode;

use aptc_runtime::abi::Settings;
use aptc_runtime::gpu::DeviceKind;
use clap::Parser as _;
use codespan_reporting::term::termcolor::{BufferedStandardStream, ColorChoice};

use self::arguments::*;
use crate::apt::Program;
use crate::backend::llvm::Product;
use crate::driver::{self, Checked, Compilation, Options, Target};
use crate::source::Sources;
use crate::tree::Tree;
use crate::{apt, diagnostic, limits, passes, syntax};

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

impl From<driver::Error> for Failure {
    fn from(error: driver::Error) -> Self {
        match error {
            driver::Error::Usage(message) => Self::usage(message),
            driver::Error::Surroundings(message) => Self::surroundings(message),
        }
    }
}

fn execute(command: Command) -> Result<i32, Failure> {
    match command {
        Command::Check(input) => program(check(&input, true)?).map(|_| 0),
        Command::Run(Run { compile, device, threads, arguments }) => {
            if device.is_some() && compile.target != Target::Ptx {
                return Err(Failure::usage("--device goes with --target ptx"));
            }
            let device = device.map(|device| if device == Device::Sim { DeviceKind::Sim } else { DeviceKind::Cuda });
            Ok(executable(&compile)?.run(Settings { arguments, threads, device })?)
        }
        Command::Build(build) => self::build(build),
        Command::Dump(dump) => self::dump(dump),
        Command::Explain(compile) => show(&compilation(check(&compile.input, false)?, &compile)?.explain()?),
    }
}

fn build(Build { compile, output }: Build) -> Result<i32, Failure> {
    let compilation = executable(&compile)?;
    let output = output.unwrap_or_else(|| compile.input.file.file_stem().unwrap_or_default().into());
    let existing = output.canonicalize().ok();
    if existing.is_some() && compilation.sources.names().any(|source| Path::new(source).canonicalize().ok() == existing)
    {
        return Err(Failure::usage(format!(
            "{} is part of the program; name another output with -o",
            output.display()
        )));
    }
    if existing.is_some_and(|existing| !existing.is_file()) {
        return Err(Failure::usage(format!("{} is not a file; name another output with -o", output.display())));
    }
    Ok(compilation.build(&output).map(|()| 0)?)
}

fn dump(Dump { mut compile, stage, format, after }: Dump) -> Result<i32, Failure> {
    let product = match stage {
        Stage::Ast | Stage::Apt | Stage::Opt => None,
        Stage::Llvm => Some(Product::Ir),
        Stage::Asm | Stage::Ptx => Some(Product::Assembly),
    };
    if product.is_some() && format != Format::Text || after.is_some() && stage != Stage::Opt {
        return Err(Failure::usage("--format goes with the stages ast, apt and opt, and --after with opt"));
    }
    if stage == Stage::Ptx {
        compile.target = Target::Ptx;
    }
    let checked = check(&compile.input, false)?;
    if let (Stage::Ast, Some(root)) = (stage, checked.modules.first()) {
        return show_tree(&syntax::to_tree(root), format, &checked.sources);
    }
    let mut compilation = compilation(checked, &compile)?;
    if let Some(product) = product {
        let (code, image) = compilation.generate(product)?;
        let ptx = image.kernels.filter(|_| stage == Stage::Ptx).map(|kernels| kernels.ptx);
        return show(&ptx.unwrap_or_else(|| String::from_utf8_lossy(&code.concat()).into_owned()));
    }
    if stage == Stage::Opt {
        compilation.optimise(after.as_deref())?;
    }
    show_tree(&apt::to_tree(&compilation.program), format, &compilation.sources)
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
            _ = show(&lines)?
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
    driver::insist(passes::verify_after("checking", &program), &checked.sources);
    Ok((program, checked.sources))
}

fn compilation(checked: Checked, compile: &Compile) -> Result<Compilation, Failure> {
    let (program, sources) = program(checked)?;
    let &Compile { target, level, strict_fp, unchecked, profile, ref arch, .. } = compile;
    let optimise = level.map_or(target != Target::Interp, |level| level > 0);
    Ok(Compilation::new(
        program,
        sources,
        Options { target, optimise, strict_fp, unchecked, profile, arch: arch.clone() },
    )?)
}

fn executable(compile: &Compile) -> Result<Compilation, Failure> {
    let compilation = compilation(check(&compile.input, false)?, compile)?;
    let file = compile.input.file.display();
    let library = || Failure::input(format!("{file} has no `seq main()`, so there is nothing to run"));
    compilation.program.main.map(|_| compilation).ok_or_else(library)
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
