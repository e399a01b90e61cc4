//! Numbers that are polynomials in the number of a round.

use num_bigint::BigInt;
use num_traits::{Signed, Zero};

/// The value in round 0, and its forward differences there. In round k it is the sum of `self.0[i] * C(k, i)`.
#[derive(Clone, Debug)]
pub struct Series(pub Vec<BigInt>);

/// `C(count, 0)`, `C(count, 1)` and so on.
pub fn binomials(count: &BigInt) -> impl Iterator<Item = BigInt> {
    (0_u32..).scan(BigInt::ONE, move |binomial, chosen| {
        if chosen > 0 {
            *binomial = &*binomial * (count - (chosen - 1)) / chosen;
        }
        Some(binomial.clone())
    })
}

/// The greatest number of which `holds` is true, given that it is up to some number, from 0 on, and never after it.
fn last(holds: impl Fn(&BigInt) -> bool) -> BigInt {
    let bits = (0_u64..).find(|&bits| !holds(&(BigInt::ONE << bits))).expect("it fails at some number");
    (0..bits).rev().fold(BigInt::ZERO, |known, bit| {
        let greater = &known + (BigInt::ONE << bit);
        if holds(&greater) { greater } else { known }
    })
}

impl Series {
    pub fn at(&self, round: &BigInt) -> BigInt {
        self.0.iter().zip(binomials(round)).map(|(difference, binomial)| difference * binomial).sum()
    }

    /// Of the first `rounds`.
    pub fn sum(&self, rounds: &BigInt) -> BigInt {
        self.0.iter().zip(binomials(rounds).skip(1)).map(|(difference, binomial)| difference * binomial).sum()
    }

    pub fn is_constant(&self) -> bool {
        self.0[1..].iter().all(BigInt::is_zero)
    }

    /// A series that is never greater and is concave, so that over any rounds it is least in the first or the last.
    pub fn concave_bound(mut self) -> Self {
        self.0.iter_mut().skip(2).filter(|difference| difference.is_positive()).for_each(BigInt::set_zero);
        self
    }

    /// For how many rounds a concave series that starts out natural stays so. `None` if it always does.
    pub fn natural_rounds(&self) -> Option<BigInt> {
        match &self.0[..] {
            [_, _, higher @ ..] if higher.iter().any(BigInt::is_negative) => {
                Some(last(|round| !self.at(round).is_negative()) + 1)
            }
            [value, slope, ..] if slope.is_negative() => Some(value / -slope + 1),
            _ => None,
        }
    }

    /// The most rounds, up to `most`, whose sum is at most `budget`. It is positive in each of those.
    pub fn rounds_within(&self, budget: &BigInt, most: &BigInt) -> BigInt {
        match self.is_constant() {
            true => (budget / &self.0[0]).min(most.clone()),
            false => last(|rounds| rounds <= most && self.sum(rounds) <= *budget),
        }
    }
}
