//! `aptc sn run`

use std::io::{self, BufWriter, Write};
use std::time::Instant;

use aptc_sleptsov::formats::printable;
use aptc_sleptsov::{Assignments, End, Fault, Firing, Follower, Next, Stop, Subject, Vm};

use super::options::{Device, Engine, Run};
use super::{batch, machine, note};
use crate::cli::{Failure, show};

pub fn execute(run: &Run) -> Result<i32, Failure> {
    if run.device != Device::Cpu && (run.engine != Engine::Auto || run.threads.is_some()) {
        return Err(Failure::usage("--engine and --threads go with --device cpu"));
    }
    if run.engine == Engine::Native {
        crate::backend::llvm::load().map_err(Failure::surroundings)?;
    }
    let subject = Subject::new(run.source.load()?.0).map_err(|why| run.source.refuse(why))?;
    let assignments = run.assignments(&subject)?;
    let status = match &run.batch {
        Some(file) => batch::execute(run, &subject, &assignments, file),
        None => run_once(run, &subject, assignments),
    };
    // The process ends now, and freeing a large net arc by arc would take as long as running it.
    std::mem::forget(subject);
    status
}

fn run_once(run: &Run, subject: &Subject, mut assignments: Assignments) -> Result<i32, Failure> {
    let start = Instant::now();
    let mut vm = machine::open_with(subject.net(), run.device(), run.engine())?;
    let mut follower = Follower::new(subject);
    let end = loop {
        assignments.iter().for_each(|&(place, tokens)| vm.set(place, tokens));
        let outcome =
            if run.trace { trace(&mut *vm, subject, run.limit())? } else { machine::advance(&mut *vm, run.limit()) };
        let next = follower.on_stop(Fault::of_device(outcome).map_err(Failure::surroundings)?, vm.marking());
        if !run.json {
            show(&String::from_utf8_lossy(&std::mem::take(&mut follower.output)))?;
        }
        match next {
            Next::Set(more) => assignments = more,
            Next::End(end) => break end,
        }
    };
    let mut report = follower.report(end, vm.steps(), vm.marking());
    report.seconds = Some(start.elapsed().as_secs_f64());
    let status = match &report.end {
        End::Fault(message) => return Err(Failure::surroundings(message)),
        End::Halted(status) => *status,
        End::Limit => 0,
    };
    if run.json {
        show(&(report.to_json() + "\n"))?;
    } else if subject.interface.is_none() {
        show(&format!("{}\n{}\n", report.summary(), report.results()))?;
    } else {
        // Standard output is then the program's own.
        let results = report.results();
        show(&if results.is_empty() { results } else { results + "\n" })?;
        note(&report.summary());
    }
    Ok(status)
}

fn trace(vm: &mut dyn Vm, subject: &Subject, limit: u64) -> Result<Result<Stop, Fault>, Failure> {
    let mut out = BufWriter::new(io::stderr().lock());
    while vm.steps() < limit {
        match vm.step() {
            Ok(Some(firing)) => write_step(&mut out, vm, subject, firing).map_err(Failure::surroundings)?,
            Ok(None) => break,
            Err(fault) => return Ok(Err(fault)),
        }
    }
    Ok(vm.run(limit))
}

fn write_step(out: &mut impl Write, vm: &dyn Vm, subject: &Subject, firing: Firing) -> io::Result<()> {
    let name = printable(&subject.ordered.transition_name(firing.transition));
    write!(out, "step {}: {name} x{}:", vm.steps(), firing.copies)?;
    let exchanges = subject.net().transitions[firing.transition as usize].exchanges();
    for (place, ..) in exchanges.into_iter().filter(|(_, taken, given)| taken != given) {
        write!(out, " {}={}", printable(&subject.places().of(place)), vm.marking()[place as usize])?;
    }
    writeln!(out)
}
