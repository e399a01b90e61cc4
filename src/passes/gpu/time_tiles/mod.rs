//! Runs several steps of a [`Sweep`] in one launch. A block loads its tile with a halo into shared memory, takes the
//! steps there on a box that shrinks by what each stage reads around a point, and stores the tile's interior.
//!
//! Neighbouring blocks read that interior as their halo, so it goes to a spare array, which is swapped in afterwards.

mod kernel;
mod rings;

use std::collections::{BTreeMap, BTreeSet};

use self::rings::Rings;
use super::builder::*;
use super::planner;
use super::unroll::weight;
use super::window::WINDOW_THREADS;
use crate::analysis::Footprint;
use crate::apt::visit::{Rewriter, Substitution, Uses};
use crate::apt::*;

const LONGEST_PERIOD: usize = 4;

struct Phase {
    nest: Nest,
    /// Of the period.
    step: i64,
    /// For each field that it uses and each axis, how far from a point it does so.
    reach: BTreeMap<DataId, Vec<i64>>,
    written: BTreeSet<DataId>,
}

impl Phase {
    fn radius(&self, axis: usize) -> i64 {
        self.reach.values().map(|reach| reach[axis]).max().unwrap_or(0)
    }
}

pub struct TimeTiles {
    time: Axis,
    /// After a period each name has its own storage again.
    steps_in_period: i64,
    stages: Vec<Phase>,
    /// The arrays that are written. For one that each period writes before it reads it, the box of those writes.
    fields: BTreeMap<DataId, Option<Vec<Axis>>>,
    plan: Plan,
    /// How much each side of the box shrinks in a period.
    shrink: Vec<i64>,
    /// In a launch.
    periods: i64,
    /// In three dimensions.
    rings: Option<Rings>,
}

fn same_box(first: &Nest, second: &Nest) -> bool {
    first.axes.iter().zip(&second.axes).all(|(a, b)| (&a.start, &a.end) == (&b.start, &b.end))
}

/// The box that the first stage to use `field` is sure to write, if no stage writes outside it.
fn renewed_box(field: DataId, stages: &[Phase], footprints: &[Footprint]) -> Option<Vec<Axis>> {
    let mut users = stages.iter().zip(footprints).filter(|(_, footprint)| footprint.uses.touches(field));
    let (first, footprint) = users.next()?;
    let is_renewed = !footprint.uses.read.contains(&field) && footprint.to(field).any(|write| write.certain);
    let stays_inside =
        users.all(|(stage, own)| !own.uses.written.contains(&field) || same_box(&stage.nest, &first.nest));
    (is_renewed && stays_inside).then(|| first.nest.axes.clone())
}

/// The stages of all steps until the swaps have come full circle, with the arrays named as at the start.
fn period(sweep: &Sweep) -> Option<Vec<Phase>> {
    let mut storage: BTreeMap<_, _> = sweep.swaps.as_flattened().iter().map(|&array| (array, array)).collect();
    let mut stages = Vec::new();
    for step in 0..LONGEST_PERIOD as i64 {
        for mut nest in sweep.nests().cloned() {
            let places = storage.iter().map(|(&name, &own)| (name, own.into())).collect();
            Substitution { places, ..Substitution::default() }.block(&mut nest.body);
            stages.push(Phase { written: Uses::of(&nest.body).written, nest, step, reach: BTreeMap::new() });
        }
        for [first, second] in &sweep.swaps {
            storage.extend([(*first, storage[second]), (*second, storage[first])]);
        }
        if storage.iter().all(|(name, own)| name == own) {
            return Some(stages);
        }
    }
    None
}

impl Builder<'_, '_> {
    pub fn plan_time_tiles(&mut self, sweep: &Sweep) -> Result<TimeTiles, &'static str> {
        const FURTHEST: i64 = 1 << 10;
        if !sweep.nests().all(|nest| is_marked(nest) && weight(&nest.body).is_some()) {
            return Err("a step has loops, calls or arrays of its own");
        }
        let (rank, mut stages) = (sweep.reach.len(), period(sweep).ok_or("its arrays take too many turns")?);
        let steps_in_period = stages[stages.len() - 1].step + 1;
        let footprints: Vec<_> = stages.iter().map(|stage| Footprint::of(&stage.nest)).collect();
        // The tiles cover the fields, which is enough only if each point writes one.
        if !footprints.iter().all(|own| own.references.iter().any(|write| write.writes() && write.certain)) {
            return Err("a step writes only some of its points");
        }
        let written: BTreeSet<_> = stages.iter().flat_map(|own| own.written.iter().copied()).collect();
        if !written.iter().all(|&array| self.unit.data[array].shape.len() == rank) {
            return Err("it writes an array that has more or fewer dimensions than its domain");
        }
        for (stage, footprint) in stages.iter_mut().zip(&footprints) {
            for reference in footprint.references.iter().filter(|own| written.contains(&own.data)) {
                let limit = if reference.writes() { 0 } else { FURTHEST };
                let is_near =
                    |halo: &Vec<[i64; 2]>| halo.as_flattened().iter().all(|edge| (-limit..=limit).contains(edge));
                let halo = footprint
                    .halo(reference)
                    .filter(is_near)
                    .ok_or("a step writes beside its points, or reads far away")?;
                let reach = stage.reach.entry(reference.data).or_insert(vec![0; rank]);
                reach.iter_mut().zip(halo).for_each(|(reach, [low, high])| *reach = high.max(-low).max(*reach));
            }
        }
        let shrink: Vec<i64> = (0..rank).map(|axis| stages.iter().map(|stage| stage.radius(axis)).sum()).collect();
        let (size, gpu) = (|array: DataId| self.unit.data[array].element.size() as i64, self.unit.gpu());
        let ring_bytes =
            |periods| written.iter().map(|&own| Rings::new(&stages, periods).planes(own) * size(own)).sum();
        let plan = match rank {
            3 => planner::streamed_time_tiles(&shrink, ring_bytes, steps_in_period, &gpu),
            _ => planner::time_tiles(&shrink, written.iter().map(|&own| size(own)).sum(), steps_in_period, &gpu),
        };
        let periods = plan.skew / steps_in_period;
        if periods * (stages.len() as i64) < if rank == 3 { 3 } else { 4 } {
            return Err("shared memory has no room for the halo of several steps");
        }
        let fields = written.into_iter().map(|field| (field, renewed_box(field, &stages, &footprints))).collect();
        let rings = (rank == 3).then(|| Rings::new(&stages, periods));
        Ok(TimeTiles { time: sweep.time.clone(), steps_in_period, stages, fields, plan, shrink, periods, rings })
    }

    /// Appends the launches, and gives the steps that are left, which are fewer than a period. Only the fields that
    /// are read `later` get all their last values.
    pub fn time_tiles(&mut self, tiling: &TimeTiles, later: &BTreeSet<DataId>, out: &mut Block) -> Axis {
        let (steps, shape) = (tiling.periods * tiling.steps_in_period, show_size(&tiling.plan.split));
        let how = if tiling.rings.is_some() { "that pass plane by plane through" } else { "in" };
        self.remark(format!("{steps} steps of its loop in each launch, in tiles of {shape} {how} shared memory"));
        let periods = self.bind("periods", (tiling.time.width() / tiling.steps_in_period).at_least(0), out);
        let (mut work, mut after, mut storage, span) = (Vec::new(), Vec::new(), BTreeMap::new(), self.span);
        for (&field, _) in tiling.fields.iter().filter(|(_, renewed)| renewed.is_none()) {
            // The storage of a parameter is the caller's, and cannot be swapped.
            let is_parameter = self.unit.function.parameters.contains(&field);
            let own = if is_parameter { self.unit.data.snapshot(field.into(), span, &mut work) } else { field };
            after.extend(is_parameter.then(|| Stmt::new(StmtKind::Copy { to: field.into(), from: own.into() }, span)));
            storage.insert(field, [own, self.unit.data.array_like(&field.into(), None, span, &mut work)]);
        }
        let pieces = |axis: usize| {
            let extent = tiling.fields.keys().map(|&field| self.unit.data.extent(field, axis, span)).reduce(Expr::max);
            extent.expect("each stage writes a field").pieces(tiling.interior(axis))
        };
        let pieces = (0..tiling.plan.split.len()).map(pieces).collect();
        let tiles = self.number_box(pieces, &mut work);
        work.extend(self.repeat("launch", periods.clone().pieces(tiling.periods), |b, launch| {
            let mut body = Vec::new();
            let first = b.bind("first", tiling.time.start.clone() + launch.clone() * steps, &mut body);
            let left = b.bind("left", periods.clone() - launch * tiling.periods, &mut body);
            let threads = if tiling.rings.is_some() { THREADS } else { WINDOW_THREADS };
            let mut launch = b.launch(tiles.count.clone(), threads, |b, tile| {
                let mut body = Vec::new();
                let tile = b.coordinates(&tiles, tile, &mut body).into_iter().enumerate();
                let corner = tile
                    .map(|(axis, tile)| b.bind("corner", tile * tiling.interior(axis) - tiling.halo(axis), &mut body))
                    .collect();
                [body, b.time_tile(&kernel::Tile { tiling, storage: &storage, later, corner, first, left })].concat()
            });
            if let StmtKind::Nest(grid) = &mut launch.kind {
                grid.overwritten.extend(storage.values().map(|[_, spare]| spare));
            }
            body.push(planned(launch, &tiling.plan));
            body.extend(storage.values().map(|&[own, spare]| Stmt::new(StmtKind::Swap(own, spare), span)));
            body
        }));
        out.push(only_if(below(self.long(0), periods.clone()), [work, after].concat()));
        let start = self.bind("start", tiling.time.start.clone() + periods * tiling.steps_in_period, out);
        let left =
            self.bind("left", (tiling.time.end.clone() - start.clone()).at_most(tiling.steps_in_period - 1), out);
        let end = if tiling.steps_in_period == 1 { start.clone() } else { start.clone() + left };
        Axis { index: tiling.time.index, start, end }
    }
}

impl TimeTiles {
    fn halo(&self, axis: usize) -> i64 {
        self.periods * self.shrink[axis]
    }

    fn interior(&self, axis: usize) -> i64 {
        self.plan.split[axis] - 2 * self.halo(axis)
    }
}
