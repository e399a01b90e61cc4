//! Which ranks hold the current value of each cell of an array.

use std::sync::Arc;

use crate::grid::Grid;
use crate::region::{Cuboid, Region};

/// What is known of further holders only saves messages, so it is forgotten when it gets intricate.
const MOST_KNOWN_BOXES: usize = 32;

/// What the ranks have of a new array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Each has all of it.
    Whole,
    /// Each has its own block.
    Blocks,
    /// Each has its own block, and can make any other cell, since all have one value or none.
    Blank,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holdings {
    pub grid: Arc<Grid>,
    /// Whether `common` is all of the array.
    pub is_whole: bool,
    /// By rank. Each cell has one owner, which holds it and sends it to those that need it.
    owned: Vec<Region>,
    /// By rank, what it holds besides.
    copies: Vec<Region>,
    /// What all ranks hold.
    common: Region,
    /// What has not been written since it was [`Contents::Blank`].
    blank: Region,
}

/// How cells get to where they are needed.
#[derive(Default)]
pub struct Supply {
    pub made: Vec<Cuboid>,
    /// With the rank that sends them.
    pub sent: Vec<(usize, Cuboid)>,
}

impl Holdings {
    pub fn new(grid: Arc<Grid>, ranks: usize, contents: Contents) -> Self {
        let all_if = |own| if contents == own { grid.whole().into() } else { Region::default() };
        Self {
            is_whole: contents == Contents::Whole,
            owned: (0..ranks).map(|rank| grid.home(rank).into()).collect(),
            copies: vec![Region::default(); ranks],
            common: all_if(Contents::Whole),
            blank: all_if(Contents::Blank),
            grid,
        }
    }

    pub fn owned_by(&self, rank: usize) -> &Region {
        &self.owned[rank]
    }

    pub fn is_fragmented(&self) -> bool {
        self.owned.iter().any(|own| own.len() > 8 * MOST_KNOWN_BOXES)
    }

    fn sources(&self, mut missing: Region) -> Supply {
        let made: Vec<_> = missing.intersection(&self.blank).collect();
        missing.remove_all(&made);
        let owners = self.owned.iter().enumerate().take_while(|_| !missing.is_empty());
        let sent = owners.flat_map(|(rank, owned)| missing.intersection(owned).map(move |cells| (rank, cells)));
        Supply { made, sent: sent.collect() }
    }

    /// Lets `rank` hold the `needed` cells.
    pub fn supply(&mut self, rank: usize, needed: &Region) -> Supply {
        let mut missing = needed.clone();
        [&self.owned[rank], &self.common, &self.copies[rank]].into_iter().for_each(|held| missing.remove_all(held));
        self.copies[rank].add_all(&missing);
        self.sources(missing)
    }

    pub fn supply_all(&mut self, needed: &Region) -> Supply {
        let mut missing = needed.clone();
        missing.remove_all(&self.common);
        self.common.add_all(needed);
        self.sources(missing)
    }

    /// Makes `rank` the only holder of these cells.
    pub fn write(&mut self, rank: usize, cells: &Cuboid) {
        let is_owner = self.owned[rank].iter().any(|own| own.holds(cells));
        for (_, owned) in self.owned.iter_mut().enumerate().filter(|&(other, _)| !is_owner && other != rank) {
            owned.remove(cells);
        }
        self.owned[rank].add(cells);
        self.copies.iter_mut().chain([&mut self.common, &mut self.blank]).for_each(|own| own.remove(cells));
    }

    pub fn write_all(&mut self, cells: &Cuboid) {
        self.common.add(cells);
        self.blank.remove(cells);
    }

    /// After the changes of one statement.
    pub fn tidied(mut self) -> Self {
        if self.common.points() == self.grid.whole().points() {
            return Self::new(self.grid, self.owned.len(), Contents::Whole);
        }
        let known = self.copies.iter_mut().chain([&mut self.common, &mut self.blank]);
        known.for_each(|own| own.keep_at_most(MOST_KNOWN_BOXES));
        Self { is_whole: false, ..self }
    }
}
