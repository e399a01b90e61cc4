//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::{cpa, drop_in, fmt, hvm, inet, mcc, measure, sn, test};
use crate::driver::{Roots, Target};

/// Compiles maps, reductions, stencils and dynamic programs for CPU cores, NVIDIA GPUs, Sleptsov nets, interaction
/// nets and cellular processor arrays.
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
    /// Run the `seq test_*` functions of programs, on one target or several, and compare them
    #[command(after_help = "Example: aptc test heat.apt --target interp,cpu,ptx --device sim")]
    Test(test::Arguments),
    /// Write a standalone executable, a library, a net or a processor array's program
    #[command(after_help = "Example: aptc build heat.apt --target ptx -o heat")]
    Build(Build),
    /// Print a program as one stage of the compiler sees it
    #[command(after_help = "Example: aptc dump heat.apt --stage apt --format dot")]
    Dump(Dump),
    /// Say, line by line, what each pattern runs over and what the optimiser did with it
    #[command(after_help = "Example: aptc explain heat.apt")]
    Explain(Explain),
    /// Time a program or an exported function, with warm-up and spread
    #[command(after_help = "Examples: aptc bench heat.apt -- heat.png 161\n          \
                            aptc bench gemm.apt --export product -- a=1000x1000 b=b.npy alpha=1.5")]
    Bench(measure::bench::Arguments),
    /// Try plans on a program's input, and store the fastest beside the source
    #[command(after_help = "Example: aptc tune gemm.apt --export product --time 30 -- a=1000x1000 b=b.npy alpha=1.5")]
    Tune(measure::tune::Arguments),
    /// Lay out programs in the standard way
    #[command(after_help = "Example: aptc fmt --check heat.apt")]
    Fmt(fmt::Arguments),
    /// Serve an editor over standard input and output
    #[command(after_help = "Example, in Neovim: vim.lsp.start({ name = 'aptc', cmd = { 'aptc', 'lsp' } })")]
    Lsp {
        /// The only transport; some editors name it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Compile an integer program to a Sleptsov net
    #[command(
        after_help = "Example: aptc emit-mcc product.apt --entry times --shape a=5x5 --shape b=5x5 -o product.mcc"
    )]
    EmitMcc(mcc::Emit),
    /// Run and convert Sleptsov nets
    #[command(subcommand, after_help = "Example: aptc sn run times.mcc --set x=1135 --set y=13864")]
    Sn(sn::Command),
    /// Run an MCC net from standard input, as the GPU VM of this name does
    #[command(after_help = "Example: aptc sn-vm-gpu-mcc 1 100 < net.mcc")]
    SnVmGpuMcc(drop_in::Vm),
    /// Convert MSN on standard input to MCC, as the tool of this name does
    #[command(after_help = "Example: aptc msn-to-mcc < net.msn > net.mcc")]
    MsnToMcc(drop_in::Converter),
    /// Run and draw interaction nets
    #[command(subcommand, after_help = "Example: aptc inet run sum.hvm --threads 2")]
    Inet(inet::Command),
    /// Run an interaction net as HVM2 does; a link to aptc with this name serves Bend
    #[command(subcommand, after_help = "Example: aptc hvm run-c sum.hvm")]
    Hvm(hvm::Command),
    /// Find a shortest program for a filter on a cellular processor array
    #[command(after_help = "Example: aptc cpa --filter '[[1,2,1],[2,4,2],[1,2,1]]' --isa scamp5")]
    Cpa(cpa::Arguments),
    /// Print completions for a shell
    #[command(after_help = "Example: aptc completions bash > ~/.local/share/bash-completion/completions/aptc")]
    Completions { shell: clap_complete::Shell },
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
    /// Print the time of each pattern and loop, and its share of the machine's peaks, when the program ends
    #[arg(long)]
    pub profile: bool,
    /// Ignore the plan that `aptc tune` has stored
    #[arg(long)]
    pub untuned: bool,
    /// For --target interp -O2: fail if independent iterations meet in a cell, and run time loops tiled
    #[arg(long)]
    pub check_schedule: bool,
    /// The processor to compile for: native, generic or a level such as x86-64-v3; for ptx, such as sm_90
    #[arg(long)]
    pub arch: Option<String>,
    /// For --target ptx: other numbers for the planner, as in points=4,blocks=2048
    #[arg(long, value_name = "NAME=NUMBER,..", value_parser = crate::machine::Gpu::with_plan)]
    pub gpu_plan: Option<crate::machine::Gpu>,
    /// Compile for the ranks of an MPI job, as `mpirun` or `srun` starts them
    #[arg(long)]
    pub mpi: bool,
    /// For testing: divide even the smallest arrays and patterns among the ranks
    #[arg(long, hide = true)]
    pub split_all: bool,
}

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    pub compile: Compile,
    #[command(flatten)]
    pub mcc: mcc::BuildOptions,
    /// Also say what so many ranks of an MPI job would exchange
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub ranks: Option<u16>,
    /// For --ranks: what the program's `arg(i)` gives, which may decide the sizes
    #[arg(last = true, requires = "ranks")]
    pub arguments: Vec<String>,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub compile: Compile,
    /// What runs the kernels of --target ptx [default: APTC_DEVICE, or cuda], or the net of --target mcc
    #[arg(long, value_enum)]
    pub device: Option<Device>,
    /// For --target ptx: the number of the GPU, from 0 [default: APTC_GPU, or 0, or by a rank's place on its host]
    #[arg(long, value_name = "N")]
    pub gpu: Option<usize>,
    /// [default: APTC_THREADS, OMP_NUM_THREADS, or one for each core]
    #[arg(long)]
    pub threads: Option<NonZeroUsize>,
    /// Run as so many processes, which `mpirun` starts
    #[arg(long, value_name = "N")]
    pub ranks: Option<NonZeroUsize>,
    #[command(flatten)]
    pub mcc: mcc::RunOptions,
    #[command(flatten)]
    pub inet: inet::Options,
    /// What the program's `arg(i)` gives
    #[arg(last = true)]
    pub arguments: Vec<String>,
    /// How `aptc test` runs one test
    #[arg(long, hide = true)]
    pub test: Option<String>,
}

impl Run {
    pub fn roots(&self) -> Roots {
        self.test.clone().map_or(Roots::Main, Roots::Test)
    }
}

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    pub compile: Compile,
    /// [default: the program's name without its extension]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// Write a shared library, a C header and a Python module for the `export` functions
    #[arg(long)]
    pub lib: bool,
    #[command(flatten)]
    pub mcc: mcc::BuildOptions,
    #[command(flatten)]
    pub cpa: cpa::BuildOptions,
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
    /// For the stage opt: stop before the pass of this name
    #[arg(long, value_name = "PASS", conflicts_with = "after")]
    pub before: Option<String>,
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
