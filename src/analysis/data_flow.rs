//! Which statements of a run have to stay before which.

use super::Effects;
use crate::apt::visit::{EachExpr, Uses, Visitor};
use crate::apt::*;

/// Whether `stmt` checks an extent. What follows relies on that without reading anything from it.
fn guards_extents(stmt: &Stmt) -> bool {
    let mut found = false;
    if stmt.blocks().is_empty() {
        EachExpr(|expr: &Expr| {
            found |= matches!(expr.kind, ExprKind::Check(Check::Extent | Check::SameExtent | Check::FitsInt, _))
        })
        .stmt(stmt);
    }
    found
}

/// For the first and the last statement of a run without input, output or jump to become one, those between them have
/// to make way. Gives the positions of those that must go before, or of one that can go neither before nor after.
pub fn make_way(run: &[(Stmt, Uses)], effects: &Effects) -> Result<Vec<usize>, usize> {
    let mut needed = vec![run.len() - 1];
    let precedes_any = |earlier: usize, later: &[usize]| {
        let ((stmt, uses), failures) = (&run[earlier], effects.failures(&run[earlier].0));
        let precedes =
            |&later: &usize| uses.precedes(&run[later].1) || failures.conflict_with(effects.failures(&run[later].0));
        later.iter().any(precedes) || guards_extents(stmt)
    };
    for position in (1..run.len() - 1).rev() {
        if precedes_any(position, &needed) {
            if precedes_any(0, &[position]) {
                return Err(position);
            }
            needed.push(position);
        }
    }
    Ok(needed.split_off(1))
}
