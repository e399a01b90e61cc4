//! The instructions that may have made a value of a bag.

use super::super::polynomial::PLACES;
use super::super::problem::{Op, SHIFTS, STAY, Set};
use super::estimate::Family;
use super::pool::Candidate;
use super::shape::{ShapeId, Value, ZERO};
use super::split::Split;
use super::{Search, Undo};

/// One step seldom lowers the estimate for placement by more.
const GREATEST_RELIEF: f32 = 1.5;
/// How far a rough estimate may be too high.
const DOUBT: f32 = 0.15;
/// No value strays further from the origin, so that offsets cannot overflow.
const FARTHEST: i32 = 200;

impl Search<'_> {
    pub(super) fn expand(&mut self, parent: usize) {
        let bag = self.states[parent].bag.clone();
        let family = self.estimator.family(&mut self.shapes, bag.iter().copied());
        let largest = bag.iter().map(|value| self.shapes[value.shape].digits).max().unwrap_or(0);
        let is_crowded = bag.len() + self.problem.set.scratch(Op::Halve).max(1) > self.problem.registers;
        for (position, &value) in bag.iter().enumerate() {
            if position > 0 && bag[position - 1] == value {
                self.copy(parent, family, value);
                continue;
            }
            // Small values are best made early, where they can serve the large ones.
            let is_due = is_crowded || 3 * self.shapes[value.shape].digits >= 2 * largest;
            let has_sibling = bag.iter().filter(|other| other.shape == value.shape).count() > 1;
            if value.shape == ZERO {
                self.consider(parent, family, Undo::new(Op::Zero, value, &[]));
            } else if is_due || has_sibling || value.exponent < 0 {
                self.transform(parent, family, value);
            }
            let others = || bag[..position].iter().chain(&bag[position + 1..]).copied();
            for split in self.splits(value, others().map(|other| other.shape), is_due) {
                if !self.are_in_range(&split) {
                    continue;
                }
                let family = self.estimator.family(&mut self.shapes, others().chain(split));
                self.sum(parent, family, value, split);
            }
        }
    }

    fn splits(&mut self, whole: Value, partners: impl Iterator<Item = ShapeId>, by_itself: bool) -> Vec<Split> {
        let mut partners: Vec<_> = partners.filter(|&shape| shape != whole.shape).collect();
        partners.extend(by_itself.then_some(whole.shape));
        partners.retain(|&shape| !self.shapes.is_trivial(shape) && !self.shapes.is_trivial(whole.shape));
        partners.dedup();
        let mut splits = Vec::new();
        for partner in partners {
            let found = self.splitter.splits(&mut self.shapes, whole.shape, partner);
            splits.extend(found.iter().map(|split| split.map(|part| part.within(whole))));
        }
        self.nodes += 2 + splits.len() as u64;
        splits
    }

    fn copy(&mut self, parent: usize, family: Family, value: Value) {
        let undo = match self.problem.set {
            Set::Asp => Undo::new(Op::Add(STAY), value, &[value, Value::default()]),
            _ => Undo::new(Op::Move(STAY), value, &[value]),
        };
        self.consider(parent, family, undo);
    }

    /// The instructions that read only the value's own shape.
    fn transform(&mut self, parent: usize, family: Family, value: Value) {
        let set = self.problem.set;
        for shift in set.moves() {
            self.consider(parent, family, Undo::new(Op::Move(shift), value, &[value.shifted(-SHIFTS[shift as usize])]));
        }
        let negation = match set {
            Set::Asp => Undo::new(Op::Sub(STAY), value, &[Value::default(), value.negated()]),
            _ => Undo::new(Op::Neg, value, &[value.negated()]),
        };
        self.consider(parent, family, negation);
        let siblings = self.states[parent].bag.iter().filter(|other| other.shape == value.shape);
        let exponents = siblings.map(|other| other.exponent);
        let (finest, coarsest) = exponents.fold((0, 0), |(low, high), it| (it.min(low), it.max(high)));
        if set != Set::Asp && value.exponent < coarsest && self.are_in_range(&[value.scaled(1)]) {
            self.consider(parent, family, Undo::new(Op::Halve, value, &[value.scaled(1)]));
        }
        if value.exponent > finest.max(-(PLACES as i8)) {
            self.sum(parent, family, value, [value.scaled(-1); 2]);
        }
    }

    /// A shift or a negation changes nothing in this, so only parts and doubles are tested.
    fn are_in_range(&self, values: &[Value]) -> bool {
        let range = self.problem.range.as_ref();
        range.is_none_or(|range| values.iter().all(|&value| self.shapes[value.shape].is_in_range(value, range)))
    }

    fn is_hopeless(&self, parent: usize, family: Family, cutoff: f32) -> bool {
        family.cost + (self.states[parent].placement - GREATEST_RELIEF).max(0.0) >= cutoff
    }

    /// Each instruction that makes `whole` from the two parts, however they are shifted and negated.
    fn sum(&mut self, parent: usize, family: Family, whole: Value, parts: Split) {
        let is_full = self.problem.set == Set::Full;
        let cutoff = if is_full { self.pool.cutoff.max(self.additions.cutoff) } else { self.pool.cutoff };
        if self.is_hopeless(parent, family, cutoff) {
            return;
        }
        let addition = Undo::new(Op::Add(STAY), whole, &parts);
        let (estimate, fits) = self.evaluate(parent, family, addition);
        if fits && is_full && estimate < self.additions.cutoff {
            self.additions.offer(self.candidate(parent, family, addition, estimate));
        }
        // Nearly all variants are too dear, and how they differ from the plain addition shows that at little cost.
        let mut siblings = std::mem::take(&mut self.siblings);
        let bag = &self.states[parent].bag;
        let made = bag.binary_search(&whole).expect("the result is in the bag");
        for (siblings, part) in siblings.iter_mut().zip(parts) {
            siblings.clear();
            siblings.extend(bag[..made].iter().chain(&bag[made + 1..]).filter(|other| other.shape == part.shape));
        }
        let is_alone = siblings[0].is_empty() && !self.shapes.is_trivial(parts[0].shape);
        let attach =
            |this: &Self, part: usize, it: Value| (it, this.estimator.attachment(&this.shapes, &siblings[part], it));
        let negated = [0, 1].map(|part| attach(self, part, parts[part].negated()));
        let rest = estimate
            - self.estimator.attachment_of_pair(is_alone, attach(self, 0, parts[0]), attach(self, 1, parts[1]));
        for shift in self.problem.set.fused() {
            let moved = [0, 1].map(|part| attach(self, part, parts[part].shifted(-SHIFTS[shift as usize])));
            for (op, first, second) in [
                (Op::Add(shift), moved[0], moved[1]),
                (Op::Sub(shift), moved[0], negated[1]),
                (Op::Sub(shift), moved[1], negated[0]),
            ] {
                if rest + self.estimator.attachment_of_pair(is_alone, first, second) - DOUBT < self.pool.cutoff {
                    self.consider(parent, family, Undo::new(op, whole, &[first.0, second.0]));
                }
            }
        }
        self.nodes += 1 + self.problem.set.fused().len() as u64 / 3;
        self.siblings = siblings;
    }

    /// Gives an addition a third operand, by splitting one of its two.
    pub(super) fn widen(&mut self, parent: usize, addition: Undo) {
        let mut others = self.states[parent].bag.clone();
        others.remove(others.binary_search(&addition.result).expect("the result is in the bag"));
        for (kept, opened) in
            [(0, 1), (1, 0)].map(|(kept, opened)| (addition.operands[kept], addition.operands[opened]))
        {
            if others.contains(&opened) {
                continue;
            }
            let rest = others.iter().copied().chain([kept]);
            let mut splits = self.splits(opened, rest.clone().map(|other| other.shape), true);
            if opened.exponent > rest.clone().map(|other| other.exponent).fold(0, i8::min) {
                splits.push([opened.scaled(-1); 2]);
            }
            splits.retain(|split| self.are_in_range(split));
            for [first, second] in splits {
                let family = self.estimator.family(&mut self.shapes, rest.clone().chain([first, second]));
                if !self.is_hopeless(parent, family, self.pool.cutoff) {
                    self.consider(parent, family, Undo::new(Op::Add3, addition.result, &[kept, first, second]));
                }
            }
        }
    }

    fn consider(&mut self, parent: usize, family: Family, undo: Undo) {
        let (estimate, fits) = self.evaluate(parent, family, undo);
        if !fits || estimate >= self.pool.cutoff {
            return;
        }
        let (needed, candidate) = (self.steps_needed(&self.spare), self.candidate(parent, family, undo, estimate));
        self.nodes += 1;
        if needed == 0 {
            self.finishes.push((parent, undo));
        } else if needed <= self.steps_left && !self.seen.contains(&candidate.key) {
            self.pool.offer(candidate);
        }
    }

    /// Gives the estimate for the new bag, which it leaves in `spare`, and whether the registers suffice.
    fn evaluate(&mut self, parent: usize, family: Family, undo: Undo) -> (f32, bool) {
        self.nodes += 1;
        let is_near = |value: &Value| value.at.x().abs().max(value.at.y().abs()) <= FARTHEST;
        let registers = undo.apply(self.problem.set, &self.states[parent].bag, &mut self.spare);
        let estimate = family.cost + self.estimator.placement(&self.shapes, family, &self.spare);
        (estimate, registers <= self.problem.registers && undo.operands().iter().all(is_near))
    }

    /// For the bag in `spare`.
    fn candidate(&self, parent: usize, family: Family, undo: Undo, estimate: f32) -> Candidate {
        let key = self.spare.iter().map(|value| value.hash()).fold(0, u64::wrapping_add);
        Candidate { estimate, key, family: family.key, parent, undo }
    }
}
