//! Takes out of a statement what every rank has to know before it: whether its checks pass, and which cells it means.

use super::*;
use crate::apt::visit::{Access, Rewriter};

/// Gives declarations that have to run first, in the order in which the statement would have evaluated them.
pub fn hoist(stmt: &mut Stmt, is_split: &dyn Fn(DataId) -> bool, data: &mut DataTable) -> Block {
    let mut hoister = Hoister { is_split, data, out: Vec::new() };
    match &mut stmt.kind {
        StmtKind::Assign { place, .. } | StmtKind::Copy { to: place, .. } => hoister.place(place, Access::Write),
        StmtKind::Combine(own) => own.places.iter_mut().for_each(|place| hoister.place(place, Access::Update)),
        _ => {}
    }
    hoister.stmt(stmt);
    hoister.out
}

struct Hoister<'a> {
    is_split: &'a dyn Fn(DataId) -> bool,
    data: &'a mut DataTable,
    out: Block,
}

impl Hoister<'_> {
    fn bind(&mut self, name: &str, expr: &mut Expr) {
        *expr = self.data.bind(name, expr.take(), &mut self.out);
    }
}

impl Rewriter for Hoister<'_> {
    fn expr(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Select(operands) => self.expr(&mut operands[0]),
            _ => self.walk_expr(expr),
        }
        if expr.can_fault() {
            self.bind("checked", expr);
        }
    }

    fn place(&mut self, place: &mut Place, _: Access) {
        let is_opaque = |part: &Expr| {
            part.ty.is_real()
                || part.ty == Element::UInt64
                || matches!(&part.kind, ExprKind::Load(own) if own.whole().is_none())
        };
        for subscript in &mut place.subscripts {
            self.expr(subscript);
            if (self.is_split)(place.data) && subscript.any(&is_opaque) {
                self.bind("subscript", subscript);
            }
        }
    }
}
