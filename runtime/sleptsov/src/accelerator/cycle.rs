//! A round of a loop that has been proven, and the leap over as many rounds as a marking allows.
//!
//! A round adds `D(m)` to the marking `m`, where `D` is affine. Let `d1 = D(m)`, and let each further difference be what
//! the one before it adds to `D`. If they come to 0, the marking after `k` rounds is `m + k d1 + C(k, 2) d2 + ...`. Each
//! guard is then a polynomial in `k`, and the rounds go on for as long as all guards hold.
//!
//! A quotient that is not affine is one more unknown. It is computed when a leap starts, and guards keep it the same.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};
use rustc_hash::FxHashSet;

use super::cost;
use super::form::{Change, Form, Point};
use super::series::{Series, binomials};
use crate::Transition;

/// The highest power of the number of rounds by which a place may grow.
const MOST_DEGREE: usize = 3;

/// From any marking that passes the guards, the net makes the same round, with these changes and steps.
pub struct Cycle {
    /// The transition that fires first.
    pub first: u32,
    /// Its firings, with one round of each inner loop.
    pub length: u64,
    /// Forms with their divisors. Each may use the quotients before it.
    pub quotients: Vec<(Form, BigInt)>,
    pub guards: Guards,
    /// The places whose tokens change, even if only for a while.
    pub touched: FxHashSet<u32>,
    pub changes: Vec<(u32, Form)>,
    pub steps: Form,
}

pub struct Guards {
    /// Places that hold exactly so many tokens. None of them has a change.
    pub pinned: Vec<(u32, BigInt)>,
    pub naturals: Vec<Form>,
    pub wholes: Vec<Form>,
    /// Transitions that are blocked by a place which is not touched, whichever that is.
    pub bystanders: Vec<u32>,
}

pub struct Leap {
    /// `None` if they never end.
    pub rounds: Option<BigInt>,
    /// Which of the naturals ends them.
    pub limiting: usize,
    pub quotients: Vec<BigInt>,
    pub differences: Vec<Change>,
    /// Those of each round.
    pub steps: Series,
}

/// The arcs that keep a transition from firing: a place, with the weight or `None` for an inhibitor.
pub fn blockers<'a>(transition: &'a Transition, marking: &'a [BigInt]) -> impl Iterator<Item = (u32, Option<u64>)> {
    let inhibiting = transition.inhibitors.iter().filter(|&&place| !marking[place as usize].is_zero());
    let lacks = |arc: &&crate::Arc| marking[arc.place as usize].to_u64().is_some_and(|tokens| tokens < arc.weight);
    let lacking = transition.inputs.iter().filter(lacks);
    inhibiting.map(|&place| (place, None)).chain(lacking.map(|arc| (arc.place, Some(arc.weight))))
}

/// A form from round to round, if it is whole in all.
pub fn series(form: &Form, point: Point, differences: &[Change]) -> Option<Series> {
    let slopes = differences.iter().map(|difference| form.slope(difference));
    [form.value(point)].into_iter().chain(slopes).collect::<Option<_>>().map(Series)
}

impl Cycle {
    /// `None` if the round does not start here, or the marking grows by no polynomial.
    pub fn leap(&self, transitions: &[Transition], marking: &[BigInt], work: &mut u64) -> Option<Leap> {
        let Guards { pinned, naturals, wholes, bystanders } = &self.guards;
        let holds = |(place, tokens): &(u32, BigInt)| {
            *work += cost::LOOK;
            marking[*place as usize] == *tokens
        };
        pinned.iter().all(holds).then_some(())?;
        let mut quotients = Vec::new();
        for (form, divisor) in &self.quotients {
            *work += 2 * cost::of_form(form);
            let dividend = form.value(Point { marking, quotients: &quotients }).filter(|value| !value.is_negative())?;
            quotients.push(dividend.div_floor(divisor));
        }
        let point = Point { marking, quotients: &quotients };
        let holds = |form: &Form| {
            *work += cost::of_form(form);
            form.value(point).is_some_and(|value| !value.is_negative())
        };
        naturals.iter().all(holds).then_some(())?;
        let stands_by = |&number: &u32| {
            *work += 2 * cost::LOOK;
            blockers(&transitions[number as usize], marking).any(|(place, _)| !self.touched.contains(&place))
        };
        bystanders.iter().all(stands_by).then_some(())?;

        let forms = self.changes.iter().map(|(_, form)| form).chain(naturals).chain(wholes).chain([&self.steps]);
        *work += cost::LEAP + 3 * forms.map(cost::of_form).sum::<u64>();
        let differences = self.differences(point)?;
        wholes.iter().try_for_each(|form| series(form, point, &differences).map(drop))?;
        let (steps, mut rounds, mut limiting) = (series(&self.steps, point, &differences)?, None, 0);
        for (number, form) in naturals.iter().enumerate() {
            let own = series(form, point, &differences)?.concave_bound().natural_rounds();
            if own.as_ref().is_some_and(|own| rounds.as_ref().is_none_or(|least| own < least)) {
                (rounds, limiting) = (own, number);
            }
        }
        if differences.len() > 1 {
            *work += cost::LEAP * rounds.as_ref().map_or(0, BigInt::bits);
        }
        Some(Leap { rounds, limiting, quotients, differences, steps })
    }

    fn differences(&self, point: Point) -> Option<Vec<Change>> {
        let mut differences: Vec<Change> = Vec::new();
        while differences.len() <= MOST_DEGREE {
            let mut next = Change::default();
            for (place, form) in &self.changes {
                let gain = differences.last().map_or_else(|| form.value(point), |last| form.slope(last))?;
                next.extend((!gain.is_zero()).then_some((*place, gain)));
            }
            if next.is_empty() {
                return Some(differences);
            }
            differences.push(next);
        }
        None
    }
}

impl Leap {
    /// What so many of its rounds add to the marking.
    pub fn change(&self, rounds: &BigInt) -> Change {
        let mut change = Change::default();
        for (difference, binomial) in self.differences.iter().zip(binomials(rounds).skip(1)) {
            difference.iter().for_each(|(&place, gain)| *change.entry(place).or_default() += gain * &binomial);
        }
        change
    }
}
