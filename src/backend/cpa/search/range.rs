//! How far from zero a value can get, and so whether a register can hold it.

use rustc_hash::FxHashMap;

use super::polynomial::{Cell, PLACES, Polynomial};

/// Sums of fractions are rounded, and must not make a goal exceed a limit that was taken from it.
const SLACK: f64 = 1.0 + 1e-9;

/// The least and the greatest value. Zero lies between them.
pub type Ends = [f64; 2];
pub type Weights = Vec<(Cell, f64)>;

#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub channels: Vec<Ends>,
    /// If the channels are themselves filters of pictures with these ends, their weights. Neighbouring pixels are
    /// then alike, and a difference of them is smaller than `channels` says.
    pub sources: Option<(Ends, Vec<Weights>)>,
    /// No value may get further from zero.
    pub limit: f64,
}

fn peak(terms: impl Iterator<Item = (f64, Ends)>) -> f64 {
    let (mut least, mut greatest) = (0.0, 0.0);
    for (weight, [low, high]) in terms {
        least += weight * if weight > 0.0 { low } else { high };
        greatest += weight * if weight > 0.0 { high } else { low };
    }
    f64::max(-least, greatest)
}

impl Range {
    /// The peak if all pixels of the channels are independent, with counts taken as whole numbers.
    pub fn rough_peak(&self, value: &Polynomial) -> f64 {
        peak(value.terms().iter().map(|term| (term.count as f64, self.channels[term.at.channel()])))
    }

    /// The same through `sources`, which takes much longer.
    pub fn true_peak(&self, value: &Polynomial) -> f64 {
        let Some((ends, sources)) = &self.sources else { return self.rough_peak(value) };
        let mut weights = FxHashMap::<Cell, f64>::default();
        for term in value.terms() {
            for &(at, weight) in &sources[term.at.channel()] {
                *weights.entry(at + term.at.offset()).or_default() += weight * term.count as f64;
            }
        }
        peak(weights.values().map(|&weight| (weight, *ends)))
    }

    pub fn holds(&self, peak: f64) -> bool {
        peak <= self.limit * SLACK
    }

    pub fn admits(&self, value: &Polynomial) -> bool {
        let unit = f64::from(1 << PLACES);
        self.holds(self.rough_peak(value) / unit) || self.sources.is_some() && self.holds(self.true_peak(value) / unit)
    }

    /// Where a goal itself is beyond the limit, other values may go as far.
    pub fn widened_for<'a>(self, goals: impl Iterator<Item = &'a Polynomial>) -> Self {
        let limit = goals.map(|goal| self.true_peak(goal) / f64::from(1 << PLACES)).fold(self.limit, f64::max);
        Self { limit, ..self }
    }
}
