//! In a vector nest where each lane reads its own short row many times, as a point is compared with each centre, the
//! rows are first copied to an array of the lanes. Only that copy is strided; the reads after it are whole vectors.

use crate::apt::visit::{Access, EachPlace, Rewriter, Uses, Visitor};
use crate::apt::*;
use crate::source::Span;

/// The longest row that is copied.
pub const LONGEST: i64 = 128;

/// Rewrites `nest`, and gives the lengths that must be at most [`LONGEST`] for that to be right.
pub fn stage(nest: &mut Nest, span: Span, data: &mut DataTable) -> Vec<Expr> {
    let (inside, lane) = (Uses::of(&nest.body), nest.axes[nest.axes.len() - 1].index);
    let rereads = |stmt: &Stmt| {
        stmt.repeats()
            && stmt.as_nest().is_none_or(|own| own.points().as_integer() != Some(1))
            && stmt.blocks().into_iter().flatten().any(|inner| inner.any(&Stmt::repeats))
    };
    let mut rows: Vec<Place> = Vec::new();
    let mut find = EachPlace(|place: &Place, _| {
        let Some((cell, prefix)) = place.subscripts.split_last() else { return };
        let row = Place::from(place.data).at(prefix.to_vec());
        let is_own = prefix.iter().all(|subscript| inside.is_invariant(subscript))
            && prefix.iter().any(|subscript| subscript.reads(&|data| data == lane));
        let is_short = matches!(data.shape_of(&row), [length] if length.is_none_or(|length| length <= LONGEST));
        let is_input = inside.read.contains(&place.data) && !inside.written.contains(&place.data);
        if is_own && is_short && is_input && !cell.reads(&|data| data == lane) && !rows.contains(&row) {
            rows.push(row);
        }
    });
    nest.body.iter().filter(|stmt| rereads(stmt)).for_each(|stmt| find.stmt(stmt));
    let (mut copies, mut lengths) = (Vec::new(), Vec::new());
    for row in rows {
        let length = data.extents(&row, span).remove(0);
        let room = length.as_integer().unwrap_or(LONGEST);
        let own = data.add("row", data[row.data].element, vec![Some(room)], span);
        let init = Init::Array { extents: vec![Expr::long(room, span)], fill: None };
        let copy = data.each_cell(&row, Order::Loop, span, |data, cell| {
            Stmt::assign(Place::from(own).at(cell.clone()), data.load(row.clone().at(cell), span))
        });
        copies.extend([Stmt::new(StmtKind::Declare { data: own, init }, span), Stmt::nest(copy, span)]);
        lengths.extend(length.as_const().is_none().then_some(length));
        let mut redirect = Redirect { row, own };
        nest.body.iter_mut().filter(|stmt| stmt.repeats()).for_each(|stmt| redirect.stmt(stmt));
    }
    nest.body.splice(0..0, copies);
    lengths
}

struct Redirect {
    row: Place,
    own: DataId,
}

impl Rewriter for Redirect {
    fn place(&mut self, place: &mut Place, access: Access) {
        self.walk_place(place, access);
        if place.data == self.row.data
            && place.subscripts.split_last().is_some_and(|(_, prefix)| prefix == self.row.subscripts)
        {
            *place = Place::from(self.own).at(place.subscripts.pop());
        }
    }
}
