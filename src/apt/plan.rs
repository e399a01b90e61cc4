//! How a nest is to run. A planner picks the numbers from a description of the machine, and a pass carries them out.

use std::fmt;

/// The steps that the CPU and the GPU share, in the order in which they apply. The nest that a plan has been carried
/// out on keeps it, and its [`super::Schedule`] says what is left for the back end: binding threads and lanes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The extent of a tile along each axis.
    pub split: Vec<i64>,
    /// How many steps of a time loop a tile goes through at once. 0 outside of one.
    pub skew: i64,
    /// Whether what a tile reads many times is first put into an array of its own: a ring of rows, a packed panel or
    /// shared memory.
    pub stage: bool,
    /// How many points along each axis one thread takes in unrolled code.
    pub unroll: Vec<i64>,
    /// Along the last axis, this many neighbours are one vector or one wide access.
    pub vectorise: i64,
}

/// `16x64`
pub fn show_size(size: &[i64]) -> String {
    size.iter().map(i64::to_string).collect::<Vec<_>>().join("x")
}

/// `split 384x16, stage, unroll 6x1, vectorise 16`
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = [
            (!self.split.is_empty()).then(|| format!("split {}", show_size(&self.split))),
            (self.skew > 0).then(|| format!("skew {}", self.skew)),
            self.stage.then(|| "stage".to_owned()),
            self.unroll.iter().any(|&points| points > 1).then(|| format!("unroll {}", show_size(&self.unroll))),
            (self.vectorise > 1).then(|| format!("vectorise {}", self.vectorise)),
        ];
        f.write_str(&steps.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
