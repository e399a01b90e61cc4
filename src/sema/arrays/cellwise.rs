//! Operators and functions applied to each cell, with the broadcasting of their operands.

use super::*;

/// The shape of an operand, and where it comes from.
pub struct Side {
    pub dimensions: Vec<Dimension>,
    pub span: Span,
    pub array: Option<DataId>,
}

impl Side {
    pub fn of(view: &View, span: Span) -> Self {
        Self { dimensions: view.dimensions.clone(), span, array: view.base() }
    }

    fn extents(&self) -> Vec<Expr> {
        self.dimensions.iter().map(|dimension| dimension.extent.clone()).collect()
    }
}

/// Whether a constant keeps its value, but for rounding, as an `element`.
fn fits(constant: &Expr, element: Element) -> bool {
    let Some(bits) = constant.as_const().filter(|_| constant.ty != Element::String) else { return false };
    let is_finite = |ty: Element| value::to_real(ty, value::cast(constant.ty, ty, bits)).is_finite();
    match element {
        Element::Bool | Element::Char | Element::String => false,
        _ if element.is_real() => is_finite(element) == is_finite(Element::Double),
        _ => {
            let (least, greatest) = element.range();
            constant.ty.is_integer() && (least..=greatest).contains(&value::to_integer(constant.ty, bits))
        }
    }
}

impl Given {
    /// Whether it is a bare literal that fits `element`.
    pub fn takes_type(&self, element: Element) -> bool {
        self.is_bare && self.value.as_number().is_some_and(|number| number.parts().all(|part| fits(part, element)))
    }
}

impl Checker<'_> {
    /// Whether an operator takes `value` cell by cell, or part by part. In `.par` a row stands for its first cell.
    pub fn is_cellwise(&self, value: &Value) -> bool {
        matches!(value, Value::View(_) | Value::Complex(_)) || value.is_array() && !self.is_tolerant()
    }

    /// Gives bare literals the type of the arrays beside them, where they fit it.
    pub fn adapt_literals(&self, operands: &mut [Given]) {
        let arrays =
            operands.iter().filter(|own| own.value.is_array()).filter_map(|own| self.type_of_value(&own.value));
        let Some(element) = arrays.map(|ty| ty.element).reduce(operator::shared_type) else { return };
        for operand in operands.iter_mut().filter(|operand| operand.takes_type(element)) {
            if let Some(number) = operand.value.as_number() {
                operand.value = number.map(|part| part.cast(element)).into();
            }
        }
    }

    /// Makes sure that the extents of each pair are equal: now if both are known, and otherwise when the program runs.
    pub fn require_equal(&mut self, pairs: Vec<[Expr; 2]>, sides: [&Side; 2], hint: &str, span: Span) -> Option<()> {
        let shapes = sides.map(Side::extents);
        let known = |[found, expected]: &[Expr; 2]| found.as_integer().zip(expected.as_integer());
        if let Some((first, second)) = pairs.iter().filter_map(known).find(|(first, second)| first != second)
            && !self.frame.unreachable
        {
            let hint = match first.min(second) {
                1 => "an extent of 1 does not stretch; take it away with a subscript, and put `newaxis` in its place",
                _ => hint,
            };
            return self.shapes_differ(sides, hint, span);
        }
        for check in check_extents(pairs, [&shapes[0], &shapes[1]], span) {
            self.bind(check);
        }
        Some(())
    }

    pub fn shapes_differ<T>(&mut self, sides: [&Side; 2], hint: &str, span: Span) -> Option<T> {
        let [first, second] = sides.map(|side| show_extents(&side.extents()));
        let message = format!("the shapes do not fit: {first} and {second}");
        let mut error = Diagnostic::error(Code::ShapeMismatch, span, message).hint(hint);
        for (side, shape) in sides.into_iter().zip([first, second]) {
            error = error.related(side.span, format!("shape {shape}"));
            let declared = side.array.map(|array| &self.program.data[array]).filter(|own| own.span.end <= span.start);
            if let Some(Data { name, span, .. }) =
                declared.filter(|own| error.related.iter().all(|(at, _)| *at != own.span))
            {
                error = error.related(*span, format!("`{name}` gets its shape here"));
            }
        }
        self.error(self.frame.with_call(error))
    }

    /// The dimensions of the two together. They are matched from the last.
    pub fn joint_dimensions(&mut self, sides: [&Side; 2], span: Span) -> Option<Vec<Dimension>> {
        let [first, second] = sides.map(|side| &side.dimensions);
        let mut joint = if first.len() < second.len() { second.clone() } else { first.clone() };
        let mut pairs = Vec::new();
        for (joint, (a, b)) in joint.iter_mut().rev().zip(first.iter().rev().zip(second.iter().rev())) {
            pairs.extend((!a.stretches && !b.stretches).then(|| [a.extent.clone(), b.extent.clone()]));
            *joint = if a.stretches || !b.stretches && b.extent.as_const().is_some() { b.clone() } else { a.clone() };
        }
        joint.iter_mut().for_each(|dimension| dimension.is_endless = false);
        let hint = "extents are matched from the last axis; to match `a` with the first, write `a[:, newaxis]`";
        self.require_equal(pairs, sides, hint, span).map(|()| joint)
    }

    /// The dimensions that all operands have together, and each as a view that fits them.
    pub fn broadcast(&mut self, operands: Vec<Given>, span: Span) -> Option<(Vec<Dimension>, Vec<View>)> {
        let (mut joint, mut views) = (Side { dimensions: Vec::new(), span, array: None }, Vec::new());
        for operand in operands {
            let at = operand.span;
            let view = self.as_view(operand)?;
            let side = Side::of(&view, at);
            let dimensions = self.joint_dimensions([&joint, &side], span)?;
            joint = Side { dimensions, ..if side.dimensions.len() > joint.dimensions.len() { side } else { joint } };
            views.push((view, at));
        }
        let fit = |(view, at): (View, Span)| {
            if view.is_repeated_in(&joint.dimensions) { self.hold_if_heavy(view, at) } else { view }
        };
        let views = views.into_iter().map(fit).collect();
        Some((joint.dimensions, views))
    }

    /// Applies `operation` to scalars as they are, and to arrays cell by cell.
    pub fn on_numbers(
        &mut self,
        operands: Vec<Given>,
        span: Span,
        operation: impl FnOnce(&mut Self, Vec<Number>) -> Option<Number>,
    ) -> Option<Value> {
        if operands.iter().any(|own| own.value.is_array() && self.is_cellwise(&own.value)) {
            return self.cellwise(operands, span, operation);
        }
        let numbers = operands.into_iter().map(|own| self.as_number(own)).collect::<Option<_>>()?;
        operation(self, numbers).map(Value::from)
    }

    /// `operation` gets one cell of each operand.
    pub fn cellwise(
        &mut self,
        mut operands: Vec<Given>,
        span: Span,
        operation: impl FnOnce(&mut Self, Vec<Number>) -> Option<Number>,
    ) -> Option<Value> {
        self.adapt_literals(&mut operands);
        let (dimensions, mut views) = self.broadcast(operands, span)?;
        let mut block = views.first_mut().map_or(Vec::new(), |first| std::mem::take(&mut first.block));
        views.iter_mut().for_each(|view| block.append(&mut view.block));
        let (more, cell) =
            self.capture(|checker| operation(checker, views.into_iter().map(|view| view.cell).collect()));
        block.extend(more);
        Some(self.finish_view(View::new(dimensions, block, cell?, Storage::Computed)))
    }

    /// `condition ? yes : no`, where each side comes with the statements that it needs.
    pub fn select(&mut self, mut condition: Given, arms: [(Block, Given); 2], span: Span) -> Option<Value> {
        let [(first, yes), (second, no)] = arms;
        let spans = [yes.span, no.span];
        let is_array = |given: &Given| given.value.is_array() && self.is_cellwise(&given.value);
        if ![&condition, &yes, &no].into_iter().any(is_array) {
            let test = self.scalar_as(condition, Element::Bool)?;
            let mut lower = |mut block: Block, arm: Given| {
                let (more, number) = self.capture(|checker| checker.as_number(arm));
                block.extend(more);
                Some((block, number?))
            };
            let arms = [lower(first, yes)?, lower(second, no)?];
            return self.choose_numbers(test, arms, spans).map(Value::from);
        }
        condition = self.settle_given(condition);
        self.frame.out.extend(first.into_iter().chain(second));
        let (at, mut arms) = (condition.span, [yes, no]);
        self.adapt_literals(&mut arms);
        let (dimensions, views) = self.broadcast([condition].into_iter().chain(arms).collect(), span)?;
        let [View { mut block, cell: test, .. }, yes, no] = views.try_into().ok()?;
        let (more, cell) = self.capture(|checker| {
            let test = checker.scalar_as(Value::from(test).at(at), Element::Bool)?;
            checker.choose_numbers(test, [(yes.block, yes.cell), (no.block, no.cell)], spans)
        });
        block.extend(more);
        Some(Value::View(View::new(dimensions, block, cell?, Storage::Computed)))
    }

    /// Only the chosen side is evaluated.
    pub fn choose_numbers(&mut self, test: Expr, arms: [(Block, Number); 2], spans: [Span; 2]) -> Option<Number> {
        let [(mut first, yes), (mut second, no)] = arms;
        let ty = complex::shared_type(yes.ty(), no.ty());
        let (yes, no) = (self.convert_number(yes, ty, spans[0])?, self.convert_number(no, ty, spans[1])?);
        let (Some(yes_im), Some(no_im)) = (yes.im, no.im) else {
            return Some(self.choose(test, (first, yes.re), (second, no.re)).into());
        };
        let zero = Expr::constant(ty.element, 0, test.span);
        let im = self.program.data.variable("t", zero, &mut self.frame.out);
        first.push(Stmt::assign(im, yes_im));
        second.push(Stmt::assign(im, no_im));
        let span = test.span;
        Some(Number::complex(self.choose(test, (first, yes.re), (second, no.re)), self.program.data.load(im, span)))
    }

    /// The implicit conversion of the cells of an array, which does not cut reals.
    pub fn convert_view(&mut self, view: View, ty: Type, span: Span) -> Option<View> {
        let (found, ty) = (view.ty(), ty.cell());
        if found.cell() == ty {
            return Some(view);
        }
        let is_whole = |part: &Expr| part.as_const().is_some() && part.clone().cast(ty.element).cast(part.ty) == *part;
        if found.rank > 0 && found.element.is_real() && ty.element.is_integer() && !view.cell.parts().all(is_whole) {
            let message = format!("the cells of this {found} would lose their fractions as {ty}");
            let hint = format!("use a real type, or write `{}(..)` to cut them", constants::cast_name(ty.element));
            return self.error(Diagnostic::error(Code::LostFraction, span, message).hint(hint));
        }
        let cell = self.convert_number(view.cell, ty, span)?;
        Some(View::new(view.dimensions, view.block, cell, Storage::Computed))
    }
}
