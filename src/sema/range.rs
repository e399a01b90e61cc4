//! The range of an index at a call, from the subscripts in the body and the extents of the operands.

use super::guard::Fact;
use super::subscripts::{Operand, Triple};
use super::*;

/// A guard of `!=` tests extends a range by this many values at most.
const LONGEST_RUN: usize = 4;

/// One call of a pattern.
pub struct Site<'a> {
    pub data: &'a DataTable,
    pub declared_extents: &'a HashMap<DataId, Vec<Expr>>,
    pub function: &'a Function,
    pub operands: &'a [Operand],
    pub call: &'a ParallelCall,
    pub span: Span,
}

impl Site<'_> {
    fn extent_of(&self, parameter: usize, dimension: usize) -> Expr {
        let array = match self.call.arguments.get(parameter) {
            Some(Argument::Array(array) | Argument::Mutable(array)) => array,
            _ => &self.call.target,
        };
        let dimension = array.subscripts.len() + dimension;
        let declared = self.declared_extents.get(&array.data).and_then(|all| all.get(dimension)).cloned();
        declared.unwrap_or_else(|| self.data.extent(array.data, dimension, self.span))
    }

    pub fn extents(&self, operand: usize) -> Vec<Expr> {
        self.operands[operand].extents.iter().map(|extent| Expr { span: self.span, ..self.restate(extent) }).collect()
    }

    pub fn extent(&self, triple: &Triple) -> Expr {
        Expr { span: self.span, ..self.restate(&self.operands[triple.operand].extents[triple.dimension]) }
    }

    /// An expression of the pattern's parameters, in terms of the arguments.
    fn restate(&self, expr: &Expr) -> Expr {
        let position = |data| self.function.parameters.iter().chain(&self.function.result).position(|&own| own == data);
        if let ExprKind::Extent(array, dimension) = expr.kind
            && let Some(operand) = position(array)
        {
            return self.extent_of(operand, dimension);
        }
        if let Some(Argument::Scalar(value)) =
            expr.as_variable().and_then(|data| self.call.arguments.get(position(data)?))
        {
            return value.clone();
        }
        let mut copy = expr.clone();
        copy.operands_mut().iter_mut().for_each(|operand| *operand = self.restate(operand));
        copy.refold()
    }

    pub fn start(&self, triples: &[&Triple]) -> Expr {
        start(triples, self.span, &|expr| self.restate(expr))
    }

    /// Where the subscript leaves its array, and whether its guard is false from there on.
    pub fn overrun(&self, triple: &Triple) -> (Expr, Expr) {
        let at_call = |expr: &Expr| self.restate(expr);
        let end = Limit::new(self.extent(triple), triple.scale, triple.offset).end();
        let most = (triple.offset + triple.scale - 1) / triple.scale;
        let end = end.clone() + excluded_run(&triple.above, &end, 1, most, &at_call);
        (end.clone(), excludes(&triple.above, true, &end, &at_call))
    }

    /// With `lookback_shortens`, a negative offset counts as 0.
    pub fn end(&self, triples: &[&Triple], lookback_shortens: bool) -> Expr {
        let (guarded, plain): (Vec<&Triple>, Vec<_>) = triples.iter().partition(|triple| !triple.above.is_empty());
        let mut limits = Vec::new();
        for triple in &plain {
            let limit = Limit::new(self.extent(triple), triple.scale, triple.offset);
            if lookback_shortens && triple.offset < 0 {
                // PPL counts the width from the start, which differs where the scale is not 1.
                let base = self.start(triples).as_integer().filter(|_| triple.scale > 1).unwrap_or(0);
                Limit { margin: base, base, ..limit.clone() }.add_to(&mut limits);
            }
            limit.add_to(&mut limits);
        }
        let mut ends = Vec::new();
        if !guarded.is_empty() && plain.iter().all(|triple| !triple.below.is_empty()) {
            // Every subscript has a guard, so the range is that of the arrays themselves.
            let whole = |triple: &&Triple| Limit::new(self.extent(triple), triple.scale, triple.offset.min(0));
            if guarded.iter().all(|triple| triple.above == guarded[0].above) {
                guarded.iter().map(whole).for_each(|limit| limit.add_to(&mut limits));
            } else {
                ends.extend(extremum(guarded.iter().map(|triple| whole(triple).end()).collect(), Expr::max));
            }
        }
        ends.extend(limits.iter().map(Limit::end));
        let Some(unguarded) = extremum(ends, Expr::min) else { return Expr::long(1, self.span) };
        let mut ends = vec![unguarded.clone()];
        for triple in guarded {
            let own = Limit::new(self.extent(triple), triple.scale, triple.offset);
            if !limits.iter().any(|limit| limit.is_like(&own) && limit.margin >= own.margin) {
                let (end, is_kept) = self.overrun(triple);
                ends.push(is_kept.select(unguarded.clone(), end));
            }
        }
        extremum(ends, Expr::min).unwrap_or(unguarded)
    }
}

/// The first value at which no subscript that is evaluated is negative.
pub fn start(triples: &[&Triple], span: Span, at_call: &impl Fn(&Expr) -> Expr) -> Expr {
    let first = |triple: &Triple| -triple.offset.div_euclid(triple.scale);
    let plain = triples.iter().filter(|triple| triple.below.is_empty()).map(|triple| first(triple)).fold(0, i64::max);
    let unguarded = Expr::long(plain, span);
    let guarded = triples.iter().filter(|triple| first(triple) > plain).map(|triple| {
        let last_outside = Expr::long(first(triple) - 1, span);
        let run = excluded_run(&triple.below, &last_outside, -1, first(triple), at_call);
        let last_outside = last_outside - run;
        excludes(&triple.below, true, &last_outside, at_call).select(unguarded.clone(), last_outside + 1)
    });
    let starts = [unguarded.clone()].into_iter().chain(guarded).collect();
    extremum(starts, Expr::max).unwrap_or(unguarded)
}

/// Whether one of the bounds among `facts`, or else one of the others, fails at `point`.
fn excludes(facts: &[std::rc::Rc<Fact>], is_bound: bool, point: &Expr, at_call: &impl Fn(&Expr) -> Expr) -> Expr {
    let tests = facts.iter().filter(|fact| fact.is_bound == is_bound).map(|fact| fact.excludes(point, at_call));
    tests.fold(Expr::boolean(false, point.span), either)
}

/// How many values in a row, from `point` on in the direction of `step`, the `!=` tests among `facts` leave out.
fn excluded_run(
    facts: &[std::rc::Rc<Fact>],
    point: &Expr,
    step: i64,
    most: i64,
    at_call: &impl Fn(&Expr) -> Expr,
) -> Expr {
    let tests = facts.iter().filter(|fact| !fact.is_bound).count().min(LONGEST_RUN) as i64;
    (0..most.min(tests)).rev().fold(point.like(0), |further, distance| {
        excludes(facts, false, &(point.clone() + step * distance), at_call).select(further + 1, point.like(0))
    })
}

/// `first || second`, folded if either is known.
pub fn either(first: Expr, second: Expr) -> Expr {
    if second.as_const().is_some() { second.or(first) } else { first.or(second) }
}

/// `first && second`, likewise.
pub fn both(first: Expr, second: Expr) -> Expr {
    if second.as_const().is_some() { second.and(first) } else { first.and(second) }
}

/// As a balanced tree, since there may be thousands.
fn extremum(mut values: Vec<Expr>, pick: fn(Expr, Expr) -> Expr) -> Option<Expr> {
    values.dedup();
    if values.len() < 2 {
        return values.pop();
    }
    let later = values.split_off(values.len().div_ceil(2));
    Some(pick(extremum(values, pick)?, extremum(later, pick)?))
}

/// The end `ceil((extent - margin) / scale) + base`.
#[derive(Clone)]
struct Limit {
    extent: Expr,
    scale: i64,
    margin: i64,
    base: i64,
}

impl Limit {
    fn new(extent: Expr, scale: i64, margin: i64) -> Self {
        Self { extent, scale, margin, base: 0 }
    }

    fn is_like(&self, other: &Self) -> bool {
        (&self.extent, self.scale, self.base) == (&other.extent, other.scale, other.base)
    }

    /// Of limits that differ only in their margins, one counts.
    fn add_to(self, limits: &mut Vec<Self>) {
        match limits.iter_mut().find(|other| other.is_like(&self)) {
            Some(other) => other.margin = other.margin.max(self.margin),
            None => limits.push(self),
        }
    }

    fn end(&self) -> Expr {
        (self.extent.clone() - (self.margin + 1 - self.scale)) / self.scale + self.base
    }
}
