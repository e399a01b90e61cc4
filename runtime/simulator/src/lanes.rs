//! One value for each lane of a warp, and masks that select lanes.

pub const WARP_SIZE: usize = 32;

/// A register of a whole warp. Values of every type, predicates included, are zero-extended to 64 bits.
pub type Lanes = [u64; WARP_SIZE];

/// Bit `i` stands for lane `i`.
pub type Mask = u32;

pub const ALL_LANES: Mask = Mask::MAX;

/// The lanes of a mask in ascending order.
#[inline(always)]
pub fn lanes_of(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first_lane(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[inline(always)]
pub fn first_lane(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP_SIZE
}

#[inline(always)]
pub fn has_lane(mask: Mask, lane: usize) -> bool {
    mask >> lane & 1 == 1
}

/// The lanes of `among` that pass a test.
#[inline(always)]
pub fn lanes_where(among: Mask, test: impl Fn(usize) -> bool) -> Mask {
    if among == ALL_LANES {
        (0..WARP_SIZE).fold(0, |mask, lane| mask | Mask::from(test(lane)) << lane)
    } else {
        lanes_of(among).fold(0, |mask, lane| mask | Mask::from(test(lane)) << lane)
    }
}
