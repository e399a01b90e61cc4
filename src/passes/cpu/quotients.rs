//! Delinearisation: an index that is divided by an invariant, as in `x[i / m][i % m]`, becomes two axes, one for the
//! quotient and one for the remainder. That leaves no division, and shows which accesses are contiguous.

use crate::apt::visit::{EachExpr, MapExpr, Rewriter, Substitution, Uses, Visitor};
use crate::apt::*;
use crate::passes::{Unit, fallback};
use crate::source::Span;

/// With a smaller divisor, the axis of the remainder would be too short for vectors.
const LEAST_DIVISOR: i64 = 16;
/// In nodes.
const LARGEST_BODY: usize = 1000;
const FEWEST_POINTS: i64 = 1 << 12;

pub fn run(block: &mut Block, unit: &mut Unit) {
    for mut stmt in std::mem::take(block) {
        match &stmt.kind {
            StmtKind::Nest(nest) if nest.is_parallel() => {
                let parts = split(nest, stmt.span, unit);
                block.extend(parts.unwrap_or(vec![stmt]));
                continue;
            }
            StmtKind::Sweep(_) => {}
            _ => stmt.blocks_mut().into_iter().for_each(|inner| run(inner, unit)),
        }
        block.push(stmt);
    }
}

/// The operator and the divisor, if `expr` divides `index`.
fn division(expr: &Expr, index: DataId) -> Option<(BinaryOp, &Expr)> {
    let (&ExprKind::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), _), [dividend, divisor]) =
        (&expr.kind, expr.operands())
    else {
        return None;
    };
    let dividend = if let ExprKind::Narrow(inner) = &dividend.kind { inner } else { dividend };
    let divisor =
        if matches!(divisor.kind, ExprKind::Check(Check::Divisor, _)) { divisor.unchecked() } else { divisor };
    (dividend.as_variable() == Some(index) && divisor.ty.is_signed()).then_some((op, divisor))
}

/// The whole groups with one more axis, and then the rest as it was.
fn split(nest: &Nest, span: Span, unit: &mut Unit) -> Option<Block> {
    let (last, inside) = (nest.axes.last()?, Uses::of_iteration(nest));
    if nest.order != Order::Independent
        || nest.plan.is_some()
        || last.start.as_integer() != Some(0)
        || nest.points().as_integer().is_some_and(|points| points < FEWEST_POINTS)
        || visit::size(&nest.body) > LARGEST_BODY
        || nest.body.iter().any(|stmt| stmt.any(&Stmt::combines_into_cell))
        || !nest.axes.iter().all(|axis| inside.has_fixed_bounds(axis))
    {
        return None;
    }
    let mut found = None;
    EachExpr(|expr: &Expr| {
        // Dividing by a constant is cheap, so that is worth an axis only if it is large.
        let is_useful =
            |own: &&Expr| inside.is_invariant(own) && own.as_integer().is_none_or(|by| by >= 4 * LEAST_DIVISOR);
        found = found.take().or(division(expr, last.index).map(|(_, divisor)| divisor).filter(is_useful).cloned());
    })
    .block(&nest.body);
    let (divisor, data, mut out) = (found?, &mut *unit.data, Vec::new());
    let (size, zero) = (divisor.clone().cast(Element::Long), Expr::long(0, span));
    let whole = last.end.clone().at_least(0) / size.clone().at_least(1);
    let groups = size.clone().binary(BinaryOp::Ge, zero.like(LEAST_DIVISOR)).select(whole, zero.clone());
    let groups = data.bind("groups", groups, &mut out);
    let mut rest = nest.clone();
    rest.axes.last_mut()?.start = groups.clone() * size.clone();
    let rest = fallback(&rest, span, data);

    let [quotient, remainder] = ["quotient", "remainder"].map(|name| data.scalar(name, Element::Long, span));
    let mut grouped = nest.clone();
    MapExpr(|expr: Expr| match division(&expr, last.index).filter(|(_, own)| **own == divisor) {
        Some((op, _)) => data.load(if op == BinaryOp::Div { quotient } else { remainder }, expr.span).narrow(expr.ty),
        None => expr,
    })
    .block(&mut grouped.body);
    let index = data.load(quotient, span) * size.clone() + data.load(remainder, span);
    Substitution { values: [(last.index, index)].into(), ..Substitution::default() }.block(&mut grouped.body);
    grouped.axes.pop();
    grouped.axes.extend([(quotient, groups), (remainder, size)].map(|(index, end)| Axis {
        index,
        start: zero.clone(),
        end,
    }));
    unit.remark(
        nest,
        format!("the quotient and the remainder of its index are axes, for divisors from {LEAST_DIVISOR}"),
    );
    Some([out, vec![Stmt::nest(grouped, span)], rest].concat())
}
