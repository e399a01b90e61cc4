//! `print`, `write` and `assert`, and handing several results to the caller of a library.

use aptc_runtime::format::Format;

use super::*;
use crate::syntax::ast::ExprKind as Syntax;

impl<'a> Checker<'a> {
    pub fn print(&mut self, file: Option<&'a ast::Expr>, items: &'a [ast::Expr], span: Span) -> Option<Value> {
        let split = |item: &'a ast::Expr| match &item.kind {
            Syntax::Formatted(inner, format) => (&**inner, Some(format)),
            _ => (item, None),
        };
        let (items, formats): (Vec<_>, Vec<_>) = items.iter().map(split).unzip();
        items.iter().for_each(|item| self.warn_of_braces(item));
        let was_in_print = std::mem::replace(&mut self.frame.in_print, true);
        let given = self.givens(file.into_iter().chain(items).map(|expr| (expr, None)));
        self.frame.in_print = was_in_print;
        let mut given = given?;
        let file = match file {
            Some(_) => Some(self.scalar_as(given.remove(0), Element::String)?),
            None => None,
        };
        let mut items = Vec::new();
        for (own, format) in given.into_iter().zip(formats) {
            let is_listed = file.is_none() && matches!(own.value, Value::Tuple(_));
            let members = if is_listed { own.value.into_members() } else { vec![own.value] };
            for (position, member) in members.into_iter().enumerate() {
                let blank =
                    (position > 0).then(|| Expr::constant(Element::String, self.program.strings.intern(" "), span));
                items.extend(blank.map(|blank| (Value::Scalar(blank).at(span), None)));
                items.push((member.at(own.span), format));
            }
        }
        self.emit_items(file, items, span)?;
        Some(Value::Void)
    }

    /// Like a `print` of the results, which the runtime hands to the caller instead. A complex number is two items.
    pub fn deliver(&mut self, results: Value, span: Span) -> Option<()> {
        let mut items = Vec::new();
        for result in results.into_members() {
            match result {
                Value::Complex(parts) => items.extend(parts.map(Argument::Scalar)),
                Value::Scalar(scalar) => items.push(Argument::Scalar(scalar)),
                array => items.push(Argument::Array(self.as_storage(array, span)?)),
            }
        }
        self.frame.out.push(service(Service::Deliver, Vec::new(), span));
        self.emit(StmtKind::Print { file: None, items }, span);
        Some(())
    }

    /// Each item may have a format.
    pub fn emit_items(
        &mut self,
        file: Option<Expr>,
        given: Vec<(Given, Option<&ast::Name>)>,
        span: Span,
    ) -> Option<()> {
        let given = if self.marks_reals && file.is_none() { self.mark_reals(given) } else { given };
        // The notices tell the host about the items, and so stand directly before them.
        let (mut items, mut notices) = (Vec::new(), Block::new());
        for (position, (Given { value, span: at, .. }, format)) in given.into_iter().enumerate() {
            let ty = self.type_of_value(&value);
            items.push(match value {
                Value::Array { place, .. } if place.subscripts.is_empty() || !self.is_tolerant() => {
                    Argument::Array(place)
                }
                Value::View(view) => Argument::Array(self.stored(view, at)),
                Value::Complex(parts) => {
                    let pair = self.array_of_cells(parts.into(), ty?.element, vec![Some(2)], at)?;
                    Argument::Array(self.as_array(pair, at)?)
                }
                other => Argument::Scalar(self.as_scalar(other, at)?),
            });
            let ty = ty?;
            if let Some((format, Err(hint))) = format.map(|format| (format, Format::parse(&format.text, ty.element))) {
                let message = format!("this is no format for {}", ty.cell());
                return self.error(Diagnostic::error(Code::BadFormat, format.span, message).hint(hint));
            }
            if format.is_some() || ty.is_complex {
                let spec = self.program.strings.intern(format.map_or("", |format| &format.text));
                let arguments = [
                    Expr::long(position as i64, at),
                    Expr::constant(Element::String, spec, at),
                    Expr::boolean(ty.is_complex, at),
                ];
                notices.push(service(Service::Describe, arguments.into(), at));
            }
        }
        self.frame.out.extend(notices);
        self.emit(StmtKind::Print { file, items }, span);
        Some(())
    }

    /// A fault with `text` unless `condition` holds.
    pub fn assert(&mut self, condition: Expr, text: &str, span: Span) {
        if condition.as_const() != Some(1) {
            let text = Expr::long(self.program.strings.intern(text) as i64, span);
            self.bind(condition.cast(Element::Long).check(Check::Assertion, text, Element::Long, span));
        }
    }

    /// `assert(condition, text)`
    pub fn assert_call(&mut self, mut given: Vec<Given>, span: Span) -> Option<Value> {
        let condition = self.scalar_as(given.remove(0), Element::Bool)?;
        let mut text = "an assertion does not hold".to_owned();
        if let Some(given) = given.pop() {
            let at = given.span;
            let Some(handle) = self.scalar_as(given, Element::String)?.as_const() else {
                let error = Diagnostic::error(Code::NotConstant, at, "the text of an assertion is a string literal");
                return self.error(error.hint("to show values, `print` them under an `if` before it"));
            };
            text = self.program.strings.get(handle).to_owned();
        }
        self.assert(condition, &text, span);
        Some(Value::Void)
    }
}

fn service(service: Service, arguments: Vec<Expr>, span: Span) -> Stmt {
    let arguments = arguments.into_iter().map(Argument::Scalar).collect();
    Stmt::new(StmtKind::Call(Call { result: None, callee: Callee::Service(service), arguments }), span)
}
