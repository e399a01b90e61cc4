//! A sweep across ranks: a band of steps for each exchange where that can be, and otherwise stage by stage.

use std::sync::Mutex;

use aptc_ranks::{Bounds, Call, Cuboid, Steps, Trapezoids, Work};

use super::exchange::InFlight;
use super::statements::Announcement;
use super::*;
use crate::parallel::{Sweep, share_out};

/// Takes the number of a stage, that of a step, and a box.
type Kernel<'a> = &'a (dyn Fn(usize, u64, &[Bounds]) + Sync);

struct Runner<'a> {
    sweep: &'a Sweep<'a>,
    steps: Steps<'a>,
    percentages: [i64; 2],
    kernel: Kernel<'a>,
}

impl Runner<'_> {
    fn on_threads(&self, stage: usize, step: u64, part: &Cuboid) {
        let work = (self.sweep.work_per_point / self.steps.stages().count() as i64).max(1);
        share_out(Run::current().pool, part, work, &|own| (self.kernel)(stage, step, own));
    }

    /// Calls `work` tile by tile for so many steps of the points in `hull`.
    fn in_tiles(&self, hull: &Cuboid, depth: u64, work: Kernel) {
        let clip = |(own, hull): (&Bounds, &Bounds)| [own[0].max(hull[0]), own[1].min(hull[1])];
        let domains = &Vec::from_iter(self.sweep.domains.iter().zip(hull.iter().cycle()).map(clip));
        let (sweep, pool) = (Sweep { steps: depth, domains, interior: None, ..*self.sweep }, Run::current().pool);
        let mut tiling = sweep.tiling(pool.threads(), self.percentages);
        // One pass over the memory that is a little too deep for the cache does better than two shallow ones.
        if tiling.parts == 1 && 2 * depth <= 3 * tiling.depth as u64 {
            tiling.depth = depth as i64;
        }
        sweep.run(pool, tiling, work);
    }

    fn band(
        &self,
        ranks: &mut Ranks,
        flight: &mut InFlight,
        own: &Trapezoids,
        first: u64,
        depth: u64,
    ) -> Result<(), Stop> {
        let steps = &self.steps;
        if let Some(hull) = own.inner_hull() {
            let messages = Mutex::new((&mut *flight, &mut ranks.world));
            self.in_tiles(hull, depth, &|stage, step, tile| {
                if let Some(part) = own.inner(steps, step, stage).and_then(|inner| inner.intersection(tile)) {
                    (self.kernel)(stage, first + step, &part);
                }
                if let Ok((flight, world)) = messages.try_lock().as_deref_mut() {
                    flight.poll(world);
                }
            });
        }
        ranks.end(flight)?;
        let each_left = |step, stage, work: &dyn Fn(Cuboid)| match own.inner(steps, step, stage) {
            Some(inner) => own.outer(steps, step, stage).for_each(|outer| outer.without(&inner, work)),
            None => own.outer(steps, step, stage).for_each(work),
        };
        // An edge is too thin for several threads to take tiles of it.
        match own.edges(steps).filter(|_| own.inner_hull().is_none() || Run::current().pool.threads() == 1) {
            Some(edges) => edges.iter().for_each(|edge| {
                self.in_tiles(edge, depth, &|stage, step, tile| {
                    let run = |part: Cuboid| (self.kernel)(stage, first + step, &part);
                    each_left(step, stage, &|left| left.intersection(tile).into_iter().for_each(run));
                })
            }),
            None => (0..depth).for_each(|step| {
                for stage in 0..steps.stages().count() {
                    each_left(step, stage, &|left| self.on_threads(stage, first + step, &left));
                }
            }),
        }
        Ok(())
    }

    fn step(&self, ranks: &mut Ranks, call: &Call, time: i64, step: u64) -> Result<(), Stop> {
        for (stage, domain) in self.steps.stages().enumerate() {
            let plan = ranks.planner.plan(call, stage, time, domain);
            let mut flight = ranks.begin(plan.clone(), call.operands)?;
            let Work::Parts { early, late } = &plan.work else {
                ranks.end(&mut flight)?;
                self.on_threads(stage, step, &domain.into());
                continue;
            };
            early.iter().for_each(|part| self.on_threads(stage, step, part));
            ranks.end(&mut flight)?;
            late.iter().for_each(|part| self.on_threads(stage, step, part));
            if call.statement.may_fail {
                ranks.agree()?;
            }
        }
        Ok(())
    }

    fn run(&self, ranks: &mut Ranks, announced: &Announcement) -> Result<bool, Stop> {
        let (call, mut done) = (announced.call(), 0);
        if let Some(plan) = ranks.planner.keep_whole(&call) {
            return ranks.exchange(plan, call.operands).map(|()| false);
        }
        while done < self.sweep.steps {
            let operands = &call.operands.rotated(&call.statement.rotations, done);
            let (call, time) = (&Call { operands, ..call }, announced.domain[0][0].wrapping_add(done as i64));
            let Some(plan) = ranks.planner.plan_band(call, &self.steps, time, self.sweep.steps - done) else {
                self.step(ranks, call, time, done)?;
                done += 1;
                continue;
            };
            let Work::Band { depth, own } = &plan.work else { unreachable!("the plan is for a band") };
            let mut flight = ranks.begin(plan.clone(), operands)?;
            match own {
                Some(own) => self.band(ranks, &mut flight, own, done, *depth)?,
                None => ranks.end(&mut flight)?,
            }
            done += depth;
        }
        Ok(true)
    }
}

impl Ranks {
    /// Runs this rank's share of a sweep. Gives `false` if all of it is left to run.
    pub fn divide_sweep(&mut self, sweep: &Sweep, percentages: [i64; 2], kernel: Kernel) -> bool {
        let &Sweep { domains, lags, reach, interior, .. } = sweep;
        let runner = Runner { sweep, steps: Steps { domains, lags, reach, interior }, percentages, kernel };
        self.sweep.take().is_some_and(|announced| announced.site.expect(runner.run(self, &announced)))
    }
}
