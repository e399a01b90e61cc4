//! Brings nests into one form: a pattern that only runs another becomes one nest with the axes of both, and indices
//! count the cells that are stored to.

use std::collections::BTreeSet;

use super::Unit;
use crate::analysis::{Accumulation, Footprint, accumulations};
use crate::apt::visit::{Rewriter, Substitution, Uses, each_stmt_mut};
use crate::apt::*;
use crate::machine::Machine;

pub fn run(body: &mut Block, unit: &mut Unit) {
    each_stmt_mut(body, &mut |stmt| {
        if let StmtKind::Nest(nest) = &mut stmt.kind
            && nest.order == Order::Independent
        {
            flatten(nest, unit);
            align(nest, unit.data);
        }
    });
}

fn flatten(outer: &mut Nest, unit: &mut Unit) -> Option<()> {
    let (last, before) = outer.body.split_last()?;
    let inner = last.as_nest().filter(|inner| inner.order == Order::Independent)?;
    let written = Uses::of_stmt(last).written;
    // What comes before the inner nest will be computed at each of its points.
    let is_cheap = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Declare { data, init: Init::Scalar(value) } => {
            !written.contains(data) && !value.is_costly() && !value.reads(&|data| written.contains(&data))
        }
        _ => false,
    };
    let inside = Uses::of_iteration(outer);
    let is_box = inner.axes.iter().all(|axis| inside.has_fixed_bounds(axis));
    let shared = |nest| accumulations(nest, unit.data).iter().map(Accumulation::data).collect::<BTreeSet<_>>();
    let has_own_histogram = !shared(inner).is_subset(&shared(outer));
    // A CPU finds the row of a histogram once for all its cells, and keeps its lanes for the outer nest.
    let picks_row = |own: &Stmt| {
        let row = own.as_combine().and_then(|own| own.places[0].subscripts.first());
        row.is_some_and(|row| !row.reads(&|data| inner.indices().contains(&data)) && row.can_fault())
    };
    let adds_rows = matches!(unit.options.machine, Machine::Cpu(_)) && inner.body.iter().any(picks_row);
    if !is_box || has_own_histogram || adds_rows || !before.iter().all(is_cheap) {
        return None;
    }
    let StmtKind::Nest(mut inner) = outer.body.pop()?.kind else { return None };
    unit.remark(&inner, format!("flattened into {}", unit.cite(outer)));
    outer.axes.append(&mut inner.axes);
    outer.body.append(&mut inner.body);
    Some(())
}

/// `out[i + 3] = ..` over `0..n` becomes `out[i] = ..` over `3..n + 3`.
fn align(nest: &mut Nest, data: &DataTable) -> Option<()> {
    let footprint = Footprint::of(nest);
    let offsets = footprint.references.iter().find(|reference| reference.writes())?.offsets(nest.axes.len())?;
    let mut shift = Substitution::default();
    for (axis, offset) in nest.axes.iter_mut().zip(offsets).filter(|&(_, offset)| offset != 0) {
        (axis.start, axis.end) = (axis.start.take() + offset, axis.end.take() + offset);
        shift.values.insert(axis.index, data.load(axis.index, axis.end.span) - offset);
    }
    shift.block(&mut nest.body);
    Some(())
}

/// A reduction over the results of reductions, as one nest with the axes of all.
pub fn merged_reduction(outer: &Nest) -> Option<Nest> {
    let [declaration, inner, total] = &outer.body[..] else { return None };
    let StmtKind::Declare { data: partial, init: Init::Scalar(start) } = &declaration.kind else { return None };
    let (inner, total, inside) = (inner.as_nest()?, total.as_combine()?, Uses::of_iteration(outer));
    let mut inner = merged_reduction(inner).unwrap_or(inner.clone());
    let ([step], (target, _, value)) = (&mut inner.body[..], total.as_operation()?) else {
        return None;
    };
    let StmtKind::Combine(step) = &mut step.kind else { return None };
    let is_sum_from_zero = total.combiner.is_real_sum() && start.as_const() == Some(0);
    let is_partial = value.as_variable() == Some(*partial)
        && step.places == [Place::from(*partial)]
        && step.combiner == total.combiner
        && step.values[0].ty == start.ty
        && total.combiner.neutral(start.span).iter().all(|neutral| neutral == start || is_sum_from_zero)
        && !step.values[0].reads(&|data| data == *partial);
    let is_box = inner.axes.iter().all(|axis| inside.has_fixed_bounds(axis));
    if !is_partial || !is_box || target.whole().is_none() || [outer.order, inner.order] != [Order::Independent; 2] {
        return None;
    }
    step.places = total.places.clone();
    Some(Nest { axes: [outer.axes.clone(), inner.axes].concat(), body: inner.body, ..outer.clone() })
}
