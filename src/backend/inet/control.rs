//! Branches, jumps and loops. A loop is a definition that ends by calling itself.

use aptc_inet::DefinitionId;

use super::Lowering;
use super::builder::Value;
use super::lanes::LANES;
use super::order::{Progress, WaitsFor};
use super::scope::Slot;
use crate::apt::visit::{Uses, Visitor};
use crate::apt::*;

/// What [`Slot::Jump`] holds, in the order of how far they go.
pub const CONTINUE: Value = Value::long(1);
pub const BREAK: Value = Value::long(2);
pub const RETURN: Value = Value::long(3);

/// The slots that go into a loop, and those that come out.
pub struct Traffic {
    pub inputs: Vec<Slot>,
    pub outputs: Vec<Slot>,
}

impl Lowering<'_> {
    /// Builds something that leaves the scope and the progress as they are.
    pub fn aside(&mut self, work: impl FnOnce(&mut Self) -> Value) -> Value {
        let (mark, progress) = (self.scope.mark(), std::mem::replace(&mut self.progress, Progress::START));
        let result = work(self);
        self.scope.undo(mark);
        self.progress = progress;
        result
    }

    /// A branch at the end of a definition, with nothing left to wait for. Its arms give the outcome.
    pub fn either(
        &mut self,
        condition: Value,
        yes: impl FnOnce(&mut Self) -> Value,
        no: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if let Some(known) = condition.bits() {
            return if known != 0 { self.aside(yes) } else { self.aside(no) };
        }
        let switch = self.net.open_switch();
        self.net.enter(&switch, 0);
        let yes = self.aside(yes);
        self.net.enter(&switch, 1);
        let no = self.aside(no);
        self.net.close_switch(switch, condition, [yes, no])
    }

    /// Builds `id`, whose parameters are `numbers` values that `body` gets, and then `slots`.
    pub fn define(
        &mut self,
        id: DefinitionId,
        numbers: usize,
        slots: &[Slot],
        body: impl FnOnce(&mut Self, &[Value]) -> Value,
    ) {
        let (outer, parameters) = self.net.begin(id, numbers + slots.len());
        let result = self.aside(|this| {
            this.scope.set_all(&[Slot::Jump, Slot::Returned], &[Value::ZERO, Value::Nothing]);
            this.scope.set_all(slots, &parameters[numbers..]);
            body(this, &parameters[..numbers])
        });
        self.net.end(id, outer, result);
    }

    /// A branch after which the definition goes on, with the variables as the chosen arm leaves them. `arm` is
    /// called with `true` and with `false`.
    pub fn fork(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool) -> Value) -> Value {
        if let Some(known) = condition.bits() {
            return arm(self, known != 0);
        }
        let (switch, before) = (self.net.open_switch(), self.progress);
        let arms = [0, 1].map(|side| {
            self.net.enter(&switch, side);
            self.progress = Progress::START;
            let mark = self.scope.mark();
            let result = arm(self, side == 0);
            (result, self.progress, self.scope.undo(mark))
        });
        let slots: std::collections::BTreeSet<_> = arms.iter().flat_map(|arm| arm.2.keys().copied()).collect();
        let of_slot =
            |slot| arms.each_ref().map(|arm| arm.2.get(slot).copied().unwrap_or_else(|| self.scope.get(*slot)));
        let mut pairs = vec![arms.each_ref().map(|arm| arm.0), arms.each_ref().map(|arm| arm.1.status)];
        pairs.extend(slots.iter().map(of_slot));
        let differs = |pair: &&[Value; 2]| pair[0] != pair[1];
        let results = [0, 1].map(|side| {
            self.net.enter(&switch, side);
            self.net.pack(&pairs.iter().filter(differs).map(|pair| pair[side]).collect::<Vec<_>>())
        });
        self.net.leave(&switch);
        let waits = arms[0].1.waits.max(arms[1].1.waits);
        let condition = self.net.after(before.gate(waits), condition);
        let chosen = self.net.close_switch(switch, condition, results);
        let mut chosen = self.net.unpack(chosen, pairs.iter().filter(differs).count()).into_iter();
        let merge = |pair| if differs(&pair) { chosen.next().expect("it was packed") } else { pair[0] };
        let merged: Vec<_> = pairs.iter().map(merge).collect();
        self.scope.set_all(&slots.into_iter().collect::<Vec<_>>(), &merged[2..]);
        self.progress = before;
        self.pass(waits, merged[1]);
        merged[0]
    }

    pub fn cases(&mut self, cases: &[BranchCase]) {
        let Some((case, others)) = cases.split_first() else { return };
        let holds = case.condition.as_ref().map_or(Value::long(1), |condition| self.expr(condition));
        self.fork(holds, |this, holds| {
            if holds {
                this.block(&case.body)
            } else {
                this.cases(others)
            }
            Value::Nothing
        });
    }

    /// What follows a statement that may jump is the arm of a branch, up to the next such statement.
    pub fn block(&mut self, block: &[Stmt]) {
        for stretch in block.split_inclusive(Stmt::jumps_out) {
            let jump = self.scope.get(Slot::Jump);
            for declared in stretch.iter().filter_map(Stmt::declared).filter(|_| jump != Value::ZERO) {
                self.bind(declared, Value::Nothing, &vec![Value::Nothing; self.program.data[declared].shape.len()]);
            }
            self.fork(jump, |this, jumps| {
                if !jumps {
                    this.scope.set(Slot::Jump, Value::ZERO);
                    stretch.iter().for_each(|stmt| this.stmt(stmt));
                }
                Value::Nothing
            });
        }
    }

    /// Constants stay out, and an array comes back even if it is only read, since it is not copied.
    pub fn traffic(&self, uses: &Uses) -> Traffic {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for &data in &uses.all {
            let (rank, is_written) = (self.program.data[data].shape.len(), uses.written.contains(&data));
            inputs.extend((0..rank).map(|dimension| Slot::Extent(data, dimension)));
            if is_written || rank > 0 && uses.read.contains(&data) {
                outputs.push(Slot::Data(data));
            } else if rank == 0 {
                inputs.push(Slot::Data(data));
            }
        }
        inputs.retain(|&slot| matches!(self.scope.get(slot), Value::Wire { .. }));
        inputs.extend(&outputs);
        Traffic { inputs, outputs }
    }

    pub fn while_loop(&mut self, condition: &Condition, body: &Block, update: &[Stmt]) {
        let mut uses = Uses::of(&condition.calls);
        uses.expr(&condition.value);
        body.iter().chain(update).for_each(|stmt| uses.stmt(stmt));
        let test = |this: &mut Self| {
            this.block(&condition.calls);
            this.expr(&condition.value)
        };
        self.repeat(self.traffic(&uses), test, body, |this| this.block(update));
    }

    /// Runs the one axis of `nest` in order, from `start` to `end`.
    pub fn count(&mut self, nest: &Nest, range: [Value; 2]) {
        match self.lanes_of(nest) {
            Some(written) => {
                self.count_cells(nest, range, LANES, &Vec::new(), |this, part| this.in_lanes(nest, part, &written))
            }
            None => self.count_cells(nest, range, 1, &nest.body, |_, _| {}),
        }
    }

    /// Each round runs `body`, and then `part` on its range of at most `step` iterations.
    pub fn count_cells(
        &mut self,
        nest: &Nest,
        [start, end]: [Value; 2],
        step: i64,
        body: &Block,
        part: impl FnOnce(&mut Self, [Value; 2]),
    ) {
        let (index, bound) = (Slot::Data(nest.axes[0].index), Slot::End(nest.axes[0].index));
        let mut traffic = self.traffic(&Uses::of_iteration(nest));
        traffic.inputs.push(index);
        traffic.inputs.extend(end.bits().is_none().then_some(bound));
        self.scope.set_all(&[index, bound], &[start, end]);
        let test = |this: &mut Self| this.net.long(this.scope.get(index), BinaryOp::Lt, this.scope.get(bound));
        self.repeat(traffic, test, body, |this| {
            let (first, mut width) = (this.scope.get(index), Value::long(step));
            if step > 1 {
                // A difference that wraps is negative, and then single steps are taken.
                let left = this.net.long(this.scope.get(bound), BinaryOp::Sub, first);
                let left = this.net.long(left, BinaryOp::Max, Value::long(1));
                width = this.net.long(left, BinaryOp::Min, width);
            }
            let next = this.net.long(first, BinaryOp::Add, width);
            part(this, [first, next]);
            this.scope.set(index, next);
        });
    }

    /// The next round waits for all that it is passed, so nothing piles up behind a loop.
    fn repeat(
        &mut self,
        Traffic { inputs, mut outputs }: Traffic,
        test: impl FnOnce(&mut Self) -> Value,
        body: &Block,
        update: impl FnOnce(&mut Self),
    ) {
        if body.iter().any(Stmt::returns) {
            outputs.extend([Slot::Jump, Slot::Returned]);
        }
        let id = self.net.declare_part("loop");
        // A call has at least one operand.
        let arguments = |this: &Self| if inputs.is_empty() { vec![Value::ZERO] } else { this.scope.all(&inputs) };
        let leave = |this: &mut Self| this.net.outcome(Value::ZERO, &this.scope.all(&outputs));
        let again = |this: &mut Self| {
            this.scope.set(Slot::Jump, Value::ZERO);
            update(this);
            let arguments = arguments(this);
            this.net.try_call(this.progress.status, id, &arguments)
        };
        let round = |this: &mut Self| {
            this.block(body);
            this.settle(|this| {
                let jump = this.scope.get(Slot::Jump);
                let jump_out = |this: &mut Self| {
                    let returns = this.net.long(jump, BinaryOp::Eq, RETURN);
                    let further = this.net.select(returns, RETURN, Value::ZERO);
                    this.scope.set(Slot::Jump, further);
                    leave(this)
                };
                let leaves = this.net.long(jump, BinaryOp::Gt, CONTINUE);
                this.either(leaves, jump_out, again)
            })
        };
        self.define(id, usize::from(inputs.is_empty()), &inputs, |this, _| {
            let goes_on = test(this);
            this.settle(|this| this.either(goes_on, round, leave))
        });
        let arguments = arguments(self);
        let results = self.run(WaitsFor::All, id, &arguments, outputs.len());
        self.scope.set_all(&outputs, &results);
    }
}
