//! The seeded order in which blocks and warps run.

/// Instructions in a warp's turn. Short turns keep warps roughly in step, as on hardware, which the cache model needs.
const MEAN_TURN: u64 = 256;

/// Without a seed everything runs in ascending order.
pub struct Order {
    state: Option<u64>,
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

impl Order {
    pub fn new(seed: Option<u64>) -> Self {
        Self { state: seed }
    }

    /// The generator is SplitMix64.
    fn below(&mut self, bound: u64) -> Option<u64> {
        let state = self.state.as_mut()?;
        *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        Some((mixed ^ mixed >> 31) % bound)
    }

    /// Steps through the blocks with a stride coprime to their number, which needs no table however large the grid.
    pub fn blocks(&mut self, count: u64) -> impl Iterator<Item = u64> + use<> {
        let first = self.below(count).unwrap_or(0);
        let mut stride = self.below(count).unwrap_or(1);
        while greatest_common_divisor(count, stride) != 1 {
            stride += 1;
        }
        std::iter::successors(Some(first), move |block| Some((block + stride) % count)).take(count as usize)
    }

    pub fn shuffle(&mut self, warps: &mut [usize]) {
        for last in (1..warps.len()).rev() {
            warps.swap(last, self.below(last as u64 + 1).map_or(last, |other| other as usize));
        }
    }

    pub fn turn_length(&mut self) -> u64 {
        self.below(2 * MEAN_TURN).map_or(MEAN_TURN, |length| length + 1)
    }
}
