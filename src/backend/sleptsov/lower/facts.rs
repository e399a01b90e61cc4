//! What is known at one point of the program. A number that is known to be natural needs no sign, one that is known to
//! be small no carries, and one that has been computed no second computing.

use std::rc::Rc;

use super::*;
use crate::backend::sleptsov::sum::hull;

/// Facts are copied at each jump, so only the latest of each kind are kept.
const MOST_FACTS: usize = 32;
/// Looking for a larger expression would take longer than it is likely to be worth.
const MOST_NODES: usize = 24;

#[derive(Clone, Default)]
pub struct Facts {
    ranges: Vec<(DataId, Interval)>,
    computed: Vec<Rc<(Expr, Sum)>>,
}

fn is_small(expr: &Expr, nodes_left: &mut usize) -> bool {
    nodes_left.checked_sub(1).map(|left| *nodes_left = left).is_some()
        && expr.operands().iter().all(|operand| is_small(operand, nodes_left))
}

impl Facts {
    pub fn range(&self, data: DataId) -> Option<Interval> {
        self.ranges.iter().find(|fact| fact.0 == data).map(|fact| fact.1)
    }

    pub fn value(&self, expr: &Expr) -> Option<&Sum> {
        self.computed.iter().find(|fact| fact.0 == *expr).map(|fact| &fact.1)
    }

    /// Drops all that depends on data which changes.
    pub fn forget(&mut self, changes: impl Fn(DataId) -> bool) {
        let is_stale = |part: &Expr| match part.kind {
            ExprKind::Load(Place { data, .. }) | ExprKind::Extent(data, _) => changes(data),
            _ => false,
        };
        self.ranges.retain(|fact| !changes(fact.0));
        self.computed.retain(|fact| !fact.0.any(&is_stale));
    }

    pub fn learn_range(&mut self, data: DataId, range: Interval) {
        self.ranges.retain(|fact| fact.0 != data);
        self.ranges.insert(0, (data, range));
        self.ranges.truncate(MOST_FACTS);
    }

    /// If `expr` is a variable, perhaps in a wider type.
    pub fn learn_about(&mut self, expr: &Expr, range: Interval) {
        match &expr.kind {
            ExprKind::Cast(inner) if value::widens(inner.ty, expr.ty) => self.learn_about(inner, range),
            _ => expr.as_variable().into_iter().for_each(|variable| self.learn_range(variable, range)),
        }
    }

    /// `number` is the exact value, in registers that only a change to what `expr` reads can change.
    pub fn learn_value(&mut self, expr: &Expr, number: &Sum) {
        if is_small(expr, &mut { MOST_NODES }) {
            self.computed.insert(0, Rc::new((expr.clone(), number.clone())));
            self.computed.truncate(MOST_FACTS);
        }
    }

    /// Keeps what holds on either way to a point.
    pub fn join(&mut self, other: &Facts) {
        self.ranges
            .retain_mut(|(data, range)| other.range(*data).map(|theirs| *range = hull(*range, theirs)).is_some());
        self.computed.retain(|fact| other.computed.iter().any(|theirs| Rc::ptr_eq(fact, theirs)));
    }
}
