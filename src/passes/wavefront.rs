//! Runs a recurrence over rows and columns, such as a Gauss-Seidel sweep or a table of edit distances, as a wavefront.
//!
//! Each row is skewed against the one before until no dependence points left. The tiles on an antidiagonal are then
//! independent and go to the threads. Where a cell waits long for its left neighbour, a tile takes turns among a few
//! rows, so that the processor works on several chains at once. On a GPU a block takes a tile, and each of its threads a
//! row. Each cell is computed from the same values as in order.

use std::iter::once;

use aptc_runtime::parallel::WORK_PER_CHUNK;

use super::builder::Builder;
use crate::analysis::{Facts, FlowRewriter, Footprint, accumulations_in, as_combine, typical_work};
use crate::apt::visit::{Rewriter, Uses, assigned, each_stmt_mut};
use crate::apt::*;
use crate::passes::specialise::{self, Assume, may_fail_in_several_places};
use crate::passes::{IN_ORDER, Unit, fallback};
use crate::source::Span;

const STEEPEST_SKEW: i128 = 16;
const MOST_PAIRS: usize = 1024;
/// No more rows than a set of the first-level cache has ways.
const INTERLEAVED_ROWS: i64 = 8;
const TILE_ROWS: i64 = 64;
const NARROWEST_TILE: i64 = 128;
/// A wide table is cut into so many columns of tiles, since the prefetcher needs long rows.
const TILES_ACROSS: i64 = 16;
/// Below this, in operations, threads lose more at the barriers and in moving rows between caches than they gain.
const LEAST_SHARED_WORK: i64 = 64 * WORK_PER_CHUNK;
const FEWEST_POINTS: i64 = 256;
const SHORT_LOOP: i64 = 64;

struct Skewer<'a, 'u> {
    unit: &'a mut Unit<'u>,
    facts: Facts,
    in_parallel_nest: bool,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    Skewer { unit, facts: Facts::unguarded(), in_parallel_nest: false }.block(body);
}

impl FlowRewriter for Skewer<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Skewer<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            match self.wavefront(&stmt) {
                Some(replacement) => {
                    self.facts.skip(&stmt);
                    block.extend(replacement);
                }
                None => {
                    self.stmt(&mut stmt);
                    block.push(stmt);
                }
            }
        }
    }

    fn stmt(&mut self, stmt: &mut Stmt) {
        let is_in_order = |stmt: &Stmt| stmt.as_nest().is_some_and(|nest| !nest.is_parallel());
        let is_left_alone = match &stmt.kind {
            StmtKind::Nest(nest) => nest.plan.is_some() || is_rare(nest) || !stmt.any(&is_in_order),
            kind => matches!(kind, StmtKind::Sweep(_)),
        };
        let outer = self.in_parallel_nest;
        self.in_parallel_nest |= stmt.as_nest().is_some_and(Nest::is_parallel);
        if is_left_alone {
            self.facts.skip(stmt)
        } else {
            self.flow_stmt(stmt)
        }
        self.in_parallel_nest = outer;
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

fn is_rare(nest: &Nest) -> bool {
    matches!(nest.order, Order::Sequential(_)) && nest.origins.is_empty()
}

/// A pattern or two loops as one nest, whose last two axes are the rows and the columns.
struct Table {
    nest: Nest,
    /// Where the loops stand.
    spans: Vec<Span>,
    /// Statements have moved into the inner loop, so it stands for the original only if it has an iteration.
    needs_iteration: bool,
    /// Whether the first fault has to be the one that is reported.
    orders_faults: bool,
}

impl Table {
    fn of(stmt: &Stmt, data: &DataTable) -> Option<Self> {
        let outer = stmt.as_nest().filter(|nest| !nest.is_parallel() && nest.plan.is_none() && !is_rare(nest))?;
        if outer.axes.len() > 1 {
            let spans = outer.origins.iter().map(|origin| origin.span).collect();
            return Some(Self { nest: outer.clone(), spans, needs_iteration: false, orders_faults: false });
        }
        let position = outer.body.iter().position(|own| own.any(&Stmt::repeats))?;
        let (before, [row, after @ ..]) = outer.body.split_at(position) else { return None };
        let inner = row.as_nest().filter(|inner| inner.order == Order::Loop)?;
        let (column, inside, changed) = (&inner.axes[0], Uses::of_iteration(outer), assigned(&outer.body));
        let only_at = |value: Expr, block: Block| {
            Stmt::branch(data.load(column.index, row.span).binary(BinaryOp::Eq, value), block, Vec::new())
        };
        let mut body = Vec::new();
        for stmt in before {
            body.push(match &stmt.kind {
                StmtKind::Declare { data, init: Init::Scalar(value) }
                    if !changed.contains(data) && !value.reads(&|own| changed.contains(&own)) =>
                {
                    stmt.clone()
                }
                _ if stmt.declared().is_some() => return None,
                _ => only_at(column.start.clone(), vec![stmt.clone()]),
            });
        }
        body.extend(inner.body.iter().cloned());
        body.extend((!after.is_empty()).then(|| only_at(column.end.clone() - 1, after.to_vec())));
        let is_idle = |own: &Stmt| own.declared().is_some() && !visit::can_fault(own);
        let origins = vec![Origin { name: "for".to_owned(), kind: FunctionKind::Map, span: stmt.span }];
        let origins = if outer.origins.is_empty() { origins } else { outer.origins.clone() };
        (inside.is_invariant(&column.start) && inside.is_invariant(&column.end)).then(|| Self {
            nest: Nest::new(
                vec![outer.axes[0].clone(), column.clone()],
                body,
                Order::Sequential(Obstacle::Fold),
                origins,
            ),
            spans: vec![stmt.span, row.span],
            needs_iteration: !after.is_empty() || !before.iter().all(is_idle),
            orders_faults: outer.order == Order::Loop && !(outer.is_range && inner.is_range),
        })
    }
}

/// What the dependences of a table allow.
struct Skew {
    /// How many columns each row lags behind the one before. A power of two, or 0.
    columns: i64,
    interleaves: bool,
}

/// `None` unless cells depend both on their own row and on others, at distances that a skew can straighten.
fn skew(nest: &Nest, always_interleaves: bool, data: &DataTable) -> Option<Skew> {
    let footprint = Footprint::of(nest);
    let (mut backward, mut crosses_rows, mut follows_row, mut is_slow) = (Vec::new(), false, false, always_interleaves);
    for array in footprint.arrays() {
        let writes = footprint.to(array).filter(|own| own.writes());
        if writes.clone().count() * footprint.to(array).count() > MOST_PAIRS {
            return None;
        }
        for (write, other) in writes.flat_map(|write| footprint.to(array).map(move |other| (write, other))) {
            let Some(&[[up, down], [left, right]]) = footprint.distances(once(write), once(other)).as_deref() else {
                continue;
            };
            // From the earlier row of the two: the fewest rows down, and the most columns back.
            backward.extend((down > 0).then_some((up.max(1), -left)));
            backward.extend((up < 0).then_some(((-down).max(1), right)));
            crosses_rows |= up < 0 || down > 0;
            if up <= 0 && down >= 0 && (left, right) != (0, 0) {
                follows_row = true;
                is_slow |= data[array].element.is_real();
            }
        }
    }
    // Rows that take turns are a further column apart, so that none waits for the turn just before it.
    let lag = |&(rows, columns): &(i128, i128)| (columns.max(-1) + i128::from(is_slow) + rows - 1).div_euclid(rows);
    let columns = backward.iter().map(lag).fold(i128::from(is_slow), i128::max);
    (crosses_rows && follows_row && columns <= STEEPEST_SKEW).then(|| Skew {
        columns: if columns == 0 { 0 } else { (columns as u64).next_power_of_two() as i64 },
        interleaves: is_slow,
    })
}

/// Makes `Combine`s of the updates of variables. Gives whether they are then the same in any order.
fn combine_variables(nest: &mut Nest, data: &DataTable) -> bool {
    let variables: Vec<_> = Uses::of(&nest.body).written.into_iter().filter(|&own| !data[own].is_array()).collect();
    each_stmt_mut(&mut nest.body, &mut |stmt| {
        if let Some(combine) = as_combine(stmt).filter(|own| variables.contains(&own.places[0].data)) {
            stmt.kind = StmtKind::Combine(combine);
        }
    });
    let found = accumulations_in(&nest.body, &nest.indices(), data);
    let is_exact = |own: &crate::analysis::Accumulation| {
        own.is_in_variables() && !own.is_read && own.combiner.as_operation().is_some() && !own.combiner.is_real_sum()
    };
    found.len() == variables.len() && found.iter().all(is_exact)
}

impl Skewer<'_, '_> {
    fn wavefront(&mut self, stmt: &Stmt) -> Option<Block> {
        let (Table { mut nest, spans, needs_iteration, orders_faults }, span) =
            (Table::of(stmt, self.unit.data)?, stmt.span);
        let is_long = |own: &Stmt| {
            own.repeats() && own.as_nest().and_then(|own| own.points().as_integer()).is_none_or(|own| own > SHORT_LOOP)
        };
        let inside = Uses::of_iteration(&nest);
        if nest.body.iter().any(|own| own.jumps_out() || own.any(&is_long) || own.calls())
            || self.unit.effects.is_visible(stmt)
            || self.unit.is_for_gpu()
                && (self.in_parallel_nest || inside.declared.iter().any(|&own| self.unit.data[own].is_array()))
            || !nest.axes.iter().all(|axis| inside.has_fixed_bounds(axis))
            || !combine_variables(&mut nest, self.unit.data)
        {
            return None;
        }
        let mut condition = if needs_iteration { nest.runs() } else { Expr::boolean(true, span) };
        let assume = if orders_faults { Assume::AllChecks } else { Assume::CertainChecks };
        if visit::can_fault(stmt)
            && let Some(special) = specialise::without_checks(&nest, assume, &mut self.facts, span)
        {
            (nest, condition) = (special.nest, condition.and(special.condition));
        }
        // The tiles are counted in `Long`s.
        for axis in &nest.axes {
            for (bound, op, limit) in [(&axis.start, BinaryOp::Gt, -1 << 57), (&axis.end, BinaryOp::Lt, 1 << 57)] {
                let (low, high) = self.facts.range(bound);
                if low <= -1 << 57 || high >= 1 << 57 {
                    let is_small = bound.clone().binary(op, bound.like(limit));
                    condition = condition.and(is_small.and(nest.runs()));
                }
            }
        }
        let planes: Vec<_> = nest.axes.drain(..nest.axes.len() - 2).collect();
        let (skew, points) = (skew(&nest, self.unit.is_for_gpu(), self.unit.data)?, nest.points().as_integer());
        let least_shared = if self.unit.is_for_gpu() { 0 } else { LEAST_SHARED_WORK / typical_work(&nest) };
        let least_shared =
            (!self.in_parallel_nest && points.is_none_or(|own| own >= least_shared)).then_some(least_shared);
        if orders_faults && may_fail_in_several_places(&nest.body, self.unit.effects)
            || points.is_some_and(|points| points < FEWEST_POINTS)
            || least_shared.is_none() && !skew.interleaves
        {
            return None;
        }
        let gpu_tile = self.unit.is_for_gpu().then(super::gpu::wavefront_tile);
        let steps = match gpu_tile {
            Some(tile) => [Some(format!("a block takes a tile of {}, and a thread a row", show_size(&tile))), None],
            None => [
                least_shared.map(|points| format!("from {points} points on, its tiles go to all threads")),
                skew.interleaves.then(|| format!("{INTERLEAVED_ROWS} rows take turns")),
            ],
        };
        let remark = format!("runs as a wavefront: {}", steps.into_iter().flatten().collect::<Vec<_>>().join("; "));
        spans.into_iter().for_each(|span| self.unit.reword(span, IN_ORDER, "the loop is not parallel, because "));
        self.unit.remark(&nest, remark);
        let tiled = Tiler { builder: Builder { data: self.unit.data, span }, skew, gpu_tile }.waves(nest, least_shared);
        let around = |body, axis| vec![Stmt::nest(Nest::new(vec![axis], body, Order::Loop, Vec::new()), span)];
        let tiled = planes.into_iter().rev().fold(tiled, around);
        Some(match condition.as_const() {
            Some(1) => tiled,
            _ => vec![Stmt::branch(condition, tiled, fallback(stmt.as_nest()?, span, self.unit.data))],
        })
    }
}

/// Rows count from the first, and columns from the first of the first row, with the skew added.
struct Tiler<'a> {
    builder: Builder<'a>,
    skew: Skew,
    /// On a GPU, the rows and columns of a tile.
    gpu_tile: Option<[i64; 2]>,
}

impl Tiler<'_> {
    /// With fewer points than `least_shared`, or without it, all is one tile.
    fn waves(&mut self, nest: Nest, least_shared: Option<i64>) -> Block {
        let (mut out, zero, origins) = (Vec::new(), Expr::long(0, self.builder.span), nest.origins.clone());
        let [rows, columns] =
            [0, 1].map(|axis| self.builder.data.bind("extent", nest.axes[axis].width().at_least(0), &mut out));
        let skewed = columns.clone() + rows.clone() * self.skew.columns;
        let Some(least_shared) = least_shared else {
            out.extend(self.tile(nest, [zero.clone(), rows], [zero, skewed], &columns));
            return out;
        };
        let is_shared = if least_shared == 0 {
            Expr::boolean(true, zero.span)
        } else {
            nest.points().binary(BinaryOp::Ge, zero.like(least_shared))
        };
        let (gpu_tile, split) = (self.gpu_tile, self.gpu_tile.unwrap_or([TILE_ROWS, NARROWEST_TILE]));
        let mut size = |tile: Expr, all: &Expr| {
            let size =
                self.builder.data.bind("size", is_shared.clone().select(tile, all.clone().at_least(1)), &mut out);
            (size.clone(), self.builder.data.bind("tiles", (all.clone() + size.clone() - 1) / size, &mut out))
        };
        let (height, bands) = size(zero.like(split[0]), &rows);
        let (width, blocks) = size(
            if gpu_tile.is_some() { zero.like(split[1]) } else { (columns.clone() / TILES_ACROSS).at_least(split[1]) },
            &skewed,
        );
        let ((wave_index, wave), (band_index, band), mut body) =
            (self.builder.index("wave"), self.builder.index("band"), Vec::new());
        let top = self.builder.data.bind("top", band.clone() * height.clone(), &mut body);
        let bottom = self.builder.data.bind("bottom", (top.clone() + height.clone()).min(rows), &mut body);
        let left = self.builder.data.bind("left", (wave.clone() - band) * width.clone(), &mut body);
        let right = left.clone() + width.clone();
        // A band is this much further along in the skewed columns and the waves together than the one before.
        let pace = width.clone() + height.clone() * self.skew.columns;
        let passed = wave.clone() * width.clone() - columns.clone() - height * self.skew.columns;
        let start = (passed.at_least(0) / pace.clone()).max(wave.clone() - blocks.clone() + 1);
        let end = ((wave.clone() + 1) * width / pace + 1).min(wave + 1).min(bands.clone());
        body.extend(self.tile(nest, [top, bottom], [left, right], &columns));
        let unroll = vec![if self.skew.interleaves && gpu_tile.is_none() { INTERLEAVED_ROWS } else { 1 }, 1];
        let plan = Plan { split: split.to_vec(), skew: self.skew.columns, unroll, ..Plan::default() };
        let tiles = Nest::new(vec![Axis { index: band_index, start, end }], body, Order::Independent, origins);
        let tiles = Nest {
            plan: Some(plan),
            schedule: Schedule { threads: if gpu_tile.is_some() { Threads::One } else { Threads::ByPoint }, lanes: 0 },
            ..tiles
        };
        out.push(self.builder.counted(
            wave_index,
            [zero, bands + blocks - 1],
            vec![Stmt::nest(tiles, self.builder.span)],
        ));
        out
    }

    fn tile(&mut self, nest: Nest, [top, bottom]: [Expr; 2], [left, right]: [Expr; 2], columns: &Expr) -> Block {
        let (Nest { axes, mut body, .. }, skew) = (nest, self.skew.columns);
        let [(row_index, row), (column_index, column)] = [self.builder.index("row"), self.builder.index("column")];
        let indices = [row.clone(), column.clone() - row.clone() * skew].into_iter().zip(axes);
        body.splice(0..0, indices.map(|(offset, axis)| Stmt::declare(axis.index, axis.start + offset)));
        let along = |first: &Expr, last: &Expr| {
            [left.clone().max(first.clone() * skew), right.clone().min(columns.clone() + last.clone() * skew)]
        };
        if !self.skew.interleaves {
            return vec![self.builder.counted(
                row_index,
                [top, bottom],
                vec![self.builder.counted(column_index, along(&row, &row), body)],
            )];
        }
        let row_after = |column: Expr| column.binary(BinaryOp::Shr, row.like(skew.ilog2().into())) + 1;
        let rows = |first: &Expr, end: &Expr| {
            [first.clone().max(row_after(column.clone() - columns.clone())), end.clone().min(row_after(column.clone()))]
        };
        if self.gpu_tile.is_some() {
            let diagonal = self.builder.independent(row_index, rows(&top, &bottom), body);
            return vec![self.builder.counted(column_index, along(&top, &(bottom - 1)), vec![diagonal])];
        }
        let ((group_index, group), mut turns) = (self.builder.index("group"), Vec::new());
        let first = self.builder.data.bind("first", top.clone() + group * INTERLEAVED_ROWS, &mut turns);
        let end = self.builder.data.bind("end", (first.clone() + INTERLEAVED_ROWS).min(bottom.clone()), &mut turns);
        let in_turn = self.builder.counted(row_index, rows(&first, &end), body);
        turns.push(self.builder.counted(column_index, along(&first, &(end - 1)), vec![in_turn]));
        vec![self.builder.counted(group_index, [row.like(0), (bottom - top).pieces(INTERLEAVED_ROWS)], turns)]
    }
}
