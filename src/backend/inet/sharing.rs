//! How the two halves of a pattern's range share each variable that the pattern uses.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::{Footprint, Linear, Reference};
use crate::apt::visit::each_stmt;
use crate::apt::*;

pub enum Share {
    /// An array that is only read, and not in a way that is known.
    Copied,
    Cut(Cut),
    /// The second half combines into neutral cells of its own, which are then combined into those of the first.
    Private {
        op: BinaryOp,
        value_first: bool,
    },
}

/// The subscripts of an array in `dimension` lie within `factor * index + lowest + (0..span)`.
pub struct Cut {
    pub dimension: usize,
    pub factor: i64,
    pub lowest: Linear,
    span: i64,
}

impl Cut {
    /// How many cells both halves need.
    pub fn halo(&self) -> i64 {
        (self.span - self.factor.abs()).max(0)
    }

    fn find(footprint: &Footprint, array: DataId, dimension: usize) -> Option<Self> {
        fn subscript(reference: &Reference, dimension: usize) -> Option<(i64, Linear)> {
            let subscript = reference.subscripts.get(dimension)?.as_ref()?;
            Some((subscript.axis()?.1, subscript.rest.clone()))
        }
        let (factor, base) = subscript(footprint.to(array).next()?, dimension)?;
        let offset = |reference| {
            let (own, rest) = subscript(reference, dimension)?;
            i32::try_from((rest - base.clone()).as_constant().filter(|_| own == factor)?).ok()
        };
        let offsets = footprint.to(array).map(offset).collect::<Option<BTreeSet<_>>>()?;
        let (least, greatest) = (i64::from(*offsets.first()?), i64::from(*offsets.last()?));
        // A longer sum could wrap into the array in the source's type, and not in the `Long` that is used here.
        let is_exact = base.terms.iter().map(|(_, factor)| factor.abs()).sum::<i128>() <= 1
            && base.terms.iter().all(|(atom, _)| footprint.uses.leaves_alone(atom));
        let cut = Self { dimension, factor, lowest: base + i128::from(least).into(), span: greatest - least + 1 };
        (is_exact && (cut.halo() == 0 || !footprint.uses.written.contains(&array))).then_some(cut)
    }
}

/// For the arrays and the written scalars of a parallel nest of one axis. `None` if it has to run in order.
pub fn plan(nest: &Nest, data: &DataTable) -> Option<BTreeMap<DataId, Share>> {
    let footprint = Footprint::of(nest);
    let mut combines = BTreeMap::<_, Vec<_>>::new();
    each_stmt(&nest.body, &mut |stmt| {
        if let StmtKind::Combine(combine) = &stmt.kind {
            combines.entry(combine.place.data).or_default().push(combine);
        }
    });
    let private = |variable: DataId| {
        let (all, is_array) = (combines.get(&variable)?, data[variable].is_array());
        let Combine { op, value_first, .. } = *all[0];
        let is_alike =
            |other: &&Combine| other.op == op && (other.value_first == value_first || !other.is_real_extremum());
        // NaNs make the order of these matter, which is tracked for the scalar of a reduction only.
        let needs_order = all[0].is_real_extremum() && (is_array || nest.order == Order::Scan);
        let only_combines = !is_array || footprint.to(variable).all(|reference| reference.combines.is_some());
        (all.iter().all(is_alike) && only_combines && !needs_order).then_some(Share::Private { op, value_first })
    };
    let share = |&variable: &DataId| {
        let cut = (0..data[variable].shape.len()).find_map(|dimension| Cut::find(&footprint, variable, dimension));
        let otherwise =
            || if footprint.uses.written.contains(&variable) { private(variable) } else { Some(Share::Copied) };
        Some((variable, cut.map(Share::Cut).or_else(otherwise)?))
    };
    let uses = &footprint.uses;
    uses.written.iter().chain(uses.read.iter().filter(|&&read| data[read].is_array())).map(share).collect()
}
