//! Loop interchange. The innermost loop should go along rows, and a loop that only adds into the cells of a pattern
//! belongs inside that pattern, where other passes look for it.

use super::builder::known_width;
use crate::analysis::{Footprint, Stride, Strides, accumulations, cell_accesses};
use crate::apt::visit::{self, Access, Uses};
use crate::apt::*;
use crate::passes::Unit;

/// An axis shorter than this does not fill vectors.
const SHORTEST_ROW: i64 = 16;

pub fn run(body: &mut Block, unit: &mut Unit) {
    visit::each_stmt_mut(body, &mut |stmt| {
        if let Some(nest) = sink_loop(stmt, unit).or_else(|| sink_sums(stmt, unit)) {
            stmt.kind = StmtKind::Nest(nest.into());
        }
        if let StmtKind::Nest(nest) = &mut stmt.kind {
            permute(nest, unit);
        }
    });
}

/// How many accesses go to a new cache line with each value of `index`.
fn far_accesses(index: DataId, body: &Block, data: &DataTable) -> usize {
    let strides = Strides::along(index, body, data);
    cell_accesses(body).iter().filter(|(place, _)| strides.of(place) == Stride::Far).count()
}

/// Moves a loop into the one pattern that it runs, if the cells of that pattern have nothing to do with one another.
fn sink_loop(stmt: &Stmt, unit: &mut Unit) -> Option<Nest> {
    let outer = stmt.as_nest().filter(|nest| nest.order == Order::Loop)?;
    let (last, names) = outer.body.split_last()?;
    let inner = last.as_nest().filter(|nest| nest.order == Order::Independent)?;
    let (inside, data) = (Uses::of_iteration(outer), &*unit.data);
    let is_name = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Declare { data: own, init: Init::Scalar(value) } => {
            !value.is_costly()
                && !value.reads(&|own| inside.written.contains(&own))
                && !Uses::of_stmt(last).written.contains(own)
        }
        _ => false,
    };
    let is_fixed = |axis: &Axis| inside.has_fixed_bounds(axis);
    if !names.iter().all(is_name)
        || !outer.axes.iter().chain(&inner.axes).all(is_fixed)
        || inside.written.iter().any(|&own| !data[own].is_array())
        || unit.effects.failures(stmt).may_hang
        || inner.combines() && !accumulations(inner, data).is_empty()
    {
        return None;
    }
    let body = [names, &inner.body].concat();
    let (round, cell) = (outer.axes[0].index, inner.axes[inner.axes.len() - 1].index);
    let strides = Strides::along(round, &body, data);
    let (reads, writes): (Vec<_>, Vec<_>) = cell_accesses(&body).into_iter().partition(|(_, how)| *how == Access::Read);
    let stays = |(place, _): &(Place, Access)| strides.of(place) == Stride::Zero;
    let reason = if writes.iter().all(stays) && !reads.iter().all(stays) {
        "each cell then stays in a register"
    } else if far_accesses(round, &body, data) < far_accesses(cell, &body, data) && !writes.iter().any(stays) {
        "the loop then goes along rows"
    } else {
        return None;
    };
    let body = vec![Stmt::nest(Nest { body, ..outer.clone() }, stmt.span)];
    let sunk = Nest { body, ..inner.clone() };
    let footprint = Footprint::of(&sunk);
    if inside.written.iter().any(|&array| footprint.is_carried(array)) {
        return None;
    }
    unit.remark(inner, format!("interchanged with the loop around it, since {reason}"));
    Some(sunk)
}

/// Makes a reduction for each cell of a histogram whose bins are just some of the indices.
fn sink_sums(stmt: &Stmt, unit: &mut Unit) -> Option<Nest> {
    let nest = stmt.as_nest().filter(|nest| nest.order == Order::Independent && nest.axes.len() > 1)?;
    let ([names @ .., last], inside) = (&nest.body[..], Uses::of_iteration(nest)) else { return None };
    let (bin, ..) = last.as_combine()?.as_operation()?;
    let is_kept = |axis: &Axis| bin.subscripts.iter().any(|own| own.reads(&|data| data == axis.index));
    let (cells, terms): (Vec<_>, Vec<_>) = nest.axes.iter().cloned().partition(is_kept);
    let is_fixed = |axis: &Axis| inside.has_fixed_bounds(axis);
    if terms.is_empty()
        || cells.last().is_none_or(|last| known_width(last).is_some_and(|width| width < SHORTEST_ROW))
        || !names.iter().all(|stmt| matches!(stmt.kind, StmtKind::Declare { init: Init::Scalar(_), .. }))
        || !nest.axes.iter().all(is_fixed)
    {
        return None;
    }
    let body = vec![Stmt::nest(Nest::new(terms, nest.body.clone(), Order::Independent, Vec::new()), stmt.span)];
    let sunk = Nest { axes: cells, body, ..nest.clone() };
    if Footprint::of(&sunk).is_carried(bin.data) {
        return None;
    }
    unit.remark(nest, "interchanged, so that each cell has a reduction of its own");
    Some(sunk)
}

/// Makes that axis the last along which the fewest accesses leave their cache lines.
fn permute(nest: &mut Nest, unit: &mut Unit) -> Option<()> {
    let is_selection = |stmt: &Stmt| stmt.as_combine().is_some_and(|own| !own.combiner.commutes);
    let is_ordered = |stmt: &Stmt| stmt.any(&|own| own.repeats() || is_selection(own));
    let can_fault = |axis: &Axis| axis.start.can_fault() || axis.end.can_fault();
    if nest.order != Order::Independent
        || nest.axes.len() < 2
        || nest.body.iter().any(is_ordered)
        || nest.axes.iter().any(can_fault)
    {
        return None;
    }
    let accesses = cell_accesses(&nest.body);
    // A store that misses the cache costs a load as well.
    let cost = |axis: &Axis| {
        let strides = Strides::along(axis.index, &nest.body, unit.data);
        let far = accesses.iter().filter(|(place, _)| strides.of(place) == Stride::Far);
        far.map(|(_, access)| if *access == Access::Read { 1 } else { 2 }).sum::<usize>()
    };
    let (last, others) = nest.axes.split_last()?;
    let long =
        others.iter().enumerate().filter(|(_, axis)| known_width(axis).is_none_or(|width| width >= SHORTEST_ROW));
    let (best, axis) = long.rev().min_by_key(|(_, axis)| cost(axis))?;
    if cost(axis) < cost(last) && known_width(last).is_none_or(|width| width >= SHORTEST_ROW) {
        let axis = nest.axes.remove(best);
        nest.axes.push(axis);
        unit.remark(nest, "its loops are interchanged, so that the innermost goes along rows");
    }
    Some(())
}
