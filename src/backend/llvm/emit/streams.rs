//! Help for vector loops that run through arrays larger than the cache: loads are asked for ahead of time, and stores
//! go round the cache, which saves reading lines that are about to be overwritten.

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
const BYPASSING_FROM_BYTES: i64 = 32 << 20;

/// What a kernel may assume of the arrays that it is given.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Traffic {
    /// They may well be in the cache.
    #[default]
    Cached,
    /// Each cell is used once.
    Streaming,
    /// Cells of these steps' own arrays are used again at once; those of the others are not.
    Stepping,
}

#[derive(Default)]
pub(super) struct Streams<'c> {
    /// Cells and rows that the iterations read one after another.
    ahead: Vec<Place>,
    /// Arrays that are only stored to, each with whether it is large enough.
    bypassing: HashMap<DataId, Val<'c>>,
}

impl Streams<'_> {
    pub fn may_bypass(&self) -> bool {
        !self.bypassing.is_empty()
    }
}

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    pub(super) fn find_streams(&self, nest: &Nest) -> Streams<'c> {
        let (ir, data, mut streams) = (self.ir, &self.program.data, Streams::default());
        let (footprint, traffic) = (Footprint::of(nest), self.frame.traffic);
        let is_at_least = |array: DataId, bytes: i64| {
            traffic != Traffic::Cached && data[array].bytes().is_none_or(|own| own >= bytes)
        };
        for stmt in nest.body.iter().filter(|stmt| stmt.blocks().is_empty()) {
            EachPlace(|place: &Place, access| {
                let is_outer = !place.subscripts.is_empty()
                    && place.subscripts.iter().all(|subscript| footprint.uses.is_invariant(subscript));
                let is_fresh = traffic == Traffic::Streaming || place.subscripts.len() > nest.axes.len();
                if access == Access::Read
                    && is_outer
                    && is_fresh
                    && footprint.uses.read.contains(&place.data)
                    && is_at_least(place.data, PREFETCHED_FROM_BYTES)
                {
                    // Of a stencil's reads of one array, only the one that is furthest on meets new lines.
                    let is_further = |own: &Place| {
                        own.subscripts
                            .iter()
                            .zip(&place.subscripts)
                            .map(|(a, b)| Linear::difference(b, a))
                            .find(|gap| *gap != Some(0))
                            .flatten()
                            > Some(0)
                    };
                    match streams.ahead.iter_mut().find(|own| own.data == place.data) {
                        Some(own) if is_further(own) => *own = place.clone(),
                        Some(_) => {}
                        None => streams.ahead.push(place.clone()),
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
            let is_large = traffic == Traffic::Streaming
                && footprint.uses.read.contains(&row.data)
                && is_at_least(row.data, PREFETCHED_FROM_BYTES);
            if is_large && is_own_row(&row) && streams.ahead.iter().all(|own| own.data != row.data) {
                streams.ahead.push(row);
            }
        })
        .block(&nest.body);
        for &array in footprint
            .uses
            .written
            .iter()
            .filter(|&&array| traffic == Traffic::Streaming && is_at_least(array, BYPASSING_FROM_BYTES))
        {
            let mut references = footprint.to(array);
            let only = references
                .next()
                .filter(|only| references.next().is_none() && only.access == Access::Write && only.certain);
            if only
                .is_some_and(|only| only.subscripts.len() == nest.axes.len() && only.offsets(nest.axes.len()).is_some())
            {
                let bytes = self.array(array).bytes(ir);
                streams.bypassing.insert(array, ir.compare(Int::SGE, bytes, ir.long(BYPASSING_FROM_BYTES)));
            }
        }
        streams
    }

    pub(super) fn prefetch(&mut self) {
        let ir = self.ir;
        let [read, keep_close, data_cache] = [0, 3, 1].map(|value| ir.constant(ir.ty(Element::Int), value));
        for place in self.lanes().streams.ahead.clone() {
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

    /// Stores to an array, round the cache if the vector fills whole lines of one that is streamed.
    pub(super) fn store_or_bypass(&mut self, array: DataId, address: Address<'c>, value: Value<'c>) {
        let (ir, element) = (self.ir, self.program.data[array].element);
        let is_large = self.frame.lanes.as_ref().and_then(|lanes| lanes.streams.bypassing.get(&array));
        let fills_lines = |_: &&Val| {
            self.mask().is_none()
                && element != Element::Bool
                && i64::from(self.lane_count()) * element.size() as i64 >= Cpu::CACHE_LINE
        };
        let (Some(&is_large), Address::Strided(first, 1)) = (is_large.filter(fills_lines), address) else {
            return self.store_at(address, element, value);
        };
        let past_line = ir.op(Op::And, ir.cast(Op::PtrToInt, first, ir.long_ty()), ir.long(Cpu::CACHE_LINE - 1));
        let (plain, after) = (ir.block(""), ir.block(""));
        ir.proceed_if(ir.op(Op::And, is_large, ir.compare(Int::EQ, past_line, ir.long(0))), plain);
        ir.store_bypassing(first, self.spread(value), Cpu::CACHE_LINE as u32);
        ir.jump(after);
        ir.enter(plain);
        self.store_at(address, element, value);
        ir.fall_into(after);
        self.frame.has_bypassed = true;
    }
}
