//! Runs a chain of stencils in one launch. A block computes each stage for its tile and the halo that the later stages
//! read, and the arrays between the stages exist only as those windows in shared memory.

use super::builder::*;
use super::planner;
use super::unroll::weight;
use super::window::{WINDOW_THREADS, Windows};
use crate::analysis::Facts;
use crate::apt::visit::{Access, Rewriter};
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::stencil_chains::{self, Link, Temporaries, Tiler};

pub fn run(block: &mut Block, unit: &mut Unit) {
    // Ranks divide nests, and this would leave them a launch.
    if !unit.is_for_ranks() {
        stencil_chains::replace(block, &Tiler { admits, tile }, unit);
    }
}

fn admits(block: &Block, stages: &[Link], unit: &Unit) -> bool {
    let (newest, data) = (&stages[stages.len() - 1], &*unit.data);
    let nest = newest.nest(block);
    let Some(Plan { split: ref tile, .. }) = planner::stencil_chain(nest.axes.len()) else { return false };
    let cells = |stage: &Link| stage.region(tile).iter().product::<i64>();
    let bytes = |stage: &Link| -> i64 {
        // Each window starts at a multiple of 16 bytes.
        let bytes = |&array: &DataId| (cells(stage) as usize * data[array].element.size()).next_multiple_of(16) as i64;
        stage.footprint.uses.written.iter().map(bytes).sum()
    };
    is_marked(nest)
        && weight(&nest.body).is_some()
        && !nest.combines()
        && nest.axes[tile.len() - 1].width().as_integer().is_none_or(|width| width >= WARP)
        && cells(newest) <= 2 * cells(&stages[0])
        && stages[1..].iter().map(bytes).sum::<i64>() <= unit.gpu().shared_bytes
}

fn tile(block: &Block, stages: &[Link], temporaries: &Temporaries, unit: &mut Unit) -> Stmt {
    let origins = stages.iter().rev().flat_map(|stage| stage.nest(block).origins.clone()).collect();
    let (mut out, end) = (Vec::new(), unit.cite(stages[0].nest(block)));
    let b = &mut Builder { unit, facts: &mut Facts::unguarded(), span: block[stages[0].position].span, origins };
    let mut nests: Vec<_> = stages.iter().map(|stage| stage.nest(block).clone()).collect();
    b.find_overwritten(&mut nests[0]);
    nests.iter_mut().rev().for_each(|nest| nest.fix_bounds(b.unit.data, &mut out));
    let plan = planner::stencil_chain(nests[0].axes.len()).expect("`admits` has checked the rank");
    let (axes, size) = (&nests[0].axes, &plan.split[..]);
    b.remark(format!(
        "on the device, fused by tiles of {} in shared memory into a pipeline that ends in {end}",
        show_size(size)
    ));
    let tiles = b.number_box(axes.iter().zip(size).map(|(axis, &size)| axis.width().pieces(size)).collect(), &mut out);
    let launch = b.launch(tiles.count.clone(), WINDOW_THREADS, |b, tile| {
        let (mut body, mut windows) = (Vec::new(), Windows::default());
        let tile = b.coordinates(&tiles, tile, &mut body);
        for (number, (stage, nest)) in stages.iter().zip(&nests).enumerate().rev() {
            let first = |axis: usize| axes[axis].start.clone() + tile[axis].clone() * size[axis] + stage.halo[axis][0];
            let corner: Vec<_> = (0..size.len()).map(|axis| b.bind("corner", first(axis), &mut body)).collect();
            let kept: Vec<_> = stage.footprint.uses.written.iter().copied().filter(|_| number > 0).collect();
            kept.iter().for_each(|&array| windows.declare(b, array, &corner, &stage.region(size), &mut body));
            let region = b.number_fixed(&stage.region(size));
            body.push(b.among(Team::Thread, region.count.clone(), |b, point| {
                let mut work = Vec::new();
                let own = b.coordinates(&region, point, &mut work).into_iter().zip(&corner);
                let cell: Vec<_> = own.map(|(at, corner)| corner.clone() + at).collect();
                let mut outside = Vec::new();
                for &array in &kept {
                    let zero = Expr::constant(b.unit.data[array].element, 0, b.span);
                    let fill =
                        Stmt::assign(windows.cell(array, &cell), temporaries[&array].fill.clone().unwrap_or(zero));
                    let is_stored = stage
                        .footprint
                        .to(array)
                        .next()
                        .is_some_and(|first| first.access == Access::Write && first.certain);
                    if is_stored { &mut outside } else { &mut work }.push(fill);
                }
                let mut inside = b.point(nest, cell.clone());
                windows.block(&mut inside);
                work.push(Stmt::branch(is_within(&nest.axes, &cell), inside, outside));
                work
            }));
        }
        body
    });
    out.push(overwriting(planned(launch, &plan), &nests[0]));
    Stmt::new(StmtKind::Inlined(out), b.span)
}
