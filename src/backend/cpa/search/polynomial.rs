//! What a register holds, seen from one pixel: a Laurent polynomial in x (east) and y (north) for each channel.

use std::ops::{Add, Neg, Sub};

/// Counts are fixed-point numbers with this many binary places.
pub const PLACES: u32 = 22;

/// A channel and an offset in one number, so that adding two shifts one by the other and order is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cell(i32);

impl Cell {
    pub const HERE: Self = Self(0);

    /// `x` and `y` are within ±511.
    pub const fn new(channel: usize, x: i32, y: i32) -> Self {
        Self(((channel as i32) << 20) + (y << 10) + x)
    }

    pub fn x(self) -> i32 {
        (self.0 << 22) >> 22
    }

    pub fn y(self) -> i32 {
        ((self.0 + (1 << 9)) << 12) >> 22
    }

    pub fn channel(self) -> usize {
        ((self.0 + (1 << 19) + (1 << 9)) >> 20) as usize
    }

    pub fn offset(self) -> Self {
        Self::new(0, self.x(), self.y())
    }

    /// The number of moves between neighbours that the offset takes.
    pub fn distance(self) -> u32 {
        self.x().unsigned_abs() + self.y().unsigned_abs()
    }

    pub fn bits(self) -> u64 {
        self.0 as u32 as u64
    }
}

impl Add for Cell {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Cell {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Neg for Cell {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub at: Cell,
    pub count: i64,
}

impl Term {
    pub const ONE: Self = Self { at: Cell::HERE, count: 1 };

    pub fn times(self, other: Self) -> Self {
        Self { at: self.at + other.at, count: self.count * other.count }
    }

    pub fn negated(self) -> Self {
        Self { count: -self.count, ..self }
    }

    /// The fewest signed powers of two that add up to the term, lowest first.
    pub fn digits(self) -> impl Iterator<Item = Self> {
        let mut rest = self.count;
        std::iter::from_fn(move || {
            let lowest = rest & -rest;
            let count = if rest & (lowest << 1) == 0 { lowest } else { -lowest };
            rest -= count;
            (count != 0).then_some(Self { count, ..self })
        })
    }
}

/// How many [`Term::digits`] a count has.
pub fn digit_count(count: i64) -> u32 {
    ((3 * count.abs()) ^ count.abs()).count_ones()
}

pub fn gcd(mut first: i64, mut second: i64) -> i64 {
    while second != 0 {
        (first, second) = (second, first % second);
    }
    first.abs()
}

/// Spreads the bits of a number, for hashes that are added up.
pub fn scramble(bits: u64) -> u64 {
    let fold = |bits: u64, factor: u64| {
        let product = u128::from(bits) * u128::from(factor);
        product as u64 ^ (product >> 64) as u64
    };
    fold(fold(bits ^ 0x243f_6a88_85a3_08d3, 0x9e37_79b9_7f4a_7c15), 0xd1b5_4a32_d192_ed03)
}

/// The terms are in order, and none is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(Vec<Term>);

impl FromIterator<Term> for Polynomial {
    fn from_iter<I: IntoIterator<Item = Term>>(terms: I) -> Self {
        let mut terms: Vec<_> = terms.into_iter().collect();
        terms.sort_unstable_by_key(|term| term.at);
        terms.dedup_by(|next, kept| {
            kept.count += if next.at == kept.at { next.count } else { 0 };
            next.at == kept.at
        });
        terms.retain(|term| term.count != 0);
        Self(terms)
    }
}

impl Polynomial {
    pub fn input(channel: usize) -> Self {
        Self(vec![Term { at: Cell::new(channel, 0, 0), count: 1 << PLACES }])
    }

    pub fn terms(&self) -> &[Term] {
        &self.0
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count_at(&self, at: Cell) -> i64 {
        self.0.binary_search_by_key(&at, |term| term.at).map_or(0, |found| self.0[found].count)
    }

    pub fn digits(&self) -> impl Iterator<Item = Term> {
        self.0.iter().flat_map(|term| term.digits())
    }

    pub fn digit_count(&self) -> u32 {
        self.0.iter().map(|term| digit_count(term.count)).sum()
    }

    pub fn norm(&self) -> i64 {
        self.0.iter().map(|term| term.count.abs()).sum()
    }

    pub fn peak(&self) -> i64 {
        self.0.iter().map(|term| term.count.abs()).max().unwrap_or(0)
    }

    /// The exponent of the greatest power of two that divides every count.
    pub fn valuation(&self) -> u32 {
        self.0.iter().fold(0, |bits, term| bits | term.count).trailing_zeros()
    }

    /// The values at (1, 1), (-1, 1), (1, -1) and (-1, -1).
    pub fn corners(&self) -> [i64; 4] {
        let mut by_parity = [0; 4];
        for term in &self.0 {
            by_parity[((term.at.x() & 1) + 2 * (term.at.y() & 1)) as usize] += term.count;
        }
        let [even, x, y, both] = by_parity;
        [even + x + y + both, even - x + y - both, even + x - y - both, even - x - y + both]
    }

    /// The least and greatest x, then y.
    pub fn bounds(&self) -> [i32; 4] {
        self.0.iter().fold([i32::MAX, i32::MIN, i32::MAX, i32::MIN], |[west, east, south, north], term| {
            let (x, y) = (term.at.x(), term.at.y());
            [west.min(x), east.max(x), south.min(y), north.max(y)]
        })
    }

    /// `change` keeps the order of terms and makes none zero.
    pub fn assign_mapped(&mut self, terms: &[Term], change: impl Fn(Term) -> Term) {
        self.0.clear();
        self.0.extend(terms.iter().map(|&term| change(term)));
    }

    /// Becomes `first * first_factor + second * second_factor`.
    pub fn assign_sum(&mut self, first: &Self, first_factor: Term, second: &Self, second_factor: Term) {
        self.0.clear();
        self.0.reserve(first.0.len() + second.0.len());
        let mut others = second.0.iter().map(|term| term.times(second_factor)).peekable();
        for mut term in first.0.iter().map(|term| term.times(first_factor)) {
            while let Some(other) = others.next_if(|other| other.at <= term.at) {
                if other.at == term.at { term.count += other.count } else { self.0.push(other) }
            }
            if term.count != 0 {
                self.0.push(term);
            }
        }
        self.0.extend(others);
    }

    pub fn times(&self, factor: Term) -> Self {
        Self(self.0.iter().map(|term| term.times(factor)).collect())
    }

    pub fn minus(&self, other: &Self, factor: Term) -> Self {
        let mut difference = Self::default();
        difference.assign_sum(self, Term::ONE, other, factor.negated());
        difference
    }

    /// The exact quotient by a polynomial of channel 0, unless its counts far outgrow the dividend's norm.
    pub fn divide(&self, divisor: &Self) -> Option<Self> {
        let lead = *divisor.0.first()?;
        let ([west, east, _, north], [left, right, _, top]) = (self.bounds(), divisor.bounds());
        let greatest = 4 * self.norm() / divisor.peak();
        let (mut rest, mut next, mut quotient) = (self.clone(), Self::default(), Vec::new());
        while let Some(first) = rest.0.first() {
            let term = Term { at: first.at - lead.at, count: first.count / lead.count };
            let inside = term.at.x() + left >= west && term.at.x() + right <= east && term.at.y() + top <= north;
            if !inside || first.count % lead.count != 0 || term.count.abs() > greatest {
                return None;
            }
            next.assign_sum(&rest, Term::ONE, divisor, term.negated());
            std::mem::swap(&mut rest, &mut next);
            quotient.push(term);
        }
        Some(Self(quotient))
    }
}
