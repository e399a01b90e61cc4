//! Joins patterns of different forms along their outer axes, such as a reduction of each row and a map over all cells
//! that uses it. A row then goes through all of them while it is in the cache, and temporaries shrink to a row.

use std::collections::BTreeSet;
use std::ops::Range;

use super::builder::{Builder, are_same_range, known_width};
use crate::analysis::{Facts, FlowRewriter, Footprint, accumulations, walks_columns};
use crate::apt::visit::{self, Access, Rewriter, Substitution, Touches, Uses};
use crate::apt::*;
use crate::passes::{self, Unit, forget_origins};

/// With fewer rows the threads would idle, and with shorter ones the lanes.
const FEWEST_ROWS: i64 = 16;
const FEWEST_ROWS_ON_GPU: i64 = 256;
const SHORTEST_ROW: i64 = 16;
/// Fewer cells stay in the cache anyway.
const FEWEST_CELLS: i64 = 1 << 15;
/// In nodes.
const LARGEST_GROUP: usize = 1500;

struct Fuser<'a, 'u> {
    unit: &'a mut Unit<'u>,
    /// They show that two patterns have the same rows.
    facts: Facts,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    Fuser { unit, facts: Facts::unguarded() }.block(body);
}

impl FlowRewriter for Fuser<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Fuser<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        let mut start = 0;
        while start < block.len() {
            let group = group(&block[start..], &mut self.facts, self.unit);
            let length = group.map_or(1, |(length, _)| length);
            for stmt in &mut block[start..start + length] {
                if stmt.is_parallel() { self.facts.skip(stmt) } else { self.flow_stmt(stmt) }
            }
            let end = start + length;
            start = group.and_then(|(_, depth)| replace(block, start..end, depth, self.unit)).unwrap_or(end);
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

/// Puts a choice between the fused and the plain version in the stead of a group, and gives the position after it.
fn replace(block: &mut Block, Range { start, end }: Range<usize>, depth: usize, unit: &mut Unit) -> Option<usize> {
    let (members, declarations): (Block, Block) =
        block[start..end].iter().cloned().partition(|stmt| stmt.as_nest().is_some());
    let (condition, touches) =
        (suits(&members, depth, if unit.is_for_gpu() { FEWEST_ROWS_ON_GPU } else { FEWEST_ROWS })?, Touches::of(block));
    // The arrays that only the members use are declared anew in each version.
    let own = Touches::of(&members);
    let is_temporary = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Declare { data, init: Init::Array { extents, fill } } => {
            // What the table has learnt of an extent holds wherever the array is.
            let known = unit.data.extents(&(*data).into(), stmt.span);
            let is_fixed = |value: &Expr| !value.can_fault() && (!value.reads(&|_| true) || known.contains(value));
            own.count(*data) > 0
                && own.count(*data) == touches.count(*data)
                && extents.iter().chain(fill).all(is_fixed)
                && Uses::of(&members).written.contains(data)
        }
        _ => false,
    };
    let (temporaries, mut kept): (Block, Block) =
        block[..start].iter().cloned().chain(declarations).partition(is_temporary);
    let span = members[0].span;
    let mut fused = fuse(&members, depth, &temporaries, &mut Builder { data: unit.data, span });
    // The patterns over one row may now have one domain.
    for row in fused.blocks_mut() {
        passes::fuse::run(row, unit);
        passes::storage::contract(row, unit);
    }
    members.iter().filter_map(Stmt::as_nest).for_each(|nest| {
        unit.remark(nest, "fused row by row with its neighbours, where there are many long rows");
    });
    let mut plain = [temporaries, members].concat();
    forget_origins(&mut plain);
    kept.push(Stmt::branch(condition, vec![fused], plain));
    let next = kept.len();
    block.splice(..end, kept);
    Some(next)
}

fn has_loop(nest: &Nest) -> bool {
    nest.body.iter().any(|stmt| stmt.any(&Stmt::repeats))
}

/// How many of `stmts` can be joined, and along how many axes. Among them are declarations, which can come first.
fn group(stmts: &[Stmt], facts: &mut Facts, unit: &Unit) -> Option<(usize, usize)> {
    let as_member = |stmt: &Stmt| {
        let nest = stmt.as_nest().filter(|nest| nest.order == Order::Independent && nest.plan.is_none())?;
        let inside = Uses::of_iteration(nest);
        let is_fixed = |axis: &Axis| inside.has_fixed_bounds(axis);
        let is_tiled = |stmt: &Stmt| {
            stmt.as_nest().is_some_and(|inner| inner.plan.is_some() || walks_columns(nest, inner, unit.data))
        };
        // A team of threads takes a row, and would have to wait for a loop in order.
        let is_in_order =
            |stmt: &Stmt| stmt.repeats() && stmt.as_nest().is_none_or(|inner| inner.order != Order::Independent);
        let suits_gpu =
            || nest.schedule.threads == Threads::ByWork && !nest.body.iter().any(|stmt| stmt.any(&is_in_order));
        let fits = nest.axes.iter().all(is_fixed)
            && (!unit.is_for_gpu() || suits_gpu())
            && (nest.axes.len() > 1 || has_loop(nest))
            && !nest.body.iter().any(|stmt| stmt.any(&is_tiled))
            && unit.effects.is_pure(stmt)
            && !stmt.calls()
            && accumulations(nest, unit.data).is_empty();
        fits.then(|| (nest.clone(), Footprint::of(nest)))
    };
    stmts.iter().skip(1).take(16).find(|stmt| stmt.as_nest().is_some())?;
    let mut members = vec![as_member(&stmts[0])?];
    let (mut length, mut depth, mut size) = (1, members[0].0.axes.len(), visit::size(&members[0].0.body));
    for (position, stmt) in stmts.iter().enumerate().skip(1) {
        let written: BTreeSet<_> = members.iter().flat_map(|(_, own)| &own.uses.written).copied().collect();
        if matches!(stmt.kind, StmtKind::Declare { init: Init::Scalar(_) | Init::Array { .. }, .. })
            && Uses::of_stmt(stmt).read.is_disjoint(&written)
        {
            continue;
        }
        let Some(next) = as_member(stmt) else { break };
        let all = || members.iter().chain([&next]);
        let common =
            members[0].0.axes.iter().zip(&next.0.axes).take(depth).take_while(|(a, b)| are_same_range(a, b, facts));
        let changed: Vec<_> = written.iter().chain(&next.1.uses.written).copied().collect();
        let is_by_rows = |depth: usize| {
            all().all(|(_, own)| {
                changed.iter().flat_map(|&array| own.to(array)).all(|cell| cell.offsets(depth) == Some(vec![0; depth]))
            })
        };
        let has_rows = |depth: usize| all().any(|(nest, _)| nest.axes.len() > depth);
        let shares = next.1.arrays().any(|array| members.iter().any(|(_, own)| own.to(array).next().is_some()));
        size += visit::size(&next.0.body);
        let Some(joint) = (1..=common.count()).rev().find(|&depth| is_by_rows(depth) && has_rows(depth)) else { break };
        if !shares || size > LARGEST_GROUP {
            break;
        }
        (length, depth) = (position + 1, joint);
        members.push(next);
    }
    // Stencils of one rank are better off in a pipeline.
    (members.len() > 1 && members.iter().any(|(nest, _)| has_loop(nest))).then_some((length, depth))
}

/// Whether the sizes suit fusion. `None` if they are known not to.
fn suits(members: &[Stmt], depth: usize, fewest_rows: i64) -> Option<Expr> {
    let nests = || members.iter().filter_map(Stmt::as_nest);
    let points = |axes: &[Axis]| Nest::new(axes.to_vec(), Vec::new(), Order::Independent, Vec::new()).points();
    let rows = points(&nests().next()?.axes[..depth]);
    let lengths =
        nests().map(|nest| &nest.axes[depth..]).filter(|rest| !rest.iter().all(|axis| known_width(axis) == Some(1)));
    let length = lengths.map(points).reduce(Expr::max)?;
    let at_least = |count: Expr, least| count.clone().binary(BinaryOp::Ge, count.like(least));
    let cells = rows.clone().at_most(FEWEST_CELLS) * length.clone().at_most(FEWEST_CELLS);
    let tests = [at_least(rows, fewest_rows), at_least(length, SHORTEST_ROW), at_least(cells, FEWEST_CELLS)];
    tests.iter().all(|test| test.as_const() != Some(0)).then(|| tests.into_iter().reduce(Expr::and))?
}

fn fuse(members: &[Stmt], depth: usize, temporaries: &[Stmt], builder: &mut Builder) -> Stmt {
    let nests = || members.iter().filter_map(Stmt::as_nest);
    let axes = nests().next().expect("a group has members").axes[..depth].to_vec();
    let (mut body, mut rows) = (Vec::new(), ToRows { depth, rows: Vec::new() });
    for stmt in temporaries {
        let StmtKind::Declare { data, init: Init::Array { extents, fill } } = &stmt.kind else { continue };
        let (name, element) = (builder.data[*data].name.clone(), builder.data[*data].element);
        let row = match &extents[depth..] {
            [] => builder.data.variable(
                &name,
                fill.clone().unwrap_or(Expr::constant(element, 0, builder.span)),
                &mut body,
            ),
            extents => {
                let row = builder.array(&name, element, extents.to_vec(), &mut body);
                if let Some(fill) = fill {
                    let store = |_: &DataTable, cell| Stmt::assign(row.clone().at(cell), fill.clone());
                    body.push(Stmt::nest(
                        builder.data.each_cell(&row, Order::Independent, builder.span, store),
                        builder.span,
                    ));
                }
                row.data
            }
        };
        rows.rows.push((*data, row, extents.clone()));
    }
    for (nest, stmt) in nests().zip(members) {
        let outer = nest.axes.iter().zip(&axes).map(|(own, joint)| (own.index, builder.load(joint.index)));
        let (units, rest): (Vec<_>, Vec<_>) =
            nest.axes[depth..].iter().cloned().partition(|axis| known_width(axis) == Some(1));
        let values = outer.chain(units.into_iter().map(|axis| (axis.index, axis.start))).collect();
        let own = match rest.is_empty() {
            true => nest.body.clone(),
            false => vec![Stmt::nest(Nest::new(rest, nest.body.clone(), Order::Independent, Vec::new()), stmt.span)],
        };
        body.extend(Substitution { values, ..Substitution::default() }.copy_of(&own));
    }
    rows.block(&mut body);
    let origins = nests().flat_map(|nest| nest.origins.clone()).collect();
    let schedule = nests().next().expect("a group has members").schedule;
    builder.renewed(Stmt::nest(Nest { schedule, ..Nest::new(axes, body, Order::Independent, origins) }, builder.span))
}

/// Sends the accesses to temporaries to the rows that stand for them.
struct ToRows {
    depth: usize,
    /// The array, its row, and the extents of the array.
    rows: Vec<(DataId, DataId, Vec<Expr>)>,
}

impl Rewriter for ToRows {
    fn expr(&mut self, expr: &mut Expr) {
        if let ExprKind::Extent(array, dimension) = expr.kind
            && let Some((.., extents)) = self.rows.iter().find(|(own, ..)| *own == array)
        {
            *expr = extents[dimension].clone();
        }
        self.walk_expr(expr);
    }

    fn place(&mut self, place: &mut Place, access: Access) {
        self.walk_place(place, access);
        if let Some(&(_, row, _)) = self.rows.iter().find(|(own, ..)| *own == place.data) {
            *place = Place { data: row, subscripts: place.subscripts.split_off(self.depth) };
        }
    }
}
