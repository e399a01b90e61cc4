//! A graph with a run's place in it. It grows as the run explores it, and its hot pieces are compiled.

use super::Engine;
use super::graph::{Demoted, Graph};
use super::native::{self, Compiler, PIECE, Piece};
use super::walk::{Exit, Walk};
use crate::Stop;

/// The sampling interval, in arms tried, for the graph's speed and for hot pieces.
const VISITS_PER_ROUND: u64 = 1 << 16;
/// With more arms tried for each step, the interpreter is faster.
const MOST_VISITS_PER_STEP: u64 = 32;
/// A graph may take this much work, and more as the run goes on, up to a bound on its memory.
const FIRST_WORK: u64 = 1 << 20;
const WORK_PER_STEP: u64 = 8;
const MOST_WORK: u64 = 1 << 26;
/// Visits that take as long as starting the compiler, and as compiling one arm.
const VISITS_PER_COMPILATION: u64 = 4_000_000;
const VISITS_PER_COMPILED_ARM: u64 = 50_000;

/// Why a run leaves its graph.
pub enum Bailout {
    /// These places are data. There are none if the next step overflows, which the interpreter is to report.
    Demoted(Vec<u32>),
    /// The graph is too large or too slow, and the next may be as well.
    Unprofitable,
}

impl From<Demoted> for Bailout {
    fn from(Demoted(places): Demoted) -> Self {
        Self::Demoted(places)
    }
}

pub struct Route<'n> {
    pub graph: Graph<'n>,
    /// `None` if the marking has changed without it.
    pub arm: Option<u32>,
    pieces: Vec<Piece>,
    engine: Engine,
    compiler: Option<Compiler>,
    /// What is left of the round, and the steps that it has made.
    visits: u64,
    round_steps: u64,
}

impl<'n> Route<'n> {
    pub fn new(graph: Graph<'n>, engine: Engine, compiler: Option<Compiler>) -> Self {
        let mut route = Self { graph, arm: None, pieces: Vec::new(), engine, compiler, visits: 0, round_steps: 0 };
        route.visits = route.round();
        route
    }

    fn round(&self) -> u64 {
        if self.engine == Engine::Native { 16 } else { VISITS_PER_ROUND }
    }

    /// Takes the steps that it makes off `allowed`. The machine has made `earlier_steps` in all its runs.
    pub fn follow(&mut self, marking: &mut [u64], allowed: &mut u64, earlier_steps: u64) -> Result<Stop, Bailout> {
        let arm = self.arm.map_or_else(|| self.graph.enter(marking), Ok)?;
        let mut walk = Walk { arm, allowed: *allowed, visits: self.visits };
        let outcome = loop {
            let before = walk.allowed;
            let exit = walk.go(&self.graph, &self.pieces, marking);
            self.round_steps += before - walk.allowed;
            let budget = (earlier_steps + (*allowed - walk.allowed)).saturating_mul(WORK_PER_STEP);
            match exit {
                Exit::Stop(stop) => break Ok(stop),
                Exit::Overflow => break Err(Bailout::Demoted(Vec::new())),
                Exit::Unlinked if self.graph.work > budget.clamp(FIRST_WORK, MOST_WORK) => {
                    break Err(Bailout::Unprofitable);
                }
                Exit::Unlinked => match self.graph.link(walk.arm, marking) {
                    Ok(()) => {}
                    Err(demoted) => break Err(demoted.into()),
                },
                Exit::OutOfVisits
                    if self.engine == Engine::Auto && self.round_steps < self.round() / MOST_VISITS_PER_STEP =>
                {
                    break Err(Bailout::Unprofitable);
                }
                Exit::OutOfVisits => {
                    (walk.visits, self.round_steps) = (self.round(), 0);
                    self.profile(walk.arm as usize / PIECE);
                }
            }
        };
        self.graph.show(walk.arm, marking);
        (self.arm, *allowed, self.visits) = (Some(walk.arm), walk.allowed, walk.visits);
        outcome
    }

    /// Samples the piece in which a round has ended, and compiles it once the time spent there exceeds the cost of that.
    fn profile(&mut self, number: usize) {
        let (Some(compiler), round) = (self.compiler, self.round()) else { return };
        self.pieces.resize_with(self.graph.arms.len().div_ceil(PIECE), Piece::default);
        let (piece, arms) = (&mut self.pieces[number], number * PIECE..self.graph.arms.len().min((number + 1) * PIECE));
        let price = match self.engine {
            Engine::Native => (arms.len() as u64) << piece.compilations,
            _ => VISITS_PER_COMPILATION + arms.len() as u64 * VISITS_PER_COMPILED_ARM,
        };
        piece.heat += round;
        if piece.heat > price {
            match native::compile(&mut self.graph, arms, compiler) {
                Ok(code) => *piece = Piece { code: Some(code), heat: 0, compilations: piece.compilations + 1 },
                // Where there is no LLVM, the walk goes on without.
                Err(_) => self.compiler = None,
            }
        }
    }
}
