//! Subscripts: integers, slices, `newaxis`, arrays of indices and masks.

use super::cellwise::Side;
use super::slice::{negative_literal, simplified};
use super::*;
use crate::diagnostic::count;
use crate::sema::scope::{Binding, Protection, Variable};
use crate::syntax::ast::ExprKind as Syntax;

/// What a variable with its subscripts names.
pub enum Reference {
    Place(Place),
    /// It may have no axes.
    View(View),
    /// A member of a tuple.
    Other(Value),
}

/// A subscript, and whether it follows a comma.
type Index<'a> = (&'a ast::Expr, bool);

/// How far the subscripts of a view have got.
struct Cursor {
    /// The next axis. A slice steps over one, and a new bracket starts again.
    axis: usize,
    /// The operand of a pattern, while the subscripts still count its own dimensions.
    operand: Option<usize>,
    has_gathered: bool,
}

impl<'a> Checker<'a> {
    pub fn reference(&mut self, expr: &'a ast::Expr) -> Option<Reference> {
        let (base, subscripts) = expr.split_brackets();
        let value = match expr.root_name().and_then(|name| self.find(name, base.span)) {
            Some((Binding::Variable(variable), _)) => return self.subscript_array(expr, &variable, subscripts),
            Some((Binding::View { view, operand, .. }, _)) => {
                self.frame.mentioned.extend(view.base());
                let view = self.renewed(&view, base.span)?;
                return self.subscript_view(expr, view, operand, &subscripts, (0, None));
            }
            _ => self.value(base, None)?,
        };
        self.subscript_value(expr, value, &subscripts, 0)
    }

    fn subscript_value(
        &mut self,
        expr: &'a ast::Expr,
        value: Value,
        subscripts: &[Index<'a>],
        done: usize,
    ) -> Option<Reference> {
        match value {
            _ if done == subscripts.len() => Some(Reference::Other(value)),
            Value::Array { place, .. } if done == 0 => {
                let rank = self.type_of(&place).rank;
                self.subscript_array(expr, &Variable::new(place, Protection::Constant, rank), subscripts.to_vec())
            }
            Value::Array { .. } | Value::View(_) => {
                let view = self.as_view(value.at(expr.span))?;
                self.subscript_view(expr, view, None, subscripts, (done, None))
            }
            Value::Tuple(mut members) => {
                let (subscript, length) = (subscripts[done].0, members.len() as i64);
                let position = self.integer(subscript, "a subscript")?.as_integer();
                let position = position.map(|at| if negative_literal(subscript).is_some() { length + at } else { at });
                let Some(position) = position.filter(|at| (0..length).contains(at)) else {
                    let message = format!("this needs a constant from 0 to {}", length - 1);
                    return self.error(Diagnostic::error(Code::NotConstant, subscript.span, message));
                };
                self.subscript_value(expr, members.swap_remove(position as usize), subscripts, done + 1)
            }
            other => self.too_many_subscripts(expr, &self.describe(&other), done, 0),
        }
    }

    fn is_new_axis(&mut self, subscript: &ast::Expr) -> bool {
        subscript.is_name("newaxis") && self.find("newaxis", subscript.span).is_none()
    }

    /// Stays a place for as long as the subscripts are integers.
    fn subscript_array(
        &mut self,
        expr: &'a ast::Expr,
        array: &Variable,
        mut subscripts: Vec<Index<'a>>,
    ) -> Option<Reference> {
        self.frame.mentioned.insert(array.place.data);
        if self.is_running_value(array) {
            return self.running_value(expr, array.place.clone()).map(Reference::Place);
        }
        let ty = self.type_of(&array.place);
        if ty.rank < array.declared_rank && subscripts.len() <= array.declared_rank {
            // The call that gave it too low a rank has been warned about.
            subscripts.truncate(ty.rank);
        }
        let (mut place, mut intact) = (array.place.clone(), true);
        let indices: Vec<_> = subscripts.iter().map(|&(subscript, _)| subscript).collect();
        for (dimension, &subscript) in indices.iter().enumerate() {
            let (before, span) = (self.frame.out.len(), subscript.span);
            let is_integer = !self.is_new_axis(subscript) && !matches!(subscript.kind, Syntax::Range(_));
            if is_integer && dimension == ty.rank {
                return self.too_many_subscripts(expr, &ty.to_string(), dimension, ty.rank);
            }
            let shaping = is_integer.then(|| self.shaping_subscript(array.operand, &indices[..=dimension])).flatten();
            let value = if is_integer && shaping.is_none() { self.value(subscript, None) } else { None };
            if !is_integer || value.as_ref().is_some_and(|value| self.is_cellwise(value)) {
                self.evaluate_before(before, &mut place.subscripts);
                place.subscripts = place.subscripts.into_iter().map(|index| self.settle(index)).collect();
                let view = intact.then(|| self.view_of(place, false, expr.span))?;
                return self.subscript_view(expr, view, array.operand, &subscripts, (dimension, value));
            }
            let index = shaping.or_else(|| {
                let index = self.as_scalar(value?, span)?;
                let extent = self.extents_of(&place, span).into_iter().next()?;
                self.checked_index(index, subscript, extent)
            });
            self.evaluate_before(before, &mut place.subscripts);
            intact &= index.is_some();
            place.subscripts.extend(index);
        }
        intact.then_some(Reference::Place(place))
    }

    fn checked_index(&mut self, index: Expr, source: &ast::Expr, extent: Expr) -> Option<Expr> {
        let index = self.as_integer(index, "a subscript", source.span)?;
        let index = match negative_literal(source) {
            Some(distance) if extent.as_integer().is_none_or(|known| known >= distance) && !self.is_tolerant() => {
                simplified(extent.clone() - distance)
            }
            _ => index,
        };
        Some(index.check(Check::Index, extent, Element::Long, source.span))
    }

    /// The first subscript that is left may already have its `value`.
    fn subscript_view(
        &mut self,
        expr: &'a ast::Expr,
        mut view: View,
        operand: Option<usize>,
        subscripts: &[Index<'a>],
        (done, mut value): (usize, Option<Value>),
    ) -> Option<Reference> {
        let (ty, mut cursor) = (view.ty(), Cursor { axis: 0, operand, has_gathered: false });
        let indices: Vec<_> = subscripts.iter().map(|&(subscript, _)| subscript).collect();
        for (position, &(subscript, follows_comma)) in subscripts.iter().enumerate().skip(done) {
            let span = subscript.span;
            if !follows_comma {
                cursor = Cursor { axis: 0, operand: cursor.operand.filter(|_| cursor.axis == 0), has_gathered: false };
            }
            let (axis, is_new_axis) = (cursor.axis, self.is_new_axis(subscript));
            if axis == view.rank() && !is_new_axis {
                return self.too_many_subscripts(expr, &ty.to_string(), position, ty.rank);
            }
            view = if is_new_axis {
                (cursor.axis, cursor.operand) = (axis + 1, None);
                self.replace_axes(view, (axis, 0), vec![Dimension::new_axis(span)], span, |_, _| Vec::new())
            } else if let Syntax::Range(parts) = &subscript.kind {
                cursor.axis += 1;
                self.slice(view, axis, parts, span)?
            } else if let Some(index) = self.shaping_subscript(cursor.operand, &indices[..=position]) {
                self.replace_axes(view, (axis, 1), Vec::new(), span, |_, _| vec![index])
            } else {
                let index = value.take().or_else(|| self.value(subscript, None))?;
                self.pick(view, index, subscript, &mut cursor)?
            };
            self.limit_rank(view.rank(), span)?;
        }
        Some(Reference::View(view))
    }

    pub fn limit_rank(&mut self, rank: usize, span: Span) -> Option<()> {
        let message = format!("an array has at most {} dimensions", limits::RANK);
        if rank > limits::RANK { self.error(Diagnostic::error(Code::Limit, span, message)) } else { Some(()) }
    }

    /// Applies a subscript that is a value.
    fn pick(&mut self, view: View, index: Value, source: &ast::Expr, cursor: &mut Cursor) -> Option<View> {
        let (axis, span) = (cursor.axis, source.span);
        if !index.is_array() {
            let (index, dimension) = (self.as_scalar(index, span)?, &view.dimensions[axis]);
            let index = match dimension.is_endless {
                true => simplified(self.as_integer(index, "a subscript", span)?),
                false => self.checked_index(index, source, dimension.extent.clone())?,
            };
            let index = self.settle(index);
            return Some(self.replace_axes(view, (axis, 1), Vec::new(), span, |_, _| vec![index]));
        }
        if std::mem::replace(&mut cursor.has_gathered, true) {
            let error = Diagnostic::error(Code::TypeMismatch, span, "only one subscript in a bracket can be an array");
            return self.error(error.hint("to pick cell by cell, write `[for k in 0:#i => a[i[k], j[k]]]`"));
        }
        let (index, rank) = (self.as_view(index.at(span))?, view.rank());
        let covered = if index.cell.re.ty == Element::Bool { index.rank() } else { 1 };
        let picked = match index.cell.re.ty {
            Element::Bool => self.filter(view, axis, index, span)?,
            _ => self.gather(view, axis, index, span)?,
        };
        (cursor.axis, cursor.operand) = (axis + picked.rank() + covered - rank, None);
        Some(picked)
    }

    fn gather(&mut self, view: View, axis: usize, mut indices: View, span: Span) -> Option<View> {
        if !indices.cell.re.ty.is_integer() {
            let error = Diagnostic::error(Code::TypeMismatch, span, "an array of subscripts holds integers or `Bool`");
            return self.error(error.label(format!("this is {}", indices.ty())).hint("`Cast2Int` converts it"));
        }
        // The result may be stored to, which must not change the subscripts.
        if view.base().is_some_and(|base| self.may_read(&indices, base)) || view.rank() > 1 && indices.is_heavy() {
            indices = self.hold(indices, span);
        }
        let view = if view.storage == Storage::Computed { self.hold_if_heavy(view, span) } else { view };
        let dimensions = indices.extents().into_iter().map(Dimension::from);
        let dimension = view.dimensions[axis].clone();
        Some(self.replace_axes(view, (axis, 1), dimensions.collect(), span, |checker, own| {
            let index = checker.cell_at(indices, own).re;
            let index = match dimension.is_endless {
                true => index.cast(Element::Long),
                false => index.check(Check::Index, dimension.extent, Element::Long, span),
            };
            vec![checker.program.data.bind("index", index, &mut checker.frame.out)]
        }))
    }

    /// Emits what the cell of `view` at `subscripts` needs, and gives it.
    pub fn cell_at(&mut self, view: View, subscripts: Vec<Expr>) -> Number {
        let View { block, cell, .. } = self.remap(view, subscripts, Vec::new());
        self.frame.out.extend(block);
        cell
    }

    /// The cells or rows where `mask` holds, which covers as many axes as it has.
    fn filter(&mut self, view: View, axis: usize, mask: View, span: Span) -> Option<View> {
        let (rank, extents) = (mask.rank(), mask.extents());
        let (whole, masking) = (Side::of(&view, span), Side::of(&mask, span));
        let hint = "a mask has the shape of the axes that it picks from";
        let Some(covered) = view.dimensions.get(axis..axis + rank) else {
            return self.shapes_differ([&whole, &masking], hint, span);
        };
        let pairs = covered.iter().zip(&extents).map(|(own, extent)| [own.extent.clone(), extent.clone()]).collect();
        self.require_equal(pairs, [&whole, &masking], hint, span)?;
        let mask = self.hold_if_heavy(mask, span);
        let (copy, trailing) = (self.renewed(&mask, span)?, vec![Dimension::new_axis(span); view.rank() - axis - rank]);
        let aligned = self.replace_axes(copy, (rank, 0), trailing, span, |_, _| Vec::new());
        let masked = (axis == 0).then_some(Box::new([self.renewed(&view, span)?, aligned]));

        let (ty, cells) = (Type::scalar(Element::Long), extents.iter().cloned().reduce(|all, own| all * own)?);
        let list = self.new_view(TEMPORARY, ty, vec![cells, Expr::long(rank as i64, span)], None, span).base()?;
        let found = self.program.data.variable("count", Expr::long(0, span), &mut self.frame.out);
        let total = self.program.data.load(found, span);
        let entry = |row: &Expr, column: usize| Place::from(list).at([row.clone(), Expr::long(column as i64, span)]);
        let positions = self.positions(rank, span).into_iter().enumerate();
        let mut note: Block =
            positions.map(|(column, at)| Stmt::assign(entry(&total.clone().guarded(), column), at)).collect();
        note.push(Stmt::assign(found, total.clone() + 1));
        self.each_position(
            "mask",
            extents,
            [mask.block, vec![Stmt::branch(mask.cell.re, note, Vec::new())]].concat(),
            span,
        );
        let total = self.bind(total);
        let dimensions = vec![self.as_extent(total).into()];
        let picked = self.replace_axes(view, (axis, rank), dimensions, span, |checker, own| {
            let Checker { program: Program { data, .. }, frame, .. } = checker;
            (0..rank)
                .map(|column| data.bind("index", data.load(entry(&own[0], column), span), &mut frame.out))
                .collect()
        });
        Some(View { masked, ..picked })
    }

    /// The subscript at `position` is one more than the `rank` of the array allows.
    fn too_many_subscripts<T>(&mut self, expr: &ast::Expr, ty: &str, position: usize, rank: usize) -> Option<T> {
        let (base, subscripts) = expr.split_subscripts();
        if subscripts[position].is_name("None") {
            self.lookup("None", subscripts[position].span)?;
        }
        let message = match rank {
            0 => "only an array can be subscripted".to_owned(),
            _ => format!("{} on an array of {}", count(subscripts.len(), "subscript"), count(rank, "dimension")),
        };
        let error =
            Diagnostic::error(Code::TooManySubscripts, subscripts[position].span, message).label("one too many");
        self.error(error.related(base.span, format!("this is {ty}")))
    }
}
