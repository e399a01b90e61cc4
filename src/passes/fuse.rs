//! Joins nests over one domain, so that a value goes from its producer to its consumer in a register.

use super::Unit;
use super::parallelise::is_scan;
use crate::analysis::{Footprint, Linear, Relation, make_way};
use crate::apt::visit::{self, EachExpr, MapExpr, Rewriter, Substitution, Uses, Visitor, each_block_mut};
use crate::apt::*;

/// How many statements back a partner is looked for.
const WINDOW: usize = 48;
/// Nests that share no data are joined only up to this many arrays, which the prefetcher can still follow.
const MOST_STREAMS: usize = 8;
/// In nodes. What comes before a scan's `Combine` is computed twice.
const LARGEST_BODY: usize = 1500;
const LARGEST_BEFORE_SCAN: usize = 120;

pub fn run(body: &mut Block, unit: &mut Unit) {
    each_block_mut(body, &mut |block| {
        let mut run: Vec<(Stmt, Uses)> = Vec::new();
        for stmt in std::mem::take(block) {
            if unit.effects.is_visible(&stmt) || stmt.jumps_out() {
                block.extend(run.drain(..).map(|(stmt, _)| stmt).chain([stmt]));
                continue;
            }
            let uses = Uses::of_stmt(&stmt);
            run.push((stmt, uses));
            if run[run.len() - 1].0.as_nest().is_some_and(Nest::is_parallel) {
                (run.len().saturating_sub(WINDOW)..run.len() - 1)
                    .rev()
                    .any(|first| fuse_with_last(&mut run, first, unit).is_some());
            }
        }
        block.extend(run.into_iter().map(|(stmt, _)| stmt));
    });
}

fn fuse_with_last(run: &mut Vec<(Stmt, Uses)>, position: usize, unit: &mut Unit) -> Option<()> {
    let ((first_stmt, first_uses), (second_stmt, second_uses)) = (&run[position], &run[run.len() - 1]);
    let (first, second) = (first_stmt.as_nest().filter(|nest| nest.is_parallel())?, second_stmt.as_nest()?);
    let is_consumer = !first_uses.written.is_disjoint(&second_uses.read);
    let arrays = |uses: &Uses| uses.all.iter().copied().filter(|&data| unit.data[data].is_array()).collect::<Vec<_>>();
    let (first_arrays, second_arrays) = (arrays(first_uses), arrays(second_uses));
    if first_arrays.iter().all(|array| !second_arrays.contains(array))
        && first_arrays.len() + second_arrays.len() > MOST_STREAMS
    {
        return None;
    }
    let outcome = join(first, second, first_uses, second_uses, unit.data).and_then(|fused| {
        let [earlier, later] = [first_stmt, second_stmt].map(|stmt| unit.effects.failures(stmt));
        if earlier.conflict_with(later) && (earlier.may_hang || later.may_hang || adds_checks(&fused, first)) {
            return Err("either may fail, and the first has to fail first".to_owned());
        }
        let stuck = |stuck: usize| match unit.sources.line(run[position + stuck].0.span) {
            line if line == unit.sources.line(second_stmt.span) => "its arguments need the finished result".to_owned(),
            line => format!("line {line} has to run between them"),
        };
        Ok((fused, make_way(&run[position..], unit.effects).map_err(stuck)?))
    });
    let (fused, needed) = match outcome {
        Ok(fusion) => fusion,
        Err(reason) => {
            if is_consumer && !first.origins.is_empty() {
                unit.remark(second, format!("not fused with {}, because {reason}", unit.cite(first)));
            }
            return None;
        }
    };
    if !first.origins.is_empty() {
        unit.remark(second, format!("fused with {}", unit.cite(first)));
    }
    let fused = Stmt::nest(fused, first_stmt.span);
    let between = run.drain(position..).enumerate().skip(1).rev().skip(1).rev();
    let (before, after): (Vec<_>, Vec<_>) = between.partition(|(offset, _)| needed.contains(offset));
    let uses = Uses::of_stmt(&fused);
    run.extend(before.into_iter().chain([(0, (fused, uses))]).chain(after).map(|(_, entry)| entry));
    Some(())
}

/// Whether `fused` has a check that `first`, which it starts with, does not.
fn adds_checks(fused: &Nest, first: &Nest) -> bool {
    let distinct = |body: &Block| {
        let mut checks = Vec::new();
        EachExpr(|expr: &Expr| checks.extend((expr.is_check() && !checks.contains(expr)).then(|| expr.clone())))
            .block(body);
        checks.len()
    };
    let is_straight = first.body.iter().all(|stmt| stmt.blocks().is_empty() || !visit::can_fault(stmt));
    !is_straight || distinct(&fused.body) > distinct(&first.body)
}

fn join(
    first: &Nest,
    second: &Nest,
    first_uses: &Uses,
    second_uses: &Uses,
    data: &mut DataTable,
) -> Result<Nest, String> {
    let is_same = |(a, b): (&Axis, &Axis)| {
        [(&a.start, &b.start), (&a.end, &b.end)].iter().all(|(a, b)| Linear::difference(a, b) == Some(0))
    };
    if first.axes.len() != second.axes.len() || !first.axes.iter().zip(&second.axes).all(is_same) {
        return Err("their domains differ".to_owned());
    }
    let footprints = [Footprint::of(first), Footprint::of(second)];
    let accumulators = footprints.each_ref().map(|footprint| footprint.accumulators(&first.axes));
    let changes = |own: &Uses, other: &Uses| {
        own.written.iter().copied().filter(|&shared| other.touches(shared)).collect::<Vec<_>>()
    };
    for shared in [changes(first_uses, second_uses), changes(second_uses, first_uses)].concat() {
        let name = &data[shared].name;
        if accumulators.iter().any(|accumulators| accumulators.contains(&shared)) {
            return Err(format!("it needs the finished `{name}`"));
        }
        let mut pairs = footprints[0].to(shared).flat_map(|a| footprints[1].to(shared).map(move |b| (a, b)));
        let in_bounds = second
            .axes
            .iter()
            .any(|axis| [&axis.start, &axis.end].iter().any(|bound| bound.reads(&|data| data == shared)));
        if in_bounds
            || pairs.any(|(a, b)| (a.writes() || b.writes()) && !Relation::between(a, b, &first.axes).is_independent())
        {
            return Err(format!("an iteration uses cells of `{name}` that belong to others"));
        }
    }
    let calls = |nest: &Nest| nest.body.iter().any(|stmt| stmt.any(&|stmt| stmt.callee().is_some()));
    if visit::size(&first.body) + visit::size(&second.body) > LARGEST_BODY || calls(first) != calls(second) {
        return Err("together they would be too large to run well".to_owned());
    }

    let mut fused = first.clone();
    let places = second.axes.iter().zip(&first.axes).map(|(from, to)| (from.index, to.index.into())).collect();
    fused.body.extend(Substitution { places, ..Default::default() }.copy_of(&second.body));
    fused.origins.extend(second.origins.iter().cloned());
    forward_stores(&mut fused.body, data);
    if first.order == Order::Scan || second.order == Order::Scan {
        fused.order = Order::Scan;
        let is_light = first.order == Order::Scan
            || visit::size(&first.body) <= LARGEST_BEFORE_SCAN && !first.body.iter().any(Stmt::repeats);
        let combined = Vec::from_iter(Footprint::of(&fused).combined());
        if !is_light || !matches!(combined[..], [running] if is_scan(&fused.body, running, data)) {
            return Err("a scan goes over its input twice".to_owned());
        }
    }
    if !super::extrema::shared_extrema(&fused).is_empty() && !Footprint::of(&fused).is_repeatable(data) {
        return Err("`min` and `max` of reals may need a second pass over the same input".to_owned());
    }
    Ok(fused)
}

/// After a cell is stored, takes its value from a variable instead of loading it again.
fn forward_stores(body: &mut Block, data: &mut DataTable) {
    let inside = Uses::of(body);
    let mut stored: Vec<(Place, Expr)> = Vec::new();
    for mut stmt in std::mem::take(body) {
        let written = Uses::of_stmt(&stmt).written;
        let is_overwritten = |(place, _): &(Place, Expr)| written.contains(&place.data);
        if !stmt.blocks().is_empty() {
            stored.retain(|entry| !is_overwritten(entry));
        }
        MapExpr(|expr: Expr| {
            let known =
                stored.iter().find(|(place, _)| matches!(&expr.kind, ExprKind::Load(loaded) if loaded == place));
            known.map_or(expr, |(_, value)| value.clone())
        })
        .stmt(&mut stmt);
        stored.retain(|entry| !is_overwritten(entry));
        if let StmtKind::Assign { place, value } = &mut stmt.kind
            && !place.subscripts.is_empty()
            && place.subscripts.iter().all(|subscript| inside.leaves_alone(subscript))
            && !(place.subscripts.iter().any(Expr::can_fault) && value.can_fault())
        {
            *value = data.bind(&data[place.data].name.clone(), value.take(), body);
            stored.push((place.clone(), value.clone()));
        }
        body.push(stmt);
    }
}
