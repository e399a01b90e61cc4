//! Recovers the control-flow graph of the program that a net is, as far as a run explores it.
//!
//! A place is *data* if it has held more than one token, or is filled by a transition whose inputs are all data. The
//! others are *control*, and a *state* is their marking. Few transitions are *open* in a state, that is, not blocked by
//! a control place. Each of those is an *arm* of the state, which tests and changes only data, and leads to an arm of
//! another state.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::native::{Action, Operand};
use crate::sleptsov::{Net, Transition, UNBOUNDED_COPIES};

/// Arms of one transition. Past this, the control places that tell them apart are really data, such as flags.
const MOST_VERSIONS: u32 = 64;
/// What a state or an arm costs beside its lists, in the units of [`Graph::work`].
const OVERHEAD: u64 = 16;

/// Stands for no arm, and is the transition of the arm at which a run halts.
pub const NONE: u32 = u32::MAX;

/// Where an arm's operands are.
#[derive(Clone, Copy, Default)]
pub struct Recipe {
    pub start: u32,
    pub changes: u32,
    pub end: u32,
    /// A control input makes this 1.
    pub most_copies: u64,
}

/// If its tests fail, the arm after it is tried. Whenever a run is at an arm, no earlier transition can fire.
#[derive(Clone, Copy)]
pub struct Arm {
    pub recipe: Recipe,
    pub transition: u32,
    /// Where a firing leads, or [`NONE`] before the first.
    pub next: u32,
    pub state: u32,
    pub enters_native_code: bool,
}

struct State {
    /// The control places that differ from [`Graph::base`], in ascending order.
    flipped: Rc<[u32]>,
    /// In ascending order. The first that tests no data is the last with an arm.
    open: Box<[u32]>,
    first_arm: u32,
}

/// The graph does not hold any more, because these places are data.
pub struct Demoted(pub Vec<u32>);

pub struct Graph<'n> {
    transitions: &'n [Transition],
    is_data: Vec<bool>,
    base: Vec<bool>,
    /// The transitions that read each control place.
    readers: Vec<Vec<u32>>,
    recipes: FxHashMap<u32, Recipe>,
    states: Vec<State>,
    state_numbers: FxHashMap<Rc<[u32]>, u32>,
    versions: Vec<u32>,
    /// The state that the marking's control places show. They are brought up to date only on demand.
    shown: u32,
    pub arms: Vec<Arm>,
    pub operands: Vec<Operand>,
    /// A measure of both the time and the memory that the graph has taken.
    pub work: u64,
}

impl<'n> Graph<'n> {
    pub fn new(net: &'n Net, is_data: &[bool], marking: &[u64]) -> Self {
        let is_data = data_places(net, is_data);
        let mut readers = vec![Vec::new(); marking.len()];
        for (transition, number) in net.transitions.iter().zip(0..) {
            let read = transition.inputs.iter().map(|arc| arc.place).chain(transition.inhibitors.iter().copied());
            read.filter(|&place| !is_data[place as usize]).for_each(|place| readers[place as usize].push(number));
        }
        Self {
            transitions: &net.transitions,
            is_data,
            base: marking.iter().map(|&tokens| tokens > 0).collect(),
            readers,
            recipes: FxHashMap::default(),
            states: Vec::new(),
            state_numbers: FxHashMap::default(),
            versions: vec![0; net.transitions.len()],
            shown: NONE,
            arms: Vec::new(),
            operands: Vec::new(),
            work: 0,
        }
    }

    pub fn action(&self, arm: &Arm) -> Action<'_> {
        let Recipe { start, changes, end, most_copies } = arm.recipe;
        let (tests, changes) = self.operands[start as usize..end as usize].split_at((changes - start) as usize);
        Action { tests, changes, most_copies }
    }

    /// The arm at which a run from `marking` starts.
    pub fn enter(&mut self, marking: &[u64]) -> Result<u32, Demoted> {
        let control = || (0..marking.len() as u32).filter(|&place| !self.is_data[place as usize]);
        let flipped: Vec<_> =
            control().filter(|&at| marking[at as usize] != u64::from(self.base[at as usize])).collect();
        demote(flipped.iter().copied().filter(|&place| marking[place as usize] > 1))?;
        self.shown = match self.state_numbers.get(&flipped[..]) {
            Some(&state) => state,
            None => self.add_state(flipped, (0..self.transitions.len() as u32).collect(), marking),
        };
        Ok(self.states[self.shown as usize].first_arm)
    }

    /// Writes the control places for a run that is at `arm`.
    pub fn show(&mut self, arm: u32, marking: &mut [u64]) {
        let state = self.arms[arm as usize].state;
        for (state, flips) in [(std::mem::replace(&mut self.shown, state), false), (state, true)] {
            for &place in &*self.states[state as usize].flipped {
                marking[place as usize] = (self.base[place as usize] != flips).into();
            }
        }
    }

    /// Works out where a firing of `arm` leads.
    pub fn link(&mut self, arm: u32, marking: &mut [u64]) -> Result<(), Demoted> {
        self.show(arm, marking);
        let Arm { transition: number, state, .. } = self.arms[arm as usize];
        let exchanges = self.transitions[number as usize].exchanges();
        let changed =
            exchanges.iter().filter(|&&(place, taken, given)| taken != given && !self.is_data[place as usize]);
        demote(changed.clone().filter(|it| marking[it.0 as usize] - it.1 + it.2 > 1).map(|it| it.0))?;
        let toggled: Vec<_> = changed.map(|exchange| exchange.0).collect();
        self.versions[number as usize] += 1;
        if self.versions[number as usize] > MOST_VERSIONS {
            return Err(Demoted(self.places_that_tell_apart(number)));
        }

        let from = &self.states[state as usize];
        let flipped = with_count([&from.flipped[..], &toggled].concat(), |count| count == 1);
        self.work += flipped.len() as u64;
        let target = self.state_numbers.get(&flipped[..]).copied();
        let target = target.unwrap_or_else(|| {
            let mut candidates = self.states[state as usize].open.to_vec();
            toggled.iter().for_each(|&place| candidates.extend(&self.readers[place as usize]));
            toggled.iter().for_each(|&place| marking[place as usize] ^= 1);
            self.shown = self.add_state(flipped, with_count(candidates, |_| true), marking);
            self.shown
        });
        let skipped = self.still_blocked(&self.states[target as usize].open, number, &exchanges);
        self.work += skipped as u64;
        self.arms[arm as usize].next = self.states[target as usize].first_arm + skipped as u32;
        Ok(())
    }

    /// How many of the first transitions of `open` are sure to be blocked just after `fired` has fired.
    fn still_blocked(&self, open: &[u32], fired: u32, exchanges: &[(u32, u64, u64)]) -> usize {
        let exchange = |place| exchanges.binary_search_by_key(&place, |it| it.0).map(|at| exchanges[at]);
        let is_helped = |transition: &Transition| {
            transition.inputs.iter().any(|arc| exchange(arc.place).is_ok_and(|(_, taken, given)| given > taken))
                || transition.inhibitors.iter().any(|&at| exchange(at).is_ok_and(|(_, taken, given)| given < taken))
        };
        let inputs = || exchanges.iter().filter(|&&(_, taken, _)| taken > 0);
        let exhausts_itself = inputs().next().is_some() && inputs().all(|&(.., given)| given == 0);
        let is_blocked = |&&number: &&u32| match number == fired {
            true => exhausts_itself,
            false => number < fired && !is_helped(&self.transitions[number as usize]),
        };
        open.iter().take_while(is_blocked).count()
    }

    fn places_that_tell_apart(&self, transition: u32) -> Vec<u32> {
        let versions = self.arms.iter().filter(|arm| arm.transition == transition && arm.next != NONE);
        let sets: Vec<_> = versions.map(|arm| &self.states[arm.state as usize].flipped[..]).collect();
        with_count(sets.concat(), |count| count < sets.len())
    }

    /// `marking` shows the new state, and `candidates` has all transitions that are open in it.
    fn add_state(&mut self, flipped: Vec<u32>, mut candidates: Vec<u32>, marking: &[u64]) -> u32 {
        self.work += OVERHEAD + (flipped.len() + candidates.len()) as u64;
        candidates.retain(|&number| {
            let Transition { inputs, inhibitors, .. } = &self.transitions[number as usize];
            inputs.iter().all(|arc| self.is_data[arc.place as usize] || marking[arc.place as usize] >= arc.weight)
                && inhibitors.iter().all(|&place| self.is_data[place as usize] || marking[place as usize] == 0)
        });
        let (state, first_arm) = (self.states.len() as u32, self.arms.len() as u32);
        for &transition in candidates.iter().chain(&[NONE]) {
            let recipe = if transition == NONE { Recipe::default() } else { self.recipe(transition) };
            self.arms.push(Arm { recipe, transition, next: NONE, state, enters_native_code: false });
            self.work += OVERHEAD;
            if recipe.start == recipe.changes {
                break;
            }
        }
        let flipped = Rc::<[u32]>::from(flipped);
        self.state_numbers.insert(flipped.clone(), state);
        self.states.push(State { flipped, open: candidates.into(), first_arm });
        state
    }

    fn recipe(&mut self, number: u32) -> Recipe {
        *self.recipes.entry(number).or_insert_with(|| {
            let transition = &self.transitions[number as usize];
            let is_data = |place: u32| self.is_data[place as usize];
            let mut add = |operands: &mut dyn Iterator<Item = Operand>| -> Range<u32> {
                let start = self.operands.len() as u32;
                self.operands.extend(operands.filter(|operand| is_data(operand.place)));
                start..self.operands.len() as u32
            };
            let inhibitors = transition.inhibitors.iter().map(|&place| Operand { place, amount: -1 });
            let inputs = transition.inputs.iter().map(|arc| Operand { place: arc.place, amount: arc.weight as i64 });
            let tests = add(&mut inhibitors.chain(inputs));
            let exchanges = transition.exchanges();
            let changes = (exchanges.iter().filter(|(_, taken, given)| taken != given))
                .map(|&(place, taken, given)| Operand { place, amount: given as i64 - taken as i64 });
            let most_copies = match &transition.inputs[..] {
                [] => UNBOUNDED_COPIES,
                inputs if inputs.iter().all(|arc| is_data(arc.place)) => u64::MAX,
                _ => 1,
            };
            Recipe { start: tests.start, changes: tests.end, end: add(&mut { changes }).end, most_copies }
        })
    }
}

/// Adds to the `known` ones all that a transition fills which may fire in many copies. One that changes a control
/// place is then left with a control input, and so with a single copy.
fn data_places(net: &Net, known: &[bool]) -> Vec<bool> {
    let mut is_data = known.to_vec();
    // A transition waits for one of its inputs to become data, and then looks on from there.
    let mut waiting = vec![Vec::new(); known.len()];
    let mut pending: Vec<_> = net.transitions.iter().map(|one| (&one.inputs[..], &one.outputs)).collect();
    while let Some((inputs, outputs)) = pending.pop() {
        match inputs.iter().position(|arc| !is_data[arc.place as usize]) {
            Some(at) => waiting[inputs[at].place as usize].push((&inputs[at..], outputs)),
            None => outputs.iter().for_each(|arc| {
                is_data[arc.place as usize] = true;
                pending.append(&mut waiting[arc.place as usize]);
            }),
        }
    }
    is_data
}

fn demote(places: impl Iterator<Item = u32>) -> Result<(), Demoted> {
    let places: Vec<_> = places.collect();
    if places.is_empty() { Ok(()) } else { Err(Demoted(places)) }
}

/// In ascending order, the numbers whose count of occurrences is `wanted`.
fn with_count(mut numbers: Vec<u32>, wanted: impl Fn(usize) -> bool) -> Vec<u32> {
    numbers.sort();
    numbers.chunk_by(u32::eq).filter(|run| wanted(run.len())).map(|run| run[0]).collect()
}
