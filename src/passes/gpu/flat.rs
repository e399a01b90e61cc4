//! The kernel that serves any independent nest. Its points are numbered in row-major order and cut into tiles, which
//! the blocks take in a grid-stride loop. Neighbouring threads get neighbouring points, so their accesses coalesce.

use super::builder::*;
use super::numbering::{Numbering, Stride};
use super::sharing::{self, Sharing};
use super::unroll::Unrolling;
use super::{histogram, locals};
use crate::analysis::{Accumulation, accumulations};
use crate::apt::*;

/// Without a reduction, more blocks cost nothing, and spare the threads the loop.
const MOST_PLAIN_BLOCKS: i64 = 1 << 20;
/// The device memory for arrays that threads have to themselves, and the size of a block of such threads.
const SPILL_BYTES: i64 = 256 << 20;
const SPILLING_THREADS: i64 = 64;
/// In bytes. A nest in which one iteration has a larger array runs on the host.
const LARGEST_SPILL: i64 = 16 << 20;

/// What runs one point.
#[derive(Clone, Copy, PartialEq)]
pub enum Worker {
    Thread,
    Warp,
    Block,
}

struct Tiling {
    /// Of the runs. On the last axis it counts them from 0.
    numbering: Numbering,
    /// From one run of a worker to its next, where that is cheaper than a division for each.
    stride: Option<Stride>,
    worker: Worker,
    threads: i64,
    unrolling: Unrolling,
}

impl Tiling {
    /// In a block.
    fn workers(&self) -> i64 {
        match self.worker {
            Worker::Thread => self.threads,
            Worker::Warp => self.threads / WARP,
            Worker::Block => 1,
        }
    }

    /// Of each worker in a tile.
    fn turns(&self) -> i64 {
        self.unrolling.points / self.unrolling.runs.length
    }

    /// The runs in a tile.
    fn size(&self) -> i64 {
        self.workers() * self.turns()
    }
}

impl Builder<'_, '_> {
    pub fn flat(&mut self, nest: &Nest, worker: Worker) -> Block {
        self.flat_as(nest, worker, self.unit.options.optimise)
    }

    pub fn flat_as(&mut self, nest: &Nest, worker: Worker, may_unroll: bool) -> Block {
        let accumulators = accumulations(nest, self.unit.data);
        let kernel =
            |b: &mut Self, in_shared| b.flat_kernel(nest.clone(), worker, &accumulators, in_shared, may_unroll);
        // The threads' arrays are allocated before the launch, also those in code that never runs.
        let Some(spilled) = locals::spilled(nest, worker, self.unit.data) else { return self.on_host(nest) };
        let sizes = spilled.iter().map(|own| up_to(own.bytes(self.unit.data), self.long(LARGEST_SPILL)));
        let fit = sizes.fold(Expr::boolean(true, self.span), Expr::and);
        self.choose(fit, |b| b.by_size_of_bins(nest, &accumulators, kernel), |b| b.on_host(nest))
    }

    fn flat_kernel(
        &mut self,
        mut nest: Nest,
        worker: Worker,
        accumulators: &[Accumulation],
        in_shared: bool,
        may_unroll: bool,
    ) -> Block {
        let mut out = Vec::new();
        let spilled = locals::spilled(&nest, worker, self.unit.data).expect("the caller has checked");
        let private: Vec<_> = accumulators.iter().filter(|own| Sharing::of(own) == Sharing::Private).collect();
        let reductions = self.take_reductions(&mut nest, accumulators);
        let row = (!spilled.is_empty() || !private.is_empty())
            .then(|| self.unit.data.scalar("row", Element::Long, self.span));
        if worker == Worker::Thread {
            let is_atomic =
                |data| accumulators.iter().any(|own| own.data() == data && Sharing::of(own) == Sharing::Atomic);
            sharing::make_plain(&mut nest.body, self.unit.data, |combine| !is_atomic(combine.places[0].data));
        }
        let threads = match (worker, nest.points().as_integer()) {
            (Worker::Thread, _) if row.is_some() => SPILLING_THREADS,
            (Worker::Thread, Some(points)) => (points.clamp(WARP, THREADS) as u64).next_power_of_two() as i64,
            _ => THREADS,
        };
        let may_unroll = may_unroll && worker == Worker::Thread && row.is_none();
        let unrolling = if may_unroll { self.unrolling(&nest) } else { Unrolling::NONE };
        let mut axes = nest.axes.clone();
        let last = axes.last_mut().expect("a nest has an axis");
        (last.start, last.end) = (self.long(0), unrolling.runs.count(last));
        let numbering = self.number(&axes, &mut out);
        let stride = (unrolling.points > unrolling.runs.length && numbering.is_costly())
            .then(|| self.stride(&numbering, self.long(threads), &mut out));
        let tiling = Tiling { numbering, stride, worker, threads, unrolling };
        let workers = tiling.workers();

        let mut stride =
            self.long(if accumulators.is_empty() { MOST_PLAIN_BLOCKS } else { self.unit.gpu().filling_blocks });
        for own in &spilled {
            // The rows of so few workers stay in the cache.
            stride = if worker == Worker::Thread { stride } else { stride.at_most(self.unit.gpu().filling_blocks) };
            stride = stride.min(self.long(SPILL_BYTES / workers) / own.bytes(self.unit.data).at_least(1));
        }
        for own in &private {
            stride = stride.min(histogram::most_copies(self, own.data(), &tiling.numbering.count) / threads);
        }
        let stride = self.bind("stride", stride.at_least(1), &mut out);
        let tiles = self.bind("tiles", tiling.numbering.count.clone().pieces(tiling.size()), &mut out);
        let blocks = self.bind("blocks", tiles.clone().min(stride.clone()), &mut out);
        let mut merges = Vec::new();
        if let Some(row) = row.map(|row| self.load(row)) {
            let rows = blocks.clone() * workers;
            spilled.into_iter().for_each(|own| self.spill(own, &mut nest, worker, [&rows, &row], &mut out));
            merges.extend(private.iter().map(|own| self.bins_for_each_thread(own, &mut nest, &rows, &row, &mut out)));
        }
        if worker != Worker::Thread {
            self.share_inner(&mut nest.body);
        }
        self.describe(&tiling, accumulators, in_shared);

        let [before, after] =
            if in_shared { self.bins_for_each_block(accumulators, &mut nest) } else { Default::default() };
        out.extend(self.launch_reducing(&nest, &reductions, &blocks, threads, |b, block| {
            let rounds = match tiles == blocks {
                true => b.long(1),
                false => (tiles.clone() - block.clone() + stride.clone() - 1) / stride.clone(),
            };
            let work = |b: &mut Self, rank: Expr| {
                let own_row = row.map(|row| Stmt::declare(row, block.clone() * workers + rank.clone()));
                let tiles = b.repeat("round", rounds, |b, round| {
                    let mut body = Vec::new();
                    let first = b.bind("first", (block + round * stride) * tiling.size(), &mut body);
                    [body, b.tile(&nest, &tiling, first, rank)].concat()
                });
                own_row.into_iter().chain(tiles).collect()
            };
            let work = match worker {
                Worker::Thread => vec![b.among(Team::Thread, b.long(tiling.workers()), work)],
                Worker::Warp => vec![b.among(Team::Warp, b.long(tiling.workers()), work)],
                Worker::Block => work(b, b.long(0)),
            };
            [before, work, after].concat()
        }));
        merges.into_iter().for_each(|merge| self.lower(merge, &mut out));
        out
    }

    /// What the worker of this `rank` does in the tile that starts at the run `first`.
    fn tile(&mut self, nest: &Nest, tiling: &Tiling, first: Expr, rank: Expr) -> Block {
        let (Tiling { numbering, unrolling: Unrolling { points, runs }, .. }, mut out) = (tiling, Vec::new());
        let number = |turn: Expr| first.clone() + turn * tiling.workers() + rank.clone();
        let along =
            |point: &[Expr], step: Expr| [&point[..point.len() - 1], &[point[point.len() - 1].clone() + step]].concat();
        let one_by_one = self.repeat("turn", self.long(tiling.turns()), |b, turn| {
            let (mut body, mut inside) = (Vec::new(), Vec::new());
            let number = b.bind("number", number(turn), &mut body);
            let run = b.coordinates(numbering, number.clone(), &mut inside);
            let start = b.start_of_run(nest, runs, &run, &mut inside);
            inside.extend(b.repeat("step", b.long(runs.length), |b, step| {
                let (point, last) = (along(&start, step), start.len() - 1);
                let is_in_row = b.all((runs.length > 1).then(|| is_within(&nest.axes[last..], &point[last..])));
                vec![only_if(is_in_row, b.point(nest, point))]
            }));
            body.push(only_if(below(number, numbering.count.clone()), inside));
            body
        });
        if *points == 1 {
            return one_by_one;
        }
        let (marked, mut run, mut bodies) = (runs.marked(nest), Vec::new(), Vec::new());
        let mut tests = vec![below(number(self.long(tiling.turns() - 1)), numbering.count.clone())];
        for turn in 0..tiling.turns() {
            run = match tiling.stride.as_ref().filter(|_| turn > 0) {
                Some(stride) => self.advance(numbering, &run, stride, &mut out),
                None => self.coordinates(numbering, number(self.long(turn)), &mut out),
            };
            let start = self.start_of_run(nest, runs, &run, &mut out);
            tests.push(self.is_whole_run(nest, runs, &start));
            bodies.extend(
                (0..runs.length)
                    .map(|step| self.point(if step == 0 { &marked } else { nest }, along(&start, self.long(step)))),
            );
        }
        out.push(Stmt::branch(self.all(tests), self.stores_last(bodies, true), one_by_one));
        out
    }

    fn describe(&mut self, tiling: &Tiling, accumulators: &[Accumulation], in_shared: bool) {
        let (points, run) = (tiling.unrolling.points, tiling.unrolling.runs.length);
        let peeled = if tiling.unrolling.runs.are_peeled() { " from where each row is aligned" } else { "" };
        self.remark(match (tiling.worker, points, run) {
            (Worker::Block, ..) => "on the device, a block for each point, which shares the patterns inside".to_owned(),
            (Worker::Warp, ..) => "on the device, a warp for each point, which shares the patterns inside".to_owned(),
            (_, 1, _) => "on the device, a thread for each point".to_owned(),
            (_, _, 1) => format!("on the device, {points} points for each thread"),
            _ => format!("on the device, {points} points for each thread, in runs of {run} neighbours{peeled}"),
        });
        for own in accumulators {
            let name = &self.unit.data[own.data()].name;
            self.remark(match Sharing::of(own) {
                Sharing::Reduction => format!("`{name}` is reduced by warp shuffles, and then across blocks"),
                Sharing::Atomic if in_shared => {
                    format!("each block has a copy of `{name}` in shared memory, if it fits")
                }
                Sharing::Atomic => format!("`{name}` is updated atomically in device memory, if it is large"),
                Sharing::Private => format!("each thread has a copy of `{name}`, so that the order is fixed"),
            });
        }
    }
}
