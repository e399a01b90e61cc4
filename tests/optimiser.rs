//! That each optimisation fires where it should, and holds back where it must. `tests/programs` checks the results.

mod support;

use std::collections::BTreeSet;
use std::path::Path;

use support::process::{Outcome, aptc, run};
use support::{entries, repository};

/// Compiles for a fixed processor, so that the host's does not matter.
fn compile(directory: &Path, arguments: &[&str]) -> Outcome {
    run(aptc(directory).args(arguments).args(["--arch", "x86-64-v4"])).unwrap()
}

fn own_programs() -> std::path::PathBuf {
    repository().join("tests/optimiser")
}

fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!({ snapshot_path => "../snapshots/optimiser", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

/// In the order in which they run, as the complaint about an unknown one lists them.
fn pass_names() -> Vec<String> {
    let complaint = compile(&own_programs(), &["dump", "tour.apt", "--stage", "opt", "--after", "?"]).stderr;
    complaint.split_once("the passes are ").unwrap().1.trim().split(", ").map(str::to_owned).collect()
}

#[test]
fn each_pass_changes_its_program() {
    let (directory, passes) = (own_programs().join("passes"), pass_names());
    let programs = entries(&directory).into_iter().map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned());
    assert_eq!(BTreeSet::from_iter(programs), BTreeSet::from_iter(passes.clone()), "each pass needs one program");
    for pass in BTreeSet::from_iter(&passes) {
        let file = format!("{pass}.apt");
        let [before, after] = ["--before", "--after"].map(|side| {
            let flags: &[&str] = match pass.as_str() {
                "instrument" => &["--profile"],
                "split-among-ranks" => &["--mpi"],
                _ => &[],
            };
            let command = [&["dump", &file, "--stage", "opt", side, pass], flags].concat();
            compile(&directory, &command).success().unwrap().split("  DataTable").next().unwrap().to_owned()
        });
        assert_ne!(before, after, "`{pass}` has not fired");
        assert_snapshot(pass, &after);
    }
}

#[test]
fn explain() {
    assert_snapshot("explain", &compile(&own_programs(), &["explain", "tour.apt"]).success().unwrap());
}

#[test]
fn profile_has_a_row_for_each_pattern() {
    let table = run(aptc(&own_programs()).args(["run", "tour.apt", "--profile"])).unwrap().stderr;
    let runs_and_name = |row: &str| {
        let words: Vec<_> = row.split_whitespace().collect();
        format!("{} {}", words[0], words[words.iter().rposition(|&word| word == "-").unwrap() + 1..].join(" "))
    };
    let expected = [
        "1 count + square + total at tour.apt:17:9",
        "1 scale at tour.apt:20:9",
        "2 smooth + smooth at tour.apt:26:13",
        "1 copy at tour.apt:29:9",
        "1 spread at tour.apt:29:9",
        "1 hash at tour.apt:30:9",
    ];
    assert_eq!(table.lines().filter(|row| row.contains(" at ")).map(runs_and_name).collect::<Vec<_>>(), expected);
}

fn on_benchmark(name: &str, command: &[&str]) -> String {
    let file = format!("{name}.apt");
    compile(&repository().join("benches/programs"), &[command, &[&file]].concat()).success().unwrap()
}

/// The remarks under the first source line that holds `source`.
#[track_caller]
fn remarks_on(explanation: &str, source: &str) -> String {
    let is_remark = |line: &&str| line.starts_with(' ');
    let mut lines = explanation.lines().skip_while(|line| is_remark(line) || !line.contains(source));
    assert!(lines.next().is_some(), "nothing about `{source}` in\n{explanation}");
    lines.take_while(is_remark).map(|remark| format!("{}\n", remark.trim())).collect()
}

#[track_caller]
fn assert_remark(explanation: &str, source: &str, start: &str) {
    let remarks = remarks_on(explanation, source);
    assert!(remarks.lines().any(|remark| remark.starts_with(start)), "no `{start}` on `{source}` in\n{explanation}");
}

#[track_caller]
fn assert_no_remark(explanation: &str, source: &str, start: &str) {
    let remarks = remarks_on(explanation, source);
    assert!(!remarks.lines().any(|remark| remark.starts_with(start)), "`{start}` on `{source}` in\n{explanation}");
}

#[test]
fn a_fused_chain_allocates_no_temporary() {
    let dump = on_benchmark("chain", &["dump", "--stage", "opt"]);
    assert!(dump.contains("(subtract + square + total)"), "{dump}");
    assert_eq!(dump.matches("= array [40000003]").count(), 2, "only the inputs are allocated in\n{dump}");
}

#[test]
fn benchmarks_get_their_optimisations() {
    for (benchmark, source, remark) in [
        ("jacobi_2d", "next = relax", "tiled in time"),
        ("heat_3d", "next = diffuse", "tiled in time"),
        ("pathfinder", "cost = descend", "tiled in time"),
        ("harris", "half_blurred = blur_across", "fused by tiles"),
        ("matmul", "c = multiply", "blocked like a matrix product"),
        ("kmeans", "sums = sum_members", "fused with `nearest`"),
        ("softmax", "sum = total", "fused with `exponentiate`"),
    ] {
        assert_remark(&on_benchmark(benchmark, &["explain"]), source, remark);
    }
}

#[test]
fn histograms_of_unknown_size_are_parallel() {
    let programs = repository().join("tests/programs/optimiser");
    let explanation = compile(&programs, &["explain", "bins_from_file.apt"]).success().unwrap();
    for map in ["count", "pairs", "halves", "peaks", "guarded", "chosen"] {
        assert_remark(&explanation, &format!("= {map}<<<"), "on all threads");
    }
}

#[test]
fn strips_of_a_flat_array_are_parallel_unless_they_overlap() {
    let patterns = repository().join("tests/programs/patterns");
    let explanation = compile(&patterns, &["explain", "flat_arrays.apt"]).success().unwrap();
    for map in ["outer", "running", "between", "mirrored", "triples", "both_in_strip"] {
        assert_remark(&explanation, &format!("flat = {map}<<<"), "on all threads");
    }
    for map in ["one_too_far", "from_last_row", "other_width"] {
        assert_remark(&explanation, &format!("flat = {map}<<<"), "runs in order");
    }
    assert_no_remark(&explanation, "flat = between<<<", "vectorised, ");
}

#[test]
fn selections_and_several_accumulators_are_parallel() {
    let patterns = repository().join("tests/programs/patterns");
    let [cpu, gpu] = [&["--arch", "x86-64-v4"], &["--target", "ptx"]]
        .map(|flags| run(aptc(&patterns).args(["explain", "selections.apt"]).args(flags)).unwrap().success().unwrap());
    let reductions =
        ["first_peak", "last_peak", "first_low", "last_low", "nearest_zero", "above", "not_below", "unless_above"];
    for pattern in reductions.into_iter().chain(["peak_and_place", "odd_place_and_low", "sum_count_and_peak", "lowest"])
    {
        let call = format!("= {pattern}<<<");
        assert_remark(&cpu, &call, "on all threads");
        assert_remark(&cpu, &call, "vectorised");
        assert_remark(&gpu, &call, "on the device");
    }
}

#[test]
fn a_scatter_elects_its_writers_only_where_that_pays() {
    let patterns = repository().join("tests/programs/patterns");
    let [cpu, gpu] = [&["--arch", "x86-64-v4"], &["--target", "ptx"]].map(|flags| {
        run(aptc(&patterns).args(["explain", "last_store_wins.apt"]).args(flags)).unwrap().success().unwrap()
    });
    assert_remark(&cpu, "= cells<<<", "runs in order");
    assert_remark(&cpu, "= costly<<<", "on all threads");
    for map in ["cells", "rows", "either", "costly"] {
        assert_remark(&gpu, &format!("= {map}<<<"), "on the device");
    }
}

#[test]
fn small_updates_copy_no_whole_array() {
    let programs = repository().join("tests/programs/optimiser");
    let explanation = compile(&programs, &["explain", "small_updates.apt"]).success().unwrap();
    for dp in ["by_rows", "by_columns"] {
        assert_remark(&explanation, &format!("= {dp}<<<"), "after each step, only the cells");
    }
    let checked = compile(&programs, &["dump", "small_updates.apt", "--stage", "apt"]).success().unwrap();
    assert!(checked.contains("Call shift(chain_copy") && checked.contains("Call link(i"), "{checked}");
}

#[test]
fn generated_code_has_vectors() {
    assert!(on_benchmark("triad", &["dump", "--stage", "llvm"]).contains("<16 x double>"));
    let assembly = on_benchmark("triad", &["dump", "--stage", "asm"]);
    assert!(assembly.lines().any(|line| line.contains("vfmadd") && line.contains("zmm")));
}

#[test]
fn a_histogram_unpacks_its_bins_in_scalar_registers() {
    let assembly = on_benchmark("histogram", &["dump", "--stage", "asm"]);
    assert!(assembly.contains("vpextrq") && !assembly.contains("vpsravq"));
}

/// Runs `command` on these statements, one a line, between the declarations and the printing of `a` and `c`.
fn on_statements(statements: &[&str], command: &str, flags: &[&str]) -> Outcome {
    let source = format!(
        "m {{
        map produce([Int] x) : [Int] o {{ o[INDEX] = x[INDEX] + 1 }}
        map produce_some([Int] x) : [Int] o {{ o[INDEX] = x[INDEX + 1] }}
        map consume([Int] x, Int k) : [Int] o {{ o[INDEX] = x[INDEX] * k }}
        map look_up([Int] x, [Int] table) : [Int] o {{ o[INDEX] = table[x[INDEX]] }}
        stencil smooth([Int] x) : [Int] o {{ o[INDEX0] = x[INDEX0 - 1] + x[INDEX0 + 1] }}
        reduction total([Int] x) : Int sum {{ sum += x[INDEX] }}
        seq main() : Void {{
        var [Int] a = init_List([5000], arg_count()) var [Int] b = init_List([5000], 0) var [Int] c = init_List([5000], 0)
        {}
        print({{a}} {{c}}) }} }}",
        statements.join("\n")
    );
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("m.apt"), source).unwrap();
    run(aptc(directory.path()).args([command, "m.apt"]).args(flags)).unwrap()
}

fn explained(statements: &[&str]) -> String {
    on_statements(statements, "explain", &["--arch", "x86-64-v4"]).success().unwrap()
}

const PRODUCE: &str = "b = produce<<<>>>(a)";
const CONSUME: &str = "c = consume<<<>>>(b, 2)";

#[test]
fn a_plain_pair_is_fused() {
    let explanation = explained(&[PRODUCE, CONSUME]);
    assert_remark(&explanation, CONSUME, "fused with `produce`");
    assert!(explanation.contains("`b` is never allocated"));
}

#[test]
fn fusion_holds_back() {
    let pairs: [&[&str]; 8] = [
        &[PRODUCE, "b[7] = 0", CONSUME],
        &[PRODUCE, "a[7] = 0", "c = look_up<<<>>>(b, a)"],
        &[PRODUCE, "c = smooth<<<>>>(b)"],
        &["b = produce_some<<<>>>(a)", CONSUME],
        &["var Int sum = 0", "sum = total<<<>>>(a)", "c = consume<<<>>>(a, sum)"],
        &[PRODUCE, "c = look_up<<<>>>(a, b)"],
        &[PRODUCE, "print(\"between\")", CONSUME],
        &[PRODUCE, "var Long now = get_time()", CONSUME],
    ];
    for statements in pairs {
        assert_no_remark(&explained(statements), statements[statements.len() - 1], "fused");
    }
}

#[test]
fn a_temporary_that_is_read_later_stays() {
    let explanation = explained(&[PRODUCE, CONSUME, "print({b[7]})"]);
    assert_remark(&explanation, CONSUME, "fused with `produce`");
    assert!(!explanation.contains("never allocated"), "{explanation}");
}

#[test]
fn a_target_is_updated_in_place_only_if_no_neighbour_is_read() {
    assert_remark(&explained(&["a = produce<<<>>>(a)"]), "a = produce", "works in place");
    assert_no_remark(&explained(&["a = smooth<<<>>>(a)"]), "a = smooth", "works in place");
}

#[test]
fn time_tiling_needs_two_steps() {
    let time_loop =
        |steps: u32| explained(&[&format!("for var Int t = 0; t < {steps}; t++ {{"), "c = smooth<<<>>>(a)", "a = c }"]);
    assert!(!time_loop(0).contains("tiled in time"));
    assert_no_remark(&time_loop(1), "c = smooth", "tiled in time");
    assert_remark(&time_loop(2), "c = smooth", "tiled in time");
}

#[test]
fn short_sweeps_on_more_threads_than_rows_give_the_result_of_the_interpreter() {
    let statements = [
        "var [Int] now = init_List([5 + arg_count()], 1) var [Int] next = now",
        "for var Int steps = 0; steps < 4; steps++ {",
        "for var Int t = 0; t < steps; t++ {",
        "next = smooth<<<>>>(now)",
        "now = next }",
        "print({now} \" \" {next}) }",
    ];
    assert_remark(&explained(&statements), "next = smooth", "tiled in time");
    let output = |flags| on_statements(&statements, "run", flags).success().unwrap();
    assert_eq!(output(["--threads", "16"].as_slice()), output(["--target", "interp"].as_slice()));
}

#[test]
fn a_fault_in_a_fused_body_keeps_its_location() {
    let statements = ["var [Int] table = [9]", PRODUCE, "c = look_up<<<>>>(b, table)"];
    assert_remark(&explained(&statements), "c = look_up", "fused with `produce`");
    let Outcome { status, stderr, .. } = on_statements(&statements, "run", &[]);
    assert!(status == 3 && stderr.contains("index 1 is out of bounds") && stderr.contains("m.apt:5:"), "{stderr}");
}

#[test]
fn time_loops_are_tiled_however_they_count() {
    let directory = repository().join("tests/programs/optimiser");
    let remarks = compile(&directory, &["explain", "run_time_step_counts.apt"]).success().unwrap();
    assert_eq!(remarks.matches("tiled in time:").count(), 3, "{remarks}");
}
