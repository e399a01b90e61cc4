//! Makes the statements of a time step into the stages of a sweep, which all have one rank.
//!
//! The update of a border, a source or a receiver has fewer axes than the grid. It is placed where it touches the grid,
//! as a box that is one cell thick along the axes that it lacks.

use std::collections::BTreeSet;

use super::{Refusal, Rename};
use crate::analysis::{Footprint, Reference, accumulations};
use crate::apt::visit::{self, Rewriter, Substitution, Uses};
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::copies::have_one_shape;
use crate::source::Span;

const MOST_STAGES: usize = 32;
const HIGHEST_RANK: usize = 3;

pub struct Stage {
    pub nest: Nest,
    pub span: Span,
    /// For each axis that it was given, where it touches the grid if it does.
    pub positions: Vec<Option<Expr>>,
}

pub struct Step {
    pub stages: Vec<Stage>,
    /// They follow the stages, which name the arrays as they are at the start of the step.
    pub swaps: Vec<[DataId; 2]>,
}

impl Step {
    /// `body` is that of a loop which has `uses`.
    pub fn of(body: Block, uses: &Uses, is_inspected: bool, unit: &mut Unit) -> Result<Self, Refusal> {
        let mut step = Self::split(body, uses, is_inspected, unit)?;
        let rank = step.stages.iter().map(|stage| stage.nest.axes.len()).max().unwrap_or(0);
        if rank == 0 || step.stages.len() > MOST_STAGES {
            return Err(Refusal::Statement);
        }
        let is_fixed = |axis: &Axis| uses.has_fixed_bounds(axis);
        if rank > HIGHEST_RANK || !step.stages.iter().flat_map(|stage| &stage.nest.axes).all(is_fixed) {
            return Err(Refusal::Domains);
        }
        let each: Vec<_> = step.stages.iter().map(|stage| Uses::of(&stage.nest.body)).collect();
        let full = step.stages.iter().zip(&each).filter(|(stage, _)| stage.nest.axes.len() == rank);
        let swapped: BTreeSet<_> = step.swaps.as_flattened().iter().copied().collect();
        let grids = full.flat_map(|(_, own)| own.arrays(unit.data)).chain(swapped.iter().copied());
        let grids: BTreeSet<_> = grids.filter(|own| uses.written.contains(own)).collect();
        for stage in step.stages.iter_mut() {
            let is_shared = |array: DataId| {
                let users = each.iter().filter(|own| own.touches(array)).count();
                uses.written.contains(&array) && (users > 1 || swapped.contains(&array))
            };
            stage.positions = vec![None; rank];
            if stage.nest.axes.len() < rank {
                stage.place(&grids, &is_shared, uses, unit.data).ok_or(Refusal::Domains)?;
            }
            if !accumulations(&stage.nest, unit.data).is_empty() {
                return Err(Refusal::Reduction);
            }
        }
        Ok(step)
    }

    /// Statements that are not nests become nests without axes.
    fn split(body: Block, uses: &Uses, is_inspected: bool, unit: &mut Unit) -> Result<Self, Refusal> {
        let (mut stages, mut swaps, mut values) = (Vec::<Stage>::new(), Vec::new(), Vec::new());
        let (mut names, mut locals) = (Rename::default(), BTreeSet::new());
        let each: Vec<_> = body.iter().map(Uses::of_stmt).collect();
        for (position, mut stmt) in body.into_iter().enumerate() {
            // The last stage goes on for as long as a variable that it has declared is needed.
            let is_open = each[position..].iter().any(|later| !later.all.is_disjoint(&locals));
            if let (StmtKind::Swap(first, second), false) = (&stmt.kind, is_open) {
                let [was_first, was_second] = [*first, *second].map(|array| names.of(array));
                names.0.extend([(*first, was_second), (*second, was_first)]);
                swaps.push([*first, *second]);
                continue;
            }
            names.stmt(&mut stmt);
            let (span, is_fixed) = (stmt.span, |expr: &Expr| !expr.reads(&|data| uses.written.contains(&data)));
            let is_scalar = |stmt: &Stmt| match &stmt.kind {
                StmtKind::Declare { init, .. } => matches!(init, Init::Scalar(_)),
                kind => matches!(kind, StmtKind::Assign { .. } | StmtKind::Branch(_)),
            };
            let mut nest = match &stmt.kind {
                // A value that depends only on the step is computed by each stage for itself.
                StmtKind::Declare { init: Init::Scalar(value), .. }
                    if !is_open && is_fixed(value) && (is_inspected || !value.can_fault()) =>
                {
                    values.push(stmt);
                    continue;
                }
                _ if !stmt.any(&|stmt| !is_scalar(stmt)) => {
                    locals.extend(stmt.declared());
                    if let Some(open) = stages.last_mut().filter(|_| is_open) {
                        open.nest.body.push(stmt);
                        continue;
                    }
                    Nest::new(Vec::new(), vec![stmt], Order::Independent, Vec::new())
                }
                _ if is_open => return Err(Refusal::Far),
                StmtKind::Nest(nest) if nest.order == Order::Independent => (**nest).clone(),
                StmtKind::Copy { to, from }
                    if have_one_shape(to, from, unit)
                        && !visit::can_fault(&stmt)
                        && to.subscripts.iter().chain(&from.subscripts).all(is_fixed) =>
                {
                    unit.data.copy_as_nest(to, from, span)
                }
                _ => return Err(Refusal::Statement),
            };
            nest.body.splice(0..0, values.iter().cloned());
            stages.push(Stage { nest, span, positions: Vec::new() });
        }
        for Stage { nest, span, .. } in &mut stages {
            let renewed = Substitution::renewing(unit.data).copy_of(&[Stmt::nest(nest.clone(), *span)]);
            *nest = renewed[0].as_nest().expect("a nest is copied to a nest").clone();
        }
        Ok(Self { stages, swaps })
    }
}

impl Stage {
    /// Gives it one axis for each dimension of the `grids`.
    fn place(
        &mut self,
        grids: &BTreeSet<DataId>,
        is_shared: &dyn Fn(DataId) -> bool,
        uses: &Uses,
        data: &mut DataTable,
    ) -> Option<()> {
        let (footprint, rank, span) =
            (Footprint::over(&self.nest.axes, &self.nest.body), self.positions.len(), self.span);
        if self.nest.body.iter().any(|stmt| stmt.any(&Stmt::repeats)) {
            return None;
        }
        let candidates = footprint.references.iter().filter(|own| grids.contains(&own.data));
        let anchor =
            candidates.filter(|own| own.subscripts.len() >= rank).min_by_key(|own| (!own.certain, !own.writes()))?;
        let position = |reference: &Reference, dimension: usize| {
            let subscript = reference.subscripts.get(dimension)?.as_ref().filter(|own| own.is_invariant())?;
            footprint.express(&subscript.rest, span).filter(|own| uses.is_invariant(own))
        };
        // Where the anchor does not happen, its subscripts may be anything.
        let is_in_bounds = anchor.certain && !self.nest.body.iter().any(visit::can_fault);
        let mut unused: Vec<_> = std::mem::take(&mut self.nest.axes).into_iter().map(Some).collect();
        for dimension in 0..rank {
            let moving =
                anchor.subscripts[dimension].as_ref().and_then(|own| own.axis()).filter(|&(_, step)| step == 1);
            if let Some(own) = moving.and_then(|(axis, _)| unused[axis].take()) {
                self.nest.axes.push(own);
                continue;
            }
            let mut start = position(anchor, dimension).unwrap_or(Expr::long(0, span));
            self.positions[dimension] = Some(start.clone());
            if !is_in_bounds {
                let exact = start.clone();
                start = start.min(data.extent(anchor.data, dimension, span) - 1).at_least(0);
                let is_there =
                    |own: &Reference| own.data == anchor.data && position(own, dimension).as_ref() == Some(&exact);
                if !footprint.references.iter().filter(|own| is_shared(own.data)).all(is_there) {
                    self.positions[dimension] = Some(start.clone());
                }
            }
            self.nest.axes.push(Axis {
                index: data.scalar("cell", Element::Long, span),
                end: start.clone() + 1,
                start,
            });
        }
        unused.iter().all(Option::is_none).then_some(())
    }
}
