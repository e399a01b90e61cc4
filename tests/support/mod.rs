//! What the drivers share: running a command in a scratch directory, and comparing its output.

// Each driver uses a part of this.
#![allow(dead_code)]

pub mod assembler;
pub mod compare;
pub mod directives;
pub mod gpu;
pub mod mpi;
pub mod process;

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Completion, Trial};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// What a run has written to the file that `APTC_DEVICE_COUNTS` names.
pub fn counts(file: &Path) -> aptc_runtime::gpu::Statistics {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// What a directory holds, in a fixed order.
pub fn entries(directory: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(directory).unwrap_or_else(|error| panic!("{}: {error}", directory.display()));
    let mut paths: Vec<_> = listing.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Copies the files of a directory, but not its subdirectories.
pub fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in entries(from).iter().filter(|path| path.is_file()) {
        // Unlike `fs::copy`, this leaves the copy writable.
        fs::write(to.join(file.file_name().unwrap()), fs::read(file).unwrap()).unwrap();
    }
}

/// A temporary directory that starts with the files of `inputs`.
pub fn scratch_copy(inputs: &Path) -> tempfile::TempDir {
    let scratch = tempfile::tempdir().unwrap();
    copy_files(inputs, scratch.path());
    scratch
}

/// The path in a variable of the environment, for a test that names the variable in `#[test_with(..)]`.
pub fn path_in(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set")).into()
}

/// For the drivers that list their own tests: one that is reported as ignored, with the reason.
pub fn skipped(name: String, reason: String) -> Trial {
    Trial::ignorable_test(name, || Ok(Completion::ignored_with(reason)))
}
