//! Index-set splitting: a nest whose loads are wrapped, clamped or guarded near the ends of its rows becomes thin
//! strips and an interior, in which they are plain and so need no gathers or masks.
//!
//! Where to cut is a guess from the comparisons in the body. Any cut is right, since only what is proven is simplified.

use crate::analysis::{Facts, FlowRewriter};
use crate::apt::visit::{self, EachExpr, Rewriter, Uses, Visitor, each_stmt};
use crate::apt::*;
use crate::passes::{Unit, fallback};

const WIDEST_BORDER: i64 = 16;
/// Shorter rows are all border to a vector. A last axis up to `NARROW` is a loop in each lane.
const SHORTEST_ROW: i64 = 32;
const NARROW: i64 = 4;
/// In nodes.
const LARGEST_BODY: usize = 4000;
const MOST_STAGES: usize = 4;

struct Splitter<'a, 'u> {
    unit: &'a mut Unit<'u>,
    facts: Facts,
    in_interior: bool,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    Splitter { unit, facts: Facts::unguarded(), in_interior: false }.block(body);
}

impl FlowRewriter for Splitter<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Splitter<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            match self.split(&stmt) {
                Some((strips, interior)) => {
                    strips.iter().for_each(|strip| self.facts.skip(strip));
                    block.extend(strips);
                    (stmt, self.in_interior) = (Stmt::nest(interior, stmt.span), true);
                    self.flow_stmt(&mut stmt);
                    self.in_interior = false;
                }
                None => self.stmt(&mut stmt),
            }
            block.push(stmt);
        }
    }

    fn stmt(&mut self, stmt: &mut Stmt) {
        let is_left_alone = match &stmt.kind {
            StmtKind::Nest(nest) => nest.plan.is_some() || !self.in_interior && !has_border(&nest.body),
            StmtKind::Sweep(sweep) => sweep.stages.len() > MOST_STAGES,
            _ => false,
        };
        if is_left_alone { self.facts.skip(stmt) } else { self.flow_stmt(stmt) }
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
        if self.in_interior {
            *expr = self.decide(expr).map_or(expr.take(), |holds| Expr::boolean(holds, expr.span)).refold();
        }
    }
}

impl Splitter<'_, '_> {
    /// Gives the strips and the interior.
    fn split(&mut self, stmt: &Stmt) -> Option<(Block, Nest)> {
        let nest = stmt.as_nest().filter(|nest| nest.order == Order::Independent && nest.plan.is_none())?;
        let is_histogram = |stmt: &Stmt| stmt.as_combine().is_some_and(|own| own.places[0].whole().is_none());
        if self.in_interior
            || !has_border(&nest.body)
            || visit::size(&nest.body) > LARGEST_BODY
            || stmt.any(&is_histogram)
        {
            return None;
        }
        let width = |axis: &Axis| Linear::difference(&axis.end, &axis.start).unwrap_or(i64::MAX);
        let (position, inside) = (nest.axes.iter().rposition(|axis| width(axis) > NARROW)?, Uses::of_iteration(nest));
        if !nest.axes.iter().all(|own| inside.is_invariant(&own.start) && inside.is_invariant(&own.end)) {
            return None;
        }
        // What is the same along a row is moved out of it anyway, unless it holds a division.
        let mut wraps = false;
        EachExpr(|expr: &Expr| wraps |= matches!(expr.kind, ExprKind::Binary(BinaryOp::Rem, _))).block(&nest.body);
        let (mut strips, mut rest) = (Vec::new(), nest.clone());
        for position in if wraps { 0 } else { position }..=position {
            let Axis { start, end, .. } = &nest.axes[position];
            let Some((low, high)) =
                interior(nest, &nest.axes[position]).filter(|_| width(&nest.axes[position]) >= SHORTEST_ROW)
            else {
                continue;
            };
            let first = low.as_ref().map_or(start.clone(), |low| start.clone().max(low.clone()));
            let last = high.as_ref().map_or(end.clone(), |high| end.clone().min(high.clone()));
            let before = low.map(|_| (start.clone(), first.clone().min(end.clone())));
            let after = high.map(|_| (first.clone().max(last.clone()), end.clone()));
            for range in before.into_iter().chain(after) {
                (rest.axes[position].start, rest.axes[position].end) = range;
                strips.extend(fallback(&rest, stmt.span, self.unit.data));
            }
            (rest.axes[position].start, rest.axes[position].end) = (first, last);
        }
        if strips.is_empty() {
            return None;
        }
        self.unit.remark(nest, "split at its borders, so that the loads between them are plain");
        Some((strips, rest))
    }

    /// The outcome of a comparison of integers, if it is certain.
    fn decide(&mut self, expr: &Expr) -> Option<bool> {
        use BinaryOp::*;
        let (&ExprKind::Binary(op, _), [left, right]) = (&expr.kind, expr.operands()) else { return None };
        if !op.compares() || !left.ty.is_signed() || expr.can_fault() {
            return None;
        }
        let (low, high) = if matches!(op, Gt | Le) { (right, left) } else { (left, right) };
        let is_below = self.facts.is_below(low, high);
        match op {
            Eq | Ne => (is_below || self.facts.is_below(high, low)).then_some(op == Ne),
            _ => (is_below || self.facts.is_at_most(high, low)).then_some(is_below == matches!(op, Lt | Gt)),
        }
    }
}

/// Whether a subscript is guarded, or an integer is chosen among several.
fn has_border(body: &Block) -> bool {
    let mut found = false;
    EachExpr(|expr: &Expr| {
        found |= match expr.kind {
            ExprKind::Guarded(_) => true,
            ExprKind::Select(_) | ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, _) => expr.ty.is_signed(),
            _ => false,
        }
    })
    .block(body);
    found
}

/// The start and the end of the part of `axis` in which no comparison with its ends changes, if there is either.
fn interior(nest: &Nest, axis: &Axis) -> Option<(Option<Expr>, Option<Expr>)> {
    let (mut inner, mut lows, mut highs) = (Vec::new(), Vec::new(), Vec::<Linear>::new());
    each_stmt(&nest.body, &mut |stmt| inner.extend(stmt.as_nest().into_iter().flat_map(|own| &own.axes)));
    let (start, end) = (Linear::of(&axis.start), Linear::of(&axis.end));
    let is_small = |distance: Linear| distance.as_constant().filter(|own| own.abs() <= WIDEST_BORDER.into());
    let is_extent = |turn: &Linear| match &turn.terms[..] {
        [(atom, 1)] => turn.constant.abs() <= WIDEST_BORDER.into() && axis.end.any(&|part| part == atom),
        _ => false,
    };
    EachExpr(|expr: &Expr| {
        for [as_low, as_high] in turning_points(expr, axis.index, &inner) {
            if let Some(distance) = is_small(as_low - start.clone()) {
                lows.extend((distance > 0).then_some(distance));
            } else if is_small(as_high.clone() - end.clone()).map_or(is_extent(&as_high), |distance| distance < 0) {
                highs.push(as_high);
            }
        }
    })
    .block(&nest.body);
    let span = axis.end.span;
    let low = lows.into_iter().max().map(|distance| (start + distance.into()).to_long(span));
    let high = highs.into_iter().min_by_key(|turn| turn.constant).map(|turn| turn.to_long(span));
    (low.is_some() || high.is_some()).then_some((low, high))
}

/// For a comparison, minimum or maximum that moves with `index`: from where on, and up to where, it stays as it is.
/// There is such a pair for each end of the loops inside.
fn turning_points(expr: &Expr, index: DataId, inner: &[&Axis]) -> Vec<[Linear; 2]> {
    use BinaryOp::*;
    let (&ExprKind::Binary(op, _), [left, right]) = (&expr.kind, expr.operands()) else { return Vec::new() };
    if !left.ty.is_signed() || !op.compares() && !matches!(op, Min | Max) {
        return Vec::new();
    }
    let mut rest = Linear::of(left) - Linear::of(right);
    let own = rest.terms.iter().position(|(atom, factor)| atom.as_variable() == Some(index) && factor.abs() == 1);
    let Some(sign) = own.map(|position| rest.terms.remove(position).1) else { return Vec::new() };
    // The two sides are equal where the index is `rest`.
    let mut rest = rest * -sign;
    let mut spread = [0, 0];
    rest.terms.retain(|(atom, factor)| {
        let axis = inner.iter().find(|axis| atom.as_variable() == Some(axis.index));
        let Some((start, end)) = axis.and_then(|axis| axis.start.as_integer().zip(axis.end.as_integer())) else {
            return true;
        };
        let ends = [i128::from(start) * factor, (i128::from(end) - 1) * factor];
        spread = [spread[0] + ends[0].min(ends[1]), spread[1] + ends[0].max(ends[1])];
        false
    });
    let offsets = match op {
        Eq | Ne => [1, 0],
        Min | Max => [0, 1],
        _ => [i128::from(matches!(op, Gt | Le) == (sign == 1)); 2],
    };
    spread.map(|shift| offsets.map(|offset| rest.clone() + (shift + offset).into())).into()
}
