//! Gives each value of a plan a register. Inputs and results have theirs already, so this can fail.

use rustc_hash::FxHashSet;

use super::noise;
use super::plan::Plan;
use super::problem::{Instruction, Op, Problem};

/// A plan and its instructions.
#[derive(Clone, Debug)]
pub struct Program {
    pub plan: Plan,
    pub instructions: Vec<Instruction>,
    pub variance: f64,
}

impl Program {
    /// The shorter one, or else the less noisy, or else the first.
    pub fn better(self, other: Self) -> Self {
        if other.beats(&self) { other } else { self }
    }

    pub fn beats(&self, other: &Self) -> bool {
        (self.instructions.len(), self.variance) < (other.instructions.len(), other.variance)
    }
}

/// Finds an allocation if there is one, unless that takes more than `patience` wrong choices.
pub fn allocate(problem: &Problem, plan: Plan, patience: u64) -> Option<Program> {
    let ends = plan.ends();
    if ends[plan.given..].contains(&0) {
        return None;
    }
    let registers = Allocator::new(problem, &plan, &ends).run(patience)?;
    let mut busy_until = vec![0; problem.registers];
    (0..plan.given).filter(|&value| ends[value] > 0).for_each(|value| busy_until[registers[value]] = ends[value]);
    let mut instructions = Vec::new();
    for (position, step) in plan.steps.iter().enumerate() {
        let destination = registers[plan.given + position];
        busy_until[destination] = ends[plan.given + position];
        let free = (0..problem.registers).filter(|&register| busy_until[register] <= position + 1);
        let operands: Vec<_> = step.used().map(|value| registers[value]).collect();
        let mut scratch = Vec::new();
        if step.op == Op::Halve {
            // An operand that is needed no more is the last choice.
            let (others, operand): (Vec<_>, Vec<_>) = free.partition(|&register| register != operands[0]);
            scratch.extend(others.into_iter().chain(operand).take(problem.set.scratch(step.op)));
        }
        if scratch.len() < problem.set.scratch(step.op) {
            return None;
        }
        instructions.push(Instruction { op: step.op, destination, operands, scratch });
    }
    let variance = if problem.set.is_noisy() { noise::variance(&plan, problem.set) } else { 0.0 };
    Some(Program { plan, instructions, variance })
}

/// Allocates a plan, with copies of its inputs or results if it does not fit as it is.
pub fn fit(problem: &Problem, plan: &Plan) -> Option<Program> {
    const PATIENCE: u64 = 2000;
    let copy_results = |chosen: std::ops::Range<usize>| {
        let mut plan = plan.clone();
        chosen.for_each(|result| plan.results[result] = plan.push_copy(problem.set, plan.results[result]));
        plan
    };
    let copy_input = |input: usize| {
        let mut start = Plan::new(plan.given);
        let mut number: Vec<_> = (0..plan.given).collect();
        number[input] = start.push_copy(problem.set, input);
        start.continue_with(plan, 0, number)
    };
    let results = plan.results.len();
    let attempts = std::iter::once(plan.clone())
        .chain((0..problem.inputs.len()).map(copy_input))
        .chain((0..results).map(|result| copy_results(result..result + 1)))
        .chain(std::iter::once_with(|| copy_results(0..results)));
    attempts.into_iter().find_map(|plan| allocate(problem, plan, PATIENCE))
}

/// Works from the end of the program to its start, and chooses a value's register where it is last read.
struct Allocator<'a> {
    problem: &'a Problem,
    plan: &'a Plan,
    /// The values that are read, by falling end, each with the first step from which it needs its register and the
    /// first from which it does not. A step's reads happen at twice its position, and its write just after.
    lives: Vec<(usize, std::ops::Range<usize>)>,
    /// For each register, the input that it starts with.
    inputs: Vec<Option<usize>>,
    /// For each register, when its input is no longer needed.
    released: Vec<usize>,
}

impl<'a> Allocator<'a> {
    fn new(problem: &'a Problem, plan: &'a Plan, ends: &[usize]) -> Self {
        let life = |value: usize| {
            let reader = plan.steps.get(ends[value] - 1);
            let protected = reader.and_then(|step| problem.set.protected(step.op).map(|operand| step.operand(operand)));
            let start = value.checked_sub(plan.given).map_or(0, |position| 2 * position + 1);
            (value, start..2 * ends[value] - usize::from(protected != Some(value)))
        };
        let mut lives: Vec<_> = (0..ends.len()).filter(|&value| ends[value] > 0).map(life).collect();
        lives.sort_by_key(|(_, life)| std::cmp::Reverse(life.end));
        let (mut inputs, mut released) = (vec![None; problem.registers], vec![0; problem.registers]);
        for (value, input) in problem.inputs.iter().enumerate() {
            inputs[input.register] = Some(value);
            released[input.register] = if ends[value] > 0 { life(value).1.end } else { 0 };
        }
        Self { problem, plan, lives, inputs, released }
    }

    /// The registers to try, best last. Going backwards, free registers without an input are all alike.
    fn choices(&self, turn: usize, taken_from: &[usize]) -> Vec<usize> {
        let (value, life) = &self.lives[turn];
        let result = self.plan.results.iter().position(|result| result == value);
        let suits = |&register: &usize| {
            let may_hold = match self.inputs[register] {
                holder if *value < self.problem.inputs.len() => holder == Some(*value),
                Some(_) => *value >= self.plan.given && life.start >= self.released[register],
                None => true,
            };
            let is_due = result.is_none_or(|result| self.problem.outputs[result].register == register);
            may_hold && is_due && taken_from[register] >= life.end
        };
        let mut choices: Vec<_> = self.problem.inputs.iter().map(|input| input.register).filter(suits).collect();
        choices.extend((0..self.problem.registers).filter(|&register| self.inputs[register].is_none()).find(suits));
        choices
    }

    fn run(&self, mut patience: u64) -> Option<Vec<usize>> {
        let mut registers = vec![0; self.plan.value_count()];
        let mut taken_from = vec![usize::MAX; self.problem.registers];
        // For each value so far: the choices that are left, and what its register's entry in `taken_from` was.
        let mut trail: Vec<(Vec<usize>, usize)> = Vec::new();
        let mut failed = FxHashSet::default();
        let situation = |turn: usize, taken_from: &[usize]| {
            let end = self.lives[turn].1.end;
            (turn, self.problem.inputs.iter().map(|input| taken_from[input.register].min(end)).collect::<Vec<_>>())
        };
        while trail.len() < self.lives.len() {
            let is_hopeless = !failed.is_empty() && failed.contains(&situation(trail.len(), &taken_from));
            let mut choices = if is_hopeless { Vec::new() } else { self.choices(trail.len(), &taken_from) };
            let register = loop {
                if let Some(register) = choices.pop() {
                    break register;
                }
                patience = patience.checked_sub(1)?;
                failed.insert(situation(trail.len(), &taken_from));
                let before;
                (choices, before) = trail.pop()?;
                taken_from[registers[self.lives[trail.len()].0]] = before;
            };
            let (value, life) = &self.lives[trail.len()];
            registers[*value] = register;
            trail.push((choices, std::mem::replace(&mut taken_from[register], life.start)));
        }
        Some(registers)
    }
}
