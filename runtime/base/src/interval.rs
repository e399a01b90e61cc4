//! Interval arithmetic.

use std::ops::{Add, Mul, Neg, Sub};

use crate::element::Element;
use crate::scalar::BinaryOp;

/// From `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

/// An end this far out stands for no end at all.
const INFINITY: i128 = 1 << 120;

impl Interval {
    pub const ALL: Self = Self { low: -INFINITY, high: INFINITY };
    /// No array is longer, which keeps sums of extents from overflowing.
    pub const EXTENT: Self = Self { low: 0, high: 1 << 56 };

    pub fn new(low: i128, high: i128) -> Self {
        Self { low: low.clamp(-INFINITY, INFINITY), high: high.clamp(-INFINITY, INFINITY) }
    }

    pub fn only(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn from(low: i128) -> Self {
        Self::new(low, INFINITY)
    }

    pub fn up_to(high: i128) -> Self {
        Self::new(-INFINITY, high)
    }

    /// Nothing is known of a real or a string.
    pub fn of_type(ty: Element) -> Self {
        if ty.is_integer() { Self::new(ty.range().0, ty.range().1) } else { Self::ALL }
    }

    pub fn least(self) -> Option<i128> {
        (self.low > -INFINITY).then_some(self.low)
    }

    pub fn greatest(self) -> Option<i128> {
        (self.high < INFINITY).then_some(self.high)
    }

    pub fn is_bounded(self) -> bool {
        self.low.abs() < INFINITY && self.high.abs() < INFINITY
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn intersection(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The result of `op` on integers of any size. Shifts are by a count from 0.
    pub fn of_operation(op: BinaryOp, a: Self, b: Self) -> Self {
        let magnitude = |own: Self| own.low.abs().max(own.high.abs());
        match op {
            _ if op.compares() => Self::new(0, 1),
            _ if !a.is_bounded() || !b.is_bounded() => Self::ALL,
            BinaryOp::Min => Self::new(a.low.min(b.low), a.high.min(b.high)),
            BinaryOp::Max => Self::new(a.low.max(b.low), a.high.max(b.high)),
            BinaryOp::Div if b.low >= 0 && b.high > 0 => a.corners(Self::new(b.low.max(1), b.high), |a, b| a / b),
            BinaryOp::Div => Self::new(-magnitude(a), magnitude(a)),
            BinaryOp::Rem => Self::new(a.low.min(0).max(1 - magnitude(b)), a.high.max(0).min(magnitude(b) - 1)),
            BinaryOp::Shr if b.low >= 0 => a.corners(b, |a, b| a >> b.clamp(0, 127)),
            BinaryOp::Shr => a.hull(Self::new(if a.low < 0 { -1 } else { 0 }, 0)),
            BinaryOp::And if a.low >= 0 && b.low >= 0 => Self::new(0, a.high.min(b.high)),
            BinaryOp::And if a.low >= 0 => Self::new(0, a.high),
            BinaryOp::And if b.low >= 0 => Self::new(0, b.high),
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => {
                let largest = [a.high, b.high, !a.low, !b.low].into_iter().fold(0, i128::max);
                let power = (largest as u128 + 1).next_power_of_two() as i128;
                Self::new(if a.low >= 0 && b.low >= 0 { 0 } else { -power }, power - 1)
            }
            _ => Self::ALL,
        }
    }

    fn corners(self, other: Self, compute: impl Fn(i128, i128) -> i128) -> Self {
        let at = |a, b| Self::only(compute(a, b));
        let along = |a| at(a, other.low).hull(at(a, other.high));
        along(self.low).hull(along(self.high))
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let are_bounded = self.is_bounded() && other.is_bounded();
        if are_bounded { Self::new(self.low + other.low, self.high + other.high) } else { Self::ALL }
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low }
    }
}

impl Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        if self.is_bounded() && other.is_bounded() { self.corners(other, i128::saturating_mul) } else { Self::ALL }
    }
}
