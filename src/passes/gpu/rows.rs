//! Chooses a thread, a warp or a block for each point of a nest that has patterns or long loops inside.
//!
//! A thread for each row would read a cell from each of 32 rows at once. A warp reads 32 neighbours of one row.

use super::builder::*;
use super::flat::Worker;
use super::locals;
use super::sharing::{self, Sharing};
use super::staged_loops::StagedLoop;
use crate::analysis::{Accumulation, Footprint, Reference, accumulations, cell_accesses};
use crate::apt::visit::{Uses, each_stmt};
use crate::apt::*;

/// With fewer points than these, a thread or a warp for each leaves most of a GPU idle.
const FILLS_THREADS: i64 = 1 << 13;
const FILLS_WARPS: i64 = 1 << 10;

/// What the nests inside a point come to.
struct Inside {
    /// The points of the widest, as far as can be told before the launch.
    width: Expr,
    /// A thread for each outer point would access memory with a stride.
    is_strided: bool,
    has_patterns: bool,
    /// Only a block can run one.
    has_scans: bool,
}

/// The iterations of `inner`, or if `is_fixed` does not hold of them the extent of an array that it goes along.
pub fn likely_points(inner: &Nest, is_fixed: &dyn Fn(&Expr) -> bool, data: &DataTable) -> Option<Expr> {
    let along = |axis: &Axis| {
        let (span, accesses) = (axis.end.span, cell_accesses(&inner.body));
        let follows = |own: &Expr| {
            Linear::of(own.unchecked()).terms.iter().any(|(atom, _)| atom.as_variable() == Some(axis.index))
        };
        let extents = accesses
            .iter()
            .filter_map(|(place, _)| Some(data.extent(place.data, place.subscripts.iter().position(follows)?, span)));
        let end = [Linear::of(&axis.width()).to_long(span)].into_iter().chain(extents).find(is_fixed)?;
        Some(Axis { index: axis.index, start: end.like(0), end })
    };
    let axes = inner.axes.iter().map(along).collect::<Option<_>>()?;
    Some(Nest::new(axes, Vec::new(), inner.order, Vec::new()).points())
}

impl Builder<'_, '_> {
    pub fn by_rows(&mut self, nest: &Nest) -> Block {
        let by_threads = |b: &mut Self| b.flat(nest, Worker::Thread);
        let Some(Inside { width, is_strided, has_patterns, has_scans }) = self.inside(nest) else {
            return by_threads(self);
        };
        let has_at_least = |cells: i64| up_to(self.long(cells), width.clone());
        let has_fewer = |points: i64| below(nest.points(), self.long(points));
        let outgrows_warps = locals::fit_a_warp(nest, self.unit.data).unary(UnaryOp::Not).and(has_at_least(WARP));
        let is_long = Expr::boolean(has_patterns, self.span).and(has_at_least(4 * THREADS)).and(has_fewer(FILLS_WARPS));
        let suits_warps = has_at_least(WARP).and(Expr::boolean(is_strided, self.span).or(has_fewer(FILLS_THREADS)));
        if has_scans {
            let suits_blocks =
                has_at_least(THREADS / 2).and(Expr::boolean(is_strided, self.span).or(has_fewer(FILLS_THREADS)));
            return self.choose_form(suits_blocks, |b| b.flat(nest, Worker::Block), by_threads);
        }
        self.choose_form(
            outgrows_warps.or(is_long),
            |b| b.flat(nest, Worker::Block),
            |b| b.choose_form(suits_warps, |b| b.flat(nest, Worker::Warp), by_threads),
        )
    }

    /// Whether several threads can run `inner` together.
    fn can_share(&self, inner: &Nest) -> bool {
        let is_shareable = |own: &Accumulation| own.is_in_variables() || sharing::is_atomic(&own.combiner);
        inner.is_parallel()
            && accumulations(inner, self.unit.data).iter().all(is_shareable)
            && locals::total_bytes(&inner.body, self.unit.data).is_some_and(|bytes| bytes <= locals::STACK_BYTES)
    }

    /// `None` unless a team can run the body, and has something to share.
    fn inside(&self, nest: &Nest) -> Option<Inside> {
        let data = &*self.unit.data;
        // Every thread of a team would make such a call or copy.
        let writes_whole_arrays = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Call(call) => call.arguments.iter().any(|argument| matches!(argument, Argument::Mutable(_))),
            StmtKind::Declare { init, .. } => matches!(init, Init::Array { fill: Some(_), .. }),
            kind => matches!(kind, StmtKind::Copy { .. }),
        };
        if !self.unit.options.optimise
            || locals::spilled(nest, Worker::Block, data).is_none()
            || nest.body.iter().any(|stmt| stmt.any(&writes_whole_arrays))
            || stores_in_a_loop(&nest.body, data)
            || accumulations(nest, data).iter().any(|own| Sharing::of(own) == Sharing::Private)
        {
            return None;
        }
        let (inside, outer) = (Uses::of_iteration(nest), &nest.axes[nest.axes.len() - 1]);
        let (mut widths, mut has_patterns, mut is_strided, mut is_coalesced, mut shares_all) =
            (Vec::new(), false, false, false, true);
        each_stmt(&nest.body, &mut |stmt| {
            let is_shared = |inner: &&Nest| inner.is_parallel() || StagedLoop::of(inner, data).is_some();
            let Some(inner) = stmt.as_nest().filter(is_shared) else { return };
            has_patterns |= inner.is_parallel();
            shares_all &= !inner.is_parallel() || self.can_share(inner);
            let row = &inner.axes[inner.axes.len() - 1];
            // The rows of a sparse matrix share one array among them.
            let is_loaded =
                |own| data[own].is_array() || inside.declared.contains(&own) && !nest.indices().contains(&own);
            let is_ragged =
                row.start.reads(&is_loaded) || Linear::of(&row.width()).to_long(stmt.span).reads(&is_loaded);
            let mut is_packed = false;
            for Reference { subscripts, .. } in &Footprint::over(&[outer.clone(), row.clone()], &inner.body).references
            {
                let Some((Some(last), leading)) = subscripts.split_last() else { continue };
                let changes_row = leading.iter().flatten().any(|subscript| subscript.factors[0] != 0);
                is_packed |= is_ragged && leading.is_empty() && last.factors == [0, 1];
                is_strided |=
                    last.factors[1] == 1 && (changes_row || is_ragged || last.factors[0].saturating_abs() >= WARP);
                is_coalesced |= !changes_row && last.factors == [1, 0];
            }
            let points = likely_points(inner, &|own| inside.is_invariant(own), data);
            widths.extend(points.map(|points| if is_packed { points / nest.points().at_least(1) } else { points }));
        });
        let width = widths.into_iter().reduce(Expr::max).filter(|_| shares_all)?;
        let has_scans =
            nest.body.iter().any(|stmt| stmt.any(&|own| own.as_nest().is_some_and(|own| own.order == Order::Scan)));
        Some(Inside { width, is_strided: is_strided && !is_coalesced, has_patterns, has_scans })
    }

    /// Deals the outermost patterns in `body` to the threads of the team that runs it.
    pub fn share_inner(&mut self, body: &mut Block) {
        // What several threads combine into has an atomic instruction, so the rest is for one thread at a time.
        sharing::make_plain(body, self.unit.data, |combine| !sharing::is_atomic(&combine.combiner));
        self.spread_patterns(body);
        self.stage_loops(body);
    }

    fn spread_patterns(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            match stmt.kind {
                StmtKind::Nest(nest) if nest.order == Order::Scan => self.scan_in_block(*nest, block),
                StmtKind::Nest(nest) if nest.is_parallel() => self.spread(*nest, block),
                _ => {
                    stmt.blocks_mut().into_iter().for_each(|inner| self.spread_patterns(inner));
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
