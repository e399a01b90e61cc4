//! Work on a row or a column at the edge of a picture. It is left out, since the array's model has no edges.

use super::array::Subscript;
use super::*;
use crate::apt::visit::{Access, EachPlace, Visitor as _};

/// So many pixels at each end of `extent` are its edge.
pub fn edge_width(extent: &Form) -> i64 {
    const WIDEST: i64 = 8;
    extent.as_constant().map_or(WIDEST, |known| WIDEST.min(known / 4))
}

impl Machine<'_> {
    /// `own` are declared by the statement that `place` is in.
    fn is_at_edge(&mut self, place: &Place, own: &Uses) -> bool {
        let Array { contents, subscripts: outer, .. } = self.whole(place.data).clone();
        let is_row_or_column = |dimension: usize| {
            let is_spatial = |(layer, _): &(Layer, usize)| {
                let earlier = layer[..dimension].iter().filter(|it| **it == Subscript::Along).count();
                layer[dimension] == Subscript::Along && earlier < 2
            };
            contents.products.iter().all(is_spatial) && (contents.shape.len() == 2 || !contents.products.is_empty())
        };
        let is_local = |part: &Expr| match &part.kind {
            ExprKind::Load(Place { data, .. }) | ExprKind::Extent(data, _) => own.declared.contains(data),
            _ => false,
        };
        (outer.len()..).zip(&place.subscripts).any(|(dimension, subscript)| {
            let position = (is_row_or_column(dimension) && !subscript.any(&is_local)).then(|| self.form(subscript));
            position.flatten().zip(contents.shape[dimension].as_form(Element::Long)).is_some_and(|(at, extent)| {
                let distances = [at.as_constant(), self.sizes.difference(&extent, &at.offset(1))];
                distances.into_iter().flatten().any(|distance| distance < edge_width(&extent))
            })
        })
    }

    /// Whether `stmt` writes only at edges, or only takes a line from there, as `a[:, 0] = a[:, 1]` first does.
    pub(super) fn is_edge_work(&mut self, stmt: &Stmt) -> bool {
        if !matches!(stmt.kind, StmtKind::Assign { .. } | StmtKind::Copy { .. } | StmtKind::Nest(_)) {
            return false;
        }
        let (data, uses, mut read, mut written) = (&self.program.data, Uses::of_stmt(stmt), Vec::new(), Vec::new());
        EachPlace(|place: &Place, access: Access| match access {
            _ if uses.declared.contains(&place.data) => {}
            Access::Read => read.extend((data[place.data].shape.len() > 1).then(|| place.clone())),
            _ => written.push(place.clone()),
        })
        .stmt(stmt);
        let takes_line = !read.is_empty()
            && written.iter().all(|to| data[to.data].shape.len() == 1 && !self.whole(to.data).comes_from_stencil());
        let places = if takes_line { read } else { written };
        !places.is_empty() && places.iter().all(|place| data[place.data].is_array() && self.is_at_edge(place, &uses))
    }
}
