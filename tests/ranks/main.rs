//! Programs on the ranks of an MPI job. `tests/programs` and `tests/random` compare their results with one process's.

mod faults;
mod files;
mod launching;
mod machines;
#[path = "../support/mod.rs"]
mod support;
mod traffic;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use aptc_test_macros::test_with;
use support::mpi::{MPICH, OPEN_MPI, use_launcher};
use support::process::{self, Outcome};

/// A folder with the program `p.apt`.
struct Job(tempfile::TempDir);

impl Job {
    fn new(source: &str) -> Self {
        let job = Self(tempfile::tempdir().unwrap());
        fs::write(job.file("p.apt"), source).unwrap();
        job
    }

    fn of_main(body: &str) -> Self {
        Self::new(&format!("p {{\nseq main() : Void {{\n{body}\n}}\n}}\n"))
    }

    fn folder(&self) -> &Path {
        self.0.path()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    fn aptc(&self, command: &str, flags: &str) -> Command {
        let mut aptc = process::aptc(self.folder());
        aptc.args([command, "p.apt"]).args(flags.split_whitespace());
        aptc
    }

    fn on_ranks(&self, launcher: &str, flags: &str) -> Command {
        let mut command = self.aptc("run", flags);
        use_launcher(&mut command, launcher);
        command
    }

    /// Builds the executable `p`.
    fn built(self, flags: &str) -> Self {
        succeed(&mut self.aptc("build", &format!("--mpi -o p {flags}")));
        self
    }

    /// The launcher, as a user would call it.
    fn mpirun(&self, launcher: &str, ranks: usize) -> Command {
        let mut command = Command::new(support::path_in(launcher));
        let allowed = ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"];
        use_launcher(&mut command, launcher).envs(allowed.map(|name| (name, "1")));
        command.current_dir(self.folder()).env("APTC_RANK_COUNTS", "counts.json").args(["-n", &ranks.to_string()]);
        command
    }

    /// Of each rank in the last run.
    fn counts(&self, key: &str) -> Vec<u64> {
        let ranks: Vec<serde_json::Value> =
            serde_json::from_slice(&fs::read(self.file("counts.json")).unwrap()).unwrap();
        ranks.iter().map(|rank| rank[key].as_u64().unwrap()).collect()
    }
}

fn outcome(command: &mut Command) -> Outcome {
    process::run(command).unwrap()
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    outcome(command).success().unwrap_or_else(|problem| panic!("{command:?}: {problem}"))
}

/// A rank's number, in a shell that either launcher has started.
const RANK: &str = "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}";
