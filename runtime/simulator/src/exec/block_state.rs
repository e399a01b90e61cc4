//! What the warps of a block have in common.

use crate::memory::Region;
use crate::race::{BlockOrder, Shadow};

#[derive(Default)]
pub struct BlockState {
    pub index: u64,
    pub position: [u32; 3],
    /// Indexed like the program's shared variables. Those that the kernel does not use are empty.
    pub shared: Vec<(Region, Shadow)>,
    pub order: BlockOrder,
}
