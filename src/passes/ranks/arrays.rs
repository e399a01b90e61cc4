//! Decides which arrays may be split, and along which dimension. The others are replicated, and cost nothing extra.

use std::collections::{BTreeMap, HashSet};

use aptc_ranks::{Layout, Term};
use petgraph::unionfind::UnionFind;

use super::*;
use crate::analysis::{Formulas, shared_storage};

/// What a statement counts for beside one outside its loop.
const ROUNDS: f64 = 16.0;

/// A statement that all ranks get to together.
struct Site<'a> {
    stmt: &'a Stmt,
    function: &'a Function,
    weight: f64,
    /// The innermost loop around it has a large statement.
    is_in_steps: bool,
}

fn list<'a>(block: &'a Block, around: &Site<'a>, is_large: &impl Fn(&Stmt) -> bool, sites: &mut Vec<Site<'a>>) {
    for stmt in block {
        sites.push(Site { stmt, ..*around });
        let inner = match stmt.repeats() {
            _ if is_closed(stmt) => continue,
            true => Site { weight: around.weight * ROUNDS, is_in_steps: any_outer(stmt, is_large), ..*around },
            false => Site { ..*around },
        };
        stmt.blocks().into_iter().for_each(|block| list(block, &inner, is_large, sites));
    }
}

/// The large nests that use some arrays.
#[derive(Default)]
struct Votes {
    /// For a dimension along which their iterations move, counted from the last, since a row may be passed as an array.
    dimensions: BTreeMap<usize, f64>,
    in_chunks: f64,
    all: f64,
}

pub fn choose(program: &Program, functions: &[FunctionId], rules: &Rules) -> HashMap<DataId, Layout> {
    let (data, mut sites) = (&program.data, Vec::new());
    let is_large = |stmt: &Stmt| rules.is_large(stmt, data) || rules.calls_collective(stmt);
    for function in functions.iter().map(|&id| &program[id]) {
        let start = function.body.first().map(|stmt| Site { stmt, function, weight: 1.0, is_in_steps: false });
        start.inspect(|start| list(&function.body, start, &is_large, &mut sites));
    }
    let is_small = |array: DataId| !rules.splits_all && data[array].bytes().is_some_and(aptc_ranks::is_small_array);
    let mut classes = UnionFind::new(data.count());
    for &Site { stmt, function, .. } in
        sites.iter().filter(|own| own.stmt.callee().is_none() || rules.calls_collective(own.stmt))
    {
        let is_apart =
            |pair: &[DataId; 2]| matches!(stmt.kind, StmtKind::Copy { .. }) && pair.iter().any(|&own| is_small(own));
        let pairs = shared_storage(stmt, function, program).into_iter().filter(|pair| !is_apart(pair));
        pairs.for_each(|[a, b]| _ = classes.union(a.0, b.0));
    }
    let class = |array: DataId| classes.find(array.0);

    // The blocks of arrays that are used together should start at the same places.
    let (mut split, mut teams, mut votes) = (HashSet::new(), classes.clone(), HashMap::<u32, Votes>::new());
    let scratch = &mut data.clone();
    for Site { stmt, weight, .. } in sites.iter().filter(|site| rules.is_large(site.stmt, data)) {
        let uses = Uses::of_stmt(stmt);
        let is_wanted =
            |own: DataId| data[own].element != Element::String && (uses.written.contains(&own) || !is_small(own));
        let arrays: Vec<_> = uses.arrays(data).filter(|&own| is_wanted(own)).collect();
        split.extend(arrays.iter().map(|&own| class(own)));
        arrays.windows(2).for_each(|pair| _ = teams.union(pair[0].0, pair[1].0));
        let (nests, weight) = match &stmt.kind {
            StmtKind::Sweep(sweep) => (Vec::from_iter(sweep.nests()), weight * ROUNDS),
            _ => (Vec::from_iter(stmt.as_nest()), *weight),
        };
        for nest in nests {
            let mut formulas = Formulas::default();
            let formula = formulas.describe(&nest.indices(), &nest.body, is_wanted, scratch);
            let moves = formula.reaching(|term| matches!(term, Term::Bound { .. }));
            for (operand, &array) in formulas.operands.iter().enumerate() {
                let (own, rank) = (votes.entry(class(array)).or_default(), data[array].shape.len());
                let accesses = formula.accesses.iter().filter(|access| access.operand == operand);
                let first = accesses.filter_map(|own| own.subscripts.iter().position(|own| moves[own.term])).min();
                let share = weight * if uses.written.contains(&array) { 2.0 } else { 1.0 };
                first.into_iter().for_each(|first| *own.dimensions.entry(rank - first).or_default() += share);
                own.in_chunks += if nest.schedule.threads == Threads::ByPoint { weight } else { 0.0 };
                own.all += weight;
            }
        }
    }

    // A receiver's trace is then written where the cell is, and gathered once.
    for Site { stmt, .. } in sites.iter().filter(|site| site.is_in_steps) {
        let stores = matches!(stmt.kind, StmtKind::Assign { .. } | StmtKind::Combine(_) | StmtKind::Copy { .. });
        if stores || stmt.as_nest().is_some_and(|nest| is_closed(stmt) && rules.is_divisible(nest, data)) {
            let uses = Uses::of_stmt(stmt);
            if uses.arrays(data).any(|own| split.contains(&class(own))) {
                let written =
                    uses.written.iter().filter(|&&own| data[own].is_array() && data[own].element != Element::String);
                split.extend(written.map(|&own| class(own)));
            }
        }
    }

    let mut chunking = HashMap::<u32, f64>::new();
    votes
        .iter()
        .for_each(|(&class, own)| *chunking.entry(teams.find(class)).or_default() += 4.0 * own.in_chunks - own.all);
    let layout = |array: DataId| {
        let dimensions = votes.get(&class(array)).into_iter().flat_map(|own| &own.dimensions);
        let from_last = dimensions.max_by(|a, b| a.1.total_cmp(b.1)).map_or(usize::MAX, |(&own, _)| own);
        let is_chunked = chunking.get(&teams.find(array.0)).is_some_and(|&own| own > 0.0);
        (
            array,
            Layout { dimension: data[array].shape.len().saturating_sub(from_last), is_chunked, starts_whole: false },
        )
    };
    (0..data.count() as u32).map(DataId).filter(|&own| split.contains(&class(own))).map(layout).collect()
}
