//! Which statements of a run have to stay before which.

use super::Effects;
use crate::apt::visit::{Uses, can_fault};
use crate::apt::*;

/// To join the first and the last statement of a run without input, output or jump, each of those between them has to
/// go before or after both. Gives the positions of those that must go before, or of one that can do neither.
pub fn prerequisites(run: &[(Stmt, Uses)], effects: &Effects) -> Result<Vec<usize>, usize> {
    let mut needed = vec![run.len() - 1];
    let precedes_any = |earlier: usize, later: &[usize]| {
        let ((stmt, uses), failures) = (&run[earlier], effects.failures(&run[earlier].0));
        let precedes =
            |&later: &usize| uses.precedes(&run[later].1) || failures.conflict_with(effects.failures(&run[later].0));
        // What follows a check may rely on it without reading anything from it.
        later.iter().any(precedes) || stmt.blocks().is_empty() && can_fault(stmt)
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
