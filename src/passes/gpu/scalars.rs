//! Leaves the results of reductions on the device. Each becomes an array of one cell, which the runtime moves only if
//! the host reads it, and what is computed from such cells only for kernels is computed in them.

use std::collections::{BTreeSet, HashSet};

use super::builder::is_marked;
use crate::apt::visit::{self, EachExpr, EachPlace, Rewriter, Substitution, Touches, Uses, Visitor, each_stmt};
use crate::apt::*;
use crate::passes::Unit;

pub fn run(body: &mut Block, unit: &mut Unit) {
    let (mut results, pinned) = (BTreeSet::new(), pinned(body));
    each_stmt(body, &mut |stmt| {
        results.extend(
            stmt.as_nest().filter(|nest| is_marked(nest)).into_iter().flat_map(|nest| Uses::of(&nest.body).written),
        )
    });
    let (mut to_cells, mut cells) = (Substitution::default(), HashSet::new());
    visit::each_stmt_mut(body, &mut |stmt| {
        if let StmtKind::Declare { data, init } = &mut stmt.kind
            && let Init::Scalar(value) = init
            && results.contains(data)
            && !pinned.contains(data)
        {
            let cell = unit.data.duplicate(*data);
            unit.data[cell].shape = vec![Some(1)];
            to_cells.places.insert(*data, Place::from(cell).at([Expr::long(0, stmt.span)]));
            cells.insert(cell);
            (*data, *init) = (cell, Init::Array { extents: vec![Expr::long(1, stmt.span)], fill: Some(value.take()) });
        }
    });
    to_cells.block(body);
    let assigned = visit::assigned(body);
    let mut sinker =
        Sinker { cells, data: unit.data, may_move: &|data| !pinned.contains(&data) && !assigned.contains(&data) };
    if !sinker.cells.is_empty() {
        sinker.block(body);
    }
}

/// The scalars that shape kernels or arrays, which the host has to know, and the running values of scans.
fn pinned(body: &Block) -> HashSet<DataId> {
    let mut pinned = HashSet::new();
    let mut pin = |expr: &Expr| EachExpr(|part: &Expr| pinned.extend(part.as_variable())).expr(expr);
    EachPlace(|place: &Place, _| place.subscripts.iter().for_each(&mut pin)).block(body);
    let mut running = Vec::new();
    each_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Declare { init: Init::Array { extents, .. }, .. } => extents.iter().for_each(&mut pin),
        StmtKind::Nest(nest) => {
            nest.axes.iter().flat_map(|axis| [&axis.start, &axis.end]).for_each(&mut pin);
            running.extend((nest.order == Order::Scan).then(|| Uses::of(&nest.body).written));
        }
        _ => {}
    });
    pinned.extend(running.into_iter().flatten());
    pinned
}

struct Sinker<'a> {
    cells: HashSet<DataId>,
    data: &'a mut DataTable,
    may_move: &'a dyn Fn(DataId) -> bool,
}

impl Sinker<'_> {
    /// From the end, so that a chain of declarations moves one after another.
    fn block(&mut self, block: &mut Block) {
        for position in (0..block.len()).rev() {
            match &mut block[position] {
                stmt if stmt.as_nest().is_some_and(is_marked) => {}
                // The declarations of a loop's header are seen by its other blocks.
                Stmt { kind: StmtKind::ForLoop { body, .. } | StmtKind::WhileLoop { body, .. }, .. } => {
                    self.block(body)
                }
                stmt => stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner)),
            }
            let (declaration, later) = block[position..].split_first_mut().expect("the position is in the block");
            if self.sink(declaration, later).is_some() {
                block.remove(position);
            }
        }
    }

    fn sink(&mut self, declaration: &Stmt, later: &mut [Stmt]) -> Option<()> {
        let StmtKind::Declare { data, init: Init::Scalar(value) } = &declaration.kind else { return None };
        let reads_others = value.reads(&|own| self.data[own].is_array() && !self.cells.contains(&own));
        if !value.reads(&|own| self.cells.contains(&own))
            || reads_others
            || value.can_fault()
            || !(self.may_move)(*data)
        {
            return None;
        }
        let is_user = |stmt: &Stmt| Touches::of(std::slice::from_ref(stmt)).count(*data) > 0;
        let last = later.iter().rposition(is_user)?;
        let (reach, written) = (later[..=last].iter(), Uses::of(&later[..=last]).written);
        let only_kernels = reach.filter(|stmt| is_user(stmt)).all(|stmt| stmt.as_nest().is_some_and(is_marked));
        if !only_kernels || value.reads(&|own| written.contains(&own)) {
            return None;
        }
        for stmt in later.iter_mut().filter(|stmt| is_user(stmt)) {
            let (own, body) = (self.data.duplicate(*data), stmt.blocks_mut().remove(0));
            Substitution::renaming(*data, own).block(body);
            body.insert(0, Stmt::declare(own, value.clone()));
        }
        Some(())
    }
}
