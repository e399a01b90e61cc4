//! Values as single numbers, which rule out nearly all choices for the last two steps at one addition each.
//!
//! A fingerprint is the polynomial at a fixed point modulo 2^64. Equal values have equal fingerprints, and whatever
//! passes a test here is worked out exactly afterwards.

use super::super::plan::Step;
use super::super::polynomial::{Cell, Polynomial, Term, scramble};
use super::super::problem::{Op, SHIFTS, Set, opposite};

/// The fingerprint of a value after each of [`SHIFTS`].
pub type Prints = [u64; 13];

pub struct Point {
    /// The powers of x and of y. The exponent is taken modulo their number.
    powers: [[u64; 256]; 2],
    shifts: Prints,
}

impl Point {
    pub fn new() -> Self {
        let powers = [0x9e37_79b9_7f4a_7c15_u64, 0xd1b5_4a32_d192_ed03].map(|base| {
            // Newton's iteration doubles the number of right bits.
            let inverse = (0..6).fold(1_u64, |it, _| it.wrapping_mul(2_u64.wrapping_sub(base.wrapping_mul(it))));
            std::array::from_fn(|index| match index as i8 {
                exponent @ 0.. => base.wrapping_pow(exponent as u32),
                exponent => inverse.wrapping_pow(exponent.unsigned_abs().into()),
            })
        });
        let point = Self { powers, shifts: [0; 13] };
        Self { shifts: SHIFTS.map(|shift| point.power(shift)), ..point }
    }

    fn power(&self, at: Cell) -> u64 {
        self.powers[0][at.x() as u8 as usize].wrapping_mul(self.powers[1][at.y() as u8 as usize])
    }

    pub fn prints(&self, value: &Polynomial) -> Prints {
        let of_term = |term: &Term| {
            let channel = scramble(term.at.channel() as u64) | 1;
            self.power(term.at).wrapping_mul(channel).wrapping_mul(term.count as u64)
        };
        let print = value.terms().iter().map(of_term).fold(0, u64::wrapping_add);
        self.shifts.map(|shift| shift.wrapping_mul(print))
    }
}

/// Twice the fingerprint of a step's result. Unlike the fingerprint itself, that can be had for a half.
pub fn doubled<'a>(step: &Step, prints: impl Fn(usize) -> &'a Prints) -> u64 {
    let operand = |position, shift: u8| prints(step.operand(position))[shift as usize];
    let print = match step.op {
        Op::Halve => return operand(0, 0),
        Op::Zero => 0,
        Op::Move(shift) => operand(0, shift),
        Op::Neg => operand(0, 0).wrapping_neg(),
        Op::Add(shift) => operand(0, shift).wrapping_add(operand(1, shift)),
        Op::Sub(shift) => operand(0, shift).wrapping_sub(operand(1, 0)),
        Op::Add3 => operand(0, 0).wrapping_add(operand(1, 0)).wrapping_add(operand(2, 0)),
    };
    print << 1
}

pub struct Goal {
    pub prints: Prints,
    /// The fingerprints of the values from which one instruction makes the goal with no other operand.
    sole_operands: Vec<u64>,
}

impl Goal {
    pub fn new(goal: &Polynomial, set: Set, point: &Point) -> Self {
        let prints = point.prints(goal);
        let mut sole_operands = prints[..set.moves().end as usize].to_vec();
        sole_operands.extend([prints[0].wrapping_neg(), prints[0] << 1]);
        let differences = set
            .fused()
            .skip(1)
            .map(|shift| Polynomial::from_iter([Term { at: SHIFTS[shift as usize], count: 1 }, Term::ONE.negated()]));
        let divisors = differences.chain([Polynomial::from_iter([Term { count: 2, ..Term::ONE }])]);
        sole_operands.extend(divisors.filter_map(|by| goal.divide(&by)).map(|quotient| point.prints(&quotient)[0]));
        Self { prints, sole_operands }
    }

    /// Admits each value from which one instruction makes the goal, with further operands among `others`.
    pub fn admit_operands<'a>(&self, set: Set, others: impl Iterator<Item = &'a Prints> + Clone, sieve: &mut Sieve) {
        self.sole_operands.iter().for_each(|&print| sieve.admit(print));
        for (position, other) in others.clone().enumerate() {
            for shift in set.fused() {
                let back = opposite(shift) as usize;
                sieve.admit(self.prints[back].wrapping_sub(other[0]));
                sieve.admit(self.prints[back].wrapping_add(other[back]));
                sieve.admit(other[shift as usize].wrapping_sub(self.prints[0]));
            }
            for third in others.clone().take(if set == Set::Full { position } else { 0 }) {
                sieve.admit(self.prints[0].wrapping_sub(other[0]).wrapping_sub(third[0]));
            }
        }
    }
}

/// A Bloom filter of fingerprints.
pub struct Sieve([u64; 128]);

impl Sieve {
    pub fn new() -> Self {
        Self([0; 128])
    }

    fn place(doubled: u64) -> (usize, u64) {
        ((doubled >> 57) as usize, 1 << (doubled >> 51 & 63) | 1 << (doubled >> 45 & 63) | 1 << (doubled >> 39 & 63))
    }

    pub fn admit(&mut self, print: u64) {
        let (word, bits) = Self::place(print << 1);
        self.0[word] |= bits;
    }

    pub fn passes(&self, doubled: u64) -> bool {
        let (word, bits) = Self::place(doubled);
        self.0[word] & bits == bits
    }
}
