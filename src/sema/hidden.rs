//! Parameters that the source does not show: the state of `rand()` and the depth of a recursion. As plain integer
//! arithmetic in the APT, they behave alike on every target.
//!
//! The generator is SplitMix64. A call or an iteration gets a stream of its own, seeded from its caller's, so the
//! numbers do not depend on which thread runs what.

use super::*;
use crate::apt::visit::replace_stmts;

const FIRST_SEED: u64 = 42;
const INCREMENT: i64 = 0x9e37_79b9_7f4a_7c15_u64 as i64;

pub fn new_stream(data: &mut DataTable, span: Span) -> DataId {
    data.scalar("random", Element::UInt64, span)
}

pub fn advance(state: Expr) -> Expr {
    state + INCREMENT
}

pub fn scramble(mut bits: Expr, data: &mut DataTable, out: &mut Block) -> Expr {
    for (shift, factor) in [(30, 0xbf58_476d_1ce4_e5b9_u64), (27, 0x94d0_49bb_1331_11eb), (31, 1)] {
        let held = data.bind("t", bits, out);
        bits = held.clone().binary(BinaryOp::Shr, held.like(shift)).binary(BinaryOp::Xor, held) * factor as i64;
    }
    bits
}

pub fn draw(stream: DataId, span: Span, data: &mut DataTable, out: &mut Block) -> Expr {
    out.push(Stmt::assign(stream, advance(data.load(stream, span))));
    scramble(data.load(stream, span), data, out)
}

/// The state from which a call of a library draws `count` seeds: the one that earlier calls have left.
fn continued_state(count: i64, span: Span, data: &mut DataTable, out: &mut Block) -> Expr {
    let (taken, arguments) =
        (data.scalar("taken", Element::UInt64, span), vec![Argument::Scalar(Expr::long(count, span))]);
    let call = Call { result: Some(taken), callee: Callee::Service(Service::TakeSeeds), arguments };
    out.push(Stmt::new(StmtKind::Call(call), span));
    data.load(taken, span) * INCREMENT + FIRST_SEED as i64
}

/// `streams` holds the states that calls of `rand()` have used but not declared.
pub fn pass_random_streams(program: &mut Program, streams: &HashMap<Option<FunctionId>, DataId>, is_library: bool) {
    if streams.is_empty() {
        return;
    }
    let roots: HashSet<_> = program.roots().collect();
    let own = |id| streams.get(&Some(id)).into_iter().chain(streams.get(&None).filter(|_| roots.contains(&id)));
    let needs_seed = CallGraph::new(program).summarise(|id| own(id).next().is_some(), |needs, other| *needs |= other);
    for id in program.function_ids().filter(|id| needs_seed[id.0 as usize]) {
        let (function, data) = (&mut program.functions[id.0 as usize], &mut program.data);
        let span = function.span;
        let mut own = own(id).copied();
        let stream = own.next().unwrap_or_else(|| new_stream(data, span));
        let prologue_stream = own.next();
        replace_stmts(&mut function.body, &mut |mut stmt, out| {
            if let Some((_, arguments)) = stmt.call_mut().filter(|(callee, _)| needs_seed[callee.0 as usize]) {
                arguments.push(Argument::Scalar(draw(stream, span, data, out)));
            }
            out.push(stmt);
        });
        let (mut start, mut seed) = (Vec::new(), Expr::constant(Element::UInt64, FIRST_SEED, span));
        if !roots.contains(&id) {
            function.parameters.push(data.scalar("seed", Element::UInt64, span));
            seed = data.load(function.parameters[function.parameters.len() - 1], span);
        } else if is_library {
            let is_draw = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign { place, .. } if place.data == stream);
            let (mut draws, mut is_counted) = (i64::from(prologue_stream.is_some()), true);
            visit::each_stmt(&function.body, &mut |stmt| {
                draws += i64::from(is_draw(stmt));
                is_counted &= !(stmt.repeats() && stmt.any(&is_draw));
            });
            seed = continued_state(if is_counted { draws } else { 1 }, span, data, &mut start);
            if !is_counted {
                seed = scramble(advance(seed), data, &mut start);
            }
        }
        for &index in &function.indices {
            seed = scramble(advance(seed) + data.load(index, span).cast(Element::UInt64), data, &mut start);
        }
        start.push(Stmt::declare(stream, seed));
        if let Some(prologue_stream) = prologue_stream {
            let seed = draw(stream, span, data, &mut start);
            start.push(Stmt::declare(prologue_stream, seed));
        }
        function.body.splice(0..0, start);
    }
}

/// Makes a runaway recursion a located fault.
pub fn count_recursion_depth(program: &mut Program) {
    let graph = CallGraph::new(program);
    for id in program.function_ids() {
        let (function, data) = (&mut program.functions[id.0 as usize], &mut program.data);
        let depth = graph.is_recursive(id).then(|| data.scalar("depth", Element::Long, function.span));
        function.parameters.extend(depth);
        function.depth = depth;
        visit::each_stmt_mut(&mut function.body, &mut |stmt| {
            let span = stmt.span;
            if let Some((&mut callee, arguments)) = stmt.call_mut().filter(|(callee, _)| graph.is_recursive(**callee)) {
                let limit = Expr::long(limits::RECURSION_DEPTH, span);
                arguments.push(Argument::Scalar(match depth.filter(|_| graph.on_one_cycle(id, callee)) {
                    Some(depth) => (data.load(depth, span) + 1).check(Check::Depth, limit, Element::Long, span),
                    None => Expr::long(0, span),
                }));
            }
        });
    }
}
