//! Comparisons, and choices between values.

use crate::apt::BinaryOp;
use crate::backend::sleptsov::builder::{Builder, Layout};
use crate::backend::sleptsov::code::*;
use crate::backend::sleptsov::sum::{Interval, Sum, Term, hull};

/// Where to go if a difference is negative, zero or positive.
type Outcomes = [Label; 3];

/// The conditions under which digits, the weightiest first, amount to `wanted` or more. One of them must hold.
fn ways_to_reach(digits: &[Term], wanted: i128) -> Vec<Weights> {
    let Some((top, lower)) = digits.split_first().filter(|_| wanted > 0) else {
        return if wanted > 0 { Vec::new() } else { vec![Vec::new()] };
    };
    let almost = (wanted - 1) / top.factor;
    if almost > top.most.into() {
        return Vec::new();
    }
    let mut ways = ways_to_reach(lower, wanted - almost * top.factor);
    ways.iter_mut().for_each(|way| way.extend((almost > 0).then_some((top.register, almost as u64))));
    ways.extend((almost < top.most.into()).then(|| vec![(top.register, almost as u64 + 1)]));
    ways
}

/// Cases that decide on a difference without a firing of their own, if its terms are the digits of one number.
fn thresholds(difference: &Sum, [less, equal, greater]: Outcomes) -> Option<Vec<Case>> {
    let (mut digits, signs): (Vec<Term>, Vec<Term>) = difference.terms.iter().partition(|term| term.factor > 0);
    digits.sort_by_key(|digit| -digit.factor);
    digits.iter().rev().try_fold(0, |lower, digit| (lower < digit.factor).then(|| lower + digit.reach()))?;
    let cases = |constant: i128| {
        let outcomes = [(1, greater, equal), (0, equal, less)].into_iter().filter(|(_, target, next)| target != next);
        let ways = outcomes.flat_map(|(least, target, _)| {
            ways_to_reach(&digits, least - constant).into_iter().map(move |way| Case::when(way, target))
        });
        let mut cases: Vec<_> = ways.chain([Case::otherwise(less)]).collect();
        cases.truncate(cases.iter().position(|case| case.at_least.is_empty()).map_or(0, |last| last + 1));
        cases
    };
    match signs[..] {
        [] => Some(cases(difference.constant)),
        [Term { register, factor, most: 1 }] => {
            let mut negative = cases(difference.constant + factor);
            negative.iter_mut().for_each(|case| case.at_least.push((register, 1)));
            Some([negative, cases(difference.constant)].concat())
        }
        _ => None,
    }
}

impl Builder {
    /// Goes to `yes` if `left op right`, and else to `no`.
    pub fn branch(&mut self, left: &Sum, op: BinaryOp, right: &Sum, yes: Label, no: Label) {
        let outcomes = match op {
            BinaryOp::Lt => [yes, no, no],
            BinaryOp::Le => [yes, yes, no],
            BinaryOp::Gt => [no, no, yes],
            BinaryOp::Ge => [no, yes, yes],
            BinaryOp::Eq => [no, yes, no],
            _ => [yes, no, yes],
        };
        let mut cases = self.cases(left, right, outcomes);
        while let [.., before, last] = &cases[..]
            && before.target == last.target
        {
            cases.remove(cases.len() - 2);
        }
        self.end(End::Branch(cases));
    }

    /// Goes on if `left op right`, and else to `no`.
    pub fn require(&mut self, left: &Sum, op: BinaryOp, right: &Sum, no: Label) {
        let yes = self.label();
        self.branch(left, op, right, yes, no);
        self.enter(yes);
    }

    fn cases(&mut self, left: &Sum, right: &Sum, outcomes: Outcomes) -> Vec<Case> {
        let (difference, [less, equal, greater]) = (left.minus(right), outcomes);
        let [first, last] = [difference.range.0, difference.range.1].map(|end| (end.signum() + 1) as usize);
        if outcomes[first..=last].iter().all(|&outcome| outcome == outcomes[first]) {
            return vec![Case::otherwise(outcomes[first])];
        }
        let reversed = || thresholds(&difference.times(-1), [greater, equal, less]);
        if let Some(cases) = thresholds(&difference, outcomes).or_else(reversed) {
            return cases;
        }
        // Digit by digit from the top: whichever side has tokens left after cancelling is the greater.
        let pairs = match difference.sides() {
            [added, subtracted] if added.is_plain() && subtracted.is_plain() => vec![(added, subtracted)],
            _ => {
                let layout = Layout::of(hull(left.range, right.range));
                let digits = self.fields(left, &layout.cuts).into_iter().zip(self.fields(right, &layout.cuts));
                digits.enumerate().map(|(digit, (a, b))| if layout.is_sign(digit) { (b, a) } else { (a, b) }).collect()
            }
        };
        let mut cases = Vec::new();
        for (added, subtracted) in pairs.iter().rev() {
            let [_, more, fewer] = self.cancel(added, subtracted);
            cases.extend((added.range.1 > 0).then(|| Case::when(vec![(more, 1)], greater)));
            cases.extend((subtracted.range.1 > 0).then(|| Case::when(vec![(fewer, 1)], less)));
        }
        cases.push(Case::otherwise(equal));
        cases
    }

    /// What `value` gives when told whether `left op right`. It lies in `range`.
    pub fn choose(
        &mut self,
        (left, op, right): (&Sum, BinaryOp, &Sum),
        range: Interval,
        mut value: impl FnMut(&mut Self, bool) -> Sum,
    ) -> Sum {
        let ([yes, no, done], result) = (self.labels(), self.variable(Role::Temporary, range));
        self.branch(left, op, right, yes, no);
        for (label, holds) in [(yes, true), (no, false)] {
            if self.enter(label) {
                let value = value(self, holds);
                self.store(&result, &value.within(range));
                self.jump(done);
            }
        }
        self.enter(done);
        result.value()
    }

    pub fn extremum(&mut self, op: BinaryOp, left: &Sum, right: &Sum) -> Sum {
        let is_min = op == BinaryOp::Min;
        let pick = if is_min { i128::min } else { i128::max };
        let range = (pick(left.range.0, right.range.0), pick(left.range.1, right.range.1));
        if let Some([low, high]) =
            [[left, right], [right, left]].into_iter().find(|[low, high]| low.range.1 <= high.range.0)
        {
            return if is_min { low.clone() } else { high.clone() };
        }
        if left.is_plain() && right.is_plain() {
            let registers = self.cancel(left, right).map(|register| Sum::register(register, range.1 as u64));
            return registers[..if is_min { 1 } else { 3 }].iter().sum::<Sum>().within(range);
        }
        self.choose(
            (left, BinaryOp::Lt, right),
            range,
            |_, less| if less == is_min { left.clone() } else { right.clone() },
        )
    }

    pub fn magnitude(&mut self, value: &Sum) -> Sum {
        if value.range.0 >= 0 {
            return value.clone();
        }
        let range = (0, value.range.1.max(-value.range.0));
        self.choose((value, BinaryOp::Lt, &0.into()), range, |_, negative| value.times(if negative { -1 } else { 1 }))
    }
}
