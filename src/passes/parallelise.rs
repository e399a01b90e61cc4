//! Finds out for each pattern whether its iterations may run in any order, and makes reductions, histograms and
//! scans explicit. A pattern for which that is not proven runs in order, like in the interpreter.

use super::Unit;
use super::checks::Checks;
use crate::analysis::{Footprint, Reference, Relation, as_combine};
use crate::apt::visit::{EachExpr, Touches, Uses, Visitor, each_stmt_mut, replace_stmts};
use crate::apt::*;

pub fn run(body: &mut Block, unit: &mut Unit) {
    each_stmt_mut(body, &mut |stmt| {
        let is_visible = stmt.as_nest().is_some_and(|nest| nest.order != Order::Loop) && unit.effects.is_visible(stmt);
        if let StmtKind::Nest(nest) = &mut stmt.kind
            && nest.order != Order::Loop
        {
            let order = if is_visible { Err(Obstacle::Effects) } else { free(nest, unit) };
            nest.order = order.unwrap_or_else(Order::Sequential);
        }
    });
}

/// Rewrites the body only if it succeeds.
fn free(nest: &mut Nest, unit: &mut Unit) -> Result<Order, Obstacle> {
    let footprint = Footprint::of(nest);
    let (mut body, mut order) = (nest.body.clone(), Order::Independent);
    for &shared in &footprint.uses.written {
        let is_array = unit.data[shared].is_array();
        let references: Vec<_> = footprint.to(shared).collect();
        let clashes = clashes(&references, &nest.axes);
        if is_array && clashes.is_empty() {
            continue;
        }
        let mut combined = Vec::new();
        make_combines(&mut body, shared, &mut combined, unit.data);
        let combines_alike = combined.first().filter(|first| combined.iter().all(|other| other == *first));
        let is_only_combined = accesses(&body, shared) == combined.len();
        match combines_alike {
            Some(BinaryOp::Add | BinaryOp::Mul) if unit.options.strict_fp && unit.data[shared].element.is_real() => {
                return Err(Obstacle::StrictFp);
            }
            Some(_) if is_only_combined => {}
            Some(_) if combined.len() == 1 && nest.axes.len() == 1 && is_scan(&body, shared, unit.data) => {
                order = Order::Scan
            }
            _ if !is_array => return Err(Obstacle::Fold),
            _ if references.iter().any(|own| own.access != visit::Access::Write) => {
                return Err(Obstacle::ReadsOtherCells);
            }
            _ if clashes.contains(&Relation::Crossing) || !is_scatter(&references, &nest.axes) => {
                return Err(Obstacle::Collision);
            }
            // A scatter: the program promises that no two iterations store to one cell.
            _ => {}
        }
    }
    if order == Order::Scan && Footprint::of_body(&body, &nest.indices()).combined().len() > 1 {
        return Err(Obstacle::Fold);
    }
    nest.body = body;
    Ok(order)
}

/// How pairs of references to one array, one of them a write, may meet from different iterations.
fn clashes(references: &[&Reference], axes: &[Axis]) -> Vec<Relation> {
    const MOST_PAIRS: usize = 1 << 20;
    let writes = references.iter().filter(|reference| reference.writes());
    if writes.clone().count() * references.len() > MOST_PAIRS {
        return vec![Relation::Crossing];
    }
    let pairs = writes.flat_map(|write| references.iter().map(move |other| (write, other)));
    pairs.filter(|(a, b)| !Relation::keeps_apart(a, b, axes)).map(|(a, b)| Relation::between(a, b, axes)).collect()
}

/// Whether the stores can meet only through subscripts that depend on data.
fn is_scatter(stores: &[&Reference], axes: &[Axis]) -> bool {
    let computed: Vec<_> = stores.iter().copied().filter(|store| !store.follows_data).collect();
    clashes(&computed, axes).is_empty()
}

/// How often `data` is read or written. To ask for its extent, as the check of a subscript does, is neither.
fn accesses(body: &Block, data: DataId) -> usize {
    let mut extents = 0;
    EachExpr(|expr: &Expr| extents += usize::from(matches!(expr.kind, ExprKind::Extent(own, _) if own == data)))
        .block(body);
    Touches::of(body).count(data) - extents
}

fn make_combines(block: &mut Block, shared: DataId, combined: &mut Vec<BinaryOp>, data: &mut DataTable) {
    for mut stmt in std::mem::take(block) {
        match as_combine(&stmt).filter(|combine| combine.place.data == shared) {
            Some(combine) => {
                if let StmtKind::Branch(cases) = &stmt.kind
                    && combine.place.subscripts.iter().any(Expr::can_fault)
                {
                    Checks::of(&cases[0].condition).append_to(block, data);
                }
                combined.push(combine.op);
                stmt.kind = StmtKind::Combine(combine);
            }
            None => stmt.blocks_mut().into_iter().for_each(|inner| make_combines(inner, shared, combined, data)),
        }
        block.push(stmt);
    }
}

/// Whether `body` has the form that [`Order::Scan`] describes.
pub fn is_scan(body: &[Stmt], running: DataId, data: &DataTable) -> bool {
    let is_combine =
        |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Combine(combine) if combine.place.whole() == Some(running));
    let Some(position) = body.iter().position(is_combine) else { return false };
    let (before, after) = (Uses::of(&body[..position]), Uses::of(&body[position + 1..]));
    let read = Uses::of(&body[..=position]).read;
    let calls = body[..position].iter().any(|stmt| stmt.any(&|stmt| stmt.callee().is_some()));
    !before.touches(running)
        && !after.written.contains(&running)
        && before.written.iter().all(|array| data[*array].is_array() && !read.contains(array) && !calls)
}

/// The reduction in a scan: its body up to the `Combine`, without the stores that the second pass will make.
pub fn totalling_part(scan: &Nest, running: DataId) -> Nest {
    let mut nest = Nest { order: Order::Independent, ..scan.clone() };
    let combine = nest.body.iter().position(|stmt| Uses::of_stmt(stmt).written.contains(&running));
    nest.body.truncate(combine.expect("a scan combines") + 1);
    let shared = Uses::of(&nest.body).written;
    replace_stmts(&mut nest.body, &mut |stmt, out| match &stmt.kind {
        StmtKind::Assign { place, .. } | StmtKind::Copy { to: place, .. } if shared.contains(&place.data) => {}
        _ => out.push(stmt),
    });
    nest
}
