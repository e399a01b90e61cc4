//! Loops.

use super::*;
use crate::backend::sleptsov::code::{Case, Op};

impl Lowerer<'_> {
    /// Writes a loop, which `round` leaves by a jump to `after`.
    fn looping(&mut self, most_rounds: u64, after: Label, round: impl FnOnce(&mut Self)) {
        let (head, runs) = (self.builder.label(), self.frame.runs);
        self.frame.runs = runs.saturating_mul(most_rounds);
        if self.enter(head) {
            round(self);
            self.builder.jump(head);
        }
        self.frame.runs = runs;
        self.enter(after);
    }

    fn forget_assigned(&mut self, block: &Block) {
        let assigned = visit::assigned(block);
        self.flow.facts.forget(|data| assigned.contains(&data));
    }

    fn round(&mut self, body: &Block, after: Label) {
        let next = self.builder.label();
        self.frame.loops.push([after, next]);
        self.block(body);
        self.frame.loops.pop();
        self.enter(next);
    }

    pub(super) fn repeat(&mut self, Condition { calls, value }: &Condition, body: &Block, update: &Block) {
        [calls, body, update].into_iter().for_each(|block| self.forget_assigned(block));
        let [inside, after] = self.builder.labels();
        self.looping(u64::MAX, after, |this| {
            this.statements(calls);
            if this.is_writing() {
                this.condition(value, inside, after);
            }
            this.enter(inside);
            this.round(body, after);
            this.block(update);
        });
    }

    pub(super) fn nest(&mut self, nest: &Nest) {
        let mut bound = |bound: &Expr| {
            let bound = self.exact(bound);
            self.builder.hold(&bound)
        };
        let bounds: Vec<_> = nest.axes.iter().map(|axis| [bound(&axis.start), bound(&axis.end)]).collect();
        self.axes(&nest.axes, &bounds, &nest.body);
    }

    fn axes(&mut self, axes: &[Axis], bounds: &[[Sum; 2]], body: &Block) {
        let after = self.builder.label();
        let round = |this: &mut Self, index: Sum| {
            this.flow.facts.forget(|data| data == axes[0].index);
            let index = Value::Number(index);
            this.name(axes[0].index, &index);
            this.values.insert(axes[0].index, index);
            if axes.len() == 1 { this.round(body, after) } else { this.axes(&axes[1..], &bounds[1..], body) }
        };
        let [start, end] = &bounds[0];
        if self.should_unroll(axes, bounds, body) {
            (start.constant..end.constant).for_each(|index| round(self, index.into()));
            self.enter(after);
        } else {
            self.forget_assigned(body);
            self.count(start, end, after, round);
        }
    }

    /// Runs `round` for each number from 0 up to `count`. It assigns to no variable.
    pub(super) fn for_each(&mut self, count: &Sum, unrolled: bool, mut round: impl FnMut(&mut Self, Sum)) {
        match count.as_constant().filter(|&count| unrolled || count <= 1) {
            Some(count) => (0..count).for_each(|position| round(self, position.into())),
            None => {
                let after = self.builder.label();
                self.count(&Sum::default(), count, after, round);
            }
        }
    }

    /// The bounds do not change. What `round` computes from its index is not used after it.
    fn count(&mut self, start: &Sum, end: &Sum, after: Label, round: impl FnOnce(&mut Self, Sum)) {
        let (rounds, indices) = (end.minus(start), (start.range.0, end.range.1 - 1));
        if rounds.range.1 <= 0 {
            self.enter(after);
            return;
        }
        if rounds.range.1 > MOST.into() {
            let index = self.builder.variable_with(Role::Temporary, (indices.0, start.range.1.max(end.range.1)), start);
            return self.looping(u64::MAX, after, |this| {
                this.require(&index.value(), BinaryOp::Lt, end, after);
                round(this, index.value().within(indices));
                this.builder.store(&index, &index.value().within(indices).offset(1));
            });
        }
        // The test and the step of a counter in one place are both part of the firing that starts a round.
        let left = rounds.as_constant().is_none().then(|| {
            let natural = self.builder.extremum(BinaryOp::Max, &rounds, &Sum::default());
            let plain = self.builder.plain(&natural);
            self.builder.gather(&plain)
        });
        let (counter, inside) = (self.builder.temporary(), self.builder.label());
        let done = Sum::register(counter, rounds.range.1 as u64);
        self.looping(rounds.range.1 as u64, after, |this| {
            match left {
                Some(left) => {
                    this.lead_to(after, this.flow.facts.clone());
                    this.builder.end(End::Branch(vec![Case::when(vec![(left, 1)], inside), Case::otherwise(after)]));
                    this.builder.enter(inside);
                    this.builder.emit(Op::Offset(left, -1));
                }
                None => this.require(&done, BinaryOp::Lt, &rounds, after),
            }
            round(this, start.plus(&done.at_most(rounds.range.1 - 1)).within(indices));
            this.builder.emit(Op::Offset(counter, 1));
        });
    }
}
