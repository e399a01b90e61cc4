//! What the planners know of the machine that a program is compiled for.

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
