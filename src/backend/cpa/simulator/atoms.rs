//! A register as the share that each input pixel has in it, exactly.

use super::super::filter::{Tap, Weights};
use super::Contents;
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

    /// `{(0,0): 1, (1,0): -3/4}`. If there are several channels, each offset follows the label of its own.
    pub fn show(&self, labels: &[&str]) -> String {
        let atom = |&(Tap { channel, x, y }, share): &(Tap, i128)| {
            let (label, common) =
                (if labels.len() > 1 { labels[channel] } else { "" }, share.trailing_zeros().min(PLACES));
            let below = if common < PLACES { format!("/{}", 1_u64 << (PLACES - common)) } else { String::new() };
            format!("{label}({x},{y}): {}{below}", share >> common)
        };
        format!("{{{}}}", self.0.iter().map(atom).collect::<Vec<_>>().join(", "))
    }
}

impl Contents for Atoms {
    fn compute(&self, effect: &Effect, operands: &[&Self]) -> Result<Self, String> {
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
            if share.abs() >> PLACES >> PLACES != 0 || effect.is_halved && share % 2 != 0 {
                return Err(format!("a weight has more than {PLACES} binary digits before or after the point"));
            }
            sums.extend((share != 0).then_some((same[0].0, share >> u32::from(effect.is_halved))));
        }
        if sums.len() > MOST_ATOMS { Err(format!("the result has over {MOST_ATOMS} atoms")) } else { Ok(Self(sums)) }
    }
}
