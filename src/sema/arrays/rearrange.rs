//! Views with the same cells in other places: transposes, other shapes, joined arrays and borders.

use super::cellwise::Side;
use super::*;

/// What an array has beyond its edges, as in SciPy's `ndimage`.
pub enum Border {
    Wrap,
    Nearest,
    Reflect,
    Padded(Given),
}

fn cells(extents: &[Expr], span: Span) -> Expr {
    extents.iter().fold(Expr::long(1, span), |cells, extent| cells * extent.clone())
}

/// From 0 to below `period`, which is positive.
fn modulo(value: Expr, period: &Expr) -> Expr {
    (value.binary(BinaryOp::Rem, period.clone()) + period.clone()).binary(BinaryOp::Rem, period.clone())
}

impl Checker<'_> {
    /// Axis `k` of the result is axis `order[k]` of `view`.
    pub fn permute(&mut self, view: View, order: &[usize], span: Span) -> View {
        let dimensions = order.iter().map(|&axis| view.dimensions[axis].clone()).collect();
        let mut subscripts: Vec<_> = order.iter().zip(self.positions(order.len(), span)).collect();
        subscripts.sort_by_key(|&(axis, _)| axis);
        self.remap(view, subscripts.into_iter().map(|(_, position)| position).collect(), dimensions)
    }

    pub fn cell_count(&mut self, extents: &[Expr], span: Span) -> Expr {
        self.as_extent(cells(extents, span))
    }

    /// The number of each cell in row-major order.
    pub fn numbered(&mut self, extents: Vec<Expr>, span: Span) -> View {
        let positions = self.positions(extents.len(), span).into_iter().zip(&extents);
        let number = positions.fold(Expr::long(0, span), |outer, (position, extent)| match outer.as_const() {
            Some(0) => position,
            _ => outer * extent.clone() + position,
        });
        View::new(extents.into_iter().map(Dimension::from).collect(), Vec::new(), number.into(), Storage::Computed)
    }

    /// One of the new extents may be `None`, for what the others leave.
    pub fn reshape(&mut self, view: View, wanted: Vec<Option<Expr>>, span: Span) -> Option<View> {
        let (old, given) = (view.extents(), wanted.iter().flatten().cloned().collect::<Vec<_>>());
        let total = self.cell_count(&old, span);
        let rest =
            (given.len() < wanted.len()).then(|| self.as_extent(total.clone() / cells(&given, span).at_least(1)));
        let new: Vec<_> = wanted.into_iter().map(|extent| extent.or(rest.clone())).collect::<Option<_>>()?;
        let dimensions: Vec<_> = new.iter().cloned().map(Dimension::from).collect();
        let sides = [&Side::of(&view, span), &Side { dimensions: dimensions.clone(), span, array: None }];
        let hint = "a new shape has as many cells as the old one";
        let pair = [total, self.cell_count(&new, span)];
        if pair[0].as_const().zip(pair[1].as_const()).is_some_and(|(a, b)| a != b) && !self.frame.unreachable {
            return self.shapes_differ(sides, hint, span);
        }
        self.require_equal(vec![pair], sides, hint, span)?;
        // A product that wraps must not pass for the right one.
        if new.len() > 1 {
            let as_real = |all: Expr, own: &Expr| all * own.clone().cast(Element::Double);
            let size = new.iter().fold(Expr::long(1, span).cast(Element::Double), as_real);
            let is_modest = size.clone().binary(BinaryOp::Lt, size.like(1 << 62));
            if is_modest.as_const().is_some() || new.iter().filter(|own| own.as_const().is_none()).count() > 1 {
                self.assert(is_modest, "this shape has too many cells", span);
            }
        }
        let first = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let kept = old[first..].iter().rev().zip(new[first..].iter().rev()).take_while(|(a, b)| a == b).count();
        let (old, new) = (&old[first..old.len() - kept], &new[first..new.len() - kept]);
        let changed = dimensions[first..first + new.len()].to_vec();
        let reshaped = self.replace_axes(view, (first, old.len()), changed, span, |checker, own| {
            let numbered = checker.numbered(new.to_vec(), span);
            let (mut rest, mut subscripts) = (checker.cell_at(numbered, own).re, Vec::new());
            for extent in old.iter().skip(1).rev().map(|extent| extent.clone().at_least(1)) {
                let whole = checker.bind(rest);
                rest = checker.bind(whole.clone() / extent.clone());
                subscripts.insert(0, checker.bind(whole - rest.clone() * extent));
            }
            old.first().map(|_| rest).into_iter().chain(subscripts).collect()
        });
        let storage = reshaped.storage.max(if new.len() > 1 { Storage::Indirect } else { Storage::Strided });
        Some(View { dimensions, storage, ..reshaped })
    }

    pub fn concatenate(&mut self, parts: Vec<View>, axis: usize, span: Span) -> Option<View> {
        let (first, mut extents) = (Side::of(parts.first()?, span), parts[0].extents());
        for part in &parts[1..] {
            let (sides, hint) = ([&first, &Side::of(part, span)], "arrays that are joined differ only along that axis");
            if part.rank() != extents.len() {
                return self.shapes_differ(sides, hint, span);
            }
            let pairs = extents.iter().zip(part.extents()).enumerate().filter(|&(own, _)| own != axis);
            self.require_equal(pairs.map(|(_, (a, b))| [a.clone(), b]).collect(), sides, hint, span)?;
            extents[axis] =
                self.as_extent(slice::simplified(extents[axis].clone() + part.dimensions[axis].extent.clone()));
        }
        let ty = parts.iter().map(|part| part.cell.ty()).reduce(complex::shared_type)?;
        let (joined, mut start) = (self.new_view(TEMPORARY, ty, extents, None, span), Expr::long(0, span));
        for part in parts {
            let (part, offset) = (self.convert_view(part, ty, span)?, start.clone());
            let own = vec![part.dimensions[axis].clone()];
            start = self.settle(slice::simplified(start + own[0].extent.clone()));
            let target =
                self.replace_axes(joined.clone(), (axis, 1), own, span, |_, own| vec![offset + own[0].clone()]);
            let extents = part.extents();
            let body = [part.block, self.stores(&target, part.cell, span)].concat();
            self.each_position("concatenate", extents, body, span);
        }
        Some(joined)
    }

    pub fn bordered(&mut self, view: View, border: Border, span: Span) -> Option<View> {
        let view = self.hold_if_heavy(view, span);
        let (extents, zero) = (view.extents(), Expr::long(0, span));
        let dimensions = extents.iter().map(|extent| Dimension { is_endless: true, ..extent.clone().into() }).collect();
        let positions = self.positions(extents.len(), span);
        let is_inside = |at: &Expr, extent: &Expr| {
            at.clone().binary(BinaryOp::Ge, zero.clone()).and(at.clone().binary(BinaryOp::Lt, extent.clone()))
        };
        if let Border::Padded(fill) = border {
            let (at, mut both) = (fill.span, [Value::View(view.clone()).at(span), Given { is_bare: true, ..fill }]);
            self.adapt_literals(&mut both);
            let [_, fill] = both;
            let fill = self.as_number(fill).map(|fill| self.settle_number(fill))?;
            let test = positions.iter().zip(&extents).map(|(at, extent)| is_inside(at, extent)).reduce(Expr::and)?;
            let inside = self.remap(view, positions.into_iter().map(Expr::guarded).collect(), Vec::new());
            let arms = [(inside.block, inside.cell), (Vec::new(), fill)];
            let (block, cell) = self.capture(|checker| checker.choose_numbers(test, arms, [span, at]));
            return Some(View::new(dimensions, block, cell?, Storage::Computed));
        }
        let mut subscripts = Vec::new();
        for (at, extent) in positions.into_iter().zip(&extents) {
            self.assert(extent.clone().binary(BinaryOp::Gt, zero.clone()), "an empty array has no border", span);
            subscripts.push(match border {
                Border::Wrap => is_inside(&at, extent).select(at.clone(), modulo(at, &extent.clone().at_least(1))),
                Border::Reflect => {
                    let folded = modulo(at.clone(), &(extent.clone().at_least(1) * 2));
                    is_inside(&at, extent).select(at, folded.clone().min(extent.clone() * 2 - 1 - folded))
                }
                _ => at.min(extent.clone() - 1).at_least(0),
            });
        }
        let view = self.remap(view, subscripts, dimensions);
        Some(View { storage: view.storage.max(Storage::Indirect), ..view })
    }
}
