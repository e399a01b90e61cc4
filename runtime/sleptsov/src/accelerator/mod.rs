//! A VM on big integers that takes all rounds of a loop at once. Its steps and markings are those of the plain VM.
//!
//! When the `history` shows the same round twice, a `proof` turns it into a `cycle`: guards, under which any marking
//! makes that round, and the round's effect. A leap over a cycle's rounds is an event like a firing, so rounds that
//! contain leaps give the cycles of outer loops.

pub mod cost;
mod cycle;
mod form;
mod history;
mod needs;
mod proof;
mod series;

use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::{ToPrimitive, Zero};
use rustc_hash::FxHashMap;

use self::cycle::{Cycle, Leap};
use self::history::{Event, History};
use self::proof::Proof;
use crate::cpu::interpreter::Interpreter;
use crate::{Fault, MOST_BITS, MOST_TOKENS, Marking, Net, Stop, UNBOUNDED_COPIES};

/// Of the cycles that start with one transition.
const MOST_CYCLES: usize = 8;
/// A proof has paid if it leads straight to a leap over this many rounds.
const MANY_ROUNDS: u32 = 16;

struct Known {
    cycle: Rc<Cycle>,
    number: u64,
    last_used: u64,
}

/// What the accelerator has done since it was last asked.
#[derive(Default)]
pub struct Effort {
    /// In the units of [`cost`].
    pub running: u64,
    pub proving: u64,
    /// At most `u64::MAX`.
    pub steps: u64,
}

pub struct Accelerator<'n> {
    net: &'n Net,
    marking: Vec<BigInt>,
    /// The marking up to `u64::MAX`, which is all that it takes to tell whether a transition can fire.
    clipped: Vec<u64>,
    /// How many places hold more than the plain VM can.
    wide_places: usize,
    interpreter: Interpreter<'n>,
    history: History,
    /// By their first transition. The longest come first, so that an outer loop goes before its inner ones.
    cycles: FxHashMap<u32, Vec<Known>>,
    pub steps: BigInt,
    pub effort: Effort,
    pub leaps: u64,
    /// The run is in a cycle whose rounds never end.
    pub is_endless: bool,
}

impl<'n> Accelerator<'n> {
    pub fn new(net: &'n Net) -> Self {
        Self {
            net,
            marking: vec![BigInt::ZERO; net.marking.len()],
            clipped: vec![0; net.marking.len()],
            wide_places: 0,
            interpreter: Interpreter::new(net),
            history: History::new(),
            cycles: FxHashMap::default(),
            steps: BigInt::ZERO,
            effort: Effort::default(),
            leaps: 0,
            is_endless: false,
        }
    }

    pub fn marking(&self) -> Marking<'_> {
        Marking { clipped: &self.clipped, exact: Some(&self.marking) }
    }

    pub fn fits_the_plain_vm(&self) -> bool {
        self.wide_places == 0
    }

    /// Goes on from another marking, with the cycles that it knows.
    pub fn load(&mut self, marking: &[u64], steps: BigInt) {
        for (&tokens, place) in marking.iter().zip(0..) {
            if tokens != self.clipped[place as usize] {
                self.set(place, tokens.into());
            }
        }
        self.history.clear();
        self.steps = steps;
        self.effort.running += cost::of_scan(marking.len());
    }

    pub fn set(&mut self, place: u32, tokens: BigInt) {
        self.marking[place as usize] = tokens;
        self.note_change(place);
        self.history.clear();
        self.is_endless = false;
    }

    fn note_change(&mut self, place: u32) {
        let place = place as usize;
        let tokens = self.marking[place].to_u64().unwrap_or(u64::MAX);
        let before = std::mem::replace(&mut self.clipped[place], tokens);
        self.wide_places = self.wide_places + usize::from(tokens > MOST_TOKENS) - usize::from(before > MOST_TOKENS);
        self.interpreter.is_data[place] |= tokens > 1;
        self.interpreter.note_change(place);
        self.effort.running += cost::ARC + cost::of_number(&self.marking[place]);
    }

    fn add(&mut self, place: u32, gain: &BigInt) -> Result<(), Fault> {
        self.marking[place as usize] += gain;
        self.note_change(place);
        if self.marking[place as usize].bits() > MOST_BITS { Err(Fault::TooLarge(place)) } else { Ok(()) }
    }

    fn count(&mut self, steps: &BigInt) {
        self.steps += steps;
        self.effort.steps = self.effort.steps.saturating_add(steps.to_u64().unwrap_or(u64::MAX));
    }

    pub fn first_fireable(&mut self) -> Option<u32> {
        self.interpreter.first_fireable(&self.clipped).map(|transition| transition as u32)
    }

    /// Makes one step with the first transition that can fire, and gives its copies.
    pub fn fire(&mut self, number: u32) -> Result<BigInt, Fault> {
        let transition = &self.net.transitions[number as usize];
        let copies = match transition.inputs.iter().any(|arc| self.clipped[arc.place as usize] == u64::MAX) {
            true => transition.inputs.iter().map(|arc| &self.marking[arc.place as usize] / arc.weight).min(),
            false => Some(transition.copies(&self.clipped).into()),
        };
        let copies = copies.unwrap_or(UNBOUNDED_COPIES.into());
        transition.inputs.iter().try_for_each(|arc| self.add(arc.place, &-(&copies * arc.weight)))?;
        transition.outputs.iter().try_for_each(|arc| self.add(arc.place, &(&copies * arc.weight)))?;
        self.count(&BigInt::ONE);
        self.effort.running += cost::FIRING;
        self.history.push(Event::Firing { transition: number, copies: copies.clone() });
        Ok(copies)
    }

    /// Makes a leap or a step, unless the run stops here. It may then spend `budget` on a proof.
    pub fn advance(&mut self, limit: Option<&BigInt>, budget: u64) -> Result<Option<Stop>, Fault> {
        let Some(transition) = self.first_fireable() else { return Ok(Some(Stop::Halted)) };
        if limit.is_some_and(|limit| self.steps >= *limit) {
            return Ok(Some(Stop::Limit));
        }
        if !self.leap(transition, limit)? {
            if self.is_endless && limit.is_none() {
                return Ok(Some(Stop::Endless));
            }
            self.fire(transition)?;
        }
        self.learn(budget);
        Ok(None)
    }

    /// Tells whether it has found a cycle that starts with `transition`, and has taken its rounds.
    fn leap(&mut self, transition: u32, limit: Option<&BigInt>) -> Result<bool, Fault> {
        for known in self.cycles.get_mut(&transition).into_iter().flatten() {
            let leap = known.cycle.leap(&self.net.transitions, &self.marking, &mut self.effort.running);
            let Some(leap) = leap.filter(|leap| lasts(leap, 2)) else { continue };
            self.is_endless |= leap.rounds.is_none();
            let rounds = match (&leap.rounds, limit.map(|limit| limit - &self.steps)) {
                (None, None) => return Ok(false),
                (Some(rounds), left) if left.as_ref().is_none_or(|left| leap.steps.sum(rounds) <= *left) => {
                    rounds.clone()
                }
                (rounds, left) => {
                    let left = left.expect("only a limit cuts a leap short");
                    leap.steps.rounds_within(&left, rounds.as_ref().unwrap_or(&left))
                }
            };
            if rounds.is_zero() {
                continue;
            }
            known.last_used = self.history.time;
            let (number, cycle, change) = (known.number, known.cycle.clone(), leap.change(&rounds));
            change.iter().try_for_each(|(&place, gain)| self.add(place, gain))?;
            self.count(&leap.steps.sum(&rounds));
            self.leaps += 1;
            // A proof finds the rounds of an inner loop again from the marking, and knows of no limit.
            if Some(rounds) == leap.rounds {
                self.history.push(Event::Leap { number, cycle, change });
            } else {
                self.history.clear();
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn learn(&mut self, budget: u64) {
        let (transitions, nodes) = (&self.net.transitions[..], self.net.transitions.len() + self.marking.len());
        let Some(repeat) = self.history.repeat().filter(|it| cost::of_proof(it.period, nodes) <= budget) else {
            return;
        };
        let round = self.history.round(repeat);
        let (cycle, work) = Proof::new(transitions, &self.interpreter.is_data, &self.marking, round).run(round, budget);
        self.effort.proving += work;
        let onward = cycle.as_ref().and_then(|cycle| cycle.leap(transitions, &self.marking, &mut self.effort.proving));
        self.history.note_attempt(repeat, onward.is_some_and(|leap| lasts(&leap, MANY_ROUNDS)));
        let Some(cycle) = cycle else { return };
        let (known, time) = (self.cycles.entry(cycle.first).or_default(), self.history.time);
        if let Some(stalest) = (0..known.len()).min_by_key(|&at| known[at].last_used)
            && known.len() == MOST_CYCLES
        {
            known.remove(stalest);
        }
        let position = known.partition_point(|known| known.cycle.length > cycle.length);
        known.insert(position, Known { cycle: Rc::new(cycle), number: time, last_used: time });
    }
}

fn lasts(leap: &Leap, rounds: u32) -> bool {
    leap.rounds.as_ref().is_none_or(|own| *own >= rounds.into())
}
