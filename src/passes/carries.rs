//! Makes the copy that carries an array from one round of a loop to the next cheaper.
//!
//! After `next = step(now); now = next` the two arrays are equal. If each round stores to the same cells of `next`,
//! the other cells stay equal from then on, so later copies can be swaps. If it stores to a thin box that moves, they
//! need copy only that.

use super::Unit;
use super::copies::swappable;
use super::storage::{loop_body, writes_same_cells};
use crate::analysis::{Bounds, Footprint};
use crate::apt::visit::Uses;
use crate::apt::*;
use crate::source::Span;

/// How far back it is looked whether two arrays are already equal.
const WINDOW: usize = 32;
/// A box is thin if it has at most this width in some dimension, in which the array is far longer.
const THIN: i64 = 16;

/// A copy at `position` in a loop's body that can be a swap.
pub struct Carry {
    pub position: usize,
    last_writer: usize,
    pub now: DataId,
    pub next: DataId,
}

pub fn copy(to: DataId, from: DataId, span: Span) -> Stmt {
    Stmt::new(StmtKind::Copy { to: to.into(), from: from.into() }, span)
}

pub fn carries(stmt: &mut Stmt, uses: &Uses, unit: &mut Unit) -> Vec<Carry> {
    let (returns, touches) = (stmt.returns(), visit::Touches::of(std::slice::from_ref(stmt)));
    let is_copy = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Copy { .. });
    let Some(body) = loop_body(stmt).filter(|body| !returns && body.iter().any(is_copy)) else { return Vec::new() };
    let (each, in_body): (Vec<_>, _) = (body.iter().map(Uses::of_stmt).collect(), visit::Touches::of(body));
    let carry = |(position, stmt): (usize, &Stmt)| {
        let StmtKind::Copy { to, from } = &stmt.kind else { return None };
        let [now, next] = swappable(to, from, unit)?;
        let others = |test: &dyn Fn(&Uses) -> bool| {
            (0..body.len()).filter(|&other| other != position && test(&each[other])).collect::<Vec<_>>()
        };
        let writers = others(&|uses| uses.written.contains(&next));
        let (&first_writer, &last_writer) = (writers.first()?, writers.last()?);
        let is_carry = last_writer < position
            && [now, next]
                .iter()
                .all(|&array| !uses.declared.contains(&array) && in_body.count(array) == touches.count(array))
            && others(&|uses| uses.written.contains(&now)).is_empty()
            && others(&|uses| uses.read.contains(&next))
                .iter()
                .all(|reader| (last_writer + 1..position).contains(reader))
            && writers.iter().all(|&writer| writes_same_cells(&body[writer], next, uses))
            && !body[first_writer..last_writer].iter().any(Stmt::jumps_out);
        is_carry.then_some(Carry { position, last_writer, now, next })
    };
    let carries: Vec<_> = body.iter().enumerate().filter_map(carry).collect();
    carries
        .iter()
        .for_each(|carry| unit.remark_at(body[carry.position].span, "the copy after each step is a swap of buffers"));
    carries
}

/// Whether `before` ends with the two arrays equal.
pub fn are_equal(before: &Block, now: DataId, next: DataId) -> bool {
    let writes = |stmt: &&Stmt| [now, next].iter().any(|array| Uses::of_stmt(stmt).written.contains(array));
    let last = before.iter().rev().take(WINDOW).find(writes).map(|stmt| &stmt.kind);
    matches!(last, Some(StmtKind::Copy { to, from }) if [[Some(now), Some(next)], [Some(next), Some(now)]].contains(&[to.whole(), from.whole()]))
}

pub fn swap_in_loop(mut stmt: Stmt, carries: &[Carry], unit: &mut Unit, out: &mut Block) {
    let (span, mut after) = (stmt.span, Vec::new());
    let (set, mut refreshes) = (|flag, value| Stmt::assign(flag, Expr::boolean(value, span)), Vec::new());
    for &Carry { position, last_writer, now, next } in carries {
        let body = loop_body(&mut stmt).expect("carries are found in loops");
        let [was_equal, is_stale] = ["was_equal", "is_stale"].map(|name| unit.data.scalar(name, Element::Bool, span));
        let equal = Expr::boolean(are_equal(out, now, next), span);
        out.extend([Stmt::declare(was_equal, equal), Stmt::declare(is_stale, Expr::boolean(false, span))]);
        let swap = vec![Stmt::new(StmtKind::Swap(now, next), span), set(is_stale, true)];
        body[position] =
            Stmt::branch(unit.data.load(was_equal, span), swap, vec![copy(now, next, span), set(was_equal, true)]);
        refreshes.push((last_writer + 1, set(is_stale, false)));
        after.push(Stmt::branch(unit.data.load(is_stale, span), vec![copy(next, now, span)], Vec::new()));
    }
    refreshes.sort_by_key(|&(position, _)| std::cmp::Reverse(position));
    for (position, refresh) in refreshes {
        loop_body(&mut stmt).expect("carries are found in loops").insert(position, refresh);
    }
    out.push(stmt);
    out.append(&mut after);
}

/// From its second round on, lets the loop `stmt` copy only the thin boxes that a round may have written.
pub fn copy_written_boxes(stmt: &mut Stmt, uses: &Uses, unit: &mut Unit, out: &mut Block) {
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
        let was_equal = unit.data.variable("was_equal", Expr::boolean(are_equal(out, now, next), span), out);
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
