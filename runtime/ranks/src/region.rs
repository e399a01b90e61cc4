//! Boxes of cells or iterations, and sets of them.

use std::ops::{Deref, DerefMut, Range};

use smallvec::SmallVec;

/// The start and the end of one axis.
pub type Bounds = [i64; 2];

/// Without axes it has one point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cuboid(SmallVec<[Bounds; 4]>);

impl Deref for Cuboid {
    type Target = [Bounds];

    fn deref(&self) -> &[Bounds] {
        &self.0
    }
}

impl DerefMut for Cuboid {
    fn deref_mut(&mut self) -> &mut [Bounds] {
        &mut self.0
    }
}

impl FromIterator<Bounds> for Cuboid {
    fn from_iter<T: IntoIterator<Item = Bounds>>(axes: T) -> Self {
        Self(axes.into_iter().collect())
    }
}

impl From<&[Bounds]> for Cuboid {
    fn from(axes: &[Bounds]) -> Self {
        Self(axes.into())
    }
}

impl Cuboid {
    pub fn width(&self, axis: usize) -> i64 {
        self[axis][1].saturating_sub(self[axis][0]).max(0)
    }

    pub fn points(&self) -> i64 {
        (0..self.len()).fold(1, |points, axis| points.saturating_mul(self.width(axis)))
    }

    pub fn has_points(&self) -> bool {
        self.iter().all(|[start, end]| start < end)
    }

    pub fn meets(&self, other: &[Bounds]) -> bool {
        self.iter().zip(other).all(|(a, b)| a[0].max(b[0]) < a[1].min(b[1]))
    }

    pub fn holds(&self, other: &[Bounds]) -> bool {
        self.iter().zip(other).all(|(a, b)| a[0] <= b[0] && b[1] <= a[1])
    }

    pub fn intersection(&self, other: &[Bounds]) -> Option<Self> {
        self.meets(other).then(|| self.iter().zip(other).map(|(a, b)| [a[0].max(b[0]), a[1].min(b[1])]).collect())
    }

    pub fn hull(&self, other: &[Bounds]) -> Self {
        self.iter().zip(other).map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1])]).collect()
    }

    pub fn with(&self, axis: usize, bounds: Bounds) -> Self {
        let mut changed = self.clone();
        changed[axis] = bounds;
        changed
    }

    /// Calls `keep` with disjoint boxes that make up what lies outside of `hole`.
    pub fn without(&self, hole: &[Bounds], mut keep: impl FnMut(Self)) {
        let mut rest = self.clone();
        if !self.meets(hole) {
            return keep(rest);
        }
        for (axis, &[first, end]) in hole.iter().enumerate() {
            let own = rest[axis];
            let sides = [[own[0], first], [end, own[1]]].into_iter().filter(|[start, end]| start < end);
            sides.for_each(|side| keep(rest.with(axis, side)));
            rest[axis] = [own[0].max(first), own[1].min(end)];
        }
    }

    /// Whether the two, which are disjoint, make up a box.
    fn adjoins(&self, other: &Self) -> bool {
        let mut differing = self.iter().zip(other.iter()).filter(|(a, b)| a != b);
        differing.next().is_some_and(|(a, b)| a[1] == b[0] || b[1] == a[0]) && differing.next().is_none()
    }

    /// The positions of its cells in a row-major array of this `shape`, as the fewest ranges, in order.
    pub fn runs<'a>(&'a self, shape: &'a [i64]) -> impl Iterator<Item = Range<usize>> + 'a {
        self.runs_of(0..self.points() as usize, shape)
    }

    /// The same for some of its cells, which count from 0 in that order.
    pub fn runs_of<'a>(&'a self, cells: Range<usize>, shape: &'a [i64]) -> impl Iterator<Item = Range<usize>> + 'a {
        let inner = (0..self.len()).rposition(|axis| self.width(axis) < shape[axis]).unwrap_or(0);
        let stride: i64 = shape[inner + 1..].iter().product();
        let length = (self.width(inner) * stride).max(1) as usize;
        (cells.start / length..cells.end.div_ceil(length)).map(move |number| {
            let [start, end] = [cells.start, cells.end].map(|own| own.saturating_sub(number * length).min(length));
            let (mut number, mut first, mut step) = (number as i64, self[inner][0] * stride, stride * shape[inner]);
            for axis in (0..inner).rev() {
                first += (self[axis][0] + number % self.width(axis)) * step;
                (number, step) = (number / self.width(axis), step * shape[axis]);
            }
            first as usize + start..first as usize + end
        })
    }

    /// From the position of its first cell to that after its last.
    pub fn span(&self, shape: &[i64]) -> Range<usize> {
        let position = |side: usize| self.iter().zip(shape).fold(0, |at, (own, n)| at * n + own[side] - side as i64);
        position(0) as usize..position(1) as usize + 1
    }
}

/// Disjoint boxes, each of which has points.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Region(Vec<Cuboid>);

impl Deref for Region {
    type Target = [Cuboid];

    fn deref(&self) -> &[Cuboid] {
        &self.0
    }
}

impl From<Cuboid> for Region {
    fn from(cuboid: Cuboid) -> Self {
        Self(cuboid.has_points().then_some(cuboid).into_iter().collect())
    }
}

impl Region {
    pub fn points(&self) -> i64 {
        self.iter().map(Cuboid::points).sum()
    }

    pub fn meets(&self, other: &Cuboid) -> bool {
        self.iter().any(|own| own.meets(other))
    }

    pub fn hull(&self) -> Option<Cuboid> {
        self.iter().cloned().reduce(|hull, own| hull.hull(&own))
    }

    pub fn intersection<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Cuboid> + 'a {
        self.iter().flat_map(|own| other.iter().filter_map(|other| own.intersection(other)))
    }

    /// `new` is disjoint from the rest.
    fn join(&mut self, mut new: Cuboid) {
        while let Some(position) = self.iter().position(|own| own.adjoins(&new)) {
            new = new.hull(&self.0.remove(position));
        }
        self.0.push(new);
    }

    pub fn add(&mut self, new: &Cuboid) {
        if new.has_points() && !self.iter().any(|own| own.holds(new)) {
            self.0.retain(|own| !new.holds(own));
            let mut rest = Self::from(new.clone());
            rest.remove_all(self);
            rest.0.into_iter().for_each(|part| self.join(part));
        }
    }

    pub fn add_all(&mut self, other: &[Cuboid]) {
        other.iter().for_each(|new| self.add(new));
    }

    pub fn remove(&mut self, hole: &Cuboid) {
        if self.meets(hole) {
            let cut: Vec<_> = self.0.extract_if(.., |own| own.meets(hole)).collect();
            cut.iter().for_each(|own| own.without(hole, |part| self.join(part)));
        }
    }

    pub fn remove_all(&mut self, holes: &[Cuboid]) {
        holes.iter().for_each(|hole| self.remove(hole));
    }

    /// Drops the smallest boxes.
    pub fn keep_at_most(&mut self, boxes: usize) {
        if self.len() > boxes {
            self.0.sort_by_key(|own| std::cmp::Reverse(own.points()));
            self.0.truncate(boxes);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const SHAPE: [i64; 3] = [5, 4, 6];

    fn positions(own: &Cuboid) -> Vec<usize> {
        let is_inside = |at: &i64| own.holds(&[at / 24, at / 6 % 4, at % 6].map(|index| [index, index + 1]));
        (0..120).filter(is_inside).map(|at| at as usize).collect()
    }

    #[test]
    fn a_region_agrees_with_a_set_of_cells() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut region, mut cells) = (Region::default(), BTreeSet::new());
        for _ in 0..2000 {
            let mut bounds = |&extent: &i64| [random.i64(0..=extent / 2), random.i64(extent / 2..=extent)];
            let cuboid: Cuboid = SHAPE.iter().map(&mut bounds).collect();
            let own = positions(&cuboid);
            assert_eq!(cuboid.runs(&SHAPE).flatten().collect::<Vec<_>>(), own);
            let some = own.len() / 3..own.len() * 3 / 4;
            assert_eq!(cuboid.runs_of(some.clone(), &SHAPE).flatten().collect::<Vec<_>>(), own[some]);
            assert!(own.is_empty() || cuboid.span(&SHAPE) == (own[0]..own[own.len() - 1] + 1));
            if random.bool() {
                region.add(&cuboid);
                cells.extend(own);
            } else {
                region.remove(&cuboid);
                cells.retain(|cell| !own.contains(cell));
            }
            let mut listed: Vec<_> = region.iter().flat_map(positions).collect();
            listed.sort();
            assert_eq!(listed, Vec::from_iter(cells.iter().copied()));
        }
    }
}
