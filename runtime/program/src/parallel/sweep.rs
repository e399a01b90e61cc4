//! Time skewing: runs a time loop of stencils tile by tile, so that a cell goes through many steps while it is in the
//! cache.
//!
//! The steps are cut into bands. Within one, each stage of each step has a shift along every axis, which grows by as
//! much as its dependences reach. Threads share a band by split tiling: each takes a trapezoid of the first axis that
//! shrinks by the shift, and then the inverted ones between them are filled in. A trapezoid is covered by parallelogram
//! tiles, skewed by the shift. Every point is computed once, in the user's own arrays, and after all that it depends on.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use super::{Bounds, Pool, WORK_PER_CHUNK};

#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    pub steps: u64,
    /// The domain of each stage of a step, one after another. They have one to three axes.
    pub domains: &'a [Bounds],
    /// Laid out like the domains: the shift of each stage within its step.
    pub lags: &'a [i64],
    /// For each axis, the shift from one step to the next, or [`Sweep::UNTILED`].
    pub reach: &'a [i64],
    /// Points outside this part of the first axis may depend on each other at any distance.
    pub interior: Option<Bounds>,
    /// Of all arrays together, and of all stages of a step.
    pub bytes_per_point: i64,
    pub work_per_point: i64,
    /// Whether it reads an array with more axes than the domain, such as one with a row for each step.
    pub reads_tables: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub parts: i64,
    /// Steps in a band.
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
    /// The reach of an axis that every tile has to span. The first axis never has it.
    pub const UNTILED: i64 = -1;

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

    /// The part of the first axis that the trapezoids share.
    fn shared(&self, [start, end]: Bounds) -> Bounds {
        let [first, last] = self.interior.unwrap_or([start, end]);
        let first = first.clamp(start, end);
        [first, last.clamp(first, end)]
    }

    /// A tile takes half of the second-level cache, or of the first with one axis and no table, and a band about twice
    /// the second. Long rows matter more than small tiles, since each row begins and ends with a partial vector.
    /// The two percentages scale the tile and the band.
    pub fn tiling(&self, threads: usize, [tile_percent, steps_percent]: [i64; 2]) -> Tiling {
        /// So many steps of a band stay in the last-level cache even if its rows are too long for the second.
        const FEWEST_STEPS: i64 = 4;
        let hull = self.hull().unwrap_or([[0, 1]; 3]);
        let widths = hull.map(|[start, end]| end - start);
        let [first, second] = cache_bytes().map(|bytes| bytes * tile_percent / 100 / self.bytes_per_point.max(1));
        let even = |axis: usize, most: i64| match self.reach[axis] {
            Self::UNTILED => widths[axis],
            _ => (widths[axis] as u64).div_ceil((widths[axis] as u64).div_ceil(most.max(1) as u64)) as i64,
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
                let depth = (2 * second / row).min(256) / reach(0);
                (depth.max(FEWEST_STEPS), [(second / 2 / row).max(1), row, 1])
            }
            _ => {
                let row = even(2, second / 64);
                let side = (second / row).max(1).isqrt();
                (side / reach(0).max(reach(1)), [(side / 5).max(1), 3 * side, row])
            }
        };
        let depth = depth * steps_percent / 100;
        let work = widths.iter().fold(self.work_per_point, |work, &width| work.saturating_mul(width));
        let steps_in_band = (self.steps.min(depth.max(1) as u64)) as i64;
        let [start, end] = self.shared(hull[0]);
        let parts = (work.saturating_mul(steps_in_band) / (4 * WORK_PER_CHUNK))
            .min((end - start) / (2 * reach(0)))
            .clamp(1, threads as i64);
        let room = if parts > 1 { (end - start) / parts / (2 * reach(0)) } else { depth };
        Tiling { parts, depth: depth.min(room).max(1), tile }
    }

    /// Calls `work` with the number of a stage, the number of a step from 0, and a box.
    /// With several parts, each must be at least twice as wide as a band reaches.
    pub fn run(&self, pool: &Pool, tiling: Tiling, work: &(dyn Fn(usize, u64, &[Bounds]) + Sync)) {
        let Some(hull) = self.hull() else { return };
        let (Tiling { parts, mut tile, .. }, [start, end]) = (tiling, self.shared(hull[0]));
        for axis in (1..self.reach.len()).filter(|&axis| self.reach[axis] == Self::UNTILED) {
            tile[axis] = hull[axis][1] - hull[axis][0];
        }
        let (seam, has_ends) = (|part: i64| start + (end - start) * part / parts, self.interior.is_some());
        let mut first = 0;
        while first < self.steps {
            // Bands of equal depth do better than full ones and a thin last one.
            let left = self.steps - first;
            let depth = left.div_ceil(left.div_ceil(tiling.depth as u64));
            let band = Band { sweep: self, hull, tile, first, depth: depth as i64, work };
            pool.run(parts as usize, &|part| {
                let part = part as i64;
                let slopes = [i64::from(has_ends || part > 0), -i64::from(has_ends || part + 1 < parts)];
                band.cover_trapezoid([seam(part), seam(part + 1)], slopes);
            });
            pool.run(parts as usize - usize::from(!has_ends), &|before| match before as i64 + 1 {
                after if after < parts => band.cover_trapezoid([seam(after); 2], [-1, 1]),
                _ => band.cover_ends([start, end]),
            });
            first += depth;
        }
    }
}

struct Band<'a> {
    sweep: &'a Sweep<'a>,
    hull: [Bounds; 3],
    tile: [i64; 3],
    /// The step that it starts with.
    first: u64,
    depth: i64,
    work: &'a (dyn Fn(usize, u64, &[Bounds]) + Sync),
}

impl Band<'_> {
    /// An axis that one tile spans needs no skew.
    fn is_skewed(&self, axis: usize) -> bool {
        axis == 0 || self.tile[axis] < self.hull[axis][1] - self.hull[axis][0]
    }

    /// No stage of the band shifts further.
    fn longest_shift(&self, axis: usize) -> i64 {
        if self.is_skewed(axis) { self.depth * self.sweep.reach[axis] } else { 0 }
    }

    /// Where the tiles start along the second and the third axis.
    fn corners(&self) -> impl Iterator<Item = [i64; 2]> {
        let along = |axis: usize| {
            (self.hull[axis][0]..self.hull[axis][1] + self.longest_shift(axis)).step_by(self.tile[axis] as usize)
        };
        along(2).flat_map(move |third| along(1).map(move |second| [second, third]))
    }

    /// Covers the region whose first axis starts out as `base`, and whose two edges move by `slopes` times the shift.
    fn cover_trapezoid(&self, base: Bounds, slopes: [i64; 2]) {
        let end = base[1] + (1 + slopes[1]) * self.longest_shift(0);
        for corner in self.corners() {
            for first in (base[0]..end).step_by(self.tile[0] as usize) {
                self.run_tile(corner, |shift| {
                    let start = first - shift;
                    [[start.max(base[0] + shift * slopes[0]), (start + self.tile[0]).min(base[1] + shift * slopes[1])]]
                });
            }
        }
    }

    /// Covers what the trapezoids over `shared` leave at the two ends. Those take each stage together.
    fn cover_ends(&self, [start, end]: Bounds) {
        let middle = start + (end - start) / 2;
        for corner in self.corners() {
            self.run_tile(corner, |shift| {
                [[i64::MIN, (start + shift).min(middle)], [(end - shift).max(middle), i64::MAX]]
            });
        }
    }

    /// `rows` gives the tile's parts of the first axis at a shift.
    fn run_tile<const N: usize>(&self, corner: [i64; 2], rows: impl Fn(i64) -> [Bounds; N]) {
        let Sweep { reach, lags, .. } = *self.sweep;
        let (rank, is_skewed) = (reach.len(), [0, 1, 2].map(|axis| self.is_skewed(axis)));
        for step in 0..self.depth {
            for (stage, (domain, lag)) in self.sweep.stages().zip(lags.chunks(rank)).enumerate() {
                let shift = |axis: usize| if is_skewed[axis] { step * reach[axis] + lag[axis] } else { 0 };
                let clip = |axis: usize, [start, end]: Bounds| [start.max(domain[axis][0]), end.min(domain[axis][1])];
                let mut part = [[0; 2]; 3];
                for axis in 1..rank {
                    let start = corner[axis - 1] - shift(axis);
                    part[axis] = clip(axis, [start, start + self.tile[axis]]);
                }
                for own in rows(shift(0)) {
                    part[0] = clip(0, own);
                    if part[..rank].iter().all(|[start, end]| start < end) {
                        (self.work)(stage, self.first + step as u64, &part[..rank]);
                    }
                }
            }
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
        let cell = |point: [i64; 3]| {
            (0..3).fold(0, |cell, axis| cell * sizes[axis] + point[axis].rem_euclid(sizes[axis])) as usize
        };
        let points = |[a, b, c]: [Bounds; 3]| {
            (a[0]..a[1]).flat_map(move |i| (b[0]..b[1]).flat_map(move |j| (c[0]..c[1]).map(move |k| [i, j, k])))
        };
        for (radius, is_periodic, steps, parts, depth, tile) in [
            ([1, 1, 1], false, 7, 3, 3, [2, 4, 5]),
            ([2, 0, 1], false, 3, 2, 2, [1, 9, 11]),
            ([0, 2, 1], false, 1, 3, 9, [7, 3, 20]),
            ([1, 1, 1], true, 7, 3, 3, [2, 4, 5]),
            ([2, 1, 1], true, 9, 1, 9, [3, 4, 5]),
        ] {
            let done: Vec<AtomicU64> = (0..sizes.iter().product()).map(|_| 0.into()).collect();
            // A periodic grid wraps along its first and its last axis.
            let wraps = |axis: usize| is_periodic && axis != 1;
            let (domains, lags) = ([sizes.map(|size| [0, size]); 2], [[0; 3], radius]);
            let sweep = Sweep {
                steps,
                domains: domains.as_flattened(),
                lags: lags.as_flattened(),
                reach: &[2 * radius[0], 2 * radius[1], if is_periodic { Sweep::UNTILED } else { 2 * radius[2] }],
                interior: is_periodic.then_some([radius[0], sizes[0] - radius[0]]),
                bytes_per_point: 8,
                work_per_point: 1,
                reads_tables: false,
            };
            sweep.run(&pool, Tiling { parts, depth, tile }, &|stage, step, part| {
                let level = 2 * step + stage as u64;
                for point in points(part.try_into().unwrap()) {
                    let near = points([0, 1, 2].map(|axis| {
                        let [start, end] = [point[axis] - radius[axis], point[axis] + radius[axis] + 1];
                        if wraps(axis) { [start, end] } else { [start.max(0), end.min(sizes[axis])] }
                    }));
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
