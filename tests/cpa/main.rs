//! The back end for cellular processor arrays, through the command line.

mod answer_sets;
mod array_forms;
mod breadth_first;
mod pipelines;
mod ranges;
mod readers;
mod search;
mod simulator;
mod stencils;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use serde_json::Value;

use self::support::process::{self, Outcome};

/// `words` are split at spaces, and `more` are not.
fn aptc(directory: &Path, words: &str, more: &[&str]) -> Outcome {
    process::run(process::aptc(directory).args(words.split_whitespace()).args(more)).unwrap()
}

/// Runs `aptc cpa` beside files of these names and contents.
fn cpa_with(files: &[(&str, &str)], words: &str) -> Outcome {
    let directory = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(directory.path().join(name), text).unwrap());
    aptc(directory.path(), &format!("cpa {words}"), &[])
}

fn json(outcome: Outcome) -> Value {
    serde_json::from_str(&outcome.success().unwrap()).unwrap()
}

fn solve(filter: &str, options: &str) -> Value {
    json(aptc(support::repository(), &format!("cpa --json --threads 1 {options} --filter"), &[filter]))
}

/// The length of a program that is proven to be shortest.
fn optimum(filter: &str, options: &str) -> u64 {
    let answer = solve(filter, &format!("{options} --nodes 1000000000"));
    assert_eq!((&answer["optimal"], &answer["lower_bound"]), (&true.into(), &answer["length"]), "{filter}");
    answer["length"].as_u64().unwrap()
}

#[track_caller]
fn assert_fails(outcome: Outcome, status: i32, message: &str) {
    assert_eq!((outcome.status, &*outcome.stdout), (status, ""), "{}", outcome.stderr);
    assert!(outcome.stderr.contains(message), "no {message:?} in {:?}", outcome.stderr);
}
