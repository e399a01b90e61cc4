//! Whether two references can touch one cell from different iterations.

use super::{Linear, Reference};
use crate::apt::Axis;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// They never touch the same cell.
    Disjoint,
    /// They touch the same cell only from the same point of the domain.
    SamePoint,
    /// By their subscripts, which are all known, different points can meet.
    Crossing,
    /// It depends on data or on inner loops.
    Unknown,
}

impl Relation {
    /// The references may belong to two nests, if those have the same `axes`.
    pub fn between(first: &Reference, second: &Reference, axes: &[Axis]) -> Self {
        let is_single = |axis: &Axis| Linear::difference(&axis.end, &axis.start).is_some_and(|width| width <= 1);
        let mut pinned: Vec<bool> = axes.iter().map(is_single).collect();
        let mut all_known = true;
        for (a, b) in first.subscripts.iter().zip(&second.subscripts) {
            let (Some(a), Some(b)) = (a, b) else {
                all_known = false;
                continue;
            };
            let gap = (a.rest.clone() - b.rest.clone()).as_constant().filter(|_| a.factors == b.factors);
            match (gap, a.axis()) {
                (Some(0), Some((axis, _))) => pinned[axis] = true,
                (Some(gap), Some((_, step))) if gap % i128::from(step) != 0 => return Self::Disjoint,
                (Some(gap), None) if gap != 0 && a.factors.iter().all(|&factor| factor == 0) => return Self::Disjoint,
                _ => {}
            }
        }
        match (pinned.iter().all(|&pinned| pinned), all_known) {
            (true, _) => Self::SamePoint,
            (false, true) => Self::Crossing,
            (false, false) => Self::Unknown,
        }
    }

    /// Whether different iterations of one nest never meet through these references. This sees more than
    /// [`Self::between`], but says nothing of which cells an iteration has.
    pub fn keeps_apart(first: &Reference, second: &Reference, axes: &[Axis]) -> bool {
        let mut strips = first.strips.iter().zip(&second.strips);
        Self::between(first, second, axes).is_independent()
            || strips.any(|pair| matches!(pair, (Some(a), Some(b)) if a.is_one_with(b)))
    }

    pub fn is_independent(self) -> bool {
        matches!(self, Self::Disjoint | Self::SamePoint)
    }
}
