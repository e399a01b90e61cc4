//! Turns loops whose rounds are known before they start into nests, so that other passes need know only one form.

use super::Unit;
use crate::analysis::Facts;
use crate::apt::visit::{EachExpr, Substitution, Uses, Visitor, replace_stmts};
use crate::apt::*;

/// In nodes.
const LARGEST_DOUBLED: usize = 2000;
/// Two `Int`s up to this have a sum that fits.
const LARGEST_LIMIT: i64 = 1 << 30;

pub fn run(body: &mut Block, unit: &mut Unit) {
    replace_stmts(body, &mut |mut stmt, out| {
        let span = stmt.span;
        let counted = match &mut stmt.kind {
            StmtKind::ForEachLoop { counter, array, body } => {
                let end = unit.data.extent(array.data, array.subscripts.len(), span);
                Some(Nest::counted(*counter, Expr::long(0, span), end, std::mem::take(body)))
            }
            StmtKind::ForLoop { init, condition, update, body } => count(init, condition, update, body, unit.data, out),
            _ => None,
        };
        let mut stmt = counted.map_or(stmt, |nest| Stmt::nest(nest, span));
        if let StmtKind::Nest(nest) = &mut stmt.kind {
            continue_to_else(&mut nest.body);
        }
        out.push(stmt);
    });
}

/// `if c { .. continue } rest` becomes `if c { .. } else { rest }`, for the first few such branches.
fn continue_to_else(body: &mut Block) {
    const MOST_BRANCHES: usize = 8;
    let skips = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Branch(cases) => cases.iter().all(|case| {
            case.condition.is_some() && case.body.last().is_some_and(|last| last.kind == StmtKind::Continue)
        }),
        _ => false,
    };
    let positions: Vec<_> = (0..body.len()).filter(|&at| skips(&body[at])).take(MOST_BRANCHES).collect();
    for position in positions.into_iter().rev() {
        let rest = body.split_off(position + 1);
        let StmtKind::Branch(cases) = &mut body[position].kind else { unreachable!("it skips") };
        cases.iter_mut().for_each(|case| drop(case.body.pop()));
        cases.push(BranchCase { condition: None, body: rest });
    }
}

/// A loop around patterns whose counter could wrap gets a counted version for the limits at which it does not, so
/// that a time loop in steps of two is tiled whatever its length. One that holds `(i + n - 1) % n` gets a version for
/// the grids on which that sum cannot overflow.
pub fn version(body: &mut Block, unit: &mut Unit) {
    replace_stmts(body, &mut |stmt, out| out.push(versions(&stmt, unit.data).unwrap_or(stmt)));
    version_periodic(body, unit.data);
}

fn version_periodic(block: &mut Block, data: &mut DataTable) {
    for stmt in block.iter_mut().filter(|stmt| stmt.as_nest().is_none_or(|nest| nest.order == Order::Loop)) {
        let Some(is_modest) = modest_grids(stmt, data) else {
            stmt.blocks_mut().into_iter().for_each(|inner| version_periodic(inner, data));
            continue;
        };
        let mut general = Substitution::renewing(data).copy_of(std::slice::from_ref(stmt));
        super::forget_origins(&mut general);
        *stmt = Stmt::branch(is_modest, vec![stmt.clone()], general);
    }
}

/// A test that the arrays which a time loop steps are small enough for its periodic subscripts, if it needs one.
fn modest_grids(stmt: &Stmt, data: &DataTable) -> Option<Expr> {
    let body = stmt.blocks().pop().filter(|body| stmt.repeats() && visit::size(body) <= LARGEST_DOUBLED)?;
    let mut adds_divisor = false;
    let mut find = EachExpr(|expr: &Expr| {
        if let (ExprKind::Binary(BinaryOp::Rem, _), Element::Int, [sum, by]) = (&expr.kind, expr.ty, expr.operands()) {
            adds_divisor |= by.as_const().is_none() && sum.any(&|part| part == by.unchecked());
        }
    });
    body.iter().filter(|own| own.as_nest().is_some()).for_each(|nest| find.stmt(nest));
    let uses = Some(stmt).filter(|_| adds_divisor).map(Uses::of_stmt)?;
    let grids = uses.written.intersection(&uses.read).filter(|&&own| data[own].is_array());
    let extents = grids.flat_map(|&grid| data.extents(&grid.into(), stmt.span)).filter(|own| own.as_const().is_none());
    let tests = extents.map(|extent| extent.binary(BinaryOp::Lt, Expr::long(LARGEST_LIMIT, stmt.span)));
    tests.reduce(Expr::and)
}

fn versions(stmt: &Stmt, data: &mut DataTable) -> Option<Stmt> {
    let StmtKind::ForLoop { condition, body, .. } = &stmt.kind else { return None };
    let is_pattern = |stmt: &Stmt| stmt.as_nest().is_some_and(|nest| !nest.origins.is_empty());
    let [_, limit] = condition.value.operands() else { return None };
    if limit.ty != Element::Int
        || !Uses::of_stmt(stmt).is_invariant(limit)
        || !body.iter().any(is_pattern)
        || visit::size(body) > LARGEST_DOUBLED
    {
        return None;
    }
    let mut copy = Substitution::renewing(data).copy_of(std::slice::from_ref(stmt)).remove(0);
    let StmtKind::ForLoop { init, condition, update, body } = &mut copy.kind else { return None };
    let capped = limit.clone().at_most(LARGEST_LIMIT);
    condition.value.operands_mut()[1] = capped.clone();
    let mut counted = Vec::new();
    let nest = count(init, condition, update, body, data, &mut counted)?;
    counted.push(Stmt::nest(nest, stmt.span));
    Some(Stmt::branch(capped.binary(BinaryOp::Eq, limit.clone()), counted, vec![stmt.clone()]))
}

/// `for var T i = first; i < limit; i += step`, with any comparison and a constant step towards the limit.
fn count(
    init: &Block,
    condition: &Condition,
    update: &Block,
    body: &mut Block,
    data: &mut DataTable,
    out: &mut Block,
) -> Option<Nest> {
    let ([init], [], [update]) = (&init[..], &condition.calls[..], &update[..]) else { return None };
    let StmtKind::Declare { data: counter, init: Init::Scalar(first) } = &init.kind else { return None };
    let StmtKind::Assign { place, value: Expr { kind: ExprKind::Binary(direction, stepped), .. } } = &update.kind
    else {
        return None;
    };
    let ExprKind::Binary(comparison, compared) = &condition.value.kind else { return None };
    let ([tested, limit], [old, step]) = (&**compared, &**stepped);
    let (step, ty, span) = (step.as_integer().filter(|step| (1..1 << 30).contains(step))?, first.ty, init.span);
    let (sign, inclusive) = match (direction, comparison) {
        (BinaryOp::Add, BinaryOp::Lt | BinaryOp::Le) => (1, *comparison == BinaryOp::Le),
        (BinaryOp::Sub, BinaryOp::Gt | BinaryOp::Ge) => (-1, *comparison == BinaryOp::Ge),
        _ => return None,
    };
    let written = Uses::of(body).written;
    let is_counter = [place.whole(), tested.as_variable(), old.as_variable()] == [Some(*counter); 3];
    // The arithmetic below is in `Long`, where it cannot overflow for a narrower counter.
    let is_exact = ty == Element::Int || ty == Element::Long && (sign, step, inclusive) == (1, 1, false);
    let may_wrap = can_wrap(limit, sign * (step - i64::from(!inclusive)));
    // With `i <= limit; i++` and no way out, a wrap means that the loop never ends, so it may as well be a fault.
    let has_way_out =
        body.iter().any(|stmt| stmt.jumps_out() || stmt.any(&|stmt| matches!(stmt.kind, StmtKind::Call(_))));
    let wrap_is_endless = (sign, step) == (1, 1) && !has_way_out;
    if !is_counter
        || !is_exact
        || may_wrap && !wrap_is_endless
        || written.contains(counter)
        || limit.reads(&|data| data == *counter || written.contains(&data))
    {
        return None;
    }
    let first = data.bind("first", first.clone().cast(Element::Long), out);
    let limit = data.bind("limit", limit.clone().cast(Element::Long), out) + sign * i64::from(inclusive);
    if may_wrap {
        data.bind("last", limit.clone().at_least(0).check(Check::FitsInt, Expr::long(1 << 31, span), ty, span), out);
    }
    let index = data.duplicate(*counter);
    data[index].element = Element::Long;
    let (start, end, value) = match sign * step {
        1 => (first, limit, data.load(index, span)),
        _ => (
            Expr::long(0, span),
            ((limit - first.clone()) * sign).pieces(step),
            first + data.load(index, span) * (sign * step),
        ),
    };
    body.insert(0, Stmt::declare(*counter, value.narrow(ty)));
    Some(Nest::counted(index, start, end, std::mem::take(body)))
}

/// Whether a counter that ends up to `overshoot` past `limit` may leave its type, so that the loop goes on.
fn can_wrap(limit: &Expr, overshoot: i64) -> bool {
    let ((low, high), (least, greatest)) = (Facts::unguarded().range(limit), limit.ty.range());
    low + i128::from(overshoot) < least || high + i128::from(overshoot) > greatest
}
