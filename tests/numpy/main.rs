//! Random array programs must give what NumPy gives. `docs/testing.md` tells how to run more.

#[path = "../support/mod.rs"]
mod support;

use std::env;
use std::process::Command;

use aptc_test_macros::test_with;

#[test_with(APTC_PYTHON)]
fn arrays_agree_with_numpy() {
    let mut python = Command::new(support::path_in("APTC_PYTHON"));
    python.arg("-B").arg(support::repository().join("tests/numpy/differential.py"));
    python.env("APTC_BINARY", env::var_os("APTC_BINARY").unwrap_or(env!("CARGO_BIN_EXE_aptc").into()));
    // The script limits each run of aptc, and a long range of seeds needs no limit on top.
    let output = python.output().unwrap();
    println!("{}", String::from_utf8_lossy(&output.stdout));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
