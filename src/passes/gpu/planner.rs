//! Chooses tiles and unrolling for a GPU.

use super::builder::{THREADS, WARP};
use crate::apt::*;
use crate::machine::Gpu;

/// For a chain of stencils, with the arrays between its stages in shared memory.
pub fn stencil_chain(rank: usize) -> Option<Plan> {
    let split = [vec![2048], vec![16, 64]].into_iter().nth(rank - 1)?;
    Some(Plan { split, stage: true, ..Plan::default() })
}

pub struct Stencil {
    /// 2 or 3.
    pub rank: usize,
    pub weight: usize,
    /// The bytes of its widest cell.
    pub widest: usize,
    /// Its loops have been written out. Most of its loads are then shared by the points of a thread.
    pub is_window: bool,
    /// How far apart its loads lie along the first two axes.
    pub spans: [i64; 2],
}

pub struct Tiles {
    pub tile: Plan,
    /// Along each axis. A tile that is deeper than they cover is taken layer by layer.
    pub threads: Vec<i64>,
}

pub fn stencil(&Stencil { rank, weight, widest, is_window, spans }: &Stencil, gpu: &Gpu) -> Tiles {
    // In nodes, after unrolling.
    let largest = if is_window { 48_000 / widest.max(4) } else { 2400 };
    let depth = |deepest: i64| ((largest / weight.max(1)).max(2) as i64).min(deepest.max(1));
    let (threads, unroll, layers) = match rank {
        2 => (vec![2, 4 * WARP], vec![depth(gpu.stencil_depth), 1], 1),
        _ if spans.iter().all(|&span| span <= 2) => (vec![1, 8, 2 * WARP], vec![depth(2 * gpu.stencil_depth), 1, 1], 1),
        // A wide halo needs a large tile.
        _ => (vec![1, 8, 2 * WARP], vec![depth(gpu.stencil_depth).div_euclid(2).max(1), 2, 1], 8),
    };
    let mut split: Vec<_> = threads.iter().zip(&unroll).map(|(threads, points)| threads * points).collect();
    split[0] *= layers;
    Tiles { tile: Plan { split, unroll, ..Plan::default() }, threads }
}

/// For transposed loads of so many `bytes` at each point. In a row of 256 bytes, a misaligned end costs an eighth more.
pub fn transpose(bytes: i64, gpu: &Gpu) -> Option<Plan> {
    let fits = |&side: &i64| side * (side + 1) * bytes <= gpu.shared_bytes - 256 && (side <= 64 || bytes < 4);
    [128, 64, 32].into_iter().find(fits).map(|side| Plan { split: vec![side; 2], stage: true, ..Plan::default() })
}

/// The threads along each side of a contraction's tile.
pub const PRODUCT_THREADS: i64 = THREADS.isqrt();

pub struct Product {
    /// The most rows and columns that are of use in a tile.
    pub extents: [i64; 2],
    /// Of the operands of a row, and of a column.
    pub operand_bytes: [i64; 2],
    /// What a cell takes in registers, and what it hands over at the end.
    pub sum_bytes: i64,
    pub result_bytes: i64,
}

/// `split` has the rows, the columns and the terms in shared memory. Each thread keeps its sums in registers.
pub fn product(&Product { extents, operand_bytes, sum_bytes, result_bytes }: &Product, gpu: &Gpu) -> Option<Plan> {
    /// A thread has 255 registers of 4 bytes.
    const SUM_BYTES: i64 = 512;
    const FETCHED_BYTES: i64 = 32;
    let most = gpu.product_tile / PRODUCT_THREADS;
    let mut cells = extents
        .map(|extent| (extent.clamp(1, 128) as u64).next_power_of_two() as i64 / PRODUCT_THREADS)
        .map(|own| own.clamp(2, most));
    loop {
        let [rows, columns] = cells.map(|cells| cells * PRODUCT_THREADS);
        let term_bytes = rows * operand_bytes[0] + columns * operand_bytes[1];
        // There are two buffers, whose rows have 16 spare bytes for each of up to three operands on each side.
        let shared = |depth: i64| 2 * depth * (term_bytes + 6 * 16) + PRODUCT_THREADS * columns * result_bytes;
        let fits = |&depth: &i64| shared(depth) <= gpu.shared_bytes && depth * rows.min(columns) >= THREADS;
        let depths = || [32, 16, 8, 4].into_iter().filter(fits);
        let depth = depths().find(|depth| depth * term_bytes <= FETCHED_BYTES * THREADS).or(depths().next_back());
        if let Some(depth) = depth.filter(|_| cells[0] * cells[1] * sum_bytes <= SUM_BYTES) {
            let unroll = vec![cells[0], cells[1], gpu.product_unroll.min(depth)];
            return Some(Plan { split: vec![rows, columns, depth], unroll, stage: true, ..Plan::default() });
        }
        let longer = &mut cells[usize::from(rows <= columns)];
        *longer = Some(*longer / 2).filter(|&cells| cells >= 2)?;
    }
}

/// The rows and the skewed columns of a wavefront's tile. A thread takes a row.
pub fn wavefront() -> [i64; 2] {
    [THREADS, 2 * WARP]
}

/// For several periods of a time loop in shared memory, in one or two dimensions. Its fields take `bytes` at each point,
/// and a period of `steps` uses up `shrink` cells on each side. `skew` is 0 if there is no room for the halo.
pub fn time_tiles(shrink: &[i64], bytes: i64, steps: i64, gpu: &Gpu) -> Plan {
    const LONGEST_LINE: i64 = 4096;
    const PLANE: [i64; 2] = [96, 64];
    const MOST_PERIODS: i64 = 32;
    let cells = gpu.shared_bytes / bytes / WARP * WARP;
    // The halo on each side takes at most this share of a tile's extent.
    let (split, share) = match shrink.len() {
        1 => (vec![cells.min(LONGEST_LINE)], 16),
        _ => (vec![(cells / PLANE[1]).min(PLANE[0]), PLANE[1]], 6),
    };
    let fitting = split.iter().zip(shrink).filter_map(|(size, &shrink)| (size / share).checked_div(shrink));
    let periods = if split[0] == 0 { 0 } else { fitting.fold(MOST_PERIODS.min(gpu.time_steps / steps), i64::min) };
    Plan { split, skew: periods * steps, stage: true, ..Plan::default() }
}

/// The same in three dimensions, where a tile passes through shared memory plane by plane. For so many periods,
/// `ring_bytes` gives what is there at once for each point of a plane.
pub fn streamed_time_tiles(shrink: &[i64], ring_bytes: impl Fn(i64) -> i64, steps: i64, gpu: &Gpu) -> Plan {
    const MOST_STEPS: i64 = 4;
    const PLANES: i64 = 64;
    let with = |periods: i64| {
        let (halo, cells) = (|axis: usize| 2 * periods * shrink[axis], (gpu.shared_bytes - 256) / ring_bytes(periods));
        let inner = |columns: i64| (cells / columns - halo(1)).max(0) * (columns - halo(2)).max(0);
        // Longer rows waste less of their sectors.
        let columns =
            (2..=8).map(|eighths| 8 * eighths).max_by_key(|&columns| inner(columns) * columns / (columns + 6))?;
        let split = vec![PLANES + halo(0), cells / columns, columns];
        (5 * inner(columns) >= 2 * cells.max(1)).then(|| Plan {
            split,
            skew: periods * steps,
            stage: true,
            ..Plan::default()
        })
    };
    (1..=MOST_STEPS.min(gpu.time_steps) / steps).rev().find_map(with).unwrap_or_default()
}
