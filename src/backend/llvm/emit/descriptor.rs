//! An array as the emitter knows it. All addressing, passing, swapping and freeing starts from a descriptor.
//!
//! Its fields are LLVM values and not a record in memory. So an extent or a stride that is known at compile time, as
//! the unit stride of the last dimension always is, stays a constant.

use aptc_runtime::abi;
pub use aptc_runtime::abi::Device;

use super::*;
use crate::backend::llvm::ir::{Op, known_integer};

#[derive(Clone, Copy, Debug)]
pub struct Dimension<'c> {
    pub extent: Val<'c>,
    /// In cells.
    pub stride: Val<'c>,
}

/// An array, a sub-array, or with no dimensions a cell.
#[derive(Clone, Debug)]
pub struct Descriptor<'c> {
    pub element: Element,
    pub device: Device,
    /// The address of the cell whose subscripts are all 0.
    pub origin: Val<'c>,
    /// The origin of the array that this is a part of, or else its own.
    pub owner: Val<'c>,
    pub dimensions: Vec<Dimension<'c>>,
    /// Each vector lane has an array of its own, whose origin is one cell after that of the lane before.
    pub per_lane: bool,
}

impl<'c> Descriptor<'c> {
    /// A dense array in row-major order. With `lanes`, so many such arrays with their cells interleaved.
    pub fn dense(ir: &Ir<'c>, element: Element, origin: Val<'c>, extents: &[Val<'c>], lanes: Option<u32>) -> Self {
        let mut dimensions: Vec<Dimension> = Vec::new();
        for &extent in extents.iter().rev() {
            let unit = ir.long(lanes.unwrap_or(1).into());
            let stride = dimensions.last().map_or(unit, |inner| ir.op(Op::Mul, inner.stride, inner.extent));
            dimensions.push(Dimension { extent, stride });
        }
        dimensions.reverse();
        Self { element, device: Device::Local, origin, owner: origin, dimensions, per_lane: lanes.is_some() }
    }

    /// The same layout, for a whole array at another address.
    pub fn moved_to(&self, origin: Val<'c>) -> Self {
        Self { origin, owner: origin, ..self.clone() }
    }

    /// The part at `origin` that lacks the first `depth` dimensions.
    pub fn part(&self, depth: usize, origin: Val<'c>) -> Self {
        Self { origin, dimensions: self.dimensions[depth..].to_vec(), ..*self }
    }

    pub fn extents(&self) -> impl Iterator<Item = Val<'c>> {
        self.dimensions.iter().map(|dimension| dimension.extent)
    }

    /// How many cells it spans, if that is known.
    pub fn known_cells(&self) -> Option<i64> {
        let product = |outer: &Dimension| known_integer(outer.extent)?.checked_mul(known_integer(outer.stride)?);
        self.dimensions.first().map_or(Some(1), product)
    }

    pub fn bytes(&self, ir: &Ir<'c>) -> Val<'c> {
        let cells = self.dimensions.first().map_or(ir.long(1), |outer| ir.op(Op::Mul, outer.extent, outer.stride));
        ir.op(Op::Mul, cells, ir.long(self.element.size() as i64))
    }

    /// How many bytes a copy between the two moves.
    pub fn common_bytes(&self, ir: &Ir<'c>, other: &Self) -> Val<'c> {
        ir.binary(BinaryOp::Min, Element::Long, self.bytes(ir), other.bytes(ir))
    }

    /// The address `cells` after the origin.
    pub fn offset(&self, ir: &Ir<'c>, cells: Val<'c>) -> Val<'c> {
        ir.offset(ir.cell_ty(self.element), self.origin, cells)
    }

    /// Writes it out as an [`abi::Descriptor`].
    pub fn for_runtime(&self, ir: &Ir<'c>) -> Val<'c> {
        let kind = ir.long(abi::Descriptor::kind(self.element, self.device, self.dimensions.len()) as i64);
        let dimensions = self.dimensions.iter().flat_map(|dimension| [dimension.extent, dimension.stride]);
        ir.words(&[kind, self.origin, self.owner].into_iter().chain(dimensions).collect::<Vec<_>>())
    }
}

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    /// The extents of an array, those that its shape does not give coming from `unknown`.
    pub fn extents_from(&self, data: DataId, mut unknown: impl FnMut(usize) -> Val<'c>) -> Vec<Val<'c>> {
        let extents = self.program.data[data].shape.iter().enumerate();
        extents
            .map(|(dimension, extent)| extent.map_or_else(|| unknown(dimension), |extent| self.ir.long(extent)))
            .collect()
    }

    /// Describes the variable `data` as a dense array at `origin`.
    pub fn describe(&self, data: DataId, origin: Val<'c>, extents: &[Val<'c>]) -> Descriptor<'c> {
        let extents = self.extents_from(data, |dimension| extents[dimension]);
        let dense = Descriptor::dense(self.ir, self.program.data[data].element, origin, &extents, None);
        Descriptor { device: self.platform.device_of(data), ..dense }
    }

    pub fn bind_array(&mut self, data: DataId, origin: Val<'c>, extents: Vec<Val<'c>>) {
        self.bind_descriptor(data, self.describe(data, origin, &extents));
    }

    pub fn bind_descriptor(&mut self, data: DataId, declared: Descriptor<'c>) {
        self.frame.variables.insert(data, Variable::Array { slot: self.ir.slot(declared.origin), declared });
    }

    fn array_variable(&self, data: DataId) -> (Val<'c>, &Descriptor<'c>) {
        match &self.frame.variables[&data] {
            Variable::Array { slot, declared } => (*slot, declared),
            _ => unreachable!("a scalar is used as an array"),
        }
    }

    pub fn array(&self, data: DataId) -> Descriptor<'c> {
        let (slot, declared) = self.array_variable(data);
        declared.moved_to(self.ir.load(declared.origin.get_type(), slot))
    }

    /// An array, a sub-array or a cell, outside vector nests.
    pub fn view(&mut self, place: &Place) -> Descriptor<'c> {
        let memory::Address::Strided(origin, 0) = self.address(place) else {
            unreachable!("lanes do not work on whole arrays")
        };
        self.array(place.data).part(place.subscripts.len(), origin)
    }

    /// The two have one layout and one device, so only their origins change places.
    pub fn swap(&mut self, first: DataId, second: DataId) {
        let origins = [first, second].map(|data| self.array(data).origin);
        self.ir.store(self.array_variable(first).0, origins[1]);
        self.ir.store(self.array_variable(second).0, origins[0]);
    }
}
