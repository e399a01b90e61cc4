//! What the conditions around a subscript say about an index, in terms that a call of the pattern can evaluate.

use std::rc::Rc;

use super::*;

/// Larger conditions, and larger values of the variables in them, are not looked into. That keeps the time linear.
const LARGEST_CONDITION: usize = 1000;
const LARGEST_VALUE: usize = 100;

/// A constant plus multiples of `Long` expressions. It wraps as a `Long` does.
#[derive(Clone, Debug, Default, PartialEq)]
struct Sum {
    constant: i64,
    terms: Vec<(Expr, i64)>,
}

impl Sum {
    fn add_term(&mut self, term: Expr, factor: i64) {
        match self.terms.iter_mut().find(|(own, _)| *own == term) {
            Some((_, own)) => *own = own.wrapping_add(factor),
            None => self.terms.push((term, factor)),
        }
        self.terms.retain(|&(_, factor)| factor != 0);
    }

    fn add(&mut self, expr: &Expr, factor: i64) {
        let constant = |position: usize| expr.operands()[position].as_integer();
        match (&expr.kind, expr.operands()) {
            (&ExprKind::Const(bits), _) => {
                self.constant = self.constant.wrapping_add(factor.wrapping_mul(bits as i64));
            }
            _ if !expr.ty.is_signed() => self.add_term(expr.clone().cast(Element::Long), factor),
            (ExprKind::Narrow(_), [inner]) => self.add(inner, factor),
            (ExprKind::Cast(_), [inner]) if value::widens(inner.ty, expr.ty) => self.add(inner, factor),
            (ExprKind::Unary(UnaryOp::Neg, _), [inner]) => self.add(inner, factor.wrapping_neg()),
            (ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), _), [left, right]) => {
                self.add(left, factor);
                self.add(right, if *op == BinaryOp::Add { factor } else { factor.wrapping_neg() });
            }
            (ExprKind::Binary(BinaryOp::Mul, _), [left, right]) => match (constant(0), constant(1)) {
                (Some(scale), _) => self.add(right, factor.wrapping_mul(scale)),
                (_, Some(scale)) => self.add(left, factor.wrapping_mul(scale)),
                _ => self.add_term(expr.clone().cast(Element::Long), factor),
            },
            _ => self.add_term(expr.clone().cast(Element::Long), factor),
        }
    }

    fn to_expr(&self, span: Span) -> Expr {
        let add = |sum: Expr, (term, factor): &(Expr, i64)| match factor {
            ..0 => sum - term.clone() * factor.wrapping_neg(),
            _ => sum + term.clone() * *factor,
        };
        self.terms.iter().fold(Expr::long(self.constant, span), add)
    }
}

/// `factor * index + rest` is below zero, or with `is_bound` false it is other than zero.
///
/// Arithmetic that wraps can make a fact untrue, so a subscript that relies on one keeps its check.
#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub index: DataId,
    pub factor: i64,
    pub is_bound: bool,
    rest: Sum,
}

impl Fact {
    /// Whether the guard fails where the index is `point`. `at_call` restates an expression of the body.
    pub fn excludes(&self, point: &Expr, at_call: &impl Fn(&Expr) -> Expr) -> Expr {
        let mut sum = Sum { constant: self.rest.constant, terms: Vec::new() };
        sum.add(point, self.factor);
        self.rest.terms.iter().for_each(|(term, factor)| sum.add(&at_call(term), *factor));
        let comparison = if self.is_bound { BinaryOp::Ge } else { BinaryOp::Eq };
        sum.to_expr(point.span).binary(comparison, Expr::long(0, point.span))
    }
}

impl Checker<'_> {
    /// Lets guards see through a scalar that keeps its first value.
    pub fn remember_value(&mut self, data: DataId, value: &Expr) {
        if self.frame.kind().iterates()
            && value.ty.is_integer()
            && let Some(value) = self.expanded(value, LARGEST_VALUE)
        {
            self.frame.values.insert(data, value);
        }
    }

    /// With remembered values in place of their variables, and no checks that an index or extent fits an `Int`.
    fn expanded(&self, expr: &Expr, most_nodes: usize) -> Option<Expr> {
        fn fits(expr: &Expr, values: &HashMap<DataId, Expr>, nodes_left: &mut usize) -> bool {
            let expr = expr.as_variable().and_then(|data| values.get(&data)).unwrap_or(expr);
            *nodes_left = nodes_left.saturating_sub(1);
            *nodes_left > 0 && expr.operands().iter().all(|operand| fits(operand, values, nodes_left))
        }
        fn expand(expr: &mut Expr, values: &HashMap<DataId, Expr>) {
            expr.operands_mut().iter_mut().for_each(|operand| expand(operand, values));
            if let ExprKind::Check(Check::FitsInt, operands) = &mut expr.kind {
                *expr = operands[0].take().narrow(expr.ty);
            } else if let Some(value) = expr.as_variable().and_then(|data| values.get(&data)) {
                *expr = value.clone();
            }
        }
        let mut copy = fits(expr, &self.frame.values, &mut { most_nodes }).then(|| expr.clone())?;
        expand(&mut copy, &self.frame.values);
        Some(copy)
    }

    /// Adds what follows from `condition` being `holds` to the facts of the frame.
    pub fn assume(&mut self, condition: &Expr, holds: bool) {
        if self.frame.kind().iterates()
            && !self.is_tolerant()
            && let Some(condition) = self.expanded(condition, LARGEST_CONDITION)
        {
            self.assume_parts(&condition, holds);
        }
    }

    fn assume_parts(&mut self, condition: &Expr, holds: bool) {
        use BinaryOp::*;
        let is_opposite = |side: &Expr| side.as_const() == Some(u64::from(!holds));
        match (&condition.kind, condition.operands()) {
            (ExprKind::Unary(UnaryOp::Not, _), [inner]) => self.assume_parts(inner, !holds),
            // `&&` and `||` are choices with one constant side.
            (ExprKind::Select(_), [first, yes, no]) if is_opposite(yes) || is_opposite(no) => {
                self.assume_parts(first, is_opposite(no));
                self.assume_parts(if is_opposite(no) { yes } else { no }, holds);
            }
            (ExprKind::Cast(_), [number]) => self.assume_parts(&number.clone().binary(Ne, number.like(0)), holds),
            (&ExprKind::Binary(op, _), [left, right]) if left.ty.is_signed() => match (op, holds) {
                (Lt, true) | (Ge, false) => self.add_fact(left, right, 0, true),
                (Gt, true) | (Le, false) => self.add_fact(right, left, 0, true),
                (Le, true) | (Gt, false) => self.add_fact(left, right, -1, true),
                (Ge, true) | (Lt, false) => self.add_fact(right, left, -1, true),
                (Ne, true) | (Eq, false) => self.add_fact(left, right, 0, false),
                (Eq, true) | (Ne, false) => {
                    self.add_fact(left, right, -1, true);
                    self.add_fact(right, left, -1, true);
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// A fact about `left - right + constant`, if that is a multiple of one index plus what a call knows.
    fn add_fact(&mut self, left: &Expr, right: &Expr, constant: i64, is_bound: bool) {
        let mut rest = Sum { constant, terms: Vec::new() };
        rest.add(left, 1);
        rest.add(right, -1);
        let as_index =
            |term: &Expr| term.as_variable().filter(|&data| self.frame.indices.iter().any(|it| it.1 == data));
        let found = rest.terms.iter().enumerate().find_map(|(at, (term, _))| Some((at, as_index(term)?)));
        let Some((position, index)) = found else { return };
        let factor = rest.terms.remove(position).1;
        if rest.terms.iter().all(|(term, _)| self.is_known_at_call(term)) {
            self.frame.facts.push(Rc::new(Fact { index, factor, is_bound, rest }));
        }
    }

    pub fn is_known_at_call(&self, expr: &Expr) -> bool {
        let Some(function) = self.frame.function.map(|(id, _)| &self.program[id]) else { return false };
        let is_given = |data: &DataId| function.parameters.contains(data) || self.global_data.contains(data);
        !expr.any(&|part| match &part.kind {
            ExprKind::Load(place) => !place.whole().is_some_and(|data| is_given(&data)),
            ExprKind::Extent(array, _) => !is_given(array) && function.result != Some(*array),
            _ => part.is_check(),
        })
    }
}
