//! An `if` as one Branch, with a sibling case for each `else if`.
//!
//! A condition with calls is lowered to a branch inside the default case of the one before, and a long chain of those
//! to groups under a flag. All these statements have the span of the `if`, which tells them from the user's own.

use super::*;

/// The declaration of a flag and the groups of cases under it, if `block` starts with them.
pub fn long_chain(block: &[Stmt]) -> Option<&[Stmt]> {
    let groups = block.iter().skip(1).map_while(|stmt| group(stmt, &block[0])).count();
    (groups > 1).then(|| &block[..=groups])
}

/// The cases in `if flag { flag = false  cases }`.
fn group<'a>(stmt: &'a Stmt, declaration: &Stmt) -> Option<&'a [Stmt]> {
    let StmtKind::Branch(cases) = &stmt.kind else { return None };
    let [BranchCase { condition: Some(condition), body }] = &cases[..] else { return None };
    let (reset, cases) = body.split_first()?;
    let flag = declaration.declared().filter(|_| declaration.span == stmt.span)?;
    (condition.as_variable() == Some(flag) && sets(reset, flag) && split(cases, stmt.span).is_some()).then_some(cases)
}

fn sets(stmt: &Stmt, flag: DataId) -> bool {
    matches!(&stmt.kind, StmtKind::Assign { place, .. } if place.data == flag)
}

/// The calls of a condition, and the cases that start with it, if `block` is a part of the `if` at `span`.
fn split(block: &[Stmt], span: Span) -> Option<(&[Stmt], &[BranchCase])> {
    match block.split_last()? {
        (Stmt { kind: StmtKind::Branch(cases), span: own }, calls) if *own == span => {
            (calls.is_empty() || cases.first()?.condition.is_some()).then_some((calls, &cases[..]))
        }
        _ => None,
    }
}

impl Printer<'_> {
    /// `chain` is one branch, or what [`long_chain`] gave.
    pub(super) fn branch(&self, chain: &[Stmt]) -> Tree {
        let mut branch = Tree::new("Branch", "", chain[0].span);
        match chain {
            [_] => self.cases(chain, chain[0].span, None, &mut branch.children),
            _ => {
                for cases in chain.iter().filter_map(|stmt| group(stmt, &chain[0])) {
                    self.cases(cases, chain[0].span, chain[0].declared(), &mut branch.children);
                }
            }
        }
        branch
    }

    fn cases(&self, block: &[Stmt], span: Span, flag: Option<DataId>, out: &mut Vec<Tree>) {
        let Some((mut calls, cases)) = split(block, span) else { return };
        for BranchCase { condition, body } in cases {
            let case = match (condition, &body[..]) {
                (Some(condition), _) => {
                    let (calls, label) = (self.block(std::mem::take(&mut calls)), self.expr(condition));
                    let test = (!calls.is_empty()).then(|| Tree::new("Condition", &label, condition.span).with(calls));
                    Tree::new("BranchCase", label, condition.span).with(test)
                }
                (None, _) if split(body, span).is_some() => return self.cases(body, span, flag, out),
                (None, [only]) if flag.is_some_and(|flag| sets(only, flag)) => return,
                (None, _) => Tree::new("BranchCase", "", span),
            };
            out.push(case.detail(Detail::HasCondition(condition.is_some())).with(self.block(body)));
        }
    }
}
