//! `aptc sn run`

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use aptc_sleptsov::formats::printable;
use aptc_sleptsov::{Assignments, End, Fault, Firing, Follower, Next, Stop, Subject, Vm, cpu};
use clap::ValueEnum;

use super::{Source, batch, machine, note};
use crate::cli::{self, Failure, show};

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    source: Source,
    #[arg(long, value_enum, default_value_t = Device::Cpu)]
    device: Device,
    /// Stop after this many steps
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Give a place its tokens, or an input of a compiled net its value; an array is a=1,2,3,4
    #[arg(long, value_name = "NAME=V")]
    set: Vec<String>,
    /// Make a run for each line of a file: NAME=V words, a row below a header of names, or a whole marking
    #[arg(long, value_name = "FILE")]
    batch: Option<PathBuf>,
    /// For a batch on the CPU [default: APTC_THREADS, OMP_NUM_THREADS, or one for each core]
    #[arg(long, requires = "batch")]
    pub threads: Option<NonZeroUsize>,
    /// Write each step to standard error, with the places that it changes
    #[arg(long, conflicts_with = "batch")]
    trace: bool,
    /// How the CPU makes its steps
    #[arg(long, value_enum, default_value_t = Engine::Auto)]
    engine: Engine,
    /// Print one object: steps, halted, seconds, marking, and for a compiled net values, output and status
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Device {
    Cpu,
    /// An NVIDIA GPU
    Cuda,
    /// The GPU's kernels in the PTX simulator
    Sim,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Engine {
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

    fn assignments(&self, subject: &Subject) -> Result<Assignments, Failure> {
        let mut all = Assignments::new();
        for text in &self.set {
            let refuse = |why: &str| Failure::usage(format!("--set {}: {why}", printable(text)));
            let (name, value) = text.rsplit_once('=').ok_or_else(|| refuse("expected NAME=VALUE"))?;
            all.extend(subject.assign(name.trim(), value).map_err(|why| refuse(&why))?);
        }
        Ok(all)
    }
}

pub fn execute(run: &Run) -> Result<i32, Failure> {
    if run.device != Device::Cpu && (run.engine != Engine::Auto || run.threads.is_some()) {
        return Err(Failure::usage("--engine and --threads go with --device cpu"));
    }
    if run.engine == Engine::Native {
        crate::backend::llvm::load().map_err(Failure::surroundings)?;
    }
    let subject = Subject::new(run.source.load()?.0).map_err(|why| run.source.refuse(why))?;
    let assignments = run.assignments(&subject)?;
    let status = match &run.batch {
        Some(file) => batch::execute(run, &subject, &assignments, file),
        None => run_once(run, &subject, assignments),
    };
    // The process ends now, and freeing a large net arc by arc would take as long as running it.
    std::mem::forget(subject);
    status
}

fn run_once(run: &Run, subject: &Subject, mut assignments: Assignments) -> Result<i32, Failure> {
    let start = Instant::now();
    let mut vm = machine::open_with(subject.net(), run.device(), run.engine())?;
    let mut follower = Follower::new(subject);
    let end = loop {
        assignments.iter().for_each(|&(place, tokens)| vm.set(place, tokens));
        let outcome =
            if run.trace { trace(&mut *vm, subject, run.limit())? } else { machine::advance(&mut *vm, run.limit()) };
        let next = follower.on_stop(Fault::of_device(outcome).map_err(Failure::surroundings)?, vm.marking());
        if !run.json {
            show(&String::from_utf8_lossy(&std::mem::take(&mut follower.output)))?;
        }
        match next {
            Next::Set(more) => assignments = more,
            Next::End(end) => break end,
        }
    };
    let mut report = follower.report(end, vm.steps(), vm.marking());
    report.seconds = Some(start.elapsed().as_secs_f64());
    let status = match &report.end {
        End::Fault(message) => return Err(Failure::surroundings(message)),
        End::Halted(status) => *status,
        End::Limit => 0,
    };
    if run.json {
        show(&(report.to_json() + "\n"))?;
    } else if subject.interface.is_none() {
        show(&format!("{}\n{}\n", report.summary(), report.results()))?;
    } else {
        // Standard output is then the program's own.
        let results = report.results();
        show(&if results.is_empty() { results } else { results + "\n" })?;
        note(&report.summary());
    }
    Ok(status)
}

fn trace(vm: &mut dyn Vm, subject: &Subject, limit: u64) -> Result<Result<Stop, Fault>, Failure> {
    let mut out = BufWriter::new(io::stderr().lock());
    while vm.steps() < limit {
        match vm.step() {
            Ok(Some(firing)) => write_step(&mut out, vm, subject, firing).map_err(Failure::surroundings)?,
            Ok(None) => break,
            Err(fault) => return Ok(Err(fault)),
        }
    }
    Ok(vm.run(limit))
}

fn write_step(out: &mut impl Write, vm: &dyn Vm, subject: &Subject, firing: Firing) -> io::Result<()> {
    let name = printable(&subject.ordered.transition_name(firing.transition));
    write!(out, "step {}: {name} x{}:", vm.steps(), firing.copies)?;
    let exchanges = subject.net().transitions[firing.transition as usize].exchanges();
    for (place, ..) in exchanges.into_iter().filter(|(_, taken, given)| taken != given) {
        write!(out, " {}={}", printable(&subject.places().of(place)), vm.marking()[place as usize])?;
    }
    writeln!(out)
}
