//! What a round needs of the marking that it starts from. Of several bounds on the same terms, only the tightest is kept.

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cost;
use super::cycle::Guards;
use super::form::{FIRST_QUOTIENT, Form};

#[derive(Default)]
pub struct Needs {
    /// The least and the most tokens that a place may start with.
    ranges: FxHashMap<u32, (BigInt, Option<BigInt>)>,
    /// For the terms of each other inequality, its least constant.
    naturals: FxHashMap<Vec<(u32, BigInt)>, BigInt>,
    wholes: FxHashSet<Form>,
    pub bystanders: FxHashSet<u32>,
    pub work: u64,
}

impl Needs {
    fn pinned(&self, place: u32) -> Option<&BigInt> {
        self.ranges.get(&place).and_then(|(least, most)| most.as_ref().filter(|&most| most == least))
    }

    /// Without the places that have been pinned since it was made.
    pub fn settled(&self, form: Form) -> Form {
        if form.terms.iter().all(|term| self.pinned(term.0).is_none()) {
            return form;
        }
        form.substitute(|place| self.pinned(place).map_or_else(|| Form::place(place), |tokens| tokens.clone().into()))
    }

    pub fn require_natural(&mut self, form: Form) {
        if form.is_natural() {
            return;
        }
        self.work += 3 * cost::of_form(&form);
        let Form { terms, constant, .. } = form.into_inequality();
        match &terms[..] {
            [(place, factor)] => {
                let (least, most) = self.ranges.entry(*place).or_default();
                if factor.is_positive() {
                    *least = (-constant).max(std::mem::take(least));
                } else if most.as_ref().is_none_or(|most| constant < *most) {
                    *most = Some(constant);
                }
            }
            _ if self.naturals.get(&terms).is_some_and(|known| *known <= constant) => {}
            _ => drop(self.naturals.insert(terms, constant)),
        }
    }

    pub fn require_at_least(&mut self, form: &Form, least: &BigInt) {
        self.require_natural(form.clone().offset(&-least));
    }

    pub fn require_at_most(&mut self, form: &Form, most: &BigInt) {
        self.require_natural(Form::from(most.clone()).plus(form, &BigInt::NEG_ONE));
    }

    pub fn pin(&mut self, form: &Form, value: &BigInt) -> Form {
        if !form.is_constant() {
            self.require_at_least(form, value);
            self.require_at_most(form, value);
        }
        value.clone().into()
    }

    pub fn require_whole(&mut self, form: &Form) {
        self.wholes.extend((!form.divisor.is_one()).then(|| form.clone()));
    }

    /// For a round after which the `changed` places may hold other tokens.
    pub fn into_guards(mut self, changed: &FxHashSet<u32>) -> Guards {
        let others = std::mem::take(&mut self.naturals).into_iter();
        let others = others.map(|(terms, constant)| self.settled(Form { terms, ..constant.into() }).into_inequality());
        let (mut naturals, mut pinned): (Vec<_>, Vec<_>) = (others.collect(), Vec::new());
        for (&place, (least, most)) in &self.ranges {
            if most.as_ref() == Some(least) && !changed.contains(&place) && place < FIRST_QUOTIENT {
                pinned.push((place, least.clone()));
            } else {
                naturals.push(Form::place(place).offset(&-least));
                naturals.extend(most.iter().map(|most| Form::place(place).times(&BigInt::NEG_ONE).offset(most)));
            }
        }
        naturals.retain(|form| !form.is_natural());
        // A control place that holds a token tells best whether the net is in this loop.
        pinned.sort_by_key(|(place, tokens)| (tokens.is_zero(), *place));
        let wholes = self.wholes.iter().map(|form| self.settled(form.clone())).filter(|form| !form.divisor.is_one());
        Guards { pinned, naturals, wholes: wholes.collect(), bystanders: self.bystanders.into_iter().collect() }
    }
}
