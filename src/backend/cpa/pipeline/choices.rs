//! The operations that are not linear, from the chip's `abs`, its flag and its digital registers.

use std::collections::BTreeSet;

use super::super::graph::{Offset, Sum, Test};
use super::lower::Lowering;
use super::signals::{Op, SignalId, Term, Update};

/// `max(long, 7/8 long + short/2)` lies between 0.9701 and 1.0078 times the length of a vector with these sides.
const LENGTH_WEIGHTS: [f64; 2] = [0.875, 0.5];
const LENGTH_ERROR: f64 = 0.03;

impl Lowering<'_> {
    pub fn abs(&mut self, term: &Term) -> Term {
        let range = self.signals.range(&term.sum);
        if range.low >= 0.0 || range.high <= 0.0 {
            return term.with(term.sum.times(if range.low >= 0.0 { 1.0 } else { -1.0 }));
        }
        let exponent = self.signals.exponent(&term.sum);
        let (operand, term) = self.signals.hold_at(term, exponent);
        let result = self.signals.add(self.signals.list[operand].range.abs(), |result| Op::Abs { result, operand });
        Term::held(result, exponent, term.sum.slack, term.relative)
    }

    pub fn length(&mut self, sides: [Term; 2]) -> Term {
        let room = |side: &Term| {
            let exponent = self.signals.exponent(&side.sum);
            self.signals.exponent_within(&side.sum.times(LENGTH_WEIGHTS.iter().sum()), exponent)
        };
        let exponent = room(&sides[0]).min(room(&sides[1]));
        let sides = sides.map(|side| self.signals.hold_at(&side, exponent).1);
        let [first_error, second_error] = sides.each_ref().map(|side| self.signals.absolute(side).slack);
        let [first, second] = sides.map(|side| self.abs(&Term::of(Sum { slack: 0.0, ..side.sum })));
        let [long, short] = [true, false].map(|is_max| self.extreme(is_max, &first, &second));
        let diagonal = long.sum.times(LENGTH_WEIGHTS[0]).plus(&short.sum, LENGTH_WEIGHTS[1]);
        let mut sum = self.extreme(true, &long, &Term::of(diagonal)).sum;
        sum.slack += (1.0 + LENGTH_ERROR) * first_error.hypot(second_error);
        Term { sum, relative: LENGTH_ERROR }
    }

    fn negated(&mut self, signal: SignalId) -> SignalId {
        self.signals.linear(Sum::pixel(signal).times(-1.0).weights)
    }

    /// The comparator adds up its terms without storing the sum, so that a difference need not fit a register.
    fn extreme(&mut self, is_max: bool, first: &Term, second: &Term) -> Term {
        let (first, second) = if first.sum.is_constant() { (second, first) } else { (first, second) };
        let (relative, gap) = (first.relative.max(second.relative), self.signals.range(&first.sum.minus(&second.sum)));
        if gap.low >= 0.0 || gap.high <= 0.0 {
            let winner = if (gap.low >= 0.0) == is_max { first } else { second };
            return Term { sum: Sum { slack: first.sum.slack.max(second.sum.slack), ..winner.sum.clone() }, relative };
        }
        let exponent = self.signals.exponent(&first.sum).min(self.signals.exponent(&second.sum));
        let (one, first) = self.signals.hold_at(first, exponent);
        let gain = second.sum.minus(&first.sum).times(if is_max { 1.0 } else { -1.0 });
        let is_by_gain =
            !second.sum.is_constant() && self.signals.is_exact(&gain, exponent) && self.signals.fits(&gain, exponent);
        let (range, slack, base, terms, update);
        if is_by_gain {
            let gain = self.signals.hold_at(&Term::of(gain), exponent).0;
            (range, slack) = (self.signals.range(&second.sum.times(2_f64.powi(exponent))), second.sum.slack);
            (base, terms, update) = (one, vec![gain], (if is_max { Update::Add } else { Update::Subtract }, gain));
        } else {
            let tolerance = (first.sum.slack + relative * second.sum.constant.abs()) / 4.0;
            let (other, held) = self.signals.hold_within(second, exponent, tolerance);
            (range, slack) = (self.signals.list[other].range, held.sum.slack);
            terms = if second.sum == Sum::default() { vec![one] } else { vec![one, self.negated(other)] };
            (base, update) = if is_max { (other, (Update::Replace, one)) } else { (one, (Update::Replace, other)) };
        }
        let range = self.signals.list[one].range.extreme(range, is_max);
        let result = self.signals.add(range, |result| Op::Choose { result, base, terms, update });
        Term::held(result, exponent, first.sum.slack.max(slack), relative)
    }

    /// The extreme of `term` at these offsets, of which the first is zero. An evenly spaced line is covered by doubling.
    fn spread(&mut self, is_max: bool, term: Term, offsets: &[Offset]) -> Term {
        let Some(&(x, y)) = offsets.get(1) else { return term };
        let term = self.signals.hold(&term);
        let (mut all, mut covered) = (term.clone(), 1);
        let is_even = offsets.iter().zip(0..).all(|(&offset, steps)| offset == (steps * x, steps * y));
        while covered < offsets.len() {
            let (part, step) = if is_even { (&all, covered.min(offsets.len() - covered)) } else { (&term, 1) };
            let moved = part.with(part.sum.shifted(offsets[if is_even { step } else { covered }]));
            all = self.extreme(is_max, &all, &moved);
            covered += step;
        }
        all
    }

    /// `first` is at the first of `offsets`. A rectangle is done along its rows, and then along its columns.
    fn window(&mut self, is_max: bool, first: Term, offsets: &[Offset]) -> Term {
        let offsets: Vec<_> = offsets.iter().map(|(x, y)| (x - offsets[0].0, y - offsets[0].1)).collect();
        let (columns, rows): (BTreeSet<_>, BTreeSet<_>) = offsets.iter().copied().unzip();
        if columns.len() * rows.len() != offsets.len() {
            return self.spread(is_max, first, &offsets);
        }
        let along_rows = self.spread(is_max, first, &Vec::from_iter(columns.iter().map(|&x| (x, 0))));
        self.spread(is_max, along_rows, &Vec::from_iter(rows.iter().rev().map(|&y| (0, y))))
    }

    pub fn extreme_of_all(&mut self, is_max: bool, operands: &[Sum]) -> Term {
        let mut windows: Vec<(Sum, Vec<Offset>)> = Vec::new();
        for operand in operands {
            let (x, y) = operand.origin().unwrap_or_default();
            let shape = operand.shifted((-x, -y));
            match windows.iter_mut().find(|(other, _)| *other == shape) {
                Some((_, offsets)) => offsets.push((x, y)),
                None => windows.push((shape, vec![(x, y)])),
            }
        }
        let mut all: Option<Term> = None;
        for (shape, mut offsets) in windows {
            offsets.sort_by_key(|&(x, y)| (-y, x));
            let first = self.sum(&shape.shifted(offsets[0]));
            let one = self.window(is_max, first, &offsets);
            all = Some(all.map_or(one.clone(), |all| self.extreme(is_max, &all, &one)));
        }
        all.expect("an extreme has operands")
    }

    /// In terms of signals, with the margin of each comparison as its slack. `Err` is an outcome that never varies.
    fn test(&mut self, test: &Test) -> Result<Test, bool> {
        match test {
            Test::Positive(sum) => {
                let Term { sum: varying, relative } = self.sum(&Sum { constant: 0.0, ..sum.clone() });
                let slack = (varying.slack + relative * sum.constant.abs()) / (1.0 - relative);
                let sum = Sum { constant: varying.constant + sum.constant, slack, ..varying };
                let range = self.signals.range(&sum);
                let is_idle = range.low > 0.0 || range.high <= 0.0;
                self.accuracy.margin = self.accuracy.margin.max(slack);
                self.accuracy.has_idle_test |= is_idle;
                if is_idle { Err(range.low > 0.0) } else { Ok(Test::Positive(sum)) }
            }
            Test::Not(test) => self.test(test).map(Test::negated).map_err(|holds| !holds),
            Test::Either(tests) => match tests.each_ref().map(|test| self.test(test)) {
                [Ok(first), Ok(second)] => Ok(Test::Either([first, second].into())),
                [Err(true), _] | [_, Err(true)] => Err(true),
                [Err(false), other] | [other, Err(false)] => other,
            },
        }
    }

    /// Signals that add up to a multiple of `sum`.
    fn terms(&mut self, sum: &Sum) -> Vec<SignalId> {
        let (varying, constant) = (Sum { constant: 0.0, ..sum.clone() }, Sum::constant(sum.constant));
        let exponent = self.signals.exponent(&varying).min(self.signals.exponent(&constant));
        let (first, held) = self.signals.hold_at(&Term::of(varying), exponent);
        let (mut terms, mut margin) = (vec![first], held.sum.slack);
        if sum.constant != 0.0 {
            let (second, held) = self.signals.hold_within(&Term::of(constant), exponent, margin / 4.0);
            terms.push(second);
            margin += held.sum.slack;
        }
        self.accuracy.margin = self.accuracy.margin.max(margin);
        terms
    }

    /// Leaves the outcome in the digital register `bit`, and overwrites later ones.
    fn mark(&mut self, test: &Test, is_negated: bool, bit: usize) {
        let op = match test {
            Test::Not(test) => return self.mark(test, !is_negated, bit),
            Test::Positive(sum) => Op::Mark { bit, terms: self.terms(sum), is_negated },
            Test::Either(tests) => {
                tests.iter().zip(bit + 1..).for_each(|(test, bit)| self.mark(test, false, bit));
                Op::Gate { name: if is_negated { "NOR" } else { "OR" }, bit }
            }
        };
        self.signals.ops.push(op);
    }

    pub fn choice(&mut self, test: &Test, [yes, no]: &[Sum; 2]) -> Term {
        let (test, values) = match self.test(test) {
            Err(holds) => return self.sum(if holds { yes } else { no }),
            Ok(Test::Not(test)) => (*test, [no, yes]),
            Ok(test) => (test, [yes, no]),
        };
        let values = values.map(|value| self.sum(value));
        let terms = if let Test::Positive(sum) = &test {
            self.terms(sum)
        } else {
            self.mark(&test, false, 0);
            Vec::new()
        };
        let exponent = self.signals.exponent(&values[0].sum).min(self.signals.exponent(&values[1].sum));
        let [(chosen, yes), (base, no)] = values.map(|value| self.signals.hold_at(&value, exponent));
        let range = self.signals.list[chosen].range.hull(self.signals.list[base].range);
        let result =
            self.signals.add(range, |result| Op::Choose { result, base, terms, update: (Update::Replace, chosen) });
        Term::held(result, exponent, yes.sum.slack.max(no.sum.slack), yes.relative.max(no.relative))
    }
}
