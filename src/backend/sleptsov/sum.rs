//! An integer as the compiler holds it: a constant and multiples of registers. Adding and scaling these emits nothing,
//! so a whole linear expression costs one firing for each register, when it is finally needed.

use super::code::{MOST, Register};

/// The least and the greatest value.
pub type Interval = (i128, i128);

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub register: Register,
    pub factor: i128,
    /// The register holds no more.
    pub most: u64,
}

impl Term {
    /// The most that it adds or subtracts.
    pub fn reach(&self) -> i128 {
        self.factor.saturating_abs().saturating_mul(self.most.into())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Sum {
    pub terms: Vec<Term>,
    pub constant: i128,
    pub range: Interval,
}

impl From<i128> for Sum {
    fn from(constant: i128) -> Self {
        Self { terms: Vec::new(), constant, range: (constant, constant) }
    }
}

pub fn bit_length(value: i128) -> u32 {
    i128::BITS - value.leading_zeros()
}

pub fn ones(bits: u32) -> i128 {
    (1 << bits) - 1
}

pub fn hull(first: Interval, second: Interval) -> Interval {
    (first.0.min(second.0), first.1.max(second.1))
}

impl Sum {
    pub fn register(register: Register, most: u64) -> Self {
        Self::new(vec![Term { register, factor: 1, most }], 0)
    }

    pub fn new(mut terms: Vec<Term>, constant: i128) -> Self {
        terms.retain(|term| term.factor != 0 && term.most > 0);
        let mut sum = Self { terms, constant, range: (0, 0) };
        sum.range = (constant.saturating_sub(sum.reach(-1)), constant.saturating_add(sum.reach(1)));
        sum
    }

    /// The most that the terms of this sign amount to.
    fn reach(&self, sign: i128) -> i128 {
        self.terms.iter().filter(|term| term.factor.signum() == sign).map(Term::reach).fold(0, i128::saturating_add)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn lies_in(&self, (low, high): Interval) -> bool {
        low <= self.range.0 && self.range.1 <= high
    }

    /// Whether adding its parts to a place gives its value there.
    pub fn is_plain(&self) -> bool {
        self.constant >= 0 && self.terms.iter().all(|term| term.factor > 0) && self.range.1 <= MOST.into()
    }

    /// What is added and what is subtracted.
    pub fn sides(&self) -> [Sum; 2] {
        [1, -1].map(|sign| {
            let terms = self.terms.iter().filter(|term| term.factor.signum() == sign);
            Self::new(
                terms.map(|&term| Term { factor: term.factor * sign, ..term }).collect(),
                (self.constant * sign).max(0),
            )
        })
    }

    /// The same value where it is known to lie in a range, which may show that registers are small or empty.
    pub fn within(&self, (low, high): Interval) -> Self {
        let (low, high) = (low.max(self.range.0), high.min(self.range.1));
        if low >= high {
            return low.into();
        }
        let mut sum = self.clone();
        for sign in [-1, 1] {
            let Self { range: (least, greatest), .. } = Self::new(sum.terms.clone(), sum.constant);
            let slack = if sign < 0 { greatest.saturating_sub(low) } else { high.saturating_sub(least) };
            for term in sum.terms.iter_mut().filter(|term| term.factor.signum() == sign) {
                term.most = (slack / term.factor.saturating_abs()).clamp(0, term.most.into()) as u64;
            }
        }
        let sum = Self::new(sum.terms, sum.constant);
        match (low.max(sum.range.0), high.min(sum.range.1)) {
            (low, high) if low >= high => low.into(),
            range => Self { range, ..sum },
        }
    }

    pub fn at_least(&self, low: i128) -> Self {
        self.within((low, i128::MAX))
    }

    pub fn at_most(&self, high: i128) -> Self {
        self.within((i128::MIN, high))
    }

    pub fn plus(&self, other: &Sum) -> Self {
        let mut terms = self.terms.clone();
        for term in &other.terms {
            match terms.iter_mut().find(|own| own.register == term.register) {
                Some(own) => (own.factor, own.most) = (own.factor + term.factor, own.most.min(term.most)),
                None => terms.push(*term),
            }
        }
        let range = (self.range.0.saturating_add(other.range.0), self.range.1.saturating_add(other.range.1));
        Self::new(terms, self.constant + other.constant).within(range)
    }

    pub fn minus(&self, other: &Sum) -> Self {
        self.plus(&other.times(-1))
    }

    pub fn offset(&self, by: i128) -> Self {
        self.plus(&by.into())
    }

    /// The factors and `by` are small enough for an `i128` to hold their products.
    pub fn times(&self, by: i128) -> Self {
        let terms = self.terms.iter().map(|&term| Term { factor: term.factor * by, ..term }).collect();
        let (first, second) = (self.range.0.saturating_mul(by), self.range.1.saturating_mul(by));
        let sum = Self::new(terms, self.constant * by);
        Self { range: if sum.terms.is_empty() { sum.range } else { (first.min(second), first.max(second)) }, ..sum }
    }

    /// A sum that agrees with this one in its lowest `bits`, and whose factors are below 2^`bits`.
    pub fn modulo(self, bits: u32) -> Self {
        if self.terms.iter().map(|term| term.factor).chain([self.constant]).all(|factor| factor.abs() <= ones(bits)) {
            return self;
        }
        let terms = self.terms.iter().map(|&term| Term { factor: residue(term.factor, bits), ..term });
        Self::new(terms.collect(), residue(self.constant, bits))
    }
}

/// The number nearest to zero that agrees with `value` in its lowest `bits`.
pub fn residue(value: i128, bits: u32) -> i128 {
    value << (i128::BITS - bits) >> (i128::BITS - bits)
}

impl<'a> std::iter::Sum<&'a Sum> for Sum {
    fn sum<I: Iterator<Item = &'a Sum>>(sums: I) -> Self {
        sums.fold(Self::default(), |total, sum| total.plus(sum))
    }
}
