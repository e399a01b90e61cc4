//! `aptc sn run --batch`

use std::io::{self, BufWriter, IsTerminal as _, Write as _};
use std::path::Path;
use std::time::Instant;

use aptc_sleptsov::batch::{self, Batch};
use aptc_sleptsov::{Assignments, BigInt, End, Report, Subject};

use super::machine::{Interruption, QUIET_START, open_device, progress_line};
use super::options::Run;
use super::{note, read_file};
use crate::backend::llvm;
use crate::cli::Failure;

/// A line, below whatever a compiled net has printed.
fn as_text(report: &Report) -> String {
    let (output, results) = (String::from_utf8_lossy(&report.output), report.results());
    format!("{output}{}{}{results}\n", report.summary(), if results.is_empty() { "" } else { ": " })
}

pub fn execute(run: &Run, subject: &Subject, common: &Assignments, file: &Path) -> Result<i32, Failure> {
    let bytes = read_file(file)?;
    let runs = batch::read(&bytes, subject).map_err(|error| Failure::input(error.locate(file.display(), &bytes)))?;
    let digest =
        |report: Report| (if run.json { report.to_json() } else { as_text(&report) }, report.steps, report.end);
    let interruption = if run.device().is_none() { Interruption::listen()? } else { Interruption::default() };
    let (limit, is_interrupted) = (run.max_steps.as_ref(), &*interruption.0);
    let batch = Batch { subject, common, runs: &runs, limit, is_interrupted, digest: &digest };

    let (start, mut out) = (Instant::now(), BufWriter::with_capacity(1 << 16, io::stdout().lock()));
    let (mut done, mut all_steps, mut halted, mut faults) = (0, BigInt::ZERO, 0, 0);
    // On a terminal the lines themselves show the progress.
    let (is_watched, progress) = (io::stdout().is_terminal(), progress_line("{human_pos} of {human_len} runs"));
    let mut sink = |(text, steps, end): (String, Option<BigInt>, End)| {
        if run.json {
            out.write_all(if done == 0 { b"{\"runs\":[" } else { b"," })?;
        }
        done += 1;
        all_steps += steps.unwrap_or_default();
        halted += u64::from(matches!(end, End::Halted(_)));
        faults += u64::from(matches!(end, End::Fault(_)));
        if !is_watched && start.elapsed() > QUIET_START {
            progress.set_length(runs.len() as u64);
            progress.set_position(done);
        }
        out.write_all(text.as_bytes())?;
        if is_watched { out.flush() } else { Ok(()) }
    };
    let outcome = match run.device() {
        Some(device) => batch.on_device(open_device(device)?, &mut sink),
        None => batch.on_threads(run.threads, run.engine(), Some(llvm::sleptsov::compile), &mut sink),
    };
    outcome.map_err(Failure::surroundings)?;
    let (seconds, halted) = (start.elapsed().as_secs_f64(), halted == runs.len() as u64);
    let start = if done == 0 { "{\"runs\":[" } else { "" };
    let totals = format!("{start}],\"steps\":{all_steps},\"halted\":{halted},\"seconds\":{seconds}}}\n");
    let written = out.write_all(if run.json { totals.as_bytes() } else { b"" }).and_then(|()| out.flush());
    written.map_err(|error| Failure::surroundings(batch::Error::Output(error)))?;
    if done < runs.len() as u64 {
        note(&format!("interrupted after {done} of {} runs", runs.len()));
        return Ok(Interruption::STATUS);
    }
    if faults == 0 { Ok(0) } else { Err(Failure::surroundings(format!("{faults} of {done} runs have failed"))) }
}
