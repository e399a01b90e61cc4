//! What the planners know of the machine that a program is compiled for.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug)]
pub enum Machine {
    Cpu(Cpu),
    Gpu(Gpu),
    InteractionNet,
    /// It takes one step after another, and has no storage that could be reused or swapped.
    SleptsovNet,
}

#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    pub vector_bytes: u32,
    pub vector_registers: u32,
    /// What a tile may take of the cache that each core has to itself.
    pub tile_bytes: i64,
}

impl Cpu {
    /// In bytes.
    pub const CACHE_LINE: i64 = 64;

    pub fn with_vectors_of(vector_bytes: u32) -> Self {
        Self { vector_bytes, vector_registers: if vector_bytes >= 64 { 32 } else { 16 }, tile_bytes: 512 << 10 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    /// What a block may have without asking the driver.
    pub shared_bytes: i64,
    /// The widest load or store of one thread.
    pub access_bytes: i64,
    /// So many blocks keep all multiprocessors busy.
    pub filling_blocks: i64,
}

impl Gpu {
    /// What every GPU that aptc supports has, with enough blocks for the largest. Results then do not depend on which.
    pub const ANY: Self = Self { shared_bytes: 48 << 10, access_bytes: 16, filling_blocks: 1024 };
}

impl Machine {
    /// Whether the parts of a reduction may be worked on apart.
    pub fn regroups(&self) -> bool {
        !matches!(self, Self::SleptsovNet)
    }
}

/// A number in a plan for the CPU that no model predicts well, and that `aptc tune` therefore tries values for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Choice {
    /// Whether a time loop is tiled.
    TimeTiling,
    /// Whether a chain of stencils is run by tiles.
    Pipeline,
    /// The vector registers that a nest fills at once.
    Registers,
    /// The first and the last extent of a tile of a chain of stencils.
    TileRows,
    TileWidth,
    /// The rows of a product that one task takes.
    ProductRows,
    /// The terms of a product's sums that one packed panel holds.
    ProductDepth,
    /// The cells in a tile of a sweep and the steps that it goes through, in percent of what suits the caches.
    SweepTile,
    SweepSteps,
}

impl Choice {
    pub const ALL: [Self; 9] = [
        Self::TimeTiling,
        Self::Pipeline,
        Self::Registers,
        Self::TileRows,
        Self::TileWidth,
        Self::ProductRows,
        Self::ProductDepth,
        Self::SweepTile,
        Self::SweepSteps,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::TimeTiling => "time-tiling",
            Self::Pipeline => "pipeline",
            Self::Registers => "registers",
            Self::TileRows => "tile-rows",
            Self::TileWidth => "tile-width",
            Self::ProductRows => "product-rows",
            Self::ProductDepth => "product-depth",
            Self::SweepTile => "sweep-tile",
            Self::SweepSteps => "sweep-steps",
        }
    }

    /// A planner must make a correct plan of each of these.
    pub fn values(self) -> RangeInclusive<i64> {
        match self {
            Self::TimeTiling | Self::Pipeline => 0..=1,
            Self::Registers => 1..=4,
            Self::TileRows => 8..=1024,
            Self::TileWidth => 32..=16384,
            Self::ProductRows | Self::ProductDepth => 16..=8192,
            Self::SweepTile | Self::SweepSteps => 10..=1600,
        }
    }
}

/// A choice for the nests that start on one line of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Parameter {
    pub file: u32,
    pub line: usize,
    pub choice: Choice,
}

/// The values that take the place of the planners' own.
pub type Tuned = BTreeMap<Parameter, i64>;

#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub tuned: Tuned,
    /// What the planners have asked for, with their own values. That is all there is to tune in a program.
    asked: RefCell<BTreeMap<Parameter, i64>>,
}

impl Choices {
    pub fn get(&self, parameter: Parameter, default: i64) -> i64 {
        self.asked.borrow_mut().entry(parameter).or_insert(default);
        self.tuned.get(&parameter).copied().unwrap_or(default)
    }

    pub fn defaults(&self) -> BTreeMap<Parameter, i64> {
        self.asked.borrow().clone()
    }

    /// Each tuned value that a planner has taken, and then the one that it would have.
    pub fn in_effect(&self) -> impl Iterator<Item = (Parameter, i64, i64)> {
        self.defaults().into_iter().filter_map(|(own, default)| Some((own, *self.tuned.get(&own)?, default)))
    }
}
