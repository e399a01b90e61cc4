//! Holds what `aptc explain` says against the tree that `aptc dump --stage opt` shows.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::support::process::{aptc, run};
use super::support::{entries, repository};
use super::{explain, on_source};

/// A node of the final tree.
struct Node<'a> {
    kind: &'a str,
    label: &'a str,
    /// `file:line`
    place: String,
    /// The kinds and labels of the nodes around it.
    around: Vec<(&'a str, &'a str)>,
}

impl Node<'_> {
    /// Those of the patterns that a nest stands for, which follow its axes in brackets.
    fn names(&self) -> Vec<&str> {
        let label = self.label.split(" [").next().unwrap().trim_end_matches(" vector").trim_end_matches(" threads");
        let names = label.strip_suffix(')').and_then(|label| label.rsplit_once(" (")).filter(|_| self.kind == "Nest");
        // A bound may end in a bracket too.
        let names = names.filter(|(axes, names)| {
            !axes.ends_with(['+', '-', '*', '/', '%', '?', ':', ',', '<', '>', '=']) && !names.contains(['(', ')'])
        });
        names.map_or(Vec::new(), |(_, names)| names.split(" + ").collect())
    }

    fn is_in_sweep(&self) -> bool {
        self.around.iter().any(|&(kind, _)| kind == "Sweep")
    }

    fn is_among_threads(&self) -> bool {
        let mut all = self.around.iter().copied().chain([(self.kind, self.label)]);
        self.is_in_sweep() || all.any(|(kind, label)| kind == "Nest" && label.contains(" threads"))
    }

    fn is_in_lanes(&self) -> bool {
        self.kind == "Nest" && self.label.split(" [").next().unwrap().ends_with(" vector")
    }

    fn allocates(&self, name: &str) -> bool {
        self.kind == "Declare" && self.label.split_once(" = array [").is_some_and(|(own, _)| plain(own) == name)
    }
}

/// The variable in `x.1[i]`.
fn plain(place: &str) -> &str {
    place.split(['.', '[']).next().unwrap()
}

fn flatten<'a>(tree: &'a Value, around: &mut Vec<(&'a str, &'a str)>, nodes: &mut Vec<Node<'a>>) {
    let (kind, label, span) = (tree["kind"].as_str().unwrap(), tree["label"].as_str().unwrap(), &tree["span"]);
    let place = format!("{}:{}", span["file"].as_str().unwrap_or_default(), span["line"]);
    nodes.push(Node { kind, label, place, around: around.clone() });
    around.push((kind, label));
    tree["children"].as_array().into_iter().flatten().for_each(|child| flatten(child, around, nodes));
    around.pop();
}

/// Each remark with its `file:line`.
fn remarks(explanation: &str) -> Vec<(&str, &str)> {
    let (mut place, mut remarks) = ("", Vec::new());
    for line in explanation.lines() {
        match line.strip_prefix("    ") {
            Some(remark) => remarks.push((place, remark.trim())),
            None => place = line.split_once(": ").unwrap().0,
        }
    }
    remarks
}

fn quoted(remark: &str) -> Vec<&str> {
    remark.split('`').skip(1).step_by(2).collect()
}

fn is_true(place: &str, remark: &str, remarks: &[(&str, &str)], nodes: &[Node]) -> bool {
    let here = || nodes.iter().filter(|node| node.place == place);
    let domains = remarks.iter().filter(|&&(own, remark)| own == place && remark.contains("` over "));
    let names: BTreeSet<_> = domains.map(|(_, domain)| quoted(domain)[0]).collect();
    // A loop has no line for its domain.
    let is_meant = |name: &&str| names.contains(name) || ["for", "while"].contains(name);
    let nests = || nodes.iter().filter(|node| node.names().iter().any(is_meant));
    let words = quoted(remark);
    if remark.ends_with("is never allocated") {
        !here().any(|node| node.allocates(words[0]))
    } else if remark.ends_with("is allocated once, outside its loop") {
        let repeats = |&(kind, _): &(&str, &str)| kind == "Nest" || kind.ends_with("Loop");
        !here().any(|node| node.allocates(words[0]) && node.around.iter().any(repeats))
    } else if remark.starts_with("a temporary of shape") {
        here().any(|node| node.allocates("temporary"))
    } else if remark.starts_with("a copy from") {
        here().any(|node| ["Copy", "Nest"].contains(&node.kind))
    } else if remark.ends_with("handed over rather than copied") {
        here().any(|node| node.kind == "Swap")
    } else if remark.starts_with("tiled in time") {
        nests().any(Node::is_in_sweep)
    } else if remark.starts_with("vectorised, ") {
        nests().any(Node::is_in_lanes)
    } else if remark.starts_with("on all threads") || remark.ends_with("on all threads") {
        nests().any(Node::is_among_threads)
    } else if remark.starts_with("not vectorised") {
        nests().any(|node| !node.is_in_lanes())
    } else {
        true
    }
}

/// What `explanation` has to say of `node`, and does not.
fn omission(node: &Node, remarks: &[(&str, &str)]) -> Option<String> {
    let says = |start: &str| remarks.iter().any(|&(place, remark)| place == node.place && remark.starts_with(start));
    let says_of = |name: &&str, words: &str| {
        let is_about =
            |place| remarks.iter().any(|&(own, remark)| own == place && remark.contains(&format!("`{name}` over")));
        remarks
            .iter()
            .any(|&(place, remark)| remark.contains(words) && (is_about(place) || ["for", "while"].contains(name)))
    };
    let is_told = |words| node.names().iter().all(|name| says_of(name, words));
    let missing = if node.allocates("temporary") {
        !says("a temporary of shape")
    } else if let Some((to, from)) = node.label.split_once(" = ").filter(|_| node.kind == "Copy") {
        let is_of_chunks = plain(to) == "partials";
        !is_of_chunks && !says(&format!("a copy from `{}` to `{}` remains", plain(from), plain(to)))
    } else {
        node.is_in_lanes() && !is_told("vectorised") || node.label.contains(" threads") && !is_told("on all threads")
    };
    missing.then(|| format!("{}: nothing about {} {}", node.place, node.kind, node.label))
}

fn disagreements(explanation: &str, dump: &str) -> Vec<String> {
    let tree: Value = serde_json::from_str(dump).unwrap();
    let (mut nodes, remarks) = (Vec::new(), remarks(explanation));
    flatten(&tree, &mut Vec::new(), &mut nodes);
    let lacks_reason = |remark: &str| {
        let is_refusal = ["not ", "on one thread", "a copy ", "a temporary "].iter().any(|own| remark.starts_with(own));
        (is_refusal || remark.starts_with("runs in order"))
            && !["because ", "since "].iter().any(|own| remark.contains(own))
    };
    let wrong =
        remarks.iter().filter(|(place, remark)| lacks_reason(remark) || !is_true(place, remark, &remarks, &nodes));
    let wrong = wrong.map(|(place, remark)| format!("{place}: untrue or without a reason: {remark}"));
    wrong.chain(nodes.iter().filter_map(|node| omission(node, &remarks))).collect()
}

fn check_programs(programs: Vec<PathBuf>) {
    let is_program = |path: &&PathBuf| path.extension().is_some_and(|own| own == "apt" || own == "par");
    let (mut found, mut checked) = (Vec::new(), 0);
    for program in programs.iter().filter(is_program) {
        let output = |command: &[&str]| {
            let mut aptc = aptc(program.parent().unwrap());
            run(aptc.args(command).arg(program.file_name().unwrap()).args(["--arch", "x86-64-v3"])).unwrap()
        };
        let explanation = output(&["explain"]);
        // Some are tests of errors.
        // In a file that is only included, no pattern has a domain.
        let is_whole = ["main(", "export "].iter().any(|own| std::fs::read_to_string(program).unwrap().contains(own));
        if explanation.status != 1 && is_whole {
            let dump = output(&["dump", "--stage", "opt", "--format", "json"]).success().unwrap();
            found.extend(disagreements(&explanation.success().unwrap(), &dump));
            checked += 1;
        }
    }
    assert!(checked > 10 && found.is_empty(), "in {checked} programs:\n{}", found.join("\n"));
}

#[test]
fn the_test_programs_are_explained_truly() {
    let groups = entries(&repository().join("tests/programs")).into_iter().filter(|path| Path::is_dir(path));
    check_programs(groups.flat_map(|group| entries(&group)).collect());
}

#[test]
fn the_examples_are_explained_truly() {
    check_programs(entries(&repository().join("examples")));
}

#[test]
fn a_snapshot_that_remains_is_not_denied_for_its_twin() {
    let source = "m {
        stencil f([Double] a, [Double] b) : [Double] o { o[INDEX0] = a[INDEX0 - 1] + b[INDEX0] }
        export seq g(inout [Double] u) : Void { u = f<<<>>>(u, u) }
    }";
    let (explanation, dump) = (explain(source), on_source(source, &["dump", "--stage", "opt", "--format", "json"]));
    assert!(dump.contains("u_copy = array") && !explanation.contains("never allocated"), "{explanation}");
    assert_eq!(disagreements(&explanation, &dump), [""; 0]);
    // The comparison does notice.
    assert_eq!(disagreements(&format!("{explanation}    `u_copy` is never allocated\n"), &dump).len(), 1);
    assert_eq!(disagreements(&explanation.replace("a copy from", "no copy from"), &dump).len(), 1);
}
