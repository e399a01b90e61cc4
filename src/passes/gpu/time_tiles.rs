//! Runs several steps of a [`Sweep`] in one launch. A block loads its tile with a halo into shared memory, takes the
//! steps there on a box that shrinks by what each stage reads around a point, and stores the tile's interior.
//!
//! Neighbouring blocks read that interior as their halo, so it goes to a spare array, which is swapped in afterwards.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::*;
use super::planner;
use super::unroll::weight;
use super::window::{WINDOW_THREADS, Windows};
use crate::analysis::Footprint;
use crate::apt::visit::{Rewriter, Substitution};
use crate::apt::*;

struct Phase {
    nest: Nest,
    /// Of the period.
    step: i64,
    /// For each axis, how far from a point it reads what the sweep writes.
    radius: Vec<i64>,
}

pub struct TimeTiles {
    time: Axis,
    /// After a period each name has its own storage again: that is two steps if they swap arrays, and otherwise one.
    steps_in_period: i64,
    stages: Vec<Phase>,
    /// The arrays that are written. For one that each period writes before it reads it, the box of those writes.
    fields: BTreeMap<DataId, Option<Vec<Axis>>>,
    plan: Plan,
    /// How much each side of the box shrinks in a period.
    shrink: Vec<i64>,
    /// In a launch.
    periods: i64,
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

impl Builder<'_, '_> {
    pub fn plan_time_tiles(&mut self, sweep: &Sweep) -> Result<TimeTiles, &'static str> {
        let (rank, steps_in_period) = (sweep.reach.len(), if sweep.swaps.is_empty() { 1 } else { 2 });
        if rank > 2 {
            return Err("a tile of three dimensions would be mostly halo");
        }
        if !sweep.nests().all(|nest| is_marked(nest) && weight(&nest.body).is_some()) {
            return Err("a step has loops, calls or arrays of its own");
        }
        let mut stages = Vec::new();
        for step in 0..steps_in_period {
            for mut nest in sweep.nests().cloned() {
                let exchanged =
                    sweep.swaps.iter().flat_map(|&[a, b]| [(a, b.into()), (b, a.into())]).filter(|_| step == 1);
                Substitution { places: exchanged.collect(), ..Substitution::default() }.block(&mut nest.body);
                stages.push(Phase { nest, step, radius: vec![0; rank] });
            }
        }
        let footprints: Vec<_> = stages.iter().map(|stage| Footprint::of(&stage.nest)).collect();
        // The tiles cover the fields, which is enough only if each point writes one.
        if !footprints.iter().all(|own| own.references.iter().any(|write| write.writes() && write.certain)) {
            return Err("a step writes only some of its points");
        }
        let written: BTreeSet<_> = footprints.iter().flat_map(|own| own.uses.written.iter().copied()).collect();
        let is_field = |&array: &DataId| {
            self.unit.data[array].shape.len() == rank && !self.unit.function.parameters.contains(&array)
        };
        if !written.iter().all(is_field) {
            return Err("it writes a parameter of its function, or an array of more dimensions than its domain");
        }
        for (stage, footprint) in stages.iter_mut().zip(&footprints) {
            for reference in footprint.references.iter().filter(|own| written.contains(&own.data)) {
                let is_usable = |offsets: &Vec<i64>| !reference.writes() || offsets.iter().all(|&offset| offset == 0);
                let offsets = reference.offsets(rank).filter(is_usable).ok_or("a step writes beside its points")?;
                stage.radius.iter_mut().zip(offsets).for_each(|(radius, offset)| *radius = offset.abs().max(*radius));
            }
        }
        let bytes: i64 = written.iter().map(|&array| self.unit.data[array].element.size() as i64).sum();
        let shrink: Vec<i64> = (0..rank).map(|axis| stages.iter().map(|stage| stage.radius[axis]).sum()).collect();
        let plan = planner::time_tiles(&shrink, bytes, steps_in_period, &self.unit.gpu());
        let periods = plan.skew / steps_in_period;
        if periods * (stages.len() as i64) < 4 {
            return Err("shared memory has no room for the halo of several steps");
        }
        let fields = written.into_iter().map(|field| (field, renewed_box(field, &stages, &footprints))).collect();
        Ok(TimeTiles { time: sweep.time.clone(), steps_in_period, stages, fields, plan, shrink, periods })
    }

    /// Appends the launches, and gives the step at which they stop. At least a period is left, which writes the
    /// fields that the launches do not store.
    pub fn time_tiles(&mut self, tiling: &TimeTiles, out: &mut Block) -> Expr {
        let (steps, shape) = (tiling.periods * tiling.steps_in_period, show_size(&tiling.plan.split));
        self.remark(format!("{steps} steps of its loop in each launch, in tiles of {shape} in shared memory"));
        let periods = self.bind("periods", (tiling.time.width() / tiling.steps_in_period - 1).at_least(0), out);
        let (mut work, span) = (Vec::new(), self.span);
        let carried = tiling.fields.iter().filter(|(_, renewed)| renewed.is_none());
        let spares: BTreeMap<_, _> = carried
            .map(|(&field, _)| (field, self.unit.data.array_like(&field.into(), None, span, &mut work)))
            .collect();
        let pieces = |axis: usize| {
            let extent = tiling.fields.keys().map(|&field| self.unit.data.extent(field, axis, span)).reduce(Expr::max);
            extent.expect("each stage writes a field").pieces(tiling.interior(axis))
        };
        let pieces = (0..tiling.plan.split.len()).map(pieces).collect();
        let tiles = self.number_box(pieces, &mut work);
        work.extend(self.repeat("launch", periods.clone().pieces(tiling.periods), |b, launch| {
            let mut body = Vec::new();
            let first = b.bind("first", tiling.time.start.clone() + launch.clone() * steps, &mut body);
            let count = b.bind("count", (periods.clone() - launch * tiling.periods).at_most(tiling.periods), &mut body);
            let mut launch = b.launch(tiles.count.clone(), WINDOW_THREADS, |b, tile| {
                let mut body = Vec::new();
                let tile = b.coordinates(&tiles, tile, &mut body).into_iter().enumerate();
                let corner: Vec<_> = tile
                    .map(|(axis, tile)| b.bind("corner", tile * tiling.interior(axis) - tiling.halo(axis), &mut body))
                    .collect();
                [body, b.time_tile(tiling, &spares, &corner, first, count)].concat()
            });
            if let StmtKind::Nest(grid) = &mut launch.kind {
                grid.overwritten.extend(spares.values());
            }
            body.push(planned(launch, &tiling.plan));
            body.extend(spares.iter().map(|(&field, &spare)| Stmt::new(StmtKind::Swap(field, spare), span)));
            body
        }));
        out.push(only_if(below(self.long(0), periods.clone()), work));
        tiling.time.start.clone() + periods * tiling.steps_in_period
    }

    /// What a block does for `count` periods from the step `first` on.
    fn time_tile(
        &mut self,
        tiling: &TimeTiles,
        spares: &BTreeMap<DataId, DataId>,
        corner: &[Expr],
        first: Expr,
        count: Expr,
    ) -> Block {
        let (mut out, mut windows, rank) = (Vec::new(), Windows::default(), tiling.plan.split.len());
        let whole = |b: &Self, field: DataId| -> Vec<_> {
            b.unit.data.extents(&field.into(), b.span).into_iter().map(|extent| [b.long(0), extent]).collect()
        };
        for (&field, renewed) in &tiling.fields {
            windows.declare(self, field, corner, &tiling.plan.split, &mut out);
            out.extend(self.in_box(tiling, corner, whole(self, field), vec![self.long(0); rank], |b, cell| {
                let load = Stmt::assign(windows.cell(field, &cell), b.load(Place::from(field).at(cell.clone())));
                let is_needed = renewed.as_ref().map(|written| is_within(written, &cell).unary(UnaryOp::Not));
                vec![only_if(is_needed.unwrap_or(Expr::boolean(true, b.span)), vec![load])]
            }));
        }
        out.extend(self.repeat("period", count.clone(), |b, period| {
            // A launch of fewer periods starts further in, so that all end on the interior.
            let skipped = period.clone() + tiling.periods - count;
            let (mut body, mut margins) =
                (Vec::new(), Vec::from_iter(tiling.shrink.iter().map(|&shrink| skipped.clone() * shrink)));
            for Phase { nest, step, radius } in &tiling.stages {
                margins.iter_mut().zip(radius).for_each(|(margin, &radius)| *margin = margin.take() + radius);
                let time = b.bind("step", first.clone() + period.clone() * tiling.steps_in_period + *step, &mut body);
                let bounds = nest.axes.iter().map(|axis| [axis.start.clone(), axis.end.clone()]).collect();
                body.extend(b.in_box(tiling, corner, bounds, margins.clone(), |b, cell| {
                    let mut body = b.point(nest, cell);
                    Substitution { values: [(tiling.time.index, time)].into(), ..Substitution::default() }
                        .block(&mut body);
                    windows.block(&mut body);
                    body
                }));
            }
            body
        }));
        for (&field, &spare) in spares {
            let halo = (0..rank).map(|axis| self.long(tiling.halo(axis))).collect();
            out.extend(self.in_box(tiling, corner, whole(self, field), halo, |b, cell| {
                vec![Stmt::assign(Place::from(spare).at(cell.clone()), b.load(windows.cell(field, &cell)))]
            }));
        }
        out
    }

    /// Deals to the threads the cells of the tile that lie within `bounds`, and `margins` or more from its sides.
    fn in_box(
        &mut self,
        tiling: &TimeTiles,
        corner: &[Expr],
        bounds: Vec<[Expr; 2]>,
        margins: Vec<Expr>,
        body: impl FnOnce(&mut Self, Vec<Expr>) -> Block,
    ) -> Block {
        let (mut out, mut limits, cells) = (Vec::new(), Vec::new(), self.number_fixed(&tiling.plan.split));
        for (axis, ([start, end], margin)) in bounds.into_iter().zip(margins).enumerate() {
            let size = tiling.plan.split[axis];
            let low = (start - corner[axis].clone()).max(margin.clone()).at_most(size);
            let high = (end - corner[axis].clone()).min(self.long(size) - margin).at_least(0);
            limits.push([low, high].map(|limit| self.bind("limit", limit.narrow(Element::Int), &mut out)));
        }
        out.push(self.among(Team::Thread, cells.count.clone(), |b, number| {
            let mut work = Vec::new();
            let own = b.coordinates(&cells, number, &mut work);
            let is_within = |(at, [low, high]): (&Expr, [Expr; 2])| {
                let at = at.clone().narrow(Element::Int);
                up_to(low, at.clone()).and(below(at, high))
            };
            let is_inside = own.iter().zip(limits).map(is_within).reduce(Expr::and).expect("a tile has an axis");
            let cell = own.into_iter().zip(corner).map(|(at, corner)| corner.clone() + at).collect();
            work.push(only_if(is_inside, body(b, cell)));
            work
        }));
        out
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
