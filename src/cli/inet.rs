//! `aptc inet`

use std::fs::File;
use std::io::{self, Read as _, Write as _};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use aptc_inet::host::Ending;
use aptc_inet::{self as inet, Book, Io, Outcome, Settings};
use aptc_runtime::abi;
use aptc_runtime::fault::Stop;
use aptc_runtime::host::{Record, Recorder};

use super::{Failure, show, unreadable};
use crate::backend::llvm::inet::NetCompiler;
use crate::driver::cache::CachedNetCompiler;

const MOST_TEXT_BYTES: u64 = 1 << 30;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Reduce @main and print the tree at its root
    #[command(after_help = "Example: aptc inet run sum.hvm --threads 2 --max-memory 1G")]
    Run(Run),
    /// Print a small net as a Graphviz graph
    #[command(after_help = "Example: aptc inet dot sum.hvm | dot -Tsvg > sum.svg")]
    Dot(Dot),
}

#[derive(clap::Args)]
pub struct Run {
    /// An .hvm or .inet file
    net: PathBuf,
    /// [default: APTC_THREADS, OMP_NUM_THREADS, or one for each core]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    options: Options,
    /// Copy each definition into the heap as it is written, instead of compiling it
    #[arg(long, conflicts_with = "native")]
    no_compile: bool,
    /// Print one object with the result, the interactions, the seconds and the size of the heap
    #[arg(long)]
    json: bool,
    /// For a net that `aptc build` wrote: what the program's `arg(i)` gives
    #[arg(last = true)]
    arguments: Vec<String>,
}

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "reducer")]
pub struct Options {
    #[command(flatten)]
    limits: Limits,
    /// When to turn the net's definitions into native code [default: auto]
    #[arg(long, value_enum, value_name = "WHEN")]
    native: Option<Native>,
}

impl Options {
    pub fn settings(&self, threads: Option<NonZeroUsize>) -> Result<Settings, Failure> {
        let settings = self.limits.settings(threads);
        Ok(match self.native.unwrap_or_default() {
            Native::Auto => Settings { compiler: Some(Arc::new(CachedNetCompiler::new()?)), ..settings },
            Native::Always => Settings { compiler: Some(Arc::new(NetCompiler)), fixed_native: Some(0), ..settings },
            Native::Never => settings,
        })
    }
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Native {
    /// Once the run has lasted long enough, if LLVM is there
    #[default]
    Auto,
    /// From the start, with no cache
    Always,
    /// The run stays in register code
    Never,
}

#[derive(clap::Args)]
pub struct Dot {
    /// An .hvm or .inet file
    net: PathBuf,
    /// Draw only this definition; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "result")]
    definition: Vec<String>,
    /// Draw what @main reduces to
    #[arg(long)]
    result: bool,
    /// Draw the whole net after this many interactions
    #[arg(long, value_name = "N", conflicts_with_all = ["result", "definition"])]
    after: Option<u64>,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args, Default, PartialEq)]
struct Limits {
    /// Stop when the net needs more memory, such as 500M or 2G [default: 3/4 of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_memory: Option<u64>,
    /// Stop when the net needs more interactions
    #[arg(long, value_name = "N")]
    max_interactions: Option<u64>,
}

impl Limits {
    fn settings(&self, threads: Option<NonZeroUsize>) -> Settings {
        Settings {
            threads,
            max_memory: self.max_memory,
            max_interactions: self.max_interactions,
            ..Settings::default()
        }
    }
}

/// `4096`, `64k`, `1.5 GB` or `2GiB`. Every unit is a power of 1024.
fn size(text: &str) -> Result<u64, String> {
    let text = text.to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let power = ["", "K", "M", "G", "T"]
        .iter()
        .position(|prefix| unit.strip_prefix(prefix).is_some_and(|rest| matches!(rest, "" | "B" | "IB")));
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => Ok((number * 1024f64.powi(power as i32)) as u64),
        _ => Err("expected a size such as 500M or 2G".to_owned()),
    }
}

pub fn execute(command: Command) -> Result<i32, Failure> {
    match command {
        Command::Run(run) => self::run(run),
        Command::Dot(dot) => draw(dot),
    }
}

/// Reports why a net stopped before its normal form, and gives the exit status.
pub fn stopped(stop: Stop) -> Result<i32, Failure> {
    Ok(match stop {
        Stop::Exit(status) => status,
        Stop::Fault(fault) => {
            let _ = writeln!(io::stderr(), "{fault}");
            fault.exit_status()
        }
    })
}

pub fn refuse_net(file: &Path) -> Result<(), Failure> {
    if file.extension().is_some_and(|own| own.eq_ignore_ascii_case("hvm") || own.eq_ignore_ascii_case("inet")) {
        let file = file.display();
        return Err(Failure::usage(format!("{file} is a net and not a program; run it with `aptc inet run {file}`")));
    }
    Ok(())
}

pub fn read(path: &Path) -> Result<Book, Failure> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_TEXT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(unreadable(path))?;
    if bytes.len() as u64 > MOST_TEXT_BYTES {
        return Err(Failure::input(format!("{} has more than {MOST_TEXT_BYTES} bytes", path.display())));
    }
    inet::parse_bytes(&bytes).map_err(|error| Failure::input(format!("{}:{error}", path.display())))
}

fn run(run: Run) -> Result<i32, Failure> {
    let book = read(&run.net)?;
    let settings = Settings { blocks_only: run.no_compile, ..run.options.settings(run.threads)? };
    if !book.host.is_empty() {
        return run_program(&book, &settings, run);
    } else if !run.arguments.is_empty() {
        return Err(Failure::usage("only a net that `aptc build` wrote takes arguments"));
    }
    let start = Instant::now();
    let outcome = match inet::run(&book, &Settings { io: Io::On, ..settings }, None) {
        Ok(outcome) => outcome,
        Err(stop) => return stopped(stop),
    };
    let (seconds, result) = (start.elapsed().as_secs_f64(), book.show(&outcome.result));
    show(&if run.json {
        format!("{}\n", json(&result, Some(&outcome), seconds))
    } else {
        format!("Result: {result}\n")
    })
}

/// A compiled program prints its own output, which under `--json` goes into the object.
fn run_program(book: &Book, settings: &Settings, Run { json: as_json, arguments, .. }: Run) -> Result<i32, Failure> {
    let (recorder, start) = (as_json.then(Recorder::default), Instant::now());
    let surroundings = abi::Settings { arguments, recorder: recorder.clone(), ..abi::Settings::default() };
    let Ending { status, outcome } = match inet::host::run(book, settings, surroundings) {
        Ok(ending) => ending,
        Err(stop) => return stopped(stop),
    };
    if let Some(Record { output, fault, .. }) = recorder.map(|recorder| std::mem::take(&mut *recorder.record())) {
        if let Some(fault) = fault {
            return stopped(Stop::Fault(fault));
        }
        let mut object = json(&status.to_string(), outcome.as_ref(), start.elapsed().as_secs_f64());
        object["output"] = String::from_utf8_lossy(&output).into();
        show(&format!("{object}\n"))?;
    }
    Ok(status)
}

fn json(result: &str, outcome: Option<&Outcome>, seconds: f64) -> serde_json::Value {
    serde_json::json!({
        "result": result,
        "interactions": outcome.map(|outcome| outcome.interactions),
        "seconds": seconds,
        "rounds": outcome.map(|outcome| outcome.rounds),
        "barriers": outcome.map(|outcome| outcome.barriers),
        "tasks": outcome.map(|outcome| outcome.tasks),
        "idle_seconds": outcome.map(|outcome| outcome.idle.as_secs_f64()),
        "native": outcome.map(|outcome| outcome.is_native),
        "peak_nodes": outcome.map(|outcome| outcome.peak_nodes),
        "unreachable_nodes": outcome.map(|outcome| outcome.leaked_nodes),
    })
}

fn draw(dot: Dot) -> Result<i32, Failure> {
    let book = read(&dot.net)?;
    let drawing = if let Some(count) = dot.after {
        match inet::net_after(&book, &dot.limits.settings(None), count) {
            Ok(net) => book.to_dot(&[(format!("after {count} interactions"), &net)]),
            Err(stop) => return stopped(stop),
        }
    } else if dot.result {
        match inet::run(&book, &dot.limits.settings(None), None) {
            Ok(outcome) => book.to_dot(&[("result".to_owned(), &outcome.result)]),
            Err(stop) => return stopped(stop),
        }
    } else {
        let names: Vec<_> = dot.definition.iter().map(|name| name.trim_start_matches('@')).collect();
        if let Some(name) = names.iter().find(|name| book.find(name).is_none()) {
            return Err(Failure::input(format!("{} has no definition of @{name}", dot.net.display())));
        }
        let chosen = book.definitions.iter().filter(|one| names.is_empty() || names.contains(&one.name.as_str()));
        book.to_dot(&chosen.map(|one| (format!("@{}", one.name), &one.net)).collect::<Vec<_>>())
    };
    let too_large = format!("a drawing has at most {} nodes; --definition draws a part of a book", inet::MOST_DRAWN);
    show(&drawing.ok_or(Failure::input(too_large))?)
}
