//! A first-fireable interpreter of MCC text that rescans every transition at every step. It shares no code with aptc.
#![allow(dead_code, reason = "each binary uses a different part")]

/// The copies of a transition that has no regular input.
const ANY_NUMBER: i128 = i32::MAX as i128;

/// Each matrix is `mm` rows of `n` numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Net {
    pub m: usize,
    pub n: usize,
    pub mm: usize,
    pub b_index: Vec<i128>,
    pub b_value: Vec<i128>,
    pub d_index: Vec<i128>,
    pub d_value: Vec<i128>,
    pub marking: Vec<i128>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub steps: u64,
    pub halted: bool,
    /// The most tokens that a place has held.
    pub peak: i128,
    pub marking: Vec<i128>,
}

impl Net {
    pub fn parse(text: &str) -> Self {
        let mut words = text.split_ascii_whitespace();
        let mut take = |count: usize| -> Vec<i128> {
            (0..count).map(|_| words.next().expect("the file is whole").parse().expect("an integer")).collect()
        };
        let [m, n, mm] = [(); 3].map(|()| take(1)[0] as usize);
        let [b_index, b_value, d_index, d_value] = [(); 4].map(|()| take(mm * n));
        Self { m, n, mm, b_index, b_value, d_index, d_value, marking: take(m) }
    }

    fn copies(&self, transition: usize) -> i128 {
        let mut least = None;
        for cell in (0..self.mm).map(|slot| slot * self.n + transition).filter(|&cell| self.b_value[cell] != 0) {
            let (tokens, weight) = (self.marking[self.b_index[cell] as usize], self.b_value[cell]);
            if weight < 0 && tokens > 0 || tokens < weight {
                return 0;
            }
            if weight > 0 {
                least = Some((tokens / weight).min(least.unwrap_or(i128::MAX)));
            }
        }
        least.unwrap_or(ANY_NUMBER)
    }

    pub fn first_fireable(&self) -> Option<(usize, i128)> {
        (0..self.n).map(|transition| (transition, self.copies(transition))).find(|&(_, copies)| copies > 0)
    }

    /// Gives the transition that has fired, and its copies.
    pub fn step(&mut self) -> Option<(usize, i128)> {
        let (transition, copies) = self.first_fireable()?;
        for cell in (0..self.mm).map(|slot| slot * self.n + transition) {
            if self.b_value[cell] > 0 {
                self.marking[self.b_index[cell] as usize] -= copies * self.b_value[cell];
            }
            if self.d_value[cell] > 0 {
                self.marking[self.d_index[cell] as usize] += copies * self.d_value[cell];
            }
        }
        Some((transition, copies))
    }

    /// Also stops once a place has passed 2^63 - 1, which `peak` then shows.
    pub fn run(&mut self, limit: u64) -> Outcome {
        let (mut steps, mut peak) = (0, self.marking.iter().copied().max().unwrap_or(0));
        while steps < limit && peak <= i64::MAX.into() {
            let Some((transition, _)) = self.step() else { break };
            let filled = (0..self.mm).map(|slot| slot * self.n + transition).filter(|&cell| self.d_value[cell] > 0);
            peak = filled.map(|cell| self.marking[self.d_index[cell] as usize]).fold(peak, i128::max);
            steps += 1;
        }
        Outcome { steps, halted: self.first_fireable().is_none(), peak, marking: self.marking.clone() }
    }
}
