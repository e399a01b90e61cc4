//! Triangles, bands and guards as a box of indices with linear constraints.

use crate::analysis::{Facts, FlowVisitor};
use crate::apt::visit::{MapExpr, Rewriter, Substitution, Visitor};
use crate::apt::*;
use crate::passes::builder::Range;
use crate::source::Span;

/// Sums of a few values up to this size cannot overflow.
const LARGEST_ATOM: i128 = 1 << 58;

/// Holds where its form is not negative. Each index in it is a term of its own, with a factor of 1 or -1.
#[derive(Clone)]
pub struct Constraint(pub Linear);

impl Constraint {
    pub fn factor(&self, index: DataId) -> i128 {
        self.0.terms.iter().find(|(atom, _)| atom.as_variable() == Some(index)).map_or(0, |&(_, factor)| factor)
    }

    pub fn holds(&self, span: Span) -> Expr {
        self.0.to_long(span).binary(BinaryOp::Ge, Expr::long(0, span))
    }

    /// The greatest or the least value of the form while these indices go through their ranges.
    pub fn extreme(&self, ranges: &[(DataId, &Range)], is_greatest: bool) -> Linear {
        ranges.iter().fold(self.0.clone(), |mut form, &(index, [start, end])| {
            let factor = self.factor(index);
            form.terms.retain(|(atom, _)| atom.as_variable() != Some(index));
            let value = if (factor > 0) == is_greatest { Linear::atom(end) - 1.into() } else { Linear::atom(start) };
            form + value * factor
        })
    }
}

/// The axes around a point, each of which is free of the others.
pub struct Region<'a> {
    pub axes: Vec<Axis>,
    /// Whether a value is the same at all points, and can be evaluated before them.
    pub is_invariant: &'a dyn Fn(&Expr) -> bool,
    /// The comparisons of the nest in whose sides nothing wraps.
    pub exact: &'a [Expr],
}

impl Region<'_> {
    fn is_index(&self, atom: &Expr) -> bool {
        self.axes.iter().any(|axis| atom.as_variable() == Some(axis.index))
    }

    fn constraint(&self, form: Linear) -> Option<Constraint> {
        let is_linear = |(atom, factor): &(Expr, i128)| {
            let (low, high) = Facts::unguarded().range(atom);
            factor.abs() == 1
                && (self.is_index(atom) || (self.is_invariant)(atom) && -LARGEST_ATOM < low && high < LARGEST_ATOM)
        };
        (form.constant.abs() < LARGEST_ATOM && form.terms.iter().all(is_linear)).then_some(Constraint(form))
    }

    /// Adds an axis around `body` by its hull. Gives the constraints that select its own points.
    pub fn enter(&mut self, axis: &Axis, body: &mut Block, data: &DataTable) -> Option<Vec<Constraint>> {
        let (mut axis, span) = (axis.clone(), axis.end.span);
        if [&axis.start, &axis.end].into_iter().all(self.is_invariant) {
            self.axes.push(axis);
            return Some(Vec::new());
        }
        // The width of a slice is never negative, which says nothing about its end.
        if let (ExprKind::Binary(BinaryOp::Max, _), [end, zero]) = (&axis.end.kind, axis.end.operands())
            && *zero == axis.start
        {
            axis.end = end.clone();
        }
        // A slice `[i:]` counts from 0 to `n - i`. Its subscripts are simpler if it counts from `i` to `n`.
        let mut shift = Linear::of(&axis.end) * -1;
        shift.terms.retain(|(atom, factor)| self.is_index(atom) && *factor > 0);
        if !shift.terms.is_empty() && (self.is_invariant)(&axis.start) {
            shift.constant = 0;
            let old = data.load(axis.index, span) - shift.to_long(span);
            Substitution { values: [(axis.index, old)].into(), ..Substitution::default() }.block(body);
            MapExpr(|sum: Expr| if sum.ty == Element::Long { sum.as_long(&Linear::of(&sum)) } else { sum }).block(body);
            [axis.start, axis.end] =
                [&axis.start, &axis.end].map(|own| (Linear::of(own) + shift.clone()).to_long(span));
        }
        let (index, mut constraints) = (Linear::atom(&data.load(axis.index, span)), Vec::new());
        let mut hull = |bound: &Expr, is_end: bool| {
            let op = if is_end { BinaryOp::Min } else { BinaryOp::Max };
            let mut widest = |part: &Expr| {
                if (self.is_invariant)(part) {
                    return Some(part.clone());
                }
                let own = self.constraint(Linear::of(part))?;
                let ranges: Vec<_> = self.axes.iter().map(|axis| [axis.start.clone(), axis.end.clone()]).collect();
                let ranges: Vec<_> = self.axes.iter().map(|axis| axis.index).zip(&ranges).collect();
                let gap = own.0.clone() - index.clone();
                constraints.push(Constraint(if is_end { gap - 1.into() } else { gap * -1 }));
                Some(own.extreme(&ranges, is_end).to_long(span))
            };
            let parts: Option<Vec<_>> = operands_of(bound, op).iter().map(&mut widest).collect();
            parts?.into_iter().reduce(|all, part| all.binary(op, part))
        };
        let (start, end) = (hull(&axis.start, false)?, hull(&axis.end, true)?);
        self.axes.push(Axis { index: axis.index, start, end });
        Some(constraints)
    }

    /// Constraints that hold exactly where `condition` has the value `holds`.
    pub fn exactly(&self, condition: &Expr, holds: bool) -> Option<Vec<Constraint>> {
        let parts = conjuncts(condition, holds).into_iter().map(|(part, holds)| self.comparison(part, holds));
        Some(parts.collect::<Option<Vec<_>>>()?.concat())
    }

    /// As [`Self::exactly`], but for a diagonal, and for invariant conditions, which go to `invariants`.
    pub fn nearly(&self, condition: &Expr, holds: bool, invariants: &mut Vec<Expr>) -> Option<Vec<Constraint>> {
        let mut constraints = Vec::new();
        for (part, holds) in conjuncts(condition, holds) {
            if (self.is_invariant)(part) {
                invariants.push(if holds { part.clone() } else { part.clone().unary(UnaryOp::Not) });
            } else if self.comparison(part, !holds).is_none_or(|opposite| opposite.len() < 2) {
                constraints.extend(self.comparison(part, holds)?);
            }
        }
        Some(constraints)
    }

    fn comparison(&self, comparison: &Expr, holds: bool) -> Option<Vec<Constraint>> {
        use BinaryOp::*;
        let (&ExprKind::Binary(op, _), [left, right]) = (&comparison.kind, comparison.operands()) else { return None };
        let gap = self.exact.contains(comparison).then(|| Linear::of(left) - Linear::of(right))?;
        let forms = match (op, holds) {
            (Ge, true) | (Lt, false) => vec![gap],
            (Gt, true) | (Le, false) => vec![gap - 1.into()],
            (Le, true) | (Gt, false) => vec![gap * -1],
            (Lt, true) | (Ge, false) => vec![gap * -1 - 1.into()],
            (Eq, true) | (Ne, false) => vec![gap.clone(), gap * -1],
            _ => return None,
        };
        forms.into_iter().map(|form| self.constraint(form)).collect()
    }
}

/// Values whose minimum or maximum is the bound `expr`.
fn operands_of(expr: &Expr, op: BinaryOp) -> Vec<Expr> {
    let Linear { terms, constant } = Linear::of(expr);
    let is_narrow = |part: &Expr| part.ty != Element::Long && matches!(part.kind, ExprKind::Narrow(_));
    match (&expr.kind, &terms[..]) {
        (ExprKind::Binary(own, parts), _) if *own == op => {
            parts.iter().flat_map(|part| operands_of(part, op)).collect()
        }
        // `min(i, j) + 1`, in which nothing wraps.
        (_, [(Expr { kind: ExprKind::Binary(own, parts), .. }, 1)]) if *own == op && parts.iter().all(is_narrow) => {
            parts.iter().map(|part| (Linear::of(part) + constant.into()).to_long(expr.span)).collect()
        }
        _ => vec![expr.clone()],
    }
}

/// Conditions with their values, which all hold exactly if `condition` has the value `holds`.
fn conjuncts(condition: &Expr, holds: bool) -> Vec<(&Expr, bool)> {
    match (&condition.kind, condition.operands()) {
        (ExprKind::Unary(UnaryOp::Not, _), [inner]) => conjuncts(inner, !holds),
        (ExprKind::Select(_), [first, second, no]) if holds && no.as_const() == Some(0) => {
            [conjuncts(first, true), conjuncts(second, true)].concat()
        }
        (ExprKind::Select(_), [first, yes, second]) if !holds && yes.as_const() == Some(1) => {
            [conjuncts(first, false), conjuncts(second, false)].concat()
        }
        // A mask of numbers, as in `eye(n) == 1`.
        (&ExprKind::Binary(op, _), [Expr { kind: ExprKind::Select(choice), .. }, other]) if op.compares() => {
            match [&choice[1], &choice[2]].map(|arm| arm.clone().binary(op, other.clone()).as_const()) {
                [Some(yes), Some(no)] if yes != no => conjuncts(&choice[0], holds == (yes == 1)),
                _ => vec![(condition, holds)],
            }
        }
        _ => vec![(condition, holds)],
    }
}

/// The comparisons of integers in `stmt` whose sides are equal to their linear forms wherever they stand.
pub fn exact_comparisons(stmt: &Stmt, facts: &mut Facts) -> Vec<Expr> {
    struct Finder<'a> {
        facts: &'a mut Facts,
        found: [Vec<Expr>; 2],
    }
    impl FlowVisitor for Finder<'_> {
        fn facts(&mut self) -> &mut Facts {
            self.facts
        }
    }
    impl Visitor for Finder<'_> {
        fn stmt(&mut self, stmt: &Stmt) {
            self.flow_stmt(stmt);
        }

        fn expr(&mut self, expr: &Expr) {
            self.flow_expr(expr);
            if matches!(expr.kind, ExprKind::Binary(op, _) if op.compares()) {
                let is_index = |side: &Expr| matches!(&side.kind, ExprKind::Narrow(own) if own.as_variable().is_some());
                let fits = |side: &Expr| {
                    side.ty.is_signed() && (is_index(side) || self.facts.fits(&Linear::of(side), side.ty))
                };
                let is_exact = !expr.can_fault() && expr.operands().iter().all(fits);
                self.found[usize::from(is_exact)].push(expr.clone());
            }
        }
    }
    let mut finder = Finder { facts, found: Default::default() };
    finder.stmt(stmt);
    let [inexact, mut exact] = finder.found;
    exact.retain(|own| !inexact.contains(own));
    exact
}
