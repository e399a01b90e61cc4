//! `aptc emit-mcc` and `--target mcc`

mod emit;
mod explain;
mod room;
mod run;

use std::path::PathBuf;

use aptc_sleptsov::interface::{ARGUMENTS, Shortage};

pub use self::explain::explain;
pub use self::run::run;
use super::*;
use crate::apt::{Element, FunctionId};
use crate::backend::sleptsov::{self, Capacity, Compiled, MOST_STORAGE, Purpose};
use crate::driver::Roots;
use crate::machine::Machine;

const DEFAULT_DEPTH: u32 = 64;
const DEFAULT_MEMORY: u32 = 1024;
const DEFAULT_ARGUMENTS: u32 = 16;
const MOST_DEPTH: u32 = limits::RECURSION_DEPTH as u32;

#[derive(clap::Args)]
pub struct Emit {
    #[command(flatten)]
    input: Input,
    /// Its extension chooses the format: mcc, msn, lsn, hsn, net, pnml, dot or h [default: MCC on standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// -O0 turns the optimiser off
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(..=3))]
    level: Option<u8>,
    #[command(flatten)]
    options: BuildOptions,
}

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "mcc_run")]
pub struct RunOptions {
    /// For mcc: the calls of a recursion that can be open at once [default: 64, or what a run needs]
    #[arg(long, value_name = "CALLS", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_DEPTH)))]
    recursion_depth: Option<u32>,
    /// For mcc: the cells of each type for arrays of run-time shape [default: 1024, or what a run needs]
    #[arg(long, value_name = "CELLS", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_STORAGE)))]
    memory: Option<u32>,
}

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "mcc_build")]
pub struct BuildOptions {
    /// For mcc: the function or pattern whose parameters and result become named places [default: main]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// For mcc: the extents of an array of the entry, as in a=5x5
    #[arg(long, value_name = "PARAM=SHAPE", requires = "entry", value_parser = shape)]
    shape: Vec<(String, Vec<i64>)>,
    /// For mcc: the words that loops can print before the net halts to have them read [default: all, where that is known]
    #[arg(long, value_name = "WORDS", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_STORAGE)))]
    buffer: Option<u32>,
    /// For mcc: put the value of an input into the marking; an array is a=1,2,3,4, and main takes args=3,4
    #[arg(long, value_name = "NAME=V")]
    set: Vec<String>,
    #[command(flatten)]
    room: RunOptions,
}

fn shape(text: &str) -> Result<(String, Vec<i64>), &'static str> {
    let parsed = text.split_once('=').and_then(|(name, extents)| {
        let extent = |extent: &str| extent.trim().parse::<u32>().ok().map(i64::from);
        Some((name.trim().to_owned(), extents.split(['x', 'X', ',']).map(extent).collect::<Option<_>>()?))
    });
    parsed.ok_or("expected a name and its extents, as in a=5x5")
}

impl BuildOptions {
    fn roots(&self) -> Roots {
        self.entry.clone().map_or(Roots::Main, |name| Roots::Entry { name, shapes: self.shape.clone() })
    }

    fn value_of(&self, input: &str) -> Option<&str> {
        let mut pairs = self.set.iter().rev().filter_map(|text| text.rsplit_once('='));
        pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(input)).map(|(_, value)| value)
    }

    fn capacity(&self) -> Capacity {
        let given = self.value_of(ARGUMENTS).map_or(0, |values| values.split(',').count() as u32);
        Capacity { buffer: self.buffer, arguments: given.max(DEFAULT_ARGUMENTS), ..self.room.capacity() }
    }
}

impl RunOptions {
    fn capacity(&self) -> Capacity {
        Capacity {
            depth: self.recursion_depth.unwrap_or(DEFAULT_DEPTH),
            memory: [self.memory.unwrap_or(DEFAULT_MEMORY); Element::ALL.len()],
            buffer: None,
            arguments: DEFAULT_ARGUMENTS,
        }
    }

    /// The capacities to try after a shortage, the roomiest first. A limit that was given stays.
    fn larger(&self, capacity: &Capacity, shortage: Shortage) -> Vec<Capacity> {
        let with = |change: &dyn Fn(&mut Capacity)| {
            let mut larger = capacity.clone();
            change(&mut larger);
            larger
        };
        match shortage {
            Shortage::Depth if self.recursion_depth.is_none() => {
                [16, 2].map(|factor| with(&|it| it.depth = (it.depth * factor).min(MOST_DEPTH))).into()
            }
            Shortage::Memory(element, needed) if self.memory.is_none() && needed <= MOST_STORAGE.into() => {
                [2 * needed, needed + needed / 8]
                    .map(|cells| with(&|it| it.memory[element as usize] = cells as u32))
                    .into()
            }
            _ => Vec::new(),
        }
    }
}

/// A program that has been through the passes.
struct Prepared {
    compilation: Compilation,
    root: FunctionId,
    purpose: Purpose,
    format: MessageFormat,
}

fn root_of(program: &Program, roots: &Roots) -> Option<FunctionId> {
    if matches!(roots, Roots::Entry { .. }) { program.entries.first().copied() } else { program.main }
}

/// All passes but the one that would leave no function to make a subnet of.
fn optimise_without_inlining(Compilation { program, sources, choices, .. }: &mut Compilation, compile: &Compile) {
    let (machine, optimise) = (Machine::SleptsovNet, compile.level != Some(0));
    let mut pipeline = passes::pipeline(&machine);
    pipeline.retain(|pass| pass.name != "inline");
    program.remove_uncalled();
    let options = passes::Options {
        optimise,
        strict_fp: compile.strict_fp,
        profile: false,
        machine,
        splitting: Splitting::NoRanks,
    };
    driver::insist(passes::run(&pipeline, program, &passes::Context { options, sources, choices }), sources);
}

impl Prepared {
    fn new(compile: &Compile, roots: &Roots, purpose: Purpose) -> Result<Self, Failure> {
        if compile.profile || compile.arch.is_some() {
            return Err(Failure::usage("--profile and --arch do not go with --target mcc"));
        }
        Self::of(compilation_from(compile, roots)?, compile, roots, purpose)
    }

    fn of(mut compilation: Compilation, compile: &Compile, roots: &Roots, purpose: Purpose) -> Result<Self, Failure> {
        let &Input { ref file, message_format: format } = &compile.input;
        let root = |program: &Program| {
            let hint = "`aptc emit-mcc --entry NAME` makes a net of one function";
            root_of(program, roots)
                .ok_or_else(|| Failure::input(format!("{} has no `seq main()`; {hint}", file.display())))
        };
        let errors = sleptsov::refusals(&compilation.program, root(&compilation.program)?, &compilation.sources);
        if !errors.is_empty() {
            return Err(refuse(&errors, &compilation.sources, format));
        }
        match purpose {
            Purpose::Run | Purpose::File => compilation.optimise(None)?,
            Purpose::Hierarchy => optimise_without_inlining(&mut compilation, compile),
        }
        Ok(Self { root: root(&compilation.program)?, compilation, purpose, format })
    }

    fn try_compile(&self, capacity: &Capacity) -> Result<Compiled, Box<Diagnostic>> {
        sleptsov::compile(&self.compilation.program, self.root, &self.compilation.sources, capacity, self.purpose)
    }

    fn compile(&self, capacity: &Capacity) -> Result<Compiled, Failure> {
        self.try_compile(capacity).map_err(|error| refuse(&[*error], &self.compilation.sources, self.format))
    }
}

pub fn emit(Emit { input, output, level, options }: Emit) -> Result<i32, Failure> {
    let compile = Compile {
        mpi: false,
        split_all: false,
        input,
        target: Target::Mcc,
        level,
        strict_fp: false,
        unchecked: false,
        profile: false,
        untuned: false,
        check_schedule: false,
        gpu_plan: None,
        arch: None,
    };
    emit::write(&compile, output.map(Some), &options)
}

pub fn build(build: Build) -> Result<i32, Failure> {
    emit::write(&build.compile, Some(build.output), &build.mcc)
}
