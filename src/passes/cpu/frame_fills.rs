//! An array whose inside a stencil is about to overwrite is filled or copied only along its borders.

use crate::analysis::{Facts, FlowRewriter};
use crate::apt::visit::{Rewriter, Uses};
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::copies::have_one_shape;
use crate::passes::frame::Frame;
use crate::passes::storage::lifetimes;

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
                let Some(fill) = &own.fill else { continue };
                let Some(borders) = self.borders(own.array, &stmt, &|_, _| fill.clone()) else { continue };
                let declaration: &mut Stmt = &mut out[positions[own.declared_at]];
                if let StmtKind::Declare { init: Init::Array { fill, .. }, .. } = &mut declaration.kind {
                    *fill = None;
                }
                out.extend(borders);
            }
            self.copy_borders(&stmt, &mut out);
            if stmt.is_parallel() {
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
    /// Narrows a copy that comes before `stmt`, with only declarations in between.
    fn copy_borders(&mut self, stmt: &Stmt, before: &mut Block) -> Option<()> {
        let position = before.iter().rposition(|own| own.declared().is_none()).filter(|_| stmt.as_nest().is_some())?;
        let StmtKind::Copy { to, from } = before[position].kind.clone() else { return None };
        let ([array, source], span) = ([to.whole()?, from.whole()?], before[position].span);
        if !have_one_shape(&to, &from, self.unit) || Uses::of(&before[position + 1..]).touches(array) {
            return None;
        }
        let borders = self.borders(array, stmt, &|data, cell| data.load(Place::from(source).at(cell), span))?;
        self.unit.remark_at(span, "only the border is copied, since the rest is overwritten");
        // One statement takes the place of the copy, so that the others keep their positions.
        before[position] = Stmt::branch(Expr::boolean(true, span), borders, Vec::new());
        Some(())
    }

    /// The nests that give their `value` to the cells which `stmt` leaves out.
    fn borders(&mut self, array: DataId, stmt: &Stmt, value: &dyn Fn(&DataTable, Vec<Expr>) -> Expr) -> Option<Block> {
        let (data, span, uses) = (&mut *self.unit.data, stmt.span, Uses::of_stmt(stmt));
        let is_plain = stmt.as_nest().is_some_and(|nest| nest.order == Order::Independent && nest.plan.is_none());
        if !is_plain
            || uses.read.contains(&array)
            || data[array].element == Element::String
            || data[array].bytes().is_some_and(|bytes| bytes < FEWEST_BYTES)
        {
            return None;
        }
        let frame = Frame::around_writes(stmt, array, &uses, &mut self.facts, data)?;
        let store =
            |data: &DataTable, cell: Vec<Expr>| Stmt::assign(Place::from(array).at(cell.clone()), value(data, cell));
        let strip = |ranges| Stmt::nest(data.each_cell_in(ranges, Order::Independent, span, store), span);
        Some(if frame.is_empty() { Vec::new() } else { frame.boxes(span).into_iter().map(strip).collect() })
    }
}
