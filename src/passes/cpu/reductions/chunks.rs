//! A reduction down the columns of one matrix is split into chunks of rows, so that each thread reads whole rows. The
//! chunks depend only on the sizes. A neighbouring pattern over the same rows joins them, and finds them in the cache.

use super::*;
use crate::analysis::Footprint;
use crate::passes::builder::{are_same_range, ceiling, range_of};
use crate::source::Span;

const MOST_CHUNKS: i64 = 64;
/// A chunk has at least this many rows and cells, beside the one row that it has to clear and merge.
const ROWS_PER_CHUNK: i64 = 64;
const CELLS_PER_CHUNK: i64 = 1 << 15;
const WIDEST_TILE: i64 = 4096;
/// Rows that a second pattern reads should not leave the cache in between.
const SHARED_ROWS: i64 = 4;

/// Appends `nest` to `before` in chunks, if it can. `after` holds the statements that follow, last first.
pub fn split(
    nest: &Nest,
    span: Span,
    walks: &[Option<Walk>],
    [before, after]: [&mut Block; 2],
    facts: &mut Facts,
    unit: &mut Unit,
) -> Option<()> {
    let position = walks.iter().position(Option::is_some).filter(|&own| walks[own] == Some(Walk::Columns))?;
    let (names, stmt, rest) = (&nest.body[..position], &nest.body[position], &nest.body[position + 1..]);
    let (inner, uses) = (stmt.as_nest().filter(|inner| inner.order == Order::Independent)?, Uses::of_stmt(stmt));
    let (column, units) = nest.axes.split_last()?;
    let (sums, declared) = (accumulations(inner, unit.data), Uses::of(names).declared);
    let variables: Vec<_> = sums.iter().flat_map(|own| &own.targets).map(|own| own.data).collect();
    if units.iter().any(|axis| known_width(axis) != Some(1))
        || walks.iter().flatten().count() > 1
        || !names.iter().all(|stmt| matches!(stmt.kind, StmtKind::Declare { .. }))
        || !uses.written.iter().all(|own| variables.contains(own) && declared.contains(own))
    {
        return None;
    }
    let companion = take_companion(nest, inner, [before, after], facts, unit);
    let builder = &mut Builder { data: unit.data, span };
    let (rows, columns, mut out) = (range_of(&inner.axes[0]), range_of(column), Vec::new());
    out.extend(units.iter().map(|axis| Stmt::declare(axis.index, axis.start.clone())));
    let height = builder.bind("height", inner.axes[0].width().at_least(1), &mut out);
    let width = builder.bind("width", column.width().at_least(0), &mut out);
    let affordable = height.clone().at_most(1 << 30) * width.clone().at_most(1 << 30) / CELLS_PER_CHUNK;
    let wanted = affordable.min(height.clone() / ROWS_PER_CHUNK).at_most(MOST_CHUNKS).at_least(1);
    let size = builder.bind("size", ceiling(height, wanted).pieces(ROWS) * ROWS, &mut out);
    let mut body = Vec::new();
    let (chunks, chunk) = builder.pieces("chunk", &rows, size, &mut body);
    let mut axes = vec![chunks.clone()];
    let tile = match companion {
        Some(_) => columns.clone(),
        None => {
            let (tiles, tile) = builder.pieces("tile", &columns, builder.long(WIDEST_TILE), &mut body);
            axes.push(tiles);
            tile
        }
    };

    let (wide, count) =
        (float_sums(stmt, builder.data), builder.bind("chunks", chunks.end.clone().at_least(0), &mut out));
    let offset = builder.load(column.index) - column.start.clone();
    let partials = variables.iter().map(|variable| {
        let element = if wide.contains(variable) { Element::Double } else { builder.data[*variable].element };
        // A cache line between the rows keeps threads from sharing one.
        builder.array("partials", element, vec![count.clone(), width.clone().pieces(16) * 16 + 16], &mut out)
    });
    let partials: Vec<_> = partials.collect();
    let cells = |chunk: Expr| {
        partials.iter().map(|own| own.clone().at([chunk.clone(), offset.clone()])).collect::<Vec<_>>().into_iter()
    };
    let own: Vec<_> = variables.iter().copied().zip(cells(builder.load(chunks.index))).collect();
    let neutral = sums.iter().flat_map(|own| own.combiner.neutral(span));
    let clear = own
        .iter()
        .zip(neutral)
        .map(|((_, cell), neutral)| Stmt::assign(cell.clone(), neutral.cast(builder.data[cell.data].element)));
    body.push(builder.renewed(builder.independent(column.index, tile.clone(), clear.collect())));
    let step = builder.long(if companion.is_some() { SHARED_ROWS } else { ROWS });
    let pieces = builder.each_piece("piece", &chunk, step, |builder, _, piece, out| {
        let shared = companion.clone().map(|(mut other, is_first)| {
            [other.axes[0].start, other.axes[0].end] = piece.clone();
            (Stmt::nest(other, span), is_first)
        });
        let sums = [names, &piece_of(stmt, Walk::Columns, piece, &own, builder)].concat();
        out.push(builder.renewed(builder.independent(column.index, tile, sums)));
        shared
            .into_iter()
            .for_each(|(other, is_first)| out.insert(if is_first { out.len() - 1 } else { out.len() }, other));
    });
    body.push(pieces);
    let origins = nest.origins.iter().chain(companion.iter().flat_map(|(other, _)| &other.origins)).cloned().collect();
    out.push(builder.tasks(axes, body, origins, Plan { split: vec![ROWS, WIDEST_TILE], ..Plan::default() }, true));

    let ((index, number), mut merges) = (builder.index("chunk"), Vec::new());
    let mut totals = Vec::from_iter(cells(number).map(|cell| builder.load(cell))).into_iter();
    for sum in &sums {
        let values = sum.combiner.elements().zip(&mut totals).map(|(element, total)| total.cast(element)).collect();
        sum.add(values).append_assignments(builder.data, &mut merges);
    }
    let merge = builder.counted(index, [builder.long(0), count], merges);
    let body = [names, &[merge], rest].concat();
    out.push(Stmt::nest(Nest::new(vec![column.clone()], body, Order::Independent, Vec::new()), span));
    before.append(&mut out);
    Some(())
}

/// Removes a neighbouring pattern whose first axis is that of `inner`, and that goes along the same rows. Gives with it
/// whether it came first.
fn take_companion(
    nest: &Nest,
    inner: &Nest,
    [before, after]: [&mut Block; 2],
    facts: &mut Facts,
    unit: &mut Unit,
) -> Option<(Nest, bool)> {
    let whole = Stmt::nest(nest.clone(), Span::default());
    let (own, data) = (Uses::of_stmt(&whole), &*unit.data);
    let is_row = |place: &Place, nest: &Nest| place.subscripts[0].as_variable() == Some(nest.axes[0].index);
    let matrices: Vec<_> = cell_accesses(&inner.body)
        .into_iter()
        .filter(|(place, _)| place.subscripts.len() > 1 && is_row(place, inner))
        .collect();
    // It moves past declarations, or they past it.
    let is_declaration =
        |stmt: &Stmt| matches!(stmt.kind, StmtKind::Declare { init: Init::Array { .. } | Init::Scalar(_), .. });
    let mut fits = |stmts: &Block, is_first: bool| {
        let position = stmts.iter().rposition(|stmt| !is_declaration(stmt))?;
        let other =
            stmts[position].as_nest().filter(|other| other.order == Order::Independent && other.plan.is_none())?;
        let uses = Uses::of_stmt(&stmts[position]);
        let shares = |(place, _): &(Place, _)| {
            is_row(place, other) && matrices.iter().any(|(matrix, _)| matrix.data == place.data)
        };
        let is_by_rows = |nest: &Nest, array: DataId| {
            let footprint = Footprint::of(nest);
            footprint.to(array).all(|own| own.offsets(1) == Some(vec![0]))
        };
        let outside_loop =
            Uses::of(&Vec::from_iter(nest.body.iter().filter(|stmt| stmt.as_nest() != Some(inner)).cloned()));
        let is_ready = |&array: &DataId| {
            !own.touches(array)
                || is_first && !outside_loop.touches(array) && is_by_rows(other, array) && is_by_rows(inner, array)
        };
        let is_fixed = |axis: &Axis| uses.has_fixed_bounds(axis);
        let is_apart = |between: &Stmt| {
            !Uses::of_stmt(between).read.iter().any(|read| uses.written.contains(read) || own.written.contains(read))
        };
        (are_same_range(&other.axes[0], &inner.axes[0], facts)
            && cell_accesses(&other.body).iter().any(shares)
            && other.axes.iter().all(is_fixed)
            && [&whole, &stmts[position]].into_iter().all(|stmt| unit.effects.is_pure(stmt) && !stmt.calls())
            && accumulations(other, data).is_empty()
            && walks(other, &stmts[position], unit).iter().all(Option::is_none)
            && uses.written.iter().all(is_ready)
            && (is_first || own.written.iter().all(|&array| !uses.touches(array)))
            && stmts[position + 1..].iter().all(is_apart))
        .then_some(position)
    };
    let (stmt, is_first) = match (fits(before, true), fits(after, false)) {
        (Some(position), _) => (before.remove(position), true),
        (_, Some(position)) => {
            before.extend(after.drain(position + 1..).rev());
            (after.pop()?, false)
        }
        _ => return None,
    };
    let StmtKind::Nest(other) = stmt.kind else { unreachable!("`fits` has found a nest") };
    unit.remark(&other, format!("fused by rows with {}, so that the matrix is read once", unit.cite(nest)));
    Some((*other, is_first))
}
