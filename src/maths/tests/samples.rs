//! Seeded arguments: random bits, typical ranges, hard regions and special values.

use std::f64::consts::{FRAC_PI_2, LN_2};

use super::rounded;
use crate::maths::{Function, Kind};

pub struct Samples {
    state: u64,
    kind: Kind,
}

impl Samples {
    pub fn new(kind: Kind) -> Self {
        Self { state: 0x2545_f491_4f6c_dd1d, kind }
    }

    /// Marsaglia's xorshift.
    fn bits(&mut self) -> u64 {
        self.state ^= self.state << 13;
        self.state ^= self.state >> 7;
        self.state ^= self.state << 17;
        self.state
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.bits() as f64 / u64::MAX as f64)
    }

    /// Random bits, of which the first `leading_zeros` are cleared.
    fn pattern(&mut self, leading_zeros: u64) -> f64 {
        let bits = self.bits() >> leading_zeros;
        if self.kind == Kind::F32 { f32::from_bits((bits >> 32) as u32).into() } else { f64::from_bits(bits) }
    }

    fn near(&mut self, centre: f64) -> f64 {
        centre * (1.0 + self.between(-1.0, 1.0) * self.between(-54.0, 0.0).exp2())
    }

    pub fn next(&mut self, function: Function) -> [f64; 3] {
        let exp_limit: f64 = if self.kind == Kind::F32 { 106.0 } else { 750.0 };
        let x = match (self.bits() % 8, function) {
            (0, _) => self.pattern(0),
            (1, _) => {
                let leading_zeros = 8 + self.bits() % 24;
                self.pattern(leading_zeros)
            }
            (2, _) => self.near(1.0),
            (3, _) => self.between(-7.0, 7.0),
            (4, _) => self.between(-30.0, 45.0).exp2(),
            (5, Function::Exp | Function::Expm1 | Function::Sinh | Function::Cosh) => {
                self.between(-exp_limit, exp_limit)
            }
            (5, Function::Sin | Function::Cos | Function::Tan) => self.between(0.0, 45.0).exp2().round() * FRAC_PI_2,
            (6, Function::Exp) => (self.between(-exp_limit, exp_limit).round() + self.near(0.5)) * LN_2,
            (6, Function::Expm1 | Function::Sinh | Function::Cosh) => {
                (self.between(-60.0, 60.0).round() + self.near(0.5)) * LN_2
            }
            (5 | 6, Function::Exp2) => self.between(-exp_limit, exp_limit) / LN_2,
            (5, Function::Asin | Function::Acos | Function::Log1p) => self.between(-1.0, 1.0),
            (6, Function::Asin | Function::Acos | Function::Log1p) => self.near(-1.0),
            (5 | 6, Function::Erfc) => self.between(0.0, exp_limit.sqrt()),
            (5, Function::Lgamma) => self.between(-20.0, 20.0),
            (6, Function::Lgamma) => {
                let pole_or_zero = self.between(-20.0, 3.0).round();
                self.near(pole_or_zero)
            }
            (6, Function::Sin | Function::Cos | Function::Tan) => self.between(0.0, 70000.0),
            (5 | 6, Function::Log | Function::Log2 | Function::Log10 | Function::Pow) => self.between(0.65, 1.7),
            _ => self.between(0.0, 1.5),
        };
        let x = rounded(self.kind, x);
        let y = match (self.bits() % 8, function) {
            (0, _) => self.pattern(0),
            (1, _) => self.between(-40.0, 40.0).round(),
            (2, _) => self.between(-7.0, 7.0),
            (_, Function::Pow) => self.between(-exp_limit, exp_limit) / x.abs().ln(),
            _ => x * self.between(-3.0, 3.0),
        };
        let y = rounded(self.kind, y);
        // Cancellation shows whether the product was rounded.
        let z = if function == Function::Fma { self.near(-x * y) } else { 0.0 };
        [x, y, rounded(self.kind, z)]
    }
}

/// Every pair of the values at which C has special cases or the routines change course. The third
/// argument is minus the first.
pub fn special_pairs(kind: Kind) -> Vec<[f64; 3]> {
    let mut sizes = vec![0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0, 20.0, 65536.0, 1e30, f64::INFINITY, f64::NAN];
    if kind == Kind::F32 {
        sizes.extend([f32::from_bits(1), f32::MIN_POSITIVE, f32::MAX, f32::from_bits(0x7fc0_0fff)].map(f64::from));
        sizes.extend([87.3, 88.72283, 103.97208, 104.0, 128.0, 149.0, 8388607.5, 16777215.0]);
        sizes.extend([10.1, 89.41598, 150.0, 2f64.powi(50), 2f64.powi(-50), 2f64.powi(-30), 4.085003e36, 1e37]);
        // Very near multiples of π/2.
        sizes.extend([252.89821, 16367173.0 * 2f64.powi(72)]);
    } else {
        sizes.extend([f64::from_bits(1), f64::MIN_POSITIVE, f64::MAX, f64::from_bits(0x7ff8_0000_0000_0fff)]);
        sizes.extend([708.3, 709.782712893384, 745.1332191019411, 745.2, 1024.0, 1074.0, 9007199254740991.0]);
        sizes.extend([2f64.powi(40), 29.0 * FRAC_PI_2]);
        sizes.extend([
            27.3,
            710.4758600739439,
            1075.0,
            2f64.powi(450),
            2f64.powi(-450),
            2f64.powi(-60),
            1e37,
            2.56e305,
        ]);
    }
    let with_neighbours = |size: f64| match kind {
        Kind::F32 => [(size as f32).next_down(), size as f32, (size as f32).next_up()].map(f64::from),
        _ => [size.next_down(), size, size.next_up()],
    };
    let values: Vec<f64> = sizes.into_iter().flat_map(with_neighbours).flat_map(|size| [size, -size]).collect();
    values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y, -x])).collect()
}
