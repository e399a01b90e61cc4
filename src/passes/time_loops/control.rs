//! Separates the control of a time loop from its work.
//!
//! The test, the counters and the checks seldom depend on the arrays that are stepped. They then run first, for all
//! steps, in a loop of their own: the inspector. It counts the steps and finds the first fault, and what is left is a
//! counted loop that cannot fail, whose statements may be reordered.

use std::collections::{BTreeSet, HashSet};

use super::Refusal;
use crate::apt::visit::{self, Rewriter, Substitution, Uses};
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::checks::Checks;
use crate::source::Span;

/// In nodes. An integer that is the same in all steps is put in the place of its variable, where bounds can use it.
const LARGEST_COPIED: usize = 32;

pub struct Counted {
    /// Runs whether or not there is a step.
    pub before: Block,
    /// Arrays that each step declared for itself.
    pub scratch: Block,
    pub nest: Nest,
    /// Whether the checks that are left are known to pass.
    pub is_inspected: bool,
}

/// `stmt` is a loop without jumps, input or output, which has `uses`.
pub fn separate(stmt: &Stmt, uses: &Uses, may_inspect: bool, unit: &mut Unit) -> Result<Counted, Refusal> {
    let (span, mut before) = (stmt.span, Vec::new());
    let (time, test, body) = match &stmt.kind {
        StmtKind::Nest(nest) if nest.order == Order::Loop => (Some(&nest.axes[0]), None, nest.body.clone()),
        StmtKind::WhileLoop { condition, body } => (None, Some(condition), body.clone()),
        StmtKind::ForLoop { init, condition, update, body } => {
            before = init.clone();
            (None, Some(condition), [&body[..], update].concat())
        }
        _ => return Err(Refusal::Statement),
    };
    let written = Uses::of(&body).written;
    let (mut varying, counters): (BTreeSet<_>, BTreeSet<_>) =
        written.iter().partition(|&&own| unit.data[own].is_array());
    if test.is_some_and(|test| !test.calls.is_empty() || reads(&test.value, &varying)) {
        return Err(Refusal::Convergence);
    }
    let assigned = visit::assigned(&body);
    let is_variable = |own: DataId| assigned.contains(&own) && !unit.data[own].is_array();
    let sets_counter = |stmt: &Stmt| !Uses::of_stmt(stmt).written.is_disjoint(&counters);
    if body.iter().filter_map(Stmt::declared).any(is_variable)
        || body.iter().any(|stmt| sets_counter(stmt) && !matches!(stmt.kind, StmtKind::Assign { .. }))
    {
        return Err(if test.is_some() { Refusal::Convergence } else { Refusal::Reduction });
    }
    let fails = body.iter().any(|stmt| unit.effects.failures(stmt).are_possible());
    let control =
        may_inspect.then(|| Slicer { assigned: &assigned, counters: &counters, unit }.slice(&body, &mut varying));
    let is_plain = time.is_some() && counters.is_empty();
    let mut nest = match time {
        Some(time) => Nest::counted(time.index, time.start.clone(), time.end.clone(), body),
        None => {
            Nest::counted(unit.data.scalar("step", Element::Long, span), Expr::long(0, span), Expr::long(0, span), body)
        }
    };
    if time.is_some_and(|time| !uses.is_invariant(&time.start) || !uses.is_invariant(&time.end)) {
        nest.fix_bounds(unit.data, &mut before);
    }
    let control = match control.flatten() {
        Some(control) => control,
        None if is_plain => return Ok(Counted { before, scratch: Vec::new(), nest, is_inspected: false }),
        None => return Err(if test.is_some() { Refusal::Convergence } else { Refusal::Statement }),
    };

    let data = &mut *unit.data;
    let first_values: Vec<_> =
        counters.iter().map(|&own| (own, data.bind("first", data.load(own, span), &mut before))).collect();
    if let Some(test) = test {
        let steps = data.variable("steps", Expr::long(0, span), &mut before);
        let mut body = Substitution::renewing(data).copy_of(&control);
        body.push(Stmt::assign(steps, data.load(steps, span) + 1));
        before.push(Stmt::new(StmtKind::WhileLoop { condition: test.clone(), body }, span));
        nest.axes[0].end = data.bind("steps", data.load(steps, span), &mut before);
    } else if fails || !is_plain {
        before.extend(inspector(&nest.axes[0], control.clone(), span, data));
    }
    replace_counters(&mut nest, &first_values, &control, data, &mut before);
    let scratch = simplify(&mut nest);
    scratch.iter().for_each(|declaration| data.forget_rewritten_extents(declaration));
    Ok(Counted { before, scratch, nest, is_inspected: true })
}

fn reads(expr: &Expr, varying: &BTreeSet<DataId>) -> bool {
    expr.reads(&|data| varying.contains(&data))
}

/// A loop over `time` that can stand beside the one which `body` was taken from.
fn inspector(time: &Axis, body: Block, span: Span, data: &mut DataTable) -> Block {
    let nest = Nest::counted(time.index, time.start.clone(), time.end.clone(), body);
    Substitution::renewing(data).copy_of(&[Stmt::nest(nest, span)])
}

struct Slicer<'a, 'u> {
    assigned: &'a HashSet<DataId>,
    /// The scalars from outside that the loop assigns.
    counters: &'a BTreeSet<DataId>,
    unit: &'a mut Unit<'u>,
}

impl Slicer<'_, '_> {
    /// The checks of `block` and its assignments to counters, if they read nothing that is `varying`.
    fn slice(&mut self, block: &Block, varying: &mut BTreeSet<DataId>) -> Option<Block> {
        let mut out = Vec::new();
        for stmt in block {
            let mut depends = false;
            let is_known = |expr: &Expr| {
                !expr.any(&|part| match part.kind {
                    ExprKind::Load(Place { data, .. }) => varying.contains(&data),
                    ExprKind::Extent(array, _) => block.iter().any(|stmt| stmt.declared() == Some(array)),
                    _ => false,
                })
            };
            let failures = self.unit.effects.failures(stmt);
            match &stmt.kind {
                StmtKind::Declare { data, init: Init::Scalar(value) }
                    if !self.assigned.contains(data) && is_known(value) =>
                {
                    out.push(stmt.clone());
                    continue;
                }
                StmtKind::Assign { place, value } if self.counters.contains(&place.data) => {
                    depends = !is_known(value);
                    out.push(stmt.clone());
                }
                _ if !failures.are_possible() => {}
                _ if failures.may_hang || stmt.calls() || stmt.any(&Stmt::jumps_out) => return None,
                StmtKind::Nest(nest) => {
                    let runs = nest.runs();
                    depends =
                        !is_known(&runs) || nest.axes.iter().any(|own| own.start.can_fault() || own.end.can_fault());
                    varying.extend(nest.indices());
                    out.push(Stmt::branch(runs, self.slice(&nest.body, varying)?, Vec::new()));
                }
                StmtKind::Branch(cases) => {
                    depends = !cases.iter().flat_map(|case| &case.condition).all(is_known);
                    let case = |case: &BranchCase| {
                        Some(BranchCase { condition: case.condition.clone(), body: self.slice(&case.body, varying)? })
                    };
                    out.push(Stmt::new(StmtKind::Branch(cases.iter().map(case).collect::<Option<_>>()?), stmt.span));
                }
                _ if stmt.blocks().is_empty() => {
                    let checks = Checks::of_stmt(stmt);
                    depends = !checks.0.iter().all(is_known);
                    checks.append_to(&mut out, self.unit.data);
                }
                _ => return None,
            }
            if depends {
                return None;
            }
            varying.extend(stmt.declared());
        }
        // The inspector has none of the arrays that a step declares.
        let declared: BTreeSet<_> = block.iter().filter_map(Stmt::declared).collect();
        Uses::of(&out).all.is_disjoint(&declared).then_some(out)
    }
}

/// Lets each step work out the counters for itself: from its number if they go up evenly, and else from a table.
fn replace_counters(
    nest: &mut Nest,
    firsts: &[(DataId, Expr)],
    control: &Block,
    data: &mut DataTable,
    before: &mut Block,
) {
    let (time, span) = (nest.axes[0].clone(), nest.axes[0].end.span);
    let round = data.load(time.index, span) - time.start.clone();
    let assigned = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Assign { place, value } => place.whole().map(|counter| (counter, value.clone())),
        _ => None,
    };
    let work: Vec<_> = nest.body.iter().filter(|stmt| assigned(stmt).is_none()).cloned().collect();
    let read = Uses::of(&work).read;
    if firsts.iter().all(|(counter, _)| !read.contains(counter)) {
        nest.body = work;
        return;
    }
    let (mut renaming, mut body, mut stores) = (Substitution::default(), Vec::new(), Vec::new());
    for (counter, first) in firsts {
        let values: Vec<_> = nest.body.iter().filter_map(assigned).filter(|(own, _)| own == counter).collect();
        let stride = match &values[..] {
            [(_, value)] if first.ty.is_signed() => Linear::difference(value, &data.load(*counter, span)),
            _ => None,
        };
        let value = match stride {
            Some(stride) => (first.clone().cast(Element::Long) + round.clone() * stride).cast(first.ty),
            None => {
                let table = data.array("counter", first.ty, vec![time.width().at_least(0)], None, span, before);
                let cell = Place::from(table).at([round.clone()]);
                stores.push(Stmt::assign(cell.clone(), data.load(*counter, span)));
                data.load(cell, span)
            }
        };
        renaming.values.insert(*counter, data.bind(&data[*counter].name.clone(), value, &mut body));
    }
    if !stores.is_empty() {
        before.extend(firsts.iter().map(|(counter, first)| Stmt::assign(*counter, first.clone())));
        before.extend(inspector(&time, [&stores[..], control].concat(), span, data));
    }
    for mut stmt in std::mem::take(&mut nest.body) {
        let counter = assigned(&stmt).map(|(counter, _)| counter);
        renaming.stmt(&mut stmt);
        match (counter, stmt.kind) {
            (Some(counter), StmtKind::Assign { value, .. }) => {
                renaming.values.insert(counter, data.bind(&data[counter].name.clone(), value, &mut body));
            }
            (_, kind) => body.push(Stmt::new(kind, stmt.span)),
        }
    }
    nest.body = body;
}

/// Drops the checks, and takes out the declarations of arrays that can serve all steps.
fn simplify(nest: &mut Nest) -> Block {
    let (uses, mut invariants, mut scratch) = (Uses::of_iteration(nest), Substitution::default(), Vec::new());
    for mut stmt in std::mem::take(&mut nest.body) {
        match &mut stmt.kind {
            StmtKind::Nest(nest) => nest.body.iter_mut().for_each(|stmt| Unchecked.stmt(stmt)),
            _ => Unchecked.stmt(&mut stmt),
        }
        invariants.stmt(&mut stmt);
        match &stmt.kind {
            StmtKind::Declare { data, init: Init::Scalar(value) }
                if value.ty.is_integer() && value.size() <= LARGEST_COPIED && uses.is_invariant(value) =>
            {
                invariants.values.insert(*data, value.clone());
            }
            StmtKind::Declare { init: Init::Array { fill: None, .. }, .. } if uses.has_fixed_size(&stmt) => {
                scratch.push(stmt)
            }
            _ => nest.body.push(stmt),
        }
    }
    scratch
}

/// Drops checks that are known to pass. Those under a condition stay, since they keep back ends from evaluating what
/// they protect outside of it.
struct Unchecked;

impl Rewriter for Unchecked {
    fn stmt(&mut self, stmt: &mut Stmt) {
        if stmt.blocks().is_empty() {
            self.walk_stmt(stmt);
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        if let ExprKind::Select(operands) = &mut expr.kind {
            return self.expr(&mut operands[0]);
        }
        self.walk_expr(expr);
        if expr.is_check() {
            *expr = expr.operands_mut()[0].take().cast(expr.ty);
        }
    }
}
