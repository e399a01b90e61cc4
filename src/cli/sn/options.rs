//! The options of `aptc sn run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use aptc_sleptsov::formats::printable;
use aptc_sleptsov::{Assignments, Subject, cpu};
use clap::ValueEnum;

use super::Source;
use crate::cli::{self, Failure};

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    pub(super) source: Source,
    #[arg(long, value_enum, default_value_t = Device::Cpu)]
    pub device: Device,
    /// Stop after this many steps
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Give a place its tokens, or an input of a compiled net its value; an array is a=1,2,3,4
    #[arg(long, value_name = "NAME=V")]
    set: Vec<String>,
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
    /// Each of the others in turn, as the run gets longer
    Auto,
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

    pub fn engine(&self) -> cpu::Engine {
        match self.engine {
            Engine::Auto => cpu::Engine::Auto,
            Engine::Interpreter => cpu::Engine::Interpreter,
            Engine::Graph => cpu::Engine::Graph,
            Engine::Native => cpu::Engine::Native,
        }
    }

    pub fn limit(&self) -> u64 {
        self.max_steps.unwrap_or(u64::MAX)
    }

    pub fn assignments(&self, subject: &Subject) -> Result<Assignments, Failure> {
        let mut all = Assignments::new();
        for text in &self.set {
            let refuse = |why: &str| Failure::usage(format!("--set {}: {why}", printable(text)));
            let (name, value) = text.rsplit_once('=').ok_or_else(|| refuse("expected NAME=VALUE"))?;
            all.extend(subject.assign(name.trim(), value).map_err(|why| refuse(&why))?);
        }
        Ok(all)
    }
}
