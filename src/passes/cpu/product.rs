//! Blocks nests that have the form of a matrix product: at each point (i, j), a loop over k reads values that depend
//! on i but not j, and values that depend on j but not i.
//!
//! The latter are packed, a few vectors of j at a time, into a panel that stays in the cache. Several values of i
//! then share each load from it, and all their sums stay in registers. The order of k does not change.

use crate::analysis::Product;
use crate::apt::visit::{MapExpr, Rewriter, Substitution};
use crate::apt::*;
use crate::passes::Unit;
use crate::source::Span;

pub fn run(block: &mut Block, unit: &mut Unit) {
    for stmt in block {
        match stmt.as_nest().filter(|nest| nest.is_parallel()).map(|nest| (nest, Product::recognise(nest))) {
            Some((nest, Some(product))) => *stmt = product.blocked(nest, stmt.span, unit),
            Some(_) => {}
            None if matches!(stmt.kind, StmtKind::Sweep(_)) => {}
            None => stmt.blocks_mut().into_iter().for_each(|inner| run(inner, unit)),
        }
    }
}

impl Product<'_> {
    fn blocked(&self, nest: &Nest, span: Span, unit: &mut Unit) -> Stmt {
        let ([outer @ .., i, j], k) = (&nest.axes[..], &self.inner.axes[0]) else {
            unreachable!("`recognise` has found them")
        };
        let plan = super::planner::product(nest, unit);
        let (rows_per_task, height, lanes) = (plan.split[0], plan.unroll[0], plan.vectorise as u32);
        unit.remark(
            nest,
            format!("blocked like a matrix product, {height} rows by {lanes} columns in registers, on all threads"),
        );
        let data = &mut *unit.data;
        let mut pieces = |name: &str, width: Expr, size: i64| {
            let index = data.scalar(name, Element::Long, span);
            (Axis { index, start: Expr::long(0, span), end: width.pieces(size) }, data.load(index, span) * size)
        };
        let ((tasks, task_offset), (panels, panel_offset)) =
            (pieces("task", i.width(), rows_per_task), pieces("panel", j.width(), lanes.into()));
        let top = i.start.clone() + task_offset;
        let (groups, group_offset) = pieces("group", (i.end.clone() - top.clone()).at_most(rows_per_task), height);
        let left = j.start.clone() + panel_offset;
        let columns =
            Axis { index: j.index, start: left.clone(), end: (left.clone() + i64::from(lanes)).min(j.end.clone()) };
        let in_lanes = |axes, body| Nest {
            schedule: Schedule { lanes, ..Schedule::default() },
            ..Nest::new(axes, body, Order::Independent, Vec::new())
        };

        let (mut body, mut packing, mut steps) = (Vec::new(), Vec::new(), self.inner.body.clone());
        for load in &self.packed {
            let extents = vec![k.width().at_least(0), Expr::long(lanes.into(), span)];
            let panel = data.add("panel", load.ty, extents.iter().map(Expr::as_integer).collect(), span);
            body.push(Stmt::new(StmtKind::Declare { data: panel, init: Init::Array { extents, fill: None } }, span));
            let cell = Place::from(panel)
                .at([data.load(k.index, span) - k.start.clone(), data.load(j.index, span) - left.clone()]);
            packing.push(Stmt::assign(cell.clone(), load.clone()));
            MapExpr(|expr: Expr| if expr == *load { data.load(cell.clone(), span) } else { expr }).block(&mut steps);
        }
        body.extend(
            Substitution::renewing(data)
                .copy_of(&[Stmt::nest(in_lanes(vec![k.clone(), columns.clone()], packing), span)]),
        );

        let (mut rows, mut before, mut during, mut after) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for row in 0..height {
            // Past the last row, that row is computed again and not stored.
            let wanted = top.clone() + group_offset.clone() + row;
            let own = data.bind("row", wanted.clone().min(i.end.clone() - 1), &mut rows);
            let mut copier = Substitution { values: [(i.index, own)].into(), ..Substitution::renewing(data) };
            before.extend(copier.copy_of(self.before));
            during.extend(copier.copy_of(&steps));
            after.push(Stmt::branch(
                wanted.binary(BinaryOp::Lt, i.end.clone()),
                copier.copy_of(self.after),
                Vec::new(),
            ));
        }
        let sums = Stmt::nest(Nest::counted(k.index, k.start.clone(), k.end.clone(), during), span);
        rows.push(Stmt::nest(in_lanes(vec![columns], [before, vec![sums], after].concat()), span));
        body.push(Stmt::nest(Nest::new(vec![groups], rows, Order::Loop, Vec::new()), span));
        let schedule = Schedule { threads: Threads::ByPoint, ..Schedule::default() };
        Stmt::nest(
            Nest {
                schedule,
                plan: Some(plan),
                ..Nest::new([outer, &[tasks, panels]].concat(), body, Order::Independent, nest.origins.clone())
            },
            span,
        )
    }
}
