//! Loops that step arrays through time. Their copies become swaps, and if each step only looks at near neighbours,
//! the loop becomes a [`Sweep`], which back ends can run tile by tile.

mod carries;
mod contents;
mod control;
mod skew;
pub mod snapshots;
mod stages;
mod written_boxes;

use std::collections::{BTreeMap, BTreeSet};

use self::carries::{Carries, Surroundings, copy};
use self::contents::Contents;
use self::control::Counted;
use self::stages::{Stage, Step};
use super::Unit;
use super::storage::{entry_test, loop_body};
use crate::analysis::{Facts, FlowRewriter, Footprint};
use crate::apt::visit::{Access, EachPlace, Rewriter, Substitution, Uses, Visitor};
use crate::apt::*;
use crate::machine::{Choice, Machine};
use crate::source::Span;

/// Fewer points stay in the cache anyway.
const FEWEST_POINTS: i64 = 1 << 12;

/// Why a loop is not tiled in time.
#[derive(Clone, Copy, PartialEq)]
enum Refusal {
    Small,
    Effects,
    Convergence,
    Reduction,
    Statement,
    Domains,
    Failures,
    Far,
    Tuned,
}

impl Refusal {
    fn reason(self) -> Option<&'static str> {
        Some(match self {
            Self::Small => return None,
            Self::Effects => "its loop does input or output",
            Self::Convergence => "whether its loop goes on is known only after each step",
            Self::Reduction => "a step needs a finished reduction",
            Self::Statement => "a step holds more than parallel patterns, copies and assignments to cells",
            Self::Domains => "the domains change from step to step or do not lie on one grid",
            Self::Failures => "several of its patterns may fail, and have to in their order",
            Self::Far => "a step uses cells that may be far away",
            Self::Tuned => "the stored plan says so",
        })
    }
}

/// Gives the cells of arrays other names. Their extents, which are equal, keep the names that facts know them by.
#[derive(Default)]
struct Rename(BTreeMap<DataId, DataId>);

impl Rename {
    fn of(&self, array: DataId) -> DataId {
        self.0.get(&array).copied().unwrap_or(array)
    }
}

impl Rewriter for Rename {
    fn data(&mut self, data: &mut DataId, access: Option<Access>) {
        *data = access.map_or(*data, |_| self.of(*data));
    }
}

struct Stepper<'a, 'u> {
    unit: &'a mut Unit<'u>,
    facts: Facts,
    contents: Contents,
    /// How often the function read or wrote each variable, before the pass.
    accesses: BTreeMap<DataId, usize>,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    if body.iter().any(|stmt| stmt.any(&may_be_time_loop)) {
        Stepper { unit, facts: Facts::guarded(), contents: Contents::default(), accesses: accesses(body) }.block(body);
    }
}

/// Whether it is a loop in order around a parallel nest or a copy.
fn may_be_time_loop(stmt: &Stmt) -> bool {
    let is_parallel = |stmt: &Stmt| stmt.as_nest().is_some_and(Nest::is_parallel);
    let is_work = |stmt: &Stmt| is_parallel(stmt) || matches!(stmt.kind, StmtKind::Copy { .. });
    stmt.repeats() && !is_parallel(stmt) && stmt.blocks().into_iter().flatten().any(is_work)
}

fn accesses(stmts: &[Stmt]) -> BTreeMap<DataId, usize> {
    let mut counts = BTreeMap::new();
    let mut count = EachPlace(|place: &Place, _| *counts.entry(place.data).or_default() += 1);
    stmts.iter().for_each(|stmt| count.stmt(stmt));
    counts
}

impl FlowRewriter for Stepper<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Stepper<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        let outer = self.contents.clone();
        for mut stmt in std::mem::take(block) {
            let uses = Uses::of_stmt(&stmt);
            let parameters = self.parameters_of_inner_loops(&stmt);
            if !parameters.is_empty() {
                let (span, runs) = (stmt.span, stmt.as_nest().and_then(|_| entry_test(&stmt)));
                let runs = runs.unwrap_or(Expr::boolean(true, span));
                stmt = Stmt::branch(runs, with_own_storage(&parameters, vec![stmt], span, self.unit.data), Vec::new());
            } else if may_be_time_loop(&stmt) {
                let inside = accesses(std::slice::from_ref(&stmt)).into_iter();
                let private = inside.filter(|(own, count)| self.accesses.get(own) == Some(count)).map(|(own, _)| own);
                let (private, before) = (private.collect(), self.contents.clone());
                self.contents.forget(&uses);
                self.flow_stmt(&mut stmt);
                self.time_loop(stmt, &private, &before, block);
                continue;
            }
            if !stmt.blocks().is_empty() && !matches!(stmt.kind, StmtKind::Branch(_)) {
                self.contents.forget(&uses);
            }
            match stmt.as_nest() {
                Some(nest) if nest.is_parallel() => self.facts.skip(&stmt),
                _ => self.flow_stmt(&mut stmt),
            }
            self.contents.execute(&stmt, &uses, self.unit);
            block.push(stmt);
        }
        self.contents = outer;
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

impl Stepper<'_, '_> {
    /// The parameters that a loop inside the loop `stmt` would like to swap. On a GPU they get storage of their
    /// own once, and not in each round.
    fn parameters_of_inner_loops(&self, stmt: &Stmt) -> BTreeSet<DataId> {
        let mut arrays = BTreeSet::new();
        if self.unit.is_for_gpu() && stmt.repeats() && !stmt.is_parallel() && !stmt.returns() {
            let mut note = |inner: &Stmt| {
                let body = inner.blocks().into_iter().flatten().filter(|_| may_be_time_loop(inner));
                arrays.extend(body.flat_map(|own| carries::as_copy(own, self.unit)).flatten());
            };
            stmt.blocks().into_iter().for_each(|block| visit::each_stmt(block, &mut note));
        }
        arrays.retain(|array| self.unit.function.parameters.contains(array));
        arrays
    }

    fn is_for_net(&self) -> bool {
        matches!(self.unit.options.machine, Machine::InteractionNet)
    }

    /// The facts are those after the loop, which also hold inside it of what it does not change.
    fn time_loop(&mut self, mut stmt: Stmt, private: &BTreeSet<DataId>, before: &Contents, out: &mut Block) {
        let uses = &Uses::of_stmt(&stmt);
        let Some(body) = loop_body(&mut stmt).map(std::mem::take) else { return out.push(stmt) };
        let tested = &Uses::of_stmt(&stmt).arrays(self.unit.data).collect();
        let around = Surroundings { uses, tested, private, before, may_patch: !self.is_for_net() };
        *loop_body(&mut stmt).expect("it is a loop") = body.clone();
        match self.tile(&stmt, &body, &around) {
            Ok(tiled) => return out.extend(tiled),
            Err(refusal) => {
                let stencils = body.iter().filter_map(Stmt::as_nest).filter(|nest| reads_neighbours(nest, uses));
                for (reason, nest) in refusal.reason().into_iter().cycle().zip(stencils) {
                    self.unit.remark(nest, format!("not tiled in time, because {reason}"));
                }
            }
        }
        let carries = Carries::of(&body, &around, &mut self.facts, self.unit);
        if carries.is_empty() {
            written_boxes::copy_written_boxes(&mut stmt, uses, before, self.unit, out);
            return out.push(stmt);
        }
        carries.remark(self.unit);
        let (parameters, span) = (carries.parameters(self.unit), stmt.span);
        let [mut steps, body, after] = carries.into_loop(self.unit.data);
        *loop_body(&mut stmt).expect("it is a loop") = body;
        let runs = entry_test(&stmt).filter(|_| stmt.as_nest().is_some() && !parameters.is_empty());
        steps.extend([stmt].into_iter().chain(after));
        let steps = with_own_storage(&parameters, steps, span, self.unit.data);
        out.extend(match runs {
            Some(runs) => vec![Stmt::branch(runs, steps, Vec::new())],
            None => steps,
        });
    }

    /// What stands for the loop if it becomes a sweep.
    fn tile(&mut self, stmt: &Stmt, body: &Block, around: &Surroundings) -> Result<Block, Refusal> {
        let (is_for_net, span) = (self.is_for_net(), stmt.span);
        let is_large = |nest: &Nest| nest.points().as_integer().is_none_or(|points| points >= FEWEST_POINTS);
        let steps = stmt.as_nest().and_then(|nest| nest.axes[0].width().as_integer());
        if !body.iter().filter_map(Stmt::as_nest).any(is_large)
            || steps.is_some_and(|steps| steps < 2)
            || around.uses.written.iter().all(|&own| !self.unit.data[own].is_array())
        {
            return Err(Refusal::Small);
        }
        if self.unit.effects.is_visible(stmt) {
            return Err(Refusal::Effects);
        }
        if body.iter().any(Stmt::jumps_out) {
            return Err(Refusal::Convergence);
        }
        let Counted { mut before, scratch, nest, is_inspected } =
            control::separate(stmt, around.uses, !is_for_net, self.unit)?;
        let uses = &Uses::of_iteration(&nest);
        // The start of a `for` may write arrays.
        let mut contents = around.before.clone();
        contents.forget(&Uses::of(&before));
        let around = Surroundings { uses, before: &contents, ..*around };
        let carries = Carries::of(&nest.body, &around, &mut self.facts, self.unit);
        let Step { mut stages, swaps } = Step::of(carries.round(true, self.unit.data), uses, is_inspected, self.unit)?;

        let failures = stages.iter().map(|stage| self.unit.effects.failures(&Stmt::nest(stage.nest.clone(), span)));
        let failures: Vec<_> = failures.filter(|_| !is_inspected).collect();
        if (1..failures.len()).any(|later| failures[..later].iter().any(|own| own.conflict_with(failures[later]))) {
            return Err(Refusal::Failures);
        }
        let swapped: BTreeSet<_> = swaps.as_flattened().iter().collect();
        let is_placed = stages.iter().flat_map(|stage| &stage.positions).any(Option::is_some);
        if is_for_net && (is_placed || swapped.len() < 2 * swaps.len()) {
            return Err(Refusal::Statement);
        }
        let (time, percentages) = (nest.axes[0].clone(), [100; 2]);
        let mut sweep = Sweep { time, stages: Vec::new(), reach: Vec::new(), interior: None, swaps, percentages };
        skew::skew(&mut sweep, &mut stages, &mut self.facts)?;
        // A nest with loops that uses whole rows, such as a product, gains more from being blocked by itself.
        let has_loops = stages.iter().flat_map(|stage| &stage.nest.body).any(|stmt| stmt.any(&Stmt::repeats));
        if sweep.reach.contains(&None) && (has_loops || is_for_net) || sweep.interior.is_some() && is_for_net {
            return Err(Refusal::Far);
        }
        if let Some(Stage { nest, .. }) = stages.iter().find(|stage| !stage.nest.origins.is_empty()) {
            if self.unit.choose(nest, Choice::TimeTiling, 1) == 0 {
                return Err(Refusal::Tuned);
            }
            sweep.percentages = [Choice::SweepTile, Choice::SweepSteps].map(|own| self.unit.choose(nest, own, 100));
        }

        carries.remark(self.unit);
        for stage in stages {
            if !self.unit.is_for_gpu() {
                self.unit.remark(&stage.nest, "tiled in time: a tile goes through many steps while it is in the cache");
            }
            sweep.stages.push(Stmt::nest(stage.nest, stage.span));
        }
        let mut steps = scratch;
        steps.extend(warm_up(&mut sweep.time, &carries, span, self.unit.data));
        steps.push(Stmt::new(StmtKind::Sweep(Box::new(sweep)), span));
        steps.extend(carries.restore());
        let steps = with_own_storage(&carries.parameters(self.unit), steps, span, self.unit.data);
        before.push(Stmt::branch(nest.runs(), steps, Vec::new()));
        Ok(before)
    }
}

/// Whether a user might expect it to be tiled: it reads, beside its own points, what the loop carries.
fn reads_neighbours(nest: &Nest, time_loop: &Uses) -> bool {
    let is_flat = !nest.body.iter().any(|stmt| stmt.any(&Stmt::repeats));
    let is_beside = |offsets: Vec<i64>| offsets.iter().any(|&offset| offset != 0);
    nest.is_parallel()
        && Footprint::of(nest).references.iter().any(|own| {
            !own.writes()
                && time_loop.written.contains(&own.data)
                && own.offsets(nest.axes.len()).map_or(
                    is_flat && own.subscripts.len() == nest.axes.len() && own.subscripts.iter().any(Option::is_none),
                    is_beside,
                )
        })
}

/// The first rounds of a loop that has one, for as long as they differ from the rest. Takes them from `time`.
fn warm_up(time: &mut Axis, carries: &Carries, span: Span, data: &mut DataTable) -> Block {
    let rounds = carries.warm_up() as i64;
    if rounds == 0 {
        return Vec::new();
    }
    let (start, body) = (time.start.clone(), carries.round(false, data));
    time.start = start.clone() + rounds;
    let mut renewal = Substitution::renewing(data);
    if rounds == 1 {
        renewal.values.insert(time.index, start);
        return renewal.copy_of(&body);
    }
    let end = time.start.clone().min(time.end.clone());
    renewal.copy_of(&[Stmt::nest(Nest::counted(time.index, start, end, body), span)])
}

/// Lets `steps` work on copies of `parameters`, which can be swapped.
fn with_own_storage(parameters: &BTreeSet<DataId>, mut steps: Block, span: Span, data: &mut DataTable) -> Block {
    let mut out = Vec::new();
    let mut names = Rename(parameters.iter().map(|&own| (own, data.snapshot(own.into(), span, &mut out))).collect());
    names.block(&mut steps);
    out.append(&mut steps);
    out.extend(names.0.into_iter().map(|(parameter, own)| copy(parameter, own, span)));
    out
}
