//! How far apart in memory the cells are that neighbouring iterations touch. It guides the choice of a loop order, and
//! proves nothing.

use std::collections::HashMap;

use crate::apt::visit::{self, Access, EachPlace, Visitor};
use crate::apt::*;

/// Cells up to this far apart share cache lines.
const NEAR: i128 = 4;
/// [`cell_accesses`] gives no more than this.
pub const MOST_CELL_ACCESSES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// All values of the index touch one cell.
    Zero,
    Near,
    /// Each touches a cache line of its own, or it is not known which.
    Far,
}

/// The strides of the accesses in a block along one index.
pub struct Strides<'a> {
    data: &'a DataTable,
    /// By how much each variable grows in one step. `None` if that varies.
    steps: HashMap<DataId, Option<i128>>,
}

impl<'a> Strides<'a> {
    pub fn along(index: DataId, body: &[Stmt], data: &'a DataTable) -> Self {
        let (mut strides, assigned) = (Self { data, steps: [(index, Some(1))].into() }, visit::assigned(body));
        visit::each_stmt(body, &mut |stmt| {
            if let StmtKind::Declare { data, init: Init::Scalar(value) } = &stmt.kind {
                strides.steps.insert(*data, strides.step(value).filter(|_| !assigned.contains(data)));
            }
        });
        strides
    }

    fn step(&self, expr: &Expr) -> Option<i128> {
        let moves = |data| self.steps.get(&data).is_some_and(|&step| step != Some(0));
        let through = |atom: &Expr| match atom.kind {
            ExprKind::Check(..) | ExprKind::Guarded(_) | ExprKind::Cast(_) => Some(Linear::of(&atom.operands()[0])),
            _ => None,
        };
        Linear::expanding(expr, &through).terms.iter().try_fold(0i128, |sum, (atom, factor)| {
            let own = match (&atom.kind, atom.operands()) {
                _ if !atom.reads(&moves) => 0,
                (ExprKind::Load(Place { data, .. }), []) => self.steps[data]?,
                (ExprKind::Check(..) | ExprKind::Guarded(_) | ExprKind::Cast(_), [inner, ..]) => self.step(inner)?,
                // A clamped subscript moves as the plain one does, but for its ends.
                (ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, _), [left, right]) => {
                    Some([self.step(left)?, self.step(right)?]).filter(|steps| steps.contains(&0))?.iter().sum()
                }
                _ => return None,
            };
            sum.checked_add(own.checked_mul(*factor)?)
        })
    }

    pub fn of(&self, place: &Place) -> Stride {
        let mut dimensions = place.subscripts.iter().zip(&self.data[place.data].shape);
        let cells = dimensions.try_fold(0i128, |outer, (subscript, extent)| {
            let rows = if outer == 0 { 0 } else { outer.checked_mul((*extent)?.into())? };
            rows.checked_add(self.step(subscript)?)
        });
        match cells {
            Some(0) => Stride::Zero,
            Some(cells) if (-NEAR..=NEAR).contains(&cells) => Stride::Near,
            _ => Stride::Far,
        }
    }
}

/// The different accesses to cells of arrays in `body`.
pub fn cell_accesses(body: &[Stmt]) -> Vec<(Place, Access)> {
    let mut found = Vec::new();
    let mut note = EachPlace(|place: &Place, access| {
        let own = (!place.subscripts.is_empty() && found.len() < MOST_CELL_ACCESSES).then(|| (place.clone(), access));
        found.extend(own.filter(|own| !found.contains(own)));
    });
    body.iter().for_each(|stmt| note.stmt(stmt));
    found
}

/// Whether `inner`, a loop in `nest`, goes down columns: its rounds are far apart, and the neighbours along the last
/// axis of `nest` are near.
pub fn walks_columns(nest: &Nest, inner: &Nest, data: &DataTable) -> bool {
    let [across, down] = [nest, inner].map(|own| Strides::along(own.axes[own.axes.len() - 1].index, &nest.body, data));
    let vote = |(place, _): &(Place, Access)| match (across.of(place), down.of(place)) {
        (Stride::Near, Stride::Far) => 1,
        (Stride::Far, Stride::Near) => -1,
        _ => 0,
    };
    cell_accesses(&inner.body).iter().map(vote).sum::<i32>() > 0
}
