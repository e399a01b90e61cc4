//! The four spellings of each benchmark in `benches/spellings` get the same plan and give the same result.

use std::path::PathBuf;

use super::support::process::{aptc, run};
use super::support::repository;

const THREADS: &str = "on all threads";
const LANES: &str = "vectorised";
const TIME_TILES: &str = "tiled in time:";

fn folder() -> PathBuf {
    repository().join("benches/spellings")
}

/// The name of each function that starts with `as_`, with what `explain` says if it is the only one that is exported.
fn explanations(program: &str) -> Vec<(String, String)> {
    let source = std::fs::read_to_string(folder().join(format!("{program}.apt"))).unwrap();
    let functions = source.split_once("    seq main(").unwrap().0.replace("include \"support/timing\"", "");
    let names = functions.split("seq as_").skip(1).map(|rest| rest.split_once('(').unwrap().0);
    let explain = |name: &str| {
        let exported = functions.replace(&format!("seq as_{name}("), &format!("export seq as_{name}("));
        (name.to_owned(), super::explain(&format!("{exported}}}")))
    };
    names.map(explain).collect()
}

/// `in_order` names a spelling that cannot have the plan, since a loop adds up reals in their order.
fn check(program: &str, sizes: &str, plan: &[&str], in_order: Option<&str>) {
    let explanations = explanations(program);
    assert_eq!(explanations.len(), 4);
    for (name, text) in explanations.iter().filter(|(name, _)| Some(&**name) != in_order) {
        let says = |words: &&str| text.lines().any(|line| line.contains(words) && !line.trim().starts_with("not "));
        assert!(plan.iter().all(says) && !text.contains("a temporary of shape ?x?"), "{program} as {name}:\n{text}");
    }
    let checksums = |flags: &[&str]| {
        let mut command = aptc(&folder());
        command.args(["run", &format!("{program}.apt")]).args(flags).arg("--").args(sizes.split(' '));
        let output = run(&mut command).unwrap().success().unwrap();
        Vec::from_iter(output.lines().take(4).map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()))
    };
    let (expected, found) = (checksums(&["--target", "interp"])[0], checksums(&["--threads", "3"]));
    assert!(found.len() == 4 && found.iter().all(|own| (own / expected - 1.0).abs() < 1e-4), "{program}: {found:?}");
}

#[test]
fn maps_and_reductions() {
    for program in ["triad", "dot", "chain", "softmax", "black_scholes", "histogram"] {
        check(program, "2003", &[THREADS, LANES], None);
    }
    check("prefix_sum", "2503", &[THREADS], Some("loops"));
    check("nbody", "37", &[THREADS, LANES], None);
    check("kmeans", "203 25 7", &[THREADS, LANES], None);
    check("matmul", "23", &[THREADS, "blocked like a matrix product"], None);
}

#[test]
fn stencils() {
    check("stencil_step", "41", &[THREADS, LANES], None);
    check("harris", "27", &[THREADS, LANES, "fused by tiles"], None);
    for (program, sizes) in [("jacobi_2d", "21 4"), ("heat_3d", "5 4"), ("pathfinder", "301 9")] {
        check(program, sizes, &[THREADS, LANES, TIME_TILES], None);
    }
}
