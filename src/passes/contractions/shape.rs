//! Brings a nest into the form of a contraction: a box of cells, each of which runs one loop over a box of terms.

use super::region::{Constraint, Region};
use crate::apt::visit::{self, Rewriter, Substitution, Uses};
use crate::apt::*;
use crate::passes::builder::{known_width, when};
use crate::passes::flatten::merged_reduction;
use crate::passes::forget_origins;
use crate::source::Span;

pub struct Shape {
    pub cells: Vec<Axis>,
    pub terms: Vec<Axis>,
    /// What runs for each cell, with the loop over the terms somewhere in its branches.
    pub body: Block,
    /// What a cell has declared when it gets to the loop.
    pub declarations: Vec<(DataId, Expr)>,
    /// One round of the loop, without the guards in `term_constraints`.
    pub round: Block,
    /// Outside of these a cell does not get to the loop, nor unless `conditions` hold, which are the same for all.
    pub cell_constraints: Vec<Constraint>,
    pub conditions: Vec<Expr>,
    /// A round runs exactly where these hold.
    pub term_constraints: Vec<Constraint>,
    /// Some points of the boxes do not run.
    pub is_guarded: bool,
}

pub fn has_loop(stmt: &Stmt) -> bool {
    stmt.any(&Stmt::repeats)
}

/// The last statement of `body`, if those before it only name values.
fn after_names<'a>(body: &'a [Stmt], assigned: &dyn Fn(DataId) -> bool) -> Option<(&'a [Stmt], &'a Stmt)> {
    let (last, before) = body.split_last()?;
    let is_name =
        |stmt: &Stmt| matches!(stmt.kind, StmtKind::Declare { data, init: Init::Scalar(_) } if !assigned(data));
    before.iter().all(is_name).then_some((before, last))
}

impl Shape {
    /// The reason is for a nest in which users might see a product.
    pub fn of(nest: &Nest, exact: &[Expr], span: Span, data: &DataTable) -> Result<Self, Option<&'static str>> {
        let (inside, assigned) = (Uses::of_iteration(nest), visit::assigned(&nest.body));
        let (is_invariant, is_assigned) = (|expr: &Expr| inside.is_invariant(expr), |own| assigned.contains(&own));
        let mut region = Region { axes: Vec::new(), is_invariant: &is_invariant, exact };
        let (mut body, mut axes, mut names, mut bounds) = (nest.body.clone(), nest.axes.clone(), vec![], vec![]);
        loop {
            for axis in axes {
                bounds.extend(region.enter(&axis, &mut body, data).ok_or(None)?);
            }
            let Some((before, last)) = after_names(&body, &is_assigned) else { break };
            let is_cells = |inner: &&Nest| inner.order == Order::Independent && inner.body.iter().any(has_loop);
            // What comes before would not be checked where the inner nest is empty, and might be read after a store.
            let can_repeat =
                |stmt: &Stmt| !visit::can_fault(stmt) && Uses::of_stmt(stmt).read.is_disjoint(&inside.written);
            let Some(inner) = last.as_nest().filter(is_cells).filter(|_| before.iter().all(can_repeat)) else { break };
            names.extend_from_slice(before);
            (axes, body) = (inner.axes.clone(), inner.body.clone());
        }
        if let Some(inside) = bounds.iter().map(|bound| bound.holds(span)).reduce(Expr::and) {
            body = vec![when(inside, body)];
        }
        body.splice(0..0, names);
        forget_origins(&mut body);
        if region.axes.len() < 2 {
            return Err(None);
        }

        let (mut block, mut declarations, mut conditions, mut cell_constraints) = (&body, vec![], vec![], vec![]);
        let (mut skips_bounds, mut is_guarded) = (!bounds.is_empty(), false);
        cell_constraints.extend(bounds);
        let inner = loop {
            let position = block.iter().position(has_loop).ok_or(None)?;
            let is_local = |stmt: &Stmt| Uses::of_stmt(stmt).written.is_subset(&inside.declared);
            let is_plain = |stmt: &Stmt| match &stmt.kind {
                StmtKind::Declare { init, .. } => matches!(init, Init::Scalar(_)),
                kind => matches!(
                    kind,
                    StmtKind::Assign { .. } | StmtKind::Combine(_) | StmtKind::Branch(_) | StmtKind::Nest(_)
                ),
            };
            if block.iter().any(|stmt| stmt.any(&|own| !is_plain(own))) {
                return Err(None);
            } else if block[position + 1..].iter().any(has_loop) {
                return Err(Some("a cell runs several loops"));
            } else if !block[..position].iter().all(is_local) {
                return Err(Some("a cell is stored to before its loop"));
            }
            declarations.extend(block[..position].iter().filter_map(|stmt| match &stmt.kind {
                StmtKind::Declare { data, init: Init::Scalar(value) } => Some((*data, value.clone())),
                _ => None,
            }));
            let StmtKind::Branch(cases) = &block[position].kind else { break block[position].as_nest().ok_or(None)? };
            let taken = cases.iter().position(|case| case.body.iter().any(has_loop)).ok_or(None)?;
            if cases[taken + 1..].iter().any(|case| case.body.iter().any(has_loop)) {
                return Err(Some("a cell runs several loops"));
            }
            for (number, case) in cases.iter().enumerate().take(taken + 1) {
                if let Some(condition) = case.condition.as_ref().filter(|_| !std::mem::take(&mut skips_bounds)) {
                    let constraints = region.nearly(condition, number == taken, &mut conditions);
                    cell_constraints.extend(constraints.ok_or("its loop is under a condition that is not linear")?);
                }
            }
            (block, is_guarded) = (&cases[taken].body, true);
        };

        let inner = merged_reduction(inner).unwrap_or(inner.clone());
        let (rank, mut term_constraints, mut names) = (region.axes.len(), Vec::new(), Vec::new());
        let (mut axes, mut round) = (inner.axes, inner.body);
        loop {
            for axis in axes {
                let constraints = region.enter(&axis, &mut round, data);
                term_constraints.extend(constraints.ok_or("the bounds of its loop are not linear")?);
            }
            let Some((before, last)) = after_names(&round, &is_assigned) else { break };
            let reads_sum =
                |stmt: &Stmt| Uses::of_stmt(stmt).read.iter().any(|&own| !data[own].is_array() && is_assigned(own));
            let inner = match &last.kind {
                _ if before.iter().any(reads_sum) => break,
                StmtKind::Nest(inner) => (inner.axes.clone(), inner.body.clone()),
                StmtKind::Branch(cases) => {
                    let [BranchCase { condition: Some(condition), body }] = &cases[..] else { break };
                    let Some(constraints) = region.exactly(condition, true) else { break };
                    term_constraints.extend(constraints);
                    (Vec::new(), body.clone())
                }
                _ => break,
            };
            // A check must not be lost where an inner loop is empty.
            if before.iter().any(visit::can_fault) {
                break;
            }
            names.extend_from_slice(before);
            (axes, round) = inner;
        }
        round.splice(0..0, names);
        if round.iter().any(has_loop) {
            return Err(None);
        }
        is_guarded |= !term_constraints.is_empty();
        let (terms, cells) = (region.axes.split_off(rank), region.axes);
        let mut shape = Self {
            cells,
            terms,
            body,
            declarations,
            round,
            cell_constraints,
            conditions,
            term_constraints,
            is_guarded,
        };
        shape.drop_unit_axes();
        Ok(shape)
    }

    pub fn constraints(&self) -> impl Iterator<Item = &Constraint> {
        self.cell_constraints.iter().chain(&self.term_constraints)
    }

    fn drop_unit_axes(&mut self) {
        let is_unit =
            |axis: &Axis| known_width(axis) == Some(1) && self.constraints().all(|own| own.factor(axis.index) == 0);
        let (units, cells): (Vec<_>, _) = self.cells.iter().cloned().partition(is_unit);
        let values = units.into_iter().map(|axis| (axis.index, axis.start)).collect();
        let mut substitution = Substitution { values, ..Substitution::default() };
        substitution.block(&mut self.body);
        substitution.block(&mut self.round);
        self.declarations.iter_mut().for_each(|(_, value)| substitution.expr(value));
        self.cells = cells;
    }

    /// The body of a cell with `statements` in the stead of its loop. With `stops`, nothing follows them.
    pub fn body_with(&self, statements: Block, stops: bool) -> Block {
        fn replace(block: &mut Block, statements: Block, stops: bool) {
            let position = block.iter().position(has_loop).expect("`Shape::of` has found the loop");
            if stops {
                block.truncate(position + 1);
            }
            let StmtKind::Branch(cases) = &mut block[position].kind else {
                return drop(block.splice(position..=position, statements));
            };
            let (taken, others): (Vec<_>, Vec<_>) = cases.iter_mut().partition(|case| case.body.iter().any(has_loop));
            others.into_iter().filter(|_| stops).for_each(|case| case.body.clear());
            replace(&mut taken.into_iter().next().expect("one case has the loop").body, statements, stops);
        }
        let mut body = self.body.clone();
        replace(&mut body, statements, stops);
        body
    }
}
