//! The functions that only the library may call. They do what the language cannot say: work on any number of axes,
//! and ask about types and the target.

use super::arrays::{Border, Fold};
use super::*;
use crate::diagnostic::count;

/// `Float` stays, and all else becomes `Double`.
fn inexact(element: Element) -> Element {
    if element == Element::Float { element } else { Element::Double }
}

impl Checker<'_> {
    pub fn intrinsic(&mut self, name: &str, given: Vec<Given>, span: Span) -> Option<Value> {
        let types: Vec<_> = given.iter().map(|own| self.type_of_value(&own.value)).collect();
        let int = |value: usize| Value::Scalar(Expr::constant(Element::Int, value as u64, span));
        let truth = |value: bool| Value::Scalar(Expr::boolean(value, span));
        if name == "_is_on_gpu" {
            return Some(Value::Scalar(Expr { kind: ExprKind::IsOnGpu, ty: Element::Bool, span }));
        }
        let mut rest = given.into_iter();
        let first = rest.next()?;
        let view = match name {
            "_reduce" | "_accumulate" => {
                let Value::Function(function) = first.value else { return None };
                return self.combine_all(function, [rest.next()?, rest.next()?], name == "_accumulate", span);
            }
            "_full" => {
                let (extents, fill) = (self.new_extents(first)?, self.as_number(rest.next()?)?);
                let dimensions = extents.into_iter().map(Dimension::from).collect();
                View::new(dimensions, Vec::new(), self.settle_number(fill), Storage::Computed)
            }
            "_positions" => {
                let extents = self.new_extents(first)?;
                self.numbered(extents, span)
            }
            "_joined" => {
                let Value::Tuple(members) = first.value else {
                    return self.mismatch(
                        first.span,
                        "arrays in parentheses, as in `(a, b)`",
                        &self.describe(&first.value),
                    );
                };
                let parts: Vec<_> =
                    members.into_iter().map(|own| self.as_array_view(own.at(span))).collect::<Option<_>>()?;
                let axis = self.axis(rest.next()?, parts.first().map_or(0, View::rank))?;
                self.concatenate(parts, axis, span)?
            }
            _ => {
                let view = self.as_view(first)?;
                let (ty, other) = (view.ty(), types.get(1).copied().flatten());
                match name {
                    "_rank" => return Some(int(ty.rank)),
                    "_axes" => return Some(Value::Tuple((0..ty.rank).map(int).collect())),
                    "_shape" => return Some(Value::Tuple(view.extents().into_iter().map(Value::Scalar).collect())),
                    "_is_real" => return Some(truth(ty.element.is_real())),
                    "_is_complex" => return Some(truth(ty.is_complex)),
                    "_zero" => return Some(Number::zero(ty, span).into()),
                    "_like" => self.convert_view(view, Type { element: inexact(other?.element), ..ty }, span)?,
                    "_widened" => {
                        let inexact = [ty, other?].map(|own| Type { element: inexact(own.element), ..own });
                        self.convert_view(view, complex::shared_type(inexact[0], inexact[1]), span)?
                    }
                    _ => return self.view_intrinsic(name, view, rest.collect(), span),
                }
            }
        };
        Some(self.finish_view(view))
    }

    fn view_intrinsic(&mut self, name: &str, view: View, rest: Vec<Given>, span: Span) -> Option<Value> {
        let (rank, mut rest) = (view.rank(), rest.into_iter());
        let folds = [
            ("_sum", Fold::Sum),
            ("_prod", Fold::Product),
            ("_min", Fold::Min),
            ("_max", Fold::Max),
            ("_any", Fold::Any),
            ("_all", Fold::All),
        ];
        if let Some((_, fold)) = folds.into_iter().find(|(own, _)| *own == name) {
            let mut axes = self.axes(rest.next()?, rank)?;
            axes.sort_unstable();
            return self.reduce_axes(fold, view, &axes, span);
        }
        let view = match name {
            "_count" => {
                let extents: Vec<_> = self
                    .axes(rest.next()?, rank)?
                    .into_iter()
                    .map(|axis| view.dimensions[axis].extent.clone())
                    .collect();
                return Some(Value::Scalar(self.cell_count(&extents, span)));
            }
            "_held" => self.hold_if_heavy(view, span),
            "_filled" => {
                let fill = self.as_number(rest.next()?)?;
                View::new(
                    view.extents().into_iter().map(Dimension::from).collect(),
                    Vec::new(),
                    self.settle_number(fill),
                    Storage::Computed,
                )
            }
            "_summand" => Self::summand(view),
            "_pair" => {
                let im = self.scalar_as(rest.next()?, view.cell.re.ty)?;
                view.with_cell(|cell| Number::complex(cell.re, im))
            }
            "_real" => View { cell: view.cell.re.into(), is_fresh: false, ..view },
            "_imag" => View { cell: view.cell.im?.into(), is_fresh: false, ..view },
            "_transposed" => self.permute(view, &(0..rank).rev().collect::<Vec<_>>(), span),
            "_permuted" => {
                let order = self.axes(rest.next()?, rank)?;
                if order.len() != rank {
                    return self.mismatch(
                        span,
                        format!("an order of all {rank} axes"),
                        &format!("one of {}", order.len()),
                    );
                }
                self.permute(view, &order, span)
            }
            "_moved" => {
                let (from, to) = (self.axis(rest.next()?, rank)?, self.axis(rest.next()?, rank)?);
                let mut order: Vec<_> = (0..rank).filter(|&axis| axis != from).collect();
                order.insert(to, from);
                self.permute(view, &order, span)
            }
            "_expanded" => {
                let given = rest.next()?;
                let rank = rank + given.value.clone().into_members().len();
                self.limit_rank(rank, span)?;
                let mut axes = self.axes(given, rank)?;
                axes.sort_unstable();
                let add = |view, axis| {
                    self.replace_axes(view, (axis, 0), vec![Dimension::new_axis(span)], span, |_, _| Vec::new())
                };
                axes.into_iter().fold(view, add)
            }
            "_reshaped" => {
                let mut sizes = self.sizes_in(rest.next()?)?;
                let open = sizes.iter().position(|size| size.as_integer() == Some(-1));
                let extent = |(at, size): (usize, Expr)| {
                    if Some(at) == open { Some(None) } else { self.checked_extent(size).map(Some) }
                };
                let extents = sizes.drain(..).enumerate().map(extent).collect::<Option<_>>()?;
                self.reshape(view, extents, span)?
            }
            "_wrap" => self.bordered(view, Border::Wrap, span)?,
            "_nearest" => self.bordered(view, Border::Nearest, span)?,
            "_reflect" => self.bordered(view, Border::Reflect, span)?,
            "_padded" => self.bordered(view, Border::Padded(rest.next()?), span)?,
            _ => unreachable!("the library calls `{name}`, which does not exist"),
        };
        Some(self.finish_view(view))
    }

    /// The integers of a shape: one, a list of them, or an array whose length is known.
    fn sizes_in(&mut self, Given { value, span, .. }: Given) -> Option<Vec<Expr>> {
        let members = match value {
            _ if !value.is_array() => value.into_members(),
            _ => {
                let view = self.as_view(value.at(span))?;
                let Some(length) = view.dimensions[0].extent.as_integer().filter(|_| view.rank() == 1) else {
                    return self.mismatch(span, "a list of extents, such as `[n, m]`", &view.ty().to_string());
                };
                self.limit_rank(length as usize, span)?;
                let cell =
                    |at| self.renewed(&view, span).map(|copy| self.cell_at(copy, vec![Expr::long(at, span)]).into());
                (0..length).map(cell).collect::<Option<_>>()?
            }
        };
        self.limit_rank(members.len(), span)?;
        members.into_iter().map(|member| self.as_scalar(member, span)).collect()
    }

    fn new_extents(&mut self, shape: Given) -> Option<Vec<Expr>> {
        self.sizes_in(shape)?.into_iter().map(|size| self.checked_extent(size)).collect()
    }

    fn axis(&mut self, Given { value, span, .. }: Given, rank: usize) -> Option<usize> {
        let Some(axis) = value.as_number().and_then(|number| number.re.as_integer()) else {
            let error =
                Diagnostic::error(Code::NotConstant, span, "an axis is one integer that is known at compile time");
            return self.error(error.hint("write it as a literal or a `const`"));
        };
        let counted =
            usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok().filter(|&axis| axis < rank);
        counted.or_else(|| {
            let message = format!("there is no axis {axis} in an array of {}", count(rank, "dimension"));
            self.error(
                Diagnostic::error(Code::RankMismatch, span, message).hint("axes count from 0, or from -1 for the last"),
            )
        })
    }

    fn axes(&mut self, Given { value, span, .. }: Given, rank: usize) -> Option<Vec<usize>> {
        let axes: Vec<_> =
            value.into_members().into_iter().map(|own| self.axis(own.at(span), rank)).collect::<Option<_>>()?;
        match (1..axes.len()).any(|at| axes[..at].contains(&axes[at])) {
            true => self.error(Diagnostic::error(Code::RankMismatch, span, "an axis is named twice")),
            false => Some(axes),
        }
    }
}
