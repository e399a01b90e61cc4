//! Runs every program under `tests/programs` in every configuration, and compares with the `.out` file beside it.
//!
//! A case is named `group/program::configuration`, so `cargo test --test programs -- faults/` picks some.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use support::assembler::{CHECKING, assemble};
use support::directives::Directives;
use support::process::{self, Outcome};
use support::{compare, entries, mpi, repository, scratch_copy};
use tempfile::TempDir;

/// How reals must come out in a program that states a tolerance. All other programs must match exactly.
#[derive(Clone, Copy, PartialEq)]
enum Reals {
    Exact,
    Close,
    /// Close, and exactly as in a second run, under these flags.
    SameAs(&'static str),
}

const ONE_THREAD: &str = "--target cpu --threads 1";
const SIMULATOR: &str = "--target ptx --device sim";

/// Starting ranks takes long, so only this configuration of them runs without `--ignored`, and only on these groups.
const QUICK_RANKS: &str = "mpi-r3";
const GROUPS_FOR_RANKS: [&str; 3] = ["patterns", "faults", "files"];

/// Name, flags of `aptc run`, and how reals must come out.
const CONFIGURATIONS: &[(&str, &str, Reals)] = &[
    ("interp-O0", "--target interp", Reals::Exact),
    ("interp-O2", "--target interp -O2 --check-schedule", Reals::Close),
    ("cpu-O0-t7", "--target cpu -O0 --threads 7", Reals::Close),
    ("cpu-O2-t1", ONE_THREAD, Reals::Close),
    ("cpu-O2-t2", "--target cpu --threads 2", Reals::SameAs(ONE_THREAD)),
    ("cpu-O2-t7", "--target cpu --threads 7", Reals::SameAs(ONE_THREAD)),
    ("cpu-strict", "--target cpu --strict-fp --threads 3", Reals::Exact),
    ("ptx-O0", "--target ptx --device sim -O0", Reals::Close),
    ("ptx-O2", SIMULATOR, Reals::SameAs(SIMULATOR)),
    ("ptx-strict", "--target ptx --device sim --strict-fp", Reals::Exact),
    ("mcc", "--target mcc", Reals::Exact),
    ("mpi-r1", "--ranks 1 --split-all --threads 1", Reals::SameAs(ONE_THREAD)),
    ("mpi-r2", "--ranks 2 --split-all --threads 2", Reals::SameAs(ONE_THREAD)),
    ("mpi-r2-large", "--ranks 2 --threads 1", Reals::SameAs(ONE_THREAD)),
    (QUICK_RANKS, "--ranks 3 --split-all --threads 1", Reals::SameAs(ONE_THREAD)),
    ("mpi-r7", "--ranks 7 --split-all --threads 1", Reals::SameAs(ONE_THREAD)),
    ("mpi-r2-ptx", "--ranks 2 --split-all --target ptx --device sim", Reals::SameAs(SIMULATOR)),
    ("inet-t2", "--target inet --threads 2", Reals::Close),
];

/// Each program of these groups must launch a kernel, but for the one whose patterns all print.
const GROUPS_OF_PATTERNS: [&str; 2] = ["patterns", "optimiser"];
const WITHOUT_KERNELS: &str = "printing_bodies.apt";

/// Programs in `huge` take gigabytes, so they run in this configuration only, and only with `--ignored`.
const HUGE_CONFIGURATION: &str = "cpu-O2-t2";

fn root() -> PathBuf {
    repository().join("tests/programs")
}

/// A program that is built for the GPU, so that one compilation serves the simulator and NVIDIA's assembler.
struct Executable {
    folder: TempDir,
    warnings: String,
}

impl Executable {
    const NAME: &str = "program";

    fn build(program: &Path, directives: &Directives) -> Result<Self, String> {
        let folder = tempfile::tempdir().unwrap();
        let mut command = process::aptc(folder.path());
        command.arg("build").arg(program).args(["--target", "ptx", "-o", Self::NAME]).args(&directives.flags);
        let outcome = process::run(&mut command)?;
        let warnings = outcome.stderr.clone();
        outcome.success()?;
        if let Some(ptxas) = std::env::var_os("PTXAS") {
            let ptx = fs::read_to_string(folder.path().join(Self::NAME).with_extension("ptx")).unwrap();
            assemble(ptxas.as_ref(), &ptx, CHECKING)?;
        }
        Ok(Self { folder, warnings })
    }

    fn run(&self, program: &Path, directives: &Directives, seed: u32) -> Result<Outcome, String> {
        let mut command = Command::new(self.folder.path().join(Self::NAME));
        command.env("APTC_DEVICE", "sim");
        let outcome = run_command(command, program, SIMULATOR, directives, seed)?;
        Ok(Outcome { stderr: self.warnings.clone() + &outcome.stderr, ..outcome })
    }
}

fn run(program: &Path, flags: &str, directives: &Directives, seed: u32) -> Result<Outcome, String> {
    let mut command = process::aptc(repository());
    command.arg("run").arg(program).args(flags.split(' '));
    mpi::launcher_for(flags).inspect(|launcher| _ = mpi::use_launcher(&mut command, launcher));
    command.args(directives.flags.iter().filter(|own| flags.split(' ').all(|flag| flag != *own))).arg("--");
    run_command(command, program, flags, directives, seed)
}

/// The simulator looks for races, in an order of warps that `seed` chooses.
fn run_command(
    mut command: Command,
    program: &Path,
    flags: &str,
    directives: &Directives,
    seed: u32,
) -> Result<Outcome, String> {
    let scratch = scratch_copy(&root().join("data"));
    let counts = scratch.path().join("device_counts.json");
    command.env("APTC_SIM_RACES", seed.to_string()).env("APTC_DEVICE_COUNTS", &counts);
    let outcome = process::run(command.current_dir(&scratch).args(&directives.args))?;
    let has_patterns = GROUPS_OF_PATTERNS.iter().any(|group| program.starts_with(root().join(group)))
        && !program.ends_with(WITHOUT_KERNELS);
    if flags.starts_with(SIMULATOR) && has_patterns && outcome.status == 0 && support::counts(&counts).launches() == 0 {
        return Err("no kernel was launched".to_owned());
    }
    Ok(outcome)
}

fn check(program: &Path, flags: &str, reals: Reals) -> Result<(), Failed> {
    let directives = Directives::parse(&fs::read_to_string(program)?)?;
    let expected = fs::read_to_string(program.with_extension("out")).map_err(|error| format!("no .out: {error}"))?;
    let executable = (flags == SIMULATOR).then(|| Executable::build(program, &directives)).transpose()?;
    let run = |flags, seed| match &executable {
        Some(executable) => executable.run(program, &directives, seed),
        None => run(program, flags, &directives, seed),
    };
    let Outcome { status, stdout, stderr } = run(flags, 1)?;
    if status != directives.status {
        return Err(format!("exit status {status}, expected {}\n{stderr}", directives.status).into());
    }
    if let Some(missing) = directives.stderr.iter().find(|text| !stderr.contains(*text)) {
        return Err(format!("standard error lacks `{missing}`:\n{stderr}").into());
    }
    compare::output(&expected, &stdout, directives.tolerance.filter(|_| reals != Reals::Exact))?;
    if let (Reals::SameAs(other), Some(_)) = (reals, directives.tolerance) {
        let reference = run(other, 2)?.stdout;
        compare::output(&reference, &stdout, None).map_err(|lines| format!("differs from `{other}`:\n{lines}"))?;
    }
    Ok(())
}

/// A program that a target refuses has not run on it, so it counts as ignored.
fn check_refusal(program: &Path, flags: &str, reason: &str) -> Result<Completion, Failed> {
    let Outcome { status, stdout, stderr } =
        run(program, flags, &Directives::parse(&fs::read_to_string(program)?)?, 1)?;
    match status == 1 && stdout.is_empty() && stderr.contains("[A601]") {
        true => Ok(Completion::ignored_with(format!("refused: {reason}"))),
        false => Err(format!("expected a refusal, found exit status {status}\n{stdout}{stderr}").into()),
    }
}

/// What `exceptions/TARGET.txt` says of a program in the configuration `name`: `refused`, `slow` or `skipped`, and why.
fn exception(name: &str, stem: &Path) -> Option<(String, String)> {
    let list = fs::read_to_string(root().join(format!("exceptions/{}.txt", name.split('-').next()?))).ok()?;
    let words = |line: &str| line.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    list.lines()
        .map(words)
        .find(|words| words.len() > 2 && Path::new(&words[0]) == stem)
        .map(|words| (words[1].clone(), words[2..].join(" ")))
}

fn exception_for_ranks(name: &str, flags: &str, group: &Path) -> Option<(String, String)> {
    let launcher = mpi::launcher_for(flags)?;
    if std::env::var_os(launcher).is_none() {
        return Some(("skipped".to_owned(), format!("{launcher} is not set")));
    }
    let is_quick = name == QUICK_RANKS && GROUPS_FOR_RANKS.iter().any(|own| group.ends_with(own));
    (!is_quick).then(|| ("slow".to_owned(), String::new()))
}

/// Without reals, `--strict-fp` would only repeat another configuration.
fn has_reals(program: &Path) -> bool {
    let text = fs::read_to_string(program).unwrap().to_lowercase();
    let is_fraction = |three: &[u8]| three[0].is_ascii_digit() && three[1] == b'.' && three[2].is_ascii_digit();
    ["float", "double", "complex", "tolerance"].iter().any(|word| text.contains(word))
        || text.as_bytes().windows(3).any(is_fraction)
}

fn main() -> ExitCode {
    let is_group = |path: &PathBuf| path.is_dir() && !path.ends_with("lib") && !path.ends_with("data");
    let is_program = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "apt" || ending == "par");
    let mut trials = Vec::new();
    if std::env::var_os("PTXAS").is_none() {
        trials.push(support::skipped("assembler".into(), "PTXAS is not set".into()));
    }
    for group in entries(&root()).into_iter().filter(is_group) {
        let is_huge = group.ends_with("huge");
        for program in entries(&group).into_iter().filter(is_program) {
            let stem = program.strip_prefix(root()).unwrap().with_extension("");
            for &(name, flags, reals) in CONFIGURATIONS.iter().filter(|row| !is_huge || row.0 == HUGE_CONFIGURATION) {
                if name.ends_with("-strict") && !has_reals(&program) {
                    continue;
                }
                let program = program.clone();
                let (title, exception) = (format!("{}::{name}", stem.display()), exception(name, &stem));
                let (kind, reason) = exception.or_else(|| exception_for_ranks(name, flags, &group)).unwrap_or_default();
                trials.push(match kind.as_str() {
                    "skipped" => support::skipped(title, reason),
                    "refused" => Trial::ignorable_test(title, move || check_refusal(&program, flags, &reason)),
                    "" | "slow" => Trial::test(title, move || check(&program, flags, reals))
                        .with_ignored_flag(is_huge || kind == "slow"),
                    other => panic!("{title} has the unknown exception `{other}`"),
                });
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
