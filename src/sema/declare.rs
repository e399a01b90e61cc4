//! Declarations of variables and constants.

use super::passing::base_of;
use super::scope::{Binding, Protection, Variable};
use super::*;
use crate::diagnostic::count;

impl<'a> Checker<'a> {
    pub fn variable(&mut self, variable: &'a ast::Variable) {
        let ast::Variable { name, value, .. } = variable;
        if !variable.more_names.is_empty() {
            return self.several_variables(variable);
        }
        let binding = match (&variable.ty, value) {
            (Some(ty), _) => {
                self.resolve_type(ty).and_then(|resolved| self.typed_variable(name, resolved, ty, value.as_ref()))
            }
            (None, Some(value)) if variable.is_const => self.constant(name, value),
            (None, _) => value
                .as_ref()
                .and_then(|value| self.given(value, None))
                .and_then(|given| self.inferred_variable(name, given)),
        };
        self.frame.pending = None;
        self.define(name, binding.unwrap_or(Binding::Poison));
    }

    /// `var a, b = f(x)`, where the name `_` drops a value.
    fn several_variables(&mut self, variable: &'a ast::Variable) {
        let names: Vec<_> = variable.names().collect();
        let expected = format!("there are {}", count(names.len(), "name"));
        let given = variable.value.as_ref().and_then(|value| self.members(value, vec![None; names.len()], &expected));
        let mut given = given.into_iter().flatten();
        for name in names {
            let own = given.next().filter(|_| name.text != "_");
            let binding = own.and_then(|own| self.inferred_variable(name, own));
            if name.text != "_" {
                self.define(name, binding.unwrap_or(Binding::Poison));
            }
        }
    }

    fn inferred_variable(&mut self, name: &ast::Name, given: Given) -> Option<Binding> {
        if let Some(number) = given.value.as_number() {
            let binding = self.scalar_variable(name, number, true);
            if let Binding::Variable(variable) = &binding {
                self.inferred.insert(variable.place.data);
            }
            return Some(binding);
        }
        if let Value::Tuple(members) = &given.value {
            let error = Diagnostic::error(
                Code::ResultCount,
                given.span,
                format!("this gives {}", count(members.len(), "value")),
            );
            return self.error(error.hint("give each a name, as in `var a, b = f(x)`"));
        }
        let span = given.span;
        let view = self.as_view(given)?;
        Some(self.array_variable(name, view, span))
    }

    fn typed_variable(
        &mut self,
        name: &'a ast::Name,
        ty: Type,
        declared: &'a ast::Type,
        value: Option<&'a ast::Expr>,
    ) -> Option<Binding> {
        let sizes = self.variable_sizes(declared)?;
        self.frame.pending = Some((name, ty));
        if ty.rank == 0 {
            // An error in the initialiser still leaves a variable of the declared type.
            let given = value.and_then(|value| self.given(value, None));
            let lowered = given.and_then(|given| self.coerce(given, ty, declared, "")?.value.as_number());
            let is_sound = lowered.is_some() || value.is_none();
            return Some(self.scalar_variable(name, lowered.unwrap_or(Number::zero(ty, name.span)), is_sound));
        }
        let extents = sizes.iter().cloned().collect::<Option<Vec<_>>>().filter(|all| !all.is_empty());
        let given = match value {
            Some(source) => self.given(source, Some(ty))?,
            None if extents.is_some() => Value::from(Number::zero(ty, name.span)).at(name.span),
            None => {
                let error = Diagnostic::error(Code::NoShape, name.span, format!("`{}` has no shape", name.text));
                let hint = format!(
                    "give its sizes, as in `var {}[n] {}`, or an initialiser",
                    declared.element.text, name.text
                );
                return self.error(error.hint(hint));
            }
        };
        let span = given.span;
        let view = match (extents, self.type_of_value(&given.value)) {
            (Some(extents), Some(found)) if found.rank < ty.rank => self.filled(&name.text, ty, extents, given)?,
            (_, Some(found)) if found.rank > 0 => {
                let extents = self.extents_of_value(&given.value, span);
                self.require_sizes((&extents, span), &sizes, (declared, &format!("`{}`", name.text)), &[])?;
                if let Value::Array { place, fresh } = &given.value
                    && !ty.is_complex
                    && (found == ty || self.is_tolerant())
                {
                    return self.copied_variable(name, (place.clone(), *fresh), (ty, declared.span), span);
                }
                if found.rank != ty.rank {
                    return self.error(array::type_difference(found, ty, span, declared.span));
                }
                let view = self.as_view(given)?;
                self.convert_view(view, ty, span)?
            }
            _ => return self.mismatch(span, ty, &self.describe(&given.value)),
        };
        Some(self.array_variable(name, view, span))
    }

    /// A new array with `given` stretched over it.
    fn filled(&mut self, name: &str, ty: Type, extents: Vec<Expr>, given: Given) -> Option<View> {
        let span = given.span;
        let Some(number) = given.value.as_number() else {
            let array = self.new_view(name, ty, extents, None, span);
            return self.store((array.clone(), span), None, given, span).map(|()| array);
        };
        let cell = self.convert_number(number, ty, span).map(|number| self.settle_number(number))?;
        Some(View::new(extents.into_iter().map(Dimension::from).collect(), Vec::new(), cell, Storage::Computed))
    }

    pub fn scalar_variable(&mut self, name: &ast::Name, value: Number, is_sound: bool) -> Binding {
        let assigned = if self.frame.is_global { &self.assigned_anywhere } else { &self.frame.assigned };
        let keeps_value = is_sound && !assigned.contains(name.text.as_str());
        if keeps_value && value.parts().all(|part| part.as_const().is_some()) {
            return if value.im.is_some() { Binding::Value(value.into()) } else { Binding::Constant(value.re) };
        }
        let cell = value.map(|part| {
            let data = self.program.data.scalar(&name.text, part.ty, name.span);
            if keeps_value {
                self.remember_value(data, &part);
            } else {
                self.mutable.insert(data);
            }
            self.frame.out.push(Stmt::declare(data, part));
            self.program.data.load(data, name.span)
        });
        let view = View::new(Vec::new(), Vec::new(), cell, Storage::Strided);
        self.binding_of(Value::View(view), Protection::Writable, 0, None)
    }

    fn array_variable(&mut self, name: &ast::Name, view: View, span: Span) -> Binding {
        let view = if view.is_fresh {
            view
        } else {
            self.materialise(view, if name.span.is_in_library() { TEMPORARY } else { &name.text }, span)
        };
        let (rank, value) = (view.rank(), Value::View(view));
        if let Some(data) = base_of(&value).filter(|_| !name.span.is_in_library()) {
            (self.program.data[data].name, self.program.data[data].span) = (name.text.clone(), name.span);
        }
        self.binding_of(value, Protection::Writable, rank, None)
    }

    fn copied_variable(
        &mut self,
        name: &ast::Name,
        (place, fresh): (Place, bool),
        (ty, ty_span): (Type, Span),
        span: Span,
    ) -> Option<Binding> {
        let found = self.type_of(&place);
        self.expect_type(
            found,
            ty,
            span,
            ty_span,
            "the variable has its declared element type and the initialiser's shape",
        )?;
        let adopted = fresh && found.element == ty.element;
        let data = if adopted { place.data } else { self.copy_as(place, ty.element, span)? };
        (self.program.data[data].name, self.program.data[data].span) = (name.text.clone(), name.span);
        Some(Binding::Variable(Variable::new(data.into(), Protection::Writable, ty.rank)))
    }

    fn constant(&mut self, name: &ast::Name, source: &'a ast::Expr) -> Option<Binding> {
        // The library names any value so, without storing it.
        if name.span.is_in_library() {
            let given = self.given(source, None).map(|given| self.settle_given(given))?;
            return Some(self.binding_of(given.value, Protection::Constant, 0, None));
        }
        self.consts.insert(name.span);
        let named = source.as_name().and_then(|other| self.find(other, source.span));
        if let Some((list @ Binding::Variable(Variable { cells: Some(_), .. }), _)) = named {
            return Some(list);
        }
        let (statements, value) = self.capture(|checker| checker.value(source, None));
        self.note_const(name, source);
        let are_constant = |cells: &[Expr]| cells.iter().all(|cell| cell.as_const().is_some());
        match (value?, &statements[..]) {
            (Value::Scalar(value), []) if value.as_const().is_some() => Some(Binding::Constant(value)),
            (Value::Complex(parts), []) if are_constant(&parts) => Some(Binding::Value(Value::Complex(parts))),
            (value, [Stmt { kind: StmtKind::Declare { data, init: Init::Cells(cells) }, .. }])
                if are_constant(cells) && base_of(&value) == Some(*data) =>
            {
                self.program.data[*data].name = name.text.clone();
                let rank = self.type_of_value(&value)?.rank;
                let mut binding = self.binding_of(value, Protection::Constant, rank, None);
                if let Binding::Variable(list @ Variable { place: Place { subscripts, .. }, .. }) = &binding
                    && subscripts.is_empty()
                {
                    binding = Binding::Variable(Variable { cells: Some(cells[..].into()), ..list.clone() });
                }
                self.frame.out.extend(statements);
                Some(binding)
            }
            _ => {
                let error = Diagnostic::error(Code::NotConstant, source.span, "this is not known at compile time");
                self.error(error.hint("a `const` is made of literals and other constants; use `var` for the rest"))
            }
        }
    }
}
