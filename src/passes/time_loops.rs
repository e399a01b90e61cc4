//! Loops that step arrays through time. Their copies become swaps, and if each step only looks at near neighbours,
//! the loop becomes a [`Sweep`], which back ends can run tile by tile.

use super::Unit;
use super::carries::{Carry, are_equal, carries, copy, copy_written_boxes, swap_in_loop};
use crate::analysis::{Footprint, accumulations};
use crate::apt::visit::{Substitution, Uses};
use crate::apt::*;
use crate::source::Span;

/// Tiles are skewed by the reach at each stage, so with a long one little stays in the cache.
const LONGEST_REACH: i64 = 16;
const MOST_STAGES: usize = 16;
/// Fewer points stay in the cache anyway.
const FEWEST_POINTS: i64 = 1 << 12;

pub fn run(block: &mut Block, unit: &mut Unit) {
    for mut stmt in std::mem::take(block) {
        if stmt.as_nest().is_some_and(Nest::is_parallel) {
            block.push(stmt);
            continue;
        }
        stmt.blocks_mut().into_iter().for_each(|inner| run(inner, unit));
        let uses = if stmt.repeats() { Uses::of_stmt(&stmt) } else { Uses::default() };
        let carries = if stmt.repeats() { carries(&mut stmt, &uses, unit) } else { Vec::new() };
        if stmt.repeats() && carries.is_empty() {
            copy_written_boxes(&mut stmt, &uses, unit, block);
        }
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
    let is_box = |axis: &Axis| uses.is_invariant(&axis.start) && uses.is_invariant(&axis.end);
    if rank > 3
        || !sweep.nests().all(|nest| nest.axes.len() == rank && nest.axes.iter().all(is_box))
        || !Uses::of(&sweep.stages).is_invariant(&sweep.time.width())
    {
        return Err(Some("the domains change from step to step or differ in their dimensions"));
    }
    let failures: Vec<_> = sweep.stages.iter().map(|stage| unit.effects.failures(stage)).collect();
    if (1..failures.len()).any(|later| failures[..later].iter().any(|own| own.conflict_with(failures[later]))) {
        return Err(Some("several of its patterns may fail, and have to in their order"));
    }
    sweep.reach = reach(&sweep, unit.data)?;
    Ok(sweep)
}

/// All stages become one body over all points and steps, whose dependences are those between any two stages.
fn reach(sweep: &Sweep, data: &DataTable) -> Result<Vec<i64>, &'static str> {
    let indices = [sweep.nests().next().map_or(Vec::new(), Nest::indices), vec![sweep.time.index]].concat();
    let mut body = Vec::new();
    for stage in sweep.nests() {
        if !accumulations(stage, data).is_empty() {
            return Err("a step needs a finished reduction");
        }
        let swapped = sweep.swaps.iter().map(|&[now, next]| (next, now));
        let places = stage.indices().into_iter().zip(indices.iter().copied()).chain(swapped);
        let places = places.map(|(from, to)| (from, to.into())).collect();
        body.extend(Substitution { places, ..Substitution::default() }.copy_of(&stage.body));
    }
    let [start, end] = [i64::MIN, i64::MAX].map(|bound| Expr::long(bound, sweep.time.end.span));
    let axes: Vec<_> = indices.iter().map(|&index| Axis { index, start: start.clone(), end: end.clone() }).collect();
    let (footprint, mut reach) = (Footprint::over(&axes, &body), vec![0; indices.len() - 1]);
    for array in footprint.arrays() {
        let distances = footprint.distances(footprint.to(array).filter(|own| own.writes()), footprint.to(array));
        for (reach, [least, greatest]) in reach.iter_mut().zip(distances.into_iter().flatten()) {
            *reach = match i64::try_from(least.abs().max(greatest.abs())) {
                Ok(distance @ ..=LONGEST_REACH) => distance.max(*reach),
                _ => return Err("a step uses cells that may be far away"),
            };
        }
    }
    Ok(reach)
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
