//! Rows, facts and Cain's configurations, and the rounding of weights.

use serde_json::{Value, json};

use super::{assert_fails, cpa_with, json};

/// The answer, with the atoms that each result ends with under the key `kernels`.
fn read(name: &str, text: &str, options: &str) -> Value {
    let mut answer = json(cpa_with(&[(name, text)], &format!("{name} --nodes 0 --json --trace {options}")));
    let last = answer["trace"].as_array().unwrap().last().unwrap();
    let results = answer["outputs"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
    answer["kernels"] = results.map(|name| (name, last[name].clone())).collect();
    answer
}

#[test]
fn rows_start_at_the_top_and_are_centred() {
    assert_eq!(read("f.json", "[[1,2],[3,4]]", "")["kernels"]["A"], "{(-1,0): 3, (0,0): 4, (-1,1): 1, (0,1): 2}");
    assert_eq!(read("f.JSON", "\u{feff}[1,\r\n0,-3]", "--divisor 4")["kernels"]["A"], "{(-1,0): 1/4, (1,0): -3/4}");
}

#[test]
fn facts_give_registers_goals_and_a_scale() {
    let text = "\u{feff}% two results\r\nreg(in;out;tmp). init_reg(in).\r\n%* init_count(1). *% init_count(2).\r\n\
                #const c = 4. goal_in(-1..1, 0, c, out). goal_in(0,1,-2,in). goal_in(5,5,0,in). #show move/4.";
    let answer = read("f.lp", text, "");
    assert_eq!(answer["kernels"], json!({"in": "{(0,1): -1}", "out": "{(-1,0): 2, (0,0): 2, (1,0): 2}"}));
    assert_eq!(answer["isa"], "asp");
    assert_eq!(read("f.lp", text, "--isa scamp5")["outputs"], json!(["IN", "OUT"]));
}

#[test]
fn facts_may_be_spread_over_files_with_the_encoding_among_them() {
    let (encoding, array) = (include_str!("encoding.lp"), "reg(a;b). init_reg(a). #const last = 1.");
    let (goal, joined) = ("goal_in(0..last,0..last,1,a).", format!("{encoding}\n:~ busy(T). [1@2,T]\n{array}"));
    let files = [
        ("enc.lp", encoding),
        ("array.lp", array),
        ("goal.lp", goal),
        ("joined.lp", &joined),
        ("rule.lp", ":- sub(_,_,_,_)."),
    ];
    for names in ["goal.lp array.lp enc.lp", "enc.lp goal.lp array.lp", "joined.lp goal.lp"] {
        assert_eq!(json(cpa_with(&files, &format!("{names} --json")))["length"], 4, "{names}");
    }
    assert_fails(cpa_with(&files, "joined.lp rule.lp goal.lp"), 1, "rule.lp: line 1, column 1: expected a fact");
    assert_fails(cpa_with(&files, "enc.lp array.lp"), 1, "array.lp: line 1, column 40: there is no `goal_in` fact");
    assert_fails(cpa_with(&files, "goal.lp other.json"), 2, "only .lp files");
}

#[test]
fn copies_of_the_input_are_used() {
    let text = "reg(a;b). init_reg(a;b). goal_in(0,0,1,a). goal_in(1,0,1,a;0,0,2,b). moves(2).";
    let outcome = cpa_with(&[("f.lp", text)], "f.lp --json");
    assert!(outcome.stderr.contains("asks for at most 2 instructions, but no program is that short"));
    assert_eq!(json(outcome)["length"], 3);
}

#[test]
fn a_configuration_gives_channels_registers_set_and_depth() {
    let text = r#"{"target": "scamp5", "mode": "analogue", "maxApproximationDepth": 2, "maxApproximationError": 0,
        "filter": {"E": {"array": [[[1, 0], [0, 2]]], "depth": -1, "scale": 3}, "C": [[0.3]]},
        "registerAllocator": {"availableRegisters": ["C", "D", "F"], "initialRegisters": ["D", "C"]},
        "pairGen": {"strategy": {"ops": "basic"}}, "runConfig": {"searchTime": 1}}"#;
    let answer = read("f.json", text, "");
    assert_eq!(answer["kernels"], json!({"C": "{D(0,0): 1/4}", "E": "{D(-1,0): 3/2, C(0,0): 3}"}));
    assert_eq!((&answer["isa"], &answer["depth"]), (&json!("scamp5-basic"), &json!(2)));
    assert!(!answer["instructions"].to_string().contains(['A', 'B']));
}

#[test]
fn weights_are_rounded_and_the_error_is_reported() {
    for (rows, options, atoms, error) in [
        ("[1,1,1]", "--divisor 3 --depth 4", "{(-1,0): 5/16, (0,0): 5/16, (1,0): 5/16}", 1.0 / 16.0),
        ("[0.1]", "", "{(0,0): 13/128}", 0.0015625),
        ("[0.1]", "--max-error 0.03", "{(0,0): 1/8}", 0.025),
        ("[0.375,-0.375,0]", "--depth 2", "{(-1,0): 1/2, (0,0): -1/4}", 0.25),
        ("[0.000244140625]", "", "{(0,0): 1/4096}", 0.0),
    ] {
        let answer = read("f.json", rows, options);
        assert_eq!(answer["kernels"]["A"], atoms);
        assert!((answer["error"].as_f64().unwrap() - error).abs() < 1e-12, "{answer}");
    }
    let outcome = cpa_with(&[], "--filter [0.3] --depth 2");
    let note = "the weights are rounded to multiples of 1/4, with a total error of 0.05000";
    assert!(outcome.stderr.contains(note) && outcome.stdout.contains(note), "{}", outcome.stderr);
    assert_fails(cpa_with(&[], "--filter [0.5] --isa asp"), 1, "cannot halve");
}

#[test]
fn bad_facts_are_located() {
    for (line, message) in [
        ("goal_in(0,0,1,c).", "line 2, column 1: there is no fact `reg(c).`"),
        ("goal_in(0,0,1,a). goal_in(0,0,2,a).", "line 2, column 19: the atom (0,0) is given twice"),
        ("goal_in(0,0,1,a) :- reg(a).", "line 2, column 18: expected `.` (only facts are read, not rules)"),
        ("goal_in(0,X,1,a).", "line 2, column 11: `X` is neither"),
        ("goal(0,0,1,a).", "this `goal` is none of"),
        ("init_count(1;2).", "`init_count` is given twice"),
        ("init_count(0).", "with C > 0"),
        ("goal_in(1..9999,1..9999,1,a).", "a file may have 100000 facts"),
        ("goal_in(65,0,1,a).", "may reach only 64 pixels"),
        ("goal_in(-20..20,-20..20,1,a).", "at most 1100 weights"),
        ("%* open", "a comment that is not closed"),
        ("é", "line 2, column 1: expected a fact, found `é`"),
        ("", "there is no `goal_in` fact"),
    ] {
        assert_fails(cpa_with(&[("f.lp", &format!("reg(a;b). init_reg(a).\r\n{line}"))], "f.lp"), 1, message);
    }
}

#[test]
fn bad_json_is_located() {
    for (text, message) in [
        ("[[1,2],\n[3,]]", "line 2 column 4"),
        ("[[1,2],[3]]", "`[1]` has length 1, but the first row has length 2"),
        (r#"{"filter":{"A":{"array":[[1,"2"]]}}}"#, r#"`filter.A.array[0][1]` must be a number, but is "2""#),
        ("[]", "the filter must be a list of rows"),
        ("[1e9]", "must lie within ±65536"),
        (r#"{"array":[1],"dpeth":2}"#, r#"has the key "dpeth""#),
        (r#"{"A); evil(":[1]}"#, "not a register's name"),
        (r#"{"NEWS":[1]}"#, "every macro overwrites NEWS"),
        (r#"{"b":[1],"B":[2]}"#, "name one register"),
        (r#"{"mode":"digital","filter":{"A":[1]}}"#, r#"`mode` must be "analogue""#),
        (r#"{"filter":{"A":[[[1,1]]]},"registerAllocator":{"initialRegisters":["A"]}}"#, "each of 2 channels"),
    ] {
        assert_fails(cpa_with(&[("f.json", text)], "f.json"), 1, message);
    }
    assert_fails(cpa_with(&[], "missing.json"), 1, "cannot read missing.json");
    assert_fails(cpa_with(&[], "--filter [1] --time-limit nan"), 2, "must be a number");
}
