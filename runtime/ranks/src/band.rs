//! Several steps of a sweep for one exchange, by overlapped tiling. A rank gets a halo that is deep enough for all of
//! them, and computes points of its neighbours too, fewer in each step.

use std::sync::Arc;

use aptc_base::interval::Interval;

use crate::demand::{Demand, Stage};
use crate::holdings::Holdings;
use crate::partition::partition;
use crate::plan::{Exchange, Plan, Work};
use crate::planner::{Call, Job};
use crate::region::{Bounds, Cuboid, Region};

/// The halos along an axis take at most this fraction of a block, and about half of them is computed twice.
const HALO_SHARE: i64 = 8;
/// In points. Deeper bands save nothing that counts.
const DEEPEST_HALO: i64 = 64;
/// Of the steps after which all arrays have their storage back.
const LONGEST_PERIOD: u64 = 12;

/// What the compiler has shown of a sweep: two points that touch one written cell are no further apart than their
/// shifts differ. A stage's shift is its lag, plus the reach for each step before it.
#[derive(Clone, Copy)]
pub struct Steps<'a> {
    /// Of each stage, one after another.
    pub domains: &'a [Bounds],
    /// Laid out like the domains.
    pub lags: &'a [i64],
    /// By axis. Negative where points may be any distance apart.
    pub reach: &'a [i64],
    /// Two points outside this part of the first axis may be any distance apart.
    pub interior: Option<Bounds>,
}

/// The points that a rank runs in a band.
#[derive(Debug)]
pub struct Trapezoids {
    depth: u64,
    /// Around its own points.
    own: Cuboid,
    /// Those of the first stage that need nothing from others.
    inner: Option<Cuboid>,
    /// Around all points.
    all: Cuboid,
    /// The interior of a periodic grid, if the rank gets near to one of its ends. It then runs both.
    between_ends: Option<Bounds>,
}

impl Steps<'_> {
    pub fn stages(&self) -> impl Iterator<Item = &[Bounds]> {
        self.domains.chunks(self.reach.len())
    }

    fn shift(&self, step: u64, stage: usize, axis: usize) -> i64 {
        step as i64 * self.reach[axis].max(0) + self.lags[stage * self.reach.len() + axis]
    }

    fn domain(&self, stage: usize) -> &[Bounds] {
        &self.domains[stage * self.reach.len()..][..self.reach.len()]
    }
}

impl Trapezoids {
    /// A box around the inner points of all steps.
    pub fn inner_hull(&self) -> Option<&Cuboid> {
        self.inner.as_ref()
    }

    /// The points of a stage that the rank's own depend on, with those.
    pub fn outer(&self, steps: &Steps, step: u64, stage: usize) -> impl Iterator<Item = Cuboid> {
        let last = steps.domains.len() / steps.reach.len() - 1;
        let ahead = |axis: usize| steps.shift(self.depth - 1, last, axis) - steps.shift(step, stage, axis);
        let wider = |(axis, &[start, end]): (usize, &Bounds)| [start - ahead(axis), end + ahead(axis)];
        let wide: Cuboid = self.own.iter().enumerate().map(wider).collect();
        let rows = match self.between_ends.map(|[start, end]| [start + ahead(0), end - ahead(0)]) {
            None => [wide[0], [0; 2], [0; 2]],
            Some([start, end]) => {
                let own = [wide[0][0].max(start), wide[0][1].min(end)];
                [[i64::MIN, start], own, [end.max(start), i64::MAX]]
            }
        };
        rows.into_iter().filter_map(move |rows| wide.with(0, rows).intersection(steps.domain(stage)))
    }

    /// Those of them that can run before the exchange has ended.
    pub fn inner(&self, steps: &Steps, step: u64, stage: usize) -> Option<Cuboid> {
        self.narrowed(self.inner.as_ref()?, steps, step, stage)
    }

    fn narrowed(&self, base: &Cuboid, steps: &Steps, step: u64, stage: usize) -> Option<Cuboid> {
        let narrower = |(axis, (own, all)): (usize, (&Bounds, &Bounds))| {
            let shift = steps.shift(step, stage, axis);
            [own[0] + shift * i64::from(own[0] > all[0]), own[1] - shift * i64::from(own[1] < all[1])]
        };
        Cuboid::from_iter(base.iter().zip(self.all.iter()).enumerate().map(narrower)).intersection(steps.domain(stage))
    }

    /// Boxes around the outer points that are not inner ones, if those in different boxes are independent.
    pub fn edges(&self, steps: &Steps) -> Option<Vec<Cuboid>> {
        let mut hull: Cuboid = self.all.clone();
        for (axis, bounds) in hull.iter_mut().enumerate() {
            let reach = steps.shift(self.depth, 0, axis);
            *bounds = [bounds[0].max(self.own[axis][0] - reach), bounds[1].min(self.own[axis][1] + reach)];
        }
        let Some(inner) = &self.inner else { return steps.interior.is_none().then(|| vec![hull]) };
        let (reach, [start, end]) = (steps.shift(self.depth, 0, 0), inner[0]);
        let are_apart = steps.interior.is_none() && inner[1..] == self.all[1..] && end - start >= 4 * reach;
        let sides =
            [(start > self.all[0][0], [hull[0][0], start + reach]), (end < self.all[0][1], [end - reach, hull[0][1]])];
        are_apart.then(|| sides.into_iter().filter(|side| side.0).map(|(_, rows)| hull.with(0, rows)).collect())
    }
}

pub struct Band<'a> {
    pub call: &'a Call<'a>,
    pub arrays: &'a [Arc<Holdings>],
    pub steps: &'a Steps<'a>,
    /// The index of its first step, and how many are left from there.
    pub time: i64,
    pub left: u64,
}

impl Band<'_> {
    /// How many of the steps that are `left` a band's depth depends on. The bands of a long sweep are thus alike.
    pub fn horizon(left: u64) -> u64 {
        left.min(2 * DEEPEST_HALO as u64 + 1)
    }

    fn period(&self) -> Option<u64> {
        let rotations = &self.call.statement.rotations;
        (1..=LONGEST_PERIOD).find(|period| rotations.iter().all(|own| period.is_multiple_of(own.len() as u64)))
    }

    fn stage(&self, stage: usize, [first, last]: [u64; 2]) -> Stage<'_> {
        let time = Interval::new(i128::from(self.time) + i128::from(first), i128::from(self.time) + i128::from(last));
        let Call { statement, operands, inputs, .. } = *self.call;
        Stage { formula: &statement.stages[stage], inputs, time, operands, arrays: self.arrays }
    }

    /// `points` gives the boxes of a step and a stage, which lie within those of the step before. So the steps of the
    /// second period can stand for all later ones.
    fn demand(&self, depth: u64, period: u64, points: impl Fn(u64, usize) -> Vec<Cuboid>) -> Demand {
        let mut demand = Demand::new(self.arrays.len());
        for step in 0..depth.min(2 * period) {
            let operands = &self.call.operands.rotated(&self.call.statement.rotations, step);
            for stage in 0..self.call.statement.stages.len() {
                let own = self.stage(stage, [step, if step < period { step } else { depth - 1 }]);
                Stage { operands, ..own }.add_to(&mut demand, &points(step, stage));
            }
        }
        demand
    }

    /// The steps for one exchange. `None` if an axis is split along which points may be any distance apart.
    fn depth(&self, blocks: &[Option<Cuboid>], all: &Cuboid) -> Option<u64> {
        let mut depth = DEEPEST_HALO;
        for (axis, &reach) in self.steps.reach.iter().enumerate() {
            let sides = |own: &Cuboid| i64::from(own[axis][0] > all[axis][0]) + i64::from(own[axis][1] < all[axis][1]);
            let widest = blocks.iter().flatten().map(|own| own.width(axis)).max()?;
            match (blocks.iter().flatten().map(sides).max()?, reach) {
                (0, _) => {}
                (_, ..0) => return None,
                (sides, _) => depth = depth.min((widest / HALO_SHARE / sides).min(DEEPEST_HALO) / reach.max(1)),
            }
        }
        // Two bands of equal depth do better than a full one and a thin last one.
        let depth = depth.max(1) as u64;
        Some(if self.left > 2 * depth { depth } else { self.left.div_ceil(self.left.div_ceil(depth)) })
    }

    /// `None` if the stages have to go one by one.
    pub fn plan(&self, job: &Job) -> Option<Plan> {
        let (steps, period) = (self.steps, self.period()?);
        // By the first step alone, or the many cells of a trace would draw its receiver away from the grid.
        let divide =
            |(stage, domain): (usize, &[Bounds])| partition(self.stage(stage, [0, 0]), &domain.into(), job.ranks);
        let parts: Vec<_> = steps.stages().enumerate().map(divide).collect::<Option<_>>()?;
        let hull = |a: Cuboid, b: Cuboid| a.hull(&b);
        let block = |rank: usize| parts.iter().filter_map(|stage| stage[rank].clone()).reduce(hull);
        let mut blocks: Vec<_> = (0..job.ranks).map(block).collect();
        let all = blocks.iter().flatten().cloned().reduce(hull)?;
        // A stage that a rank runs far from its others would make it repeat all that lies between.
        let largest = |boxes: &[Option<Cuboid>]| boxes.iter().flatten().map(Cuboid::points).max().unwrap_or(0);
        if largest(&blocks) / 2 > parts.iter().map(|stage| largest(stage)).max()?
            || blocks.iter().flatten().map(|own| own.points() as f64).sum::<f64>() > 1.25 * all.points() as f64
        {
            return None;
        }
        let depth = self.depth(&blocks, &all).filter(|&depth| depth > 1)?;
        let trapezoids = |own: Cuboid| {
            let reach = steps.shift(depth, 0, 0);
            let between_ends =
                steps.interior.filter(|[start, end]| own[0][0] - reach < *start || own[0][1] + reach > *end);
            Trapezoids { depth, own, inner: None, all: all.clone(), between_ends }
        };
        let mut each: Vec<_> = blocks.drain(..).map(|own| own.map(trapezoids)).collect();
        let outer = |own: &Option<Trapezoids>| {
            self.demand(depth, period, |step, stage| own.iter().flat_map(|own| own.outer(steps, step, stage)).collect())
        };
        let mut stored = Vec::<Region>::new();
        let demand = |(rank, own): (usize, &Option<Trapezoids>)| {
            let mut demand = outer(own);
            let written = self.demand(depth, period, |_, stage| Vec::from_iter(parts[stage][rank].clone())).written;
            let repeated = std::mem::replace(&mut demand.written, written);
            if rank == job.rank {
                stored = repeated;
            }
            demand.finished()
        };
        let demands: Vec<_> = each.iter().enumerate().map(demand).collect();
        let mut plan = Plan::divided(self.arrays, &demands, job)?;
        plan.also_stores(&stored);
        plan.traffic.workers = each.iter().flatten().count();
        let mut own = each.swap_remove(job.rank);
        if let Some(own) = own.as_mut().filter(|_| matches!(plan.exchange, Exchange::Direct { .. })) {
            // The ends of a periodic grid are edges like those between ranks.
            let mut base = own.own.clone();
            if let Some([start, end]) = steps.interior {
                base[0] = [base[0][0].max(start), base[0][1].min(end)];
                own.all[0] = [i64::MIN, i64::MAX];
            }
            let demand = |base: &Cuboid| {
                self.demand(depth, period, |step, stage| Vec::from_iter(own.narrowed(base, steps, step, stage)))
            };
            own.inner = plan.interior(&base, &own.all, demand).filter(|inner| inner.has_points());
        }
        Some(Plan { work: Work::Band { depth, own }, ..plan })
    }
}
