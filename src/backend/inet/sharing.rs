//! How the two halves of a pattern's range share each variable that the pattern uses.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::{Accumulation, Footprint, Subscript, accumulations_in};
use crate::apt::*;
use crate::source::Span;

pub enum Share {
    /// An array that is only read.
    Shared,
    Cut(Cut),
    /// The second half combines into neutral cells of its own, which are then combined into those of the first.
    Private(Accumulation),
}

/// The subscripts of an array in `dimension` lie within `factor * index + lowest + (0..span)`.
pub struct Cut {
    pub dimension: usize,
    pub factor: i64,
    pub lowest: Expr,
    span: i64,
}

impl Cut {
    /// How many cells both halves need.
    fn halo(&self) -> i64 {
        (self.span - self.factor.abs()).max(0)
    }

    fn find(footprint: &Footprint, array: DataId, dimension: usize, span: Span) -> Option<Self> {
        let each = || footprint.to(array).map(|reference| reference.subscripts.get(dimension)?.as_ref());
        let base = each().next()??;
        let offset = |own: Option<&_>| {
            let own: &Subscript = own.filter(|own: &&Subscript| own.factors == base.factors)?;
            i32::try_from(own.rest.gap(&base.rest)?).ok()
        };
        let offsets = each().map(offset).collect::<Option<BTreeSet<_>>>()?;
        let (least, greatest) = (i64::from(*offsets.first()?), i64::from(*offsets.last()?));
        let lowest = footprint.express(&base.rest, span)? + least;
        let factor = i32::try_from(base.axis()?.1).ok()?.into();
        let cut = Self { dimension, factor, lowest, span: greatest - least + 1 };
        (cut.halo() == 0 && footprint.uses.written.contains(&array)).then_some(cut)
    }
}

/// For the arrays and the written scalars of a parallel nest of one axis. `None` if it has to run in order.
pub fn plan(nest: &Nest, span: Span, data: &DataTable) -> Option<BTreeMap<DataId, Share>> {
    let (footprint, shared) = (Footprint::of(nest), accumulations_in(&nest.body, &nest.indices(), data));
    let private = |variable: DataId| {
        let own = shared.iter().find(|own| own.targets.iter().any(|target| target.data == variable));
        own.cloned().map(Share::Private)
    };
    let share = |&variable: &DataId| {
        let cut =
            (0..data[variable].shape.len()).find_map(|dimension| Cut::find(&footprint, variable, dimension, span));
        let otherwise =
            || if footprint.uses.written.contains(&variable) { private(variable) } else { Some(Share::Shared) };
        Some((variable, cut.map(Share::Cut).or_else(otherwise)?))
    };
    let uses = &footprint.uses;
    uses.written.iter().chain(uses.read.iter().filter(|&&read| data[read].is_array())).map(share).collect()
}
