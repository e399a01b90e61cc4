//! What is timed: a program's `main` with its arguments, or one call of an export. It runs in this process.

use std::ffi::CStr;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use aptc_runtime::abi::library::{self, Entry, Interface, Linked, Parameter, Status};
use aptc_runtime::abi::{Settings, threads};
use aptc_runtime::element::Element;
use aptc_runtime::fault::Stop;
use aptc_runtime::gpu::DeviceKind;
use aptc_runtime::host::{Record, Recorder};
use aptc_runtime::rehearsal::{Rehearsal, Value};

use super::Format;
use super::inputs::{self, Array, Input};
use crate::apt::Program;
use crate::cli::{Compile, Device, Failure, program, report, unreadable, untuned_compilation};
use crate::diagnostic::{did_you_mean, nearest};
use crate::driver::{self, Compilation, Loaded, Roots, Target};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub compile: Compile,
    /// Call this `export` function [default: `main`, or without one the only export]
    #[arg(long, value_name = "NAME")]
    export: Option<String>,
    /// What runs the kernels of --target ptx [default: APTC_DEVICE, or cuda]
    #[arg(long, value_enum)]
    device: Option<Device>,
    /// [default: APTC_THREADS, OMP_NUM_THREADS, or one for each core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    /// Of the values that fill the arrays which are given as shapes
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub(super) format: Format,
    /// What the program's `arg(i)` gives. For an export, NAME=VALUE for each parameter: a number or text, or for an
    /// array a data file, a shape such as 500x300, or a shape and a range such as 500:0..10
    #[arg(last = true)]
    arguments: Vec<String>,
}

pub struct Workload<'a> {
    options: &'a Options,
    /// Before the passes.
    pub source: Compilation,
    pub threads: usize,
    /// Of an export.
    inputs: Vec<Input>,
}

/// The workload's code under one plan, and for an export the threads that its calls share.
pub struct Runner<'a> {
    code: &'a Loaded,
    export: Option<(Linked, Entry)>,
}

impl From<library::Failure> for Failure {
    fn from(library::Failure { status, message }: library::Failure) -> Self {
        match status {
            Status::BadInput => Self::input(message),
            Status::BadArgument => Self::usage(message),
            _ => Self::surroundings(message),
        }
    }
}

/// Leaves the program only the export that is to be called.
fn keep_export(program: &mut Program, wanted: Option<&str>, file: &str) -> Result<(), Failure> {
    let names: Vec<_> = program.entries.iter().map(|&entry| program[entry].name.as_str()).collect();
    let position = match (wanted, &names[..]) {
        (None, []) => Err(Failure::input(format!("{file} has no `seq main()` and exports nothing"))),
        (None, [_]) => Ok(0),
        (None, _) => Err(Failure::usage(format!("choose one of {} with --export", names.join(", ")))),
        (Some(name), _) => names.iter().position(|&own| own == name).ok_or_else(|| {
            let advice = format!("write `export` before `seq {name}`");
            let hint = nearest(name, names.iter().copied()).map_or(advice, did_you_mean);
            Failure::usage(format!("{file} does not export `{name}`; {hint}"))
        }),
    }?;
    (program.entries, program.interfaces) =
        (vec![program.entries[position]], vec![program.interfaces[position].clone()]);
    Ok(())
}

impl<'a> Workload<'a> {
    pub fn new(options: &'a Options) -> Result<Self, Failure> {
        let Options { compile, export, device, seed, arguments, .. } = options;
        if !matches!(compile.target, Target::Cpu | Target::Ptx) {
            return Err(Failure::usage("only the targets cpu and ptx can be timed"));
        }
        if compile.mpi {
            return Err(Failure::usage("only one process can be timed here, so leave out --mpi"));
        }
        if device.is_some() && compile.target != Target::Ptx {
            return Err(Failure::usage("--device goes with --target ptx"));
        }
        let (file, roots) = (&compile.input.file, if export.is_some() { Roots::Exports } else { Roots::Main });
        let checked = driver::check_from(file, &roots).map_err(unreadable(file))?;
        report(&checked.diagnostics, &checked.sources, compile.input.message_format);
        let ((mut program, sources), mut inputs) = (program(checked)?, Vec::new());
        if program.main.is_none() {
            keep_export(&mut program, export.as_deref(), &file.display().to_string())?;
            inputs = inputs::parse(&program.interfaces[0], arguments, *seed)?;
        }
        let source = untuned_compilation(program, sources, compile)?;
        Ok(Self { options, source, threads: threads(options.threads)?, inputs })
    }

    pub fn export(&self) -> Option<&str> {
        let program = &self.source.program;
        program.entries.first().map(|&entry| program[entry].name.as_str())
    }

    fn settings(&self) -> Settings {
        let Options { threads, device, ref arguments, .. } = *self.options;
        let device = device.map(|device| if device == Device::Sim { DeviceKind::Sim } else { DeviceKind::Cuda });
        Settings { arguments: arguments.clone(), threads, device, ..Settings::default() }
    }

    pub fn runner<'c>(&self, code: &'c Loaded) -> Result<Runner<'c>, Failure> {
        let Some(name) = self.export() else { return Ok(Runner { code, export: None }) };
        let entry = code.entry(name).map_err(Failure::surroundings)?;
        Ok(Runner { code, export: Some((Linked::new(code.image.clone(), &self.settings())?, entry)) })
    }

    /// In seconds.
    pub fn time(&mut self, runner: &Runner) -> Result<f64, Failure> {
        Ok(self.rehearse(runner, false)?.0.as_secs_f64())
    }

    /// The table of code that is instrumented.
    pub fn profile(&mut self, runner: &Runner) -> Result<String, Failure> {
        Ok(self.rehearse(runner, false)?.1.profile)
    }

    /// All that a run prints, writes, returns and leaves in `inout` arrays, if its clock is stopped.
    pub fn output(&mut self, code: &Loaded) -> Result<Vec<Value>, Failure> {
        Ok(self.rehearse(&self.runner(code)?, true)?.1.values.unwrap_or_default())
    }

    fn rehearse(&mut self, runner: &Runner, keeps_values: bool) -> Result<(Duration, Rehearsal), Failure> {
        let recorder = Recorder::default();
        recorder.record().rehearsal = Some(Rehearsal::new(keeps_values));
        let (time, mut results) = match &runner.export {
            Some(export) => self.call(export, &recorder, keeps_values)?,
            None => (self.run_main(runner.code, &recorder)?, Vec::new()),
        };
        let mut rehearsal = recorder.record().rehearsal.take().expect("it was put there");
        rehearsal.values.iter_mut().for_each(|values| values.append(&mut results));
        Ok((time, rehearsal))
    }

    fn run_main(&self, loaded: &Loaded, recorder: &Recorder) -> Result<Duration, Failure> {
        const LINES_SHOWN: usize = 10;
        let settings = Settings { recorder: Some(recorder.clone()), ..self.settings() };
        let main = loaded.main().map_err(Failure::surroundings)?;
        let start = Instant::now();
        let (status, time) = (main(settings), start.elapsed());
        let Record { fault, output, .. } = &mut *recorder.record();
        if let Some(fault) = fault.take() {
            return Err(Stop::Fault(fault).into());
        }
        if status as u8 == 0 {
            return Ok(time);
        }
        let printed = String::from_utf8_lossy(output);
        let last = printed.lines().skip(printed.lines().count().saturating_sub(LINES_SHOWN));
        let shown: String = last.map(|line| format!("\n  {line}")).collect();
        Err(Failure { status: status as u8, message: Some(format!("the program ended with status {status}{shown}")) })
    }

    fn call(
        &mut self,
        (linked, entry): &(Linked, Entry),
        recorder: &Recorder,
        keeps_values: bool,
    ) -> Result<(Duration, Vec<Value>), Failure> {
        let Interface { parameters, results, .. } = &self.source.program.interfaces[0];
        let mut words = Vec::new();
        for input in &mut self.inputs {
            match input {
                Input::Words(own) => words.extend(&*own),
                Input::Text(text) => words.push(text.as_ptr() as u64),
                Input::Array(Array { cells, shape, original }) => {
                    original.iter().for_each(|original| cells.copy_from_slice(original));
                    words.extend([cells.as_mut_ptr() as u64, shape.as_ptr() as u64]);
                }
            }
        }
        let mut places: Vec<_> = results.iter().map(Returned::new).collect();
        for (place, result) in places.iter_mut().zip(results) {
            words.extend(&[place.value.as_mut_ptr() as u64, place.shape.as_mut_ptr() as u64][..result.places()]);
        }
        let (host, start) = (linked.host(recorder.clone()), Instant::now());
        // SAFETY: the program has this one export, the words follow its signature, and what they point to is alive.
        let (outcome, time) = (unsafe { linked.call(0, *entry, &words, host) }, start.elapsed());
        outcome?;
        let changed = parameters.iter().zip(&self.inputs).filter_map(|(parameter, input)| match input {
            Input::Array(Array { cells, shape, original: Some(_) }) => Some(value(parameter, shape, cells)),
            _ => None,
        });
        let values = places.iter().map(Returned::value).chain(changed);
        Ok((time, if keeps_values { values.collect() } else { Vec::new() }))
    }
}

fn value(parameter: &Parameter, shape: &[i64], cells: &[u8]) -> Value {
    let shape = shape.iter().map(|&extent| extent as usize).collect();
    Value { element: parameter.element, shape, cells: cells.to_vec() }
}

/// The place for a result.
struct Returned<'a> {
    ty: &'a Parameter,
    /// A number, which may be complex, or the address of cells or text.
    value: [u64; 2],
    shape: Vec<i64>,
}

impl<'a> Returned<'a> {
    fn new(ty: &'a Parameter) -> Self {
        Self { ty, value: [0; 2], shape: vec![0; ty.rank] }
    }

    /// The call has succeeded.
    fn value(&self) -> Value {
        let cells =
            self.shape.iter().fold(1 + usize::from(self.ty.is_complex), |cells, &extent| cells * extent as usize);
        let start = if self.ty.is_pointer() { self.value[0] as *const u8 } else { self.value.as_ptr().cast() };
        // SAFETY: the call has stored text that ends in NUL, or cells of this type and shape.
        let cells = unsafe {
            match self.ty.element {
                Element::String => CStr::from_ptr(start.cast()).to_bytes_with_nul(),
                element => std::slice::from_raw_parts(start, cells * element.size()),
            }
        };
        value(self.ty, &self.shape, cells)
    }
}

impl Drop for Returned<'_> {
    fn drop(&mut self) {
        if self.ty.is_pointer() {
            // SAFETY: it is null, or a result that nothing else frees.
            unsafe { library::aptc_free(self.value[0] as *mut u8) };
        }
    }
}
