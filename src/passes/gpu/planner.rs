//! Chooses tiles and unrolling for a GPU.

use super::builder::{THREADS, WARP};
use crate::apt::*;
use crate::machine::Gpu;

/// For a chain of stencils, with the arrays between its stages in shared memory.
pub fn stencil_chain(rank: usize) -> Option<Plan> {
    let split = [vec![2048], vec![16, 64]].into_iter().nth(rank - 1)?;
    Some(Plan { split, stage: true, ..Plan::default() })
}

/// For a stencil whose body has this `weight`. Each thread walks along the first axis.
pub fn stencil(rank: usize, weight: usize) -> Option<Plan> {
    /// In nodes, after unrolling.
    const LARGEST_UNROLLED: usize = 2400;
    let (mut split, deepest) = match rank {
        2 => (vec![2, 4 * WARP], 8),
        3 => (vec![1, 8, 2 * WARP], 16),
        _ => return None,
    };
    let depth = deepest.min((LARGEST_UNROLLED / weight.max(1)).max(2) as i64);
    split[0] *= depth;
    Some(Plan { split, unroll: [depth, 1, 1][..rank].to_vec(), ..Plan::default() })
}

/// For a matrix product. Each thread keeps its sums in registers.
pub fn product() -> Plan {
    let unroll = vec![8, 4];
    Plan { split: vec![THREADS / WARP * unroll[0], WARP * unroll[1]], unroll, ..Plan::default() }
}

/// For several periods of a time loop in shared memory. Its fields take `bytes` at each point, and a period of `steps`
/// uses up `shrink` cells on each side. `skew` is 0 if there is no room for the halo.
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
    let periods = if split[0] == 0 { 0 } else { fitting.fold(MOST_PERIODS, i64::min) };
    Plan { split, skew: periods * steps, stage: true, ..Plan::default() }
}
