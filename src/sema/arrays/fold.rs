//! Reductions along axes, and the products that are made of them.

use super::cellwise::Side;
use super::*;
use crate::syntax::ast::Operator;

/// A reduction inside a pattern is written out if it has so few terms, of so few nodes together.
const MOST_UNROLLED: i64 = 27;
const LARGEST_UNROLLED: usize = 3000;

#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    Sum,
    Product,
    Min,
    Max,
    Any,
    All,
}

impl Checker<'_> {
    /// Integers are summed as `Long`, as in NumPy.
    pub fn summand(view: View) -> View {
        match view.cell.re.ty {
            Element::UInt64 | Element::Long => view,
            element if element.is_integer() => view.with_cell(|cell| cell.map(|part| part.cast(Element::Long))),
            _ => view,
        }
    }

    /// `axes` are in ascending order.
    pub fn reduce_axes(&mut self, fold: Fold, view: View, axes: &[usize], span: Span) -> Option<Value> {
        let ty = view.ty();
        if ty.element == Element::String || ty.is_complex && matches!(fold, Fold::Min | Fold::Max) {
            return self.error(Diagnostic::error(Code::BadOperand, span, format!("this does not work on {ty}")));
        }
        let cast = |view: View, element| view.with_cell(|cell| cell.map(|part| part.cast(element)));
        let truth = |view: View| {
            let is_set = |part: &Expr| part.clone().cast(Element::Bool);
            view.with_cell(|Number { re, im }| {
                im.iter().fold(is_set(&re), |real, im| real.binary(BinaryOp::Or, is_set(im))).into()
            })
        };
        let folded = match fold {
            // So few narrow terms cannot overflow an `Int`, which takes half the lanes.
            Fold::Sum if ty.element.size() < 4 && self.unrolled_terms(&view, axes).is_some() => {
                Self::summand(self.fold(BinaryOp::Add, cast(view, Element::Int), axes, "sum", span)?)
            }
            Fold::Sum => self.fold(BinaryOp::Add, Self::summand(view), axes, "sum", span)?,
            Fold::Product => self.fold(BinaryOp::Mul, Self::summand(view), axes, "prod", span)?,
            Fold::Any => self.fold(BinaryOp::Or, truth(view), axes, "any", span)?,
            Fold::All => self.fold(BinaryOp::And, truth(view), axes, "all", span)?,
            Fold::Min | Fold::Max => {
                for extent in axes.iter().map(|&axis| view.dimensions[axis].extent.clone()) {
                    let has_cells = extent.binary(BinaryOp::Gt, Expr::long(0, span));
                    self.assert(has_cells, "an empty array has no least or greatest value", span);
                }
                self.fold(if fold == Fold::Min { BinaryOp::Min } else { BinaryOp::Max }, view, axes, "extremum", span)?
            }
        };
        Some(self.finish_view(folded))
    }

    fn unrolled_terms(&self, view: &View, axes: &[usize]) -> Option<i64> {
        let mut extents = axes.iter().map(|&axis| view.dimensions[axis].extent.as_integer());
        let terms = extents.try_fold(1, |terms: i64, extent| terms.checked_mul(extent?))?;
        let is_nested = axes.len() < view.rank() || self.frame.open_cells > 0 || self.frame.kind().iterates();
        let is_small = (1..=MOST_UNROLLED).contains(&terms) && terms as usize * view.size() <= LARGEST_UNROLLED;
        (is_nested && is_small && !view.block.iter().any(|stmt| stmt.any(&Stmt::repeats))).then_some(terms)
    }

    fn fold_step(&mut self, op: BinaryOp, total: Number, term: Number, span: Span) -> Option<Number> {
        match total.im {
            Some(_) => self.apply_numbers(op, total, term, span),
            None => Some(total.re.binary(op, term.re).into()),
        }
    }

    fn fold(&mut self, op: BinaryOp, view: View, axes: &[usize], name: &str, span: Span) -> Option<View> {
        if axes.is_empty() {
            return Some(view);
        }
        let kept = (0..view.rank()).filter(|axis| !axes.contains(axis));
        let dimensions: Vec<_> =
            kept.map(|axis| Dimension { is_endless: false, ..view.dimensions[axis].clone() }).collect();
        let (outer, extents) = (self.positions(dimensions.len(), span), view.extents());
        let subscripts = |inner: Vec<Expr>| {
            let mut all = outer.clone();
            axes.iter().zip(inner).for_each(|(&axis, subscript)| all.insert(axis, subscript));
            all
        };
        let (block, total) = self.capture(|checker| {
            if let Some(terms) = checker.unrolled_terms(&view, axes) {
                let mut total = None;
                for mut rest in 0..terms {
                    let mut inner = Vec::new();
                    for extent in axes.iter().rev().filter_map(|&axis| extents[axis].as_integer()) {
                        inner.insert(0, Expr::long(rest % extent, span));
                        rest /= extent;
                    }
                    let copy = checker.renewed(&view, span)?;
                    let term = checker.cell_at(copy, subscripts(inner));
                    total = Some(match total {
                        Some(total) => checker.fold_step(op, total, term, span)?,
                        None => term,
                    });
                }
                return total;
            }
            let (ty, indices) = (view.ty(), checker.new_indices(axes.len(), span));
            let mut start = Number::zero(ty, span);
            if op != BinaryOp::Add {
                start.re = Expr::constant(ty.element, value::neutral(op, ty.element), span);
            }
            let total = checker.new_variable(name, start);
            let (body, step) = checker.capture(|checker| {
                let loads = indices.iter().map(|&index| checker.program.data.load(index, span)).collect();
                let term = checker.cell_at(view, subscripts(loads));
                let next = checker.fold_step(op, total.cell.clone(), term, span)?;
                checker.update(&total, next, op != BinaryOp::Add, span);
                Some(())
            });
            let axis = |(&index, &axis): (&DataId, &usize)| Axis {
                index,
                start: Expr::long(0, span),
                end: extents[axis].clone(),
            };
            let axes = indices.iter().zip(axes).map(axis).collect();
            checker.frame.out.push(checker.pattern(FunctionKind::Reduce, name, axes, body, span));
            step.map(|()| total.cell)
        });
        Some(View::new(dimensions, block, total?, Storage::Computed))
    }

    /// A scalar variable, as a view without axes.
    pub fn new_variable(&mut self, name: &str, start: Number) -> View {
        let cell = start.map(|part| self.program.data.bind(name, part, &mut self.frame.out));
        View::new(Vec::new(), Vec::new(), cell, Storage::Strided)
    }

    /// `parts_mix` says whether one part of `value` may read the other part of the variable.
    pub fn update(&mut self, variable: &View, value: Number, parts_mix: bool, span: Span) {
        let each = |(place, part): (&Place, &Expr)| Stmt::assign(place.clone(), part.clone());
        let stores = match parts_mix {
            true => self.stores(variable, value, span),
            false => variable.places().into_iter().zip(value.parts()).map(each).collect(),
        };
        self.frame.out.extend(stores);
    }

    /// `left @ right`
    pub fn matrix_product(&mut self, operands: [Given; 2], span: Span) -> Option<Value> {
        let spans = operands.each_ref().map(|operand| operand.span);
        let [left, right] = operands.map(|operand| self.as_array_view(operand));
        let (mut left, mut right) = (left?, right?);
        let sides = [&Side::of(&left, spans[0]), &Side::of(&right, spans[1])];
        let (has_rows, has_columns) = (left.rank() > 1, right.rank() > 1);
        let [inner, other] = [left.rank() - 1, right.rank().saturating_sub(2)];
        let batches = left.dimensions.iter().rev().skip(2).zip(right.dimensions.iter().rev().skip(2));
        let shared = batches
            .filter(|(a, b)| !a.stretches && !b.stretches)
            .chain([(&left.dimensions[inner], &right.dimensions[other])]);
        let pairs = shared.map(|(a, b)| [a.extent.clone(), b.extent.clone()]).collect();
        let hint = "the last extent on the left of `@` must be the number of rows on its right";
        self.require_equal(pairs, sides, hint, span)?;

        // Both get the axes of the result, and then the one that is summed over.
        let summed = Dimension::from(left.dimensions[inner].extent.clone());
        (left.dimensions[inner], right.dimensions[other]) = (summed.clone(), summed);
        if has_columns {
            let last = right.rank() - 1;
            right = self.permute(right, &(0..other).chain([last, other]).collect::<Vec<_>>(), span);
        }
        if has_rows && has_columns {
            left = self.replace_axes(left, (inner, 0), vec![Dimension::new_axis(span)], span, |_, _| Vec::new());
            right = self.replace_axes(right, (other, 0), vec![Dimension::new_axis(span)], span, |_, _| Vec::new());
        }
        let factors = [Value::View(left).at(spans[0]), Value::View(right).at(spans[1])];
        let terms = self.operate(Operator::Mul, factors, span)?;
        let terms = self.as_view(terms.at(span))?;
        let last = terms.rank() - 1;
        let product = self.fold(BinaryOp::Add, terms, &[last], "@", span)?;
        Some(self.finish_view(product))
    }
}
