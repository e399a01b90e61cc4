//! Jumps and conditions, and the facts that hold along each of them.

use super::facts::Facts;
use super::*;
use crate::backend::sleptsov::sum::hull;

#[derive(Default)]
pub struct Flow {
    pub facts: Facts,
    /// Those at the labels that are still to be entered.
    ahead: FxHashMap<usize, Facts>,
}

/// A path of control that waits at a label, with the number that it has computed.
pub type Arm = (Label, Sum);

fn negated(op: BinaryOp) -> BinaryOp {
    use BinaryOp::*;
    match op {
        Lt => Ge,
        Le => Gt,
        Gt => Le,
        Ge => Lt,
        Eq => Ne,
        _ => Eq,
    }
}

/// The ranges of two numbers of which `left op right` holds.
fn narrowed(left: Interval, op: BinaryOp, right: Interval) -> [Interval; 2] {
    let below = |low: Interval, high: Interval, gap: i128| {
        [(low.0, low.1.min(high.1 - gap)), (high.0.max(low.0 + gap), high.1)]
    };
    let without = |(low, high): Interval, other: Interval| {
        (low + i128::from(other == (low, low)), high - i128::from(other == (high, high)))
    };
    match op {
        BinaryOp::Lt | BinaryOp::Le => below(left, right, (op == BinaryOp::Lt).into()),
        BinaryOp::Gt | BinaryOp::Ge => {
            let [right, left] = below(right, left, (op == BinaryOp::Gt).into());
            [left, right]
        }
        BinaryOp::Eq => [(left.0.max(right.0), left.1.min(right.1)); 2],
        _ => [without(left, right), without(right, left)],
    }
}

impl Lowerer<'_> {
    pub(super) fn lead_to(&mut self, Label(label): Label, facts: Facts) {
        if self.builder.is_reachable() {
            self.flow.ahead.entry(label).and_modify(|known| known.join(&facts)).or_insert(facts);
        }
    }

    /// Forward only. The facts at the head of a loop must hold whatever its body does.
    pub(super) fn jump(&mut self, target: Label) {
        self.lead_to(target, self.flow.facts.clone());
        self.builder.jump(target);
    }

    pub(super) fn enter(&mut self, label: Label) -> bool {
        self.jump(label);
        self.flow.facts = self.flow.ahead.remove(&label.0).unwrap_or_default();
        self.builder.enter(label)
    }

    /// Goes on if `left op right`, and else to `no`.
    pub(super) fn require(&mut self, left: &Sum, op: BinaryOp, right: &Sum, no: Label) {
        self.lead_to(no, self.flow.facts.clone());
        self.builder.require(left, op, right, no);
    }

    /// Suspends this path, until all that join it are known.
    pub(super) fn wait(&mut self) -> Option<Label> {
        let label = self.builder.is_reachable().then(|| self.builder.label())?;
        self.jump(label);
        Some(label)
    }

    /// Joins paths, and gives the number of the one that was taken.
    pub(super) fn merge(&mut self, arms: Vec<Arm>) -> Sum {
        if let [(label, only)] = &arms[..] {
            self.enter(*label);
            return only.clone();
        }
        let range = arms.iter().map(|(_, number)| number.range).reduce(hull).unwrap_or_default();
        let (result, done) = (self.builder.variable(Role::Temporary, range), self.builder.label());
        for (label, number) in arms {
            self.enter(label);
            self.builder.store(&result, &number);
            self.jump(done);
        }
        self.enter(done);
        result.value()
    }

    /// What `value` gives when told whether `test` holds.
    pub(super) fn select(&mut self, test: &Expr, mut value: impl FnMut(&mut Self, bool) -> Sum) -> Sum {
        let ([yes, no], mut arms) = (self.builder.labels(), Vec::new());
        self.condition(test, yes, no);
        for (label, holds) in [(yes, true), (no, false)] {
            if self.enter(label) {
                let number = value(self, holds);
                arms.extend(self.wait().map(|label| (label, number)));
            }
        }
        self.merge(arms)
    }

    /// Goes to `yes` unless `test` is zero, and else to `no`.
    pub(super) fn condition(&mut self, test: &Expr, yes: Label, no: Label) {
        let is_bool = test.ty == Element::Bool;
        match (&test.kind, test.operands()) {
            (ExprKind::Unary(UnaryOp::Not, _), [inner]) if is_bool => self.condition(inner, no, yes),
            (ExprKind::Cast(_), [inner]) if is_bool || value::widens(inner.ty, test.ty) => {
                self.condition(inner, yes, no)
            }
            (ExprKind::Select(_), [choice, first, second]) => {
                let ways = self.builder.labels::<2>();
                self.condition(choice, ways[0], ways[1]);
                for (way, test) in ways.into_iter().zip([first, second]) {
                    if self.enter(way) {
                        self.condition(test, yes, no);
                    }
                }
            }
            (&ExprKind::Binary(op, _), [left, right]) if op.compares() => self.compare([left, right], op, yes, no),
            _ => self.compare([test, &Expr::constant(test.ty, 0, test.span)], BinaryOp::Ne, yes, no),
        }
    }

    fn compare(&mut self, sides: [&Expr; 2], op: BinaryOp, yes: Label, no: Label) {
        let [left, right] = sides.map(|side| self.exact(side));
        for (label, op) in [(yes, op), (no, negated(op))] {
            let (mut facts, ranges) = (self.flow.facts.clone(), narrowed(left.range, op, right.range));
            sides.into_iter().zip(ranges).for_each(|(side, range)| facts.learn_about(side, range));
            self.lead_to(label, facts);
        }
        self.builder.branch(&left, op, &right, yes, no);
    }
}
