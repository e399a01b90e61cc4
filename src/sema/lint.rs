//! Warnings about pattern calls that are allowed but probably not meant.

use super::*;
use crate::analysis::{Footprint, Reference, Relation, as_combine};
use crate::apt::visit::{Access, each_stmt};

pub struct Linter<'a> {
    pub program: &'a Program,
    pub unfilled: &'a HashSet<DataId>,
    pub diagnostics: &'a mut Diagnostics,
    pub footprints: HashMap<FunctionId, Footprint>,
    /// An instance has one domain, so one of its calls stands for all.
    searched_for_collisions: HashSet<FunctionId>,
}

pub fn run(program: &Program, unfilled: &HashSet<DataId>, diagnostics: &mut Diagnostics) {
    let patterns = program.function_ids().filter(|&id| program[id].kind.iterates());
    let footprints = patterns.map(|id| (id, Footprint::of_body(&program[id].body, &program[id].indices))).collect();
    let mut linter = Linter { program, unfilled, diagnostics, footprints, searched_for_collisions: HashSet::new() };
    program.functions.iter().for_each(|function| linter.block(&function.body));
}

/// The blocks in `stmt`, without the cases that a constant condition rules out.
fn live_blocks(stmt: &Stmt) -> Vec<&Block> {
    let StmtKind::Branch(cases) = &stmt.kind else { return stmt.blocks() };
    let known = |case: &BranchCase| case.condition.as_ref().map_or(Some(1), Expr::as_const);
    let end = cases.iter().position(|case| known(case) == Some(1)).map_or(cases.len(), |last| last + 1);
    cases[..end].iter().filter(|case| known(case) != Some(0)).map(|case| &case.body).collect()
}

impl Linter<'_> {
    fn block(&mut self, block: &Block) {
        self.unwritten_cells(block);
        for stmt in block {
            live_blocks(stmt).into_iter().for_each(|inner| self.block(inner));
            if let StmtKind::ParallelCall(call) = &stmt.kind
                && !self.warn_if_empty(call, stmt.span)
                && self.searched_for_collisions.insert(call.function)
            {
                self.collisions(call, stmt.span);
            }
        }
    }

    fn warn_if_empty(&mut self, call: &ParallelCall, span: Span) -> bool {
        let function = &self.program[call.function];
        let time_axes = usize::from(function.kind == FunctionKind::DynamicProgramming);
        let is_empty = |axis: &&Axis| axis.width().as_integer().is_some_and(|width| width <= 0);
        if let Some(axis) = call.axes(&function.indices)[time_axes..].iter().find(is_empty) {
            let index = &self.program.data[axis.index].name;
            let warning =
                Diagnostic::warning(Code::EmptyDomain, span, format!("`{}` runs no iteration here", function.name))
                    .label(format!("no value of `{index}` keeps all subscripts in bounds"))
                    .related(function.span, "the subscripts are in this body")
                    .hint("the target stays as it is");
            self.diagnostics.push(warning);
            return true;
        }
        false
    }

    fn collisions(&mut self, call: &ParallelCall, span: Span) {
        let function = &self.program[call.function];
        let Some(result) = function.result.filter(|&result| self.program.data[result].is_array()) else { return };
        let mut combined = HashSet::new();
        each_stmt(&function.body, &mut |stmt| combined.extend(as_combine(stmt).map(|_| stmt.span)));
        let mut axes = call.axes(&function.indices);
        if function.kind == FunctionKind::DynamicProgramming {
            axes[0].end = Expr::long(1, span);
        }
        let is_store = |own: &&Reference| own.access == Access::Write && own.certain && !combined.contains(&own.span);
        let stores: Vec<_> = self.footprints[&call.function].to(result).filter(is_store).take(64).collect();
        let mut pairs =
            stores.iter().enumerate().flat_map(|(at, first)| stores[at..].iter().map(move |second| (first, second)));
        if let Some((first, second)) = pairs.find(|(first, second)| surely_collide(first, second, &axes)) {
            let message = format!("several iterations of `{}` write the same cell", function.name);
            let mut warning = Diagnostic::warning(Code::IterationsCollide, second.span, message)
                .related(span, "in this call")
                .hint("the iterations will run one after another; to combine values, use `+=`, `min` or `max`");
            if first.span != second.span {
                warning = warning.related(first.span, "another iteration writes it here");
            }
            self.diagnostics.push(warning);
        }
    }
}

/// The subscripts move alike, and differ by less than the domain is wide.
fn surely_collide(first: &Reference, second: &Reference, axes: &[Axis]) -> bool {
    let meet = first.subscripts.iter().zip(&second.subscripts).all(|pair| {
        let (Some(a), Some(b)) = pair else { return false };
        let gap = (a.rest.clone() - b.rest.clone()).as_constant().filter(|_| a.factors == b.factors);
        match (gap, a.axis()) {
            (Some(gap), Some((axis, step))) => {
                axes[axis].width().as_integer().is_none_or(|width| gap.abs() / i128::from(step.abs()) < width.into())
            }
            (gap, None) => gap == Some(0) && a.factors.iter().all(|&factor| factor == 0),
            _ => false,
        }
    });
    meet && Relation::between(first, second, axes) == Relation::Crossing
}
