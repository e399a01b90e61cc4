//! The strips that are left of a nest's domain around a box inside it.

use super::fallback;
use crate::apt::*;
use crate::source::Span;

/// An axis, and the values at which the box starts and ends. They lie in order within the axis.
pub struct Division {
    pub axis: usize,
    pub inner: [Expr; 2],
    /// Whether there may be a strip before the box, and one after it.
    pub has_strip: [bool; 2],
}

impl Division {
    /// Of the part of an axis of `nest` from `low` to before `high`.
    pub fn new(nest: &Nest, axis: usize, [low, high]: [Option<Expr>; 2]) -> Self {
        let (Axis { start, end, .. }, has_strip) = (nest.axes[axis].clone(), [low.is_some(), high.is_some()]);
        let first = low.map_or(start.clone(), |low| low.min(end.clone()).max(start));
        let last = high.map_or(end.clone(), |high| high.min(end)).max(first.clone());
        Self { axis, inner: [first, last], has_strip }
    }
}

/// The boxes that, with the inner one, make up the domain of `nest`.
pub fn boxes(nest: &Nest, divisions: &[Division]) -> Vec<Vec<Axis>> {
    let (mut rest, mut boxes) = (nest.axes.clone(), Vec::new());
    for Division { axis, inner: [first, last], has_strip } in divisions {
        let Axis { index, start, end } = rest[*axis].clone();
        let sides = [(start, first.clone()), (last.clone(), end)].into_iter().zip(has_strip);
        for ((start, end), _) in sides.filter(|side| *side.1) {
            rest[*axis] = Axis { index, start, end };
            boxes.push(rest.clone());
        }
        rest[*axis] = Axis { index, start: first.clone(), end: last.clone() };
    }
    boxes
}

/// Runs `nest` on all strips in a loop, so that its body is compiled only once more.
pub fn in_loop(nest: &Nest, divisions: &[Division], span: Span, data: &mut DataTable) -> Option<Stmt> {
    let boxes = boxes(nest, divisions);
    let mut strip = Nest { axes: boxes.last()?.clone(), ..nest.clone() };
    let side = data.scalar("side", Element::Long, span);
    for (number, axes) in boxes.iter().enumerate().rev().skip(1) {
        let is_reached = data.load(side, span).binary(BinaryOp::Le, Expr::long(number as i64, span));
        for ((axis, own), next) in strip.axes.iter_mut().zip(axes).zip(&boxes[number + 1]) {
            let bounds = [(&mut axis.start, &own.start, &next.start), (&mut axis.end, &own.end, &next.end)];
            for (bound, own, _) in bounds.into_iter().filter(|(_, own, next)| own != next) {
                *bound = is_reached.clone().select(own.clone(), bound.take());
            }
        }
    }
    let (body, count) = (fallback(&strip, span, data), Expr::long(boxes.len() as i64, span));
    Some(Stmt::nest(Nest::counted(side, Expr::long(0, span), count, body), span))
}
