//! The options of `aptc sn run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use aptc_sleptsov::{Acceleration, BigInt, cpu};
use clap::ValueEnum;

use super::Source;
use crate::cli;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    pub(super) source: Source,
    #[arg(long, value_enum, default_value_t = Device::Cpu)]
    pub device: Device,
    /// Stop after this many steps, those before --resume included
    #[arg(long, value_name = "N", value_parser = natural)]
    pub max_steps: Option<BigInt>,
    /// Go on from what an earlier run has printed at Ctrl-C or at --max-steps, or from another VM's marking
    #[arg(long, value_name = "FILE", conflicts_with = "batch")]
    pub resume: Option<PathBuf>,
    /// Give a place its tokens, or an input of a compiled net its value; an array is a=1,2,3,4
    #[arg(long, value_name = "NAME=V")]
    pub set: Vec<String>,
    /// Make a run for each line of a file: NAME=V words, a row below a header of names, or a whole marking
    #[arg(long, value_name = "FILE")]
    pub batch: Option<PathBuf>,
    /// For a batch on the CPU [default: APTC_THREADS, OMP_NUM_THREADS, or one for each core]
    #[arg(long, requires = "batch")]
    pub threads: Option<NonZeroUsize>,
    /// Write each step to standard error, with the places that it changes
    #[arg(long, conflicts_with = "batch")]
    pub trace: bool,
    /// How the CPU makes its steps
    #[arg(long, value_enum, default_value_t = Engine::Auto)]
    pub engine: Engine,
    /// Print one object: steps, halted, seconds, marking, and for a compiled net values, output and status
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Device {
    Cpu,
    /// An NVIDIA GPU
    Cuda,
    /// The GPU's kernels in the PTX simulator
    Sim,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Engine {
    /// The plain VM, and the accelerator where that pays or numbers pass 63 bits
    Auto,
    /// Take all rounds of a loop at once, and look for loops from the first step on
    Accelerator,
    /// Make every step: with each of the engines below in turn, as the run gets longer
    Plain,
    /// Test only the transitions that a step may have enabled
    Interpreter,
    /// Follow the net's control flow
    Graph,
    /// Compile the control flow with LLVM at once
    Native,
}

impl Run {
    pub fn device(&self) -> Option<cli::Device> {
        match self.device {
            Device::Cpu => None,
            Device::Cuda => Some(cli::Device::Cuda),
            Device::Sim => Some(cli::Device::Sim),
        }
    }

    pub fn engine(&self) -> (cpu::Engine, Acceleration) {
        match self.engine {
            Engine::Auto => (cpu::Engine::Auto, Acceleration::Auto),
            Engine::Accelerator => (cpu::Engine::Auto, Acceleration::Always),
            Engine::Plain => (cpu::Engine::Auto, Acceleration::Never),
            Engine::Interpreter => (cpu::Engine::Interpreter, Acceleration::Never),
            Engine::Graph => (cpu::Engine::Graph, Acceleration::Never),
            Engine::Native => (cpu::Engine::Native, Acceleration::Never),
        }
    }
}

fn natural(text: &str) -> Result<BigInt, &'static str> {
    text.parse().ok().filter(|number| *number >= BigInt::ZERO).ok_or("expected a whole number from 0 on, in digits")
}
