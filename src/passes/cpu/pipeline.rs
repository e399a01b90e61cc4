//! Runs a chain of stencils tile by tile, at the price of computing halos once for each tile that needs them.
//!
//! Inside a tile the stages advance together along the first axis, each as many rows ahead as the later ones look.
//! An array between two stages then shrinks to a ring of a few short rows, which stays in the first-level cache.

use std::collections::BTreeMap;

use super::planner;
use crate::apt::visit::{Access, Rewriter};
use crate::apt::*;
use crate::machine::Cpu;
use crate::passes::Unit;
use crate::passes::stencil_chains::{self, Link, Temporaries, Tiler};

/// Smaller domains stay in the cache anyway.
const FEWEST_POINTS: i64 = 1 << 16;

pub fn run(block: &mut Block, unit: &mut Unit) {
    visit::each_block_mut(block, &mut |block| stencil_chains::merge_reductions(block, unit));
    stencil_chains::replace(block, &Tiler { admits, tile }, unit);
}

fn admits(block: &Block, stages: &[Link], unit: &Unit) -> bool {
    let (consumer, data) = (stages[0].nest(block), &*unit.data);
    let Some(Plan { split: tile, .. }) = planner::stencil_chain(consumer, unit) else { return false };
    let [_, .., newest] = stages else {
        return consumer.axes[tile.len() - 1].width().as_integer().is_none_or(|width| width >= 32)
            && consumer.points().as_integer().is_none_or(|points| points >= FEWEST_POINTS);
    };
    let needed = |stage: &Link| {
        let bytes = |&array: &DataId| {
            scratch_extents(array, stage, stages, &tile, data).iter().product::<i64>()
                * data[array].element.size() as i64
        };
        stage.footprint.uses.written.iter().map(bytes).sum::<i64>()
    };
    2 * newest.region(&tile).iter().product::<i64>() <= 3 * tile.iter().product::<i64>()
        && stages[1..].iter().map(needed).sum::<i64>() <= unit.cpu().tile_bytes
}

/// The extents of what stands in for a temporary. With more than one axis, the first is a ring whose length is a
/// power of two.
fn scratch_extents(array: DataId, producer: &Link, stages: &[Link], size: &[i64], data: &DataTable) -> Vec<i64> {
    let mut extents = producer.region(size);
    let rows = stages.iter().flat_map(|stage| {
        stage.footprint.to(array).filter_map(|read| Some(stage.halo[0][1] + stage.footprint.halo(read)?[0][0]))
    });
    if let [ring, _, ..] = &mut extents[..] {
        let newest = producer.halo[0][1];
        *ring = ((newest - rows.fold(newest, i64::min) + 1) as u64).next_power_of_two() as i64;
    }
    let row = extents.last_mut().expect("a tile has an axis");
    *row = (*row as u64).next_multiple_of(Cpu::CACHE_LINE as u64 / data[array].element.size() as u64) as i64;
    extents
}

struct Scratch {
    data: DataId,
    /// The point that its first cell stands for.
    corner: Vec<Expr>,
    ring: Option<i64>,
}

impl Scratch {
    fn position(&self, axis: usize, index: Expr) -> Expr {
        match self.ring.filter(|_| axis == 0) {
            Some(1) => index.like(0),
            Some(ring) => index.clone().binary(BinaryOp::And, index.like(ring - 1)),
            None => index - self.corner[axis].clone(),
        }
    }
}

/// Sends references to the temporaries to their scratch arrays.
struct ToScratch(BTreeMap<DataId, Scratch>);

impl Rewriter for ToScratch {
    fn place(&mut self, place: &mut Place, access: Access) {
        self.walk_place(place, access);
        if let Some(scratch) = self.0.get(&place.data) {
            let subscripts = place.subscripts.drain(..).enumerate().map(|(axis, index)| scratch.position(axis, index));
            *place = Place::from(scratch.data).at(subscripts);
        }
    }
}

fn tile(block: &Block, stages: &[Link], temporaries: &Temporaries, unit: &mut Unit) -> Stmt {
    let (consumer, span) = (stages[0].nest(block), block[stages[0].position].span);
    let plan = planner::stencil_chain(consumer, unit).expect("`admits` has found the plan");
    let (size, data) = (plan.split.clone(), &mut *unit.data);
    let (mut axes, mut body, mut edges) = (Vec::new(), Vec::new(), Vec::new());
    for (axis, &size) in consumer.axes.iter().zip(&size) {
        let index = data.scalar("tile", Element::Long, span);
        axes.push(Axis { index, start: Expr::long(0, span), end: axis.width().pieces(size) });
        let start = data.bind("start", axis.start.clone() + data.load(index, span) * size, &mut body);
        edges.push([start.clone(), data.bind("end", (start + size).min(axis.end.clone()), &mut body)]);
    }
    let row = (size.len() > 1).then(|| data.scalar("row", Element::Long, span));
    let (mut scratches, mut steps) = (ToScratch(BTreeMap::new()), Vec::new());
    for stage in stages.iter().rev() {
        let mut nest = stage.nest(block).clone();
        let mut region: Vec<_> = edges
            .iter()
            .zip(&stage.halo)
            .map(|([start, end], [low, high])| [start.clone() + *low, end.clone() + *high])
            .collect();
        let own_row = row.map(|row| data.load(row, span) + stage.halo[0][1]);
        if let Some(own_row) = &own_row {
            region[0] = [own_row.clone().max(region[0][0].take()), own_row.clone() + 1];
        }
        for &array in stage.footprint.uses.written.iter().filter(|_| stage.position != stages[0].position) {
            let extents = scratch_extents(array, stage, stages, &size, data);
            let own = data.add(
                &data[array].name.clone(),
                data[array].element,
                extents.iter().copied().map(Some).collect(),
                span,
            );
            let init = Init::Array { extents: data.extents(&own.into(), span), fill: None };
            body.push(Stmt::new(StmtKind::Declare { data: own, init }, span));
            let scratch = Scratch {
                data: own,
                corner: region.iter().map(|[start, _]| start.clone()).collect(),
                ring: row.map(|_| extents[0]),
            };
            if let Some(fill) = &temporaries[&array].fill {
                let part = Place::from(own).at(own_row.clone().map(|own_row| scratch.position(0, own_row)));
                let is_stored = stage
                    .footprint
                    .to(array)
                    .next()
                    .is_some_and(|first| first.access == Access::Write && first.certain);
                steps.push(fill_scratch(part, fill, is_stored.then_some((&nest.axes[..], &region[..])), data));
            }
            scratches.0.insert(array, scratch);
        }
        for (axis, [start, end]) in nest.axes.iter_mut().zip(region) {
            (axis.start, axis.end) = (axis.start.take().max(start), axis.end.take().min(end));
        }
        scratches.block(&mut nest.body);
        steps.push(Stmt::nest(nest, block[stage.position].span));
    }
    if let Some(row) = row {
        let run_up = stages.iter().map(|stage| stage.halo[0][1] - stage.halo[0][0]).fold(0, i64::max);
        steps = vec![Stmt::nest(Nest::counted(row, edges[0][0].clone() - run_up, edges[0][1].clone(), steps), span)];
    }
    let origins = stages.iter().rev().flat_map(|stage| stage.nest(block).origins.clone()).collect();
    let schedule = Schedule { threads: Threads::ByPoint, ..Schedule::default() };
    let tiles =
        Nest { schedule, plan: Some(plan), ..Nest::new(axes, [body, steps].concat(), Order::Independent, origins) };
    let shape = show_size(&size);
    unit.remark(
        &tiles,
        format!("fused by tiles of {shape} into a pipeline that ends in {}, on all threads", unit.cite(consumer)),
    );
    Stmt::nest(tiles, span)
}

/// With a domain in which every cell is stored and a region, fills only if the region is not all inside the domain.
fn fill_scratch(part: Place, fill: &Expr, stored: Option<(&[Axis], &[[Expr; 2]])>, data: &mut DataTable) -> Stmt {
    let span = fill.span;
    let store = |_: &DataTable, cell| Stmt::assign(part.clone().at(cell), fill.clone());
    let filling = Stmt::nest(data.each_cell(&part, Order::Independent, span, store), span);
    let Some((domain, region)) = stored else { return filling };
    let overhangs = domain.iter().zip(region).flat_map(|(axis, [start, end])| {
        [start.clone().binary(BinaryOp::Lt, axis.start.clone()), end.clone().binary(BinaryOp::Gt, axis.end.clone())]
    });
    Stmt::branch(overhangs.fold(Expr::boolean(false, span), Expr::or), vec![filling], Vec::new())
}
