//! Polls for Ctrl-C in a library. They go where the time between them would otherwise have no bound, and stay out of
//! loops that only pass over an array.

use inkwell::IntPredicate as Int;

use super::Cpu;
use crate::apt::visit::{EachPlace, Visitor as _};
use crate::apt::*;
use crate::backend::llvm::emit::Emitter;
use crate::source::Span;

/// The iterations that one pass over an array counts as.
const PASS: u64 = 1 << 20;
/// The iterations that may run between two polls.
const LONGEST_STRETCH: u64 = 16 * PASS;

const POLL: Callee = Callee::Service(Service::Poll);

fn poll(span: Span) -> Stmt {
    Stmt::new(StmtKind::Call(Call { result: None, callee: POLL, arguments: Vec::new() }), span)
}

/// The program has been through all passes, and its kernels have been compiled.
pub fn insert_polls(program: &mut Program) {
    for function in &mut program.functions {
        insert_in_block(&mut function.body);
        if function.depth.is_some() {
            function.body.insert(0, poll(function.span));
        }
    }
}

/// For each function, whether it or one that it calls looks for Ctrl-C. The runtime does so between a sweep's tiles.
pub fn polling_functions(program: &Program) -> Vec<bool> {
    let polls = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Call(Call { callee: POLL, .. }) | StmtKind::Sweep(_));
    let own = |id| program[id].body.iter().any(|stmt| stmt.any(&polls));
    CallGraph::new(program).summarise(own, |polls, other| *polls |= other)
}

/// Gives the iterations of the block's longest statement.
fn insert_in_block(block: &mut Block) -> u64 {
    block.iter_mut().map(insert_in_stmt).max().unwrap_or(1)
}

fn insert_in_stmt(stmt: &mut Stmt) -> u64 {
    let inside = stmt.blocks_mut().into_iter().map(insert_in_block).max().unwrap_or(1);
    let (trips, body) = match &mut stmt.kind {
        StmtKind::Nest(nest) => (trip_count(nest), &mut nest.body),
        StmtKind::ForLoop { body, .. } | StmtKind::WhileLoop { body, .. } => (u64::MAX, body),
        StmtKind::Call(Call { callee: Callee::Function(_), .. })
        | StmtKind::Declare { init: Init::File(_), .. }
        | StmtKind::Read { .. }
        | StmtKind::Print { .. }
        | StmtKind::Copy { .. }
        | StmtKind::Sweep(_) => return PASS,
        _ => return inside,
    };
    let iterations = trips.saturating_mul(inside);
    if iterations > LONGEST_STRETCH {
        body.insert(0, poll(stmt.span));
    }
    iterations
}

fn trip_count(nest: &Nest) -> u64 {
    let width = |axis: &Axis| Some(axis.end.as_integer()?.saturating_sub(axis.start.as_integer()?).max(0) as u64);
    let known = nest.axes.iter().try_fold(1u64, |count, axis| Some(count.saturating_mul(width(axis)?)));
    let mut is_pass = false;
    EachPlace(|place: &Place, _| {
        is_pass |=
            nest.axes.iter().all(|axis| place.subscripts.iter().any(|subscript| moves_with(subscript, axis.index)))
    })
    .block(&nest.body);
    known.unwrap_or(u64::MAX).min(if is_pass { PASS } else { u64::MAX })
}

/// Whether each value of the index gives the subscript another one, as far as its form shows.
fn moves_with(subscript: &Expr, index: DataId) -> bool {
    match &subscript.kind {
        ExprKind::Load(place) => place.data == index,
        ExprKind::Cast(_) | ExprKind::Narrow(_) | ExprKind::Check(..) => moves_with(&subscript.operands()[0], index),
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, operands) => {
            operands.iter().any(|operand| moves_with(operand, index))
        }
        _ => false,
    }
}

impl<'c> Emitter<'_, 'c, Cpu<'_, 'c>> {
    pub(super) fn poll(&mut self) {
        const FLAG: &str = "aptc_interrupted";
        let (ir, byte, after) = (self.ir, self.ir.ty(Element::UInt8), self.ir.block("polled"));
        let flag = ir.module.get_global(FLAG).unwrap_or_else(|| ir.module.add_global(byte, None, FLAG));
        let is_set = ir.compare(Int::NE, ir.load_volatile(byte, flag.as_pointer_value().into()), ir.constant(byte, 0));
        ir.proceed_if(ir.unlikely(is_set), after);
        self.runtime("aptc_poll", &[]);
        ir.fall_into(after);
    }
}
