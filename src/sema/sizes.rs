//! Named sizes: the `n` and `m + 1` of `Double[n, m + 1]`.
//!
//! A call checks its arguments against the header, so the body may rely on it.

use super::arrays::show_extents;
use super::scope::{Binding, Protection};
use super::signature::Generics;
use super::*;

/// For each dimension, the extent that it must have. It is empty for a type without sizes.
pub type Sizes = Vec<Option<Expr>>;

/// What the names in the header of a function stand for at one call.
#[derive(Default)]
pub struct Header {
    bindings: HashMap<Span, Binding>,
    generics: Generics,
    /// For each size that has been bound, its name and the argument that gave it.
    origins: Vec<(Span, String, Span)>,
}

impl Header {
    pub fn new(generics: Generics) -> Self {
        Self { generics, ..Self::default() }
    }
}

impl<'a> Checker<'a> {
    pub fn in_header<T>(&mut self, header: &mut Header, work: impl FnOnce(&mut Self) -> T) -> T {
        let exchange = |frame: &mut Frame, header: &mut Header| {
            std::mem::swap(&mut frame.bindings, &mut header.bindings);
            std::mem::swap(&mut frame.generics, &mut header.generics);
        };
        let (pending, indices) = (self.frame.pending.take(), std::mem::take(&mut self.frame.indices));
        exchange(&mut self.frame, header);
        let result = work(self);
        exchange(&mut self.frame, header);
        (self.frame.pending, self.frame.indices) = (pending, indices);
        result
    }

    /// Whether this size is the first use of its name, which it binds. A global of another file comes first.
    pub fn is_binder(&mut self, size: &ast::Expr) -> bool {
        let Some(name) = size.as_name().filter(|name| self.local(name, size.span) == Some(size.span)) else {
            return false;
        };
        let global = self.global(name, size.span);
        global.map(|(binding, _)| self.frame.bindings.insert(size.span, binding)).is_none()
    }

    fn size(&mut self, size: &'a ast::Expr) -> Option<Expr> {
        let outer = std::mem::replace(&mut self.frame.in_sizes, true);
        let value = self.integer(size, "a size");
        self.frame.in_sizes = outer;
        value
    }

    /// A size in a header, as a settled `Long`. Caller and callee both work it out, so it may do nothing else.
    fn header_size(&mut self, size: &'a ast::Expr) -> Option<Expr> {
        let (block, value) = self.capture(|checker| checker.size(size));
        if block.iter().any(|stmt| !matches!(stmt.kind, StmtKind::Declare { init: Init::Scalar(_), .. })) {
            let error = Diagnostic::error(Code::NotConstant, size.span, "a size in a header cannot call a function");
            return self.error(error.hint("pass the size as a parameter, before the array"));
        }
        self.frame.out.extend(block);
        let value = value?;
        Some(self.settle(value.as_long(&Linear::of(&value))))
    }

    /// Binds the new names in `ty` to `extents`, and gives what the other extents must be.
    pub fn bind_sizes(&mut self, ty: &'a ast::Type, extents: &[Expr]) -> Option<Sizes> {
        let mut required = Sizes::new();
        for (size, extent) in ty.sizes.iter().zip(extents) {
            let is_binder = self.is_binder(size);
            if is_binder {
                let is_wide = extent.as_integer().is_some_and(|known| known > i32::MAX.into());
                let value = if is_wide { extent.clone() } else { extent.clone().narrow(Element::Int) };
                self.frame.bindings.insert(size.span, Binding::Value(Value::Scalar(value)));
            }
            required.push(if is_binder || size.is_name("_") { None } else { Some(self.header_size(size)?) });
        }
        Some(required)
    }

    /// As [`Self::bind_sizes`], for the body. A size that it uses has to fit an `Int`.
    pub fn name_sizes(
        &mut self,
        function: &ast::Function,
        ty: &'a ast::Type,
        extents: &[Expr],
        is_result: bool,
    ) -> Option<Sizes> {
        let required = self.bind_sizes(ty, extents)?;
        for ((size, extent), _) in ty.sizes.iter().zip(extents).zip(&required).filter(|(_, own)| own.is_none()) {
            let meaning = self.frame.bindings.get(&size.span).and_then(|binding| self.meaning_of(binding));
            self.declarations.extend(meaning.filter(|_| !size.span.is_in_library()).map(|own| (size.span, own)));
            if !size.as_name().is_some_and(|name| name != "_" && function.mentions(name)) {
                continue;
            }
            if is_result && function.kind == ast::FunctionKind::Scan {
                let error =
                    Diagnostic::error(Code::BadSignature, size.span, "a scan does not see the size of its target");
                return self.error(error.hint("bind the size in the type of a parameter"));
            }
            self.bind(array::as_int(Expr { span: size.span, ..extent.clone() }));
        }
        Some(required)
    }

    /// Gives an operand of an instance the extents that its type names.
    pub fn adopt_sizes(&mut self, value: &mut Value, required: &Sizes, span: Span) {
        let own = self.extents_of_value(value, span).into_iter().zip(required);
        let named =
            |(own, size): (Expr, &Option<Expr>)| size.clone().filter(|_| own.as_const().is_none()).unwrap_or(own);
        let mut extents: Vec<_> = own.map(named).collect();
        let whole = match value {
            Value::Array { place, .. } => place.whole(),
            Value::View(view) if view.rank() > 0 => {
                let whole = self.as_place(view).and_then(|place| place.whole());
                view.dimensions.iter_mut().zip(&extents).for_each(|(own, extent)| own.extent = extent.clone());
                extents.extend(view.cell.im.as_ref().map(|_| Expr::long(2, span)));
                whole
            }
            _ => None,
        };
        let whole = whole.filter(|&array| self.program.data[array].shape.len() == extents.len());
        self.declared_extents.extend(whole.map(|array| (array, extents)));
    }

    /// The extents that the header gives a result.
    pub fn result_sizes(&mut self, ty: &'a ast::Type) -> Option<Sizes> {
        let size = |size: &'a ast::Expr| match size.is_name("_") || self.is_binder(size) {
            true => Some(None),
            false => self.header_size(size).map(Some),
        };
        ty.sizes.iter().map(size).collect()
    }

    /// Checks `given` against its place in the header, and lets later sizes use it.
    pub fn match_operand(
        &mut self,
        header: &mut Header,
        (ty, name): (&'a ast::Type, &ast::Name),
        given: &Given,
    ) -> Option<()> {
        let extents = self.extents_of_value(&given.value, given.span);
        let required = self.in_header(header, |checker| checker.bind_sizes(ty, &extents))?;
        for ((size, extent), required) in ty.sizes.iter().zip(&extents).zip(&required) {
            if let (Some(text), None) = (size.as_name().filter(|name| *name != "_"), required) {
                let value = extent.as_integer().map_or("bound".to_owned(), |known| known.to_string());
                header.origins.push((size.span, format!("`{text}` is {value} here"), given.span));
            }
        }
        let binding = self.binding_of(given.value.clone(), Protection::Parameter, ty.rank, None);
        header.bindings.insert(name.span, binding);
        let mentioned = |(bound, _, _): &&(Span, String, Span)| {
            ty.sizes.iter().zip(&required).any(|(size, required)| required.is_some() && self.uses_local(size, *bound))
        };
        let origins: Vec<_> = header.origins.iter().filter(mentioned).cloned().collect();
        self.require_sizes((&extents, given.span), &required, (ty, &format!("`{}`", name.text)), &origins)
    }

    fn uses_local(&self, expr: &ast::Expr, declared: Span) -> bool {
        expr.as_name().is_some_and(|name| self.local(name, expr.span) == Some(declared))
            || expr.children().into_iter().any(|child| self.uses_local(child, declared))
    }

    /// `what` has the type `ty`. `origins` say where the names in it got their values.
    pub fn require_sizes(
        &mut self,
        (found, span): (&[Expr], Span),
        required: &[Option<Expr>],
        (ty, what): (&ast::Type, &str),
        origins: &[(Span, String, Span)],
    ) -> Option<()> {
        let expected: Vec<_> =
            found.iter().zip(required).map(|(found, own)| own.as_ref().unwrap_or(found).clone()).collect();
        let pairs: Vec<_> = found.iter().zip(&expected).map(|(found, own)| [found.clone(), own.clone()]).collect();
        let differs = |[a, b]: &[Expr; 2]| a.as_const().zip(b.as_const()).is_some_and(|(a, b)| a != b);
        if pairs.iter().any(differs) && !self.frame.unreachable {
            let (found, expected) = (show_extents(found), show_extents(&expected));
            let message = format!("{what} must have shape {expected}, but has shape {found}");
            let mut error = Diagnostic::error(Code::ShapeMismatch, span, message)
                .label(format!("shape {found}"))
                .related(ty.span, format!("this is {expected}"));
            if !ty.span.is_in_library() {
                let spelling = &ty.spelling;
                error = error.hint(format!(
                    "its type is `{spelling}`; a slice takes a part of an array, and the size `_` is any extent"
                ));
            }
            for (bound, value, argument) in origins {
                error = error.related(*bound, "this binds the size").related(*argument, value);
            }
            return self.error(self.frame.with_call(error));
        }
        let expected: Vec<_> =
            expected.into_iter().map(|own| if self.is_extent(&own) { own } else { own.at_least(0) }).collect();
        for check in check_extents(pairs, [found, &expected], span) {
            self.bind(check);
        }
        Some(())
    }

    /// A settled `Long` for an integer that has to be an extent.
    pub fn checked_extent(&mut self, value: Expr) -> Option<Expr> {
        let span = value.span;
        let long = self.as_integer(value.clone(), "an extent", span)?.cast(Element::Long);
        let extent = if self.is_extent(&long) { long } else { self.extent(value)? };
        Some(self.as_extent(extent))
    }

    /// The sizes in the type of a variable.
    pub fn variable_sizes(&mut self, ty: &'a ast::Type) -> Option<Sizes> {
        let size = |size: &'a ast::Expr| match size.is_name("_") {
            true => Some(None),
            false => self.size(size).and_then(|value| self.checked_extent(value)).map(Some),
        };
        ty.sizes.iter().map(size).collect()
    }
}
