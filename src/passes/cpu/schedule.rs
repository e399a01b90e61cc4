//! Chooses which nests are shared out among threads and which run in vector lanes.

use aptc_runtime::parallel::WORK_PER_CHUNK;

use super::cost::{Model, lanes_in_register};
use super::{lane_arrays, planner, rows};
use crate::analysis::work;
use crate::apt::visit::{Substitution, Uses, each_stmt};
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::builder::Builder;
use crate::source::Span;

/// A last axis this narrow is a loop inside each lane, and an outer one this narrow leaves threads to the nests inside.
const NARROW: i64 = 4;
/// Stand-ins for a width that only the run knows.
const SHORT: i64 = 4;
const LONG: i64 = 256;
/// A row that is read only once is worth a lane of its own up to this length.
const LONGEST_GATHERED: i64 = 24;

pub fn run(body: &mut Block, unit: &mut Unit) {
    share(body, unit);
    if unit.options.optimise {
        vectorise(body, unit);
    }
}

fn has_parallel_nest(block: &Block) -> bool {
    block.iter().any(|stmt| stmt.any(&|stmt| stmt.as_nest().is_some_and(Nest::is_parallel)))
}

fn share(block: &mut Block, unit: &mut Unit) {
    for stmt in block {
        match &mut stmt.kind {
            StmtKind::Sweep(_) => {}
            StmtKind::Nest(nest) if nest.schedule.threads != Threads::One => {}
            StmtKind::Nest(nest) if nest.is_parallel() => {
                let (points, work) = (nest.points().as_integer(), work(nest, stmt.span).as_integer());
                if points.zip(work).is_some_and(|(points, work)| points * work < 2 * WORK_PER_CHUNK) {
                    unit.remark(nest, "on one thread, since it is small");
                } else if points.is_some_and(|points| points < NARROW) && has_parallel_nest(&nest.body) {
                    unit.remark(nest, "the threads go to the patterns inside, since it is narrow");
                    share(&mut nest.body, unit);
                } else {
                    unit.remark(nest, "on all threads");
                    nest.schedule.threads = Threads::ByWork;
                }
            }
            kind => {
                if let StmtKind::Nest(nest) = kind
                    && let Order::Sequential(obstacle) = nest.order
                {
                    unit.remark(nest, format!("runs in order, because {}", obstacle.reason()));
                }
                stmt.blocks_mut().into_iter().for_each(|inner| share(inner, unit));
            }
        }
    }
}

fn vectorise(block: &mut Block, unit: &mut Unit) {
    for stmt in block {
        match &mut stmt.kind {
            StmtKind::Nest(nest) if nest.schedule.lanes > 0 => {}
            StmtKind::Nest(nest)
                if nest.is_parallel() && nest.schedule.threads != Threads::ByPoint && nest.plan.is_none() =>
            {
                if let Some(versions) = choose(nest, stmt.span, unit) {
                    *stmt = versions;
                }
            }
            StmtKind::Sweep(sweep) => {
                for stage in &mut sweep.stages {
                    if let StmtKind::Nest(nest) = &mut stage.kind {
                        settle(nest, model(unit, LONG).prefers_lanes(nest), unit);
                    }
                }
            }
            _ => stmt.blocks_mut().into_iter().for_each(|inner| vectorise(inner, unit)),
        }
    }
}

fn model<'a>(unit: &'a Unit, unknown_width: i64) -> Model<'a> {
    Model { data: unit.data, vector_bytes: unit.cpu().vector_bytes, unknown_width }
}

/// Gives a branch between two versions if the best choice depends on a width that only the run knows.
fn choose(nest: &mut Nest, span: Span, unit: &mut Unit) -> Option<Stmt> {
    let is_narrow = |axis: &mut Axis| Linear::difference(&axis.end, &axis.start).is_some_and(|width| width <= NARROW);
    while nest.axes.len() > 1
        && let Some(Axis { index, start, end }) = nest.axes.pop_if(is_narrow)
    {
        nest.body = vec![Stmt::nest(Nest::counted(index, start, end, std::mem::take(&mut nest.body)), span)];
    }
    if let Some(expanded) = with_lane_arrays(nest, span, unit) {
        return Some(Stmt::nest(expanded, span));
    }
    let mut short = nest.clone();
    let mut lengths = rows::stage(&mut short, span, unit.data);
    if lengths.is_empty() && model(unit, LONG).prefers_lanes(&short) {
        *nest = short;
        settle(nest, true, unit);
        return None;
    }
    let in_lanes = model(unit, LONG).prefers_lanes(nest);
    let limit = if lengths.is_empty() { LONGEST_GATHERED } else { rows::LONGEST };
    lengths.extend(unknown_inner_width(nest).filter(|_| !in_lanes));
    let Some(longest) = lengths.into_iter().reduce(Expr::max).filter(|_| prefers_lanes_if_short(&short, unit)) else {
        settle(nest, in_lanes, unit);
        return None;
    };
    short.schedule.lanes = planner::lanes(&short, unit);
    let short = Substitution::renewing(unit.data).copy_of(&[Stmt::nest(short, span)]);
    unit.remark(nest, format!("vectorised if its rows are at most {limit} long; for longer ones:"));
    settle(nest, in_lanes, unit);
    let is_short = longest.binary(BinaryOp::Le, Expr::long(limit, span));
    Some(Stmt::branch(is_short, short, vec![Stmt::nest(nest.clone(), span)]))
}

/// The nest in lanes with its large arrays interleaved, if that is faster.
fn with_lane_arrays(nest: &Nest, span: Span, unit: &mut Unit) -> Option<Nest> {
    model(unit, LONG).obstacle(nest)?;
    let lanes = 4 * lanes_in_register(nest, unit.cpu().vector_bytes);
    let mut expanded = lane_arrays::expand(nest, lanes.into(), &mut Builder { data: unit.data, span })?;
    let StmtKind::Nest(strip) = &mut expanded.body.last_mut()?.kind else { return None };
    if !model(unit, LONG).prefers_lanes(strip) {
        return None;
    }
    (strip.schedule.lanes, strip.origins) = (lanes, nest.origins.clone());
    unit.remark(nest, format!("vectorised, {lanes} iterations at a time, with their arrays interleaved"));
    Some(expanded)
}

fn prefers_lanes_if_short(nest: &Nest, unit: &Unit) -> bool {
    let mut wide = nest.clone();
    wide.axes.iter_mut().for_each(|axis| axis.end = axis.start.clone() + LONG);
    model(unit, SHORT).prefers_lanes(&wide)
}

/// The width of an innermost parallel nest, if it is the same in all iterations but not a constant.
fn unknown_inner_width(nest: &Nest) -> Option<Expr> {
    let inside = Uses::of_iteration(nest);
    let mut found = None;
    each_stmt(&nest.body, &mut |stmt| {
        let innermost = stmt.as_nest().filter(|inner| inner.is_parallel() && !has_parallel_nest(&inner.body));
        let width = innermost.and_then(|inner| inner.axes.last()).map(Axis::width);
        found = found.take().or(width.filter(|width| width.as_const().is_none() && inside.is_invariant(width)));
    });
    found
}

/// `if c { s += x }` becomes `s += c ? x : 0`. A mask that never leaves its basic block is not packed and unpacked.
fn if_convert(body: &mut Block) {
    visit::replace_stmts(body, &mut |stmt, out| {
        let chosen = |condition: &Expr, step: &Stmt| {
            let combine = step.as_combine().filter(|own| own.places[0].whole().is_some())?;
            let (place, op, value) = combine.as_operation().filter(|(.., value)| !value.is_costly())?;
            let term = condition.clone().select(value.clone(), combine.combiner.neutral(value.span).remove(0));
            Some(Stmt::combine(Combine::operation(place.clone(), op, term)))
        };
        let converted = match &stmt.kind {
            StmtKind::Branch(cases) => match &cases[..] {
                [BranchCase { condition: Some(condition), body }] if body.len() == 1 => chosen(condition, &body[0]),
                _ => None,
            },
            _ => None,
        };
        out.push(converted.unwrap_or(stmt));
    });
}

fn settle(nest: &mut Nest, in_lanes: bool, unit: &mut Unit) {
    if in_lanes {
        if nest.order == Order::Independent {
            if_convert(&mut nest.body);
        }
        nest.schedule.lanes = planner::lanes(nest, unit);
        unit.remark(nest, format!("vectorised, {} iterations at a time", nest.schedule.lanes));
        each_stmt(&nest.body, &mut |stmt| {
            stmt.as_nest().inspect(|inner| unit.remark(inner, "a loop in each lane of the pattern around it"));
        });
        return;
    }
    let reason = match model(unit, LONG).obstacle(nest) {
        _ if has_parallel_nest(&nest.body) => "the patterns inside it suit vectors better",
        Some(obstacle) => obstacle,
        None => "it is too narrow or its accesses are too scattered to gain",
    };
    unit.remark(nest, format!("not vectorised, because {reason}"));
    vectorise(&mut nest.body, unit);
}
