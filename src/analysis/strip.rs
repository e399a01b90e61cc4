//! Subscripts such as `INDEX * n + j` with `j` from 0 to `n - 1`, which give each iteration a strip of a flat array.

use std::collections::HashMap;

use super::Linear;
use crate::apt::*;

/// The cells `index * width + low` to `index * width + high`. All three are the same in every iteration.
#[derive(Clone, Debug)]
pub struct Strip {
    width: Linear,
    low: Linear,
    high: Linear,
}

/// What is known where a subscript stands.
pub struct Surroundings<'a> {
    pub index: DataId,
    /// The first and last value of the index of each inner loop.
    pub inner: &'a HashMap<DataId, [Linear; 2]>,
    pub linear: &'a dyn Fn(&Expr) -> Linear,
    pub is_fixed: &'a dyn Fn(&Linear) -> bool,
}

impl Strip {
    pub fn of(subscript: &Expr, around: &Surroundings) -> Option<Self> {
        let form = (around.linear)(subscript);
        let [(width, low), (high_width, high)] = [-1, 1].map(|side| around.split(around.extreme(&form, side)));
        let is_strip = are_equal(&width, &high_width) && [&width, &low, &high].into_iter().all(around.is_fixed);
        is_strip.then_some(Self { width, low, high })
    }

    /// Whether both lie within one width, so that they can meet only in the same iteration.
    pub fn is_one_with(&self, other: &Self) -> bool {
        let is_within_width = |high: &Linear, low: &Linear| {
            (high.clone() - low.clone() - self.width.clone()).as_constant().is_some_and(|excess| excess < 0)
        };
        are_equal(&self.width, &other.width)
            && is_within_width(&self.high, &other.low)
            && is_within_width(&other.high, &self.low)
    }
}

fn are_equal(a: &Linear, b: &Linear) -> bool {
    (a.clone() - b.clone()).as_constant() == Some(0)
}

impl Surroundings<'_> {
    /// The least value of `form` over the inner loops if `side` is -1, and the greatest if it is 1.
    fn extreme(&self, form: &Linear, side: i128) -> Linear {
        form.terms.iter().fold(form.constant.into(), |sum, (atom, factor)| {
            let range = atom.as_variable().and_then(|inner| self.inner.get(&inner));
            sum + range.map_or(Linear::atom(atom), |range| range[usize::from(factor * side > 0)].clone()) * *factor
        })
    }

    /// `width` and `rest`, such that `form` is `index * width + rest`.
    fn split(&self, mut form: Linear) -> (Linear, Linear) {
        let start = (form.take_factor(self.index).into(), form.constant.into());
        form.terms.into_iter().fold(start, |(width, rest), (atom, factor)| match self.index_times(&atom) {
            Some((offset, by)) if factor == 1 => (width + by.clone(), rest + by * offset),
            _ => (width, rest + Linear::atom(&atom) * factor),
        })
    }

    /// `offset` and `by`, if `atom` is `(index + offset) * by` in a type too wide to wrap within an array.
    fn index_times(&self, atom: &Expr) -> Option<(i128, Linear)> {
        const FURTHEST: i128 = 1 << 16;
        let ExprKind::Binary(BinaryOp::Mul, operands) = &atom.kind else { return None };
        [0, 1].into_iter().filter(|_| atom.ty.is_signed() && atom.ty.size() >= 4).find_map(|side| {
            let mut moving = (self.linear)(&operands[side]);
            let offset = (moving.take_factor(self.index) == 1).then(|| moving.as_constant())??;
            (offset.abs() < FURTHEST).then(|| (offset, (self.linear)(&operands[1 - side])))
        })
    }
}
