//! Saturation and noise, in the search and in the simulator.

use serde_json::{Value, json};

use super::{aptc, assert_fails, cpa_with, json, solve};

const GAUSS: &str = "--filter [[1,2,1],[2,4,2],[1,2,1]] --divisor 16 --isa scamp5-basic";
/// As release 0.1.0 wrote it. It adds up first, and so holds 16 times its input.
const OLD_LISTING: &str = "/* in: A; out: A */\nscamp5_kernel_begin();\n\
    movx(B, A, east);\nadd(A, A, B);\nmovx(B, A, west);\nadd(A, A, B);\n\
    movx(B, A, north);\nadd(A, A, B);\nmovx(B, A, south);\nadd(A, A, B);\n\
    divq(B, A);\ndivq(A, B);\ndivq(B, A);\ndivq(A, B);\nscamp5_kernel_end();\n/* ops: 12, optimal */\n";

/// Gives the answer, the messages, and the inner pixels of the result for a flat picture.
fn on_flat(level: u32, program: &str, options: &str) -> (Value, String, Vec<f64>) {
    let scratch = tempfile::tempdir().unwrap();
    let row = vec![level.to_string(); 64].join(",");
    std::fs::write(scratch.path().join("in.csv"), format!("{row}\n").repeat(64)).unwrap();
    std::fs::write(scratch.path().join("own.cpa"), program).unwrap();
    let own = if program.is_empty() { "--nodes 300000" } else { "--program own.cpa" };
    let outcome = aptc(scratch.path(), &format!("cpa {options} {own} --json --image in.csv --result out.csv"), &[]);
    let (messages, answer) = (outcome.stderr.clone(), json(outcome));
    let table = std::fs::read_to_string(scratch.path().join("out.csv")).unwrap();
    let inner = table.lines().skip(4).take(56).flat_map(|row| row.split(',').skip(4).take(56));
    (answer, messages, inner.map(|pixel| pixel.parse().unwrap()).collect())
}

#[test]
fn a_gaussian_never_exceeds_its_input() {
    let (answer, _, pixels) = on_flat(100, "", GAUSS);
    assert_eq!((&answer["length"], &answer["peak_gain"], pixels[0]), (&json!(12), &json!(1.0), 100.0));
}

#[test]
fn an_old_listing_opens_and_its_overflow_is_reported() {
    let (answer, messages, pixels) = on_flat(100, OLD_LISTING, GAUSS);
    assert_eq!((&answer["peak_gain"], &answer["optimal"], pixels[0]), (&json!(16.0), &json!(false), 127.0 / 16.0));
    assert!(messages.contains("own.cpa: line 4, column 1: `add(A, A, B)` may reach 254.0"), "{messages}");
    assert!(messages.contains("line 4, column 1: `add(A, A, B)` saturates at"), "{messages}");
    for (level, option) in [(100, "--ignore-range"), (7, "--input-range -7:7")] {
        let (answer, messages, pixels) = on_flat(level, OLD_LISTING, &format!("{GAUSS} {option}"));
        assert_eq!((&answer["overflow"], &*messages, pixels[0]), (&Value::Null, "", level.into()));
    }
}

#[test]
fn a_result_that_cannot_fit_gets_a_safe_range() {
    let answer = solve("[[1,2,1]]", "--nodes 100000");
    assert_eq!((&answer["peak_gain"], &answer["safe_input_range"]), (&json!(4.0), &json!([-31.7, 31.7])));
    let (_, messages, pixels) = on_flat(200, "", "--filter [[1,2,1]]");
    assert!(messages.contains("loaded times 1/8") && pixels[0] == 800.0, "{messages}");
    let (_, messages, pixels) = on_flat(100, "", "--filter [[1,2,1]] --input-range 0:100");
    assert!(messages.contains("saturates at") && pixels[0] == 127.0, "{messages}");
}

#[test]
fn a_range_must_make_sense() {
    for options in ["--input-range 5:5", "--input-range 0:inf", "--input-range 255", "--input-range 0:1 --isa asp"] {
        assert_fails(cpa_with(&[], &format!("--filter [1] {options}")), 2, "--input-range");
    }
}

#[test]
fn the_least_noisy_of_the_shortest_wins() {
    // With room to add first, the halving also halves the noise of the move and the addition: 2/4 + 2/4 + 2 steps.
    // Without, its own noise comes through twice: 2 * 2 + 2 + 2 steps.
    for (range, steps) in [("-60:60", 3.0_f64), ("-127:127", 8.0)] {
        let answer = solve("[[0,0.5,0.5]]", &format!("--isa scamp5-basic --nodes 1000000 --input-range {range}"));
        assert_eq!((&answer["length"], &answer["least_noisy"]), (&json!(3), &json!(true)));
        assert!((answer["noise"][0].as_f64().unwrap() - 0.635 * steps.sqrt()).abs() < 1e-9, "{answer}");
    }
}

#[test]
fn simulated_noise_is_as_large_as_reported() {
    let (answer, _, pixels) = on_flat(5, OLD_LISTING, &format!("{GAUSS} --noise"));
    let measured = (pixels.iter().map(|pixel| (pixel - 5.0).powi(2)).sum::<f64>() / pixels.len() as f64).sqrt();
    assert!((measured / answer["noise"][0].as_f64().unwrap() - 1.0).abs() < 0.05, "{measured} {answer}");
}

#[test]
fn the_flag_and_the_digital_registers_in_programs_written_by_hand() {
    let check = |program: &str| {
        let source = "m { seq f(Float[h, w] p) : Float[h, w] { return max(p, 0) } }";
        cpa_with(&[("m.apt", source), ("own", program)], "m.apt --program own --json")
    };
    for program in [
        "neg(B, A); where(B); res(A); all();",
        "where(A); NOT(RF, FLAG); WHERE(R0); res(A); ALL();",
        "where(A); MOV(S0, FLAG); all(); SET(R6); AND(R7, R5, R6); NOT(R7); WHERE(R7); scamp5_in(A, 0); all();",
    ] {
        assert_eq!(json(check(program))["overflow"], Value::Null, "{program}");
    }
    assert!(json(check("abs(B, A); add(B, B, A); div(A, C, B);"))["overflow"].as_str().unwrap().contains("254.0"));
    for (program, message) in [
        ("abs(B, A); mov(A, B);", "on a test picture, A gives"),
        ("where(A); mov(B, A); all(); mov(A, B);", "A gives NaN"),
        ("abs(A, A);", "on the bus twice"),
        ("where(A); movx(B, A, east);", "call `all()` first"),
        ("WHERE(R5);", "R5 is unwritten"),
        ("SET(R13);", "no digital register `R13`"),
        ("scamp5_in(B, 128);", "from -128 to 127"),
        ("/* result scale: 1/3 */", "no power of two"),
    ] {
        assert_fails(check(program), 1, message);
    }
}
