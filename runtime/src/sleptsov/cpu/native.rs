//! What a compiler is given to turn a graph into native code. The runtime itself links none.

use super::graph::{Graph, NONE};

/// The arms of one function. A bound keeps the time to compile proportional to the graph.
pub(super) const PIECE: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub place: u32,
    pub amount: i64,
}

/// What a transition does with the data places.
#[derive(Clone, Copy, Debug)]
pub struct Action<'g> {
    /// A place must hold a positive amount at least, or be empty for -1.
    pub tests: &'g [Operand],
    /// What each copy adds to a place.
    pub changes: &'g [Operand],
    /// The copies are the least of this and what the positive tests allow.
    pub most_copies: u64,
}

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

/// Native code, with a function for each piece.
pub trait Code {
    /// Runs from the entry `arm`, takes its steps off `allowed`, and gives the arm at which it left.
    fn run(&self, piece: usize, arm: u32, marking: &mut [u64], allowed: &mut u64) -> u32;
}

/// Takes pieces of consecutive blocks. Code leaves when it comes to an arm outside its piece.
pub type Compiler = fn(&[&[Block]]) -> Result<Box<dyn Code>, String>;

pub(super) fn compile(graph: &mut Graph, compiler: Compiler) -> Option<Box<dyn Code>> {
    let piece = |arm: usize| arm / PIECE;
    let mut is_entry: Vec<_> = (0..graph.arms.len()).map(|arm| arm % PIECE == 0).collect();
    for (number, arm) in graph.arms.iter().enumerate().filter(|(_, arm)| arm.next != NONE) {
        let next = arm.next as usize;
        is_entry[next] |= next <= number || piece(next) != piece(number);
    }
    // The most steps from each arm to the next entry. Every edge to another arm than an entry leads forward.
    let mut reach = vec![0; graph.arms.len()];
    let mut blocks = Vec::new();
    for (number, arm) in graph.arms.iter().enumerate().rev() {
        let onward = |to: usize| if is_entry[to] { 0 } else { reach[to] };
        let (action, next) = (graph.action(arm), (arm.next != NONE).then_some(arm.next));
        let if_blocked = if action.tests.is_empty() { 0 } else { onward(number + 1) };
        reach[number] = next.map_or(0, |next| 1 + onward(next as usize)).max(if_blocked);
        blocks.push(Block {
            number: number as u32,
            action,
            next,
            steps_needed: is_entry[number].then_some(reach[number]),
        });
    }
    blocks.reverse();
    let code = compiler(&blocks.chunks(PIECE).collect::<Vec<_>>()).ok()?;
    graph.arms.iter_mut().zip(is_entry).for_each(|(arm, is_entry)| arm.enters_native_code = is_entry);
    Some(code)
}
