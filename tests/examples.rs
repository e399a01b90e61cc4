//! Runs the programs in `examples`. The files in `tests/examples` hold what NumPy, Pillow and textbook algorithms give.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};
use support::{compare, entries, process, repository, scratch_copy};

/// The program, its arguments, and the expected files. A `.out` file is standard output; the program writes the others.
const RUNS: &[(&str, &str, &[&str])] = &[
    ("black_scholes", "", &["black_scholes.out"]),
    ("blur", "shapes.png blur_shapes.png", &["blur_shapes.png"]),
    ("compact", "vector.csv 0.5 compact.csv", &["compact.out", "compact.csv"]),
    ("conjugate_gradients", "24", &["conjugate_gradients.out"]),
    ("edit_distance", "", &["edit_distance.out"]),
    ("edit_distance", "gene_a.txt gene_b.txt", &["edit_distance_genes.out"]),
    ("equalise", "dull.png equalise.png", &["equalise.png"]),
    ("flow", "flow.png 14 30", &["flow.out", "flow.png"]),
    ("heat", "", &["heat.out"]),
    ("heat", "heat_20.png 20", &["heat_20.out", "heat_20.png"]),
    ("kmeans", "points.csv 8 kmeans_labels.csv", &["kmeans.out", "kmeans_labels.csv"]),
    ("knapsack", "", &["knapsack.out"]),
    ("knapsack", "items.csv 5000", &["knapsack_items.out"]),
    ("matmul", "", &["matmul.out"]),
    ("matmul", "a.csv b.csv matmul.csv", &["matmul.csv"]),
    ("monte_carlo", "4000", &["monte_carlo.out"]),
    ("nbody", "60 20", &["nbody.out"]),
    ("sobel", "shapes.png sobel.png", &["sobel.png"]),
    ("soliton", "128 40", &["soliton.out"]),
    ("spmv", "sparse.csv vector.csv spmv.csv", &["spmv.out", "spmv.csv"]),
];

/// Name, and flags of `aptc run`.
const TARGETS: &[(&str, &str)] =
    &[("interp", "--target interp"), ("cpu", "--target cpu"), ("ptx", "--target ptx --device sim")];

/// The last of six printed digits may differ.
const TOLERANCE: Option<f64> = Some(1e-5);

fn source(program: &str) -> PathBuf {
    repository().join("examples").join(program).with_extension("apt")
}

fn scratch() -> tempfile::TempDir {
    scratch_copy(&repository().join("examples/data"))
}

fn compare_result(name: &str, directory: &Path, stdout: &str) -> Result<(), Failed> {
    let (expected, written) = (repository().join("tests/examples").join(name), directory.join(name));
    if name.ends_with(".png") {
        let same = image::open(expected)? == image::open(written)?;
        return if same { Ok(()) } else { Err(format!("the pixels of {name} differ").into()) };
    }
    let actual = if name.ends_with(".out") { stdout.to_owned() } else { fs::read_to_string(written)? };
    Ok(compare::output(&fs::read_to_string(expected)?, &actual, TOLERANCE)
        .map_err(|lines| format!("{name}: {lines}"))?)
}

fn run(program: &str, flags: &str, arguments: &str, expected: &[&str]) -> Result<(), Failed> {
    let scratch = scratch();
    let mut command = process::aptc(scratch.path());
    command.arg("run").arg(source(program)).args(flags.split(' ')).arg("--").args(arguments.split_whitespace());
    let stdout = process::run(&mut command)?.success()?;
    expected.iter().try_for_each(|name| compare_result(name, scratch.path(), &stdout))
}

fn all_are_run_and_have_no_warnings() -> Result<(), Failed> {
    let examples = repository().join("examples");
    for file in entries(&examples).into_iter().filter(|file| file.extension().is_some_and(|ending| ending == "apt")) {
        if !RUNS.iter().any(|(program, ..)| source(program) == file) {
            return Err(format!("no test runs {}", file.display()).into());
        }
        let checked = process::run(process::aptc(&examples).arg("check").arg(&file))?;
        if checked.status != 0 || !checked.stderr.is_empty() {
            return Err(checked.stderr.into());
        }
    }
    Ok(())
}

fn one_executable_takes_two_sizes() -> Result<(), Failed> {
    let scratch = scratch();
    process::run(process::aptc(scratch.path()).arg("build").arg(source("blur")))?.success()?;
    // 96 x 64 in colour, and 83 x 57 in grey.
    for (input, output) in [("shapes.png", "blur_shapes.png"), ("dull.png", "blur_dull.png")] {
        let mut blur = Command::new(scratch.path().join("blur"));
        let stdout = process::run(blur.current_dir(scratch.path()).args([input, output]))?.success()?;
        compare_result(output, scratch.path(), &stdout)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let mut trials = vec![
        Trial::test("all_are_run_and_have_no_warnings", all_are_run_and_have_no_warnings),
        Trial::test("one_executable_takes_two_sizes", one_executable_takes_two_sizes),
    ];
    for &(program, arguments, expected) in RUNS {
        for &(target, flags) in TARGETS {
            let name = format!("{}::{target}", expected[0]);
            trials.push(Trial::test(name, move || run(program, flags, arguments, expected)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
