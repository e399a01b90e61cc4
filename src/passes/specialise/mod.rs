//! Simpler versions of a nest, each with a test that says before the nest whether and where it does the same.
//!
//! A walk through the body assumes that checks pass, that arithmetic on indices does not wrap and, for an interior,
//! that no index is clamped or wraps around. Each assumption is an inequality over the iteration [`space`].

mod interior;
mod polynomial;
mod space;
mod walk;

use self::interior::Interior;
pub use self::space::{Cut, Space, conjuncts};
use self::walk::Walk;
use crate::analysis::Facts;
use crate::apt::visit::{EachExpr, Rewriter, Uses, Visitor};
use crate::apt::*;
use crate::source::Span;

/// In nodes.
const LARGEST_BODY: usize = 4000;

pub struct Special {
    /// It declares the same data as the original, so one of the two has to be renewed.
    pub nest: Nest,
    /// It can be evaluated before the nest, and cannot fault.
    pub condition: Expr,
    /// For each axis, values that the index must not lie below, and values that it has to lie below.
    pub limits: Vec<[Vec<Expr>; 2]>,
    /// How many checks are gone from inner loops, and how many in all.
    pub checks: [usize; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Assume {
    /// Those that a run which does not fault is all but sure to pass.
    CertainChecks,
    /// Also those under conditions, which may be all that keeps them from failing.
    AllChecks,
}

/// Whether an integer is compared, clamped or wrapped, and whether one is wrapped.
pub fn borders(body: &Block) -> (bool, bool) {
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

/// The nest without the checks that a test before it can stand for.
pub fn without_checks(nest: &Nest, assume: Assume, facts: &mut Facts, span: Span) -> Option<Special> {
    let walk = Walk::new(Space::of(nest, Uses::of_iteration(nest))?, assume, None);
    specialise(nest, walk, facts, span).filter(|special| special.nest.body != nest.body)
}

/// The nest as it is away from the ends of `axes`, if it differs there by more than checks. The test uses nothing that
/// `inside` declares or writes.
pub fn interior(
    nest: &Nest,
    axes: Vec<usize>,
    inside: Uses,
    facts: &mut Facts,
    data: &DataTable,
    span: Span,
) -> Option<Special> {
    let space = Space::of(nest, inside)?;
    let interior = Interior::of(nest, axes, &space, data);
    specialise(nest, Walk::new(space, Assume::CertainChecks, Some(interior)), facts, span)
}

fn specialise(nest: &Nest, mut walk: Walk, facts: &mut Facts, span: Span) -> Option<Special> {
    let mut nest = (visit::size(&nest.body) <= LARGEST_BODY).then(|| nest.clone())?;
    walk.block(&mut nest.body);
    let Walk { space, assumed, mut cuts, interior, decisions, checks, .. } = walk;
    if interior.is_some() && decisions == 0 {
        return None;
    }
    unguard(&mut nest.body);
    let values: Vec<_> = cuts.iter().map(|cut| cut.limit.clone()).collect();
    let tests = space.tests(&assumed, &values, facts, span)?;
    let condition = tests.into_iter().reduce(|all, test| all.binary(BinaryOp::And, test));
    let mut limits = vec![[Vec::new(), Vec::new()]; nest.axes.len()];
    cuts.sort_by_key(|cut| if cut.side == 0 { -cut.limit.constant } else { cut.limit.constant });
    for (position, Cut { axis, side, limit }) in cuts.iter().enumerate() {
        let is_stricter = |other: &Cut| (other.axis, other.side) == (*axis, *side) && other.limit.terms == limit.terms;
        let (limit, own) = (space.express(&(limit.clone() + *side as i128), span), &nest.axes[*axis]);
        let is_idle =
            if *side == 0 { facts.is_at_most(&limit, &own.start) } else { facts.is_at_most(&own.end, &limit) };
        if !is_idle && !cuts[..position].iter().any(is_stricter) {
            limits[*axis][*side].push(limit);
        }
    }
    Some(Special { nest, condition: condition.unwrap_or(Expr::boolean(true, span)), limits, checks })
}

/// Drops the marks of guarded subscripts in a nest's body where no condition is left around them.
pub fn unguard(body: &mut Block) {
    struct Unguard;
    impl Rewriter for Unguard {
        fn block(&mut self, block: &mut Block) {
            for stmt in block.iter_mut().take_while(|stmt| !stmt.jumps_out()) {
                if stmt.blocks().is_empty() || stmt.as_nest().is_some() {
                    self.walk_stmt(stmt);
                }
            }
        }

        fn expr(&mut self, expr: &mut Expr) {
            match &mut expr.kind {
                ExprKind::Select(operands) => self.expr(&mut operands[0]),
                ExprKind::Guarded(inner) => {
                    *expr = inner.take();
                    self.expr(expr);
                }
                _ => self.walk_expr(expr),
            }
        }
    }
    Unguard.block(body);
}

/// Whether `body` can fail in more than one place, so that the order of its iterations decides which fault is reported.
pub fn may_fail_in_several_places(body: &Block, effects: &crate::analysis::Effects) -> bool {
    let mut places = Vec::new();
    let mut note = |expr: &Expr| places.extend((expr.is_check() && !places.contains(&expr.span)).then_some(expr.span));
    visit::Visitor::block(&mut visit::EachExpr(&mut note), body);
    let failures = body.iter().map(|stmt| effects.failures(stmt)).reduce(|all, own| all | own).unwrap_or_default();
    places.len() > 1 || failures.may_fault && (failures.may_hang || body.iter().any(Stmt::calls))
}
