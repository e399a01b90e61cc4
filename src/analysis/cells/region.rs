//! The boxes of cells that code may touch and must write, in terms of what can be evaluated before it.

use super::*;
use crate::analysis::values::{Facts, Interval};

/// A constant bound beyond this comes from the range of a type, and says nothing.
const LARGEST_BOUND: i128 = 1 << 30;

/// The subscripts in one dimension lie from `first` to `last`, which may be outside of the array.
#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    pub first: Option<Expr>,
    pub last: Option<Expr>,
}

/// The subscripts `first`, `first + step`, .., `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Section {
    pub first: i64,
    pub step: i64,
    /// `None` if only the run knows.
    pub last: Option<i64>,
}

impl Section {
    pub fn contains(self, cell: i64) -> bool {
        cell >= self.first && self.last.is_none_or(|last| cell <= last) && (cell - self.first) % self.step == 0
    }
}

impl Footprint {
    /// A box around all cells that `references` may touch. Later dimensions than it has are taken whole.
    pub fn may_touch<'a>(&self, references: impl Iterator<Item = &'a Reference> + Clone, span: Span) -> Vec<Bounds> {
        let rank = references.clone().map(|reference| reference.forms.len()).min().unwrap_or(0);
        let along = |dimension| {
            let each: Vec<_> = references.clone().map(|reference| self.bounds(reference, dimension)).collect();
            let [first, last] = [0, 1].map(|side| self.outermost(each.iter().map(|own| &own[side][..]), side, span));
            Bounds { first, last }
        };
        (0..rank).map(along).collect()
    }

    /// Lower and upper bounds of a subscript, each of which holds even if it wraps as a `Long`.
    fn bounds(&self, reference: &Reference, dimension: usize) -> [Vec<Affine>; 2] {
        let form = &reference.forms[dimension];
        if form.symbols().all(|symbol| self.is_invariant(symbol)) {
            return [vec![form.clone()], vec![form.clone()]];
        }
        let [mut lower, mut upper] = reference.premises.bounds(form, |symbol| self.is_invariant(symbol));
        let interval = |form: &Affine| form.interval(|symbol| self.symbols.borrow().interval(symbol));
        let is_telling = |form: &Affine| form.magnitude() < LARGEST_BOUND;
        lower.retain(|form| is_telling(form) && interval(form).low >= i64::MIN.into());
        upper.retain(|form| is_telling(form) && interval(form).high <= i64::MAX.into());
        [lower, upper]
    }

    /// A lower bound for side 0 and an upper one for side 1, of subscripts that each have a list of such bounds.
    fn outermost<'a>(&self, each: impl Iterator<Item = &'a [Affine]> + Clone, side: usize, span: Span) -> Option<Expr> {
        const MOST_JOINED: usize = 4;
        let [outer, inner] = if side == 0 { [BinaryOp::Min, BinaryOp::Max] } else { [BinaryOp::Max, BinaryOp::Min] };
        let tightest = |bounds: &[Affine]| {
            bounds
                .iter()
                .filter_map(|bound| self.express(bound, span))
                .take(MOST_JOINED)
                .reduce(|a, b| a.binary(inner, b))
        };
        let widened = |model: &Affine| {
            let mut gaps = each.clone().map(|own| own.iter().find_map(|bound| bound.gap(model)));
            let gap = gaps.try_fold(0, |all, gap| Some(if side == 0 { all.min(gap?) } else { all.max(gap?) }))?;
            Some(model.clone() + gap)
        };
        let common: Vec<_> = each.clone().next()?.iter().filter_map(widened).collect();
        tightest(&common).or_else(|| {
            let few = each.clone().nth(MOST_JOINED).is_none().then(|| each.map(tightest).collect::<Option<Vec<_>>>());
            few??.into_iter().reduce(|a, b| a.binary(outer, b))
        })
    }

    /// The smallest sub-array or cell that holds all that is touched of `array`. It may be out of bounds.
    pub fn fixed_part(&self, array: DataId, span: Span) -> Place {
        let common = |dimension: usize| {
            let form = self.to(array).next()?.forms.get(dimension)?;
            let is_common = self.to(array).all(|other| other.forms.get(dimension) == Some(form));
            self.express(form, span).filter(|_| is_common)
        };
        Place::from(array).at((0..).map_while(common))
    }

    /// Boxes of which every cell is written, each with the first and last subscript in every dimension.
    pub fn must_write(&self, array: DataId, span: Span) -> Vec<Vec<[Expr; 2]>> {
        let range = |[first, last]: &[Affine; 2]| Some([self.express(first, span)?, self.express(last, span)?]);
        self.to(array).filter_map(|own| own.covers.as_ref()?.iter().map(range).collect()).collect()
    }

    /// Whether every cell of `array` is written, and none read. The footprint knows nothing of its surroundings.
    pub fn overwrites(&self, array: DataId, data: &DataTable) -> bool {
        let mut facts = Facts::guarded();
        facts.symbols = self.symbols.clone();
        let extents = data.extents(&array.into(), Span::default());
        let extents: Vec<_> = extents.iter().map(|extent| facts.value(extent).form).collect();
        let symbols = self.symbols.borrow();
        let spans = |([first, last], extent): (&[Affine; 2], &Affine)| {
            let is_last = symbols.as_long(last).gap(&symbols.as_long(extent)) == Some(-1);
            is_last && symbols.as_long(first).as_constant() == Some(0)
        };
        let is_whole =
            |ranges: &Vec<[Affine; 2]>| ranges.len() == extents.len() && ranges.iter().zip(&extents).all(spans);
        self.to(array).all(|own| own.access == Access::Write)
            && self.to(array).flat_map(|own| &own.covers).any(is_whole)
    }

    /// Whether the cells of `array` that are written depend only on values for which `is_fixed` holds, and none is read.
    pub fn writes_fixed_cells(&self, array: DataId, is_fixed: impl Fn(&Expr) -> bool) -> bool {
        let is_fixed = |form: &Affine| self.express(form, Span::default()).is_some_and(|value| is_fixed(&value));
        let follows_axes = |own: &Reference| {
            own.certain
                && own.subscripts.iter().all(|subscript| subscript.as_ref().is_some_and(|own| is_fixed(&own.rest)))
                && self.axes.iter().flat_map(|(_, range)| range).all(is_fixed)
        };
        let fills_box =
            |own: &Reference| own.covers.as_ref().is_some_and(|ranges| ranges.iter().flatten().all(is_fixed));
        self.to(array)
            .all(|own| own.access == Access::Write && !own.forms.is_empty() && (follows_axes(own) || fills_box(own)))
    }

    /// For each axis, how far the subscript in that dimension may lie from the index, downwards and upwards.
    pub fn halo(&self, reference: &Reference) -> Option<Vec<[i64; 2]>> {
        let along = |(axis, (index, _)): (usize, &(Symbol, _))| {
            let offset = reference.forms.get(axis)?.clone() - *index;
            let Interval { low, high } =
                offset.as_constant().map(Interval::only).or_else(|| reference.premises.interval(&offset))?;
            Some([low.try_into().ok()?, high.try_into().ok()?])
        };
        self.axes.iter().enumerate().map(along).collect()
    }

    /// The values that a subscript takes over the whole box, if they are evenly spaced and the first is known.
    pub fn section(&self, reference: &Reference, dimension: usize) -> Option<Section> {
        let subscript = reference.subscripts.get(dimension)?.as_ref()?;
        let constant = subscript.rest.as_constant()?;
        let (ends, step) = match subscript.axis() {
            Some((axis, step)) => {
                let at = |index: &Affine| i64::try_from(index.as_constant()? * i128::from(step) + constant).ok();
                (self.axes[axis].1.each_ref().map(at), step)
            }
            None => ([Some(constant.try_into().ok().filter(|_| subscript.is_invariant())?); 2], 1),
        };
        let [first, last] = if step > 0 { ends } else { [ends[1], Some(ends[0]?)] };
        Some(Section { first: first.filter(|&first| first >= 0)?, step: step.checked_abs()?, last })
    }
}
