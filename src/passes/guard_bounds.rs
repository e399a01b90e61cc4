//! A condition on an index that stands around the whole body of a nest becomes a bound of that nest.

use super::Unit;
use super::specialise::{Cut, Space, conjuncts, unguard};
use crate::analysis::{Facts, FlowRewriter};
use crate::apt::visit::{Rewriter, Substitution, Uses, assigned};
use crate::apt::*;
use crate::source::Span;

struct Tightener<'a, 'u> {
    unit: &'a mut Unit<'u>,
    facts: Facts,
    splits_triangles: bool,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    Tightener { unit, facts: Facts::unguarded(), splits_triangles: false }.block(body);
}

/// Where the bound of the last axis moves with the others, that axis becomes a nest of its own.
pub fn triangles(body: &mut Block, unit: &mut Unit) {
    Tightener { unit, facts: Facts::unguarded(), splits_triangles: true }.block(body);
}

impl FlowRewriter for Tightener<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Tightener<'_, '_> {
    fn stmt(&mut self, stmt: &mut Stmt) {
        let is_guarded = |stmt: &Stmt| stmt.as_nest().is_some_and(|nest| guard(nest).is_some());
        match &mut stmt.kind {
            StmtKind::Sweep(_) => return self.facts.skip(stmt),
            StmtKind::Nest(nest) if nest.plan.is_some() => return self.facts.skip(stmt),
            StmtKind::Nest(nest) => while self.tighten(nest, stmt.span).is_some() {},
            _ => {}
        }
        if stmt.as_nest().is_some() && !stmt.any(&is_guarded) { self.facts.skip(stmt) } else { self.flow_stmt(stmt) }
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

/// A condition, and the outcome without which an iteration does nothing.
fn guard(nest: &Nest) -> Option<(&Expr, bool)> {
    let (last, before) = nest.body.split_last().filter(|_| nest.order != Order::Scan)?;
    let is_idle =
        |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Declare { init: Init::Scalar(own), .. } if !own.can_fault());
    let StmtKind::Branch(cases) = &last.kind else { return None };
    let holds = match &cases[..] {
        [_] => true,
        [first, BranchCase { condition: None, .. }] if first.body.is_empty() => false,
        _ => return None,
    };
    Some((cases[0].condition.as_ref()?, holds)).filter(|_| before.iter().all(is_idle))
}

impl Tightener<'_, '_> {
    /// Gives `Some` if it has taken away part of the guard.
    fn tighten(&mut self, nest: &mut Nest, span: Span) -> Option<()> {
        let (condition, holds) = guard(nest)?;
        let (mut space, mut values) = (Space::of(nest, Uses::of_iteration(nest))?, Substitution::default());
        let changed = assigned(&nest.body);
        for stmt in &nest.body {
            if let StmtKind::Declare { data, init: Init::Scalar(value) } = &stmt.kind {
                let mut value = value.clone();
                values.expr(&mut value);
                let is_plain = !changed.contains(data) && value.size() <= 32 && space.is_known(&value);
                values.values.extend(is_plain.then_some((*data, value)));
            }
        }
        let (mut kept, mut cuts, mut may_fault) = (Vec::new(), Vec::new(), false);
        let parts = conjuncts(condition, holds);
        for &(part, holds) in &parts {
            let mut resolved = part.clone();
            values.expr(&mut resolved);
            // Iterations that go must not take a fault with them.
            may_fault |= part.can_fault();
            match self.cuts(&resolved, holds, &mut space, span).filter(|_| !may_fault) {
                Some(own) if own.iter().all(|cut| !space.moves(&cut.limit)) => cuts.extend(own),
                Some(own)
                    if self.splits_triangles && nest.order == Order::Independent && own[0].axis + 1 == space.rank =>
                {
                    let inner =
                        Nest::new(nest.axes.split_off(space.rank - 1), nest.body.clone(), nest.order, Vec::new());
                    self.unit.remark(nest, "its last axis runs only as far as its guard holds");
                    nest.body = vec![Stmt::nest(inner, span)];
                    return None;
                }
                _ => kept.push(if holds { part.clone() } else { part.clone().select(part.like(0), part.like(1)) }),
            }
        }
        if cuts.is_empty() {
            return None;
        }
        for Cut { axis, side, limit } in cuts {
            let (axis, limit) = (&mut nest.axes[axis], space.express(&(limit + side as i128), span));
            let (bound, op) = if side == 0 { (&mut axis.start, BinaryOp::Max) } else { (&mut axis.end, BinaryOp::Min) };
            let [low, high] = if side == 0 { [&*bound, &limit] } else { [&limit, &*bound] };
            if self.facts.is_at_most(low, high) {
                *bound = limit;
            } else if !self.facts.is_at_most(high, low) {
                *bound = bound.take().binary(op, limit);
            }
        }
        let Some(StmtKind::Branch(mut cases)) = nest.body.pop().map(|last| last.kind) else {
            unreachable!("it has a guard")
        };
        let body = cases.pop()?.body;
        match kept.into_iter().reduce(Expr::and) {
            Some(rest) => nest.body.push(Stmt::branch(rest, body, Vec::new())),
            None => nest.body.extend(body),
        }
        unguard(&mut nest.body);
        self.unit.remark(nest, "runs only where its guard holds");
        Some(())
    }

    /// The bounds within which a comparison has the outcome `holds`, if nothing in it can wrap.
    fn cuts(&mut self, test: &Expr, holds: bool, space: &mut Space, span: Span) -> Option<Vec<Cut>> {
        let mut needs = Vec::new();
        let inequalities = space.comparison(test, holds, &mut needs)?;
        let cuts: Vec<_> = inequalities.iter().map(|own| space.as_cut(own)).collect::<Option<_>>()?;
        let limits: Vec<_> = cuts.iter().map(|cut| cut.limit.clone()).filter(|limit| !space.moves(limit)).collect();
        space.tests(&space.everywhere(needs)?, &limits, &mut self.facts, span)?.is_empty().then_some(cuts)
    }
}
