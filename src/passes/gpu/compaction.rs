//! Stream compaction. A loop that appends to arrays under a condition, as `a[mask]` does, becomes a scan: the count of
//! the iterations before one that have appended says where its own values go.

use crate::analysis::as_combine;
use crate::apt::visit::{self, EachPlace, Rewriter, Substitution, Uses, Visitor};
use crate::apt::*;
use crate::passes::specialise::may_fail_in_several_places;
use crate::passes::{IN_ORDER, Unit};

/// A shorter loop is done before a launch would be.
const FEWEST_ROUNDS: i64 = 256;

pub fn run(block: &mut Block, unit: &mut Unit) {
    for stmt in block.iter_mut().filter(|stmt| !stmt.is_parallel()) {
        let Some(scan) = as_scan(stmt, unit) else {
            stmt.blocks_mut().into_iter().for_each(|inner| run(inner, unit));
            continue;
        };
        unit.reword(stmt.span, IN_ORDER, "the loop is not independent, because ");
        unit.remark(&scan, "runs as a scan of how many iterations have appended");
        stmt.kind = StmtKind::Nest(scan.into());
    }
}

fn as_scan(stmt: &Stmt, unit: &mut Unit) -> Option<Nest> {
    let nest = stmt
        .as_nest()
        .filter(|nest| nest.axes.len() == 1 && (nest.order == Order::Loop || !nest.origins.is_empty()))?;
    let ([names @ .., last], uses, data) = (&nest.body[..], Uses::of(&nest.body), &mut *unit.data) else { return None };
    let StmtKind::Branch(cases) = &last.kind else { return None };
    let [BranchCase { condition: Some(condition), body }] = &cases[..] else { return None };
    let [count] = Vec::from_iter(uses.written.iter().copied().filter(|&own| !data[own].is_array()))[..] else {
        return None;
    };
    let adds_one = |stmt: &Stmt| {
        let combine = as_combine(stmt).or(stmt.as_combine().cloned());
        combine.is_some_and(|own| matches!(own.as_operation(), Some((place, BinaryOp::Add, one)) if place.data == count && one.as_integer() == Some(1)))
    };
    let position = body.iter().position(adds_one)?;
    let (before, after) = (&body[..position], &body[position + 1..]);
    let is_name = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Declare { init: Init::Scalar(_), .. });
    let is_plain = |stmt: &Stmt| is_name(stmt) || matches!(stmt.kind, StmtKind::Assign { .. } | StmtKind::Branch(_));
    // Iterations that append have different counts, and so different cells, if each array has them all on one side.
    let appends = |stmts: &[Stmt]| {
        let (mut at_count, written) = (true, Uses::of(stmts).written);
        let is_count = |own: &Expr| matches!(&Linear::of(own.unchecked()), Linear { constant: 0, terms } if terms.len() == 1 && terms[0].1 == 1 && terms[0].0.as_variable() == Some(count));
        let mut check = EachPlace(|place: &Place, _| {
            at_count &= !written.contains(&place.data) || place.subscripts.first().is_some_and(is_count)
        });
        stmts.iter().for_each(|stmt| check.stmt(stmt));
        at_count.then_some(written)
    };
    let element = data[count].element;
    if !names.iter().all(is_name)
        || before.iter().chain(after).any(|stmt| stmt.any(&|own| !is_plain(own)))
        || !appends(before)?.is_disjoint(&appends(after)?)
        || uses
            .written
            .iter()
            .any(|&own| own != count && (uses.read.contains(&own) || data[own].element == Element::String))
        || Uses::of(names).read.contains(&count)
        || condition.reads(&|own| own == count)
        || !visit::assigned(body).is_disjoint(&names.iter().filter_map(Stmt::declared).collect())
        || !(element.is_signed() && element.size() >= 4)
        || nest.points().as_integer().is_some_and(|rounds| rounds < FEWEST_ROUNDS)
        || nest.order == Order::Loop && may_fail_in_several_places(&nest.body, unit.effects)
    {
        return None;
    }
    let (mut scan, mut before, span) = (names.to_vec(), before.to_vec(), stmt.span);
    let is_taken = data.bind("is_taken", condition.clone(), &mut scan);
    scan.push(Stmt::combine(Combine::operation(count, BinaryOp::Add, is_taken.clone().cast(element))));
    let mut appending = Vec::new();
    let earlier = data.variable(&data[count].name.clone(), data.load(count, span) - 1, &mut appending);
    Substitution::renaming(count, earlier).block(&mut before);
    scan.push(Stmt::branch(is_taken, [appending, before, after.to_vec()].concat(), Vec::new()));
    let origins = if nest.origins.is_empty() {
        vec![Origin { name: "for".to_owned(), kind: FunctionKind::Map, span }]
    } else {
        nest.origins.clone()
    };
    Some(Nest::new(nest.axes.clone(), scan, Order::Scan, origins))
}
