//! The last statement of a reduction or scan, which combines a value into the result.

use super::scope::Variable;
use super::*;
use crate::analysis::as_combine;
use crate::syntax::ast::{ExprKind as Syntax, FunctionKind as Kind, Operator};

impl<'a> Checker<'a> {
    pub fn is_running_value(&self, variable: &Variable) -> bool {
        let result = self.frame.function.and_then(|(id, _)| self.program[id].result);
        self.frame.kind() == Kind::Scan && result == Some(variable.place.data)
    }

    /// In a scan, both `out` and `out[INDEX]` stand for the running value.
    pub fn running_value(&mut self, expr: &ast::Expr, place: Place) -> Option<Place> {
        match expr.split_subscripts().1[..] {
            [] => Some(place),
            [index] if index.is_name("INDEX") => Some(place),
            _ => {
                let name = expr.root_name()?;
                let error = Diagnostic::error(Code::NoCombiner, expr.span, "a scan sees only its running value");
                self.error(error.hint(format!("write it as in a reduction: `{name} += a[INDEX]`")))
            }
        }
    }

    /// The last statement of a reduction or scan.
    pub fn combiner(&mut self, id: FunctionId, function: &'a ast::Function, last: Option<&'a ast::Stmt>) -> Option<()> {
        let result = &function.result_name.as_ref()?.text;
        let Some(last) = last.filter(|last| combines(last, result)) else {
            let message = format!("a {} must end by combining a value into `{result}`", function.kind.keyword());
            let error = Diagnostic::error(Code::NoCombiner, last.map_or(function.name.span, |last| last.span), message);
            last.into_iter().for_each(|last| self.statement(last));
            return self.error(error.hint(format!("for example `{result} += x` or `{result} = max({result}, x)`")));
        };
        if function.kind == Kind::Scan {
            return self.scan_combiner(id, result, last);
        }
        self.statement(last);
        Some(())
    }

    /// A scan starts from the neutral element of its combiner. A function of the user's, or a choice by some other
    /// measure than size, has none that is known, so then the first element is taken as it is.
    fn scan_combiner(&mut self, id: FunctionId, result: &str, last: &'a ast::Stmt) -> Option<()> {
        let running = self.program[id].result?;
        let element = self.program.data[running].element;
        let (later, ()) = self.capture(|checker| checker.statement(last));
        let mut extremum = None;
        visit::each_stmt(&later, &mut |stmt| {
            let op = as_combine(stmt).filter(|combine| combine.place.data == running).map(|combine| combine.op);
            extremum = extremum.or(op.filter(|op| matches!(op, BinaryOp::Min | BinaryOp::Max)));
        });
        let op = extremum.or_else(|| self.operation_with_seed(last, result)).filter(|_| element != Element::String);
        self.program[id].kind = FunctionKind::Scan { seed: op.map_or(0, |op| value::neutral(op, element)) };
        let Some(operand) = contribution(last, result).filter(|_| op.is_none()) else {
            self.frame.out.extend(later);
            return Some(());
        };
        let (mut first, value) = self.capture(|checker| checker.scalar_of(operand, element));
        first.push(Stmt::assign(running, value?));
        let index = self.frame.indices[0].1;
        let start = Expr::long(domain::start(&self.frame.triples, index), last.span);
        let is_first = self.program.data.load(index, last.span).binary(BinaryOp::Eq, start);
        self.frame.out.push(Stmt::branch(is_first, first, later));
        Some(())
    }

    /// The outermost operation of the combiner, if its neutral element is not zero.
    fn operation_with_seed(&self, stmt: &ast::Stmt, result: &str) -> Option<BinaryOp> {
        let ast::StmtKind::Assign { operator, value, .. } = &stmt.kind else {
            let inner = stmt.children().into_iter().find(|child| combines(child, result))?;
            return self.operation_with_seed(inner, result);
        };
        match (*operator, &value.kind) {
            (Some(operator), _) | (None, &Syntax::Infix(operator, ..)) => match operator {
                Operator::Mul | Operator::Div | Operator::And => Some(BinaryOp::Mul),
                Operator::BitAnd => Some(BinaryOp::And),
                _ => None,
            },
            (None, Syntax::Call { name, .. }) if !self.functions.contains_key(name.text.as_str()) => {
                match name.text.as_str() {
                    "min" => Some(BinaryOp::Min),
                    "max" => Some(BinaryOp::Max),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

/// The `x` of `result = f(result, x)`, `result = c ? x : result` or `if test(result) { result = x }`.
fn contribution<'a>(stmt: &'a ast::Stmt, result: &str) -> Option<&'a ast::Expr> {
    let assigned = |stmt: &'a ast::Stmt| match &stmt.kind {
        ast::StmtKind::Assign { target, operator: None, value } if target.root_name() == Some(result) => Some(value),
        _ => None,
    };
    if let ast::StmtKind::If { cases, otherwise: None } = &stmt.kind
        && let [(_, body)] = &cases[..]
        && let [only] = &body[..]
    {
        return assigned(only).filter(|value| !value.mentions(result));
    }
    let pair = match &assigned(stmt)?.kind {
        Syntax::Call { extras: None, arguments, .. } if arguments.len() == 2 => &arguments[..],
        Syntax::Conditional(parts) if parts[0].mentions(result) => &parts[1..],
        _ => return None,
    };
    pair.iter().find(|one| one.root_name() == Some(result))?;
    pair.iter().find(|other| !other.mentions(result))
}

/// Whether the statement, or one in it, updates `result` from its old value.
fn combines(stmt: &ast::Stmt, result: &str) -> bool {
    match &stmt.kind {
        ast::StmtKind::Assign { target, operator, value } if target.root_name() == Some(result) => {
            let is_pattern_call = matches!(value.kind, Syntax::Call { extras: Some(_), .. });
            operator.is_some() || is_pattern_call || value.mentions(result)
        }
        ast::StmtKind::If { cases, .. } if cases.iter().any(|(condition, _)| condition.mentions(result)) => {
            let mut assigned = HashSet::new();
            scope::collect_assigned(stmt, &mut assigned);
            assigned.contains(result)
        }
        _ => stmt.children().into_iter().any(|child| combines(child, result)),
    }
}
