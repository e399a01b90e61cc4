//! Assignments.

use super::arrays::Reference;
use super::scope::{Binding, Protection, Variable};
use super::*;
use crate::diagnostic::count;
use crate::syntax::ast::{ExprKind as Syntax, Operator};

impl<'a> Checker<'a> {
    /// Refuses to change the variable that `target` is a part of, unless that is allowed.
    pub fn require_writable(&mut self, target: &ast::Expr) -> Option<()> {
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
            Binding::Variable(Variable { protection, .. }) | Binding::View { protection, .. } => match protection {
                Protection::Writable => return Some(()),
                Protection::Parameter => read_only("a parameter", "copy it to a variable, or make an array `inout`"),
                Protection::Computed => read_only("computed", "loop over a variable or a slice of one"),
                Protection::Constant => read_only("a constant", "declare it with `var`"),
            },
            Binding::Constant(_) => read_only("a constant", "declare it with `var`"),
            Binding::Value(_) => read_only("given its value here", "copy it to a variable"),
            Binding::Pending(_) | Binding::Poison => return None,
        };
        self.error(error.related(declared, "declared here"))
    }

    /// What an assignment writes.
    pub fn target(&mut self, target: &'a ast::Expr) -> Option<Reference> {
        self.require_writable(target)?;
        self.reference(target)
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
        if let Syntax::Tuple(targets) = &target.kind {
            return self.assign_several(targets, operator, source, span);
        }
        match self.target(target) {
            Some(Reference::Place(place)) => self.assign_place((place, target), operator, source, span),
            Some(Reference::View(view)) => {
                let given = self.given(source, Some(view.ty()).filter(|ty| ty.rank > 0))?;
                self.store((view, target.span), operator, given, span)
            }
            _ => {
                self.check_loose(std::slice::from_ref(source));
                None
            }
        }
    }

    /// `a, b = f(x)`. All subscripts and values are taken before the first is stored.
    fn assign_several(
        &mut self,
        targets: &'a [ast::Expr],
        operator: Option<Operator>,
        source: &'a ast::Expr,
        span: Span,
    ) -> Option<()> {
        let mut views = Vec::new();
        for target in targets {
            views.push(match target.is_name("_") && self.find("_", target.span).is_none() {
                true => None,
                false => Some(self.target(target).and_then(|reference| self.target_view(reference, target.span))?),
            });
        }
        let wanted = views.iter().map(|view| view.as_ref().map(View::ty).filter(|ty| ty.rank > 0)).collect();
        let given = self.members(source, wanted, &format!("there are {}", count(targets.len(), "target")))?;
        let mut values = Vec::new();
        for (position, own) in given.into_iter().enumerate() {
            let at = own.span;
            let view = self.as_view(own)?;
            let is_disturbed =
                views[..position].iter().flatten().filter_map(View::base).any(|base| self.may_read(&view, base));
            values.push(if is_disturbed && view.rank() > 0 { self.hold(view, at) } else { view });
        }
        for ((view, target), value) in views.into_iter().zip(targets).zip(values) {
            let Some(view) = view else { continue };
            let value = self.finish_view(value);
            self.check_inferred(view.base(), &value, target.span)?;
            self.store((view, target.span), operator, value.at(source.span), span)?;
        }
        Some(())
    }

    fn target_view(&mut self, reference: Reference, span: Span) -> Option<View> {
        match reference {
            Reference::Place(Place { data, subscripts }) => {
                let subscripts = subscripts.into_iter().map(|index| self.settle(index)).collect();
                Some(self.view_of(Place { data, subscripts }, false, span))
            }
            Reference::View(view) => Some(view),
            Reference::Other(_) => None,
        }
    }

    /// `var sum = 0` is an integer, which its author may not have meant.
    fn check_inferred(&mut self, variable: Option<DataId>, value: &Value, span: Span) -> Option<()> {
        let variable = variable.filter(|variable| self.inferred.contains(variable)).map(|own| &self.program.data[own]);
        let (Some(Data { name, element, span: declared, .. }), Value::Scalar(scalar)) = (variable, value) else {
            return Some(());
        };
        if !element.is_integer() || !scalar.ty.is_real() {
            return Some(());
        }
        let error = Diagnostic::error(
            Code::LostFraction,
            span,
            format!("`{name}` is `{element}`, and would lose the fraction of a `{}`", scalar.ty),
        )
        .related(*declared, "its type comes from its first value")
        .hint(format!("start it with a real, as in `var {name} = 0.0`, or cut the value with `Cast2Int(..)`"));
        self.error(error)
    }

    fn assign_place(
        &mut self,
        (mut place, target): (Place, &'a ast::Expr),
        operator: Option<Operator>,
        source: &'a ast::Expr,
        span: Span,
    ) -> Option<()> {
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
        let given = self.given(source, (ty.rank > 0).then_some(ty))?;
        let calls = self.frame.out.len() - mark;
        self.evaluate_before(mark, &mut place.subscripts);
        self.check_inferred(place.whole(), &given.value, source.span)?;
        let is_plain_copy = operator.is_none()
            && matches!(&given.value, Value::Array { place, .. } if self.type_of(place).rank > ty.rank || self.type_of(place) == ty);
        let is_cellwise =
            ty.rank > 0 && if self.is_tolerant() { self.is_cellwise(&given.value) } else { !is_plain_copy };
        if is_cellwise || operator.is_some_and(|operator| operator::binary_op(operator).is_none()) {
            let view = self.target_view(Reference::Place(place), target.span)?;
            return self.store((view, target.span), operator, given, span);
        }
        let value = given.value;
        match value {
            Value::Array { place: from, .. } if ty.rank > 0 && operator.is_none() => {
                return self.copy((from, source.span), (place, target.span), span);
            }
            _ if ty.rank > 0 && operator.is_none() && place.subscripts.is_empty() => {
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
