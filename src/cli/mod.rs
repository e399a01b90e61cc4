//! The `aptc` command.

mod arguments;
mod cached;
mod cpa;
mod drop_in;
mod fmt;
mod hvm;
mod inet;
mod inet_target;
mod launcher;
mod library;
mod lsp;
mod mcc;
mod measure;
mod output;
mod sn;
mod test;

use std::ffi::OsString;
use std::io::{self, IsTerminal as _, Write as _};
use std::path::Path;
use std::process::ExitCode;

use aptc_runtime::abi::Settings;
use aptc_runtime::gpu::DeviceKind;
use clap::{CommandFactory as _, Parser as _};
use codespan_reporting::term::termcolor::{Buffer, BufferWriter, ColorChoice};

use self::arguments::*;
use self::output::{check_replaceable, output_path};
use crate::apt::Program;
use crate::backend::llvm::Product;
use crate::diagnostic::Diagnostic;
use crate::driver::{self, Checked, Compilation, Options, Roots, Splitting, Target};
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
    let command = CommandLine::parse_from(arguments()).command;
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

/// A link to this binary that has the name of HVM2 or a Sleptsov tool acts as that tool.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    if launcher::is_rank() {
        return launcher::decode(arguments);
    }
    let invoked = arguments.first().and_then(|path| Path::new(path).file_name());
    if let Some(tool) = ["hvm", "sn-vm-gpu-mcc", "msn-to-mcc"].into_iter().find(|tool| invoked == Some(tool.as_ref())) {
        arguments.splice(..1, ["aptc".into(), tool.into()]);
    }
    arguments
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
        Command::Run(run) => self::run(run),
        Command::Test(arguments) => test::execute(arguments),
        Command::Build(build) => self::build(build),
        Command::Dump(dump) => self::dump(dump),
        Command::Explain(arguments) => explain(arguments),
        Command::Bench(arguments) => measure::bench::execute(arguments),
        Command::Tune(arguments) => measure::tune::execute(arguments),
        Command::Fmt(arguments) => fmt::execute(arguments),
        Command::Lsp { .. } => lsp::execute(),
        Command::EmitMcc(emit) => mcc::emit(emit),
        Command::Sn(command) => sn::execute(command),
        Command::SnVmGpuMcc(vm) => drop_in::vm(vm),
        Command::MsnToMcc(converter) => drop_in::msn_to_mcc(converter),
        Command::Inet(command) => inet::execute(command),
        Command::Hvm(command) => hvm::execute(command),
        Command::Cpa(arguments) => cpa::execute(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "aptc", &mut script);
            show(&String::from_utf8_lossy(&script))
        }
    }
}

/// Refuses the options of the target `owner` under another one.
fn only_for<T: Default + PartialEq>(owner: Target, options: &T, target: Target) -> Result<(), Failure> {
    if target == owner || *options == T::default() {
        return Ok(());
    }
    let owner = format!("{owner:?}").to_lowercase();
    Err(Failure::usage(format!("an option that was given goes with --target {owner}; see --help")))
}

fn only_under_mpi(compile: &Compile) -> Result<(), Failure> {
    if compile.mpi && !matches!(compile.target, Target::Cpu | Target::Ptx) {
        return Err(Failure::usage("--mpi and --ranks go with --target cpu or ptx"));
    }
    Ok(())
}

fn explain(Explain { mut compile, mcc: options, ranks, arguments }: Explain) -> Result<i32, Failure> {
    compile.mpi |= ranks.is_some();
    only_under_mpi(&compile)?;
    only_for(Target::Mcc, &options, compile.target)?;
    match compile.target {
        Target::Mcc => mcc::explain(&compile, &options),
        Target::Inet => inet_target::explain(compile),
        _ => {
            let compilation = compilation(check(&compile.input, false)?, &compile)?;
            show(&match ranks {
                Some(ranks) => compilation.explain_with_ranks(ranks.into(), arguments)?,
                None => compilation.explain()?,
            })
        }
    }
}

fn run(mut run: Run) -> Result<i32, Failure> {
    run.compile.mpi |= run.ranks.is_some();
    only_under_mpi(&run.compile)?;
    only_for(Target::Ptx, &run.gpu, run.compile.target)?;
    sn::refuse_net(&run.compile.input.file)?;
    inet::refuse_net(&run.compile.input.file)?;
    let target = run.compile.target;
    only_for(Target::Mcc, &run.mcc, target)?;
    only_for(Target::Inet, &run.inet, target)?;
    if run.device.is_some() && !matches!(target, Target::Ptx | Target::Mcc) {
        return Err(Failure::usage("--device goes with --target ptx or mcc"));
    }
    match target {
        Target::Mcc => mcc::run(run),
        Target::Inet => inet_target::run(run),
        Target::Cpa => Err(Failure::usage("`aptc build --target cpa` writes the program, and `aptc cpa` simulates it")),
        Target::Cpu | Target::Ptx | Target::Interp => {
            let (roots, Run { compile, device, gpu, threads, ranks, arguments, .. }) = (run.roots(), run);
            let device = device.map(|device| if device == Device::Sim { DeviceKind::Sim } else { DeviceKind::Cuda });
            let settings = Settings { arguments, threads, device, gpu, recorder: None };
            match target {
                Target::Interp => Ok(executable(&compile, &roots)?.run(settings)?),
                _ => cached::run(&compile, &roots, ranks, settings),
            }
        }
    }
}

fn build(build: Build) -> Result<i32, Failure> {
    let target = build.compile.target;
    only_for(Target::Mcc, &build.mcc, target)?;
    only_for(Target::Cpa, &build.cpa, target)?;
    only_under_mpi(&build.compile)?;
    match target {
        _ if build.lib && build.compile.mpi => {
            Err(Failure::usage("--mpi makes an executable, so --lib cannot go with it"))
        }
        Target::Cpu | Target::Ptx if build.lib => library::build(build),
        _ if build.lib => Err(Failure::usage("--lib goes with --target cpu or ptx")),
        Target::Mcc => mcc::build(build),
        Target::Inet => inet_target::build(build),
        Target::Cpa => cpa::build(build),
        Target::Cpu | Target::Ptx | Target::Interp => {
            let compilation = executable(&build.compile, &Roots::Main)?;
            let output = output_path(build.output, &build.compile.input.file, "", &compilation.sources)?;
            if target == Target::Ptx {
                check_replaceable(&driver::ptx_path(&output), &compilation.sources)?;
            }
            Ok(compilation.build(&output).map(|()| 0)?)
        }
    }
}

fn dump(Dump { mut compile, stage, format, after, before }: Dump) -> Result<i32, Failure> {
    let until = after.as_ref().or(before.as_ref()).map(|pass| driver::Until { pass, is_included: after.is_some() });
    let product = match stage {
        Stage::Ast | Stage::Apt | Stage::Opt => None,
        Stage::Llvm => Some(Product::Ir),
        Stage::Asm | Stage::Ptx => Some(Product::Assembly),
    };
    if product.is_some() && format != Format::Text || until.is_some() && stage != Stage::Opt {
        return Err(Failure::usage(
            "--format goes with the stages ast, apt and opt, and --after and --before with opt",
        ));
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
        compilation.optimise(until)?;
    }
    show_tree(&apt::to_tree(&compilation.program), format, &compilation.sources)
}

/// Reports the diagnostics. As JSON they go to standard output if they are the command's `result`.
fn check(input: &Input, result: bool) -> Result<Checked, Failure> {
    let checked = driver::check(&input.file).map_err(unreadable(&input.file))?;
    if result && input.message_format == MessageFormat::Json {
        show(&json_lines(&checked.diagnostics, &checked.sources))?;
    } else {
        report(&checked.diagnostics, &checked.sources, input.message_format);
    }
    Ok(checked)
}

fn unreadable(file: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| Failure::input(format!("cannot read {}: {error}", file.display()))
}

fn json_lines(diagnostics: &[Diagnostic], sources: &Sources) -> String {
    diagnostics.iter().map(|one| format!("{}\n", diagnostic::to_json(one, sources))).collect()
}

/// Reports why a back end cannot take the program.
fn refuse(errors: &[Diagnostic], sources: &Sources, format: MessageFormat) -> Failure {
    report(errors, sources, format);
    Failure { status: 1, message: None }
}

/// It has colours if standard error is to have them.
fn message_buffer() -> Buffer {
    BufferWriter::stderr(if io::stderr().is_terminal() { ColorChoice::Auto } else { ColorChoice::Never }).buffer()
}

fn render(diagnostics: &[Diagnostic], sources: &Sources, format: MessageFormat) -> String {
    const MOST_SHOWN: usize = 50;
    if format == MessageFormat::Json {
        return json_lines(diagnostics, sources);
    }
    let (mut text, mut shown) = (message_buffer(), Vec::from_iter(diagnostics));
    if shown.len() > MOST_SHOWN {
        shown.sort_by_key(|one| one.level == diagnostic::Level::Warning);
    }
    let hidden = shown.split_off(MOST_SHOWN.min(shown.len())).len();
    let _ = shown.into_iter().try_for_each(|one| diagnostic::write_human(&mut text, one, sources));
    if hidden > 0 {
        let _ = writeln!(text, "and {hidden} more; --message-format json lists all");
    }
    String::from_utf8_lossy(text.as_slice()).into_owned()
}

/// Gives what it has written.
fn report(diagnostics: &[Diagnostic], sources: &Sources, format: MessageFormat) -> String {
    let text = render(diagnostics, sources, format);
    warn(&text);
    text
}

/// The command that has started a rank has already said all this.
fn warn(text: &str) {
    if !launcher::is_rank() {
        let _ = io::stderr().write_all(text.as_bytes());
    }
}

fn program(checked: Checked) -> Result<(Program, Sources), Failure> {
    let program = checked.program.ok_or(Failure { status: 1, message: None })?;
    driver::insist(passes::verify_after("checking", &program), &checked.sources);
    Ok((program, checked.sources))
}

fn compilation(checked: Checked, compile: &Compile) -> Result<Compilation, Failure> {
    let (program, sources) = program(checked)?;
    let mut compilation = untuned_compilation(program, sources, compile)?;
    use_stored_plan(&mut compilation, compile).map(|_| compilation)
}

/// Gives the warning that it has written, if any.
fn use_stored_plan(compilation: &mut Compilation, Compile { input, untuned, .. }: &Compile) -> Result<String, Failure> {
    let Some(Err(objection)) = (!untuned).then(|| compilation.use_stored_plan(&input.file)) else {
        return Ok(String::new());
    };
    let driver::Objection { diagnostic, sources } = *objection;
    match diagnostic.level {
        diagnostic::Level::Error => Err(refuse(&[diagnostic], &sources, input.message_format)),
        diagnostic::Level::Warning => Ok(report(&[diagnostic], &sources, input.message_format)),
    }
}

fn options(compile: &Compile) -> Options {
    let &Compile { target, level, strict_fp, unchecked, profile, check_schedule, gpu_plan, ref arch, .. } = compile;
    let optimise = level.map_or(target != Target::Interp, |level| level > 0);
    let splitting = match (compile.mpi, compile.split_all) {
        (false, _) => Splitting::NoRanks,
        (true, false) => Splitting::WhatIsLarge,
        (true, true) => Splitting::All,
    };
    Options { target, optimise, strict_fp, unchecked, profile, check_schedule, gpu_plan, splitting, arch: arch.clone() }
}

fn untuned_compilation(program: Program, sources: Sources, compile: &Compile) -> Result<Compilation, Failure> {
    if compile.check_schedule && compile.target != Target::Interp {
        return Err(Failure::usage("--check-schedule goes with --target interp"));
    }
    Ok(Compilation::new(program, sources, options(compile))?)
}

/// Checks a program that starts at `roots`, and reports the diagnostics.
fn compilation_from(compile: &Compile, roots: &Roots) -> Result<Compilation, Failure> {
    let Input { file, message_format } = &compile.input;
    let checked = driver::check_from(file, roots).map_err(unreadable(file))?;
    report(&checked.diagnostics, &checked.sources, *message_format);
    compilation(checked, compile)
}

fn executable(compile: &Compile, roots: &Roots) -> Result<Compilation, Failure> {
    with_main(compilation_from(compile, roots)?, compile)
}

fn with_main(compilation: Compilation, compile: &Compile) -> Result<Compilation, Failure> {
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
