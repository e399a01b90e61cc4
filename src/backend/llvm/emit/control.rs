//! Branches, loops and jumps, as real ones where they are uniform and as masks where lanes may diverge.

use inkwell::IntPredicate as Int;
use inkwell::basic_block::BasicBlock;

use super::*;
use crate::backend::llvm::ir::Op;

/// A loop or an inlined body, which a jump can leave.
pub(super) struct Exit<'c> {
    is_loop: bool,
    /// Where `Break` or `Return` leads, and where `Continue` does.
    targets: [Target<'c>; 2],
    /// How many arrays were owned on entry.
    owned: usize,
}

#[derive(Clone, Copy)]
enum Target<'c> {
    Block(BasicBlock<'c>),
    /// A variable with the lanes that have jumped.
    ExitedLanes(Val<'c>),
}

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    /// Runs `emit` in the lanes where `condition` holds, if there are any.
    pub fn where_(&mut self, condition: Value<'c>, emit: impl FnOnce(&mut Self)) {
        let (mask, after) = (self.mask(), self.ir.block(""));
        self.narrow(condition, after);
        emit(self);
        self.ir.fall_into(after);
        self.set_mask(mask);
    }

    /// Goes on with the lanes where `condition` holds, or to `otherwise` if there are none.
    fn narrow(&mut self, condition: Value<'c>, otherwise: BasicBlock<'c>) {
        let holds = match condition {
            Value::Varying(lanes) => {
                let mask = self.active(lanes);
                self.set_mask(Some(mask));
                self.ir.any(mask)
            }
            uniform => uniform.first(),
        };
        self.ir.proceed_if(holds, otherwise);
    }

    pub(super) fn mask_off_exited_lanes(&mut self, otherwise: BasicBlock<'c>) {
        let variables = self.frame.exits.iter().flat_map(|exit| exit.targets).filter_map(|target| match target {
            Target::ExitedLanes(variable) => Some(self.ir.load(self.mask_ty(), variable)),
            Target::Block(_) => None,
        });
        if let Some(exited) = variables.reduce(|some, others| self.ir.op(Op::Or, some, others)) {
            self.narrow(Value::Varying(self.ir.not(exited)), otherwise);
        }
    }

    pub(super) fn branch(&mut self, cases: &[BranchCase]) {
        let (ir, mask, after) = (self.ir, self.mask(), self.ir.block(""));
        // If-conversion: cheap assignments run under a mask that may be empty, which saves a branch.
        let is_cheap = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Assign { place, value } => place.subscripts.is_empty() && !value.is_costly(),
            StmtKind::Combine(own) => own.places[0].subscripts.is_empty() && !own.values.iter().any(Expr::is_costly),
            _ => false,
        };
        for (position, BranchCase { condition, body }) in cases.iter().enumerate() {
            match condition.as_ref().map(|condition| self.expr(condition)) {
                None => self.block(body),
                Some(Value::Varying(chosen)) => {
                    if body.len() <= 4 && body.iter().all(is_cheap) {
                        let outer = self.mask();
                        self.set_mask(Some(self.active(chosen)));
                        self.block(body);
                        self.set_mask(outer);
                    } else {
                        self.where_(Value::Varying(chosen), |emitter| emitter.block(body));
                    }
                    if position + 1 < cases.len() {
                        self.narrow(Value::Varying(ir.not(chosen)), after);
                    }
                }
                Some(uniform) => {
                    let next = ir.block("");
                    ir.proceed_if(uniform.first(), next);
                    self.block(body);
                    P::end_case(self, body);
                    ir.jump(after);
                    ir.enter(next);
                }
            }
        }
        ir.fall_into(after);
        self.set_mask(mask);
    }

    fn push_exit(&mut self, is_loop: bool, blocks: [BasicBlock<'c>; 2]) -> [Target<'c>; 2] {
        let target = |block| match self.frame.lanes {
            Some(_) => Target::ExitedLanes(self.ir.slot(self.ir.constant(self.mask_ty(), 0))),
            None => Target::Block(block),
        };
        let targets = blocks.map(target);
        self.frame.exits.push(Exit { is_loop, targets, owned: self.frame.owned.len() });
        targets
    }

    /// Marks as exited the active lanes for which `leaves` holds.
    fn mark_exited(&self, variable: Val<'c>, leaves: Val<'c>) {
        self.ir.store(variable, self.ir.op(Op::Or, self.ir.load(self.mask_ty(), variable), self.active(leaves)));
    }

    /// A loop that goes on in the lanes for which `test` holds.
    fn general_loop(&mut self, test: &dyn Fn(&mut Self) -> Value<'c>, body: &Block, update: &dyn Fn(&mut Self)) {
        let (ir, mask) = (self.ir, self.mask());
        let [head, next, after] = ["loop", "next", "done"].map(|name| ir.block(name));
        let [left, continued] = self.push_exit(true, [after, next]);
        ir.fall_into(head);
        self.mask_off_exited_lanes(after);
        let goes_on = test(self);
        if let (Target::ExitedLanes(left), Value::Varying(goes_on)) = (left, goes_on) {
            self.mark_exited(left, ir.not(goes_on));
        }
        self.narrow(goes_on, after);
        self.block(body);
        ir.fall_into(next);
        if let Target::ExitedLanes(continued) = continued
            && body.iter().any(Stmt::jumps_out)
        {
            ir.store(continued, ir.constant(self.mask_ty(), 0));
            self.mask_off_exited_lanes(after);
        }
        update(self);
        ir.jump(head);
        ir.enter(after);
        self.frame.exits.pop();
        self.set_mask(mask);
    }

    pub(super) fn repeat(&mut self, condition: &Condition, body: &Block, update: &[Stmt]) {
        let test = |emitter: &mut Self| emitter.scope_of(&condition.calls, |emitter| emitter.expr(&condition.value));
        self.general_loop(&test, body, &|emitter| emitter.block(update));
    }

    /// A loop that nothing jumps out of, with the same `Long` bounds in all lanes.
    pub fn count(&mut self, [start, end]: [Val<'c>; 2], body: impl FnOnce(&mut Self, Val<'c>)) {
        let (ir, counter) = (self.ir, self.ir.slot(start));
        let (head, after) = (ir.block("loop"), ir.block("done"));
        ir.fall_into(head);
        let index = ir.load(ir.long_ty(), counter);
        ir.proceed_if(ir.compare(Int::SLT, index, end), after);
        body(self, index);
        ir.store(counter, ir.op(Op::Add, index, ir.long(1)));
        ir.jump(head);
        ir.enter(after);
    }

    /// The iterations of `nest` within `bounds`, on this thread.
    pub fn nest(&mut self, nest: &Nest, bounds: &[[Value<'c>; 2]]) {
        match nest.schedule.lanes {
            0 => self.loops(&nest.axes, bounds, &nest.body),
            _ => self.vector_nest(nest, &bounds.iter().map(|bounds| bounds.map(Value::first)).collect::<Vec<_>>()),
        }
    }

    /// The range of a loop in a vector nest that is worth unrolling in full, which lets the lanes' arrays be registers.
    fn unrolled_range(&self, axis: &Axis, body: &Block) -> Option<std::ops::Range<i64>> {
        const LARGEST_UNROLLED: i64 = 200;
        let (start, end) = (axis.start.as_integer()?, axis.end.as_integer()?);
        let is_innermost = self.frame.lanes.is_some() && !body.iter().any(|stmt| stmt.any(&Stmt::repeats));
        (is_innermost && end.saturating_sub(start) <= LARGEST_UNROLLED / (visit::size(body) as i64 + 1))
            .then_some(start..end)
    }

    fn loops(&mut self, axes: &[Axis], bounds: &[[Value<'c>; 2]], body: &Block) {
        let Some((&[start, end], inner)) = bounds.split_first() else { return self.block(body) };
        let (ir, index) = (self.ir, axes[0].index);
        if let (Value::Uniform(start), Value::Uniform(end), false) = (start, end, body.iter().any(Stmt::jumps_out)) {
            if let Some(iterations) = self.unrolled_range(&axes[0], body).filter(|_| inner.is_empty()) {
                return iterations.for_each(|iteration| {
                    self.bind(index, Value::Uniform(ir.long(iteration)));
                    self.block(body);
                });
            }
            return self.count([start, end], |emitter, value| {
                emitter.bind(index, Value::Uniform(value));
                emitter.loops(&axes[1..], inner, body);
            });
        }
        // All lanes count the iterations together, each from its own start.
        let iterations = ir.slot(ir.long(0));
        let test = |emitter: &mut Self| {
            let iteration = ir.load(ir.long_ty(), iterations);
            let value = match start {
                Value::Varying(starts) => {
                    Value::Varying(ir.op(Op::Add, starts, emitter.spread(Value::Uniform(iteration))))
                }
                _ => Value::evenly(ir.op(Op::Add, start.first(), iteration), start.stride().unwrap_or(0)),
            };
            emitter.bind(index, value);
            emitter.lanewise([value, end], |[value, end]| ir.compare(Int::SLT, value, end))
        };
        let advance = || ir.store(iterations, ir.op(Op::Add, ir.load(ir.long_ty(), iterations), ir.long(1)));
        // Only a nest of one axis has jumps, so further axes can run after an empty body.
        if inner.is_empty() {
            self.general_loop(&test, body, &|_| advance());
        } else {
            self.general_loop(&test, &Vec::new(), &|emitter| {
                emitter.loops(&axes[1..], inner, body);
                advance();
            });
        }
    }

    pub(super) fn inlined(&mut self, body: &Block) {
        let after = self.ir.block("returned");
        self.push_exit(false, [after; 2]);
        self.block(body);
        self.ir.fall_into(after);
        self.frame.exits.pop();
    }

    /// `Break`, `Continue` or `Return`.
    pub(super) fn jump(&mut self, jump: &StmtKind) {
        let ir = self.ir;
        let exit = self.frame.exits.iter().rfind(|exit| exit.is_loop != matches!(jump, StmtKind::Return(_)));
        match (exit.map(|exit| (exit.targets[usize::from(matches!(jump, StmtKind::Continue))], exit.owned)), jump) {
            (Some((Target::ExitedLanes(variable), _)), _) => {
                return self.mark_exited(variable, ir.constant(self.mask_ty(), 1));
            }
            (Some((Target::Block(target), owned)), _) => {
                self.release_from(owned, None);
                ir.jump(target);
            }
            (None, StmtKind::Return(Some(Argument::Array(array)))) => {
                let result = self.view(array);
                let out = self.frame.result_extents.expect("the function returns an array");
                result.extents().enumerate().for_each(|(dimension, extent)| ir.store(ir.word(out, dimension), extent));
                self.release_from(0, Some(array.data));
                self.leave_function(Some(result.origin));
            }
            (None, _) => {
                let value = if let StmtKind::Return(Some(Argument::Scalar(value))) = jump {
                    Some(self.scalar(value))
                } else {
                    None
                };
                self.release_from(0, None);
                self.leave_function(value);
            }
        }
        ir.enter(ir.block("unreachable"));
    }

    pub fn leave_function(&mut self, result: Option<Val<'c>>) {
        if let Some(shadow_frame) = self.frame.shadow_frame.clone() {
            P::release(self, shadow_frame);
        }
        self.ir.finish(result);
    }

    fn release_from(&mut self, depth: usize, kept: Option<DataId>) {
        let released: Vec<_> = self.frame.owned[depth..].iter().copied().filter(|&array| Some(array) != kept).collect();
        released.into_iter().for_each(|array| P::release(self, self.array(array)));
    }
}
