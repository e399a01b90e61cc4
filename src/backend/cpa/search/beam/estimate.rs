//! How many instructions a bag of values is likely to need: one part for its shapes, and one for where they stand.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::super::factor::factorise;
use super::super::polynomial::scramble;
use super::super::problem::{Op, Problem, Set};
use super::shape::{Shape, ShapeId, Shapes, Value, ZERO};
use super::sharing::Sharing;
use super::weights::Weights;

/// The distinct shapes of a bag, other than the trivial ones.
#[derive(Clone, Copy)]
pub struct Family {
    pub key: u64,
    pub cost: f32,
    /// How much lower the counts of the factors are than those of the shapes, as a logarithm.
    flattening: f32,
}

struct Factored {
    core: ShapeId,
    factors: Vec<(ShapeId, f32)>,
    flattening: f32,
}

pub struct Estimator<'a> {
    problem: &'a Problem,
    weights: Weights,
    pub sharing: Sharing,
    families: FxHashMap<u64, Family>,
    factored: FxHashMap<ShapeId, Rc<Factored>>,
    members: Vec<ShapeId>,
    nearest: Vec<(u32, Value)>,
}

impl<'a> Estimator<'a> {
    pub fn new(problem: &'a Problem, weights: Weights) -> Self {
        let (families, factored, members, nearest) = Default::default();
        Self { problem, weights, sharing: Sharing::new(problem.set, weights), families, factored, members, nearest }
    }

    pub fn family(&mut self, shapes: &mut Shapes, values: impl Iterator<Item = Value>) -> Family {
        let mut members = std::mem::take(&mut self.members);
        members.clear();
        members.extend(values.map(|value| value.shape).filter(|&shape| !shapes.is_trivial(shape)));
        members.sort_unstable();
        members.dedup();
        let key = members.iter().map(|&shape| scramble(shape.into())).fold(0, u64::wrapping_add);
        let family = self.families.get(&key).copied().unwrap_or_else(|| {
            let cost = self.sharing.cost(members.iter().map(|&shape| &*shapes[shape].polynomial));
            let plain = Family { key, cost, flattening: 0.0 };
            let family = self
                .by_factors(shapes, &members, key)
                .filter(|family| family.cost - self.weights.height * family.flattening < cost);
            *self.families.entry(key).or_insert(family.unwrap_or(plain))
        });
        self.members = members;
        family
    }

    fn factored(&mut self, shapes: &mut Shapes, shape: ShapeId) -> Rc<Factored> {
        let work_out = || {
            let (core, factors) = factorise(&shapes[shape].polynomial);
            self.sharing.work += 8 + u64::from(shapes[shape].digits) * (1 + factors.len() as u64);
            let height: f32 = factors.iter().chain([&core]).map(|part| (part.peak() as f32).log2()).sum();
            let mut price = |factor| self.weights.factor * self.sharing.cost([factor].into_iter());
            let factors = factors.iter().map(|factor| (shapes.value(factor).shape, price(factor))).collect();
            Rc::new(Factored { core: shapes.value(&core).shape, factors, flattening: shapes[shape].height - height })
        };
        self.factored.entry(shape).or_insert_with(work_out).clone()
    }

    /// The cost if each shape is made by multiplying its core with its factors, which shapes may have in common.
    fn by_factors(&mut self, shapes: &mut Shapes, members: &[ShapeId], key: u64) -> Option<Family> {
        let mut forms: Vec<_> = members.iter().map(|&shape| (shape, self.factored(shapes, shape))).collect();
        if forms.iter().all(|(_, form)| form.factors.is_empty()) {
            return None;
        }
        forms.sort_by_key(|(shape, _)| shapes[*shape].digits);
        let (mut cost, mut cores) = (0.0, Vec::new());
        for (position, (_, form)) in forms.iter().enumerate() {
            let after = |(_, earlier): &(ShapeId, Rc<Factored>)| {
                // A core can be had from the factors of a smaller shape, and a factor from its core.
                let mut made: Vec<_> = earlier.factors.iter().map(|factor| factor.0).chain([earlier.core]).collect();
                let mut is_made =
                    |part| made.iter().position(|&it| it == part).map(|at| made.swap_remove(at)).is_some();
                let has_core = is_made(form.core);
                (form.factors.iter().filter(|factor| !is_made(factor.0)).map(|factor| factor.1).sum(), has_core)
            };
            let alone = (form.factors.iter().map(|factor| factor.1).sum::<f32>(), false);
            let better = |best: (f32, bool), other: (f32, bool)| {
                if (!other.1, other.0) < (!best.1, best.0) { other } else { best }
            };
            let (factors, has_core) = forms[..position].iter().map(after).fold(alone, better);
            cost += if has_core { factors.max(self.weights.addition) } else { factors };
            cores.extend((!has_core).then_some(form.core));
        }
        cost += self.sharing.cost(cores.iter().map(|&core| &*shapes[core].polynomial));
        Some(Family { key, cost, flattening: forms.last()?.1.flattening })
    }

    /// The instructions that make `to` from another value of its shape.
    fn steps_between(&self, from: Value, to: Value) -> u32 {
        let set = self.problem.set;
        let rescaling = u32::from(from.exponent.abs_diff(to.exponent));
        let is_dear = if set == Set::Asp { to.exponent < from.exponent } else { to.exponent > from.exponent };
        let moves = set.moves_for((to.at - from.at).distance());
        (moves + rescaling * (1 + u32::from(is_dear)) + u32::from(from.negative != to.negative)).max(1)
    }

    /// The instructions that make `values` from `root` and one another, along a spanning tree.
    fn spread(&mut self, root: Value, values: &[Value]) -> u32 {
        let skipped = values.iter().position(|&value| value == root);
        let others = values.iter().enumerate().filter(|(position, _)| Some(*position) != skipped);
        let mut nearest = std::mem::take(&mut self.nearest);
        nearest.extend(others.map(|(_, &value)| (u32::MAX, value)));
        let (mut steps, mut joined) = (0, root);
        while !nearest.is_empty() {
            let mut best = (u32::MAX, 0);
            for (position, (link, value)) in nearest.iter_mut().enumerate() {
                *link = (*link).min(self.steps_between(joined, *value));
                best = best.min((*link, position));
            }
            joined = nearest.swap_remove(best.1).1;
            steps += best.0;
        }
        self.nearest = nearest;
        steps
    }

    fn displacement(&self, shape: &Shape, value: Value) -> f32 {
        self.weights.remoteness * shape.remoteness(value) as f32
            + self.weights.negative * f32::from(shape.is_negative(value))
    }

    /// Roughly what a value adds to the placement of a bag in which `siblings` have its shape.
    pub fn attachment(&self, shapes: &Shapes, siblings: &[Value], value: Value) -> f32 {
        let steps = |&sibling: &Value| if sibling == value { 0 } else { self.steps_between(sibling, value) };
        let input = shapes.is_trivial(value.shape).then_some(Value { shape: value.shape, ..Value::default() });
        match siblings.iter().chain(&input).map(steps).min() {
            Some(0) => -self.weights.last_registers,
            Some(steps) => self.weights.sibling * steps as f32,
            None => self.displacement(&shapes[value.shape], value),
        }
    }

    /// The same for two values, each with its own attachment. If they are alone, nothing else has their shape.
    pub fn attachment_of_pair(&self, is_alone: bool, (first, one): (Value, f32), (second, other): (Value, f32)) -> f32 {
        if first.shape != second.shape {
            return one + other;
        }
        let link = if first == second { 0.0 } else { self.weights.sibling * self.steps_between(first, second) as f32 };
        one.min(other) + if is_alone { link } else { link.min(one.max(other)) }
    }

    /// The cost of a sorted bag beyond that of its family.
    pub fn placement(&mut self, shapes: &Shapes, family: Family, bag: &[Value]) -> f32 {
        let (weights, set) = (self.weights, self.problem.set);
        let (mut cost, mut height, mut halvings, mut input_halvings) = (0.0, 0_f32, 0, 0);
        for class in bag.chunk_by(|first, second| first.shape == second.shape) {
            let (finest, shape) = (class[0], &shapes[class[0].shape]);
            if finest.shape == ZERO {
                continue;
            }
            if shapes.is_trivial(finest.shape) {
                let input = Value { shape: finest.shape, ..Value::default() };
                cost += weights.sibling * self.spread(input, class) as f32;
                input_halvings = input_halvings.max(-finest.exponent);
                continue;
            }
            let rank = |&&it: &&Value| (it.exponent.abs(), shape.remoteness(it) + u32::from(shape.is_negative(it)));
            let root = *class.iter().min_by_key(rank).expect("a class has a member");
            if class.len() > 1 {
                cost += weights.sibling * self.spread(root, class) as f32;
            }
            cost += self.displacement(shape, root)
                + weights.fraction * f32::from((-root.exponent).max(0))
                + weights.multiple * f32::from(root.exponent.max(0));
            height = height.max(shape.height - family.flattening + f32::from(root.exponent));
            halvings = halvings.max(-root.exponent);
        }
        let scratch = if halvings.max(input_halvings) > 0 { set.scratch(Op::Halve) } else { 0 };
        let crowding = (bag.len() + scratch.max(1) + 1).saturating_sub(self.problem.registers);
        cost + f32::from((halvings - input_halvings).max(0))
            + weights.height * height
            + weights.register * bag.len() as f32
            + weights.last_registers * crowding as f32
    }
}
