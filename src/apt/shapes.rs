//! Checks that extents are equal, whose faults show the whole shapes.

use aptc_runtime::fault::PackedShape;

use super::{BinaryOp, Check, Element, Expr, ExprKind};
use crate::source::Span;

/// The checks that the two `Long`s of each pair are equal, where they are not known to be.
pub fn check_extents(mut pairs: Vec<[Expr; 2]>, shapes: [&[Expr]; 2], span: Span) -> Vec<Expr> {
    pairs.retain(|[found, expected]| found != expected);
    let ranks = shapes.map(<[Expr]>::len);
    if pairs.is_empty() || ranks == [1, 1] || ranks.iter().any(|rank| !(1..=PackedShape::HIGHEST_RANK).contains(rank)) {
        let check = |[found, expected]: [Expr; 2]| found.check(Check::SameExtent, expected, Element::Long, span);
        return pairs.into_iter().map(check).collect();
    }
    let equalities = pairs.into_iter().map(|[found, expected]| found.binary(BinaryOp::Eq, expected));
    let fits = equalities.fold(Expr::boolean(true, span), Expr::and);
    let [found, expected] = shapes.map(|shape| pack(shape, span));
    vec![fits.select(Expr::long(0, span), found).check(Check::Shapes, expected, Element::Long, span)]
}

fn pack(shape: &[Expr], span: Span) -> Expr {
    let field = PackedShape::field(shape.len());
    let extents = shape.iter().map(|extent| extent.clone().at_most(field - 1));
    extents.fold(Expr::long(0, span), |packed, extent| packed * field + extent) * PackedShape::RANKS
        + shape.len() as i64
}

impl Expr {
    /// For the value of a [`Check::Shapes`], the pairs that are equal exactly if it passes.
    pub fn compared_extents(&self) -> Option<Vec<&[Expr; 2]>> {
        let (ExprKind::Select(_), [fits, zero, _]) = (&self.kind, self.operands()) else { return None };
        equalities(fits).filter(|_| zero.as_const() == Some(0))
    }
}

fn equalities(condition: &Expr) -> Option<Vec<&[Expr; 2]>> {
    match (&condition.kind, condition.operands()) {
        (ExprKind::Const(1), _) => Some(Vec::new()),
        (ExprKind::Binary(BinaryOp::Eq, pair), _) => Some(vec![pair]),
        (ExprKind::Select(_), [first, second, no]) if no.as_const() == Some(0) => {
            Some([equalities(first)?, equalities(second)?].concat())
        }
        _ => None,
    }
}
