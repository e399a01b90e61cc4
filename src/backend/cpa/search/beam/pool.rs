//! Keeps the best candidates of one level, and does not let one family crowd out the others.

use rustc_hash::FxHashMap;

use super::Undo;

#[derive(Clone, Copy)]
pub struct Candidate {
    pub estimate: f32,
    /// A hash of the bag.
    pub key: u64,
    pub family: u64,
    /// The state of the level before.
    pub parent: usize,
    pub undo: Undo,
}

pub struct Pool {
    width: usize,
    sameness: f32,
    candidates: Vec<(f32, Candidate)>,
    /// A candidate with this estimate or a higher one will not be kept.
    pub cutoff: f32,
}

impl Pool {
    pub fn new(width: usize, sameness: f32) -> Self {
        Self { width, sameness, candidates: Vec::new(), cutoff: f32::MAX }
    }

    pub fn offer(&mut self, candidate: Candidate) {
        if candidate.estimate < self.cutoff {
            self.candidates.push((candidate.estimate, candidate));
            if self.candidates.len() > 3 * self.width + 16 {
                self.thin();
            }
        }
    }

    fn thin(&mut self) {
        let by_rank = |(first, one): &(f32, Candidate), (second, other): &(f32, Candidate)| {
            first.total_cmp(second).then(one.key.cmp(&other.key))
        };
        self.candidates.iter_mut().for_each(|(rank, candidate)| *rank = candidate.estimate);
        self.candidates.sort_by(by_rank);
        self.candidates.dedup_by_key(|(_, candidate)| candidate.key);
        let mut relatives = FxHashMap::with_capacity_and_hasher(self.candidates.len(), Default::default());
        for (rank, candidate) in &mut self.candidates {
            let better: &mut f32 = relatives.entry(candidate.family).or_default();
            *rank += self.sameness * better.sqrt();
            *better += 1.0;
        }
        if self.candidates.len() > self.width {
            self.cutoff = self.candidates.select_nth_unstable_by(self.width, by_rank).1.0;
            self.candidates.truncate(self.width);
        }
    }

    /// Leaves the pool empty. The best come first.
    pub fn take(&mut self) -> Vec<Candidate> {
        self.thin();
        self.cutoff = f32::MAX;
        self.candidates.sort_by(|first, second| first.0.total_cmp(&second.0));
        self.candidates.drain(..).map(|(_, candidate)| candidate).collect()
    }
}
