//! Removes variables, arrays and patterns whose values nothing reads. Checks that could fail stay.

use std::collections::HashSet;

use super::Unit;
use super::checks::Checks;
use crate::apt::visit::{self, Access, Uses, Visitor, replace_stmts};
use crate::apt::*;

/// Each round can uncover more; real programs need two or three.
const MOST_ROUNDS: usize = 6;

pub fn run(body: &mut Block, unit: &mut Unit) {
    for _ in 0..MOST_ROUNDS {
        let before = visit::size(body);
        remove_unread(body, unit);
        remove_last_writes(body, unit, true);
        if visit::size(body) == before {
            break;
        }
    }
    // A check can keep a scan whose running value has gone.
    visit::each_stmt_mut(body, &mut |stmt| {
        if let StmtKind::Nest(nest) = &mut stmt.kind
            && nest.order == Order::Scan
            && Uses::of(&nest.body).written.iter().all(|&own| unit.data[own].is_array())
        {
            nest.order = Order::Independent;
        }
    });
}

/// The data elements that are needed for more than storing into them.
struct Needed(HashSet<DataId>);

/// The variable that a statement does nothing but write.
fn stored(stmt: &Stmt) -> Option<DataId> {
    match &stmt.kind {
        StmtKind::Declare { init: Init::File(_), .. } => None,
        StmtKind::Declare { data, .. } => Some(*data),
        StmtKind::Assign { place, .. } | StmtKind::Copy { to: place, .. } => Some(place.data),
        StmtKind::Combine(combine) => Some(combine.as_operation()?.0.data),
        _ => None,
    }
}

impl Visitor for Needed {
    fn stmt(&mut self, stmt: &Stmt) {
        let own = stored(stmt).filter(|data| {
            !self.0.contains(data) && !Checks::of_stmt(stmt).0.iter().any(|check| mentions(check, *data))
        });
        self.walk_stmt(stmt);
        if let Some(own) = own {
            self.0.remove(&own);
        }
    }

    fn data(&mut self, &data: &DataId, _: Option<Access>) {
        self.0.insert(data);
    }
}

fn mentions(expr: &Expr, data: DataId) -> bool {
    expr.any(
        &|part| matches!(part.kind, ExprKind::Load(Place { data: own, .. }) | ExprKind::Extent(own, _) if own == data),
    )
}

fn remove_unread(body: &mut Block, unit: &mut Unit) {
    let mut needed = Needed(Uses::of(body).all.into_iter().collect());
    needed.block(body);
    replace_stmts(body, &mut |stmt, out| match stored(&stmt) {
        Some(data) if !needed.0.contains(&data) => {
            if unit.data[data].is_array() && stmt.declared().is_some() {
                unit.remark_at(unit.data[data].span, format!("`{}` is never allocated", unit.data[data].name));
            }
            Checks::of_stmt(&stmt).append_to(out, unit.data);
        }
        _ => out.push(stmt),
    });
}

/// Removes pure statements that write only what ends with the block unread. In a block that is not `closed`, the
/// declarations are seen by the rest of a loop.
fn remove_last_writes(block: &mut Block, unit: &mut Unit, closed: bool) {
    let own: HashSet<_> = block.iter().filter_map(Stmt::declared).filter(|_| closed).collect();
    let (mut read_later, mut named_later) = (HashSet::new(), HashSet::new());
    for mut stmt in std::mem::take(block).into_iter().rev() {
        let open_blocks = match stmt.kind {
            StmtKind::ForLoop { .. } => 2,
            StmtKind::WhileLoop { .. } => 1,
            _ => 0,
        };
        for (position, inner) in stmt.blocks_mut().into_iter().enumerate() {
            remove_last_writes(inner, unit, position >= open_blocks);
        }
        let uses = Uses::of_stmt(&stmt);
        let is_needed = uses.written.iter().any(|data| !own.contains(data) || read_later.contains(data))
            || stmt.declared().is_some_and(|data| !closed || named_later.contains(&data));
        if is_needed || !unit.effects.is_pure(&stmt) {
            read_later.extend(uses.read);
            named_later.extend(uses.all);
            block.push(stmt);
        } else if let Some(nest) = stmt.as_nest() {
            unit.remark(nest, "removed, since nothing reads its result");
        }
    }
    block.reverse();
}
