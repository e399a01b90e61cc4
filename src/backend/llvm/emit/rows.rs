//! The loops of a vector nest: full vectors along each row, after a peeled start and before a remainder.

use inkwell::IntPredicate as Int;
use inkwell::basic_block::BasicBlock;

use super::memory::Address;
use super::*;
use crate::apt::visit::Uses;
use crate::backend::llvm::ir::Op;
use crate::machine::Cpu;

/// A body of up to this many nodes is emitted twice: without masks for full vectors, and with them for the ends.
const LARGEST_VERSIONED: usize = 600;

pub(super) struct Row<'n> {
    nest: &'n Nest,
    /// The store that full vectors are aligned to.
    pub aligned: Option<&'n Place>,
    /// An iteration may run twice, so an end can be a full vector that overlaps its neighbour. That is cheaper than
    /// masked loads and stores.
    is_repeatable: bool,
}

impl<'n> Row<'n> {
    pub fn of(nest: &'n Nest, uses: &Uses, adds_lanes_up: bool) -> Self {
        // In a reduction, which lane an iteration falls in must not depend on alignment, or rounding would.
        let aligned = aligned_store(nest, uses).filter(|_| !adds_lanes_up);
        Self { nest, aligned, is_repeatable: nest.order == Order::Independent && uses.read.is_disjoint(&uses.written) }
    }
}

/// The state of the loop along one row.
struct RowLoop<'n, 'c> {
    index: DataId,
    body: &'n Block,
    start: Val<'c>,
    end: Val<'c>,
    /// The variable that holds where the next vector would begin.
    position: Val<'c>,
    after: BasicBlock<'c>,
}

/// A store of every iteration whose address is known before the body runs.
fn aligned_store<'n>(nest: &'n Nest, uses: &Uses) -> Option<&'n Place> {
    nest.body.iter().find_map(|stmt| match &stmt.kind {
        StmtKind::Assign { place, .. } if !place.subscripts.is_empty() && uses.written.contains(&place.data) => {
            place.subscripts.iter().all(|subscript| uses.is_invariant(subscript)).then_some(place)
        }
        _ => None,
    })
}

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    /// `bounds` are those of the axes that have no loop yet.
    pub(super) fn rows(&mut self, row: &Row, bounds: &[[Val<'c>; 2]]) {
        let index = row.nest.axes[row.nest.axes.len() - bounds.len()].index;
        match bounds {
            [last] => self.row(row, index, *last),
            _ => self.count(bounds[0], |emitter, value| {
                emitter.bind(index, Value::Uniform(value));
                emitter.rows(row, &bounds[1..]);
            }),
        }
    }

    /// How many cells the store of the first iteration lies past the start of a vector in memory.
    fn misalignment(&mut self, index: DataId, start: Val<'c>, store: &Place) -> Option<Val<'c>> {
        self.bind(index, Value::Affine(start, 1));
        let Address::Strided(cell, 1) = self.address(store) else { return None };
        let (ir, size) = (self.ir, self.program.data[store.data].element.size() as i64);
        let cells = ir.op(Op::UDiv, ir.cast(Op::PtrToInt, cell, ir.long_ty()), ir.long(size));
        Some(ir.op(Op::And, cells, ir.long((Cpu::CACHE_LINE / size).min(self.lane_count().into()) - 1)))
    }

    fn row(&mut self, row: &Row, index: DataId, [start, end]: [Val<'c>; 2]) {
        let (ir, body, after) = (self.ir, &row.nest.body, self.ir.block("row.done"));
        ir.proceed_if(ir.compare(Int::SLT, start, end), after);
        // Peeling for alignment: the first vector starts before the row. That pays only in a long row.
        let early = row.aligned.and_then(|store| self.misalignment(index, start, store)).map(|early| {
            let shortest = ir.long(3 * i64::from(self.lane_count()));
            ir.select(ir.compare(Int::SGE, ir.op(Op::Sub, end, start), shortest), early, ir.long(0))
        });
        let position = ir.slot(early.map_or(start, |early| ir.op(Op::Sub, start, early)));
        let row_loop = RowLoop { index, body, start, end, position, after };
        let is_versioned = visit::size(body) <= LARGEST_VERSIONED;
        // An overlapping end would store plainly to a cache line just written non-temporally, and wait for memory.
        if is_versioned && row.is_repeatable && !self.lanes().hints.has_non_temporal_stores() {
            self.with_overlapping_ends(&row_loop);
        } else {
            self.with_masked_ends(&row_loop, is_versioned, early.is_some());
        }
        ir.enter(after);
    }

    /// Runs the vector that begins at `first`, and moves on past it.
    fn vector_at(&mut self, row_loop: &RowLoop<'_, 'c>, first: Val<'c>, mask: Option<Val<'c>>) {
        self.bind(row_loop.index, Value::Affine(first, 1));
        self.set_mask(mask);
        if mask.is_none() {
            self.prefetch();
        }
        self.block(row_loop.body);
        self.set_mask(None);
        self.ir.store(row_loop.position, self.ir.op(Op::Add, first, self.ir.long(self.lane_count().into())));
    }

    /// One copy of the body serves three runs: an unaligned vector at the start of the row, the aligned vectors, and
    /// an unaligned one that ends with the row. Only a row that is shorter than a vector needs a mask.
    fn with_overlapping_ends(&mut self, row_loop: &RowLoop<'_, 'c>) {
        let (ir, &RowLoop { start, end, position, after, .. }) = (self.ir, row_loop);
        let (lanes, now) = (ir.long(self.lane_count().into()), || ir.load(ir.long_ty(), position));
        let [run, full, run_done, short] = ["run", "full", "run.done", "short"].map(|name| ir.block(name));
        let last_full = ir.op(Op::Sub, end, lanes);
        ir.branch(ir.compare(Int::SLE, start, last_full), run, short);

        ir.enter(run);
        let wanted = now();
        let is_early = ir.compare(Int::SLT, wanted, start);
        let last = ir.select(is_early, start, last_full);
        ir.store(position, ir.select(is_early, start, ir.apply("llvm.smin", &[wanted, last_full])));
        ir.fall_into(full);
        self.vector_at(row_loop, now(), None);
        ir.branch(ir.compare(Int::SLE, now(), last), full, run_done);
        ir.disable_loop_transforms();
        ir.enter(run_done);
        ir.store(position, ir.select(is_early, ir.op(Op::Add, wanted, lanes), now()));
        ir.branch(ir.compare(Int::SLT, now(), end), run, after);
        ir.disable_loop_transforms();

        ir.enter(short);
        self.vector_at(row_loop, start, Some(self.lanes_before(start, end)));
        ir.jump(after);
    }

    fn with_masked_ends(&mut self, row_loop: &RowLoop<'_, 'c>, is_versioned: bool, starts_early: bool) {
        let (ir, &RowLoop { start, end, position, after, .. }) = (self.ir, row_loop);
        let (now, [head, partial]) =
            (|| ir.load(ir.long_ty(), position), ["row", "partial"].map(|name| ir.block(name)));
        ir.fall_into(head);
        if is_versioned {
            let (full, last_full) = (ir.block("full"), ir.op(Op::Sub, end, ir.long(self.lane_count().into())));
            ir.branch(ir.compare(Int::SGE, now(), start), full, partial);
            ir.enter(full);
            let first = now();
            ir.proceed_if(ir.compare(Int::SLE, first, last_full), partial);
            self.vector_at(row_loop, first, None);
            ir.jump(full);
            ir.disable_loop_transforms();
        } else {
            ir.jump(partial);
        }
        ir.enter(partial);
        let first = now();
        ir.proceed_if(ir.compare(Int::SLT, first, end), after);
        let before_end = self.lanes_before(first, end);
        let mask = if starts_early { ir.op(Op::Xor, self.lanes_before(first, start), before_end) } else { before_end };
        self.vector_at(row_loop, first, Some(mask));
        // Without an early start, full vectors never follow a partial one.
        ir.jump(if starts_early || !is_versioned { head } else { after });
        ir.disable_loop_transforms();
    }

    /// The mask of the lanes before `bound`, in the vector that begins at `first`.
    fn lanes_before(&self, first: Val<'c>, bound: Val<'c>) -> Val<'c> {
        let (ir, lanes) = (self.ir, self.lane_count());
        let count = ir.apply("llvm.smax", &[ir.op(Op::Sub, bound, first), ir.long(0)]);
        let count = ir.resize(ir.apply("llvm.smin", &[count, ir.long(lanes.into())]), ir.ty(Element::Int), false);
        ir.compare(Int::ULT, ir.vector(ir.ty(Element::Int), 0..lanes.into()), ir.splat(count, lanes))
    }
}
