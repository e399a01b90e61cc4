//! Removes the checks of subscripts that the conditions around them keep in bounds, and widens the sums in
//! periodic subscripts that they keep from overflowing.

use super::Unit;
use crate::analysis::{Facts, FlowRewriter};
use crate::apt::visit::{Rewriter, can_fault};
use crate::apt::*;

struct Prover(Facts);

pub fn run(body: &mut Block, _: &mut Unit) {
    Prover(Facts::guarded()).block(body);
}

impl FlowRewriter for Prover {
    fn facts(&mut self) -> &mut Facts {
        &mut self.0
    }
}

impl Rewriter for Prover {
    fn stmt(&mut self, stmt: &mut Stmt) {
        if stmt.as_nest().is_some() && !can_fault(stmt) { self.0.skip(stmt) } else { self.flow_stmt(stmt) }
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
        if let (ExprKind::Check(Check::FitsInt, _), [extent, bound]) = (&expr.kind, expr.operands())
            && matches!(extent.kind, ExprKind::Extent(..))
            && self.0.is_below(extent, bound)
        {
            *expr = extent.clone().narrow(expr.ty);
        }
        if let (ExprKind::Binary(BinaryOp::Rem, _), Element::Int, [sum, period]) =
            (&expr.kind, expr.ty, expr.operands())
            && let ExprKind::Check(Check::Divisor, _) = period.kind
            && !sum.can_fault()
            && self.0.fits(&Linear::of(sum), Element::Int)
        {
            let wide = period.unchecked().clone().cast(Element::Long);
            let period = wide.clone().check(Check::Divisor, wide.like(0), Element::Long, period.span);
            *expr = sum.as_long(&Linear::of(sum)).binary(BinaryOp::Rem, period).narrow(Element::Int);
        }
        if let (ExprKind::Check(Check::Index, _), [value, bound]) = (&expr.kind, expr.operands()) {
            let sum = Linear::of(value);
            if !bound.can_fault() && self.0.passes(Check::Index, &sum, value.ty, bound) {
                *expr = value.as_long(&sum).guarded();
            }
        }
    }
}
