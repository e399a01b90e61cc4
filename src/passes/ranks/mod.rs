//! Prepares a program for MPI. All ranks run all of it with the same scalars, but some arrays are split in blocks.
//!
//! Each statement that uses such an array is announced to the runtime, with formulas for the cells that it touches.
//! From those the ranks work out what to exchange, and which iterations each of them runs. The insides of parallel
//! nests stay as they are.

mod announce;
mod arrays;
mod hoist;
mod variants;

use std::collections::HashMap;

use super::{Context, Splitting};
use crate::analysis::{Effects, accumulations, work_per_point};
use crate::apt::visit::{Uses, each_stmt_mut};
use crate::apt::*;
use crate::machine::Machine;
use crate::source::Span;

/// What tells statements apart.
struct Rules {
    machine: Machine,
    splits_all: bool,
    /// For each function, whether all ranks have to call it together.
    is_collective: Vec<bool>,
}

pub fn run(program: &mut Program, context: &Context) {
    let main = match (program.main, context.options.splitting) {
        (None, _) | (_, Splitting::NoRanks) => return,
        (_, Splitting::Nothing) => return program.distribution = Some(Distribution::default()),
        (Some(main), _) => main,
    };
    let splits_all = context.options.splitting == Splitting::All;
    let mut rules = Rules { machine: context.options.machine, splits_all, is_collective: Vec::new() };
    let gives_array = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Return(Some(Argument::Array(_))));
    let needs_ranks = |stmt: &Stmt| rules.is_large(stmt, &program.data) || stmt.needs_host() || gives_array(stmt);
    rules.is_collective = CallGraph::new(program).reaches(program, needs_ranks);
    rules.is_collective[main.0 as usize] = true;
    let functions = Vec::from_iter(program.function_ids().filter(|id| rules.is_collective[id.0 as usize]));
    let mut copies = Copies { originals: program.functions.clone(), made: HashMap::new() };
    for &id in &functions {
        let mut body = std::mem::take(&mut program[id].body);
        rules.separate(&mut body, &mut copies, program);
        program[id].body = body;
    }
    rules.is_collective.resize(program.functions.len(), false);
    let called: Vec<_> = CallGraph::new(program).reachable(main).filter(|id| functions.contains(id)).collect();
    let split = arrays::choose(program, &called, &rules);
    let (effects, mut statements) = (&Effects::new(program), Vec::new());
    for id in called {
        let body = std::mem::take(&mut program[id].body);
        let Program { data, layouts, .. } = program;
        let mut announcer =
            announce::Announcer { rules: &rules, split: &split, effects, data, layouts, statements: &mut statements };
        program[id].body = announcer.block(body);
    }
    program.distribution = Some(Distribution { statements, splits_all });
    program.remove_uncalled();
}

/// Of collective functions, for the iterations of a nest to call by themselves.
struct Copies {
    originals: Vec<Function>,
    made: HashMap<FunctionId, FunctionId>,
}

/// A `Long` that can be evaluated before the nest.
fn total_work(nest: &Nest, span: Span) -> Expr {
    nest.points().at_most(1 << 30) * work_per_point(nest, span)
}

fn has_threads(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Sweep(_)) || stmt.as_nest().is_some_and(|nest| nest.schedule.threads != Threads::One)
}

/// Whether the ranks leave its inside alone. A parallel nest that has left the threads to those in it is just a loop.
fn is_closed(stmt: &Stmt) -> bool {
    let holds_threads = |nest: &Nest| nest.schedule == Schedule::default() && stmt.any(&has_threads);
    stmt.is_parallel() && !stmt.as_nest().is_some_and(holds_threads)
}

/// Whether `test` holds for `stmt` or for one inside it, other than inside a closed one.
fn any_outer(stmt: &Stmt, test: &impl Fn(&Stmt) -> bool) -> bool {
    test(stmt) || !is_closed(stmt) && stmt.blocks().into_iter().flatten().any(|inner| any_outer(inner, test))
}

impl Rules {
    fn is_for_gpu(&self) -> bool {
        matches!(self.machine, Machine::Gpu(_))
    }

    /// Whether any box of its iterations gives the same cells, to the bit, as it does within all of them.
    fn is_divisible(&self, nest: &Nest, data: &DataTable) -> bool {
        // How a GPU groups the terms of a row depends on the number of rows.
        let rounds = |stmt: &Stmt| {
            let own = stmt.as_combine().and_then(Combine::as_operation);
            own.is_some_and(|(_, op, value)| value.ty.is_real() && matches!(op, BinaryOp::Add | BinaryOp::Mul))
        };
        nest.order == Order::Independent
            && matches!(nest.schedule.threads, Threads::One | Threads::ByWork | Threads::ByPoint)
            && !(self.is_for_gpu() && nest.body.iter().any(|stmt| stmt.any(&rounds)))
            && Uses::of(&nest.body)
                .written
                .iter()
                .all(|&own| data[own].is_array() && data[own].element != Element::String)
            && accumulations(nest, data).is_empty()
    }

    /// Whether it is worth splitting arrays for.
    fn is_large(&self, stmt: &Stmt, data: &DataTable) -> bool {
        match &stmt.kind {
            StmtKind::Sweep(sweep) => sweep.nests().all(|nest| self.is_divisible(nest, data)),
            StmtKind::Nest(nest) if is_closed(stmt) => {
                let may_be_large = || total_work(nest, stmt.span).as_integer().is_none_or(aptc_ranks::is_large);
                (self.splits_all || has_threads(stmt) && may_be_large()) && self.is_divisible(nest, data)
            }
            _ => false,
        }
    }

    fn calls_collective(&self, stmt: &Stmt) -> bool {
        stmt.callee().is_some_and(|callee| self.is_collective[callee.0 as usize])
    }

    /// Has closed statements call copies of the collective functions, and makes the sweeps of a GPU loops.
    fn separate(&self, block: &mut Block, copies: &mut Copies, program: &mut Program) {
        for stmt in block {
            if self.is_for_gpu() {
                super::gpu::open_sweep(stmt);
            }
            match is_closed(stmt) {
                true => self.call_copies(std::slice::from_mut(stmt), copies, program),
                false => stmt.blocks_mut().into_iter().for_each(|inner| self.separate(inner, copies, program)),
            }
        }
    }

    fn call_copies(&self, block: &mut [Stmt], copies: &mut Copies, program: &mut Program) {
        each_stmt_mut(block, &mut |stmt| {
            let Some((callee, _)) = stmt.call_mut().filter(|(own, _)| self.is_collective[own.0 as usize]) else {
                return;
            };
            if !copies.made.contains_key(callee) {
                let copy = program.add_copy(&copies.originals[callee.0 as usize]);
                copies.made.insert(*callee, copy);
                let mut body = std::mem::take(&mut program[copy].body);
                self.call_copies(&mut body, copies, program);
                program[copy].body = body;
            }
            *callee = copies.made[callee];
        });
    }
}
