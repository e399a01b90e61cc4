//! Beam search from the goals back to the inputs.
//!
//! A state is the bag of values that must be in registers at some point of the program. Undoing the instruction
//! that made one of them replaces it by that instruction's operands. The search ends when only inputs are left.

mod estimate;
mod expand;
mod pool;
mod shape;
mod sharing;
mod split;
pub mod weights;

use rustc_hash::FxHashSet;

use self::estimate::Estimator;
use self::pool::Pool;
use self::shape::{Shapes, Value, ZERO};
use self::split::Splitter;
use self::weights::Weights;
use super::meter::Meter;
use super::plan::Plan;
use super::polynomial::Polynomial;
use super::problem::{Op, Problem, Set};

/// A search that has met shapes with this many terms in all gives up, which bounds its memory.
const MOST_TERMS: usize = 12_000_000;

/// An instruction, by the values that it makes and reads.
#[derive(Clone, Copy)]
pub struct Undo {
    op: Op,
    result: Value,
    operands: [Value; 3],
}

impl Undo {
    fn new(op: Op, result: Value, operands: &[Value]) -> Self {
        Self {
            op,
            result,
            operands: std::array::from_fn(|position| operands.get(position).copied().unwrap_or_default()),
        }
    }

    fn operands(&self) -> &[Value] {
        &self.operands[..self.op.arity()]
    }

    /// How many earlier operands have the same value but must be in other registers.
    fn twins_before(&self, position: usize, set: Set) -> usize {
        let is_distinct = set.adds_distinct() && matches!(self.op, Op::Add(_) | Op::Add3);
        self.operands[..position].iter().filter(|&&other| is_distinct && other == self.operands[position]).count()
    }

    /// Turns the sorted bag after the instruction into the one before it. Gives the registers that it needs.
    fn apply(&self, set: Set, after: &[Value], before: &mut Vec<Value>) -> usize {
        before.clear();
        let made = after.iter().position(|&value| value == self.result).expect("the result is in the bag");
        before.extend(after[..made].iter().chain(&after[made + 1..]));
        let dies = |operand: usize| !before.contains(&self.operands[operand]);
        let at_write = after.len() + set.scratch(self.op) + usize::from(set.protected(self.op).is_some_and(dies));
        for (position, &operand) in self.operands().iter().enumerate() {
            let place = before.partition_point(|&value| value < operand) + self.twins_before(position, set);
            if before.get(place) != Some(&operand) {
                before.insert(place, operand);
            }
        }
        at_write.max(before.len())
    }
}

struct State {
    bag: Vec<Value>,
    placement: f32,
    /// The last entry of the history that leads here.
    entry: Option<u32>,
}

pub struct Job<'a> {
    pub goals: &'a [Polynomial],
    pub weights: Weights,
    pub width: usize,
    /// Plans with more steps are of no use.
    pub longest: usize,
}

struct Search<'a> {
    problem: &'a Problem,
    shapes: Shapes,
    splitter: Splitter,
    estimator: Estimator<'a>,
    states: Vec<State>,
    seen: FxHashSet<u64>,
    /// The steps that a state of the next level may still take.
    steps_left: usize,
    pool: Pool,
    /// Plain additions, of which an operand may turn out to be a sum that the same instruction can do.
    additions: Pool,
    /// Ways to finish, each from a state of this level.
    finishes: Vec<(usize, Undo)>,
    spare: Vec<Value>,
    siblings: [Vec<Value>; 2],
    nodes: u64,
}

/// Gives plans of rising length to `accept`, until it takes some of one length. Their results are the job's goals.
pub fn search(problem: &Problem, job: &Job, meter: &mut Meter, mut accept: impl FnMut(Plan) -> bool) {
    const FINISHES_TRIED: usize = 64;
    let mut shapes = Shapes::new(problem.inputs.len());
    let goals: Vec<_> = job.goals.iter().map(|goal| shapes.goal(goal)).collect();
    let mut bag = goals.clone();
    bag.sort();
    let mut search = Search {
        problem,
        shapes,
        splitter: Splitter::default(),
        estimator: Estimator::new(problem, job.weights),
        states: vec![State { bag, placement: 0.0, entry: None }],
        seen: FxHashSet::default(),
        steps_left: 0,
        pool: Pool::new(job.width, job.weights.sameness),
        additions: Pool::new(job.width.div_ceil(2), job.weights.sameness),
        finishes: Vec::new(),
        spare: Vec::new(),
        siblings: Default::default(),
        nodes: 0,
    };
    let mut history: Vec<(Undo, Option<u32>)> = Vec::new();
    for steps_left in (0..job.longest).rev() {
        search.steps_left = steps_left;
        for parent in 0..search.states.len() {
            search.expand(parent);
            if search.must_stop(meter) {
                return;
            }
        }
        for addition in search.additions.take() {
            search.widen(addition.parent, addition.undo);
            if search.must_stop(meter) {
                return;
            }
        }
        let mut is_accepted = false;
        for (parent, first) in std::mem::take(&mut search.finishes).into_iter().take(FINISHES_TRIED) {
            let chain = std::iter::successors(Some((first, search.states[parent].entry)), |(_, entry)| {
                entry.map(|entry| history[entry as usize])
            });
            is_accepted |= accept(plan_of(problem, &goals, &chain.map(|(undo, _)| undo).collect::<Vec<_>>()));
            if is_accepted && !problem.set.is_noisy() {
                break;
            }
        }
        if is_accepted {
            return;
        }
        let mut next = Vec::new();
        for candidate in search.pool.take() {
            let (parent, mut bag) = (&search.states[candidate.parent], Vec::new());
            candidate.undo.apply(problem.set, &parent.bag, &mut bag);
            let family = search.estimator.family(&mut search.shapes, bag.iter().copied());
            search.seen.insert(candidate.key);
            next.push(State { bag, placement: candidate.estimate - family.cost, entry: Some(history.len() as u32) });
            history.push((candidate.undo, parent.entry));
        }
        search.states = next;
    }
}

impl Search<'_> {
    fn must_stop(&mut self, meter: &mut Meter) -> bool {
        let counters = [&mut self.nodes, &mut self.splitter.work, &mut self.estimator.sharing.work];
        meter.spent += counters.map(std::mem::take).iter().sum::<u64>();
        meter.is_out() || self.shapes.terms > MOST_TERMS
    }

    /// A lower bound on the steps from the inputs to a sorted bag, which is 0 only if they are not needed.
    fn steps_needed(&self, bag: &[Value]) -> usize {
        let (mut missing, mut sums, mut halvings) = (0, 0, 0);
        for (position, value) in bag.iter().enumerate() {
            let copies_before = bag[..position].iter().rev().take_while(|other| *other == value).count();
            let given = match value.shape {
                ZERO => self.problem.empty_registers(),
                _ => self.problem.inputs.iter().filter(|input| Value::input(input.channel) == *value).count(),
            };
            missing += usize::from(copies_before >= given);
            sums += usize::from(
                !self.shapes.is_trivial(value.shape) && (position == 0 || bag[position - 1].shape != value.shape),
            );
            halvings = halvings.max(-value.exponent);
        }
        missing.max(sums + halvings as usize)
    }
}

/// `program` is in the order of time.
fn plan_of(problem: &Problem, goals: &[Value], program: &[Undo]) -> Plan {
    let mut bags = vec![goals.to_vec()];
    bags[0].sort();
    for undo in program.iter().rev() {
        let mut before = Vec::new();
        undo.apply(problem.set, &bags[bags.len() - 1], &mut before);
        bags.push(before);
    }
    let zeros = bags[program.len()].iter().filter(|value| value.shape == ZERO).map(|_| Value::default());
    let given = problem.inputs.iter().map(|input| Value::input(input.channel)).chain(zeros);
    let mut live: Vec<_> = given.zip(0..).collect();
    let mut plan = Plan::new(live.len());
    // Of equal values the newest are used and kept, so that each step's result is read.
    let pick = |live: &[(Value, usize)], wanted: &[Value]| -> Vec<(Value, usize)> {
        let nth = |(position, value): (usize, &Value)| {
            let twins = wanted[..position].iter().filter(|other| *other == value).count();
            let mut equals = live.iter().rev().filter(|(other, _)| other == value);
            *equals.clone().nth(twins).or(equals.next()).expect("the bag holds the value")
        };
        wanted.iter().enumerate().map(nth).collect()
    };
    for (undo, after) in program.iter().zip(bags.iter().rev().skip(1)) {
        let operands: Vec<_> = pick(&live, undo.operands()).iter().map(|&(_, number)| number).collect();
        live.push((undo.result, plan.push(undo.op, &operands)));
        live = pick(&live, after);
        live.sort_by_key(|&(_, number)| number);
    }
    Plan { results: pick(&live, goals).iter().map(|&(_, number)| number).collect(), ..plan }
}
