//! `aptc run --ranks`: has MPI's launcher start this same command on each rank.

use std::env;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::os::unix::ffi::{OsStrExt as _, OsStringExt as _};
use std::os::unix::process::CommandExt as _;
use std::process::Command;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode, percent_encode};

use super::Failure;

/// The first argument of a rank. The others are encoded, since a launcher gives some, such as `:`, a meaning.
const AS_RANK: &str = "--as-rank";

/// What Open MPI is told, unless the user has said otherwise. MPICH does all of this by itself.
const OPEN_MPI_DEFAULTS: [(&str, &str); 6] = [
    // A status that is not 0 gets no banner under the program's own message.
    ("OMPI_MCA_orte_execute_quiet", "1"),
    ("OMPI_MCA_odls_base_sigkill_timeout", "0"),
    // The ranks share out the cores among their threads themselves.
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    // `aptc run` works for root, as in a container, with or without ranks.
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
];

pub fn is_rank() -> bool {
    env::args_os().nth(1).is_some_and(|first| first == AS_RANK)
}

/// The command line that the user has given, from that of a rank.
pub fn decode(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let decode = |own: &OsString| OsString::from_vec(percent_decode(own.as_bytes()).skip(1).collect());
    let given: Vec<_> = arguments.drain(1..).skip(1).map(|own| decode(&own)).collect();
    [arguments, given].concat()
}

/// The launcher takes the place of this process, and so gets its signals. This returns only if that fails.
pub fn launch(ranks: NonZeroUsize) -> Failure {
    let launcher = env::var_os("APTC_MPIRUN").unwrap_or("mpirun".into());
    let encode = |own: OsString| format!("={}", percent_encode(own.as_bytes(), NON_ALPHANUMERIC));
    let unset = OPEN_MPI_DEFAULTS.into_iter().filter(|(name, _)| env::var_os(name).is_none());
    let mut command = Command::new(&launcher);
    command.envs(unset).args(["-n", &ranks.to_string()]);
    let error = match env::current_exe() {
        Ok(own) => command.arg(own).arg(AS_RANK).args(env::args_os().skip(1).map(encode)).exec(),
        Err(error) => error,
    };
    let (launcher, install) = (launcher.display(), aptc_mpi::WHAT_TO_INSTALL);
    Failure::surroundings(format!("cannot start `{launcher}`: {error}; {install}, or name a launcher in APTC_MPIRUN"))
}
