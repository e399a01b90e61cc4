//! How the iterations of a nest share what they combine into.

use crate::analysis::Footprint;
use crate::apt::visit::{Uses, each_stmt, each_stmt_mut};
use crate::apt::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Sharing {
    /// All combine into this one scalar or cell.
    Reduction(Place),
    /// A histogram whose updates are instructions, and give one result in any order.
    Atomic,
    /// Any other histogram. Each thread needs bins of its own for the result to be the same in every run.
    Private,
}

pub struct Accumulator {
    pub data: DataId,
    pub op: BinaryOp,
    pub sharing: Sharing,
}

pub fn is_atomic(op: BinaryOp, element: Element) -> bool {
    element.is_integer() && element.size() >= 4 && op != BinaryOp::Mul
}

pub fn accumulators(nest: &Nest, data: &DataTable) -> Vec<Accumulator> {
    let (shared, inside) = (Footprint::of(nest).accumulators(&nest.axes), Uses::of_iteration(nest));
    let classify = |(own, op)| {
        let mut places = Vec::new();
        each_stmt(&nest.body, &mut |stmt| match &stmt.kind {
            StmtKind::Combine(combine) if combine.place.data == own => places.push(&combine.place),
            _ => {}
        });
        let is_fixed = places[0].subscripts.iter().all(|subscript| inside.leaves_alone(subscript));
        let sharing = match is_fixed && places.iter().all(|place| *place == places[0]) {
            true => Sharing::Reduction(places[0].clone()),
            false if is_atomic(op, data[own].element) => Sharing::Atomic,
            false => Sharing::Private,
        };
        Accumulator { data: own, op, sharing }
    };
    nest.combiners().into_iter().filter(|(own, _)| shared.contains(own)).map(classify).collect()
}

/// Makes a plain assignment of each `Combine` into an array that one thread has to itself.
pub fn make_plain(block: &mut Block, is_exclusive: impl Fn(&Combine) -> bool) {
    each_stmt_mut(block, &mut |stmt| match &stmt.kind {
        StmtKind::Combine(combine) if !combine.place.subscripts.is_empty() && is_exclusive(combine) => {
            let old = Expr { kind: ExprKind::Load(combine.place.clone()), ..combine.value };
            *stmt = Stmt::assign(combine.place.clone(), combine.result(old));
        }
        _ => {}
    });
}
