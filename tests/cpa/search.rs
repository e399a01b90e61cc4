//! Lengths, proofs, budgets and registers.

use std::io::{BufRead as _, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use super::support::{process, repository};
use super::{assert_fails, cpa_with, optimum, solve};

const BOX2: &str = "[[0,1,1],[0,1,1],[0,0,0]]";
const BOX3: &str = "[[1,1,1],[1,1,1],[1,1,1]]";
const BOX5: &str = "[[1,1,1,1,1],[1,1,1,1,1],[1,1,1,1,1],[1,1,1,1,1],[1,1,1,1,1]]";
const SOBEL: &str = "[[1,0,-1],[2,0,-2],[1,0,-1]]";
const UNSIGNED_SOBEL: &str = "[[1,0,1],[2,0,2],[1,0,1]]";
const LAPLACE: &str = "[[0,1,0],[1,-4,1],[0,1,0]]";
const BINOMIAL: &str = "[[1,2,1],[2,4,2],[1,2,1]]";
const GAUSS3: &str = r#"{"depth":-4,"array":[[1,2,1],[2,4,2],[1,2,1]]}"#;
const GAUSS5: &str = r#"{"depth":-6,"array":[[0,1,2,1,0],[1,4,6,4,1],[2,6,10,6,2],[1,4,6,4,1],[0,1,2,1,0]]}"#;
const ANALOG_NET: &str = r#"{"A":{"depth":-2,"array":[[0,0,0],[-3,1,0],[-3,0,2]]},
    "B":{"depth":-2,"array":[[-4,-1,1],[-1,2,0],[1,1,0]]},"C":{"depth":-2,"array":[[-1,2,0],[-1,1,-3],[0,-3,0]]}}"#;

/// The lengths were proven by another exact search.
fn assert_optima(registers: usize, laplace: u64) {
    let known = [(BOX2, 4), (BOX3, 8), (BOX5, 14), (SOBEL, 7), (UNSIGNED_SOBEL, 7), (LAPLACE, laplace), (BINOMIAL, 8)];
    for (filter, length) in known.into_iter().chain([("[[-1,0,-3,0,0,0,0]]", 7)]) {
        assert_eq!(optimum(filter, &format!("--isa asp --registers {registers}")), length, "{filter}");
    }
}

#[test]
fn known_optima_with_two_registers() {
    assert_optima(2, 10);
}

#[test]
fn known_optima_with_three_registers() {
    assert_optima(3, 9);
}

#[test]
fn a_small_budget_matches_the_best_that_cain_finds() {
    let both = format!(r#"{{"A":{GAUSS5},"B":{GAUSS3}}}"#);
    let cain =
        [(BOX5, 8, 21), (LAPLACE, 7, 9), (GAUSS3, 10, 12), (GAUSS5, 20, 32), (&both, 26, 40), (ANALOG_NET, 21, 31)];
    for (filter, all, basic) in cain {
        for (isa, most) in [("scamp5", all), ("scamp5-basic", basic)] {
            let nodes = if filter == ANALOG_NET { 6_000_000 } else { 1_000_000 };
            let answer = solve(filter, &format!("--isa {isa} --ignore-range --nodes {nodes}"));
            assert!(answer["length"].as_u64().unwrap() <= most, "{isa} {filter}: {answer}");
        }
    }
}

#[test]
fn a_budget_of_nodes_fixes_the_program() {
    let files = [("net.json", ANALOG_NET)];
    let [one, three] = [1, 3].map(|it| cpa_with(&files, &format!("net.json --nodes 300000 --threads {it}")).success());
    assert_eq!(one.unwrap(), three.unwrap());
}

#[test]
fn without_time_there_is_a_program_but_no_proof() {
    let answer = solve(GAUSS5, "--time-limit 0");
    assert_eq!(answer["optimal"], false);
    assert!(answer["lower_bound"].as_u64() < answer["length"].as_u64());
    assert_eq!(answer["length"], answer["instructions"].as_array().unwrap().len());
    let text = cpa_with(&[], &format!("--filter {GAUSS5} --time-limit 0")).success().unwrap();
    assert!(text.contains("lower bound") && !text.contains("optimal"), "{text}");
}

#[test]
fn progress_is_shown_and_an_interrupt_gives_the_best_so_far() {
    let mut command = process::aptc(repository());
    command.args(["cpa", "--filter", ANALOG_NET, "--time-limit", "200", "--threads", "1"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(progress.next().unwrap().unwrap().contains(" instructions, lower bound "));
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert!(String::from_utf8(output.stdout).unwrap().contains("scamp5_kernel_end();"));
}

#[test]
fn too_few_registers_are_an_error() {
    for (words, why) in [
        ("--filter [[1,1]] --isa asp --registers 1", "a sum or a difference takes two"),
        ("--filter [[0.5]] --registers 2", "halving takes three"),
        ("--filter [[0.5]] --registers 1 --isa scamp5-basic", "halving takes two"),
        ("--filter [[1]] --registers 0", "the inputs and results take 1"),
        (r#"--filter {"A":[1],"B":[2],"C":[3]} --registers 2"#, "the inputs and results take 3"),
    ] {
        assert_fails(cpa_with(&[], words), 1, &format!("too few registers: {why}"));
    }
    assert_eq!(optimum("[[0,0,4]]", "--isa asp --registers 1"), 3);
    assert_eq!(optimum(BOX2, "--isa asp --registers 1000000000"), 4);
}

/// The simulator checks each program before it is printed, so a wrong one would end in a crash.
#[test]
fn any_filter_gets_a_program_with_the_registers_that_are_said_to_be_enough() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..60 {
        let isa = ["asp", "scamp5-basic", "scamp5"][round % 3];
        let (size, channels, kernels) = (random.usize(1..=4), random.usize(1..=2), random.usize(1..=3));
        let (greatest, unit) = ([1, 4, 300][random.usize(..3)], if isa == "asp" { 1 } else { 1 << random.u8(..5) });
        let mut weight = || f64::from(random.i32(-greatest..=greatest) * random.i32(0..=1)) / f64::from(unit);
        let mut entry = || (0..channels).map(|_| weight()).collect::<Vec<_>>();
        let mut kernel = || json!((0..size).map(|_| (0..size).map(|_| entry()).collect()).collect::<Vec<Vec<_>>>());
        let filter = serde_json::Value::from_iter(["B", "A", "C"][..kernels].iter().map(|&name| (name, kernel())));
        let run =
            |registers| cpa_with(&[], &format!("--filter {filter} --isa {isa} --registers {registers} --nodes 20000"));
        let tight = run(kernels.max(2) + round % 2);
        if tight.status != 0 {
            assert_fails(tight, 1, "too few registers");
            run(channels + kernels + 1).success().unwrap();
        } else {
            assert!(!tight.stderr.contains("saturates"), "{}", tight.stderr);
        }
    }
}
