//! What a warp's access costs: sectors of global memory, and bank conflicts in shared memory.

use crate::lanes::{ALL_LANES, Lanes, Mask, WARP_SIZE, lanes_of};
use aptc_gpu::SECTOR_BYTES;

/// 128 KiB, about what a multiprocessor's first-level cache gives to global memory.
const CACHE_SECTORS: u32 = 4096;
const BANKS: usize = 32;
const BANK_BYTES: usize = 4;

/// When a sector last entered the cache of loads and that of stores.
pub type SectorStamps = [u32; 2];

/// A first-in, first-out cache. It needs no storage: a sector is in it if few others have entered since it did.
#[derive(Clone, Copy)]
pub struct Cache {
    misses: u32,
    occupied: u32,
}

impl Cache {
    /// Starts far enough from zero for a zeroed stamp to miss.
    pub const NEW: Self = Self { misses: CACHE_SECTORS, occupied: 0 };

    pub fn empty(&mut self) {
        self.occupied = 0;
    }

    /// Says whether the sector had to be moved.
    #[inline(always)]
    pub fn touch(&mut self, stamp: &mut u32) -> bool {
        let missed = self.misses.wrapping_sub(*stamp) >= self.occupied;
        if missed {
            self.misses = self.misses.wrapping_add(1);
            self.occupied = (self.occupied + 1).min(CACHE_SECTORS);
            *stamp = self.misses;
        }
        missed
    }
}

/// Visits each distinct value of `offset / unit` once, where `unit` is a power of two.
#[inline(always)]
fn for_each_distinct(offsets: &Lanes, mask: Mask, unit: u64, mut visit: impl FnMut(usize)) {
    let (mut seen, mut count, mut highest) = ([0; WARP_SIZE], 0, 0);
    for lane in lanes_of(mask) {
        let value = offsets[lane] >> unit.trailing_zeros();
        // Offsets usually ascend, and then there is nothing to search.
        if count == 0 || value > highest || value != highest && !seen[..count].contains(&value) {
            (seen[count], highest) = (value, highest.max(value));
            count += 1;
            visit(value as usize);
        }
    }
}

/// Accesses are aligned, so none straddles two sectors.
#[inline(always)]
pub fn for_each_sector(offsets: &Lanes, mask: Mask, visit: impl FnMut(usize)) {
    for_each_distinct(offsets, mask, SECTOR_BYTES, visit);
}

/// Shared memory serves 8-byte accesses a half warp at a time, and 16-byte ones a quarter. Within each part, lanes
/// conflict if they want different words of one bank.
pub fn bank_conflicts(offsets: &Lanes, mask: Mask, bytes: usize) -> u64 {
    let unit = bytes.max(BANK_BYTES);
    let lanes_per_pass = BANKS * BANK_BYTES / unit;
    let conflicts_of_part = |first_lane| {
        let part = mask & ALL_LANES >> (WARP_SIZE - lanes_per_pass) << first_lane;
        let mut words_in_bank = [0u8; BANKS];
        for_each_distinct(offsets, part, unit as u64, |word| words_in_bank[word & (lanes_per_pass - 1)] += 1);
        u64::from(words_in_bank.into_iter().fold(1, u8::max) - 1)
    };
    (0..WARP_SIZE).step_by(lanes_per_pass).map(conflicts_of_part).sum()
}
