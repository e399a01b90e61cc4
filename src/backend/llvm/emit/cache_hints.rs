//! Software prefetching and non-temporal stores, for vector loops over arrays that are larger than the cache.
//! A non-temporal store does not read its cache line from memory first, and does not keep it.

use inkwell::IntPredicate as Int;

use super::memory::Address;
use super::*;
use crate::analysis::Footprint;
use crate::apt::visit::{Access, EachPlace, Visitor};
use crate::backend::llvm::ir::Op;
use crate::machine::Cpu;

const PREFETCH_DISTANCE: i64 = 2048;
const LONGEST_PREFETCHED_ROW: i64 = 24;
const PREFETCHED_FROM_BYTES: i64 = 4 << 20;
/// A smaller result may still be in the cache when the next pattern wants it.
const NON_TEMPORAL_FROM_BYTES: i64 = 32 << 20;

/// Whether a loop uses its cells again soon, and so finds them in the cache.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Reuse {
    /// The loop is small, or runs inside another.
    #[default]
    Likely,
    /// Each cell is used once.
    None,
    /// The loop is a stage of a tiled time loop. Arrays with a cell for each point are reused by the next time step,
    /// and those of a higher rank are not.
    AcrossSteps,
}

#[derive(Default)]
pub(super) struct CacheHints<'c> {
    /// Cells and rows that successive iterations read at ascending addresses.
    prefetched: Vec<Place>,
    /// Arrays that are only stored to, each with the run-time test of whether it is large enough.
    non_temporal: HashMap<DataId, Val<'c>>,
}

impl CacheHints<'_> {
    pub fn has_non_temporal_stores(&self) -> bool {
        !self.non_temporal.is_empty()
    }
}

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    pub(super) fn cache_hints(&self, nest: &Nest) -> CacheHints<'c> {
        let (ir, data, mut hints) = (self.ir, &self.program.data, CacheHints::default());
        let (footprint, reuse) = (Footprint::of(nest), self.frame.reuse);
        let is_at_least =
            |array: DataId, bytes: i64| reuse != Reuse::Likely && data[array].bytes().is_none_or(|own| own >= bytes);
        for stmt in nest.body.iter().filter(|stmt| stmt.blocks().is_empty()) {
            EachPlace(|place: &Place, access| {
                let is_outer = !place.subscripts.is_empty()
                    && place.subscripts.iter().all(|subscript| footprint.uses.is_invariant(subscript));
                let is_fresh = reuse == Reuse::None || place.subscripts.len() > nest.axes.len();
                if access == Access::Read
                    && is_outer
                    && is_fresh
                    && footprint.uses.read.contains(&place.data)
                    && is_at_least(place.data, PREFETCHED_FROM_BYTES)
                {
                    // Of a stencil's reads of one array, only the one with the highest address touches new cache lines.
                    let is_further = |own: &Place| {
                        own.subscripts
                            .iter()
                            .zip(&place.subscripts)
                            .map(|(a, b)| Linear::difference(b, a))
                            .find(|gap| *gap != Some(0))
                            .flatten()
                            > Some(0)
                    };
                    match hints.prefetched.iter_mut().find(|own| own.data == place.data) {
                        Some(own) if is_further(own) => *own = place.clone(),
                        Some(_) => {}
                        None => hints.prefetched.push(place.clone()),
                    }
                }
            })
            .stmt(stmt);
        }
        let is_own_row = |row: &Place| {
            let is_next = |last: &Expr| last.as_variable() == nest.axes.last().map(|axis| axis.index);
            row.subscripts.last().is_some_and(is_next)
                && row.subscripts.iter().all(|subscript| footprint.uses.is_invariant(subscript))
        };
        EachPlace(|place: &Place, _| {
            let row = Place::from(place.data).at(place.subscripts.iter().rev().skip(1).rev().cloned());
            let is_large = reuse == Reuse::None
                && footprint.uses.read.contains(&row.data)
                && is_at_least(row.data, PREFETCHED_FROM_BYTES);
            if is_large && is_own_row(&row) && hints.prefetched.iter().all(|own| own.data != row.data) {
                hints.prefetched.push(row);
            }
        })
        .block(&nest.body);
        for &array in footprint
            .uses
            .written
            .iter()
            .filter(|&&array| reuse == Reuse::None && is_at_least(array, NON_TEMPORAL_FROM_BYTES))
        {
            let mut references = footprint.to(array);
            let only = references
                .next()
                .filter(|only| references.next().is_none() && only.access == Access::Write && only.certain);
            if only
                .is_some_and(|only| only.subscripts.len() == nest.axes.len() && only.offsets(nest.axes.len()).is_some())
            {
                let bytes = self.array(array).bytes(ir);
                hints.non_temporal.insert(array, ir.compare(Int::SGE, bytes, ir.long(NON_TEMPORAL_FROM_BYTES)));
            }
        }
        hints
    }

    pub(super) fn prefetch(&mut self) {
        let ir = self.ir;
        let [read, keep_close, data_cache] = [0, 3, 1].map(|value| ir.constant(ir.ty(Element::Int), value));
        for place in self.lanes().hints.prefetched.clone() {
            let (address, row) = (self.address(&place), self.array(place.data).extents().nth(place.subscripts.len()));
            let cells = match (address, row) {
                (_, Some(length)) => ir.binary(BinaryOp::Min, Element::Long, length, ir.long(LONGEST_PREFETCHED_ROW)),
                (Address::Strided(_, 1), None) => ir.long(1),
                _ => continue,
            };
            let lines = (i64::from(self.lane_count()) * self.program.data[place.data].element.size() as i64
                / Cpu::CACHE_LINE)
                .max(1);
            let (first, _) = self.offsets(address);
            self.count([ir.long(0), ir.op(Op::Mul, cells, ir.long(lines))], |_, line| {
                let distance =
                    ir.op(Op::Add, ir.op(Op::Mul, line, ir.long(Cpu::CACHE_LINE)), ir.long(PREFETCH_DISTANCE));
                let ahead = ir.offset(ir.ty(Element::UInt8), first, distance);
                ir.call_intrinsic("llvm.prefetch", &[ahead.get_type()], &[ahead, read, keep_close, data_cache]);
            });
        }
    }

    /// Stores to an array, non-temporally if it is large and the vector fills whole cache lines.
    pub(super) fn store_to_array(&mut self, array: DataId, address: Address<'c>, value: Value<'c>) {
        let (ir, element) = (self.ir, self.program.data[array].element);
        let is_large = self.frame.lanes.as_ref().and_then(|lanes| lanes.hints.non_temporal.get(&array));
        let fills_lines = |_: &&Val| {
            self.mask().is_none()
                && element != Element::Bool
                && i64::from(self.lane_count()) * element.size() as i64 >= Cpu::CACHE_LINE
        };
        let (Some(&is_large), Address::Strided(first, 1)) = (is_large.filter(fills_lines), address) else {
            return self.store_at(address, element, value);
        };
        let past_line = self.address_remainder(first, Cpu::CACHE_LINE);
        let (plain, after) = (ir.block(""), ir.block(""));
        ir.proceed_if(ir.op(Op::And, is_large, ir.compare(Int::EQ, past_line, ir.long(0))), plain);
        ir.store_non_temporal(first, self.spread(value), Cpu::CACHE_LINE as u32);
        ir.jump(after);
        ir.enter(plain);
        self.store_at(address, element, value);
        ir.fall_into(after);
        self.frame.needs_store_fence = true;
    }
}
