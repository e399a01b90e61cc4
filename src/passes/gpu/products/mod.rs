//! [Contractions](crate::passes::contractions) by tiles. A block takes a tile of the result through all terms, a few
//! at a time in shared memory, and each of its threads keeps the sums of some cells in registers.

mod cells;
mod terms;

use super::builder::*;
use super::numbering::Numbering;
use super::planner::{self, PRODUCT_THREADS};
use crate::analysis::{Facts, FlowRewriter, accumulations};
use crate::apt::visit::{self, Rewriter, Substitution};
use crate::apt::*;
use crate::passes::builder::Range;
use crate::passes::contractions::{Constraint, Contraction, NARROWEST, Operands, Shape, has_loop, has_two_sides};
use crate::passes::specialise::{self, Assume};
use crate::passes::{Unit, fallback};

/// With fewer cells there are too few tiles to keep a GPU busy.
const FEWEST_CELLS: i64 = 1 << 10;
/// In the tile for narrow products.
const FEW_ROWS: i64 = 2 * PRODUCT_THREADS;

struct Tiler<'a, 'u> {
    unit: &'a mut Unit<'u>,
    facts: Facts,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    Tiler { unit, facts: Facts::unguarded() }.block(body);
}

impl FlowRewriter for Tiler<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Tiler<'_, '_> {
    fn stmt(&mut self, stmt: &mut Stmt) {
        let Some(nest) = stmt.as_nest().filter(|nest| is_marked(nest)) else {
            return if matches!(stmt.kind, StmtKind::Sweep(_)) { self.facts.skip(stmt) } else { self.flow_stmt(stmt) };
        };
        let mut builder =
            Builder { unit: self.unit, facts: &mut self.facts, span: stmt.span, origins: nest.origins.clone() };
        let tiled =
            if nest.plan.is_none() && nest.body.iter().any(has_loop) { builder.as_product(nest) } else { Err(None) };
        self.facts.skip(stmt);
        match tiled {
            Ok(tiled) => *stmt = only_if(Expr::boolean(true, stmt.span), tiled),
            Err(Some(reason)) => self.unit.remark(nest, format!("not blocked like a matrix product, because {reason}")),
            Err(None) => {}
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

/// A contraction, and one way to run it.
struct Product<'a> {
    shape: &'a Shape,
    operands: &'a Operands,
    plan: &'a Plan,
    /// The rows and the columns.
    sides: [Numbering; 2],
    terms: Numbering,
}

/// What a block works on.
struct Tile {
    /// The numbers of its first row and its first column.
    corner: [Expr; 2],
    /// For each accumulator, with a row for each thread.
    sums: Vec<Sums>,
}

struct Sums {
    running: Place,
    /// Of a sum of `Float`s, what the earlier terms have come to.
    totals: Option<Place>,
}

impl Product<'_> {
    fn axes(&self, side: usize) -> &[Axis] {
        [&self.operands.rows[..], std::slice::from_ref(&self.operands.column)][side]
    }

    /// Where in the tile a thread has its `cell`th row or column. Its neighbours in shared memory are one access.
    fn position(&self, side: usize, thread: Expr, cell: Expr) -> Expr {
        let widest = self.operands.sides[side].iter().map(|own| own.value.ty.size() as i64).max().unwrap_or(4);
        let run = (16 / widest).min(self.plan.unroll[side]);
        cell.clone() / run * (PRODUCT_THREADS * run) + thread * run + cell.clone().binary(BinaryOp::Rem, cell.like(run))
    }

    /// The greatest or least value of `constraint` in the tile, at the first term.
    fn extreme(&self, constraint: &Constraint, tile: &Tile, is_greatest: bool) -> Linear {
        let range = |side: usize| -> Range {
            let (axis, first) = (&self.axes(side)[0], self.axes(side)[0].start.clone() + tile.corner[side].clone());
            [first.clone(), (first + self.plan.split[side]).min(axis.end.clone())]
        };
        let (term, [rows, columns]) = (&self.shape.terms[0], [0, 1].map(range));
        let first = [term.start.clone(), term.start.clone() + 1];
        constraint.extreme(
            &[(self.axes(0)[0].index, &rows), (self.axes(1)[0].index, &columns), (term.index, &first)],
            is_greatest,
        )
    }
}

impl Builder<'_, '_> {
    fn as_product(&mut self, nest: &Nest) -> Result<Block, Option<&'static str>> {
        let (mut simpler, mut conditions, span) = (Stmt::nest(nest.clone(), self.span), Vec::new(), self.span);
        let checks_terms = nest.body.iter().any(|stmt| stmt.any(&|own| own.repeats() && visit::can_fault(own)));
        if let Some(special) =
            checks_terms.then(|| specialise::without_checks(nest, Assume::AllChecks, self.facts, span)).flatten()
        {
            (simpler, conditions) = (Stmt::nest(special.nest, span), vec![special.condition]);
        }
        let Contraction { shape, operands } = Contraction::of(&simpler, self.facts, self.unit.data)?;
        if shape.round.iter().any(visit::can_fault) {
            return Err(
                Some("its terms have checks that no test before it can stand for").filter(|_| has_two_sides(nest))
            );
        } else if !accumulations(nest, self.unit.data).is_empty() {
            return Err(Some("its cells go into a reduction or a histogram"));
        }
        let count = |axes: &[Axis]| Nest::new(axes.to_vec(), Vec::new(), Order::Loop, Vec::new()).points();
        let counts = [&operands.rows[..], std::slice::from_ref(&operands.column), &shape.terms].map(count);
        for count in &counts {
            conditions.extend([up_to(self.long(NARROWEST), count.clone()), below(count.clone(), self.long(1 << 30))]);
        }
        conditions.push(up_to(self.long(FEWEST_CELLS), count(&shape.cells)));
        conditions.extend(shape.conditions.iter().cloned());
        let condition = self.all(conditions);

        let is_long = counts[2].as_integer().is_none_or(|terms| terms > terms::FLOAT_TERMS);
        let bytes = |own: &crate::passes::contractions::Accumulator| self.unit.data[own.variable].element.size() as i64;
        let plan = |extents| {
            let operand_bytes =
                operands.sides.each_ref().map(|side| side.iter().map(|own| own.value.ty.size() as i64).sum());
            let sum_bytes = operands
                .accumulators
                .iter()
                .map(|own| bytes(own).max(4) << i64::from(own.is_float_sum && is_long))
                .sum();
            let result_bytes = operands.accumulators.iter().map(bytes).sum();
            planner::product(&planner::Product { extents, operand_bytes, sum_bytes, result_bytes }, &self.unit.gpu())
        };
        let plans = plan([0, 1].map(|side| counts[side].as_integer().unwrap_or(i64::MAX))).zip(plan([FEW_ROWS; 2]));
        let (large, small) = plans.filter(|_| condition.as_const() != Some(0)).ok_or(None)?;
        let wide = (0..2).filter(|&side| large.split[side] > FEW_ROWS);
        let fills_large = self.all(wide.map(|side| below(self.long(large.split[side] / 2), counts[side].clone())));
        let mut overwriter = nest.clone();
        self.find_overwritten(&mut overwriter);
        let tiled = |b: &mut Self, plan: &Plan| {
            let mut out = Vec::new();
            let sides = [&operands.rows[..], std::slice::from_ref(&operands.column)]
                .map(|axes| b.number(axes, &mut out).known_short());
            let terms = b.number(&shape.terms, &mut out).known_short();
            let launch =
                b.product(&Product { shape: &shape, operands: &operands, plan, sides, terms }, is_long, &mut out);
            [out, vec![overwriting(planned(launch, plan), &overwriter)]].concat()
        };
        visit::each_stmt(&nest.body, &mut |inner| {
            inner.as_nest().inspect(|inner| self.unit.remark(inner, "a part of the blocked product around it"));
        });
        let is_tiled = condition.as_const().is_some();
        let plain = if is_tiled { Vec::new() } else { fallback(nest, span, self.unit.data) };
        Ok(self.choose(
            condition,
            |b| b.choose_form(fills_large, |b| tiled(b, &large), |b| tiled(b, &small)),
            |_| plain,
        ))
    }

    fn product(&mut self, product: &Product, is_long: bool, out: &mut Block) -> Stmt {
        let (Plan { split, unroll, .. }, batches) = (product.plan, &product.operands.batches);
        self.remark(format!(
            "on the device like a matrix product, in tiles of {} through shared memory, each thread keeping {} sums in registers",
            show_size(&split[..2]),
            show_size(&unroll[..2]),
        ));
        let pieces = [0, 1].map(|side| product.sides[side].count.clone().pieces(split[side]));
        let tiles = self.number_box(batches.iter().map(Axis::width).chain(pieces).collect(), out);
        self.launch(tiles.count.clone(), THREADS, |b, number| {
            let mut body = Vec::new();
            let place = b.coordinates(&tiles, number, &mut body);
            body.extend(
                batches.iter().zip(&place).map(|(axis, at)| Stmt::declare(axis.index, axis.start.clone() + at.clone())),
            );
            let corner =
                [0, 1].map(|side| b.bind("corner", place[batches.len() + side].clone() * split[side], &mut body));
            let mut sums = Vec::new();
            for own in &product.operands.accumulators {
                let (element, extents) =
                    (b.unit.data[own.variable].element, [THREADS, unroll[0], unroll[1]].map(|own| b.long(own)));
                let mut declare = |name| b.array(name, element, extents.to_vec(), None, &mut body);
                sums.push(Sums {
                    running: declare("sums"),
                    totals: (own.is_float_sum && is_long).then(|| declare("totals")),
                });
            }
            let tile = Tile { corner, sums };
            let exchange = b.declare_exchange(product, &mut body);
            body.extend(b.start_cells(product, &tile, &exchange));
            b.add_terms(product, &tile, &mut body);
            [body, b.finish_cells(product, &tile, &exchange)].concat()
        })
    }

    /// What each thread does, given its number, and its place among the rows and the columns of threads.
    fn each_thread(&mut self, body: impl FnOnce(&mut Self, Expr, [Expr; 2]) -> Block) -> Stmt {
        self.among(Team::Thread, self.long(THREADS), |b, thread| {
            let (square, mut out) = (b.number_fixed(&[PRODUCT_THREADS; 2]), Vec::new());
            let place = b.coordinates(&square, thread.clone(), &mut out);
            [out, body(b, thread, [place[0].clone(), place[1].clone()])].concat()
        })
    }

    /// A copy of `block` in which the indices of `axes` are those of `point`.
    fn at_point(&mut self, block: &[Stmt], axes: impl IntoIterator<Item = DataId>, point: Vec<Expr>) -> Block {
        Substitution { values: axes.into_iter().zip(point).collect(), ..Substitution::renewing(self.unit.data) }
            .copy_of(block)
    }
}
