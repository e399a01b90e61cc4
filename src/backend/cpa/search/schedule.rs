//! Decides what to try next: a stretch of the proof, a beam search for the whole program, or one for its first part.

use std::sync::Arc;

use super::allocate::{Program, fit};
use super::beam::weights::Weights;
use super::beam::{self, Job};
use super::exact::{Prover, Verdict, bound};
use super::meter::Meter;
use super::plan::Plan;
use super::problem::{Problem, Set};

const WIDEST: usize = 8000;
/// After a proof, the search for less noise may take as many nodes as the proof did, and these.
const NODES_FOR_NOISE: u64 = 2_000_000;

pub enum Task<'a> {
    Prove {
        prover: Box<Prover<'a>>,
        length: usize,
    },
    /// Replaces the steps of the best plan before `cut`, or all of it.
    Improve {
        best: Option<(Arc<Program>, usize)>,
        weights: Weights,
        width: usize,
        longest: usize,
    },
}

pub struct Finding {
    program: Option<Program>,
    /// All programs of the length that was tried have been seen.
    is_exhaustive: bool,
}

impl Task<'_> {
    pub fn run(&mut self, problem: &Problem, meter: &mut Meter) -> Finding {
        match self {
            Self::Prove { prover, length } => {
                let is_exhaustive = matches!(prover.attempt(*length, meter), Verdict::Exhausted);
                Finding { program: prover.found.take(), is_exhaustive }
            }
            Self::Improve { best, weights, width, longest } => {
                let (numbers, goals): (Vec<_>, Vec<_>) = match best {
                    Some((best, cut)) => best.plan.live_at(problem, *cut).into_iter().unzip(),
                    None => problem.goals().cloned().enumerate().unzip(),
                };
                let complete = |start: Plan| {
                    let Some((best, cut)) = &best else { return start };
                    let mut number = vec![0; best.plan.given + cut];
                    numbers.iter().zip(&start.results).for_each(|(&old, &new)| number[old] = new);
                    start.continue_with(&best.plan, *cut, number)
                };
                let mut program: Option<Program> = None;
                let job = Job { goals: &goals, weights: *weights, width: *width, longest: *longest };
                beam::search(problem, &job, meter, |plan| {
                    let plan = complete(plan);
                    let length = |program: &Program| program.instructions.len();
                    program = program.take().into_iter().chain(fit(problem, &plan)).reduce(Program::better);
                    program.as_ref().is_some_and(|program| length(program) <= plan.steps.len())
                });
                Finding { program, is_exhaustive: false }
            }
        }
    }
}

/// All that is known. Only node counts steer it, never the clock, so that a budget of nodes fixes the result.
pub struct Schedule<'a> {
    problem: &'a Problem,
    pub best: Option<Arc<Program>>,
    /// As short as `best`, but newer, so that the next tasks have somewhere else to start.
    latest: Option<Arc<Program>>,
    /// Whether all programs as short as `best` have been compared.
    pub is_least_noisy: bool,
    /// The nodes that were spent when `best` was proven to be shortest.
    proven_at: Option<u64>,
    pub lower_bound: usize,
    /// `None` while a task has it.
    prover: Option<Box<Prover<'a>>>,
    /// The nodes spent on the length before `lower_bound`, and on that one so far.
    proof_levels: [u64; 2],
    proof_nodes: u64,
    beam_nodes: u64,
    /// What `beam_nodes` was when the program last became shorter.
    improved_at: u64,
    /// What a beam for the whole program has cost for each unit of width.
    nodes_per_width: Option<u64>,
    beams: u64,
    random: fastrand::Rng,
}

impl<'a> Schedule<'a> {
    pub fn new(problem: &'a Problem, first: Option<Program>) -> Self {
        let best = first.map(Arc::new);
        Self {
            problem,
            latest: best.clone(),
            is_least_noisy: best.as_ref().is_some_and(|best| best.instructions.is_empty()),
            best,
            proven_at: None,
            lower_bound: bound::at_start(problem),
            prover: Prover::new(problem).map(Box::new),
            proof_levels: [0; 2],
            proof_nodes: 0,
            beam_nodes: 0,
            improved_at: 0,
            nodes_per_width: None,
            beams: 0,
            random: fastrand::Rng::with_seed(0),
        }
    }

    pub fn length(&self) -> Option<usize> {
        self.best.as_ref().map(|best| best.instructions.len())
    }

    fn is_proven(&self) -> bool {
        self.length().is_some_and(|length| length <= self.lower_bound)
    }

    pub fn is_finished(&self) -> bool {
        let is_tired = self.proven_at.is_some_and(|nodes| self.nodes() > 2 * nodes + NODES_FOR_NOISE);
        self.is_proven() && (!self.problem.set.is_noisy() || self.is_least_noisy || is_tired)
    }

    pub fn nodes(&self) -> u64 {
        self.proof_nodes + self.beam_nodes
    }

    /// The proof gets most of the work while its end is in sight, and otherwise a little, to raise the bound.
    fn proof_is_due(&self) -> bool {
        const IN_SIGHT: f64 = 3e8;
        // About how much more work each further instruction makes.
        let growth: f64 = if self.problem.set == Set::Full { 100.0 } else { 12.0 };
        let levels_left = self.length().map_or(0, |length| length.saturating_sub(self.lower_bound + 1));
        let this_level = (self.proof_levels[0] as f64 * growth).max(self.proof_levels[1] as f64).max(growth);
        let is_in_sight = this_level * growth.powi(levels_left as i32) < IN_SIGHT + self.nodes() as f64;
        let is_stuck = self.beam_nodes > 4 * self.improved_at;
        let share = match (is_in_sight, is_stuck) {
            (true, true) => 10.0,
            (true, false) => 1.0,
            (false, _) => 0.1,
        };
        Prover::can_try(self.lower_bound) && self.proof_nodes as f64 <= share * self.beam_nodes as f64
    }

    /// The next task, and the most nodes that it should take.
    pub fn next(&mut self) -> (Task<'a>, u64) {
        if self.proof_is_due()
            && let Some(prover) = self.prover.take()
        {
            return (Task::Prove { prover, length: self.lower_bound }, (self.nodes() / 16).clamp(5000, 2_000_000));
        }
        self.beams += 1;
        let digits: u32 = self.problem.goals().map(|goal| goal.digit_count()).sum();
        let length = self.length().unwrap_or(4 * digits as usize + 64);
        let width = self.nodes_per_width.map_or(1, |cost| (self.beam_nodes / (6 * cost)) as usize).clamp(1, WIDEST);
        let weights = Weights::of(self.problem.set).shaken(&mut self.random, if self.beams == 1 { 0.0 } else { 0.3 });
        let task = match self.latest.clone().filter(|_| self.beams % 3 != 1 && self.nodes_per_width.is_some()) {
            Some(best) => {
                let cut = self.random.usize(length / 2..length);
                Task::Improve { best: Some((best, cut)), weights, width, longest: cut }
            }
            None => Task::Improve { best: None, weights, width, longest: length },
        };
        (task, u64::MAX)
    }

    pub fn record(&mut self, task: Task<'a>, finding: Finding, nodes: u64) {
        let is_as_short = |program: &Program| self.length().is_none_or(|length| program.instructions.len() <= length);
        if let Some(program) = finding.program.filter(is_as_short) {
            if self.length() != Some(program.instructions.len()) {
                self.improved_at = self.beam_nodes + nodes;
            }
            let program = Arc::new(program);
            if self.best.as_ref().is_none_or(|best| program.beats(best)) {
                self.best = Some(program.clone());
            }
            self.latest = Some(program);
        }
        match task {
            Task::Prove { prover, .. } => {
                self.prover = Some(prover);
                self.proof_nodes += nodes;
                self.proof_levels[1] += nodes;
                if finding.is_exhaustive && self.is_proven() {
                    self.is_least_noisy = true;
                } else if finding.is_exhaustive {
                    self.lower_bound += 1;
                    self.proof_levels = [self.proof_levels[1], 0];
                }
            }
            Task::Improve { best, width, .. } => {
                self.beam_nodes += nodes.max(1);
                if best.is_none() {
                    self.nodes_per_width = Some(nodes / width as u64 + 1);
                }
            }
        }
        self.proven_at = self.proven_at.or(self.is_proven().then(|| self.nodes()));
    }
}
