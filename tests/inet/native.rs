//! Native code: its arithmetic beside that of the plain rules, its tasks and its faults.

use std::fmt::Write as _;

use aptc_inet::Settings;

use crate::{in_native_code, in_tasks, on_threads, reduce, with_main};

const INTEGERS: [(&str, i128, i128); 8] = [
    ("i8", i8::MIN as _, i8::MAX as _),
    ("i16", i16::MIN as _, i16::MAX as _),
    ("i32", i32::MIN as _, i32::MAX as _),
    ("i64", i64::MIN as _, i64::MAX as _),
    ("u8", 0, u8::MAX as _),
    ("u16", 0, u16::MAX as _),
    ("u32", 0, u32::MAX as _),
    ("u64", 0, u64::MAX as _),
];
const REALS: [&str; 11] = ["3.0", "0.0", "-0.0", "-2.5", "0.5", "0.1", "1.0e19", "-3.0e9", "1.0e-30", "+inf", "+NaN"];
const ARITHMETIC: &str = "add sub mul div rem min max lt le gt ge eq ne";

/// Calls each tree, in which `b` is a second operand and `r` the result, on all pairs of values. The code is made for
/// the first value, and has to notice where another needs the worker.
fn compare(trees: &[String], values: &[String]) {
    let (mut text, mut cases) = (String::new(), Vec::new());
    for (number, tree) in trees.iter().enumerate() {
        let second = if tree.contains("(b ") { "b" } else { "*" };
        // A definition that names itself is called, where others are written out.
        writeln!(text, "@f{number} = ({tree} ({second} r)) & @f{number} ~ *").unwrap();
    }
    let is_zero = |value: &str| ["0", "+0"].contains(&value.split('_').next().unwrap());
    for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
        let divides = |tree: &str| ["div.", "rem.", "/]", "%]"].iter().any(|name| tree.contains(name));
        let faults = |tree: &str| divides(tree) && is_zero(if tree.contains("[:") { a } else { b });
        let wanted = |tree: &str| !faults(tree) && (tree.contains("(b ") || *b == values[0]);
        cases.extend((0..trees.len()).filter(|&number| wanted(&trees[number])).map(|number| (number, a, b)));
    }
    let results: String = (0..cases.len()).map(|case| format!("(r{case} ")).collect();
    write!(text, "@main = {results}*{}", ")".repeat(cases.len())).unwrap();
    // The last call runs first.
    for (case, (number, a, b)) in cases.iter().enumerate().rev() {
        writeln!(text, " & @f{number} ~ ({a} ({b} r{case}))").unwrap();
    }
    let (expected, by_rules) = reduce(&text, &Settings { blocks_only: true, ..on_threads(1) }).unwrap();
    let (found, native) = reduce(&text, &in_native_code(8 * trees.len() as u64, on_threads(1))).unwrap();
    for ((found, expected), (number, a, b)) in found.split(' ').zip(expected.split(' ')).zip(cases) {
        assert_eq!(found, expected, "{a} ~ {} with {b}", trees[number]);
    }
    assert_eq!((native.is_native, native.interactions, native.leaked_nodes), (true, by_rules.interactions, 0));
}

fn typed_trees(ty: &str, unary: &str, binary: &str) -> Vec<String> {
    let unary = unary.split(' ').map(|op| format!("${op}.{ty}(r)"));
    let binary = binary.split(' ').map(|op| format!("${op}.{ty}(b r)"));
    let casts = ["bool", "i8", "i32", "u32", "i64", "u64", "f32", "f64"].map(|to| format!("$cast.{ty}.{to}(r)"));
    unary.chain(binary).chain(casts).collect()
}

#[test]
fn integers_agree_with_the_rules() {
    for (ty, least, most) in INTEGERS {
        let values = [3, 0, 1, -1, -7, 33, 64, least, most, (1 << 55) - 1, 1 << 55];
        let values = values.iter().filter(|value| (least..=most).contains(value)).map(|value| format!("{value}_{ty}"));
        let mut trees = typed_trees(ty, "neg not abs", &format!("{ARITHMETIC} shl shr and or xor"));
        trees.extend(["index", "bound", "divisor"].map(|check| format!("$check.{check}(b r)")));
        trees.push(format!("$select(b 5_{ty} r)"));
        compare(&trees, &values.collect::<Vec<_>>());
    }
}

#[test]
fn reals_agree_with_the_rules() {
    for (ty, bits) in [("f32", "i32"), ("f64", "i64")] {
        let binary = format!("{ARITHMETIC} minimum maximum");
        let mut trees = typed_trees(ty, "neg abs sqrt floor ceil round irregular", &binary);
        trees.extend([format!("$fma.{ty}(b -0.3_{ty} r)"), format!("$bits.{ty}.{bits}(r)")]);
        compare(&trees, &REALS.map(|value| format!("{value}_{ty}")));
    }
}

#[test]
fn small_numbers_agree_with_the_rules() {
    let trees = |more: &str| -> Vec<_> {
        let symbols = "+ - :- * / :/ % :% = ! < > & | ^".split(' ').chain(more.split_whitespace());
        symbols.map(|symbol| format!("$([{symbol}] $(b r))")).collect()
    };
    let values = |list: &str| list.split(' ').map(str::to_owned).collect::<Vec<_>>();
    compare(&trees("<< :<< >> :>>"), &values("3 0 1 23 24 33 8388608 16777215"));
    compare(&trees(""), &values("+3 +0 -1 -7 +8388607 -8388608"));
    compare(&trees("<< >>"), &REALS.map(str::to_owned));
}

#[test]
fn trees_pass_between_tasks_in_native_code() {
    let text = with_main("recursion.hvm", "r & @tree ~ (12 (0 a)) & @mirror ~ (12 (a b)) & @total ~ (12 (b r))");
    let count = reduce(&text, &Settings { blocks_only: true, ..on_threads(1) }).unwrap().1.interactions;
    for (watched, settings) in [(0, on_threads(1)), (500, in_tasks(2, 100)), (5000, in_tasks(7, 300))] {
        let (result, outcome) = reduce(&text, &in_native_code(watched, settings)).unwrap();
        assert_eq!(result, (0..1 << 12).sum::<u32>().to_string());
        assert_eq!((outcome.is_native, outcome.interactions, outcome.leaked_nodes), (true, count, 0));
    }
}

#[test]
fn faults_and_limits_end_native_code() {
    let fault = |definition: &str, limits: Settings| {
        reduce(&format!("@main = r & @f ~ (900 r) @f = {definition}"), &in_native_code(100, limits)).unwrap_err()
    };
    let dividing = "({$([/7] *) $([:-1] n)} r) & @f ~ (n r)";
    assert_eq!(fault(dividing, on_threads(1)), "division by zero");
    let few = Settings { max_interactions: Some(100_000), ..on_threads(1) };
    assert!(fault("(a b) & @f ~ (a b)", few).contains("more than 100000 interactions"));
    for growing in ["(a (1 b)) & @f ~ (a b)", "(* *) & @f ~ (1 2) & @f ~ (1 2)"] {
        assert!(fault(growing, Settings { max_memory: Some(1 << 20), ..on_threads(1) }).starts_with("out of memory"));
    }
}
