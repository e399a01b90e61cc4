//! Warnings about pattern calls that are allowed but probably not meant.

use std::cell::RefCell;
use std::rc::Rc;

use super::*;
use crate::analysis::{Footprint, Reference};
use crate::apt::visit::{Access, each_stmt};

pub struct Linter<'a> {
    pub program: &'a Program,
    pub unfilled: &'a HashSet<DataId>,
    pub diagnostics: &'a mut Diagnostics,
    /// An instance has one domain, so one of its calls stands for all.
    footprints: RefCell<HashMap<FunctionId, Rc<Footprint>>>,
    searched_for_collisions: HashSet<FunctionId>,
}

pub fn run(program: &Program, unfilled: &HashSet<DataId>, diagnostics: &mut Diagnostics) {
    let (footprints, searched_for_collisions) = Default::default();
    let mut linter = Linter { program, unfilled, diagnostics, footprints, searched_for_collisions };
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
    pub fn footprint(&self, call: &ParallelCall) -> Rc<Footprint> {
        let function = &self.program[call.function];
        let analyse = || Rc::new(Footprint::over(&call.axes(&function.indices), &function.body));
        self.footprints.borrow_mut().entry(call.function).or_insert_with(analyse).clone()
    }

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
        each_stmt(&function.body, &mut |stmt| {
            let StmtKind::Assign { place, value } = &stmt.kind else { return };
            combined.extend(
                value.any(&|part| matches!(&part.kind, ExprKind::Load(old) if old == place)).then_some(stmt.span),
            );
        });
        let mut axes = call.axes(&function.indices);
        if function.kind == FunctionKind::DynamicProgramming {
            axes[0].end = Expr::long(1, span);
        }
        let is_store = |own: &&Reference| own.access == Access::Write && own.certain && !combined.contains(&own.span);
        let footprint = Footprint::over(&axes, &function.body);
        let stores: Vec<_> = footprint.to(result).filter(is_store).take(64).collect();
        let mut pairs =
            stores.iter().enumerate().flat_map(|(at, first)| stores[at..].iter().map(move |second| (first, second)));
        if let Some((first, second)) =
            pairs.find(|(first, second)| footprint.surely_meet(first, second, i64::MAX.into()))
        {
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
