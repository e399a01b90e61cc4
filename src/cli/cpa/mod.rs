//! `aptc cpa` and `--target cpa`

mod input;
mod pictures;
mod searching;

use std::io::Write as _;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use clap::ValueEnum as _;
use serde_json::json;

use super::{Build, Failure, MessageFormat, output_path, show};
use crate::backend::cpa::simulator::Simulator;
use crate::backend::cpa::{Filter, GREATEST_DEPTH, Isa, Task, listing, search};
use crate::driver;

#[derive(clap::Args)]
pub struct Arguments {
    /// A program with linear stencils (.apt, .par), answer-set facts (.lp), or a configuration for Cain (.json)
    #[arg(required_unless_present = "filter", conflicts_with = "filter")]
    file: Option<PathBuf>,
    /// The weights, top row first: [[1,2,1],[2,4,2],[1,2,1]]. Several kernels go by register: {"A": ROWS, "B": ROWS}
    #[arg(long, value_name = "JSON_ROWS")]
    filter: Option<String>,
    /// Divide all weights by this
    #[arg(long, value_parser = positive)]
    divisor: Option<f64>,
    /// Check and run the program in this file, rather than search for one
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
    /// Simulate the program on this picture; one for each input
    #[arg(long, value_name = "FILE", requires = "result")]
    image: Vec<String>,
    /// Where the filtered picture goes; one for each kernel. A .npy or .csv file keeps signs and fractions
    #[arg(long, value_name = "FILE", requires = "image")]
    result: Vec<String>,
    /// JSON is one object a line, for each error or warning in a program
    #[arg(long, value_enum, default_value_t = MessageFormat::Human)]
    message_format: MessageFormat,
    #[command(flatten)]
    options: BuildOptions,
}

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "cpa_build")]
#[command(next_help_heading = "Processor arrays")]
pub struct BuildOptions {
    /// The instruction set [default: the file's, or scamp5]
    #[arg(long, value_enum)]
    isa: Option<Isa>,
    /// Registers for each pixel [default: the file's, or 6]
    #[arg(long, value_name = "N")]
    registers: Option<usize>,
    /// Seconds to search, unless a proof ends it sooner [default: 10, or none with --nodes]
    #[arg(long, value_name = "S", value_parser = not_negative)]
    time_limit: Option<f64>,
    /// Work to spend on the search. The result then depends neither on the machine nor on --threads
    #[arg(long, value_name = "N")]
    nodes: Option<u64>,
    /// Threads that search [default: APTC_THREADS, OMP_NUM_THREADS, or one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Round weights to at most this many binary places [default: the file's; or 8, unless 16 hold them exactly]
    #[arg(long, value_name = "D", value_parser = clap::value_parser!(u32).range(..=i64::from(GREATEST_DEPTH)))]
    depth: Option<u32>,
    /// Use fewer places if the errors then add up to no more than this [default: the file's, or 0]
    #[arg(long, value_name = "E", value_parser = not_negative)]
    max_error: Option<f64>,
    /// Compile only this stencil of the program, or this `seq` function on arrays; may be repeated
    #[arg(long, value_name = "NAME")]
    stencil: Vec<String>,
    /// Treat a stencil's integer divisions, and conversions that round or overflow, as exact
    #[arg(long)]
    ignore_rounding: bool,
    /// Show each register's atoms after each instruction
    #[arg(long)]
    trace: bool,
    /// Give one JSON object, with `length`, `optimal`, `lower_bound`, `instructions` and `seconds`
    #[arg(long)]
    json: bool,
}

fn not_negative(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| *number >= 0.0).ok_or("it must be a number, not below 0")
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0).ok_or("it must be a number above 0")
}

fn warn(message: &str) {
    let _ = writeln!(std::io::stderr(), "warning: {message}");
}

/// The options overrule the file.
fn task(filter: Filter, options: &BuildOptions) -> Result<Task, Failure> {
    let (isa, depth) = (options.isa.or(filter.isa), options.depth.or(filter.depth));
    let filter = Filter { isa, depth, max_error: options.max_error.or(filter.max_error), ..filter };
    let task = Task::new(filter, options.registers).map_err(Failure::input)?;
    task.approximation.note().inspect(|note| warn(note));
    Ok(task)
}

/// A program's text, and what is known of its length.
struct Answer {
    text: String,
    /// The file that it came from, if the search did not find it.
    file: Option<PathBuf>,
    lower_bound: usize,
    nodes: u64,
}

impl Answer {
    /// A wrong program of our own stops the compiler.
    fn blame(&self, error: String) -> Failure {
        let Some(file) = &self.file else { panic!("bug in aptc: {error}, in\n{}", self.text) };
        Failure::input(format!("{}: {error}", file.display()))
    }

    fn simulator<'a>(&'a self, task: &'a Task) -> Result<Simulator<'a>, Failure> {
        Simulator::new(task, &self.text).map_err(|error| self.blame(error))
    }

    /// The result as it is printed, once the simulator agrees.
    fn checked(&self, task: &Task, options: &BuildOptions, started: Instant) -> Result<String, Failure> {
        let simulator = self.simulator(task)?;
        let (trace, instructions) =
            (simulator.check(options.trace).map_err(|it| self.blame(it))?, simulator.instructions());
        let (length, lower_bound) = (instructions.len(), self.lower_bound);
        assert!(lower_bound <= length, "bug in aptc: a program of {length} beats the lower bound of {lower_bound}");
        if let Some(most) = task.filter.most_instructions.filter(|&most| most < length) {
            let why = if most < lower_bound { "no program is that short" } else { "no program that short was found" };
            warn(&format!("the file asks for at most {most} instructions, but {why}"));
        }
        if !options.json {
            let verdict = if length == lower_bound { "optimal".into() } else { format!("lower bound {lower_bound}") };
            return Ok(listing::file(task, &instructions, &trace, &verdict));
        }
        let mut object = json!({
            "length": length,
            "optimal": length == lower_bound,
            "lower_bound": lower_bound,
            "instructions": instructions,
            "seconds": started.elapsed().as_secs_f64(),
            "nodes": self.nodes,
            "isa": task.isa.to_possible_value().as_ref().map(|value| value.get_name()),
            "inputs": task.filter.inputs.iter().map(|input| &input.register).collect::<Vec<_>>(),
            "outputs": task.filter.kernels.iter().map(|kernel| &kernel.register).collect::<Vec<_>>(),
            "depth": task.approximation.depth,
            "error": task.approximation.error,
        });
        if options.trace {
            object["trace"] = trace.into_iter().map(serde_json::Value::from_iter).collect();
        }
        Ok(format!("{object}\n"))
    }
}

pub fn execute(arguments: Arguments) -> Result<i32, Failure> {
    let options = &arguments.options;
    let mut filter = match (&arguments.file, &arguments.filter) {
        (Some(file), _) => input::from_file(file, options, arguments.message_format)?.0,
        (None, rows) => input::from_rows(rows.as_deref().unwrap_or_default(), options)?,
    };
    let weights = filter.kernels.iter_mut().flat_map(|kernel| kernel.weights.values_mut());
    weights.for_each(|weight| *weight /= arguments.divisor.unwrap_or(1.0));
    let task = task(filter, options)?;
    let pictures = pictures::read(&arguments.image, &arguments.result, &task)?;
    let started = Instant::now();
    let (answer, status) = match arguments.program {
        Some(file) => {
            let lower_bound = search::first_bound(&task.problem());
            (Answer { text: input::text(&file)?, file: Some(file), lower_bound, nodes: 0 }, 0)
        }
        None => searching::until_interrupted(&task, options)?,
    };
    let result = answer.checked(&task, options, started)?;
    if !pictures.is_empty() && status == 0 {
        let filtered = answer.simulator(&task)?.filter(&pictures).map_err(|error| answer.blame(error))?;
        pictures::write(&arguments.result, &filtered)?;
    }
    show(&result).map(|_| status)
}

pub fn build(Build { compile, output, cpa: options, .. }: Build) -> Result<i32, Failure> {
    let (filter, sources) = input::from_file(&compile.input.file, &options, compile.input.message_format)?;
    let output = output_path(output, &compile.input.file, ".cpa", &sources)?;
    let (task, started) = (task(filter, &options)?, Instant::now());
    let result = searching::find(&task, &options, &Default::default())?.checked(&task, &options, started)?;
    driver::replace(&output, result.as_bytes()).map(|()| 0).map_err(Failure::surroundings)
}
