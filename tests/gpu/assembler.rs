//! Passes the kernels of every test program, example and benchmark through NVIDIA's assembler, which `PTXAS` names.

mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use aptc_simulator::frame_bounds;
use aptc_test_macros::test_with;

use support::directives::Directives;
use support::gpu::Program;
use support::{entries, process, repository};

/// Gives the assembler's report on the resources of each kernel.
fn assemble(ptxas: &Path, ptx: &str, arch: &str) -> Result<String, String> {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("kernels.ptx"), ptx).unwrap();
    let mut command = Command::new(ptxas);
    let outcome = process::run(command.current_dir(&scratch).args(["-v", "-arch", arch, "kernels.ptx"]))?;
    if outcome.status == 0 { Ok(outcome.stderr) } else { Err(outcome.stderr) }
}

/// Calls `inspect` on each program of the folders with each report.
fn assemble_all(folders: &[&str], inspect: impl Fn(&Path, &str)) {
    let ptxas = support::path_in("PTXAS");
    let is_program = |path: &Path| path.extension().is_some_and(|ending| ending == "apt" || ending == "par");
    for program in folders.iter().flat_map(|folder| entries(&repository().join(folder))).filter(|path| is_program(path))
    {
        let flags = Directives::parse(&fs::read_to_string(&program).unwrap()).unwrap_or_default().flags;
        let mut dump = process::aptc(repository());
        let ptx = process::run(dump.arg("dump").arg(&program).args(["--stage", "ptx"]).args(flags))
            .unwrap()
            .success()
            .unwrap();
        // The assembler may fuse an operation on reals that does not state its rounding.
        let is_loose = |word: &&str| ["add.f", "sub.f", "mul.f", "mad.f"].iter().any(|loose| word.starts_with(loose));
        let inexact =
            ptx.split_whitespace().find(|word| is_loose(word) || word.contains(".approx") || word.contains(".ftz"));
        assert_eq!(inexact, None, "{}", program.display());
        for arch in ["sm_75", "sm_90"] {
            match assemble(ptxas.as_ref(), &ptx, arch) {
                Ok(report) => inspect(&program, &report),
                Err(message) => panic!("{} for {arch}:\n{message}", program.display()),
            }
        }
    }
}

#[test_with(PTXAS)]
fn programs_of_patterns() {
    assemble_all(&["tests/programs/patterns"], |_, _| {});
}

#[test_with(PTXAS)]
fn array_programs_and_examples() {
    assemble_all(&["tests/programs/arrays", "examples"], |_, _| {});
}

#[test_with(PTXAS)]
fn other_programs() {
    let groups = entries(&repository().join("tests/programs")).into_iter().filter(|path| path.is_dir());
    let groups: Vec<_> =
        groups.filter(|path| !["arrays", "patterns", "lib"].iter().any(|own| path.ends_with(own))).collect();
    let folders: Vec<_> = groups.iter().map(|path| path.to_str().unwrap()).collect();
    assemble_all(&folders, |_, _| {});
}

#[test_with(PTXAS)]
fn frames_stay_within_their_bounds() {
    let ptxas = support::path_in("PTXAS");
    for ptx in [1, 20, 70, 200].map(|values| Program::wide_recursion(values, 5).ptx()) {
        let bounds = frame_bounds(&ptx).unwrap();
        assert!(bounds.keys().any(|name| name.ends_with("descend")));
        for (report, (name, &bound)) in ["sm_75", "sm_90"]
            .map(|arch| assemble(&ptxas, &ptx, arch).unwrap())
            .iter()
            .flat_map(|report| bounds.iter().map(move |bound| (report, bound)))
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
    let ptxas = support::path_in("PTXAS");
    let report = assemble(&ptxas, &Program::many_parameters().ptx(), "sm_75").unwrap();
    assert!(report.contains("_mix"), "{report}");
}

#[test_with(PTXAS)]
fn benchmarks_neither_spill_nor_use_local_memory() {
    assemble_all(&["benches/programs"], |program, report| {
        let frames: Vec<_> = report.lines().filter(|line| line.contains("stack frame")).map(str::trim).collect();
        let is_clean = |line: &&str| *line == "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads";
        assert!(!frames.is_empty() && frames.iter().all(is_clean), "{}:\n{report}", program.display());
    });
}
