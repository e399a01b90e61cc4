//! `aptc bench`

use std::io::Write as _;
use std::time::{Duration, Instant};

use serde_json::json;

use super::statistics::{Summary, show_time};
use super::workload::{Options, Workload};
use super::{Format, seconds};
use crate::cli::{Failure, show, use_stored_plan};
use crate::diagnostic::count;
use crate::driver::Target;

const USUAL_TIME: Duration = Duration::from_secs(1);
/// Unless the number is given. Fewer have no quartiles, and more tell nothing new.
const FEWEST_RUNS: usize = 5;
const MOST_RUNS: usize = 1_000_000;
/// Short runs need many rounds until the threads are awake and the processor has left its idle speed.
const WARM_UP_TIME: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Runs that are not timed [default: as many as take 0.1 s, and at least one]
    #[arg(long, value_name = "RUNS")]
    warmup: Option<usize>,
    /// Stop after so many timed runs
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=MOST_RUNS as i64))]
    runs: Option<u32>,
    /// Stop after this time, and at least 5 runs [default: 1, unless --runs is given]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time: Option<Duration>,
}

pub fn execute(Arguments { options, warmup, runs, time }: Arguments) -> Result<i32, Failure> {
    let (mut workload, compile) = (Workload::new(&options)?, &options.compile);
    use_stored_plan(&mut workload.source, compile)?;
    let (tuned, start) = (workload.source.choices.tuned.clone(), Instant::now());
    let mut optimised = workload.source.variant(&tuned, false)?;
    let (code, compile_time) = (optimised.load()?, start.elapsed().as_secs_f64());
    let runner = workload.runner(&code)?;

    let (mut warm, start) = (0, Instant::now());
    while warmup.map_or(warm == 0 || start.elapsed() < WARM_UP_TIME, |wanted| warm < wanted) {
        workload.time(&runner)?;
        warm += 1;
    }
    let (limit, most) = (time.or(runs.is_none().then_some(USUAL_TIME)), runs.map_or(MOST_RUNS, |runs| runs as usize));
    let (mut times, start) = (Vec::new(), Instant::now());
    while times.len() < most && (times.len() < FEWEST_RUNS || limit.is_none_or(|limit| start.elapsed() < limit)) {
        times.push(workload.time(&runner)?);
    }
    drop(runner);
    // The timed code has no instruments in it, so this is other code, with a run of its own to warm up.
    if compile.profile {
        let code = workload.source.variant(&tuned, true)?.load()?;
        let runner = workload.runner(&code)?;
        workload.profile(&runner)?;
        let _ = std::io::stderr().write_all(workload.profile(&runner)?.as_bytes());
    }

    let (runs, summary) = (times.len(), Summary::of(times));
    let (file, name) = (compile.input.file.display().to_string(), workload.export().unwrap_or("main"));
    let is_tuned = optimised.choices.in_effect().next().is_some();
    if options.format == Format::Json {
        let result = json!({
            "file": file, "function": name, "target": format!("{:?}", compile.target).to_lowercase(),
            "threads": workload.threads, "tuned": is_tuned, "compileTime": compile_time, "warmup": warm, "runs": runs,
            "min": summary.min, "lowerQuartile": summary.lower_quartile, "median": summary.median,
            "upperQuartile": summary.upper_quartile, "max": summary.max, "mean": summary.mean,
            "spread": summary.spread(),
        });
        return show(&format!("{result}\n"));
    }
    let place = if compile.target == Target::Ptx { "the GPU".to_owned() } else { count(workload.threads, "thread") };
    let [min, median, max] = [summary.min, summary.median, summary.max].map(show_time);
    show(&format!(
        "`{name}` of {file}{} on {place}: {} after {warm} to warm up\n\
         median {median}, spread {:.1}%, min {min}, max {max}\n",
        if is_tuned { ", as tuned," } else { "" },
        count(runs, "run"),
        100.0 * summary.spread(),
    ))
}
