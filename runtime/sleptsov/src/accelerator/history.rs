//! The latest events of a run, and the rounds that have just happened twice in a row.
//!
//! Rounds are compared by their hashes. A collision costs a proof that comes to nothing, never a result.

use std::rc::Rc;

use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use super::cycle::Cycle;
use super::form::Change;

/// How many earlier occurrences of the last event are tried as the end of the round before.
const MOST_PERIODS: usize = 8;
/// A history of this many events, or of fewer and larger ones, starts afresh.
const MOST_SIZE: u64 = 1 << 19;
const MOST_ATTEMPTS: usize = 1 << 16;
/// Odd, and otherwise arbitrary.
const BASE: u64 = 0x9e37_79b9_7f4a_7c15;

pub enum Event {
    Firing {
        transition: u32,
        copies: BigInt,
    },
    /// Over all rounds that a cycle could make. Each cycle has a `number` of its own.
    Leap {
        number: u64,
        cycle: Rc<Cycle>,
        change: Change,
    },
}

impl Event {
    pub fn first(&self) -> u32 {
        match self {
            Self::Firing { transition, .. } => *transition,
            Self::Leap { cycle, .. } => cycle.first,
        }
    }

    pub fn length(&self) -> u64 {
        if let Self::Leap { cycle, .. } = self { cycle.length } else { 1 }
    }

    /// The same for events that differ only in their amounts.
    fn hash(&self) -> u64 {
        let kind = match self {
            Self::Firing { transition, .. } => 2 * u64::from(*transition) + 1,
            Self::Leap { number, .. } => 2 * number + 2,
        };
        (0..2).fold(kind, |hash, _| (hash ^ hash >> 31).wrapping_mul(BASE).rotate_left(29))
    }

    fn size(&self) -> u64 {
        let size = |number: &BigInt| 1 + number.bits() / 1024;
        match self {
            Self::Firing { copies, .. } => size(copies),
            Self::Leap { change, .. } => 1 + change.values().map(size).sum::<u64>(),
        }
    }
}

/// What is known of the first so many events.
#[derive(Clone, Copy)]
struct Prefix {
    hash: u64,
    /// Of the hashes of the events. Unlike `hash`, that of a round does not depend on where the round starts.
    sum: u64,
    /// [`BASE`] to the power of the length.
    power: u64,
    /// The length of the longest shorter prefix that ends in the same event, or 0.
    previous: usize,
}

/// The last `period` events.
#[derive(Clone, Copy)]
pub struct Repeat {
    pub period: usize,
    name: u64,
}

#[derive(Default)]
struct Attempts {
    count: u32,
    /// The time of the next.
    not_before: u64,
}

pub struct History {
    events: Vec<Event>,
    prefixes: Vec<Prefix>,
    /// For the hash of each event, the longest prefix that ends in it.
    latest: FxHashMap<u64, usize>,
    size: u64,
    /// Counts all events that there have been.
    pub time: u64,
    attempts: FxHashMap<u64, Attempts>,
}

impl History {
    pub fn new() -> Self {
        let (latest, attempts, empty) =
            (FxHashMap::default(), FxHashMap::default(), Prefix { hash: 0, sum: 0, power: 1, previous: 0 });
        Self { events: Vec::new(), prefixes: vec![empty], latest, size: 0, time: 0, attempts }
    }

    pub fn clear(&mut self) {
        self.events.clear();
        self.prefixes.truncate(1);
        (self.latest, self.size) = Default::default();
    }

    pub fn push(&mut self, event: Event) {
        if self.size > MOST_SIZE {
            self.clear();
        }
        let (own, Prefix { hash, sum, power, .. }) = (event.hash(), self.prefixes[self.events.len()]);
        (self.size, self.time) = (self.size + event.size(), self.time + 1);
        self.events.push(event);
        self.prefixes.push(Prefix {
            hash: hash.wrapping_mul(BASE).wrapping_add(own),
            sum: sum.wrapping_add(own),
            power: power.wrapping_mul(BASE),
            previous: self.latest.insert(own, self.events.len()).unwrap_or(0),
        });
    }

    /// The shortest that is due for an attempt.
    pub fn repeat(&self) -> Option<Repeat> {
        let (prefixes, end) = (&self.prefixes, self.events.len());
        let hash = |from: usize, to: usize| {
            prefixes[to].hash.wrapping_sub(prefixes[from].hash.wrapping_mul(prefixes[to - from].power))
        };
        std::iter::successors(Some(prefixes[end].previous), |&middle| Some(prefixes[middle].previous))
            .take(MOST_PERIODS)
            .take_while(|&middle| middle > 0 && 2 * middle >= end)
            .filter(|&middle| hash(2 * middle - end, middle) == hash(middle, end))
            .map(|middle| Repeat { period: end - middle, name: prefixes[end].sum.wrapping_sub(prefixes[middle].sum) })
            .find(|repeat| self.attempts.get(&repeat.name).is_none_or(|attempts| attempts.not_before <= self.time))
    }

    pub fn round(&self, repeat: Repeat) -> &[Event] {
        &self.events[self.events.len() - repeat.period..]
    }

    /// Each attempt in a row that has not paid doubles the wait for the next.
    pub fn note_attempt(&mut self, repeat: Repeat, has_paid: bool) {
        if self.attempts.len() >= MOST_ATTEMPTS {
            self.attempts.clear();
        }
        let Attempts { count, not_before } = self.attempts.entry(repeat.name).or_default();
        *count = if has_paid { 0 } else { (*count + 1).min(40) };
        *not_before = self.time + ((repeat.period as u64) << *count) / 2;
    }
}
