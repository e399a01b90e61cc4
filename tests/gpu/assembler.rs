//! Passes the kernels of the examples and benchmarks through NVIDIA's assembler, which `PTXAS` names.
//! `tests/programs.rs` does that for the test programs.

use std::path::Path;

use aptc_simulator::frame_bounds;
use aptc_test_macros::test_with;

use crate::support::assembler::{CHECKING, assemble};
use crate::support::gpu::Program;
use crate::support::{entries, process, repository};

const OPTIMISING: &[&str] = &["-arch sm_75", "-arch sm_90"];

/// Calls `inspect` on each program of the folders with each report.
fn assemble_all(folders: &[&str], ways: &[&str], inspect: impl Fn(&Path, &str)) {
    let ptxas = crate::support::path_in("PTXAS");
    let programs = folders.iter().flat_map(|folder| entries(&repository().join(folder)));
    for program in programs.filter(|path| path.extension() == Some("apt".as_ref()) && !path.ends_with("common.apt")) {
        let mut dump = process::aptc(repository());
        let ptx = process::run(dump.arg("dump").arg(&program).args(["--stage", "ptx"])).unwrap().success().unwrap();
        for way in ways {
            match assemble(&ptxas, &ptx, way) {
                Ok(report) => inspect(&program, &report),
                Err(message) => panic!("{} with {way}:\n{message}", program.display()),
            }
        }
    }
}

#[test_with(PTXAS)]
fn examples() {
    assemble_all(&["examples"], &[CHECKING], |_, _| {});
}

#[test_with(PTXAS)]
fn frames_stay_within_their_bounds() {
    let ptxas = crate::support::path_in("PTXAS");
    for ptx in [1, 20, 70, 200].map(|values| Program::wide_recursion(values, 5).ptx()) {
        let bounds = frame_bounds(&ptx).unwrap();
        assert!(bounds.keys().any(|name| name.ends_with("descend")));
        let reports: Vec<_> = OPTIMISING.iter().map(|way| assemble(&ptxas, &ptx, way).unwrap()).collect();
        for (report, (name, &bound)) in
            reports.iter().flat_map(|report| bounds.iter().map(move |bound| (report, bound)))
        {
            let properties = report
                .split("Function properties for ")
                .find(|part| part.lines().next().is_some_and(|line| line.ends_with(name.as_str())));
            let frame: usize = properties.unwrap().split_whitespace().nth(1).unwrap().parse().unwrap();
            assert!(frame <= bound, "{name} is bounded by {bound} bytes:\n{report}");
        }
    }
}

#[test_with(PTXAS)]
fn a_kernel_with_many_parameters() {
    let ptxas = crate::support::path_in("PTXAS");
    let report = assemble(&ptxas, &Program::many_parameters().ptx(), OPTIMISING[0]).unwrap();
    assert!(report.contains("_mix"), "{report}");
}

fn assert_no_spills(program: &Path, report: &str) {
    let clean = report.matches(" 0 bytes spill stores, 0 bytes spill loads").count();
    assert_eq!(clean, report.matches("Function properties").count(), "{}:\n{report}", program.display());
}

#[test_with(PTXAS)]
fn benchmarks_neither_spill_nor_use_local_memory() {
    assemble_all(&["benches/programs"], OPTIMISING, |program, report| {
        let frames: Vec<_> = report.lines().filter(|line| line.contains("stack frame")).map(str::trim).collect();
        let is_empty = |line: &&str| line.starts_with("0 bytes stack frame");
        assert!(!frames.is_empty() && frames.iter().all(is_empty), "{}:\n{report}", program.display());
        assert_no_spills(program, report);
    });
}

#[test]
#[ignore = "takes minutes, and needs PTXAS"]
fn real_programs_neither_spill_nor_leave_patterns_on_the_host() {
    assemble_all(&["benches/everyday", "benches/npbench"], &["-arch sm_90"], |program, report| {
        assert_no_spills(program, report);
        let mut explain = process::aptc(repository());
        let explanation = process::run(explain.arg("explain").arg(program).args(["--target", "ptx"])).unwrap().stdout;
        assert!(explanation.contains(':') && !explanation.contains("on the host, because"), "{explanation}");
    });
}
