//! That natural spellings of one computation get the same plan. `tests/programs` checks the results.

mod benchmarks;
mod explanations;
mod loop_order;
mod measuring;
mod products;
mod spellings;
#[path = "../support/mod.rs"]
mod support;
mod time_loops;

use support::process::{aptc, run};

/// Runs `command` on a program, for a fixed processor so that the host's does not matter.
fn on_source(source: &str, command: &[&str]) -> String {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("m.apt"), source).unwrap();
    run(aptc(directory.path()).args(command).args(["m.apt", "--arch", "x86-64-v3"])).unwrap().success().unwrap()
}

fn explain(source: &str) -> String {
    on_source(source, &["explain"])
}

/// Whether `pass` changes the tree.
fn fires(pass: &str, source: &str) -> bool {
    let tree = |side| {
        let dump = on_source(source, &["dump", "--stage", "opt", side, pass]);
        dump.split("  DataTable").next().unwrap().to_owned()
    };
    tree("--before") != tree("--after")
}
