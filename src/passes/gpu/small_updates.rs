//! The small updates that stand between the launches of a loop, such as a border or a source. One block runs several,
//! with barriers in the stead of launches and transfers.

use std::collections::BTreeSet;

use super::builder::*;
use super::flat::Worker;
use super::unroll::weight;
use crate::analysis::Footprint;
use crate::apt::visit::Uses;
use crate::apt::*;
use crate::passes::builder::known_width;

const BLOCK_THREADS: i64 = 512;
/// A block takes so many points in about the time of a launch.
const MOST_POINTS: i64 = 1 << 13;
const THIN: i64 = 16;
/// Each takes a word of the kernel's parameters, and an array one more for each extent.
const MOST_VARIABLES: usize = 25;

pub fn long_axes(nest: &Nest) -> usize {
    nest.axes.iter().filter(|axis| known_width(axis).is_none_or(|width| width > THIN)).count()
}

/// Whether `stmt` only updates some of the `shared` arrays from arrays, and several threads can do that. The steps
/// beside it have so many long axes.
pub fn is_small_update(stmt: &Stmt, rank_of_steps: usize, shared: &BTreeSet<DataId>, data: &DataTable) -> bool {
    let has_form = match &stmt.kind {
        StmtKind::Assign { .. } => Uses::of_stmt(stmt).read.iter().any(|&own| data[own].is_array()),
        StmtKind::Nest(nest) if nest.order == Order::Loop && weight(&nest.body).is_some() => {
            let footprint = Footprint::of(nest);
            let is_output =
                |stmt: &Stmt| matches!(stmt.kind, StmtKind::Print { .. } | StmtKind::Read { .. } | StmtKind::Swap(..));
            !nest.body.iter().any(|stmt| stmt.jumps_out() || stmt.any(&is_output))
                && !nest.combines()
                && !footprint.arrays().any(|array| footprint.is_carried(array))
        }
        StmtKind::Nest(nest) if is_marked(nest) && nest.order == Order::Independent => {
            // The passes have made the boxes of a frame, whose widths do not show that they are thin.
            let is_frame = nest.origins.is_empty()
                && nest.axes.iter().any(|own| {
                    matches!(own.end.kind, ExprKind::Select(_)) || matches!(own.start.kind, ExprKind::Select(_))
                });
            (long_axes(nest) < rank_of_steps || is_frame)
                && nest.points().as_integer().is_none_or(|points| points <= MOST_POINTS)
                && nest.axes.iter().all(|axis| Uses::default().has_fixed_bounds(axis))
                && weight(&nest.body).is_some()
                && !nest.combines()
        }
        _ => false,
    };
    has_form && {
        let uses = Uses::of_stmt(stmt);
        !uses.written.is_empty() && uses.written.is_subset(shared) && uses.all.len() <= MOST_VARIABLES
    }
}

impl Builder<'_, '_> {
    /// Runs statements for which [`is_small_update`] holds on the side that has their arrays.
    pub fn small_updates(&mut self, updates: Block) -> Block {
        let is_pattern = |stmt: &&Stmt| stmt.as_nest().is_some_and(is_marked);
        let patterns = updates.iter().filter(is_pattern).filter_map(Stmt::as_nest);
        let are_small = self.all(patterns.map(|nest| up_to(nest.points(), self.long(MOST_POINTS))));
        let apart = |b: &mut Self| {
            let mut out = Vec::new();
            for group in updates.chunk_by(|first, second| !is_pattern(&first) && !is_pattern(&second)) {
                match group[0].as_nest().filter(|nest| is_marked(nest)).cloned() {
                    Some(mut nest) => {
                        b.origins.clone_from(&nest.origins);
                        nest.fix_bounds(b.unit.data, &mut out);
                        out.extend(b.flat_as(&nest, Worker::Thread, false));
                    }
                    None => out.push(b.in_one_block(group.to_vec())),
                }
            }
            out
        };
        self.remark("with the small updates beside it in one block, if it is small");
        self.choose(are_small, |b| vec![b.in_one_block(updates.clone())], apart)
    }

    fn in_one_block(&mut self, updates: Block) -> Stmt {
        let threads = if updates.iter().any(Stmt::repeats) { BLOCK_THREADS } else { WARP };
        let launch = self.launch(self.long(1), threads, |b, _| {
            let mut body = Vec::new();
            for stmt in updates {
                match stmt.kind {
                    StmtKind::Nest(nest) => b.spread(*nest, &mut body),
                    _ => body.push(stmt),
                }
            }
            body
        });
        of_kind(launch, Launch::FollowsData)
    }
}
