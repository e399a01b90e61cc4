//! Polynomials up to shift, sign and powers of two. What is worked out for one such shape serves all its values.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::super::polynomial::{Cell, PLACES, Polynomial, Term, scramble};
use super::super::range::Range;

pub type ShapeId = u32;

/// The shape of zero. That of channel `c` of the input is `c + 1`.
pub const ZERO: ShapeId = 0;

/// `±2^exponent` times a shifted shape, in units of the input.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Value {
    pub shape: ShapeId,
    pub exponent: i8,
    pub negative: bool,
    pub at: Cell,
}

impl Value {
    pub fn input(channel: usize) -> Self {
        Self { shape: channel as ShapeId + 1, ..Self::default() }
    }

    pub fn shifted(self, by: Cell) -> Self {
        Self { at: self.at + by, ..self }
    }

    pub fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    pub fn scaled(self, by: i8) -> Self {
        Self { exponent: self.exponent + by, ..self }
    }

    /// This part of a shape, as a part of the value `whole` of that shape.
    pub fn within(self, whole: Self) -> Self {
        Self { negative: self.negative != whole.negative, ..self.shifted(whole.at).scaled(whole.exponent) }
    }

    /// All of it in one number, which is far quicker to compare. The shape counts most, and then the exponent.
    fn packed(self) -> u64 {
        let (exponent, at) = (u64::from(self.exponent as u8 ^ 0x80), self.at.bits() & 0x7f_ffff);
        u64::from(self.shape) << 32 | exponent << 24 | u64::from(self.negative) << 23 | at
    }

    pub fn hash(self) -> u64 {
        scramble(self.packed())
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.packed() == other.packed()
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        self.packed().cmp(&other.packed())
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The first term is positive and at the origin, and some count is odd.
pub struct Shape {
    pub polynomial: Rc<Polynomial>,
    pub digits: u32,
    bounds: [i32; 4],
    has_negative: bool,
    /// The logarithm of the greatest count.
    pub height: f32,
    rough_peak: OnceCell<f64>,
    true_peak: OnceCell<f64>,
}

pub struct Shapes {
    list: Vec<Shape>,
    ids: FxHashMap<Rc<Polynomial>, ShapeId>,
    channels: usize,
    spare: Polynomial,
    /// The terms of all shapes, as a measure of memory.
    pub terms: usize,
}

impl Shape {
    pub fn is_in_range(&self, value: Value, range: &Range) -> bool {
        let scale = 2_f64.powi(value.exponent.into());
        range.holds(scale * self.rough_peak.get_or_init(|| range.rough_peak(&self.polynomial)))
            || range.holds(scale * self.true_peak.get_or_init(|| range.true_peak(&self.polynomial)))
    }

    /// The moves between the origin and the nearest side of a value of this shape.
    pub fn remoteness(&self, value: Value) -> u32 {
        let ([west, east, south, north], x, y) = (self.bounds, value.at.x(), value.at.y());
        ((x + west).max(-x - east).max(0) + (y + south).max(-y - north).max(0)) as u32
    }

    /// Whether a value of this shape has no positive term.
    pub fn is_negative(&self, value: Value) -> bool {
        value.negative && !self.has_negative
    }
}

impl Shapes {
    pub fn new(channels: usize) -> Self {
        let (list, ids, spare) = Default::default();
        let mut shapes = Self { list, ids, channels, spare, terms: 0 };
        shapes.value(&Polynomial::default());
        (0..channels).for_each(|channel| _ = shapes.value(&Polynomial::input(channel)));
        shapes
    }

    /// Whether it is zero or a single digit.
    pub fn is_trivial(&self, shape: ShapeId) -> bool {
        shape as usize <= self.channels
    }

    /// For a polynomial whose counts have [`PLACES`] binary places.
    pub fn goal(&mut self, polynomial: &Polynomial) -> Value {
        if polynomial.is_zero() { Value::default() } else { self.value(polynomial).scaled(-(PLACES as i8)) }
    }

    /// For a polynomial whose counts are whole numbers.
    pub fn value(&mut self, polynomial: &Polynomial) -> Value {
        let first = polynomial.terms().first().copied().unwrap_or(Term::ONE);
        let (at, exponent, sign) = (first.at.offset(), polynomial.valuation() % 64, first.count.signum());
        let normal = |term: Term| Term { at: term.at - at, count: (term.count >> exponent) * sign };
        self.spare.assign_mapped(polynomial.terms(), normal);
        let shape = self.ids.get(&self.spare).copied().unwrap_or_else(|| {
            let polynomial = Rc::new(self.spare.clone());
            self.ids.insert(polynomial.clone(), self.list.len() as ShapeId);
            self.terms += polynomial.terms().len();
            self.list.push(Shape {
                digits: polynomial.digit_count(),
                bounds: polynomial.bounds(),
                has_negative: polynomial.terms().iter().any(|term| term.count < 0),
                height: (polynomial.peak().max(1) as f32).log2(),
                rough_peak: OnceCell::new(),
                true_peak: OnceCell::new(),
                polynomial,
            });
            self.list.len() as ShapeId - 1
        });
        Value { shape, exponent: exponent as i8, negative: sign < 0, at }
    }
}

impl std::ops::Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.list[id as usize]
    }
}
