//! What an analogue register can hold, and how pictures are fitted into it.

use std::fmt;
use std::str::FromStr;

/// A register saturates at this many levels either side of zero.
pub const LIMIT: f64 = 127.0;
/// The standard deviation that one bus step adds, in levels.
pub const NOISE: f64 = 0.005 * LIMIT;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const REGISTER: Self = Self { low: -LIMIT, high: LIMIT };

    pub fn point(value: f64) -> Self {
        Self { low: value, high: value }
    }

    pub fn times(self, factor: f64) -> Self {
        Self::point(self.low * factor).hull(Self::point(self.high * factor))
    }

    pub fn plus(self, other: Self) -> Self {
        Self { low: self.low + other.low, high: self.high + other.high }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn with_zero(self) -> Self {
        self.hull(Self::default())
    }

    pub fn abs(self) -> Self {
        Self { low: self.low.max(-self.high).max(0.0), high: self.peak() }
    }

    /// Of the greater or the lesser of two values.
    pub fn extreme(self, other: Self, is_max: bool) -> Self {
        let choose = if is_max { f64::max } else { f64::min };
        Self { low: choose(self.low, other.low), high: choose(self.high, other.high) }
    }

    pub fn peak(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn ends(self) -> [f64; 2] {
        [self.low, self.high]
    }
}

impl std::iter::Sum for Interval {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Self::plus)
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        // Adding zero drops the sign of -0.
        write!(out, "{}:{}", self.low + 0.0, self.high + 0.0)
    }
}

impl FromStr for Interval {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.abs() <= 1e12);
        let ends = ["..", ":", ","].iter().find_map(|between| text.split_once(between));
        let interval = ends.and_then(|(low, high)| Some(Self { low: number(low)?, high: number(high)? }));
        let interval = interval.filter(|interval| interval.high - interval.low >= 1e-12);
        interval.ok_or("it must be LOW:HIGH, such as 0:255, with LOW below HIGH and both within ±1e12")
    }
}

pub fn power_of_two(exponent: i32) -> f64 {
    2_f64.powi(exponent)
}

/// The greatest exponent for which `peak` times that power of two is within `limit`.
pub fn fitting_exponent(peak: f64, limit: f64) -> i32 {
    const GREATEST: f64 = 500.0;
    let exponent = (limit / peak).log2().floor().clamp(-GREATEST, GREATEST) as i32;
    exponent - i32::from(peak * power_of_two(exponent) > limit)
}

#[derive(Clone, Copy)]
pub struct Levels {
    /// The pixels of the inputs, as the filter's author counts them.
    pub input: Interval,
    /// Whether registers saturate.
    pub is_limited: bool,
}

impl Levels {
    /// An input's register holds its pixels times two to this power.
    pub fn exponent(self) -> i32 {
        fitting_exponent(self.input.peak(), LIMIT).min(0)
    }

    pub fn loaded(self) -> Interval {
        self.input.times(power_of_two(self.exponent()))
    }
}
