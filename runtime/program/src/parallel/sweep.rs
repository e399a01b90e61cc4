//! Time skewing: runs a time loop of stencils tile by tile, so that a cell goes through many steps while it is in the
//! cache.
//!
//! The stages of all steps form one sequence, which is cut into bands. Threads share a band by split tiling: each takes
//! a trapezoid of the first axis that shrinks by the stencil's reach at each stage, and then the inverted ones between
//! them are filled in. A trapezoid is covered by parallelogram tiles, skewed by the reach. Every point is computed once,
//! in the user's own arrays, and after all earlier points within its reach.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use super::{Bounds, Pool, WORK_PER_CHUNK};

pub struct Sweep<'a> {
    pub steps: u64,
    /// The domain of each stage of a step, one after another. They have one to three axes.
    pub domains: &'a [Bounds],
    pub reach: &'a [i64],
    /// Of all arrays together, and of all stages of a step.
    pub bytes_per_point: i64,
    pub work_per_point: i64,
    /// Whether it reads an array with more axes than the domain, such as one with a row for each step.
    pub reads_tables: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub parts: i64,
    /// Stages in a band.
    pub depth: i64,
    pub tile: [i64; 3],
}

/// Of the first two levels. Asking is slow in a virtual machine, and a `LazyLock` could stay locked after a `fork`.
fn cache_bytes() -> [i64; 2] {
    static KNOWN: [AtomicI64; 2] = [const { AtomicI64::new(0) }; 2];
    let levels = [(libc::_SC_LEVEL1_DCACHE_SIZE, 32 << 10), (libc::_SC_LEVEL2_CACHE_SIZE, 256 << 10)];
    std::array::from_fn(|level| {
        let (known, (name, least)) = (&KNOWN[level], levels[level]);
        if known.load(Relaxed) == 0 {
            // SAFETY: `sysconf` only reads a setting.
            known.store(unsafe { libc::sysconf(name) }.max(least), Relaxed);
        }
        known.load(Relaxed)
    })
}

impl Sweep<'_> {
    fn stages(&self) -> impl Iterator<Item = &[Bounds]> {
        self.domains.chunks(self.reach.len())
    }

    /// The least box that holds all domains.
    fn hull(&self) -> Option<[Bounds; 3]> {
        let mut hull = [[0, 1]; 3];
        for (axis, hull) in hull.iter_mut().enumerate().take(self.reach.len()) {
            let bounds =
                self.stages().filter(|domain| domain.iter().all(|[start, end]| start < end)).map(|domain| domain[axis]);
            *hull = bounds.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        }
        Some(hull)
    }

    /// A tile takes half of the second-level cache, or of the first with one axis and no table, and a band about twice
    /// the second. Long rows matter more than small tiles, since each row begins and ends with a partial vector.
    pub fn tiling(&self, threads: usize) -> Tiling {
        let widths = self.hull().unwrap_or([[0, 1]; 3]).map(|[start, end]| end - start);
        let [first, second] = cache_bytes().map(|bytes| bytes / self.bytes_per_point.max(1));
        let even = |axis: usize, most: i64| {
            (widths[axis] as u64).div_ceil((widths[axis] as u64).div_ceil(most.max(1) as u64)) as i64
        };
        let reach = |axis: usize| self.reach[axis].max(1);
        let (depth, tile) = match self.reach.len() {
            1 => {
                // A table's rows come from memory, which delivers long runs faster than short ones.
                let cache = if self.reads_tables { second } else { first };
                (256 / reach(0), [(cache / 2).max(1), 1, 1])
            }
            2 => {
                let row = even(1, second / 16);
                ((2 * second / row).min(256) / reach(0), [(second / 2 / row).max(1), row, 1])
            }
            _ => {
                let row = even(2, second / 64);
                let side = (second / row).max(1).isqrt();
                (side / reach(0).max(reach(1)), [(side / 5).max(1), 3 * side, row])
            }
        };
        let work = widths.iter().fold(self.work_per_point, |work, &width| work.saturating_mul(width));
        let steps_in_band = (self.steps.min(depth.max(1) as u64)) as i64;
        let parts = (work.saturating_mul(steps_in_band) / (4 * WORK_PER_CHUNK))
            .min(widths[0] / (2 * reach(0)))
            .clamp(1, threads as i64);
        let room = if parts > 1 { widths[0] / parts / (2 * reach(0)) } else { depth };
        Tiling { parts, depth: depth.min(room).max(1), tile }
    }

    /// Calls `work` with the number of a stage, the number of a step from 0, and a box.
    /// With several parts, each must be at least twice as wide as a band reaches.
    pub fn run(&self, pool: &Pool, tiling: Tiling, work: &(dyn Fn(usize, u64, &[Bounds]) + Sync)) {
        let Some(hull) = self.hull() else { return };
        let stages = self.stages().count() as u128;
        let total = u128::from(self.steps) * stages;
        let seam = |part: i64| hull[0][0] + (hull[0][1] - hull[0][0]) * part / tiling.parts;
        let (mut first, reach) = (0, self.reach[0]);
        while first < total {
            // Bands of equal depth do better than full ones and a thin last one.
            let depth = (total - first).div_ceil((total - first).div_ceil(tiling.depth as u128)) as i64;
            let band = Band {
                sweep: self,
                hull,
                tile: tiling.tile,
                first: ((first / stages) as u64, (first % stages) as usize),
                depth,
                work,
            };
            pool.run(tiling.parts as usize, &|part| {
                let part = part as i64;
                let slopes = [if part > 0 { reach } else { 0 }, if part + 1 < tiling.parts { -reach } else { 0 }];
                band.cover([seam(part), seam(part + 1)], slopes);
            });
            pool.run(tiling.parts as usize - 1, &|before| band.cover([seam(before as i64 + 1); 2], [-reach, reach]));
            first += depth as u128;
        }
    }
}

struct Band<'a> {
    sweep: &'a Sweep<'a>,
    hull: [Bounds; 3],
    tile: [i64; 3],
    /// The step and the stage that it starts with.
    first: (u64, usize),
    depth: i64,
    work: &'a (dyn Fn(usize, u64, &[Bounds]) + Sync),
}

impl Band<'_> {
    /// How far tiles shift back along an axis at each stage. An axis that one tile spans needs no skew.
    fn skew(&self, axis: usize) -> i64 {
        let is_spanned = axis > 0 && self.tile[axis] >= self.hull[axis][1] - self.hull[axis][0];
        self.sweep.reach.get(axis).copied().filter(|_| !is_spanned).unwrap_or(0)
    }

    /// Covers the region whose first axis starts out as `base`, and whose two edges move by `slopes` at each stage.
    fn cover(&self, base: Bounds, slopes: [i64; 2]) {
        let end = |axis: usize, end: i64, growth: i64| end + (self.depth - 1) * (self.skew(axis) + growth);
        let ends = [end(0, base[1], slopes[1]), end(1, self.hull[1][1], 0), end(2, self.hull[2][1], 0)];
        let corners = |axis: usize, start: i64| (start..ends[axis]).step_by(self.tile[axis] as usize);
        for third in corners(2, self.hull[2][0]) {
            for second in corners(1, self.hull[1][0]) {
                corners(0, base[0]).for_each(|first| self.run_tile([first, second, third], base, slopes));
            }
        }
    }

    fn run_tile(&self, corner: [i64; 3], base: Bounds, slopes: [i64; 2]) {
        let (rank, skew) = (self.sweep.reach.len(), [0, 1, 2].map(|axis| self.skew(axis)));
        let (stages, (mut step, mut stage)) = (self.sweep.domains.len() / rank, self.first);
        for level in 0..self.depth {
            let mut part = [[0; 2]; 3];
            for (axis, domain) in self.sweep.domains[stage * rank..][..rank].iter().enumerate() {
                let start = corner[axis] - level * skew[axis];
                part[axis] = [start.max(domain[0]), (start + self.tile[axis]).min(domain[1])];
            }
            part[0] = [part[0][0].max(base[0] + level * slopes[0]), part[0][1].min(base[1] + level * slopes[1])];
            if part[..rank].iter().all(|[start, end]| start < end) {
                (self.work)(stage, step, &part[..rank]);
            }
            (step, stage) = if stage + 1 == stages { (step + 1, 0) } else { (step, stage + 1) };
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    use super::*;

    /// Each point counts its stages. When it runs one, all within reach must have run the one before and not the next.
    #[test]
    fn each_point_runs_each_stage_once_and_in_step_with_its_neighbours() {
        let pool = Pool::new(3, 1 << 20);
        let sizes = [40, 9, 11];
        let cell = |point: [i64; 3]| ((point[0] * sizes[1] + point[1]) * sizes[2] + point[2]) as usize;
        let points = |part: [Bounds; 3]| {
            let along = move |axis: usize| part[axis][0].max(0)..part[axis][1].min(sizes[axis]);
            along(0).flat_map(move |i| along(1).flat_map(move |j| along(2).map(move |k| [i, j, k])))
        };
        for (reach, steps, parts, depth, tile) in
            [([1, 1, 1], 7, 3, 5, [2, 4, 5]), ([2, 0, 1], 3, 2, 4, [1, 9, 11]), ([0, 2, 1], 1, 3, 9, [7, 3, 20])]
        {
            let done: Vec<AtomicU64> = (0..sizes.iter().product()).map(|_| 0.into()).collect();
            let domains = [sizes.map(|size| [0, size]); 2];
            let sweep = Sweep {
                steps,
                domains: domains.as_flattened(),
                reach: &reach,
                bytes_per_point: 8,
                work_per_point: 1,
                reads_tables: false,
            };
            sweep.run(&pool, Tiling { parts, depth, tile }, &|stage, step, part| {
                let level = 2 * step + stage as u64;
                for point in points(part.try_into().unwrap()) {
                    let near = points([0, 1, 2].map(|axis| [point[axis] - reach[axis], point[axis] + reach[axis] + 1]));
                    assert!(
                        near.map(|other| done[cell(other)].load(SeqCst))
                            .all(|count| count == level || count == level + 1)
                    );
                    assert_eq!(done[cell(point)].fetch_add(1, SeqCst), level);
                }
            });
            assert!(done.iter().all(|count| count.load(SeqCst) == 2 * steps));
        }
    }
}
