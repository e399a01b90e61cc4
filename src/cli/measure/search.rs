//! Which plan to try next, and whether it has won.

use std::collections::{BTreeMap, BTreeSet};

use super::statistics::Summary;
use crate::machine::{Choice, Parameter, Tuned};

/// Smaller gains do not outlast a change in where the arrays lie.
const LEAST_SPEED_UP: f64 = 1.03;

/// A sign test on pairs of times that are taken right after one another, so that a slow drift does not count.
#[derive(Clone, Copy)]
pub struct Race {
    pairs: usize,
    most_losses: usize,
}

impl Race {
    /// An equal plan wins fewer than 4 in 100 of these.
    pub const HEAT: Self = Self { pairs: 8, most_losses: 1 };
    /// And fewer than 2 in 100 of these. It is run anew, since the winner of many heats may have been lucky.
    pub const FINAL: Self = Self { pairs: 12, most_losses: 2 };

    /// The median times of the holder and the challenger, if that has won. `time` is told whether it is the challenger's turn.
    pub fn run<E>(self, mut time: impl FnMut(bool) -> Result<f64, E>) -> Result<Option<[f64; 2]>, E> {
        let mut pairs = Vec::new();
        while pairs.len() < self.pairs {
            let mut pair = [0.0; 2];
            // Each goes first in turn.
            for side in [pairs.len() % 2, 1 - pairs.len() % 2] {
                pair[side] = time(side == 1)?;
            }
            pairs.push(pair);
            if pairs.iter().filter(|[holder, challenger]| challenger >= holder).count() > self.most_losses {
                return Ok(None);
            }
        }
        let median = |of: fn(&[f64; 2]) -> f64| Summary::of(pairs.iter().map(of).collect()).median;
        let has_won = median(|[holder, challenger]| holder / challenger) >= LEAST_SPEED_UP;
        Ok(has_won.then(|| [median(|pair| pair[0]), median(|pair| pair[1])]))
    }
}

/// Coordinate descent: changes one choice of the best plan so far, until no change is left that has not been tried.
#[derive(Default)]
pub struct Search {
    tried: BTreeSet<(Parameter, i64)>,
}

impl Search {
    /// `defaults` are the choices that the planners have asked for under the plan `best`.
    pub fn next(&mut self, best: &Tuned, defaults: &BTreeMap<Parameter, i64>) -> Option<(Parameter, i64)> {
        let mut changes = Vec::new();
        for (&parameter, &default) in defaults {
            let now = best.get(&parameter).copied().unwrap_or(default);
            self.tried.insert((parameter, now));
            let values = match parameter.choice {
                Choice::TimeTiling | Choice::Pipeline => vec![1 - now],
                _ => vec![now * 2, now / 2, now * 4, now / 4],
            };
            let values = values.into_iter().chain([default]).filter(|value| parameter.choice.values().contains(value));
            changes.extend(values.enumerate().map(|(order, value)| (order / 2, parameter, value)));
        }
        // If the time runs out, every choice has had its nearest values.
        let untried = changes.into_iter().filter(|&(_, parameter, value)| !self.tried.contains(&(parameter, value)));
        let (_, parameter, value) = untried.min_by_key(|&(distance, parameter, _)| (distance, parameter.choice))?;
        self.tried.insert((parameter, value));
        Some((parameter, value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wins(speed_up: f64, noise: f64, random: &mut fastrand::Rng) -> bool {
        let time =
            |is_challenger| Ok::<_, ()>(if is_challenger { 1.0 } else { speed_up } * (1.0 + noise * random.f64()));
        Race::FINAL.run(time).unwrap().is_some()
    }

    #[test]
    fn a_plan_has_to_win_beyond_the_noise() {
        let random = &mut fastrand::Rng::with_seed(1);
        let mut share = |speed_up, noise| (0..1000).filter(|_| wins(speed_up, noise, random)).count();
        assert!(share(1.0, 0.5) < 40);
        assert_eq!(share(1.02, 0.0), 0);
        assert_eq!(share(1.2, 0.1), 1000);
    }

    #[test]
    fn the_search_walks_downhill_and_ends() {
        let parameter = |choice| Parameter { file: 0, line: 1, choice };
        let (rows, registers) = (parameter(Choice::TileRows), parameter(Choice::Registers));
        let (defaults, mut best) = (BTreeMap::from([(rows, 16), (registers, 2)]), Tuned::new());
        let cost = |plan: &Tuned| (plan.get(&rows).unwrap_or(&16) - 512).abs() + plan.get(&registers).unwrap_or(&2);
        let mut search = Search::default();
        while let Some((parameter, value)) = search.next(&best, &defaults) {
            assert!(parameter.choice.values().contains(&value));
            let mut candidate = best.clone();
            candidate.insert(parameter, value);
            best = if cost(&candidate) < cost(&best) { candidate } else { best };
        }
        assert_eq!(best, Tuned::from([(rows, 512), (registers, 1)]));
    }
}
