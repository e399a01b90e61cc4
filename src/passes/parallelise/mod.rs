//! Finds out for each pattern whether its iterations may run in any order, and makes reductions, histograms and
//! scans explicit. A pattern for which that is not proven runs in order, like in the interpreter.
//!
//! Outer nests come first, so that an update which they share is a `Combine` before an inner nest looks at it.

mod axes;
mod cells;
mod conflicts;
mod loops;
mod scatter;
mod selections;
mod updates;
mod versions;

use std::collections::BTreeSet;

use super::{Unit, fallback};
use crate::analysis::{Accumulation, Facts, FlowRewriter, Footprint, accumulations_in, running_value};
use crate::apt::visit::{Access, Rewriter};
use crate::apt::*;
use crate::source::Span;

/// A nest with the statements that prepare it and finish it.
#[derive(Clone)]
struct Framed {
    before: Block,
    nest: Nest,
    after: Block,
    span: Span,
    /// If it runs in order, the accesses that are to blame.
    conflict: Option<String>,
}

impl Framed {
    fn new(nest: Nest, span: Span) -> Self {
        Self { before: Vec::new(), nest, after: Vec::new(), span, conflict: None }
    }

    fn into_block(self) -> Block {
        [self.before, vec![Stmt::nest(self.nest, self.span)], self.after].concat()
    }
}

struct Paralleliser<'a, 'u> {
    unit: &'a mut Unit<'u>,
    facts: Facts,
    /// For each parallel nest around, the arrays in which more than the indices keeps its iterations apart.
    around: Vec<BTreeSet<DataId>>,
    /// Whether this is in a version for rare cases, whose loops are left alone.
    is_rare: bool,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    Paralleliser { unit, facts: Facts::guarded(), around: Vec::new(), is_rare: false }.block(body);
}

impl FlowRewriter for Paralleliser<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Paralleliser<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        for stmt in std::mem::take(block) {
            let is_new = stmt.as_nest().is_some_and(|nest| nest.order == Order::Sequential(Obstacle::Unexamined));
            let examined = if is_new { self.examine(stmt) } else { self.examine_loop(&stmt).unwrap_or(vec![stmt]) };
            for mut stmt in examined {
                self.stmt(&mut stmt);
                block.push(stmt);
            }
        }
    }

    fn stmt(&mut self, stmt: &mut Stmt) {
        let (depth, was_rare) = (self.around.len(), self.is_rare);
        self.is_rare |=
            stmt.as_nest().is_some_and(|nest| matches!(nest.order, Order::Sequential(_)) && nest.origins.is_empty());
        if let Some(nest) = stmt.as_nest().filter(|nest| nest.is_parallel()) {
            if !nest.body.iter().any(|inner| inner.any(&Stmt::repeats)) {
                return self.facts.skip(stmt);
            }
            let footprint = Footprint::within(&mut self.facts, nest);
            let is_entangled = |&array: &DataId| !footprint.is_partitioned_by(array, usize::MAX);
            self.around.push(footprint.uses.written.iter().copied().filter(is_entangled).collect());
        }
        self.flow_stmt(stmt);
        self.around.truncate(depth);
        self.is_rare = was_rare;
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

impl Paralleliser<'_, '_> {
    fn examine(&mut self, stmt: Stmt) -> Block {
        let (is_visible, span) = (self.unit.effects.is_visible(&stmt), stmt.span);
        let StmtKind::Nest(nest) = stmt.kind else { unreachable!("the caller has looked") };
        let mut plain = self.classify(Framed::new(*nest, span));
        if is_visible {
            plain.nest.order = Order::Sequential(Obstacle::Effects);
        }
        if is_visible || !self.unit.options.machine.regroups() {
            return plain.into_block();
        }
        let promoted = self.promote(&plain);
        if promoted.is_some() || plain.nest.is_parallel() {
            return promoted.unwrap_or(plain).into_block();
        }
        let elects = self.around.is_empty() && plain.nest.order == Order::Sequential(Obstacle::Collision);
        let collisions = if elects { self.collisions(&plain.nest) } else { Vec::new() };
        self.version(&plain)
            .or_else(|| scatter::elect_writers(&plain, &collisions, self.unit))
            .or_else(|| self.some_axes(&plain))
            .unwrap_or_else(|| {
                plain.conflict.iter().for_each(|conflict| self.unit.remark(&plain.nest, conflict));
                plain.into_block()
            })
    }

    /// Makes `Combine`s of the shared updates, and gives the nest its order.
    fn classify(&mut self, mut framed: Framed) -> Framed {
        let footprint = Footprint::within(&mut self.facts, &framed.nest);
        let is_shared = |&data: &DataId| !self.unit.data[data].is_array() || footprint.is_carried(data);
        let mut shared: BTreeSet<_> = footprint.uses.written.iter().copied().filter(is_shared).collect();
        if shared.is_empty() {
            framed.nest.order = Order::Independent;
            return framed;
        }
        let is_strict = updates::declare(&mut framed.nest, &shared, self.unit);
        let (original, mut order) = (framed.clone(), Order::Independent);
        if self.unit.options.machine.regroups() {
            selections::declare(&mut framed, self.unit.data);
        }
        let data = &*self.unit.data;
        for Accumulation { targets, is_read, .. } in accumulations_in(&framed.nest.body, &framed.nest.indices(), data) {
            if !is_read || running_value(&framed.nest, data).is_some() {
                order = if is_read { Order::Scan } else { order };
                targets.iter().for_each(|target| _ = shared.remove(&target.data));
            }
        }
        let is_read = |&array: &DataId| footprint.to(array).any(|own| own.access != Access::Write);
        let obstacle = match shared.first() {
            None => None,
            Some(_) if is_strict => Some(Obstacle::StrictFp),
            Some(_) if shared.iter().any(|&own| !data[own].is_array()) => Some(Obstacle::Fold),
            Some(_) if shared.iter().any(is_read) => Some(Obstacle::ReadsOtherCells),
            Some(_) => Some(Obstacle::Collision),
        };
        let mut framed = if obstacle.is_some() { original } else { framed };
        framed.conflict = conflicts::describe(&framed.nest, &footprint, &shared, self.unit);
        framed.nest.order = obstacle.map_or(order, Order::Sequential);
        framed
    }

    /// The nest with variables for the cells that all iterations use, if it is then parallel.
    fn promote(&mut self, plain: &Framed) -> Option<Framed> {
        let is_private = |array: DataId| self.around.iter().all(|entangled| !entangled.contains(&array));
        let promoted = cells::promote(plain, is_private, self.unit.data)?;
        Some(self.classify(promoted)).filter(|promoted| promoted.nest.is_parallel())
    }

    /// A parallel version for the sizes at which nothing overflows, beside the nest as it is.
    fn version(&mut self, plain: &Framed) -> Option<Block> {
        let (mut out, data) = (Vec::new(), &mut *self.unit.data);
        let (condition, nest) = versions::specialise(&plain.nest, plain.span, data, &mut out)?;
        let special = self.classify(Framed::new(nest, plain.span));
        let special = self.promote(&special).or_else(|| Some(special).filter(|own| own.nest.is_parallel()))?;
        let general = fallback(&plain.nest, plain.span, self.unit.data);
        self.unit.remark(&special.nest, "has a second version, in order, for sizes at which a subscript overflows");
        out.push(Stmt::branch(condition, special.into_block(), general));
        Some(out)
    }

    /// The arrays in which plain stores of different iterations may meet.
    fn collisions(&mut self, nest: &Nest) -> Vec<DataId> {
        let footprint = Footprint::within(&mut self.facts, nest);
        let collides = |&array: &DataId| footprint.to(array).all(|own| !own.combines) && footprint.is_carried(array);
        footprint.arrays().filter(collides).collect()
    }
}
