//! `aptc sn run --batch`

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal as _, Write as _};
use std::path::Path;
use std::time::Instant;

use aptc_sleptsov::batch::{self, Batch};
use aptc_sleptsov::{Assignments, End, Report, Subject, formats};

use super::machine::{QUIET_START, open_device, progress_line};
use super::options::Run;
use super::or_standard_input;
use crate::backend::llvm;
use crate::cli::{Failure, unreadable};

/// A line, below whatever a compiled net has printed.
fn as_text(report: &Report) -> String {
    let (output, results) = (String::from_utf8_lossy(&report.output), report.results());
    format!("{output}{}{}{results}\n", report.summary(), if results.is_empty() { "" } else { ": " })
}

pub fn execute(run: &Run, subject: &Subject, common: &Assignments, file: &Path) -> Result<i32, Failure> {
    let bytes = File::open(or_standard_input(file)).and_then(formats::read_to_end).map_err(unreadable(file))?;
    let runs = batch::read(&bytes, subject).map_err(|error| Failure::input(error.locate(file.display(), &bytes)))?;
    let digest =
        |report: Report| (if run.json { report.to_json() } else { as_text(&report) }, report.steps, report.end);
    let batch = Batch { subject, common, runs: &runs, limit: run.limit(), digest: &digest };

    let (start, mut out) = (Instant::now(), BufWriter::with_capacity(1 << 16, io::stdout().lock()));
    let (mut done, mut all_steps, mut halted, mut faults) = (0, 0, 0, 0);
    // On a terminal the lines themselves show the progress.
    let (is_watched, progress) = (io::stdout().is_terminal(), progress_line("{human_pos} of {human_len} runs"));
    let mut sink = |(text, steps, end): (String, u64, End)| {
        if run.json {
            out.write_all(if done == 0 { b"{\"runs\":[" } else { b"," })?;
        }
        (done, all_steps) = (done + 1, all_steps + steps);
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
    let (seconds, halted) = (start.elapsed().as_secs_f64(), halted == done);
    let totals = format!("],\"steps\":{all_steps},\"halted\":{halted},\"seconds\":{seconds}}}\n");
    let written = out.write_all(if run.json { totals.as_bytes() } else { b"" }).and_then(|()| out.flush());
    written.map_err(|error| Failure::surroundings(batch::Error::Output(error)))?;
    if faults == 0 { Ok(0) } else { Err(Failure::surroundings(format!("{faults} of {done} runs have failed"))) }
}
