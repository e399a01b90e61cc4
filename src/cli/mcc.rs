//! `aptc emit-mcc` and `--target mcc`

use std::io::{self, Write as _};
use std::path::PathBuf;

use aptc_runtime::fault::Fault;
use aptc_sleptsov::interface::{Halt, Interface, Shortage};
use aptc_sleptsov::{Net, formats};

use super::*;
use crate::apt::{Element, FunctionId};
use crate::backend::sleptsov::{self, Capacity, MOST_STORAGE};
use crate::driver::Roots;

const DEFAULT_DEPTH: u32 = 64;
const DEFAULT_MEMORY: u32 = 1024;
const DEFAULT_ARGUMENTS: u32 = 16;
const MOST_DEPTH: u32 = limits::RECURSION_DEPTH as u32;

#[derive(clap::Args)]
pub struct Emit {
    #[command(flatten)]
    input: Input,
    /// [default: standard output]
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
    /// For mcc: the calls of a recursion that can be open at once [default: 64; `run` makes room as needed]
    #[arg(long, value_name = "CALLS", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_DEPTH)))]
    recursion_depth: Option<u32>,
    /// For mcc: the cells of each type for arrays of run-time shape [default: 1024; `run` makes room as needed]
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
    /// For mcc: the words that loops can print before the net halts to have them read [default: all, or 1024]
    #[arg(long, value_name = "WORDS", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_STORAGE)))]
    buffer: Option<u32>,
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
    format: MessageFormat,
}

impl Prepared {
    fn new(compile: &Compile, roots: &Roots) -> Result<Self, Failure> {
        if compile.profile || compile.arch.is_some() {
            return Err(Failure::usage("--profile and --arch do not go with --target mcc"));
        }
        let &Input { ref file, message_format: format } = &compile.input;
        let mut compilation = compilation_from(compile, roots)?;
        let root = |program: &Program| {
            let root =
                if matches!(roots, Roots::Entry { .. }) { program.entries.first().copied() } else { program.main };
            let hint = "`aptc emit-mcc --entry NAME` makes a net of one function";
            root.ok_or_else(|| Failure::input(format!("{} has no `seq main()`; {hint}", file.display())))
        };
        let errors = sleptsov::refusals(&compilation.program, root(&compilation.program)?, &compilation.sources);
        if !errors.is_empty() {
            return Err(refuse(&errors, &compilation.sources, format));
        }
        compilation.optimise(None)?;
        Ok(Self { root: root(&compilation.program)?, compilation, format })
    }

    fn try_net(&self, capacity: &Capacity) -> Result<(Net, Interface), Box<Diagnostic>> {
        sleptsov::compile(&self.compilation.program, self.root, &self.compilation.sources, capacity)
    }

    fn net(&self, capacity: &Capacity) -> Result<(Net, Interface), Failure> {
        self.try_net(capacity).map_err(|error| refuse(&[*error], &self.compilation.sources, self.format))
    }
}

pub fn emit(Emit { input, output, level, options }: Emit) -> Result<i32, Failure> {
    let compile = Compile {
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
    write(&compile, output.map(Some), options)
}

pub fn build(build: Build) -> Result<i32, Failure> {
    write(&build.compile, Some(build.output), build.mcc)
}

/// To standard output, or to a file, which has a default name.
fn write(compile: &Compile, file: Option<Option<PathBuf>>, options: BuildOptions) -> Result<i32, Failure> {
    let BuildOptions { entry, shape, buffer, room } = options;
    let prepared = Prepared::new(compile, &entry.map_or(Roots::Main, |name| Roots::Entry { name, shapes: shape }))?;
    let path = file.map(|named| output_path(named, &compile.input.file, ".mcc", &prepared.compilation.sources));
    let path = path.transpose()?;
    let (net, interface) = prepared.net(&Capacity { buffer, ..room.capacity() })?;
    let mut text = Vec::new();
    formats::mcc::write(&net, &mut text).and_then(|()| interface.write(&mut text)).map_err(Failure::input)?;
    match path {
        Some(path) => driver::replace(&path, &text).map(|()| 0).map_err(Failure::surroundings),
        None => show(&String::from_utf8_lossy(&text)),
    }
}

/// A net that is short of room is compiled larger and started again. It repeats itself, so no output is shown twice.
pub fn run(run: Run) -> Result<i32, Failure> {
    let prepared = Prepared::new(&run.compile, &run.roots())?;
    let Run { device, mcc: options, arguments, .. } = run;
    let mut capacity = Capacity { arguments: arguments.len().max(1) as u32, ..options.capacity() };
    let (mut compiled, mut shown) = (prepared.net(&capacity)?, 0);
    loop {
        let (fault, shortage) = match attempt(compiled, device, &arguments, &mut shown)? {
            Ok(status) => return Ok(status),
            Err(stopped) => stopped,
        };
        let larger = shortage.into_iter().flat_map(|shortage| options.larger(&capacity, shortage));
        let Some(next) = larger.into_iter().find_map(|larger| Some((prepared.try_net(&larger).ok()?, larger))) else {
            let _ = writeln!(io::stderr(), "{fault}");
            return Ok(fault.exit_status());
        };
        (compiled, capacity) = next;
    }
}

/// Gives the exit status or the fault. `shown` counts the bytes of output, of which earlier attempts have shown some.
fn attempt(
    (mut net, interface): (Net, Interface),
    device: Option<Device>,
    arguments: &[String],
    shown: &mut usize,
) -> Result<Result<i32, (Fault, Option<Shortage>)>, Failure> {
    interface.assign_arguments(arguments).into_iter().for_each(|(place, tokens)| net.marking[place as usize] = tokens);
    let (mut vm, mut console) = (sn::open(&net, device)?, interface.console().with_arguments(arguments));
    let mut printed = 0;
    loop {
        sn::advance(vm.as_mut(), u64::MAX).map_err(Failure::surroundings)?;
        let mut lines = Vec::new();
        let halt = console.on_halt(vm.marking(), &mut lines);
        show(&String::from_utf8_lossy(&lines[(*shown - printed).min(lines.len())..]))?;
        printed += lines.len();
        *shown = printed.max(*shown);
        match halt {
            Halt::Resume(places) => places.into_iter().for_each(|(place, tokens)| vm.set(place, tokens)),
            Halt::Exit(status) => return Ok(Ok(status)),
            Halt::Fault(fault) => return Ok(Err((fault, interface.shortage(vm.marking())))),
        }
    }
}
