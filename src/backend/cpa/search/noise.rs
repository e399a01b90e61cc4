//! How much of the noise of its instructions a plan lets through to its results.

use rustc_hash::FxHashMap;

use super::plan::Plan;
use super::polynomial::Cell;
use super::problem::{Op, SHIFTS, STAY, Set};

/// The results' variances added up, if each bus step adds a variance of 1.
pub fn variance(plan: &Plan, set: Set) -> f64 {
    plan.results.iter().map(|&result| variance_of(plan, set, result)).sum()
}

/// Goes backwards, with the weight that each pixel of each value has in the result.
fn variance_of(plan: &Plan, set: Set, result: usize) -> f64 {
    let mut shares = vec![FxHashMap::<Cell, f64>::default(); plan.value_count()];
    shares[result].insert(Cell::HERE, 1.0);
    let mut variance = 0.0;
    for (position, step) in plan.steps.iter().enumerate().rev() {
        let share = std::mem::take(&mut shares[plan.given + position]);
        let bus_steps = if (set, step.op) == (Set::Full, Op::Halve) { 5.0 } else { 2.0 };
        variance += bus_steps * share.values().map(|weight| weight * weight).sum::<f64>();
        for (operand, value) in step.used().enumerate().filter(|(_, value)| *value >= plan.given) {
            let (shift, factor) = match (step.op, operand) {
                (Op::Neg, _) | (Op::Sub(_), 1) => (STAY, -1.0),
                (Op::Move(shift) | Op::Add(shift) | Op::Sub(shift), _) => (shift, 1.0),
                (Op::Halve, _) => (STAY, 0.5),
                (Op::Add3 | Op::Zero, _) => (STAY, 1.0),
            };
            for (&at, weight) in &share {
                *shares[value].entry(at + SHIFTS[shift as usize]).or_default() += factor * weight;
            }
        }
    }
    variance
}
