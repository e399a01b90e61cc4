//! `aptc test`

mod support;

use support::process::{self, Outcome};

const ALL_TARGETS: &str = "--target interp,cpu,ptx,mcc,inet --device sim";

/// Runs `aptc test` beside `a.apt`, `b.apt` and so on, which hold these functions.
fn test(modules: &[&str], words: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    for (name, functions) in ('a'..).zip(modules) {
        std::fs::write(folder.path().join(format!("{name}.apt")), format!("{name} {{\n{functions}\n}}")).unwrap();
    }
    process::run(process::aptc(folder.path()).arg("test").args(words.split_whitespace())).unwrap()
}

#[track_caller]
fn expect(Outcome { status, stdout, stderr }: Outcome, expected_status: i32, texts: &[&str]) {
    let all = stdout + &stderr;
    assert_eq!(status, expected_status, "{all}");
    texts.iter().for_each(|text| assert!(all.contains(text), "no {text:?} in:\n{all}"));
}

#[test]
fn tests_run_in_order_with_fresh_globals() {
    let functions = r#"var calls = 0
        var [Int] meant_for_main = read(arg(0))
        seq count() : Int { calls++  return calls }
        seq test_b() : Void { assert(count() == 1)  print("hidden") }
        seq test_a() : Bool { return count() == 1 }
        seq main() : Void { print({meant_for_main}) }"#;
    let expected = "ok      a.apt: test_b on cpu\nok      a.apt: test_a on cpu\n\n2 passed, 0 failed, 0 skipped\n";
    assert_eq!(test(&[functions], "a.apt").success().unwrap(), expected);
}

#[test]
fn a_fault_fails_one_test_on_every_target() {
    let functions = r#"seq test_wrong() : Void { print("before")  assert(arg_count() == 1, "one is needed") }
        seq test_right() : (Int, [Int]) { print({sum(arange(4))})  return 7, [1, 2] }"#;
    let outcome = test(&[functions], &format!("a.apt {ALL_TARGETS}"));
    for target in ["interp", "cpu", "ptx", "mcc", "inet"] {
        let lines =
            [&format!("FAILED  a.apt: test_wrong on {target}"), "| before", "error: one is needed", "  at a.apt:2:"];
        assert!(outcome.stdout.contains(&lines.join("\n        ")), "{}", outcome.stdout);
    }
    expect(
        outcome,
        1,
        &["ok      a.apt: test_right on mcc", "failed: a.apt: test_wrong on inet", "5 passed, 5 failed"],
    );
}

#[test]
fn other_ways_to_fail() {
    let functions = "seq test_false() : Bool { return 1 > 2 }\nseq test_exit() : Void { exit(1) }";
    expect(
        test(&[functions], "a.apt"),
        1,
        &["returned false\n          at a.apt:2:5", "exit(1)", "0 passed, 2 failed"],
    );
    let endless = "seq test_endless() : Void { while true { } }";
    expect(test(&[endless], "a.apt --target interp --timeout 1"), 1, &["stopped after 1 s", "1 failed"]);
}

#[test]
fn results_are_shown_with_their_shapes() {
    let functions =
        r#"seq test_all() : (Double, [[Int]], Complex) { print("x " {0.5:5.2f} "!")  return 0.1, [[1, 2]], 1 - 2i }"#;
    let lines = ["| x  0.50!\n", "| returned 0.10000000000000001\n", "| returned 1x2: 1 2\n", "| returned 1-2i\n"];
    expect(test(&[functions], "a.apt --target interp,cpu,inet --show-output"), 0, &lines);
}

/// In order and in `Float`, 2^24 absorbs each 1. The CPU adds them up apart from it.
#[test]
fn targets_are_compared() {
    let functions = "reduction total([Float] x) : Float s { s += x[INDEX] }
        seq drift() : Float { var Float[1001] x  x[:] = 1  x[0] = 16777216  return total(x) }
        seq test_real() : Float { return drift() }
        seq test_integer() : Void { print({Cast2Long(drift())}) }";
    let run = |words: &str| test(&[functions], &format!("a.apt --target interp,cpu {words}"));
    expect(run("real"), 0, &["2 passed, 0 failed"]);
    expect(run("real --tolerance 1e-5"), 1, &["line 1 of the output differs", "interp returned 16777216\n"]);
    expect(run("integer"), 1, &["FAILED  a.apt: test_integer on cpu", "interp 16777216\n", "1 passed, 1 failed"]);
    expect(run("--strict-fp --tolerance 0"), 0, &["4 passed"]);
}

#[test]
fn what_a_target_cannot_express_is_skipped() {
    let functions =
        "seq test_real() : Void { print({sqrt(arg_count() + 2.0)}) }\nseq test_integer() : Int { return 2 }";
    let texts = ["skipped a.apt: test_real on mcc", "[A601]\n          at a.apt:2:", "3 passed, 0 failed, 1 skipped"];
    expect(test(&[functions], "a.apt --target mcc,interp"), 0, &texts);
    expect(test(&[functions], "a.apt --target mcc real"), 1, &["0 passed, 0 failed, 1 skipped", "all were skipped"]);
}

#[test]
fn nothing_to_run_is_no_success() {
    let good = "seq test_good() : Void { }";
    for (bad, message) in [
        ("seq main() : Void { }", "a.apt has no tests"),
        ("include \"b\"", "a.apt has no tests"),
        ("seq test_with(Int n) : Void { }", "a test has no parameters"),
        ("seq test_typo() : Int { return x }", "a.apt:2:32"),
    ] {
        let texts = [message, "1 passed, 0 failed, 0 skipped; 1 file could not be tested"];
        expect(test(&[bad, good], "a.apt b.apt --target interp"), 1, &texts);
    }
    expect(test(&[good], "a.apt missing.apt --target interp"), 1, &["cannot read missing.apt", "1 passed"]);
    expect(test(&[good], "a.apt other"), 1, &["no test has `other` in its name"]);
    for words in ["good", "a.apt --target cpa", "a.apt --device sim", "a.apt --tolerance nan"] {
        expect(test(&[good], words), 2, &["error"]);
    }
}
