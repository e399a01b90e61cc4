//! Stencils in two and three dimensions. A block takes a tile, and each thread walks along the first axis in unrolled
//! code, so the cells that it needs again stay in its registers and those of its neighbours are in the block's cache.

use super::builder::*;
use super::lower::overwriting;
use super::unroll::weight;
use crate::analysis::Footprint;
use crate::apt::*;

/// A block's threads along each axis, and the points that each thread takes along the first.
const PLANE: (&[i64], i64) = (&[2, 128], 8);
const VOLUME: (&[i64], i64) = (&[1, 8, 64], 16);
/// In nodes, after unrolling.
const LARGEST_UNROLLED: usize = 2400;

impl Builder<'_, '_> {
    pub fn in_stencil_tiles(&mut self, nest: &Nest) -> Option<Block> {
        let (footprint, rank) = (Footprint::of(nest), nest.axes.len());
        let (threads, deepest) = match rank {
            2 => PLANE,
            3 => VOLUME,
            _ => return None,
        };
        let depth = deepest.min((LARGEST_UNROLLED / weight(&nest.body)?.max(1)).max(2) as i64);
        let rows_of = |array| footprint.to(array).filter_map(|own| Some(own.offsets(rank)?[0]));
        let reuses_rows = footprint.uses.read.iter().any(|&array| rows_of(array).min() != rows_of(array).max());
        let is_narrow = nest.axes[rank - 1].width().as_integer().is_some_and(|width| width < WARP);
        if !self.unit.options.optimise || !reuses_rows || is_narrow || !footprint.combined().is_empty() {
            return None;
        }
        let sizes: Vec<_> = [threads[0] * depth].into_iter().chain(threads[1..].iter().copied()).collect();
        let shape = sizes.iter().map(i64::to_string).collect::<Vec<_>>().join("x");
        self.remark(format!(
            "on the device, in tiles of {shape}, each thread keeping a column of {depth} in registers"
        ));
        let mut out = Vec::new();
        let pieces = nest.axes.iter().zip(&sizes).map(|(axis, &size)| axis.width().pieces(size)).collect();
        let (tiles, block) = (self.number_box(pieces, &mut out), self.number_fixed(threads));
        let launch = self.launch(tiles.count.clone(), threads.iter().product(), |b, tile| {
            vec![b.among(Team::Thread, block.count.clone(), |b, thread| {
                let mut body = Vec::new();
                let (tile, mut own) =
                    (b.coordinates(&tiles, tile, &mut body), b.coordinates(&block, thread, &mut body));
                own[0] = own[0].take() * depth;
                let first = (0..rank)
                    .map(|axis| nest.axes[axis].start.clone() + tile[axis].clone() * sizes[axis] + own[axis].clone());
                let first: Vec<_> = first.map(|index| b.bind("index", index, &mut body)).collect();
                let is_inside = (1..rank).map(|axis| below(first[axis].clone(), nest.axes[axis].end.clone()));
                let is_inside = is_inside.reduce(Expr::and).expect("there is a second axis");
                body.push(only_if(is_inside, vec![b.column(nest, &first, depth)]));
                body
            })]
        });
        out.push(overwriting(launch, nest));
        Some(out)
    }

    /// Up to `depth` points along the first axis.
    fn column(&mut self, nest: &Nest, first: &[Expr], depth: i64) -> Stmt {
        let at = |step: Expr| [&[first[0].clone() + step], &first[1..]].concat();
        let left = nest.axes[0].end.clone() - first[0].clone();
        let unrolled = (0..depth).flat_map(|step| self.point(nest, at(first[0].like(step)))).collect();
        let rest = self.repeat("step", left.clone(), |b, step| b.point(nest, at(step)));
        Stmt::branch(up_to(self.long(depth), left), unrolled, rest)
    }
}
