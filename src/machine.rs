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

#[derive(Clone, Copy, Debug, Hash)]
pub struct Gpu {
    /// What a block may have without asking the driver.
    pub shared_bytes: i64,
    /// The widest load or store of one thread.
    pub access_bytes: i64,
    /// So many blocks keep all multiprocessors busy.
    pub filling_blocks: i64,
    /// The most points that a thread of a map or a reduction takes at once.
    pub points: i64,
    /// The most points along the first axis that a thread of a stencil takes at once.
    pub stencil_depth: i64,
    /// The most rows and columns in the tile of a contraction.
    pub product_tile: i64,
    /// The terms of a contraction in one round of its inner loop.
    pub product_unroll: i64,
    /// The most steps of a time loop in one launch.
    pub time_steps: i64,
    /// A loop whose launches each use no more cells of an array than this is bound by launching them.
    pub small_cells: i64,
}

impl Gpu {
    /// What every GPU that aptc supports has, with enough blocks for the largest. Results then do not depend on which.
    pub const ANY: Self = Self {
        shared_bytes: 48 << 10,
        access_bytes: 16,
        filling_blocks: 1024,
        points: 8,
        stencil_depth: 8,
        product_tile: 128,
        product_unroll: 4,
        time_steps: 64,
        small_cells: 1 << 21,
    };

    /// With other numbers for the planner, given as `points=4,blocks=2048`.
    pub fn with_plan(text: &str) -> Result<Self, String> {
        let mut gpu = Self::ANY;
        for setting in text.split(',') {
            let numbers = [
                ("access-bytes", &mut gpu.access_bytes, 1..=16),
                ("blocks", &mut gpu.filling_blocks, 128..=8192),
                ("points", &mut gpu.points, 1..=16),
                ("stencil-depth", &mut gpu.stencil_depth, 1..=16),
                ("product-tile", &mut gpu.product_tile, 32..=128),
                ("product-unroll", &mut gpu.product_unroll, 1..=8),
                ("time-steps", &mut gpu.time_steps, 1..=64),
                ("small-cells", &mut gpu.small_cells, 1..=1 << 40),
            ];
            let names = numbers.each_ref().map(|&(name, ..)| name).join(", ");
            let (name, value) = setting.split_once('=').ok_or_else(|| format!("`{setting}` is not NAME=NUMBER"))?;
            let (name, number, range) = (numbers.into_iter().find(|&(own, ..)| own == name.trim()))
                .ok_or_else(|| format!("a plan has no `{name}`; there are {names}"))?;
            *number = (value.trim().parse().ok())
                .filter(|value: &i64| range.contains(value) && value.count_ones() == 1)
                .ok_or_else(|| format!("{name} must be a power of two from {} to {}", range.start(), range.end()))?;
        }
        Ok(gpu)
    }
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
