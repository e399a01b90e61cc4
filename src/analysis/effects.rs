//! What statements do besides computing values.

use std::ops::BitOr;

use crate::apt::visit::can_fault;
use crate::apt::*;

pub struct Effects {
    /// For each function.
    visible: Vec<bool>,
    failures: Vec<Failures>,
}

/// The ways in which a statement may not get to its end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Failures {
    pub may_fault: bool,
    pub may_hang: bool,
}

impl Failures {
    fn of(stmt: &Stmt) -> Self {
        let is_uncounted = |stmt: &Stmt| matches!(stmt.kind, StmtKind::WhileLoop { .. } | StmtKind::ForLoop { .. });
        Self { may_fault: can_fault(stmt), may_hang: stmt.any(&is_uncounted) }
    }

    pub fn are_possible(self) -> bool {
        self.may_fault || self.may_hang
    }

    /// Whether it shows which of two statements runs first.
    pub fn conflict_with(self, other: Self) -> bool {
        self.may_fault && other.are_possible() || self.may_hang && other.may_fault
    }
}

impl BitOr for Failures {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { may_fault: self.may_fault || other.may_fault, may_hang: self.may_hang || other.may_hang }
    }
}

impl Effects {
    pub fn new(program: &Program) -> Self {
        let graph = CallGraph::new(program);
        let own = |id: FunctionId| program[id].body.iter().map(Failures::of).fold(Failures::default(), BitOr::bitor);
        Self {
            visible: graph.reaches(program, Stmt::needs_host),
            failures: graph.summarise(own, |own, other| *own = *own | *other),
        }
    }

    /// Whether it does input or output, reads a clock or needs the host in another way.
    pub fn is_visible(&self, stmt: &Stmt) -> bool {
        stmt.any(&|stmt| stmt.needs_host() || stmt.callee().is_some_and(|callee| self.visible[callee.0 as usize]))
    }

    pub fn failures(&self, stmt: &Stmt) -> Failures {
        let mut failures = Failures::of(stmt);
        visit::each_stmt(std::slice::from_ref(stmt), &mut |inner| {
            failures = inner.callee().map_or(failures, |callee| failures | self.failures[callee.0 as usize]);
        });
        failures
    }

    /// Whether all that it does is to write variables.
    pub fn is_pure(&self, stmt: &Stmt) -> bool {
        !(self.is_visible(stmt) || stmt.jumps_out() || self.failures(stmt).are_possible())
    }
}
