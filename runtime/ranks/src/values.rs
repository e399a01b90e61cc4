//! The values that an integer may take over a box of iterations. One interval would not do: at a periodic border, a
//! subscript takes a few values at each end of its array.

use aptc_base::interval::Interval;
use aptc_base::scalar::BinaryOp;
use smallvec::SmallVec;

const MOST_INTERVALS: usize = 3;

/// Intervals in order, with gaps between them. There are none where no iteration gets to.
#[derive(Clone, Debug, Default)]
pub struct Values(SmallVec<[Interval; MOST_INTERVALS]>);

impl FromIterator<Interval> for Values {
    /// Closes the narrowest gaps, if there are too many.
    fn from_iter<T: IntoIterator<Item = Interval>>(intervals: T) -> Self {
        let mut all: SmallVec<[Interval; MOST_INTERVALS]> =
            intervals.into_iter().filter(|own| own.low <= own.high).collect();
        all.sort_unstable_by_key(|own| own.low);
        while let Some(at) = (1..all.len()).min_by_key(|&at| all[at].low - all[at - 1].high)
            && (all.len() > MOST_INTERVALS || all[at].low <= all[at - 1].high + 1)
        {
            let later = all.remove(at);
            all[at - 1] = all[at - 1].hull(later);
        }
        Self(all)
    }
}

impl From<Interval> for Values {
    fn from(interval: Interval) -> Self {
        Self((interval.low <= interval.high).then_some(interval).into_iter().collect())
    }
}

impl Values {
    pub fn intervals(&self) -> impl Iterator<Item = Interval> + Clone {
        self.0.iter().copied()
    }

    pub fn hull(&self) -> Option<Interval> {
        Some(self.0.first()?.hull(*self.0.last()?))
    }

    pub fn only(&self) -> Option<i128> {
        self.hull().filter(|own| own.low == own.high).map(|own| own.low)
    }

    /// Whether, as a condition, it may have this value.
    pub fn may_be(&self, holds: bool) -> bool {
        let zero = Interval::only(0);
        self.intervals().any(|own| if holds { own != zero } else { own.contains(zero) })
    }

    pub fn pairwise(&self, other: &Self, compute: impl Fn(Interval, Interval) -> Interval) -> Self {
        match (&self.0[..], &other.0[..]) {
            (&[a], &[b]) => compute(a, b).into(),
            _ => self.pairs(other).map(|(a, b)| compute(a, b)).collect(),
        }
    }

    fn pairs(&self, other: &Self) -> impl Iterator<Item = (Interval, Interval)> {
        self.intervals().flat_map(|a| other.intervals().map(move |b| (a, b)))
    }

    pub fn operation(&self, op: BinaryOp, other: &Self) -> Self {
        match other.only() {
            Some(divisor @ 1..) if op == BinaryOp::Rem => {
                self.intervals().flat_map(|own| remainders(own, divisor)).collect()
            }
            _ if op.compares() => self.pairwise(other, |a, b| comparison(op, a, b)),
            _ => self.pairwise(other, |a, b| Interval::of_operation(op, a, b)),
        }
    }
}

/// They have the sign of the dividend.
fn remainders(dividend: Interval, divisor: i128) -> impl Iterator<Item = Interval> {
    let of_positive = |Interval { low, high }| {
        let (first, last, none) = (low % divisor, high % divisor, Interval::new(1, 0));
        match high - low + 1 {
            ..=0 => [none, none],
            count if count >= divisor => [Interval::new(0, divisor - 1), none],
            _ if first <= last => [Interval::new(first, last), none],
            _ => [Interval::new(0, last), Interval::new(first, divisor - 1)],
        }
    };
    let [positive, negative] = [dividend, -dividend].map(|own| of_positive(own.intersection(Interval::from(0))));
    positive.into_iter().chain(negative.map(|own| -own))
}

fn comparison(op: BinaryOp, a: Interval, b: Interval) -> Interval {
    let Interval { low, high } = a - b;
    let [below, equal, above] = [low < 0, low <= 0 && 0 <= high, high > 0];
    let (may_hold, may_fail) = match op {
        BinaryOp::Lt => (below, equal || above),
        BinaryOp::Le => (below || equal, above),
        BinaryOp::Gt => (above, below || equal),
        BinaryOp::Ge => (above || equal, below),
        BinaryOp::Eq => (equal, below || above),
        _ => (below || above, equal),
    };
    Interval::new((!may_fail).into(), may_hold.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operation_gives_all_that_its_operands_can() {
        use BinaryOp::*;
        type Operation = (BinaryOp, fn(i128, i128) -> Option<i128>);
        let operations: [Operation; 10] = [
            (Rem, i128::checked_rem),
            (Div, i128::checked_div),
            (Min, |a, b| Some(a.min(b))),
            (And, |a, b| Some(a & b)),
            (Lt, |a, b| Some((a < b).into())),
            (Le, |a, b| Some((a <= b).into())),
            (Gt, |a, b| Some((a > b).into())),
            (Ge, |a, b| Some((a >= b).into())),
            (Eq, |a, b| Some((a == b).into())),
            (Ne, |a, b| Some((a != b).into())),
        ];
        let mut random = fastrand::Rng::with_seed(2);
        for (op, compute) in operations.into_iter().cycle().take(5000) {
            let [first, second] = [5, 2].map(|most| {
                let starts: Vec<_> = (0..random.usize(1..most)).map(|_| random.i128(-12..12)).collect();
                Vec::from_iter(starts.into_iter().map(|low| Interval::new(low, low + random.i128(0..most as i128))))
            });
            let result = Values::from_iter(first.clone()).operation(op, &Values::from_iter(second.clone()));
            let each = |all: &[Interval]| Vec::from_iter(all.iter().flat_map(|own| own.low..=own.high));
            for value in
                each(&first).into_iter().flat_map(|a| each(&second).into_iter().flat_map(move |b| compute(a, b)))
            {
                assert!(
                    result.intervals().any(|own| own.contains(Interval::only(value))),
                    "{first:?} {op:?} {second:?}"
                );
            }
        }
    }

    #[test]
    fn a_wrapped_subscript_stays_at_the_two_ends() {
        let wrapped = Values::from(Interval::new(99, 124)).operation(BinaryOp::Rem, &Interval::only(100).into());
        assert_eq!(Vec::from_iter(wrapped.intervals()), [Interval::new(0, 24), Interval::only(99)]);
    }
}
