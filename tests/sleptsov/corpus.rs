//! Nets that other tools have made, in the folder that `APTC_NETS` names. docs/sleptsov.md describes that folder.

use std::path::{Path, PathBuf};

use aptc_sleptsov::BigInt;
use aptc_sleptsov::formats::{Format, Hierarchy, Timing};
use aptc_test_macros::test_with;
use serde_json::{Map, Value};

use crate::formats::runnable;
use crate::support::process;
use crate::{drop_in, path_in};

const LIBRARY: &str = "Compiler-and-Linker-of-Sleptsov-net-Program";

struct Row {
    file: String,
    steps: Option<u64>,
    marking: Map<String, Value>,
    halts: bool,
}

fn corpus() -> (PathBuf, Vec<Row>) {
    let folder = path_in("APTC_NETS");
    let row = |line: &str| {
        let [file, steps, marking, how] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let entry = |(place, tokens): (&str, &str)| (place.to_owned(), tokens.parse::<u64>().unwrap().into());
        let marking = marking.split_whitespace().map(|pair| entry(pair.split_once('=').unwrap())).collect();
        Row { file: file.into(), steps: steps.parse().ok(), marking, halts: !how.contains("step-limit") }
    };
    let rows: Vec<_> = std::fs::read_to_string(folder.join("expected.tsv")).unwrap().lines().skip(1).map(row).collect();
    assert!(!rows.is_empty());
    (folder, rows)
}

fn check(folder: &Path, row: &Row, options: [&str; 2]) {
    let mut command = process::aptc(folder);
    command.args(["sn", "run", &row.file, "-I", LIBRARY, "--json"]).args(options);
    command.args(row.steps.filter(|_| !row.halts).map(|steps| format!("--max-steps={steps}")));
    let run: Value = serde_json::from_str(&process::run(&mut command).unwrap().success().unwrap()).unwrap();
    assert_eq!(run["halted"], row.halts, "{} {options:?}", row.file);
    assert!(row.steps.is_none_or(|steps| run["steps"] == steps), "{} {options:?}: {}", row.file, run["steps"]);
    assert_eq!(run["marking"].as_object(), Some(&row.marking), "{} {options:?}", row.file);
}

fn is_long(row: &Row) -> bool {
    row.steps > Some(100_000)
}

#[test_with(APTC_NETS)]
fn every_row_holds_on_the_cpu() {
    let (folder, rows) = corpus();
    for row in &rows {
        let engines =
            ["auto", "accelerator", "interpreter", "graph"].into_iter().chain(is_long(row).then_some("native"));
        engines.for_each(|engine| check(&folder, row, ["--engine", engine]));
    }
}

/// The net dN squares 2 N times. To square m takes m rounds of 3m + 2 steps and a test for zero of the level below, and
/// one more such test. A level's own test takes as long as its squaring, and m² + 3 steps more.
#[test_with(APTC_NETS)]
fn the_double_exponents_run_to_their_end() {
    let (mut test, mut number, mut steps) = (BigInt::from(7), BigInt::from(2), BigInt::ZERO);
    for level in 1..=8 {
        let squaring: BigInt = &number * (3 * &number + 2 + &test) + &test - 1;
        number = number.pow(2);
        (test, steps) = (&number + 3 + &squaring, steps + squaring);
        if level >= 5 {
            let mut command = process::aptc(&path_in("APTC_NETS"));
            let outcome = process::run(command.args(["sn", "run", &format!("SNCtools/mcc/d{level}.lsn.mcc")]));
            let printed = outcome.unwrap().success().unwrap();
            assert!(
                printed.starts_with(&format!("halted after {steps} steps\n"))
                    && printed.ends_with(&format!("={number}\n")),
                "{printed}"
            );
        }
    }
}

#[test_with(APTC_NETS)]
fn the_short_rows_hold_in_the_simulator() {
    let (folder, rows) = corpus();
    rows.iter().filter(|row| !is_long(row)).for_each(|row| check(&folder, row, ["--device", "sim"]));
}

#[test_with(APTC_NETS)]
#[ignore = "takes minutes"]
fn the_long_rows_hold_in_the_simulator() {
    let (folder, rows) = corpus();
    rows.iter().filter(|row| is_long(row)).for_each(|row| check(&folder, row, ["--device", "sim"]));
}

#[test_with(APTC_NETS)]
fn every_net_round_trips() {
    let (folder, rows) = corpus();
    for path in rows.iter().map(|row| folder.join(&row.file)) {
        let format = Format::of(&path).unwrap();
        let model = Hierarchy::load(&path, format, &[folder.join(LIBRARY)], Timing::Refuse).unwrap().link();
        let dense = (model.net.transitions.len() < 2000).then_some(Format::Msn);
        for format in [Format::Mcc, Format::Lsn, Format::Net, Format::Pnml].into_iter().chain(dense) {
            let again = format.read(format.write(&model).unwrap().as_bytes()).unwrap();
            assert!(runnable(again) == runnable(model.clone()), "{} as {format:?}", path.display());
        }
    }
}

#[test_with(APTC_NETS)]
fn the_converter_writes_the_files_of_the_other() {
    let (folder, _) = corpus();
    for name in ["add", "d3", "d4"] {
        let read = |file: String| std::fs::read_to_string(folder.join("SN-VM-GPU").join(file)).unwrap();
        let converted = drop_in::tool("msn-to-mcc", "", read(format!("MSN/{name}.msn")));
        assert_eq!(converted, (0, read(format!("{name}.mcc")).replace('\r', "")), "{name}");
    }
}
