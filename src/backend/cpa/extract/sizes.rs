//! What is known of the extents that only the run knows: they are large, and those that are checked are equal.

use super::super::filter::REACH;
use super::*;

/// More are not remembered, which can only lead to a refusal.
const MOST_FACTS: usize = 256;

#[derive(Default)]
pub struct Sizes {
    extents: Vec<Form>,
    /// Each is zero, and has no leading symbol of an earlier one.
    zeros: Vec<Form>,
    /// An extent, a divisor and their quotient, as in the size of a pooled picture.
    quotients: Vec<(Form, i64, Form)>,
}

impl Sizes {
    pub fn add_extent(&mut self, extent: &Value) {
        if let Value::Varying(form) = extent
            && self.extents.len() < MOST_FACTS
            && !form.has_index()
            && !self.extents.iter().any(|known| self.difference(known, form).is_some())
        {
            self.extents.push(form.clone());
        }
    }

    pub fn equate(&mut self, first: &Form, second: &Form) {
        let zero = first.plus(second, -1).and_then(|zero| zero.without(&self.zeros));
        let is_new = |zero: &Form| zero.as_constant().is_none() && !zero.has_index();
        let has_room = self.zeros.len() < MOST_FACTS;
        self.zeros.extend(zero.filter(|zero| has_room && is_new(zero)));
    }

    /// `first - second`, if that is a constant.
    pub fn difference(&self, first: &Form, second: &Form) -> Option<i64> {
        first.plus(second, -1)?.without(&self.zeros)?.as_constant()
    }

    /// Whether `first < second`, for choosing between them. Slices are full of such as `max(n - 2, 0)`.
    pub fn is_less(&self, first: &Form, second: &Form) -> Option<bool> {
        let is_above = |large: &Form, small: &Form| {
            let is_near = |extent| self.difference(extent, large).is_some_and(|less| less <= 4 * REACH);
            small.as_constant().is_some_and(|small| small <= 0) && self.extents.iter().any(is_near)
        };
        let by_size = || (is_above(first, second) != is_above(second, first)).then(|| is_above(second, first));
        self.difference(first, second).map(|difference| difference < 0).or_else(by_size)
    }
}

impl Machine<'_> {
    /// An extent over a small constant is an extent too, and the same wherever it is worked out.
    pub(super) fn quotient(&mut self, extent: Form, divisor: i64, span: Span) -> Option<Form> {
        let sizes = &self.sizes;
        let is_same = |(other, by, _): &&(_, i64, _)| *by == divisor && sizes.difference(other, &extent) == Some(0);
        if let Some((.., quotient)) = sizes.quotients.iter().find(is_same) {
            return Some(quotient.clone());
        }
        let is_large = sizes.extents.iter().any(|it| sizes.difference(it, &extent).is_some_and(|it| it <= 4 * REACH));
        if !is_large || !(1..=REACH).contains(&divisor) || sizes.quotients.len() == MOST_FACTS {
            return None;
        }
        let quotient = Form::unknown(self.next_serial(), span);
        self.sizes.add_extent(&Value::Varying(quotient.clone()));
        self.sizes.quotients.push((extent, divisor, quotient.clone()));
        Some(quotient)
    }

    pub(super) fn form(&mut self, expr: &Expr) -> Option<Form> {
        self.expr(expr).ok()?.as_form(expr.ty)
    }

    pub(super) fn bounds(&mut self, [start, end]: [&Expr; 2]) -> Option<[Form; 2]> {
        Some([self.form(start)?, self.form(end)?])
    }

    /// Takes the extents that a check compares as equal. Gives `false` if they are known to differ.
    pub(super) fn assume_equal(&mut self, pairs: &[&[Expr; 2]]) -> bool {
        pairs.iter().all(|[first, second]| {
            let Some([first, second]) = self.bounds([first, second]) else { return true };
            self.sizes.equate(&first, &second);
            first.as_constant().zip(second.as_constant()).is_none_or(|(first, second)| first == second)
        })
    }

    /// The first extents of each array among `variables` that has so many, if only the run knows them.
    pub(super) fn open_extents(&self, variables: &[DataId], count: usize) -> Vec<Vec<Form>> {
        let all = variables.iter().filter_map(|variable| match self.frame.get(variable)? {
            Slot::Array(array) => array.first_extents(count),
            Slot::Scalar(_) => None,
        });
        all.filter(|extents| extents.iter().all(|extent| extent.as_constant().is_none())).collect()
    }
}
