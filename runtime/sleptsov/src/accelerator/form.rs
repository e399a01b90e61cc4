//! Affine forms in the tokens that places hold at the start of a round, and in quotients of such forms.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use rustc_hash::FxHashMap;

/// What places gain. The others gain nothing.
pub type Change = FxHashMap<u32, BigInt>;

/// From here on, the numbers of places stand for a cycle's quotients.
pub const FIRST_QUOTIENT: u32 = 1 << 31;

/// What the unknowns of a form stand for. None is negative.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub marking: &'a [BigInt],
    pub quotients: &'a [BigInt],
}

impl Point<'_> {
    fn of(&self, place: u32) -> &BigInt {
        place
            .checked_sub(FIRST_QUOTIENT)
            .map_or_else(|| &self.marking[place as usize], |at| &self.quotients[at as usize])
    }
}

/// `(constant + sum of factor * tokens) / divisor`, in lowest terms. Wherever it is used, its value is whole.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// In the order of the places, and without a factor of 0.
    pub terms: Vec<(u32, BigInt)>,
    pub constant: BigInt,
    /// Positive.
    pub divisor: BigInt,
}

impl From<BigInt> for Form {
    fn from(constant: BigInt) -> Self {
        Self { terms: Vec::new(), constant, divisor: BigInt::ONE }
    }
}

impl Form {
    pub fn place(place: u32) -> Self {
        Self { terms: vec![(place, BigInt::ONE)], ..BigInt::ZERO.into() }
    }

    pub fn is_constant(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn offset(mut self, by: &BigInt) -> Self {
        self.constant += by * &self.divisor;
        self
    }

    pub fn times(&self, factor: &BigInt) -> Self {
        Self::from(BigInt::ZERO).plus(self, factor)
    }

    /// `self + factor * other`
    pub fn plus(self, other: &Self, factor: &BigInt) -> Self {
        let Self { mut terms, mut constant, mut divisor } = self;
        let factor = factor * &divisor;
        if !other.divisor.is_one() {
            let own = terms.iter_mut().map(|term| &mut term.1).chain([&mut constant, &mut divisor]);
            own.for_each(|number| *number *= &other.divisor);
        }
        constant += &other.constant * &factor;
        for (place, theirs) in &other.terms {
            match terms.binary_search_by_key(place, |term| term.0) {
                Ok(at) => terms[at].1 += theirs * &factor,
                Err(at) => terms.insert(at, (*place, theirs * &factor)),
            }
        }
        terms.retain(|term| !term.1.is_zero());
        Self { terms, constant, divisor }.over(&BigInt::ONE)
    }

    /// `divisor` is positive.
    pub fn over(mut self, divisor: &BigInt) -> Self {
        self.divisor *= divisor;
        if !self.divisor.is_one() {
            let common = self.terms.iter().fold(self.divisor.gcd(&self.constant), |common, term| common.gcd(&term.1));
            let all = self.terms.iter_mut().map(|term| &mut term.1).chain([&mut self.constant, &mut self.divisor]);
            all.for_each(|number| *number /= &common);
        }
        self
    }

    /// With another form in the place of each place.
    pub fn substitute(&self, mut form_of: impl FnMut(u32) -> Self) -> Self {
        let add = |sum: Self, (place, factor): &(u32, BigInt)| sum.plus(&form_of(*place), factor);
        self.terms.iter().fold(self.constant.clone().into(), add).over(&self.divisor)
    }

    /// `None` if it is not whole.
    pub fn value(&self, point: Point) -> Option<BigInt> {
        let add = |sum, (place, factor): &(u32, BigInt)| sum + factor * point.of(*place);
        self.whole(self.terms.iter().fold(self.constant.clone(), add))
    }

    /// What a change of the marking adds to it, if that is whole.
    pub fn slope(&self, change: &Change) -> Option<BigInt> {
        self.whole(self.terms.iter().filter_map(|(place, factor)| Some(factor * change.get(place)?)).sum())
    }

    fn whole(&self, numerator: BigInt) -> Option<BigInt> {
        if self.divisor.is_one() {
            return Some(numerator);
        }
        let (quotient, remainder) = numerator.div_rem(&self.divisor);
        remainder.is_zero().then_some(quotient)
    }

    /// Whether no marking makes it negative.
    pub fn is_natural(&self) -> bool {
        !self.constant.is_negative() && self.terms.iter().all(|term| term.1.is_positive())
    }

    /// A form that is negative for the same markings, with factors that have no common divisor.
    pub fn into_inequality(mut self) -> Self {
        self.divisor = BigInt::ONE;
        if !self.terms.iter().any(|term| term.1.magnitude().is_one()) {
            let common = self.terms.iter().fold(BigInt::ZERO, |common, term| common.gcd(&term.1));
            self.terms.iter_mut().for_each(|term| term.1 /= &common);
            self.constant = self.constant.div_floor(&common.max(BigInt::ONE));
        }
        self
    }
}
