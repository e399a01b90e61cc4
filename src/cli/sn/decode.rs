//! `aptc sn decode`

use std::path::PathBuf;

use aptc_sleptsov::cpu::Engine;
use aptc_sleptsov::{Acceleration, BigInt, End, Follower, Next};

use super::run::show_report;
use super::{Source, machine, read_snapshot};
use crate::cli::{Failure, show};

#[derive(clap::Args)]
pub struct Decode {
    #[command(flatten)]
    source: Source,
    /// What the other VM has printed, or only the tokens of each place; - for standard input
    marking: PathBuf,
    /// Print one object, as `aptc sn run` does
    #[arg(long)]
    json: bool,
}

const UNFINISHED: &str = "the run is cut short: the net can still fire, so the VM has stopped before its end";

pub fn execute(Decode { source, marking: file, json }: &Decode) -> Result<i32, Failure> {
    let subject = source.subject()?;
    let snapshot = read_snapshot(file, &subject)?;
    if snapshot.pending.is_some() {
        return Err(Failure::input(format!("{}: this run of aptc has printed its output already", file.display())));
    }
    let mut runner = machine::open_with(subject.net(), None, (Engine::Interpreter, Acceleration::Auto))?;
    runner.resume(&BigInt::ZERO, &snapshot.marking).expect("the accelerator takes any marking");
    let (outcome, mut follower) = (runner.run(Some(&BigInt::ZERO)).map(Some), Follower::new(&subject, None));
    let buffer = subject.interface().and_then(|interface| interface.output.buffer.as_ref());
    let end = match follower.on_stop(outcome, runner.marking().clipped) {
        Next::Set(_) => End::Fault(buffer.expect("only a full buffer is resumed").describe_overrun()),
        Next::End(End::Limit) if subject.interface().is_some() => End::Fault(UNFINISHED.into()),
        Next::End(end) => end,
    };
    if !json {
        show(&String::from_utf8_lossy(&follower.output))?;
    }
    let report = follower.report(end, snapshot.steps, runner.marking());
    if *json || !matches!(report.end, End::Fault(_)) {
        show_report(&report, &subject, *json)?;
    }
    match report.end {
        End::Halted(status) => Ok(status),
        End::Fault(message) => Err(Failure::surroundings(message)),
        _ => Err(Failure::surroundings(UNFINISHED)),
    }
}
