//! The command line: entries, limits, refusals and files.

use std::fs;

use serde_json::{Value, json};

use crate::net::{Compiled, aptc};
use crate::support::directives::Directives;
use crate::support::{entries, process, repository};

const ENTRIES: &str = "m {
    seq divide(Long x, Int y, Bool negate) : Long { return negate ? -x / y : x / y }
    reduction total([Int] x) : Int sum { sum += x[INDEX] }
    scan running([Int] x) : [Int] o { o += x[INDEX] }
    map flipped([[Int8]] x) : [[Int8]] o { o[INDEX] = x[#x - 1 - INDEX] }
    dp pascal([Int] above) : [Int] below { below[INDEX1] = above[INDEX1 - 1] + above[INDEX1] }
    seq triangle(Int n) : Int { return n == 0 ? 0 : n + triangle(n - 1) }
    seq count(Int n) : Int {
        var [Int] cells = init_List([n], 1)
        var Int sum = 0
        sum = total<<<>>>(cells)
        return sum
    }
    seq stretched(Int n) : [Int] { var [Int] cells = init_List([n]) return cells }
}";

/// `aptc sn run` on an emitted net.
fn sn_run(compiled: &Compiled, flags: &str) -> process::Outcome {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("net.mcc"), &compiled.text).unwrap();
    process::run(process::aptc(folder.path()).args(["sn", "run", "net.mcc"]).args(flags.split_whitespace())).unwrap()
}

fn values(entry: &str, settings: &str) -> Value {
    let settings: String = settings.split(' ').map(|setting| format!(" --set {setting}")).collect();
    let report = sn_run(&Compiled::new(ENTRIES, &format!("--entry {entry}")), &format!("--json{settings}"));
    serde_json::from_str::<Value>(&report.success().unwrap()).unwrap()["values"].take()
}

fn assert_fails(outcome: process::Outcome, status: i32, text: &str) {
    assert!(outcome.status == status && outcome.stderr.contains(text), "{}: {}", outcome.status, outcome.stderr);
}

#[test]
fn inputs_and_results_have_names() {
    assert_eq!(values("divide", "x=9000000000 y=-7 negate=true"), json!({"return": 1_285_714_285}));
    assert_eq!(values("total --shape x=4", "x=1,-2,3,4 sum=100"), json!({"sum": 106}));
    assert_eq!(values("running --shape x=4", "x=1,-2,3,4"), json!({"o": [1, -1, 2, 6]}));
    assert_eq!(values("flipped --shape x=3x2", "x=1,2,3,4,-5,6"), json!({"o": [[-5, 6], [3, 4], [1, 2]]}));
    assert_eq!(values("pascal --shape above=4", "above=0,1,0,0 steps=2"), json!({"below": [0, 1, 2, 1]}));
}

#[test]
fn a_fault_names_its_place_in_the_source() {
    let outcome = sn_run(&Compiled::new(ENTRIES, "--entry divide"), "--set x=1");
    assert_fails(outcome, 3, "division by zero\n  at m.apt:2:");
}

#[test]
fn room_is_settable_and_its_end_is_a_fault() {
    let deep = Compiled::new(ENTRIES, "--entry triangle --recursion-depth 10");
    assert_eq!(deep.run(&[&[9]]).values, [45]);
    assert_fails(sn_run(&deep, "--set n=10"), 3, "10 calls are open, and the net has room for no more");
    let wide = Compiled::new(ENTRIES, "--entry count --memory 20 -O0");
    assert_eq!(wide.run(&[&[20]]).values, [20]);
    assert_fails(sn_run(&wide, "--set n=21"), 3, "21 cells of Int are needed, and the net has 20");
}

#[test]
fn run_makes_room_unless_a_limit_is_given() {
    let source = r#"m {
        seq down(Int n) : Int { return n == 0 ? 0 : down(n - 1) + 1 }
        seq main() : Void {
            print("first")
            print({down(2000)})
            var [Int] cells = init_List([3000 + arg_count()], 2)
            cells[down(5)] = 7
            print({cells[5] + cells[2999]})
        }
    }"#;
    assert_eq!(aptc(source, "run m.apt --target mcc").success().unwrap(), "first\n2000\n9\n");
    assert_fails(aptc(source, "run m.apt --target mcc --recursion-depth 2000"), 3, "recursion is too deep");
    assert_fails(aptc(source, "run m.apt --target mcc --memory 2999"), 3, "out of memory");
}

#[test]
fn output_may_outgrow_the_buffer() {
    let source = r#"m { seq main() : Void { print("a") for var Int i = 0; i < 3; i++ { print({-i} " " {[i, 5]}) } } }"#;
    for words in [1, 7, 1024] {
        let printed = sn_run(&Compiled::new(source, &format!("--buffer {words}")), "").success().unwrap();
        assert!(printed.starts_with("a\n0 0 5\n-1 1 5\n-2 2 5\n"), "{printed}");
    }
}

/// tests/programs.rs compares what they print. Here they run on a machine that shares no code with aptc.
#[test]
fn programs_end_alike_on_the_naive_machine() {
    let programs = entries(&repository().join("tests/programs/integers"));
    for program in programs.iter().filter(|path| path.extension().is_some_and(|extension| extension == "apt")) {
        let source = fs::read_to_string(program).unwrap();
        if !Directives::parse(&source).unwrap().args.is_empty() {
            continue;
        }
        let mut compiled = Compiled::new(&source, "--memory 64");
        let report: Value = serde_json::from_str(&sn_run(&compiled, "--json").success().unwrap()).unwrap();
        assert_eq!(Compiled::finish(&mut compiled.net), report["steps"], "{}", program.display());
        let marked = report["marking"].as_object().unwrap();
        let tokens = compiled.net.marking.iter().filter(|&&tokens| tokens > 0);
        assert_eq!(
            (tokens.clone().count(), tokens.sum()),
            (marked.len(), marked.values().map(|it| i128::from(it.as_u64().unwrap())).sum::<i128>())
        );
    }
}

#[test]
fn the_simulated_gpu_runs_a_program() {
    let source = "m { seq main() : Int { print({(arg_count() + 1135) * (arg_count() - 13864)}) return 5 } }";
    let outcome = aptc(source, "run m.apt --target mcc --device sim");
    assert_eq!((outcome.status, outcome.stdout.as_str()), (5, "-15735640\n"), "{}", outcome.stderr);
}

#[test]
fn what_no_net_can_express_is_refused_at_the_construct() {
    let source = r#"m {
    seq unused(Double x) : Double { return x }
    seq main() : Void {
        var Int n = arg_count()
        var Int root = sqrt(n)
        var [Int] a = read("a.csv")
        print({root} {a} {get_time()})
    }
}
"#;
    let outcome = aptc(source, "emit-mcc m.apt");
    assert_eq!((outcome.status, outcome.stdout.as_str()), (1, ""));
    insta::with_settings!({ snapshot_path => "../../snapshots/diagnostics", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("target-mcc", format!("{source}\n--- messages\n{}", outcome.stderr));
    });
    for (statement, what) in [
        ("print({arg(0)})", "the text of an argument"),
        ("print({Cast2String(arg_count())})", "text that is made"),
        ("var [Int] a = init_List([1000000000]) print({a[arg_count()]})", "arrays and stacks that need more"),
    ] {
        assert_fails(aptc(&format!("m {{ seq main() : Void {{ {statement} }} }}"), "emit-mcc m.apt"), 1, what);
    }
    assert_fails(aptc(ENTRIES, "emit-mcc m.apt --entry stretched"), 1, "a result whose shape only the run knows");
}

#[test]
fn mistakes_in_the_command_are_named() {
    for (flags, status, text) in [
        ("", 1, "--entry"),
        ("--entry totl", 1, "total"),
        ("--entry total", 1, "--shape x=5"),
        ("--entry total --shape x=-1", 2, "as in a=5x5"),
        ("--entry total --shape x=4000000000", 1, "[A601]"),
        ("--shape x=4", 2, "--entry"),
        ("--entry triangle --recursion-depth 0", 2, "--recursion-depth"),
        ("--entry triangle -o m.apt", 2, "part of the program"),
    ] {
        assert_fails(aptc(ENTRIES, &format!("emit-mcc m.apt {flags}")), status, text);
    }
}

#[test]
fn build_and_emit_write_the_same_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("m.apt"), ENTRIES).unwrap();
    for (command, file) in [("build m.apt --target mcc", "m.mcc"), ("emit-mcc m.apt -o named.mcc", "named.mcc")] {
        let outcome = process::run(process::aptc(folder.path()).args(command.split(' ')).args(["--entry", "divide"]));
        assert_eq!(outcome.unwrap().success().unwrap(), "");
        assert_eq!(
            fs::read_to_string(folder.path().join(file)).unwrap(),
            Compiled::new(ENTRIES, "--entry divide").text
        );
    }
}
