//! Runs programs of RWTH-HPC/PPL, always in a temporary copy.
//!
//! `APTC_PPL` names a checkout of that repository, and `APTC_PYTHON` a Python with NumPy. A test is skipped if one
//! that it needs is not set.

mod support;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use support::process::{self, Outcome};
use support::{compare, copy_files, entries, mpi, repository, scratch_copy};

type Test = fn() -> Result<(), Failed>;

const CHECKOUT: &str = "APTC_PPL";
const PYTHON: &str = "APTC_PYTHON";
const SIMULATOR: &[&str] = &["--target", "ptx", "--device", "sim"];
const WITH_RANKS: &[&str] = &[CHECKOUT, PYTHON, mpi::OPEN_MPI, mpi::MPICH];

/// Name, the variables that it needs, and the test.
const TESTS: &[(&str, &[&str], Test)] = &[
    ("nn::interp", &[CHECKOUT], || nn(&["--target", "interp"])),
    ("nn::cpu", &[CHECKOUT], || nn(&[])),
    ("nn::ptx", &[CHECKOUT], || nn(SIMULATOR)),
    ("myocyte::unchecked", &[CHECKOUT], myocyte_unchecked),
    ("myocyte::checked", &[CHECKOUT], myocyte_checked),
    ("hotspot::cpu", &[CHECKOUT, PYTHON], || against_numpy("Hotspot", "hotspot", &[])),
    ("hotspot::ptx", &[CHECKOUT, PYTHON], || against_numpy("Hotspot", "hotspot", SIMULATOR)),
    ("kmeans::cpu", &[CHECKOUT, PYTHON], || against_numpy("Kmeans", "Kmeans", &[])),
    ("lud::cpu", &[CHECKOUT, PYTHON], || against_numpy("lud", "lud", &[])),
    ("bfs::cpu", &[CHECKOUT, PYTHON], || against_numpy("Breadth-First-Search", "bfs", &[])),
    ("bfs::ptx", &[CHECKOUT, PYTHON], || against_numpy("Breadth-First-Search", "bfs", SIMULATOR)),
    ("lulesh", &[CHECKOUT], lulesh),
    ("nn::ranks", WITH_RANKS, || {
        [&[], SIMULATOR].into_iter().try_for_each(|flags| ranks_agree(&Sample::new("nn", &[]).directory, "nn", flags))
    }),
    ("myocyte::ranks", WITH_RANKS, || {
        let on = |target: &[&str]| {
            ranks_agree(&Sample::new("myocyte", &[]).directory, "myocyte", &[target, &["--unchecked"]].concat())
        };
        [&[], SIMULATOR].into_iter().try_for_each(on)
    }),
    ("hotspot::ranks", WITH_RANKS, || with_inputs_on_ranks("Hotspot", "hotspot", true)),
    ("kmeans::ranks", WITH_RANKS, || with_inputs_on_ranks("Kmeans", "Kmeans", false)),
    ("lud::ranks", WITH_RANKS, || with_inputs_on_ranks("lud", "lud", false)),
    ("bfs::ranks", WITH_RANKS, || with_inputs_on_ranks("Breadth-First-Search", "bfs", true)),
    ("lulesh::ranks", WITH_RANKS, lulesh_on_ranks),
];

fn samples() -> PathBuf {
    Path::new(&env::var_os(CHECKOUT).unwrap()).join("Samples")
}

/// A copy of one Rodinia program, with the library that it includes from the directory above.
struct Sample {
    original: PathBuf,
    directory: PathBuf,
    _scratch: tempfile::TempDir,
}

impl Sample {
    /// The copy lacks the recorded `results`, so that a run that writes nothing cannot pass.
    fn new(name: &str, results: &[&str]) -> Self {
        let rodinia = samples().join("rodinia-ppl");
        let scratch = scratch_copy(&rodinia);
        let (original, directory) = (rodinia.join(name), scratch.path().join(name));
        copy_files(&original, &directory);
        for stale in results.iter().map(|result| directory.join(result)).filter(|path| path.exists()) {
            fs::remove_file(stale).unwrap();
        }
        Self { original, directory, _scratch: scratch }
    }

    fn run(&self, program: impl AsRef<Path>, flags: &[&str]) -> Result<Outcome, String> {
        process::run(process::aptc(&self.directory).arg("run").arg(program.as_ref()).args(flags))
    }

    fn expect_recorded(&self, result: &str) -> Result<(), Failed> {
        let recorded = fs::read_to_string(self.original.join(result))?;
        let written = fs::read_to_string(self.directory.join(result))?;
        Ok(compare::output(&recorded, &written, None).map_err(|lines| format!("{result}: {lines}"))?)
    }
}

fn nn(flags: &[&str]) -> Result<(), Failed> {
    let results = ["dists.txt", "canes.txt"];
    let sample = Sample::new("nn", &results);
    sample.run("nn.par", flags)?.success()?;
    results.iter().try_for_each(|result| sample.expect_recorded(result))
}

/// The program writes one row past an array, which lands in the spare row that unchecked code leaves there.
fn myocyte_unchecked() -> Result<(), Failed> {
    let sample = Sample::new("myocyte", &["x.txt"]);
    sample.run("myocyte.par", &["--unchecked"])?.success()?;
    sample.expect_recorded("x.txt")
}

fn myocyte_checked() -> Result<(), Failed> {
    let Outcome { status, stderr, .. } = Sample::new("myocyte", &[]).run("myocyte.par", &[])?;
    let is_located = stderr.contains("error: index 300 is out of bounds for an extent of 300\n  at myocyte.par:");
    if status == 3 && is_located { Ok(()) } else { Err(format!("exit status {status}\n{stderr}").into()) }
}

fn model(sample: &Sample, action: &str, program: &str) -> Result<String, String> {
    let mut python = Command::new(env::var_os(PYTHON).unwrap());
    python.current_dir(&sample.directory).arg(repository().join("tests/ppl/rodinia.py")).args([action, program]);
    process::run(&mut python)?.success()
}

fn with_inputs(directory: &str, program: &str) -> Result<Sample, String> {
    let sample = Sample::new(directory, &["result.txt"]);
    model(&sample, "generate", program)?;
    sample.run(repository().join("tests/ppl/random.apt"), &["--target", "interp"])?.success()?;
    Ok(sample)
}

fn against_numpy(directory: &str, program: &str, flags: &[&str]) -> Result<(), Failed> {
    let sample = with_inputs(directory, program)?;
    let stdout = sample.run(format!("{program}.par"), flags)?.success()?;
    fs::write(sample.directory.join("stdout.txt"), stdout)?;
    model(&sample, "check", program)?;
    Ok(())
}

fn small_lulesh() -> Result<tempfile::TempDir, Failed> {
    const EDITS: [(&str, &str); 4] = [
        // Elements and nodes along an edge, and elements in all.
        ("240", "6"),
        ("241", "7"),
        ("13824000", "216"),
        // This comment stands before the block that makes one time step. With twenty, the shock moves.
        ("// var Double elapsedTimeTest2 = 0", "for var Int cycle = 0; cycle < 20; cycle++"),
    ];
    let scratch = scratch_copy(&samples().join("lulesh-ppl"));
    for file in entries(scratch.path()).iter().filter(|file| file.extension().is_some_and(|ending| ending == "par")) {
        fs::write(file, EDITS.iter().fold(fs::read_to_string(file)?, |text, (old, new)| text.replace(old, new)))?;
    }
    Ok(scratch)
}

fn without_measurements(stdout: &str) -> String {
    let is_measurement = |line: &&str| ["time", "max rss"].iter().any(|word| line.to_lowercase().contains(word));
    stdout.split_inclusive('\n').filter(|line| !is_measurement(line)).collect()
}

fn lulesh() -> Result<(), Failed> {
    let scratch = small_lulesh()?;
    let run = |flags: &[&str]| -> Result<String, String> {
        let stdout = process::run(process::aptc(scratch.path()).args(["run", "lulesh.par"]).args(flags))?.success()?;
        Ok(without_measurements(&stdout))
    };
    let interpreted = run(&["--target", "interp"])?;
    if !interpreted.contains("Iteration count     =  20\n") || interpreted.contains("nan") {
        return Err(format!("it did not run to a proper end:\n{interpreted}").into());
    }
    compare::output(&interpreted, &run(&["--strict-fp"])?, None)?;
    compare::output(&interpreted, &run(&[SIMULATOR, &["--strict-fp"]].concat())?, None)?;
    Ok(compare::output(&interpreted, &run(&[])?, Some(1e-5))?)
}

/// Ranks must print and write what one process does.
fn ranks_agree(directory: &Path, program: &str, flags: &[&str]) -> Result<(), Failed> {
    let run = |ranks: &str| -> Result<_, String> {
        let mut command = process::aptc(directory);
        command.args(["run", &format!("{program}.par")]).args(flags).args(ranks.split_whitespace());
        mpi::launcher_for(ranks).inspect(|launcher| _ = mpi::use_launcher(&mut command, launcher));
        let before = entries(directory).into_iter().map(|path| (path.metadata().unwrap().modified().unwrap(), path));
        let before: Vec<_> = before.collect();
        let stdout = without_measurements(&process::run(&mut command)?.success()?);
        let is_new = |path: &PathBuf| !before.contains(&(path.metadata().unwrap().modified().unwrap(), path.clone()));
        Ok((stdout, Vec::from_iter(entries(directory).into_iter().filter(is_new).map(|own| fs::read(own).unwrap()))))
    };
    let (alone, counts) = (run("")?, if flags.starts_with(SIMULATOR) { &[2][..] } else { &[1, 2, 3, 7] });
    for ranks in counts.iter().map(|count| format!("--ranks {count}")).chain(["--ranks 2 --split-all".to_owned()]) {
        let (stdout, files) = run(&ranks)?;
        compare::output(&alone.0, &stdout, None).map_err(|lines| format!("{ranks}: {lines}"))?;
        (files == alone.1).then_some(()).ok_or(format!("{ranks}: the files differ"))?;
    }
    Ok(())
}

fn with_inputs_on_ranks(directory: &str, program: &str, fits_simulator: bool) -> Result<(), Failed> {
    let sample = with_inputs(directory, program)?;
    ranks_agree(&sample.directory, program, &[])?;
    if fits_simulator { ranks_agree(&sample.directory, program, SIMULATOR) } else { Ok(()) }
}

fn lulesh_on_ranks() -> Result<(), Failed> {
    let scratch = small_lulesh()?;
    [&[], SIMULATOR].into_iter().try_for_each(|flags| ranks_agree(scratch.path(), "lulesh", flags))
}

fn main() -> ExitCode {
    let trial = |&(name, variables, test): &(&str, &[&str], Test)| match variables
        .iter()
        .find(|variable| env::var_os(variable).is_none())
    {
        Some(unset) => support::skipped(name.to_owned(), format!("{unset} is not set")),
        None => Trial::test(name, test),
    };
    libtest_mimic::run(&Arguments::from_args(), TESTS.iter().map(trial).collect()).exit_code()
}
