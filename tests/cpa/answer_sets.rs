//! Optima against clingo, which solves `encoding.lp` for the same facts. `APTC_PYTHON` names a Python that has it.

use std::fmt::Write as _;
use std::process::Command;

use aptc_test_macros::test_with;

use super::breadth_first::{Filter, UNIT, by_cost};
use super::support::{path_in, process, repository};
use super::{cpa_with, json};

const LONGEST: usize = 4;

fn facts(goal: &Filter, registers: &str) -> String {
    let mut facts = format!("reg({registers}). init_reg(a). init_count(1). moves({LONGEST}).\n");
    goal.iter().for_each(|((x, y), weight)| writeln!(facts, "goal_in({x},{y},{},a).", weight / UNIT).unwrap());
    facts
}

/// A shortest program, if there is one within `LONGEST`.
fn clingo(python: &std::path::Path, facts: &str) -> Option<Vec<String>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, facts).unwrap();
    let mut command = Command::new(python);
    command.args(["-m", "clingo", "--outf=2", "--quiet=1"]).arg(repository().join("tests/cpa/encoding.lp"));
    let outcome = process::run(command.arg(file.path())).unwrap();
    let report: serde_json::Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    (report["Result"] != "UNSATISFIABLE").then(|| {
        assert_eq!(report["Result"], "OPTIMUM FOUND", "{}", outcome.stderr);
        serde_json::from_value(report["Call"][0]["Witnesses"][0]["Value"].clone()).unwrap()
    })
}

#[test_with(APTC_PYTHON)]
fn lengths_agree_with_clingo() {
    let python = path_in("APTC_PYTHON");
    let (mut random, levels) = (fastrand::Rng::with_seed(4), by_cost("asp", 2, 1, LONGEST, i32::MAX));
    let mut goals = Vec::new();
    for (level, count) in levels[2..].iter().zip([2, 3, 5]) {
        goals.extend(random.choose_multiple(level, count).into_iter().map(|goal| goal[0].clone()));
    }
    // An encoding that checks only the atoms of the goal takes the 2 x 2 box for the first two of these.
    let ones = |offsets: &[(i8, i8)]| offsets.iter().map(|&offset| (offset, UNIT)).collect();
    goals.extend([
        ones(&[(0, 0), (1, 0), (0, 1)]),
        ones(&[(1, 0), (0, 1), (1, 1)]),
        ones(&[(0, 0), (1, 0), (0, 1), (1, 1)]),
    ]);
    goals.push(ones(&[(0, 0), (1, 0), (2, 0), (0, 2)]));
    for (goal, registers) in goals.iter().zip(["a;b", "a;b;c"].into_iter().cycle()) {
        let facts = facts(goal, registers);
        let ours = json(cpa_with(&[("goal.lp", &facts)], "goal.lp --json"));
        assert_eq!(ours["optimal"], true);
        let Some(program) = clingo(&python, &facts) else {
            assert!(ours["length"].as_u64().unwrap() > LONGEST as u64, "{facts}");
            continue;
        };
        assert_eq!(ours["length"], program.len(), "{facts}");
        let files = [("goal.lp", &*facts), ("theirs", &program.join(" "))];
        cpa_with(&files, "goal.lp --program theirs").success().unwrap();
    }
}
