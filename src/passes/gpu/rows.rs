//! Chooses a thread, a warp or a block for each point of a nest that has patterns inside.
//!
//! A thread for each row would read a cell from each of 32 rows at once. A warp reads 32 neighbours of one row.

use super::builder::*;
use super::flat::Worker;
use super::locals;
use super::sharing::{self, Sharing};
use crate::analysis::{Accumulation, Footprint, Reference, accumulations};
use crate::apt::visit::{Uses, each_stmt};
use crate::apt::*;

/// With fewer points than these, a thread or a warp for each leaves most of a GPU idle.
const FILLS_THREADS: i64 = 1 << 13;
const FILLS_WARPS: i64 = 1 << 10;
/// Each row's arrays are in shared memory, eight times for a block of warps.
const SHARED_BYTES: i64 = 1 << 10;

impl Builder<'_, '_> {
    pub fn by_rows(&mut self, nest: &Nest) -> Block {
        let by_threads = |b: &mut Self| b.flat(nest, Worker::Thread);
        let Some((width, is_strided)) = self.inner_width(nest) else { return by_threads(self) };
        let has_at_least = |cells: i64| up_to(self.long(cells), width.clone());
        let has_fewer = |points: i64| below(nest.points(), self.long(points));
        let suits_blocks = has_at_least(4 * THREADS).and(has_fewer(FILLS_WARPS));
        let suits_warps = has_at_least(WARP).and(Expr::boolean(is_strided, self.span).or(has_fewer(FILLS_THREADS)));
        self.choose_form(
            suits_blocks,
            |b| b.flat(nest, Worker::Block),
            |b| b.choose_form(suits_warps, |b| b.flat(nest, Worker::Warp), by_threads),
        )
    }

    /// Whether several threads can run `inner` together.
    fn can_share(&self, inner: &Nest) -> bool {
        let is_shareable = |own: &Accumulation| own.is_in_variables() || sharing::is_atomic(&own.combiner);
        inner.order == Order::Independent && accumulations(inner, self.unit.data).iter().all(is_shareable)
    }

    /// The points of the widest pattern inside, if a team can run the body, and whether a thread for each outer point
    /// would access memory with a stride.
    fn inner_width(&self, nest: &Nest) -> Option<(Expr, bool)> {
        let data = &*self.unit.data;
        // Every thread of a team would make such a call or copy.
        let writes_whole_arrays = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Call(call) => call.arguments.iter().any(|argument| matches!(argument, Argument::Mutable(_))),
            StmtKind::Declare { init, .. } => matches!(init, Init::Array { fill: Some(_), .. }),
            kind => matches!(kind, StmtKind::Copy { .. }),
        };
        if !self.unit.options.optimise
            || locals::total_bytes(&nest.body, data)? > SHARED_BYTES
            || nest.body.iter().any(|stmt| stmt.any(&writes_whole_arrays))
            || stores_in_a_loop(&nest.body, data)
            || accumulations(nest, data).iter().any(|own| Sharing::of(own) == Sharing::Private)
        {
            return None;
        }
        let (inside, outer) = (Uses::of_iteration(nest), &nest.axes[nest.axes.len() - 1]);
        let (mut widest, mut is_strided, mut is_coalesced, mut shares_all) = (None::<Expr>, false, false, true);
        each_stmt(&nest.body, &mut |stmt| {
            let Some(inner) = stmt.as_nest().filter(|inner| inner.is_parallel()) else { return };
            shares_all &= self.can_share(inner);
            if inside.is_invariant(&inner.points()) {
                widest = Some(widest.take().map_or(inner.points(), |other| other.max(inner.points())));
            }
            let footprint = Footprint::over(&[outer.clone(), inner.axes[inner.axes.len() - 1].clone()], &inner.body);
            for Reference { subscripts, .. } in &footprint.references {
                let Some((Some(last), leading)) = subscripts.split_last() else { continue };
                let changes_row = leading.iter().flatten().any(|subscript| subscript.factors[0] != 0);
                is_strided |= last.factors[1] == 1 && (changes_row || last.factors[0].saturating_abs() >= WARP);
                is_coalesced |= !changes_row && last.factors == [1, 0];
            }
        });
        widest.filter(|_| shares_all).zip(Some(is_strided && !is_coalesced))
    }

    /// Deals the outermost patterns in `body` to the threads of the team that runs it.
    pub fn share_inner(&mut self, body: &mut Block) {
        // What several threads combine into has an atomic instruction, so the rest is for one thread at a time.
        sharing::make_plain(body, self.unit.data, |combine| !sharing::is_atomic(&combine.combiner));
        mark(body);
        self.spread_marked(body);
    }

    fn spread_marked(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            match stmt.kind {
                StmtKind::Nest(nest) if nest.schedule.threads == Threads::ByWork => self.spread(*nest, block),
                _ => {
                    stmt.blocks_mut().into_iter().for_each(|inner| self.spread_marked(inner));
                    block.push(stmt);
                }
            }
        }
    }
}

/// Whether a loop without patterns inside writes arrays. A team would pay two barriers for each of those stores.
fn stores_in_a_loop(block: &Block, data: &DataTable) -> bool {
    let is_parallel = |stmt: &Stmt| stmt.as_nest().is_some_and(Nest::is_parallel);
    block.iter().filter(|stmt| !is_parallel(stmt)).any(|stmt| match stmt.repeats() && !stmt.any(&is_parallel) {
        true => Uses::of_stmt(stmt).written.iter().any(|&own| data[own].is_array()),
        false => stmt.blocks().into_iter().any(|inner| stores_in_a_loop(inner, data)),
    })
}

fn mark(block: &mut Block) {
    for stmt in block {
        match &mut stmt.kind {
            StmtKind::Nest(nest) if nest.is_parallel() => nest.schedule.threads = Threads::ByWork,
            _ => stmt.blocks_mut().into_iter().for_each(mark),
        }
    }
}
