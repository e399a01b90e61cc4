//! Index-set splitting: a nest whose loads are wrapped, clamped or guarded near its borders becomes thin strips and an
//! interior, in which they are plain and so need no gathers, masks or checks.
//!
//! A nest without borders that spends its time on checks gets a version without them.

use crate::analysis::{Facts, FlowRewriter};
use crate::apt::visit::{Rewriter, Uses};
use crate::apt::*;
use crate::passes::specialise::{self, Assume, Special, borders};
use crate::passes::strips::{self, Division};
use crate::passes::{Unit, fallback, in_order_fallback};
use crate::source::Span;

/// A last axis up to this wide is a loop in each lane.
const NARROW: i64 = 4;
const MOST_SPLIT_STAGES: usize = 4;
/// Fewer checks outside of inner loops cost less than a second version takes to compile.
const MANY_CHECKS: usize = 6;
const FEWEST_POINTS: i64 = 32;

struct Splitter<'a, 'u> {
    unit: &'a mut Unit<'u>,
    facts: Facts,
    in_parallel_nest: bool,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    Splitter { unit, facts: Facts::unguarded(), in_parallel_nest: false }.block(body);
}

impl FlowRewriter for Splitter<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Splitter<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            let (span, added) = (stmt.span, block.len());
            if let StmtKind::Sweep(_) = stmt.kind {
                self.split_stages(&mut stmt, block);
            } else if let Some(nest) = candidate(&stmt) {
                match self.split(nest, span, block) {
                    Some(interior) => stmt = Stmt::nest(interior, span),
                    None => {
                        if let Some(versions) = self.version(nest, span) {
                            self.facts.skip(&versions);
                            block.push(versions);
                            continue;
                        }
                    }
                }
            }
            block[added..].iter().for_each(|strip| self.facts.skip(strip));
            self.stmt(&mut stmt);
            block.push(stmt);
        }
    }

    fn stmt(&mut self, stmt: &mut Stmt) {
        let is_unrolled = |plan: &Plan| !plan.unroll.is_empty() || plan.vectorise > 0;
        let has_inner_nest = |nest: &Nest| nest.body.iter().any(|inner| inner.any(&|own| candidate(own).is_some()));
        match &stmt.kind {
            StmtKind::Sweep(_) => self.facts.skip(stmt),
            StmtKind::Nest(nest) if nest.plan.as_ref().is_some_and(is_unrolled) || !has_inner_nest(nest) => {
                self.facts.skip(stmt)
            }
            _ => {
                let outer = self.in_parallel_nest;
                self.in_parallel_nest |= stmt.as_nest().is_some_and(Nest::is_parallel);
                self.flow_stmt(stmt);
                self.in_parallel_nest = outer;
            }
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

fn candidate(stmt: &Stmt) -> Option<&Nest> {
    let is_tiny = |nest: &Nest| nest.points().as_integer().is_some_and(|points| points < FEWEST_POINTS);
    let nest = stmt.as_nest().filter(|nest| nest.order == Order::Independent && nest.plan.is_none())?;
    (!is_tiny(nest) && nest.schedule == Schedule::default() && !stmt.any(&Stmt::combines_into_cell)).then_some(nest)
}

impl Splitter<'_, '_> {
    /// Appends what the divisions need to `out`, and gives them with the interior.
    fn divide(
        &mut self,
        nest: &Nest,
        axes: Vec<usize>,
        inside: Uses,
        span: Span,
        out: &mut Block,
    ) -> Option<(Nest, Vec<Division>)> {
        let last_axis = *axes.last().filter(|_| borders(&nest.body).0)?;
        let Special { nest: mut interior, condition, limits, .. } =
            specialise::interior(nest, axes, inside, &mut self.facts, self.unit.data, span)?;
        let (mut condition, mut divisions) = (Some(condition).filter(|own| own.as_const() != Some(1)), Vec::new());
        for (axis, [lows, highs]) in limits.into_iter().enumerate() {
            if lows.is_empty() && highs.is_empty() && (condition.is_none() || axis != last_axis) {
                continue;
            }
            let mut division =
                Division::new(nest, axis, [lows.into_iter().reduce(Expr::max), highs.into_iter().reduce(Expr::min)]);
            let [first, last] = &mut division.inner;
            // Where the test fails, the interior is empty.
            if let Some(condition) = condition.take() {
                (*last, division.has_strip[1]) = (condition.select(last.take(), first.clone()), true);
            }
            for (name, bound) in [("first", &mut *first), ("last", &mut *last)] {
                *bound = self.unit.data.bind(name, bound.take(), out);
            }
            (interior.axes[axis].start, interior.axes[axis].end) = (first.clone(), last.clone());
            divisions.push(division);
        }
        if !divisions.is_empty() {
            self.unit.remark(nest, "split at its borders, so that the loads between them are plain");
        }
        Some((interior, divisions))
    }

    /// Appends the strips, and gives the interior.
    fn split(&mut self, nest: &Nest, span: Span, out: &mut Block) -> Option<Nest> {
        let axes = (0..nest.axes.len()).collect();
        let (interior, divisions) = self.divide(nest, axes, Uses::of_iteration(nest), span, out)?;
        out.extend(strips::in_loop(nest, &divisions, span, self.unit.data));
        Some(interior)
    }

    /// Each strip of a stage becomes a stage, so as few as possible are cut.
    fn split_stages(&mut self, stmt: &mut Stmt, out: &mut Block) {
        let inside = Uses::of_stmt(stmt);
        let StmtKind::Sweep(sweep) = &mut stmt.kind else { return };
        let has_borders = |stage: &&Stmt| candidate(stage).is_some_and(|nest| borders(&nest.body).0);
        if sweep.stages.iter().filter(has_borders).count() > MOST_SPLIT_STAGES {
            return;
        }
        for stage in std::mem::take(&mut sweep.stages) {
            let divided = candidate(&stage).and_then(|nest| {
                let is_wide = |axis: &Axis| Linear::difference(&axis.end, &axis.start).is_none_or(|own| own > NARROW);
                let row = nest.axes.iter().rposition(is_wide)?;
                // What is the same along a row is moved out of it anyway, unless it holds a division.
                let axes = (if borders(&nest.body).1 { 0 } else { row }..=row).collect();
                Some((nest, self.divide(nest, axes, inside.clone(), stage.span, out)?))
            });
            let Some((nest, (interior, divisions))) = divided else {
                sweep.stages.push(stage);
                continue;
            };
            for axes in strips::boxes(nest, &divisions) {
                sweep.stages.extend(fallback(&Nest { axes, ..nest.clone() }, stage.span, self.unit.data));
            }
            sweep.stages.push(Stmt::nest(interior, stage.span));
        }
    }

    /// The nest without its checks, and the nest in order for the sizes at which one may fail.
    fn version(&mut self, nest: &Nest, span: Span) -> Option<Stmt> {
        let has_inner_borders = |stmt: &Stmt| candidate(stmt).is_some_and(|inner| borders(&inner.body).0);
        let stmt = Stmt::nest(nest.clone(), span);
        if self.in_parallel_nest || !visit::can_fault(&stmt) || nest.body.iter().any(|own| own.any(&has_inner_borders))
        {
            return None;
        }
        let special = specialise::without_checks(nest, Assume::CertainChecks, &mut self.facts, span)
            .filter(|special| special.checks[0] > 0 || special.checks[1] >= MANY_CHECKS)?;
        self.unit.remark(nest, "its subscripts are checked once, before it starts");
        let general = in_order_fallback(nest, span, self.unit.data);
        Some(Stmt::branch(special.condition, vec![Stmt::nest(special.nest, span)], general))
    }
}
