//! Control flow.

use super::scope::{Binding, Protection, Variable};
use super::signature::is_void;
use super::*;
use crate::syntax::ast::{FunctionKind as Kind, StmtKind as Syntax};

impl<'a> Checker<'a> {
    pub fn statement(&mut self, stmt: &'a ast::Stmt) {
        self.metered(stmt.span, |checker| checker.unmetered_statement(stmt));
    }

    fn unmetered_statement(&mut self, stmt: &'a ast::Stmt) -> Option<()> {
        let span = stmt.span;
        match &stmt.kind {
            Syntax::Variable(variable) => self.variable(variable),
            Syntax::Assign { target, operator, value } => self.assign(target, *operator, value, span)?,
            Syntax::Expr(expr) => self.discard(expr, stmt.follows_value)?,
            Syntax::Block(body) => self.statements(body),
            Syntax::If { cases, otherwise } => self.branch(cases, otherwise.as_ref(), span),
            Syntax::While { condition, body } => {
                let (condition, body) = (self.condition(condition), self.loop_body(body));
                self.emit(StmtKind::WhileLoop { condition: condition?, body }, span);
            }
            Syntax::For { init, condition, update, body } => {
                self.warn_of_unused_counter(init, condition, update);
                let (init, ()) = self.capture(|checker| checker.statement(init));
                let condition = self.condition(condition);
                let (update, ()) = self.capture(|checker| checker.statement(update));
                let body = self.loop_body(body);
                self.emit(StmtKind::ForLoop { init, condition: condition?, update, body }, span);
            }
            Syntax::ForEach { ty, name, array, body } => self.for_each(ty.as_ref(), name, array, body, span)?,
            Syntax::Return(value) => self.return_(value.as_ref(), span)?,
            Syntax::Break | Syntax::Continue if self.frame.open_loops == 0 => {
                let error = Diagnostic::error(Code::OutsideLoop, span, "this is not inside a `for` or `while` loop");
                let hint = match self.frame.kind().iterates() {
                    true => "to skip an iteration of a pattern, put the rest of it in an `if`",
                    false => "`return` leaves a function",
                };
                return self.error(error.hint(hint));
            }
            Syntax::Break => self.emit(StmtKind::Break, span),
            Syntax::Continue => self.emit(StmtKind::Continue, span),
        }
        Some(())
    }

    fn discard(&mut self, expr: &'a ast::Expr, follows_value: bool) -> Option<()> {
        let before = self.frame.out.len();
        let value = self.value(expr, None)?;
        if follows_value && !matches!(value, Value::Void) && !self.frame.has_failed {
            self.refuse_missing_operator(expr)?;
        }
        // After an error, this may be the rest of what was meant as one expression.
        if self.frame.out.len() == before && !self.is_tolerant() && !self.frame.has_failed {
            let hint = match expr.kind {
                ast::ExprKind::Infix(ast::Operator::Eq, ..) => "assign with `=`",
                _ => "an operator before it, or an assignment, may be missing",
            };
            self.diagnostics.push(Diagnostic::warning(Code::NoEffect, expr.span, "this value is not used").hint(hint));
        }
        match value {
            Value::Scalar(value) if value.can_fault() => drop(self.bind(value)),
            _ => {}
        }
        Some(())
    }

    fn statements(&mut self, body: &'a ast::Block) {
        body.iter().for_each(|stmt| self.statement(stmt));
    }

    pub fn loop_body(&mut self, body: &'a ast::Block) -> Block {
        self.frame.open_loops += 1;
        let (body, ()) = self.capture(|checker| checker.statements(body));
        self.frame.open_loops -= 1;
        body
    }

    fn condition(&mut self, condition: &'a ast::Expr) -> Option<Condition> {
        let (calls, value) = self.capture(|checker| checker.scalar_of(condition, Element::Bool));
        Some(Condition { calls, value: value? })
    }

    fn branch(&mut self, cases: &'a [(ast::Expr, ast::Block)], otherwise: Option<&'a ast::Block>, span: Span) {
        let (was_unreachable, outer_facts) = (self.frame.unreachable, self.frame.facts.len());
        let mut lowered = Vec::new();
        for (condition, body) in cases {
            let condition = self.condition(condition);
            let value = condition.as_ref().map(|condition| &condition.value);
            // The library chooses by types and ranks in this way, so what is ruled out is not even checked.
            if span.is_in_library() && value.and_then(Expr::as_const) == Some(0) {
                continue;
            }
            let (body, ()) = self.guarded(value, true, |checker| checker.statements(body));
            self.frame.unreachable |= value.and_then(Expr::as_const) == Some(1);
            value.inspect(|value| self.assume(value, false));
            lowered.extend(condition.map(|condition| (condition, body)));
        }
        let otherwise = otherwise.map(|body| self.capture(|checker| checker.statements(body)).0);
        self.frame.unreachable = was_unreachable;
        self.frame.facts.truncate(outer_facts);
        let branches = super::cases::branches(lowered, otherwise, &mut self.program.data, span);
        self.frame.out.extend(branches);
    }

    fn warn_of_unused_counter(&mut self, init: &ast::Stmt, condition: &ast::Expr, update: &ast::Stmt) {
        let Syntax::Variable(ast::Variable { name, .. }) = &init.kind else { return };
        let updated = matches!(&update.kind, Syntax::Assign { target, .. } if target.mentions(&name.text));
        let (span, part) = match (condition.mentions(&name.text), updated) {
            (false, _) => (condition.span, "condition"),
            (_, false) => (update.span, "update"),
            _ => return,
        };
        let message = format!("the {part} of this loop does not use `{}`", name.text);
        let warning = Diagnostic::warning(Code::LoopVariableUnused, span, message);
        self.diagnostics.push(warning.related(name.span, "the loop's variable").hint("the loop may never end"));
    }

    fn for_each(
        &mut self,
        ty: Option<&ast::Type>,
        name: &'a ast::Name,
        source: &'a ast::Expr,
        body: &'a ast::Block,
        span: Span,
    ) -> Option<()> {
        let declared = ty.map(|ty| self.resolve_type(ty));
        if let Some(size) = ty.and_then(|ty| ty.sizes.first()) {
            let error =
                Diagnostic::error(Code::BadSignature, size.span, "the variable of a loop has the sizes of the items");
            self.error::<()>(error.hint(format!("write `for {} in ..`", name.text)));
        }
        if let ast::ExprKind::Range(parts) = &source.kind {
            return self.range_loop((declared.flatten(), name), (parts, source.span), body, span);
        }
        let expected = declared.flatten().map(|ty| Type { rank: ty.rank + 1, ..ty });
        let value = self.value(source, expected).filter(|_| declared.is_none_or(|ty| ty.is_some()));
        let protection = match source.root_name().and_then(|root| self.find(root, source.span)) {
            Some((Binding::Variable(Variable { protection, .. }) | Binding::View { protection, .. }, _)) => protection,
            _ => Protection::Writable,
        };
        let found = value.as_ref().filter(|value| value.is_array()).and_then(|value| self.type_of_value(value));
        let fits = match (found, expected, ty) {
            (Some(found), Some(expected), Some(ty)) => self.expect_type(
                found,
                expected,
                source.span,
                ty.span,
                "the variable has the type of the array's items",
            ),
            _ => Some(()),
        };
        let array = match value.filter(|_| fits.is_some()) {
            Some(Value::View(view)) => return self.view_loop(name, view, protection, body, span),
            other => other.and_then(|array| self.as_array(array, source.span)),
        };
        let counter = self.program.data.scalar(&name.text, Element::Long, name.span);
        let item = array.clone().zip(expected.or(found)).map(|(array, ty)| {
            let item = array.at([self.program.data.load(counter, name.span)]);
            Binding::Variable(Variable::new(item, protection, ty.rank - 1))
        });
        self.define(name, item.unwrap_or(Binding::Poison));
        let body = self.loop_body(body);
        self.emit(StmtKind::ForEachLoop { counter, array: array?, body }, span);
        Some(())
    }

    /// Leaves `main` with 0, or a recursion with its named result.
    pub fn return_default(&mut self, span: Span) {
        let name = self.frame.function.and_then(|(_, function)| function.result_name.as_ref());
        let value = match name.and_then(|name| self.frame.bindings.get(&name.span)) {
            Some(Binding::Variable(result)) => self.program.data.load(result.place.clone(), span),
            _ => Expr::constant(Element::Int, 0, span),
        };
        self.emit(StmtKind::Return(Some(Argument::Scalar(value))), span);
    }

    fn return_(&mut self, source: Option<&'a ast::Expr>, span: Span) -> Option<()> {
        let (id, function) = self.frame.function?;
        self.frame.has_return = true;
        if function.kind.iterates() {
            let error =
                Diagnostic::error(Code::NotInPattern, span, format!("a {} cannot `return`", function.kind.keyword()));
            return self.error(error.hint("assign to the result instead"));
        }
        let is_main = function.name.text == "main";
        let bad = |message: &str| {
            Diagnostic::error(Code::BadReturn, span, message).related(function.result_type.span, "the result type")
        };
        let value = match (source, is_void(&function.result_type)) {
            (None, false) if function.kind == Kind::Seq => {
                return self.error(bad("this `return` needs a value").hint("start it on the line of the `return`"));
            }
            (None, _) => None,
            (Some(source), true) => {
                match self.value(source, None)? {
                    Value::Void => {}
                    _ if is_main => {}
                    _ => self.quirk(bad("this function returns no value"), "the value is dropped")?,
                }
                None
            }
            (Some(source), false) => self.hand_over(id, function, source)?,
        };
        match value {
            None if self.program[id].result.is_some() => self.return_default(span),
            _ => self.emit(StmtKind::Return(value), span),
        }
        Some(())
    }
}
