//! Checks what each [`Stage`] promises, beyond the scopes and types that [`crate::apt::verify`] checks.

use std::collections::BTreeSet;

use crate::analysis::{Facts, FlowVisitor, Footprint, accumulations_in, running_value};
use crate::apt::visit::{Uses, Visitor, each_stmt};
use crate::apt::*;
use crate::source::Span;

type Verdict = Result<(), (Span, String)>;

/// Gives the first broken invariant and the statement that breaks it.
pub fn verify(program: &Program) -> Verdict {
    let written: Vec<_> = program.functions.iter().map(|function| Uses::of(&function.body).written).collect();
    for function in &program.functions {
        let mut broken = (program.stage > Stage::Patterns && function.kind.iterates())
            .then(|| (function.span, "a pattern is left after expansion".to_owned()));
        each_stmt(&function.body, &mut |stmt| {
            let found =
                misplaced(stmt, program).or_else(|| aliased(stmt, program, &written)).or_else(|| shared(stmt, program));
            broken = broken.take().or(found.map(|invariant| (stmt.span, invariant.to_owned())));
        });
        // A plan brings arithmetic on tiles that hides all distances. The checking mode of the interpreter covers it.
        if broken.is_none() && program.stage == Stage::Parallel {
            let mut independence = Independence { facts: Facts::guarded(), data: &program.data, broken: None };
            independence.block(&function.body);
            broken = independence.broken;
        }
        broken.map_or(Ok(()), |(span, invariant)| Err((span, format!("in `{}`: {invariant}", function.name))))?;
    }
    Ok(())
}

/// A node that the stage does not have.
fn misplaced(stmt: &Stmt, program: &Program) -> Option<&'static str> {
    use Stage::*;
    let (stages, invariant) = match &stmt.kind {
        StmtKind::ParallelCall(_) => (Patterns..=Patterns, "a pattern call is left after expansion"),
        StmtKind::ForEachLoop { .. } => (Patterns..=Nests, "a loop over an array has not been counted"),
        StmtKind::Inlined(_) => (Nests..=Lowered, "an inlined body stands among patterns"),
        StmtKind::Swap(..) | StmtKind::Sweep(_) => (Parallel..=Lowered, "storage is swapped before nests are examined"),
        StmtKind::Combine(own) if !own.combiner.commutes => (Parallel..=Parallel, "a combiner does not commute"),
        StmtKind::Combine(own) if own.converts(&program.data) => (Parallel..=Planned, "a `Combine` converts"),
        StmtKind::Combine(_) => (Parallel..=Lowered, "a `Combine` stands before nests are examined"),
        StmtKind::Nest(nest) => match nest.order {
            _ if nest.plan.is_some() || nest.schedule != Schedule::default() => {
                (Planned..=Lowered, "a nest has a plan too early")
            }
            Order::Loop => return None,
            Order::Sequential(Obstacle::Unexamined) => (Patterns..=Nests, "a nest has not been examined"),
            _ => (Parallel..=Lowered, "a nest has an order before nests are examined"),
        },
        _ => return None,
    };
    (!stages.contains(&program.stage)).then_some(invariant)
}

/// A call through which an array would change under one name while it is visible under another.
fn aliased(stmt: &Stmt, program: &Program, written: &[BTreeSet<DataId>]) -> Option<&'static str> {
    let StmtKind::Call(Call { callee: Callee::Function(callee), arguments, .. }) = &stmt.kind else { return None };
    let (mut read, mut changed) = (BTreeSet::new(), BTreeSet::new());
    for (argument, parameter) in arguments.iter().zip(&program[*callee].parameters) {
        match argument {
            Argument::Array(_) if written[callee.0 as usize].contains(parameter) => {
                return Some("a function writes an array that it was given to read");
            }
            Argument::Array(array) => _ = read.insert(array.data),
            Argument::Mutable(array) if !changed.insert(array.data) => {
                return Some("a call gets one array twice to write");
            }
            _ => {}
        }
    }
    (!read.is_disjoint(&changed)).then_some("a call gets one array both to read and to write")
}

/// A parallel nest whose iterations share scalars in a way that its order or its plan does not allow.
fn shared(stmt: &Stmt, program: &Program) -> Option<&'static str> {
    let (nest, data) = (stmt.as_nest().filter(|nest| nest.is_parallel())?, &program.data);
    if nest.order == Order::Scan {
        // The threads of a block go over their scan once, so they may do anything before the `Combine`.
        let is_sound = match nest.schedule.threads {
            Threads::Among(_) => accumulations_in(&nest.body, &nest.indices(), data).len() == 1,
            _ => running_value(nest, data).is_some(),
        };
        return (!is_sound).then_some("a scan does not have one running value");
    }
    let scalars = Uses::of(&nest.body).written.into_iter().filter(|&own| !data[own].is_array()).count();
    if scalars == 0 {
        return None;
    }
    let mut reductions = accumulations_in(&nest.body, &nest.indices(), data);
    reductions.retain(|own| own.is_in_variables() && !own.is_read);
    let is_apart = matches!(nest.schedule.threads, Threads::ByWork | Threads::ByPoint | Threads::Grid(_));
    if reductions.iter().map(|own| own.targets.len()).sum::<usize>() != scalars {
        Some("parallel iterations share a scalar other than by one combiner")
    } else {
        (is_apart && program.stage == Stage::Lowered).then_some("threads share a scalar")
    }
}

/// Looks for parallel nests whose iterations are sure to meet in a cell. It does not ask for a proof that they do
/// not, since a pass may rightly lose what such a proof needs.
struct Independence<'a> {
    facts: Facts,
    data: &'a DataTable,
    broken: Option<(Span, String)>,
}

impl Independence<'_> {
    fn meeting(&mut self, nest: &Nest) -> Option<DataId> {
        const MOST_COMPARED: usize = 32;
        let footprint = Footprint::within(&mut self.facts, nest);
        footprint.arrays().find(|&array| {
            let sample = || footprint.to(array).filter(|own| own.certain).take(MOST_COMPARED);
            let meet = |write| {
                sample().any(|other| !(other.combines && other.writes()) && footprint.surely_meet(write, other, 1))
            };
            sample().filter(|own| own.writes()).any(meet) && footprint.is_carried(array)
        })
    }
}

impl FlowVisitor for Independence<'_> {
    fn facts(&mut self) -> &mut Facts {
        &mut self.facts
    }
}

impl Visitor for Independence<'_> {
    fn stmt(&mut self, stmt: &Stmt) {
        let is_parallel = |stmt: &Stmt| stmt.as_nest().is_some_and(Nest::is_parallel);
        if let Some(array) = stmt.as_nest().filter(|nest| nest.is_parallel()).and_then(|nest| self.meeting(nest)) {
            self.broken.get_or_insert((stmt.span, format!("parallel iterations meet in `{}`", self.data[array].name)));
        }
        match stmt.blocks().into_iter().flatten().any(|inner| inner.any(&is_parallel)) || stmt.as_nest().is_none() {
            true => self.flow_stmt(stmt),
            false => self.facts.skip(stmt),
        }
    }

    fn expr(&mut self, expr: &Expr) {
        self.flow_expr(expr);
    }
}

#[cfg(test)]
mod tests;
