//! Moves checks that are the same in every iteration, such as those of shapes and slices, before their loop. Inside it
//! they would keep nests from being flattened, blocked or tiled in time.

use super::Unit;
use super::storage::{entry_test, guard_loop, loop_body};
use crate::analysis::Effects;
use crate::apt::visit::{self, Uses, replace_stmts};
use crate::apt::*;

/// A parallel nest stays in its block, where it can be fused.
pub fn out_of_patterns(body: &mut Block, unit: &mut Unit) {
    replace_stmts(body, &mut |mut stmt, out| {
        let runs = entry_test(&stmt).filter(|_| stmt.as_nest().is_some_and(Nest::is_parallel) && has_check(&stmt));
        let inside = runs.as_ref().map(|_| Uses::of_stmt(&stmt));
        if let (StmtKind::Nest(nest), Some(runs), Some(inside)) = (&mut stmt.kind, runs, inside) {
            for (data, value) in take_invariant(&mut nest.body, inside, unit.effects) {
                let is_safe = Uses::default().is_invariant(&value);
                let zero = Expr::constant(value.ty, 0, value.span);
                out.push(Stmt::declare(data, if is_safe { value } else { runs.clone().select(value, zero) }));
            }
        }
        out.push(stmt);
    });
}

/// A loop goes under a branch with its checks, so that its body can still rely on them.
pub fn out_of_loops(body: &mut Block, unit: &mut Unit) {
    replace_stmts(body, &mut |mut stmt, out| {
        let runs = entry_test(&stmt).filter(|_| has_check(&stmt));
        let inside = runs.as_ref().map(|_| Uses::of_stmt(&stmt));
        let hoisted = loop_body(&mut stmt).zip(inside).map(|(body, inside)| take_invariant(body, inside, unit.effects));
        let hoisted = hoisted.into_iter().flatten().map(|(data, value)| Stmt::declare(data, value));
        guard_loop(hoisted.collect(), stmt, runs, out);
    });
}

fn has_check(repeating: &Stmt) -> bool {
    let is_check =
        |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Declare { init: Init::Scalar(value), .. } if value.can_fault());
    repeating.blocks().into_iter().flatten().any(is_check)
}

/// Removes the invariant declarations up to the last that may fault, as long as nothing can end the program before.
fn take_invariant(body: &mut Block, mut inside: Uses, effects: &Effects) -> Vec<(DataId, Expr)> {
    let (assigned, mut found, mut wanted) = (visit::assigned(body), Vec::new(), 0);
    for stmt in body.iter() {
        let varies = |part: &Expr| match &part.kind {
            ExprKind::Load(Place { data, subscripts }) => {
                !subscripts.is_empty() || inside.declared.contains(data) || inside.written.contains(data)
            }
            ExprKind::Extent(array, _) => inside.declared.contains(array),
            kind => matches!(kind, ExprKind::Guarded(_)),
        };
        match &stmt.kind {
            StmtKind::Declare { data, init: Init::Scalar(value) }
                if !assigned.contains(data) && !value.any(&varies) =>
            {
                inside.declared.remove(data);
                found.push((*data, value.clone()));
                wanted = if value.can_fault() { found.len() } else { wanted };
            }
            _ if effects.is_pure(stmt) => {}
            _ => break,
        }
    }
    found.truncate(wanted);
    let mut taken = found.iter().map(|&(data, _)| data).peekable();
    body.retain(|stmt| taken.next_if(|&data| stmt.declared() == Some(data)).is_none());
    found
}
