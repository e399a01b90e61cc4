//! After `next = step(now); now = next` the two arrays are equal. If a round stores only to a thin box of `next`, such
//! as one row that moves, later copies need take only that.

use super::carries::copy;
use super::contents::Contents;
use crate::analysis::{Bounds, Footprint};
use crate::apt::visit::Uses;
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::storage::loop_body;
use crate::source::Span;

/// A box is thin if it has at most this width in some dimension, in which the array is far longer.
const THIN: i64 = 16;

/// From its second round on, lets the loop `stmt` copy only the thin boxes that a round may have written.
pub fn copy_written_boxes(stmt: &mut Stmt, uses: &Uses, before: &Contents, unit: &mut Unit, out: &mut Block) {
    let touches = visit::Touches::of(std::slice::from_ref(stmt));
    let Some(body) = loop_body(stmt) else { return };
    let (in_body, mut declarations) = (visit::Touches::of(body), Vec::new());
    for position in (0..body.len()).rev() {
        let (StmtKind::Copy { to, from }, span) = (body[position].kind.clone(), body[position].span) else { continue };
        let Some([now, next]) = to.whole().zip(from.whole()).map(<[_; 2]>::from) else { continue };
        let writes = |stmt: &Stmt, array| Uses::of_stmt(stmt).written.contains(&array);
        let Some(first) = body[..position].iter().position(|stmt| writes(stmt, next)) else { continue };
        let is_carry = now != next
            && unit.data.same_shape(&to, &from)
            && [now, next].iter().all(|own| !uses.declared.contains(own) && in_body.count(*own) == touches.count(*own))
            && !body[..position].iter().any(|stmt| writes(stmt, now))
            && !body[position + 1..].iter().any(|stmt| writes(stmt, now) || writes(stmt, next))
            && !body[first..position].iter().any(Stmt::jumps_out);
        let mut bounds = Vec::new();
        let Some(axes) =
            is_carry.then(|| thin_box(&body[first..position], next, span, unit.data, &mut bounds)).flatten()
        else {
            continue;
        };
        let cell: Vec<_> = axes.iter().map(|axis| unit.data.load(axis.index, span)).collect();
        let store = Stmt::assign(to.at(cell.clone()), unit.data.load(from.at(cell), span));
        let part = Stmt::nest(Nest::new(axes, vec![store], Order::Independent, Vec::new()), span);
        let was_equal = unit.data.variable("was_equal", Expr::boolean(before.are_equal(now, next), span), out);
        let whole = vec![copy(now, next, span), Stmt::assign(was_equal, Expr::boolean(true, span))];
        body[position] = Stmt::branch(unit.data.load(was_equal, span), vec![part], whole);
        unit.remark_at(span, "after each step, only the cells that it may have written are copied");
        declarations.push((first, bounds));
    }
    declarations.sort_by_key(|&(first, _)| std::cmp::Reverse(first));
    declarations.into_iter().for_each(|(first, bounds)| drop(body.splice(first..first, bounds)));
}

/// Axes over a thin box that holds all cells which `stmts` may write in `array`. Their bounds are declared in `out`.
fn thin_box(stmts: &[Stmt], array: DataId, span: Span, data: &mut DataTable, out: &mut Block) -> Option<Vec<Axis>> {
    let footprint = Footprint::over(&[], stmts);
    let written = footprint.may_touch(footprint.to(array).filter(|own| own.writes()), span);
    let is_thin = |(Bounds { first, last }, extent): (&Bounds, &Option<i64>)| {
        let width = Linear::difference(last.as_ref()?, first.as_ref()?)?;
        Some(width < THIN && extent.is_none_or(|extent| extent > 4 * THIN))
    };
    written.iter().zip(&data[array].shape).find(|&dimension| is_thin(dimension) == Some(true))?;
    let (mut written, extents) = (written.into_iter(), data.extents(&array.into(), span));
    let axis = |extent: Expr| {
        let Bounds { first, last } = written.next().unwrap_or(Bounds { first: None, last: None });
        let start = first.map_or(Expr::long(0, span), |first| first.at_least(0));
        let end = last.map_or(extent.clone(), |last| last.min(extent - 1) + 1);
        let [start, end] = [("start", start), ("end", end)].map(|(name, bound)| data.bind(name, bound, out));
        Axis { index: data.scalar("cell", Element::Long, span), start, end }
    };
    Some(extents.into_iter().map(axis).collect())
}
