//! Propagates constants, copies and shapes, and removes the checks that the ranges of the indices prove.

use std::collections::{HashMap, HashSet};

use super::Unit;
use crate::analysis::{Facts, FlowRewriter};
use crate::apt::visit::{self, Rewriter};
use crate::apt::*;

/// An integer expression of up to this many nodes is put in the place of its variable, where analyses can see it.
const LARGEST_COPIED: usize = 9;

struct Propagator<'a> {
    data: &'a mut DataTable,
    assigned: HashSet<DataId>,
    values: HashMap<DataId, Expr>,
    /// List literals that are never written.
    tables: HashMap<DataId, Vec<Option<u64>>>,
    facts: Facts,
}

pub fn run(body: &mut Block, unit: &mut Unit) {
    let (values, tables) = Default::default();
    Propagator { data: unit.data, assigned: visit::assigned(body), values, tables, facts: Facts::unguarded() }
        .block(body);
}

fn is_stable(expr: &Expr, assigned: &HashSet<DataId>) -> bool {
    !expr.any(&|part| matches!(&part.kind, ExprKind::Load(place) if place.whole().is_none_or(|data| assigned.contains(&data))))
}

impl Propagator<'_> {
    fn is_copyable(&self, value: &Expr) -> bool {
        let most = if value.ty.is_integer() { LARGEST_COPIED } else { 1 };
        value.size() <= most && !value.can_fault() && is_stable(value, &self.assigned)
    }

    fn learn_extents(&mut self, array: DataId, extents: &[Expr]) {
        for (dimension, extent) in extents.iter().enumerate() {
            let given = if let ExprKind::Check(Check::Extent, operands) = &extent.kind { &operands[0] } else { extent };
            if self.is_copyable(given) && given.as_integer().is_none_or(|known| known >= 0) {
                let value = self.simplify(given.clone().cast(Element::Long));
                self.data.learn_extent(array, dimension, value, extent.clone());
            }
        }
    }

    /// The value of a check that cannot fail.
    fn proven(&mut self, check: Check, value: &Expr, bound: &Expr) -> Option<Expr> {
        if check == Check::Divisor {
            let (low, high) = self.facts.range(value);
            return (low > 0 || high < 0).then(|| value.clone());
        }
        if check == Check::Shapes {
            let fits = value.compared_extents()?.iter().all(|[found, expected]| self.facts.are_equal(found, expected));
            return fits.then(|| value.like(0));
        }
        let sum = Linear::of(value);
        (!bound.can_fault() && self.facts.passes(check, &sum, value.ty, bound)).then(|| value.as_long(&sum))
    }

    fn simplify(&mut self, expr: Expr) -> Expr {
        let is_long = expr.ty == Element::Long;
        let simpler = match (&expr.kind, expr.operands()) {
            (ExprKind::Check(check, _), [value, bound]) => {
                self.proven(*check, value, bound).map(|value| match value.ty {
                    Element::Long => value.narrow(expr.ty),
                    _ => value,
                })
            }
            (ExprKind::Cast(_), [inner]) if is_long && inner.ty.is_integer() => {
                let sum = Linear::of(inner);
                // A sum of narrow cells takes half the vector lanes as it is.
                let is_of_cells = sum.terms.len() > 2 && sum.terms.iter().all(|(atom, _)| atom.ty.size() < 4);
                (!is_of_cells && self.facts.fits(&sum, inner.ty)).then(|| inner.as_long(&sum))
            }
            (ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, _), _) if is_long && !expr.can_fault() => {
                Some(Linear::of(&expr).to_long(expr.span))
            }
            (ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), _), [left, right])
                if expr.ty.is_integer() && !expr.can_fault() =>
            {
                let orders = [(left, right), (right, left)];
                let ordered = orders.into_iter().find(|(low, high)| self.facts.is_at_most(low, high));
                ordered.map(|(low, high)| if *op == BinaryOp::Min { low.clone() } else { high.clone() })
            }
            (ExprKind::Binary(BinaryOp::Rem, _), [position, period]) if expr.ty.is_signed() => {
                self.wrapped(position, period)
            }
            (ExprKind::Load(place), _) => self.cell(place).map(|bits| Expr::constant(expr.ty, bits, expr.span)),
            _ => None,
        };
        simpler.unwrap_or(expr)
    }

    /// The remainder as a choice, if an index goes past its period at most once. That shows its distance to the analysis.
    fn wrapped(&mut self, position: &Expr, period: &Expr) -> Option<Expr> {
        const LARGEST_POSITION: usize = 16;
        let period = if let ExprKind::Check(Check::Divisor, _) = period.kind { period.unchecked() } else { period };
        let [long_position, long_period] = [position, period].map(|own| own.clone().cast(Element::Long));
        let wraps_once = position.size() <= LARGEST_POSITION
            && !position.can_fault()
            && !period.can_fault()
            && self.facts.is_at_most(&position.like(0), position)
            && self.facts.is_below(&(long_position - long_period.clone()), &long_period);
        let is_past = position.clone().binary(BinaryOp::Ge, period.clone());
        wraps_once.then(|| is_past.select(position.clone() - period.clone(), position.clone()))
    }

    fn cell(&self, place: &Place) -> Option<u64> {
        let table = self.tables.get(&place.data)?;
        let mut dimensions = place.subscripts.iter().zip(&self.data[place.data].shape);
        let position =
            dimensions.try_fold(0, |position, (index, extent)| Some(position * (*extent)? + index.as_integer()?))?;
        *table.get(position as usize)?
    }

    /// Appends what is left of a simplified statement.
    fn keep(stmt: Stmt, out: &mut Block) {
        let is_empty = |axis: &Axis| Linear::difference(&axis.end, &axis.start).is_some_and(|width| width <= 0);
        let can_fault = |axis: &Axis| axis.start.can_fault() || axis.end.can_fault();
        match stmt.kind {
            StmtKind::Branch(mut cases) => {
                cases.retain(|case| case.condition.as_ref().and_then(Expr::as_const) != Some(0));
                if let Some(certain) =
                    cases.iter().position(|case| case.condition.iter().all(|test| test.as_const().is_some()))
                {
                    cases.truncate(certain + 1);
                    cases[certain].condition = None;
                }
                match &mut cases[..] {
                    [] => {}
                    [BranchCase { condition: None, body }] => out.append(body),
                    _ => out.push(Stmt::new(StmtKind::Branch(cases), stmt.span)),
                }
            }
            StmtKind::Nest(nest) if nest.axes.iter().any(is_empty) && !nest.axes.iter().any(can_fault) => {}
            _ => out.push(stmt),
        }
    }
}

impl FlowRewriter for Propagator<'_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Rewriter for Propagator<'_> {
    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            self.stmt(&mut stmt);
            Self::keep(stmt, block);
        }
    }

    fn stmt(&mut self, stmt: &mut Stmt) {
        self.flow_stmt(stmt);
        self.data.forget_rewritten_extents(stmt);
        let StmtKind::Declare { data, init } = &stmt.kind else { return };
        match init {
            Init::Array { extents, .. } => self.learn_extents(*data, extents),
            _ if self.assigned.contains(data) => {}
            Init::Scalar(value) => self.values.extend(self.is_copyable(value).then(|| (*data, value.clone()))),
            Init::Cells(cells) => drop(self.tables.insert(*data, cells.iter().map(Expr::as_const).collect())),
            Init::File(_) => {}
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        let known = match expr.kind {
            ExprKind::Extent(array, dimension) => Some(self.data.extent(array, dimension, expr.span)),
            _ => expr.as_variable().and_then(|variable| self.values.get(&variable)).cloned(),
        };
        if let Some(known) = known {
            *expr = Expr { span: expr.span, ..known };
            return;
        }
        self.flow_expr(expr);
        *expr = self.simplify(expr.take().refold());
    }
}
