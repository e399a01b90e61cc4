//! Recognises the spellings of a combiner. Nothing else looks at how an update is written.

use std::collections::HashMap;

use crate::apt::*;

/// The statement as one associative operation on one place, with a value that does not read the place.
pub fn as_combine(stmt: &Stmt) -> Option<Combine> {
    match &stmt.kind {
        StmtKind::Combine(combine) => combine.as_operation().map(|_| combine.clone()),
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
    let (op, value) = match &computed.kind {
        ExprKind::Binary(op, _) => {
            let op = if *op == BinaryOp::Sub { BinaryOp::Add } else { *op };
            (op, contribution(op, computed, place)?)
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
        // A term keeps its type: narrowed, it could vanish or overflow.
        BinaryOp::Add if ty.is_real() => value,
        // A partial product can overflow where the whole does not.
        BinaryOp::Mul if ty.is_real() => return None,
        BinaryOp::Min | BinaryOp::Max if ty.is_real() || fits(&value) && value::widens(ty, value.ty) => value.cast(ty),
        BinaryOp::Or if ty == Element::Bool => value.cast(ty),
        BinaryOp::And | BinaryOp::Xor if ty == Element::Bool && fits(&value) => value.cast(ty),
        // Arithmetic that wraps gives the same low bits in any width.
        BinaryOp::Add | BinaryOp::Mul | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor if ty != Element::Bool => {
            value.cast(ty)
        }
        _ => return None,
    };
    Some(Combine::operation(place.clone(), op, value))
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
    } else if let Some(inner) = contribution(op, left, place) {
        Some(inner.binary(*own, right.clone()))
    } else {
        Some(left.clone().binary(op, contribution(op, right, place).filter(|_| !subtracts)?))
    }
}

/// `old && x`, `old || x`, and of integers `x > old ? x : old` with its kin.
fn from_choice([condition, yes, no]: &[Expr; 3], place: &Place) -> Option<(BinaryOp, Expr)> {
    use BinaryOp::*;
    if is_old(condition, place) && without_cast(condition).ty == Element::Bool && yes.ty == Element::Bool {
        let (op, value) = match (yes.as_const(), no.as_const()) {
            (_, Some(0)) => (And, yes),
            (Some(1), _) => (Or, no),
            _ => return None,
        };
        return value.is_speculatable().then(|| (op, value.clone()));
    }
    let ExprKind::Binary(comparison @ (Lt | Le | Gt | Ge), compared) = &condition.kind else { return None };
    // The compared copies are evaluated first, so theirs are the checks that fail.
    let (keeps_left, yes, no) = match &**compared {
        [left, right] if (left, right) == (yes, no) => (true, left, right),
        [left, right] if (left, right) == (no, yes) => (false, right, left),
        _ => return None,
    };
    let op = if keeps_left == matches!(comparison, Lt | Le) { Min } else { Max };
    match (is_old(yes, place), is_old(no, place)) {
        // A comparison treats NaN and the zeros unlike `min` and `max`, so that is a selection.
        _ if yes.ty.is_real() => None,
        (true, false) => Some((op, no.clone())),
        (false, true) => Some((op, yes.clone())),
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
    let Combine { combiner, places, mut values } = as_combine(stmt)?;
    let variable = places[0].whole()?;
    let value = condition.clone().select(values.remove(0), combiner.neutral(condition.span).remove(0));
    (!condition.reads(&|data| data == variable)).then_some(Combine { combiner, places, values: vec![value] })
}

/// `if guard && key > held { variables = values }`, where `held` is the key of what the variables hold.
pub struct Selection {
    /// How many statements spell it.
    pub statements: usize,
    pub guard: Expr,
    pub comparison: BinaryOp,
    pub key: Expr,
    pub held: Expr,
    /// Whether `held` is evaluated before `key`.
    pub is_held_first: bool,
    pub variables: Vec<DataId>,
    pub values: Vec<Expr>,
    /// It is spelt `held > key ? old : new` on reals, so a NaN on either side takes the new values as well.
    pub takes_unordered: bool,
}

/// The selection that `stmts` start with. `definitions` has the variables that stand for one value throughout.
pub fn as_selection(stmts: &[Stmt], definitions: &HashMap<DataId, Expr>) -> Option<Selection> {
    use BinaryOp::*;
    let (statements, condition, is_negated, updates) = match &stmts.first()?.kind {
        StmtKind::Branch(cases) => {
            let [BranchCase { condition: Some(condition), body }] = &cases[..] else { return None };
            (1, condition, false, body.iter().map(as_update).collect::<Option<Vec<_>>>()?)
        }
        _ => {
            let (condition, is_negated, _) = as_choice(&stmts[0])?;
            let (mut updates, choices) = (Vec::new(), stmts.iter().map_while(as_choice));
            // Once the condition's own variable has changed, it is another condition.
            for (_, _, update) in choices.take_while(|(own, negated, _)| (*own, *negated) == (condition, is_negated)) {
                updates.push(update);
                if condition.reads(&|data| data == update.0) {
                    break;
                }
            }
            (updates.len(), condition, is_negated, updates)
        }
    };
    let (variables, values): (Vec<DataId>, Vec<Expr>) =
        updates.into_iter().map(|(own, new)| (own, new.clone())).unzip();
    let is_held = |expr: &Expr| expr.reads(&|data| variables.contains(&data));
    let mut conditions = if is_negated { vec![condition] } else { conjuncts(condition) };
    let position = conditions.iter().position(|own| is_held(own))?;
    let ExprKind::Binary(comparison @ (Lt | Le | Gt | Ge), compared) = &conditions.remove(position).kind else {
        return None;
    };
    let is_held_first = is_held(&compared[0]);
    let (held, key) = if is_held_first { (&compared[0], &compared[1]) } else { (&compared[1], &compared[0]) };
    let takes_smaller = matches!(comparison, Lt | Le) ^ is_held_first ^ is_negated;
    let is_strict = matches!(comparison, Lt | Gt) ^ is_negated;

    let mut afterwards = held.clone();
    let values_of = variables.iter().copied().zip(values.iter().cloned()).collect();
    visit::Rewriter::expr(&mut visit::Substitution { values: values_of, ..Default::default() }, &mut afterwards);
    let is_selection = are_alike(&afterwards, key, definitions, DEEPEST_DEFINITION)
        && !is_held(key)
        && (1..variables.len()).all(|later| !variables[..later].contains(&variables[later]))
        && values.iter().all(|value| {
            !is_held(value) && (value.is_speculatable() || key.any(&|part| part == value) && is_strict_in(key))
        })
        && conditions.iter().all(|own| !is_held(own))
        && (position == conditions.len()
            || conditions[position..].iter().chain([&held, &key]).all(|own| own.is_speculatable()));
    is_selection.then(|| Selection {
        statements,
        guard: conditions.into_iter().cloned().fold(Expr::boolean(true, condition.span), Expr::and),
        comparison: [[Ge, Gt], [Le, Lt]][usize::from(takes_smaller)][usize::from(is_strict)],
        key: key.clone(),
        held: held.clone(),
        is_held_first,
        variables,
        values,
        takes_unordered: is_negated && key.ty.is_real(),
    })
}

/// Whether all parts of `expr` are evaluated.
fn is_strict_in(expr: &Expr) -> bool {
    !expr.any(&|part| matches!(part.kind, ExprKind::Select(_)))
}

fn as_update(stmt: &Stmt) -> Option<(DataId, &Expr)> {
    let StmtKind::Assign { place, value } = &stmt.kind else { return None };
    Some((place.whole()?, value))
}

/// `old = c ? new : old`, or negated `old = c ? old : new`.
fn as_choice(stmt: &Stmt) -> Option<(&Expr, bool, (DataId, &Expr))> {
    let (variable, Expr { kind: ExprKind::Select(operands), .. }) = as_update(stmt)? else { return None };
    let [condition, yes, no] = &**operands;
    let is_negated = yes.as_variable() == Some(variable);
    (is_negated || no.as_variable() == Some(variable)).then_some((
        condition,
        is_negated,
        (variable, if is_negated { no } else { yes }),
    ))
}

/// The operands of a chain of `&&`.
fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match (&condition.kind, condition.operands()) {
        (ExprKind::Select(_), [left, right, no]) if no.as_const() == Some(0) => {
            [conjuncts(left), conjuncts(right)].concat()
        }
        _ => vec![condition],
    }
}

const DEEPEST_DEFINITION: usize = 3;

/// Whether `known` has the value of `evaluated`, and cannot fault once that has been evaluated.
fn are_alike(known: &Expr, evaluated: &Expr, definitions: &HashMap<DataId, Expr>, depth: usize) -> bool {
    fn plain(expr: &Expr) -> &Expr {
        match (&expr.kind, expr.operands()) {
            (ExprKind::Check(Check::Index, _) | ExprKind::Guarded(_) | ExprKind::Narrow(_), [inner, ..]) => {
                plain(inner)
            }
            (ExprKind::Cast(_), [inner])
                if inner.ty.is_integer() == expr.ty.is_integer() && value::widens(inner.ty, expr.ty) =>
            {
                plain(inner)
            }
            _ => expr,
        }
    }
    let (a, b) = (plain(known), plain(evaluated));
    let defined = |expr: &Expr| definitions.get(&expr.as_variable()?).filter(|_| depth > 0);
    let is_same_node = match (&a.kind, &b.kind) {
        (ExprKind::Load(a), ExprKind::Load(b)) => a.data == b.data,
        (ExprKind::Unary(a, _), ExprKind::Unary(b, _)) => a == b,
        (ExprKind::Binary(a, _), ExprKind::Binary(b, _)) => a == b,
        (ExprKind::Maths(a, _), ExprKind::Maths(b, _)) => a == b,
        (ExprKind::Cast(_), ExprKind::Cast(_)) | (ExprKind::Select(_), ExprKind::Select(_)) => true,
        _ => a == b,
    };
    is_same_node
        && a.ty == b.ty
        && a.operands().iter().zip(b.operands()).all(|(a, b)| are_alike(a, b, definitions, depth))
        || defined(a).is_some_and(|a| are_alike(a, b, definitions, depth - 1))
        || defined(b).is_some_and(|b| are_alike(a, b, definitions, depth - 1))
}
