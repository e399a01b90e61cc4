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
        match set {
            Set::Asp => Self::from([1.0, 1.0, 1.0, 0.8, 0.3, 0.8, 1.0, 0.1, 0.7, 0.5, 0.7, 0.05, 0.3, 0.1]),
            Set::Basic => Self::from([1.0, 1.0, 1.0, 0.8, 0.3, 0.8, 1.0, 0.1, 1.2, 0.8, 0.7, 0.05, 0.3, 0.1]),
            Set::Full => Self::from([1.0, 0.9, 1.0, 0.4, 0.3, 0.3, 1.0, 0.1, 1.2, 0.8, 0.5, 0.05, 0.3, 0.1]),
        }
    }

    pub fn from(list: [f32; 14]) -> Self {
        let [
            pattern,
            addition,
            factor,
            gap,
            octave,
            remoteness,
            sibling,
            fraction,
            height,
            multiple,
            negative,
            register,
            last_registers,
            sameness,
        ] = list;
        Self {
            pattern,
            addition,
            factor,
            gap,
            octave,
            remoteness,
            sibling,
            fraction,
            height,
            multiple,
            negative,
            register,
            last_registers,
            sameness,
        }
    }

    pub fn list(self) -> [f32; 14] {
        let Self {
            pattern,
            addition,
            factor,
            gap,
            octave,
            remoteness,
            sibling,
            fraction,
            height,
            multiple,
            negative,
            register,
            last_registers,
            sameness,
        } = self;
        [
            pattern,
            addition,
            factor,
            gap,
            octave,
            remoteness,
            sibling,
            fraction,
            height,
            multiple,
            negative,
            register,
            last_registers,
            sameness,
        ]
    }

    /// Other weights lead to other programs.
    pub fn shaken(self, random: &mut fastrand::Rng, by: f32) -> Self {
        Self::from(self.list().map(|weight| weight * (1.0 + by * (2.0 * random.f32() - 1.0))))
    }
}
