//! How many instructions it takes at least to get from some values to others.

use super::super::polynomial::{PLACES, Polynomial, gcd};
use super::super::problem::{Problem, Set};

/// More instructions than any program has.
pub const UNREACHABLE: u32 = 1 << 24;

/// Measures of one value or the extremes of several. One instruction changes each by a bounded amount.
#[derive(Clone, Copy)]
pub struct Summary {
    /// The number of terms, the sum of their sizes, and the greatest.
    sizes: [i64; 3],
    valuation: u32,
    /// How far the terms go to the east, north, west and south, then north-east, north-west, south-west, south-east.
    reach: [i16; 8],
}

impl Summary {
    pub const NOTHING: Self = Self { sizes: [0; 3], valuation: 64, reach: [-4096; 8] };

    pub fn of(value: &Polynomial) -> Self {
        let mut summary = Self { valuation: value.valuation(), ..Self::NOTHING };
        for term in value.terms() {
            let (x, y, [terms, norm, peak]) = (term.at.x() as i16, term.at.y() as i16, summary.sizes);
            let reach = [x, y, -x, -y, x + y, y - x, -x - y, x - y];
            summary.reach = std::array::from_fn(|side| summary.reach[side].max(reach[side]));
            summary.sizes = [terms + 1, norm + term.count.abs(), peak.max(term.count.abs())];
        }
        summary
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            sizes: std::array::from_fn(|measure| self.sizes[measure].max(other.sizes[measure])),
            valuation: self.valuation.min(other.valuation),
            reach: std::array::from_fn(|side| self.reach[side].max(other.reach[side])),
        }
    }

    /// A move extends one side by one, and with it two diagonals.
    fn moves_to(&self, goal: &Self) -> u32 {
        let short: [i16; 8] = std::array::from_fn(|side| (goal.reach[side] - self.reach[side]).max(0));
        let quadrant = |side: usize| (short[side] + short[(side + 1) % 4]).max(short[4 + side]);
        (quadrant(0) + quadrant(2)).max(quadrant(1) + quadrant(3)) as u32
    }

    /// The least number of instructions, given that `merges` values must still be added into others.
    pub fn distance_to(&self, goal: &Self, set: Set, merges: u32) -> u32 {
        if self.sizes[0] == 0 && goal.sizes[0] > 0 {
            return UNREACHABLE;
        }
        let (halvings, moves) = (self.valuation.saturating_sub(goal.valuation), set.moves_for(self.moves_to(goal)));
        let (mut sizes, mut merged, mut additions) = (self.sizes, 0, 0);
        while merged < merges || (0..3).any(|measure| sizes[measure] < goal.sizes[measure]) {
            // In the full set an addition either moves as well or has a third operand.
            let operands = if set == Set::Full && additions >= moves { 3 } else { 2 };
            sizes = sizes.map(|size| size.saturating_mul(operands));
            merged += operands as u32 - 1;
            additions += 1;
        }
        halvings + if set == Set::Full { moves.max(additions) } else { moves + additions }
    }
}

/// The values at (±1, ±1), less the powers of two where a program can halve.
pub fn corners(value: &Polynomial, set: Set) -> [i64; 4] {
    value.corners().map(|corner| corner >> if set == Set::Asp { PLACES } else { corner.trailing_zeros().min(63) })
}

/// At each corner, whatever is made from some values is a multiple of their greatest common divisor.
pub fn divides(values: impl Iterator<Item = [i64; 4]> + Clone, goal: [i64; 4]) -> bool {
    (0..4).all(|corner| {
        let mut values = values.clone().map(|value| value[corner]);
        goal[corner] == 0 || values.clone().any(|value| value.abs() == 1) || {
            let common = values.by_ref().fold(0, gcd);
            common != 0 && goal[corner] % common == 0
        }
    })
}

pub fn goal_summary(problem: &Problem) -> Summary {
    problem.goals().map(Summary::of).fold(Summary::NOTHING, Summary::join)
}

/// The bound before any search.
pub fn at_start(problem: &Problem) -> usize {
    let is_given = |goal: &&Polynomial| {
        goal.is_zero() || problem.inputs.iter().any(|input| **goal == Polynomial::input(input.channel))
    };
    let distance = Summary::of(&Polynomial::input(0)).distance_to(&goal_summary(problem), problem.set, 0);
    (distance as usize).max(problem.goals().filter(|goal| !is_given(goal)).count())
}
