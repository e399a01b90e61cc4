//! `aptc dump` of the AST and the APT.

use std::process::Command;

use aptc::Meta;
use serde_json::{Value, json};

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
    assert_snapshots("arrays", "text");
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

fn children<'a>(node: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    node["children"].as_array().unwrap().iter().filter(move |child| child["kind"] == kind)
}

#[test]
fn additional_arguments_are_json_values() {
    let tree: Value = serde_json::from_str(&dump("metadata", "apt", "json")).unwrap();
    let call = |call: &Value| {
        let values = children(call, "AdditionalArgument").map(|argument| {
            assert_eq!(argument["type"], if argument["value"].is_array() { "MetaList" } else { "MetaValue" });
            &argument["value"]
        });
        json!([call["label"], call["additionalArgumentCount"], values.collect::<Vec<_>>()])
    };
    let expected = [
        json!(["shift", 2, [28, 2, [0, 1, 0], 7]]),
        json!(["dot", 1, [[30, 2, 4, 0]]]),
        json!(["clamp", 1, [[30, 3, 3, 0]]]),
        json!(["left", 2, [[4, null], [0, 1]]]),
        json!(["spread", 3, [5, 29, [0, 1]]]),
    ];
    assert_eq!(children(&tree["children"][0], "ParallelCall").map(call).collect::<Vec<_>>(), expected);
}

#[test]
fn else_if_is_a_sibling_case_and_an_if_inside_else_is_not() {
    let tree: Value = serde_json::from_str(&dump("metadata", "apt", "json")).unwrap();
    let branch = children(&tree["children"][0], "Branch").next().unwrap();
    let cases = children(branch, "BranchCase").map(|case| {
        json!([case["hasCondition"], children(case, "Condition").count(), children(case, "Branch").count()])
    });
    assert_eq!(Value::from_iter(cases), json!([[true, 0, 0], [true, 1, 0], [true, 0, 0], [false, 0, 1]]));
}

#[test]
fn the_rust_interface_has_the_same_details_however_long_the_chain() {
    let chain: String = (0..100).map(|n| format!("if is(a[0], {n}) {{ a[1] = {n} }} else ")).collect();
    let text = format!(
        "p {{ seq is(Int a, Int b) : Bool {{ return a == b }}
             map number() : [Int] o {{ o[INDEX] = INDEX }}
             seq main() : Void {{ var [Int] a = [1, 2]  {chain} {{ a = number<<<>>>() }} }} }}"
    );
    let tree = aptc::Program::from_text("p.apt", &text).unwrap().apt();
    let branches: Vec<_> = tree.descendants().filter(|node| node.kind == "Branch").collect();
    let conditions: Vec<_> = branches[0].children.iter().map(|case| case.has_condition.unwrap()).collect();
    assert_eq!((branches.len(), conditions), (1, [vec![true; 100], vec![false]].concat()));
    let call = &branches[0].children[100].children[0];
    assert_eq!((call.additional_argument_count, &call.children[0].value), (Some(2), &Some(Meta::Value(Some(2)))));
}
