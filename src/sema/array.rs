//! Making, measuring and copying arrays.

use super::scope::{Binding, Variable};
use super::*;
use crate::diagnostic::count;
use crate::syntax::ast::ExprKind as Syntax;

/// An index or extent as the `Int` that the language says it is.
pub fn as_int(long: Expr) -> Expr {
    let span = long.span;
    match long.as_integer() {
        Some(known) if known > i32::MAX.into() => long,
        _ => long.check(Check::FitsInt, Expr::long(1 << 31, span), Element::Int, span),
    }
}

impl<'a> Checker<'a> {
    pub fn as_array(&mut self, value: Value, span: Span) -> Option<Place> {
        match value {
            Value::Array { place, .. } => Some(place),
            other => self.mismatch(span, "an array", &self.describe(&other)),
        }
    }

    fn new_array(&mut self, element: Element, shape: Shape, init: Init, span: Span) -> (DataId, Value) {
        let data = self.program.data.add("t", element, shape, span);
        self.emit(StmtKind::Declare { data, init }, span);
        (data, Value::Array { place: data.into(), fresh: true })
    }

    /// `#a[i]` is the second extent of `a`, and `i` is not evaluated.
    pub fn length(&mut self, operand: &'a ast::Expr, span: Span) -> Option<Expr> {
        let (base, subscripts) = operand.split_subscripts();
        let array = self.value(base, None)?;
        let array = self.as_array(array, base.span)?;
        let was_in_print = std::mem::replace(&mut self.frame.in_print, true);
        let (_, checked) = self.capture(|checker| checker.scalars(&subscripts));
        self.frame.in_print = was_in_print;
        checked?;
        match self.program.data.extents(&array, span).into_iter().nth(subscripts.len()) {
            Some(extent) => Some(as_int(extent)),
            None => self.mismatch(operand.span, "an array", "a scalar"),
        }
    }

    pub fn list(&mut self, list: &'a ast::Expr, wanted: Option<Type>) -> Option<Value> {
        let (cells, shape) = self.list_cells(list, wanted.map_or(0, |wanted| wanted.rank))?;
        let inferred = cells.iter().flatten().map(|cell| cell.ty).reduce(operator::shared_type);
        let element = wanted.map(|wanted| wanted.element).or(inferred).unwrap_or(Element::Int);
        let cells = cells.into_iter().map(|cell| cell.unwrap_or(Expr::constant(element, 0, list.span))).collect();
        self.array_of_cells(cells, element, shape, list.span)
    }

    pub fn array_of_cells(&mut self, cells: Vec<Expr>, element: Element, shape: Shape, span: Span) -> Option<Value> {
        let convert = |cell: Expr| {
            let span = cell.span;
            self.convert(cell, element, span)
        };
        let cells = cells.into_iter().map(convert).collect::<Option<_>>()?;
        Some(self.new_array(element, shape, Init::Cells(cells), span).1)
    }

    /// The cells of a list literal, `None` where a short row is padded, and its shape.
    fn list_cells(&mut self, list: &'a ast::Expr, wanted_rank: usize) -> Option<(Vec<Option<Expr>>, Shape)> {
        // The first row at each level sets the shape.
        let (mut models, mut first) = (Vec::new(), Some(list));
        while let Some(ast::Expr { kind: Syntax::List(items), span }) = first {
            models.push((items.len(), *span));
            first = items.first();
        }
        if first.is_none() && models.len() < wanted_rank {
            models.resize(wanted_rank, (0, list.span));
        }
        let size = models.iter().try_fold(1, |size: usize, (extent, _)| size.checked_mul(*extent));
        let Some(size) = size.filter(|&size| size <= limits::NODES && models.len() <= limits::RANK) else {
            let message = format!("a list has at most {} dimensions and {} cells", limits::RANK, limits::NODES);
            return self.error(Diagnostic::error(Code::Limit, list.span, message));
        };
        let (mut positions, mut leaves) = (Vec::new(), Vec::new());
        self.gather_leaves(list, &models, 0, &mut |position, leaf| {
            positions.push(position);
            leaves.push(leaf);
        })?;
        self.spend(size - leaves.len(), list.span)?;
        let mut cells = vec![None; size];
        for (position, cell) in positions.into_iter().zip(self.scalars(&leaves)?) {
            cells[position] = Some(cell);
        }
        Some((cells, models.iter().map(|&(extent, _)| Some(extent as i64)).collect()))
    }

    fn gather_leaves(
        &mut self,
        expr: &'a ast::Expr,
        models: &[(usize, Span)],
        position: usize,
        found: &mut impl FnMut(usize, &'a ast::Expr),
    ) -> Option<()> {
        match (&expr.kind, models.split_first()) {
            (Syntax::List(items), Some((&(extent, model), inner))) => {
                if items.len() != extent {
                    let ragged =
                        Diagnostic::error(Code::RaggedList, expr.span, "the rows of this list differ in length")
                            .label(count(items.len(), "element"))
                            .related(model, count(extent, "element"))
                            .hint("arrays are rectangular");
                    self.quirk(ragged, "each row is cut or padded with zeros to the length of the first")?;
                }
                let mut items = items.iter().take(extent).enumerate();
                items.try_for_each(|(offset, item)| self.gather_leaves(item, inner, position * extent + offset, found))
            }
            (Syntax::List(_), None) => self.mismatch(expr.span, "a scalar like the first element", "a list"),
            (_, Some(_)) => self.mismatch(expr.span, "a list like the first row", "something else"),
            (_, None) => {
                found(position, expr);
                Some(())
            }
        }
    }

    pub fn init_list(&mut self, arguments: &'a [ast::Expr], wanted: Option<Type>, span: Span) -> Option<Value> {
        let shape = &arguments[0];
        let constant =
            shape.root_name().filter(|name| shape.is_name(name)).and_then(|name| self.find(name, shape.span));
        let mut scalars = match (&shape.kind, constant) {
            (Syntax::List(extents), _) if (1..=limits::RANK).contains(&extents.len()) => {
                self.scalars(&extents.iter().chain(arguments.get(1)).collect::<Vec<_>>())?
            }
            (_, Some((Binding::Variable(Variable { cells: Some(extents), .. }), _)))
                if (1..=limits::RANK).contains(&extents.len()) =>
            {
                [extents.to_vec(), self.scalars(&Vec::from_iter(arguments.get(1)))?].concat()
            }
            _ => {
                let message = format!("the shape must be a list of 1 to {} extents", limits::RANK);
                let error = Diagnostic::error(Code::TypeMismatch, shape.span, message);
                return self.error(error.hint("write `init_List([n])` or `init_List([rows, columns])`"));
            }
        };
        let fill = arguments.get(1).and_then(|_| scalars.pop());
        let Some(element) = wanted.map(|wanted| wanted.element).or(fill.as_ref().map(|fill| fill.ty)) else {
            return self.untyped("init_List", span);
        };
        let extents = scalars.into_iter().map(|extent| self.extent(extent)).collect::<Option<Vec<_>>>()?;
        let filled = fill.is_some();
        let fill = Some(match fill {
            Some(fill) => self.convert(fill, element, arguments[1].span)?,
            None => Expr::constant(element, 0, span),
        });
        let shape = extents.iter().map(Expr::as_integer).collect();
        let (data, array) = self.new_array(element, shape, Init::Array { extents, fill }, span);
        self.unfilled.extend((!filled).then_some(data));
        Some(array)
    }

    fn extent(&mut self, extent: Expr) -> Option<Expr> {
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
        let file = self.data_file(arguments)?;
        let Some(ty) = wanted.filter(|wanted| wanted.rank > 0) else { return self.untyped("read", span) };
        Some(self.new_array(ty.element, vec![None; ty.rank], Init::File(file), span).1)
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
        let (code, hint) = match found.rank == expected.rank {
            true => (Code::ElementMismatch, "arrays are not converted; a map can convert the elements"),
            false => (Code::RankMismatch, "the numbers of dimensions must be equal"),
        };
        let error = Diagnostic::error(code, span, format!("expected {expected}, found {found}"))
            .label(format!("this is {found}"))
            .related(declared, format!("this is {expected}"))
            .hint(hint);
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
            let (found, expected) = (data.extents(from, from_span), data.extents(to, to_span));
            let pairs = found.iter().zip(&expected).map(|(found, expected)| [found.clone(), expected.clone()]);
            for check in check_extents(pairs.collect(), [&found, &expected], from_span) {
                self.bind(check);
            }
        }
        Some(())
    }
}
