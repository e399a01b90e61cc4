//! Blocks [contractions](crate::passes::contractions) for the caches and the vector registers.
//!
//! The scheme is that of Goto and van de Geijn. Both operands are packed into panels that stay in the caches, and a
//! micro-kernel keeps a few rows by a few vectors of sums in registers. Each cell takes its terms in their order.

mod kernel;
mod packing;
mod tiles;

use crate::analysis::{Facts, FlowRewriter, accumulations};
use crate::apt::visit::{self, Rewriter};
use crate::apt::*;
use crate::passes::builder::Builder;
use crate::passes::contractions::{Contraction, Operands, Shape, has_loop};
use crate::passes::{Unit, fallback};

/// A contraction, and how it is to be blocked.
struct Product {
    shape: Shape,
    operands: Operands,
    blocking: super::planner::Blocking,
    /// Only the cells on and below the diagonal are summed.
    is_symmetric: bool,
}

struct Blocker<'a, 'u> {
    unit: &'a mut Unit<'u>,
    facts: Facts,
    /// The threads are taken by a nest further out.
    is_nested: bool,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    Blocker { unit, facts: Facts::unguarded(), is_nested: false }.block(body);
}

impl FlowRewriter for Blocker<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Blocker<'_, '_> {
    fn stmt(&mut self, stmt: &mut Stmt) {
        let has_loops = stmt.blocks().into_iter().flatten().any(has_loop);
        if stmt.is_tiled() || stmt.repeats() && !has_loops {
            return self.facts.skip(stmt);
        }
        match self.blocked(stmt) {
            Ok(blocked) => return *stmt = blocked,
            Err(reason) => stmt.as_nest().zip(reason).into_iter().for_each(|(nest, reason)| {
                self.unit.remark(nest, format!("not blocked like a matrix product, because {reason}"))
            }),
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

impl Blocker<'_, '_> {
    fn blocked(&mut self, stmt: &Stmt) -> Result<Stmt, Option<&'static str>> {
        let (nest, unit) = (stmt.as_nest().ok_or(None)?, &mut *self.unit);
        let Contraction { shape, operands } = Contraction::of(stmt, &mut self.facts, unit.data)?;
        let shared = accumulations(nest, unit.data);
        if !shared.iter().all(|own| own.is_in_variables()) {
            return Err(Some("its cells go into a histogram"));
        }
        // A task would write its mirror image into the rows of another rank.
        let is_symmetric =
            !unit.is_for_ranks() && shape.constraints().next().is_none() && operands.is_symmetric(unit.data);
        let elements = operands.sides.iter().flatten().map(|operand| operand.value.ty);
        let sums = operands.accumulators.iter().map(|own| unit.data[own.variable].element);
        let widest = elements.chain(sums).map(Element::size).max().unwrap_or(0);
        let blocking = super::planner::product(
            nest,
            widest,
            operands.accumulators.len(),
            operands.sides.each_ref().map(Vec::len),
            unit,
        );
        let product = Product { shape, operands, blocking, is_symmetric };

        let threads = match () {
            _ if self.is_nested => tiles::Sharing::None,
            _ if shared.is_empty() && unit.is_for_ranks() => tiles::Sharing::AmongRanks,
            _ if shared.is_empty() => tiles::Sharing::AmongThreads,
            _ => tiles::Sharing::Fixed,
        };
        let plain = fallback(nest, stmt.span, unit.data);
        let mut builder = Builder { data: unit.data, span: stmt.span };
        let blocked = product.blocked(nest.origins.clone(), threads, plain, &mut builder).ok_or(None)?;
        let (rows, lanes) = (product.blocking.height, product.blocking.lanes);
        let extent = match () {
            _ if product.is_symmetric => ", one half only since it is symmetric",
            _ if product.is_triangular() => ", without the blocks outside its bounds",
            _ => "",
        };
        let threads = if self.is_nested { "" } else { ", on all threads" };
        unit.remark(
            nest,
            format!("blocked like a matrix product, {rows} rows by {lanes} columns in registers{extent}{threads}"),
        );
        visit::each_stmt(&nest.body, &mut |inner| {
            inner.as_nest().inspect(|inner| unit.remark(inner, "a part of the blocked product around it"));
        });
        Ok(blocked)
    }
}

impl Product {
    fn is_triangular(&self) -> bool {
        self.is_symmetric || !self.shape.cell_constraints.is_empty() || !self.shape.term_constraints.is_empty()
    }
}
