//! Puts the bodies of functions in the place of their calls, where that lets patterns meet or vectorise.

use std::collections::HashMap;

use super::Context;
use crate::apt::visit::{self, Rewriter, Substitution, each_stmt, each_stmt_mut, replace_stmts};
use crate::apt::*;
use crate::machine::Machine;
use crate::source::Span;

/// Sizes in nodes, with all that a function calls, up to which it is inlined anywhere, and where it pays.
const TINY: usize = 60;
const LARGE: usize = 6000;
/// The same for a plain loop, which only may turn out to be a pattern.
const MEDIUM: usize = 600;
/// The program may grow by this many nodes, and by a multiple of its size.
const GROWTH: usize = 30_000;
const GROWTH_FACTOR: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Around {
    Nothing,
    Loop,
    Pattern,
}

struct Inliner<'a> {
    program: &'a mut Program,
    /// For each function, its size with all its calls inlined, if it is not recursive.
    full_sizes: Vec<Option<usize>>,
    has_patterns: Vec<bool>,
    has_loops: Vec<bool>,
    /// Whether a function could be part of a plain loop that becomes a pattern.
    suits_loops: Vec<bool>,
    call_counts: Vec<usize>,
    budget: usize,
    /// Results of calls that have become the array that the callee returned.
    adopted: HashMap<DataId, Place>,
}

pub fn run(program: &mut Program, context: &Context) {
    let graph = CallGraph::new(program);
    let count = program.functions.len();
    let (mut full_sizes, mut call_counts, mut total) = (vec![None::<usize>; count], vec![0; count], 0);
    for id in graph.callees_first() {
        let mut size = visit::size(&program[id].body);
        total += size;
        each_stmt(&program[id].body, &mut |stmt| {
            if let Some(FunctionId(callee)) = stmt.callee() {
                call_counts[callee as usize] += 1;
                size = size.saturating_add(full_sizes[callee as usize].unwrap_or(0));
            }
        });
        full_sizes[id.0 as usize] = (!graph.is_recursive(id)).then_some(size);
    }
    let has_patterns = graph.reaches(program, |stmt| stmt.as_nest().is_some());
    let has_loops = graph.reaches(program, Stmt::repeats);
    let takes_loops = context.options.optimise && matches!(context.options.machine, Machine::Cpu(_) | Machine::Gpu(_));
    let suits_loops = graph.reaches(program, Stmt::needs_host).into_iter().map(|own| takes_loops && !own).collect();
    let budget = GROWTH + GROWTH_FACTOR * total;
    let mut inliner = Inliner {
        program,
        full_sizes,
        has_patterns,
        has_loops,
        suits_loops,
        call_counts,
        budget,
        adopted: HashMap::new(),
    };
    let mut still_called = vec![inliner.program.roots().next().is_none(); count];
    inliner.program.roots().for_each(|root| still_called[root.0 as usize] = true);
    for group_member in graph.callees_first().rev() {
        if still_called[group_member.0 as usize] || graph.is_recursive(group_member) {
            let mut body = std::mem::take(&mut inliner.program[group_member].body);
            inliner.block(&mut body, Around::Nothing);
            inliner.rename_adopted(&mut body);
            each_stmt(&body, &mut |stmt| {
                stmt.callee().into_iter().for_each(|callee| still_called[callee.0 as usize] = true)
            });
            inliner.program[group_member].body = body;
        }
    }
    program.remove_uncalled();
}

impl Inliner<'_> {
    fn block(&mut self, block: &mut Block, around: Around) {
        for mut stmt in std::mem::take(block) {
            match stmt.kind {
                StmtKind::Call(Call { result, callee: Callee::Function(callee), arguments })
                    if self.admit(callee, around) =>
                {
                    let mut body = self.instance(callee, result, arguments, stmt.span);
                    self.block(&mut body, around);
                    block.append(&mut body);
                }
                _ => {
                    let around = match around {
                        _ if stmt.as_nest().is_some_and(|nest| !nest.origins.is_empty()) => Around::Pattern,
                        Around::Nothing if stmt.repeats() => Around::Loop,
                        _ => around,
                    };
                    stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner, around));
                    block.push(stmt);
                }
            }
        }
    }

    /// Decides on one call, and charges it to the budget.
    fn admit(&mut self, callee: FunctionId, around: Around) -> bool {
        let (function, number) = (&self.program[callee], callee.0 as usize);
        let Some(full_size) = self.full_sizes[number] else { return false };
        let matters = around == Around::Pattern || self.has_patterns[number];
        let makes_array =
            self.has_loops[number] && function.result.is_some_and(|own| self.program.data[own].is_array());
        let limit = if self.suits_loops[number] && (around == Around::Loop || makes_array) { MEDIUM } else { TINY };
        let pays = full_size <= limit || matters && (full_size <= LARGE || self.call_counts[number] == 1);
        let is_unsized = function.result.is_some_and(|result| self.program.data[result].bytes().is_none());
        if !pays || is_unsized && !returns_only_at_end(&function.body) {
            return false;
        }
        self.budget.checked_sub(visit::size(&function.body)).inspect(|&left| self.budget = left).is_some()
    }

    fn instance(&mut self, callee: FunctionId, result: Option<DataId>, arguments: Vec<Argument>, span: Span) -> Block {
        let Program { functions, data, .. } = &mut *self.program;
        let function = &functions[callee.0 as usize];
        let (mut out, mut places) = (Vec::new(), HashMap::new());
        for (&parameter, argument) in function.parameters.iter().zip(arguments) {
            let place = match argument {
                Argument::Array(place) | Argument::Mutable(place) => place,
                Argument::Scalar(value) => {
                    let copy = data.duplicate(parameter);
                    out.push(Stmt::declare(copy, value));
                    copy.into()
                }
            };
            places.insert(parameter, place);
        }
        let mut body = Substitution { places, ..Substitution::renewing(data) }.copy_of(&function.body);
        // What `expand` made for a pattern is better known by its call.
        each_stmt_mut(&mut body, &mut |stmt| {
            if stmt.span == function.span {
                stmt.span = span;
                if let StmtKind::Nest(nest) = &mut stmt.kind {
                    nest.origins.iter_mut().for_each(|origin| origin.span = span);
                }
            }
        });
        if returns_only_at_end(&body) {
            let last = body.pop_if(|last| matches!(last.kind, StmtKind::Return(_)));
            match (last.map(|last| last.kind), result) {
                (Some(StmtKind::Return(Some(Argument::Scalar(value)))), Some(result)) => {
                    body.push(Stmt::declare(result, value))
                }
                (Some(StmtKind::Return(Some(Argument::Array(array)))), Some(result)) => {
                    drop(self.adopted.insert(result, array))
                }
                _ => {}
            }
            out.append(&mut body);
            return out;
        }
        if let Some(result) = result {
            let extents = data.extents(&result.into(), span);
            let zero = Expr::constant(data[result].element, 0, span);
            let init = if extents.is_empty() { Init::Scalar(zero) } else { Init::Array { extents, fill: None } };
            out.push(Stmt::new(StmtKind::Declare { data: result, init }, span));
            replace_stmts(&mut body, &mut |mut stmt, out| {
                if let StmtKind::Return(value) = &mut stmt.kind {
                    out.extend(value.take().map(|value| match value {
                        Argument::Scalar(value) => Stmt::assign(result, value),
                        Argument::Array(from) | Argument::Mutable(from) => {
                            Stmt::new(StmtKind::Copy { to: result.into(), from }, span)
                        }
                    }));
                }
                out.push(stmt);
            });
        }
        returns_to_branches(&mut body);
        match body.iter().any(Stmt::returns) {
            true => out.push(Stmt::new(StmtKind::Inlined(body), span)),
            false => out.append(&mut body),
        }
        out
    }

    fn rename_adopted(&mut self, body: &mut Block) {
        let adopted = std::mem::take(&mut self.adopted);
        let origin =
            |array: &Place| std::iter::successors(Some(array), |array| adopted.get(&array.data)).last().cloned();
        let places = adopted.iter().filter_map(|(&result, array)| Some((result, origin(array)?))).collect();
        Substitution { places, ..Default::default() }.block(body);
    }
}

/// Whether the last statement is the only `Return`. A function without a result need not have one.
fn returns_only_at_end(body: &Block) -> bool {
    let ends_unreturned = |last: &Stmt| matches!(&last.kind, StmtKind::Declare { init: Init::Scalar(value), .. } if matches!(value.kind, ExprKind::Check(Check::Returned, _)));
    body.split_last().is_none_or(|(last, others)| {
        (matches!(last.kind, StmtKind::Return(_)) || !last.returns() && !ends_unreturned(last))
            && !others.iter().any(Stmt::returns)
    })
}

/// Rewrites `if c { ..; return }  rest` as `if c { .. } else { rest }`, which is cheaper in vector lanes than a jump.
fn returns_to_branches(body: &mut Block) {
    const MOST_MOVED: usize = 32;
    let ends_in_return = |block: &Block| block.last().is_some_and(|last| matches!(last.kind, StmtKind::Return(_)));
    let Some(first) = body.iter().position(Stmt::returns) else { return };
    let (head, rest) = body.split_at_mut(first + 1);
    match &mut head[first].kind {
        StmtKind::Return(_) => body.truncate(first),
        StmtKind::Branch(cases) if rest.is_empty() => {
            cases.iter_mut().for_each(|case| returns_to_branches(&mut case.body))
        }
        StmtKind::Branch(cases)
            if rest.len() <= MOST_MOVED
                && cases.iter().all(|case| case.condition.is_some() && ends_in_return(&case.body)) =>
        {
            cases.push(BranchCase { condition: None, body: rest.to_vec() });
            body.truncate(first + 1);
            returns_to_branches(body);
        }
        _ => {}
    }
}
