//! Adds up a histogram of `Float` in bins of `Double`, and rounds each bin once.

use super::*;
use crate::analysis::{Footprint, work};
use crate::apt::visit::{Uses, replace_stmts};
use crate::passes::checks::Checks;
use crate::passes::in_order_fallback;

/// Clearing and rounding so many bins costs no more than starting a nest.
const FEW_BINS: i64 = 1 << 12;

/// `stmt` is a nest whose iterations add to `array`.
pub fn widen(stmt: Stmt, array: DataId, data: &mut DataTable) -> Block {
    let (nest, span) = (stmt.as_nest().expect("a histogram is a nest"), stmt.span);
    let footprint = Footprint::of(nest);
    let part = footprint.fixed_part(array, span);
    let affordable = (nest.points() * work(nest, span)).at_least(FEW_BINS);
    let are_few = data.cells(&part, span).binary(BinaryOp::Le, affordable);
    // With far more bins than terms, going through all bins would make a small update take long.
    if are_few.as_const() == Some(1) || !footprint.is_repeatable() {
        return in_all_bins(stmt, &part, data);
    }
    let sparse = in_touched_bins(nest, &part, span, data);
    vec![Stmt::branch(are_few, in_all_bins(stmt, &part, data), sparse)]
}

fn within(bins: DataId, part: &Place, place: Place) -> Place {
    Place::from(bins).at(place.subscripts.into_iter().skip(part.subscripts.len()))
}

/// The checks that choose the part stay before each term.
fn keep_checks(stmt: &mut Stmt, part: &Place, data: &mut DataTable) {
    replace_stmts(stmt.blocks_mut().remove(0), &mut |stmt, out| {
        if let Some(place) = stmt.as_combine().map(|own| &own.places[0]).filter(|place| place.data == part.data) {
            Checks::of(&place.subscripts[..part.subscripts.len()]).append_to(out, data);
        }
        out.push(stmt);
    });
}

fn in_all_bins(mut stmt: Stmt, part: &Place, data: &mut DataTable) -> Block {
    let (span, mut out, extents) = (stmt.span, Vec::new(), data.extents(part, stmt.span));
    let neutral = Expr::constant(Element::Double, value::neutral(BinaryOp::Add, Element::Double), span);
    let name = data[part.data].name.clone();
    let bins = match extents.is_empty() {
        true => data.variable(&name, neutral, &mut out),
        false => data.array(&name, Element::Double, extents, Some(neutral), span, &mut out),
    };
    keep_checks(&mut stmt, part, data);
    redirect(&mut stmt, part.data, |place| within(bins, part, place));
    // A part that no term went to may be out of bounds, or another thread's.
    let target = Place::from(part.data).at(part.subscripts.iter().cloned().map(Expr::guarded));
    let round = |data: &DataTable, cell: Vec<Expr>| {
        let (total, bin) = (data.load(Place::from(bins).at(cell.clone()), span), target.clone().at(cell));
        let sum = (data.load(bin.clone(), span).cast(Element::Double) + total.clone()).cast(Element::Float);
        let is_neutral = total.clone().binary(BinaryOp::Eq, total.like(0));
        let is_neutral = is_neutral.and((total.like(1) / total.clone()).binary(BinaryOp::Lt, total.like(0)));
        Stmt::branch(is_neutral.unary(UnaryOp::Not), vec![Stmt::assign(bin, sum)], Vec::new())
    };
    let rounding = match data[bins].is_array() {
        true => Stmt::nest(data.each_cell(&bins.into(), Order::Independent, span, round), span),
        false => round(data, Vec::new()),
    };
    out.extend([stmt, rounding]);
    out
}

/// Three runs in order: one widens the bins that get a term, one adds, and one rounds those bins.
fn in_touched_bins(nest: &Nest, part: &Place, span: Span, data: &mut DataTable) -> Block {
    let (mut out, shared) = (Vec::new(), Uses::of(&nest.body).written);
    let bins = data.array("bins", Element::Double, data.extents(part, span), None, span, &mut out);
    let wide = |place: &Place| within(bins, part, place.clone());
    let mut each_bin = |is_first: bool| {
        let mut copy = in_order_fallback(nest, span, data);
        replace_stmts(&mut copy, &mut |stmt, out| {
            if !stmt.blocks().is_empty() || Uses::of_stmt(&stmt).written.is_disjoint(&shared) {
                return out.push(stmt);
            }
            Checks::of_stmt(&stmt).append_to(out, data);
            if let Some(place) = stmt.as_combine().map(|own| &own.places[0]).filter(|place| place.data == part.data) {
                let (to, from) = if is_first { (wide(place), place.clone()) } else { (place.clone(), wide(place)) };
                out.push(Stmt::assign(to.clone(), data.load(from, span).cast(data[to.data].element)));
            }
        });
        copy
    };
    let (widening, rounding) = (each_bin(true), each_bin(false));
    let mut adding = in_order_fallback(nest, span, data);
    redirect(&mut adding[0], part.data, |place| wide(&place));
    [out, widening, adding, rounding].concat()
}
