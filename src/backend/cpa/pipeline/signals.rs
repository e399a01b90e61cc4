//! What the registers hold in turn, and the operations that make it. Each signal is scaled by a power of two to fit.

use super::super::Task;
use super::super::approximate::{Approximation, approximate};
use super::super::filter::{Tap, Weights};
use super::super::graph::Sum;
use super::super::levels::{Interval, LIMIT, fitting_exponent, power_of_two};

/// A constant is made exact if that takes no more halvings.
const EXACT_PLACES: i32 = 5;
/// A stage's weights are made whole numbers only if none is then greater.
const GREATEST_WHOLE: f64 = 16.0;

/// The inputs come first. In weights, it is the channel.
pub type SignalId = usize;

#[derive(Clone)]
pub struct Signal {
    pub range: Interval,
    /// In a linear filter, the weights of the inputs in it.
    pub source: Option<Weights>,
}

#[derive(Clone)]
pub enum Op {
    Linear(Vec<(SignalId, Weights)>),
    Constant {
        result: SignalId,
        level: i32,
    },
    Abs {
        result: SignalId,
        operand: SignalId,
    },
    /// Sets a digital register to whether the sum of `terms` is positive, or to the opposite.
    Mark {
        bit: usize,
        terms: Vec<SignalId>,
        is_negated: bool,
    },
    /// Sets a digital register from the two after it.
    Gate {
        name: &'static str,
        bit: usize,
    },
    /// The result is `base`, updated where the sum of `terms` is positive. Without terms, the first bit says where.
    Choose {
        result: SignalId,
        base: SignalId,
        terms: Vec<SignalId>,
        update: (Update, SignalId),
    },
}

#[derive(Clone, Copy)]
pub enum Update {
    Replace,
    Add,
    Subtract,
}

impl Op {
    pub fn reads(&self) -> Vec<SignalId> {
        let mut reads = match self {
            Self::Linear(goals) => {
                goals.iter().flat_map(|(_, weights)| weights.keys()).map(|tap| tap.channel).collect()
            }
            Self::Constant { .. } | Self::Gate { .. } => Vec::new(),
            Self::Abs { operand, .. } => vec![*operand],
            Self::Mark { terms, .. } => terms.clone(),
            Self::Choose { base, terms, update, .. } => [&terms[..], &[*base, update.1]].concat(),
        };
        reads.sort_unstable();
        reads.dedup();
        reads
    }

    pub fn results(&self) -> Vec<SignalId> {
        match self {
            Self::Linear(goals) => goals.iter().map(|(result, _)| *result).collect(),
            Self::Constant { result, .. } | Self::Abs { result, .. } | Self::Choose { result, .. } => vec![*result],
            Self::Mark { .. } | Self::Gate { .. } => Vec::new(),
        }
    }
}

/// A value of the source, in terms of signals. It is off by at most the sum's slack and `relative` times itself.
#[derive(Clone, Default)]
pub struct Term {
    pub sum: Sum,
    pub relative: f64,
}

impl Term {
    pub fn of(sum: Sum) -> Self {
        Self { sum, relative: 0.0 }
    }

    pub fn with(&self, sum: Sum) -> Self {
        Self { sum, relative: self.relative }
    }

    /// `signal` holds the value times two to the power `exponent`.
    pub fn held(signal: SignalId, exponent: i32, slack: f64, relative: f64) -> Self {
        Self { sum: Sum { slack, ..Sum::pixel(signal).times(power_of_two(-exponent)) }, relative }
    }
}

pub struct Signals<'a> {
    task: &'a Task,
    pub list: Vec<Signal>,
    pub ops: Vec<Op>,
    /// No signal gets further from zero.
    pub limit: f64,
    has_whole_constants: bool,
    pub approximation: Approximation,
}

impl<'a> Signals<'a> {
    pub fn new(task: &'a Task, has_whole_constants: bool) -> Self {
        let is_linear = task.filter.graph.is_linear();
        let input =
            |channel| Signal { range: task.levels.loaded(), source: is_linear.then(|| Sum::pixel(channel).weights) };
        let limit = match (task.levels.is_limited, is_linear) {
            (false, _) => f64::INFINITY,
            (true, false) => LIMIT,
            (true, true) => task.problem().range.map_or(LIMIT, |range| range.limit),
        };
        let list = (0..task.filter.channels()).map(input).collect();
        Self { task, list, ops: Vec::new(), limit, has_whole_constants, approximation: Approximation::default() }
    }

    pub fn add(&mut self, range: Interval, op: impl FnOnce(SignalId) -> Op) -> SignalId {
        self.ops.push(op(self.list.len()));
        self.list.push(Signal { range, source: None });
        self.list.len() - 1
    }

    fn source(&self, weights: &Weights) -> Option<Weights> {
        let add = |all: Sum, (tap, &weight): (&Tap, &f64)| {
            Some(all.plus(&Sum::of(self.list[tap.channel].source.clone()?).shifted(tap.offset()), weight))
        };
        weights.iter().try_fold(Sum::default(), add).map(|sum| sum.weights)
    }

    fn range_with(&self, weights: &Weights, widen: fn(Interval) -> Interval) -> Interval {
        let source = self.source(weights);
        let terms = source.as_ref().unwrap_or(weights).iter();
        terms.map(|(tap, &weight)| widen(self.list[tap.channel].range).times(weight)).sum()
    }

    pub fn range(&self, sum: &Sum) -> Interval {
        self.range_with(&sum.weights, |range| range).plus(Interval::point(sum.constant))
    }

    /// It is also the peak of any part of the sum.
    fn peak(&self, sum: &Sum) -> f64 {
        self.range_with(&sum.weights, Interval::with_zero).plus(Interval::point(sum.constant).with_zero()).peak()
    }

    /// The sum of a term, with all of its error as slack.
    pub fn absolute(&self, Term { sum, relative }: &Term) -> Sum {
        let share =
            if *relative > 0.0 { relative * (self.range(sum).peak() + sum.slack) / (1.0 - relative) } else { 0.0 };
        Sum { slack: sum.slack + share, ..sum.clone() }
    }

    /// The weights that halving can make of those of `sum`, at this scale.
    fn rounded(&self, sum: &Sum, exponent: i32) -> (Weights, Approximation) {
        let mut weights = sum.times(power_of_two(exponent)).weights;
        let approximation = approximate(&mut [&mut weights], self.task.filter.depth, self.task.filter.max_error);
        (weights, approximation)
    }

    pub fn fits(&self, sum: &Sum, exponent: i32) -> bool {
        let level = sum.constant * power_of_two(exponent);
        let constant = level.abs().ceil().copysign(level);
        let peak = self.peak(&Sum { weights: self.rounded(sum, exponent).0, constant, slack: 0.0 });
        constant.abs() <= LIMIT && peak <= self.limit * (1.0 + 1e-12)
    }

    pub fn is_exact(&self, sum: &Sum, exponent: i32) -> bool {
        sum.constant == 0.0 && self.rounded(sum, exponent).1.error == 0.0
    }

    /// The greatest exponent up to `greatest` at which a register holds `sum`.
    pub fn exponent_within(&self, sum: &Sum, greatest: i32) -> i32 {
        let by_peak = fitting_exponent(self.peak(sum), self.limit * (1.0 + 1e-12));
        let first = greatest.min(by_peak).min(fitting_exponent(sum.constant.abs(), LIMIT));
        (first - 64..=first).rev().find(|&exponent| self.fits(sum, exponent)).unwrap_or(first - 64)
    }

    /// The scale that takes least halving and no needless doubling, as far as a register holds it.
    pub fn exponent(&self, sum: &Sum) -> i32 {
        let largest = sum.weights.values().fold(0.0, |largest, weight| weight.abs().max(largest));
        let exponents = fitting_exponent(largest, 1.0)..=fitting_exponent(largest, GREATEST_WHOLE);
        let is_whole = |&exponent: &i32| sum.weights.values().all(|it| (it * power_of_two(exponent)).fract() == 0.0);
        self.exponent_within(sum, exponents.clone().find(is_whole).unwrap_or(*exponents.start()))
    }

    /// An earlier stage whose result is a shift, a negation or a few halvings away.
    fn reused(&self, weights: &Weights) -> Option<Weights> {
        let (first, weight) = weights.first_key_value().filter(|_| weights.len() > 1)?;
        self.ops.iter().rev().find_map(|op| {
            let Op::Linear(goals) = op else { return None };
            let (signal, earlier) = goals.first().filter(|(_, earlier)| earlier.len() == weights.len())?;
            let (own, factor) = earlier.first_key_value().map(|(tap, own)| (tap, weight / own))?;
            let offset = (first.x - own.x, first.y - own.y);
            let is_near = [1.0, 0.5, 0.25].contains(&factor.abs());
            (is_near && Sum::of(earlier.clone()).shifted(offset).times(factor).weights == *weights)
                .then(|| Sum::pixel(*signal).shifted(offset).times(factor).weights)
        })
    }

    /// The weights need no rounding.
    pub fn linear(&mut self, weights: Weights) -> SignalId {
        let weights = self.reused(&weights).unwrap_or(weights);
        if let Some((Tap { channel, x: 0, y: 0 }, 1.0)) = Sum::of(weights.clone()).only_tap() {
            return channel;
        }
        let (range, source) = (self.range_with(&weights, |range| range), self.source(&weights));
        let signal = self.add(range, |result| Op::Linear(vec![(result, weights)]));
        self.list[signal].source = source;
        signal
    }

    fn sum_of_two(&mut self, first: SignalId, second: SignalId) -> SignalId {
        self.linear(Sum::pixel(first).plus(&Sum::pixel(second), 1.0).weights)
    }

    /// The chip loads only whole levels, and a fraction must be halved out of one. Also gives the error.
    fn constant(&mut self, level: f64, tolerance: f64) -> (SignalId, f64) {
        let at = |places: i32| (level * power_of_two(places)).round() / power_of_two(places);
        let within = |most: i32, error: f64| (0..=most).find(|&places| (at(places) - level).abs() <= error);
        let places = within(EXACT_PLACES, tolerance).or(within(2 * EXACT_PLACES, tolerance.max(level.abs() / 128.0)));
        let places = places.filter(|_| !self.has_whole_constants).unwrap_or(0);
        let whole = if at(places).abs() * power_of_two(places) <= LIMIT { 0.0 } else { at(places).trunc() };
        let load = |this: &mut Self, level| {
            this.add(Interval::point(level), |result| Op::Constant { result, level: level as i32 })
        };
        let digits = load(self, (at(places) - whole) * power_of_two(places));
        let mut signal = self.linear(Sum::pixel(digits).times(power_of_two(-places)).weights);
        if whole != 0.0 {
            let whole = load(self, whole);
            signal = self.sum_of_two(whole, signal);
        }
        (signal, (at(places) - level).abs())
    }

    /// Puts a term in a register, times two to the power `exponent`. Its constant may be off by `tolerance`.
    pub fn hold_within(&mut self, term: &Term, exponent: i32, tolerance: f64) -> (SignalId, Term) {
        let (scale, (weights, approximation)) = (power_of_two(exponent), self.rounded(&term.sum, exponent));
        let change = Sum::of(term.sum.times(scale).minus(&Sum::of(weights.clone())).weights);
        let mut error = self.range(&change).peak();
        self.approximation.depth = self.approximation.depth.max(approximation.depth);
        self.approximation.error += approximation.error;
        let linear = (!weights.is_empty()).then(|| self.linear(weights));
        let signal = linear.filter(|_| term.sum.constant == 0.0).unwrap_or_else(|| {
            let (constant, off) = self.constant(term.sum.constant * scale, (tolerance * scale).max(error / 4.0));
            error += off;
            linear.map_or(constant, |linear| self.sum_of_two(linear, constant))
        });
        (signal, Term::held(signal, exponent, term.sum.slack + error / scale, term.relative))
    }

    pub fn hold_at(&mut self, term: &Term, exponent: i32) -> (SignalId, Term) {
        self.hold_within(term, exponent, term.sum.slack / 4.0)
    }

    /// A linear filter's stages keep the scale of its input where they can, as each would by itself.
    pub fn hold(&mut self, term: &Term) -> Term {
        let exponent = match self.task.filter.graph.is_linear() {
            true => self.exponent_within(&term.sum, self.task.levels.exponent()),
            false => self.exponent(&term.sum),
        };
        self.hold_at(term, exponent).1
    }
}
