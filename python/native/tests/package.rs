//! Runs the tests in `tests/python` on the package, with the extension module that cargo has just built.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use aptc_test_macros::test_with;

fn run_tests(modules: &[&str]) {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("python-{}", modules[0]));
    let (package, _) = (folder.join("aptc"), fs::remove_dir_all(&folder));
    fs::create_dir_all(&package).unwrap();
    for file in fs::read_dir(repository.join("python/aptc")).unwrap().map(Result::unwrap) {
        symlink(file.path(), package.join(file.file_name())).unwrap();
    }
    symlink(env::current_exe().unwrap().with_file_name("lib_native.so"), package.join("_native.abi3.so")).unwrap();
    let mut python = Command::new(env::var_os("APTC_PYTHON").unwrap());
    python.current_dir(repository.join("tests/python")).args(["-B", "-m", "unittest"]).args(modules);
    let output = python.env("PYTHONPATH", &folder).env("APTC_CACHE", folder.join("cache")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test_with(APTC_PYTHON)]
fn programs_and_notebooks() {
    run_tests(&["test_compiling", "test_process", "test_notebook"]);
}

#[test_with(APTC_PYTHON)]
fn arrays_on_host_and_device() {
    run_tests(&["test_calls", "test_views", "test_device"]);
}
