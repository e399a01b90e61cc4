//! Recognises nests that have the form of a matrix product: at each point (i, j), a loop over k reads values that
//! depend on i but not j, and values that depend on j but not i.

use crate::apt::visit::{self, EachExpr, Uses, Visitor};
use crate::apt::*;

/// Narrower axes do not pay for blocking.
const NARROWEST: i64 = 16;
const LARGEST_BODY: usize = 160;

pub struct Product<'a> {
    pub before: &'a [Stmt],
}

impl<'a> Product<'a> {
    pub fn recognise(nest: &'a Nest) -> Option<Self> {
        let [.., i, j] = &nest.axes[..] else { return None };
        let position = nest.body.iter().position(Stmt::repeats)?;
        let (before, inner, after) =
            (&nest.body[..position], nest.body[position].as_nest()?, &nest.body[position + 1..]);
        let [k] = &inner.axes[..] else { return None };
        let inside = Uses::of_iteration(nest);
        let is_local = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Declare { init, .. } => matches!(init, Init::Scalar(_)),
            StmtKind::Assign { place, .. } => inside.declared.contains(&place.data),
            StmtKind::Combine(combine) => combine.places.iter().all(|place| inside.declared.contains(&place.data)),
            _ => false,
        };
        let is_simple = |stmt: &Stmt| {
            !stmt.any(&|stmt| !is_local(stmt) && !matches!(stmt.kind, StmtKind::Assign { .. } | StmtKind::Branch(_)))
        };
        let fits = nest.order == Order::Independent
            && visit::size(&nest.body) <= LARGEST_BODY
            && before.iter().chain(&inner.body).all(is_local)
            // The loads that are packed may rely on a check before the loop.
            && !before.iter().any(visit::can_fault)
            && after.iter().all(is_simple)
            && inside.is_invariant(&k.start)
            && inside.is_invariant(&k.end)
            && [i, j, k].iter().all(|axis| axis.width().as_integer().is_none_or(|width| width >= NARROWEST));
        let (mut packed, mut is_reused, mut has_choice) = (Vec::new(), false, false);
        EachExpr(|expr: &Expr| match &expr.kind {
            ExprKind::Load(place) if !place.subscripts.is_empty() => {
                let on = [i, j, k].map(|axis| expr.reads(&|data| data == axis.index));
                let is_private = |data| {
                    inside.written.contains(&data)
                        || inside.declared.contains(&data) && data != k.index && !nest.indices().contains(&data)
                };
                if on == [false, true, true] && !expr.reads(&is_private) && !packed.contains(expr) {
                    packed.push(expr.clone());
                }
                is_reused |= on == [true, false, true];
            }
            // A load must not be moved out of the choice or the loop that guards it.
            ExprKind::Select(_) => has_choice |= expr.can_fault(),
            ExprKind::Guarded(_) => has_choice |= expr.reads(&|data| data == j.index),
            _ => {}
        })
        .block(&inner.body);
        (fits && is_reused && !has_choice && (1..=2).contains(&packed.len())).then_some(Self { before })
    }
}
