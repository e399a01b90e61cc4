//! Scalar replacement: a cell that a loop inside a pattern keeps updating, as in `c[i][j] += ..`, becomes a variable for
//! the length of that loop.

use std::cell::LazyCell;

use super::builder::when;
use crate::analysis::{Footprint, cell_accesses};
use crate::apt::visit::{self, Access, Rewriter, Uses};
use crate::apt::*;
use crate::passes::Unit;

/// Each takes a register.
const MOST_CELLS: usize = 12;

pub fn run(body: &mut Block, unit: &mut Unit) {
    visit::each_stmt_mut(body, &mut |stmt| {
        if let StmtKind::Nest(nest) = &mut stmt.kind
            && nest.order == Order::Independent
            && nest.body.iter().any(|stmt| stmt.any(&Stmt::repeats))
        {
            let original = nest.clone();
            let footprint = LazyCell::new(|| Footprint::of(&original));
            replace_in(&mut nest.body, &|| &footprint, unit.data);
        }
    });
}

/// `footprint` is that of the pattern, whose body or a branch in it `block` is.
fn replace_in<'a>(block: &mut Block, footprint: &dyn Fn() -> &'a Footprint, data: &mut DataTable) {
    for mut stmt in std::mem::take(block) {
        if let StmtKind::Branch(cases) = &mut stmt.kind {
            cases.iter_mut().for_each(|case| replace_in(&mut case.body, footprint, data));
        }
        let Some(nest) = stmt.as_nest().filter(|_| !stmt.any(&Stmt::jumps_out) && !stmt.calls()) else {
            block.push(stmt);
            continue;
        };
        let (cells, runs, first) = (updated_cells(&stmt, footprint, data), nest.runs(), first_store(nest).cloned());
        let (mut before, mut after, mut is_guarded) = (Vec::new(), Vec::new(), false);
        for cell in cells {
            let is_pinned = !cell.subscripts.iter().all(Expr::is_speculatable);
            let earlier = last_store(block, &cell).filter(|_| !is_guarded);
            // The cell may belong to another iteration, or lie out of bounds, unless this one is sure to store to it.
            let needs_guard = earlier.is_none() && (is_pinned || !footprint().is_partitioned_by(cell.data, usize::MAX));
            if needs_guard && (first.as_ref() != Some(&cell) || runs.can_fault() || !after.is_empty()) {
                continue;
            }
            is_guarded |= needs_guard;
            let (mut declarations, mut place, name) = (Vec::new(), cell.clone(), data[cell.data].name.clone());
            for subscript in place.subscripts.iter_mut().filter(|own| own.can_fault()) {
                *subscript = data.bind("subscript", subscript.take(), &mut declarations);
            }
            let value = match earlier.map(|position| &block[position].kind) {
                Some(StmtKind::Assign { value, .. }) => value.clone(),
                _ => data.load(place.clone(), stmt.span),
            };
            let variable = data.variable(&name, value, &mut declarations);
            match earlier {
                Some(position) => drop(block.splice(position..=position, declarations)),
                None => before.append(&mut declarations),
            }
            after.push(Stmt::assign(place, data.load(variable, stmt.span)));
            ToVariable { cell, variable }.stmt(&mut stmt);
        }
        let replaced = [before, vec![stmt], after].concat();
        if is_guarded { block.push(when(runs, replaced)) } else { block.extend(replaced) }
    }
}

/// The cells that the loop `stmt` writes in every round, if nothing else in it can touch them.
fn updated_cells<'a>(stmt: &Stmt, footprint: &dyn Fn() -> &'a Footprint, data: &DataTable) -> Vec<Place> {
    let (inside, own) = (Uses::of_stmt(stmt), std::slice::from_ref(stmt));
    let is_whole = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Copy { .. } | StmtKind::Swap(..) | StmtKind::Sweep(_));
    let (accesses, mut places) = (cell_accesses(own), 0);
    visit::Visitor::stmt(&mut visit::EachPlace(|_: &Place, _| places += 1), stmt);
    if stmt.any(&is_whole) || places > crate::analysis::MOST_CELL_ACCESSES {
        return Vec::new();
    }
    let changes = |own| inside.declared.contains(&own) || inside.written.contains(&own);
    let is_fixed = |place: &Place| !place.subscripts.iter().any(|subscript| subscript.reads(&changes));
    let is_replaceable = |cell: &&Place| {
        let array = cell.data;
        let are_apart = |(own, other): (&Expr, &Expr)| {
            !own.can_fault()
                && !other.can_fault()
                && Linear::difference(own, other).is_some_and(|gap| gap.abs() < 1 << 30 && gap != 0)
        };
        let may_be_cell = |place: &Place| !cell.subscripts.iter().zip(&place.subscripts).any(are_apart);
        let of_array = || accesses.iter().filter(|(place, _)| place.data == array && may_be_cell(place));
        let mut others = of_array().filter(|(place, _)| place != *cell).peekable();
        let is_alone = others.peek().is_none()
            || others.all(|(place, access)| *access == Access::Read && !is_fixed(place)) && {
                let moves = |own: &&crate::analysis::Reference| own.subscripts.iter().any(Option::is_none);
                let reads: Vec<_> = footprint().to(array).filter(|own| !own.writes()).filter(moves).collect();
                let writes: Vec<_> = footprint().to(array).filter(|own| own.writes()).collect();
                !footprint().may_read_after_write(&reads, &writes) && all_move(of_array(), cell, stmt)
            };
        let is_shared = || footprint().to(array).any(|own| own.combines) && footprint().is_carried(array);
        let stores = |own: &Stmt| matches!(&own.kind, StmtKind::Assign { place, .. } if place == *cell);
        // One iteration may store to a cell, but not to a variable.
        let is_parallel_store = |own: &Stmt| own.as_nest().is_some_and(Nest::is_parallel) && own.any(&stores);
        data.shape_of(cell).is_empty() && is_alone && !stmt.any(&is_parallel_store) && !is_shared()
    };
    let mut cells = Vec::new();
    for (place, _) in accesses.iter().filter(|(place, access)| *access != Access::Read && is_fixed(place)) {
        let is_new = inside.written.contains(&place.data) && !cells.contains(place) && cells.len() < MOST_CELLS;
        cells.extend(Some(place).filter(|_| is_new).filter(is_replaceable).cloned());
    }
    cells
}

/// Whether each access but that to `cell` has a subscript that follows the index of the loop `stmt`.
fn all_move<'a>(mut accesses: impl Iterator<Item = &'a (Place, Access)>, cell: &Place, stmt: &Stmt) -> bool {
    let index = stmt.as_nest().map(|nest| nest.axes[0].index);
    let follows = |own: &Expr| Linear::of(own.unchecked()).terms.iter().any(|(atom, _)| atom.as_variable() == index);
    accesses.all(|(place, _)| place == cell || place.subscripts.iter().any(follows))
}

/// The place of an assignment with which every round begins, but for what cannot fail.
fn first_store(nest: &Nest) -> Option<&Place> {
    let is_harmless = |stmt: &&Stmt| stmt.declared().is_some() && !visit::can_fault(stmt);
    match &nest.body.iter().find(|stmt| !is_harmless(stmt))?.kind {
        StmtKind::Assign { place, .. } => Some(place),
        _ => None,
    }
}

/// The position of an assignment to `cell`, after which `block` leaves its array and its subscripts alone.
fn last_store(block: &Block, cell: &Place) -> Option<usize> {
    const WINDOW: usize = 8;
    let matters = |stmt: &Stmt| {
        let uses = Uses::of_stmt(stmt);
        uses.touches(cell.data)
            || stmt.jumps_out()
            || cell.subscripts.iter().any(|own| own.reads(&|data| uses.written.contains(&data)))
    };
    let (position, last) = block.iter().enumerate().rev().take(WINDOW).find(|(_, stmt)| matters(stmt))?;
    matches!(&last.kind, StmtKind::Assign { place, .. } if place == cell).then_some(position)
}

struct ToVariable {
    cell: Place,
    variable: DataId,
}

impl Rewriter for ToVariable {
    fn place(&mut self, place: &mut Place, access: Access) {
        if *place == self.cell { *place = self.variable.into() } else { self.walk_place(place, access) }
    }
}
