//! A rough count of the operations in one iteration, to decide whether threads pay.

use aptc_runtime::parallel::WORK_PER_CHUNK;

use crate::apt::visit::{EachExpr, Uses, Visitor};
use crate::apt::*;
use crate::source::Span;

/// Stands in for what only the run knows: the rounds of a loop, and the operations of a call or a copy.
const UNKNOWN_ROUNDS: i64 = 32;
const UNKNOWN_OPERATIONS: i64 = 1000;
const ELEMENTARY_FUNCTION: i64 = 20;
/// The count stops here at each level, so that it cannot overflow.
const CEILING: i64 = 1 << 24;

/// A `Long` that can be evaluated before the nest.
pub fn work(nest: &Nest, span: Span) -> Expr {
    Estimate { inside: Some(Uses::of_iteration(nest)), span }.block(&nest.body) + 1
}

/// As [`work`], weighted by how the nest is scheduled.
pub fn work_per_point(nest: &Nest, span: Span) -> Expr {
    /// A nest that is not vectorised takes about this many times as long for each operation.
    const SCALAR_SLOWNESS: i64 = 4;
    match nest.schedule {
        Schedule { threads: Threads::ByPoint, .. } => Expr::long(WORK_PER_CHUNK, span),
        Schedule { lanes: 0, .. } => work(nest, span) * SCALAR_SLOWNESS,
        _ => work(nest, span),
    }
}

/// As [`work`], with a guess for all that only the run knows.
pub fn typical_work(nest: &Nest) -> i64 {
    let estimate = Estimate { inside: None, span: Span::default() }.block(&nest.body);
    estimate.as_integer().expect("it has only constants") + 1
}

struct Estimate {
    /// `None` if the estimate may have only constants.
    inside: Option<Uses>,
    span: Span,
}

impl Estimate {
    fn block(&self, block: &Block) -> Expr {
        let (mut fixed, mut varying) = (0, Expr::long(0, self.span));
        for cost in block.iter().map(|stmt| self.stmt(stmt)) {
            match cost.as_integer() {
                Some(cost) => fixed += cost,
                None => varying = varying + cost,
            }
        }
        self.limited(varying + fixed)
    }

    fn limited(&self, count: Expr) -> Expr {
        count.binary(BinaryOp::Min, Expr::long(CEILING, self.span))
    }

    fn stmt(&self, stmt: &Stmt) -> Expr {
        let inner = stmt.blocks().into_iter().map(|block| self.block(block)).reduce(|sum, cost| sum + cost);
        match (&stmt.kind, inner) {
            (StmtKind::Nest(nest), Some(body)) => {
                nest.axes.iter().fold(body, |cost, axis| self.limited(cost * self.rounds(axis)))
            }
            (_, Some(body)) => body * if stmt.repeats() { UNKNOWN_ROUNDS } else { 1 },
            (StmtKind::Call(_) | StmtKind::Copy { .. }, None) => Expr::long(UNKNOWN_OPERATIONS, self.span),
            (_, None) => {
                let mut operations = 1;
                EachExpr(|expr: &Expr| match expr.kind {
                    ExprKind::Maths(function, _) if !function.is_cheap() => operations += ELEMENTARY_FUNCTION,
                    ExprKind::Binary(..) | ExprKind::Unary(..) | ExprKind::Maths(..) => operations += 1,
                    ExprKind::Load(ref place) => operations += i64::from(!place.subscripts.is_empty()),
                    _ => {}
                })
                .stmt(stmt);
                Expr::long(operations, self.span)
            }
        }
    }

    fn rounds(&self, axis: &Axis) -> Expr {
        let width = axis.width();
        if width.as_const().is_some() || self.inside.as_ref().is_some_and(|inside| inside.is_invariant(&width)) {
            self.limited(width.binary(BinaryOp::Max, Expr::long(1, self.span)))
        } else {
            Expr::long(UNKNOWN_ROUNDS, self.span)
        }
    }
}
