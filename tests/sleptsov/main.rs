//! Sleptsov nets: formats, machines and commands. `naive` is the judge of what a net does.

mod acceleration;
mod commands;
mod conditions;
mod corpus;
mod drop_in;
mod engines;
mod formats;
mod kernels;
mod naive;
mod pnml;
mod random;
mod snapshots;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

use serde_json::Value;
use support::path_in;
use support::process::{self, Outcome};

/// A temporary folder with the test nets and the example.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = support::scratch_copy(&support::repository().join("tests/sleptsov/nets"));
        support::copy_files(&support::repository().join("examples/nets"), folder.path());
        Self(folder)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Blanks separate the arguments.
    fn aptc(&self, arguments: &str) -> Outcome {
        process::run(process::aptc(self.0.path()).args(arguments.split_whitespace())).unwrap()
    }

    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.aptc(&format!("sn run --json {arguments}")).success().unwrap()).unwrap()
    }
}
