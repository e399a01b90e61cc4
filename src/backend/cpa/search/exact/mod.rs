//! Tries every program of one length after another, on the unbounded array and with exact coefficients.
//!
//! The search tracks which values are in registers but not in which, and allocates each plan that reaches the goals.
//! A shortest program computes nothing in vain, so a value is never dropped before it has been read.

pub mod bound;
mod fingerprint;
mod steps;

use rustc_hash::FxHashMap;

use self::bound::Summary;
use self::fingerprint::{Goal, Point, Prints, Sieve};
use self::steps::{Mask, Symmetries, members, subsets};
use super::allocate::{Program, allocate};
use super::meter::Meter;
use super::plan::{Plan, Step};
use super::polynomial::{PLACES, Polynomial, gcd, scramble};
use super::problem::{Op, Problem, Set};

/// Up to this length, no program halves its input beyond the places that a count has, or overflows one.
const LONGEST: usize = PLACES as usize;
const MOST_REFUTED: usize = 3_500_000;
/// What working out a value exactly costs, in nodes.
const EXACT_VALUE: u64 = 8;
const WHOLE_PROGRAM: u64 = 200;

pub enum Verdict {
    /// There is no program of the length that was tried, beyond those that were put in [`Prover::found`].
    Exhausted,
    /// No other program can be better than the one that was found.
    Settled,
    /// The meter ran out. The next call goes on from here.
    Paused,
}

#[derive(Clone)]
struct Value {
    polynomial: Polynomial,
    summary: Summary,
    corners: [i64; 4],
    prints: Prints,
    digest: [u64; 2],
}

#[derive(Clone, Copy)]
struct State {
    live: Mask,
    unread: Mask,
    symmetries: Symmetries,
}

pub struct Prover<'a> {
    problem: &'a Problem,
    point: Point,
    goals: Vec<Goal>,
    goal_summary: Summary,
    goal_corners: [i64; 4],
    /// Room for the values of the longest plan.
    values: Vec<Value>,
    plan: Plan,
    /// For each number of remaining steps, room for the choices.
    choices: Vec<(Vec<Step>, Vec<Mask>)>,
    /// For a 128-bit hash of a state, the number of steps that are known not to finish it.
    refuted: FxHashMap<[u64; 2], u8>,
    /// Counts the plans that reached the goals. Their noise, and whether they fit their registers, depend on the way
    /// to a state, so no state on that way is refuted.
    arrivals: u64,
    /// The least noisy program since this was last taken.
    pub found: Option<Program>,
    /// The choice at each depth at which the search paused, the deepest first.
    bookmark: Vec<(usize, Mask)>,
}

impl<'a> Prover<'a> {
    /// `None` if the problem has too many values.
    pub fn new(problem: &'a Problem) -> Option<Self> {
        let zeros = problem.goals().filter(|goal| goal.is_zero()).count();
        let given = problem.inputs.len() + problem.empty_registers().min(zeros + 1);
        if given + LONGEST > Mask::BITS as usize {
            return None;
        }
        let point = Point::new();
        let corners = problem.goals().map(|goal| bound::corners(goal, problem.set));
        let (polynomial, corners_of_zero, prints, digest) = Default::default();
        let blank = Value { polynomial, summary: Summary::NOTHING, corners: corners_of_zero, prints, digest };
        let mut prover = Self {
            problem,
            goals: problem.goals().map(|goal| Goal::new(goal, problem.set, &point)).collect(),
            point,
            goal_summary: bound::goal_summary(problem),
            goal_corners: corners.fold([0; 4], |all, one| std::array::from_fn(|at| gcd(all[at], one[at]))),
            values: vec![blank; given + LONGEST],
            plan: Plan::new(given),
            choices: vec![Default::default(); LONGEST + 1],
            refuted: FxHashMap::default(),
            arrivals: 0,
            found: None,
            bookmark: Vec::new(),
        };
        for number in 0..given {
            let input = problem.inputs.get(number).map(|input| Polynomial::input(input.channel));
            prover.values[number].polynomial = input.unwrap_or_default();
            prover.values[number].summary = Summary::of(&prover.values[number].polynomial);
            prover.describe(number);
        }
        Some(prover)
    }

    pub fn can_try(length: usize) -> bool {
        length <= LONGEST
    }

    /// Looks for a program of this length. There is no shorter one, and after a pause the length is the same.
    pub fn attempt(&mut self, length: usize, meter: &mut Meter) -> Verdict {
        let start = State { live: (1 << self.plan.given) - 1, unread: 0, symmetries: Symmetries::of(self.problem) };
        self.descend(start, length, meter)
    }

    fn describe(&mut self, number: usize) {
        let value = &mut self.values[number];
        value.corners = bound::corners(&value.polynomial, self.problem.set);
        value.prints = self.point.prints(&value.polynomial);
        value.digest = value.polynomial.terms().iter().fold([1, 2], |[first, second], term| {
            let (at, count) = (term.at.bits(), term.count as u64);
            [scramble(first ^ at).wrapping_add(count), scramble(second ^ count).wrapping_add(at)]
        });
    }

    fn key(&self, state: State) -> [u64; 2] {
        std::array::from_fn(|half| {
            let hash = |value: usize| scramble(scramble(self.values[value].digest[half]) ^ (state.unread >> value & 1));
            members(state.live).map(hash).fold(0, u64::wrapping_add)
        })
    }

    /// Tries each way to take the remaining results from `unused`.
    fn finish(&mut self, unused: Mask) -> Option<Program> {
        let Some(output) = self.problem.outputs.get(self.plan.results.len()) else {
            self.arrivals += 1;
            return allocate(self.problem, self.plan.clone(), u64::MAX);
        };
        members(unused).find_map(|value| {
            if self.values[value].polynomial != output.goal {
                return None;
            }
            self.plan.results.push(value);
            let program = self.finish(unused & !(1 << value));
            self.plan.results.pop();
            program
        })
    }

    fn descend(&mut self, state: State, remaining: usize, meter: &mut Meter) -> Verdict {
        let prints = members(state.live).map(|value| &self.values[value].prints);
        let mut missing = self.goals.iter().filter(|goal| prints.clone().all(|prints| prints[0] != goal.prints[0]));
        let first_missing = missing.next();
        if first_missing.is_some() && missing.count() >= remaining {
            return Verdict::Exhausted;
        }
        let key = (remaining > 1).then(|| self.key(state));
        if key.and_then(|key| self.refuted.get(&key)).is_some_and(|&steps| usize::from(steps) >= remaining) {
            return Verdict::Exhausted;
        }
        let sieve = first_missing.filter(|_| remaining <= 2).map(|goal| {
            let mut sieve = Sieve::new();
            self.goals.iter().for_each(|goal| sieve.admit(goal.prints[0]));
            if remaining == 2 {
                goal.admit_operands(self.problem.set, prints, &mut sieve);
            }
            sieve
        });
        let (arrivals, was_paused) = (self.arrivals, !self.bookmark.is_empty());
        if first_missing.is_none()
            && let Some(program) = self.finish(state.live)
        {
            meter.spent += WHOLE_PROGRAM;
            self.found = self.found.take().into_iter().chain([program]).reduce(Program::better);
            return if self.problem.set.is_noisy() { Verdict::Exhausted } else { Verdict::Settled };
        }
        if remaining == 0 {
            return Verdict::Exhausted;
        }
        if !was_paused && meter.is_out() {
            return Verdict::Paused;
        }
        let mut choices = std::mem::take(&mut self.choices[remaining]);
        let verdict = self.branch(state, remaining, sieve.as_ref(), &mut choices, meter);
        self.choices[remaining] = choices;
        if let (Verdict::Exhausted, Some(key), false) = (&verdict, key, was_paused || self.arrivals > arrivals) {
            self.remember(key, remaining);
        }
        verdict
    }

    fn remember(&mut self, key: [u64; 2], remaining: usize) {
        if self.refuted.len() >= MOST_REFUTED {
            let cheapest = self.refuted.values().copied().min();
            self.refuted.retain(|_, steps| Some(*steps - 1) > cheapest);
        }
        self.refuted.insert(key, remaining as u8);
    }

    fn branch(
        &mut self,
        state: State,
        remaining: usize,
        sieve: Option<&Sieve>,
        (steps, evictions): &mut (Vec<Step>, Vec<Mask>),
        meter: &mut Meter,
    ) -> Verdict {
        let (set, new, results) = (self.problem.set, self.plan.value_count(), self.goals.len());
        let absorbed_later = results + (remaining - 1) * if set == Set::Full { 2 } else { 1 };
        let least_read = (state.unread.count_ones() + 1).saturating_sub(absorbed_later as u32);
        steps::list(set, state.live, state.unread, least_read, steps);
        let resumed = self.bookmark.pop().unwrap_or((0, 0));
        meter.spent += EXACT_VALUE + steps.len() as u64 / 4;
        for (choice, step) in steps.iter().enumerate().skip(resumed.0) {
            if sieve.is_some_and(|it| !it.passes(fingerprint::doubled(step, |value| &self.values[value].prints))) {
                continue;
            }
            let Some(symmetries) = state.symmetries.after(step.op) else { continue };
            meter.spent += EXACT_VALUE / 4;
            let (earlier, [value, ..]) = self.values.split_at_mut(new) else { unreachable!("there is room") };
            step.op.apply(|operand| &earlier[step.operand(operand)].polynomial, &mut value.polynomial);
            if value.polynomial.is_zero() && step.op != Op::Zero || !self.problem.admits(&value.polynomial) {
                continue;
            }
            value.summary = Summary::of(&value.polynomial);
            let unread = step.used().fold(state.unread, |unread, value| unread & !(1 << value)) | 1 << new;
            let merges = unread.count_ones().saturating_sub(results as u32);
            let is_in_reach = |live: Mask| {
                let summary =
                    members(live).map(|value| self.values[value].summary).fold(Summary::NOTHING, Summary::join);
                (summary.distance_to(&self.goal_summary, set, merges) as usize) < remaining
            };
            let all = state.live | 1 << new;
            if !is_in_reach(all) {
                continue;
            }
            let protected = set.protected(step.op).map_or(0, |operand| 1 << step.operand(operand));
            let excess = (all.count_ones() as usize + set.scratch(step.op)).saturating_sub(self.problem.registers);
            evictions.clear();
            let mut keep = |gone: Mask| {
                if (choice, gone) >= resumed && (gone == 0 || is_in_reach(all & !gone)) {
                    evictions.push(gone);
                }
            };
            subsets(all & !unread & !protected, excess, &mut keep, 0);
            if !evictions.is_empty() {
                self.describe(new);
            }
            for &gone in evictions.iter() {
                let live = all & !gone;
                meter.spent += EXACT_VALUE / 2;
                if !bound::divides(members(live).map(|value| self.values[value].corners), self.goal_corners) {
                    continue;
                }
                self.plan.steps.push(*step);
                let verdict = self.descend(State { live, unread, symmetries }, remaining - 1, meter);
                self.plan.steps.pop();
                match verdict {
                    Verdict::Exhausted => self.bookmark.clear(),
                    Verdict::Settled => return verdict,
                    Verdict::Paused => {
                        self.bookmark.push((choice, gone));
                        return verdict;
                    }
                }
            }
        }
        Verdict::Exhausted
    }
}
