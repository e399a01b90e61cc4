//! For interaction nets, leaves only nests of one axis, and copies between arrays of one shape.

use aptc_runtime::data::Severity;

use crate::apt::visit::replace_stmts;
use crate::apt::*;
use crate::passes::Unit;
use crate::source::Span;

pub fn run(body: &mut Block, unit: &mut Unit) {
    replace_stmts(body, &mut |stmt, out| match stmt.kind {
        StmtKind::Sweep(sweep) => out.push(Stmt::nest(sweep.into_loop(stmt.span), stmt.span)),
        StmtKind::Nest(nest) => peel(*nest, stmt.span, unit.data, out),
        StmtKind::Copy { to, from } if unit.severity == Severity::Tolerant && !unit.data.same_shape(&to, &from) => {
            copy_by_cells([to, from], stmt.span, unit.data, out)
        }
        _ => out.push(stmt),
    });
}

fn peel(mut nest: Nest, span: Span, data: &mut DataTable, out: &mut Block) {
    nest.fix_bounds(data, out);
    let (mut body, axes) = (std::mem::take(&mut nest.body), std::mem::take(&mut nest.axes));
    for axis in axes.into_iter().rev() {
        body = vec![Stmt::nest(Nest { axes: vec![axis], body, ..nest.clone() }, span)];
    }
    out.append(&mut body);
}

/// As many cells as the smaller array has, in row-major order.
fn copy_by_cells(places: [Place; 2], span: Span, data: &mut DataTable, out: &mut Block) {
    let index = data.scalar("cell", Element::Long, span);
    let [(to, room), (from, supply)] = places.map(|mut place| {
        place.subscripts.iter_mut().for_each(|subscript| *subscript = data.bind("row", subscript.take(), out));
        let (mut stride, mut subscripts) = (Expr::long(1, span), Vec::new());
        for extent in data.extents(&place, span).into_iter().rev() {
            let position = data.load(index, span).binary(BinaryOp::Div, stride.clone().at_least(1));
            subscripts.insert(0, position.binary(BinaryOp::Rem, extent.clone().at_least(1)));
            stride = stride * extent;
        }
        (place.at(subscripts), stride)
    });
    let copy = Stmt::assign(to, data.load(from, span));
    out.push(Stmt::nest(Nest::counted(index, Expr::long(0, span), room.min(supply), vec![copy]), span));
}
