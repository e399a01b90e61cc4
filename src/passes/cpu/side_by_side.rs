//! Gives each of several independent patterns a thread, where none has enough work to share out but together they do.

use aptc_runtime::parallel::WORK_PER_CHUNK;

use crate::analysis::{accumulations, work};
use crate::apt::visit::{Rewriter, Substitution, Uses};
use crate::apt::*;
use crate::passes::Unit;

const MOST_TOGETHER: usize = 16;

pub fn run(block: &mut Block, unit: &mut Unit) {
    // Each pattern goes to the ranks that have its cells.
    if unit.is_for_ranks() {
        return;
    }
    let mut group: Vec<(Stmt, Uses, i64)> = Vec::new();
    for mut stmt in std::mem::take(block) {
        let uses = Uses::of_stmt(&stmt);
        let work = small_work(&stmt, unit);
        let can_pass =
            work.is_some() || matches!(stmt.kind, StmtKind::Declare { .. }) && !unit.effects.is_visible(&stmt);
        if !can_pass || group.len() == MOST_TOGETHER || group.iter().any(|(_, earlier, _)| earlier.precedes(&uses)) {
            flush(&mut group, unit, block);
        }
        if let Some(work) = work {
            group.push((stmt, uses, work));
            continue;
        }
        if !matches!(stmt.kind, StmtKind::Sweep(_)) && !stmt.as_nest().is_some_and(Nest::is_parallel) {
            stmt.blocks_mut().into_iter().for_each(|inner| run(inner, unit));
        }
        block.push(stmt);
    }
    flush(&mut group, unit, block);
}

/// The operations of a pattern that the schedule has left on one thread for its size.
fn small_work(stmt: &Stmt, unit: &Unit) -> Option<i64> {
    let nest = stmt.as_nest().filter(|nest| nest.is_parallel() && nest.schedule.threads == Threads::One)?;
    // On threads of their own, a later pattern could fail before an earlier one.
    if !unit.effects.is_pure(stmt) {
        return None;
    }
    let operations = nest.points().as_integer()? * work(nest, stmt.span).as_integer()?;
    let has_histogram = accumulations(nest, unit.data).iter().any(|own| !own.is_in_variables());
    (!has_histogram && (WORK_PER_CHUNK / 8..2 * WORK_PER_CHUNK).contains(&operations)).then_some(operations)
}

fn flush(group: &mut Vec<(Stmt, Uses, i64)>, unit: &mut Unit, out: &mut Block) {
    if group.iter().map(|(.., work)| work).sum::<i64>() < 2 * WORK_PER_CHUNK {
        return out.extend(group.drain(..).map(|(stmt, ..)| stmt));
    }
    let (span, count) = (group[0].0.span, group.len() as i64);
    let (task, mut cases, mut results) = (unit.data.scalar("task", Element::Long, span), Vec::new(), Vec::new());
    for ((mut stmt, uses, _), number) in group.drain(..).zip(0..) {
        stmt.as_nest().inspect(|nest| unit.remark(nest, "runs side by side with other small patterns"));
        let (data, mut before, mut after) = (&mut *unit.data, Vec::new(), Vec::new());
        // A thread hands a scalar back through a cell.
        for shared in uses.written.into_iter().filter(|&written| !data[written].is_array()).collect::<Vec<_>>() {
            let (own, cell) = (data.duplicate(shared), data.duplicate(shared));
            data[cell].shape = vec![Some(1)];
            out.push(Stmt::new(
                StmtKind::Declare { data: cell, init: Init::Cells(vec![data.load(shared, span)]) },
                span,
            ));
            let cell = Place::from(cell).at([Expr::long(0, span)]);
            Substitution::renaming(shared, own).stmt(&mut stmt);
            before.push(Stmt::declare(own, data.load(cell.clone(), span)));
            after.push(Stmt::assign(cell.clone(), data.load(own, span)));
            results.push(Stmt::assign(shared, data.load(cell, span)));
        }
        let is_own = data.load(task, span).binary(BinaryOp::Eq, Expr::long(number, span));
        cases.push(BranchCase { condition: Some(is_own), body: [before, vec![stmt], after].concat() });
    }
    let tasks = Nest::counted(
        task,
        Expr::long(0, span),
        Expr::long(count, span),
        vec![Stmt::new(StmtKind::Branch(cases), span)],
    );
    let schedule = Schedule { threads: Threads::ByPoint, ..Schedule::default() };
    out.push(Stmt::nest(Nest { order: Order::Independent, schedule, ..tasks }, span));
    out.append(&mut results);
}
