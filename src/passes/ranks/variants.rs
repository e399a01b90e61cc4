//! Other forms of a statement, which ranks can divide better.

use aptc_ranks::Term;

use super::announce::Announcer;
use super::*;
use crate::analysis::Formulas;
use crate::passes::fallback;

/// A point that goes by itself costs about as much as gathering this many cells.
const CELLS_PER_POINT: i64 = 1 << 11;
/// In nodes.
const LARGEST_SCATTERED_BODY: usize = 400;

impl Announcer<'_> {
    /// A copy as a nest over its cells, with the condition under which the two are the same.
    pub fn copy_by_cells(&mut self, to: &Place, from: &Place, span: Span) -> Option<(Expr, Stmt)> {
        let [target, source] = [to, from].map(|own| self.data.extents(own, span));
        (target.len() == source.len() && !target.is_empty()).then_some(())?;
        let differing = target.into_iter().zip(source).filter(|(a, b)| a != b);
        let fits = differing.map(|(a, b)| a.binary(BinaryOp::Eq, b)).fold(Expr::boolean(true, span), Expr::and);
        let lanes = match self.rules.machine {
            Machine::Cpu(cpu) => cpu.vector_bytes / self.data[to.data].element.size() as u32,
            _ => 0,
        };
        let schedule = Schedule { threads: Threads::ByWork, lanes };
        Some((fits, Stmt::nest(Nest { schedule, ..self.data.copy_as_nest(to, from, span) }, span)))
    }

    /// If the data says which cells `nest` touches, as with sources and receivers, all of an array would have to be
    /// gathered for it. Gives the same as loops, with the condition that it has few enough points to go one by one.
    pub fn point_by_point(&mut self, stmt: &Stmt) -> Option<(Expr, Stmt)> {
        let (nest, span) = (stmt.as_nest()?, stmt.span);
        let regroups =
            nest.schedule.lanes > 0 && Uses::of(&nest.body).written.iter().any(|&own| !self.data[own].is_array());
        // A kernel and the host may round differently.
        if self.rules.is_for_gpu()
            || regroups
            || nest.plan.is_some()
            || nest.schedule.threads == Threads::ByPoint
            || visit::size(&nest.body) > LARGEST_SCATTERED_BODY
        {
            return None;
        }
        let (mut formulas, split) = (Formulas::default(), self.split);
        let formula = formulas.describe(&nest.indices(), &nest.body, |own| split.contains_key(&own), self.data);
        let is_unknown = formula.reaching(|term| matches!(term, Term::Within(..)));
        let scattered = formula.accesses.iter().filter(|own| own.subscripts.iter().any(|own| is_unknown[own.term]));
        let cells =
            scattered.map(|own| self.data.cells(&formulas.operands[own.operand].into(), span)).reduce(Expr::max)?;
        let are_few = (nest.points() * CELLS_PER_POINT).binary(BinaryOp::Le, cells);
        let StmtKind::Nest(copy) = fallback(nest, span, self.data).remove(0).kind else { return None };
        let around = |body, Axis { index, start, end }| vec![Stmt::nest(Nest::counted(index, start, end, body), span)];
        Some((are_few, copy.axes.into_iter().rev().fold(copy.body, around).remove(0)))
    }
}
