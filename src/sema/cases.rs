//! The statements for an `if` with its `else if`s. The calls of a condition run only if the earlier ones failed.

use crate::apt::*;
use crate::source::Span;

/// The most conditions with calls that are nested. Passes look through all that is inside each level.
const DEEPEST: usize = 32;

type Case = (Condition, Block);

/// A long chain is cut into groups, each of which leaves a flag if none of its cases was taken.
pub fn branches(cases: Vec<Case>, otherwise: Option<Block>, data: &mut DataTable, span: Span) -> Block {
    let (mut groups, mut last, mut depth) = (Vec::new(), Vec::new(), 0);
    for case in cases {
        depth += usize::from(!case.0.calls.is_empty());
        if depth > DEEPEST {
            groups.push(std::mem::take(&mut last));
            depth = 1;
        }
        last.push(case);
    }
    if groups.is_empty() {
        return nested(last, otherwise, span);
    }
    let is_open = data.scalar("open", Element::Bool, span);
    let set = |value| vec![Stmt::assign(is_open, Expr::boolean(value, span))];
    let earlier = groups.into_iter().map(|group| nested(group, Some(set(true)), span));
    let guard = |group| Stmt::branch(data.load(is_open, span), [set(false), group].concat(), Vec::new());
    let guarded = earlier.chain([nested(last, otherwise, span)]).map(guard);
    [Stmt::declare(is_open, Expr::boolean(true, span))].into_iter().chain(guarded).collect()
}

/// A condition with calls starts a new branch, in a default case.
fn nested(mut cases: Vec<Case>, otherwise: Option<Block>, span: Span) -> Block {
    let mut reversed = Vec::from_iter(otherwise.map(|body| BranchCase { condition: None, body }));
    while let Some((Condition { mut calls, value }, body)) = cases.pop() {
        reversed.push(BranchCase { condition: Some(value), body });
        if !calls.is_empty() || cases.is_empty() {
            calls.push(Stmt::new(StmtKind::Branch(reversed.drain(..).rev().collect()), span));
            reversed.push(BranchCase { condition: None, body: calls });
        }
    }
    reversed.into_iter().flat_map(|outermost| outermost.body).collect()
}
