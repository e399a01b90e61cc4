//! How results get out of a function.
//!
//! A function of the APT returns one array or real scalar. One with other results is expanded at its calls if it
//! returns only at its end. Otherwise the caller provides storage for all results but one.

use super::passing::{Form, Passed, base_of};
use super::signature::Signature;
use super::sizes::Header;
use super::*;
use crate::diagnostic::count;
use crate::syntax::ast::{FunctionKind as Kind, StmtKind as Syntax};

fn is_sized(ty: &ast::Type) -> bool {
    ty.sizes.len() == ty.rank && !ty.sizes.iter().any(|size| size.is_name("_"))
}

/// The statements before the last `return`, and its value.
pub fn split_return(body: &[ast::Stmt]) -> (&[ast::Stmt], Option<&ast::Expr>) {
    match body.split_last() {
        Some((ast::Stmt { kind: Syntax::Return(Some(value)), .. }, before)) => (before, Some(value)),
        _ => (body, None),
    }
}

impl<'a> Checker<'a> {
    /// The result that an instance returns, rather than storing it for its caller.
    pub fn returned_position(&mut self, function: &ast::Function, signature: &Signature) -> Option<Option<usize>> {
        if signature.has_plain_result() {
            return Some((!signature.results.is_empty()).then_some(0));
        }
        let mut open = function.results().enumerate().filter(|(_, (ty, _))| !is_sized(ty));
        let (first, Some((_, (second, _)))) = (open.next(), open.next()) else {
            return Some(function.results().position(|(ty, _)| !is_sized(ty)));
        };
        let message = "a function that returns early or calls itself can leave the shape of only one result open";
        let error =
            Diagnostic::error(Code::BadSignature, second.span, message).related(first?.1.0.span, "this is open too");
        self.error(error.hint(format!("give its sizes, as in `{}[n]`, or return only at the end", second.element.text)))
    }

    /// What an instance knows of the storage that it is given for its results, if it knows no extent.
    pub fn output_forms(&mut self, function: &ast::Function, signature: &Signature) -> Option<Vec<Form>> {
        let output = |&ty: &Type| if ty.rank == 0 { Form::cell(ty) } else { Form::whole(ty, &vec![None; ty.rank]) };
        let results = signature.results.iter();
        Some(match function.kind {
            Kind::Reduction if signature.has_plain_result() => vec![Form::whole(signature.results[0], &[])],
            Kind::Reduction => {
                [Form::whole(Type::scalar(Element::Int), &[])].into_iter().chain(results.map(output)).collect()
            }
            kind if kind.iterates() => results.map(output).collect(),
            _ => {
                let returned = self.returned_position(function, signature)?;
                results.enumerate().filter(|&(at, _)| Some(at) != returned).map(|(_, ty)| output(ty)).collect()
            }
        })
    }

    pub fn call_instance(
        &mut self,
        function: &'a ast::Function,
        signature: Signature,
        header: &mut Header,
        mut passed: Passed,
        span: Span,
    ) -> Option<Value> {
        let (returned, name) = (self.returned_position(function, &signature)?, &function.name.text);
        let (mut outputs, mut returned_sizes) = (Vec::new(), None);
        for (position, ((declared, _), &ty)) in function.results().zip(&signature.results).enumerate() {
            let sizes = self.in_header(header, |checker| checker.result_sizes(declared))?;
            let sizes = sizes.into_iter().collect::<Option<Vec<_>>>();
            if Some(position) == returned {
                returned_sizes = sizes.filter(|sizes| !sizes.is_empty());
                continue;
            }
            let extents =
                sizes?.into_iter().map(|size| self.checked_extent(Expr { span, ..size })).collect::<Option<_>>()?;
            let output =
                if ty.rank == 0 { self.new_cell(name, ty, span) } else { self.new_view(name, ty, extents, None, span) };
            self.pass_output(&mut passed, Value::View(output.clone()).at(span))?;
            outputs.push(output);
        }
        let is_complex = returned.is_some_and(|position| signature.results[position].is_complex);
        let id = self.instantiate(function, signature, passed.forms, span)?;
        let result = self.program[id].result.map(|result| {
            // Until the body is finished, a later `return` may still bring another shape.
            if !self.instances.subscripts.contains_key(&id) {
                let shape = &mut self.program.data[result].shape;
                let open = shape.len() - usize::from(is_complex);
                shape[..open].fill(None);
                self.instances.results_seen.insert(id);
            }
            let Data { element, shape, .. } = self.program.data[result].clone();
            self.program.data.add(name, element, shape, span)
        });
        let arguments = [passed.arguments, passed.extras].concat();
        self.emit(StmtKind::Call(Call { result, callee: Callee::Function(id), arguments }), span);
        if let Some((array, sizes)) = result.zip(returned_sizes).filter(|_| !self.is_tolerant()) {
            let extents =
                sizes.into_iter().map(|size| self.as_extent(size)).chain(is_complex.then(|| Expr::long(2, span)));
            let extents = extents.collect();
            self.declared_extents.insert(array, extents);
        }
        let mut values: Vec<_> = outputs.into_iter().map(|output| self.finish_view(output)).collect();
        if let Some(result) = result {
            let value = match self.program.data[result].is_array() {
                true if is_complex => Value::View(View { is_fresh: true, ..self.view_of(result.into(), true, span) }),
                true => Value::Array { place: result.into(), fresh: true },
                false => Value::Scalar(self.program.data.load(result, span)),
            };
            values.insert(returned.unwrap_or(0), value);
        }
        Some(Value::of_members(values))
    }

    /// The values after `return`, with the types and sizes that the header asks for.
    fn returned_values(&mut self, function: &ast::Function, source: &'a ast::Expr) -> Option<Vec<Given>> {
        let results = self.frame.results.clone();
        let wanted = results.iter().map(|&(ty, _)| Some(ty).filter(|ty| ty.rank > 0));
        let given = self.members(
            source,
            wanted.collect(),
            &format!("`{}` gives {}", function.name.text, count(results.len(), "result")),
        )?;
        let mut values = Vec::new();
        for ((mut own, (ty, sizes)), (declared, _)) in given.into_iter().zip(&results).zip(function.results()) {
            if ty.rank > 0 && !own.value.is_array() {
                return self.mismatch(own.span, "an array", &self.describe(&own.value));
            }
            // A result is a new array, so its cells may be converted.
            if self.type_of_value(&own.value).is_some_and(|found| ty.rank > 0 && found.rank == ty.rank && found != *ty)
                && !self.is_tolerant()
            {
                let (span, view) = (own.span, self.as_view(own)?);
                own = Value::View(self.convert_view(view, *ty, span)?).at(span);
            }
            let own =
                self.coerce(own, *ty, declared, "the result has the returned shape and the declared element type")?;
            let extents = self.extents_of_value(&own.value, own.span);
            self.require_sizes((&extents, own.span), sizes, (declared, "the result"), &[])?;
            values.push(own);
        }
        Some(values)
    }

    /// Stores the results that the caller has provided for, and gives the one that is returned.
    pub fn hand_over(
        &mut self,
        id: FunctionId,
        function: &ast::Function,
        source: &'a ast::Expr,
    ) -> Option<Option<Argument>> {
        let (values, mut returned) = (self.returned_values(function, source)?, None);
        for ((own, output), (ty, _)) in
            values.into_iter().zip(self.frame.outputs.clone()).zip(self.frame.results.clone())
        {
            let span = own.span;
            match (output, own.value) {
                (Some(output), value) => self.store((output, span), None, value.at(span), span)?,
                (None, Value::Scalar(scalar)) => returned = Some(Argument::Scalar(scalar)),
                (None, array) => {
                    let place = self.as_storage(array, span)?;
                    returned = Some(Argument::Array(self.returned_array(id, place, ty, span)?.into()));
                }
            }
        }
        Some(returned)
    }

    /// An array that the function owns and can hand over. Its shape goes into what is known of the result.
    fn returned_array(&mut self, id: FunctionId, place: Place, expected: Type, span: Span) -> Option<DataId> {
        let (result, found) = (self.program[id].result?, self.type_of(&place));
        let seen = !self.instances.results_seen.insert(id);
        let so_far = self.type_of(&result.into());
        if seen && found.rank != so_far.rank {
            return self.mismatch(span, so_far, &found.to_string());
        }
        let shape = self.program.data.shape_of(&place).to_vec();
        let known = &mut self.program.data[result].shape;
        match seen {
            false => *known = shape,
            true => known.iter_mut().zip(shape).for_each(|(known, own)| *known = known.filter(|&n| Some(n) == own)),
        }
        let borrowed = self.program[id].parameters.contains(&place.data) || self.global_data.contains(&place.data);
        match place.whole() {
            Some(own) if !borrowed && found.element == expected.element => Some(own),
            _ => self.copy_as(place, expected.element, span),
        }
    }

    pub fn is_expanded(&self, function: &ast::Function, signature: &Signature) -> bool {
        let returns = |stmt: &ast::Stmt| stmt.any(&|inner| matches!(inner.kind, Syntax::Return(_)));
        let ends_once = |(before, last): (&[ast::Stmt], Option<_>)| last.is_some() && !before.iter().any(returns);
        function.kind == Kind::Seq
            && !signature.has_plain_result()
            && !self.instances.is_open(&function.name.text)
            && function.body.as_deref().map(split_return).is_some_and(ends_once)
    }

    /// Puts the body of a function of the user's in the place of its call.
    pub fn expand_function(
        &mut self,
        function: &'a ast::Function,
        signature: Signature,
        given: Vec<Given>,
        span: Span,
    ) -> Option<Value> {
        self.instances.called.insert(&function.name.text);
        let mut values = Vec::new();
        for (mut own, (ty, _)) in given.into_iter().zip(&function.parameters) {
            // A parameter does not change, even if the body writes the global that it is.
            if !ty.is_inout && base_of(&own.value).is_some_and(|base| self.global_data.contains(&base)) {
                let view = self.as_view(own)?;
                own = Value::View(self.materialise(view, TEMPORARY, span)).at(span);
            }
            values.push(self.settle_given(own).value);
        }
        let frame = Frame {
            name: Some(&function.name.text),
            call: Some(span).filter(|&call| call != function.name.span),
            ..self.frame.inner()
        };
        self.expand(function, Frame { generics: signature.generics, ..frame }, span, |checker, last| {
            checker.define_operands(function, values, &signature.results, None)?;
            let last = checker.statements_before_return(last)?;
            let given = checker.returned_values(function, last?)?;
            Some(Value::of_members(given.into_iter().map(|own| own.value).collect()))
        })
    }

    /// Lowers all of `body` but its last `return`, and gives the value of that.
    pub fn statements_before_return(&mut self, body: &'a [ast::Stmt]) -> Option<Option<&'a ast::Expr>> {
        let (before, last) = split_return(body);
        before.iter().for_each(|stmt| self.statement(stmt));
        (!self.frame.has_failed).then_some(last)
    }

    /// Runs `work` on the body in `frame`, and keeps what it emits. Arrays that it has declared can be adopted.
    pub fn expand(
        &mut self,
        function: &'a ast::Function,
        mut frame: Frame<'a>,
        span: Span,
        work: impl FnOnce(&mut Self, &'a [ast::Stmt]) -> Option<Value>,
    ) -> Option<Value> {
        let (body, first_own, mut value) = (function.body.as_ref()?, self.program.data.count(), None);
        body.iter().for_each(|stmt| scope::collect_assigned(stmt, &mut frame.assigned));
        let frame = self.in_frame(frame, span, |checker| value = work(checker, body))?;
        self.frame.out.extend(frame.out);
        let is_tuple = matches!(value, Some(Value::Tuple(_)));
        let (mut members, mut adopted) = (value?.into_members(), HashSet::new());
        for member in &mut members {
            let mut is_own = |place: &Place| {
                place.whole().is_some_and(|data| {
                    data.0 as usize >= first_own && !self.global_data.contains(&data) && adopted.insert(data)
                })
            };
            match member {
                Value::Array { place, fresh } => *fresh = is_own(place),
                Value::View(view) => view.is_fresh = self.as_place(view).is_some_and(|place| is_own(&place)),
                _ => {}
            }
        }
        if is_tuple { Some(Value::Tuple(members)) } else { members.pop() }
    }
}
