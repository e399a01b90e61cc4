//! The tokens of a run, however many they are.

use num_bigint::BigInt;

#[derive(Clone, Copy)]
pub struct Marking<'m> {
    /// Up to `u64::MAX`.
    pub clipped: &'m [u64],
    /// Needed only if some place holds more.
    pub exact: Option<&'m [BigInt]>,
}

impl<'m> From<&'m [u64]> for Marking<'m> {
    fn from(clipped: &'m [u64]) -> Self {
        Self { clipped, exact: None }
    }
}

impl Marking<'_> {
    pub fn tokens(&self, place: u32) -> BigInt {
        self.exact.map_or_else(|| self.clipped[place as usize].into(), |exact| exact[place as usize].clone())
    }
}
