//! What the estimates charge for each feature, in instructions.

use super::super::problem::Set;

#[derive(Clone, Copy, Debug)]
pub struct Weights {
    /// An addition whose result is used several times.
    pub pattern: f32,
    /// Any other addition.
    pub addition: f32,
    /// An addition that multiplies by a factor.
    pub factor: f32,
    /// Between two operands of an addition: each move, and each power of two.
    pub gap: f32,
    pub octave: f32,
    /// Each move between a shape and the origin.
    pub remoteness: f32,
    /// Each instruction between two values of one shape.
    pub sibling: f32,
    /// Each halving of each shape, besides those of the finest.
    pub fraction: f32,
    /// Each doubling that the greatest count suggests, and each that a shape's common factor does.
    pub height: f32,
    pub multiple: f32,
    /// A shape with no positive term.
    pub negative: f32,
    /// Each register in use, and each of the last two.
    pub register: f32,
    pub last_registers: f32,
    /// Each better state in the beam with the same shapes.
    pub sameness: f32,
}

impl Weights {
    pub fn of(set: Set) -> Self {
        let asp = Self {
            pattern: 1.0,
            addition: 1.0,
            factor: 1.0,
            gap: 0.8,
            octave: 0.3,
            remoteness: 0.8,
            sibling: 1.0,
            fraction: 0.1,
            height: 0.7,
            multiple: 0.5,
            negative: 0.7,
            register: 0.05,
            last_registers: 0.3,
            sameness: 0.1,
        };
        let basic = Self { height: 1.2, multiple: 0.8, ..asp };
        match set {
            Set::Asp => asp,
            Set::Basic => basic,
            Set::Full => Self { addition: 0.9, gap: 0.4, remoteness: 0.3, negative: 0.5, ..basic },
        }
    }

    /// Other weights lead to other programs.
    pub fn shaken(self, random: &mut fastrand::Rng, by: f32) -> Self {
        let mut shake = |weight: f32| weight * (1.0 + by * (2.0 * random.f32() - 1.0));
        Self {
            pattern: shake(self.pattern),
            addition: shake(self.addition),
            factor: shake(self.factor),
            gap: shake(self.gap),
            octave: shake(self.octave),
            remoteness: shake(self.remoteness),
            sibling: shake(self.sibling),
            fraction: shake(self.fraction),
            height: shake(self.height),
            multiple: shake(self.multiple),
            negative: shake(self.negative),
            register: shake(self.register),
            last_registers: shake(self.last_registers),
            sameness: shake(self.sameness),
        }
    }
}
