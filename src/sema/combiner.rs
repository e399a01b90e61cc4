//! The last statement of a reduction or scan, which combines a value into the result.

use super::scope::Variable;
use super::*;
use crate::syntax::ast::{ExprKind as Syntax, FunctionKind as Kind};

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
        let ends_well =
            |last: &&ast::Stmt| function.results().filter_map(|(_, name)| name).any(|own| combines(last, &own.text));
        let Some(last) = last.filter(ends_well) else {
            let message = format!("a {} must end by combining a value into `{result}`", function.kind.keyword());
            let error = Diagnostic::error(Code::NoCombiner, last.map_or(function.name.span, |last| last.span), message);
            last.into_iter().for_each(|last| self.statement(last));
            return self.error(error.hint(format!("for example `{result} += x` or `{result} = max({result}, x)`")));
        };
        if function.kind == Kind::Scan {
            return self.scan_combiner(id, function, last);
        }
        self.statement(last);
        Some(())
    }
}

/// Whether the statement, or one in it, updates `result` from its old value.
fn combines(stmt: &ast::Stmt, result: &str) -> bool {
    match &stmt.kind {
        ast::StmtKind::Assign { target, operator, value }
            if target.members().iter().any(|own| own.root_name() == Some(result)) =>
        {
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
