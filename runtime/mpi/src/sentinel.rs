//! Ends the job when a rank that `srun` has started is killed.
//!
//! `mpirun` does that itself. By default Slurm does not, and the other ranks would wait until the job's time is up.

use std::env;
use std::io::Write as _;
use std::process::{Child, Command, Stdio};

use crate::library::library_of_mpirun;

/// SIGTERM lets the first rank remove a file that it has not finished.
const SCRIPT: &str = r#"read -r _ || exec scancel --signal=TERM "$SLURM_JOB_ID.$SLURM_STEP_ID""#;

/// A shell that cancels the job step if its input ends without a line, as it does when this process dies.
pub struct Sentinel(Child);

/// A launcher that runs inside a step, such as an interactive one, hands on the variables of a step that is not ours.
fn is_task_of_srun(rank: usize, size: usize) -> bool {
    let holds = |name, number: usize| env::var(name).is_ok_and(|value| value == number.to_string());
    library_of_mpirun().is_none() && holds("SLURM_STEP_NUM_TASKS", size) && holds("SLURM_PROCID", rank)
}

impl Sentinel {
    pub fn post(rank: usize, size: usize) -> Option<Self> {
        if size == 1 || !is_task_of_srun(rank, size) {
            return None;
        }
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell.spawn().ok().map(Self)
    }

    pub fn dismiss(mut self) {
        let _ = self.0.stdin.take().map(|mut input| input.write_all(b"\n"));
        let _ = self.0.wait();
    }
}
