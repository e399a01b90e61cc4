//! A program on values rather than registers.

use super::polynomial::Polynomial;
use super::problem::{Op, Problem, STAY, Set, opposite};

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub op: Op,
    pub operands: [u32; 3],
}

impl Step {
    pub fn new(op: Op, used: &[usize]) -> Self {
        Self { op, operands: std::array::from_fn(|position| used.get(position).map_or(0, |&value| value as u32)) }
    }

    pub fn operand(&self, position: usize) -> usize {
        self.operands[position] as usize
    }

    pub fn used(&self) -> impl Iterator<Item = usize> {
        self.operands[..self.op.arity()].iter().map(|&value| value as usize)
    }

    fn renumbered(&self, number: &[usize]) -> Self {
        Self::new(self.op, &self.used().map(|value| number[value]).collect::<Vec<_>>())
    }
}

/// Values are numbered: the problem's inputs, then registers that start empty, then the result of each step.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The number of values that exist at the start.
    pub given: usize,
    pub steps: Vec<Step>,
    /// A different value for each goal.
    pub results: Vec<usize>,
}

impl Plan {
    pub fn new(given: usize) -> Self {
        Self { given, steps: Vec::new(), results: Vec::new() }
    }

    pub fn value_count(&self) -> usize {
        self.given + self.steps.len()
    }

    pub fn push(&mut self, op: Op, operands: &[usize]) -> usize {
        self.steps.push(Step::new(op, operands));
        self.value_count() - 1
    }

    pub fn push_copy(&mut self, set: Set, value: usize) -> usize {
        if set != Set::Asp {
            return self.push(Op::Move(STAY), &[value]);
        }
        let away = self.push(Op::Move(1), &[value]);
        self.push(Op::Move(opposite(1)), &[away])
    }

    /// Appends the steps of `other` from `first` on, and takes its results. `number` translates the earlier values.
    pub fn continue_with(mut self, other: &Self, first: usize, mut number: Vec<usize>) -> Self {
        for step in &other.steps[first..] {
            number.push(self.value_count());
            self.steps.push(step.renumbered(&number));
        }
        self.results = other.results.iter().map(|&value| number[value]).collect();
        self
    }

    /// For each value, one more than the last step that reads it, or 0. Results are read after the last step.
    pub fn ends(&self) -> Vec<usize> {
        let mut ends = vec![0; self.value_count()];
        for (position, step) in self.steps.iter().enumerate() {
            step.used().for_each(|value| ends[value] = position + 1);
        }
        self.results.iter().for_each(|&value| ends[value] = self.steps.len() + 1);
        ends
    }

    pub fn is_in_range(&self, problem: &Problem) -> bool {
        let mut is_in_range = true;
        if problem.range.is_some() {
            self.run(problem, self.steps.len(), |value| is_in_range &= problem.admits(value));
        }
        is_in_range
    }

    /// The values from before step `cut` that are still needed there, with their numbers.
    pub fn live_at(&self, problem: &Problem, cut: usize) -> Vec<(usize, Polynomial)> {
        self.run(problem, cut, |_| {})
    }

    fn run(&self, problem: &Problem, cut: usize, mut each: impl FnMut(&Polynomial)) -> Vec<(usize, Polynomial)> {
        let ends = self.ends();
        let mut values: Vec<_> = problem.inputs.iter().map(|input| Polynomial::input(input.channel)).collect();
        values.resize(self.given, Polynomial::default());
        for (position, step) in self.steps[..cut].iter().enumerate() {
            let mut result = Polynomial::default();
            step.op.apply(|operand| &values[step.operand(operand)], &mut result);
            each(&result);
            values.push(result);
            step.used().filter(|&value| ends[value] == position + 1).for_each(|dead| values[dead] = Default::default());
        }
        values.into_iter().enumerate().filter(|(value, _)| ends[*value] > cut).collect()
    }
}
