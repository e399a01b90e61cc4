//! What is asked for, and what each instruction set offers.

use super::polynomial::{Cell, Polynomial, Term};
use super::range::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Set {
    Asp,
    Basic,
    Full,
}

/// Staying put, the four neighbours, and the eight pixels that are two moves away.
pub const SHIFTS: [Cell; 13] = {
    const fn by(x: i32, y: i32) -> Cell {
        Cell::new(0, x, y)
    }
    [
        by(0, 0),
        by(1, 0),
        by(-1, 0),
        by(0, 1),
        by(0, -1),
        by(2, 0),
        by(-2, 0),
        by(0, 2),
        by(0, -2),
        by(1, 1),
        by(-1, -1),
        by(1, -1),
        by(-1, 1),
    ]
};

/// An index into [`SHIFTS`].
pub type Shift = u8;

pub const STAY: Shift = 0;

/// The shift that undoes another.
pub fn opposite(shift: Shift) -> Shift {
    if shift == STAY { STAY } else { ((shift - 1) ^ 1) + 1 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Zero,
    Move(Shift),
    Neg,
    Halve,
    /// The sum is shifted.
    Add(Shift),
    /// Only the first operand is shifted.
    Sub(Shift),
    Add3,
}

impl Op {
    pub fn arity(self) -> usize {
        match self {
            Self::Zero => 0,
            Self::Move(_) | Self::Neg | Self::Halve => 1,
            Self::Add(_) | Self::Sub(_) => 2,
            Self::Add3 => 3,
        }
    }

    pub fn apply<'a>(self, operand: impl Fn(usize) -> &'a Polynomial, result: &mut Polynomial) {
        let by = |shift: Shift| Term { at: SHIFTS[shift as usize], count: 1 };
        match self {
            Self::Zero => result.assign_mapped(&[], |term| term),
            Self::Move(shift) => result.assign_mapped(operand(0).terms(), |term| term.times(by(shift))),
            Self::Neg => result.assign_mapped(operand(0).terms(), Term::negated),
            Self::Halve => result.assign_mapped(operand(0).terms(), |term| Term { count: term.count / 2, ..term }),
            Self::Add(shift) => result.assign_sum(operand(0), by(shift), operand(1), by(shift)),
            Self::Sub(shift) => result.assign_sum(operand(0), by(shift), operand(1), Term::ONE.negated()),
            Self::Add3 => {
                result.assign_sum(&operand(0).minus(operand(1), Term::ONE.negated()), Term::ONE, operand(2), Term::ONE);
            }
        }
    }
}

impl Set {
    pub fn is_noisy(self) -> bool {
        self != Self::Asp
    }

    /// The shifts that an instruction of their own can make.
    pub fn moves(self) -> std::ops::Range<Shift> {
        1..if self == Self::Full { 13 } else { 5 }
    }

    /// The shifts that an addition or subtraction can include.
    pub fn fused(self) -> std::ops::Range<Shift> {
        0..if self == Self::Full { 13 } else { 1 }
    }

    /// The instructions that it takes to move this far.
    pub fn moves_for(self, distance: u32) -> u32 {
        if self == Self::Full { distance.div_ceil(2) } else { distance }
    }

    /// Whether the operands of one addition must be different registers.
    pub fn adds_distinct(self) -> bool {
        self != Self::Asp
    }

    /// The operand whose register cannot take the result.
    pub fn protected(self, op: Op) -> Option<usize> {
        match (self, op) {
            (Self::Asp, _) => None,
            (_, Op::Neg) | (Self::Basic, Op::Halve) => Some(0),
            (_, Op::Sub(_)) => Some(1),
            _ => None,
        }
    }

    /// The registers that an instruction needs besides those of its result and of the values that outlive it.
    pub fn scratch(self, op: Op) -> usize {
        if (self, op) == (Self::Full, Op::Halve) { 2 } else { 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Input {
    pub register: usize,
    pub channel: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub register: usize,
    pub goal: Polynomial,
}

/// No two inputs share a register, nor do two outputs. Only a set that can halve has goals with fractions.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub set: Set,
    pub registers: usize,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub range: Option<Range>,
    /// Whether the registers without an input hold zero at the start.
    pub starts_empty: bool,
}

impl Problem {
    pub fn goals(&self) -> impl Iterator<Item = &Polynomial> {
        self.outputs.iter().map(|output| &output.goal)
    }

    /// The registers that hold zero at the start.
    pub fn empty_registers(&self) -> usize {
        if self.starts_empty { self.registers - self.inputs.len() } else { 0 }
    }

    pub fn admits(&self, value: &Polynomial) -> bool {
        self.range.as_ref().is_none_or(|range| range.admits(value))
    }
}

/// An operation on registers.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub destination: usize,
    pub operands: Vec<usize>,
    /// The other registers that it overwrites. Those of [`Op::Zero`] become zero too.
    pub scratch: Vec<usize>,
}
