//! The simulator, on programs written by hand.

use serde_json::json;

use super::support::process::Outcome;
use super::{assert_fails, cpa_with, json};

fn check(isa: &str, filter: &str, program: &str) -> Outcome {
    cpa_with(&[("program", program)], &format!("--isa {isa} --filter {filter} --program program --json --trace"))
}

#[test]
fn each_instruction_does_what_its_manual_says() {
    let start = "mov(B, A); movx(C, A, north); movx(D, A, west);";
    for (instruction, atoms) in [
        ("res(E, F);", "{}"),
        ("neg(E, C);", "{(0,1): -1}"),
        ("movx(E, A, east);", "{(1,0): 1}"),
        ("mov2x(E, A, south, east);", "{(1,-1): 1}"),
        ("add(E, A, B);", "{(0,0): 2}"),
        ("add(E, A, C, D);", "{(-1,0): 1, (0,0): 1, (0,1): 1}"),
        ("addx(E, A, C, east);", "{(1,0): 1, (1,1): 1}"),
        ("add2x(E, A, C, south, south);", "{(0,-2): 1, (0,-1): 1}"),
        ("sub(E, C, D);", "{(-1,0): -1, (0,1): 1}"),
        ("subx(E, C, east, C);", "{(0,1): -1, (1,1): 1}"),
        ("sub2x(E, A, west, north, D);", "{(-1,0): -1, (-1,1): 1}"),
        ("div(E, F, C);", "{(0,1): 1/2}"),
        ("div(E, F, B, C);", "{(0,1): 1/2}"),
        ("mov(E, D); diva(E, B, C);", "{(-1,0): 1/2}"),
    ] {
        let answer = json(check("scamp5", "[1]", &format!("{start} {instruction}")));
        assert_eq!(answer["trace"].as_array().unwrap().last().unwrap()["E"], atoms, "{instruction}");
    }
}

#[test]
fn facts_name_where_the_data_goes_and_run_in_the_order_of_their_steps() {
    let program = "add(a,a,b,5) null(3) move(b,a,left,4) add(a,a,b,2) move(b,a,down,1)";
    let answer = json(check("asp", "[[0,1,1],[0,1,1],[0,0,0]]", program));
    assert_eq!(answer["trace"][0], json!({"a": "{(0,0): 1}", "b": "{(0,1): 1}"}));
    assert_eq!(answer["trace"][2]["b"], "{(1,0): 1, (1,1): 1}");
    assert_eq!((&answer["length"], &answer["optimal"]), (&json!(4), &json!(true)));
    // The same program leaves an atom outside this goal.
    assert_fails(check("asp", "[[0,1,0],[0,1,1],[0,0,0]]", program), 1, "at the end, a holds");
}

#[test]
fn operand_rules_are_enforced() {
    let broken = "neg(B, B); add(C, A, A); add(D, A, B, A); sub(B, A, B); addx(C, B, B, east); add2x(C, A, A, east, east); \
                  subx(B, A, east, B); sub2x(A, A, east, east, A); div(A, B, A); div(C, C, A); div(C, D, D, A); \
                  div(C, D, A, A); diva(B, C, C); diva(B, B, C);";
    for instruction in broken.split_inclusive(';') {
        let outcome = check("scamp5", "[1]", &format!("mov(B, A);\n{}", instruction.trim()));
        assert!(outcome.stderr.contains("line 2, column 1"), "{}", outcome.stderr);
        assert_fails(outcome, 1, "on the bus twice");
    }
    assert_fails(check("scamp5-basic", "[0.5]", "divq(A, A);"), 1, "on the bus twice");
    assert_fails(check("scamp5", "[1]", "divq(B, A);"), 1, "has no `divq`");
    assert_fails(check("scamp5-basic", "[1]", "mov2x(B, A, east, east);"), 1, "has no `mov2x`");
    assert_fails(check("scamp5", "[1]", "mov(G, A);"), 1, "there is no register `G`");
    assert_fails(check("scamp5", "[1]", "movx(B, A, up);"), 1, "`up` is none of east");
    assert_fails(check("asp", "[1]", "add(b,a,a,1). add(c,a,a,1)."), 1, "step 1 has two instructions");
}

#[test]
fn scratch_and_unwritten_registers_are_poisoned() {
    for (program, register) in [
        ("add(A, A, B);", "B"),
        ("div(B, C, A);", "at the end, A"),
        ("mov(C, A); div(B, C, D, A); mov(A, C);", "C"),
        ("mov(B, A); diva(A, C, B); mov(A, B);", "B"),
    ] {
        assert_fails(check("scamp5", "[1]", program), 1, &format!("{register} is unwritten, or was scratch"));
    }
}

#[test]
fn listings_are_ready_to_paste_and_can_be_read_again() {
    let files = [("sum", "movx(B, A, east); add(A, A, B);")];
    let listing = cpa_with(&files, "--filter [0,1,1] --isa scamp5-basic --program sum --trace").success().unwrap();
    let expected = "/* in: A; out: A */\n/* input range: -127:127 */\n/* peak gain: 2; noise: 1.27 */\n\
                    /* a register may saturate unless the input is within -63.5:63.5 */\nscamp5_kernel_begin();\n\
                    movx(B, A, east);\n    /* A = {(0,0): 1} */\n    /* B = {(1,0): 1} */\n\
                    add(A, A, B);\n    /* A = {(0,0): 1, (1,0): 1} */\n    /* B = {(1,0): 1} */\n\
                    scamp5_kernel_end();\n/* ops: 2, optimal */\n";
    assert_eq!(listing, expected);
    check("scamp5-basic", "[0,1,1]", &listing).success().unwrap();
    let facts = cpa_with(&[], "--filter [[1],[0],[0]] --isa asp").success().unwrap();
    assert_eq!(facts, "% in: a; out: a\nmove(a,a,down,1).\n% ops: 1, optimal\n");
}
