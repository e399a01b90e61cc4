//! `aptc inet`

use crate::support::process::{self, Outcome};
use crate::with_main;

/// `aptc inet VERB net.hvm FLAGS`
fn inet(verb: &str, text: &str, flags: &str) -> Outcome {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("net.hvm"), text).unwrap();
    process::run(process::aptc(directory.path()).args(["inet", verb, "net.hvm"]).args(flags.split_whitespace()))
        .unwrap()
}

#[track_caller]
fn assert_refused(outcome: Outcome, status: i32, message: &str) {
    assert_eq!((outcome.status, outcome.stdout.as_str()), (status, ""), "{}", outcome.stderr);
    assert!(outcome.stderr.contains(message), "{}", outcome.stderr);
}

#[test]
fn prints_only_the_result() {
    let outcome = inet("run", &with_main("recursion.hvm", "(r (a a)) & @count ~ (10 r)"), "--threads 7");
    assert_eq!((outcome.status, outcome.stdout.as_str(), outcome.stderr.as_str()), (0, "Result: (1024 (x0 x0))\n", ""));
}

#[test]
fn json_has_the_counts() {
    let printed = inet("run", "@main = r & (a a) ~ (5 r)", "--json --max-interactions 2").success().unwrap();
    let object: serde_json::Value = serde_json::from_str(&printed).unwrap();
    assert_eq!((object["result"].as_str(), object["interactions"].as_u64()), (Some("5"), Some(2)));
    assert!(object["seconds"].is_f64());
}

#[test]
fn exit_statuses() {
    assert_refused(inet("run", "@main =\n  (a b)", ""), 1, "error: net.hvm:2:4: the variable `a` occurs once");
    assert_refused(inet("run", "@main = *", "--max-memory lots"), 2, "expected a size");
    assert_refused(inet("run", "@main = *", "--threads 0"), 2, "--threads");
    assert_refused(inet("run", "@main = r & 0 ~ $([/1] r)", ""), 3, "division by zero");
    assert_refused(inet("run", "@main = r & (a a) ~ (5 r)", "--max-interactions 1"), 3, "more than 1 interactions");
    let growing = "@main = r & @f ~ (0 r) @f = (a (1 b)) & @f ~ (a b)";
    assert_refused(inet("run", growing, "--max-memory 1.5MiB"), 3, "more than 1572864 bytes");
}

#[test]
fn drawings_show_nodes_wires_and_redexes() {
    let text = "@main = r & @id ~ (5 r) @id = (a a)";
    let count = |flags, part| inet("dot", text, flags).success().unwrap().matches(part).count();
    assert_eq!([count("", "subgraph"), count("", "triangle"), count("", " -- "), count("", "red")], [2, 2, 5, 1]);
    assert_eq!([count("--definition @id", " -- "), count("--result", " -- "), count("--result", "\"5\"")], [2, 1, 1]);
    assert_refused(inet("dot", text, "--definition other"), 1, "no definition of @other");
    assert_refused(
        inet("dot", &with_main("recursion.hvm", "r & @list ~ (1500 r)"), "--result"),
        1,
        "at most 2000 nodes",
    );
}

#[test]
fn a_net_is_drawn_on_its_way() {
    let text = "@main = r & @id ~ (5 r) @id = (a a)";
    let drawn = |count| inet("dot", text, &format!("--after {count}")).success().unwrap();
    let parts = |count| ["@main", "@id", "triangle", "red"].map(|part| drawn(count).matches(part).count());
    assert_eq!([0, 1, 2, 3, 99].map(parts), [[1, 0, 0, 0], [0, 1, 1, 1], [0, 0, 2, 1], [0; 4], [0; 4]]);
    let waiting = inet("dot", "@main = (a r) & 1_i32 ~ $sub.i32(a r)", "--after 9").success().unwrap();
    assert_eq!([waiting.matches(" -- ").count(), waiting.matches("1_i32").count()], [4, 1]);
}

#[test]
fn run_points_to_the_command_for_nets() {
    let outcome = process::run(process::aptc(&std::env::temp_dir()).args(["run", "x.HVM"])).unwrap();
    assert_refused(outcome, 2, "aptc inet run x.HVM");
}
