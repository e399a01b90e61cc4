//! Recovers the control-flow graph of the program that a net is, as far as a run explores it.
//!
//! A place is *data* if it has held more than one token, or is filled by a transition whose inputs are all data. The
//! others are *control*, and a *state* is their marking. Few transitions are *open* in a state, that is, not blocked by
//! a control place. Each of those is an *arm* of the state, which tests and changes only data, and leads to an arm of
//! another state.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::action::{Action, Operand};
use super::open::{self, Index};
use super::places::{self, with_count};
use crate::{Net, Transition, UNBOUNDED_COPIES};

/// When a transition has fired in this many states, and at each doubling, they are searched for flags.
const MANY_VERSIONS: usize = 64;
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
    index: Index,
    recipes: FxHashMap<u32, Recipe>,
    states: Vec<State>,
    state_numbers: FxHashMap<Rc<[u32]>, u32>,
    /// The states in which each transition has fired.
    versions: FxHashMap<u32, Vec<u32>>,
    /// The state that the marking's control places show. They are brought up to date only on demand.
    shown: u32,
    pub arms: Vec<Arm>,
    pub operands: Vec<Operand>,
    /// A measure of both the time and the memory that the graph has taken.
    pub work: u64,
}

impl<'n> Graph<'n> {
    pub fn new(net: &'n Net, is_data: &[bool], marking: &[u64]) -> Self {
        let is_data = places::data(net, is_data);
        Self {
            transitions: &net.transitions,
            index: Index::new(&net.transitions, &is_data, marking),
            is_data,
            base: marking.iter().map(|&tokens| tokens > 0).collect(),
            recipes: FxHashMap::default(),
            states: Vec::new(),
            state_numbers: FxHashMap::default(),
            versions: FxHashMap::default(),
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
            None => self.add_state(flipped, marking),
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
        let versions = self.versions.entry(number).or_default();
        versions.push(state);
        if versions.len() >= MANY_VERSIONS && versions.len().is_power_of_two() {
            let states: Vec<_> = versions.iter().map(|&state| &*self.states[state as usize].flipped).collect();
            demote(places::flags(&states).into_iter())?;
        }

        let from = &self.states[state as usize];
        let flipped = with_count([&from.flipped[..], &toggled].concat(), |count| count == 1);
        self.work += flipped.len() as u64;
        let target = self.state_numbers.get(&flipped[..]).copied();
        let target = target.unwrap_or_else(|| {
            toggled.iter().for_each(|&place| marking[place as usize] ^= 1);
            self.shown = self.add_state(flipped, marking);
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

    /// `marking` shows the new state.
    fn add_state(&mut self, flipped: Vec<u32>, marking: &[u64]) -> u32 {
        let mut candidates = self.index.candidates(&flipped);
        self.work += OVERHEAD + (flipped.len() + candidates.len()) as u64;
        candidates.retain(|&number| open::is_open(&self.transitions[number as usize], &self.is_data, marking));
        candidates.sort_unstable();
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

fn demote(places: impl Iterator<Item = u32>) -> Result<(), Demoted> {
    let places: Vec<_> = places.collect();
    if places.is_empty() { Ok(()) } else { Err(Demoted(places)) }
}
