//! For `--profile`, times each outermost pattern.

use crate::apt::visit::{Uses, each_stmt};
use crate::apt::*;
use crate::passes::Context;
use crate::source::Span;

pub fn run(program: &mut Program, context: &Context) {
    if context.options.profile {
        for id in program.function_ids() {
            let mut body = std::mem::take(&mut program[id].body);
            instrument(&mut body, program, context);
            program[id].body = body;
        }
    }
}

fn instrument(block: &mut Block, program: &mut Program, context: &Context) {
    for mut stmt in std::mem::take(block) {
        let span = stmt.span;
        let (nests, steps): (Vec<_>, _) = match &stmt.kind {
            StmtKind::Nest(nest) if !nest.origins.is_empty() => (vec![&**nest], Expr::long(1, span)),
            StmtKind::Sweep(sweep) => (sweep.nests().collect(), sweep.time.width().at_least(0)),
            _ => {
                stmt.blocks_mut().into_iter().for_each(|inner| instrument(inner, program, context));
                block.push(stmt);
                continue;
            }
        };
        let names: Vec<_> = nests.iter().map(|nest| nest.name()).collect();
        let label = format!("{} at {}", names.join(", "), context.sources.locate(span));
        let label = Expr::constant(Element::String, program.strings.intern(&label), span);
        let bytes =
            nests.iter().fold(Expr::long(0, span), |sum, nest| sum + traffic(nest, &program.data, span)) * steps;
        let bytes = program.data.bind("bytes", bytes, block);
        let start = program.data.scalar("start", Element::Long, span);
        let call = |result, service, arguments| {
            Stmt::new(StmtKind::Call(Call { result, callee: Callee::Service(service), arguments }), span)
        };
        let record = [label, program.data.load(start, span), bytes].map(Argument::Scalar).into();
        block.extend([call(Some(start), Service::Nanoseconds, Vec::new()), stmt, call(None, Service::Profile, record)]);
    }
}

/// The bytes of each array that the nest reads, plus those of each that it writes. Without inner loops, that is at
/// most one cell for each iteration.
fn traffic(nest: &Nest, data: &DataTable, span: Span) -> Expr {
    let uses = Uses::of(&nest.body);
    let mut has_loops = false;
    each_stmt(&nest.body, &mut |stmt| has_loops |= stmt.repeats() || stmt.callee().is_some());
    let bytes = |&array: &DataId| {
        let cells = data.extents(&array.into(), span).into_iter().reduce(|cells, extent| cells * extent)?;
        Some(if has_loops { cells } else { cells.min(nest.points()) } * data[array].element.size() as i64)
    };
    uses.read.iter().chain(&uses.written).filter_map(bytes).fold(Expr::long(0, span), |sum, bytes| sum + bytes)
}
