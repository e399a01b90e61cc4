//! A worker's side of native code: entering it, serving it, and watching what is left to register code.

use std::mem::offset_of;

use super::execute::Registers;
use super::{Phase, Worker, fail};
use crate::native::{Class, ENDED, Entry, Layout, MOST_TESTED, Profile, SAMPLE, SAMPLE_INTERVAL};
use crate::port::{self, Port};
use crate::stack::StackLayout;

pub const LAYOUT: Layout = Layout {
    interactions: offset_of!(Worker, interactions),
    until: offset_of!(Worker, until),
    pending: offset_of!(Worker, buffers.pending),
    free: StackLayout::at(offset_of!(Worker, free)),
    calls: StackLayout::at(offset_of!(Worker, buffers.calls)),
    step: offset_of!(Worker, native.step),
    link: offset_of!(Worker, native.link),
    resolve: offset_of!(Worker, native.resolve),
    drain: offset_of!(Worker, native.drain),
};

/// The code finds the functions here, since their addresses differ from run to run.
pub(super) struct Native {
    step: extern "C-unwind" fn(&mut Worker, &mut Registers, u64) -> u64,
    link: extern "C-unwind" fn(&mut Worker, u64, u64),
    resolve: extern "C-unwind" fn(&mut Worker, u64) -> u64,
    drain: extern "C-unwind" fn(&mut Worker),
    /// The count of interactions from which the next slice is watched.
    next_sample: u64,
}

impl Default for Native {
    fn default() -> Self {
        extern "C-unwind" fn step(worker: &mut Worker, registers: &mut Registers, position: u64) -> u64 {
            worker.step(position as usize, registers).map_or(ENDED, |next| next as u64)
        }
        extern "C-unwind" fn link(worker: &mut Worker, a: u64, b: u64) {
            worker.link(Port(a), Port(b));
        }
        extern "C-unwind" fn resolve(worker: &mut Worker, port: u64) -> u64 {
            worker.resolve(Port(port)).0
        }
        extern "C-unwind" fn drain(worker: &mut Worker) {
            worker.drain();
        }
        Self { step, link, resolve, drain, next_sample: SAMPLE_INTERVAL }
    }
}

impl Worker<'_, '_> {
    /// Does a slice in the best code that there is. Native code follows any pointer, so it never runs in stages.
    pub(super) fn reduce_in_tier(&mut self, registers: &mut Registers) -> bool {
        let Some(tier) = self.shared.tier.as_ref().filter(|_| matches!(self.phase, Phase::Alone | Phase::Task)) else {
            return self.reduce_with(|this| this.run_calls(registers));
        };
        if let Some(length) = tier.rehearsal().or((self.interactions >= self.native.next_sample).then_some(SAMPLE))
            && let Some(mut record) = tier.watch()
        {
            let (entry, until) = (tier.entry(), std::mem::replace(&mut self.until, self.interactions + length));
            let more = self.reduce_with(|this| this.run_call(entry, registers, Some(&mut record.profile)));
            (self.until, self.native.next_sample) = (until, self.interactions + SAMPLE_INTERVAL);
            if !more || self.is_stopped() {
                return more;
            }
            tier.review(&mut record, self.thread).unwrap_or_else(|stop| fail(stop));
        }
        match tier.entry() {
            entry @ Some(_) => self.reduce_with(|this| this.run_call(entry, registers, None)),
            None => self.reduce_with(|this| this.run_calls(registers)),
        }
    }

    /// Runs native code as far as it goes, and then the rest of one procedure. Says whether there was a call.
    #[inline(always)]
    fn run_call(&mut self, entry: Option<Entry>, registers: &mut Registers, profile: Option<&mut Profile>) -> bool {
        if self.buffers.calls.is_empty() {
            return false;
        }
        let left_at = entry.map_or(ENDED, |entry| {
            let cells = self.cells.address();
            // SAFETY: the code was made for this program and this layout, and no other thread touches this part of the net.
            unsafe { entry((&raw mut *self).cast(), (&raw mut *registers).cast(), cells) }
        });
        let position = match left_at {
            ENDED if self.may_go_on() => self.buffers.pop_call(registers),
            ENDED => None,
            position => Some(position as usize),
        };
        match (position, profile) {
            (Some(position), None) => self.interpret(position, registers, false),
            (Some(position), Some(profile)) => {
                if left_at != ENDED {
                    profile.note_exit(position);
                }
                self.watch(position, registers, profile);
            }
            (None, _) => {}
        }
        true
    }

    #[inline(never)]
    fn watch(&mut self, position: usize, registers: &mut Registers, profile: &mut Profile) {
        let mut next = Some(position);
        while let Some(position) = next {
            let (mut classes, mut were_delivered) = ([Class::Other; MOST_TESTED], [false; MOST_TESTED]);
            for (index, register) in self.program.tested(position).enumerate() {
                let port = self.resolve(registers.get(register));
                (classes[index], were_delivered[index]) = (self.classify(port), port != registers.get(register));
                registers.set(register, [port]);
            }
            profile.note(position, classes, were_delivered);
            next = self.step(position, registers);
        }
    }

    fn classify(&self, port: Port) -> Class {
        match port.tag() {
            port::CONSTRUCTOR if !self.cells.get_both(port.index()).contains(&Port::IN) => Class::Pair,
            _ => Class::of(port),
        }
    }
}
