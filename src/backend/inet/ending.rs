//! The end of a function. Where it can, each arm of a branch goes on to that end and gives the outcome itself, so that
//! the arms need not meet again, and no second branch asks whether one of them has returned.

use super::Lowering;
use super::builder::Value;
use super::order::WaitsFor;
use super::scope::Slot;
use crate::apt::*;

/// An arm captures all that the rest of the function uses, so deeper ones would make the net grow quadratically.
const DEEPEST: usize = 8;

/// What follows a point in a function.
#[derive(Clone, Copy)]
struct Rest<'a> {
    /// The remainders of the blocks around it, innermost first.
    blocks: &'a [&'a [Stmt]],
    results: &'a [Slot],
    depth: usize,
}

/// At most how many ways lead to the end of a block, rather than to a `return`.
fn ways_through(block: &[Stmt]) -> usize {
    match block.last().map(|stmt| &stmt.kind) {
        Some(StmtKind::Return(_)) => 0,
        Some(StmtKind::Branch(cases)) => ways_past(cases),
        _ => 1,
    }
}

fn ways_past(cases: &[BranchCase]) -> usize {
    let may_skip_all = cases.iter().all(|case| case.condition.is_some());
    cases.iter().map(|case| ways_through(&case.body)).sum::<usize>() + usize::from(may_skip_all)
}

/// Whether it costs no node to repeat this in each arm.
fn only_returns(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Return(Some(Argument::Scalar(value))) => {
            matches!(&value.kind, ExprKind::Load(place) if place.whole().is_some())
                || matches!(value.kind, ExprKind::Const(_))
        }
        kind => matches!(kind, StmtKind::Return(_)),
    }
}

impl Lowering<'_> {
    /// Gives the outcome of a function.
    pub fn conclude(&mut self, body: &[Stmt], results: &[Slot]) -> Value {
        self.go_on(Rest { blocks: &[body], results, depth: 0 })
    }

    fn go_on(&mut self, rest: Rest) -> Value {
        'blocks: for (number, block) in rest.blocks.iter().enumerate() {
            for (position, stmt) in block.iter().enumerate() {
                let later = || [&[&block[position + 1..]], &rest.blocks[number + 1..]].concat();
                if let StmtKind::Branch(cases) = &stmt.kind
                    && rest.depth + cases.len() <= DEEPEST
                    && (ways_past(cases) <= 1 || later().into_iter().flatten().all(only_returns))
                {
                    self.net.move_to(stmt.span);
                    return self.last_cases(cases, Rest { blocks: &later(), ..rest });
                }
                self.stmt(stmt);
                if matches!(stmt.kind, StmtKind::Return(_)) {
                    break 'blocks;
                } else if stmt.jumps_out() {
                    later().into_iter().for_each(|block| self.block(block));
                    break 'blocks;
                }
            }
        }
        self.net.outcome(self.progress.status, &self.scope.all(rest.results))
    }

    fn last_cases(&mut self, cases: &[BranchCase], rest: Rest) -> Value {
        let Some((case, others)) = cases.split_first() else { return self.go_on(rest) };
        let (span, rest) = (self.net.span, Rest { depth: rest.depth + 1, ..rest });
        let arm = |this: &mut Self, holds: bool| {
            let outcome = match holds {
                true => this.go_on(Rest { blocks: &[&[&case.body[..]], rest.blocks].concat(), ..rest }),
                false => this.last_cases(others, rest),
            };
            this.net.span = span;
            outcome
        };
        let condition = case.condition.as_ref().map_or(Value::long(1), |condition| self.expr(condition));
        if let Some(known) = condition.bits() {
            return arm(self, known != 0);
        }
        let (switch, mut waits) = (self.net.open_switch(), WaitsFor::Nothing);
        let outcomes = [0, 1].map(|side| {
            self.net.enter(&switch, side);
            self.aside(|this| {
                let outcome = arm(this, side == 0);
                waits = waits.max(this.progress.waits);
                outcome
            })
        });
        self.net.leave(&switch);
        let condition = self.net.after(self.progress.gate(waits), condition);
        let outcome = self.net.close_switch(switch, condition, outcomes);
        if self.progress.status == Value::ZERO {
            self.pass(waits, Value::ZERO);
            return outcome;
        }
        let [own, results] = self.net.items(outcome);
        self.pass(waits, own);
        self.net.pack(&[self.progress.status, results])
    }
}
