//! Makes code that counts what a statement has done, without counters in the statement that would slow it down.
//!
//! The code repeats only the statement's loops and the conditions around them. A loop whose rounds are all alike
//! becomes a product, so the code takes a small part of the statement's time.

use std::collections::HashSet;

use crate::apt::visit::{self, Rewriter, Substitution, Uses};
use crate::apt::*;
use crate::source::Span;

/// In nodes. Variables are replaced by their values, which could otherwise double with each.
const LARGEST_VALUE: usize = 400;

/// What the statements of one block count for, leaving out those with blocks of their own.
pub type Weight<'a> = &'a dyn Fn(&[&Stmt]) -> i64;

/// The sum of the weights of all blocks that `stmt` has run, with the code for it in `out`, which runs after `stmt`.
/// Of the cases of a branch that depends on the data the heaviest counts. `None` if the rounds of a loop do.
pub fn tally(stmt: &Stmt, weight: Weight, data: &mut DataTable, out: &mut Block) -> Option<Expr> {
    let (own, span) = (std::slice::from_ref(stmt), stmt.span);
    let total = data.scalar("tally", Element::Long, span);
    let skips = stmt.any(&|stmt| matches!(stmt.kind, StmtKind::Continue | StmtKind::Return(_)));
    let (inside, assigned, values) = (Uses::of(own), visit::assigned(own), Substitution::default());
    let Count { sum, code } = Tally { weight, data, inside, assigned, values, skips, total, span }.block(own)?;
    out.push(Stmt::declare(total, sum));
    out.extend(code);
    Some(data.load(total, span))
}

/// `sum`, which is harmless wherever its variables are in scope, plus what `code` adds to the total.
struct Count {
    sum: Expr,
    code: Block,
}

impl Count {
    fn is_zero(&self) -> bool {
        self.code.is_empty() && self.sum.as_integer() == Some(0)
    }
}

struct Tally<'a> {
    weight: Weight<'a>,
    data: &'a mut DataTable,
    inside: Uses,
    assigned: HashSet<DataId>,
    /// Of the statement's indices and constants, in terms of the counting code's own.
    values: Substitution<'static>,
    /// The statement has jumps that the code does not repeat, and that may keep a subscript in bounds.
    skips: bool,
    total: DataId,
    span: Span,
}

fn is_harmless(expr: &Expr) -> bool {
    Uses::default().is_invariant(expr)
}

impl Tally<'_> {
    /// `expr` as the counting code can evaluate it.
    fn known(&mut self, expr: &Expr) -> Option<Expr> {
        let mut expr = expr.clone();
        self.values.expr(&mut expr);
        let Uses { declared, written, .. } = &self.inside;
        let is_lost = expr.any(&|part| match &part.kind {
            ExprKind::Load(place) => declared.contains(&place.data) || written.contains(&place.data),
            ExprKind::Extent(array, _) => declared.contains(array),
            _ => false,
        });
        (!is_lost && expr.size() <= LARGEST_VALUE && (!self.skips || is_harmless(&expr))).then_some(expr)
    }

    fn zero(&self, code: Block) -> Count {
        Count { sum: Expr::long(0, self.span), code }
    }

    fn as_code(&self, Count { sum, mut code }: Count) -> Block {
        code.push(Stmt::assign(self.total, self.data.load(self.total, self.span) + sum));
        code
    }

    fn block(&mut self, block: &[Stmt]) -> Option<Count> {
        let plain: Vec<_> = block.iter().filter(|stmt| stmt.blocks().is_empty()).collect();
        let (mut sum, mut code) = (Expr::long((self.weight)(&plain), self.span), Vec::new());
        for stmt in block {
            let mut count = self.stmt(stmt)?;
            sum = sum + count.sum;
            code.append(&mut count.code);
        }
        Some(Count { sum, code })
    }

    fn stmt(&mut self, stmt: &Stmt) -> Option<Count> {
        match &stmt.kind {
            StmtKind::Declare { data, init: Init::Scalar(value) } if !self.assigned.contains(data) => {
                let value = self.known(value);
                self.values.values.extend(value.map(|value| (*data, value)));
                Some(self.zero(Vec::new()))
            }
            StmtKind::Nest(nest) => self.rounds(&nest.axes, &nest.body),
            StmtKind::Sweep(sweep) => self.rounds(std::slice::from_ref(&sweep.time), &sweep.stages),
            StmtKind::Branch(cases) => self.branch(cases),
            StmtKind::Inlined(body) => self.block(body),
            StmtKind::Break | StmtKind::Call(Call { callee: Callee::Function(_), .. }) => None,
            _ => {
                let is_idle = stmt.blocks().into_iter().all(|own| self.block(own).is_some_and(|own| own.is_zero()));
                is_idle.then(|| self.zero(Vec::new()))
            }
        }
    }

    fn rounds(&mut self, axes: &[Axis], body: &Block) -> Option<Count> {
        let Some((axis, inner)) = axes.split_first() else { return self.block(body) };
        let index = self.data.duplicate(axis.index);
        self.values.values.insert(axis.index, self.data.load(index, self.span));
        let round = self.rounds(inner, body)?;
        if round.is_zero() {
            return Some(round);
        }
        let (start, end) = (self.known(&axis.start)?, self.known(&axis.end)?);
        let width = (end.clone().max(start.clone())) - start.clone();
        if round.code.is_empty() && !round.sum.reads(&|own| own == index) && is_harmless(&width) {
            return Some(Count { sum: round.sum * width, ..round });
        }
        Some(self.zero(vec![Stmt::nest(Nest::counted(index, start, end, self.as_code(round)), self.span)]))
    }

    fn branch(&mut self, cases: &[BranchCase]) -> Option<Count> {
        let counts: Vec<_> = cases.iter().map(|case| self.block(&case.body)).collect::<Option<_>>()?;
        let has_loops = cases.iter().flat_map(|case| &case.body).any(|stmt| stmt.any(&Stmt::repeats));
        let condition = |case: &BranchCase| case.condition.as_ref().map_or(Some(None), |own| self.known(own).map(Some));
        let conditions: Option<Vec<_>> = cases.iter().map(condition).collect();
        if let Some(conditions) = conditions.filter(|_| has_loops && !counts.iter().all(Count::is_zero)) {
            let case = |(condition, count)| BranchCase { condition, body: self.as_code(count) };
            let cases = conditions.into_iter().zip(counts).map(case).collect();
            return Some(self.zero(vec![Stmt::new(StmtKind::Branch(cases), self.span)]));
        }
        counts.iter().all(|count| count.code.is_empty()).then_some(())?;
        counts.into_iter().reduce(|first, second| Count { sum: first.sum.max(second.sum), ..second })
    }
}
