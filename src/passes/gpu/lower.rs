//! Replaces each nest that `place` has marked by launches, in the form that suits it.

use std::collections::BTreeSet;

use super::builder::*;
use super::flat::Worker;
use super::small_updates::{is_small_update, long_axes};
use crate::analysis::{Facts, FlowRewriter, Footprint, accumulations};
use crate::apt::visit::{Rewriter, Substitution, Uses, each_stmt, each_stmt_mut};
use crate::apt::*;
use crate::passes::Unit;

/// In one launch.
const MOST_UPDATES: usize = 12;

pub fn run(body: &mut Block, unit: &mut Unit) {
    let mut shared = BTreeSet::new();
    each_stmt(body, &mut |stmt| {
        if is_for_device(stmt) {
            shared.extend(Uses::of_stmt(stmt).arrays(unit.data));
        }
    });
    let later = unit.function.parameters.iter().copied().collect();
    Lowering { unit, facts: Facts::unguarded(), shared, rank_of_steps: None, later }.block(body);
}

struct Lowering<'a, 'u> {
    unit: &'a mut Unit<'u>,
    facts: Facts,
    /// The arrays that the function's kernels use.
    shared: BTreeSet<DataId>,
    /// If the innermost loop around has launches, the most long axes that one of them has.
    rank_of_steps: Option<usize>,
    /// If the current statement holds a sweep, what may be read after it.
    later: BTreeSet<DataId>,
}

impl FlowRewriter for Lowering<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Lowering<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        let mut rest = std::collections::VecDeque::from(std::mem::take(block));
        while let Some(stmt) = rest.pop_front() {
            let (optimise, data, span) = (self.unit.options.optimise, &*self.unit.data, stmt.span);
            let rank = self.rank_of_steps.filter(|_| optimise);
            let is_update = |stmt: &&Stmt| rank.is_some_and(|rank| is_small_update(stmt, rank, &self.shared, data));
            if is_update(&&stmt) {
                let more = rest.iter().take(MOST_UPDATES - 1).take_while(is_update).count();
                let updates: Block = [stmt].into_iter().chain(rest.drain(..more)).collect();
                updates.iter().for_each(|update| self.facts.skip(update));
                block.extend(self.builder(&updates, span).small_updates(updates));
            } else if let Some(nest) = stmt.as_nest().filter(|nest| is_marked(nest)) {
                self.builder(std::slice::from_ref(&stmt), span).lower(nest.clone(), block);
                self.facts.skip(&stmt);
            } else if stmt.as_launch().is_some() {
                self.facts.skip(&stmt);
                block.push(stmt);
            } else {
                let outer = stmt.any(&|own| matches!(own.kind, StmtKind::Sweep(_))).then(|| self.later.clone());
                if outer.is_some() {
                    self.later.extend(Uses::of(rest.make_contiguous()).read);
                }
                self.on_host(stmt, block);
                self.later = outer.unwrap_or(std::mem::take(&mut self.later));
            }
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

impl<'u> Lowering<'_, 'u> {
    /// For launches that stand for the marked nests in `stmts`.
    fn builder(&mut self, stmts: &[Stmt], span: crate::source::Span) -> Builder<'_, 'u> {
        let mut origins = Vec::new();
        each_stmt(stmts, &mut |stmt| {
            origins
                .extend(stmt.as_nest().filter(|nest| is_marked(nest)).into_iter().flat_map(|nest| nest.origins.clone()))
        });
        Builder { unit: self.unit, facts: &mut self.facts, span, origins }
    }

    /// A statement that the host runs, with launches inside.
    fn on_host(&mut self, mut stmt: Stmt, out: &mut Block) {
        if let Some(nest) = with_steps_inside(&stmt) {
            let mut builder = self.builder(std::slice::from_ref(&stmt), stmt.span);
            builder.remark("each point goes through all steps of its loop by itself");
            builder.lower(nest, out);
            return self.facts.skip(&stmt);
        } else if let StmtKind::Sweep(sweep) = &mut stmt.kind {
            let later = self.later.clone();
            let mut builder = self.builder(&sweep.stages, stmt.span);
            match builder.plan_time_tiles(sweep) {
                Ok(plan) => sweep.time = builder.time_tiles(&plan, &later, out),
                Err(reason) => builder.remark(format!("its steps are not tiled in time, because {reason}")),
            }
            if sweep.time.start == sweep.time.end {
                return self.facts.skip(&stmt);
            }
        } else if stmt.repeats() && stmt.any(&|own| matches!(own.kind, StmtKind::Sweep(_))) {
            self.later.extend(stmt.blocks().into_iter().flat_map(|inner| Uses::of(inner).read));
        }
        open_sweep(&mut stmt);
        let outer = self.rank_of_steps;
        if stmt.repeats() && !stmt.is_loop_over_parts() {
            self.rank_of_steps = None;
            each_stmt(std::slice::from_ref(&stmt), &mut |inner| {
                let rank = inner.as_nest().filter(|_| is_for_device(inner)).map(long_axes);
                self.rank_of_steps = self.rank_of_steps.max(rank);
            });
        }
        self.flow_stmt(&mut stmt);
        self.rank_of_steps = outer;
        out.push(stmt);
    }
}

/// A sweep of one stage, whose points need nothing of one another, as a nest around its loop.
fn with_steps_inside(stmt: &Stmt) -> Option<Nest> {
    let StmtKind::Sweep(sweep) = &stmt.kind else { return None };
    let [stage] = &sweep.stages[..] else { return None };
    let nest = stage.as_nest().filter(|nest| is_marked(nest) && !stage.calls())?;
    let steps = Nest::new(vec![sweep.time.clone()], nest.body.clone(), Order::Loop, Vec::new());
    let are_apart = sweep.swaps.is_empty() && sweep.interior.is_none() && sweep.reach.iter().all(|&own| own == Some(0));
    let has_fixed_steps = Uses::of_stmt(stmt).has_fixed_bounds(&sweep.time);
    (are_apart && has_fixed_steps).then(|| Nest { body: vec![Stmt::nest(steps, stmt.span)], ..nest.clone() })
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
        if nest.order == Order::Scan {
            nest.fix_bounds(self.unit.data, out);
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
        let is_wavefront = nest.plan.take().is_some();
        let may_split = self.unit.options.optimise && !is_wavefront;
        let interior = may_split.then(|| self.interior(&nest, out)).flatten();
        nest.fix_bounds(self.unit.data, out);
        let mut kernels =
            if is_wavefront { Some(self.flat(&nest, Worker::Block)) } else { self.with_exact_bins(&nest) };
        if may_split && kernels.is_none() {
            kernels = (self.as_stencil(&nest, interior.as_ref()))
                .or_else(|| self.as_transpose(&nest))
                .or_else(|| self.as_columns(&nest));
        }
        out.extend(kernels.unwrap_or_else(|| {
            let nest = self.choosing_interior(&nest, interior.as_ref());
            self.by_rows(&nest)
        }));
        out.append(&mut results);
    }
}
