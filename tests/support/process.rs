//! Runs a command to its end, or to a deadline, so that a deadlock fails one test and does not hang them all.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const DEADLINE: Duration = Duration::from_secs(300);

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// The standard output of a run that must have succeeded.
    pub fn success(self) -> Result<String, String> {
        match self.status {
            0 => Ok(self.stdout),
            status => Err(format!("exit status {status}\n{}", self.stderr)),
        }
    }
}

pub fn aptc(directory: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_aptc"));
    command.current_dir(directory);
    command
}

pub fn run(command: &mut Command) -> Result<Outcome, String> {
    run_within(command, DEADLINE)
}

pub fn run_within(command: &mut Command, deadline: Duration) -> Result<Outcome, String> {
    // Files, since a full pipe would block the child while we wait.
    let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
    command.stdin(Stdio::null()).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
    let mut child = command.spawn().map_err(|error| format!("cannot start {command:?}: {error}"))?;
    let started = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait().unwrap() {
            break status;
        }
        if started.elapsed() > deadline {
            child.kill().and_then(|()| child.wait()).unwrap();
            return Err(format!("{command:?} was still running after {deadline:?}"));
        }
        std::thread::sleep(Duration::from_millis(3));
    };
    let (stdout, stderr) = (contents(stdout), contents(stderr));
    let status = status.code().ok_or_else(|| format!("{command:?} ended with {status}\n{stderr}"))?;
    Ok(Outcome { status, stdout, stderr })
}

fn contents(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}
