//! Replaces each nest that `place` has marked by launches, in the form that suits it.

use std::collections::BTreeSet;

use super::builder::*;
use super::one_block::{has_marked_nest, is_small_update, origins};
use crate::analysis::{Footprint, accumulations};
use crate::apt::visit::{Rewriter, Substitution, Uses, each_stmt, each_stmt_mut};
use crate::apt::*;
use crate::passes::Unit;

/// In one launch.
const MOST_UPDATES: usize = 8;

pub fn run(body: &mut Block, unit: &mut Unit) {
    let mut shared = BTreeSet::new();
    each_stmt(body, &mut |stmt| {
        if is_for_device(stmt) {
            shared.extend(Uses::of_stmt(stmt).arrays(unit.data));
        }
    });
    Lowering { shared: &shared, between_launches: false }.block(body, unit);
}

#[derive(Clone, Copy)]
struct Lowering<'a> {
    /// The arrays that the function's kernels use.
    shared: &'a BTreeSet<DataId>,
    /// The innermost loop around has launches.
    between_launches: bool,
}

impl Lowering<'_> {
    fn block(self, block: &mut Block, unit: &mut Unit) {
        let mut rest = std::mem::take(block).into_iter().peekable();
        while let Some(stmt) = rest.next() {
            let (optimise, data) = (unit.options.optimise, &*unit.data);
            let is_update = |stmt: &Stmt| optimise && self.between_launches && is_small_update(stmt, self.shared, data);
            if is_update(&stmt) {
                let (span, more) = (stmt.span, std::iter::from_fn(|| rest.next_if(is_update)).take(MOST_UPDATES - 1));
                let updates = [stmt].into_iter().chain(more).collect();
                block.push(Builder { unit, span, origins: Vec::new() }.small_updates(updates));
                continue;
            }
            let mut builder = Builder { unit, span: stmt.span, origins: origins(&stmt) };
            match stmt.kind {
                StmtKind::Nest(nest) if is_marked(&nest) => builder.lower(*nest, block),
                _ if optimise && stmt.repeats() && has_marked_nest(&stmt) => {
                    let is_narrow = builder.is_narrow(&stmt).unwrap_or(Expr::boolean(false, stmt.span));
                    block.extend(builder.choose_form(
                        is_narrow,
                        |b| b.in_one_block(&stmt),
                        |b| self.on_host(stmt.clone(), b),
                    ));
                }
                _ => block.extend(self.on_host(stmt, &mut builder)),
            }
        }
    }

    /// A statement that the host runs, with launches inside.
    fn on_host(mut self, mut stmt: Stmt, builder: &mut Builder) -> Block {
        let mut out = Vec::new();
        if let StmtKind::Sweep(sweep) = &mut stmt.kind {
            match builder.plan_time_tiles(sweep) {
                Ok(plan) => sweep.time.start = builder.time_tiles(&plan, &mut out),
                Err(reason) => builder.remark(format!("a launch for each step of its loop, because {reason}")),
            }
        }
        open_sweep(&mut stmt);
        if stmt.repeats() {
            self.between_launches = stmt.blocks().into_iter().flatten().any(|inner| inner.any(&is_for_device));
        }
        stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner, builder.unit));
        out.push(stmt);
        out
    }
}

fn is_for_device(stmt: &Stmt) -> bool {
    stmt.as_launch().is_some() || stmt.as_nest().is_some_and(is_marked)
}

impl Builder<'_, '_> {
    pub fn find_overwritten(&self, nest: &mut Nest) {
        let footprint = Footprint::of(nest);
        let is_overwritten = |&array: &DataId| footprint.overwrites(array, self.unit.data);
        // A kernel that gives up on a recursion has not written every cell.
        let calls = nest.body.iter().any(Stmt::calls);
        let overwritten = footprint.arrays().filter(|array| !calls && is_overwritten(array));
        nest.overwritten = overwritten.collect();
    }

    pub fn lower(&mut self, mut nest: Nest, out: &mut Block) {
        nest.schedule = Schedule::default();
        each_stmt_mut(&mut nest.body, &mut open_sweep);
        self.find_overwritten(&mut nest);
        nest.fix_bounds(self.unit.data, out);
        if nest.order == Order::Scan {
            return self.scan(nest, out);
        }
        let mut results = Vec::new();
        for target in accumulations(&nest, self.unit.data)
            .into_iter()
            .filter(|own| own.is_in_variables())
            .flat_map(|own| own.targets)
        {
            let cell = self.cell(&self.unit.data[target.data].name.clone(), self.load(target.data), out);
            Substitution::renaming(target.data, cell.clone()).block(&mut nest.body);
            results.push(Stmt::assign(target, self.load(cell)));
        }
        let tiled = self.unit.options.optimise.then(|| self.as_stencil(&nest).or_else(|| self.as_product(&nest)));
        out.extend(tiled.flatten().unwrap_or_else(|| self.by_rows(&nest)));
        out.append(&mut results);
    }
}
