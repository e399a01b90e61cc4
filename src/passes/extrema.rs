//! Makes `min` and `max` of reals safe to regroup.
//!
//! `min(a, b)` is `a < b ? a : b`, so with a NaN or zeros of both signs a reduction depends on its order. The nest
//! therefore works on a copy and notes whether it meets such a value. If it does, it is run again in order.

use std::collections::BTreeSet;

use super::Unit;
use super::checks::Checks;
use crate::analysis::Footprint;
use crate::apt::visit::{Rewriter, Substitution, each_stmt, each_stmt_mut, replace_stmts};
use crate::apt::*;
use crate::source::Span;

/// Runs after nests have their schedules, since one without a schedule runs in order anyway.
pub fn run(body: &mut Block, unit: &mut Unit) {
    guard(body, &BTreeSet::new(), false, unit);
}

fn guard(block: &mut Block, guarded: &BTreeSet<DataId>, nested: bool, unit: &mut Unit) {
    for mut stmt in std::mem::take(block) {
        let regrouped = stmt.as_nest().filter(|nest| nest.schedule != Schedule::default());
        let extrema = regrouped.map_or_else(BTreeSet::new, |nest| &shared_extrema(nest) - guarded);
        let inner_nested = nested || regrouped.is_some();
        match stmt.kind {
            // The rest of such an array belongs to other iterations, so it cannot be copied.
            StmtKind::Nest(nest) if nested && extrema.iter().any(|&data| unit.data[data].is_array()) => {
                block.append(&mut in_order(*nest, stmt.span))
            }
            StmtKind::Nest(nest) if !extrema.is_empty() => rewrite(*nest, &extrema, guarded, stmt.span, unit, block),
            _ => {
                stmt.blocks_mut().into_iter().for_each(|inner| guard(inner, guarded, inner_nested, unit));
                block.push(stmt);
            }
        }
    }
}

/// What the iterations of `nest` share by `min` or `max` of reals.
pub fn shared_extrema(nest: &Nest) -> BTreeSet<DataId> {
    let mut extrema = BTreeSet::new();
    each_stmt(&nest.body, &mut |stmt| match &stmt.kind {
        StmtKind::Combine(combine) if combine.is_real_extremum() => _ = extrema.insert(combine.place.data),
        _ => {}
    });
    if extrema.is_empty() { extrema } else { &extrema & &Footprint::of(nest).accumulators(&nest.axes) }
}

fn in_order(nest: Nest, span: Span) -> Block {
    let mut block = vec![Stmt::nest(nest, span)];
    each_stmt_mut(&mut block, &mut |stmt| {
        if let StmtKind::Nest(nest) = &mut stmt.kind
            && nest.is_parallel()
        {
            (nest.order, nest.schedule) = (Order::Sequential(Obstacle::IrregularValues), Schedule::default());
        }
    });
    block
}

fn rewrite(
    mut nest: Nest,
    extrema: &BTreeSet<DataId>,
    guarded: &BTreeSet<DataId>,
    span: Span,
    unit: &mut Unit,
    out: &mut Block,
) {
    let footprint = Footprint::of(&nest);
    if !footprint.is_repeatable(unit.data) {
        return out.append(&mut in_order(nest, span));
    }
    let data = &mut *unit.data;
    let mut again = Substitution::renewing(data).copy_of(&in_order(nest.clone(), span));
    let finished = &footprint.combined() - extrema;
    replace_stmts(&mut again, &mut |stmt, out| match &stmt.kind {
        StmtKind::Combine(combine) if finished.contains(&combine.place.data) => {}
        _ => out.push(stmt),
    });

    // A cell rather than a scalar, so that any iteration may set it without being a reduction.
    let seen = data.add("irregular", Element::Bool, vec![Some(1)], span);
    out.push(Stmt::new(StmtKind::Declare { data: seen, init: Init::Cells(vec![Expr::boolean(false, span)]) }, span));
    let seen = Place::from(seen).at([Expr::long(0, span)]);
    let note = |value: Expr| {
        Stmt::branch(
            value.unary(UnaryOp::IsIrregular),
            vec![Stmt::assign(seen.clone(), Expr::boolean(true, span))],
            Vec::new(),
        )
    };
    replace_stmts(&mut nest.body, &mut |mut stmt, out| {
        if let StmtKind::Combine(combine) = &mut stmt.kind
            && extrema.contains(&combine.place.data)
        {
            if combine.value.can_fault() {
                Checks::of(&combine.place.subscripts).append_to(out, data);
            }
            combine.value = data.bind("candidate", combine.value.take(), out);
            out.push(note(combine.value.clone()));
        }
        out.push(stmt);
    });
    let (mut commit, mut guarded) = (Vec::new(), guarded.clone());
    for &extremum in extrema {
        let copy = if data[extremum].is_array() {
            let copy = data.snapshot(extremum.into(), span, out);
            let look = |data: &DataTable, cell| note(data.load(Place::from(copy).at(cell), span));
            out.push(Stmt::nest(data.each_cell(&copy.into(), Order::Independent, span, look), span));
            commit.push(Stmt::new(StmtKind::Copy { to: extremum.into(), from: copy.into() }, span));
            copy
        } else {
            let copy = data.duplicate(extremum);
            out.extend([Stmt::declare(copy, data.load(extremum, span)), note(data.load(copy, span))]);
            commit.push(Stmt::assign(extremum, data.load(copy, span)));
            copy
        };
        Substitution::renaming(extremum, copy).block(&mut nest.body);
        guarded.insert(copy);
    }
    let finish = Stmt::branch(data.load(seen, span), again, commit);
    guard(&mut nest.body, &guarded, true, unit);
    out.extend([Stmt::nest(nest, span), finish]);
}
