//! A program without any search, by Horner's rule over binary digits and over positions.

use super::allocate::{Program, fit};
use super::factor;
use super::plan::Plan;
use super::polynomial::{Cell, PLACES, Polynomial, Term};
use super::problem::{Op, Problem, SHIFTS, STAY, Set, Shift};

/// Without a register to double in, a weight is added up unit by unit. This many units are too many.
const MOST_UNITS: i64 = 20_000;
const MOST_PLACES_BY_REPEATING: u32 = 3;

/// How a weight is taken apart.
#[derive(Clone, Copy, PartialEq)]
enum Digits {
    /// The fewest powers of two. A sum can overshoot, as 8 does on the way to 7.
    Signed,
    /// Powers of two of the weight's own sign. No sum is then greater than the goal.
    Binary,
    Units,
}

pub fn construct(problem: &Problem) -> Option<Program> {
    let styles = [Digits::Signed, Digits::Binary, Digits::Units].into_iter().flat_map(|it| [(it, true), (it, false)]);
    let doubling = styles.filter_map(|(digits, factorises)| plan(problem, digits, factorises, 0));
    let halving = (1..=PLACES - finest(problem)).filter_map(|late| plan(problem, Digits::Signed, false, late));
    let plans = doubling.chain(halving);
    plans.filter(|plan| plan.is_in_range(problem)).filter_map(|plan| fit(problem, &plan)).reduce(Program::better)
}

/// The number of registers with which [`construct`] succeeds.
pub fn enough_registers(problem: &Problem) -> usize {
    problem.inputs.len() + problem.outputs.len() + usize::from(problem.set != Set::Asp)
}

fn finest(problem: &Problem) -> u32 {
    problem.goals().map(Polynomial::valuation).fold(PLACES, u32::min)
}

fn plan(problem: &Problem, digits: Digits, factorises: bool, late_halvings: u32) -> Option<Plan> {
    let mut builder = Builder { set: problem.set, digits, late_halvings, plan: Plan::new(problem.inputs.len()) };
    let finest = finest(problem);
    let given = |goal: &Polynomial| problem.inputs.iter().position(|input| Polynomial::input(input.channel) == *goal);
    let mut sources = vec![None; problem.inputs.len()];
    for (value, input) in problem.inputs.iter().enumerate() {
        let is_read = problem
            .goals()
            .filter(|goal| given(goal).is_none())
            .flat_map(Polynomial::terms)
            .any(|term| term.at.channel() == input.channel);
        if is_read && sources[input.channel].is_none() {
            let halved =
                (finest + late_halvings..PLACES).fold(value, |value, _| builder.plan.push(Op::Halve, &[value]));
            sources[input.channel] = Some(halved);
        }
    }
    let mut results = vec![0; problem.outputs.len()];
    // A result that replaces an input comes last.
    let mut outputs: Vec<_> = problem.outputs.iter().zip(&mut results).collect();
    outputs.sort_by_key(|(output, _)| problem.inputs.iter().any(|input| input.register == output.register));
    let mut made = Vec::new();
    for (output, result) in outputs {
        let whole = output.goal.terms().iter().map(|term| Term { count: term.count >> finest, ..*term }).collect();
        let (core, factors) = if factorises { factor::factorise(&whole) } else { (whole, Vec::new()) };
        *result = given(&output.goal).or_else(|| builder.filter(&core, &sources))?;
        for factor in &factors {
            *result = builder.filter(factor, &[Some(*result)])?;
        }
        if made.contains(result) {
            *result = builder.plan.push_copy(problem.set, *result);
        }
        made.push(*result);
    }
    Some(Plan { results, ..builder.plan })
}

struct Builder {
    set: Set,
    digits: Digits,
    /// If there are any, the lowest digits come first, and the sum is halved rather than doubled between two places.
    /// That takes fewer instructions and damps noise, but the sums on the way are greater.
    late_halvings: u32,
    plan: Plan,
}

/// A value that, shifted by `at`, is the sum so far.
#[derive(Clone, Copy)]
struct Sum {
    value: usize,
    at: Cell,
}

impl Builder {
    fn filter(&mut self, weights: &Polynomial, sources: &[Option<usize>]) -> Option<usize> {
        let mut digits: Vec<_> = weights.digits().collect();
        if self.digits == Digits::Binary {
            let bits = |&term: &Term| {
                let places = (0..i64::BITS - 1).filter(move |place| term.count.abs() >> place & 1 == 1);
                places.map(move |place| Term { count: term.count.signum() << place, ..term })
            };
            digits = weights.terms().iter().flat_map(bits).collect();
        }
        if self.digits == Digits::Units {
            if weights.norm() > MOST_UNITS {
                return None;
            }
            let units =
                |term: &Term| vec![Term { count: term.count.signum(), ..*term }; term.count.unsigned_abs() as _];
            digits = weights.terms().iter().flat_map(units).collect();
        }
        let top = digits.iter().map(|digit| digit.count.trailing_zeros()).max().unwrap_or(0);
        let mut places: Vec<_> = (0..=top).rev().collect();
        if self.late_halvings > 0 {
            // A digit above the place of the source is added several times over.
            let late = self.late_halvings;
            if top > late + MOST_PLACES_BY_REPEATING {
                return None;
            }
            let parts = |digit: &Term| {
                let above = digit.count.trailing_zeros().saturating_sub(late);
                vec![Term { count: digit.count >> above, ..*digit }; 1 << above]
            };
            (digits, places) = (digits.iter().flat_map(parts).collect(), (0..=late).collect());
        }
        let mut sum: Option<Sum> = None;
        for place in places {
            sum = sum.map(|sum| match self.late_halvings {
                0 => Sum { value: self.double(sum.value), ..sum },
                _ => Sum { value: self.plan.push(Op::Halve, &[sum.value]), ..sum },
            });
            let mut plane: Vec<_> = digits.iter().filter(|digit| digit.count.abs() == 1 << place).collect();
            // To and fro along the rows, and from whichever end is nearer.
            plane.sort_by_key(|digit| (digit.at.y(), if digit.at.y() % 2 == 0 { digit.at.x() } else { -digit.at.x() }));
            let away = |digit: Option<&&Term>| Some((digit?.at.offset() - sum?.at).distance());
            if away(plane.last()) < away(plane.first()) {
                plane.reverse();
            }
            for digit in plane {
                sum = Some(self.include(sum, *digit, sources[digit.at.channel()]?));
            }
        }
        Some(match sum {
            Some(sum) => self.shift(sum.value, sum.at, sources),
            None => self.plan.push(Op::Zero, &[]),
        })
    }

    fn include(&mut self, sum: Option<Sum>, digit: Term, source: usize) -> Sum {
        let at = digit.at.offset();
        let mut value = match sum {
            Some(sum) => self.shift(sum.value, sum.at - at, &[Some(source)]),
            None if digit.count > 0 => return Sum { value: source, at },
            None if self.set == Set::Asp => self.plan.push(Op::Zero, &[]),
            None => return Sum { value: self.plan.push(Op::Neg, &[source]), at },
        };
        if digit.count > 0 {
            if value == source && self.set.adds_distinct() {
                value = self.plan.push_copy(self.set, value);
            }
            return Sum { value: self.plan.push(Op::Add(STAY), &[value, source]), at };
        }
        if self.set == Set::Full
            && let Some(&mut Op::Move(shift)) = self.last_step(value, &[Some(source)])
        {
            let moved = self.plan.steps.pop().expect("it is the last step").operand(0);
            return Sum { value: self.plan.push(Op::Sub(shift), &[moved, source]), at };
        }
        Sum { value: self.plan.push(Op::Sub(STAY), &[value, source]), at }
    }

    /// The last step, if it makes `value` and nothing else will read that.
    fn last_step(&mut self, value: usize, sources: &[Option<usize>]) -> Option<&mut Op> {
        let is_private = value + 1 == self.plan.value_count() && !sources.contains(&Some(value));
        self.plan.steps.last_mut().filter(|_| is_private).map(|step| &mut step.op)
    }

    fn double(&mut self, value: usize) -> usize {
        let twin = if self.set.adds_distinct() { self.plan.push_copy(self.set, value) } else { value };
        self.plan.push(Op::Add(STAY), &[value, twin])
    }

    fn shift(&mut self, mut value: usize, mut by: Cell, sources: &[Option<usize>]) -> usize {
        while by != Cell::HERE {
            let left = |shift: &Shift| (by - SHIFTS[*shift as usize]).distance();
            let (set, shift) = (self.set, self.set.moves().min_by_key(left).expect("every set can move"));
            match self.last_step(value, sources) {
                Some(op @ Op::Add(STAY)) if set == Set::Full => *op = Op::Add(shift),
                _ => value = self.plan.push(Op::Move(shift), &[value]),
            }
            by = by - SHIFTS[shift as usize];
        }
        value
    }
}
