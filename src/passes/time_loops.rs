//! Loops that step arrays through time. Their copies become swaps, and if each step only looks at near neighbours,
//! the loop becomes a [`Sweep`], which back ends can run tile by tile.
//!
//! After `next = step(now); now = next` the two arrays are equal. If each round stores to the same cells of `next`,
//! the other cells stay equal from then on, so later copies can be swaps.

use super::Unit;
use super::copies::swappable;
use super::storage::{loop_body, writes_same_cells};
use crate::analysis::Footprint;
use crate::apt::visit::{Substitution, Uses};
use crate::apt::*;
use crate::source::Span;

/// Tiles lean by the reach at each stage, so with a long one little stays in the cache.
const LONGEST_REACH: i64 = 16;
const MOST_STAGES: usize = 16;
/// Fewer points stay in the cache anyway.
const FEWEST_POINTS: i64 = 1 << 12;
/// How far back it is looked whether two arrays are already equal.
const WINDOW: usize = 32;

pub fn run(block: &mut Block, unit: &mut Unit) {
    for mut stmt in std::mem::take(block) {
        if stmt.as_nest().is_some_and(Nest::is_parallel) {
            block.push(stmt);
            continue;
        }
        stmt.blocks_mut().into_iter().for_each(|inner| run(inner, unit));
        let uses = if stmt.repeats() { Uses::of_stmt(&stmt) } else { Uses::default() };
        let carries = if stmt.repeats() { carries(&mut stmt, &uses, unit) } else { Vec::new() };
        match stmt
            .as_nest()
            .filter(|nest| nest.order == Order::Loop)
            .map(|nest| (nest, sweep(nest, &carries, &uses, unit)))
        {
            Some((nest, Ok(sweep))) => {
                sweep.nests().for_each(|stage| {
                    unit.remark(stage, "tiled in time: a tile goes through many steps while it is in the cache")
                });
                emit_sweep(sweep, nest, stmt.span, unit, block);
                continue;
            }
            Some((nest, Err(Some(reason)))) => {
                nest.body
                    .iter()
                    .filter_map(Stmt::as_nest)
                    .for_each(|stage| unit.remark(stage, format!("not tiled in time, because {reason}")));
            }
            _ => {}
        }
        swap_in_loop(stmt, &carries, unit, block);
    }
}

/// A copy at `position` in a loop's body that can be a swap.
struct Carry {
    position: usize,
    last_writer: usize,
    now: DataId,
    next: DataId,
}

fn copy(to: DataId, from: DataId, span: Span) -> Stmt {
    Stmt::new(StmtKind::Copy { to: to.into(), from: from.into() }, span)
}

fn carries(stmt: &mut Stmt, uses: &Uses, unit: &mut Unit) -> Vec<Carry> {
    let (returns, touches) = (stmt.returns(), visit::Touches::of(std::slice::from_ref(stmt)));
    let is_copy = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Copy { .. });
    let Some(body) = loop_body(stmt).filter(|body| !returns && body.iter().any(is_copy)) else { return Vec::new() };
    let (each, in_body): (Vec<_>, _) = (body.iter().map(Uses::of_stmt).collect(), visit::Touches::of(body));
    let carry = |(position, stmt): (usize, &Stmt)| {
        let StmtKind::Copy { to, from } = &stmt.kind else { return None };
        let [now, next] = swappable(to, from, unit)?;
        let others = |test: &dyn Fn(&Uses) -> bool| {
            (0..body.len()).filter(|&other| other != position && test(&each[other])).collect::<Vec<_>>()
        };
        let writers = others(&|uses| uses.written.contains(&next));
        let (&first_writer, &last_writer) = (writers.first()?, writers.last()?);
        let is_carry = last_writer < position
            && [now, next]
                .iter()
                .all(|&array| !uses.declared.contains(&array) && in_body.count(array) == touches.count(array))
            && others(&|uses| uses.written.contains(&now)).is_empty()
            && others(&|uses| uses.read.contains(&next))
                .iter()
                .all(|reader| (last_writer + 1..position).contains(reader))
            && writers.iter().all(|&writer| writes_same_cells(&body[writer], next, uses))
            && !body[first_writer..last_writer].iter().any(Stmt::jumps_out);
        is_carry.then_some(Carry { position, last_writer, now, next })
    };
    let carries: Vec<_> = body.iter().enumerate().filter_map(carry).collect();
    carries
        .iter()
        .for_each(|carry| unit.remark_at(body[carry.position].span, "the copy after each step is a swap of buffers"));
    carries
}

/// Whether `before` ends with the two arrays equal.
fn are_equal(before: &Block, now: DataId, next: DataId) -> bool {
    let writes = |stmt: &&Stmt| [now, next].iter().any(|array| Uses::of_stmt(stmt).written.contains(array));
    let last = before.iter().rev().take(WINDOW).find(writes).map(|stmt| &stmt.kind);
    matches!(last, Some(StmtKind::Copy { to, from }) if [[Some(now), Some(next)], [Some(next), Some(now)]].contains(&[to.whole(), from.whole()]))
}

fn swap_in_loop(mut stmt: Stmt, carries: &[Carry], unit: &mut Unit, out: &mut Block) {
    let (span, mut after) = (stmt.span, Vec::new());
    let (set, mut refreshes) = (|flag, value| Stmt::assign(flag, Expr::boolean(value, span)), Vec::new());
    for &Carry { position, last_writer, now, next } in carries {
        let body = loop_body(&mut stmt).expect("carries are found in loops");
        let [was_equal, is_stale] = ["was_equal", "is_stale"].map(|name| unit.data.scalar(name, Element::Bool, span));
        let equal = Expr::boolean(are_equal(out, now, next), span);
        out.extend([Stmt::declare(was_equal, equal), Stmt::declare(is_stale, Expr::boolean(false, span))]);
        let swap = vec![Stmt::new(StmtKind::Swap(now, next), span), set(is_stale, true)];
        body[position] =
            Stmt::branch(unit.data.load(was_equal, span), swap, vec![copy(now, next, span), set(was_equal, true)]);
        refreshes.push((last_writer + 1, set(is_stale, false)));
        after.push(Stmt::branch(unit.data.load(is_stale, span), vec![copy(next, now, span)], Vec::new()));
    }
    refreshes.sort_by_key(|&(position, _)| std::cmp::Reverse(position));
    for (position, refresh) in refreshes {
        loop_body(&mut stmt).expect("carries are found in loops").insert(position, refresh);
    }
    out.push(stmt);
    out.append(&mut after);
}

/// Gives a reason only for a loop that a user might expect to be tiled.
fn sweep(time_loop: &Nest, carries: &[Carry], uses: &Uses, unit: &mut Unit) -> Result<Sweep, Option<&'static str>> {
    let time = time_loop.axes[0].clone();
    let last_stage = time_loop.body.len() - carries.len();
    let (mut values, mut stages) = (Vec::new(), Vec::new());
    for stmt in &time_loop.body[..last_stage] {
        let mut stage = match &stmt.kind {
            StmtKind::Nest(nest) if nest.order == Order::Independent => (**nest).clone(),
            StmtKind::Copy { to, from } if to.whole().and(from.whole()).is_some() && unit.data.same_shape(to, from) => {
                unit.data.copy_as_nest(to, from, stmt.span)
            }
            // A value that depends only on the step is computed by each stage for itself.
            StmtKind::Declare { init: Init::Scalar(value), .. }
                if !value.can_fault() && !value.reads(&|data| uses.written.contains(&data)) =>
            {
                values.push(stmt.clone());
                continue;
            }
            _ => return Err(None),
        };
        stage.body.splice(0..0, values.iter().cloned());
        stages.extend(Substitution::renewing(unit.data).copy_of(&[Stmt::nest(stage, stmt.span)]));
    }
    let swaps = carries.iter().map(|carry| [carry.now, carry.next]).collect();
    let mut sweep = Sweep { time, stages, reach: Vec::new(), swaps };
    let rank = sweep.nests().next().ok_or(None)?.axes.len();
    let assigned = visit::assigned(&time_loop.body);
    if carries.iter().any(|carry| carry.position < last_stage)
        || sweep.stages.len() > MOST_STAGES
        || assigned
            .iter()
            .any(|&data| !unit.data[data].is_array() && time_loop.body.iter().any(|stmt| stmt.declared() == Some(data)))
    {
        return Err(None);
    }
    if sweep.time.width().as_integer().is_some_and(|steps| steps < 2)
        || sweep.nests().all(|nest| nest.points().as_integer().is_some_and(|points| points < FEWEST_POINTS))
    {
        return Err(None);
    }
    if uses.written.iter().all(|&data| !unit.data[data].is_array()) {
        return Err(None);
    }
    let is_box = |axis: &Axis| uses.leaves_alone(&axis.start) && uses.leaves_alone(&axis.end);
    if rank > 3
        || !sweep.nests().all(|nest| nest.axes.len() == rank && nest.axes.iter().all(is_box))
        || !Uses::of(&sweep.stages).leaves_alone(&sweep.time.width())
    {
        return Err(Some("the domains change from step to step or differ in their dimensions"));
    }
    let failures: Vec<_> = sweep.stages.iter().map(|stage| unit.effects.failures(stage)).collect();
    if (1..failures.len()).any(|later| failures[..later].iter().any(|own| own.conflict_with(failures[later]))) {
        return Err(Some("several of its patterns may fail, and have to in their order"));
    }
    sweep.reach = reach(&sweep, rank, uses)?;
    Ok(sweep)
}

fn reach(sweep: &Sweep, rank: usize, uses: &Uses) -> Result<Vec<i64>, &'static str> {
    let storage = |array: DataId| sweep.swaps.iter().find(|pair| pair.contains(&array)).map_or(array, |pair| pair[0]);
    let mut references = Vec::new();
    for footprint in sweep.nests().map(Footprint::of) {
        if !footprint.combined().is_empty() {
            return Err("a step needs a finished reduction");
        }
        for reference in footprint.references.iter().filter(|reference| uses.written.contains(&reference.data)) {
            let offsets = reference.offsets(rank).ok_or("a step uses cells that are not at a fixed distance")?;
            references.push((storage(reference.data), reference.writes(), offsets));
        }
    }
    let mut reach = vec![0; rank];
    for (array, _, written) in references.iter().filter(|(_, writes, _)| *writes) {
        for (_, _, touched) in references.iter().filter(|(other, ..)| other == array) {
            reach
                .iter_mut()
                .zip(written.iter().zip(touched))
                .for_each(|(reach, (a, b))| *reach = (a - b).abs().max(*reach));
        }
    }
    if reach.iter().any(|&reach| reach > LONGEST_REACH) {
        Err("a step uses cells that are far away")
    } else {
        Ok(reach)
    }
}

fn emit_sweep(mut sweep: Sweep, time_loop: &Nest, span: Span, unit: &mut Unit, out: &mut Block) {
    let runs = sweep.time.start.clone().binary(BinaryOp::Lt, sweep.time.end.clone());
    let mut steps = Vec::new();
    if !sweep.swaps.iter().all(|&[now, next]| are_equal(out, now, next)) {
        let mut first_step = Substitution::renewing(unit.data);
        first_step.values.insert(sweep.time.index, sweep.time.start.clone());
        steps = first_step.copy_of(&time_loop.body);
        sweep.time.start = sweep.time.start.take() + 1;
    }
    let after: Vec<_> = sweep.swaps.iter().map(|&[now, next]| copy(next, now, span)).collect();
    steps.push(Stmt::new(StmtKind::Sweep(Box::new(sweep)), span));
    steps.extend(after);
    out.push(Stmt::branch(runs, steps, Vec::new()));
}
