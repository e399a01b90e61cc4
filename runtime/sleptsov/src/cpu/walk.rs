//! Runs a net along its graph, in native code where there is some.

use super::graph::{Graph, NONE};
use super::native::{Operand, PIECE, Piece};
use crate::Stop;
use crate::net::quotient;

/// Why a walk ends. The arm that it is at has not fired.
pub enum Exit {
    Stop(Stop),
    /// The arm is to fire for the first time.
    Unlinked,
    Overflow,
    /// It has used up its visits.
    OutOfVisits,
}

pub struct Walk {
    pub arm: u32,
    /// Steps that it may still make.
    pub allowed: u64,
    /// Arms that it may still try outside native code.
    pub visits: u64,
}

impl Walk {
    pub(super) fn go(&mut self, graph: &Graph, pieces: &[Piece], marking: &mut [u64]) -> Exit {
        let Self { arm: mut at, mut allowed, mut visits } = *self;
        let exit = loop {
            let arm = &graph.arms[at as usize];
            if arm.enters_native_code
                && let Some(code) = &pieces[at as usize / PIECE].code
            {
                let mut left = allowed;
                let reached = code.run(at, marking, &mut left);
                if (reached, left) != (at, allowed) {
                    (at, allowed) = (reached, left);
                    continue;
                }
            }
            let Some(fewer) = visits.checked_sub(1) else { break Exit::OutOfVisits };
            visits = fewer;
            let recipe = &arm.recipe;
            let tests = &graph.operands[recipe.start as usize..recipe.changes as usize];
            if !tests.iter().all(|test| passes(test, marking)) {
                at += 1;
                continue;
            }
            if arm.next == NONE || allowed == 0 {
                break match (arm.transition, allowed) {
                    (NONE, _) => Exit::Stop(Stop::Halted),
                    (_, 0) => Exit::Stop(Stop::Limit),
                    _ => Exit::Unlinked,
                };
            }
            let mut copies = recipe.most_copies;
            if copies > 1 {
                for test in tests.iter().filter(|test| test.amount > 0) {
                    copies = copies.min(quotient(marking[test.place as usize], test.amount as u64));
                }
            }
            if !apply(&graph.operands[recipe.changes as usize..recipe.end as usize], copies as i64, marking) {
                break Exit::Overflow;
            }
            (at, allowed) = (arm.next, allowed - 1);
        };
        *self = Self { arm: at, allowed, visits };
        exit
    }
}

/// For an inhibitor, the complement of the tokens is at least -1 only if there are none.
#[inline]
fn passes(test: &Operand, marking: &[u64]) -> bool {
    marking[test.place as usize] as i64 ^ (test.amount >> 63) >= test.amount
}

/// Changes nothing if a place would overflow.
#[inline]
fn apply(changes: &[Operand], copies: i64, marking: &mut [u64]) -> bool {
    for (done, change) in changes.iter().enumerate() {
        let tokens = &mut marking[change.place as usize];
        let Some(sum) = copies.checked_mul(change.amount).and_then(|added| added.checked_add(*tokens as i64)) else {
            undo(&changes[..done], copies, marking);
            return false;
        };
        *tokens = sum as u64;
    }
    true
}

#[cold]
fn undo(changes: &[Operand], copies: i64, marking: &mut [u64]) {
    for change in changes {
        let tokens = &mut marking[change.place as usize];
        *tokens = tokens.wrapping_add_signed(-copies * change.amount);
    }
}
