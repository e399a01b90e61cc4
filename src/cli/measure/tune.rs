//! `aptc tune`

use std::io::Write as _;
use std::time::{Duration, Instant};

use aptc_runtime::rehearsal::Value;
use serde_json::json;

use super::agreement::agree;
use super::search::{Race, Search};
use super::statistics::{Summary, show_time};
use super::workload::{Options, Workload};
use super::{Format, seconds};
use crate::cli::test::tolerance;
use crate::cli::{Failure, MessageFormat, show};
use crate::diagnostic::count;
use crate::driver::{Compilation, Loaded, PlanFile};
use crate::machine::{Parameter, Tuned};

/// Short runs are repeated for so long in one turn, so that the first, which starts the threads, does not count.
const TURN: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Try no further plan after this time
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "60")]
    time: Duration,
    /// By what share of the largest in its array a real may differ from the default plan's [default: 1e-5 for Float,
    /// 1e-10 for Double, and 0 with --strict-fp]
    #[arg(long, value_parser = tolerance)]
    tolerance: Option<f64>,
}

struct Candidate {
    optimised: Compilation,
    code: Loaded,
}

impl Candidate {
    fn new(mut optimised: Compilation) -> Result<Self, Failure> {
        Ok(Self { code: optimised.load()?, optimised })
    }
}

struct Tuner<'a> {
    workload: Workload<'a>,
    /// The output of the default plan.
    expected: Vec<Value>,
    tolerance: Option<f64>,
}

impl Tuner<'_> {
    fn race(&mut self, race: Race, holder: &Candidate, challenger: &Candidate) -> Result<Option<[f64; 2]>, Failure> {
        race.run(|is_challenger| {
            // Each turn has new threads, or the cores that they happen to sit on would favour one plan throughout.
            let runner = self.workload.runner(if is_challenger { &challenger.code } else { &holder.code })?;
            let (mut times, start) = (Vec::new(), Instant::now());
            while times.is_empty() || start.elapsed() < TURN {
                times.push(self.workload.time(&runner)?);
            }
            Ok(Summary::of(times).median)
        })
    }

    /// The speed-up, or why the challenger is not taken.
    fn challenge(&mut self, holder: &Candidate, challenger: &Candidate) -> Result<Result<f64, String>, Failure> {
        Ok(match self.workload.output(&challenger.code) {
            Err(Failure { message, .. }) => Err(format!("it fails: {}", message.unwrap_or_default())),
            Ok(found) if !agree(&self.expected, &found, self.tolerance) => {
                Err("its output differs by more than --tolerance".to_owned())
            }
            Ok(_) => {
                let times = self.race(Race::HEAT, holder, challenger)?;
                times.map(|[before, after]| before / after).ok_or_else(|| "no faster".to_owned())
            }
        })
    }
}

fn has_same_code(first: &Compilation, second: &Compilation) -> bool {
    first.program.functions.iter().map(|own| &own.body).eq(second.program.functions.iter().map(|own| &own.body))
}

pub fn execute(Arguments { options, time, tolerance }: Arguments) -> Result<i32, Failure> {
    let (compile, start) = (&options.compile, Instant::now());
    if compile.profile {
        return Err(Failure::usage("--profile goes with `aptc run` and `aptc bench`"));
    }
    let workload = Workload::new(&options)?;
    let cpu =
        workload.source.tunable_cpu().ok_or_else(|| Failure::usage("only optimised code for --target cpu is tuned"))?;
    let sources = workload.source.sources.clone();
    let file = PlanFile::new(&compile.input.file, &sources, cpu);
    let foreign = || Failure::usage(format!("{} exists, and aptc did not write it; move it away", file.path.display()));
    if file.is_foreign() {
        return Err(foreign());
    }
    let say = |text: String| {
        if compile.input.message_format == MessageFormat::Human {
            let _ = writeln!(std::io::stderr(), "{text}");
        }
    };

    let tolerance = tolerance.or(compile.strict_fp.then_some(0.0));
    let mut tuner = Tuner { workload, expected: Vec::new(), tolerance };
    let mut first = Candidate::new(tuner.workload.source.variant(&Tuned::new(), false)?)?;
    tuner.expected = tuner.workload.output(&first.code)?;
    // A plan that is stale or damaged gives way. A sound one has to be beaten, and may hold choices for other exports.
    let stored = file.read().ok().filter(|_| !compile.untuned);
    if let Some(stored) = stored.as_ref().filter(|stored| !stored.is_empty()) {
        first = Candidate::new(tuner.workload.source.variant(stored, false)?)?;
        if !agree(&tuner.expected, &tuner.workload.output(&first.code)?, tolerance) {
            let path = file.path.display();
            let advice = "start afresh with --untuned, or give a larger --tolerance";
            return Err(Failure::input(format!("with {path} the output differs from the default plan's; {advice}")));
        }
    }

    let (mut search, mut best, mut tried) = (Search::default(), None, 0);
    let is_complete = loop {
        let holder: &Candidate = best.as_ref().unwrap_or(&first);
        let (mut tuned, defaults) = (holder.optimised.choices.tuned.clone(), holder.optimised.choices.defaults());
        let Some((parameter, value)) = search.next(&tuned, &defaults) else { break true };
        if start.elapsed() >= time {
            break false;
        }
        tuned.remove(&parameter);
        tuned.extend((value != defaults[&parameter]).then_some((parameter, value)));
        let optimised = tuner.workload.source.variant(&tuned, false)?;
        if has_same_code(&optimised, &holder.optimised) {
            continue;
        }
        let (challenger, change) = (Candidate::new(optimised)?, file.show(parameter, value));
        tried += 1;
        match tuner.challenge(holder, &challenger)? {
            Ok(speed_up) => {
                say(format!("{change}: {speed_up:.2} times as fast"));
                best = Some(challenger);
            }
            Err(why) => say(format!("{change}: {why}")),
        }
    };

    let times = best.as_ref().map(|best| tuner.race(Race::FINAL, &first, best)).transpose()?.flatten();
    let choices = &best.as_ref().filter(|_| times.is_some()).unwrap_or(&first).optimised.choices;
    if times.is_some() || stored.is_none() {
        // The search has taken a while.
        if file.is_foreign() {
            return Err(foreign());
        }
        file.write(&choices.tuned).map_err(Failure::surroundings)?;
    }

    let path = file.path.display().to_string();
    if options.format == Format::Json {
        let choice = |(parameter, value, default): (Parameter, i64, i64)| {
            let (file, line, name) = (sources.name(parameter.file), parameter.line, parameter.choice.name());
            json!({ "file": file, "line": line, "choice": name, "value": value, "default": default })
        };
        let result = json!({
            "tried": tried, "complete": is_complete, "improved": times.is_some(),
            "before": times.map(|times| times[0]), "after": times.map(|times| times[1]),
            "plan": (!choices.tuned.is_empty()).then_some(path),
            "choices": choices.in_effect().map(choice).collect::<Vec<_>>(),
        });
        return show(&format!("{result}\n"));
    }
    let tried = format!("tried {}{}", count(tried, "plan"), if is_complete { "" } else { " before --time ran out" });
    let verdict = match (times, choices.tuned.is_empty()) {
        (None, true) => "none beats the default, so none is stored".to_owned(),
        (None, false) => format!("none beats the one in {path}"),
        (Some([before, after]), is_default) => {
            let (gain, [before, after]) = (before / after, [before, after].map(show_time));
            let outcome = if is_default { "is the default, and replaces" } else { "is stored in" };
            format!("the best takes {after} for {before}, {gain:.2} times as fast, and {outcome} {path}")
        }
    };
    let lines = choices.in_effect().map(|(parameter, value, _)| format!("    {}\n", file.show(parameter, value)));
    show(&format!("{tried}; {verdict}\n{}", lines.collect::<String>()))
}
