//! Makes `Combine`s of the statements that update a shared variable or array with one operation.

use std::collections::BTreeSet;

use crate::analysis::{accumulations_in, as_combine, running_value};
use crate::apt::visit::each_stmt_mut;
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::checks::Checks;

/// Leaves alone what the nest also uses in another way. Gives whether `--strict-fp` has held back a sum.
pub fn declare(nest: &mut Nest, shared: &BTreeSet<DataId>, unit: &mut Unit) -> bool {
    let mut trial = nest.clone();
    rewrite(&mut trial.body, shared, unit.data);
    let mut found = accumulations_in(&trial.body, &trial.indices(), unit.data);
    found.retain(|own| !own.is_read || running_value(&trial, unit.data).is_some());
    let (held_back, accepted): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|own| unit.options.strict_fp && own.combiner.is_real_sum());
    rewrite(&mut nest.body, &accepted.iter().map(|own| own.data()).collect(), unit.data);
    !held_back.is_empty()
}

fn rewrite(body: &mut Block, targets: &BTreeSet<DataId>, data: &mut DataTable) {
    let mut wide = BTreeSet::new();
    replace(body, targets, &mut wide, data);
    // The terms of one sum have one type.
    each_stmt_mut(body, &mut |stmt| match &mut stmt.kind {
        StmtKind::Combine(own) if wide.contains(&own.places[0].data) && own.combiner.is_real_sum() => {
            *own = Combine::operation(own.places.remove(0), BinaryOp::Add, own.values.remove(0).cast(Element::Double))
        }
        _ => {}
    });
}

/// `wide` gets the targets with a term that is wider than they are.
fn replace(block: &mut Block, targets: &BTreeSet<DataId>, wide: &mut BTreeSet<DataId>, data: &mut DataTable) {
    for mut stmt in std::mem::take(block) {
        match as_combine(&stmt).filter(|combine| targets.contains(&combine.places[0].data)) {
            Some(combine) => {
                if let StmtKind::Branch(cases) = &stmt.kind
                    && combine.places[0].subscripts.iter().any(Expr::can_fault)
                {
                    Checks::of(&cases[0].condition).append_to(block, data);
                }
                wide.extend(combine.converts(data).then_some(combine.places[0].data));
                stmt.kind = StmtKind::Combine(combine);
            }
            None => stmt.blocks_mut().into_iter().for_each(|inner| replace(inner, targets, wide, data)),
        }
        block.push(stmt);
    }
}
