//! Makes a round that has just happened once more, on forms, and notes all that it depends on.
//!
//! A firing depends on a blocker for each transition above it, and on the input that limits its copies. Where there is a
//! choice, the proof takes what is likely to last; a bad choice makes a cycle that seldom applies, never a wrong one.
//! Where a result would not be affine, a guard pins a factor to its present value.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cost;
use super::cycle::{Cycle, Guards, Leap, blockers, series};
use super::form::{Change, FIRST_QUOTIENT, Form, Point};
use super::history::Event;
use super::needs::Needs;
use crate::cpu::lowest::LowestSet;
use crate::{Arc, Transition, UNBOUNDED_COPIES};

pub struct Proof<'a> {
    transitions: &'a [Transition],
    /// The others have never held more than one token, and are pinned.
    is_data: &'a [bool],
    /// What the round has added to the marking.
    direction: Change,
    touched: FxHashSet<u32>,
    /// The marking at this point of the round, and the forms of the places that have been written.
    marking: Vec<BigInt>,
    forms: FxHashMap<u32, Form>,
    steps: Form,
    /// For a form and a divisor, the unknown that stands for their quotient.
    quotients: FxHashMap<(Form, BigInt), u32>,
    needs: Needs,
    /// The transitions without a blocker. The others sleep on the place that blocks them, until it is written.
    awake: LowestSet,
    sleepers: FxHashMap<u32, Vec<u32>>,
    work: u64,
}

impl<'a> Proof<'a> {
    /// Goes back from `marking` to the start of the `round` that has led to it.
    pub fn new(transitions: &'a [Transition], is_data: &'a [bool], marking: &[BigInt], round: &[Event]) -> Self {
        let (mut direction, mut touched, mut marking) = (Change::default(), FxHashSet::default(), marking.to_vec());
        let mut seen = FxHashSet::default();
        for event in round {
            let mut add = |place, gain| {
                *direction.entry(place).or_default() += gain;
                touched.insert(place);
            };
            match event {
                Event::Firing { transition, copies } => {
                    gains(&transitions[*transition as usize]).for_each(|(place, gain)| add(place, gain * copies));
                }
                Event::Leap { number, cycle, change } => {
                    change.iter().for_each(|(&place, gain)| add(place, gain.clone()));
                    touched.extend(seen.insert(number).then_some(&cycle.touched).into_iter().flatten());
                }
            }
        }
        direction.retain(|_, gain| !gain.is_zero());
        direction.iter().for_each(|(&place, gain)| marking[place as usize] -= gain);
        Self {
            work: cost::of_scan(transitions.len() + marking.len()) + cost::FIRING * round.len() as u64,
            transitions,
            is_data,
            direction,
            touched,
            marking,
            forms: FxHashMap::default(),
            steps: BigInt::ZERO.into(),
            quotients: FxHashMap::default(),
            needs: Needs::default(),
            awake: LowestSet::full(transitions.len()),
            sleepers: FxHashMap::default(),
        }
    }

    /// Gives the cycle, unless it is no loop or takes more than `budget`, and the work that has been done.
    pub fn run(mut self, round: &[Event], budget: u64) -> (Option<Cycle>, u64) {
        let start = self.marking.clone();
        self.touched.clone().into_iter().for_each(|place| drop(self.read(place)));
        let is_done = round.iter().all(|event| {
            let done = match event {
                Event::Firing { transition, copies } => self.fire(*transition, copies),
                Event::Leap { cycle, .. } => self.leap(cycle),
            };
            done.is_some() && self.work + self.needs.work <= budget
        });
        let (transitions, mut work) = (self.transitions, self.work + self.needs.work);
        let cycle = is_done.then(|| self.finish(round));
        (cycle.filter(|cycle| cycle.leap(transitions, &start, &mut work).is_some()), work)
    }

    fn peek(&self, place: u32) -> Form {
        self.needs.settled(self.forms.get(&place).cloned().unwrap_or_else(|| Form::place(place)))
    }

    fn is_control(&self, place: u32) -> bool {
        !self.is_data[place as usize] && !self.direction.contains_key(&place)
    }

    fn read(&mut self, place: u32) -> Form {
        if self.is_control(place) && !self.forms.contains_key(&place) {
            let tokens = self.marking[place as usize].clone();
            self.forms.insert(place, self.needs.pin(&Form::place(place), &tokens));
        }
        let form = self.peek(place);
        self.work += 3 * cost::of_form(&form);
        form
    }

    /// Adds `factor * count`, where `count` is `value` now.
    fn add(&mut self, place: u32, factor: &BigInt, count: &Form, value: &BigInt) {
        let form = self.read(place).plus(count, factor);
        self.forms.insert(place, form);
        self.marking[place as usize] += factor * value;
        self.sleepers.remove(&place).into_iter().flatten().for_each(|sleeper| self.awake.insert(sleeper as usize));
    }

    fn varies(&self, form: &Form) -> bool {
        form.slope(&self.direction).is_none_or(|slope| !slope.is_zero())
    }

    /// `form / divisor`, rounded down, where `form` is `value` now. Either that or the remainder must stay the same.
    fn quotient(&mut self, form: Form, value: &BigInt, divisor: &BigInt) -> Form {
        let exact = form.clone().offset(&-value.mod_floor(divisor)).over(divisor);
        let keeps_remainder = |slope: BigInt| !slope.is_zero() && slope.is_multiple_of(divisor);
        if exact.divisor.is_one() || form.slope(&self.direction).is_some_and(keeps_remainder) {
            self.needs.require_whole(&exact);
            return exact;
        }
        let fresh = FIRST_QUOTIENT + self.quotients.len() as u32;
        let quotient = Form::place(*self.quotients.entry((form.clone(), divisor.clone())).or_insert(fresh));
        let remainder = form.plus(&quotient, &-divisor);
        self.needs.require_at_least(&remainder, &BigInt::ZERO);
        self.needs.require_at_most(&remainder, &(divisor - 1));
        quotient
    }

    /// Requires that one of the `usable` places blocks a transition now. Gives that place, if it may yet change.
    fn block(&mut self, number: u32, usable: impl Fn(u32) -> bool) -> Option<Option<u32>> {
        let fragility = |&(place, weight): &(u32, Option<u64>)| {
            if !self.touched.contains(&place) {
                return 1;
            }
            let form = self.peek(place);
            let unblocks = |slope: BigInt| if weight.is_some() { slope.is_positive() } else { slope.is_negative() };
            if form.is_constant() { 0 } else { 2 + u8::from(form.slope(&self.direction).is_none_or(unblocks)) }
        };
        let candidates = blockers(&self.transitions[number as usize], &self.marking).filter(|arc| usable(arc.0));
        let (place, weight) = candidates.min_by_key(fragility)?;
        self.work += cost::BLOCKER;
        if !self.touched.contains(&place) {
            self.needs.bystanders.insert(number);
            return Some(None);
        }
        let form = self.read(place);
        match weight {
            Some(weight) => self.needs.require_at_most(&form, &(weight - 1).into()),
            None => self.needs.require_at_least(&form, &BigInt::ONE),
        }
        Some(Some(place))
    }

    fn fire(&mut self, number: u32, copies: &BigInt) -> Option<()> {
        while let Some(above) = self.awake.lowest().filter(|&above| above < number as usize) {
            self.awake.remove(above);
            if let Some(place) = self.block(above as u32, |_| true)? {
                self.sleepers.entry(place).or_default().push(above as u32);
            }
        }
        let transition = &self.transitions[number as usize];
        for &place in &transition.inhibitors {
            let form = self.read(place);
            self.needs.require_at_most(&form, &BigInt::ZERO);
        }
        let inputs: Vec<(_, BigInt, _)> =
            transition.inputs.iter().map(|&Arc { place, weight }| (place, weight.into(), self.read(place))).collect();
        let limits = inputs.iter().filter(|(place, weight, _)| &self.marking[*place as usize] / weight == *copies);
        let growth = |(_, weight, form): &&(u32, BigInt, Form)| {
            (!form.is_constant(), form.slope(&self.direction).map(|slope| slope.div_floor(weight)))
        };
        let count = match limits.min_by_key(growth) {
            Some((place, weight, form)) => self.quotient(form.clone(), &self.marking[*place as usize].clone(), weight),
            None => BigInt::from(UNBOUNDED_COPIES).into(),
        };
        self.needs.require_at_least(&count, &BigInt::ONE);
        inputs.into_iter().for_each(|(_, weight, form)| self.needs.require_natural(form.plus(&count, &-weight)));
        gains(transition).for_each(|(place, gain)| self.add(place, &gain, &count, copies));
        self.steps = self.steps.clone().offset(&BigInt::ONE);
        self.work += cost::FIRING;
        Some(())
    }

    /// A form of an inner cycle as one of this round, given the same for that cycle's quotients.
    fn substitute(&mut self, form: &Form, quotients: &[Form]) -> Form {
        self.work += cost::of_form(form);
        form.substitute(|place| {
            place.checked_sub(FIRST_QUOTIENT).map_or_else(|| self.read(place), |at| quotients[at as usize].clone())
        })
    }

    fn point<'p>(&'p self, leap: &'p Leap) -> Point<'p> {
        Point { marking: &self.marking, quotients: &leap.quotients }
    }

    /// All rounds of an inner loop. What one round changes is pinned, but their number need not be.
    fn leap(&mut self, inner: &Cycle) -> Option<()> {
        let leap = inner.leap(self.transitions, &self.marking, &mut self.work)?;
        let (rounds, Guards { pinned, naturals, wholes, bystanders }) = (leap.rounds.as_ref()?, &inner.guards);
        let mut quotients = Vec::new();
        for (form, divisor) in &inner.quotients {
            let (value, form) = (form.value(self.point(&leap))?, self.substitute(form, &quotients));
            let quotient = self.quotient(form, &value, divisor);
            self.needs.require_at_least(&quotient, &BigInt::ZERO);
            quotients.push(quotient);
        }
        for (place, tokens) in pinned {
            let form = self.read(*place);
            self.needs.pin(&form, tokens);
        }
        for (place, change) in &inner.changes {
            let change = self.substitute(change, &quotients);
            self.needs
                .pin(&change, leap.differences.first().and_then(|first| first.get(place)).unwrap_or(&BigInt::ZERO));
        }
        for form in wholes {
            let form = self.substitute(form, &quotients);
            self.needs.require_whole(&form);
        }
        for number in bystanders {
            if !self.needs.bystanders.contains(number) {
                self.block(*number, |place| !inner.touched.contains(&place))?;
            }
        }
        let (count, steps) = self.count_rounds(inner, &leap, rounds, &quotients)?;
        for form in naturals {
            let (bound, first) = (
                series(form, self.point(&leap), &leap.differences)?.concave_bound(),
                self.substitute(form, &quotients),
            );
            let last = match &bound.0[..] {
                [_, slope] => first.clone().offset(&-slope).plus(&count, slope),
                _ => first.clone().offset(&(bound.at(&(rounds - 1)) - &bound.0[0])),
            };
            [first, last].into_iter().for_each(|end| self.needs.require_natural(end));
        }
        self.steps = steps.plus(&self.steps, &BigInt::ONE);
        match &leap.differences[..] {
            [each] => each.iter().for_each(|(&place, gain)| self.add(place, gain, &count, rounds)),
            _ => leap
                .change(rounds)
                .iter()
                .for_each(|(&place, gain)| self.add(place, gain, &BigInt::ONE.into(), &BigInt::ONE)),
        }
        Some(())
    }

    /// The rounds of an inner loop, and the steps of them all. The rounds are a constant unless all are alike.
    fn count_rounds(
        &mut self,
        inner: &Cycle,
        leap: &Leap,
        rounds: &BigInt,
        quotients: &[Form],
    ) -> Option<(Form, Form)> {
        let (each, steps_of_first) = (self.substitute(&inner.steps, quotients), &leap.steps.0[0]);
        if leap.differences.len() == 1 && leap.steps.is_constant() {
            let limiting = &inner.guards.naturals[leap.limiting];
            let (limit, form) =
                (series(limiting, self.point(leap), &leap.differences)?, self.substitute(limiting, quotients));
            let count = self.quotient(form, &limit.0[0], &-&limit.0[1]).offset(&BigInt::ONE);
            if each.is_constant() || self.varies(&count) {
                self.needs.pin(&each, steps_of_first);
                self.needs.require_at_least(&count, &BigInt::ONE);
                return Some((count.clone(), count.times(steps_of_first)));
            }
        }
        let growth = leap.steps.sum(rounds) - rounds * steps_of_first;
        Some((rounds.clone().into(), each.times(rounds).offset(&growth)))
    }

    fn finish(self, round: &[Event]) -> Cycle {
        let change =
            |&place: &u32| (place, self.needs.settled(self.peek(place).plus(&Form::place(place), &BigInt::NEG_ONE)));
        let mut changes: Vec<_> = self.touched.iter().map(change).collect();
        changes.retain(|(_, form)| !form.is_constant() || !form.constant.is_zero());
        let changed: FxHashSet<_> = changes.iter().map(|change| change.0).collect();
        let mut quotients = Vec::from_iter(self.quotients.clone());
        quotients.sort_by_key(|quotient| quotient.1);
        Cycle {
            quotients: quotients.into_iter().map(|quotient| quotient.0).collect(),
            first: round[0].first(),
            length: round.iter().map(Event::length).fold(0, u64::saturating_add),
            steps: self.needs.settled(self.steps.clone()),
            guards: self.needs.into_guards(&changed),
            touched: self.touched,
            changes,
        }
    }
}

/// What one copy of a transition adds to each place that it changes.
fn gains(transition: &Transition) -> impl Iterator<Item = (u32, BigInt)> + use<> {
    let changed = transition.exchanges().into_iter().filter(|(_, taken, given)| taken != given);
    changed.map(|(place, taken, given)| (place, (given as i64 - taken as i64).into()))
}
