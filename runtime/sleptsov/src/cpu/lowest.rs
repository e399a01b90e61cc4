//! A set of numbers that finds its lowest member in a few operations, however large it is.

pub struct LowestSet {
    /// A bit of one level says that a word of the level before is not zero.
    levels: [Vec<u64>; 3],
    size: usize,
}

impl LowestSet {
    /// Holds every number below `size`.
    pub fn full(size: usize) -> Self {
        let mut set = Self { levels: Default::default(), size };
        set.fill();
        set
    }

    pub fn fill(&mut self) {
        let mut bits = self.size;
        for level in &mut self.levels {
            level.clear();
            level.resize(bits / 64, u64::MAX);
            level.extend((!bits.is_multiple_of(64)).then(|| (1 << (bits % 64)) - 1));
            bits = level.len();
        }
    }

    #[inline]
    pub fn insert(&mut self, mut number: usize) {
        for level in &mut self.levels {
            let word = &mut level[number / 64];
            let known_above = *word != 0;
            *word |= 1 << (number % 64);
            if known_above {
                break;
            }
            number /= 64;
        }
    }

    #[inline]
    pub fn remove(&mut self, mut number: usize) {
        for level in &mut self.levels {
            let word = &mut level[number / 64];
            *word &= !(1 << (number % 64));
            if *word != 0 {
                break;
            }
            number /= 64;
        }
    }

    #[inline]
    pub fn lowest(&self) -> Option<usize> {
        let top = self.levels[2].iter().position(|&word| word != 0)?;
        Some(self.levels.iter().rev().fold(top, |word, level| word * 64 + level[word].trailing_zeros() as usize))
    }

    /// The lowest, given that no member is below `floor`.
    #[inline]
    pub fn lowest_from(&self, floor: usize) -> Option<usize> {
        match self.levels[0].get(floor / 64) {
            Some(&word) if word != 0 => Some(floor / 64 * 64 + word.trailing_zeros() as usize),
            _ => self.lowest(),
        }
    }
}
