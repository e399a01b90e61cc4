//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::driver::Target;

/// Compiles maps, reductions, stencils and dynamic programs for CPU cores and NVIDIA GPUs.
#[derive(Parser)]
#[command(name = "aptc", version, after_help = EXIT_STATUS)]
pub struct CommandLine {
    #[command(subcommand)]
    pub command: Command,
}

const EXIT_STATUS: &str = "Exit status: 1 for an error in a source or input file, 2 for usage, 3 for a run-time \
                           fault or a missing device. `run` passes on the program's own status.";

#[derive(Subcommand)]
pub enum Command {
    /// Report the errors and warnings of a program
    #[command(after_help = "Example: aptc check heat.apt --message-format json")]
    Check(Input),
    /// Compile a program in memory and run it
    #[command(after_help = "Example: aptc run blur.apt --threads 4 -- in.png out.png")]
    Run(Run),
    /// Write a standalone executable
    #[command(after_help = "Example: aptc build heat.apt --target ptx -o heat")]
    Build(Build),
    /// Print a program as one stage of the compiler sees it
    #[command(after_help = "Example: aptc dump heat.apt --stage apt --format dot")]
    Dump(Dump),
    /// Say, line by line, what each pattern runs over and what the optimiser did with it
    #[command(after_help = "Example: aptc explain heat.apt")]
    Explain(Compile),
}

#[derive(Args)]
pub struct Input {
    /// The program: an .apt file, or a .par file written for PPL
    pub file: PathBuf,
    /// JSON is one object a line, for each error or warning
    #[arg(long, value_enum, default_value_t = MessageFormat::Human)]
    pub message_format: MessageFormat,
}

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    pub input: Input,
    #[arg(long, value_enum, default_value_t = Target::Cpu)]
    pub target: Target,
    /// -O0 turns the optimiser off. The default is 2, and for the interpreter 0
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(..=3))]
    pub level: Option<u8>,
    /// Neither contract nor regroup reals, so that all targets agree to the bit
    #[arg(long)]
    pub strict_fp: bool,
    /// Leave out the bounds checks of compiled code
    #[arg(long)]
    pub unchecked: bool,
    /// Print the time and the bandwidth of each pattern when the program ends
    #[arg(long)]
    pub profile: bool,
    /// The processor to compile for: native, generic or a level such as x86-64-v3; for ptx, such as sm_90
    #[arg(long)]
    pub arch: Option<String>,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub compile: Compile,
    /// What runs the kernels of --target ptx [default: APTC_DEVICE, or cuda]
    #[arg(long, value_enum)]
    pub device: Option<Device>,
    /// [default: APTC_THREADS, or one for each core]
    #[arg(long)]
    pub threads: Option<NonZeroUsize>,
    /// What the program's `arg(i)` gives
    #[arg(last = true)]
    pub arguments: Vec<String>,
}

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    pub compile: Compile,
    /// [default: the program's name without its extension]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Dump {
    #[command(flatten)]
    pub compile: Compile,
    #[arg(long, value_enum)]
    pub stage: Stage,
    /// For the stages ast, apt and opt
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
    /// For the stage opt: stop after the pass of this name
    #[arg(long, value_name = "PASS")]
    pub after: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum MessageFormat {
    Human,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Device {
    /// An NVIDIA GPU
    Cuda,
    /// The PTX simulator
    Sim,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Stage {
    /// The syntax tree
    Ast,
    /// The Abstract Pattern Tree
    Apt,
    /// The APT after the passes
    Opt,
    /// Optimised LLVM IR of the host code
    Llvm,
    /// Assembly of the host code
    Asm,
    /// The GPU kernels
    Ptx,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Dot,
}
