//! Recognises contractions: nests in which each cell runs a loop over values of its row and values of its column. Matrix
//! products are such, also batched, transposed or triangular, and so are convolutions and tables of distances.

mod operands;
mod region;
mod shape;

pub use self::operands::{Accumulator, NARROWEST, Operand, Operands, check_subscripts};
pub use self::region::Constraint;
pub use self::shape::{Shape, has_loop};
use crate::analysis::{Facts, cell_accesses};
use crate::apt::visit::{self, Uses};
use crate::apt::*;

/// In nodes.
const LARGEST_BODY: usize = 1000;

pub struct Contraction {
    pub shape: Shape,
    pub operands: Operands,
}

impl Contraction {
    /// The reason is for a nest in which users might see a product.
    pub fn of(stmt: &Stmt, facts: &mut Facts, data: &mut DataTable) -> Result<Self, Option<&'static str>> {
        let nest = stmt.as_nest().filter(|nest| nest.order == Order::Independent).ok_or(None)?;
        if visit::size(&nest.body) > LARGEST_BODY {
            return Err(None);
        }
        let exact = region::exact_comparisons(stmt, facts);
        let shape = Shape::of(nest, &exact, stmt.span, data).map_err(|why| why.filter(|_| has_two_sides(nest)))?;
        let operands = Operands::of(&shape, &Uses::of_iteration(nest), data)?;
        let is_cut = |axes: &[Axis]| shape.constraints().any(|own| axes.iter().any(|axis| own.factor(axis.index) != 0));
        let lacks_term = |own: &Constraint| own.factor(shape.terms[0].index) == 0;
        if [&operands.rows, &shape.terms].into_iter().any(|axes| axes.len() > 1 && is_cut(axes))
            || shape.term_constraints.iter().any(lacks_term)
        {
            return Err(Some("its guard is no triangle or band"));
        }
        Ok(Self { shape, operands })
    }
}

/// Whether a loop in `nest` has a load that ignores the last axis and one that ignores the axis before it.
pub fn has_two_sides(nest: &Nest) -> bool {
    let [.., row, column] = &nest.axes[..] else { return false };
    let loops: Vec<_> = nest.body.iter().filter(|stmt| has_loop(stmt)).cloned().collect();
    let accesses = cell_accesses(&loops);
    let reads = |place: &Place, axis: &Axis| place.subscripts.iter().any(|own| own.reads(&|data| data == axis.index));
    [(row, column), (column, row)]
        .iter()
        .all(|(own, other)| accesses.iter().any(|(place, _)| reads(place, own) && !reads(place, other)))
}
