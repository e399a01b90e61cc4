//! The forms that a program takes on its way from the source to a back end.

/// The verifier checks the invariants of a program's stage after each pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// As the source has it: a named pattern is a function that a [`super::ParallelCall`] runs, and an array
    /// expression is already a [`super::Nest`].
    #[default]
    Patterns,
    /// Each pattern is a [`super::Nest`] that runs in order. No call gets an array both to read and to write.
    Nests,
    /// Each nest says whether its iterations are independent, and shared updates are [`super::Combine`]s.
    Parallel,
    /// Every combiner commutes, so nests can get plans.
    Planned,
    /// For a back end: no threads of the CPU or blocks of the GPU share a scalar, and no `Combine` converts.
    Lowered,
}
