//! Moves the loops of a long function into functions of their own. LLVM's time grows faster than a function's length,
//! so it optimises long ones less, and equal loops are compiled only once.

use super::*;
use crate::apt::visit::Uses;

/// In nodes of the APT.
const LONG: usize = 3000;

pub fn is_long(block: &Block) -> bool {
    visit::size(block) > LONG
}

/// Whether it changes the storage of arrays, or runs on other threads.
fn stays_in_place(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Swap(..) | StmtKind::Sweep(_))
        || stmt.as_nest().is_some_and(|nest| nest.schedule.threads != Threads::One)
}

impl<'c> Emitter<'_, 'c, Cpu<'_, 'c>> {
    /// Emits `stmt` as a call, if it is a loop that can be outlined.
    pub(super) fn outline_loop(&mut self, stmt: &Stmt) -> bool {
        if !self.platform.outlines_loops || !stmt.repeats() || stmt.jumps_out() || stmt.any(&stays_in_place) {
            return false;
        }
        let (ir, data, body, uses) = (self.ir, &self.program.data, vec![stmt.clone()], Uses::of_stmt(stmt));
        // Strings have to stay in the function's shadow frame.
        if is_long(&body) || uses.all.iter().chain(&uses.declared).any(|&own| data[own].element == Element::String) {
            return false;
        }
        let parameters: Vec<_> = uses.all.into_iter().collect();
        let results: Vec<_> = uses.written.into_iter().filter(|&own| !data[own].is_array()).collect();
        let constants = stmt.as_nest().map_or(Vec::new(), |nest| self.lifting.constants(nest));
        let extra: Vec<_> = constants.iter().map(|constant| ir.ty(constant.ty)).chain([ir.pointer_ty()]).collect();
        let function = self.add_function("apt.loop", None, &parameters, &extra);
        ir.mark(function, AttributeLoc::Function, "noinline");
        self.platform.outlines_loops = false;
        self.define(function, &body, |emitter| {
            let mut passed = function.get_param_iter();
            parameters.iter().for_each(|&parameter| emitter.receive(parameter, &mut passed));
            emitter.receive_constants(&constants, &mut passed);
            for &result in &results {
                let before = emitter.capture(result)[0];
                emitter.declare_slot(result, Value::Uniform(before));
            }
            emitter.block(&body);
            let words = passed.next().expect("the last parameter is for the results");
            for (position, &result) in results.iter().enumerate() {
                ir.store(ir.word(words, position), emitter.capture(result)[0]);
            }
            ir.finish(None);
        });
        self.platform.outlines_loops = true;

        let words = ir.reserve(ir.long_ty(), results.len().max(1) as u32, 8);
        let mut arguments: Vec<_> = parameters.iter().flat_map(|&parameter| self.capture(parameter)).collect();
        arguments.extend(constants.iter().map(|constant| self.scalar(constant)).chain([words]));
        ir.call(function, &arguments);
        for (position, result) in results.into_iter().enumerate() {
            self.assign(result, ir.load(ir.ty(data[result].element), ir.word(words, position)));
        }
        true
    }
}
