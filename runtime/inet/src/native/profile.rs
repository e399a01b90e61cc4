//! What the instructions have met in the slices that were watched.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Listing;
use crate::Small;
use crate::port::{self, Port};

/// Further operands are not looked at.
pub const MOST_TESTED: usize = 3;

/// As much of a port as native code is specialised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    /// The end of a wire on which nothing has come.
    Wire,
    /// An eraser or a reference.
    Leaf,
    /// A 24-bit number of this kind.
    Small(u32),
    /// A bare operator, such as `[+]`, which makes numbers of this kind.
    Symbol(u32),
    /// A typed number in its port, with the number of its type.
    Number(u8),
    /// A constructor into which nothing points.
    Pair,
    Other,
}

impl Class {
    /// As far as the port itself tells.
    pub fn of(port: Port) -> Self {
        let small = Small(port.index());
        match port.tag() {
            _ if port.is_auxiliary() => Self::Wire,
            port::ERASER | port::REFERENCE => Self::Leaf,
            port::SMALL if small.is_symbol() => Self::Symbol(small.payload()),
            port::SMALL => Self::Small(small.kind()),
            port::WIDE | port::REAL => Self::Number(port.element() as u8),
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Seen {
    /// Those of the operands in most visits, if any had a majority.
    pub classes: [Class; MOST_TESTED],
    /// For each operand, whether it has had to be picked up from a wire.
    pub was_delivered: [bool; MOST_TESTED],
    /// There have been other classes too, or native code has left here.
    pub varies: bool,
    pub(super) visits: u64,
    /// As in Boyer and Moore's majority vote.
    lead: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Profile {
    /// By position.
    instructions: FxHashMap<u32, Seen>,
    /// The instructions that have been watched since this was last taken.
    #[serde(skip)]
    pub(super) visits: u64,
}

impl Profile {
    /// `None` for an instruction that has not run.
    pub fn seen(&self, position: u32) -> Option<Seen> {
        self.instructions.get(&position).copied()
    }

    pub(super) fn instructions(&self) -> impl ExactSizeIterator<Item = (u32, &Seen)> {
        self.instructions.iter().map(|(&position, seen)| (position, seen))
    }

    pub(crate) fn note(&mut self, position: usize, classes: [Class; MOST_TESTED], was_delivered: [bool; MOST_TESTED]) {
        let first = Seen { classes, was_delivered, varies: false, visits: 0, lead: 0 };
        let seen = self.instructions.entry(position as u32).or_insert(first);
        seen.varies |= seen.classes != classes;
        if seen.lead == 0 {
            seen.classes = classes;
        }
        seen.lead = if seen.classes == classes { seen.lead + 1 } else { seen.lead - 1 };
        seen.was_delivered.iter_mut().zip(was_delivered).for_each(|(ever, now)| *ever |= now);
        seen.visits += 1;
        self.visits += 1;
    }

    pub(crate) fn note_exit(&mut self, position: usize) {
        self.instructions.entry(position as u32).and_modify(|seen| seen.varies = true);
    }

    /// For the procedures that take arguments. The others only serve references that are met by chance.
    pub(super) fn guessed(listing: Listing) -> Self {
        let program = listing.0;
        let is_called = |&position: &usize| program.procedures[program.procedure_at(position as u32)].1 > 0;
        let guess = |position: usize| {
            let classes = listing.guess(position);
            (position as u32, Seen { classes, was_delivered: [true; MOST_TESTED], varies: true, visits: 0, lead: 0 })
        };
        Self { instructions: (0..program.code.len()).filter(is_called).map(guess).collect(), visits: 0 }
    }
}
