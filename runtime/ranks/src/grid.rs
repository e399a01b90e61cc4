//! The blocks of an array. Each is the home of one rank: its cells start out there, and the work on them goes there.

use std::ops::Range;

use crate::planner::Job;
use crate::region::{Bounds, Cuboid};

/// A rank keeps whole pages, so shorter runs of cells would save little memory.
const SHORTEST_RUN_BYTES: i64 = 32 << 10;
/// An edge may move by this fraction of a block to get to a round number.
const ROUNDING_SHARE: i64 = 32;

/// What the compiler has chosen for an array. The blocks follow from that, its shape and the number of ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// The dimension to split, or the first of two.
    pub dimension: usize,
    /// Most of the work on it goes by chunks or tiles of rows, which start at round numbers.
    pub is_chunked: bool,
    /// Every rank gives all its cells their first values.
    pub starts_whole: bool,
}

impl Layout {
    /// As generated code passes it. 0 stands for an array that is never split.
    pub fn to_word(self) -> u64 {
        (self.dimension as u64 + 1) << 2 | u64::from(self.is_chunked) << 1 | u64::from(self.starts_whole)
    }

    pub fn from_word(word: u64) -> Option<Self> {
        let dimension = (word >> 2).checked_sub(1)? as usize;
        Some(Self { dimension, is_chunked: word & 2 != 0, starts_whole: word & 1 != 0 })
    }
}

/// The blocks along one dimension.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Cut {
    pub dimension: usize,
    /// Where each starts, and then the extent.
    pub edges: Vec<i64>,
    /// The ranks from one block to the next.
    stride: usize,
}

impl Cut {
    fn new(dimension: usize, extent: i64, blocks: usize, stride: usize, is_rounded: bool) -> Self {
        let slack = if is_rounded { extent / blocks as i64 / ROUNDING_SHARE } else { 0 };
        let edge = |block: usize| {
            let even = share([0, extent], block, blocks)[0];
            let nearest = (0..62).rev().map(|power| (even + (1 << power) / 2) >> power << power);
            nearest.take(if block < blocks { 62 } else { 0 }).find(|own| (own - even).abs() <= slack).unwrap_or(extent)
        };
        Self { dimension, edges: (0..=blocks).map(edge).collect(), stride }
    }

    pub fn blocks(&self) -> usize {
        self.edges.len() - 1
    }

    pub fn block_of(&self, rank: usize) -> usize {
        rank / self.stride % self.blocks()
    }

    pub fn block_at(&self, position: i64) -> usize {
        self.edges[1..self.blocks()].partition_point(|&edge| edge <= position)
    }
}

/// The part of this `number` among `count` even ones.
pub(crate) fn share([start, end]: Bounds, number: usize, count: usize) -> Bounds {
    let width = (i128::from(end) - i128::from(start)).max(0);
    [number, number + 1].map(|edge| (i128::from(start) + width * edge as i128 / count as i128) as i64)
}

#[derive(Debug, PartialEq, Eq)]
pub struct Grid {
    pub shape: Vec<i64>,
    pub cell_bytes: i64,
    pub(crate) cuts: Vec<Cut>,
}

impl Grid {
    pub fn new(shape: &[i64], cell_bytes: i64, layout: Layout, job: &Job) -> Self {
        let Layout { dimension, is_chunked, .. } = layout;
        let across = match &shape[dimension..] {
            [_] => 1,
            _ if job.columns > 0 => job.columns,
            extents => columns(extents, cell_bytes, is_chunked, job.ranks),
        };
        let cuts = [(dimension, job.ranks / across, across), (dimension + 1, across, 1)].into_iter();
        let cuts = cuts.filter(|&(_, blocks, _)| blocks > 1);
        let cuts = cuts.map(|(own, blocks, stride)| Cut::new(own, shape[own], blocks, stride, is_chunked)).collect();
        Self { shape: shape.into(), cell_bytes, cuts }
    }

    pub fn bytes(&self) -> i64 {
        self.whole().points().saturating_mul(self.cell_bytes)
    }

    pub fn whole(&self) -> Cuboid {
        self.shape.iter().map(|&extent| [0, extent]).collect()
    }

    pub fn home(&self, rank: usize) -> Cuboid {
        let mut home = self.whole();
        for cut in &self.cuts {
            home[cut.dimension] = [0, 1].map(|side| cut.edges[cut.block_of(rank) + side]);
        }
        home
    }

    /// Each dimension that is split, with the number of its blocks.
    pub fn splits(&self) -> impl Iterator<Item = (usize, usize)> {
        self.cuts.iter().map(|cut| (cut.dimension, cut.blocks()))
    }

    pub fn in_bytes(&self, cells: Range<usize>) -> Range<usize> {
        cells.start * self.cell_bytes as usize..cells.end * self.cell_bytes as usize
    }
}

/// How many blocks there are along the second of these `extents`. One is best unless that leaves ranks short of work,
/// or more of them halve the halos.
fn columns(extents: &[i64], cell_bytes: i64, is_chunked: bool, ranks: usize) -> usize {
    let block =
        |across: usize| [(0, ranks / across), (1, across)].map(|(at, by)| (extents[at] as u64).div_ceil(by as u64));
    let volume = |across: usize| block(across)[0].saturating_mul(block(across)[1]);
    let sides = |blocks: usize| blocks.min(3) as u64 - 1;
    let surface = |across: usize| sides(ranks / across) * block(across)[1] + sides(across) * block(across)[0];
    let inner = extents[2..].iter().fold(cell_bytes, |bytes, &extent| bytes.saturating_mul(extent));
    let has_long_runs = |&across: &usize| (block(across)[1] as i64).saturating_mul(inner) >= SHORTEST_RUN_BYTES;
    let divisors = || (1..=ranks).filter(|&across| ranks.is_multiple_of(across));
    let least = divisors().map(volume).min().unwrap_or(0);
    let even = || divisors().filter(|&across| volume(across) <= least + least / 4);
    let plainest = even().next().unwrap_or(1);
    let compact = even().filter(has_long_runs).min_by_key(|&across| surface(across));
    compact.filter(|&across| !is_chunked && 2 * surface(across) <= surface(plainest)).unwrap_or(plainest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid(shape: &[i64], is_chunked: bool, ranks: usize) -> Grid {
        Grid::new(shape, 4, Layout { is_chunked, ..Layout::default() }, &Job { ranks, ..Job::default() })
    }

    #[test]
    fn a_second_axis_is_split_where_that_pays() {
        let splits = |shape: &[i64], is_chunked, ranks| Vec::from_iter(grid(shape, is_chunked, ranks).splits());
        assert_eq!(splits(&[512; 3], false, 8), [(0, 8)]);
        assert_eq!(splits(&[512; 3], false, 64), [(0, 8), (1, 8)]);
        assert_eq!(splits(&[512; 3], true, 64), [(0, 64)]);
        assert_eq!(splits(&[1000, 1000], false, 64), [(0, 64)]);
        assert_eq!(splits(&[1, 1000, 1000], true, 4), [(1, 4)]);
    }

    #[test]
    fn blocks_are_even_unless_chunks_want_round_edges() {
        assert_eq!(grid(&[3001], false, 2).cuts[0].edges, [0, 1500, 3001]);
        assert_eq!(grid(&[3001], true, 2).cuts[0].edges, [0, 1536, 3001]);
        assert_eq!(grid(&[2], false, 5).cuts[0].edges, [0, 0, 0, 1, 1, 2]);
    }
}
