//! A library leaves the process that calls it as it was, and works whatever that process has set up.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::support::process;
use super::{build, compile_c, here, succeed};

static GUEST: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = build("guest", "cpu");
    compile_c(&folder, "guest.c", &["-lguest", "-lm", "-o", "guest"]);
    folder
});

fn in_folder(folder: &Path, program: &str) -> Command {
    let mut command = Command::new(folder.join(program));
    command.current_dir(folder).env("LD_LIBRARY_PATH", folder).env("APTC_THREADS", "3").env_remove("APTC_DEVICE");
    command
}

fn case(name: &str) -> Command {
    let mut command = in_folder(&GUEST, "guest");
    command.arg(name);
    command
}

#[test]
fn any_thread_can_read_a_npy_file() {
    let header = format!("{:117}\n", "{'descr': '<f8', 'fortran_order': False, 'shape': (3,), }");
    let cells = [1.5f64, 2.0, 4.0].map(f64::to_le_bytes);
    let file = [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), cells.as_flattened()].concat();
    fs::write(GUEST.join("three.npy"), file).unwrap();
    succeed(&mut case("npy"));
}

#[test]
fn the_callers_floating_point_mode_changes_no_result_and_stays() {
    succeed(&mut case("float_mode"));
}

#[test]
fn a_child_can_call_whatever_other_threads_did_at_the_fork() {
    succeed(&mut case("forks"));
}

#[test]
fn ctrl_c_ends_any_long_call_of_the_main_thread_unless_the_handler_asks_for_restarts() {
    succeed(&mut case("interrupts"));
}

#[test]
fn omp_num_threads_counts_unless_aptc_threads_is_set() {
    assert_eq!(succeed(case("threads").env("OMP_NUM_THREADS", "1")), "3\n");
    let cores = std::thread::available_parallelism().unwrap().to_string();
    for (value, threads) in [("1", "1"), (" 5,2", "5"), ("", &cores)] {
        assert_eq!(succeed(case("threads").env_remove("APTC_THREADS").env("OMP_NUM_THREADS", value)).trim(), threads);
    }
}

#[test]
fn calls_draw_the_numbers_that_they_would_in_one_program() {
    let interpreted = succeed(process::aptc(&here()).args(["run", "guest.apt", "--target", "interp"]));
    let lines: Vec<_> = interpreted.lines().collect();
    assert!(lines[0] != lines[1] && lines[1] != lines[2], "{interpreted}");
    assert_eq!(succeed(&mut case("draws")), interpreted);
}

#[test]
fn the_cuda_context_stays_and_device_memory_goes_back() {
    let folder = build("device", "ptx");
    compile_c(&folder, "mock_driver.c", &["-shared", "-fPIC", "-o", "libcuda.so"]);
    compile_c(&folder, "cuda_user.c", &["-ldevice", "-lcuda", "-o", "cuda_user"]);
    succeed(&mut in_folder(&folder, "cuda_user"));
}
