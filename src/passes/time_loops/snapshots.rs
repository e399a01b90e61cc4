//! `u[1:-1] = f(u)` goes through a temporary, since `f` reads neighbours. In a loop it is better to read a snapshot of
//! `u`: the temporary can then be fused away, and the snapshot becomes a swap.

use super::Rename;
use crate::analysis::{Facts, FlowRewriter, Footprint};
use crate::apt::visit::{Rewriter, Uses};
use crate::apt::*;
use crate::machine::Machine;
use crate::passes::Unit;
use crate::passes::frame::Frame;
use crate::passes::storage::{Lifetime, lifetimes, loop_body};

struct Finder<'a, 'u> {
    unit: &'a mut Unit<'u>,
    facts: Facts,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    // Elsewhere the snapshot may have to stay a copy.
    if matches!(unit.options.machine, Machine::Cpu(_) | Machine::Gpu(_))
        && body.iter().any(|stmt| stmt.any(&super::may_be_time_loop))
    {
        Finder { unit, facts: Facts::unguarded() }.block(body);
    }
}

impl FlowRewriter for Finder<'_, '_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Finder<'_, '_> {
    fn block(&mut self, block: &mut Block) {
        for stmt in block {
            match stmt.as_nest() {
                Some(nest) if nest.is_parallel() => self.facts.skip(stmt),
                _ => self.flow_stmt(stmt),
            }
            if super::may_be_time_loop(stmt) && !stmt.returns() {
                let uses = Uses::of_stmt(stmt);
                loop_body(stmt).into_iter().for_each(|body| self.take_snapshots(body, &uses));
            }
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        self.flow_expr(expr);
    }
}

impl Finder<'_, '_> {
    fn take_snapshots(&mut self, body: &mut Block, uses: &Uses) {
        let mut found: Vec<_> = lifetimes(body).iter().flat_map(|own| self.overwritten(own, body, uses)).collect();
        found.sort();
        found.dedup();
        let mut snapshots = Vec::new();
        for &(producer, array) in &found {
            let mut snapshot = Vec::new();
            let copy = self.unit.data.snapshot(array.into(), body[producer].span, &mut snapshot);
            Rename([(array, copy)].into()).stmt(&mut body[producer]);
            snapshots.push((producer, snapshot));
        }
        snapshots.into_iter().rev().for_each(|(producer, snapshot)| drop(body.splice(producer..producer, snapshot)));
    }

    /// The arrays that keep a temporary's producer from its consumer, each with the producer's position.
    fn overwritten(&mut self, temporary: &Lifetime, body: &Block, uses: &Uses) -> Vec<(usize, DataId)> {
        let [producer, consumer] = temporary.users[..] else { return Vec::new() };
        let stencil = |at: usize| {
            let is_flat = |nest: &&Nest| !nest.body.iter().any(|stmt| stmt.any(&Stmt::repeats) || stmt.calls());
            body[at].as_nest().filter(|nest| nest.order == Order::Independent).filter(is_flat)
        };
        let (Some(first), Some(second)) = (stencil(producer), stencil(consumer)) else { return Vec::new() };
        let footprints = [first, second].map(Footprint::of);
        let cells = footprints.iter().zip([first, second]).map(|(footprint, nest)| {
            let mut offsets = footprint.to(temporary.array).map(|own| own.offsets(nest.axes.len()));
            let first = offsets.next()??;
            offsets.all(|own| own.as_ref() == Some(&first)).then_some(())
        });
        let has_one_width = |(a, b): (&Axis, &Axis)| self.facts.are_equal(&a.width(), &b.width());
        if cells.flatten().count() < 2
            || first.axes.len() != second.axes.len()
            || !first.axes.iter().zip(&second.axes).all(has_one_width)
        {
            return Vec::new();
        }
        let between = Uses::of(&body[producer..consumer]);
        let arrays = footprints[1].uses.written.intersection(&footprints[0].uses.read).copied();
        let is_renewed = |array: &DataId| {
            !between.written.contains(array)
                && !uses.declared.contains(array)
                && Frame::around_writes(&body[consumer], *array, uses, &mut self.facts, self.unit.data).is_some()
        };
        arrays.filter(|&own| self.unit.data[own].is_array()).filter(is_renewed).map(|array| (producer, array)).collect()
    }
}
