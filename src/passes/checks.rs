//! The checks of a statement, apart from its work. A pass that drops or regroups the work leaves them behind, so that
//! the same one fails first.

use crate::apt::visit::{Access, Visitor};
use crate::apt::*;

/// The parts that can fault, with the choices that guard them, in the order of evaluation.
pub struct Checks(pub Vec<Expr>);

impl Checks {
    pub fn of_stmt(stmt: &Stmt) -> Self {
        let mut checks = Self(Vec::new());
        match &stmt.kind {
            StmtKind::Assign { place, value } => {
                checks.place(place, Access::Write);
                checks.expr(value);
            }
            StmtKind::Combine(Combine { places, values, .. }) => {
                places.iter().for_each(|place| checks.place(place, Access::Update));
                values.iter().for_each(|value| checks.expr(value));
            }
            _ => checks.stmt(stmt),
        }
        checks
    }

    pub fn of<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Self {
        let mut checks = Self(Vec::new());
        exprs.into_iter().for_each(|expr| checks.expr(expr));
        checks
    }

    pub fn append_to(self, block: &mut Block, data: &mut DataTable) {
        self.0.into_iter().for_each(|check| drop(data.bind("checked", check, block)));
    }
}

impl Visitor for Checks {
    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Check(..) => self.0.extend(expr.can_fault().then(|| expr.clone())),
            ExprKind::Select(operands) => {
                let (certain, guarded) = (Self::of(&operands[..1]).0, Self::of(&operands[1..]).0);
                let only_repeats = guarded.iter().all(|check| certain.contains(check));
                self.0.extend(if only_repeats { certain } else { vec![expr.clone()] });
            }
            _ => self.walk_expr(expr),
        }
    }
}
