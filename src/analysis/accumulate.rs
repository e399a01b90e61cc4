//! Recognises statements that combine a value into a place with an associative operation.

use crate::apt::*;

/// The statement as a [`Combine`] whose value does not read what it combines into.
pub fn as_combine(stmt: &Stmt) -> Option<Combine> {
    match &stmt.kind {
        StmtKind::Combine(combine) => Some(combine.clone()),
        StmtKind::Assign { place, value } => from_assignment(place, value),
        StmtKind::Branch(cases) => match &cases[..] {
            [BranchCase { condition: Some(condition), body }] if body.len() == 1 => from_guarded(condition, &body[0]),
            _ => None,
        },
        _ => None,
    }
}

fn without_cast(expr: &Expr) -> &Expr {
    if let ExprKind::Cast(inner) = &expr.kind { inner } else { expr }
}

fn is_old(expr: &Expr, place: &Place) -> bool {
    let load = without_cast(expr);
    let keeps_value = value::widens(load.ty, expr.ty) || load.ty.is_integer() && load.ty.size() <= expr.ty.size();
    keeps_value && matches!(&load.kind, ExprKind::Load(loaded) if loaded == place)
}

fn from_assignment(place: &Place, assigned: &Expr) -> Option<Combine> {
    let ty = assigned.ty;
    let computed = without_cast(assigned);
    let (op, value, value_first) = match &computed.kind {
        ExprKind::Binary(op, _) => {
            let op = if *op == BinaryOp::Sub { BinaryOp::Add } else { *op };
            (op, contribution(op, computed, place)?, !is_old(&computed.operands()[0], place))
        }
        ExprKind::Select(operands) => from_choice(operands, place)?,
        _ => return None,
    };
    let is_plain = |expr: &Expr| !expr.reads(&|data| data == place.data);
    if !is_plain(&value) || !place.subscripts.iter().all(is_plain) || ty.is_real() != value.ty.is_real() {
        return None;
    }
    let fits = |value: &Expr| match value.as_integer() {
        Some(constant) => (ty.range().0..=ty.range().1).contains(&constant.into()),
        None => value::widens(without_cast(value).ty, ty),
    };
    let value = match op {
        // A partial product can overflow where the whole does not, and a narrowed term can vanish.
        BinaryOp::Add | BinaryOp::Mul if ty.is_real() => (op == BinaryOp::Add && value.ty == ty).then_some(value)?,
        BinaryOp::Min | BinaryOp::Max if ty.is_real() || fits(&value) && value::widens(ty, value.ty) => value.cast(ty),
        BinaryOp::Or if ty == Element::Bool => value.cast(ty),
        BinaryOp::And | BinaryOp::Xor if ty == Element::Bool && fits(&value) => value.cast(ty),
        // Arithmetic that wraps gives the same low bits in any width.
        BinaryOp::Add | BinaryOp::Mul | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor if ty != Element::Bool => {
            value.cast(ty)
        }
        _ => return None,
    };
    Some(Combine { place: place.clone(), op, value, value_first })
}

/// What `expr` combines the old value with. In `old + a - b` that is `a - b`.
fn contribution(op: BinaryOp, expr: &Expr, place: &Place) -> Option<Expr> {
    let ExprKind::Binary(own, operands) = &expr.kind else { return None };
    let [left, right] = &**operands;
    let subtracts = (op, *own) == (BinaryOp::Add, BinaryOp::Sub);
    if *own != op && !subtracts {
        None
    } else if is_old(left, place) {
        Some(if subtracts { right.clone().unary(UnaryOp::Neg) } else { right.clone() })
    } else if is_old(right, place) && !subtracts {
        Some(left.clone())
    } else if matches!(op, BinaryOp::Min | BinaryOp::Max) {
        None
    } else {
        Some(contribution(op, left, place)?.binary(*own, right.clone()))
    }
}

/// `old && x`, `old || x`, and `x > old ? x : old` with its kin.
fn from_choice([condition, yes, no]: &[Expr; 3], place: &Place) -> Option<(BinaryOp, Expr, bool)> {
    if is_old(condition, place) && without_cast(condition).ty == Element::Bool && yes.ty == Element::Bool {
        let (op, value) = match (yes.as_const(), no.as_const()) {
            (_, Some(0)) => (BinaryOp::And, yes),
            (Some(1), _) => (BinaryOp::Or, no),
            _ => return None,
        };
        return (!value.can_fault()).then(|| (op, value.clone(), false));
    }
    let ExprKind::Binary(comparison @ (BinaryOp::Lt | BinaryOp::Gt), compared) = &condition.kind else { return None };
    // The compared copies are evaluated first, so theirs are the checks that fail.
    let (keeps_left, yes, no) = match &**compared {
        [left, right] if (left, right) == (yes, no) => (true, left, right),
        [left, right] if (left, right) == (no, yes) => (false, right, left),
        _ => return None,
    };
    let op = if keeps_left == (*comparison == BinaryOp::Lt) { BinaryOp::Min } else { BinaryOp::Max };
    match (is_old(yes, place), is_old(no, place)) {
        (true, false) => Some((op, no.clone(), false)),
        (false, true) => Some((op, yes.clone(), true)),
        _ => None,
    }
}

/// `if c { old += x }` as `old += c ? x : 0`, and `if x > old { old = x }`.
fn from_guarded(condition: &Expr, stmt: &Stmt) -> Option<Combine> {
    if let StmtKind::Assign { place, value } = &stmt.kind
        && condition.reads(&|data| data == place.data)
    {
        let old = Expr { kind: ExprKind::Load(place.clone()), ..*value };
        return from_assignment(place, &condition.clone().select(value.clone(), old));
    }
    let combine =
        as_combine(stmt).filter(|combine| combine.place.subscripts.is_empty() && !combine.is_real_extremum())?;
    let neutral = Expr::constant(combine.value.ty, value::neutral(combine.op, combine.value.ty), condition.span);
    let is_plain = !condition.reads(&|data| data == combine.place.data);
    is_plain.then(|| Combine { value: condition.clone().select(combine.value, neutral), ..combine })
}
