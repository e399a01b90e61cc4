//! The instructions that can come next, and the symmetries that make some of them alike.

use super::super::plan::Step;
use super::super::polynomial::{Cell, Polynomial, Term};
use super::super::problem::{Op, Problem, SHIFTS, STAY, Set};

/// A set of values, by their numbers.
pub type Mask = u64;

pub fn members(mut mask: Mask) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let member = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(member)
    })
}

/// The subsets of `mask` with `size` members, in rising order.
pub fn subsets(mask: Mask, size: usize, each: &mut impl FnMut(Mask), chosen: Mask) {
    if size == 0 {
        return each(chosen);
    }
    members(mask).for_each(|top| subsets(mask & ((1 << top) - 1), size - 1, each, chosen | 1 << top));
}

/// Lists the steps on `live` values that read at least `least` of the `unread` ones.
pub fn list(set: Set, live: Mask, unread: Mask, least: u32, steps: &mut Vec<Step>) {
    let reads_enough = |operands: Mask| (operands & unread).count_ones() >= least;
    steps.clear();
    for first in members(live) {
        for second in members(live).filter(|second| reads_enough(1 << first | 1 << second)) {
            if second < first || second == first && !set.adds_distinct() {
                steps.extend(set.fused().map(|shift| Step::new(Op::Add(shift), &[first, second])));
            }
            let shifts = set.fused().filter(|&shift| shift != STAY || first != second);
            steps.extend(shifts.map(|shift| Step::new(Op::Sub(shift), &[first, second])));
        }
        if reads_enough(1 << first) {
            steps.extend(set.moves().map(|shift| Step::new(Op::Move(shift), &[first])));
            if set != Set::Asp {
                steps.extend([Op::Move(STAY), Op::Neg, Op::Halve].map(|op| Step::new(op, &[first])));
            }
        }
    }
    if set == Set::Full {
        let mut add = |three| steps.extend(reads_enough(three).then(|| sum_of(three)));
        subsets(live, 3, &mut add, 0);
    }
    if set == Set::Asp && least == 0 {
        steps.push(Step::new(Op::Zero, &[]));
    }
}

fn sum_of(three: Mask) -> Step {
    let mut operands = members(three);
    Step { op: Op::Add3, operands: std::array::from_fn(|_| operands.next().unwrap_or(0) as u32) }
}

/// A set of the eight rotations and reflections of the array.
#[derive(Clone, Copy)]
pub struct Symmetries(u8);

fn transform(symmetry: usize, at: Cell) -> Cell {
    let (x, y) = if symmetry & 4 == 0 { (at.x(), at.y()) } else { (at.y(), at.x()) };
    Cell::new(at.channel(), if symmetry & 1 == 0 { x } else { -x }, if symmetry & 2 == 0 { y } else { -y })
}

impl Symmetries {
    /// Those that leave every goal as it is.
    pub fn of(problem: &Problem) -> Self {
        let image = |symmetry, goal: &Polynomial| -> Polynomial {
            goal.terms().iter().map(|term| Term { at: transform(symmetry, term.at), ..*term }).collect()
        };
        Self(u8::MAX).filter(|symmetry| problem.goals().all(|goal| image(symmetry, goal) == *goal))
    }

    fn filter(self, keep: impl Fn(usize) -> bool) -> Self {
        Self(members(self.0.into()).filter(|&symmetry| keep(symmetry)).map(|symmetry| 1 << symmetry).sum())
    }

    /// Those that remain after `op`, or `None` if one of them maps it to an instruction that stands for both.
    pub fn after(self, op: Op) -> Option<Self> {
        let (Op::Move(shift) | Op::Add(shift) | Op::Sub(shift), 2..) = (op, self.0) else { return Some(self) };
        let shift = SHIFTS[shift as usize];
        let is_greatest = members(self.0.into()).all(|symmetry| transform(symmetry, shift) <= shift);
        is_greatest.then(|| self.filter(|symmetry| transform(symmetry, shift) == shift))
    }
}
