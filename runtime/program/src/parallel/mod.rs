//! Shares the iterations of patterns out among threads.

mod pool;
mod sweep;

pub use pool::Pool;
pub use sweep::{Sweep, Tiling};

/// The operations that make it worth handing work to another thread.
pub const WORK_PER_CHUNK: i64 = 1 << 16;
/// More chunks than threads even out iterations of unequal cost.
const CHUNKS_PER_THREAD: i64 = 16;
/// Chunks of the last axis are whole vectors and cache lines.
const CHUNK_STEP: i64 = 64;

/// The start and the end of one axis.
pub type Bounds = [i64; 2];

/// Calls `work` on boxes that together make up `domain`.
pub fn share_out(pool: &Pool, domain: &[Bounds], work_per_point: i64, work: &(dyn Fn(&[Bounds]) + Sync)) {
    let width = |axis: usize| domain[axis][1].saturating_sub(domain[axis][0]).max(0);
    let total = (0..domain.len()).fold(work_per_point, |total, axis| total.saturating_mul(width(axis)));
    let wanted = (total / WORK_PER_CHUNK).min(pool.threads() as i64 * CHUNKS_PER_THREAD);
    if wanted < 2 || pool.threads() == 1 {
        return if total > 0 {
            work(domain)
        };
    }
    // Axes before `split` are taken one value at a time, for as long as that gives too few chunks.
    let (mut split, mut rows) = (0, 1);
    while split + 1 < domain.len() && rows * width(split) < wanted {
        rows *= width(split);
        split += 1;
    }
    let mut size = (width(split) as u64).div_ceil((wanted as u64).div_ceil(rows as u64)) as i64;
    if split + 1 == domain.len() && size > CHUNK_STEP {
        size = (size as u64).next_multiple_of(CHUNK_STEP as u64) as i64;
    }
    let pieces = (width(split) + size - 1) / size;
    pool.run((rows * pieces) as usize, &|chunk| {
        let (mut part, mut row) = (domain.to_vec(), chunk as i64 / pieces);
        let start = domain[split][0] + chunk as i64 % pieces * size;
        part[split] = [start, (start + size).min(domain[split][1])];
        for axis in (0..split).rev() {
            let index = domain[axis][0] + row % width(axis);
            part[axis] = [index, index + 1];
            row /= width(axis);
        }
        work(&part);
    });
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn the_boxes_cover_the_domain_once() {
        let pool = Pool::new(3, 1 << 20);
        for (rows, columns) in [(1, 5000), (2, 333), (47, 48), (5000, 1), (0, 9)] {
            let points = Mutex::new(Vec::new());
            share_out(&pool, &[[2, 2 + rows], [-1, columns - 1]], WORK_PER_CHUNK, &|part| {
                let inside =
                    (part[0][0]..part[0][1]).flat_map(|row| (part[1][0]..part[1][1]).map(move |column| (row, column)));
                points.lock().unwrap().extend(inside);
            });
            let mut points = points.into_inner().unwrap();
            points.sort();
            assert_eq!(
                points,
                (2..2 + rows).flat_map(|row| (-1..columns - 1).map(move |column| (row, column))).collect::<Vec<_>>()
            );
        }
    }
}
