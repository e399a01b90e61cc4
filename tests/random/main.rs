//! Random programs must do on every target what they do in the interpreter. `docs/testing.md` tells how to run more.

mod generator;
mod report;
mod shrink;
#[path = "../support/mod.rs"]
mod support;
mod targets;

use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs, thread};

use generator::{Program, Size};
use report::Report;
use support::process::Cost;
use targets::{Configuration, Run, Verdict};

/// Long enough to hold a large program.
const QUICK_SLICE: Range<u64> = 0..100;
/// The processor time after which a run counts as endless.
const BUDGET: Duration = Duration::from_secs(20);

fn attempt(
    text: &str,
    reference: &Run,
    configuration: &Configuration,
    budget: Duration,
) -> (Option<Run>, Verdict, Cost) {
    match targets::run(text, &configuration.flags, budget) {
        (Ok(run), cost) => {
            let verdict = run.judge(reference, configuration);
            (Some(run), verdict, cost)
        }
        (Err(crash), cost) => (None, Verdict::Differs(crash), cost),
    }
}

/// What shrinking must keep of a problem: its first line, and how an error message after that starts.
fn symptom(problem: &str) -> Vec<&str> {
    let mut lines = problem.lines();
    let (first, message) = (lines.next(), lines.next().filter(|line| line.starts_with("error")));
    first.into_iter().chain(message.unwrap_or("").split(' ').take(2)).collect()
}

/// The smallest program found that fails in the same way.
fn shrunk(text: &str, size: Size, configuration: &Configuration, problem: &str) -> String {
    // Many edits make a loop endless.
    let budget = Duration::from_secs(if size == Size::Large { 5 } else { 1 });
    shrink::shrink(text.to_owned(), |text| {
        targets::reference(text, budget).0.is_ok_and(|reference| {
            let verdict = attempt(text, &reference, configuration, budget).1;
            matches!(verdict, Verdict::Differs(other) if symptom(&other) == symptom(problem))
        })
    })
}

fn keep(seed: u64, text: &str, problem: &str, report: &Mutex<Report>) {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random-{seed}.apt"));
    fs::write(&file, text).unwrap();
    let failure = format!("{}: {problem}", file.display());
    eprintln!("{failure}");
    report.lock().unwrap().failures.push(failure);
}

fn try_seed(seed: u64, report: &Mutex<Report>) {
    let Program { text, size } = generator::generate(seed);
    let configurations = targets::configurations(size, seed);
    if configurations.is_empty() {
        return;
    }
    let (reference, cost) = targets::reference(&text, BUDGET);
    let reference = match reference {
        Ok(reference) => reference,
        Err(problem) => return keep(seed, &text, &problem, report),
    };
    report.lock().unwrap().programs += 1;
    report.lock().unwrap().charge("reference", size, cost);
    for configuration in configurations {
        let (run, verdict, cost) = attempt(&text, &reference, &configuration, BUDGET);
        report.lock().unwrap().charge(configuration.target, size, cost);
        report.lock().unwrap().count(configuration.target, run.as_ref(), &verdict);
        if let Verdict::Differs(problem) = verdict {
            let shrinks = env::var_os("APTC_NO_SHRINK").is_none();
            let text = if shrinks { shrunk(&text, size, &configuration, &problem) } else { text };
            return keep(seed, &text, &format!("{}: {problem}", configuration.flags), report);
        }
    }
}

/// `APTC_SEEDS=0..20000`
fn chosen_seeds() -> Option<Range<u64>> {
    let seeds = env::var("APTC_SEEDS").ok()?;
    let range = seeds.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    Some(range.expect("APTC_SEEDS is a range such as 0..20000"))
}

#[test]
fn all_targets_agree() {
    let (seeds, report) = (Mutex::new(chosen_seeds().unwrap_or(QUICK_SLICE)), Mutex::default());
    let next = || seeds.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(|| std::iter::from_fn(next).for_each(|seed| try_seed(seed, &report)));
        }
    });
    let report = report.into_inner().unwrap();
    println!("{report}");
    assert!(report.failures.is_empty(), "{}", report.failures.join("\n"));
    if chosen_seeds().is_none() && env::var_os("APTC_TARGETS").is_none() {
        for (target, counts) in
            report.targets.iter().filter(|(target, _)| !["cpu-t1", "mpi", "mpi-ptx"].contains(target))
        {
            assert!(counts.same >= 10, "{target} ran only {} programs", counts.same);
        }
        for pass in ["fuse", "contract", "time-loops", "tile-pipelines", "chunk"] {
            assert!(report.passes[&("interp", pass.to_owned())] > 0, "`{pass}` never fired");
        }
    }
}

/// The smallest case of each fault that the generator has found.
#[test]
fn kept_cases_agree() {
    for file in support::entries(&support::repository().join("tests/random/kept")) {
        let text = fs::read_to_string(&file).unwrap();
        let reference = targets::reference(&text, BUDGET).0.unwrap();
        let size = if text.contains("// Too large for a net.") { Size::Large } else { Size::Tiny };
        for configuration in targets::configurations(size, 0) {
            if let Verdict::Differs(problem) = attempt(&text, &reference, &configuration, BUDGET).1 {
                panic!("{}: {}: {problem}", file.display(), configuration.flags);
            }
        }
    }
}
