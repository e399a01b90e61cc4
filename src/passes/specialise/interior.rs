//! Guesses which outcome of a comparison holds away from the borders of a nest, by trying typical sizes.
//! Any guess is right, since the interior is then cut to where it holds.

use super::polynomial::Polynomial;
use super::space::{Cut, Space};
use crate::apt::visit::each_stmt;
use crate::apt::*;

/// Shorter rows are all border to a vector.
const SHORTEST_ROW: i128 = 32;
/// Stand-ins for what only the run knows.
const SIZE: i128 = 1 << 20;
const RADIUS: i128 = 3;

pub struct Interior {
    /// The axes that may be cut.
    axes: Vec<usize>,
    /// The atoms that are about as large as the domain.
    sizes: Vec<Expr>,
    /// The atoms that are small beside it.
    radii: Vec<Expr>,
}

impl Interior {
    pub fn of(nest: &Nest, axes: Vec<usize>, space: &Space, data: &DataTable) -> Self {
        let atoms = |end: &Expr| Linear::of(end).terms.into_iter().filter(|&(_, by)| by > 0).map(|(atom, _)| atom);
        let mut sizes: Vec<_> = nest.axes.iter().flat_map(|axis| atoms(&axis.end)).collect();
        let mut radii = Vec::new();
        each_stmt(&nest.body, &mut |stmt| {
            for axis in stmt.as_nest().into_iter().flat_map(|inner| &inner.axes) {
                let terms = [&axis.start, &axis.end].into_iter().flat_map(|bound| Linear::of(unwidened(bound)).terms);
                radii.extend(terms.map(|(atom, _)| atom));
            }
        });
        // An array that a loop inside goes over holds weights.
        let extents = space.inside.arrays(data).flat_map(|array| data.extents(&array.into(), nest.axes[0].end.span));
        sizes.extend(extents.flat_map(|extent| atoms(&extent)).filter(|atom| !radii.contains(atom)));
        Self { axes, sizes, radii }
    }

    /// Notes that an index is clamped to `limit`, or wraps there.
    pub fn note_size(&mut self, limit: &Polynomial, space: &Space) {
        if let (1, Some((product, 1))) = (limit.terms.len(), limit.terms.first_key_value()) {
            self.sizes.extend(product.iter().map(|&atom| space.atoms[atom].clone()));
        }
    }

    /// Notes that `position` is an index with an offset.
    pub fn note_offset(&mut self, position: &Polynomial, space: &Space) {
        self.radii.extend(position.atoms().map(|atom| space.atoms[atom].clone()));
    }

    /// A cut inside which `inequality` holds, if it is likely to leave most of its axis.
    pub fn cut(&self, inequality: Polynomial, space: &Space, signs: &mut Vec<Polynomial>) -> Option<Cut> {
        let cut = space.as_cut(&space.eliminate(inequality, space.rank, signs)?)?;
        let [first, last] = space.ranges[cut.axis].bounds.each_ref().map(|bounds| &bounds[0]);
        let size = last.as_constant().map_or(SIZE, |last| last + 1);
        let typical = |value: &Polynomial, otherwise: Option<i128>| {
            let of_atom = |atom: &Expr| match atom {
                _ if self.sizes.contains(atom) => Some(size),
                _ if self.radii.contains(atom) => Some(RADIUS),
                _ => otherwise,
            };
            value.terms.iter().try_fold(value.constant, |sum, (product, by)| {
                let [atom] = product[..] else { return None };
                Some(sum + by * of_atom(&space.atoms[atom])?)
            })
        };
        let (first, last, limit) = (typical(first, Some(0))?, typical(last, Some(0))?, typical(&cut.limit, None)?);
        let lost = if cut.side == 0 { limit - first } else { last - limit };
        let is_border = last - first + 1 >= SHORTEST_ROW && 4 * lost <= last - first;
        (is_border && self.axes.contains(&cut.axis) && !space.moves(&cut.limit)).then_some(cut)
    }
}

fn unwidened(bound: &Expr) -> &Expr {
    if let ExprKind::Cast(inner) = &bound.kind { inner } else { bound }
}
