//! The `main` of a program that runs one test.

use super::*;

/// Stands before and after the reals that a test prints, since `3` may be a real, and integers have no tolerance.
pub const REAL_MARK: &str = "\u{1f}";

impl<'a> Checker<'a> {
    pub(super) fn test_root(&mut self, name: &str, module: Span) -> Option<FunctionId> {
        let source = self.function_to_start_at(name, module)?;
        let span = source.name.span;
        if source.kind != Kind::Seq || !source.parameters.is_empty() || !source.generics.is_empty() {
            let error = Diagnostic::error(Code::BadEntry, span, "a test is a `seq` function without parameters");
            return self.error(error.hint("give a helper a name that does not start with `test_`"));
        }
        let (id, mut outcome) = (self.new_function(source, FunctionKind::Main, &[]), None);
        self.program[id].result = Some(self.program.data.scalar("status", Element::Int, span));
        let frame = self.in_frame(Frame { owner: Some(id), ..Frame::default() }, span, |checker| {
            outcome = checker.call_function(source, Vec::new(), span).and_then(|own| checker.show_results(own, span));
            checker.emit(StmtKind::Return(Some(Argument::Scalar(Expr::constant(Element::Int, 0, span)))), span);
        })?;
        self.program[id].body = frame.out;
        outcome.map(|()| id)
    }

    /// Prints a line for each result, with its shape and every digit. A lone `Bool` is the test's verdict.
    fn show_results(&mut self, results: Value, span: Span) -> Option<()> {
        let results = match results {
            Value::Void => Vec::new(),
            Value::Scalar(verdict) if verdict.ty == Element::Bool => {
                self.assert(verdict, "the test returned false", span);
                Vec::new()
            }
            results => results.into_members(),
        };
        for result in results {
            let (mut line, extents) = (vec![self.text("returned ", span)], self.extents_of_value(&result, span));
            for (position, extent) in extents.iter().enumerate() {
                let after = if position + 1 < extents.len() { "x" } else { ": " };
                line.extend([Value::Scalar(extent.clone()).at(span), self.text(after, span)]);
            }
            let format = match self.type_of_value(&result)?.element {
                Element::Float => Some(".9g"),
                Element::Double => Some(".17g"),
                _ => None,
            };
            let format = format.map(|text| ast::Name { text: text.to_owned(), span });
            let items = line.into_iter().map(|own| (own, None)).chain([(result.at(span), format.as_ref())]);
            self.emit_items(None, items.collect(), span)?;
        }
        Some(())
    }

    fn text(&mut self, text: &str, span: Span) -> Given {
        Value::Scalar(Expr::constant(Element::String, self.program.strings.intern(text), span)).at(span)
    }

    /// Puts [`REAL_MARK`] around the reals among the items of a `print`.
    pub fn mark_reals<Format>(&mut self, items: Vec<(Given, Option<Format>)>) -> Vec<(Given, Option<Format>)> {
        let mut marked = Vec::new();
        for item in items {
            if self.type_of_value(&item.0.value).is_some_and(|ty| ty.element.is_real()) {
                let mark = self.text(REAL_MARK, item.0.span);
                marked.extend([(mark.clone(), None), item, (mark, None)]);
            } else {
                marked.push(item);
            }
        }
        marked
    }
}
