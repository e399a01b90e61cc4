//! A thread that fails a check claims the status record, fills it in and exits. Barriers and shuffles do not wait for
//! threads that have exited, so the rest of the kernel runs to its end.

use aptc_runtime::gpu::{DEPTH_WORD, GAVE_UP};
use inkwell::AtomicOrdering::Monotonic;
use inkwell::basic_block::BasicBlock;

use super::*;

/// The one place in a function that writes the record, and the variables that hold the words for it.
#[derive(Clone, Copy)]
pub struct FailureBlock<'c> {
    block: BasicBlock<'c>,
    words: [Val<'c>; 3],
}

/// Whether wrong values, such as those that a thread leaves unwritten by its fault, could keep the kernel running for
/// ever: they bound a loop, or choose between paths on which threads wait for one another.
pub fn has_data_dependent_control(grid: &Nest, data: &DataTable) -> bool {
    let (mut from_memory, mut found) = (visit::assigned(&grid.body), false);
    let is_by_threads =
        |stmt: &Stmt| stmt.as_nest().is_some_and(|nest| nest.schedule.threads == Threads::Among(Team::Thread));
    let is_chained = matches!(grid.schedule.threads, Threads::Grid(Grid { kind: Launch::Chained, .. }));
    let mut in_threads = HashSet::new();
    each_stmt(&grid.body, &mut |stmt| {
        let is_loaded = |expr: &Expr| expr.reads(&|own| data[own].is_array() || from_memory.contains(&own));
        if is_by_threads(stmt) {
            each_stmt(std::slice::from_ref(stmt), &mut |inner| _ = in_threads.insert(std::ptr::from_ref(inner)));
        }
        match &stmt.kind {
            StmtKind::Declare { data, init: Init::Scalar(value) } if is_loaded(value) => _ = from_memory.insert(*data),
            StmtKind::Nest(nest) => found |= nest.axes.iter().any(|axis| is_loaded(&axis.width())),
            StmtKind::Branch(cases) if !in_threads.contains(&std::ptr::from_ref(stmt)) => {
                found |= cases.iter().flat_map(|case| &case.condition).any(is_loaded)
            }
            _ if grid::awaited(stmt).is_some() && is_chained => {}
            StmtKind::WhileLoop { .. } | StmtKind::ForLoop { .. } | StmtKind::Call(_) => found = true,
            _ => {}
        }
    });
    found
}

impl<'c> Emitter<'_, 'c, Gpu<'_, 'c>> {
    pub(super) fn status(&self) -> Val<'c> {
        self.ir.function().get_last_param().expect("every function takes the status record")
    }

    pub(super) fn prepare_to_fail(&mut self) {
        let (ir, status, resume) = (self.ir, self.status(), self.ir.here());
        let failing =
            FailureBlock { block: ir.block("failed"), words: [(); 3].map(|()| ir.reserve(ir.long_ty(), 1, 8)) };
        ir.enter(failing.block);
        let ([what, value, bound], leave) = (failing.words.map(|word| ir.load(ir.long_ty(), word)), ir.block(""));
        let claim = ir.builder.build_cmpxchg(status.into_pointer_value(), ir.long(0), what, Monotonic, Monotonic);
        let is_first = claim.and_then(|claim| ir.builder.build_extract_value(claim, 1, ""));
        ir.proceed_if(is_first.expect("a word can be exchanged"), leave);
        ir.store(ir.word(status, 1), value);
        ir.store(ir.word(status, 2), bound);
        ir.fall_into(leave);
        self.exit();
        ir.enter(resume);
        self.platform.failing = Some(failing);
    }

    fn exit(&self) {
        self.ir.call_intrinsic("llvm.nvvm.exit", &[], &[]);
        self.ir.unreachable();
    }

    fn fail_with(&self, record: [Val<'c>; 3]) {
        let FailureBlock { block, words } = self.platform.failing.expect("every function prepares to fail");
        words.into_iter().zip(record).for_each(|(word, value)| self.ir.store(word, value));
        self.ir.jump(block);
    }

    pub(super) fn report_failure(&mut self, Failure { check, ty, value, bound, span }: Failure<'c>) {
        let literal = bound.into_int_value().get_zero_extended_constant().filter(|_| check == Check::Assertion);
        let text = literal.map_or("", |literal| self.program.strings.get(literal)).to_owned();
        let (Gpu { sites, site_numbers, sources, .. }, check, element) = (&mut self.platform, check as u8, ty as u8);
        let number = *site_numbers.entry((span, check, element, literal)).or_insert_with(|| {
            sites.push(FaultSite { check, element, location: sources.quote(span), text });
            sites.len() - 1
        });
        self.fail_with([self.ir.long(number as i64 + 1), value, bound]);
    }

    pub(super) fn give_up_if_deep(&mut self, depth: DataId) {
        let (ir, depth, shallow) = (self.ir, self.capture(depth)[0], self.ir.block(""));
        let limit = ir.load(ir.long_ty(), ir.word(self.status(), DEPTH_WORD));
        ir.proceed_if(ir.unlikely(ir.compare(Int::SGE, depth, limit)), shallow);
        self.fail_with([GAVE_UP as i64, 0, 0].map(|word| ir.long(word)));
        ir.enter(shallow);
    }

    pub(super) fn leave_after_fault(&mut self) {
        let (ir, fine) = (self.ir, self.ir.block(""));
        let what = ir.load_volatile(ir.long_ty(), self.status());
        ir.proceed_if(ir.compare(Int::NE, what, ir.long(0)), fine);
        self.exit();
        ir.enter(fine);
    }
}
