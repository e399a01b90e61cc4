//! Slices and other views, which stand wherever an array can.

use super::Generator;
use super::scope::{Array, Scope};

impl Generator {
    /// A bound of a slice, counted from either end.
    fn bound(&mut self, scope: &Scope, array: &Array, axis: usize, at: usize) -> String {
        let rest = array.extents[axis] - at;
        match self.rng.u32(..5) {
            0..2 if rest > 0 => format!("-{rest}"),
            2 => format!("({} - {rest})", array.extent(axis)),
            _ => self.count(scope, at),
        }
    }

    /// One that picks `count` cells along an axis.
    fn slice(&mut self, scope: &Scope, array: &Array, axis: usize, count: usize) -> String {
        let extent = array.extents[axis];
        let stride = self.pick(&[1, 1, 1, 2, 3]).min((extent - 1) / (count - 1).max(1)).max(1);
        let span = (count - 1) * stride + 1;
        let anywhere = self.rng.usize(..=extent - span);
        let (low, descends) = (self.pick(&[0, extent - span, anywhere]), self.one_in(5));
        let high = low + span;
        let bounds = match descends {
            true => [(high < extent).then_some(high - 1), low.checked_sub(1)],
            false => [(low > 0).then_some(low), (high < extent).then_some(high)],
        };
        let [start, end] = bounds.map(|at| at.map_or(String::new(), |at| self.bound(scope, array, axis, at)));
        match (descends, stride) {
            (true, _) => format!("{start}:{end}:(-{})", self.count(scope, stride)),
            (false, 1) => format!("{start}:{end}"),
            _ => format!("{start}:{end}:{}", self.count(scope, stride)),
        }
    }

    /// A part of `array` with the given extents, if it is large enough.
    pub(super) fn cut_to(&mut self, scope: &Scope, array: &Array, extents: &[usize]) -> Option<Array> {
        let mut axes: Vec<_> = (0..array.rank()).collect();
        for _ in 0..array.rank().checked_sub(extents.len())? {
            axes.remove(self.rng.usize(..axes.len()));
        }
        if axes.iter().zip(extents).any(|(&axis, &count)| array.extents[axis] < count) {
            return None;
        }
        let subscript = |axis| match axes.iter().position(|&kept| kept == axis) {
            Some(kept) => self.slice(scope, array, axis, extents[kept]),
            None => {
                let at = self.rng.usize(..array.extents[axis]);
                self.bound(scope, array, axis, at)
            }
        };
        let subscripts: Vec<_> = (0..array.rank()).map(subscript).collect();
        Some(Array { extents: extents.to_vec(), ..array.row(&subscripts.join(", ")) })
    }

    /// As a rule most of `array`, and sometimes a half or a column.
    pub(super) fn part(&mut self, scope: &Scope, array: &Array) -> Array {
        let mut shorten = |&extent: &usize| match self.rng.u32(..6) {
            0 => extent.div_ceil(2),
            1..3 => extent,
            _ => extent.saturating_sub(self.rng.usize(1..3)).max(1),
        };
        let mut extents: Vec<_> = array.extents.iter().map(&mut shorten).collect();
        if extents.len() > 1 && self.one_in(5) {
            extents.remove(self.rng.usize(..extents.len()));
        }
        self.cut_to(scope, array, &extents).unwrap_or(array.clone())
    }

    /// `array` as a view that has every subscript.
    pub(super) fn bordered(&mut self, array: &Array) -> String {
        match self.pick(&["wrap", "nearest", "reflect", "padded"]) {
            "padded" => format!("padded({}, {})", array.place, array.cell(&vec!["0".to_owned(); array.rank()]).place),
            border => format!("{border}({})", array.place),
        }
    }

    /// `count` subscripts below `extent`, which may repeat.
    pub(super) fn indices(&mut self, scope: &Scope, count: usize, extent: usize) -> String {
        let (count, step) = (self.count(scope, count), self.pick(&[1, 2, 3, 7]));
        format!("(((arange({count}) * {step}) + {}) % {extent})", self.rng.u32(..5))
    }

    /// Cells of `array`, in a shape that broadcasts to `extents`.
    pub(super) fn fitted(&mut self, scope: &Scope, array: &Array, extents: &[usize]) -> String {
        let (place, rank) = (&array.place, extents.len());
        let view = match self.rng.u32(..12) {
            0..3 if array.extents == extents => return place.clone(),
            3 if rank > 1 => return self.fitted(scope, array, &extents[1..]),
            4 if rank > 1 => self
                .cut_to(scope, array, &extents[..rank - 1])
                .map(|part| format!("{}[{}newaxis]", part.place, ":, ".repeat(rank - 1))),
            5 if rank > 1 => {
                let reversed: Vec<_> = extents.iter().rev().copied().collect();
                self.cut_to(scope, array, &reversed).map(|part| format!("transpose({})", part.place))
            }
            6 if array.extents[1..] == extents[1..] => {
                Some(format!("{place}[{}]", self.indices(scope, extents[0], array.extents[0])))
            }
            7 => None,
            8 => self.cut_to(scope, array, extents).map(|part| match (self.rng.usize(..rank), self.rng.i32(-3..4)) {
                (axis, 0) => format!("flip({}, {axis})", part.place),
                (axis, shift) => format!("roll({}, {shift}, {axis})", part.place),
            }),
            _ => self.cut_to(scope, array, extents).map(|part| part.place),
        };
        view.unwrap_or_else(|| {
            let subscript = |axis: usize| {
                let start = self.rng.i64(-2..3);
                match (axis + rank).checked_sub(array.rank()) {
                    Some(own) => format!("{start}:{}", start + extents[own] as i64),
                    None => start.to_string(),
                }
            };
            let subscripts: Vec<_> = (0..array.rank()).map(subscript).collect();
            format!("{}[{}]", self.bordered(array), subscripts.join(", "))
        })
    }
}
