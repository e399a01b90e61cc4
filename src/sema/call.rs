//! Calls of functions and patterns.

use super::function::Signature;
use super::*;
use crate::diagnostic::count;
use crate::syntax::ast::{ExprKind as Syntax, FunctionKind as Kind};

impl<'a> Checker<'a> {
    /// A call inside an expression.
    pub fn call(
        &mut self,
        name: &ast::Name,
        has_extras: bool,
        arguments: &'a [ast::Expr],
        span: Span,
        wanted: Option<Type>,
    ) -> Option<Value> {
        let text = name.text.as_str();
        if !has_extras && !self.functions.contains_key(text) && !self.broken.contains(text) && builtin::exists(text) {
            return self.builtin(name, arguments, span, wanted);
        }
        let function = self.function_named(name, arguments)?;
        if function.kind != Kind::Seq {
            let (keyword, steps) = (function.kind.keyword(), if function.kind == Kind::Dp { "steps" } else { "" });
            let form = format!("`target = {text}<<<{steps}>>>(..)`");
            let (message, hint) = match has_extras {
                true => (
                    format!("a call of the {keyword} `{text}` must be a statement of the form {form}"),
                    "a pattern has no value; it writes into a target that was declared before".to_owned(),
                ),
                false => (format!("`{text}` is a {keyword}, and is called with `<<<>>>`"), format!("write {form}")),
            };
            return self.error(Diagnostic::error(Code::WrongCallForm, span, message).hint(hint));
        }
        if has_extras {
            return self.not_a_pattern(name);
        }
        self.call_function(function, arguments, span)
    }

    fn not_a_pattern<T>(&mut self, name: &ast::Name) -> Option<T> {
        let error = Diagnostic::error(Code::WrongCallForm, name.span, format!("`{}` is not a pattern", name.text));
        self.error(error.hint("call it without `<<<>>>`"))
    }

    fn function_named(&mut self, name: &ast::Name, arguments: &'a [ast::Expr]) -> Option<&'a ast::Function> {
        let text = name.text.as_str();
        if let Some(function) = self.functions.get(text) {
            return Some(function);
        }
        if self.broken.contains(text) {
            return None;
        }
        if builtin::exists(text) {
            return self.not_a_pattern(name);
        }
        self.check_loose(arguments);
        self.unknown_function(name)
    }

    /// Reports the errors in values that an earlier error has left without a role.
    pub fn check_loose(&mut self, values: &'a [ast::Expr]) {
        for value in values {
            match &value.kind {
                Syntax::List(items) => self.check_loose(items),
                // These take their type from their role.
                Syntax::Read(_) => {}
                Syntax::Call { name, arguments, .. } if name.text == "init_List" => self.check_loose(arguments),
                _ => drop(self.value(value, None)),
            }
        }
    }

    pub fn expect_count(
        &mut self,
        name: &str,
        expected: std::ops::RangeInclusive<usize>,
        given: usize,
        span: Span,
    ) -> Option<()> {
        if expected.contains(&given) {
            return Some(());
        }
        let least = if expected.start() < expected.end() { format!("{} or ", expected.start()) } else { String::new() };
        let message = format!("`{name}` takes {least}{}", count(*expected.end(), "argument"));
        let error = Diagnostic::error(Code::ArgumentCount, span, message).label(format!("{given} given"));
        self.error(match self.functions.get(name) {
            Some(function) => error.related(function.name.span, "defined here"),
            None => error,
        })
    }

    fn arguments(
        &mut self,
        function: &ast::Function,
        signature: &Signature,
        sources: &'a [ast::Expr],
        span: Span,
    ) -> Option<(Vec<Argument>, Operands)> {
        let types = &signature.parameters;
        if self.expect_count(&function.name.text, types.len()..=types.len(), sources.len(), span).is_none() {
            self.check_loose(sources);
            return None;
        }
        let values =
            self.values(sources.iter().zip(types).map(|(source, &ty)| (source, (ty.rank > 0).then_some(ty))))?;
        let mut arguments = Vec::new();
        for (position, value) in values.into_iter().enumerate() {
            let (ty, at) = (types[position], sources[position].span);
            arguments.push(match value {
                _ if ty.rank == 0 => {
                    let scalar = self.as_scalar(value, at).and_then(|scalar| self.convert(scalar, ty.element, at));
                    scalar.map(|scalar| (Argument::Scalar(scalar), (ty.element, Vec::new())))
                }
                Value::Array { place, .. } => {
                    let operand = self.operand(&place, ty, at, function.parameters[position].0.span);
                    operand.map(|operand| (Argument::Array(place), operand))
                }
                other => self.mismatch(at, ty, &self.describe(&other)),
            });
        }
        arguments.into_iter().collect()
    }

    fn operand(&mut self, place: &Place, expected: Type, span: Span, declared: Span) -> Option<(Element, Shape)> {
        let found = self.type_of(place);
        self.expect_type(found, expected, span, declared, "the function works on the array's own type")?;
        Some((found.element, self.program.data.shape_of(place).to_vec()))
    }

    fn call_function(&mut self, function: &'a ast::Function, sources: &'a [ast::Expr], span: Span) -> Option<Value> {
        let signature = self.signature(function)?;
        let (arguments, operands) = self.arguments(function, &signature, sources, span)?;
        let id = self.instantiate(function, operands, span)?;
        let result = self.program[id].result.map(|result| {
            // Until the body is finished, a later `return` may still bring another shape.
            if !self.instances.subscripts.contains_key(&id) {
                self.program.data[result].shape.fill(None);
                self.instances.results_seen.insert(id);
            }
            let Data { element, shape, .. } = self.program.data[result].clone();
            self.program.data.add(&function.name.text, element, shape, span)
        });
        self.emit(StmtKind::Call(Call { result, callee: Callee::Function(id), arguments }), span);
        Some(match result {
            None => Value::Void,
            Some(array) if self.program.data[array].is_array() => Value::Array { place: array.into(), fresh: true },
            Some(scalar) => Value::Scalar(self.program.data.load(scalar, span)),
        })
    }

    /// `target = name<<<extras>>>(sources)`
    pub fn pattern_call(
        &mut self,
        target: &'a ast::Expr,
        name: &ast::Name,
        extras: &'a [ast::Expr],
        sources: &'a [ast::Expr],
        span: Span,
    ) -> Option<()> {
        let place = self.target(target).map(|place| self.pin(place));
        let function = self.function_named(name, sources)?;
        if function.kind == Kind::Seq {
            return self.not_a_pattern(name);
        }
        let (steps, hints) = self.extras(function, name, extras)?;
        let signature = self.signature(function)?;
        let expected = signature.result?;
        let mut place = place?;
        let found = self.type_of(&place);
        let is_whole_array = found.rank > 0 && place.subscripts.is_empty();
        let misfits = match expected.rank {
            0 => is_whole_array,
            _ => found.rank == 0 || function.kind == Kind::Scan && found.rank > 1,
        };
        if misfits {
            let message = format!("`{}` gives {expected}, but the target is {found}", name.text);
            let error = Diagnostic::error(Code::TypeMismatch, target.span, message).label(format!("this is {found}"));
            return self.error(error.related(function.result_type.span, "the result type"));
        }
        if expected.rank == 0 && found.rank > 0 {
            place = self.first_element(place, target.span)?;
            place = self.pin(place);
        }
        let found = self.type_of(&place);
        if function.kind == Kind::Recursion {
            let value = self.call_function(function, sources, span)?;
            let value = self.as_scalar(value, span).and_then(|value| self.convert(value, found.element, span))?;
            self.emit(StmtKind::Assign { place, value }, span);
            return Some(());
        }
        let (arguments, mut operands) = self.arguments(function, &signature, sources, span)?;
        operands.push(match expected.rank {
            0 => self.accumulator(found, expected, target.span, function.result_type.span)?,
            _ => self.operand(&place, expected, target.span, function.result_type.span)?,
        });
        if let (Kind::Dp, Some(Argument::Array(stepped))) = (function.kind, arguments.first()) {
            let stepped_type = self.type_of(stepped);
            if stepped_type != found {
                return self.mismatch(sources[0].span, format!("{found} like the target"), &stepped_type.to_string());
            }
            self.expect_shape((stepped, sources[0].span), (&place, target.span))?;
        }
        let function = self.instantiate(function, operands, span)?;
        if let Some((caller, _)) = self.frame.function.filter(|_| self.frame.unreachable) {
            self.instances.ruled_out.insert((caller, span));
        }
        let domain = steps.into_iter().map(|steps| [Expr::long(0, span), steps]).collect();
        let call = ParallelCall { function, target: place, arguments, domain, hints };
        self.emit(StmtKind::ParallelCall(Box::new(call)), span);
        Some(())
    }

    /// A reduction runs in the type of its target, which must not lose the fraction of a real result.
    fn accumulator(&mut self, target: Type, declared: Type, span: Span, declared_at: Span) -> Option<(Element, Shape)> {
        self.convert(Expr::constant(target.element, 0, span), declared.element, span)?;
        if declared.element.is_real() && !target.element.is_real() {
            let message = format!("the target is {target}, but the reduction gives {declared}");
            let error = Diagnostic::error(Code::ElementMismatch, span, message).related(declared_at, "declared here");
            self.quirk(error.hint("reduce into a real and convert afterwards"), "every step is truncated")?;
        }
        Some((target.element, Vec::new()))
    }

    /// The step count of a dp, and the placement hints.
    fn extras(
        &mut self,
        function: &ast::Function,
        name: &ast::Name,
        mut extras: &'a [ast::Expr],
    ) -> Option<(Option<Expr>, Vec<Vec<i64>>)> {
        let mut steps = None;
        if function.kind == Kind::Dp {
            let Some(count) = extras.split_off_first().filter(|count| !matches!(count.kind, Syntax::List(_))) else {
                let error = Diagnostic::error(Code::BadExtras, name.span, "a dp needs its number of time steps");
                return self.error(error.hint(format!("write `{}<<<steps>>>(..)`", name.text)));
            };
            let count = self.integer(count, "the number of time steps")?;
            steps = Some(self.bind(count.cast(Element::Long)));
        }
        let hint = |extra: &ast::Expr| {
            let items = if let Syntax::List(items) = &extra.kind { items } else { std::slice::from_ref(extra) };
            let literal = |item: &ast::Expr| match item.kind {
                Syntax::Integer(_, value) => Some(value as i64),
                _ => None,
            };
            items.iter().map(literal).collect::<Option<_>>().or_else(|| {
                let error =
                    Diagnostic::error(Code::BadExtras, extra.span, "a placement hint is a list of integer literals");
                self.error(error.hint("only a dp takes a value here; other values go between the parentheses"))
            })
        };
        Some((steps, extras.iter().map(hint).collect::<Option<_>>()?))
    }
}
