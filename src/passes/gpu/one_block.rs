//! Work for a single block, where barriers can take the place of launches and transfers: a whole loop of small
//! patterns, or the small updates that stand between the launches of a loop.

use std::collections::BTreeSet;

use super::builder::*;
use super::locals;
use super::sharing::{self, Sharing};
use super::unroll::weight;
use crate::analysis::{Footprint, accumulations, work};
use crate::apt::visit::{Rewriter, Substitution, Uses, each_stmt, each_stmt_mut};
use crate::apt::*;

const BLOCK_THREADS: i64 = 512;
/// A block does about this many operations in the time of a launch.
const MOST_OPERATIONS: i64 = 1 << 17;
/// Each takes a word of the kernel's parameters, and an array one more for each extent.
const MOST_VARIABLES: usize = 25;
/// For all arrays that a loop declares.
const SHARED_BYTES: i64 = 16 << 10;

pub fn has_marked_nest(stmt: &Stmt) -> bool {
    stmt.any(&|stmt| stmt.as_nest().is_some_and(is_marked))
}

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
        let mut launch = self.launch(self.long(1), threads, |b, _| {
            let mut body = Vec::new();
            for stmt in updates {
                match stmt.kind {
                    StmtKind::Nest(nest) => b.spread(*nest, &mut body),
                    _ => body.push(stmt),
                }
            }
            body
        });
        if let StmtKind::Nest(grid) = &mut launch.kind {
            grid.schedule.threads = Threads::Grid(Grid { threads: threads as u32, follows_data: true });
        }
        launch
    }

    /// The condition under which all of the loop `stmt` should be one launch, if it can be.
    pub fn is_narrow(&self, stmt: &Stmt) -> Option<Expr> {
        let mut block = vec![stmt.clone()];
        each_stmt_mut(&mut block, &mut open_sweep);
        let (data, uses) = (&*self.unit.data, Uses::of(&block));
        let mut sizes = Vec::new();
        self.sizes(&block, &mut sizes)?;
        let fits = !stmt.jumps_out()
            && uses.all.len() <= MOST_VARIABLES
            && locals::total_bytes(&block, data)? <= SHARED_BYTES
            && sizes.iter().all(|size| uses.is_invariant(size));
        sizes.into_iter().filter(|_| fits).reduce(Expr::max).map(|largest| up_to(largest, self.long(MOST_OPERATIONS)))
    }

    /// Collects the operations of each step that the threads would share. `None` if a statement is not for them.
    fn sizes(&self, block: &Block, sizes: &mut Vec<Expr>) -> Option<()> {
        const OPERATIONS_IN_COPY: i64 = 4;
        let data = &*self.unit.data;
        let cells = |place: &Place| {
            let extents = data.extents(place, self.span).into_iter();
            extents.fold(self.long(OPERATIONS_IN_COPY), |cells, extent| cells * extent)
        };
        for stmt in block {
            match &stmt.kind {
                StmtKind::Nest(nest) if is_marked(nest) => {
                    let is_private = |own: &_| Sharing::of(own) == Sharing::Private;
                    let fits = nest.order == Order::Independent
                        && !stmt.calls()
                        && locals::total_bytes(&nest.body, data)? <= locals::STACK_BYTES
                        && !accumulations(nest, data).iter().any(is_private);
                    sizes.push(fits.then(|| nest.points().at_least(BLOCK_THREADS) * work(nest, stmt.span))?);
                }
                StmtKind::Copy { to, from } if data.same_shape(to, from) => sizes.push(cells(to)),
                StmtKind::Swap(first, _) => sizes.push(cells(&(*first).into())),
                StmtKind::Nest(nest) if nest.order != Order::Loop => return None,
                _ if stmt.repeats() && !has_marked_nest(stmt) => return None,
                StmtKind::Declare { init: Init::File(_), .. } | StmtKind::Copy { .. } => return None,
                StmtKind::Call(_) | StmtKind::Print { .. } | StmtKind::Read { .. } => return None,
                _ => stmt.blocks().into_iter().try_for_each(|inner| self.sizes(inner, sizes))?,
            }
        }
        Some(())
    }

    /// The launch for a loop that [`Self::is_narrow`] allows. Scalars that it writes come back through cells.
    pub fn in_one_block(&mut self, stmt: &Stmt) -> Block {
        self.remark("all steps of its loop in one launch of one block, if they are small");
        let (mut steps, mut out, mut results) = (self.renewed(std::slice::from_ref(stmt)), Vec::new(), Vec::new());
        each_stmt_mut(&mut steps, &mut open_sweep);
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for scalar in Uses::of(&steps).written {
            if let Data { name, element, shape, .. } = self.unit.data[scalar].clone()
                && shape.is_empty()
            {
                let own = self.variable(&name, self.load(scalar), &mut before);
                let cell = self.array(&name, element, vec![self.long(1)], None, &mut out).at([self.long(0)]);
                Substitution::renaming(scalar, own).block(&mut steps);
                after.push(Stmt::assign(cell.clone(), self.load(own)));
                results.push(Stmt::assign(scalar, self.load(cell)));
            }
        }
        self.share_steps(&mut steps);
        out.push(self.launch(self.long(1), BLOCK_THREADS, |_, _| [before, steps, after].concat()));
        [out, results].concat()
    }

    fn share_steps(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            let span = stmt.span;
            let nest = match stmt.kind {
                StmtKind::Nest(mut nest) if is_marked(&nest) => {
                    let accumulators = accumulations(&nest, self.unit.data);
                    let reductions = self.take_reductions(&mut nest, &accumulators);
                    sharing::make_plain(&mut nest.body, self.unit.data, |own| {
                        !accumulators.iter().any(|shared| shared.data() == own.places[0].data)
                    });
                    block.extend(self.start_totals(&reductions));
                    self.spread(*nest, block);
                    block.extend(self.commit_totals(&reductions));
                    continue;
                }
                StmtKind::Copy { to, from } => self.unit.data.copy_as_nest(&to, &from, span),
                StmtKind::Swap(first, second) => self.exchange(first.into(), second.into()),
                StmtKind::Declare { data, init: Init::Array { ref mut fill, .. } } if fill.is_some() => {
                    let fill = fill.take().expect("it was just tested");
                    block.push(stmt);
                    let (array, fill) = (Place::from(data), self.bind("fill", fill, block));
                    self.unit.data.each_cell(&array, Order::Independent, span, |_, cell| {
                        Stmt::assign(array.clone().at(cell), fill)
                    })
                }
                _ => {
                    stmt.blocks_mut().into_iter().for_each(|inner| self.share_steps(inner));
                    block.push(stmt);
                    continue;
                }
            };
            self.spread(nest, block);
        }
    }

    /// The host holds the addresses of arrays, so a kernel swaps their cells.
    fn exchange(&mut self, first: Place, second: Place) -> Nest {
        let (span, element) = (self.span, self.unit.data[first.data].element);
        let kept = self.unit.data.scalar("kept", element, span);
        self.unit.data.each_cell(&first, Order::Independent, span, |data, cell| {
            let [first, second] = [&first, &second].map(|array| array.clone().at(cell.clone()));
            let steps = vec![
                Stmt::declare(kept, data.load(first.clone(), span)),
                Stmt::assign(first, data.load(second.clone(), span)),
                Stmt::assign(second, data.load(kept, span)),
            ];
            Stmt::new(StmtKind::Inlined(steps), span)
        })
    }
}

/// The patterns that the marked nests in `stmt` stand for.
pub fn origins(stmt: &Stmt) -> Vec<Origin> {
    let mut origins = Vec::new();
    each_stmt(std::slice::from_ref(stmt), &mut |stmt| {
        origins.extend(stmt.as_nest().filter(|nest| is_marked(nest)).into_iter().flat_map(|nest| nest.origins.clone()))
    });
    origins
}
