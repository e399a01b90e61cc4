//! One thread's redexes, filed by the kind of their interaction.

use std::ops::Range;

use super::execute::Registers;
use crate::code::Register;
use crate::port::{self, Port};
use crate::stack::Stack;

/// The first four are the follows, with the numbers of the tags that they follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    FollowLeft0,
    FollowRight0,
    FollowLeft1,
    FollowRight1,
    /// An eraser, a number or a reference spreads over a node.
    Erase,
    Annihilate,
    Operate,
    Switch,
    Apply,
    Amb,
    Commute,
    /// These two have no buffer of pairs.
    Call,
    Void,
}

const BUFFERS: usize = Rule::Call as usize;

/// From this many independent calls on, they are taken to be alike in size, and half of them make a task.
const MANY_CALLS: usize = 64;

/// A set of rules.
pub type Rules = u16;

impl Rule {
    pub const FOLLOWS: [Self; 4] = [Self::FollowLeft0, Self::FollowRight0, Self::FollowLeft1, Self::FollowRight1];
    /// Those that only ever make a net smaller, and touch nothing but their own pair.
    pub const SHRINKING: Rules =
        Self::Erase.bit() | Self::Annihilate.bit() | Self::Operate.bit() | Self::Switch.bit() | Self::Apply.bit();

    pub const fn bit(self) -> Rules {
        1 << self as u16
    }

    /// For principal ports with `low <= high`. Duplicators annihilate only if their labels agree too.
    const fn of_tags(low: u8, high: u8) -> Self {
        match (low, high) {
            (_, port::AMB) => Self::Amb,
            (port::DUPLICATOR, port::OPERATOR) => Self::Commute,
            (_, port::OPERATOR) => Self::Apply,
            (_, ..port::BOXED) => Self::Void,
            (port::ERASER, _) | (_, port::BOXED) | (port::REFERENCE, port::DUPLICATOR) => Self::Erase,
            (port::REFERENCE, _) => Self::Call,
            (..=port::BOXED, port::OPERATE) => Self::Operate,
            (..=port::BOXED, port::SWITCH) => Self::Switch,
            (..=port::BOXED, _) => Self::Erase,
            _ if low == high => Self::Annihilate,
            _ => Self::Commute,
        }
    }

    #[inline(always)]
    pub fn of(low: Port, high: Port) -> Self {
        static TABLE: [Rule; 256] = {
            let (mut table, mut index) = ([Rule::Void; 256], 0);
            while index < 256 {
                table[index] = Rule::of_tags(index as u8 >> 4, index as u8 & 15);
                index += 1;
            }
            table
        };
        match TABLE[usize::from(low.tag() << 4 | high.tag())] {
            Self::Annihilate if low.tag() == port::DUPLICATOR && low.label() != high.label() => Self::Commute,
            rule => rule,
        }
    }
}

/// A procedure that goes on at `position` once `input`, the value of the register `awaited`, is a principal port.
pub struct Paused {
    /// It lies here so that looking through all that are paused touches little memory.
    pub input: Port,
    pub position: u32,
    pub awaited: Register,
    pub registers: Vec<Port>,
}

/// A word with the call's position in the code as the index, and the number of its arguments as the label. Its tag is 1
/// if the call cannot become a task: it needs what a newer one gives, or is the rest of a procedure.
#[inline(always)]
pub fn call_header(position: u32, count: usize, depends: bool) -> Port {
    Port::new(depends.into(), count as u32, position)
}

#[derive(Default)]
pub struct Buffers {
    pairs: [Vec<(Port, Port)>; BUFFERS],
    /// For each call its arguments, then its [`call_header`].
    pub(super) calls: Stack<Port>,
    pub paused: Vec<Paused>,
    /// Holds every rule that has a pair waiting, and perhaps the one being drained.
    pub pending: Rules,
}

impl Buffers {
    #[inline(always)]
    pub fn push(&mut self, rule: Rule, a: Port, b: Port) {
        self.pairs[rule as usize].push((a, b));
        self.pending |= rule.bit();
    }

    /// The newest.
    #[inline(always)]
    pub fn pop(&mut self, rule: Rule) -> Option<(Port, Port)> {
        let pair = self.pairs[rule as usize].pop();
        if pair.is_none() {
            self.pending &= !rule.bit();
        }
        pair
    }

    #[inline(always)]
    pub fn push_call(&mut self, position: u32, count: usize, depends: bool, argument: impl Fn(usize) -> Port) {
        self.calls.push_under(call_header(position, count, depends), count, argument);
    }

    pub fn of_calls(calls: Vec<Port>) -> Self {
        Self { calls: calls.into(), ..Self::default() }
    }

    /// The words of each call, newest first.
    fn frames(&self) -> impl Iterator<Item = Range<usize>> {
        let below = |end: usize| end.checked_sub(1).map(|header| header - self.calls[header].label() as usize..end);
        std::iter::successors(below(self.calls.len()), move |newer| below(newer.start))
    }

    /// The position and the arguments of each call.
    pub fn waiting_calls(&self) -> impl Iterator<Item = (u32, &[Port])> {
        self.frames().map(|frame| (self.calls[frame.end - 1].index(), &self.calls[frame.start..frame.end - 1]))
    }

    /// Neighbouring calls that another thread could take, oldest first. In a recursion the oldest is the largest.
    pub fn spare_calls(&self) -> Option<Vec<Range<usize>>> {
        let mut frames: Vec<_> = self.frames().skip(1).collect();
        let is_independent = |frame: &Range<usize>| self.calls[frame.end - 1].tag() == 0;
        frames.truncate(frames.iter().rposition(is_independent)? + 1);
        let run = frames.iter().rev().take_while(|frame| is_independent(frame)).count();
        Some(frames.into_iter().rev().take(if run < MANY_CALLS { 1 } else { run / 2 }).collect())
    }

    /// The spare calls, if the oldest was the `candidate` at the last look. The one above it is then long, and so is it.
    pub fn lasting_calls(&self, candidate: &mut Vec<Port>) -> Option<Vec<Range<usize>>> {
        let spare = self.spare_calls()?;
        let oldest = self.calls[spare[0].clone()].to_vec();
        (std::mem::replace(candidate, oldest) == *candidate).then_some(spare)
    }

    /// What a search for spare calls costs, in interactions.
    pub fn search_cost(&self) -> u64 {
        4 * self.calls.len() as u64
    }

    pub fn take_oldest_calls(&mut self, words: usize) -> Vec<Port> {
        self.calls.edit(|calls| calls.drain(..words).collect())
    }

    pub fn pairs(&self) -> impl Iterator<Item = (Port, Port)> {
        self.pairs.iter().flatten().copied()
    }

    /// Those that are not calls.
    pub fn redexes(&self) -> usize {
        self.pairs[Rule::Erase as usize..].iter().map(Vec::len).sum()
    }

    /// Moves the arguments of the newest call to the first registers, and gives its position.
    #[inline(always)]
    pub(super) fn pop_call(&mut self, registers: &mut Registers) -> Option<usize> {
        let header = self.calls.pop()?;
        for (to, &argument) in self.calls.pop_many(header.label() as usize)?.iter().enumerate() {
            registers.set(to as Register, [argument]);
        }
        Some(header.index() as usize)
    }

    /// The rules that have work.
    pub fn rules(&self) -> Rules {
        let pairs = self.pairs.iter().enumerate().map(|(rule, pairs)| Rules::from(!pairs.is_empty()) << rule);
        pairs.sum::<Rules>() | if self.calls.is_empty() { 0 } else { Rule::Call.bit() }
    }

    /// The follows in which a paused procedure may find its input.
    pub fn awaited(&self) -> Rules {
        self.paused.iter().fold(0, |rules, paused| rules | 1 << paused.input.tag())
    }

    /// Grows with the work that could be shared, and is at least 2 if there is any.
    pub fn width(&self) -> usize {
        let calls = self.calls.last().map_or(0, |newest| 1 + (self.calls.len() - 1 - newest.label() as usize) / 2);
        calls + self.redexes()
    }

    pub fn ports(&self) -> impl Iterator<Item = Port> {
        let pairs = self.pairs().flat_map(|(a, b)| [a, b]);
        let paused = self.paused.iter().flat_map(|paused| paused.registers.iter().copied().chain([paused.input]));
        pairs.chain(self.calls.iter().copied()).chain(paused)
    }

    pub fn bytes(&self) -> usize {
        (2 * self.pairs.iter().map(Vec::capacity).sum::<usize>() + self.calls.capacity()) * size_of::<Port>()
    }

    /// Parts with about half of the work. Of a recursion the oldest call is the largest, and each is about as large as
    /// all that are newer, so every second call goes.
    pub fn split_off(&mut self) -> Self {
        let mut gift = Self::default();
        for (own, given) in self.pairs.iter_mut().zip(&mut gift.pairs).skip(Rule::Erase as usize) {
            given.extend(own.drain(..own.len() / 2));
        }
        let (calls, mut frames) = (self.calls.take(), Vec::new());
        let mut rest = &calls[..];
        while let Some(header) = rest.last() {
            let (older, frame) = rest.split_at(rest.len() - 1 - header.label() as usize);
            frames.push(frame);
            rest = older;
        }
        let all_there_is = frames.len() == 1 && self.width() == 0;
        for (age, frame) in frames.into_iter().rev().enumerate() {
            if age % 2 == 0 && !all_there_is { &mut gift.calls } else { &mut self.calls }
                .edit(|calls| calls.extend(frame));
        }
        gift
    }

    pub fn append(&mut self, other: Self) {
        self.pairs.iter_mut().zip(other.pairs).for_each(|(own, pairs)| own.extend(pairs));
        self.calls.edit(|calls| calls.extend(&*other.calls));
        self.paused.extend(other.paused);
        self.pending = self.rules() & !Rule::Call.bit();
    }
}
