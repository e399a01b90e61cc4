//! Procedures that wait for their input.
//!
//! A recursion that is steered by a counter can unfold far ahead of the tree that it is to take apart, and then builds
//! a node for each step that it could have done in registers. So a procedure that finds an input absent is put aside.
//! That is only a choice of order: if the input does not come, the procedure goes on without it.

use std::sync::atomic::Ordering::Relaxed;

use super::buffers::Paused;
use super::{Phase, Worker};
use crate::code::Register;
use crate::port::Port;

/// With this many procedures paused, a thread pauses no more.
const MOST_PAUSED: usize = 1024;

impl Worker<'_, '_> {
    /// Says whether the procedure was put aside, to go on at `position` with these registers.
    pub(super) fn pause(&mut self, position: usize, awaited: Register, registers: &[u64]) -> bool {
        let pauses = self.buffers.paused.len() < MOST_PAUSED && !self.shared.waits_in_vain[position].load(Relaxed);
        if pauses {
            let registers: Vec<_> = registers.iter().map(|&bits| Port(bits)).collect();
            let input = registers[usize::from(awaited)];
            self.buffers.paused.push(Paused { input, position: position as u32, awaited, registers });
            if self.stops_at_pause {
                self.until = 0;
            }
        }
        pauses
    }

    pub fn is_stopped(&self) -> bool {
        self.stops_at_pause && !self.buffers.paused.is_empty()
    }

    /// Resumes the paused procedures whose input is visible in this phase. Says whether there was one.
    pub fn resume(&mut self) -> bool {
        let mut paused = std::mem::take(&mut self.buffers.paused);
        let mut ready: Vec<_> = paused
            .extract_if(.., |Paused { input, position, .. }| {
                *input = self.resolve(*input);
                !input.is_auxiliary() || self.shared.waits_in_vain[*position as usize].load(Relaxed)
            })
            .collect();
        // The first to pause was on top of the call stack, so it is pushed last.
        for Paused { input, position, awaited, registers } in ready.iter_mut().rev() {
            registers[usize::from(*awaited)] = *input;
            // It is no task: some of its registers are dead, and lead to nodes that it no longer owns.
            self.buffers.push_call(*position, registers.len(), true, |index| registers[index]);
        }
        self.buffers.paused = paused;
        !ready.is_empty()
    }

    /// For a thread with nothing else to do. Says whether it has something now.
    pub(super) fn resume_when_idle(&mut self) -> bool {
        // Polling is amortised over interactions, so that it cannot dominate a run.
        let cost = self.buffers.paused.len() as u64;
        if self.looks + cost <= self.interactions + MOST_PAUSED as u64 {
            self.looks += cost;
            if self.resume() {
                return true;
            }
        }
        let Some(first) = self.buffers.paused.first().filter(|_| self.phase == Phase::Alone) else { return false };
        self.shared.waits_in_vain[first.position as usize].store(true, Relaxed);
        self.resume()
    }
}
