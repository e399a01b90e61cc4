//! Puts an announcement before each statement that uses split arrays, and a loop over this rank's parts around those
//! that can be divided.

use aptc_ranks::{Kind, Layout, Statement};

use super::hoist::hoist;
use super::*;
use crate::analysis::{Formulas, typical_work};
use crate::apt::visit::Visitor;
use crate::passes::builder::{Builder, range_of};

/// So many steps of a sweep count towards its work, since they share one exchange.
const STEPS_PER_EXCHANGE: i64 = 16;

pub struct Announcer<'a> {
    pub rules: &'a Rules,
    pub split: &'a HashMap<DataId, Layout>,
    pub effects: &'a Effects,
    pub data: &'a mut DataTable,
    pub layouts: &'a mut HashMap<DataId, Layout>,
    pub statements: &'a mut Vec<Statement>,
}

/// The expressions of a statement, without the whole arrays that it names.
struct Scalars(Vec<Expr>);

impl Visitor for Scalars {
    fn expr(&mut self, expr: &Expr) {
        self.0.push(expr.clone());
    }
}

impl Announcer<'_> {
    fn is_split(&self, array: DataId) -> bool {
        self.split.contains_key(&array)
    }

    fn touches_split(&self, stmt: &Stmt) -> bool {
        Uses::of_stmt(stmt).arrays(self.data).any(|own| self.is_split(own))
    }

    /// Whether only the rank that runs it needs to know what it has done.
    fn writes_only_split(&self, stmt: &Stmt) -> bool {
        let written = Uses::of_stmt(stmt).written;
        !written.is_empty() && written.into_iter().all(|own| self.is_split(own))
    }

    /// Whether the runtime or a callee sees to the arrays that it names.
    fn hands_over_arrays(&self, stmt: &Stmt) -> bool {
        use StmtKind::*;
        match stmt.kind {
            Declare { data, .. } => self.is_split(data),
            Print { .. } | Read { .. } | Swap(..) | Return(Some(Argument::Array(_))) => self.touches_split(stmt),
            _ => self.rules.calls_collective(stmt),
        }
    }

    /// Whether the statements in it are announced one by one.
    fn is_open(&self, stmt: &Stmt) -> bool {
        let needs_ranks = |own: &Stmt| self.hands_over_arrays(own) || self.rules.is_large(own, self.data);
        !stmt.repeats() || !is_closed(stmt) && any_outer(stmt, &needs_ranks)
    }

    pub fn block(&mut self, block: Block) -> Block {
        let mut out = Vec::new();
        block.into_iter().for_each(|stmt| self.stmt(stmt, &mut out));
        out
    }

    fn stmt(&mut self, mut stmt: Stmt, out: &mut Block) {
        if stmt.blocks().is_empty() {
            return self.simple(stmt, out);
        } else if self.is_open(&stmt) {
            return self.open(stmt, out);
        } else if !self.touches_split(&stmt) {
            return out.push(stmt);
        }
        let is_large = self.rules.is_large(&stmt, self.data);
        match &mut stmt.kind {
            StmtKind::Nest(nest) if !matches!(nest.schedule.threads, Threads::Grid(_)) => {
                let mut bounds = Vec::new();
                nest.fix_bounds(self.data, &mut bounds);
                out.extend(self.block(bounds));
            }
            StmtKind::Sweep(_) if is_large => return self.sweep(stmt, out),
            _ => return self.replicate(stmt, out),
        }
        let (by_points, mut as_a_whole) = (self.point_by_point(&stmt), Vec::new());
        let is_divisible = stmt.as_nest().is_some_and(|nest| self.rules.is_divisible(nest, self.data));
        match is_divisible && self.writes_only_split(&stmt) {
            true => self.divide(stmt, &mut as_a_whole),
            false => self.replicate(stmt, &mut as_a_whole),
        }
        match by_points.filter(|(are_few, _)| are_few.as_const() != Some(0)) {
            Some((are_few, loops)) => {
                let mut one_by_one = Vec::new();
                self.open(loops, &mut one_by_one);
                out.push(Stmt::branch(are_few, one_by_one, as_a_whole));
            }
            None => out.append(&mut as_a_whole),
        }
    }

    /// Has `out` evaluate `expr`, if that takes cells of split arrays.
    fn evaluate(&mut self, expr: &mut Expr, out: &mut Block) {
        if expr.reads(&|own| self.is_split(own)) {
            let mut declaration = Vec::new();
            *expr = self.data.bind("fetched", expr.take(), &mut declaration);
            out.extend(self.block(declaration));
        }
    }

    fn open(&mut self, mut stmt: Stmt, out: &mut Block) {
        if let StmtKind::Branch(cases) = &mut stmt.kind {
            let fetches = |case: &BranchCase| case.condition.iter().any(|own| own.reads(&|own| self.is_split(own)));
            if let Some(position) = cases.iter().skip(1).position(fetches) {
                let body = vec![Stmt::new(StmtKind::Branch(cases.split_off(position + 1)), stmt.span)];
                cases.push(BranchCase { condition: None, body });
            }
        }
        stmt.blocks_mut().into_iter().for_each(|inner| *inner = self.block(std::mem::take(inner)));
        match &mut stmt.kind {
            StmtKind::Branch(cases) => {
                cases.iter_mut().take(1).flat_map(|own| &mut own.condition).for_each(|own| self.evaluate(own, out))
            }
            StmtKind::ForLoop { condition, .. } | StmtKind::WhileLoop { condition, .. } => {
                self.evaluate(&mut condition.value, &mut condition.calls)
            }
            StmtKind::Nest(nest) => self.evaluate_bounds(&mut nest.axes, out),
            _ => {}
        }
        out.push(stmt);
    }

    fn evaluate_bounds(&mut self, axes: &mut [Axis], out: &mut Block) {
        axes.iter_mut().flat_map(|axis| [&mut axis.start, &mut axis.end]).for_each(|bound| self.evaluate(bound, out));
    }

    fn simple(&mut self, mut stmt: Stmt, out: &mut Block) {
        if let StmtKind::Declare { data, init } = &stmt.kind
            && let Some(&layout) = self.split.get(data)
        {
            self.layouts.insert(*data, Layout { starts_whole: matches!(init, Init::Cells(_)), ..layout });
        }
        if !self.touches_split(&stmt) {
            return out.push(stmt);
        }
        let (split, span) = (self.split, stmt.span);
        hoist(&mut stmt, &|own| split.contains_key(&own), self.data)
            .into_iter()
            .for_each(|own| self.replicate(own, out));
        match &stmt.kind {
            _ if self.hands_over_arrays(&stmt) => {
                let (mut scalars, mut reads) = (Scalars(Vec::new()), Vec::new());
                scalars.stmt(&stmt);
                scalars.0.into_iter().for_each(|value| drop(self.data.bind("read", value, &mut reads)));
                self.gather_for(&reads, span, out);
                out.push(stmt);
            }
            StmtKind::Copy { to, from } if self.is_split(to.data) => {
                let (mut by_cells, mut as_it_is) = (Vec::new(), Vec::new());
                let Some((fits, nest)) = self.copy_by_cells(to, from, span) else { return self.replicate(stmt, out) };
                self.stmt(nest, &mut by_cells);
                if fits.as_const() == Some(1) {
                    return out.append(&mut by_cells);
                }
                self.replicate(stmt, &mut as_it_is);
                out.push(Stmt::branch(fits, by_cells, as_it_is));
            }
            StmtKind::Assign { .. } | StmtKind::Combine(_) if self.writes_only_split(&stmt) => self.divide(stmt, out),
            _ => self.replicate(stmt, out),
        }
    }

    fn announce(&mut self, statement: Statement, formulas: Formulas, work: Expr, axes: &[Axis], span: Span) -> Stmt {
        let (number, bounds) = (self.statements.len(), axes.iter().flat_map(range_of).collect());
        self.statements.push(statement);
        Announcement { number, work, bounds, inputs: formulas.inputs, arrays: formulas.operands }.into_stmt(span)
    }

    /// Brings to all ranks what `stmts` need.
    fn gather_for(&mut self, stmts: &[Stmt], span: Span, out: &mut Block) {
        let (mut formulas, split) = (Formulas::default(), self.split);
        let stages = vec![formulas.describe(&[], stmts, |own| split.contains_key(&own), self.data)];
        if !formulas.operands.is_empty() {
            let statement = Statement { kind: Kind::Replicated, stages, rotations: Vec::new(), may_fail: false };
            out.push(self.announce(statement, formulas, Expr::long(0, span), &[], span));
        }
    }

    fn replicate(&mut self, stmt: Stmt, out: &mut Block) {
        self.gather_for(std::slice::from_ref(&stmt), stmt.span, out);
        out.push(stmt);
    }

    /// `stmt` is a nest whose bounds are variables or constants, or it stores to a cell.
    fn divide(&mut self, mut stmt: Stmt, out: &mut Block) {
        let (mut formulas, split, span) = (Formulas::default(), self.split, stmt.span);
        let (axes, indices, body, work) = match stmt.as_nest() {
            Some(nest) => (&nest.axes[..], nest.indices(), &nest.body[..], total_work(nest, span)),
            None => (&[][..], Vec::new(), std::slice::from_ref(&stmt), Expr::long(1, span)),
        };
        let stages = vec![formulas.describe(&indices, body, |own| split.contains_key(&own), self.data)];
        let may_fail = self.effects.failures(&stmt).are_possible();
        let statement = Statement { kind: Kind::Divisible, stages, rotations: Vec::new(), may_fail };
        out.push(self.announce(statement, formulas, work, axes, span));

        let (builder, mut body) = (&mut Builder { data: self.data, span }, Vec::new());
        if let StmtKind::Nest(nest) = &mut stmt.kind {
            for (axis, position) in nest.axes.iter_mut().zip((0..).step_by(2)) {
                let [start, end] = [("start", 0), ("end", 1)].map(|(name, side)| {
                    builder.ask(name, Service::PartBound, Some(Expr::long(position + side, span)), &mut body)
                });
                // Later passes still see the range of the index.
                (axis.start, axis.end) = (start.max(axis.start.take()), end.min(axis.end.take()));
            }
        }
        body.push(stmt);
        let has_part = self.data.scalar("has_part", Element::Bool, span);
        let calls = vec![Stmt::serve(Some(has_part), Service::NextPart, None, span)];
        let condition = Condition { calls, value: self.data.load(has_part, span) };
        out.push(Stmt::new(StmtKind::WhileLoop { condition, body }, span));
    }

    fn sweep(&mut self, mut stmt: Stmt, out: &mut Block) {
        let (split, span) = (self.split, stmt.span);
        let StmtKind::Sweep(sweep) = &mut stmt.kind else { unreachable!("the caller has checked") };
        self.evaluate_bounds(std::slice::from_mut(&mut sweep.time), out);
        sweep.interior.iter_mut().flatten().for_each(|bound| self.evaluate(bound, out));
        let (mut formulas, mut stages, mut work) = (Formulas::default(), Vec::new(), Expr::long(0, span));
        formulas.time = Some(sweep.time.index);
        for stage in &mut sweep.stages {
            let StmtKind::Nest(nest) = &mut stage.kind else { unreachable!("a stage is a nest") };
            self.evaluate_bounds(&mut nest.axes, out);
            stages.push(formulas.describe(&nest.indices(), &nest.body, |own| split.contains_key(&own), self.data));
            work = work + nest.points().at_most(1 << 24) * typical_work(nest);
        }
        let operands = |arrays: Vec<DataId>| arrays.into_iter().map(|array| formulas.operand(array)).collect();
        let rotations = sweep.rotations().into_iter().map(operands).collect();
        let may_fail = sweep.stages.iter().any(|stage| self.effects.failures(stage).are_possible());
        let work = work * sweep.time.width().at_least(0).at_most(STEPS_PER_EXCHANGE);
        let statement = Statement { kind: Kind::Sweep, stages, rotations, may_fail };
        out.push(self.announce(statement, formulas, work, std::slice::from_ref(&sweep.time), span));
        out.push(stmt);
    }
}
