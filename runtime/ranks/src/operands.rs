//! The arrays that one run of a statement works on.

use smallvec::SmallVec;

use crate::region::Cuboid;

/// An array or a sub-array, as generated code names it.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// Of its first cell.
    pub address: usize,
    pub dimensions: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct View {
    /// Its position among [`Operands::addresses`].
    pub array: usize,
    /// The subscripts that lead to the sub-array.
    pub prefix: SmallVec<[i64; 2]>,
}

impl View {
    pub fn cells(&self, shape: &[i64]) -> Cuboid {
        let rest = shape[self.prefix.len()..].iter().map(|&extent| [0, extent]);
        self.prefix.iter().map(|&at| [at, at + 1]).chain(rest).collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Operands {
    /// Of the whole arrays, each once. A plan names an array by its position here.
    pub addresses: SmallVec<[usize; 8]>,
    /// By operand. An empty array has none.
    pub(crate) views: SmallVec<[Option<View>; 4]>,
}

impl Operands {
    /// As a sweep with these `rotations` names them after so many `steps`.
    pub fn rotated(&self, rotations: &[Vec<usize>], steps: u64) -> Self {
        let mut rotated = self.clone();
        for rotation in rotations {
            let givers = rotation.iter().cycle().skip((steps % rotation.len() as u64) as usize);
            rotation.iter().zip(givers).for_each(|(&own, &giver)| rotated.views[own] = self.views[giver].clone());
        }
        rotated
    }
}
