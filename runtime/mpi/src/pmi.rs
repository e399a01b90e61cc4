//! Leaves a job without `MPI_Finalize`, for the builds of MPICH in which that can hang.
//!
//! Before 4.2, MPICH on UCX flushes each connection, and then waits for the other ranks at the launcher. Over TCP a flush
//! needs an answer, which a rank that waits there no longer gives. Debian 12 has such a build. Nothing is on its way by
//! then, so it is enough to tell the launcher what `MPI_Finalize` would, in the wire protocol of PMI-1.

use std::env;
use std::fs::File;
use std::io::{self, BufRead as _, BufReader, Write as _};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd as _, RawFd};

/// MPICH's connection to the launcher.
pub struct Launcher(RawFd);

/// By the text of `MPI_Get_library_version`. A build for another version of PMI speaks another protocol.
fn can_hang_and_speaks_pmi_1(library: &str) -> bool {
    let field = |name| library.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().trim();
    let is_old = ["3.", "4.0", "4.1"].iter().any(|release| field("MPICH Version:").starts_with(release));
    let mut choices = field("MPICH configure:").split(' ').filter(|option| option.starts_with("--with-pmi"));
    is_old
        && field("MPICH Device:").starts_with("ch4:ucx")
        && choices.all(|option| matches!(option.split_once('='), Some((_, "default" | "simple" | "pmi1"))))
}

impl Launcher {
    pub fn in_place_of_finalize(library: &str) -> Option<Self> {
        let descriptor = env::var("PMI_FD").ok()?.parse().ok()?;
        can_hang_and_speaks_pmi_1(library).then_some(Self(descriptor))
    }

    /// # Safety
    /// MPI has been initialised, and is not called again.
    pub unsafe fn leave(self) -> io::Result<()> {
        // SAFETY: MPICH has used the descriptor to start, and only `MPI_Finalize` would close it. It is not closed here.
        let socket = ManuallyDrop::new(unsafe { File::from_raw_fd(self.0) });
        let mut answers = BufReader::new(&*socket);
        // The barrier keeps this rank's connections open until no other rank uses them.
        for command in ["cmd=barrier_in\n", "cmd=finalize\n"] {
            (&*socket).write_all(command.as_bytes())?;
            answers.skip_until(b'\n')?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::can_hang_and_speaks_pmi_1;

    #[test]
    fn only_old_builds_on_ucx_with_their_own_pmi_go_without_finalize() {
        for (release, device, options, expected) in [
            ("4.0.2", "ch4:ucx", "--with-slurm=/usr --with-pm=hydra", true),
            ("3.4.3", "ch4:ucx", "--with-pmi=simple", true),
            ("4.1.3", "ch4:ucx", "", true),
            ("4.2.0", "ch4:ucx", "", false),
            ("5.0.2", "ch4:ucx ofi", "", false),
            ("4.0.2", "ch4:ofi", "", false),
            ("4.0.2", "ch4:ucx", "--with-pmi=pmi2", false),
            ("4.1.2", "ch4:ucx", "--with-pmix=/usr", false),
            ("4.1.2", "ch4:ucx", "--with-pmilib=slurm", false),
        ] {
            let text = format!("MPICH Version:\t{release}\nMPICH Device:  {device}\nMPICH configure:\t{options}\n");
            assert_eq!(can_hang_and_speaks_pmi_1(&text), expected, "{text}");
        }
        assert!(!can_hang_and_speaks_pmi_1("Open MPI v4.1.4, package: Debian OpenMPI"));
    }
}
