//! Runs a program on a target, and compares what can be seen of it with the interpreter's run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::generator::Size;
use crate::support::directives::Directives;
use crate::support::process::{self, Cost, DEADLINE, Outcome};
use crate::support::{compare, entries, mpi};

const FILE: &str = "random.apt";
const PASS_LOG: &str = "passes.log";

pub struct Configuration {
    /// Its name in `APTC_TARGETS` and in the report.
    pub target: &'static str,
    pub flags: String,
}

/// The runs of a program. The seed varies what would be too slow to try in every way.
pub fn configurations(size: Size, seed: u64) -> Vec<Configuration> {
    let threads = [2, 3, 7][seed as usize % 3];
    let level = if seed % 8 == 5 { " -O0" } else { "" };
    let narrow = if seed % 8 == 2 { " --arch generic" } else { "" };
    let chosen = std::env::var("APTC_TARGETS").ok();
    // Starting ranks takes long, so they get few programs unless they are asked for.
    let has_ranks = |ranks: u64| match chosen {
        Some(_) => true,
        None => seed % 20 == ranks && [mpi::OPEN_MPI, mpi::MPICH].iter().all(|own| std::env::var_os(own).is_some()),
    };
    let on_ranks = |ranks: u64| format!("cpu --ranks {ranks} --split-all --threads {}{level}", 1 + seed % 5 / 4);
    let native = if seed % 64 == 1 { " --native always" } else { "" };
    let all = [
        ("interp", true, "interp -O2 --check-schedule".to_owned()),
        ("cpu", true, format!("cpu --threads {threads}{level}{narrow}")),
        ("cpu-t1", size == Size::Large, "cpu --threads 1".to_owned()),
        ("ptx", true, format!("ptx --device sim{level}")),
        (
            "inet",
            size == Size::Tiny || size == Size::Small && seed % 4 == 1,
            format!("inet --threads 2{level}{native}"),
        ),
        ("mcc", size == Size::Tiny, format!("mcc{level}")),
        ("mpi", has_ranks(1), on_ranks(1)),
        ("mpi", has_ranks(2), on_ranks(2)),
        ("mpi", has_ranks(3), on_ranks(3)),
        ("mpi", has_ranks(7), on_ranks(7)),
        ("mpi-ptx", has_ranks(4), format!("ptx --device sim --ranks 2 --split-all{level}")),
    ];
    let names = all.each_ref().map(|(name, ..)| *name);
    let chosen = chosen.as_ref().map_or(names.to_vec(), |list| list.split(',').collect());
    assert!(chosen.iter().all(|name| names.contains(name)), "APTC_TARGETS takes some of {}", names.join(","));
    let wanted = all.into_iter().filter(|(name, fits, _)| *fits && chosen.contains(name));
    wanted.map(|(target, _, flags)| Configuration { target, flags: format!("--target {flags}") }).collect()
}

pub struct Run {
    pub outcome: Outcome,
    /// The reals in each file that the program wrote.
    files: BTreeMap<OsString, Vec<u64>>,
    /// Each pass of the target, and whether it changed the program.
    pub passes: BTreeMap<String, bool>,
}

pub enum Verdict {
    Same,
    /// The target said at compile time that it cannot express the program.
    Refused,
    /// A Sleptsov net said that a number does not fit, after printing only what is right.
    Overflowed,
    Differs(String),
}

/// What the program means. `budget` is processor time.
pub fn reference(text: &str, budget: Duration) -> (Result<Run, String>, Cost) {
    let (run, cost) = run(text, "--target interp", budget);
    let valid = |run: Run| match run.outcome.status {
        1 | 2 | 101 => Err(format!("the program is not valid\n{}", run.outcome.stderr)),
        _ => Ok(run),
    };
    (run.and_then(valid), cost)
}

pub fn run(text: &str, flags: &str, budget: Duration) -> (Result<Run, String>, Cost) {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join(FILE), text).unwrap();
    let mut command = Command::new(compiler());
    command.current_dir(&scratch).args(["run", FILE]).args(flags.split(' '));
    command.args(Directives::parse(text).unwrap().flags).env("APTC_SIM_RACES", "1");
    match mpi::launcher_for(flags) {
        Some(launcher) => mpi::use_launcher(&mut command, launcher),
        // With this, each rank would compile the program anew.
        None => command.env("APTC_PASS_LOG", PASS_LOG),
    };
    let (outcome, cost) = process::run_measured(&mut command, DEADLINE, Some(budget));
    (outcome.map(|outcome| collect(outcome, scratch.path())), cost)
}

fn compiler() -> PathBuf {
    path::absolute(std::env::var_os("APTC_BINARY").unwrap_or(env!("CARGO_BIN_EXE_aptc").into())).unwrap()
}

fn collect(outcome: Outcome, directory: &Path) -> Run {
    let arrays = entries(directory).into_iter().filter(|path| path.extension().is_some_and(|it| it == "npy"));
    let files = arrays.map(|path| {
        let name = path.file_name().unwrap().to_owned();
        let words = words(&fs::read(&path).unwrap(), name.to_string_lossy().contains("Float"));
        (name, words)
    });
    let log = fs::read_to_string(directory.join(PASS_LOG)).unwrap_or_default();
    let passes = log.lines().filter_map(|line| line.split_once(' ')).map(|(name, fired)| (name.into(), fired == "1"));
    Run { outcome, files: files.collect(), passes: passes.collect() }
}

/// The header of an `.npy` file is a whole number of cells long. All NaNs count as one value.
fn words(bytes: &[u8], is_float: bool) -> Vec<u64> {
    let float = |&cell: &[u8; 4]| f64::from(f32::from_le_bytes(cell));
    let reals: Vec<_> = match is_float {
        true => bytes.as_chunks().0.iter().map(float).collect(),
        false => bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect(),
    };
    reals.into_iter().map(|real| if real.is_nan() { u64::MAX } else { real.to_bits() }).collect()
}

impl Run {
    /// Where the program faulted. The values in the message may be those of any iteration that faults there.
    pub fn fault_site(&self) -> Option<&str> {
        let lines = self.outcome.stderr.lines();
        lines.map(str::trim).find(|line| self.outcome.status == 3 && line.starts_with(&format!("at {FILE}:")))
    }

    pub fn judge(&self, reference: &Run, configuration: &Configuration) -> Verdict {
        let (Outcome { status, stdout, stderr }, expected) = (&self.outcome, &reference.outcome);
        let is_mcc = configuration.target == "mcc";
        if is_mcc && *status == 1 && stderr.contains("[A601]") {
            return Verdict::Refused;
        }
        let message = stderr.rfind("error").map_or(&stderr[..], |start| &stderr[start..]);
        if is_mcc && *status == 3 && message.contains("overflow") && expected.stdout.starts_with(stdout) {
            return Verdict::Overflowed;
        }
        if *status != expected.status {
            let last = stderr.rfind("panicked").map_or(message, |start| &stderr[start..]);
            return Verdict::Differs(format!("exit status {status}, expected {}\n{last}", expected.status));
        }
        if self.fault_site() != reference.fault_site() {
            return Verdict::Differs(format!(
                "another fault\n{:?}, expected {:?}",
                self.fault_site(),
                reference.fault_site()
            ));
        }
        if let Err(lines) = compare::output(&expected.stdout, stdout, None) {
            return Verdict::Differs(format!("output differs\n{}", lines.chars().take(600).collect::<String>()));
        }
        let mut names = reference.files.keys().chain(self.files.keys());
        match names.find(|name| reference.files.get(*name) != self.files.get(*name)) {
            Some(name) => Verdict::Differs(format!("output differs\nin {}", name.display())),
            None => Verdict::Same,
        }
    }
}
