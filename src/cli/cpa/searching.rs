//! Runs the search, shows how it is going, and lets Ctrl-C cut it short.

use std::io::{IsTerminal as _, Write as _};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::SIGINT;

use super::super::Failure;
use super::{Answer, BuildOptions};
use crate::backend::cpa::search::{Limits, Progress, TooFewRegisters};
use crate::backend::cpa::{Task, pipeline};
use crate::diagnostic::count;

const USUAL_SECONDS: f64 = 10.0;
/// A search that ends sooner shows no progress.
const SILENCE: Duration = Duration::from_millis(300);
const MOST_THREADS: usize = 256;

/// On a terminal one line is kept up to date. Elsewhere each change has a line.
struct Display {
    started: Instant,
    spinner: Option<ProgressBar>,
    shown: Option<Progress>,
}

impl Display {
    fn show(&mut self, progress: Progress) {
        if self.started.elapsed() < SILENCE || self.shown.replace(progress) == Some(progress) {
            return;
        }
        let found = progress.length.map_or("no program yet".to_owned(), |length| count(length, "instruction"));
        let message =
            if progress.lower_bound == 0 { found } else { format!("{found}, lower bound {}", progress.lower_bound) };
        if !std::io::stderr().is_terminal() {
            let _ = writeln!(std::io::stderr(), "{:.1} s: {message}", self.started.elapsed().as_secs_f64());
            return;
        }
        let spinner = self.spinner.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed}: {msg}").expect("the template is valid");
            let spinner = ProgressBar::new_spinner().with_style(style).with_elapsed(self.started.elapsed());
            spinner.enable_steady_tick(Duration::from_millis(100));
            spinner
        });
        spinner.set_message(message);
    }
}

fn threads(options: &BuildOptions) -> Result<usize, Failure> {
    let threads = aptc_runtime::abi::threads(options.threads);
    threads
        .map(|threads| threads.min(MOST_THREADS))
        .map_err(|_| Failure::usage("APTC_THREADS must be a positive number"))
}

pub fn find(task: &Task, options: &BuildOptions, is_stopped: &AtomicBool) -> Result<Answer, Failure> {
    let started = Instant::now();
    let seconds = options.time_limit.or(options.nodes.is_none().then_some(USUAL_SECONDS));
    let deadline = seconds.and_then(|seconds| started.checked_add(Duration::try_from_secs_f64(seconds).ok()?));
    let limits = Limits { deadline, nodes: options.nodes, threads: threads(options)?, is_stopped };
    let display = Mutex::new(Display { started, spinner: None, shown: None });
    let display = || display.lock().expect("no thread panics");
    let outcome = pipeline::compile(task, &limits, &|progress| display().show(progress));
    display().spinner.iter().for_each(ProgressBar::finish_and_clear);
    let compiled = outcome.map_err(|failure| {
        let have = count(task.registers.len(), "register");
        let Some(TooFewRegisters { reason, enough }) = failure else {
            return Failure::input(format!("too few registers: the pipeline needs far more than {have}"));
        };
        let reason = reason.map_or(format!("the search found no program for {have}"), |it| format!("{it}, not {have}"));
        Failure::input(format!("too few registers: {reason}; --registers {enough} is enough"))
    })?;
    Ok(Answer::least_noisy(task, compiled))
}

/// After Ctrl-C, gives the best program so far and the shell's status for that signal.
pub fn until_interrupted(task: &Task, options: &BuildOptions) -> Result<(Answer, i32), Failure> {
    let is_stopped = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_default(SIGINT, is_stopped.clone())
        .and_then(|_| signal_hook::flag::register(SIGINT, is_stopped.clone()))
        .map_err(Failure::surroundings)?;
    let answer = find(task, options, &is_stopped)?;
    // From now on the signal ends the process.
    Ok((answer, if is_stopped.swap(true, Ordering::Relaxed) { 128 + SIGINT } else { 0 }))
}
