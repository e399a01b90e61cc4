//! The launchers that the tests of ranks use.

use std::process::Command;

/// The variables that name each one's `mpirun`.
pub const OPEN_MPI: &str = "APTC_OPEN_MPI";
pub const MPICH: &str = "APTC_MPICH";

/// MPICH starts sooner, unless it has many more ranks than cores.
pub fn launcher_for(flags: &str) -> Option<&'static str> {
    let ranks = flags.split(' ').skip_while(|&flag| flag != "--ranks").nth(1)?;
    Some(if ["1", "3"].contains(&ranks) { MPICH } else { OPEN_MPI })
}

/// Has `aptc run --ranks` take this launcher. Looking at the networks and the cores would take most of a test's time.
pub fn use_launcher<'a>(command: &'a mut Command, variable: &str) -> &'a mut Command {
    let local = [("OMPI_MCA_pml", "ob1"), ("OMPI_MCA_btl", "self,vader"), ("UCX_TLS", "self,sm")];
    command.env("APTC_MPIRUN", super::path_in(variable)).envs(local).env("HWLOC_SYNTHETIC", "core:2 pu:1")
}
