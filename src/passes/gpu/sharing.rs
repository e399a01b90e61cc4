//! How the threads of a kernel share what they combine into.

use crate::analysis::Accumulation;
use crate::apt::visit::replace_stmts;
use crate::apt::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sharing {
    /// All combine into the same scalars or cells.
    Reduction,
    /// A histogram whose updates are atomic, and give one result in any order.
    Atomic,
    /// Any other histogram. Each thread needs bins of its own for the result to be the same in every run.
    Private,
}

impl Sharing {
    pub fn of(accumulation: &Accumulation) -> Self {
        match accumulation.is_histogram {
            false => Self::Reduction,
            true if is_atomic(&accumulation.combiner) => Self::Atomic,
            true => Self::Private,
        }
    }
}

pub fn is_atomic(combiner: &Combiner) -> bool {
    let element = combiner.accumulators[0].element;
    combiner
        .as_operation()
        .is_some_and(|op| element.size() >= 4 && (element.is_integer() || matches!(op, BinaryOp::Min | BinaryOp::Max)))
}

/// Makes plain assignments of each `Combine` into an array that one thread has to itself.
pub fn make_plain(block: &mut Block, data: &mut DataTable, is_exclusive: impl Fn(&Combine) -> bool) {
    replace_stmts(block, &mut |stmt, out| match stmt.kind {
        StmtKind::Combine(own) if !own.places[0].subscripts.is_empty() && is_exclusive(&own) => {
            own.append_assignments(data, out)
        }
        _ => out.push(stmt),
    });
}
