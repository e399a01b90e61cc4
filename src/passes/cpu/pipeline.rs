//! Runs a chain of stencils tile by tile, at the price of computing halos once for each tile that needs them.
//!
//! Inside a tile the stages advance together along the first axis, each as many rows ahead as the later ones look.
//! An array between two stages then shrinks to a ring of a few short rows, which stays in the first-level cache.

use std::collections::{BTreeMap, HashMap};

use crate::analysis::Footprint;
use crate::apt::visit::{Access, Rewriter, Uses};
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::extrema::shared_extrema;
use crate::passes::storage::{Lifetime, lifetimes};

/// How many statements back producers are looked for.
const WINDOW: usize = 64;
/// Smaller domains stay in the cache anyway.
const FEWEST_POINTS: i64 = 1 << 16;
const SCRATCH_BYTES: i64 = 512 << 10;

/// How far a region goes beyond the tile in each axis, downwards as a negative number and upwards.
type Halo = Vec<[i64; 2]>;

struct Stage {
    position: usize,
    footprint: Footprint,
    halo: Halo,
}

pub fn run(block: &mut Block, unit: &mut Unit) {
    for stmt in block
        .iter_mut()
        .filter(|stmt| !matches!(stmt.kind, StmtKind::Sweep(_)) && !stmt.as_nest().is_some_and(Nest::is_parallel))
    {
        stmt.blocks_mut().into_iter().for_each(|inner| run(inner, unit));
    }
    let temporaries: HashMap<_, _> = lifetimes(block).into_iter().map(|lifetime| (lifetime.array, lifetime)).collect();
    let mut absorbed = vec![false; block.len()];
    for last in (0..block.len()).rev().filter(|_| !temporaries.is_empty()) {
        if let Some(stages) = gather(block, last, &absorbed, &temporaries, unit).filter(|stages| stages.len() > 1) {
            block[last] = tile(block, &stages, &temporaries, unit);
            stages[1..].iter().for_each(|stage| absorbed[stage.position] = true);
        }
    }
    let mut absorbed = absorbed.into_iter();
    block.retain(|_| absorbed.next() == Some(false));
}

fn tile_size(rank: usize) -> Option<Vec<i64>> {
    [vec![4096], vec![96, 480], vec![48, 16, 128]].into_iter().nth(rank - 1)
}

/// The nest at `last`, and before it, latest first, the producers whose results only the others use.
fn gather(
    block: &Block,
    last: usize,
    absorbed: &[bool],
    temporaries: &HashMap<DataId, Lifetime>,
    unit: &Unit,
) -> Option<Vec<Stage>> {
    let consumer = block[last].as_nest().filter(|nest| nest.order == Order::Independent && !absorbed[last])?;
    let (rank, tile) = (consumer.axes.len(), tile_size(consumer.axes.len())?);
    let is_narrow = consumer.axes[rank - 1].width().as_integer().is_some_and(|width| width < 32);
    if is_narrow
        || consumer.points().as_integer().is_some_and(|points| points < FEWEST_POINTS)
        || !shared_extrema(consumer).is_empty()
    {
        return None;
    }
    let mut stages = vec![Stage { position: last, footprint: Footprint::of(consumer), halo: vec![[0, 0]; rank] }];
    // What the producers move past, the consumer's bounds included.
    let (mut passed, mut bytes) = (Vec::new(), 0);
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
            .filter(|_| unit.effects.is_pure(stmt))
            .and_then(|nest| as_producer(nest, position, &stages, temporaries, unit.data));
        let cells = |halo: &Halo| halo.iter().zip(&tile).map(|([low, high], size)| size + high - low).product::<i64>();
        let needed = |stage: &Stage| {
            let bytes = |&array: &DataId| {
                scratch_extents(array, stage, &stages, &tile, unit.data).iter().product::<i64>()
                    * unit.data[array].element.size() as i64
            };
            stage.footprint.uses.written.iter().map(bytes).sum::<i64>()
        };
        match stage.filter(|stage| {
            2 * cells(&stage.halo) <= 3 * tile.iter().product::<i64>() && bytes + needed(stage) <= SCRATCH_BYTES
        }) {
            Some(stage) => {
                bytes += needed(&stage);
                stages.push(stage);
            }
            None => passed.push(uses),
        }
    }
    Some(stages)
}

fn as_producer(
    nest: &Nest,
    position: usize,
    consumers: &[Stage],
    temporaries: &HashMap<DataId, Lifetime>,
    data: &DataTable,
) -> Option<Stage> {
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
            let offsets = read
                .offsets(rank)
                .filter(|offsets| !read.writes() && offsets.iter().all(|offset| offset.abs() < FURTHEST))?;
            let needed = consumer.halo.iter().zip(offsets).map(|(own, offset)| own.map(|edge| edge + offset));
            halo = Some(match halo {
                None => needed.collect(),
                Some(halo) => needed.zip(halo).map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1])]).collect(),
            });
        }
    }
    Some(Stage { position, footprint, halo: halo? })
}

/// The extents of what stands in for a temporary. With more than one axis, the first is a ring whose length is a
/// power of two.
fn scratch_extents(array: DataId, producer: &Stage, stages: &[Stage], size: &[i64], data: &DataTable) -> Vec<i64> {
    const CACHE_LINE: u64 = 64;
    let mut extents: Vec<_> = size.iter().zip(&producer.halo).map(|(size, [low, high])| size + high - low).collect();
    let rows = stages
        .iter()
        .flat_map(|stage| stage.footprint.to(array).filter_map(|read| Some(stage.halo[0][1] + read.offsets(1)?[0])));
    if let [ring, _, ..] = &mut extents[..] {
        let newest = producer.halo[0][1];
        *ring = ((newest - rows.fold(newest, i64::min) + 1) as u64).next_power_of_two() as i64;
    }
    let row = extents.last_mut().expect("a tile has an axis");
    *row = (*row as u64).next_multiple_of(CACHE_LINE / data[array].element.size() as u64) as i64;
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

fn tile(block: &Block, stages: &[Stage], temporaries: &HashMap<DataId, Lifetime>, unit: &mut Unit) -> Stmt {
    let nest_of = |stage: &Stage| block[stage.position].as_nest().expect("a stage is a nest");
    let (consumer, span, data) = (nest_of(&stages[0]), block[stages[0].position].span, &mut *unit.data);
    let size = tile_size(consumer.axes.len()).expect("`gather` has checked the rank");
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
        let mut nest = nest_of(stage).clone();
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
    let origins = stages.iter().rev().flat_map(|stage| nest_of(stage).origins.clone()).collect();
    let schedule = Schedule { threads: Threads::ByPoint, ..Schedule::default() };
    let tiles = Nest { schedule, ..Nest::new(axes, [body, steps].concat(), Order::Independent, origins) };
    let shape = show_shape(&size.into_iter().map(Some).collect::<Vec<_>>());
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
