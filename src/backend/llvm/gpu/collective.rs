//! What threads do together: barriers, reductions and scans by warp shuffles, and atomic updates.
//! Reductions and scans combine in a fixed pattern, so they give the same bits in every run.

use inkwell::types::BasicType;
use inkwell::values::BasicValue;
use inkwell::{AddressSpace, AtomicOrdering, AtomicRMWBinOp as Atomic};

use super::*;

const WARP: u32 = Team::Warp.threads();
const SHARED_SPACE: u16 = 3;

impl<'c> Emitter<'_, 'c, Gpu<'_, 'c>> {
    fn int(&self, value: i64) -> Val<'c> {
        self.ir.constant(self.ir.ty(Element::Int), value as u64)
    }

    pub(super) fn barrier(&self, team: u32) {
        let (name, operand) = match team {
            WARP => ("llvm.nvvm.bar.warp.sync", -1),
            _ => ("llvm.nvvm.barrier.cta.sync.aligned.all", 0),
        };
        let last = self.ir.here().get_last_instruction().and_then(|last| last.get_operand(1)?.value());
        if last.is_none_or(|callee| callee.get_name().to_bytes() != name.as_bytes()) {
            self.ir.call_intrinsic(name, &[], &[self.int(operand)]);
        }
    }

    pub(super) fn shared_memory(&self, element: Element, cells: u32) -> Val<'c> {
        // LLVM may widen a load to the whole aligned vector around it.
        let cells = cells.max(1).next_multiple_of(ARRAY_ALIGNMENT as u32 / element.size() as u32);
        let ty = self.ir.cell_ty(element).array_type(cells);
        let global = self.ir.module.add_global(ty, Some(AddressSpace::from(SHARED_SPACE)), "shared");
        global.set_linkage(Linkage::Internal);
        global.set_initializer(&ty.get_undef());
        global.set_alignment(ARRAY_ALIGNMENT as u32);
        self.ir.cast(Op::AddrSpaceCast, global.as_basic_value_enum(), self.ir.pointer_ty())
    }

    /// `mode` is PTX's: `bfly`, `up` or `idx`.
    fn shuffle(&self, mode: &str, ty: Element, value: Val<'c>, lane: Val<'c>) -> Val<'c> {
        let (ir, name) = (self.ir, format!("llvm.nvvm.shfl.sync.{mode}.i32"));
        let (bits, clamp) = (ir.to_bits(value, ty), self.int(if mode == "up" { 0 } else { i64::from(WARP) - 1 }));
        let moved = (0..ty.size().div_ceil(4) as i64).fold(ir.long(0), |moved, word| {
            let part = ir.resize(ir.op(Op::LShr, bits, ir.long(32 * word)), ir.ty(Element::Int), false);
            let part = ir.resize(ir.intrinsic(&name, &[], &[self.int(-1), part, lane, clamp]), ir.long_ty(), false);
            ir.op(Op::Or, moved, ir.op(Op::Shl, part, ir.long(32 * word)))
        });
        ir.of_bits(moved, ty)
    }

    /// Gives each lane the combination of its group of `lanes`.
    fn butterfly(&self, op: BinaryOp, ty: Element, value: Val<'c>, lanes: u32) -> Val<'c> {
        (0..lanes.ilog2())
            .fold(value, |own, step| self.ir.binary(op, ty, own, self.shuffle("bfly", ty, own, self.int(1 << step))))
    }

    /// Gives each of the first `lanes` lanes the combination up to and including its own value.
    fn prefixes(&self, op: BinaryOp, ty: Element, value: Val<'c>, lanes: u32) -> Val<'c> {
        (0..lanes.ilog2()).fold(value, |own, step| {
            let (ir, distance) = (self.ir, self.int(1 << step));
            let combined = ir.binary(op, ty, self.shuffle("up", ty, own, distance), own);
            ir.select(ir.compare(Int::UGE, self.rank(1, WARP), distance), combined, own)
        })
    }

    /// Gives lane `w` of every warp the value that the last lane of warp `w` has.
    fn exchange_between_warps(&mut self, ty: Element, value: Val<'c>) -> Val<'c> {
        let (ir, threads) = (self.ir, self.platform.block.threads);
        let words = self.shared_memory(Element::Long, threads / WARP);
        let [own, wanted] =
            [self.rank(WARP, threads), self.rank(1, threads / WARP)].map(|warp| ir.offset(ir.long_ty(), words, warp));
        self.barrier(threads);
        self.where_rank_is(WARP - 1, WARP, |_| ir.store(own, ir.to_bits(value, ty)));
        self.barrier(threads);
        ir.of_bits(ir.load(ir.long_ty(), wanted), ty)
    }

    /// Gives every thread of the team the combination of its members' parts. A member is one thread or a warp.
    pub(super) fn reduce(&mut self, op: BinaryOp, ty: Element, part: Val<'c>, member: u32, team: u32) -> Val<'c> {
        let of_warp = self.butterfly(op, ty, part, WARP / member);
        if team == WARP {
            return of_warp;
        }
        let of_each = self.exchange_between_warps(ty, of_warp);
        self.butterfly(op, ty, of_each, team / WARP)
    }

    /// The `Combine` of a scan that has one point for each thread of the block.
    pub(super) fn scan(&mut self, Combine { op, value, .. }: &Combine) {
        let (running, threads, after) = self.platform.block.scan.expect("this is in a scan");
        let (ir, op, ty, warps) = (self.ir, *op, value.ty, threads / WARP);
        let (before, own) = (self.capture(running)[0], self.scalar(value));
        let in_warp = self.prefixes(op, ty, own, WARP);
        let totals = self.exchange_between_warps(ty, in_warp);
        let up_to_each = ir.binary(op, ty, before, self.prefixes(op, ty, totals, warps));
        let warp = self.rank(WARP, threads);
        let earlier = self.shuffle("idx", ty, up_to_each, ir.apply("llvm.usub.sat", &[warp, self.int(1)]));
        let earlier = ir.select(ir.compare(Int::EQ, warp, self.int(0)), before, earlier);
        ir.store(after, self.shuffle("idx", ty, up_to_each, self.int(i64::from(warps) - 1)));
        self.assign(running, ir.binary(op, ty, earlier, in_warp));
    }

    pub(super) fn atomically(&mut self, Combine { place, op, value, .. }: &Combine) {
        let operation = match (op, value.ty.is_signed()) {
            (BinaryOp::Add, _) => Atomic::Add,
            (BinaryOp::And, _) => Atomic::And,
            (BinaryOp::Or, _) => Atomic::Or,
            (BinaryOp::Xor, _) => Atomic::Xor,
            (BinaryOp::Min, true) => Atomic::Min,
            (BinaryOp::Max, true) => Atomic::Max,
            (BinaryOp::Min, false) => Atomic::UMin,
            (BinaryOp::Max, false) => Atomic::UMax,
            _ => unreachable!("the passes leave only what an instruction can do"),
        };
        let (cell, value) = (self.view(place).origin.into_pointer_value(), self.scalar(value).into_int_value());
        let update = self.ir.builder.build_atomicrmw(operation, cell, value, AtomicOrdering::Monotonic);
        update.expect("an integer of 32 or 64 bits can be updated atomically");
    }
}
