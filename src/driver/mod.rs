//! From a file name to a result. All of the compiler's input and output is here and in `cli`.

pub mod cache;
pub mod explain;
mod library;
mod link;
mod load;
mod stored_plan;

use std::path::{Path, PathBuf};

pub use crate::backend::llvm::jit::Loaded;
pub use crate::passes::Splitting;
pub use crate::sema::{REAL_MARK, Roots};
use aptc_runtime::abi::{Image, Settings};
use aptc_runtime::data::Severity;
use aptc_runtime::float_mode::DefaultFloatMode;
use aptc_runtime::gpu::Kernels;
pub use library::LibraryFiles;
pub use link::replace;
pub use load::{Checked, Files, Overlay, check, check_from, check_with, identity, locate, read_source};
pub use stored_plan::{Objection, PlanFile};

use crate::apt::Program;
use crate::backend::llvm::{self, GpuMachine, Machine, Product};
use crate::source::Sources;
use crate::{interp, machine, passes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[doc(hidden)]
pub enum Target {
    /// Vector code on all cores
    Cpu,
    /// Kernels for an NVIDIA GPU
    Ptx,
    /// A Sleptsov net
    Mcc,
    /// An interaction net
    Inet,
    /// A program for a cellular processor array
    Cpa,
    /// The reference interpreter
    Interp,
}

#[derive(Clone, Hash)]
#[doc(hidden)]
pub struct Options {
    pub target: Target,
    pub optimise: bool,
    pub strict_fp: bool,
    pub unchecked: bool,
    pub profile: bool,
    /// The interpreter checks that independent iterations do not meet, and runs sweeps tiled.
    pub check_schedule: bool,
    pub arch: Option<String>,
    /// What `--gpu-plan` says.
    pub gpu_plan: Option<machine::Gpu>,
    pub splitting: Splitting,
}

impl Options {
    /// What the command line has by default.
    pub fn optimised(target: Target) -> Self {
        Self {
            target,
            optimise: true,
            strict_fp: false,
            unchecked: false,
            profile: false,
            check_schedule: false,
            arch: None,
            gpu_plan: None,
            splitting: Splitting::NoRanks,
        }
    }
}

/// The first run of a pass, as the place where the passes stop.
pub struct Until<'a> {
    pub pass: &'a str,
    pub is_included: bool,
}

pub enum Error {
    /// The options do not make sense.
    Usage(String),
    /// Something that the machine should provide is missing or fails.
    Surroundings(String),
}

/// A checked program on its way to a target.
pub struct Compilation {
    pub program: Program,
    pub sources: Sources,
    pub choices: machine::Choices,
    options: Options,
    /// Only the targets that need LLVM have one.
    machine: Option<Machine>,
    gpu: Option<GpuMachine>,
}

/// A program that has been compiled in memory, or made ready for the interpreter.
pub struct Runnable {
    pub program: Program,
    pub sources: Sources,
    code: Option<(Vec<Vec<u8>>, Image)>,
    check_schedule: bool,
}

impl Runnable {
    /// Gives the exit status.
    pub fn run(&self, settings: Settings) -> Result<i32, Error> {
        let main = self.program.main.expect("only a program with a main is prepared");
        let _mode = DefaultFloatMode::enter();
        match &self.code {
            None => {
                let mut checker = self.check_schedule.then(interp::ScheduleChecker::default);
                Ok(interp::run(&self.program, main, &self.sources, settings, checker.as_mut().map(|own| own as _)))
            }
            Some((objects, image)) => {
                let loaded = Loaded::new(objects, image.clone()).map_err(Error::Surroundings)?;
                Ok(loaded.main().map_err(Error::Surroundings)?(settings))
            }
        }
    }
}

/// A broken invariant stops the compiler, since going on could give a wrong number.
pub fn insist<T>(verified: Result<T, passes::Bug>, sources: &Sources) -> T {
    verified.unwrap_or_else(|passes::Bug { after, span, broken }| {
        panic!("bug in aptc: after `{after}`, at {}: {broken}", sources.locate(span))
    })
}

/// Where `build` writes the kernels of the executable `output`.
pub fn ptx_path(output: &Path) -> PathBuf {
    let mut name = output.as_os_str().to_owned();
    name.push(".ptx");
    name.into()
}

impl Compilation {
    pub fn new(program: Program, sources: Sources, options: Options) -> Result<Self, Error> {
        let (arch, choices) = (options.arch.as_deref(), machine::Choices::default());
        if options.gpu_plan.is_some() && options.target != Target::Ptx {
            return Err(Error::Usage("--gpu-plan goes with --target ptx".to_owned()));
        }
        if !matches!(options.target, Target::Cpu | Target::Ptx) && arch.is_none() {
            return Ok(Self { program, sources, choices, options, machine: None, gpu: None });
        }
        llvm::load().map_err(Error::Surroundings)?;
        let gpu = (options.target == Target::Ptx).then(|| GpuMachine::new(arch)).transpose().map_err(Error::Usage)?;
        // The machine with the GPU is seldom the one that compiles.
        let cpu = if gpu.is_some() { Some("generic") } else { arch };
        let machine = Machine::host(cpu, options.optimise).map_err(Error::Usage)?;
        Ok(Self { program, sources, choices, options, machine: Some(machine), gpu })
    }

    /// What the passes plan for. The interpreter takes the APT as it is, unless it is asked to run what the CPU would,
    /// and a processor array's weights are read off it while every operation still has its place in the source.
    fn description(&self) -> Option<machine::Machine> {
        Some(match self.options.target {
            Target::Ptx => machine::Machine::Gpu(self.options.gpu_plan.unwrap_or(machine::Gpu::ANY)),
            Target::Mcc => machine::Machine::SleptsovNet,
            Target::Inet => machine::Machine::InteractionNet,
            Target::Cpa => return None,
            Target::Interp if !self.options.optimise && !self.options.profile => return None,
            Target::Cpu | Target::Interp => {
                let vector_bytes = self.machine.as_ref().map_or_else(Machine::host_vector_bytes, Machine::vector_bytes);
                machine::Machine::Cpu(machine::Cpu::with_vectors_of(vector_bytes))
            }
        })
    }

    /// The processor whose plans can be tuned. The interpreter follows it, so that it can check them.
    pub fn tunable_cpu(&self) -> Option<machine::Cpu> {
        match self.description() {
            Some(machine::Machine::Cpu(cpu)) if self.options.optimise => Some(cpu),
            _ => None,
        }
    }

    /// Takes the choices that `aptc tune` has stored for the program in `root`.
    pub fn use_stored_plan(&mut self, root: &Path) -> Result<(), Box<Objection>> {
        if let Some(cpu) = self.tunable_cpu() {
            self.choices.tuned = PlanFile::new(root, &self.sources, cpu).read()?;
        }
        Ok(())
    }

    /// The same program after the passes, with other choices. This one has been through none.
    pub fn variant(&self, tuned: &machine::Tuned, profile: bool) -> Result<Self, Error> {
        let options = Options { profile, ..self.options.clone() };
        let mut variant = Self::new(self.program.clone(), self.sources.clone(), options)?;
        variant.choices.tuned = tuned.clone();
        variant.optimise(None).map(|()| variant)
    }

    /// Compiles a [variant](Self::variant) for the target cpu or ptx into this process.
    pub fn load(&mut self) -> Result<Loaded, Error> {
        let (objects, image) = self.emit(Product::Object);
        Loaded::new(&objects, image).map_err(Error::Surroundings)
    }

    /// Runs the passes, or some of them.
    pub fn optimise(&mut self, until: Option<Until>) -> Result<(), Error> {
        let machine = self.description();
        let mut pipeline = machine.as_ref().map_or(Vec::new(), passes::pipeline);
        if let Some(Until { pass: name, is_included }) = until {
            let Some(position) = pipeline.iter().position(|pass| pass.name == name) else {
                let names: Vec<_> = pipeline.iter().map(|pass| pass.name).collect();
                return Err(Error::Usage(format!("there is no pass `{name}`; the passes are {}", names.join(", "))));
            };
            pipeline.truncate(position + usize::from(is_included));
        }
        let (&Options { optimise, strict_fp, profile, splitting, .. }, Some(machine)) = (&self.options, machine) else {
            return Ok(());
        };
        // Programs for PPL overrun their arrays, where no formula would show it.
        let strays = self.options.unchecked && self.program.severity == Severity::Tolerant;
        let splitting = if strays && splitting != Splitting::NoRanks { Splitting::Nothing } else { splitting };
        let options = passes::Options { optimise, strict_fp, profile, machine, splitting };
        let context = passes::Context { options, sources: &self.sources, choices: &self.choices };
        let Some(log) = std::env::var_os("APTC_PASS_LOG") else {
            insist(passes::run(&pipeline, &mut self.program, &context), &self.sources);
            return Ok(());
        };
        let fired = insist(passes::run_and_list(&pipeline, &mut self.program, &context), &self.sources);
        let line = |pass: &passes::Pass| format!("{} {}\n", pass.name, u8::from(fired.contains(&pass.name)));
        replace(log.as_ref(), pipeline.iter().map(line).collect::<String>().as_bytes()).map_err(Error::Surroundings)
    }

    pub fn generate(&mut self, product: Product) -> Result<(Vec<Vec<u8>>, Image), Error> {
        if self.options.target == Target::Interp {
            return Err(Error::Usage(
                "the interpreter generates no code; use `aptc run`, or another target".to_owned(),
            ));
        }
        if !matches!(self.options.target, Target::Cpu | Target::Ptx) {
            return Err(Error::Usage("only the targets cpu and ptx go through LLVM; use `aptc build`".to_owned()));
        }
        self.optimise(None).map(|()| self.emit(product))
    }

    fn emit(&mut self, product: Product) -> (Vec<Vec<u8>>, Image) {
        let options = llvm::Options { strict_fp: self.options.strict_fp, unchecked: self.options.unchecked };
        let kernels = self.gpu.as_ref().map(|gpu| llvm::compile_kernels(&self.program, &self.sources, gpu, options));
        let kernels = kernels.map(|kernels| Kernels { profile: self.options.profile, ..kernels });
        if let Product::Library(_) | Product::Hosted = product {
            llvm::insert_polls(&mut self.program);
        }
        let machine = self.machine.as_ref().expect("these targets have one");
        llvm::compile(&self.program, &self.sources, machine, options, kernels, product)
    }

    /// Code for calls of the exports from the process that it is linked into. The program has been through the passes.
    pub fn emit_hosted(&mut self) -> (Vec<Vec<u8>>, Image) {
        self.emit(Product::Hosted)
    }

    /// The program has a `main`.
    pub fn prepare(mut self) -> Result<Runnable, Error> {
        let code = match self.options.target {
            Target::Interp => self.optimise(None).map(|()| None)?,
            _ => Some(self.generate(Product::Object)?),
        };
        Ok(Runnable { program: self.program, sources: self.sources, code, check_schedule: self.options.check_schedule })
    }

    /// The program has a `main`. Gives its exit status.
    pub fn run(self, settings: Settings) -> Result<i32, Error> {
        self.prepare()?.run(settings)
    }

    pub fn build(mut self, output: &Path) -> Result<(), Error> {
        let (objects, image) = self.generate(Product::Executable)?;
        let kernels = image.kernels.map(|kernels| (ptx_path(output), kernels.ptx));
        link::link(&objects, None, output, kernels.as_slice()).map_err(Error::Surroundings)
    }
}
