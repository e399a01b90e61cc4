//! Finds a dense array of which a caller's strided one is a slice, so that the passes meet nothing new.
//!
//! The last rows of that storage may reach past the caller's memory, and its gaps hold cells of others. `footprint`
//! makes sure that the code keeps to the view.

use std::cmp::Reverse;
use std::ops::Range;

use crate::sema::Strides;

/// An array as an entry takes it.
#[derive(Debug, PartialEq)]
pub struct Placement {
    /// `None` if the array is dense and row-major.
    pub strides: Option<Strides>,
    /// Those of the storage, and then those of the view that differ.
    numbers: Vec<i64>,
    /// From the lowest cell to the end of the highest, in cells from the one whose subscripts are all 0.
    pub span: Range<i64>,
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Placement {
    pub fn dense(shape: Vec<i64>) -> Self {
        let cells = if shape.contains(&0) { 0 } else { shape.iter().product() };
        Self { strides: None, span: 0..cells, numbers: shape }
    }

    /// `strides` count cells. Gives `None` if the axes interleave or overlap, as no slice or transposition's do.
    pub fn of(shape: &[i64], strides: &[i64]) -> Option<Self> {
        let axes = || shape.iter().zip(strides).rev().filter(|&(&extent, _)| extent != 1);
        let is_dense =
            axes().try_fold(1, |cells, (&extent, &stride)| (stride == cells).then(|| cells.saturating_mul(extent)));
        if is_dense.is_some() || shape.contains(&0) {
            return Some(Self::dense(shape.to_vec()));
        }
        let (single, mut moving): (Vec<_>, Vec<_>) = (0..shape.len()).partition(|&axis| shape[axis] == 1);
        moving.retain(|&axis| strides[axis] != 0);
        moving.sort_by_key(|&axis| Reverse(strides[axis].unsigned_abs()));
        let mut dimensions: Vec<_> = single.iter().map(|&axis| Some((axis, 1))).collect();
        let (mut extents, mut span) = (vec![1; single.len()], 0..1i64);
        // The stride of the storage's last dimension so far, which divides all of the view's so far.
        let (mut pitch, mut is_whole) = (0, true);
        for &axis in &moving {
            let (stride, last) = (strides[axis], shape[axis] - 1);
            let (outer, distance) = (pitch, last.checked_mul(stride)?);
            pitch = gcd(stride.checked_abs()?, pitch);
            let (step, reach) = (stride / pitch, distance.checked_abs()? / pitch + 1);
            let extent = if outer == 0 { reach } else { Some(outer / pitch).filter(|&extent| extent >= reach)? };
            dimensions.push(Some((axis, step)));
            extents.push(extent);
            is_whole &= extent == shape[axis];
            span = span.start.checked_add(distance.min(0))?..span.end.checked_add(distance.max(0))?;
        }
        if pitch > 1 || dimensions.is_empty() {
            dimensions.push(None);
            extents.push(pitch.max(1));
            is_whole &= pitch <= 1;
        }
        let strides = Strides { rank: shape.len(), dimensions, is_whole };
        let own_extents = (0..shape.len()).filter(|&axis| strides.dimension_like(axis).is_none());
        let numbers = extents.into_iter().chain(own_extents.map(|axis| shape[axis])).collect();
        Some(Self { strides: Some(strides), numbers, span })
    }

    /// The extents of the storage, and those of the view that differ.
    pub fn numbers(&self) -> (&[i64], &[i64]) {
        self.numbers.split_at(self.strides.as_ref().map_or(self.numbers.len(), |own| own.dimensions.len()))
    }

    /// Whether several positions have one cell.
    pub fn repeats_cells(&self) -> bool {
        self.strides.as_ref().is_some_and(|own| own.dimensions.iter().flatten().count() < own.rank)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where an entry finds the cell at `position`, by the rules that `Strides` states.
    fn address(placement: &Placement, shape: &[i64], position: &[i64]) -> i64 {
        let (extents, view) = placement.numbers();
        let Some(strides) = &placement.strides else {
            return extents.iter().zip(position).fold(0, |offset, (extent, at)| offset * extent + at);
        };
        let mut view = view.iter().copied();
        for (axis, &extent) in shape.iter().enumerate() {
            assert_eq!(strides.dimension_like(axis).map(|own| extents[own]).or_else(|| view.next()), Some(extent));
        }
        let offset = strides.dimensions.iter().zip(extents).fold(0, |offset, (along, extent)| {
            let subscript = along.map_or(0, |(axis, step)| {
                step * if step > 0 { position[axis] } else { position[axis] + 1 - shape[axis] }
            });
            assert!((0..*extent).contains(&subscript));
            offset * extent + subscript
        });
        assert!(!strides.is_whole || extents.iter().product::<i64>() == placement.span.end - placement.span.start);
        placement.span.start + offset
    }

    #[test]
    fn every_slice_of_a_dense_array_is_found_again() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let (mut axes, mut cells) = (Vec::new(), 1);
            for _ in 0..random.usize(1..5) {
                let (extent, step) = (random.i64(1..8), random.i64(-3..4));
                axes.push((random.i64(1..=(extent - 1) / step.abs().max(1) + 1), cells * step));
                cells *= extent;
            }
            random.shuffle(&mut axes);
            let (shape, strides): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
            let placement = Placement::of(&shape, &strides).unwrap();
            let position: Vec<_> = shape.iter().map(|&extent| random.i64(0..extent)).collect();
            let expected: i64 = position.iter().zip(&strides).map(|(at, stride)| at * stride).sum();
            assert_eq!(address(&placement, &shape, &position), expected, "{shape:?} {strides:?}");
            assert!(placement.span.contains(&expected));
        }
    }

    #[test]
    fn windows_that_overlap_are_no_slice() {
        assert_eq!(Placement::of(&[5, 3], &[1, 1]), None);
        assert_eq!(Placement::of(&[3, 3], &[3, 2]), None);
        assert_eq!(Placement::of(&[3, 2], &[i64::MAX, 1]), None);
    }
}
