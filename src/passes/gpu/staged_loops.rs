//! A loop that has to run in order, such as a plain loop over the terms of a sum, still loads in parallel. A team puts a
//! stretch of its terms into shared memory, and then each thread takes them from there one by one.

use super::builder::*;
use crate::analysis::{Stride, Strides, cell_accesses};
use crate::apt::visit::{self, EachExpr, Rewriter, Uses, Visitor};
use crate::apt::*;

const STRETCH: i64 = 4 * WARP;
/// Of the terms of one round.
const MOST_BYTES: usize = 16;

pub struct StagedLoop {
    /// Computed from arrays, and the same whatever the earlier rounds did.
    terms: Vec<Expr>,
    /// A round without the names of values. It has no loads or checks outside of the terms.
    round: Block,
    /// Whether a round gets past all its checks.
    passes: Expr,
}

impl StagedLoop {
    pub fn of(nest: &Nest, data: &DataTable) -> Option<Self> {
        let [axis] = &nest.axes[..] else { return None };
        let (uses, strides) = (Uses::of(&nest.body), Strides::along(axis.index, &nest.body, data));
        let is_simple = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Declare { init, .. } => matches!(init, Init::Scalar(_)),
            kind => matches!(kind, StmtKind::Assign { .. } | StmtKind::Combine(_) | StmtKind::Branch(_)),
        };
        if nest.is_parallel()
            || nest.body.iter().any(|stmt| stmt.any(&|own| !is_simple(own)))
            || uses.written.iter().any(|&own| data[own].is_array())
            || !cell_accesses(&nest.body).iter().any(|(place, _)| strides.of(place) == Stride::Near)
        {
            return None;
        }
        let mut round = with_names_resolved(&nest.body);
        let mut finder = Finder {
            varies: &|own| uses.written.contains(&own) || uses.declared.contains(&own),
            data,
            terms: Vec::new(),
        };
        round.iter().for_each(|stmt| finder.stmt(stmt));
        let checks: Vec<_> = finder.terms.iter().map(Expr::passes_checks).collect();
        // Nothing reads the names any longer, and their checks are among those above.
        while let Some(unused) = round.iter().rposition(|stmt| is_unused_name(stmt, &round, &finder.terms)) {
            round.remove(unused);
        }
        let mut finder = Finder { terms: Vec::new(), ..finder };
        round.iter().for_each(|stmt| finder.stmt(stmt));
        let (terms, mut rest, mut is_left) = (finder.terms, round.clone(), false);
        Replace(&terms, &|_, term| Expr::constant(term.ty, 0, term.span)).block(&mut rest);
        EachExpr(|own: &Expr| is_left |= own.is_pinned() || own.reads(&|own| data[own].is_array())).block(&rest);
        let passes = checks.into_iter().reduce(Expr::and)?;
        (!is_left && terms.iter().map(|term| term.ty.size()).sum::<usize>() <= MOST_BYTES).then_some(Self {
            terms,
            round,
            passes,
        })
    }
}

fn is_unused_name(stmt: &Stmt, round: &Block, terms: &[Expr]) -> bool {
    matches!(&stmt.kind, StmtKind::Declare { data, init: Init::Scalar(value) }
        if terms.contains(value) && visit::Touches::of(round).count(*data) == 0)
}

/// Finds the largest parts of a round that are sure to be evaluated, need memory or a check, and can be computed early.
struct Finder<'a> {
    varies: &'a dyn Fn(DataId) -> bool,
    data: &'a DataTable,
    terms: Vec<Expr>,
}

impl Visitor for Finder<'_> {
    fn stmt(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Branch(cases) => cases[0].condition.iter().for_each(|condition| self.expr(condition)),
            _ => self.walk_stmt(stmt),
        }
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            _ if !expr.can_fault() && !expr.reads(&|own| self.data[own].is_array()) => {}
            _ if !expr.reads(&self.varies) => self.terms.extend((!self.terms.contains(expr)).then(|| expr.clone())),
            ExprKind::Select(operands) => self.expr(&operands[0]),
            _ => self.walk_expr(expr),
        }
    }
}

struct Replace<'a>(&'a [Expr], &'a dyn Fn(usize, &Expr) -> Expr);

impl Rewriter for Replace<'_> {
    fn expr(&mut self, expr: &mut Expr) {
        match self.0.iter().position(|term| term == expr) {
            Some(number) => *expr = self.1(number, expr),
            None => self.walk_expr(expr),
        }
    }
}

impl Builder<'_, '_> {
    /// Stages the loops that a team runs in `block`. All use the same shared memory for terms of one type.
    pub fn stage_loops(&mut self, block: &mut Block) {
        let (mut buffers, mut declarations) = (Vec::new(), Vec::new());
        self.stage_loops_in(block, &mut buffers, &mut declarations);
        block.splice(0..0, declarations);
    }

    fn stage_loops_in(&mut self, block: &mut Block, buffers: &mut Vec<Place>, declarations: &mut Block) {
        for mut stmt in std::mem::take(block) {
            let Some((nest, staged)) =
                stmt.as_nest().and_then(|nest| Some((nest, StagedLoop::of(nest, self.unit.data)?)))
            else {
                if !stmt.is_parallel() {
                    stmt.blocks_mut().into_iter().for_each(|inner| self.stage_loops_in(inner, buffers, declarations));
                }
                block.push(stmt);
                continue;
            };
            let mut own = Vec::<Place>::new();
            for term in &staged.terms {
                let is_free = |buffer: &&Place| self.unit.data[buffer.data].element == term.ty && !own.contains(buffer);
                let bytes: i64 = buffers.iter().flat_map(|buffer| self.unit.data[buffer.data].bytes()).sum();
                match buffers.iter().find(is_free).cloned() {
                    Some(buffer) => own.push(buffer),
                    None if bytes + STRETCH * term.ty.size() as i64 > STRETCH * MOST_BYTES as i64 => break,
                    None => {
                        buffers.push(self.array("terms", term.ty, vec![self.long(STRETCH)], None, declarations));
                        own.extend(buffers.last().cloned());
                    }
                }
            }
            if own.len() == staged.terms.len() {
                self.staged(nest.clone(), &staged, &own, block)
            } else {
                block.push(stmt)
            }
        }
    }

    fn staged(
        &mut self,
        mut nest: Nest,
        StagedLoop { terms, round, passes }: &StagedLoop,
        buffers: &[Place],
        out: &mut Block,
    ) {
        nest.fix_bounds(self.unit.data, out);
        let axis = nest.axes[0].clone();
        out.extend(self.repeat("stretch", axis.width().pieces(STRETCH), |b, stretch| {
            let mut body = Vec::new();
            let first = b.bind("first", axis.start.clone() + stretch * STRETCH, &mut body);
            let count = b.bind("count", (axis.end.clone() - first.clone()).at_most(STRETCH), &mut body);
            let is_safe = passes.as_const().is_none().then(|| b.variable("is_safe", b.all([]), &mut body));
            let at = |b: &mut Self, body: Block, offset: Expr| {
                b.point(&Nest { body, ..nest.clone() }, vec![first.clone() + offset])
            };
            body.push(b.among(Team::Thread, b.long(STRETCH), |b, offset| {
                let store = |(buffer, term): (&Place, &Expr)| {
                    Stmt::assign(buffer.clone().at([offset.clone()]), unchecked(term.clone()))
                };
                let mut stores: Block = buffers.iter().zip(terms).map(store).collect();
                if let Some(is_safe) = is_safe {
                    let fails = Stmt::combine(Combine::operation(is_safe, BinaryOp::And, Expr::boolean(false, b.span)));
                    stores = vec![Stmt::branch(unchecked(passes.clone()), stores, vec![fails])];
                }
                vec![only_if(below(offset.clone(), count.clone()), at(b, stores, offset))]
            }));
            let quick = b.repeat("term", count.clone(), |b, offset| {
                let mut round = round.clone();
                Replace(terms, &|number, _| b.load(buffers[number].clone().at([offset.clone()]))).block(&mut round);
                at(b, round, offset)
            });
            // The fault has to be that of the first round which has one.
            let as_written = |b: &mut Self| b.repeat("term", count, |b, offset| at(b, nest.body.clone(), offset));
            body.extend(b.choose(is_safe.map_or(b.all([]), |own| b.load(own)), |_| quick, as_written));
            body
        }));
    }
}
