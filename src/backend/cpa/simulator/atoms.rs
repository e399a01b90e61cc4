//! A register as the share that each input pixel has in it, exactly. What is not linear becomes a picture of its own,
//! of which only the range is known.

use super::super::filter::{Tap, Weights};
use super::super::levels::Interval;
use super::Model;
use super::decode::Effect;

/// The binary places of a share.
const PLACES: u32 = 60;
/// Far more than any filter has weights. It bounds the time of a step.
const MOST_ATOMS: usize = 20_000;

/// In order, and without shares of zero.
#[derive(Clone, PartialEq)]
pub struct Atoms(Vec<(Tap, i128)>);

impl Atoms {
    pub fn input(channel: usize) -> Self {
        Self(vec![(Tap { channel, x: 0, y: 0 }, 1 << PLACES)])
    }

    pub fn of(weights: &Weights) -> Self {
        Self(weights.iter().map(|(&tap, weight)| (tap, (weight * f64::from(PLACES).exp2()) as i128)).collect())
    }

    fn weights(&self) -> impl Iterator<Item = (Tap, f64)> {
        self.0.iter().map(|&(tap, share)| (tap, share as f64 / (1_u64 << PLACES) as f64))
    }
}

pub struct Symbols {
    /// Of the inputs.
    labels: Vec<String>,
    /// Of the inputs, and then of the other pictures.
    ranges: Vec<Interval>,
    /// Otherwise the last binary places of a share may be lost.
    is_exact: bool,
    /// For each write, the statement and how far from zero it may get.
    pub peaks: Vec<(usize, f64)>,
}

impl Symbols {
    pub fn new(labels: Vec<String>, range: Interval, is_exact: bool) -> Self {
        Self { ranges: vec![range; labels.len()], labels, is_exact, peaks: Vec::new() }
    }

    /// `{(0,0): 1, (1,0): -3/4}`. If there are several channels, each offset follows the label of its own.
    pub fn show(&self, atoms: &Atoms) -> String {
        let atom = |&(Tap { channel, x, y }, share): &(Tap, i128)| {
            let label = match self.labels.get(channel) {
                Some(label) => {
                    if self.labels.len() > 1 {
                        label.clone()
                    } else {
                        String::new()
                    }
                }
                None => format!("t{}", channel + 1 - self.labels.len()),
            };
            let common = share.trailing_zeros().min(PLACES);
            let below = if common < PLACES { format!("/{}", 1_u64 << (PLACES - common)) } else { String::new() };
            format!("{label}({x},{y}): {}{below}", share >> common)
        };
        format!("{{{}}}", atoms.0.iter().map(atom).collect::<Vec<_>>().join(", "))
    }

    fn range(&self, weights: impl Iterator<Item = (Tap, f64)>) -> Interval {
        weights.map(|(tap, weight)| self.ranges[tap.channel].times(weight)).sum()
    }

    /// An input's pixel may also be the zero that comes in over the edge.
    pub fn peak(&self, atoms: &Atoms) -> f64 {
        let range = |channel: usize| {
            if channel < self.labels.len() { self.ranges[channel].with_zero() } else { self.ranges[channel] }
        };
        atoms.weights().map(|(tap, weight)| range(tap.channel).times(weight)).sum::<Interval>().peak()
    }

    /// The range of `value` where `sign * tested` is not negative. There it is at least `value - sign * tested`, and
    /// at most `value + sign * tested`.
    fn range_where(&self, value: &Atoms, tested: &Atoms, sign: f64) -> Interval {
        let beside = |factor: f64| {
            let mut weights: Weights = value.weights().collect();
            tested.weights().for_each(|(tap, weight)| *weights.entry(tap).or_default() += factor * weight);
            self.range(weights.into_iter())
        };
        let plain = beside(0.0);
        Interval { low: plain.low.max(beside(-sign).low), high: plain.high.min(beside(sign).high) }
    }

    fn picture(&mut self, range: Interval) -> Atoms {
        self.ranges.push(range);
        Atoms::input(self.ranges.len() - 1)
    }
}

impl Model for Symbols {
    type Value = Atoms;
    /// If it is known, a value and the sign that it has where the bit is set.
    type Bit = Option<(Atoms, f64)>;

    fn compute(&mut self, effect: &Effect, operands: &[&Atoms]) -> Result<Atoms, String> {
        if effect.constant != 0 {
            return Ok(self.picture(Interval::point(effect.constant.into())));
        }
        if effect.is_absolute {
            return Ok(self.picture(self.range(operands[0].weights()).abs()));
        }
        let mut parts = Vec::new();
        for (operand, atoms) in effect.operands.iter().zip(operands) {
            let moved = |tap: Tap| Tap { x: tap.x + operand.x, y: tap.y + operand.y, ..tap };
            parts.extend(
                atoms.0.iter().map(|&(tap, share)| (moved(tap), if operand.is_negated { -share } else { share })),
            );
        }
        parts.sort_by_key(|&(tap, _)| tap);
        let mut sums = Vec::new();
        for same in parts.chunk_by(|first, second| first.0 == second.0) {
            let share: i128 = same.iter().map(|&(_, share)| share).sum();
            if share.abs() >> PLACES >> PLACES != 0 || self.is_exact && effect.is_halved && share % 2 != 0 {
                return Err(format!("a weight has more than {PLACES} binary digits before or after the point"));
            }
            let share = if effect.is_halved { share / 2 } else { share };
            sums.extend((share != 0).then_some((same[0].0, share)));
        }
        if sums.len() > MOST_ATOMS { Err(format!("the result has over {MOST_ATOMS} atoms")) } else { Ok(Atoms(sums)) }
    }

    fn is_positive(&mut self, effect: &Effect, operands: &[&Atoms]) -> Result<Self::Bit, String> {
        Ok(Some((self.compute(effect, operands)?, 1.0)))
    }

    fn any(&mut self, bits: &[Self::Bit], is_negated: bool) -> Self::Bit {
        let [Some((tested, sign))] = bits else { return None };
        Some((tested.clone(), if is_negated { -sign } else { *sign }))
    }

    fn merge(&mut self, flag: &Self::Bit, new: &Atoms, old: Option<&Atoms>) -> Atoms {
        let range = |value: &Atoms, side: f64| match flag {
            Some((tested, sign)) => self.range_where(value, tested, side * sign),
            None => self.range(value.weights()),
        };
        let new = range(new, 1.0);
        self.picture(old.map_or(new, |old| new.hull(range(old, -1.0))))
    }

    fn store(&mut self, value: &mut Atoms, statement: usize) {
        self.peaks.push((statement, self.peak(value)));
    }
}
