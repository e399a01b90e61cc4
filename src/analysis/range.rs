//! What values integer expressions can take, as numbers and in terms of extents.

use std::cell::Cell;
use std::collections::HashMap;

use super::Linear;
use crate::apt::*;

/// The least and the greatest value.
pub type Interval = (i128, i128);

/// No array is longer, which keeps sums of extents from overflowing.
const LONGEST_EXTENT: i128 = 1 << 56;
/// How many substitutions one proof may try, and how deep into an expression an interval looks.
const PROOF_STEPS: usize = 48;
const INTERVAL_DEPTH: usize = 12;

#[derive(Clone)]
struct Fact {
    interval: Interval,
    /// Least and greatest value, in terms of what does not change while the variable lives.
    bounds: [Option<Linear>; 2],
}

/// Facts about variables that are never assigned, at one point of a walk through a function.
#[derive(Default)]
pub struct Ranges {
    facts: HashMap<DataId, (usize, Fact)>,
    undo: Vec<(DataId, Option<(usize, Fact)>)>,
    /// Extents that have been checked to fit an `Int`, each with the mark at which that was learnt.
    short_extents: Vec<(usize, Expr)>,
    steps: Cell<usize>,
}

impl Ranges {
    pub fn mark(&self) -> usize {
        self.undo.len()
    }

    /// Forgets what was learnt since `mark`.
    pub fn rewind(&mut self, mark: usize) {
        self.short_extents.retain(|&(learnt, _)| learnt < mark);
        for (variable, before) in self.undo.drain(mark..).rev() {
            match before {
                Some(fact) => self.facts.insert(variable, fact),
                None => self.facts.remove(&variable),
            };
        }
    }

    fn learn(&mut self, variable: DataId, fact: Fact) {
        let age = self.facts.get(&variable).map_or(self.undo.len(), |&(age, _)| age);
        self.undo.push((variable, self.facts.insert(variable, (age, fact))));
    }

    /// `is_stable` tells whether an expression keeps its value for as long as the index lives.
    pub fn learn_axis(&mut self, axis: &Axis, is_stable: impl Fn(&Expr) -> bool) {
        let interval = (self.interval(&axis.start).0, self.interval(&axis.end).1 - 1);
        let bound = |bound: &Expr, step: i128| is_stable(bound).then(|| self.exact(bound) + step.into());
        self.learn(axis.index, Fact { interval, bounds: [bound(&axis.start, 0), bound(&axis.end, -1)] });
    }

    pub fn learn_value(&mut self, variable: DataId, value: &Expr, is_stable: impl Fn(&Expr) -> bool) {
        if let (ExprKind::Check(Check::FitsInt, _), [extent @ Expr { kind: ExprKind::Extent(..), .. }, _]) =
            (&value.kind, value.operands())
        {
            self.short_extents.push((self.mark(), extent.clone()));
        }
        let bounds = match &value.kind {
            ExprKind::Check(Check::Index, operands) if is_stable(&operands[1]) => {
                [None, Some(self.exact(&operands[1]) - 1.into())]
            }
            _ if is_stable(value) => [Some(self.exact(value)), Some(self.exact(value))],
            _ => [None, None],
        };
        self.learn(variable, Fact { interval: self.interval(value), bounds });
    }

    /// `variable` reads a scalar that is never assigned.
    pub fn learn_not_negative(&mut self, variable: &Expr) {
        let (Some(data), (low, high)) = (variable.as_variable(), self.interval(variable)) else { return };
        let bounds = self.facts.get(&data).map_or([None, None], |(_, fact)| fact.bounds.clone());
        self.learn(data, Fact { interval: (low.max(0), high), bounds });
    }

    pub fn interval(&self, expr: &Expr) -> Interval {
        self.interval_within(expr, INTERVAL_DEPTH)
    }

    fn interval_within(&self, expr: &Expr, depth: usize) -> Interval {
        let any = expr.ty.range();
        let operand = |position: usize| self.interval_within(&expr.operands()[position], depth - 1);
        let meet = |a: Interval, b: Interval| (a.0.max(b.0), a.1.min(b.1));
        let found = match &expr.kind {
            &ExprKind::Const(bits) => (value::to_integer(expr.ty, bits), value::to_integer(expr.ty, bits)),
            ExprKind::Extent(..) if self.short_extents.iter().any(|(_, short)| short == expr) => (0, i32::MAX.into()),
            ExprKind::Extent(..) => (0, LONGEST_EXTENT),
            ExprKind::Load(place) => self.facts.get(&place.data).map_or(any, |(_, fact)| fact.interval),
            _ if depth == 0 => any,
            ExprKind::Cast(inner) if inner.ty.is_integer() => operand(0),
            ExprKind::Narrow(_) => meet(operand(0), any),
            ExprKind::Check(Check::Index | Check::FitsInt | Check::Depth, _) => meet(operand(0), (0, operand(1).1 - 1)),
            ExprKind::Check(Check::Extent, _) => meet(operand(0), (0, any.1)),
            ExprKind::Select(_) => (operand(1).0.min(operand(2).0), operand(1).1.max(operand(2).1)),
            ExprKind::Binary(op, _) if !op.compares() => combine(*op, operand(0), operand(1)).unwrap_or(any),
            _ => any,
        };
        if any.0 <= found.0 && found.1 <= any.1 { found } else { any }
    }

    /// A form that equals `expr` for certain.
    pub fn exact(&self, expr: &Expr) -> Linear {
        let form = Linear::of(expr);
        if self.fits(&form, expr.ty) { form } else { Linear::atom(expr) }
    }

    pub fn fits(&self, form: &Linear, ty: Element) -> bool {
        let (low, high) = self.interval_of(form);
        ty.range().0 <= low && high <= ty.range().1
    }

    fn interval_of(&self, form: &Linear) -> Interval {
        form.terms.iter().fold((form.constant, form.constant), |(low, high), (atom, factor)| {
            let (least, greatest) = self.interval(atom);
            let (a, b) = (least.saturating_mul(*factor), greatest.saturating_mul(*factor));
            (low.saturating_add(a.min(b)), high.saturating_add(a.max(b)))
        })
    }

    pub fn is_not_negative(&self, form: Linear) -> bool {
        self.steps.set(PROOF_STEPS);
        self.prove(form)
    }

    /// Replaces one atom after another by a bound that can only make the form smaller.
    fn prove(&self, mut form: Linear) -> bool {
        if self.interval_of(&form).0 >= 0 {
            return true;
        }
        let is_large = |&(_, factor): &(Expr, i128)| factor.abs() >= 1 << 40;
        let Some(steps) = self.steps.get().checked_sub(1).filter(|_| !form.terms.iter().any(is_large)) else {
            return false;
        };
        self.steps.set(steps);
        let candidates = form.terms.iter().enumerate().filter_map(|(position, (atom, factor))| {
            // Compound atoms go first, then variables from the youngest on, since their bounds name older ones.
            let age = atom.as_variable().and_then(|data| self.facts.get(&data)).map_or(usize::MAX, |&(age, _)| age);
            Some((age, position, self.bounds(atom, *factor < 0)?))
        });
        let Some((_, position, (bounds, all_needed))) = candidates.max_by_key(|&(age, ..)| age) else { return false };
        let (_, factor) = form.terms.remove(position);
        let mut proofs = bounds.into_iter().map(|bound| self.prove(form.clone() + bound * factor));
        if all_needed { proofs.all(|holds| holds) } else { proofs.any(|holds| holds) }
    }

    /// Upper or lower bounds of an atom. With `true`, it is only known that one of them is a bound.
    fn bounds(&self, atom: &Expr, upper: bool) -> Option<(Vec<Linear>, bool)> {
        let operand = |position: usize| self.exact(&atom.operands()[position]);
        let least = |position: usize| self.interval(&atom.operands()[position]).0;
        Some(match &atom.kind {
            ExprKind::Load(place) => (vec![self.facts.get(&place.data)?.1.bounds[usize::from(upper)].clone()?], true),
            ExprKind::Binary(BinaryOp::Min, _) => (vec![operand(0), operand(1)], !upper),
            ExprKind::Binary(BinaryOp::Max, _) => (vec![operand(0), operand(1)], upper),
            ExprKind::Select(_) => (vec![operand(1), operand(2)], true),
            ExprKind::Check(Check::Index, _) if upper => (vec![operand(1) - 1.into()], true),
            ExprKind::Check(..) => (vec![operand(0)], true),
            ExprKind::Binary(BinaryOp::Rem, _) if upper && least(1) >= 0 => (vec![operand(1) - 1.into()], true),
            ExprKind::Binary(BinaryOp::Div, _) if upper && least(0) >= 0 && least(1) >= 0 => (vec![operand(0)], true),
            _ => return None,
        })
    }
}

fn combine(op: BinaryOp, a: Interval, b: Interval) -> Option<Interval> {
    let hull = |corners: [i128; 4]| corners.into_iter().min().zip(corners.into_iter().max());
    match op {
        BinaryOp::Add => Some((a.0 + b.0, a.1 + b.1)),
        BinaryOp::Sub => Some((a.0 - b.1, a.1 - b.0)),
        BinaryOp::Mul => hull([(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(|(a, b)| a.saturating_mul(b))),
        BinaryOp::Div if b.0 > 0 && b.1 > 0 => hull([a.0 / b.0, a.0 / b.1, a.1 / b.0, a.1 / b.1]),
        BinaryOp::Rem if b.0 >= 0 => Some((if a.0 >= 0 { 0 } else { 1 - b.1 }, b.1 - 1)),
        BinaryOp::And if b.0 >= 0 => Some((0, b.1)),
        BinaryOp::And | BinaryOp::Shr if a.0 >= 0 && !(op == BinaryOp::Shr && (0..64).contains(&b.0)) => Some((0, a.1)),
        BinaryOp::Shr if a.0 >= 0 => Some((0, a.1 >> b.0)),
        BinaryOp::Min => Some((a.0.min(b.0), a.1.min(b.1))),
        BinaryOp::Max => Some((a.0.max(b.0), a.1.max(b.1))),
        _ => None,
    }
}
