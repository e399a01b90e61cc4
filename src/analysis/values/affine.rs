//! Sums of multiples of symbols.

use std::ops::{Add, Mul, Neg, Sub};

use super::Interval;

/// An integer that is not known, but does not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(pub u32);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Affine {
    /// In the order of the symbols, and without a factor of zero.
    terms: Vec<(Symbol, i128)>,
    pub constant: i128,
}

impl Affine {
    pub fn terms(&self) -> &[(Symbol, i128)] {
        &self.terms
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.terms.iter().map(|&(symbol, _)| symbol)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn as_symbol(&self) -> Option<Symbol> {
        if let ([(symbol, 1)], 0) = (&self.terms[..], self.constant) { Some(*symbol) } else { None }
    }

    pub fn factor(&self, symbol: Symbol) -> i128 {
        self.terms.iter().find(|&&(own, _)| own == symbol).map_or(0, |&(_, factor)| factor)
    }

    /// `self - other`, if that is a constant.
    pub fn gap(&self, other: &Self) -> Option<i128> {
        (self.terms == other.terms).then(|| self.constant - other.constant)
    }

    /// The size of its largest number.
    pub fn magnitude(&self) -> i128 {
        self.terms.iter().fold(self.constant.abs(), |largest, (_, factor)| largest.max(factor.abs()))
    }

    /// With only the terms whose symbols pass `test`.
    pub fn filtered(&self, test: impl Fn(Symbol) -> bool) -> Self {
        Self { terms: self.terms.iter().copied().filter(|&(symbol, _)| test(symbol)).collect(), ..*self }
    }

    /// `rename` gives different symbols different names.
    pub fn renamed(&self, rename: impl Fn(Symbol) -> Symbol) -> Self {
        let mut terms: Vec<_> = self.terms.iter().map(|&(symbol, factor)| (rename(symbol), factor)).collect();
        terms.sort_unstable();
        Self { terms, ..*self }
    }

    pub fn interval(&self, of_symbol: impl Fn(Symbol) -> Interval) -> Interval {
        let add = |sum, &(symbol, factor): &(Symbol, i128)| match factor {
            1 => sum + of_symbol(symbol),
            _ => sum + of_symbol(symbol) * Interval::only(factor),
        };
        self.terms.iter().fold(Interval::only(self.constant), add)
    }

    /// The form with the smallest factors that is negative for the same integers.
    pub fn tightened(mut self) -> Self {
        fn gcd(a: i128, b: i128) -> i128 {
            if b == 0 || a == 1 { a } else { gcd(b, a % b) }
        }
        let divisor = self.terms.iter().fold(0, |divisor, (_, factor)| gcd(divisor, factor.abs()));
        if divisor > 1 {
            self.terms.iter_mut().for_each(|(_, factor)| *factor /= divisor);
            self.constant = self.constant.div_euclid(divisor);
        }
        self
    }
}

impl From<i128> for Affine {
    fn from(constant: i128) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<Symbol> for Affine {
    fn from(symbol: Symbol) -> Self {
        Self { terms: vec![(symbol, 1)], constant: 0 }
    }
}

impl<T: Into<Affine>> Add<T> for Affine {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        let other = other.into();
        self.constant += other.constant;
        for (symbol, factor) in other.terms {
            match self.terms.binary_search_by_key(&symbol, |&(own, _)| own) {
                Ok(position) if self.terms[position].1 == -factor => _ = self.terms.remove(position),
                Ok(position) => self.terms[position].1 += factor,
                Err(position) => self.terms.insert(position, (symbol, factor)),
            }
        }
        self
    }
}

impl<T: Into<Affine>> Sub<T> for Affine {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.add(-other.into())
    }
}

impl Neg for Affine {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1
    }
}

impl Mul<i128> for Affine {
    type Output = Self;

    fn mul(mut self, by: i128) -> Self {
        self.constant *= by;
        self.terms.retain_mut(|(_, factor)| {
            *factor *= by;
            by != 0
        });
        self
    }
}

impl From<&Affine> for Affine {
    fn from(form: &Affine) -> Self {
        form.clone()
    }
}
