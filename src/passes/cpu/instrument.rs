//! For `--profile`, times each outermost pattern, and the loops and copies between them.

use std::collections::HashSet;

use super::tally::tally;
use crate::analysis::typical_work;
use crate::apt::visit::{EachExpr, Uses, Visitor, each_stmt};
use crate::apt::*;
use crate::maths;
use crate::passes::Context;

/// A loop or a copy with fewer operations takes less time than reading the clock.
const LEAST_WORK: i64 = 1 << 10;
/// About what the routines in `maths` take.
const OPERATIONS_OF_ROUTINE: i64 = 20;

pub fn run(program: &mut Program, context: &Context) {
    if !context.options.profile {
        return;
    }
    let (graph, mut timed_callees) = (CallGraph::new(program), HashSet::new());
    for id in graph.callees_first().rev() {
        let mut body = std::mem::take(&mut program[id].body);
        let is_timed = graph.is_recursive(id) || timed_callees.contains(&id);
        if is_timed {
            each_stmt(&body, &mut |stmt| timed_callees.extend(stmt.callee()));
        }
        Instrumenter { program, context, only_patterns: is_timed, timed_callees: &mut timed_callees }.block(&mut body);
        program[id].body = body;
    }
}

struct Instrumenter<'a> {
    program: &'a mut Program,
    context: &'a Context<'a>,
    /// The function may be called very often, and its loops count for the statement that calls it.
    only_patterns: bool,
    timed_callees: &'a mut HashSet<FunctionId>,
}

fn pattern_name(stmt: &Stmt) -> Option<String> {
    match &stmt.kind {
        StmtKind::Nest(nest) if !nest.origins.is_empty() => Some(nest.name()),
        StmtKind::Sweep(sweep) => {
            Some(sweep.nests().map(Nest::name).filter(|name| !name.is_empty()).collect::<Vec<_>>().join(", "))
        }
        _ => None,
    }
}

impl Instrumenter<'_> {
    /// `None` if `stmt` is not timed as a whole.
    fn name(&self, stmt: &Stmt) -> Option<String> {
        let (data, is_small) = (&self.program.data, |work: Option<i64>| work.is_some_and(|work| work < LEAST_WORK));
        let name = match &stmt.kind {
            _ if self.only_patterns || pattern_name(stmt).is_some() => return pattern_name(stmt),
            StmtKind::Copy { to, .. } if !is_small(data.cells(to, stmt.span).as_integer()) => "copy",
            StmtKind::Nest(nest) if is_small(nest.points().as_integer().map(|own| own * typical_work(nest))) => {
                return None;
            }
            _ if stmt.repeats() && !stmt.jumps_out() => "loop",
            _ => return None,
        };
        (!stmt.any(&|inner| inner.needs_host() || pattern_name(inner).is_some())).then(|| name.to_owned())
    }

    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            match self.name(&stmt) {
                Some(name) => self.time(stmt, &name, block),
                None => {
                    stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner));
                    block.push(stmt);
                }
            }
        }
    }

    fn time(&mut self, stmt: Stmt, name: &str, out: &mut Block) {
        let (span, data) = (stmt.span, &mut self.program.data);
        each_stmt(std::slice::from_ref(&stmt), &mut |inner| self.timed_callees.extend(inner.callee()));
        let label = format!("{name} at {}", self.context.sources.locate(span));
        let label = Expr::constant(Element::String, self.program.strings.intern(&label), span);
        let call = |result, service, arguments: &[Expr]| Stmt::serve(result, service, arguments.to_vec(), span);
        let [start, end] = ["start", "end"].map(|name| data.scalar(name, Element::Long, span));
        let mut after = vec![call(Some(end), Service::Nanoseconds, &[])];
        let (time, bytes) = (data.load(end, span) - data.load(start, span), traffic(&stmt, data, &mut after));
        after.push(call(None, Service::Profile, &[label.clone(), time, bytes]));

        let mut written = [0, 0];
        each_stmt(std::slice::from_ref(&stmt), &mut |inner| {
            for (count, element) in written.iter_mut().zip([Element::Float, Element::Double]) {
                *count += if inner.blocks().is_empty() { operations(inner, element) } else { 0 };
            }
        });
        let both = |stmt: &&Stmt| operations(stmt, Element::Float) + operations(stmt, Element::Double);
        if written != [0, 0]
            && let Some(count) = tally(&stmt, &|plain| plain.iter().map(both).sum(), data, &mut after)
        {
            let is_single = Expr::boolean(written[0] > written[1], span);
            after.push(call(None, Service::CountOperations, &[label, count, is_single]));
        }
        out.extend([call(Some(start), Service::Nanoseconds, &[]), stmt]);
        out.append(&mut after);
    }
}

/// The arithmetic on values of type `real` in a statement without blocks.
fn operations(stmt: &Stmt, real: Element) -> i64 {
    use BinaryOp::*;
    let mut count = stmt.as_combine().map_or(0, |combine| i64::from(combine.values[0].ty == real));
    EachExpr(|expr: &Expr| {
        count += match expr.kind {
            _ if expr.ty != real => 0,
            ExprKind::Binary(Add | Sub | Mul | Div | Min | Max, _) | ExprKind::Unary(UnaryOp::Sqrt, _) => 1,
            ExprKind::Maths(maths::Function::Fma, _) => 2,
            ExprKind::Maths(function, _) if !function.is_cheap() => OPERATIONS_OF_ROUTINE,
            _ => 0,
        }
    })
    .stmt(stmt);
    count
}

/// The bytes of each array that `stmt` reads, plus those of each that it writes, but at most one cell for each run of a
/// block that uses the array. A sweep counts as its stages do in all steps.
fn traffic(stmt: &Stmt, data: &mut DataTable, out: &mut Block) -> Expr {
    let (span, uses) = (stmt.span, Uses::of_stmt(stmt));
    let mut bytes = Expr::long(0, span);
    if let StmtKind::Copy { to, from } = &stmt.kind {
        let size = data[to.data].element.size() as i64;
        return data.cells(to, span).min(data.cells(from, span)) * (2 * size);
    }
    let (stages, steps) = match &stmt.kind {
        StmtKind::Sweep(sweep) => (&sweep.stages[..], sweep.time.width().at_least(0)),
        _ => (std::slice::from_ref(stmt), Expr::long(1, span)),
    };
    let [read, written]: [fn(Uses) -> _; 2] = [|uses| uses.read, |uses| uses.written];
    for (arrays, side) in [(&uses.read, read), (&uses.written, written)] {
        for &array in arrays.iter().filter(|&&own| data[own].is_array()).collect::<Vec<_>>() {
            let is_user = |stmt: &Stmt| side(Uses::of_stmt(stmt)).contains(&array);
            let passes = stages.iter().filter(|stage| is_user(stage)).count() as i64;
            let all = data.cells(&array.into(), span) * steps.clone() * passes;
            let is_copied = stmt.any(&|inner| matches!(inner.kind, StmtKind::Copy { .. }) && is_user(inner));
            let weight = |plain: &[&Stmt]| i64::from(plain.iter().any(|stmt| is_user(stmt)));
            let visits = if is_copied { None } else { tally(stmt, &weight, data, out) };
            bytes = bytes + visits.map_or(all.clone(), |visits| visits.min(all)) * data[array].element.size() as i64;
        }
    }
    bytes
}
