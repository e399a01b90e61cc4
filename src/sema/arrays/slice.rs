//! Ranges: `a:b:step` in a subscript, a loop or a comprehension.

use super::*;

/// `count` values from `start` on. All three are settled `Long`s.
#[derive(Clone)]
pub struct Progression {
    pub start: Expr,
    pub step: Expr,
    pub count: Expr,
}

impl Progression {
    pub fn at(&self, position: Expr) -> Expr {
        self.start.clone() + position * self.step.clone()
    }
}

/// The `k` of `-k`, where `k` is a positive literal.
pub fn negative_literal(expr: &ast::Expr) -> Option<i64> {
    let ast::ExprKind::Prefix(ast::Prefix::Minus, operand) = &expr.kind else { return None };
    match operand.kind {
        ast::ExprKind::Integer(Element::Int | Element::Long, digits @ 1..) => Some(digits as i64),
        _ => None,
    }
}

/// The same sum as a `Long` in a standard form, so that equal ones can be told.
pub fn simplified(long: Expr) -> Expr {
    Linear::of(&long).to_long(long.span)
}

struct Bound {
    /// A `Long` that is not settled, so that the difference of two can be simplified.
    value: Expr,
    is_int: bool,
    from_end: Option<i64>,
    span: Span,
}

impl<'a> Checker<'a> {
    /// The parts of a range that are there, each as the sum that it is before it wraps.
    fn bounds(&mut self, parts: &'a [Option<ast::Expr>; 3]) -> Option<[Option<Bound>; 3]> {
        let mut given = self.givens(parts.iter().flatten().map(|part| (part, None)))?.into_iter();
        let mut bounds = [None, None, None];
        for (bound, source) in bounds.iter_mut().zip(parts).filter_map(|(bound, part)| Some((bound, part.as_ref()?))) {
            let value = self.as_scalar(given.next()?.value, source.span)?;
            let value = self.as_integer(value, "a bound or step of a range", source.span)?;
            let is_int = operator::promoted(value.ty) == Element::Int;
            let value = Linear::of(&value).to_long(source.span);
            *bound = Some(Bound { value, is_int, from_end: negative_literal(source), span: source.span });
        }
        Some(bounds)
    }

    fn step(&mut self, step: Option<Bound>, span: Span) -> Option<Expr> {
        let Some(source) = step else { return Some(Expr::long(1, span)) };
        let (step, complaint) = (self.settle(source.value), "the step of a range cannot be 0");
        if step.as_const() == Some(0) && !self.frame.unreachable {
            return self.error(Diagnostic::error(Code::BadRange, source.span, complaint));
        }
        self.assert(step.clone().binary(BinaryOp::Ne, step.like(0)), complaint, source.span);
        Some(step)
    }

    /// Unless the bounds `are_modest`, their distance may be beyond a `Long`.
    fn progression(&mut self, [start, end, step]: [Expr; 3], are_modest: bool) -> Progression {
        const LARGEST_ROUNDED: u64 = 1 << 30;
        let distance = simplified(end.clone() - start.clone());
        let is_rounded = |step: &i64| (1..if are_modest { LARGEST_ROUNDED } else { 2 }).contains(&step.unsigned_abs());
        let count = match step.as_integer().filter(is_rounded) {
            Some(step) => {
                let rounded = simplified(distance * step.signum() + (step.abs() - 1));
                (if self.is_extent(&rounded) { rounded } else { rounded.at_least(0) }) / step.abs()
            }
            None => {
                let (zero, ascends) = (step.like(0), step.clone().binary(BinaryOp::Gt, step.like(0)));
                let towards = |signed: Expr| ascends.clone().select(signed.clone(), signed * -1).cast(Element::UInt64);
                let count = (towards(distance) - 1) / towards(step.clone()).at_least(1) + 1;
                let [low, high] =
                    [(&start, &end), (&end, &start)].map(|(up, down)| ascends.clone().select(up.clone(), down.clone()));
                low.binary(BinaryOp::Lt, high).select(count.at_most(i64::MAX).cast(Element::Long), zero)
            }
        };
        Progression { start: self.settle(start), step, count: self.as_extent(count) }
    }

    /// The range after `in`: its values, their type, and with a step of 1 its end.
    pub fn range(&mut self, parts: &'a [Option<ast::Expr>; 3], span: Span) -> Option<(Progression, Element, Expr)> {
        let [start, end, step] = self.bounds(parts)?;
        let Some(end) = end else {
            return self.error(Diagnostic::error(Code::BadRange, span, "this range has no end").hint("write `0:n`"));
        };
        let element = if end.is_int && start.iter().all(|own| own.is_int) { Element::Int } else { Element::Long };
        let (start, step) = (start.map_or(Expr::long(0, span), |own| own.value), self.step(step, span)?);
        let values = self.progression([start, end.value.clone(), step], element == Element::Int);
        Some((values, element, self.settle(end.value)))
    }

    /// A bound of a slice, from 0 to the extent.
    fn slice_bound(&mut self, Bound { value, from_end, span, .. }: Bound, dimension: &Dimension) -> Expr {
        if dimension.is_endless {
            return value;
        }
        let (extent, distance) =
            (dimension.extent.clone(), from_end.map_or(value, |distance| Expr::long(distance, span)));
        if distance.as_const() != Some(0) && distance != extent {
            self.bind(distance.clone().check(Check::Bound, extent.clone(), Element::Long, span));
        }
        if from_end.is_some() { simplified(extent - distance) } else { distance }
    }

    /// The part of `view` that a range picks along `axis`.
    pub fn slice(&mut self, view: View, axis: usize, parts: &'a [Option<ast::Expr>; 3], span: Span) -> Option<View> {
        if parts.iter().all(Option::is_none) {
            return Some(View { is_fresh: false, masked: None, ..view });
        }
        let dimension = view.dimensions[axis].clone();
        let [start, end, step] = self.bounds(parts)?;
        let [start, end] = [start, end].map(|bound| bound.map(|own| self.slice_bound(own, &dimension)));
        let (step, is_one_sided) =
            (self.step(step, span)?, (start.is_none() || end.is_none()) && !dimension.is_endless);
        let (extent, ascends) = (dimension.extent, step.clone().binary(BinaryOp::Gt, step.like(0)));
        let last = simplified(extent.clone() - 1);
        let start = match start {
            Some(start) if dimension.is_endless || start == last => start,
            Some(start) => ascends.clone().select(start.clone(), start.min(last)),
            None => ascends.clone().select(step.like(0), last),
        };
        let end = end.unwrap_or_else(|| ascends.select(extent, step.like(-1)));
        let picked = match is_one_sided && step.as_const() == Some(1) {
            true => {
                Progression { count: self.as_extent(simplified(end - start.clone())), start: self.settle(start), step }
            }
            false => self.progression([start, end, step], true),
        };
        let dimensions = vec![picked.count.clone().into()];
        Some(self.replace_axes(view, (axis, 1), dimensions, span, |_, mut own| vec![picked.at(own.remove(0))]))
    }
}
