//! Interaction nets: the reducer beside a textbook one, the text, and `aptc inet`.

mod command;
mod compiled;
mod corpus;
mod extensions;
mod hvm;
mod native;
mod pipelines;
mod random;
mod random_programs;
mod space;
#[path = "../support/mod.rs"]
mod support;
mod text;
mod textbook;

use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::Arc;

use aptc_inet::{self as inet, Outcome, Settings};
use aptc_runtime::fault::Stop;

fn on_threads(threads: usize) -> Settings {
    Settings { threads: NonZeroUsize::new(threads), ..Settings::default() }
}

/// Keeps even the smallest net in stages, with rounds of this many interactions.
fn in_stages(threads: usize, round: u64) -> Settings {
    Settings { fixed_rounds: NonZeroU64::new(round), ..on_threads(threads) }
}

/// Offers a task whenever this many interactions are done.
fn in_tasks(threads: usize, slice: u64) -> Settings {
    Settings { fixed_tasks: NonZeroU64::new(slice), ..on_threads(threads) }
}

/// Watches this many interactions, and then compiles. With 0 it guesses what the procedures will meet.
fn in_native_code(watched: u64, settings: Settings) -> Settings {
    Settings { compiler: Some(Arc::new(aptc::NetCompiler)), fixed_native: Some(watched), ..settings }
}

/// Each way in which the reducer can go about a net without LLVM.
fn schedules() -> [Settings; 7] {
    let uncompiled = |settings| Settings { blocks_only: true, ..settings };
    [
        on_threads(1),
        uncompiled(on_threads(1)),
        in_stages(2, 3),
        uncompiled(in_stages(2, 1)),
        in_stages(7, 20),
        in_tasks(2, 1),
        in_tasks(7, 3),
    ]
}

/// The result as text, or the message of the fault.
fn reduce(text: &str, settings: &Settings) -> Result<(String, Outcome), String> {
    let book = inet::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    match inet::run(&book, settings, None) {
        Ok(outcome) => Ok((book.show(&outcome.result), outcome)),
        Err(Stop::Fault(fault)) => Err(fault.message),
        Err(Stop::Exit(status)) => panic!("exit {status} without a host"),
    }
}

#[track_caller]
fn assert_gives(text: &str, expected: &str) {
    for settings in schedules() {
        let (result, outcome) = reduce(text, &settings).unwrap_or_else(|fault| panic!("{fault}\n{text}\n{settings:?}"));
        assert_eq!((result.as_str(), outcome.leaked_nodes), (expected, 0), "{text}\n{settings:?}");
    }
}

#[track_caller]
fn assert_faults(text: &str, expected: &str) {
    for settings in schedules() {
        let fault = reduce(text, &settings).expect_err(text);
        assert!(fault.contains(expected), "{fault}\n{text}\n{settings:?}");
    }
}

/// The definitions of a file in `nets/`, with this `@main`.
fn with_main(file: &str, main: &str) -> String {
    let path = support::repository().join("tests/inet/nets").join(file);
    format!("{}\n@main = {main}\n", std::fs::read_to_string(path).unwrap())
}
