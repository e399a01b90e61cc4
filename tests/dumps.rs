//! `aptc dump` of the AST and the APT.

use std::process::Command;

use serde_json::Value;

fn dump(program: &str, stage: &str, format: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_aptc"))
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/dumps"))
        .args(["dump", &format!("{program}.apt"), "--stage", stage, "--format", format])
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn assert_snapshots(program: &str, format: &str) {
    for stage in ["ast", "apt"] {
        // One node a line keeps the differences between two versions readable.
        let text = dump(program, stage, format).replace("{\"kind\"", "\n{\"kind\"");
        insta::with_settings!({ snapshot_path => "../snapshots/dumps", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(format!("{program}-{stage}-{format}"), text);
        });
    }
}

#[test]
fn text() {
    assert_snapshots("patterns", "text");
    assert_snapshots("control", "text");
}

#[test]
fn json() {
    assert_snapshots("small", "json");
}

#[test]
fn dot() {
    assert_snapshots("small", "dot");
}

fn outline(node: &Value, depth: usize) -> String {
    let line = format!("{} {}", node["kind"].as_str().unwrap(), node["label"].as_str().unwrap());
    let children = node["children"].as_array().unwrap().iter().map(|child| outline(child, depth + 1));
    format!("{}{}\n{}", "  ".repeat(depth), line.trim_end(), children.collect::<String>())
}

#[test]
fn all_formats_show_the_same_tree() {
    for (program, stage) in [("patterns", "ast"), ("patterns", "apt"), ("control", "ast"), ("control", "apt")] {
        let [text, json, dot] = ["text", "json", "dot"].map(|format| dump(program, stage, format));
        assert_eq!(outline(&serde_json::from_str(&json).unwrap(), 0), text);
        let drawn = dot.lines().filter_map(|line| line.split_once("[label=\"")?.1.split('\\').next());
        assert!(drawn.eq(text.lines().filter_map(|line| line.split_whitespace().next())));
    }
}

#[test]
fn the_programs_have_every_node_kind() {
    let ast = "Module Include Var Const Function Parameter Result Block Assign If While For ForEach Return Break \
               Continue Literal Name List Subscript Prefix Infix Conditional Call PatternCall Extras Read Write Print";
    let apt = "Map Reduce Scan Stencil DynamicProgramming Serial Main Recursion Branch BranchCase ForLoop ForEachLoop \
               WhileLoop Call ParallelCall AdditionalArgument ComplexExpression SimpleExpressionBlock Return Declare \
               Assign Copy Break Continue Print Write Read Data";
    for (stage, kinds) in [("ast", ast), ("apt", apt)] {
        let both = dump("patterns", stage, "json") + &dump("control", stage, "json");
        for kind in kinds.split(' ') {
            assert!(both.contains(&format!("\"kind\":\"{kind}\"")), "no {kind} in the {stage}");
        }
    }
}
