//! An index or extent that is used as an `Int` is checked to fit one. A nest that is sure to make such a check makes
//! it once instead, before it starts.

use super::Unit;
use crate::apt::visit::{MapExpr, Rewriter, Uses, Visitor, replace_stmts};
use crate::apt::*;

pub fn run(body: &mut Block, unit: &mut Unit) {
    replace_stmts(body, &mut |mut stmt, out| {
        let checks = anticipated(&stmt, unit);
        if let (StmtKind::Nest(nest), false) = (&mut stmt.kind, checks.is_empty()) {
            let hoisted: Vec<_> = checks.iter().map(|check| before(nest, check)).collect();
            hoisted.into_iter().for_each(|check| drop(unit.data.bind("checked", check, out)));
            let unchecked = |expr: Expr| match checks.contains(&expr) {
                true => expr.operands()[0].clone().narrow(expr.ty),
                false => expr,
            };
            MapExpr(unchecked).block(&mut nest.body);
        }
        out.push(stmt);
    });
}

/// The checks that a nest makes in every iteration, and that can fail before it with the same effect.
fn anticipated(stmt: &Stmt, unit: &Unit) -> Vec<Expr> {
    let Some(nest) = stmt.as_nest() else { return Vec::new() };
    if nest.axes.iter().any(|axis| axis.start.can_fault() || axis.end.can_fault()) {
        return Vec::new();
    }
    // An index fails its check late, which is only as good as early if any iteration may be the first.
    let is_unordered = nest.order != Order::Loop && !unit.effects.is_visible(stmt);
    let (inside, mut found, mut is_first) = (Uses::of_iteration(nest), Vec::new(), true);
    for stmt in &nest.body {
        let mut certain = CertainChecks { checks: Vec::new(), may_fail_otherwise: false };
        certain.stmt(stmt);
        is_first &= !certain.may_fail_otherwise;
        for check in certain.checks {
            let value = &check.operands()[0];
            let is_index = value.as_variable().is_some_and(|index| nest.indices().contains(&index));
            if (is_index && is_unordered || is_first && inside.is_invariant(value)) && !found.contains(&check) {
                found.push(check);
            }
        }
        is_first &= stmt.blocks().is_empty() && stmt.callee().is_none() && !unit.effects.is_visible(stmt);
        is_first &= !stmt.jumps_out();
    }
    found
}

/// The check as it fails before `nest`, if any iteration would fail it.
fn before(nest: &Nest, check: &Expr) -> Expr {
    let (mut check, zero) = (check.clone(), Expr::long(0, check.span));
    let value = &mut check.operands_mut()[0];
    *value = match nest.axes.iter().find(|axis| value.as_variable() == Some(axis.index)) {
        Some(axis) if nest.axes.len() == 1 && axis.start.as_integer().is_some() => (axis.end.clone() - 1).at_least(0),
        Some(axis) => nest.runs().select(axis.end.clone() - 1, zero),
        None => nest.runs().select(value.take(), zero),
    };
    check
}

/// Collects the checks to fit an `Int` that a statement is sure to make.
struct CertainChecks {
    checks: Vec<Expr>,
    may_fail_otherwise: bool,
}

impl Visitor for CertainChecks {
    fn stmt(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Branch(cases) => cases.iter().take(1).flat_map(|case| &case.condition).for_each(|c| self.expr(c)),
            StmtKind::Nest(nest) => nest.axes.iter().for_each(|axis| self.axis(axis)),
            _ if stmt.blocks().is_empty() => self.walk_stmt(stmt),
            _ => {}
        }
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Check(Check::FitsInt, operands) if !operands[0].can_fault() => self.checks.push(expr.clone()),
            ExprKind::Select(operands) => {
                self.expr(&operands[0]);
                self.may_fail_otherwise |= operands[1..].iter().any(Expr::can_fault);
            }
            _ => {
                self.walk_expr(expr);
                self.may_fail_otherwise |= expr.is_check();
            }
        }
    }
}
