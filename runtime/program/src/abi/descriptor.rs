//! How generated code describes an array, a part of one or a single value to the runtime.

use super::*;
use crate::gpu::Region;

/// Where the cells of an array are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Device {
    /// In the memory of the processor that runs the code.
    Local,
    /// On the host and on the GPU. Addresses are the host's, and each use is announced.
    Mirrored,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Dimension {
    extent: i64,
    /// In cells.
    stride: i64,
}

#[repr(C)]
struct Header {
    /// From [`Descriptor::kind`].
    kind: u64,
    /// The cell whose subscripts are all 0.
    origin: *mut u8,
    /// The origin of the array that this is a part of. A subscript that is not checked yet may lead outside that.
    owner: *mut u8,
}

/// The address of a header, which is followed by an extent and a stride for each dimension. The runtime is only given
/// cells that are contiguous and in row-major order.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Descriptor(*mut Header);

impl Descriptor {
    /// The first word of a descriptor.
    pub const fn kind(element: Element, device: Device, rank: usize) -> u64 {
        element as u64 | (device as u64) << 8 | (rank as u64) << 16
    }

    /// The word that holds an extent.
    pub const fn extent_word(dimension: usize) -> usize {
        (size_of::<Header>() + dimension * size_of::<Dimension>()) / size_of::<u64>()
    }

    fn header(&self) -> &Header {
        // SAFETY: the module's contract.
        unsafe { &*self.0 }
    }

    fn dimensions(&self) -> &[Dimension] {
        // SAFETY: the module's contract.
        unsafe { std::slice::from_raw_parts(self.0.add(1).cast(), self.rank()) }
    }

    pub(super) fn element(self) -> Element {
        element(self.header().kind & 0xff)
    }

    pub(super) fn is_mirrored(self) -> bool {
        (self.header().kind >> 8) as u8 == Device::Mirrored as u8
    }

    pub(super) fn rank(self) -> usize {
        (self.header().kind >> 16) as usize
    }

    pub(super) fn origin(self) -> *mut u8 {
        self.header().origin
    }

    /// `None` if it has no cells.
    pub(super) fn part(self) -> Option<aptc_ranks::Part> {
        let has_cells = self.dimensions().iter().all(|dimension| dimension.extent > 0);
        has_cells.then(|| aptc_ranks::Part { address: self.origin() as usize, dimensions: self.rank() })
    }

    pub(super) fn extents(self) -> Vec<i64> {
        self.dimensions().iter().map(|dimension| dimension.extent).collect()
    }

    pub(super) fn shape(self) -> Vec<usize> {
        self.dimensions().iter().map(|dimension| dimension.extent as usize).collect()
    }

    /// Tells generated code the extents of an array that the runtime has made.
    pub(super) fn set_extents(self, extents: &[i64]) {
        for (position, &extent) in extents.iter().enumerate().take(self.rank()) {
            // SAFETY: the module's contract; the position is below the rank.
            unsafe { (*self.0.add(1).cast::<Dimension>().add(position)).extent = extent };
        }
    }

    /// The strides of an empty array may have wrapped, but then the product is 0 all the same.
    pub(super) fn bytes(self) -> usize {
        let cells = self.dimensions().first().map_or(1, |outer| outer.extent.wrapping_mul(outer.stride));
        (cells as usize).wrapping_mul(self.element().size())
    }

    pub(super) fn region(self) -> Region {
        let (origin, owner) = (self.origin() as usize, self.header().owner as usize);
        Region { cells: owner, offset: origin.wrapping_sub(owner) as i64, bytes: self.bytes() as i64 }
    }
}
