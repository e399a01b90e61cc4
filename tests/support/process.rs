//! Runs a command to its end, or to a deadline, so that a deadlock fails one test and does not hang them all.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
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
    command.current_dir(directory).env("APTC_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
    command
}

pub fn run(command: &mut Command) -> Result<Outcome, String> {
    run_within(command, DEADLINE)
}

pub fn run_within(command: &mut Command, deadline: Duration) -> Result<Outcome, String> {
    run_measured(command, deadline, None).0
}

/// The processor time of all threads of a process.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub user: Duration,
    pub system: Duration,
}

/// Also ends the command once it has used `budget` of processor time, which a busy machine does not stretch.
pub fn run_measured(
    command: &mut Command,
    deadline: Duration,
    budget: Option<Duration>,
) -> (Result<Outcome, String>, Cost) {
    // Files, since a full pipe would block the child while we wait.
    let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
    command.stdin(Stdio::null()).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => return (Err(format!("cannot start {command:?}: {error}")), Cost::default()),
    };
    if let Some(budget) = budget {
        limit_processor_time(&child, budget);
    }
    let started = Instant::now();
    let (status, cost) = loop {
        if let Some(ended) = try_wait(&child) {
            break ended;
        }
        if started.elapsed() > deadline {
            child.kill().unwrap();
        }
        std::thread::sleep(Duration::from_millis(2));
    };
    let (stdout, stderr) = (contents(stdout), contents(stderr));
    let outcome = match status.code() {
        Some(status) => Ok(Outcome { status, stdout, stderr }),
        None if status.signal() == Some(libc::SIGKILL) => {
            Err(format!("it was killed\n{command:?} was still running after {:?}", started.elapsed()))
        }
        None => Err(format!("it ended with {status}\n{command:?}\n{stderr}")),
    };
    (outcome, cost)
}

fn limit_processor_time(child: &Child, budget: Duration) {
    let limit = libc::rlimit { rlim_cur: budget.as_secs(), rlim_max: budget.as_secs() };
    // SAFETY: `limit` is valid, and the child has not been waited for, so the process id is still its own.
    unsafe { libc::prlimit(child.id() as i32, libc::RLIMIT_CPU, &limit, std::ptr::null_mut()) };
}

/// `Child::try_wait`, which does not tell the cost.
fn try_wait(child: &Child) -> Option<(ExitStatus, Cost)> {
    // SAFETY: `rusage` holds only integers, so zeros are a valid value.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    // SAFETY: both pointers are to live variables of the right types.
    let found = unsafe { libc::wait4(child.id() as i32, &mut status, libc::WNOHANG, &mut usage) };
    assert!(found >= 0, "{}", std::io::Error::last_os_error());
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let cost = Cost { user: duration(usage.ru_utime), system: duration(usage.ru_stime) };
    (found > 0).then(|| (ExitStatus::from_raw(status), cost))
}

fn contents(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}
