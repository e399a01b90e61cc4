//! The small updates that stand between the launches of a loop, such as a border or a source. One block runs several,
//! with barriers in the stead of launches and transfers.

use std::collections::BTreeSet;

use super::builder::*;
use super::unroll::weight;
use crate::analysis::Footprint;
use crate::apt::visit::Uses;
use crate::apt::*;

const BLOCK_THREADS: i64 = 512;
/// Each takes a word of the kernel's parameters, and an array one more for each extent.
const MOST_VARIABLES: usize = 25;

/// Whether `stmt` only updates some of the `shared` arrays from arrays, and several threads can do that.
pub fn is_small_update(stmt: &Stmt, shared: &BTreeSet<DataId>, data: &DataTable) -> bool {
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
            nest.points().as_integer().is_some_and(|points| points <= WARP)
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
    pub fn small_updates(&mut self, updates: Block) -> Stmt {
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
