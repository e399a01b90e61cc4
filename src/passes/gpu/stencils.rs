//! Stencils. A block takes a box of points, and each thread several of them in unrolled code, so that a value which they
//! share is loaded once and stays in a register. What threads share is in the block's cache.
//!
//! Away from the borders, the loads are not clamped, wrapped or guarded, and a window's loops are written out.

use super::builder::*;
use super::planner::{self, Stencil};
use super::sharing;
use super::unroll::{weight, write_out_short_loops};
use crate::analysis::{Footprint, accumulations};
use crate::apt::visit::Uses;
use crate::apt::*;
use crate::passes::builder::known_width;
use crate::passes::specialise::{self, Special};

/// A simpler version of a nest, for the points of a box.
pub struct Interior {
    nest: Nest,
    /// For each axis, the least index and the end, where the box has them.
    limits: Vec<[Option<Expr>; 2]>,
    /// The same for all points.
    condition: Expr,
}

impl Builder<'_, '_> {
    /// Declares in `out` what the test for it needs.
    pub fn interior(&mut self, nest: &Nest, out: &mut Block) -> Option<Interior> {
        let (axes, inside) = ((0..nest.axes.len()).collect(), Uses::of_iteration(nest));
        let has_borders =
            specialise::borders(&nest.body).0 && !nest.body.iter().any(|own| own.any(&Stmt::combines_into_cell));
        let Special { nest, condition, limits, .. } =
            has_borders.then(|| specialise::interior(nest, axes, inside, self.facts, self.unit.data, self.span))??;
        let mut tightest = |limits: Vec<Expr>, op| {
            limits.into_iter().reduce(|all, own| all.binary(op, own)).map(|limit| self.bind("limit", limit, out))
        };
        let limits = limits
            .into_iter()
            .map(|[lows, highs]| [tightest(lows, BinaryOp::Max), tightest(highs, BinaryOp::Min)])
            .collect();
        Some(Interior { nest, limits, condition: self.bind("has_interior", condition, out) })
    }

    /// Whether the box of this `size` from `first` on lies in the interior.
    fn is_interior(&self, interior: &Interior, first: &[Expr], size: &[i64]) -> Expr {
        let mut tests = vec![interior.condition.clone()];
        for (([low, high], first), &size) in interior.limits.iter().zip(first).zip(size) {
            tests.extend(low.clone().map(|low| up_to(low, first.clone())));
            tests.extend(high.clone().map(|high| up_to(first.clone() + size, high)));
        }
        self.all(tests)
    }

    /// `nest` with a choice at each point, if the interior saves loops or divisions enough to pay for that.
    pub fn choosing_interior(&mut self, nest: &Nest, interior: Option<&Interior>) -> Nest {
        let pays = weight(&nest.body).is_none() || specialise::borders(&nest.body).1;
        let Some(interior) = interior.filter(|_| pays) else { return nest.clone() };
        let point: Vec<_> = nest.indices().into_iter().map(|index| self.load(index)).collect();
        let is_interior = self.is_interior(interior, &point, &vec![1; point.len()]);
        Nest {
            body: vec![Stmt::branch(is_interior, self.point(&interior.nest, point), nest.body.clone())],
            ..nest.clone()
        }
    }

    /// Each thread walks along the first axis: down a column in two dimensions, and through the planes in three.
    pub fn as_stencil(&mut self, nest: &Nest, interior: Option<&Interior>) -> Option<Block> {
        let (rank, data) = (nest.axes.len(), &mut *self.unit.data);
        let mut plain = interior.map_or(nest, |own| &own.nest).clone();
        let is_narrow = known_width(&nest.axes[rank - 1]).is_some_and(|width| width < WARP);
        if !(2..=3).contains(&rank) || is_narrow || !accumulations(nest, data).is_empty() {
            return None;
        }
        let is_window = weight(&plain.body).is_none();
        write_out_short_loops(&mut plain.body, data);
        let (weight, footprint) = (weight(&plain.body)?, Footprint::of(&plain));
        let span_along = |axis: usize, array: DataId| {
            let offsets = footprint.to(array).filter_map(|own| Some(own.offsets(rank)?[axis]));
            offsets.clone().max().zip(offsets.min()).map_or(0, |(most, least)| most.saturating_sub(least))
        };
        let spans = |axis| footprint.uses.read.iter().map(|&array| span_along(axis, array)).max().unwrap_or(0);
        let widest = footprint.arrays().map(|array| data[array].element.size()).max()?;
        let spans = [spans(0), spans(1)];
        let plan = (spans[0] > 0)
            .then(|| planner::stencil(&Stencil { rank, weight, widest, is_window, spans }, &self.unit.gpu()))?;

        let mut anywhere = self.choosing_interior(nest, interior);
        for nest in [&mut plain, &mut anywhere] {
            sharing::make_plain(&mut nest.body, self.unit.data, |_| true);
        }
        let (shape, kept) = (show_size(&plan.tile.split), show_size(&plan.tile.unroll[..rank - 1]));
        self.remark(format!("on the device, in tiles of {shape}, each thread keeping a column of {kept} in registers"));
        if interior.is_some() {
            self.remark("between its borders, the loads are plain");
        }
        let (size, group) = (&plan.tile.unroll, self.number_fixed(&plan.tile.unroll));
        Some(self.launch_tiles(nest, &plan, |b, first| {
            let fits = (0..rank - 1).map(|axis| up_to(first[axis].clone() + size[axis], nest.axes[axis].end.clone()));
            let is_plain = b.all(fits.chain(interior.map(|own| b.is_interior(own, first, size))));
            let at = |b: &mut Self, number: Expr, out: &mut Block| {
                Vec::from_iter(
                    b.coordinates(&group, number, out).into_iter().zip(first).map(|(own, first)| first.clone() + own),
                )
            };
            let points =
                Vec::from_iter((0..size.iter().product()).map(|number| at(b, b.long(number), &mut Vec::new())));
            let bodies = points.into_iter().map(|point| b.point(&plain, point)).collect();
            let unrolled = b.stores_last(bodies, false);
            let rest = b.repeat("step", group.count.clone(), |b, number| {
                let mut body = Vec::new();
                let point = at(b, number, &mut body);
                body.push(only_if(is_within(&nest.axes[..rank - 1], &point), b.point(&anywhere, point)));
                body
            });
            vec![Stmt::branch(is_plain, unrolled, rest)]
        }))
    }

    /// Launches a block for each tile. `body` gets the first point of each of a thread's boxes, if that is in the nest.
    fn launch_tiles(
        &mut self,
        nest: &Nest,
        plan: &planner::Tiles,
        body: impl FnOnce(&mut Self, &[Expr]) -> Block,
    ) -> Block {
        let (mut out, Plan { split, unroll, .. }) = (Vec::new(), &plan.tile);
        let pieces = nest.axes.iter().zip(split).map(|(axis, &size)| axis.width().pieces(size)).collect();
        let (tiles, block) = (self.number_box(pieces, &mut out), self.number_fixed(&plan.threads));
        let layer = plan.threads[0] * unroll[0];
        let launch = self.launch(tiles.count.clone(), plan.threads.iter().product(), |b, tile| {
            vec![b.among(Team::Thread, block.count.clone(), |b, thread| {
                let mut work = Vec::new();
                let (tile, own) = (b.coordinates(&tiles, tile, &mut work), b.coordinates(&block, thread, &mut work));
                work.extend(b.repeat("layer", b.long(split[0] / layer), |b, number| {
                    let (mut work, mut first) = (Vec::new(), Vec::new());
                    for (axis, Axis { start, .. }) in nest.axes.iter().enumerate() {
                        let index = start.clone() + tile[axis].clone() * split[axis] + own[axis].clone() * unroll[axis];
                        first.push(b.bind(
                            "index",
                            if axis == 0 { index + number.clone() * layer } else { index },
                            &mut work,
                        ));
                    }
                    let is_inside =
                        b.all(first.iter().zip(&nest.axes).map(|(at, axis)| below(at.clone(), axis.end.clone())));
                    work.push(only_if(is_inside, body(b, &first)));
                    work
                }));
                work
            })]
        });
        out.push(overwriting(planned(launch, &plan.tile), nest));
        out
    }
}
