//! Calls of the library.
//!
//! Besides the language's types, a parameter may be `Any` value, an `Array` of any type, a `Function`, or a tuple that
//! may be written as a list: `Arrays`, `Axis`, `Pair` or `Shape`. A body returns only at its end. In it a `const` names
//! any value without storing it, a loop over a range is a pattern, and the side of a choice that a constant rules out is
//! not checked.

use super::blame::Blame;
use super::*;
use crate::apt::visit::Rewriter;
use crate::sema::scope::{Binding, Variable};
use crate::sema::sizes::Header;
use crate::syntax::ast::ExprKind as Syntax;

impl<'a> Checker<'a> {
    /// Whether a call with so many arguments goes to the library. `min` and `max` of two are operations of their own.
    pub fn is_in_library(&self, name: &ast::Name, arguments: usize) -> bool {
        let text = name.text.as_str();
        match text.starts_with('_') {
            true => name.span.is_in_library(),
            false if builtin::exists(text) => matches!(text, "min" | "max") && arguments == 1 && !self.is_tolerant(),
            false => (name.span.is_in_library() || !self.is_tolerant()) && has_function(text),
        }
    }

    fn library_function(&mut self, name: &str, arguments: usize, span: Span) -> Option<&'static ast::Function> {
        if let Some(function) = forms(name).find(|function| function.parameters.len() == arguments) {
            return Some(function);
        }
        let headings: Vec<_> =
            forms(name).map(|function| format!("`{}`", &function.heading()["seq ".len()..])).collect();
        let takes_shape =
            forms(name).flat_map(|function| &function.parameters).any(|(ty, _)| ty.element.text == "Shape");
        let hint = format!(
            "it is {}{}",
            headings.join(" or "),
            if takes_shape { "; a shape is a list, as in `[2, 3]`" } else { "" }
        );
        let message = format!("`{name}` does not take {}", crate::diagnostic::count(arguments, "argument"));
        self.error(Diagnostic::error(Code::ArgumentCount, span, message).hint(hint))
    }

    pub fn library_call(&mut self, name: &ast::Name, sources: &'a [ast::Expr], span: Span) -> Option<Value> {
        if !has_function(&name.text) {
            let given = self.givens(sources.iter().map(|source| (source, None)))?;
            return self.intrinsic(&name.text, given, span);
        }
        let function = self.library_function(&name.text, sources.len(), span)?;
        let roles = function.parameters.iter().map(|(ty, _)| ty.element.text.as_str());
        let given =
            self.in_order(sources.iter().zip(roles), |checker, (source, role)| checker.library_argument(source, role))?;
        self.expand_library(function, given, span)
    }

    fn library_argument(&mut self, source: &'a ast::Expr, role: &str) -> Option<Given> {
        let list =
            source.as_name().filter(|_| matches!(role, "Shape" | "Axis")).and_then(|name| self.find(name, source.span));
        let value = match (role, &source.kind, list) {
            ("Function", Syntax::Name(text), None) if !source.span.is_in_library() => {
                Value::Function(ast::Name { text: text.clone(), span: source.span })
            }
            ("Shape" | "Axis" | "Arrays" | "Pair", Syntax::List(items), _) => self.tuple(items)?,
            (.., Some((Binding::Variable(Variable { cells: Some(cells), declared_rank: 1, .. }), _))) => Value::Tuple(
                cells.iter().map(|cell| Value::Scalar(Expr { span: source.span, ..cell.clone() })).collect(),
            ),
            _ => return self.given(source, None),
        };
        Some(value.at(source.span))
    }

    pub fn call_library(&mut self, name: &str, given: Vec<Given>, span: Span) -> Option<Value> {
        let function = self.library_function(name, given.len(), span)?;
        self.expand_library(function, given, span)
    }

    fn expand_library(&mut self, function: &'static ast::Function, given: Vec<Given>, span: Span) -> Option<Value> {
        self.lift(function, given, span, |checker, given| checker.expand_in_library(function, given, span))
    }

    fn expand_in_library(&mut self, function: &'static ast::Function, given: Vec<Given>, span: Span) -> Option<Value> {
        let (first_statement, first_data) = (self.frame.out.len(), self.program.data.count());
        let outer = self.frame.library_call.clone();
        self.frame.library_call.get_or_insert_with(|| ast::Name { text: function.name.text.clone(), span });
        self.last_library_call = self.frame.library_call.as_ref().map(|call| call.span);
        let value = self.metered(span, |checker| checker.library_body(function, given, span));
        self.frame.library_call = outer;
        if self.frame.library_call.is_some() {
            return value;
        }
        let mut blame = Blame { span, follows: false };
        self.frame.out[first_statement..].iter_mut().for_each(|stmt| blame.stmt(stmt));
        (first_data..self.program.data.count())
            .for_each(|data| blame.mend(&mut self.program.data[DataId(data as u32)].span));
        let mut value = self.convertible(value?, span);
        blame.value(&mut value);
        Some(value)
    }

    /// The library chooses the element types of its results, so the user may ask for others.
    fn convertible(&mut self, value: Value, span: Span) -> Value {
        match value {
            Value::Array { place, fresh: true } => {
                Value::View(View { is_fresh: true, ..self.view_of(place, false, span) })
            }
            Value::Tuple(members) => {
                Value::Tuple(members.into_iter().map(|member| self.convertible(member, span)).collect())
            }
            other => other,
        }
    }

    fn library_body(&mut self, function: &'static ast::Function, given: Vec<Given>, span: Span) -> Option<Value> {
        if let Some(unfit) = given.iter().find(|own| matches!(own.value, Value::Void)) {
            return self.no_value(unfit.span);
        }
        let generics = self.infer_generics(function, &given)?;
        let (mut header, mut values) = (Header::new(generics.clone()), Vec::new());
        for (own, (ty, name)) in given.into_iter().zip(&function.parameters) {
            let own = match ty.element.text.as_str() {
                "Array" if !own.value.is_array() => {
                    return self.mismatch(own.span, "an array", &self.describe(&own.value));
                }
                "Function" if !matches!(own.value, Value::Function(_)) => {
                    return self.mismatch(own.span, "the name of a function", &self.describe(&own.value));
                }
                "Any" | "Array" | "Arrays" | "Axis" | "Function" | "Pair" | "Shape" => own,
                _ => {
                    let resolved = self.in_header(&mut header, |checker| checker.resolve_type(ty))?;
                    self.coerce(own, resolved, ty, "")?
                }
            };
            let own = self.settle_given(own);
            self.match_operand(&mut header, (ty, name), &own)?;
            values.push(own.value);
        }
        let frame = Frame {
            generics,
            library_call: self.frame.library_call.clone(),
            call: self.frame.call,
            ..self.frame.inner()
        };
        self.expand(function, frame, span, |checker, body| {
            checker.define_operands(function, values, &[], None)?;
            checker.statements_before_return(body)?.map_or(Some(Value::Void), |last| checker.value(last, None))
        })
    }
}
