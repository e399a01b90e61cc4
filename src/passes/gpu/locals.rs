//! The arrays that each iteration declares for itself. Small ones of known shape are on the thread's stack, and each
//! other one is a row of an array in device memory that has a row for every thread.

use super::builder::Builder;
use crate::apt::visit::{Rewriter, Substitution, Uses, each_stmt, replace_stmts};
use crate::apt::*;

/// The driver reserves a thread's stack for every thread that the device can hold.
pub const STACK_BYTES: i64 = 4 << 10;

pub struct Spilled {
    array: DataId,
    /// They can be evaluated before the nest, and are not negative.
    extents: Vec<Expr>,
}

fn arrays<'a>(block: &'a Block, data: &DataTable) -> Vec<(DataId, &'a Stmt)> {
    let mut found = Vec::new();
    each_stmt(block, &mut |stmt| found.extend(stmt.declared().filter(|&own| data[own].is_array()).zip(Some(stmt))));
    found
}

/// Of the arrays that `block` declares, if all have known shapes.
pub fn total_bytes(block: &Block, data: &DataTable) -> Option<i64> {
    arrays(block, data).into_iter().try_fold(0i64, |total, (array, _)| total.checked_add(data[array].bytes()?))
}

/// The arrays that do not fit the stack, or `None` if one of them cannot be planned for before the nest.
pub fn spilled(nest: &Nest, data: &DataTable) -> Option<Vec<Spilled>> {
    let (inside, mut room, mut spilled) = (Uses::of_iteration(nest), STACK_BYTES, Vec::new());
    for (array, stmt) in arrays(&nest.body, data) {
        if let Some(bytes) = data[array].bytes().filter(|&bytes| bytes <= room) {
            room -= bytes;
            continue;
        }
        let StmtKind::Declare { init: Init::Array { extents, fill: None }, .. } = &stmt.kind else { return None };
        let fixed = |extent: &Expr| {
            let unchecked = if extent.is_check() { &extent.operands()[0] } else { extent };
            inside.is_invariant(unchecked).then(|| unchecked.clone().cast(Element::Long).at_least(0))
        };
        let swaps = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Swap(first, second) => [*first, *second].contains(&array),
            StmtKind::Sweep(sweep) => sweep.swaps.as_flattened().contains(&array),
            _ => false,
        };
        if nest.body.iter().any(|stmt| stmt.any(&swaps)) {
            return None;
        }
        spilled.push(Spilled { array, extents: extents.iter().map(fixed).collect::<Option<_>>()? });
    }
    Some(spilled)
}

impl Spilled {
    pub fn bytes(&self, data: &DataTable) -> Expr {
        let size = self.extents[0].like(data[self.array].element.size() as i64);
        self.extents.iter().fold(size, |bytes, extent| bytes.at_most(1 << 30) * extent.clone().at_most(1 << 30))
    }
}

impl Builder<'_, '_> {
    /// Declares rows for so many `threads` in `out`, and makes `nest` use the row of `thread`.
    pub fn spill(&mut self, spilled: Spilled, nest: &mut Nest, threads: &Expr, thread: &Expr, out: &mut Block) {
        let Spilled { array, extents } = spilled;
        let Data { name, element, .. } = self.unit.data[array].clone();
        let rows = self.array(&name, element, [vec![threads.clone()], extents].concat(), None, out);
        replace_stmts(&mut nest.body, &mut |stmt, out| match stmt.kind {
            StmtKind::Declare { data, init: Init::Array { extents, .. } } if data == array => {
                extents.into_iter().filter(Expr::can_fault).for_each(|check| _ = self.bind("extent", check, out));
            }
            _ => out.push(stmt),
        });
        Substitution::renaming(array, rows.at([thread.clone()])).block(&mut nest.body);
    }
}
