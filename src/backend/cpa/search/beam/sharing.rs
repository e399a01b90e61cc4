//! Estimates the cost of some shapes by eliminating common subexpressions among their digits, greedily.

use super::super::polynomial::{Cell, Polynomial};
use super::super::problem::Set;
use super::weights::Weights;

/// A digit is paired with this many of those that follow it.
const WINDOW: usize = 32;
const NONE: u32 = u32::MAX;

/// A power of two times a shifted symbol, which is a channel or a pattern that has been eliminated.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Digit {
    /// The shape that it belongs to.
    sum: u16,
    symbol: u16,
    y: i16,
    x: i16,
    exponent: i8,
    negative: bool,
}

/// Two digits in one relation, and all the places where they stand so.
#[derive(Clone, Copy)]
struct Pattern {
    key: u64,
    /// The digits that its occurrences use, modulo 128.
    used: u128,
    count: u32,
    last: u32,
}

#[derive(Clone, Copy)]
struct Occurrence {
    digits: [u16; 2],
    previous: u32,
}

pub struct Sharing {
    set: Set,
    weights: Weights,
    digits: Vec<Digit>,
    /// An open hash table of indices into `patterns`.
    table: Vec<u32>,
    patterns: Vec<Pattern>,
    occurrences: Vec<Occurrence>,
    gains: Vec<(f32, u32)>,
    taken: Vec<bool>,
    nearest: Vec<(f32, Digit)>,
    /// In nodes.
    pub work: u64,
}

impl Sharing {
    pub fn new(set: Set, weights: Weights) -> Self {
        let (digits, table, patterns, occurrences, gains, taken, nearest) = Default::default();
        Self { set, weights, digits, table, patterns, occurrences, gains, taken, nearest, work: 0 }
    }

    pub fn cost<'a>(&mut self, shapes: impl Iterator<Item = &'a Polynomial>) -> f32 {
        self.digits.clear();
        for (sum, shape) in shapes.enumerate() {
            self.digits.extend(shape.digits().map(|digit| Digit {
                sum: sum as u16,
                symbol: digit.at.channel() as u16,
                y: digit.at.y() as i16,
                x: digit.at.x() as i16,
                exponent: digit.count.trailing_zeros() as i8,
                negative: digit.count < 0,
            }));
        }
        let mut next_symbol = self.digits.iter().map(|digit| digit.symbol + 1).max().unwrap_or(0);
        let mut cost = 0.0;
        while self.digits.len() > 3 {
            self.find_patterns();
            let Some(spent) = self.eliminate(&mut next_symbol) else { break };
            cost += spent;
        }
        let digits = std::mem::take(&mut self.digits);
        cost += digits.chunk_by(|first, second| first.sum == second.sum).map(|sum| self.add_up(sum)).sum::<f32>();
        self.digits = digits;
        cost
    }

    /// What it costs to bring two digits together.
    fn link(&self, first: Digit, second: Digit) -> f32 {
        let distance = Cell::new(0, (first.x - second.x).into(), (first.y - second.y).into()).distance();
        self.weights.gap * self.set.moves_for(distance) as f32
            + self.weights.octave * f32::from(first.exponent.abs_diff(second.exponent))
    }

    /// Adds the digits along a minimum spanning tree.
    fn add_up(&mut self, sum: &[Digit]) -> f32 {
        let mut nearest = std::mem::take(&mut self.nearest);
        nearest.extend(sum[1..].iter().map(|&digit| (f32::MAX, digit)));
        let (mut cost, mut joined) = (0.0, sum[0]);
        while !nearest.is_empty() {
            let mut best = (f32::MAX, 0);
            for (position, (link, digit)) in nearest.iter_mut().enumerate() {
                *link = link.min(self.link(joined, *digit));
                best = if *link < best.0 { (*link, position) } else { best };
            }
            joined = nearest.swap_remove(best.1).1;
            cost += self.weights.addition + best.0;
        }
        self.work += 2 + sum.len().pow(2) as u64 / 32;
        self.nearest = nearest;
        cost
    }

    fn find_patterns(&mut self) {
        self.digits.sort_unstable();
        let sums = self.digits.chunk_by(|first, second| first.sum == second.sum);
        let pairs: usize = sums.map(|sum| sum.len() * (sum.len() / 2).min(WINDOW)).sum();
        let slots = (3 * pairs + 2).next_power_of_two();
        self.work += 2 + pairs as u64 / 5;
        self.table.clear();
        self.table.resize(slots, NONE);
        self.patterns.clear();
        self.occurrences.clear();
        for (position, first) in self.digits.iter().enumerate() {
            let later = self.digits.iter().enumerate().skip(position + 1).take(WINDOW);
            for (other, second) in later.take_while(|(_, second)| second.sum == first.sum) {
                let key = u64::from(first.symbol) << 48
                    | u64::from(second.symbol) << 32
                    | u64::from((second.y - first.y) as u16 & 0x7ff) << 21
                    | u64::from((second.x - first.x) as u16 & 0x7ff) << 10
                    | u64::from((second.exponent - first.exponent) as u8) << 1
                    | u64::from(first.negative != second.negative);
                let mut slot = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - slots.ilog2())) as usize;
                while self.table[slot] != NONE && self.patterns[self.table[slot] as usize].key != key {
                    slot = (slot + 1) & (slots - 1);
                }
                if self.table[slot] == NONE {
                    self.table[slot] = self.patterns.len() as u32;
                    self.patterns.push(Pattern { key, used: 0, count: 0, last: NONE });
                }
                let (pattern, used) =
                    (&mut self.patterns[self.table[slot] as usize], 1 << (position % 128) | 1 << (other % 128));
                if pattern.used & used == 0 {
                    self.occurrences
                        .push(Occurrence { digits: [position as u16, other as u16], previous: pattern.last });
                    let last = self.occurrences.len() as u32 - 1;
                    *pattern = Pattern { key, used: pattern.used | used, count: pattern.count + 1, last };
                }
            }
        }
    }

    /// Replaces the best pattern, and good ones that do not touch it. Gives their cost, if any is worth having.
    fn eliminate(&mut self, next_symbol: &mut u16) -> Option<f32> {
        let price = |this: &Self, pattern: &Pattern| {
            let [first, second] = this.occurrences[pattern.last as usize].digits.map(|at| this.digits[at as usize]);
            this.weights.pattern + this.link(first, second)
        };
        self.gains.clear();
        for (index, pattern) in self.patterns.iter().enumerate().filter(|(_, pattern)| pattern.count > 1) {
            let gain = pattern.count as f32 * (self.weights.addition + self.weights.gap) - price(self, pattern);
            self.gains.extend((gain > 0.0).then_some((gain, index as u32)));
        }
        self.gains.sort_unstable_by(|first, second| second.0.total_cmp(&first.0).then(first.1.cmp(&second.1)));
        let best = self.gains.first()?.0;
        self.taken.clear();
        self.taken.resize(self.digits.len(), false);
        let (mut cost, mut used) = (0.0, 0);
        for &(_, index) in self.gains.iter().take_while(|(gain, _)| *gain >= best / 2.0) {
            let pattern = self.patterns[index as usize];
            if pattern.used & used != 0 {
                continue;
            }
            used |= pattern.used;
            cost += price(self, &pattern);
            let mut next = pattern.last;
            while let Some(&Occurrence { digits: [kept, gone], previous }) = self.occurrences.get(next as usize) {
                self.digits[kept as usize].symbol = *next_symbol;
                self.taken[gone as usize] = true;
                next = previous;
            }
            *next_symbol += 1;
        }
        let mut taken = self.taken.iter();
        self.digits.retain(|_| taken.next() == Some(&false));
        Some(cost)
    }
}
