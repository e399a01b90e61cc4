//! A register as one number for each pixel of a finite array.

use super::super::levels::LIMIT;
use super::Model;
use super::decode::Effect;

#[derive(Clone)]
pub struct Picture {
    pub height: usize,
    pub width: usize,
    /// The top row, which is the northernmost, comes first.
    pub pixels: Vec<f64>,
}

impl Picture {
    pub fn filled(&self, value: f64) -> Self {
        Self { pixels: vec![value; self.height * self.width], ..*self }
    }

    pub fn times(&self, factor: f64) -> Self {
        Self { pixels: self.pixels.iter().map(|pixel| pixel * factor).collect(), ..*self }
    }

    /// Every so many rows and columns, from the first.
    pub fn sampled(&self, stride: [i64; 2]) -> Self {
        let ([down, across], row) =
            (stride.map(|it| it as usize), |row| &self.pixels[row * self.width..][..self.width]);
        let pixels = (0..self.height).step_by(down).flat_map(|it| row(it).iter().copied().step_by(across)).collect();
        Self { height: self.height.div_ceil(down), width: self.width.div_ceil(across), pixels }
    }

    /// Adds a multiple of the pixel of `other` that lies `x` to the east and `y` to the north.
    pub fn add(&mut self, other: &Self, (x, y): (i64, i64), factor: f64, wraps: bool) {
        let inside = |at: i64, extent: usize| match usize::try_from(at) {
            Ok(at) if at < extent => Some(at),
            _ => wraps.then(|| at.rem_euclid(extent as i64) as usize),
        };
        for row in 0..self.height {
            let Some(source) = inside(row as i64 - y, self.height) else { continue };
            let from = &other.pixels[source * self.width..][..self.width];
            for (sum, column) in self.pixels[row * self.width..][..self.width].iter_mut().zip(x..) {
                *sum += inside(column, from.len()).map_or(0.0, |column| factor * from[column]);
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Conditions {
    pub clips: bool,
    /// The standard deviation that a bus step adds, in levels.
    pub noise: f64,
    /// Whether the edges are joined. Otherwise a neighbour past the edge gives zero.
    pub wraps: bool,
}

pub struct Array {
    zero: Picture,
    conditions: Conditions,
    random: fastrand::Rng,
    /// The statement, and the number of pixels.
    pub first_saturation: Option<(usize, usize)>,
}

impl Array {
    pub fn new(like: &Picture, conditions: Conditions) -> Self {
        Self { zero: like.filled(0.0), conditions, random: fastrand::Rng::with_seed(0), first_saturation: None }
    }

    fn sum(&self, effect: &Effect, operands: &[&Picture]) -> Picture {
        let mut sum = self.zero.filled(effect.constant.into());
        for (operand, picture) in effect.operands.iter().zip(operands) {
            sum.add(picture, (operand.x, operand.y), effect.factor(operand), self.conditions.wraps);
        }
        sum
    }

    /// By the Box-Muller transform.
    fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.random.f64()).ln()).sqrt() * (std::f64::consts::TAU * self.random.f64()).cos()
    }
}

impl Model for Array {
    type Value = Picture;
    type Bit = Vec<bool>;

    fn compute(&mut self, effect: &Effect, operands: &[&Picture]) -> Result<Picture, String> {
        let (mut sum, deviation) = (self.sum(effect, operands), self.conditions.noise * effect.bus_steps.sqrt());
        if effect.is_absolute {
            sum.pixels.iter_mut().for_each(|pixel| *pixel = pixel.abs());
        }
        if deviation > 0.0 {
            sum.pixels.iter_mut().for_each(|pixel| *pixel += deviation * self.normal());
        }
        Ok(sum)
    }

    fn is_positive(&mut self, effect: &Effect, operands: &[&Picture]) -> Result<Vec<bool>, String> {
        Ok(self.sum(effect, operands).pixels.iter().map(|&pixel| pixel > 0.0).collect())
    }

    fn any(&mut self, bits: &[Vec<bool>], is_negated: bool) -> Vec<bool> {
        (0..self.zero.pixels.len()).map(|at| bits.iter().any(|bit| bit[at]) != is_negated).collect()
    }

    /// A pixel that has never been written is not a number.
    fn merge(&mut self, flag: &Vec<bool>, new: &Picture, old: Option<&Picture>) -> Picture {
        let pixel = |at: usize| if flag[at] { new.pixels[at] } else { old.map_or(f64::NAN, |old| old.pixels[at]) };
        Picture { pixels: (0..flag.len()).map(pixel).collect(), ..*new }
    }

    fn store(&mut self, value: &mut Picture, statement: usize) {
        if self.conditions.clips {
            let saturated = value.pixels.iter().filter(|pixel| pixel.abs() > LIMIT * (1.0 + 1e-8)).count();
            self.first_saturation = self.first_saturation.or((saturated > 0).then_some((statement, saturated)));
            value.pixels.iter_mut().for_each(|pixel| *pixel = pixel.clamp(-LIMIT, LIMIT));
        }
    }
}
