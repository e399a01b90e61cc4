//! What threads do together: barriers, reductions and scans by warp shuffles, and atomic updates.
//! Reductions and scans combine in a fixed pattern, so they give the same bits in every run.

use inkwell::{AtomicOrdering, AtomicRMWBinOp as Atomic};

use super::*;

const WARP: u32 = Team::Warp.threads();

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

    fn shuffle_tuple(&self, mode: &str, combiner: &Combiner, values: &[Val<'c>], lane: Val<'c>) -> Vec<Val<'c>> {
        combiner.elements().zip(values).map(|(ty, &value)| self.shuffle(mode, ty, value, lane)).collect()
    }

    fn select_tuple(&self, condition: Val<'c>, yes: Vec<Val<'c>>, no: Vec<Val<'c>>) -> Vec<Val<'c>> {
        yes.into_iter().zip(no).map(|(yes, no)| self.ir.select(condition, yes, no)).collect()
    }

    /// Gives each lane the combination of its group of `lanes`.
    fn butterfly(&self, combiner: &Combiner, values: Vec<Val<'c>>, lanes: u32) -> Vec<Val<'c>> {
        (0..lanes.ilog2()).fold(values, |own, step| {
            self.merge(combiner, &own, &self.shuffle_tuple("bfly", combiner, &own, self.int(1 << step)))
        })
    }

    /// Gives each of the first `lanes` lanes the combination up to and including its own value.
    fn prefixes(&self, combiner: &Combiner, values: Vec<Val<'c>>, lanes: u32) -> Vec<Val<'c>> {
        (0..lanes.ilog2()).fold(values, |own, step| {
            let distance = self.int(1 << step);
            let combined = self.merge(combiner, &self.shuffle_tuple("up", combiner, &own, distance), &own);
            self.select_tuple(self.ir.compare(Int::UGE, self.rank(1, WARP), distance), combined, own)
        })
    }

    fn exchange_tuple(&mut self, combiner: &Combiner, values: &[Val<'c>]) -> Vec<Val<'c>> {
        combiner.elements().zip(values).map(|(ty, &value)| self.exchange_between_warps(ty, value)).collect()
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
    pub(super) fn reduce(&mut self, combiner: &Combiner, part: Vec<Val<'c>>, member: u32, team: u32) -> Vec<Val<'c>> {
        let of_warp = self.butterfly(combiner, part, WARP / member);
        if team == WARP {
            return of_warp;
        }
        let of_each = self.exchange_tuple(combiner, &of_warp);
        self.butterfly(combiner, of_each, team / WARP)
    }

    /// The `Combine` of a scan that has one point for each thread of the block.
    pub(super) fn scan(&mut self, Combine { combiner, places, values }: &Combine) {
        let (ir, threads) = (self.ir, self.platform.block.threads);
        let (before, own) = (self.tuple(places), values.iter().map(|value| self.scalar(value)).collect());
        let in_warp = self.prefixes(combiner, own, WARP);
        let totals = self.exchange_tuple(combiner, &in_warp);
        let up_to_each = self.merge(combiner, &before, &self.prefixes(combiner, totals, threads / WARP));
        let warp = self.rank(WARP, threads);
        let earlier = self.shuffle_tuple("idx", combiner, &up_to_each, ir.apply("llvm.usub.sat", &[warp, self.int(1)]));
        let earlier = self.select_tuple(ir.compare(Int::EQ, warp, self.int(0)), before, earlier);
        let total = self.shuffle_tuple("idx", combiner, &up_to_each, self.int(i64::from(threads / WARP) - 1));
        self.platform.block.scan.iter().zip(total).for_each(|(&(_, after), value)| ir.store(after, value));
        self.assign_tuple(places, self.merge(combiner, &earlier, &in_warp));
    }

    pub(super) fn atomically(&mut self, combine: &Combine) {
        let (place, op, value) = combine.as_operation().expect("a histogram has one operation");
        let (cell, ty, value) = (self.view(place).origin, value.ty, self.scalar(value));
        if self.platform.block.kind == Some(Launch::Chained) {
            self.fence();
        }
        let operation = match (op, ty.is_signed()) {
            _ if ty.is_real() || op == BinaryOp::Mul => return self.compare_and_swap(cell, op, ty, value),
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
        let (cell, value) = (cell.into_pointer_value(), value.into_int_value());
        let update = self.ir.builder.build_atomicrmw(operation, cell, value, AtomicOrdering::Monotonic);
        update.expect("an integer of 32 or 64 bits can be updated atomically");
    }

    /// For an operation that has no atomic instruction.
    fn compare_and_swap(&self, cell: Val<'c>, op: BinaryOp, ty: Element, value: Val<'c>) {
        let ir = self.ir;
        let word = ir.ty(if ty.size() == 4 { Element::Int } else { Element::Long });
        let (head, after, order) = (ir.block("exchange"), ir.block("exchanged"), AtomicOrdering::Monotonic);
        let guess = ir.slot(ir.load_volatile(word, cell));
        ir.fall_into(head);
        let old = ir.load(word, guess);
        let new = ir.binary(op, ty, ir.of_bits(ir.resize(old, ir.long_ty(), false), ty), value);
        let new = ir.resize(ir.to_bits(new, ty), word, false);
        ir.proceed_if(ir.compare(Int::NE, old, new), after);
        let exchange = ir.builder.build_cmpxchg(cell.into_pointer_value(), old, new, order, order);
        let found = exchange.and_then(|pair| ir.builder.build_extract_value(pair, 0, ""));
        let found = found.expect("a word can be exchanged");
        ir.store(guess, found);
        ir.branch(ir.compare(Int::EQ, found, old), after, head);
        ir.enter(after);
    }
}
