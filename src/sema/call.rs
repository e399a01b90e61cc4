//! Calls of functions.

use super::passing::{Passed, base_of};
use super::signature::{Generics, Signature, plain_type};
use super::sizes::Header;
use super::*;
use crate::diagnostic::count;
use crate::syntax::ast::{ExprKind as Syntax, FunctionKind as Kind};

impl<'a> Checker<'a> {
    /// The user's function of that name. The library sees none of them.
    pub fn own_function(&self, name: &ast::Name) -> Option<&'a ast::Function> {
        self.functions.get(name.text.as_str()).copied().filter(|_| !name.span.is_in_library())
    }

    /// Whether no function of the user's hides a predefined one.
    fn is_unhidden(&self, name: &ast::Name) -> bool {
        name.span.is_in_library() || self.own_function(name).is_none() && !self.broken.contains(name.text.as_str())
    }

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
        if !has_extras && self.is_unhidden(name) {
            if self.is_in_library(name, arguments.len()) {
                return self.library_call(name, arguments, span);
            }
            if builtin::exists(text) {
                return self.builtin(name, arguments, span, wanted);
            }
        }
        let function = self.function_named(name, arguments)?;
        match (function.kind, has_extras) {
            (Kind::Seq, true) => self.not_a_pattern(name),
            (Kind::Seq, false) => {
                let given = self.arguments(function, arguments, span)?;
                self.lift(function, given, span, |checker, given| checker.call_function(function, given, span))
            }
            (Kind::Map | Kind::Stencil | Kind::Scan | Kind::Reduction, false) => {
                self.pattern_value(function, arguments, span)
            }
            _ => self.needs_target(function, has_extras, span),
        }
    }

    /// A call whose arguments already have their values.
    pub fn call_named(&mut self, name: &ast::Name, given: Vec<Given>, span: Span) -> Option<Value> {
        if self.is_unhidden(name) {
            if self.is_in_library(name, given.len()) {
                return self.call_library(&name.text, given, span);
            }
            if builtin::exists(&name.text) {
                return self.builtin_of(name, given, span);
            }
        }
        let function = self.function_named(name, &[])?;
        if function.kind != Kind::Seq {
            return self.needs_target(function, false, span);
        }
        self.expect_count(&name.text, function.parameters.len()..=function.parameters.len(), given.len(), span)?;
        self.call_function(function, given, span)
    }

    pub fn function_named(&mut self, name: &ast::Name, arguments: &'a [ast::Expr]) -> Option<&'a ast::Function> {
        let text = name.text.as_str();
        if let Some(function) = self.own_function(name) {
            return Some(function);
        }
        if self.broken.contains(text) {
            return None;
        }
        if builtin::exists(text) || self.is_in_library(name, arguments.len()) {
            return self.not_a_pattern(name);
        }
        self.check_loose(arguments);
        self.unknown_function(name)
    }

    pub fn not_a_pattern<T>(&mut self, name: &ast::Name) -> Option<T> {
        let error = Diagnostic::error(Code::WrongCallForm, name.span, format!("`{}` is not a pattern", name.text));
        self.error(error.hint("call it without `<<<>>>`"))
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
        let least = match expected.end() - expected.start() {
            0 => String::new(),
            gap => format!("{} {} ", expected.start(), if gap == 1 { "or" } else { "to" }),
        };
        let message = format!("`{name}` takes {least}{}", count(*expected.end(), "argument"));
        let error = Diagnostic::error(Code::ArgumentCount, span, message).label(format!("{given} given"));
        self.error(match self.functions.get(name) {
            Some(function) => error.related(function.name.span, "defined here"),
            None => error,
        })
    }

    pub fn arguments(&mut self, function: &ast::Function, sources: &'a [ast::Expr], span: Span) -> Option<Vec<Given>> {
        if function.generics.is_empty() {
            self.signature(function, Generics::new())?;
        }
        let parameters = &function.parameters;
        if self.expect_count(&function.name.text, parameters.len()..=parameters.len(), sources.len(), span).is_none() {
            self.check_loose(sources);
            return None;
        }
        for (source, (ty, _)) in sources.iter().zip(parameters).filter(|(_, (ty, _))| ty.is_inout) {
            if source.root_name().is_none() {
                return self.not_changeable(source.span, ty);
            }
            self.require_writable(source)?;
        }
        let wanted = |(ty, _): &(ast::Type, _)| plain_type(ty).filter(|ty| ty.rank > 0);
        self.givens(sources.iter().zip(parameters.iter().map(wanted)))
    }

    fn not_changeable<T>(&mut self, span: Span, declared: &ast::Type) -> Option<T> {
        let error =
            Diagnostic::error(Code::ReadOnly, span, "an `inout` argument is an array variable or a slice of one");
        self.error(error.related(declared.span, "this is `inout`").hint("put the value in a variable first"))
    }

    /// Converts a value to the type that is `declared` for its role. An array that is stored is not converted, since
    /// that would be a copy that the source does not show. In `.par` a difference is `tolerated`.
    pub fn coerce(&mut self, given: Given, ty: Type, declared: &ast::Type, tolerated: &str) -> Option<Given> {
        let span = given.span;
        if ty.rank == 0 {
            let number = self.as_number(given)?;
            return self.convert_number(number, ty, span).map(|number| Value::from(number).at(span));
        }
        let always_converts = (ty.is_complex || declared.span.is_in_library()) && !declared.is_inout;
        match &given.value {
            Value::Array { place, .. } if !always_converts && !ty.is_complex => {
                self.expect_type(self.type_of(place), ty, span, declared.span, tolerated)?;
                return Some(given);
            }
            value if !value.is_array() => return self.mismatch(span, ty, &self.describe(value)),
            _ => {}
        }
        let view = self.as_view(given)?;
        if declared.is_inout && view.storage > Storage::Strided {
            return self.not_changeable(span, declared);
        }
        let converts = always_converts || view.storage == Storage::Computed || view.is_fresh;
        if view.ty() != ty && !(converts && view.rank() == ty.rank) {
            return self.error(array::type_difference(view.ty(), ty, span, declared.span));
        }
        self.convert_view(view, ty, span).map(|view| Value::View(view).at(span))
    }

    /// Converts the arguments, and checks their sizes.
    pub fn match_arguments(
        &mut self,
        function: &'a ast::Function,
        signature: &Signature,
        given: Vec<Given>,
    ) -> Option<(Vec<Given>, Header)> {
        let typed = given.into_iter().zip(&signature.parameters).zip(&function.parameters);
        let tolerated = "the function works on the array's own type";
        let given: Vec<_> =
            typed.map(|((own, &ty), (declared, _))| self.coerce(own, ty, declared, tolerated)).collect();
        let mut given: Vec<_> = given.into_iter().collect::<Option<_>>()?;
        let has_sizes = function
            .parameters
            .iter()
            .map(|(ty, _)| ty)
            .chain(function.results().map(|(ty, _)| ty))
            .any(|ty| !ty.sizes.is_empty());
        let mut header = Header::new(signature.generics.clone());
        if has_sizes || given.iter().any(|own| matches!(own.value, Value::View(_))) {
            given = given.into_iter().map(|own| self.settle_given(own)).collect();
            given = given.into_iter().map(|own| self.strided(own)).collect();
            for ((ty, name), own) in function.parameters.iter().zip(&given) {
                self.match_operand(&mut header, (ty, name), own)?;
            }
        }
        Some((given, header))
    }

    pub fn call_function(&mut self, function: &'a ast::Function, given: Vec<Given>, span: Span) -> Option<Value> {
        let generics = self.infer_generics(function, &given)?;
        let signature = self.signature(function, generics)?;
        let (given, mut header) = self.match_arguments(function, &signature, given)?;
        let is_changed = |position: usize| function.parameters[position].0.is_inout;
        let bases: Vec<_> = given.iter().map(|own| base_of(&own.value)).collect();
        let sharing = |own: usize| {
            Vec::from_iter((0..bases.len()).filter(|&other| bases[other].is_some() && bases[other] == bases[own]))
        };
        for changed in (0..given.len()).filter(|&own| is_changed(own)) {
            for other in sharing(changed).into_iter().filter(|&other| other > changed || !is_changed(other)) {
                self.require_apart([&given[changed], &given[other]], span)?;
            }
        }
        if self.is_expanded(function, &signature) {
            return self.expand_function(function, signature, given, span);
        }
        let (mut passed, changes) = (Passed::default(), (0..given.len()).any(is_changed));
        for (position, own) in given.into_iter().enumerate() {
            // The callee must not see one array under two names, so the first of its parts brings it for all.
            let group = if changes { sharing(position) } else { Vec::new() };
            let is_shared = group.len() > 1 && group.iter().any(|&member| is_changed(member));
            let mut argument = self.pass(&mut passed, own, is_shared || is_changed(position), is_shared)?;
            if is_shared && group[0] < position {
                (passed.forms[position].shares, argument) = (Some(group[0]), Argument::Scalar(Expr::long(0, span)));
            }
            passed.arguments.push(argument);
        }
        self.call_instance(function, signature, &mut header, passed, span)
    }
}
