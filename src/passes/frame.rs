//! The cells near the faces of an array that a stencil leaves out.

use crate::analysis::{Facts, Footprint};
use crate::apt::visit::Uses;
use crate::apt::*;
use crate::source::Span;

const WIDEST_MARGIN: i64 = 16;

/// For each dimension, how many cells it has at the start and at the end.
#[derive(Clone)]
pub struct Frame {
    margins: Vec<[i64; 2]>,
    extents: Vec<Expr>,
}

impl Frame {
    /// The frame of `array` inside which `stmt` is sure to write every cell, in each round of a loop that has `uses`.
    pub fn around_writes(stmt: &Stmt, array: DataId, uses: &Uses, facts: &mut Facts, data: &DataTable) -> Option<Self> {
        let extents = data.extents(&array.into(), stmt.span);
        let mut margin = |low: &Expr, high: &Expr| match Linear::difference(high, low) {
            Some(gap) => (gap <= WIDEST_MARGIN).then_some(gap.max(0)),
            None => {
                let mut is_within = |gap: i64| facts.is_at_most(&(high.clone() - gap), low);
                is_within(WIDEST_MARGIN)
                    .then(|| (0..WIDEST_MARGIN).find(|&gap| is_within(gap)).unwrap_or(WIDEST_MARGIN))
            }
        };
        let mut around = |written: Vec<[Expr; 2]>| {
            let is_fixed = written.len() == extents.len() && written.iter().flatten().all(|own| uses.is_invariant(own));
            let along = |([first, last], extent): (&[Expr; 2], &Expr)| {
                Some([margin(&first.like(0), first)?, margin(last, &(extent.clone() - 1))?])
            };
            is_fixed.then(|| written.iter().zip(&extents).map(along).collect::<Option<Vec<_>>>())?
        };
        let margins = Footprint::of(stmt.as_nest()?).must_write(array, stmt.span).into_iter().find_map(&mut around)?;
        Some(Self { margins, extents })
    }

    pub fn is_empty(&self) -> bool {
        self.margins.iter().all(|&margins| margins == [0, 0])
    }

    /// Whether a box, by its first and last subscripts, is sure to have no cell in the frame.
    pub fn surrounds(&self, cells: &[[Expr; 2]], facts: &mut Facts) -> bool {
        let mut dimensions = cells.iter().zip(&self.margins).zip(&self.extents);
        dimensions.all(|(([first, last], &[low, high]), extent)| {
            facts.is_at_most(&first.like(low), first) && facts.is_below(last, &(extent.clone() - high))
        })
    }

    /// Boxes that make up the frame, by their starts and ends. Only in the first dimension do their widths depend on
    /// whether the array is large enough for its margins, so the others can be seen to be thin.
    pub fn boxes(&self, span: Span) -> Vec<Vec<[Expr; 2]>> {
        let dimensions = || self.margins.iter().zip(self.extents.iter().cloned());
        let zero = Expr::long(0, span);
        let mut inner: Vec<_> = dimensions().map(|(&[low, high], extent)| [zero.like(low), extent - high]).collect();
        let fits = inner.iter().map(|[start, end]| start.clone().binary(BinaryOp::Le, end.clone())).reduce(Expr::and);
        let fits = fits.expect("an array has a dimension");
        inner[0] = inner[0].clone().map(|bound| fits.clone().select(bound, zero.clone()));
        let whole: Vec<_> = self.extents.iter().map(|extent| [zero.clone(), extent.clone()]).collect();
        let mut boxes = Vec::new();
        for (dimension, (&[low, high], extent)) in dimensions().enumerate() {
            let [start, end] = inner[dimension].clone();
            let sides =
                [(low > 0).then(|| [zero.clone(), start]), (high > 0 || dimension == 0).then_some([end, extent])];
            for side in sides.into_iter().flatten() {
                boxes.push([&inner[..dimension], &[side], &whole[dimension + 1..]].concat());
            }
        }
        boxes
    }
}
