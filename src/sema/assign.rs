//! Declarations and assignments.

use super::scope::{Binding, Protection, Variable};
use super::*;
use crate::syntax::ast::{ExprKind as Syntax, Operator};

impl<'a> Checker<'a> {
    pub fn variable(&mut self, variable: &'a ast::Variable) {
        let binding = match (&variable.ty, &variable.value) {
            (Some(ty), value) => self.resolve_type(ty).and_then(|resolved| {
                self.frame.pending = Some((&variable.name, resolved));
                match resolved.rank {
                    0 => self.scalar_variable(&variable.name, resolved.element, value.as_ref()),
                    _ => self.array_variable(&variable.name, resolved, ty.span, value.as_ref()),
                }
            }),
            (None, value) => value.as_ref().and_then(|value| self.constant(&variable.name, value)),
        };
        self.frame.pending = None;
        self.define(&variable.name, binding.unwrap_or(Binding::Poison));
    }

    /// An error in the initialiser still leaves a variable of the declared type.
    fn scalar_variable(&mut self, name: &ast::Name, element: Element, value: Option<&'a ast::Expr>) -> Option<Binding> {
        let lowered = value.and_then(|value| self.scalar_of(value, element));
        let is_sound = lowered.is_some() || value.is_none();
        let value = lowered.unwrap_or(Expr::constant(element, 0, name.span));
        let assigned = if self.frame.function.is_some() { &self.frame.assigned } else { &self.assigned_anywhere };
        let keeps_value = is_sound && !assigned.contains(name.text.as_str());
        if keeps_value && value.as_const().is_some() {
            return Some(Binding::Constant(value));
        }
        let data = self.program.data.scalar(&name.text, element, name.span);
        if keeps_value {
            self.remember_value(data, &value);
        }
        self.frame.out.push(Stmt::declare(data, value));
        Some(Binding::Variable(Variable::new(data.into(), Protection::Writable, 0)))
    }

    fn array_variable(
        &mut self,
        name: &ast::Name,
        ty: Type,
        ty_span: Span,
        value: Option<&'a ast::Expr>,
    ) -> Option<Binding> {
        let Some(source) = value else {
            let error = Diagnostic::error(Code::NoShape, name.span, format!("`{}` has no shape", name.text));
            return self.error(error.hint("an array gets its shape where it is declared, as in `= init_List([n])`"));
        };
        let (place, fresh) = match self.value(source, Some(ty))? {
            Value::Array { place, fresh } => (place, fresh),
            other => return self.mismatch(source.span, ty, &self.describe(&other)),
        };
        let found = self.type_of(&place);
        let tolerated = "the variable has its declared element type and the initialiser's shape";
        self.expect_type(found, ty, source.span, ty_span, tolerated)?;
        let adopted = fresh && found.element == ty.element;
        let data = if adopted { place.data } else { self.copy_as(place, ty.element, source.span)? };
        self.program.data[data].name = name.text.clone();
        self.program.data[data].span = name.span;
        Some(Binding::Variable(Variable::new(data.into(), Protection::Writable, ty.rank)))
    }

    fn constant(&mut self, name: &ast::Name, source: &'a ast::Expr) -> Option<Binding> {
        self.consts.insert(name.span);
        let named =
            source.root_name().filter(|other| source.is_name(other)).and_then(|other| self.find(other, source.span));
        if let Some((list @ Binding::Variable(Variable { cells: Some(_), .. }), _)) = named {
            return Some(list);
        }
        let (statements, value) = self.capture(|checker| checker.value(source, None));
        self.note_const(name, source);
        match (value?, &statements[..]) {
            (Value::Scalar(value), []) if value.as_const().is_some() => Some(Binding::Constant(value)),
            (Value::Array { place, .. }, [Stmt { kind: StmtKind::Declare { init: Init::Cells(cells), .. }, .. }])
                if cells.iter().all(|cell| cell.as_const().is_some()) =>
            {
                self.program.data[place.data].name = name.text.clone();
                let rank = self.type_of(&place).rank;
                let list =
                    Variable { cells: Some(cells[..].into()), ..Variable::new(place, Protection::Constant, rank) };
                self.frame.out.extend(statements);
                Some(Binding::Variable(list))
            }
            _ => {
                let error = Diagnostic::error(Code::NotConstant, source.span, "this is not known at compile time");
                self.error(error.hint("a `const` is made of literals and other constants; use `var` for the rest"))
            }
        }
    }

    /// The place that an assignment writes.
    pub fn target(&mut self, target: &'a ast::Expr) -> Option<Place> {
        let (name, span) = (target.root_name()?, target.split_subscripts().0.span);
        let read_only = |what: &str, hint: &str| {
            Diagnostic::error(Code::ReadOnly, target.span, format!("`{name}` is {what} and cannot be changed"))
                .hint(hint)
        };
        if self.frame.indices.iter().any(|(index, _)| index == name) {
            return self.error(read_only("an index", "copy it to a variable"));
        }
        let (binding, declared) = self.lookup(name, span)?;
        let error = match binding {
            Binding::Variable(Variable { protection: Protection::Writable, .. }) => return self.place(target),
            Binding::Variable(Variable { protection: Protection::Parameter, .. }) => {
                read_only("a parameter", "copy it to a variable; what a function gives back is its result")
            }
            Binding::Variable(_) | Binding::Constant(_) => read_only("a constant", "declare it with `var`"),
            Binding::Pending(_) | Binding::Poison => return None,
        };
        self.error(error.related(declared, "declared here"))
    }

    pub fn assign(
        &mut self,
        target: &'a ast::Expr,
        operator: Option<Operator>,
        source: &'a ast::Expr,
        span: Span,
    ) -> Option<()> {
        if let (None, Syntax::Call { name, extras: Some(extras), arguments }) = (operator, &source.kind) {
            return self.pattern_call(target, name, extras, arguments, span);
        }
        let Some(mut place) = self.target(target) else {
            self.check_loose(std::slice::from_ref(source));
            return None;
        };
        let ty = self.type_of(&place);
        if ty.rank > 0 && operator.is_none() {
            place = self.pin(place);
            if let Syntax::Read(arguments) = &source.kind {
                let file = self.data_file(arguments)?;
                self.emit(StmtKind::Read { target: place, file }, span);
                return Some(());
            }
        }
        let mark = self.frame.out.len();
        let value = self.value(source, (ty.rank > 0).then_some(ty))?;
        let calls = self.frame.out.len() - mark;
        self.evaluate_before(mark, &mut place.subscripts);
        match value {
            Value::Array { place: from, .. } if ty.rank > 0 && operator.is_none() => {
                return self.copy((from, source.span), (place, target.span), span);
            }
            _ if ty.rank > 0 && operator.is_none() && (place.subscripts.is_empty() || !self.is_tolerant()) => {
                return self.mismatch(source.span, ty, &self.describe(&value));
            }
            _ if ty.rank > 0 => place = self.first_element(place, target.span)?,
            _ => {}
        }
        let mut value = self.as_scalar(value, source.span)?;
        if let Some(op) = operator.and_then(operator::binary_op) {
            let mut old = [self.program.data.load(place.clone(), target.span)];
            self.evaluate_before(self.frame.out.len() - calls, &mut old);
            let [old] = old;
            self.check_widening(source.span, operator::common_type(ty.element, value.ty))?;
            value = self.apply(op, old, value, span)?;
        }
        self.check_accumulation(target, operator, source, (ty.element, value.ty))?;
        let value = self.convert(value, ty.element, source.span)?;
        self.emit(StmtKind::Assign { place, value }, span);
        Some(())
    }

    fn copy(&mut self, (mut from, from_span): (Place, Span), (to, to_span): (Place, Span), span: Span) -> Option<()> {
        let (found, expected) = (self.type_of(&from), self.type_of(&to));
        self.expect_type(found, expected, from_span, to_span, "the cells are converted and copied in row-major order")?;
        if found.rank == expected.rank {
            self.expect_shape((&from, from_span), (&to, to_span))?;
        }
        if found.element != expected.element || from.data == to.data && found.rank != expected.rank {
            from = self.copy_as(from, expected.element, span)?.into();
        }
        self.emit(StmtKind::Copy { to, from }, span);
        Some(())
    }
}
