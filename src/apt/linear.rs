//! Integer expressions as sums of multiples, for simplifying them. This is syntax: it knows nothing of values.

use std::ops::{Add, Mul, Sub};

use super::{BinaryOp, Element, Expr, ExprKind, UnaryOp, value};
use crate::source::Span;

/// `constant + factor * atom + ..`, where an atom is any expression that is not taken apart further.
#[derive(Clone, Debug, Default)]
pub struct Linear {
    pub constant: i128,
    pub terms: Vec<(Expr, i128)>,
}

/// Larger forms stay atoms, which bounds both the time and the numbers.
const MOST_TERMS: usize = 16;
const LARGEST_FACTOR: i128 = 1 << 40;

impl Linear {
    pub fn atom(atom: &Expr) -> Self {
        match atom.as_const() {
            Some(bits) => value::to_integer(atom.ty, bits).into(),
            None => Self { constant: 0, terms: vec![(atom.clone(), 1)] },
        }
    }

    /// Equal to `expr` if that fits its type, and otherwise to what `expr` is before it wraps.
    pub fn of(expr: &Expr) -> Self {
        Self::expanding(expr, &|_| None)
    }

    /// Like [`Self::of`], but `expand` may put something else in the stead of an atom.
    pub fn expanding(expr: &Expr, expand: &impl Fn(&Expr) -> Option<Linear>) -> Self {
        Self::within(expr, expand, 2 * MOST_TERMS)
    }

    fn within(expr: &Expr, expand: &impl Fn(&Expr) -> Option<Linear>, depth: usize) -> Self {
        let operand = |position: usize| Self::within(&expr.operands()[position], expand, depth - 1);
        let form = match &expr.kind {
            _ if depth == 0 || !expr.ty.is_integer() => None,
            ExprKind::Narrow(_) => Some(operand(0)),
            ExprKind::Cast(inner) if value::widens(inner.ty, expr.ty) && !can_wrap(inner) => Some(operand(0)),
            ExprKind::Unary(UnaryOp::Neg, _) => Some(operand(0) * -1),
            ExprKind::Binary(BinaryOp::Add, _) => Some(operand(0) + operand(1)),
            ExprKind::Binary(BinaryOp::Sub, _) => Some(operand(0) - operand(1)),
            ExprKind::Binary(BinaryOp::Mul, _) => {
                let [left, right] = [operand(0), operand(1)];
                let small = |factor: &i128| factor.abs() < LARGEST_FACTOR;
                match (left.as_constant().filter(small), right.as_constant().filter(small)) {
                    (Some(factor), _) => Some(right * factor),
                    (_, Some(factor)) => Some(left * factor),
                    _ => None,
                }
            }
            _ => expand(expr),
        };
        let is_modest = |form: &Linear| {
            form.terms.len() <= MOST_TERMS
                && form.constant.abs() < 1 << 63
                && form.terms.iter().all(|(_, factor)| factor.abs() < LARGEST_FACTOR)
        };
        form.filter(is_modest).unwrap_or_else(|| Self::atom(expr))
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `left - right`, if that is a constant.
    pub fn difference(left: &Expr, right: &Expr) -> Option<i64> {
        (Self::of(left) - Self::of(right)).as_constant()?.try_into().ok()
    }

    pub fn to_long(&self, span: Span) -> Expr {
        let term = |atom: &Expr, factor: i128| atom.clone().cast(Element::Long) * factor as i64;
        let sum = self.terms.iter().fold(Expr::long(0, span), |sum, (atom, factor)| match sum.as_const() {
            None if *factor < 0 => sum - term(atom, -factor),
            _ => sum + term(atom, *factor),
        });
        let constant = self.constant as i64;
        if constant < 0 && !self.terms.is_empty() { sum - constant.wrapping_neg() } else { sum + constant }
    }
}

impl Expr {
    /// This integer as a `Long`, given a `sum` that equals it. The sum may have lost a check that cancelled out.
    pub fn as_long(&self, sum: &Linear) -> Expr {
        if self.can_fault() { self.clone().cast(Element::Long) } else { sum.to_long(self.span) }
    }
}

fn can_wrap(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::Unary(UnaryOp::Neg, _) | ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, _)
    )
}

impl From<i128> for Linear {
    fn from(constant: i128) -> Self {
        Self { constant, terms: Vec::new() }
    }
}

impl Add for Linear {
    type Output = Linear;

    fn add(mut self, other: Linear) -> Linear {
        self.constant += other.constant;
        for (atom, factor) in other.terms {
            match self.terms.iter_mut().find(|(own, _)| *own == atom) {
                Some((_, own)) => *own += factor,
                None => self.terms.push((atom, factor)),
            }
        }
        self.terms.retain(|&(_, factor)| factor != 0);
        self
    }
}

impl Sub for Linear {
    type Output = Linear;

    fn sub(self, other: Linear) -> Linear {
        self.add(other.mul(-1))
    }
}

impl Mul<i128> for Linear {
    type Output = Linear;

    fn mul(mut self, by: i128) -> Linear {
        self.constant *= by;
        self.terms.iter_mut().for_each(|(_, factor)| *factor *= by);
        self.terms.retain(|&(_, factor)| factor != 0);
        self
    }
}
