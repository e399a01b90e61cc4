//! An index or extent that is used as an `Int` is checked to fit one. This checks the arrays concerned once, where
//! they come into being, which lets `propagate` remove the checks from the loops.

use std::collections::{BTreeMap, HashMap};

use super::Unit;
use crate::apt::visit::{EachExpr, Visitor, each_stmt, replace_stmts};
use crate::apt::*;

pub fn run(body: &mut Block, unit: &mut Unit) {
    let mut ends = HashMap::new();
    each_stmt(body, &mut |stmt| {
        ends.extend(stmt.as_nest().into_iter().flat_map(|nest| &nest.axes).map(|axis| (axis.index, &axis.end)))
    });
    let mut guards = BTreeMap::new();
    EachExpr(|check: &Expr| {
        if let ExprKind::Check(Check::FitsInt, operands) = &check.kind {
            let [narrowed, bound] = &**operands;
            EachExpr(|extent: &Expr| {
                if let ExprKind::Extent(array, dimension) = extent.kind {
                    let guard = extent.clone().check(Check::FitsInt, bound.clone(), Element::Int, check.span);
                    guards.entry((array, dimension)).or_insert(guard);
                }
            })
            .expr(narrowed.as_variable().and_then(|index| ends.get(&index).copied()).unwrap_or(narrowed));
        }
    })
    .block(body);
    let mut guard = |array: DataId, out: &mut Block| {
        guards
            .range((array, 0)..(array, usize::MAX))
            .for_each(|(_, guard)| drop(unit.data.bind("extent", guard.clone(), out)));
    };
    replace_stmts(body, &mut |stmt, out| {
        let declared = stmt.declared();
        out.push(stmt);
        declared.into_iter().for_each(|array| guard(array, out));
    });
    let mut entry = Vec::new();
    unit.function.parameters.iter().for_each(|&array| guard(array, &mut entry));
    body.splice(0..0, entry);
}
