//! Optima against a search that tries every instruction on every register, and knows no shortcut.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::optimum;

/// The weights by offset, in sixty-fourths.
pub type Filter = BTreeMap<(i8, i8), i32>;

pub const UNIT: i32 = 64;
const NEIGHBOURS: [(i8, i8); 4] = [(1, 0), (-1, 0), (0, 1), (0, -1)];

fn sum(parts: &[(&Filter, (i8, i8), i32)]) -> Filter {
    let mut sum = Filter::new();
    for &(filter, (east, north), sign) in parts {
        filter.iter().for_each(|(&(x, y), weight)| *sum.entry((x + east, y + north)).or_default() += sign * weight);
    }
    sum.retain(|_, weight| *weight != 0);
    sum
}

fn norm(filter: &Filter) -> i32 {
    filter.values().map(|weight| weight.abs()).sum()
}

/// `None` may not be read.
type Registers = Vec<Option<Filter>>;

fn successors(isa: &str, registers: &Registers, mut visit: impl FnMut(Registers)) {
    let (is_asp, is_full, here) = (isa == "asp", isa == "scamp5", (0, 0));
    let twice = NEIGHBOURS.iter().flat_map(|p| NEIGHBOURS.map(|q| (p.0 + q.0, p.1 + q.1)));
    let far: BTreeSet<_> = if is_full { twice.chain(NEIGHBOURS).collect() } else { [here].into() };
    let moves: BTreeSet<_> = far.iter().copied().chain(NEIGHBOURS).filter(|&by| !is_asp || by != here).collect();
    let readable = || registers.iter().enumerate().filter_map(|(number, filter)| Some((number, filter.as_ref()?)));
    for d in 0..registers.len() {
        let mut write = |filter: Filter, spoilt: &[usize]| {
            let mut next = registers.clone();
            spoilt.iter().for_each(|&register| next[register] = None);
            next[d] = Some(filter);
            visit(next);
        };
        if !is_asp {
            write(Filter::new(), &[]);
        }
        for (a, first) in readable() {
            moves.iter().for_each(|&by| write(sum(&[(first, by, 1)]), &[]));
            let half = || first.iter().map(|(&at, weight)| (at, weight / 2)).collect();
            if !is_asp && d != a {
                write(sum(&[(first, here, -1)]), &[]);
            }
            if isa == "scamp5-basic" && d != a {
                write(half(), &[]);
            }
            // Each form of `div` spoils two registers other than d.
            for (t, u) in (0..registers.len()).flat_map(|t| (0..t).map(move |u| (t, u))) {
                if is_full && t != d && u != d {
                    write(half(), &[t, u]);
                }
            }
            for (b, second) in readable() {
                for &by in &far {
                    if is_asp || a != b {
                        write(sum(&[(first, by, 1), (second, by, 1)]), &[]);
                    }
                    if is_asp || d != b {
                        write(sum(&[(first, by, 1), (second, here, -1)]), &[]);
                    }
                }
                for (_, third) in readable().filter(|&(c, _)| is_full && a < b && b < c) {
                    write(sum(&[(first, here, 1), (second, here, 1), (third, here, 1)]), &[]);
                }
            }
        }
    }
}

/// For each length, the contents of the first `results` registers that no shorter program gives.
/// In no register do the sizes of the weights add up to more than `gain`.
pub fn by_cost(isa: &str, registers: usize, results: usize, longest: usize, gain: i32) -> Vec<Vec<Vec<Filter>>> {
    let mut start = vec![(isa == "asp").then(Filter::new); registers];
    start[0] = Some([((0, 0), UNIT)].into());
    let (mut seen, mut made) = (FxHashSet::from_iter([start.clone()]), FxHashSet::default());
    let mut note = |state: &Registers, level: &mut Vec<_>| {
        let filters: Option<Vec<_>> = state[..results].iter().cloned().collect();
        level.extend(filters.filter(|filters| made.insert(filters.clone())));
    };
    let mut levels = vec![Vec::new(); longest + 1];
    note(&start, &mut levels[0]);
    let mut frontier = vec![start];
    for (length, level) in levels.iter_mut().enumerate().skip(1) {
        for state in std::mem::take(&mut frontier) {
            successors(isa, &state, |next| {
                if next.iter().flatten().any(|filter| norm(filter) > gain.saturating_mul(UNIT)) {
                    return;
                }
                note(&next, level);
                if length < longest && seen.insert(next.clone()) {
                    frontier.push(next);
                }
            });
        }
    }
    levels
}

fn to_json(filters: &[Filter]) -> String {
    let rows = |filter: &Filter| -> Vec<Vec<f64>> {
        let weight = |x, y| f64::from(filter.get(&(x, y)).copied().unwrap_or(0)) / f64::from(UNIT);
        (-8..=8).rev().map(|y| (-8..=8).map(|x| weight(x, y)).collect()).collect()
    };
    serde_json::to_string(&["A", "B"].into_iter().zip(filters.iter().map(rows)).collect::<BTreeMap<_, _>>()).unwrap()
}

fn compare(isa: &str, registers: usize, results: usize, longest: usize) -> Vec<usize> {
    let (mut random, levels) = (fastrand::Rng::with_seed(8), by_cost(isa, registers, results, longest, i32::MAX));
    for (length, level) in levels.iter().enumerate() {
        for goal in random.choose_multiple(level, if length == longest { 16 } else { 4 }) {
            let found = optimum(&to_json(goal), &format!("--isa {isa} --registers {registers} --ignore-range"));
            assert_eq!(found, length as u64, "{isa} with {registers} registers: {goal:?}");
        }
    }
    (1..=longest).map(|length| levels[..=length].iter().map(Vec::len).sum()).collect()
}

#[test]
fn answer_set_instructions() {
    // How many filters cost at most 1, 2, ..: these counts come from another search, and so check the one here.
    assert_eq!(compare("asp", 2, 1, 5), [8, 39, 202, 1139, 6771]);
    assert_eq!(compare("asp", 3, 1, 4), [8, 39, 202, 1139]);
    compare("asp", 2, 2, 4);
}

#[test]
fn basic_macros() {
    compare("scamp5-basic", 2, 1, 5);
    compare("scamp5-basic", 2, 2, 4);
    compare("scamp5-basic", 3, 2, 3);
}

#[test]
fn all_macros() {
    compare("scamp5", 2, 1, 3);
    compare("scamp5", 2, 2, 3);
    compare("scamp5", 3, 1, 3);
}

#[test]
fn optima_among_the_programs_that_keep_the_range() {
    let (mut random, levels) = (fastrand::Rng::with_seed(8), by_cost("scamp5-basic", 2, 1, 5, 1));
    for (length, level) in levels.iter().enumerate().skip(3) {
        for goal in random.choose_multiple(level, 5) {
            let answer = super::solve(&to_json(goal), "--isa scamp5-basic --registers 2 --nodes 1000000");
            assert!(answer["length"] == length && answer["optimal"] == true, "{goal:?}: {answer}");
            assert_eq!(answer["peak_gain"], 1.0);
        }
    }
}
