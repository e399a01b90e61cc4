//! Shorthands for passes that write loops over tiles.

use crate::analysis::Facts;
use crate::apt::visit::Substitution;
use crate::apt::*;
use crate::source::Span;

pub struct Builder<'a> {
    pub data: &'a mut DataTable,
    pub span: Span,
}

/// The start and the end of a run of indices.
pub type Range = [Expr; 2];

impl Builder<'_> {
    pub fn long(&self, value: i64) -> Expr {
        Expr::long(value, self.span)
    }

    pub fn load(&self, place: impl Into<Place>) -> Expr {
        self.data.load(place, self.span)
    }

    pub fn index(&mut self, name: &str) -> (DataId, Expr) {
        let index = self.data.scalar(name, Element::Long, self.span);
        (index, self.load(index))
    }

    pub fn bind(&mut self, name: &str, value: Expr, out: &mut Block) -> Expr {
        if value.as_const().is_some() { value } else { self.data.bind(name, value, out) }
    }

    /// The `Long` that a service gives.
    pub fn ask(&mut self, name: &str, service: Service, argument: Option<Expr>, out: &mut Block) -> Expr {
        let (result, value) = self.index(name);
        out.push(Stmt::serve(Some(result), service, argument, self.span));
        value
    }

    pub fn array(&mut self, name: &str, element: Element, extents: Vec<Expr>, out: &mut Block) -> Place {
        self.data.array(name, element, extents, None, self.span, out).into()
    }

    pub fn counted(&self, index: DataId, [start, end]: Range, body: Block) -> Stmt {
        Stmt::nest(Nest::counted(index, start, end, body), self.span)
    }

    pub fn independent(&self, index: DataId, [start, end]: Range, body: Block) -> Stmt {
        Stmt::nest(Nest::new(vec![Axis { index, start, end }], body, Order::Independent, Vec::new()), self.span)
    }

    /// An axis that numbers the pieces of `range`, and the piece, which it declares in `body`.
    pub fn pieces(&mut self, name: &str, [start, end]: &Range, size: Expr, body: &mut Block) -> (Axis, Range) {
        let (index, number) = self.index(name);
        let count = ceiling(end.clone() - start.clone(), size.clone());
        let first = self.bind("first", start.clone() + number * size.clone(), body);
        let end = self.bind("end", (first.clone() + size).min(end.clone()), body);
        (Axis { index, start: self.long(0), end: count }, [first, end])
    }

    /// A loop over the pieces of `range`. `fill` gets the number of a piece and its range.
    pub fn each_piece(
        &mut self,
        name: &str,
        range: &Range,
        size: Expr,
        fill: impl FnOnce(&mut Self, Expr, Range, &mut Block),
    ) -> Stmt {
        let mut body = Vec::new();
        let (Axis { index, start, end }, piece) = self.pieces(name, range, size, &mut body);
        fill(self, self.load(index), piece, &mut body);
        self.counted(index, [start, end], body)
    }

    /// A copy of `stmt` with variables of its own.
    pub fn renewed(&mut self, stmt: Stmt) -> Stmt {
        Substitution::renewing(self.data).copy_of(&[stmt]).remove(0)
    }

    /// A nest of which each point is a task for a thread.
    pub fn tasks(&self, axes: Vec<Axis>, body: Block, origins: Vec<Origin>, plan: Plan, is_shared: bool) -> Stmt {
        let schedule = Schedule { threads: if is_shared { Threads::ByPoint } else { Threads::One }, lanes: 0 };
        Stmt::nest(Nest { schedule, plan: Some(plan), ..Nest::new(axes, body, Order::Independent, origins) }, self.span)
    }
}

pub fn range_of(axis: &Axis) -> Range {
    [axis.start.clone(), axis.end.clone()]
}

/// Only extents are looked up in the `facts`, since those never change.
pub fn are_same_range(first: &Axis, second: &Axis, facts: &mut Facts) -> bool {
    let is_fixed = |bound: &Expr| !bound.any(&|part| matches!(part.kind, ExprKind::Load(_)) || part.is_pinned());
    let mut bounds = [(&first.start, &second.start), (&first.end, &second.end)].into_iter();
    bounds
        .all(|(first, second)| first == second || is_fixed(first) && is_fixed(second) && facts.are_equal(first, second))
}

pub fn width([start, end]: &Range) -> Expr {
    end.clone() - start.clone()
}

/// The width of an axis, if it is a constant.
pub fn known_width(axis: &Axis) -> Option<i64> {
    Linear::difference(&axis.end, &axis.start)
}

/// `count / size`, rounded up. The size is positive.
pub fn ceiling(count: Expr, size: Expr) -> Expr {
    (count + size.clone() - 1) / size
}

pub fn when(condition: Expr, body: Block) -> Stmt {
    Stmt::branch(condition, body, Vec::new())
}
