//! Where the blocks of a cooperative kernel have to wait for one another.

use std::collections::{BTreeSet, HashSet};

use super::fault::has_data_dependent_control;
use crate::apt::visit::{Uses, can_fault};
use crate::apt::*;

#[derive(Clone, Default, PartialEq)]
struct Accesses {
    read: BTreeSet<DataId>,
    written: BTreeSet<DataId>,
    /// A fault has to be known before the next one, or an endless loop, can happen.
    may_fail: bool,
}

impl Accesses {
    fn add(&mut self, other: &Self) {
        self.read.extend(&other.read);
        self.written.extend(&other.written);
        self.may_fail |= other.may_fail;
    }

    fn conflict_with(&self, later: &Self) -> bool {
        !self.written.is_disjoint(&later.read)
            || !self.written.is_disjoint(&later.written)
            || !self.read.is_disjoint(&later.written)
            || self.may_fail && later.may_fail
    }

    fn swap(&mut self, first: DataId, second: DataId) {
        for arrays in [&mut self.read, &mut self.written] {
            let had = [first, second].map(|array| arrays.remove(&array));
            arrays.extend([second, first].into_iter().zip(had).filter(|&(_, had)| had).map(|(array, _)| array));
        }
    }
}

/// What may have happened since the last barrier. What the first block does alone is in order by its own barriers.
#[derive(Clone, Default, PartialEq)]
struct Pending {
    of_first_block: Accesses,
    of_all: Accesses,
}

impl Pending {
    fn add(&mut self, other: &Self) {
        self.of_first_block.add(&other.of_first_block);
        self.of_all.add(&other.of_all);
    }
}

struct Planner<'a> {
    data: &'a DataTable,
    barriers: HashSet<*const Stmt>,
}

/// The statements in `body`, outside of its launches, that need a barrier before them.
pub fn plan(body: &Block, data: &DataTable) -> HashSet<*const Stmt> {
    let mut planner = Planner { data, barriers: HashSet::new() };
    planner.block(body, &mut Pending::default(), &mut Pending::default());
    planner.barriers
}

impl Planner<'_> {
    /// Of a whole launch, or of what any other statement does before its blocks.
    fn accesses(&self, stmt: &Stmt) -> Accesses {
        let mut own = stmt.clone();
        let may_hang = stmt.as_launch().is_some_and(|(nest, _)| has_data_dependent_control(nest, self.data));
        if stmt.as_launch().is_none() {
            own.blocks_mut().into_iter().for_each(Vec::clear);
        }
        let uses = Uses::of_stmt(&own);
        let arrays = |all: BTreeSet<DataId>| all.into_iter().filter(|&own| self.data[own].is_array()).collect();
        Accesses { read: arrays(uses.read), written: arrays(uses.written), may_fail: may_hang || can_fault(&own) }
    }

    /// `jumped` gets what is pending at each jump.
    fn block(&mut self, block: &Block, pending: &mut Pending, jumped: &mut Pending) {
        for stmt in block {
            if let StmtKind::Swap(first, second) = stmt.kind {
                pending.of_first_block.swap(first, second);
                pending.of_all.swap(first, second);
                continue;
            }
            let own = self.accesses(stmt);
            let is_alone = stmt.as_launch().is_some_and(|(nest, _)| has_one_block(nest));
            if pending.of_all.conflict_with(&own) || !is_alone && pending.of_first_block.conflict_with(&own) {
                self.barriers.insert(stmt);
            }
            if self.barriers.contains(&std::ptr::from_ref(stmt)) {
                *pending = Pending::default();
            }
            if is_alone { &mut pending.of_first_block } else { &mut pending.of_all }.add(&own);
            match &stmt.kind {
                _ if stmt.as_launch().is_some() => {}
                StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) => jumped.add(&std::mem::take(pending)),
                StmtKind::Branch(cases) => self.branch(cases, pending, jumped),
                _ if stmt.repeats() => self.repeat(stmt, pending, jumped),
                StmtKind::Inlined(body) => {
                    let mut returned = Pending::default();
                    self.block(body, pending, &mut returned);
                    pending.add(&returned);
                }
                _ => {}
            }
        }
    }

    fn branch(&mut self, cases: &[BranchCase], pending: &mut Pending, jumped: &mut Pending) {
        let before = pending.clone();
        if cases.iter().any(|case| case.condition.is_none()) {
            *pending = Pending::default();
        }
        for case in cases {
            let mut after = before.clone();
            self.block(&case.body, &mut after, jumped);
            pending.add(&after);
        }
    }

    /// The test of the loop reads no array.
    fn repeat(&mut self, stmt: &Stmt, pending: &mut Pending, jumped: &mut Pending) {
        loop {
            let (at_head, mut round, mut left) = (pending.clone(), pending.clone(), Pending::default());
            for block in stmt.blocks() {
                self.block(block, &mut round, &mut left);
                round.add(&left);
            }
            pending.add(&round);
            jumped.add(&left);
            if *pending == at_head {
                return;
            }
        }
    }
}

fn has_one_block(grid: &Nest) -> bool {
    let is_one = |blocks: &Expr| blocks.as_integer() == Some(1);
    let blocks = &grid.axes[0].end;
    is_one(blocks) || matches!(blocks.kind, ExprKind::Binary(BinaryOp::Min, _)) && blocks.operands().iter().any(is_one)
}
