//! How far the tiles of a sweep have to shift from stage to stage.

use std::collections::{BTreeSet, HashMap};

use super::Refusal;
use super::stages::Stage;
use crate::analysis::{Facts, Footprint};
use crate::apt::visit::Substitution;
use crate::apt::*;

/// With a longer one, little stays in the cache.
const LONGEST_DISTANCE: i64 = 16;

/// Stage `later` may touch a cell that stage `earlier` touched so many steps before, and one of them writes it.
struct Dependence {
    earlier: usize,
    later: usize,
    steps: usize,
    /// The names of the cell's array in the two stages.
    arrays: [DataId; 2],
}

/// Sets the reach and the interior of `sweep`, and the lags of its `stages`.
pub fn skew(sweep: &mut Sweep, stages: &mut [Stage], facts: &mut Facts) -> Result<(), Refusal> {
    let footprint = merge(stages, sweep.time.index, None, facts);
    let dependences = dependences(&footprint, stages.len(), &sweep.rotations());
    let rank = stages[0].nest.axes.len();
    let mut known = HashMap::new();
    let mut between = |own: &Dependence| {
        let mut ends = [(own.earlier, own.arrays[0]), (own.later, own.arrays[1])];
        ends.sort();
        known.entry(ends).or_insert_with(|| distances(&footprint, ends, rank)).clone()
    };
    let mut each: Vec<_> = dependences.iter().map(&mut between).collect();
    if each.iter().any(|own| own[0].is_none()) {
        // On a periodic grid, only points near the two ends are far apart.
        let widest = stages.iter().filter(|stage| stage.positions[0].is_none()).map(|stage| &stage.nest);
        let Axis { start, end, .. } = &widest.max_by_key(|nest| visit::size(&nest.body)).ok_or(Refusal::Far)?.axes[0];
        let interior = [start.clone() + LONGEST_DISTANCE, end.clone() - LONGEST_DISTANCE];
        let footprint = merge(stages, sweep.time.index, Some(&interior), facts);
        for (own, along) in dependences.iter().zip(&mut each).filter(|(_, along)| along[0].is_none()) {
            let with_inner = |[earlier, later]: [usize; 2]| {
                let ends = [(own.earlier + earlier, own.arrays[0]), (own.later + later, own.arrays[1])];
                distances(&footprint, ends, 1)[0].ok_or(Refusal::Far)
            };
            along[0] = Some(with_inner([stages.len(), 0])?.max(with_inner([0, stages.len()])?));
        }
        sweep.interior = Some(interior);
    }
    for axis in 0..rank {
        let distances = each.iter().map(|own| own[axis]).collect::<Option<Vec<_>>>();
        let shifts = distances.map(|distances| shifts(&dependences, &distances, stages.len()));
        for (number, stage) in stages.iter_mut().enumerate() {
            stage.nest.lag.push(shifts.as_ref().map_or(0, |shifts| shifts[1..number + 1].iter().sum()));
        }
        sweep.reach.push(shifts.map(|shifts| shifts.iter().sum()));
    }
    Ok(())
}

/// The references of all stages as one body over all points and steps, with a statement for each stage. With
/// `interior`, the stages follow a second time, confined to that part of the first axis.
fn merge(stages: &[Stage], time: DataId, interior: Option<&[Expr; 2]>, facts: &mut Facts) -> Footprint {
    let (indices, span) = (stages[0].nest.indices(), stages[0].span);
    let index = |axis: usize| Expr { kind: ExprKind::Load(indices[axis].into()), ty: Element::Long, span };
    let lies_in = |axis: usize, [start, end]: [&Expr; 2]| {
        index(axis).binary(BinaryOp::Ge, start.clone()).and(index(axis).binary(BinaryOp::Lt, end.clone()))
    };
    let guarded = |stage: &Stage, part: Option<&[Expr; 2]>| {
        let places =
            stage.nest.indices().into_iter().zip(&indices).map(|(own, &common)| (own, common.into())).collect();
        let body = Substitution { places, ..Substitution::default() }.copy_of(&stage.nest.body);
        let along = |(axis, own): (usize, &Axis)| match &stage.positions[axis] {
            Some(position) => index(axis).binary(BinaryOp::Eq, position.clone()),
            None => lies_in(axis, [&own.start, &own.end]),
        };
        let guards = stage.nest.axes.iter().enumerate().map(along).chain(part.map(|part| lies_in(0, part.each_ref())));
        guards.fold(body, |body, guard| vec![Stmt::branch(guard, body, Vec::new())])
    };
    let parts = [None].into_iter().chain(interior.map(Some));
    let body = parts.flat_map(|part| stages.iter().flat_map(move |stage| guarded(stage, part))).collect();
    let [start, end] = [i64::MIN, i64::MAX].map(|bound| Expr::long(bound, span));
    let axes =
        [time].iter().chain(&indices).map(|&index| Axis { index, start: start.clone(), end: end.clone() }).collect();
    Footprint::within(facts, &Nest::new(axes, body, Order::Independent, Vec::new()))
}

/// Those to the nearest later use of each array's storage, the shortest first. All others follow from them.
fn dependences(footprint: &Footprint, stages: usize, rotations: &[Vec<DataId>]) -> Vec<Dependence> {
    let stages_where = |array: DataId, writes: bool| -> BTreeSet<_> {
        footprint.to(array).filter(|own| !writes || own.writes()).map(|own| own.statement).collect()
    };
    let mut found = Vec::new();
    for array in footprint.arrays() {
        let alone = vec![array];
        let rotation = rotations.iter().find(|own| own.contains(&array)).unwrap_or(&alone);
        let position = rotation.iter().position(|&own| own == array).unwrap_or(0);
        let (users, writers) = (stages_where(array, false), stages_where(array, true));
        for steps in 0..=rotation.len() {
            let former = rotation[(position + steps) % rotation.len()];
            let former_writers = stages_where(former, true);
            for earlier in stages_where(former, false) {
                let follows = |&&later: &&usize| {
                    (steps > 0 || earlier < later) && (former_writers.contains(&earlier) || writers.contains(&later))
                };
                let dependence = |&later: &usize| Dependence { earlier, later, steps, arrays: [former, array] };
                found.extend(users.iter().filter(follows).map(dependence));
            }
        }
    }
    found.sort_by_key(|own| own.steps * stages + own.later - own.earlier);
    found
}

/// Along each axis, how far apart two statements can be when they meet in a cell that one writes, if that is near.
fn distances(footprint: &Footprint, ends: [(usize, DataId); 2], rank: usize) -> Vec<Option<i64>> {
    let [first, second] =
        ends.map(|(statement, array)| footprint.to(array).filter(move |own| own.statement == statement));
    let mut longest = vec![0; rank];
    for (writer, other) in [(first.clone(), second.clone()), (second, first)] {
        let distances = footprint.distances(writer.filter(|own| own.writes()), other);
        for (longest, [least, greatest]) in longest.iter_mut().zip(distances.into_iter().flatten().skip(1)) {
            *longest = least.abs().max(greatest.abs()).max(*longest);
        }
    }
    longest.into_iter().map(|own| i64::try_from(own).ok().filter(|&own| own <= LONGEST_DISTANCE)).collect()
}

/// For each stage, its shift from the stage before, such that the shifts along each dependence add up to its distance.
fn shifts(dependences: &[Dependence], distances: &[i64], stages: usize) -> Vec<i64> {
    let mut shifts = vec![0; stages];
    for (own, distance) in dependences.iter().zip(distances) {
        let passed = (own.earlier + 1..=own.later + own.steps * stages).map(|stage| shifts[stage % stages]);
        shifts[own.later] += (distance - passed.sum::<i64>()).max(0);
    }
    shifts
}
