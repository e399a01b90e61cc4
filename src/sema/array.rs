//! Making, measuring and copying arrays.

use super::scope::{Binding, Variable};
use super::*;
use crate::syntax::ast::ExprKind as Syntax;

/// An index or extent as the `Int` that the language says it is.
pub fn as_int(long: Expr) -> Expr {
    let span = long.span;
    match long.as_integer() {
        Some(known) if known > i32::MAX.into() => long,
        _ => long.check(Check::FitsInt, Expr::long(1 << 31, span), Element::Int, span),
    }
}

/// An array's type is not the one that is `declared` for its role.
pub fn type_difference(found: Type, expected: Type, span: Span, declared: Span) -> Diagnostic {
    let (code, hint) = match found.rank == expected.rank {
        true if found.is_complex && !expected.is_complex => {
            (Code::ElementMismatch, "`real`, `imag` and `abs` give reals".to_owned())
        }
        true => (
            Code::ElementMismatch,
            format!("a stored array is not converted; `Cast2{}(..)` does that", expected.element_name()),
        ),
        false => (Code::RankMismatch, "the numbers of dimensions must be equal".to_owned()),
    };
    Diagnostic::error(code, span, format!("expected {expected}, found {found}"))
        .label(format!("this is {found}"))
        .related(declared, format!("this is {expected}"))
        .hint(hint)
}

impl<'a> Checker<'a> {
    pub fn as_array(&mut self, value: Value, span: Span) -> Option<Place> {
        match value {
            Value::Array { place, .. } => Some(place),
            other => self.mismatch(span, "an array", &self.describe(&other)),
        }
    }

    /// Where the cells of an array are, once they have been stored in order.
    pub fn as_storage(&mut self, value: Value, span: Span) -> Option<Place> {
        let Value::View(view) = value else { return self.as_array(value, span) };
        self.as_place(&view).or_else(|| self.materialise(view, "result", span).base().map(Place::from))
    }

    pub fn new_array(&mut self, element: Element, shape: Shape, init: Init, span: Span) -> (DataId, Value) {
        let data = self.program.data.add("t", element, shape, span);
        self.emit(StmtKind::Declare { data, init }, span);
        (data, Value::Array { place: data.into(), fresh: true })
    }

    /// `#a[i]` is the second extent of `a`, and `i` is not evaluated.
    pub fn length(&mut self, operand: &'a ast::Expr, span: Span) -> Option<Expr> {
        let (mut base, mut subscripts) = operand.split_subscripts();
        let mut picks_rows =
            subscripts.iter().all(|own| !matches!(own.kind, Syntax::Range(_)) && !own.is_name("newaxis"));
        if picks_rows {
            let was_in_print = std::mem::replace(&mut self.frame.in_print, true);
            let (_, given) = self.capture(|checker| checker.givens(subscripts.iter().map(|&own| (own, None))));
            self.frame.in_print = was_in_print;
            picks_rows = given?.iter().all(|own| !own.value.is_array() || !self.is_cellwise(&own.value));
        }
        if !picks_rows || base.root_name().is_none() {
            (base, subscripts) = (operand, Vec::new());
        }
        let array = self.value(base, None)?;
        match self.extents_of_value(&array, span).into_iter().nth(subscripts.len()) {
            Some(extent) => Some(as_int(Expr { span, ..extent })),
            None if array.is_array() => self.mismatch(operand.span, "an array", "a scalar"),
            None => self.mismatch(base.span, "an array", &self.describe(&array)),
        }
    }

    /// A new array, of whose storage the last axis may be that of complex numbers.
    pub fn typed_array(&mut self, (data, array): (DataId, Value), ty: Type, span: Span) -> Value {
        if ty.is_complex {
            Value::View(View { is_fresh: true, ..self.view_of(data.into(), true, span) })
        } else {
            array
        }
    }

    pub fn init_list(&mut self, arguments: &'a [ast::Expr], wanted: Option<Type>, span: Span) -> Option<Value> {
        let shape = &arguments[0];
        let constant =
            shape.root_name().filter(|name| shape.is_name(name)).and_then(|name| self.find(name, shape.span));
        let (known, sources) = match (&shape.kind, constant) {
            (Syntax::List(extents), _) if (1..=limits::RANK).contains(&extents.len()) => (Vec::new(), &extents[..]),
            (_, Some((Binding::Variable(Variable { cells: Some(extents), .. }), _)))
                if (1..=limits::RANK).contains(&extents.len()) =>
            {
                (extents.to_vec(), &[][..])
            }
            _ => {
                let message = format!("the shape must be a list of 1 to {} extents", limits::RANK);
                let error = Diagnostic::error(Code::TypeMismatch, shape.span, message);
                return self.error(error.hint("write `init_List([n])` or `init_List([rows, columns])`"));
            }
        };
        let mut given = self.givens(sources.iter().chain(arguments.get(1)).map(|source| (source, None)))?;
        let fill = match arguments.get(1).and_then(|_| given.pop()) {
            Some(fill) => Some(self.as_number(fill)?),
            None => None,
        };
        let Some(ty) = wanted.or(fill.as_ref().map(Number::ty)) else { return self.untyped("init_List", span) };
        let sizes: Vec<_> = given.into_iter().map(|own| self.as_scalar(own.value, own.span)).collect::<Option<_>>()?;
        let (is_filled, sizes) = (fill.is_some(), known.into_iter().chain(sizes));
        let fill = match fill {
            Some(fill) => self.convert_number(fill, ty, arguments[1].span)?,
            None => Number::zero(ty, span),
        };
        if ty.is_complex {
            let dimensions = sizes.map(|size| self.checked_extent(size).map(Dimension::from)).collect::<Option<_>>()?;
            return Some(Value::View(View::new(dimensions, Vec::new(), self.settle_number(fill), Storage::Computed)));
        }
        let extents: Vec<_> = sizes.map(|size| self.extent(size)).collect::<Option<_>>()?;
        let shape = extents.iter().map(Expr::as_integer).collect();
        let (data, array) = self.new_array(ty.element, shape, Init::Array { extents, fill: Some(fill.re) }, span);
        self.unfilled.extend((!is_filled).then_some(data));
        Some(array)
    }

    pub fn extent(&mut self, extent: Expr) -> Option<Expr> {
        let span = extent.span;
        let extent = self.as_integer(extent, "an extent", span)?;
        if let Some(negative) = extent.as_integer().filter(|&extent| extent < 0 && !self.frame.unreachable) {
            let error = Diagnostic::error(Code::NoShape, span, format!("an extent cannot be {negative}"));
            return self.error(self.frame.with_call(error));
        }
        Some(extent.check(Check::Extent, Expr::long(0, span), Element::Long, span))
    }

    fn untyped<T>(&mut self, function: &str, span: Span) -> Option<T> {
        let error = Diagnostic::error(Code::NoShape, span, format!("nothing says which type `{function}` gives here"));
        self.error(error.hint(format!("give it to an array variable, as in `var [Float] a = {function}(..)`")))
    }

    /// The arguments of `read`.
    pub fn data_file(&mut self, arguments: &'a [ast::Expr]) -> Option<DataFile> {
        let mut values = self.scalars(&Vec::from_iter(arguments))?.into_iter().zip(arguments);
        let path = values.next().and_then(|(path, source)| self.convert(path, Element::String, source.span))?;
        let picks = values.map(|(pick, source)| match pick.ty {
            Element::String => Some(pick),
            ty if ty.is_integer() && !matches!(ty, Element::Bool | Element::Char) => Some(pick.cast(Element::Long)),
            ty => {
                let error = Diagnostic::error(Code::TypeMismatch, source.span, "a column is a name or a position");
                let hint = r#"write `read(file, "x", "y")` or `read(file, 0, 2)`"#;
                self.error(error.label(format!("this is `{ty}`")).hint(hint))
            }
        });
        Some(DataFile { path, picks: picks.collect::<Option<_>>()? })
    }

    /// `read` where it makes a new array.
    pub fn read_new(&mut self, arguments: &'a [ast::Expr], wanted: Option<Type>, span: Span) -> Option<Value> {
        let mut file = self.data_file(arguments)?;
        let Some(ty) = wanted.filter(|wanted| wanted.rank > 0) else { return self.untyped("read", span) };
        file.picks.extend(ty.is_complex.then(|| Expr::boolean(true, span)));
        let array = self.new_array(ty.element, ty.stored_shape(&vec![None; ty.rank]), Init::File(file), span);
        Some(self.typed_array(array, ty, span))
    }

    /// Compares an array's type with the one declared for its role. In `.par` a difference is `tolerated`.
    pub fn expect_type(
        &mut self,
        found: Type,
        expected: Type,
        span: Span,
        declared: Span,
        tolerated: &str,
    ) -> Option<()> {
        if found == expected {
            return Some(());
        }
        let error = type_difference(found, expected, span, declared);
        if (found.element == Element::String) != (expected.element == Element::String) {
            return self.error(error);
        }
        self.quirk(error, tolerated)
    }

    /// Emits a loop for each dimension of `array` around the statement that `visit` makes from the subscripts.
    pub fn each_element(
        &mut self,
        array: Place,
        span: Span,
        visit: &mut dyn FnMut(&mut Self, Vec<Expr>) -> Option<Stmt>,
    ) -> Option<()> {
        let rank = self.type_of(&array).rank;
        let counters: Vec<_> = (0..rank).map(|_| self.program.data.scalar("i", Element::Long, span)).collect();
        let subscripts: Vec<_> = counters.iter().map(|&counter| self.program.data.load(counter, span)).collect();
        let mut stmt = visit(self, subscripts.clone())?;
        for (dimension, &counter) in counters.iter().enumerate().rev() {
            let array = array.clone().at(subscripts[..dimension].to_vec());
            stmt = Stmt::new(StmtKind::ForEachLoop { counter, array, body: vec![stmt] }, span);
        }
        self.frame.out.push(stmt);
        Some(())
    }

    /// A new array with the cells of `original`, converted to `element`.
    pub fn copy_as(&mut self, original: Place, element: Element, span: Span) -> Option<DataId> {
        if self.type_of(&original).element == element {
            return Some(self.program.data.snapshot(original, span, &mut self.frame.out));
        }
        let copy = self.program.data.array_like(&original, None, span, &mut self.frame.out);
        self.program.data[copy].element = element;
        self.each_element(original.clone(), span, &mut |checker, subscripts| {
            let cell = checker.program.data.load(original.clone().at(subscripts.clone()), span);
            Some(Stmt::assign(Place::from(copy).at(subscripts), cell.cast(element)))
        })?;
        Some(copy)
    }

    /// Makes sure that two arrays have one shape, now if both are known and otherwise when the program runs.
    pub fn expect_shape(&mut self, (from, from_span): (&Place, Span), (to, to_span): (&Place, Span)) -> Option<()> {
        let data = &self.program.data;
        let (from_shape, to_shape) = (data.shape_of(from), data.shape_of(to));
        let differ = from_shape.iter().zip(to_shape).any(|(a, b)| a.is_some() && b.is_some() && a != b);
        if differ && !self.frame.unreachable {
            let (from_shape, to_shape) = (show_shape(from_shape), show_shape(to_shape));
            let message = format!("an array of shape {from_shape} does not fit one of shape {to_shape}");
            let error = Diagnostic::error(Code::ShapeMismatch, from_span, message)
                .label(format!("shape {from_shape}"))
                .related(to_span, format!("shape {to_shape}"))
                .hint("an array keeps the shape that it was declared with");
            let error = self.frame.with_call(error);
            return self.quirk(error, "as many cells as the smaller one has are copied");
        }
        if !self.is_tolerant() {
            let (found, expected) = (self.extents_of(from, from_span), self.extents_of(to, to_span));
            let pairs = found.iter().zip(&expected).map(|(found, expected)| [found.clone(), expected.clone()]);
            for check in check_extents(pairs.collect(), [&found, &expected], from_span) {
                self.bind(check);
            }
        }
        Some(())
    }
}
