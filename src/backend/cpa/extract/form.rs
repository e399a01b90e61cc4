//! Integers that are linear in the indices and in numbers that only the run knows, such as extents.

use std::collections::BTreeMap;

use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Symbol {
    /// With the place where the value arose.
    Unknown(usize, Span),
    Index(usize),
}

#[derive(Clone, Default, PartialEq)]
pub struct Form {
    /// None is zero.
    factors: BTreeMap<Symbol, i64>,
    constant: i64,
}

/// Larger numbers could wrap in an `Int`, and longer forms are no subscripts.
const GREATEST: i64 = 1 << 30;
const MOST_SYMBOLS: usize = 8;

impl Form {
    pub fn constant(constant: i128) -> Option<Self> {
        (constant.abs() <= GREATEST.into()).then(|| Self { constant: constant as i64, ..Self::default() })
    }

    pub fn unknown(serial: usize, span: Span) -> Self {
        Self { factors: [(Symbol::Unknown(serial, span), 1)].into(), constant: 0 }
    }

    pub fn index(axis: usize) -> Self {
        Self { factors: [(Symbol::Index(axis), 1)].into(), constant: 0 }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.factors.is_empty().then_some(self.constant)
    }

    /// The axis, the step and the offset, if it is a positive multiple of an index plus a constant.
    pub fn as_stepped(&self) -> Option<(usize, i64, i64)> {
        match self.factors.first_key_value()? {
            (&Symbol::Index(axis), &step @ 1..) if self.factors.len() == 1 => Some((axis, step, self.constant)),
            _ => None,
        }
    }

    pub fn has_index(&self) -> bool {
        self.factors.keys().any(|symbol| matches!(symbol, Symbol::Index(_)))
    }

    /// The same value without the leading symbols of `zeros`, which are all 0.
    pub fn without(self, zeros: &[Self]) -> Option<Self> {
        zeros.iter().try_fold(self, |form, zero| {
            let (symbol, factor) = zero.factors.last_key_value()?;
            form.plus(zero, -form.factors.get(symbol).unwrap_or(&0) / factor)
        })
    }

    /// Where a part of it became unknown.
    pub fn origin(&self) -> Option<Span> {
        if let Symbol::Unknown(_, span) = self.factors.first_key_value()?.0 { Some(*span) } else { None }
    }

    /// `self + other * factor`
    pub fn plus(&self, other: &Self, factor: i64) -> Option<Self> {
        let mut sum = Self { constant: self.constant + other.constant * factor, ..self.clone() };
        other.factors.iter().for_each(|(&symbol, &own)| *sum.factors.entry(symbol).or_default() += own * factor);
        sum.factors.retain(|_, factor| *factor != 0);
        let is_small = sum.factors.values().chain([&sum.constant]).all(|number| number.abs() <= GREATEST);
        (is_small && sum.factors.len() <= MOST_SYMBOLS).then_some(sum)
    }

    pub fn offset(&self, by: i64) -> Self {
        Self { constant: self.constant + by, ..self.clone() }
    }

    /// Whether it is negative, if that is alike for all pixels that lie `margin` or more from the ends of `extents`.
    pub fn is_negative(&self, extents: &[Self], margin: i64) -> Option<bool> {
        let Some((&Symbol::Index(axis), &slope)) = self.factors.last_key_value() else {
            let of_size = || extents.iter().find_map(|extent| self.is_negative_if_large(extent, margin));
            return self.as_constant().map(|constant| constant < 0).or_else(of_size);
        };
        let (extent, rest) = (&extents[axis], self.plus(&Self::index(axis), -slope)?);
        if extent.as_constant().is_some_and(|extent| extent <= 2 * margin) {
            return None;
        }
        let [first, last] = [Self::default().offset(margin), extent.offset(-1 - margin)]
            .map(|index| rest.plus(&index, slope)?.is_negative_if_large(extent, margin));
        first.filter(|_| first == last)
    }

    /// The same for a form of `extent` alone, which is large enough to have such a pixel.
    fn is_negative_if_large(&self, extent: &Self, margin: i64) -> Option<bool> {
        let (times, rest) =
            [0, 1, -1, 2, -2].into_iter().find_map(|it| Some((it, self.plus(extent, -it)?.as_constant()?)))?;
        let is_negative = times * (2 * margin + 1) + rest < 0;
        (times == 0 || is_negative == (times < 0)).then_some(is_negative)
    }
}
