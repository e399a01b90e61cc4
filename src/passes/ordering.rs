//! Makes every combiner commute. Lanes and warps take iterations in turns, so among equal keys a selection would not
//! keep the first or the last. It therefore gets one more accumulator, the number of the iteration.

use super::Unit;
use crate::analysis::{Accumulation, accumulations_in};
use crate::apt::visit::replace_stmts;
use crate::apt::*;
use crate::source::Span;

pub fn run(body: &mut Block, unit: &mut Unit) {
    let data = &mut *unit.data;
    // Inner nests come first, and leave one `Combine` of their result for the nest around them.
    replace_stmts(body, &mut |mut stmt, out| {
        let mut after = Vec::new();
        if let StmtKind::Nest(nest) = &mut stmt.kind
            && nest.is_parallel()
        {
            for selection in accumulations_in(&nest.body, &nest.indices(), data) {
                if !selection.combiner.commutes {
                    after.extend(add_positions(nest, &selection, stmt.span, data, out));
                }
            }
        }
        out.push(stmt);
        out.append(&mut after);
    });
    replace_stmts(body, &mut |stmt, out| match stmt.kind {
        StmtKind::Combine(combine) if !combine.combiner.commutes => combine.append_assignments(data, out),
        _ => out.push(stmt),
    });
}

/// Gives what has to follow the nest.
fn add_positions(
    nest: &mut Nest,
    selection: &Accumulation,
    span: Span,
    data: &mut DataTable,
    out: &mut Block,
) -> Option<Stmt> {
    let inside = visit::Uses::of_iteration(nest);
    if !nest.axes.iter().all(|axis| inside.has_fixed_bounds(axis)) {
        nest.fix_bounds(data, out);
    }
    let (number, is_scan) = (nest.iteration_number(data, span), nest.order == Order::Scan);
    let combiner = selection.combiner.with_positions(number.ty);
    let neutral = combiner.neutral(span);
    let mut declare = |start: &Expr| Place::from(data.variable("best", start.clone(), out));
    let places: Vec<_> = match is_scan {
        true => selection.targets.iter().cloned().chain([declare(&number.like(-1))]).collect(),
        false => neutral.iter().map(declare).collect(),
    };
    replace_stmts(&mut nest.body, &mut |stmt, out| match stmt.kind {
        StmtKind::Combine(Combine { places: own, mut values, .. }) if own == selection.targets => {
            values.push(number.clone());
            // In a scan a value also stands on the left, where no key would get past a NaN.
            if is_scan && values[0].ty.is_real() {
                values[0] = data.bind("key", values[0].take(), out);
                let is_number = values[0].clone().binary(BinaryOp::Eq, values[0].clone());
                let pairs = values.into_iter().zip(neutral.clone());
                values = pairs.map(|(value, neutral)| is_number.clone().select(value, neutral)).collect();
            }
            out.push(Stmt::combine(Combine { combiner: combiner.clone(), places: places.clone(), values }));
        }
        _ => out.push(stmt),
    });
    let mut results: Vec<_> = places.into_iter().map(|place| data.load(place, span)).collect();
    let has_found = results.pop()?.binary(BinaryOp::Ne, neutral.last()?.clone());
    (!is_scan).then(|| Stmt::branch(has_found, vec![Stmt::combine(selection.add(results))], Vec::new()))
}
