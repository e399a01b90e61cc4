//! Index-set splitting: a nest whose loads are wrapped, clamped or guarded near its borders becomes thin strips and an
//! interior, in which they are plain and so need no gathers, masks or checks.
//!
//! A nest without borders that spends its time on checks gets a version without them.

use crate::analysis::{Facts, FlowRewriter};
use crate::apt::visit::{EachExpr, Rewriter, Uses, Visitor};
use crate::apt::*;
use crate::passes::specialise::{self, Assume, Special};
use crate::passes::{Unit, fallback, in_order_fallback};
use crate::source::Span;

/// A last axis up to this wide is a loop in each lane.
const NARROW: i64 = 4;
const MOST_STAGES: usize = 4;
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
        let has_inner_nest = |nest: &Nest| nest.body.iter().any(|inner| inner.any(&|own| candidate(own).is_some()));
        match &stmt.kind {
            StmtKind::Sweep(_) => self.facts.skip(stmt),
            StmtKind::Nest(nest) if nest.plan.is_some() || !has_inner_nest(nest) => self.facts.skip(stmt),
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
    let is_histogram = |stmt: &Stmt| stmt.as_combine().is_some_and(|own| own.places[0].whole().is_none());
    let is_tiny = |nest: &Nest| nest.points().as_integer().is_some_and(|points| points < FEWEST_POINTS);
    let nest = stmt.as_nest().filter(|nest| nest.order == Order::Independent && nest.plan.is_none())?;
    (!is_tiny(nest) && !stmt.any(&is_histogram)).then_some(nest)
}

/// Whether an integer is compared, clamped or wrapped, and whether one is wrapped.
fn borders(body: &Block) -> (bool, bool) {
    use BinaryOp::*;
    let (mut has_any, mut wraps) = (false, false);
    EachExpr(|expr: &Expr| {
        if let (ExprKind::Binary(op, _), [left, _]) = (&expr.kind, expr.operands()) {
            has_any |= left.ty.is_signed() && (op.compares() || matches!(op, Min | Max | Rem | And));
            wraps |= left.ty.is_signed() && *op == Rem;
        }
        has_any |= expr.ty.is_signed() && matches!(expr.kind, ExprKind::Unary(UnaryOp::Abs, _));
    })
    .block(body);
    (has_any, wraps)
}

/// An axis, and the values at which its interior starts and ends. They lie in order within the axis.
struct Division {
    axis: usize,
    inner: [Expr; 2],
    /// Whether there may be a strip before the interior, and one after it.
    has_strip: [bool; 2],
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
            let Axis { start, end, .. } = &nest.axes[axis];
            let has_strip = [!lows.is_empty(), !highs.is_empty() || condition.is_some()];
            let mut bind = |name, value: Expr| match value.as_const() {
                Some(_) => value,
                None => self.unit.data.bind(name, value, out),
            };
            let first = lows.into_iter().reduce(Expr::max).map(|low| low.min(end.clone()).max(start.clone()));
            let first = bind("first", first.unwrap_or(start.clone()));
            let last = highs.into_iter().fold(end.clone(), Expr::min).max(first.clone());
            // Where the test fails, the interior is empty.
            let last = bind("last", condition.take().map_or(last.clone(), |own| own.select(last, first.clone())));
            (interior.axes[axis].start, interior.axes[axis].end) = (first.clone(), last.clone());
            divisions.push(Division { axis, inner: [first, last], has_strip });
        }
        if !divisions.is_empty() {
            self.unit.remark(nest, "split at its borders, so that the loads between them are plain");
        }
        Some((interior, divisions))
    }

    /// Appends a loop over the strips, so that the general body is compiled once, and gives the interior.
    fn split(&mut self, nest: &Nest, span: Span, out: &mut Block) -> Option<Nest> {
        let axes = (0..nest.axes.len()).collect();
        let (interior, divisions) = self.divide(nest, axes, Uses::of_iteration(nest), span, out)?;
        let boxes = strips(nest, &divisions);
        let Some(mut strip) = boxes.last().map(|last| Nest { axes: last.clone(), ..nest.clone() }) else {
            return Some(interior);
        };
        let side = self.unit.data.scalar("side", Element::Long, span);
        for (number, axes) in boxes.iter().enumerate().rev().skip(1) {
            let is_this = self.unit.data.load(side, span).binary(BinaryOp::Le, Expr::long(number as i64, span));
            for ((axis, own), next) in strip.axes.iter_mut().zip(axes).zip(&boxes[number + 1]) {
                for (bound, own, next) in
                    [(&mut axis.start, &own.start, &next.start), (&mut axis.end, &own.end, &next.end)]
                {
                    if own != next {
                        *bound = is_this.clone().select(own.clone(), bound.take());
                    }
                }
            }
        }
        let (body, count) = (fallback(&strip, span, self.unit.data), Expr::long(boxes.len() as i64, span));
        out.push(Stmt::nest(Nest::counted(side, Expr::long(0, span), count, body), span));
        Some(interior)
    }

    /// Each strip of a stage becomes a stage, so as few as possible are cut.
    fn split_stages(&mut self, stmt: &mut Stmt, out: &mut Block) {
        let inside = Uses::of_stmt(stmt);
        let StmtKind::Sweep(sweep) = &mut stmt.kind else { return };
        if sweep.stages.len() > MOST_STAGES {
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
            for axes in strips(nest, &divisions) {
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

/// The boxes that, with the interior, make up the domain of `nest`.
fn strips(nest: &Nest, divisions: &[Division]) -> Vec<Vec<Axis>> {
    let (mut rest, mut boxes) = (nest.axes.clone(), Vec::new());
    for Division { axis, inner: [first, last], has_strip } in divisions {
        let Axis { index, start, end } = rest[*axis].clone();
        for ((start, end), _) in
            [(start, first.clone()), (last.clone(), end)].into_iter().zip(has_strip).filter(|own| *own.1)
        {
            rest[*axis] = Axis { index, start, end };
            boxes.push(rest.clone());
        }
        rest[*axis] = Axis { index, start: first.clone(), end: last.clone() };
    }
    boxes
}
