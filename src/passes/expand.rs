//! Turns each pattern into a serial function around a [`Nest`], and each pattern call into a plain call.
//! Snapshots of aliased arguments and the copy after a dp's step become statements, which later passes may remove.

use super::Context;
use crate::apt::visit::{MapExpr, Rewriter, replace_stmts};
use crate::apt::*;
use crate::machine::Machine;

pub fn run(program: &mut Program, context: &Context) {
    let is_on_gpu = matches!(context.options.machine, Machine::Gpu(_));
    let kinds: Vec<_> = program.functions.iter().map(|function| function.kind).collect();
    let Program { functions, data, .. } = program;
    for function in functions {
        let answer = |own: Expr| if own.kind == ExprKind::IsOnGpu { Expr::boolean(is_on_gpu, own.span) } else { own };
        MapExpr(answer).block(&mut function.body);
        replace_stmts(&mut function.body, &mut |stmt, out| match stmt.kind {
            StmtKind::ParallelCall(call) => expand_call(kinds[call.function.0 as usize], *call, stmt.span, data, out),
            _ => out.push(stmt),
        });
        if function.kind.iterates() {
            expand_function(function, data);
        }
    }
}

fn expand_call(
    kind: FunctionKind,
    call: ParallelCall,
    span: crate::source::Span,
    data: &mut DataTable,
    out: &mut Block,
) {
    let ParallelCall { function, target, mut arguments, domain, .. } = call;
    for (position, argument) in arguments.iter_mut().enumerate() {
        let Argument::Array(array) = argument else { continue };
        if kind == FunctionKind::DynamicProgramming && position == 0 {
            *argument = Argument::Mutable(data.snapshot(array.clone(), span, out).into());
        } else if kind != FunctionKind::Reduce && array.data == target.data {
            *array = data.snapshot(array.clone(), span, out).into();
        }
    }
    let before = (kind == FunctionKind::Reduce).then(|| data.load(target.clone(), span));
    let result = before.as_ref().map(|before| data.scalar("reduced", before.ty, span));
    arguments.push(before.map_or_else(|| Argument::Mutable(target.clone()), Argument::Scalar));
    arguments.extend(domain.into_iter().flatten().map(Argument::Scalar));
    out.push(Stmt::new(StmtKind::Call(Call { result, callee: Callee::Function(function), arguments }), span));
    out.extend(result.map(|result| Stmt::assign(target, data.load(result, span))));
}

fn expand_function(function: &mut Function, data: &mut DataTable) {
    let (kind, span) = (function.kind, function.span);
    let result = function.result.take().expect("a pattern has a result");
    let target = match kind {
        FunctionKind::Reduce => data.duplicate(result),
        FunctionKind::Scan { .. } => data.add(&data[result].name.clone(), data[result].element, vec![None], span),
        _ => result,
    };
    function.parameters.push(target);
    let mut bound = |name| {
        function.parameters.push(data.scalar(name, Element::Long, span));
        data.load(function.parameters[function.parameters.len() - 1], span)
    };
    let mut axes: Vec<_> =
        function.indices.drain(..).map(|index| Axis { index, start: bound("start"), end: bound("end") }).collect();
    let origin = Origin { name: function.name.clone(), kind, span };
    let nest =
        |axes, body| Stmt::nest(Nest::new(axes, body, Order::Sequential(Obstacle::Unexamined), vec![origin]), span);
    let mut body = std::mem::take(&mut function.body);
    function.body = match kind {
        FunctionKind::Reduce => {
            function.result = Some(data.duplicate(result));
            let finish = Stmt::new(StmtKind::Return(Some(Argument::Scalar(data.load(result, span)))), span);
            vec![Stmt::declare(result, data.load(target, span)), nest(axes, body), finish]
        }
        FunctionKind::Scan { seed } => {
            body.push(Stmt::assign(Place::from(target).at([data.load(axes[0].index, span)]), data.load(result, span)));
            vec![Stmt::declare(result, Expr::constant(data[result].element, seed, span)), nest(axes, body)]
        }
        FunctionKind::DynamicProgramming => {
            let Axis { index, start, end } = axes.remove(0);
            let carry = Stmt::new(StmtKind::Copy { to: function.parameters[0].into(), from: result.into() }, span);
            vec![Stmt::nest(Nest::counted(index, start, end, vec![nest(axes, body), carry]), span)]
        }
        _ => vec![nest(axes, body)],
    };
    function.kind = FunctionKind::Serial;
}
