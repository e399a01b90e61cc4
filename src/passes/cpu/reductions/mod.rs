//! Tiles the loops inside a pattern together with its last axis, where one iteration after another would use the
//! caches badly: loops down columns then go along rows, and long loops over the same data share each piece of it.

mod chunks;
mod tiles;

use crate::analysis::{
    Facts, FlowRewriter, Stride, Strides, accumulations, accumulations_in, cell_accesses, walks_columns,
};
use crate::apt::visit::{self, Rewriter, Substitution, Uses};
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::builder::{Builder, Range, known_width};

/// So many rows go into a vector of sums before it is stored again. The prefetcher follows as many streams.
const ROWS: i64 = 8;
/// So many terms stay in the first-level cache.
const TERMS: i64 = 1024;
/// Shorter loops stay in the cache as they are.
const SHORTEST_COLUMN: i64 = 32;
const SHORTEST_STREAM: i64 = 1 << 15;
/// In nodes.
const LARGEST_BODY: usize = 1500;

#[derive(Clone, Copy, PartialEq)]
enum Walk {
    /// Each round goes to another row, in which neighbouring iterations have neighbouring cells.
    Columns,
    /// All iterations read the same cells.
    Stream,
}

struct Tiler<'a, 'u> {
    unit: &'a mut Unit<'u>,
    /// They show that two patterns have the same rows.
    facts: Facts,
    /// The threads are taken by a nest further out.
    is_nested: bool,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    Tiler { unit, facts: Facts::unguarded(), is_nested: false }.block(body);
}

impl FlowRewriter for Tiler<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Tiler<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        let mut rest: Block = std::mem::take(block).into_iter().rev().collect();
        while let Some(mut stmt) = rest.pop() {
            let walks = stmt.as_nest().map_or(Vec::new(), |nest| walks(nest, &stmt, self.unit));
            let Some(nest) = stmt.as_nest().filter(|_| walks.iter().any(Option::is_some)) else {
                self.stmt(&mut stmt);
                block.push(stmt);
                continue;
            };
            let text = match walks.contains(&Some(Walk::Columns)) {
                true => "its loop down the columns is tiled, so that it goes along the rows",
                false => "its loop is tiled, so that its iterations share what they read",
            };
            let Self { unit, facts, is_nested } = self;
            unit.remark(nest, if *is_nested { text.to_owned() } else { format!("{text}, on all threads") });
            let added = block.len().saturating_sub(1);
            if *is_nested || chunks::split(nest, stmt.span, &walks, [block, &mut rest], facts, unit).is_none() {
                block.extend(tiles::tile(nest, &walks, !*is_nested, &mut Builder { data: unit.data, span: stmt.span }));
            }
            block[added..].iter().filter(|own| own.as_nest().is_some()).for_each(|own| facts.skip(own));
        }
    }

    fn stmt(&mut self, stmt: &mut Stmt) {
        let has_loops = || stmt.blocks().into_iter().flatten().any(|own| own.any(&Stmt::repeats));
        if stmt.is_tiled() || stmt.repeats() && !has_loops() {
            return self.facts.skip(stmt);
        }
        let was_nested = self.is_nested;
        self.is_nested |= stmt.as_nest().is_some_and(Nest::is_parallel);
        self.flow_stmt(stmt);
        self.is_nested = was_nested;
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

/// For each statement in the body, how it would gain from tiles.
fn walks(nest: &Nest, stmt: &Stmt, unit: &Unit) -> Vec<Option<Walk>> {
    let (data, last) = (&*unit.data, &nest.axes[nest.axes.len() - 1]);
    if nest.order != Order::Independent || nest.plan.is_some() || !nest.body.iter().any(Stmt::repeats) {
        return Vec::new();
    }
    let inside = Uses::of_iteration(nest);
    let is_fixed = |axis: &Axis| inside.has_fixed_bounds(axis);
    let has_array = |stmt: &Stmt| stmt.declared().is_some_and(|own| data[own].is_array());
    if visit::size(&nest.body) > LARGEST_BODY
        || known_width(last).is_some_and(|width| width < ROWS)
        || !nest.axes.iter().all(is_fixed)
        || nest.body.iter().any(has_array)
        || stmt.calls()
        || unit.effects.failures(stmt).may_hang
        || !accumulations(nest, data).iter().all(|own| own.is_in_variables())
    {
        return Vec::new();
    }
    let walk = |stmt: &Stmt| {
        let inner = stmt.as_nest().filter(|own| is_fixed(&own.axes[0]) && !own.body.iter().any(Stmt::jumps_out))?;
        let is_long = |least| known_width(&inner.axes[0]).is_none_or(|width| width >= least);
        if inner.axes.len() > 1 || inner.body.iter().any(|stmt| stmt.any(&Stmt::repeats)) {
            return None;
        } else if walks_columns(nest, inner, data) {
            return is_long(SHORTEST_COLUMN).then_some(Walk::Columns);
        }
        let [across, down] = [last, &inner.axes[0]].map(|axis| Strides::along(axis.index, &nest.body, data));
        let mut streams = cell_accesses(&inner.body);
        streams.retain(|(place, _)| down.of(place) != Stride::Zero);
        let is_shared = !streams.is_empty() && streams.iter().all(|(place, _)| across.of(place) == Stride::Zero);
        (is_shared && inner.order == Order::Independent && is_long(SHORTEST_STREAM)).then_some(Walk::Stream)
    };
    nest.body.iter().map(walk).collect()
}

/// The variables that the loop `stmt` only adds `Float`s to, in any grouping.
fn float_sums(stmt: &Stmt, data: &DataTable) -> Vec<DataId> {
    let sums = accumulations_in(std::slice::from_ref(stmt), &[], data).into_iter();
    let sums = sums.filter(|own| own.is_in_variables() && !own.is_read && own.combiner.is_real_sum());
    sums.map(|own| own.data()).filter(|&own| data[own].element == Element::Float).collect()
}

/// The rounds `piece` of the loop `stmt`, for variables that are kept in `cells` before and after. A sum of `Float`s
/// has a `Double` there, to which the piece adds its total.
fn piece_of(stmt: &Stmt, walk: Walk, [start, end]: Range, cells: &[(DataId, Place)], builder: &mut Builder) -> Block {
    let (mut piece, sums, written) = (stmt.clone(), float_sums(stmt, builder.data), Uses::of_stmt(stmt).written);
    let StmtKind::Nest(nest) = &mut piece.kind else { unreachable!("`walks` has found the loop") };
    (nest.axes[0].start, nest.axes[0].end) = (start, end);
    if walk == Walk::Columns {
        (nest.order, nest.origins) = (Order::Loop, Vec::new());
        visit::replace_stmts(&mut nest.body, &mut |stmt, out| match stmt.kind {
            StmtKind::Combine(own) if cells.iter().any(|(variable, _)| *variable == own.places[0].data) => {
                own.append_assignments(builder.data, out)
            }
            _ => out.push(stmt),
        });
    }
    let (mut before, mut after, mut renaming) = (Vec::new(), Vec::new(), Substitution::default());
    for (variable, cell) in cells {
        let (kept, element) = (builder.load(cell.clone()), builder.data[*variable].element);
        let (own, is_sum) = (builder.data.duplicate(*variable), sums.contains(variable));
        let zero = Expr::constant(element, value::neutral(BinaryOp::Add, element), builder.span);
        before.push(Stmt::declare(own, if is_sum { zero } else { kept.clone().cast(element) }));
        let result = builder.load(own).cast(kept.ty);
        after.extend(
            written.contains(variable).then(|| Stmt::assign(cell.clone(), if is_sum { kept + result } else { result })),
        );
        renaming.places.insert(*variable, own.into());
    }
    renaming.stmt(&mut piece);
    [before, vec![piece], after].concat()
}
