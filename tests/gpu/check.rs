//! A few rows of `tests/gpu-check`, in the simulator and beside NumPy.

use std::process::Command;

use aptc_test_macros::test_with;

use crate::support::{path_in, process, repository};

#[test_with(APTC_PYTHON)]
fn the_check_for_a_gpu_runs() {
    let mut check = Command::new(path_in("APTC_PYTHON"));
    check.arg(repository().join("tests/gpu-check/check.py")).arg(process::aptc(repository()).get_program());
    check.args(["--only", "long_float_product", "triad"]).env("APTC_DEVICE", "sim");
    let output = process::run(&mut check).unwrap().success().unwrap();
    assert!(output.contains("1 test programs passed, 0 failed"), "{output}");
    let row = output.lines().find(|line| line.starts_with("programs/triad")).unwrap();
    assert!(row.contains("x  numpy ") && row.contains("points=4 "), "{output}");
}
