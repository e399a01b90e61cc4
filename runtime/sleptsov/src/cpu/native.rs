//! What a compiler is given to turn a graph into native code. The runtime itself links none.

use std::ops::Range;

pub use super::action::{Action, Operand};
use super::graph::{Graph, NONE};

/// The consecutive arms that are compiled as one function.
pub(super) const PIECE: usize = 512;

/// An arm. Code leaves with its number, and with nothing changed, if a firing would overflow.
#[derive(Debug)]
pub struct Block<'g> {
    pub number: u32,
    pub action: Action<'g>,
    /// The arm after a firing. `None` if code must leave rather than fire.
    pub next: Option<u32>,
    /// Makes this an entry. Every cycle has one, and code leaves there unless it may make this many more steps.
    pub steps_needed: Option<u64>,
}

/// Native code for one piece.
pub trait Code {
    /// Runs from the entry `arm`, takes its steps off `allowed`, and gives the arm at which it left.
    fn run(&self, arm: u32, marking: &mut [u64], allowed: &mut u64) -> u32;
}

#[derive(Default)]
pub(super) struct Piece {
    pub code: Option<Box<dyn Code>>,
    /// An estimate of the visits to it since it was compiled.
    pub heat: u64,
    pub compilations: u32,
}

/// Takes consecutive blocks. Code leaves when it comes to an arm that is not among them.
pub type Compiler = fn(&[Block]) -> Result<Box<dyn Code>, String>;

pub(super) fn compile(graph: &mut Graph, piece: Range<usize>, compiler: Compiler) -> Result<Box<dyn Code>, String> {
    let mut is_entry: Vec<_> = piece.clone().map(|arm| arm == piece.start).collect();
    for (from, to) in graph.arms.iter().map(|arm| arm.next as usize).enumerate().filter(|(_, to)| piece.contains(to)) {
        is_entry[to - piece.start] |= !(piece.start..to).contains(&from);
    }
    // The most steps from each arm to an entry or out of the piece. Every other edge leads forward.
    let (mut reach, mut blocks) = (vec![0; piece.len()], Vec::new());
    for (number, at) in piece.clone().zip(0..piece.len()).rev() {
        let onward =
            |to: usize| if piece.contains(&to) && !is_entry[to - piece.start] { reach[to - piece.start] } else { 0 };
        let arm = &graph.arms[number];
        let (action, next) = (graph.action(arm), (arm.next != NONE).then_some(arm.next));
        let if_blocked = if action.tests.is_empty() { 0 } else { onward(number + 1) };
        reach[at] = next.map_or(0, |next| 1 + onward(next as usize)).max(if_blocked);
        blocks.push(Block { number: number as u32, action, next, steps_needed: is_entry[at].then_some(reach[at]) });
    }
    blocks.reverse();
    let code = compiler(&blocks)?;
    graph.arms[piece].iter_mut().zip(is_entry).for_each(|(arm, is_entry)| arm.enters_native_code = is_entry);
    Ok(code)
}
