//! Walks through a function that keep [`Facts`] up to date: [`FlowVisitor`] to read it, [`FlowRewriter`] to change it.

use super::{Affine, Facts, Interval, Symbol};
use crate::apt::visit::{Access, Rewriter, Visitor, assigned};
use crate::apt::*;

impl Facts {
    /// Goes past a statement that declares nothing, without a look inside.
    pub fn skip(&mut self, stmt: &Stmt) {
        self.forget(assigned(std::slice::from_ref(stmt)));
    }

    /// The value of a condition, if guards count.
    fn guard(&mut self, condition: &Expr) -> Option<Affine> {
        self.uses_guards.then(|| self.value(condition).form)
    }

    fn assume_guard(&mut self, guard: &Option<Affine>, holds: bool) {
        guard.iter().for_each(|guard| self.assume(guard, holds));
    }
}

fn ends_in_jump(block: &Block) -> bool {
    block.last().is_some_and(|last| matches!(last.kind, StmtKind::Break | StmtKind::Continue | StmtKind::Return(_)))
}

macro_rules! flow {
    ($name:ident, $base:ident, $as_ref:ident, $($mut:tt)?) => {
        /// Call `flow_stmt` and `flow_expr` in place of `walk_stmt` and `walk_expr`.
        pub trait $name: $base {
            fn facts(&mut self) -> &mut Facts;

            /// The body of a nest, whose indices have these symbols, first values and last values.
            fn nest_body(&mut self, body: &$($mut)? Block, _ranges: Vec<(Symbol, [Affine; 2])>) {
                self.block(body);
            }

            /// An operand that is evaluated only if it is chosen.
            fn arm(&mut self, arm: &$($mut)? Expr) {
                self.expr(arm);
            }

            fn flow_expr(&mut self, expr: &$($mut)? Expr) {
                let ExprKind::Select(operands) = &$($mut)? expr.kind else {
                    self.walk_expr(expr);
                    if let ExprKind::Check(check, operands) = &expr.kind {
                        self.facts().note_check(*check, operands);
                    }
                    return;
                };
                let [condition, yes, no] = &$($mut)? **operands;
                self.expr(condition);
                let is_plain = |arm: &Expr| arm.operands().is_empty();
                let guard = if is_plain(yes) && is_plain(no) { None } else { self.facts().guard(condition) };
                for (arm, holds) in [(yes, true), (no, false)] {
                    let mark = self.facts().mark();
                    self.facts().assume_guard(&guard, holds);
                    self.arm(arm);
                    self.facts().rewind(mark);
                }
            }

            fn flow_stmt(&mut self, stmt: &$($mut)? Stmt) {
                if stmt.blocks().is_empty() {
                    self.walk_stmt(stmt);
                    return self.facts().execute(stmt);
                }
                let (changed, mark) = (assigned(std::slice::from_ref(stmt)), self.facts().mark());
                let changed = || changed.iter().copied();
                // The conditions of the first cases, if each of those ends in a jump.
                let mut failed = Vec::new();
                match &$($mut)? stmt.kind {
                    StmtKind::Branch(cases) => {
                        for (position, BranchCase { condition, body }) in cases.into_iter().enumerate() {
                            let guard = condition.$as_ref().and_then(|condition| self.test(condition));
                            let mark = self.facts().mark();
                            self.facts().assume_guard(&guard, true);
                            self.block(body);
                            self.facts().rewind(mark);
                            self.facts().assume_guard(&guard, false);
                            failed.extend((failed.len() == position && ends_in_jump(body)).then_some(guard));
                        }
                    }
                    StmtKind::ForLoop { init, condition, update, body } => {
                        self.block(init);
                        self.round(condition, body, changed());
                        self.facts().forget(changed());
                        self.block(update);
                    }
                    StmtKind::WhileLoop { condition, body } => self.round(condition, body, changed()),
                    StmtKind::ForEachLoop { counter, array, body } => {
                        self.place(array, Access::Read);
                        self.facts().pass_checks();
                        self.facts().enter_loop(*counter, Interval::EXTENT);
                        self.facts().forget(changed());
                        self.block(body);
                    }
                    StmtKind::Nest(nest) => {
                        let Nest { axes, body, order, .. } = &$($mut)? **nest;
                        self.counted(axes, *order, body, changed());
                    }
                    StmtKind::Sweep(sweep) => {
                        let Sweep { time, stages, swaps, interior, .. } = &$($mut)? **sweep;
                        interior.into_iter().flatten().for_each(|bound| self.expr(bound));
                        self.counted(flow!(@one time $($mut)?), Order::Loop, stages, changed());
                        swaps.into_iter().flatten().for_each(|array| self.data(array, Some(Access::Update)));
                    }
                    _ => self.walk_stmt(stmt),
                }
                self.facts().rewind(mark);
                self.facts().forget(changed());
                failed.iter().for_each(|guard| self.facts().assume_guard(guard, false));
            }

            fn test(&mut self, condition: &$($mut)? Expr) -> Option<Affine> {
                self.expr(condition);
                self.facts().pass_checks();
                self.facts().guard(condition)
            }

            /// Any one round of a loop that is not counted.
            fn round(
                &mut self,
                condition: &$($mut)? Condition,
                body: &$($mut)? Block,
                changed: impl Iterator<Item = DataId>,
            ) {
                self.facts().level += 1;
                self.facts().forget(changed);
                self.block(&$($mut)? condition.calls);
                let guard = self.test(&$($mut)? condition.value);
                self.facts().assume_guard(&guard, true);
                let mark = self.facts().mark();
                self.block(body);
                self.facts().rewind(mark);
            }

            fn counted(
                &mut self,
                axes: &$($mut)? [Axis],
                order: Order,
                body: &$($mut)? Block,
                changed: impl Iterator<Item = DataId>,
            ) {
                for axis in &$($mut)? *axes {
                    self.axis(axis);
                }
                self.facts().pass_checks();
                let ranges = self.facts().enter_nest(axes, order);
                self.facts().forget(changed);
                self.nest_body(body, ranges);
            }
        }
    };
    (@one $item:ident) => { std::slice::from_ref($item) };
    (@one $item:ident mut) => { std::slice::from_mut($item) };
}

flow!(FlowVisitor, Visitor, as_ref,);
flow!(FlowRewriter, Rewriter, as_mut, mut);
