//! The PTX that is checked in.

use std::process::Command;

use aptc_test_macros::test_with;

use crate::support::{process, repository};
use crate::{Folder, path_in};

const PTX: &str = "runtime/sleptsov/src/gpu/sleptsov.ptx";

#[test_with(PTXAS)]
fn the_ptx_assembles_without_local_memory() {
    let ptxas = path_in("PTXAS");
    for arch in ["sm_75", "sm_90"] {
        let (folder, mut command) = (Folder::new(), Command::new(&ptxas));
        command.args(["-v", "-arch", arch, "-o"]).arg(folder.path("cubin")).arg(repository().join(PTX));
        let report = process::run(&mut command).unwrap();
        assert_eq!(report.status, 0, "{}", report.stderr);
        assert_eq!(report.stderr.matches(" 0 bytes stack frame, 0 bytes spill stores").count(), 3, "{}", report.stderr);
    }
}

#[test_with(APTC_CLANG)]
fn the_ptx_is_made_from_the_source() {
    let (folder, kernels) = (Folder::new(), repository().join("kernels"));
    process::run(Command::new(kernels.join("build.sh")).arg(folder.path("made"))).unwrap().success().unwrap();
    let checked_in = std::fs::read_to_string(repository().join(PTX)).unwrap();
    assert!(folder.read("made") == checked_in, "run kernels/build.sh");
}
