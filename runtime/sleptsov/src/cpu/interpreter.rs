//! Finds the first fireable transition without looking at those that cannot have become fireable.
//!
//! A transition that is found blocked sleeps on one place that blocks it, and becomes a candidate again only when that
//! place gains tokens or, for an inhibitor, empties. It needs no tables, so a short run starts at once.

use super::lowest::LowestSet;
use crate::{MOST_TOKENS, Net, Transition};

/// Indices of a place's two lists of sleepers.
const FOR_TOKENS: usize = 0;
const FOR_EMPTY: usize = 1;

/// Links hold a transition's number plus one, so that zeroed memory is a set of empty lists.
#[derive(Clone, Copy, Default)]
struct Sleeper {
    next: u32,
    /// The arc after the one that blocked it last. To look on from there moves it off a place that changes often.
    resume: u32,
}

pub struct Interpreter<'n> {
    transitions: &'n [Transition],
    lists: Vec<[u32; 2]>,
    sleepers: Vec<Sleeper>,
    candidates: LowestSet,
    /// No candidate is below it.
    floor: usize,
    /// The places that are known not to be mere control places: they have held more than one token, for a start.
    pub is_data: Vec<bool>,
}

impl<'n> Interpreter<'n> {
    pub fn new(net: &'n Net) -> Self {
        Self {
            transitions: &net.transitions,
            lists: vec![[0; 2]; net.marking.len()],
            sleepers: vec![Sleeper::default(); net.transitions.len()],
            candidates: LowestSet::full(net.transitions.len()),
            floor: 0,
            is_data: net.marking.iter().map(|&tokens| tokens > 1).collect(),
        }
    }

    /// For a marking that has changed without its knowledge.
    pub fn wake_all(&mut self) {
        self.lists.fill([0; 2]);
        self.candidates.fill();
        self.floor = 0;
    }

    #[inline]
    fn wake(&mut self, place: usize, list: usize) {
        let mut link = std::mem::take(&mut self.lists[place][list]);
        while let Some(number) = (link as usize).checked_sub(1) {
            self.candidates.insert(number);
            self.floor = self.floor.min(number);
            link = self.sleepers[number].next;
        }
    }

    pub fn note_change(&mut self, place: usize) {
        self.wake(place, FOR_TOKENS);
        self.wake(place, FOR_EMPTY);
    }

    #[inline]
    pub fn first_fireable(&mut self, marking: &[u64]) -> Option<usize> {
        loop {
            self.floor = self.candidates.lowest_from(self.floor)?;
            if !self.falls_asleep(self.floor, marking) {
                return Some(self.floor);
            }
        }
    }

    #[inline]
    fn falls_asleep(&mut self, number: usize, marking: &[u64]) -> bool {
        let (Transition { inputs, inhibitors, .. }, sleeper) = (&self.transitions[number], &mut self.sleepers[number]);
        let (arcs, mut at) = (inhibitors.len() + inputs.len(), sleeper.resume as usize);
        for _ in 0..arcs {
            let (place, list, blocks) = match inhibitors.get(at) {
                Some(&place) => (place, FOR_EMPTY, marking[place as usize] > 0),
                None => {
                    let arc = inputs[at - inhibitors.len()];
                    (arc.place, FOR_TOKENS, marking[arc.place as usize] < arc.weight)
                }
            };
            at = if at + 1 == arcs { 0 } else { at + 1 };
            if blocks {
                let next = std::mem::replace(&mut self.lists[place as usize][list], number as u32 + 1);
                *sleeper = Sleeper { next, resume: at as u32 };
                self.candidates.remove(number);
                return true;
            }
        }
        false
    }

    /// Gives the copies, or else the lowest place that would overflow, and then changes nothing.
    #[inline]
    pub fn fire(&mut self, number: usize, marking: &mut [u64]) -> Result<u64, u32> {
        let transition = &self.transitions[number];
        let copies = transition.copies(marking);
        for arc in &transition.inputs {
            let place = arc.place as usize;
            marking[place] -= copies * arc.weight;
            if marking[place] == 0 {
                self.wake(place, FOR_EMPTY);
            }
        }
        let mut overflowing = u32::MAX;
        for arc in &transition.outputs {
            let place = arc.place as usize;
            let tokens = u128::from(marking[place]) + u128::from(copies) * u128::from(arc.weight);
            if tokens > MOST_TOKENS.into() {
                overflowing = overflowing.min(arc.place);
            }
            marking[place] = tokens as u64;
            self.is_data[place] |= tokens > 1;
            self.wake(place, FOR_TOKENS);
        }
        if overflowing == u32::MAX {
            return Ok(copies);
        }
        self.undo(transition, copies, marking);
        Err(overflowing)
    }

    #[cold]
    fn undo(&mut self, transition: &Transition, copies: u64, marking: &mut [u64]) {
        for (place, taken, given) in transition.exchanges() {
            let tokens = &mut marking[place as usize];
            *tokens = tokens.wrapping_add(copies.wrapping_mul(taken.wrapping_sub(given)));
        }
        self.wake_all();
    }
}
