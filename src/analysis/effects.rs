//! What statements do besides computing values.

use crate::apt::visit::can_fault;
use crate::apt::*;

pub struct Effects {
    /// For each function.
    visible: Vec<bool>,
    may_not_finish: Vec<bool>,
}

fn is_visible(stmt: &Stmt) -> bool {
    matches!(
        stmt.kind,
        StmtKind::Print { .. }
            | StmtKind::Read { .. }
            | StmtKind::Declare { init: Init::File(_), .. }
            | StmtKind::Call(Call { callee: Callee::Service(_), .. })
    )
}

fn may_run_for_ever(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::WhileLoop { .. } | StmtKind::ForLoop { .. })
}

impl Effects {
    pub fn new(program: &Program) -> Self {
        let graph = CallGraph::new(program);
        let own = |id: FunctionId| program[id].body.iter().any(|stmt| can_fault(stmt) || stmt.any(&may_run_for_ever));
        Self {
            visible: graph.reaches(program, is_visible),
            may_not_finish: graph.summarise(own, |own, other| *own |= other),
        }
    }

    /// Whether it does input or output, reads a clock or needs the host in another way.
    pub fn is_visible(&self, stmt: &Stmt) -> bool {
        stmt.any(&|stmt| is_visible(stmt) || stmt.callee().is_some_and(|callee| self.visible[callee.0 as usize]))
    }

    /// Whether all that it does is to write variables.
    pub fn is_pure(&self, stmt: &Stmt) -> bool {
        let may_not_finish = |stmt: &Stmt| {
            may_run_for_ever(stmt) || stmt.callee().is_some_and(|callee| self.may_not_finish[callee.0 as usize])
        };
        !(self.is_visible(stmt) || can_fault(stmt) || stmt.jumps_out() || stmt.any(&may_not_finish))
    }
}
