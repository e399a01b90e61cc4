//! A new array whose inside a stencil overwrites is filled only along its borders.

use crate::analysis::{Facts, FlowRewriter};
use crate::apt::visit::{Rewriter, Uses};
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::frame::Frame;
use crate::passes::storage::{Lifetime, lifetimes};

/// A smaller array is still in the cache when the stencil comes.
const FEWEST_BYTES: i64 = 1 << 18;

struct Filler<'a, 'u> {
    unit: &'a mut Unit<'u>,
    facts: Facts,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    Filler { unit, facts: Facts::unguarded() }.block(body);
}

impl FlowRewriter for Filler<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Filler<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        let (arrays, mut out) = (lifetimes(block), Vec::new());
        let mut positions = Vec::new();
        for (position, mut stmt) in std::mem::take(block).into_iter().enumerate() {
            for own in arrays.iter().filter(|own| own.users.first() == Some(&position)) {
                let Some(borders) = self.borders(own, &stmt) else { continue };
                let declaration: &mut Stmt = &mut out[positions[own.declared_at]];
                if let StmtKind::Declare { init: Init::Array { fill, .. }, .. } = &mut declaration.kind {
                    *fill = None;
                }
                out.extend(borders);
            }
            let is_parallel = matches!(stmt.kind, StmtKind::Sweep(_)) || stmt.as_nest().is_some_and(Nest::is_parallel);
            if is_parallel {
                self.facts.skip(&stmt)
            } else {
                self.flow_stmt(&mut stmt)
            }
            positions.push(out.len());
            out.push(stmt);
        }
        *block = out;
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

impl Filler<'_, '_> {
    /// The nests that fill what `stmt`, the first to use the array, leaves out.
    fn borders(&mut self, Lifetime { array, fill, .. }: &Lifetime, stmt: &Stmt) -> Option<Block> {
        let (data, span, uses) = (&mut *self.unit.data, stmt.span, Uses::of_stmt(stmt));
        let fill = fill.as_ref().filter(|fill| fill.ty != Element::String && !uses.read.contains(array))?;
        let is_plain = stmt.as_nest().is_some_and(|nest| nest.order == Order::Independent && nest.plan.is_none());
        if !is_plain || data[*array].bytes().is_some_and(|bytes| bytes < FEWEST_BYTES) {
            return None;
        }
        let frame = Frame::around_writes(stmt, *array, &uses, &mut self.facts, data)?;
        let strip = |ranges: Vec<[Expr; 2]>| {
            let axis = |[start, end]: [Expr; 2]| Axis { index: data.scalar("cell", Element::Long, span), start, end };
            let axes: Vec<_> = ranges.into_iter().map(axis).collect();
            let cell = Place::from(*array).at(axes.iter().map(|axis| data.load(axis.index, span)));
            Stmt::nest(Nest::new(axes, vec![Stmt::assign(cell, fill.clone())], Order::Independent, Vec::new()), span)
        };
        Some(if frame.is_empty() { Vec::new() } else { frame.boxes(span).into_iter().map(strip).collect() })
    }
}
