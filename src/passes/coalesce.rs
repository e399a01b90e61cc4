//! Removes the scalar copies that inlining leaves, so that a reduction combines straight into its target.

use super::Unit;
use super::checks::Checks;
use crate::apt::visit::{Rewriter, Substitution, Touches, Uses, each_block_mut};
use crate::apt::*;

/// How far back the copy into a working variable is looked for.
const WINDOW: usize = 16;

pub fn run(body: &mut Block, unit: &mut Unit) {
    let touches = Touches::of(body);
    each_block_mut(body, &mut |block| {
        // Unused copies are still there at -O0, and would stand between the statements that belong together.
        let is_unused = |stmt: &Stmt| {
            scalar_declaration(stmt).is_some_and(|(data, value)| touches.count(data) == 0 && !value.can_fault())
        };
        for mut stmt in std::mem::take(block).into_iter().filter(|stmt| !is_unused(stmt)) {
            absorb_temporary(&mut stmt, block, &touches, unit.data);
            block.push(stmt);
        }
    });
    let mut touches = Touches::of(body);
    each_block_mut(body, &mut |block| {
        for mut stmt in std::mem::take(block) {
            if work_in_place(&stmt, block, &mut touches).is_none() {
                read_in_place(&mut stmt, block, &mut touches);
                block.push(stmt);
            }
        }
    });
}

fn scalar_declaration(stmt: &Stmt) -> Option<(DataId, &Expr)> {
    match &stmt.kind {
        StmtKind::Declare { data, init: Init::Scalar(value) } => Some((*data, value)),
        _ => None,
    }
}

/// `t = e; x = t` becomes `x = e`.
fn absorb_temporary(stmt: &mut Stmt, before: &mut Block, touches: &Touches, data: &mut DataTable) {
    let place_can_fault =
        matches!(&stmt.kind, StmtKind::Assign { place, .. } if place.subscripts.iter().any(Expr::can_fault));
    if let StmtKind::Declare { init: Init::Scalar(value), .. } | StmtKind::Assign { value, .. } = &mut stmt.kind
        && let Some((temporary, computed)) = before.last().and_then(scalar_declaration)
        && value.as_variable() == Some(temporary)
        && touches.count(temporary) == 1
    {
        *value = computed.clone();
        before.pop();
        if place_can_fault {
            Checks::of([&*value]).append_to(before, data);
        }
    }
}

/// `w = x; ..w..; x = w` becomes `..x..`.
fn work_in_place(stmt: &Stmt, before: &mut Block, touches: &mut Touches) -> Option<()> {
    let StmtKind::Assign { place, value } = &stmt.kind else { return None };
    let (variable, working) = (place.whole()?, value.as_variable()?);
    let start = (0..before.len()).rev().take(WINDOW).find(|&position| before[position].declared() == Some(working))?;
    let between = &before[start + 1..];
    let is_copy = scalar_declaration(&before[start])?.1.as_variable() == Some(variable);
    let is_private = Touches::of(between).count(working) + 1 == touches.count(working);
    if !is_copy || !is_private || Uses::of(between).all.contains(&variable) || between.iter().any(Stmt::jumps_out) {
        return None;
    }
    // The variable loses the two copies, and gains the uses between them.
    touches.set(variable, touches.count(variable) + touches.count(working) - 3);
    before.remove(start);
    before[start..].iter_mut().for_each(|stmt| Substitution::renaming(working, variable).stmt(stmt));
    Some(())
}

/// `t = x; ..; x = f(t)` becomes `..; x = f(x)`, which shows the combiner in a function that has been inlined.
fn read_in_place(stmt: &mut Stmt, before: &mut Block, touches: &mut Touches) -> Option<()> {
    let StmtKind::Assign { place, .. } = &stmt.kind else { return None };
    let variable = place.whole()?;
    let is_copy = |&position: &usize| {
        scalar_declaration(&before[position]).is_some_and(|(_, own)| own.as_variable() == Some(variable))
    };
    let start = (0..before.len()).rev().take(WINDOW).find(is_copy)?;
    let (copy, between) = (before[start].declared()?, Uses::of(&before[start + 1..]));
    let uses = Touches::of(std::slice::from_ref(stmt)).count(copy);
    if uses != touches.count(copy) || between.written.contains(&variable) {
        return None;
    }
    touches.set(variable, touches.count(variable) + uses - 1);
    before.remove(start);
    Substitution::renaming(copy, variable).stmt(stmt);
    Some(())
}
