//! Kernels in which a block takes a box of points, and each thread several of them in unrolled code, so that a value
//! which they share is loaded once and stays in a register. What threads share is in the block's cache.

use super::builder::*;
use super::planner;
use super::unroll::weight;
use crate::analysis::{Footprint, Product};
use crate::apt::visit::{Rewriter, Substitution};
use crate::apt::*;

/// A product with fewer points has too few tiles to keep a GPU busy.
const LEAST_PRODUCT_POINTS: i64 = 1 << 14;

impl Builder<'_, '_> {
    /// Launches a block for each tile. Each thread has several points along each axis: neighbours, but along the last axis
    /// a whole row of threads apart. `body` gets the thread's first point, if that is in the nest.
    fn launch_tiles(&mut self, nest: &Nest, plan: &Plan, body: impl FnOnce(&mut Self, &[Expr]) -> Block) -> Block {
        let (threads, points) = (&plan.threads(), &plan.unroll);
        let (mut out, last) = (Vec::new(), nest.axes.len() - 1);
        let pieces = (0..=last).map(|axis| nest.axes[axis].width().pieces(threads[axis] * points[axis])).collect();
        let (tiles, block) = (self.number_box(pieces, &mut out), self.number_fixed(threads));
        let launch = self.launch(tiles.count.clone(), threads.iter().product(), |b, tile| {
            vec![b.among(Team::Thread, block.count.clone(), |b, thread| {
                let (mut work, mut first, mut is_inside) = (Vec::new(), Vec::new(), Expr::boolean(true, b.span));
                let (tile, own) = (b.coordinates(&tiles, tile, &mut work), b.coordinates(&block, thread, &mut work));
                for (axis, Axis { start, end, .. }) in nest.axes.iter().enumerate() {
                    let corner = start.clone() + tile[axis].clone() * (threads[axis] * points[axis]);
                    let index = corner + own[axis].clone() * if axis == last { 1 } else { points[axis] };
                    first.push(b.bind("index", index, &mut work));
                    is_inside = is_inside.and(below(first[axis].clone(), end.clone()));
                }
                work.push(only_if(is_inside, body(b, &first)));
                work
            })]
        });
        out.push(overwriting(planned(launch, plan), nest));
        out
    }

    /// Each thread walks along the first axis: down a column in two dimensions, and through the planes in three.
    pub fn as_stencil(&mut self, nest: &Nest) -> Option<Block> {
        let rank = nest.axes.len();
        let plan = planner::stencil(rank, weight(&nest.body)?)?;
        let (footprint, depth) = (Footprint::of(nest), plan.unroll[0]);
        let rows_of = |array| footprint.to(array).filter_map(|own| Some(own.offsets(rank)?[0]));
        let reuses_rows = footprint.uses.read.iter().any(|&array| rows_of(array).min() != rows_of(array).max());
        let is_narrow = nest.axes[rank - 1].width().as_integer().is_some_and(|width| width < WARP);
        if !reuses_rows || is_narrow || nest.combines() {
            return None;
        }
        let shape = show_size(&plan.split);
        self.remark(format!(
            "on the device, in tiles of {shape}, each thread keeping a column of {depth} in registers"
        ));
        Some(self.launch_tiles(nest, &plan, |b, first| {
            let at = |step: Expr| [&[first[0].clone() + step], &first[1..]].concat();
            let left = nest.axes[0].end.clone() - first[0].clone();
            let unrolled = (0..depth).flat_map(|step| b.point(nest, at(first[0].like(step)))).collect();
            let rest = b.repeat("step", left.clone(), |b, step| b.point(nest, at(step)));
            vec![Stmt::branch(up_to(b.long(depth), left), unrolled, rest)]
        }))
    }

    /// Each thread runs one inner loop for all its points, in the order of the source.
    pub fn as_product(&mut self, nest: &Nest) -> Option<Block> {
        let position = Product::recognise(nest).filter(|_| nest.axes.len() == 2)?.before.len();
        let (plan, [i, j]) = (planner::product(), [&nest.axes[0], &nest.axes[1]]);
        let (rows, columns) = (plan.unroll[0], plan.unroll[1]);
        let tiled = |b: &mut Self| {
            b.remark(format!(
                "on the device like a matrix product, each thread keeping {rows}x{columns} sums in registers"
            ));
            b.launch_tiles(nest, &plan, |b, first| {
                let (mut before, mut after, mut jammed) = (Vec::new(), Vec::new(), None::<Nest>);
                // In place of a point outside the nest, the thread computes its first again and stores nothing.
                let mut indices = |axis: &Axis, first: &Expr, count: i64, pitch: i64| -> Vec<_> {
                    let index = |step| {
                        let is_inside = below(first.clone() + step * pitch, axis.end.clone());
                        let index = is_inside.clone().select(first.clone() + step * pitch, first.clone());
                        (b.bind("index", index, &mut before), is_inside)
                    };
                    (0..count).map(index).collect()
                };
                let (rows, columns) =
                    (indices(i, &first[0], rows, 1), indices(j, &first[1], columns, plan.threads()[1]));
                for ((row, has_row), (column, has_column)) in
                    rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column)))
                {
                    let mut body = b.point(nest, vec![row.clone(), column.clone()]);
                    after.push(only_if(has_row.clone().and(has_column.clone()), body.split_off(position + 1)));
                    let Some(StmtKind::Nest(mut inner)) = body.pop().map(|stmt| stmt.kind) else {
                        unreachable!("it is a product")
                    };
                    before.append(&mut body);
                    let Axis { index, start, end } = inner.axes[0].clone();
                    let jammed = jammed.get_or_insert_with(|| Nest::counted(index, start, end, Vec::new()));
                    Substitution::renaming(index, jammed.axes[0].index).block(&mut inner.body);
                    jammed.body.append(&mut inner.body);
                }
                before.into_iter().chain(jammed.map(|nest| Stmt::nest(nest, b.span))).chain(after).collect()
            })
        };
        Some(self.choose_form(up_to(self.long(LEAST_PRODUCT_POINTS), nest.points()), tiled, |b| b.by_rows(nest)))
    }
}
