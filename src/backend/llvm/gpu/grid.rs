//! Kernels whose blocks wait for one another: all at a barrier, or each for cells that earlier ones publish.
//!
//! A block that has failed a check may never arrive, so whoever waits also watches the status record.

use aptc_runtime::gpu::COUNTER_WORD;
use inkwell::{AtomicOrdering, AtomicRMWBinOp};

use super::*;
use crate::backend::llvm::emit::Variable;

/// Of a cooperative kernel.
pub struct GridState<'c> {
    /// The statements with a barrier before them.
    barriers: HashSet<*const Stmt>,
    /// A variable with the number of arrivals that completes the last barrier.
    arrivals: Val<'c>,
    can_fault: bool,
    threads: u32,
}

/// The cell that `stmt` waits for, if it is the loop that [`Launch::Chained`] describes.
pub fn awaited(stmt: &Stmt) -> Option<&Place> {
    let StmtKind::WhileLoop { condition: Condition { calls, value }, body } = &stmt.kind else { return None };
    let (ExprKind::Binary(BinaryOp::Eq, _), [cell, zero]) = (&value.kind, value.operands()) else { return None };
    let ExprKind::Load(place) = &cell.kind else { return None };
    let is_wait = calls.is_empty() && body.is_empty() && zero.as_integer() == Some(0) && cell.ty == Element::Int;
    (is_wait && !place.subscripts.is_empty()).then_some(place)
}

impl<'c> Emitter<'_, 'c, Gpu<'_, 'c>> {
    /// Orders this thread's accesses, and those that it has seen, for the whole device.
    pub(super) fn fence(&self) {
        self.ir.call_intrinsic("llvm.nvvm.membar.gl", &[], &[]);
    }

    /// Adds 1 to the launch's counter, and gives what it was.
    fn count_up(&self) -> Val<'c> {
        let counter = self.ir.word(self.status(), COUNTER_WORD).into_pointer_value();
        let one = self.ir.long(1).into_int_value();
        let before = self.ir.builder.build_atomicrmw(AtomicRMWBinOp::Add, counter, one, AtomicOrdering::Monotonic);
        before.expect("a word can be updated atomically").into()
    }

    /// Goes on when `is_over` gives true, with all that was written before. Exits if some thread has failed.
    fn spin(&mut self, can_fault: bool, is_over: impl Fn(&Self) -> Val<'c>) {
        let (head, after) = (self.ir.block("spin"), self.ir.block("spun"));
        self.ir.fall_into(head);
        self.ir.proceed_if(self.ir.not(is_over(self)), after);
        if can_fault {
            self.leave_after_fault();
        }
        self.ir.jump(head);
        self.ir.enter(after);
        self.fence();
    }

    pub(super) fn wait_for(&mut self, cell: &Place) {
        let (ir, address) = (self.ir, self.view(cell).origin);
        self.spin(true, |_| {
            let value = ir.load_volatile(ir.ty(Element::Int), address);
            ir.compare(Int::NE, value, ir.constant_like(value, 0))
        });
    }

    /// Numbers the blocks in the order in which they start, so that none waits for one that has no place to run.
    pub(super) fn take_ticket(&mut self) -> Val<'c> {
        let (ir, threads, ticket) = (self.ir, self.platform.block.threads, self.shared_memory(Element::Long, 1));
        self.where_rank_is(0, threads, |emitter| ir.store(ticket, emitter.count_up()));
        self.barrier(threads);
        ir.load(ir.long_ty(), ticket)
    }

    pub(super) fn cooperate(&mut self, body: &Block, threads: u32, can_fault: bool) {
        let (barriers, arrivals) = (barriers::plan(body, &self.program.data), self.ir.slot(self.ir.long(0)));
        self.platform.grid = Some(GridState { barriers, arrivals, can_fault, threads });
        self.with_pooled_shared_memory(|emitter| emitter.block(body));
        self.platform.grid = None;
    }

    /// Emits what all blocks do together for `stmt`, and says whether that is all of it.
    pub(super) fn as_grid(&mut self, stmt: &Stmt) -> bool {
        let Some(grid) = self.platform.grid.take() else { unreachable!("the caller has checked") };
        if grid.barriers.contains(&std::ptr::from_ref(stmt)) {
            self.grid_barrier(&grid);
        }
        let launch = stmt.as_launch().inspect(|&(nest, own)| self.take_blocks_in_turn(nest, own.kind, grid.threads));
        self.platform.grid = Some(grid);
        launch.is_some()
    }

    fn long_register(&self, name: &str) -> Val<'c> {
        self.ir.resize(self.special_register(name, i32::MAX.into()), self.ir.long_ty(), false)
    }

    fn grid_barrier(&mut self, &GridState { arrivals, can_fault, threads, .. }: &GridState<'c>) {
        let (ir, blocks) = (self.ir, self.long_register("nctaid.x"));
        let complete = ir.op(Op::Add, ir.load(ir.long_ty(), arrivals), blocks);
        ir.store(arrivals, complete);
        self.barrier(threads);
        self.where_(Value::Uniform(ir.compare(Int::NE, blocks, ir.long(1))), |emitter| {
            emitter.where_rank_is(0, threads, |emitter| {
                emitter.fence();
                emitter.count_up();
                let counter = ir.word(emitter.status(), COUNTER_WORD);
                emitter.spin(can_fault, |_| ir.compare(Int::UGE, ir.load_volatile(ir.long_ty(), counter), complete));
            });
            emitter.barrier(threads);
        });
        if can_fault {
            self.leave_after_fault();
        }
    }

    /// The blocks of a launch inside a cooperative kernel. They ascend, so those of a chain need no tickets.
    fn take_blocks_in_turn(&mut self, nest: &Nest, kind: Launch, threads: u32) {
        let (ir, end) = (self.ir, self.scalar(&nest.axes[0].end));
        let (counter, head, after) = (ir.slot(self.long_register("ctaid.x")), ir.block("turn"), ir.block("turned"));
        ir.fall_into(head);
        let block = ir.load(ir.long_ty(), counter);
        ir.proceed_if(ir.compare(Int::SLT, block, end), after);
        self.reuse_shared_memory();
        self.enter_block(nest, threads, kind);
        let variables = self.hide_integers(nest);
        self.run_block(nest, block);
        self.frame.variables.extend(variables);
        self.platform.block.thread = None;
        self.barrier(threads);
        ir.store(counter, ir.op(Op::Add, block, self.long_register("nctaid.x")));
        ir.jump(head);
        ir.enter(after);
    }

    /// The same integer of 32 or 64 bits, of which LLVM knows nothing.
    fn hidden(&self, value: Val<'c>) -> Val<'c> {
        let (ir, is_long) = (self.ir, value.get_type() == self.ir.long_ty());
        let (text, operands) = if is_long { ("mov.b64 $0, $1;", "=l,l") } else { ("mov.b32 $0, $1;", "=r,r") };
        let ty = ir.function_ty(Some(value.get_type()), [value.get_type()]);
        let copy = ir.context.create_inline_asm(ty, text.into(), operands.into(), true, false, None, false);
        let call = ir.builder.build_indirect_call(ty, copy, &[value.into()], "").expect("the types fit");
        call.try_as_basic_value().unwrap_basic()
    }

    /// LLVM would compute the addresses of all launches before the loop, and run out of registers to keep them in.
    /// So each launch gets copies of the thread's number and of the sizes. Gives the variables as they were.
    fn hide_integers(&mut self, nest: &Nest) -> Vec<(DataId, Variable<'c>)> {
        let thread = self.hidden(self.special_register("tid.x", self.platform.block.threads.into()));
        self.platform.block.thread = Some(thread);
        let mut variables = Vec::new();
        for data in parameters(nest) {
            let Data { element, ref shape, .. } = self.program.data[data];
            if shape.contains(&None) || shape.is_empty() && element.is_integer() && element.size() >= 4 {
                variables.push((data, self.frame.variables[&data].clone()));
                let mut passed = self.capture(data);
                passed.iter_mut().filter(|own| own.is_int_value()).for_each(|own| *own = self.hidden(*own));
                self.receive(data, &mut passed.into_iter());
            }
        }
        variables
    }
}
