//! Rewrites the body of a nest, and collects the inequalities under which it then does the same.

use std::collections::HashMap;

use super::Assume;
use super::interior::Interior;
use super::polynomial::Polynomial;
use super::space::{Cut, Space, conjuncts};
use crate::apt::visit::{Access, Rewriter, Substitution, assigned};
use crate::apt::*;

/// In nodes, with the values of its variables put in.
const LARGEST_VALUE: usize = 80;
/// A comparison with larger coefficients may well wrap on purpose.
const LARGEST_STEP: i128 = 64;

pub struct Walk {
    pub space: Space,
    assume: Assume,
    pub interior: Option<Interior>,
    /// Inequalities without indices.
    pub assumed: Vec<Polynomial>,
    pub cuts: Vec<Cut>,
    /// How many comparisons, clamps and remainders are gone.
    pub decisions: usize,
    pub checks: [usize; 2],
    /// What variables hold here, in terms of indices and invariants.
    values: Substitution<'static>,
    /// Whether a condition may keep an iteration from getting here.
    is_conditional: bool,
    /// Whether a condition has given an index a bound.
    is_guarded: bool,
}

impl Walk {
    pub fn new(space: Space, assume: Assume, interior: Option<Interior>) -> Self {
        let (assumed, cuts, decisions, checks, values, is_conditional, is_guarded) = Default::default();
        Self { space, assume, interior, assumed, cuts, decisions, checks, values, is_conditional, is_guarded }
    }

    fn resolved(&mut self, expr: &Expr) -> Expr {
        let mut resolved = expr.clone();
        self.values.expr(&mut resolved);
        resolved
    }

    /// Assumes all of these at every point, or none.
    fn assume(&mut self, inequalities: Vec<Polynomial>) -> Option<()> {
        self.assumed.extend(self.space.everywhere(inequalities)?);
        Some(())
    }

    /// Cuts the interior to where `inequalities` hold, and assumes `needs`.
    fn cut(&mut self, inequalities: Vec<Polynomial>, mut needs: Vec<Polynomial>) -> Option<()> {
        let interior = self.interior.as_ref()?;
        let cuts: Option<Vec<_>> =
            inequalities.into_iter().map(|own| interior.cut(own, &self.space, &mut needs)).collect();
        let cuts = cuts?;
        self.assume(needs)?;
        self.cuts.extend(cuts);
        Some(())
    }

    /// The value of a check that is assumed to pass.
    fn passed(&mut self, check: Check, [value, bound]: &[Expr; 2], ty: Element) -> Option<Expr> {
        let (resolved, bound, mut needs) = (self.resolved(value), self.resolved(bound), Vec::new());
        let (least, room) = match check {
            Check::Index | Check::FitsInt => (0, Some(1)),
            Check::Bound => (0, Some(0)),
            Check::Extent => (0, None),
            Check::Divisor => (1, None),
            _ => return None,
        };
        let bound = self.space.exact(&bound, &mut needs)?;
        let mut tightest = |side| {
            let bounds = self.space.bounds(&resolved, side, &mut needs);
            bounds.into_iter().min_by_key(|own| self.space.moves(own))
        };
        let mut inequalities = vec![tightest(0)? - least];
        if let Some(room) = room {
            inequalities.push(bound - tightest(1)? - room);
        }
        if value.can_fault() || check == Check::Divisor && self.space.moves(&inequalities[0]) {
            return None;
        }
        let may_assume = !self.is_conditional || self.assume == Assume::AllChecks;
        let cuts = self.cuts.len();
        for inequality in inequalities {
            if self.cut(vec![inequality.clone()], Vec::new()).is_none() {
                needs.push(inequality);
                if !may_assume {
                    self.cuts.truncate(cuts);
                    return None;
                }
            }
        }
        self.assume(needs)?;
        self.checks[0] += usize::from(self.space.ranges.len() > self.space.rank);
        self.checks[1] += 1;
        let value = match self.space.exact(&resolved, &mut Vec::new()) {
            Some(exact) => self.space.express(&exact, value.span).narrow(ty),
            None => value.clone().cast(ty),
        };
        // A guard that has gone into the proof has to stay around the access.
        match check {
            Check::Index if self.is_guarded => Some(value.guarded()),
            _ => Some(value),
        }
    }

    /// What a comparison, a clamp or a remainder is in the interior.
    fn decided(&mut self, expr: &Expr) -> Option<Expr> {
        use BinaryOp::*;
        let (op, left, right) = match (&expr.kind, expr.operands()) {
            (&ExprKind::Binary(op, _), [left, right]) if op.compares() || matches!(op, Min | Max | Rem) => {
                (op, left.clone(), right.clone())
            }
            (ExprKind::Binary(And, _), [left, mask]) => {
                let period = mask.as_integer().filter(|mask| (1..1 << 30).contains(mask) && mask & (mask + 1) == 0)?;
                (Rem, left.clone(), mask.like(period + 1))
            }
            (ExprKind::Unary(UnaryOp::Abs, _), [inner]) => (Max, inner.clone(), inner.clone().unary(UnaryOp::Neg)),
            _ => return None,
        };
        if !left.ty.is_signed() || self.interior.is_none() {
            return None;
        }
        let (mut needs, resolved) = (Vec::new(), [&left, &right].map(|own| self.resolved(own)));
        let (a, b) = (self.space.exact(&resolved[0], &mut needs)?, self.space.exact(&resolved[1], &mut needs)?);
        let (position, limit) = if self.space.moves(&a) { (&a, &b) } else { (&b, &a) };
        let interior = self.interior.as_mut().filter(|_| self.space.moves(position))?;
        interior.note_offset(position, &self.space);
        let has_offset = position.constant != 0 || position.terms.len() > 1;
        if matches!(op, Min | Rem) && has_offset && !self.space.moves(limit) {
            interior.note_size(limit, &self.space);
        }
        let (excess, outcome) = (a.clone() - b.clone(), |holds| Expr::boolean(holds, expr.span));
        let mut holds = |inequalities| self.cut(inequalities, needs.clone()).is_some();
        match op {
            Rem => {
                let rest = [a.clone(), excess.clone(), excess - b.clone()]
                    .into_iter()
                    .find(|rest| holds(vec![rest.clone(), b.clone() - rest.clone() - 1]))?;
                Some(self.space.express(&rest, expr.span).narrow(expr.ty))
            }
            Min | Max if holds(vec![excess.clone()]) => Some(if op == Max { left } else { right }),
            Min | Max => holds(vec![-excess]).then_some(if op == Max { right } else { left }),
            Eq | Ne => (holds(vec![excess.clone() - 1]) || holds(vec![-excess - 1])).then(|| outcome(op == Ne)),
            _ => {
                let above = excess - i128::from(matches!(op, Gt | Le));
                let is_above = holds(vec![above.clone()]);
                (is_above || holds(vec![-above - 1])).then(|| outcome(is_above == matches!(op, Gt | Ge)))
            }
        }
    }

    /// Gives the indices the bounds that follow from `condition` having the outcome `holds`.
    fn learn(&mut self, condition: &Expr, holds: bool) {
        let condition = self.resolved(condition);
        for (part, holds) in conjuncts(&condition, holds) {
            let mut needs = Vec::new();
            let Some(inequalities) = self.space.comparison(part, holds, &mut needs) else { continue };
            let is_small =
                |own: &Polynomial| own.terms.iter().all(|(of, by)| of.len() == 1 && by.abs() <= LARGEST_STEP);
            let cuts: Option<Vec<_>> = inequalities.iter().map(|own| self.space.as_cut(own)).collect();
            if let Some(cuts) = cuts
                && needs.iter().all(is_small)
                && self.assume(needs).is_some()
            {
                self.is_guarded = true;
                cuts.into_iter().for_each(|cut| self.space.ranges[cut.axis].bounds[cut.side].push(cut.limit));
            }
        }
    }

    /// Walks through code that may not run, or may run many times, and then forgets what it has learnt there.
    fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = (self.space.ranges.clone(), self.values.values.clone(), self.is_conditional, self.is_guarded);
        walk(self);
        (self.space.ranges, self.values.values, self.is_conditional, self.is_guarded) = outer;
    }

    fn forget_assigned(&mut self, stmt: &Stmt) {
        assigned(std::slice::from_ref(stmt)).iter().for_each(|data| drop(self.values.values.remove(data)));
    }

    /// Gives the body that is sure to run, if there is one, and otherwise leaves the cases that may.
    fn branch(&mut self, cases: &mut Vec<BranchCase>) -> Option<Block> {
        let mut certain = None;
        self.scoped(|walk| {
            for BranchCase { mut condition, mut body } in std::mem::take(cases) {
                condition.iter_mut().for_each(|condition| walk.expr(condition));
                condition.take_if(|condition| condition.as_const() == Some(1));
                match &condition {
                    Some(condition) if condition.as_const().is_some() => continue,
                    None if cases.is_empty() => return certain = Some(body),
                    _ => walk.is_conditional = true,
                }
                walk.scoped(|walk| {
                    condition.iter().for_each(|condition| walk.learn(condition, true));
                    walk.block(&mut body);
                });
                condition.iter().for_each(|condition| walk.learn(condition, false));
                let is_last = condition.is_none();
                cases.push(BranchCase { condition, body });
                if is_last {
                    break;
                }
            }
        });
        certain.or_else(|| cases.is_empty().then(Vec::new))
    }

    fn inner_nest(&mut self, nest: &mut Nest) {
        let mut shifts = HashMap::new();
        let mut entered = Vec::new();
        for axis in &mut nest.axes {
            self.axis(axis);
            shifts.extend(self.shift(axis).map(|shifted| (axis.index, shifted)));
            let (ends, mut needs) = ([&axis.start, &axis.end].map(|bound| self.resolved(bound)), Vec::new());
            let mut bounds = [0, 1].map(|side| self.space.bounds(&ends[side], side, &mut needs));
            bounds[1].iter_mut().for_each(|end| end.constant -= 1);
            entered.push((axis.index, self.assume(needs).map_or(Default::default(), |()| bounds)));
        }
        Substitution { values: shifts, ..Substitution::default() }.block(&mut nest.body);
        for (index, bounds) in entered {
            // That the loop has a round may bound an index outside it.
            if let [[first], [last]] = bounds.each_ref().map(Vec::as_slice)
                && let Some(cut) = self.space.as_cut(&(last.clone() - first.clone()))
            {
                self.space.ranges[cut.axis].bounds[cut.side].push(cut.limit);
            }
            self.space.enter(index, bounds);
        }
        self.is_conditional |= nest.body.iter().any(Stmt::jumps_out);
        self.block(&mut nest.body);
    }

    /// Makes a window that slides with an index of the nest start at the same value in all lanes. Gives what its index
    /// was, in terms of the new one.
    fn shift(&mut self, axis: &mut Axis) -> Option<Expr> {
        self.interior.as_ref()?;
        let (ends, mut needs) = ([&axis.start, &axis.end].map(|bound| self.resolved(bound)), Vec::new());
        let (start, end) = (self.space.exact(&ends[0], &mut needs)?, self.space.exact(&ends[1], &mut needs)?);
        let mut sliding = Polynomial { constant: 0, ..start.clone() };
        sliding.terms.retain(|product, _| self.space.ranges.iter().any(|range| product.contains(&range.atom)));
        let rest = [start, end].map(|bound| bound - sliding.clone());
        if sliding.terms.is_empty() || self.space.moves(&rest[1]) {
            return None;
        }
        self.assume(needs)?;
        let span = axis.end.span;
        [axis.start, axis.end] = rest.map(|bound| self.space.express(&bound, span));
        let index = Expr { kind: ExprKind::Load(axis.index.into()), ty: Element::Long, span };
        Some(index + self.space.express(&sliding, span))
    }

    /// Appends what is left of `stmt`.
    fn append(&mut self, mut stmt: Stmt, out: &mut Block) {
        match &mut stmt.kind {
            StmtKind::Branch(cases) => {
                if let Some(mut body) = self.branch(cases) {
                    self.block(&mut body);
                    return out.append(&mut body);
                }
            }
            StmtKind::Inlined(body) => {
                let outer = self.is_conditional;
                self.block(body);
                self.is_conditional = outer;
                body.pop_if(|last| matches!(last.kind, StmtKind::Return(_)));
                if !body.iter().any(Stmt::jumps_out) {
                    return out.append(body);
                }
            }
            _ => {
                let is_compound = !stmt.blocks().is_empty();
                if is_compound {
                    self.forget_assigned(&stmt);
                }
                match &mut stmt.kind {
                    StmtKind::Nest(nest) => self.scoped(|walk| walk.inner_nest(nest)),
                    StmtKind::ForLoop { body, .. } | StmtKind::WhileLoop { body, .. } => self.scoped(|walk| {
                        walk.is_conditional = true;
                        walk.block(body);
                    }),
                    _ if is_compound => {}
                    _ => self.walk_stmt(&mut stmt),
                }
            }
        }
        let known = match &stmt.kind {
            StmtKind::Declare { data, init: Init::Scalar(value) } => Some((*data, value)),
            StmtKind::Assign { place, value } => place.whole().zip(Some(value)),
            _ => None,
        };
        let known = known.filter(|(_, value)| value.ty.is_integer()).map(|(data, value)| (data, self.resolved(value)));
        self.forget_assigned(&stmt);
        self.values.values.extend(known.filter(|(_, own)| own.size() <= LARGEST_VALUE && self.space.is_known(own)));
        self.is_conditional |= stmt.jumps_out();
        out.push(stmt);
    }
}

impl Rewriter for Walk {
    fn block(&mut self, block: &mut Block) {
        for stmt in std::mem::take(block) {
            self.append(stmt, block);
            let is_jump = |last: &Stmt| matches!(last.kind, StmtKind::Break | StmtKind::Continue | StmtKind::Return(_));
            if block.last().is_some_and(is_jump) {
                break;
            }
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        if let ExprKind::Select(operands) = &mut expr.kind {
            let [condition, yes, no] = &mut **operands;
            self.expr(condition);
            if let Some(outcome) = condition.as_const() {
                *expr = if outcome == 0 { no.take() } else { yes.take() };
                return self.expr(expr);
            }
            for (arm, holds) in [(yes, true), (no, false)].into_iter().filter(|(arm, _)| !arm.operands().is_empty()) {
                self.scoped(|walk| {
                    walk.is_conditional = true;
                    if arm.can_fault() {
                        walk.learn(condition, holds);
                    }
                    walk.expr(arm);
                });
            }
            return;
        }
        if expr.ty == Element::Bool && expr.as_variable().is_some() {
            let outcome = self.resolved(expr);
            return *expr = if outcome.as_const().is_some() { outcome } else { expr.take() };
        }
        self.walk_expr(expr);
        *expr = expr.take().refold();
        let simpler = match &expr.kind {
            ExprKind::Check(check, operands) => self.passed(*check, operands, expr.ty),
            _ => self.decided(expr).inspect(|_| self.decisions += 1),
        };
        *expr = simpler.unwrap_or_else(|| expr.take());
    }

    /// Writes subscripts in terms of the indices, so that their strides show.
    fn place(&mut self, place: &mut Place, access: Access) {
        self.walk_place(place, access);
        for subscript in &mut place.subscripts {
            let is_marked = matches!(subscript.kind, ExprKind::Guarded(_));
            let subscript = if is_marked { &mut subscript.operands_mut()[0] } else { subscript };
            let (resolved, mut needs) = (self.resolved(subscript), Vec::new());
            if (resolved != *subscript || subscript.any(&|part| part.ty != Element::Long))
                && let Some(exact) = self.space.exact(&resolved, &mut needs)
                && self.assume(needs).is_some()
            {
                *subscript = self.space.express(&exact, subscript.span);
            }
        }
    }
}
