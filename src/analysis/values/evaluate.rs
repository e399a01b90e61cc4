//! From expressions to forms, and the questions that passes ask about expressions.

use std::mem::discriminant;

use super::facts::{Binding, Extents, Value};
use super::{Affine, Fact, Facts, Interval, Meaning, Symbol};
use crate::apt::*;

/// Deeper expressions and larger forms are unknown values, which bounds both the time and the numbers.
const DEPTH: usize = 32;
const MOST_TERMS: usize = 16;
const MOST_FACTORS: usize = 3;
const LARGEST_NUMBER: i128 = 1 << 66;

impl Facts {
    /// The least and the greatest value of an integer.
    pub fn range(&mut self, expr: &Expr) -> (i128, i128) {
        let Interval { low, high } = self.value(expr).interval;
        (low, high)
    }

    pub fn is_at_most(&mut self, left: &Expr, right: &Expr) -> bool {
        let (left, right) = (self.value(left), self.value(right));
        self.is_ordered(&left, &right, 0)
    }

    pub fn is_below(&mut self, left: &Expr, right: &Expr) -> bool {
        let (left, right) = (self.value(left), self.value(right));
        self.is_ordered(&left, &right, 1)
    }

    pub fn are_equal(&mut self, left: &Expr, right: &Expr) -> bool {
        self.is_at_most(left, right) && self.is_at_most(right, left)
    }

    /// Whether the terms of `sum`, added up without wrapping, fit `ty`.
    pub fn fits(&mut self, sum: &Linear, ty: Element) -> bool {
        self.sum(sum).is_some_and(|value| self.lies_in(&value, Interval::of_type(ty)))
    }

    /// Whether an integer of the type `ty` passes a check, where `sum` is what it is before it wraps.
    pub fn passes(&mut self, check: Check, sum: &Linear, ty: Element, bound: &Expr) -> bool {
        let (Some(value), bound) = (self.sum(sum), self.value(bound)) else { return false };
        let exact = Interval::of_type(ty).intersection(Interval::new(0, i64::MAX.into()));
        match check {
            Check::Index | Check::FitsInt => self.is_ordered(&value, &bound, 1) && self.lies_in(&value, exact),
            Check::Bound => self.is_ordered(&value, &bound, 0) && self.lies_in(&value, exact),
            Check::Extent => self.lies_in(&value, exact),
            Check::SameExtent if ty == Element::Long => {
                self.is_ordered(&value, &bound, 0) && self.is_ordered(&bound, &value, 0)
            }
            _ => false,
        }
    }

    fn sum(&mut self, sum: &Linear) -> Option<Value> {
        sum.terms.iter().try_fold(sum.constant.into(), |sum: Value, (atom, factor)| {
            let atom = self.value(atom);
            let term = self.multiply(atom, (*factor).into())?;
            self.add(sum, term)
        })
    }

    /// Whether `low + gap <= high`.
    fn is_ordered(&self, low: &Value, high: &Value, gap: i128) -> bool {
        low.interval.high + gap <= high.interval.low || self.proves(high.form.clone() - &low.form - gap)
    }

    fn lies_in(&self, value: &Value, interval: Interval) -> bool {
        self.is_ordered(&interval.low.into(), value, 0) && self.is_ordered(value, &interval.high.into(), 0)
    }

    pub(in crate::analysis) fn value(&mut self, expr: &Expr) -> Value {
        self.exact(expr, DEPTH)
    }

    /// A subscript at which an access does happen.
    pub(in crate::analysis) fn subscript(&mut self, expr: &Expr) -> Affine {
        let value = self.value(expr);
        self.not_negative(value).form
    }

    fn exact(&mut self, expr: &Expr, depth: usize) -> Value {
        let value = self.modular(expr, depth);
        self.wrap(value, expr.ty)
    }

    fn wrap(&mut self, value: Value, ty: Element) -> Value {
        let range = Interval::of_type(ty);
        if range.contains(value.interval) || self.has_facts_about(&value.form) && self.lies_in(&value, range) {
            return value.within(range);
        }
        self.symbol(Meaning::Wrapped(ty, value.form), 0)
    }

    /// `value`, where it is known not to be negative. A sum that overflows only once would be.
    fn not_negative(&mut self, value: Value) -> Value {
        let unwrapped = value.form.as_symbol().and_then(|symbol| match self.symbols.borrow().meaning(symbol) {
            Meaning::Wrapped(ty, form) if ty.is_signed() => {
                let (least, greatest) = ty.range();
                Interval::new(least, 2 * greatest + 1).contains(self.interval_of(form)).then(|| form.clone())
            }
            _ => None,
        });
        Value { form: unwrapped.unwrap_or(value.form), ..value }.within(Interval::from(0))
    }

    fn symbol(&mut self, meaning: Meaning, level: u32) -> Value {
        let interval = meaning.interval(|operand| self.interval_of_symbol(operand));
        let symbol = self.symbols.borrow_mut().intern(meaning, level);
        self.refine(symbol, interval);
        Value { form: symbol.into(), interval: self.interval_of_symbol(symbol) }
    }

    fn unknown(&mut self, ty: Element) -> Value {
        let version = self.new_version();
        self.symbol(Meaning::Unknown { ty, version }, self.level)
    }

    fn variable(&mut self, data: DataId, ty: Element) -> Value {
        match self.bindings.get(&data) {
            Some(Binding::Value(value)) => value.clone().within(self.interval_of(&value.form)),
            Some(&Binding::Version { version, level }) => self.symbol(Meaning::Variable { data, ty, version }, level),
            None => self.symbol(Meaning::Variable { data, ty, version: 0 }, 0),
        }
    }

    fn extent(&mut self, array: DataId, dimension: usize) -> Value {
        match self.extents.get(&array) {
            Some(Extents::Known(extents)) => {
                extents[dimension].clone().within(self.interval_of(&extents[dimension].form))
            }
            Some(&Extents::Unknown(level)) => self.symbol(Meaning::Extent(array, dimension), level),
            None => self.symbol(Meaning::Extent(array, dimension), 0),
        }
    }

    /// A value that agrees with `expr` in all the bits of its type.
    fn modular(&mut self, expr: &Expr, depth: usize) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return self.unknown(expr.ty) };
        let operands = expr.operands();
        let is_integral = expr.ty.is_integer() && operands.iter().all(|operand| operand.ty.is_integer());
        let found = match (&expr.kind, operands) {
            (ExprKind::Load(place), []) => Some(self.variable(place.data, expr.ty)),
            (ExprKind::Load(_), _) => return self.opaque(expr, depth),
            _ if !is_integral => return self.opaque(expr, depth),
            (&ExprKind::Const(bits), _) => Some(value::to_integer(expr.ty, bits).into()),
            (&ExprKind::Extent(array, dimension), _) => Some(self.extent(array, dimension)),
            (ExprKind::Cast(_), [inner]) if expr.ty == Element::Bool => {
                let inner = self.exact(inner, depth);
                Some(self.operation(BinaryOp::Ne, inner, 0.into()))
            }
            (ExprKind::Cast(_), [inner]) => Some(self.exact(inner, depth)),
            (ExprKind::Narrow(_), [inner]) => Some(self.exact(inner, depth).within(Interval::of_type(expr.ty))),
            (ExprKind::Guarded(_), [inner]) => {
                let inner = self.exact(inner, depth);
                Some(self.not_negative(inner))
            }
            (ExprKind::Unary(op @ (UnaryOp::Neg | UnaryOp::Not | UnaryOp::Abs), _), [inner]) => {
                self.unary(*op, inner, depth)
            }
            (ExprKind::Binary(op, _), [left, right]) => self.binary(*op, left, right, depth),
            (ExprKind::Select(_), [condition, yes, no]) => Some(self.choice(condition, [yes, no], depth)),
            (ExprKind::Check(check, _), [value, bound]) => Some(self.checked(*check, value, bound, depth)),
            _ => return self.opaque(expr, depth),
        };
        found.unwrap_or_else(|| self.unknown(expr.ty))
    }

    fn opaque(&mut self, expr: &Expr, depth: usize) -> Value {
        let mut operands: Vec<_> = expr.operands().iter().map(|operand| self.exact(operand, depth).form).collect();
        let operator = match &expr.kind {
            &ExprKind::Const(bits) => bits,
            &ExprKind::Unary(op, _) => op as u64,
            &ExprKind::Binary(op, _) => op as u64,
            &ExprKind::Maths(function, _) => function as u64,
            ExprKind::Load(place) => {
                operands.push(self.variable(place.data, expr.ty).form);
                0
            }
            _ => 0,
        };
        let types = [expr.ty, expr.operands().first().map_or(expr.ty, |operand| operand.ty)];
        self.symbol(Meaning::Opaque { node: discriminant(&expr.kind), operator, types, operands }, 0)
    }

    fn unary(&mut self, op: UnaryOp, operand: &Expr, depth: usize) -> Option<Value> {
        let value = if op == UnaryOp::Abs { self.exact(operand, depth) } else { self.modular(operand, depth) };
        let negated = self.multiply(value.clone(), (-1).into())?;
        match op {
            UnaryOp::Abs => Some(self.operation(BinaryOp::Max, value, negated).within(Interval::from(0))),
            UnaryOp::Not => self.add(negated, if operand.ty.is_signed() { -1 } else { operand.ty.range().1 }.into()),
            _ => Some(negated),
        }
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, depth: usize) -> Option<Value> {
        use BinaryOp::*;
        if !matches!(op, Add | Sub | Mul | Shl) {
            let (a, b) = (self.exact(left, depth), self.exact(right, depth));
            // The low bits of a number that is not negative are a remainder.
            let modulus = b.form.as_constant().map(|mask| mask + 1).filter(|&own| own > 0 && own.count_ones() == 1);
            return Some(match modulus.filter(|_| op == And && a.interval.low >= 0) {
                Some(modulus) => self.operation(Rem, a, modulus.into()),
                None => self.operation(op, a, b),
            });
        }
        let (a, b) = (self.modular(left, depth), self.modular(right, depth));
        match op {
            Add => self.add(a, b),
            Sub => self.add(a, Value { form: -b.form, interval: -b.interval }),
            Mul => self.multiply(a, b),
            _ => {
                let count = right.as_integer().filter(|count| (0..i64::from(left.ty.bits())).contains(count))?;
                self.multiply(a, (1i128 << count).into())
            }
        }
    }

    fn operation(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        if op == BinaryOp::Rem && b.form.as_constant().is_some() {
            // The axioms of a remainder name its quotient.
            self.operation(BinaryOp::Div, a.clone(), b.clone());
        }
        let interval = Interval::of_operation(op, a.interval, b.interval);
        self.symbol(Meaning::Operation(op, a.form, b.form), 0).within(interval)
    }

    fn modest(&self, form: Affine, interval: Interval) -> Option<Value> {
        let is_modest = form.terms().len() <= MOST_TERMS && form.magnitude() <= LARGEST_NUMBER;
        is_modest.then(|| Value { interval: interval.intersection(self.interval_of(&form)), form })
    }

    fn add(&self, a: Value, b: Value) -> Option<Value> {
        self.modest(a.form + b.form, a.interval + b.interval)
    }

    fn multiply(&mut self, a: Value, b: Value) -> Option<Value> {
        let (first, second) = (&a.form, &b.form);
        let is_small = first.magnitude().checked_mul(second.magnitude()).is_some_and(|size| size <= LARGEST_NUMBER);
        if !is_small || first.terms().len() * second.terms().len() > MOST_TERMS {
            return None;
        }
        let mut form = first.clone() * second.constant + (second.clone() - second.constant) * first.constant;
        for &(left, left_factor) in first.terms() {
            for &(right, right_factor) in second.terms() {
                let factors = [left, right].map(|own| self.symbols.borrow().factors(own)).concat();
                form = form + self.product(factors)? * (left_factor * right_factor);
            }
        }
        self.modest(form, a.interval * b.interval)
    }

    fn product(&mut self, mut factors: Vec<Symbol>) -> Option<Affine> {
        factors.sort_unstable();
        match factors.len() {
            2 => {}
            // Dependence tests divide a product by each of its factors.
            MOST_FACTORS => {
                (0..MOST_FACTORS).for_each(|at| drop(self.product([&factors[..at], &factors[at + 1..]].concat())))
            }
            _ => return None,
        }
        Some(self.symbol(Meaning::Product(factors), 0).form)
    }

    fn choice(&mut self, condition: &Expr, arms: [&Expr; 2], depth: usize) -> Value {
        let condition = self.exact(condition, depth).form;
        let [yes, no] = [(arms[0], true), (arms[1], false)].map(|(arm, holds)| {
            let mark = self.mark();
            if arm.as_const().is_none() {
                self.assume(&condition, holds);
            }
            let value = self.exact(arm, depth);
            self.rewind(mark);
            value
        });
        self.symbol(Meaning::Choice([condition, yes.form, no.form]), 0).within(yes.interval.hull(no.interval))
    }

    fn checked(&mut self, check: Check, value: &Expr, bound: &Expr, depth: usize) -> Value {
        let (value, bound) = (self.exact(value, depth), self.exact(bound, depth));
        match check {
            Check::Index | Check::FitsInt | Check::Depth => {
                let value = self.not_negative(value).within(Interval::up_to(bound.interval.high - 1));
                if check != Check::Index || self.uses_guards {
                    return value;
                }
                // A symbol of its own, so that only what uses the result of the check relies on it.
                self.symbol(Meaning::Checked(value.form, bound.form), 0).within(value.interval)
            }
            Check::Extent | Check::Bound => value.within(Interval::from(0)),
            _ => value,
        }
    }

    /// Notes what a check of a size that the current statement is sure to make will have shown.
    pub(super) fn note_check(&mut self, check: Check, [value, bound]: &[Expr; 2]) {
        if check == Check::Shapes {
            value.compared_extents().into_iter().flatten().for_each(|pair| self.note_check(Check::SameExtent, pair));
        } else if matches!(check, Check::Extent | Check::FitsInt | Check::Bound | Check::SameExtent) {
            let (value, bound) = (self.value(value).form, self.value(bound).form);
            self.pending.push(match check {
                Check::Extent => Fact::not_negative(value),
                Check::FitsInt => Fact { cases: vec![vec![value.clone(), bound - value - 1]] },
                Check::Bound => Fact { cases: vec![vec![value.clone(), bound - value]] },
                _ => Fact::zero(value - bound),
            });
        }
    }

    pub(super) fn pass_checks(&mut self) {
        std::mem::take(&mut self.pending).into_iter().for_each(|fact| self.learn(fact));
    }

    /// Takes the effects of a statement that has no blocks.
    pub(super) fn execute(&mut self, stmt: &Stmt) {
        self.pass_checks();
        let extents = match &stmt.kind {
            StmtKind::Declare { data, init: Init::Scalar(value) } => return self.assign(*data, value),
            StmtKind::Assign { place, value } if place.subscripts.is_empty() => return self.assign(place.data, value),
            StmtKind::Assign { place, .. } => return self.forget([place.data]),
            StmtKind::Declare { init: Init::Array { extents, .. }, .. } => {
                Extents::Known(extents.iter().map(|extent| self.value(extent).within(Interval::EXTENT)).collect())
            }
            _ => Extents::Unknown(self.level),
        };
        self.extents.extend(stmt.declared().zip(Some(extents)));
        self.forget(visit::assigned(std::slice::from_ref(stmt)).into_iter().chain(stmt.declared()));
    }

    fn assign(&mut self, variable: DataId, value: &Expr) {
        if value.ty.is_integer() {
            let value = self.value(value);
            self.bind(variable, Binding::Value(value));
        } else {
            self.forget([variable]);
        }
    }
}
