//! Loads and stores. Inactive lanes never touch memory.

use inkwell::attributes::AttributeLoc;
use inkwell::values::CallSiteValue;

use super::*;
use crate::backend::llvm::ir::{Op, known_integer, lanes_of, widen};

#[derive(Clone, Copy)]
pub(super) enum Address<'c> {
    /// The cell of the first lane, and the distance in cells to that of the next. 0 outside vector nests.
    Strided(Val<'c>, i64),
    /// The same for a distance that is long, or that only the run knows.
    Spaced(Val<'c>, Val<'c>),
    /// A cell, and a vector of distances in cells from it.
    Scattered(Val<'c>, Val<'c>),
}

/// Up to this stride, whole registers are moved and shuffled, which beats a gather.
const SHUFFLED_STRIDES: std::ops::RangeInclusive<i64> = -1..=8;

impl<'c> Ir<'c> {
    fn all_lanes(&self, mask: Option<Val<'c>>, ty: Ty<'c>) -> Val<'c> {
        mask.unwrap_or_else(|| self.constant(widen(self.ty(Element::Bool), lanes_of(ty)), 1))
    }

    fn aligned(&self, call: CallSiteValue<'c>, argument: u32, alignment: u32) -> CallSiteValue<'c> {
        call.add_attribute(AttributeLoc::Param(argument), self.attribute("align", alignment.into()));
        call
    }

    pub fn move_bytes(&self, to: Val<'c>, from: Val<'c>, bytes: Val<'c>) {
        let arguments = [to, from, bytes, self.constant(self.ty(Element::Bool), 0)];
        self.call_intrinsic("llvm.memmove", &[to.get_type(), from.get_type(), bytes.get_type()], &arguments);
    }

    /// From one address for a run of cells, or from a vector of addresses. Inactive lanes give zero.
    pub fn gather(&self, ty: Ty<'c>, from: Val<'c>, mask: Option<Val<'c>>, alignment: u32) -> Val<'c> {
        if mask.is_none() && from.is_pointer_value() {
            return self.load_aligned(ty, from, alignment);
        }
        let name = if from.is_pointer_value() { "llvm.masked.load" } else { "llvm.masked.gather" };
        let call =
            self.call_intrinsic(name, &[ty, from.get_type()], &[from, self.all_lanes(mask, ty), self.constant(ty, 0)]);
        self.aligned(call, 0, alignment).try_as_basic_value().unwrap_basic()
    }

    fn scatter(&self, to: Val<'c>, value: Val<'c>, mask: Option<Val<'c>>, alignment: u32) {
        if mask.is_none() && to.is_pointer_value() {
            return self.store_aligned(to, value, alignment);
        }
        let (name, ty) =
            (if to.is_pointer_value() { "llvm.masked.store" } else { "llvm.masked.scatter" }, value.get_type());
        self.aligned(
            self.call_intrinsic(name, &[ty, to.get_type()], &[value, to, self.all_lanes(mask, ty)]),
            1,
            alignment,
        );
    }
}

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    pub fn assign(&mut self, variable: DataId, value: Val<'c>) {
        self.store(&variable.into(), Value::Uniform(value));
    }

    /// `bytes` is a power of two.
    pub(super) fn address_remainder(&self, address: Val<'c>, bytes: i64) -> Val<'c> {
        self.ir.op(Op::And, self.ir.cast(Op::PtrToInt, address, self.ir.long_ty()), self.ir.long(bytes - 1))
    }

    /// The access itself has to state it. LLVM drops an assumption that the test before it implies.
    fn known_alignment(&self, place: &Place) -> Option<u32> {
        let ExprKind::Alignment(Alignment::Known(bytes), _) = place.subscripts.last()?.kind else { return None };
        (self.program.data[place.data].element != Element::Bool).then_some(bytes.into())
    }

    pub(super) fn address(&mut self, place: &Place) -> Address<'c> {
        let subscripts: Vec<_> = place.subscripts.iter().map(|subscript| self.expr(subscript)).collect();
        let (ir, array) = (self.ir, self.array(place.data));
        // The first lane's distance from the origin, the constant step between lanes, and the rest for each lane.
        let (mut first, mut stride, mut varying) = (ir.long(0), i64::from(array.per_lane), None);
        let mut spacing = Some(ir.long(0));
        for (&subscript, dimension) in subscripts.iter().zip(&array.dimensions).rev() {
            let (mut rest, known) = (Some(subscript), known_integer(dimension.stride));
            let add = |(sum, own)| ir.op(Op::Add, sum, ir.op(Op::Mul, ir.long(own), dimension.stride));
            spacing = spacing.zip(subscript.stride()).map(add);
            if let Some(own) = subscript.stride() {
                first = ir.op(Op::Add, first, ir.op(Op::Mul, subscript.first(), dimension.stride));
                rest = (own != 0 && known.is_none()).then(|| Value::Affine(ir.long(0), own));
                stride = stride.wrapping_add(own.wrapping_mul(known.unwrap_or(0)));
            }
            if let Some(rest) = rest {
                let offsets = ir.op(Op::Mul, self.spread(rest), ir.splat(dimension.stride, self.lane_count()));
                varying = Some(varying.map_or(offsets, |sum| ir.op(Op::Add, sum, offsets)));
            }
        }
        let first = array.offset(ir, first);
        // Widening a mask to a long contiguous run costs more than the gather.
        let is_run = SHUFFLED_STRIDES.contains(&stride) && (stride <= 2 || self.mask().is_none());
        if varying.is_none() && is_run {
            return Address::Strided(first, stride);
        }
        if let Some(spacing) = spacing.filter(|_| self.mask().is_none()) {
            return Address::Spaced(first, ir.op(Op::Add, spacing, ir.long(array.per_lane.into())));
        }
        let even = self.spread(Value::evenly(ir.long(0), stride));
        let mut offsets = varying.map_or(even, |varying| ir.op(Op::Add, varying, even));
        if array.known_cells().is_some_and(|cells| (0..1 << 31).contains(&cells)) {
            // One gather then does twice the lanes.
            offsets = ir.resize(offsets, ir.ty_like(Element::Int, offsets), true);
        }
        Address::Scattered(first, offsets)
    }

    /// For a strided access as a run of cells: where the run starts, and for each of its cells the lane, if any.
    fn run_of_cells(&self, element: Element, first: Val<'c>, stride: i64) -> (Val<'c>, Vec<Option<u32>>) {
        let lanes = self.lane_count();
        if stride < 0 {
            let start = self.ir.offset(self.ir.cell_ty(element), first, self.ir.long(1 - i64::from(lanes)));
            return (start, (0..lanes).rev().map(Some).collect());
        }
        let stride = stride as u32;
        (first, (0..lanes * stride).map(|cell| cell.is_multiple_of(stride).then_some(cell / stride)).collect())
    }

    /// Moves each lane of `vector` to its cell of the run, with zeros between.
    fn lay_out(&self, vector: Val<'c>, run: &[Option<u32>]) -> Val<'c> {
        self.ir.shuffle(
            vector,
            self.ir.constant_like(vector, 0),
            run.iter().map(|lane| lane.unwrap_or(self.lane_count())),
        )
    }

    fn mask_of_run(&self, run: &[Option<u32>]) -> Option<Val<'c>> {
        let everywhere = || self.spread(Value::Uniform(self.ir.constant(self.ir.ty(Element::Bool), 1)));
        self.mask().or_else(|| run.contains(&None).then(everywhere)).map(|mask| self.lay_out(mask, run))
    }

    pub(super) fn load(&mut self, place: &Place) -> Value<'c> {
        match self.frame.variables[&place.data] {
            Variable::Fixed(value) => value,
            Variable::Slot { slot, ty, .. } if ty.is_vector_type() => Value::Varying(self.ir.load(ty, slot)),
            Variable::Slot { slot, ty, .. } => Value::Uniform(self.ir.load(ty, slot)),
            Variable::Array { .. } => {
                let address = self.address(place);
                if let Address::Strided(cell, 0) = address {
                    P::before_load(self, place.data, cell);
                    if let Some(bytes) = self.known_alignment(place) {
                        let ty = self.ir.cell_ty(self.program.data[place.data].element);
                        return Value::Uniform(self.ir.load_aligned(ty, cell, bytes));
                    }
                }
                self.load_beside_anchor(place, address)
                    .or_else(|| self.load_column(place, address))
                    .unwrap_or_else(|| self.load_at(address, self.program.data[place.data].element))
            }
        }
    }

    pub(super) fn load_at(&self, address: Address<'c>, element: Element) -> Value<'c> {
        let (ir, cell, size) = (self.ir, self.ir.cell_ty(element), element.size() as u32);
        let cells = match address {
            Address::Strided(pointer, 0) => Value::Uniform(ir.load(cell, pointer)),
            // One load for each lane beats a gather, for which the addresses have to go through a vector.
            Address::Spaced(first, spacing) => {
                let lanes = self.spaced_cells(element, first, spacing).map(|pointer| ir.load(cell, pointer));
                Value::Varying(ir.vector_of(&lanes.collect::<Vec<_>>()))
            }
            Address::Strided(_, 1) | Address::Scattered(..) => Value::Varying(ir.gather(
                widen(cell, Some(self.lane_count())),
                self.pointers(address, element),
                self.mask(),
                size,
            )),
            Address::Strided(first, stride) => {
                let (start, run) = self.run_of_cells(element, first, stride);
                let cells = ir.gather(widen(cell, Some(run.len() as u32)), start, self.mask_of_run(&run), size);
                let cell_of =
                    |lane| run.iter().position(|&own| own == Some(lane)).expect("each lane has a cell") as u32;
                Value::Varying(ir.shuffle(cells, cells, (0..self.lane_count()).map(cell_of)))
            }
        };
        if element == Element::Bool {
            self.lanewise([cells], |[cells]| ir.convert(cells, Element::UInt8, element))
        } else {
            cells
        }
    }

    pub(super) fn store(&mut self, place: &Place, value: Value<'c>) {
        match self.frame.variables[&place.data] {
            Variable::Slot { slot, ty, mask } if ty.is_vector_type() => {
                let new = self.spread(value);
                let narrower = self.mask().filter(|&now| Some(now) != mask);
                self.ir.store(slot, narrower.map_or(new, |now| self.ir.select(now, new, self.ir.load(ty, slot))));
            }
            Variable::Slot { slot, .. } => self.ir.store(slot, value.first()),
            _ => match (self.address(place), self.known_alignment(place)) {
                (Address::Strided(cell, 0), Some(bytes)) => self.ir.store_aligned(cell, value.first(), bytes),
                (address, _) => self.store_to_array(place.data, address, value),
            },
        }
    }

    pub(super) fn store_at(&self, address: Address<'c>, element: Element, mut value: Value<'c>) {
        let (ir, size) = (self.ir, element.size() as u32);
        if element == Element::Bool {
            value = self.lanewise([value], |[value]| ir.convert(value, element, Element::UInt8));
        }
        match (address, value) {
            (Address::Strided(pointer, 0), Value::Uniform(value)) => ir.store(pointer, value),
            (Address::Spaced(first, spacing), _) if self.mask().is_none() => {
                let (lanes, cells) = (self.spread(value), self.spaced_cells(element, first, spacing));
                cells.zip(0..).for_each(|(pointer, lane)| ir.store(pointer, ir.lane(lanes, ir.long(lane))));
            }
            (Address::Strided(_, 0 | 1) | Address::Spaced(..) | Address::Scattered(..), _) => {
                ir.scatter(self.pointers(address, element), self.spread(value), self.mask(), size);
            }
            (Address::Strided(first, stride), _) => {
                let (start, run) = self.run_of_cells(element, first, stride);
                ir.scatter(start, self.lay_out(self.spread(value), &run), self.mask_of_run(&run), size);
            }
        }
    }

    fn spaced_cells(&self, element: Element, first: Val<'c>, spacing: Val<'c>) -> impl Iterator<Item = Val<'c>> {
        let (ir, lanes) = (self.ir, 0..i64::from(self.lane_count()));
        lanes.map(move |lane| ir.offset(ir.cell_ty(element), first, ir.op(Op::Mul, spacing, ir.long(lane))))
    }

    /// A cell, and the distance of each lane's from it.
    pub(super) fn offsets(&self, address: Address<'c>) -> (Val<'c>, Val<'c>) {
        match address {
            Address::Scattered(first, offsets) => (first, offsets),
            Address::Spaced(first, spacing) => {
                let lanes = self.spread(Value::Affine(self.ir.long(0), 1));
                (first, self.ir.op(Op::Mul, lanes, self.spread(Value::Uniform(spacing))))
            }
            Address::Strided(first, stride) => (first, self.spread(Value::evenly(self.ir.long(0), stride))),
        }
    }

    /// One address for a run of cells, and otherwise a vector of them.
    fn pointers(&self, address: Address<'c>, element: Element) -> Val<'c> {
        let (first, offsets) = self.offsets(address);
        if matches!(address, Address::Strided(_, 1)) {
            first
        } else {
            self.ir.offset(self.ir.cell_ty(element), first, offsets)
        }
    }
}
