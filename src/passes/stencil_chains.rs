//! Finds chains of stencils whose intermediate arrays nothing else uses, for a target to run tile by tile.

use std::collections::HashMap;

use super::Unit;
use super::flatten::merged_reduction;
use super::storage::{Lifetime, lifetimes};
use crate::analysis::Footprint;
use crate::apt::visit::Uses;
use crate::apt::*;

/// How many statements back producers are looked for.
const WINDOW: usize = 64;

/// How far a region goes beyond the tile in each axis, downwards as a negative number and upwards.
pub type Halo = Vec<[i64; 2]>;
pub type Temporaries = HashMap<DataId, Lifetime>;

/// One stage of a chain.
pub struct Link {
    /// In the block.
    pub position: usize,
    pub footprint: Footprint,
    pub halo: Halo,
}

/// Each function takes the last nest of a chain, and after it the producers, latest first.
pub struct Tiler {
    /// It is asked about the last nest alone, and then with each further producer.
    pub admits: fn(&Block, &[Link], &Unit) -> bool,
    pub tile: fn(&Block, &[Link], &Temporaries, &mut Unit) -> Stmt,
}

impl Link {
    pub fn nest<'a>(&self, block: &'a Block) -> &'a Nest {
        block[self.position].as_nest().expect("a stage is a nest")
    }

    /// The extents of what it computes for a tile of this size.
    pub fn region(&self, tile: &[i64]) -> Vec<i64> {
        self.halo.iter().zip(tile).map(|([low, high], size)| size + high - low).collect()
    }
}

pub fn replace(block: &mut Block, tiler: &Tiler, unit: &mut Unit) {
    for stmt in block
        .iter_mut()
        .filter(|stmt| !matches!(stmt.kind, StmtKind::Sweep(_)) && !stmt.as_nest().is_some_and(Nest::is_parallel))
    {
        stmt.blocks_mut().into_iter().for_each(|inner| replace(inner, tiler, unit));
    }
    let temporaries: Temporaries = lifetimes(block).into_iter().map(|lifetime| (lifetime.array, lifetime)).collect();
    let mut absorbed = vec![false; block.len()];
    for last in (0..block.len()).rev().filter(|_| !temporaries.is_empty()) {
        if let Some(stages) =
            gather(block, last, &absorbed, &temporaries, tiler, unit).filter(|stages| stages.len() > 1)
        {
            block[last] = (tiler.tile)(block, &stages, &temporaries, unit);
            stages[1..].iter().for_each(|stage| absorbed[stage.position] = true);
        }
    }
    let mut absorbed = absorbed.into_iter();
    block.retain(|_| absorbed.next() == Some(false));
}

/// Makes one nest of a reduction over the reductions of rows, where it can then end a chain.
pub fn merge_reductions(block: &mut Block, unit: &mut Unit) {
    for Lifetime { array, users, .. } in lifetimes(block) {
        let [producer, consumer] = users[..] else { continue };
        let is_whole =
            |nest: &Nest| nest.order == Order::Independent && nest.axes.len() == unit.data[array].shape.len();
        if let Some(merged) = block[consumer].as_nest().and_then(merged_reduction).filter(is_whole)
            && block[producer].as_nest().is_some_and(is_whole)
        {
            block[consumer].kind = StmtKind::Nest(merged.into());
        }
    }
}

/// The nest at `last`, and before it, latest first, the producers whose results only the others use.
fn gather(
    block: &Block,
    last: usize,
    absorbed: &[bool],
    temporaries: &Temporaries,
    tiler: &Tiler,
    unit: &Unit,
) -> Option<Vec<Link>> {
    let consumer = block[last]
        .as_nest()
        .filter(|nest| nest.order == Order::Independent && nest.plan.is_none() && !absorbed[last])?;
    let rank = consumer.axes.len();
    let mut stages = vec![Link { position: last, footprint: Footprint::of(consumer), halo: vec![[0, 0]; rank] }];
    if !(tiler.admits)(block, &stages, unit) {
        return None;
    }
    // What the producers move past, the consumer's bounds included.
    let mut passed = Vec::new();
    for position in (last.saturating_sub(WINDOW)..last).rev().take_while(|&position| !absorbed[position]) {
        let (stmt, uses) = (&block[position], Uses::of_stmt(&block[position]));
        if unit.effects.is_visible(stmt) || stmt.jumps_out() {
            break;
        }
        let can_move = !passed.iter().any(|later| uses.precedes(later))
            && uses.read.is_disjoint(&stages[0].footprint.uses.written);
        let producer =
            stmt.as_nest().filter(|nest| can_move && nest.order == Order::Independent && nest.axes.len() == rank);
        let stage = producer
            .filter(|nest| nest.plan.is_none() && unit.effects.is_pure(stmt))
            .and_then(|nest| as_producer(nest, position, &stages, temporaries, unit.data));
        let before = stages.len();
        stages.extend(stage);
        if stages.len() == before || !(tiler.admits)(block, &stages, unit) {
            stages.truncate(before);
            passed.push(uses);
        }
    }
    Some(stages)
}

fn as_producer(
    nest: &Nest,
    position: usize,
    consumers: &[Link],
    temporaries: &Temporaries,
    data: &DataTable,
) -> Option<Link> {
    const FURTHEST: i64 = 1 << 10;
    let (footprint, rank) = (Footprint::of(nest), nest.axes.len());
    let mut halo: Option<Halo> = None;
    for &array in &footprint.uses.written {
        let is_ours = |user: &usize| *user == position || consumers.iter().any(|consumer| consumer.position == *user);
        let is_pointwise = footprint.to(array).all(|own| !own.combines && own.offsets(rank) == Some(vec![0; rank]));
        if !temporaries.get(&array)?.users.iter().all(is_ours) || !is_pointwise || data[array].shape.len() != rank {
            return None;
        }
        for (consumer, read) in
            consumers.iter().flat_map(|consumer| consumer.footprint.to(array).map(move |read| (consumer, read)))
        {
            let is_near = |around: &Halo| around.as_flattened().iter().all(|edge| (-FURTHEST..FURTHEST).contains(edge));
            let around = consumer.footprint.halo(read).filter(|around| !read.writes() && is_near(around))?;
            let needed = consumer.halo.iter().zip(around).map(|(own, around)| [own[0] + around[0], own[1] + around[1]]);
            halo = Some(match halo {
                None => needed.collect(),
                Some(halo) => needed.zip(halo).map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1])]).collect(),
            });
        }
    }
    Some(Link { position, footprint, halo: halo? })
}
