//! Which side holds the current value of each byte of an array.

use std::collections::BTreeMap;
use std::ops::Range;

/// With nothing set, the bytes have no value yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct State {
    pub on_host: bool,
    pub on_device: bool,
    /// Every cell has these bits, so either side can make its own copy.
    pub fill: Option<u64>,
}

impl State {
    pub const HOST: Self = Self { on_host: true, on_device: false, fill: None };
    pub const DEVICE: Self = Self { on_host: false, on_device: true, fill: None };
}

/// Each entry lasts until the next, and neighbours differ.
pub struct Residence(BTreeMap<usize, State>);

impl Residence {
    pub fn new(state: State) -> Self {
        Self(BTreeMap::from([(0, state)]))
    }

    fn at(&self, position: usize) -> State {
        *self.0.range(..=position).next_back().expect("an entry starts at 0").1
    }

    /// The parts of `range` that have one state each.
    pub fn runs(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, State)> {
        let mut start = range.start;
        std::iter::from_fn(move || {
            (start < range.end).then(|| {
                let end = self.0.range(start + 1..range.end).next().map_or(range.end, |(&next, _)| next);
                let run = std::mem::replace(&mut start, end)..end;
                (run.clone(), self.at(run.start))
            })
        })
    }

    pub fn set(&mut self, range: Range<usize>, state: State) {
        if self.runs(range.clone()).all(|(_, old)| old == state) {
            return;
        }
        let (before, after) = (range.start.checked_sub(1).map(|last| self.at(last)), self.at(range.end));
        while let Some((&covered, _)) = self.0.range(range.start..=range.end).next() {
            self.0.remove(&covered);
        }
        if before != Some(state) {
            self.0.insert(range.start, state);
        }
        if after != state {
            self.0.insert(range.end, after);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_state_for_each_byte() {
        let states = [State::default(), State::HOST, State::DEVICE];
        let (mut residence, mut model) = (Residence::new(states[0]), [states[0]; 23]);
        for round in 0..2000usize {
            let [a, b] = [round * 7 % 24, round * round / 5 % 24];
            let (range, state) = (a.min(b)..a.max(b), states[round / 2 % 3]);
            residence.set(range.clone(), state);
            model[range].fill(state);
            let runs: Vec<_> = residence.runs(0..23).map(|(run, state)| vec![state; run.len()]).collect();
            assert_eq!(runs, model.chunk_by(|a, b| a == b).collect::<Vec<_>>());
        }
    }
}
