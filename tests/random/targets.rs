//! Runs a program on a target, and compares what can be seen of it with the interpreter's run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::process::Command;
use std::time::Duration;

use crate::generator::Size;
use crate::support::directives::Directives;
use crate::support::process::{self, Outcome};
use crate::support::{compare, entries};

const FILE: &str = "random.apt";
const PASS_LOG: &str = "passes.log";

#[derive(Clone)]
pub struct Configuration {
    /// The row of the report.
    pub target: &'static str,
    pub flags: String,
}

/// The runs of a program. The seed varies what would be too slow to try in every way.
pub fn configurations(size: Size, seed: u64) -> Vec<Configuration> {
    let threads = [2, 3, 7][seed as usize % 3];
    let level = if seed % 8 == 5 { " -O0" } else { "" };
    let narrow = if seed % 8 == 2 { " --arch generic" } else { "" };
    let all = [
        ("optimised APT", true, "interp -O2".to_owned()),
        ("cpu", true, format!("cpu --threads {threads}{level}{narrow}")),
        ("cpu, one thread", size == Size::Large, "cpu --threads 1".to_owned()),
        ("ptx", true, format!("ptx --device sim{level}")),
        ("inet", size == Size::Tiny || size == Size::Small && seed % 4 == 1, format!("inet --threads 2{level}")),
        ("mcc", size == Size::Tiny, format!("mcc{level}")),
    ];
    let chosen = std::env::var("APTC_TARGETS").ok();
    let is_chosen = |flags: &str| chosen.as_ref().is_none_or(|list| list.split(',').any(|it| flags.starts_with(it)));
    let wanted = all.into_iter().filter(|(_, fits, flags)| *fits && is_chosen(flags));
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

pub fn reference(text: &str, deadline: Duration) -> Result<Run, String> {
    let run = run(text, "--target interp", deadline)?;
    match run.outcome.status {
        1 | 2 | 101 => Err(format!("the program is not valid:\n{}", run.outcome.stderr)),
        _ => Ok(run),
    }
}

pub fn run(text: &str, flags: &str, deadline: Duration) -> Result<Run, String> {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join(FILE), text).unwrap();
    let mut command = Command::new(std::env::var_os("APTC_BINARY").unwrap_or(env!("CARGO_BIN_EXE_aptc").into()));
    command.current_dir(&scratch).args(["run", FILE]).args(flags.split(' ')).args(Directives::parse(text)?.flags);
    let outcome = process::run_within(command.env("APTC_PASS_LOG", PASS_LOG).env("APTC_SIM_RACES", "1"), deadline)?;
    let arrays = entries(scratch.path()).into_iter().filter(|path| path.extension().is_some_and(|it| it == "npy"));
    let files = arrays.map(|path| {
        let name = path.file_name().unwrap().to_owned();
        let words = words(&fs::read(&path).unwrap(), name.to_string_lossy().contains("Float"));
        (name, words)
    });
    let log = fs::read_to_string(scratch.path().join(PASS_LOG)).unwrap_or_default();
    let passes = log.lines().filter_map(|line| line.split_once(' ')).map(|(name, fired)| (name.into(), fired == "1"));
    Ok(Run { outcome, files: files.collect(), passes: passes.collect() })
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
            return Verdict::Differs(format!("fault {:?}, expected {:?}", self.fault_site(), reference.fault_site()));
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
