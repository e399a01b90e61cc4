//! Code that has a meaning, but not the one that it seems to have.

use super::*;
use crate::syntax::ast::{ExprKind as Syntax, FunctionKind as Kind, Operator};

/// The names in `{name}` and `{name[..]}`.
fn names_in_braces(text: &str) -> impl Iterator<Item = &str> {
    text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0.split('[').next()?.trim()))
}

impl<'a> Checker<'a> {
    /// `0 < x < 1` compares a `Bool` with 1.
    pub fn check_chain(&mut self, operator: Operator, left: &ast::Expr, right: Element, span: Span) -> Option<()> {
        use Operator::*;
        let Syntax::Infix(inner, first, _) = &left.kind else { return Some(()) };
        let is_chain = match (inner, operator) {
            (Lt | Le | Gt | Ge, Lt | Le | Gt | Ge) => true,
            (Eq | Ne, Eq | Ne) => right != Element::Bool,
            _ => false,
        };
        let has_parentheses = left.span.start != first.span.start;
        if !is_chain || has_parentheses {
            return Some(());
        }
        let error = Diagnostic::error(Code::ChainedComparison, span, "comparisons do not chain")
            .related(left.span, "this gives 0 or 1, which is then compared")
            .hint("join two comparisons, as in `0 < x and x < 1`");
        self.quirk(error, "the first comparison gives 0 or 1")
    }

    /// A real that is added into a bin or a sum of integers is cut in every step. `sum` is the type of what is stored.
    pub fn check_accumulation(
        &mut self,
        target: &ast::Expr,
        operator: Option<Operator>,
        source: &ast::Expr,
        (element, sum): (Element, Element),
    ) -> Option<()> {
        let term: &ast::Expr = match (operator, &source.kind) {
            (Some(Operator::Add | Operator::Sub), _) => source,
            (None, Syntax::Infix(Operator::Add | Operator::Sub, old, term)) if old.is_spelt_like(target) => term,
            (None, Syntax::Infix(Operator::Add, term, old)) if old.is_spelt_like(target) => term,
            _ => return Some(()),
        };
        let is_whole = match &term.kind {
            Syntax::Real(real) => real.value.fract() == 0.0,
            Syntax::Call { name, .. } => matches!(&*name.text, "floor" | "ceil" | "round"),
            _ => false,
        };
        if is_whole || !sum.is_real() || !element.is_integer() {
            return Some(());
        }
        let result = self.frame.function.and_then(|(_, function)| function.result_name.as_ref());
        let is_running_value = matches!(self.frame.kind(), Kind::Reduction | Kind::Scan)
            && result.map(|name| name.text.as_str()) == target.root_name();
        let is_bin = target.split_subscripts().1.into_iter().any(|subscript| self.affine(subscript).is_none());
        if !is_running_value && !is_bin && !self.written_constants.contains(&term.span) {
            return Some(());
        }
        let message = format!("a `{sum}` is added into a count of `{element}`, and loses its fraction each time");
        let error = Diagnostic::error(Code::LostFraction, term.span, message)
            .related(target.span, format!("this is `{element}`"))
            .hint(format!("make the count a `{sum}`, or convert what is added with `Cast2Int(..)`"));
        self.quirk(error, "every step is truncated")
    }

    /// `z = 2 area(r)` is two statements.
    pub fn refuse_missing_operator(&mut self, expr: &ast::Expr) -> Option<()> {
        let message = "this is a statement of its own, and its value is dropped";
        let error = Diagnostic::error(Code::MissingOperator, expr.span, message)
            .hint("put an operator such as `*` before it, or give it a line of its own");
        self.quirk(error, "the statement before it ends here")
    }

    /// `print("x = {x}")` prints the braces.
    pub fn warn_of_braces(&mut self, item: &ast::Expr) {
        let Syntax::String(text) = &item.kind else { return };
        let is_variable = |name: &&str| {
            self.local(name, item.span).is_some()
                || self.globals.contains_key(name)
                || self.frame.indices.iter().any(|(index, _)| index == name)
        };
        if let Some(name) = names_in_braces(text).find(is_variable) {
            let message = format!("`{name}` is inside the quotes, so its name is printed and not its value");
            let warning = Diagnostic::warning(Code::BracesInString, item.span, message);
            self.diagnostics.push(warning.hint(format!("end the string first: `\"{name} = \" {{{name}}}`")));
        }
    }
}
