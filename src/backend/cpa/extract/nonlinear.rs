//! Tests, choices, extremes and lengths, each in the simplest form that the array has.

use super::pixels::not_linear;
use super::*;

/// A `min` or `max` of more is left as it was written.
const MOST_OPERANDS: usize = 256;

/// The number that `base` must be multiplied by to give `multiple`.
fn ratio(multiple: &Sum, base: &Sum) -> Option<f64> {
    let (tap, weight) = base.weights.first_key_value()?;
    let ratio = multiple.weights.get(tap)? / weight;
    (base.slack == 0.0 && base.times(ratio) == *multiple).then_some(ratio)
}

impl Machine<'_> {
    /// The test and the values, if `sum` chooses between two constants.
    fn constant_choice(&self, sum: &Sum) -> Option<(Test, [f64; 2])> {
        let (_, Node::Choice { test, values }, weight) = self.only_node(sum)? else { return None };
        let is_exact = sum.slack == 0.0 && values.iter().all(|value| value.is_constant() && value.slack == 0.0);
        is_exact.then(|| (test, values.map(|value| weight * value.constant + sum.constant)))
    }

    /// `255 * (p > t)` is a choice between 255 and 0, which takes no multiplication.
    pub(super) fn with_constants_inside(&mut self, sum: Sum, span: Span) -> Outcome<Sum> {
        let is_plain = sum.constant == 0.0 && sum.only_tap().is_none_or(|(_, weight)| weight == 1.0);
        match (!is_plain).then(|| self.constant_choice(&sum)).flatten() {
            Some((test, values)) => self.add_node(Node::Choice { test, values: values.map(Sum::constant) }, span),
            None => Ok(sum),
        }
    }

    /// A `Bool` is 1 or 0.
    pub(super) fn truth(&mut self, test: Test, span: Span) -> Outcome<Sum> {
        self.choice(test, [1.0, 0.0].map(Sum::constant), Element::Int, span)
    }

    pub(super) fn test_of(&self, truth: &Sum) -> Test {
        match self.constant_choice(truth) {
            Some((test, [1.0, 0.0])) => test,
            Some((test, [0.0, 1.0])) => test.negated(),
            _ => Test::Positive(truth.minus(&Sum::constant(0.5))),
        }
    }

    /// The roots of its terms, if the sum without its constant is one of squares.
    fn roots(&self, sum: &Sum) -> Option<Vec<Sum>> {
        let root = |(tap, &weight): (&Tap, &f64)| match &self.nodes[tap.node()?].node {
            Node::Square(root) if weight > 0.0 => Some(root.shifted(tap.offset()).times(weight.sqrt())),
            _ => None,
        };
        let roots: Vec<_> = self.expanded(sum).weights.iter().map(root).collect::<Option<_>>()?;
        (!roots.is_empty() && sum.slack == 0.0).then_some(roots)
    }

    pub(super) fn length(&mut self, sides: Vec<Sum>, span: Span) -> Outcome<Sum> {
        match &sides[..] {
            [only] => self.add_node(Node::Abs(only.clone()), span),
            _ => sides[1..]
                .iter()
                .try_fold(sides[0].clone(), |all, side| self.add_node(Node::Length([all, side.clone()]), span)),
        }
    }

    pub(super) fn root(&mut self, sum: &Sum, span: Span) -> Outcome<Sum> {
        let Some(mut sides) = self.roots(sum).filter(|_| sum.constant >= 0.0) else {
            return not_linear("the square root of anything but a sum of squares", span);
        };
        sides.extend((sum.constant > 0.0).then(|| Sum::constant(sum.constant.sqrt())));
        self.length(sides, span)
    }

    /// A sum of squares is compared by way of its root.
    pub(super) fn positive(&mut self, sum: Sum, span: Span) -> Outcome<Test> {
        let sign = -sum.constant.signum();
        let Some(sides) = self.roots(&sum.times(sign)) else { return Ok(Test::Positive(sum)) };
        Ok(Test::Positive(self.length(sides, span)?.minus(&Sum::constant(sum.constant.abs().sqrt())).times(sign)))
    }

    /// The array has no multiplier, so one factor must choose between constants, or both be alike.
    pub(super) fn product(&mut self, [left, right]: [Sum; 2], span: Span) -> Outcome<Sum> {
        for (mask, other) in [(&left, &right), (&right, &left)] {
            if let Some((test, factors)) = self.constant_choice(mask) {
                return self.choice(test, factors.map(|factor| other.times(factor)), Element::Double, span);
            }
        }
        match if left == right { Some(1.0) } else { ratio(&left, &right) } {
            Some(factor) => Ok(self.add_node(Node::Square(right), span)?.times(factor)),
            None => not_linear("a product of pixels", span),
        }
    }

    /// Those of one stencil become one node, in which a window of pixels can be recognised.
    pub(super) fn extreme(&mut self, is_max: bool, pair: [Sum; 2], span: Span) -> Outcome<Sum> {
        if pair[0].slack == 0.0 && pair[0].times(-1.0) == pair[1] {
            return Ok(self.add_node(Node::Abs(pair[0].clone()), span)?.times(if is_max { 1.0 } else { -1.0 }));
        }
        let (first_node, mut operands) = (self.point().first_node, Vec::new());
        let neutral = if is_max { f64::NEG_INFINITY } else { f64::INFINITY };
        for sum in pair.into_iter().filter(|sum| !sum.is_constant() || sum.constant != neutral) {
            let is_plain = sum.constant == 0.0 && sum.slack == 0.0;
            let parts = match self.only_node(&sum) {
                Some((number, Node::Extreme { is_max: inner, operands }, 1.0))
                    if is_plain && inner == is_max && number >= first_node && operands.len() < MOST_OPERANDS =>
                {
                    operands
                }
                _ => vec![sum],
            };
            for part in parts {
                if !operands.contains(&part) {
                    operands.push(part);
                }
            }
        }
        if operands.len() == 1 {
            Ok(operands.remove(0))
        } else {
            self.add_node(Node::Extreme { is_max, operands }, span)
        }
    }

    pub(super) fn choice(&mut self, test: Test, [yes, no]: [Sum; 2], ty: Element, span: Span) -> Outcome<Sum> {
        if yes == no {
            return Ok(yes);
        }
        if let Test::Not(test) = test {
            return self.choice(*test, [no, yes], ty, span);
        }
        // `a and b` is `a ? b : false`, and so on.
        if ty == Element::Bool && yes.is_constant() != no.is_constant() {
            let (decides, fixed, open) =
                if yes.is_constant() { (test.clone(), &yes, &no) } else { (test.clone().negated(), &no, &yes) };
            let signed = |test: Test| if fixed.constant == 0.0 { test.negated() } else { test };
            let either = Test::Either([decides, signed(self.test_of(open))].into());
            if either.sums().len() <= Test::MOST_COMPARISONS {
                return self.truth(signed(either), span);
            }
        }
        if let Test::Positive(tested) = &test
            && let Some(ratio) = ratio(&yes.minus(&no), tested)
        {
            return self.extreme(ratio > 0.0, [yes, no], span);
        }
        self.add_node(Node::Choice { test, values: [yes, no] }, span)
    }
}
