//! Which sums become a fused multiply-add.
//!
//! A fused operation does not round its product. So `a * b - c`, where `c` is the same product rounded, would give the
//! rounding error instead of 0, and `sqrt(x * x - y * y)` could be NaN for equal `x` and `y`. Any variable, cell or
//! constant may hold such a product, so a term with a minus sign is fused only where that cannot matter.

use std::collections::HashSet;

use crate::apt::*;

pub struct Contraction {
    /// The variables that are given a value with a minus sign somewhere.
    negated: HashSet<DataId>,
}

impl Contraction {
    pub fn new(program: &Program) -> Self {
        let mut this = Self { negated: HashSet::new() };
        for function in &program.functions {
            visit::each_stmt(&function.body, &mut |stmt| match &stmt.kind {
                StmtKind::Declare { data, init: Init::Scalar(value) }
                | StmtKind::Assign { place: Place { data, .. }, value }
                    if value.ty.is_real() && value.as_const().is_none() && this.has_minus(value) =>
                {
                    this.negated.insert(*data);
                }
                _ => {}
            });
        }
        this
    }

    fn has_minus(&self, term: &Expr) -> bool {
        match &term.kind {
            ExprKind::Unary(UnaryOp::Neg, _) => true,
            ExprKind::Const(bits) => value::to_real(term.ty, *bits) < 0.0,
            ExprKind::Load(place) => self.negated.contains(&place.data),
            ExprKind::Binary(BinaryOp::Mul, factors) => factors.iter().any(|factor| self.has_minus(factor)),
            _ => false,
        }
    }

    /// The factors of `term`, if it is a product that may be fused into its sum or difference with `other`. That is
    /// `None` for an accumulator.
    pub fn factors<'e>(&self, op: BinaryOp, term: &'e Expr, other: Option<&Expr>) -> Option<&'e [Expr; 2]> {
        let (BinaryOp::Add | BinaryOp::Sub, ExprKind::Binary(BinaryOp::Mul, factors), true) =
            (op, &term.kind, term.ty.is_real())
        else {
            return None;
        };
        let is_sum = |other: &Expr| matches!(other.kind, ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, _));
        let subtracts =
            || op == BinaryOp::Sub || self.has_minus(term) || other.is_some_and(|other| self.has_minus(other));
        (other.is_some_and(is_sum) || factors.iter().any(is_power_of_two) || !subtracts()).then_some(factors)
    }
}

/// A product with such a factor has no rounding error.
pub fn is_power_of_two(factor: &Expr) -> bool {
    const FRACTION: u64 = (1 << (f64::MANTISSA_DIGITS - 1)) - 1;
    factor.as_const().is_some_and(|bits| value::to_real(factor.ty, bits).to_bits() & FRACTION == 0)
}
