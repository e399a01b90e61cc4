//! A pattern that has to run in order along some axes may still be parallel along the others.

use super::{Framed, Paralleliser};
use crate::apt::visit::Uses;
use crate::apt::*;
use crate::machine::Machine;
use crate::source::Span;

impl Paralleliser<'_, '_> {
    /// The first axes in parallel around loops over the rest, or else loops around the last axes in parallel.
    pub(super) fn some_axes(&mut self, plain: &Framed) -> Option<Block> {
        let (mut nest, span, mut out) = (plain.nest.clone(), plain.span, Vec::new());
        let (rank, inside) = (nest.axes.len(), Uses::of_iteration(&nest));
        if !self.unit.options.optimise
            || !matches!(self.unit.options.machine, Machine::Cpu(_))
            || !matches!(nest.order, Order::Sequential(Obstacle::ReadsOtherCells | Obstacle::Collision))
            || nest.combines()
        {
            return None;
        }
        if !nest.axes.iter().all(|axis| inside.is_invariant(&axis.width())) {
            nest.fix_bounds(self.unit.data, &mut out);
        }
        let outer_first = (1..rank).rev().map(|split| (split, true)).chain((1..rank).map(|split| (split, false)));
        for (split, is_outer) in outer_first {
            let (outer, inner) = nest.axes.split_at(split);
            let (axes, body) = match is_outer {
                true => (outer, loops(inner, nest.body.clone(), span)),
                false => (inner, nest.body.clone()),
            };
            let part = self.classify(Framed::new(Nest { axes: axes.to_vec(), body, ..nest.clone() }, span));
            if part.nest.order == Order::Independent && !part.nest.combines() {
                let names: Vec<_> = axes.iter().map(|axis| self.unit.data[axis.index].name.as_str()).collect();
                let conflict = plain.conflict.as_deref().unwrap_or(Obstacle::ReadsOtherCells.reason());
                self.unit.remark(&nest, format!("parallel only along {}, because {conflict}", names.join(" and ")));
                out.extend(if is_outer { part.into_block() } else { loops(outer, part.into_block(), span) });
                return Some(out);
            }
        }
        None
    }
}

fn loops(axes: &[Axis], body: Block, span: Span) -> Block {
    let around = |body, axis: &Axis| Nest::new(vec![axis.clone()], body, Order::Loop, Vec::new());
    axes.iter().rev().fold(body, |body, axis| vec![Stmt::nest(around(body, axis), span)])
}
