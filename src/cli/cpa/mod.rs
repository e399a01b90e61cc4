//! `aptc cpa` and `--target cpa`

mod answer;
mod input;
mod pictures;
mod searching;

use std::io::Write as _;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use self::answer::Answer;
use super::{Build, Failure, MessageFormat, output_path, show};
use crate::backend::cpa::levels::{Interval, Levels, NOISE};
use crate::backend::cpa::{Filter, GREATEST_DEPTH, Isa, Task, listing};
use crate::driver;

#[derive(clap::Args)]
pub struct Arguments {
    /// A program with stencils (.apt, .par), a configuration for Cain (.json), or files of answer-set facts (.lp)
    #[arg(required_unless_present = "filter", conflicts_with = "filter")]
    files: Vec<PathBuf>,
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
    /// Simulate with noise, of this standard deviation for each bus step [default: 0.635 levels]
    #[arg(long, value_name = "LEVELS", requires = "image", require_equals = true, value_parser = deviation)]
    noise: Option<Option<f64>>,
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
    /// The values of the input's pixels, such as 0:255. No register saturates for these [default: -127:127]
    #[arg(long, value_name = "LOW:HIGH", allow_hyphen_values = true)]
    input_range: Option<Interval>,
    /// Let registers hold any value, in the search and in the simulator, as Cain does
    #[arg(long)]
    ignore_range: bool,
    /// Seconds to search, unless a proof ends it sooner [default: 10, or none with --nodes]
    #[arg(long, value_name = "S", value_parser = not_negative)]
    time_limit: Option<f64>,
    /// Work to spend on each linear stage. The result then depends neither on the machine nor on --threads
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
    /// Treat a linear filter's integer divisions, and conversions that round or overflow, as exact
    #[arg(long)]
    ignore_rounding: bool,
    /// Show each register's atoms after each instruction
    #[arg(long)]
    trace: bool,
    /// Give one JSON object, with `length`, `optimal`, `lower_bound`, `instructions`, `peak_gain` and more
    #[arg(long)]
    json: bool,
}

fn not_negative(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| *number >= 0.0).ok_or("it must be a number, not below 0")
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0).ok_or("it must be a number above 0")
}

fn deviation(text: &str) -> Result<f64, &'static str> {
    not_negative(text).ok().filter(|number| number.is_finite()).ok_or("it must be a finite number, not below 0")
}

fn note(message: &str) {
    let _ = writeln!(std::io::stderr(), "note: {message}");
}

fn warn(message: &str) {
    let _ = writeln!(std::io::stderr(), "warning: {message}");
}

/// The options overrule the file.
fn task(filter: Filter, options: &BuildOptions, input: Option<Interval>) -> Result<Task, Failure> {
    let (isa, depth) = (options.isa.or(filter.isa), options.depth.or(filter.depth));
    if isa == Some(Isa::Asp) && options.input_range.is_some() {
        return Err(Failure::usage("the instruction set `asp` is exact, and has no range; leave out --input-range"));
    }
    let filter = Filter { isa, depth, max_error: options.max_error.or(filter.max_error), ..filter };
    let levels = Levels { input: input.unwrap_or(Interval::REGISTER), is_limited: !options.ignore_range };
    Task::new(filter, options.registers, levels).map_err(Failure::input)
}

pub fn execute(arguments: Arguments) -> Result<i32, Failure> {
    let options = &arguments.options;
    let mut filter = match &arguments.filter {
        Some(rows) => input::from_rows(rows, options)?,
        None => input::from_files(&arguments.files, options, arguments.message_format)?.0,
    };
    filter.divide(arguments.divisor.unwrap_or(1.0));
    let text = arguments.program.as_deref().map(input::text).transpose()?;
    let statements = listing::statements(text.as_deref().unwrap_or_default()).map_err(|error| {
        Failure::input(format!("{}: {error}", arguments.program.clone().unwrap_or_default().display()))
    })?;
    // Without constants, a program for the register's range suits any picture that is scaled to fit.
    let is_binding = |range: &Interval| *range != Interval::REGISTER || !filter.graph.is_linear();
    let stated = options.input_range.or(statements.input_range.filter(is_binding));
    let pictures = pictures::read(&arguments.image, &arguments.result, &filter)?;
    let range = pictures::input_range(&arguments.image, &pictures, stated, &filter)?;
    let (task, started) = (task(filter, options, range)?, Instant::now());
    if task.isa == Isa::Asp && arguments.noise.is_some() {
        return Err(Failure::usage("the instruction set `asp` is exact, and has no noise; leave out --noise"));
    }
    let (answer, status) = match arguments.program.zip(text) {
        Some((file, text)) => (Answer::from_file(&task, file, text, statements.exponents)?, 0),
        None => searching::until_interrupted(&task, options)?,
    };
    let (result, analysis) = answer.checked(&task, options, started)?;
    if !pictures.is_empty() && status == 0 {
        let noise = arguments.noise.map_or(0.0, |noise| noise.unwrap_or(NOISE));
        let exponent = pictures::exponent(&task, &pictures, stated.is_some(), &analysis);
        pictures::write(&arguments.result, &pictures::filter(&task, &answer, &pictures, exponent, noise)?)?;
    }
    show(&result).map(|_| status)
}

pub fn build(Build { compile, output, cpa: options, .. }: Build) -> Result<i32, Failure> {
    let files = std::slice::from_ref(&compile.input.file);
    let (filter, sources) = input::from_files(files, &options, compile.input.message_format)?;
    let output = output_path(output, &compile.input.file, ".cpa", &sources)?;
    let (task, started) = (task(filter, &options, options.input_range)?, Instant::now());
    let (result, _) = searching::find(&task, &options, &Default::default())?.checked(&task, &options, started)?;
    driver::replace(&output, result.as_bytes()).map(|()| 0).map_err(Failure::surroundings)
}
