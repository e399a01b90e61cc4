//! Replaces each nest that `place` has marked by launches, in the form that suits it.

use super::builder::Builder;
use super::sharing::{self, Sharing};
use crate::analysis::Footprint;
use crate::apt::visit::{Rewriter, Substitution, each_stmt_mut};
use crate::apt::*;
use crate::passes::Unit;

pub fn run(block: &mut Block, unit: &mut Unit) {
    for mut stmt in std::mem::take(block) {
        let span = stmt.span;
        open_sweep(&mut stmt);
        match stmt.kind {
            StmtKind::Nest(nest) if is_marked(&nest) => {
                Builder { unit, span, origins: nest.origins.clone() }.lower(*nest, block)
            }
            _ => {
                stmt.blocks_mut().into_iter().for_each(|inner| run(inner, unit));
                block.push(stmt);
            }
        }
    }
}

pub fn is_marked(nest: &Nest) -> bool {
    nest.schedule.threads == Threads::ByWork
}

pub fn open_sweep(stmt: &mut Stmt) {
    if let StmtKind::Sweep(sweep) = &stmt.kind {
        *stmt = Stmt::nest(sweep.clone().into_loop(stmt.span), stmt.span);
    }
}

impl Builder<'_, '_> {
    pub fn lower(&mut self, mut nest: Nest, out: &mut Block) {
        nest.schedule = Schedule::default();
        each_stmt_mut(&mut nest.body, &mut open_sweep);
        let footprint = Footprint::of(&nest);
        let is_overwritten = |&array: &DataId| footprint.overwrites(&nest, array, self.unit.data);
        // A kernel that gives up on a recursion has not written every cell.
        let calls = nest.body.iter().any(|stmt| stmt.any(&|stmt| stmt.callee().is_some()));
        let overwritten = footprint.uses.written.iter().copied().filter(|array| !calls && is_overwritten(array));
        nest.overwritten = overwritten.collect();
        self.fix_bounds(&mut nest, out);
        if nest.order == Order::Scan {
            return self.scan(nest, out);
        }
        let mut results = Vec::new();
        for accumulator in sharing::accumulators(&nest, self.unit.data) {
            if accumulator.sharing == Sharing::Reduction(accumulator.data.into()) {
                let Data { name, element, .. } = self.unit.data[accumulator.data].clone();
                let cell = self.array(&name, element, vec![self.long(1)], Some(self.load(accumulator.data)), out);
                let cell = cell.at([self.long(0)]);
                Substitution::renaming(accumulator.data, cell.clone()).block(&mut nest.body);
                results.push(Stmt::assign(accumulator.data, self.load(cell)));
            }
        }
        out.extend(self.in_stencil_tiles(&nest).unwrap_or_else(|| self.by_rows(&nest)));
        out.append(&mut results);
    }
}

/// Tells a launch which arrays the nest that it runs overwrites.
pub fn overwriting(mut launch: Stmt, nest: &Nest) -> Stmt {
    if let StmtKind::Nest(grid) = &mut launch.kind {
        grid.overwritten.clone_from(&nest.overwritten);
    }
    launch
}
