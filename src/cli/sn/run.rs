//! `aptc sn run`

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use aptc_sleptsov::formats::printable;
use aptc_sleptsov::{Assignments, BigInt, End, Fault, Follower, Next, Report, Runner, Stop, Subject};

use super::machine::{self, Interruption};
use super::options::{Device, Engine, Run};
use super::{assignments, batch, note, read_snapshot};
use crate::cli::{Failure, show};

pub fn execute(run: &Run) -> Result<i32, Failure> {
    if run.device != Device::Cpu && (run.engine != Engine::Auto || run.threads.is_some()) {
        return Err(Failure::usage("--engine and --threads go with --device cpu"));
    }
    if run.engine == Engine::Native {
        crate::backend::llvm::load().map_err(Failure::surroundings)?;
    }
    let subject = run.source.subject()?;
    let assignments = assignments(&run.set, |name, value| subject.assign(name, value))?;
    let status = match &run.batch {
        Some(file) => batch::execute(run, &subject, &assignments, file),
        None => run_once(run, &subject, assignments),
    };
    // The process ends now, and freeing a large net arc by arc would take as long as running it.
    std::mem::forget(subject);
    status
}

/// Gives the words of output that the earlier run has left pending.
fn resume(runner: &mut Runner, subject: &Subject, file: &Path) -> Result<Option<Vec<u64>>, Failure> {
    let snapshot = read_snapshot(file, subject)?;
    runner.resume(&snapshot.steps.unwrap_or_default(), &snapshot.marking).map_err(|place| {
        let place = printable(&subject.places().of(place));
        Failure::input(format!("{}: place `{place}` holds more than the 2^63 - 1 tokens of this VM", file.display()))
    })?;
    Ok(snapshot.pending)
}

fn run_once(run: &Run, subject: &Subject, mut assignments: Assignments) -> Result<i32, Failure> {
    let (start, limit) = (Instant::now(), run.max_steps.as_ref());
    let mut runner = machine::open_with(subject.net(), run.device(), run.engine())?;
    let pending = run.resume.as_ref().map(|file| resume(&mut runner, subject, file)).transpose()?;
    let (mut follower, interruption) = (Follower::new(subject, pending.flatten()), Interruption::listen()?);
    let end = loop {
        assignments.iter().for_each(|&(place, tokens)| runner.set(place, tokens));
        let traced = if run.trace { trace(&mut runner, subject, limit, &interruption)? } else { Ok(()) };
        let outcome: Result<Option<Stop>, _> =
            traced.and_then(|()| machine::advance(&mut runner, limit, &interruption));
        let next =
            follower.on_stop(Fault::of_device(outcome).map_err(Failure::surroundings)?, runner.marking().clipped);
        if !run.json {
            show(&String::from_utf8_lossy(&std::mem::take(&mut follower.output)))?;
        }
        match next {
            Next::Set(more) => assignments = more,
            Next::End(end) => break end,
        }
    };
    let mut report = follower.report(end, Some(runner.steps()), runner.marking());
    (report.seconds, report.is_endless) = (Some(start.elapsed().as_secs_f64()), runner.is_endless());
    report.leaps = Some(runner.leaps());
    if let End::Fault(message) = &report.end {
        return Err(Failure::surroundings(message));
    }
    show_report(&report, subject, run.json)?;
    match report.end {
        End::Halted(status) => return Ok(status),
        End::Endless => {
            return Err(Failure::surroundings(format!("{ENDLESS}; --max-steps N gives the marking after N steps")));
        }
        End::Interrupted => note("to go on, save this report in a file and give it to --resume"),
        _ if report.is_endless => note(ENDLESS),
        _ => {}
    }
    Ok(if report.end == End::Interrupted { Interruption::STATUS } else { 0 })
}

const ENDLESS: &str = "the run never ends: it is in a loop that is proven to go on for ever";

pub fn show_report(report: &Report, subject: &Subject, json: bool) -> Result<i32, Failure> {
    if json {
        return show(&(report.to_json() + "\n"));
    }
    let (summary, results) = (report.summary(), report.results());
    if subject.interface().is_none() || report.end == End::Interrupted {
        return show(&format!("{summary}\n{results}\n"));
    }
    // Standard output is then the program's own.
    show(&if results.is_empty() { results } else { results + "\n" }).inspect(|_| note(&summary))
}

fn trace(
    runner: &mut Runner,
    subject: &Subject,
    limit: Option<&BigInt>,
    interruption: &Interruption,
) -> Result<Result<(), Fault>, Failure> {
    let mut out = BufWriter::new(io::stderr().lock());
    while limit.is_none_or(|limit| runner.steps() < *limit) && !interruption.has_come() {
        match runner.step() {
            Ok(Some(firing)) => write_step(&mut out, runner, subject, firing).map_err(Failure::surroundings)?,
            Ok(None) => break,
            Err(fault) => return Ok(Err(fault)),
        }
    }
    Ok(Ok(()))
}

fn write_step(
    out: &mut impl Write,
    runner: &Runner,
    subject: &Subject,
    (transition, copies): (u32, BigInt),
) -> io::Result<()> {
    write!(out, "step {}: {} x{copies}:", runner.steps(), printable(&subject.ordered.transition_name(transition)))?;
    let exchanges = subject.net().transitions[transition as usize].exchanges();
    for (place, ..) in exchanges.into_iter().filter(|(_, taken, given)| taken != given) {
        write!(out, " {}={}", printable(&subject.places().label(place)), runner.marking().tokens(place))?;
    }
    writeln!(out)
}
