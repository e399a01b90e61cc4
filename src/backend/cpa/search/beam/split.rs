//! Promising ways to write a shape as a sum of two values.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::super::factor::divisions;
use super::super::polynomial::{Cell, Polynomial, Term, digit_count};
use super::super::problem::SHIFTS;
use super::shape::{ShapeId, Shapes, Value};

pub type Split = [Value; 2];

/// The most digits of a shape that are matched with those of another.
const MATCHED_DIGITS: usize = 96;
const MOST_PEELED: usize = 48;
const REPEATS_KEPT: usize = 10;
const OVERLAPS_TRIED: usize = 16;
const OVERLAPS_KEPT: usize = 8;

#[derive(Default)]
pub struct Splitter {
    /// By shape and partner. A shape is its own partner for the splits that need no other.
    known: FxHashMap<[ShapeId; 2], Rc<[Split]>>,
    /// In nodes.
    pub work: u64,
}

impl Splitter {
    /// If `partner` is another shape, the splits that use all or some of it.
    pub fn splits(&mut self, shapes: &mut Shapes, shape: ShapeId, partner: ShapeId) -> Rc<[Split]> {
        let work_out = || {
            let (whole, other) = (shapes[shape].polynomial.clone(), shapes[partner].polynomial.clone());
            let parts = if shape == partner { own_parts(&whole) } else { shared_parts(&whole, &other) };
            let (size, other_size) = (u64::from(shapes[shape].digits), u64::from(shapes[partner].digits));
            self.work += 8 + size * (other_size.min(MATCHED_DIGITS as u64) + parts.len() as u64) / 2;
            let split = |part: &Polynomial| {
                let rest = whole.minus(part, Term::ONE);
                let mut split =
                    (!part.is_zero() && !rest.is_zero()).then(|| [part, &rest].map(|it| shapes.value(it)))?;
                split.sort();
                Some(split)
            };
            let mut splits: Vec<_> = parts.iter().filter_map(split).collect();
            splits.sort();
            splits.dedup();
            splits.into()
        };
        self.known.entry([shape, partner]).or_insert_with(work_out).clone()
    }
}

/// The powers of two whose removal leaves a count with fewer digits.
fn peelable(term: Term) -> impl Iterator<Item = Term> {
    let places = term.count.trailing_zeros()..=term.count.abs().ilog2() + 1;
    let powers = places.flat_map(|place| [1 << place, -1 << place]);
    let helps = move |power: &i64| digit_count(term.count - power) < digit_count(term.count);
    powers.filter(helps).map(move |count| Term { count, ..term })
}

fn own_parts(whole: &Polynomial) -> Vec<Polynomial> {
    let terms = || whole.terms().iter().copied();
    let peeled = terms().flat_map(peelable).chain(terms().filter(|term| digit_count(term.count) > 1));
    let stride = (whole.digit_count() as usize).div_ceil(MOST_PEELED);
    let mut parts: Vec<_> = peeled.step_by(stride).map(|term| Polynomial::from_iter([term])).collect();

    let [west, east, south, north] = whole.bounds();
    parts.extend((west..east).map(|cut| terms().filter(|term| term.at.x() <= cut).collect()));
    parts.extend((south..north).map(|cut| terms().filter(|term| term.at.y() <= cut).collect()));
    parts.push(terms().filter(|term| term.count > 0).collect());
    parts.push(terms().filter(|term| term.at.channel() == whole.terms()[0].at.channel()).collect());
    for place in 1..=whole.peak().ilog2() + 1 {
        parts.push(whole.digits().filter(|digit| digit.count.abs() < 1 << place).collect());
        let low = terms().map(|term| Term { count: term.count % (1 << place), ..term });
        parts.push(low.collect());
    }

    for (factor, quotient) in divisions(whole) {
        parts.extend(factor.terms().iter().copied().flat_map(peelable).map(|digit| quotient.times(digit)));
        parts.extend(quotient.digits().take(MOST_PEELED / 4).map(|digit| factor.times(digit)));
    }

    for (unit, step) in repeats(whole) {
        let copy = unit.times(step);
        parts.extend([unit.minus(&copy, Term::ONE.negated()), unit, copy]);
    }
    parts
}

/// The factors that map most digits of `from` onto digits of `onto`, with how many.
fn matches(from: &Polynomial, onto: &Polynomial) -> Vec<(usize, Term)> {
    let sources: Vec<_> = from.digits().take(MATCHED_DIGITS).collect();
    let mut votes = Vec::new();
    for target in onto.digits() {
        let fits =
            |source: &&Term| source.at.channel() == target.at.channel() && source.count.abs() <= target.count.abs();
        let factor = |source: &Term| {
            (target.at - source.at, (target.count >> source.count.trailing_zeros()) * source.count.signum())
        };
        votes.extend(sources.iter().filter(fits).map(factor));
    }
    votes.sort_unstable();
    let tally = |same: &[(Cell, i64)]| (same.len(), Term { at: same[0].0, count: same[0].1 });
    let mut tallies: Vec<_> = votes.chunk_by(|first, second| first == second).map(tally).collect();
    tallies.sort_by_key(|(votes, factor)| (std::cmp::Reverse(*votes), factor.at.distance()));
    tallies
}

/// Pairs `(unit, step)` for which `unit * (1 + step)` is much of `whole`.
fn repeats(whole: &Polynomial) -> Vec<(Polynomial, Term)> {
    let is_forward = |(votes, step): &(usize, Term)| *votes > 1 && (step.count.abs() > 1 || step.at > Cell::HERE);
    let voted = matches(whole, whole).into_iter().filter(is_forward).take(REPEATS_KEPT);
    let mut found: Vec<_> = voted.map(|(_, step)| (repeated_digits(whole, step), step)).collect();
    for &at in SHIFTS[1..].iter().filter(|_| whole.terms().len() > 2) {
        found.extend([1, -1].map(|count| Term { at, count }).map(|step| (repeated_atoms(whole, step), step)));
    }
    found.retain(|(unit, _)| unit.digit_count() > 1);
    let digits_left = |(unit, step): &(Polynomial, Term)| {
        whole.minus(unit, Term::ONE).minus(unit, *step).digit_count() + unit.digit_count()
    };
    found.sort_by_cached_key(digits_left);
    found.truncate(REPEATS_KEPT);
    found
}

fn repeated_digits(whole: &Polynomial, step: Term) -> Polynomial {
    let (mut digits, mut unit): (Vec<_>, Vec<_>) = (whole.digits().collect(), Vec::new());
    for position in 0..digits.len() {
        let digit = digits[position];
        let Some(count) = digit.count.checked_mul(step.count).filter(|&count| count != 0) else { continue };
        if let Some(copy) = digits.iter().position(|other| *other == Term { at: digit.at + step.at, count }) {
            unit.push(digit);
            (digits[position].count, digits[copy].count) = (0, 0);
        }
    }
    unit.into_iter().collect()
}

/// The part of two counts that they have in common.
fn common(first: i64, second: i64) -> i64 {
    if first.signum() == second.signum() { first.signum() * first.abs().min(second.abs()) } else { 0 }
}

/// Goes along `step`, which is a shift with a sign, and takes as much from each term as the next one can match.
fn repeated_atoms(whole: &Polynomial, step: Term) -> Polynomial {
    let (mut rest, mut unit) = (whole.terms().to_vec(), Vec::new());
    for turn in 0..rest.len() {
        let position = if step.at > Cell::HERE { turn } else { rest.len() - 1 - turn };
        if let Ok(next) = rest.binary_search_by_key(&(rest[position].at + step.at), |term| term.at) {
            let count = common(rest[position].count, rest[next].count * step.count);
            rest[next].count -= count * step.count;
            unit.push(Term { count, ..rest[position] });
        }
    }
    unit.into_iter().collect()
}

fn shared_parts(whole: &Polynomial, partner: &Polynomial) -> Vec<Polynomial> {
    let fits = |factor: &Term| factor.count.abs() <= 2 * whole.peak() / partner.peak();
    let voted = matches(partner, whole);
    let mut factors: Vec<_> = voted.iter().map(|&(_, factor)| factor).filter(fits).take(OVERLAPS_TRIED).collect();
    // Carries hide a copy from the vote, but not its first and last terms.
    for end in [<[Term]>::first, <[Term]>::last] {
        let (Some(target), Some(source)) = (end(whole.terms()), end(partner.terms())) else { continue };
        let ratio = Term { at: target.at - source.at, count: target.count / source.count };
        if ratio.count != 0 && target.at.channel() == source.at.channel() {
            factors.extend(peelable(ratio).filter(fits));
        }
    }
    let digits = whole.digit_count();
    let left = |factor: &Term| (whole.minus(partner, *factor).digit_count(), factor.at, factor.count);
    let mut useful: Vec<_> =
        factors.iter().map(left).filter(|(left, ..)| *left < digits + u32::from(digits > 3)).collect();
    useful.sort();
    useful.dedup();
    let copies = useful.iter().take(OVERLAPS_KEPT).map(|&(_, at, count)| partner.times(Term { at, count }));
    let overlap = |&(_, factor): &(usize, Term)| {
        let is_shared =
            |digit: &Term| Term { count: whole.count_at(digit.at), ..*digit }.digits().any(|it| it == *digit);
        partner.digits().map(|digit| digit.times(factor)).filter(is_shared).collect()
    };
    let overlaps = voted.iter().filter(|(votes, factor)| *votes > 1 && fits(factor)).take(OVERLAPS_KEPT / 2);
    copies.chain(overlaps.map(overlap)).collect()
}
