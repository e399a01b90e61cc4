//! Runs the last axis of a nest in vector lanes.

use super::cache_hints::CacheHints;
use super::rows::Row;
use super::*;
use crate::analysis::{Accumulation, accumulations_in};
use crate::apt::visit::Uses;
use crate::backend::llvm::ir::{Op, widen};

pub(super) struct Lanes<'c> {
    count: u32,
    /// `None` if all lanes are active.
    mask: Option<Val<'c>>,
    /// In a scan, each running value, with a variable that holds in all lanes what came before this vector.
    scan: Vec<(DataId, Val<'c>)>,
    pub hints: CacheHints<'c>,
    pub anchors: Vec<Place>,
}

impl<'c, P: Platform<'c>> Emitter<'_, 'c, P> {
    pub(super) fn lanes(&self) -> &Lanes<'c> {
        self.frame.lanes.as_ref().expect("this is in a vector nest")
    }

    pub(super) fn lane_count(&self) -> u32 {
        self.lanes().count
    }

    pub(super) fn mask(&self) -> Option<Val<'c>> {
        self.frame.lanes.as_ref()?.mask
    }

    pub(super) fn set_mask(&mut self, mask: Option<Val<'c>>) {
        self.frame.lanes.iter_mut().for_each(|lanes| lanes.mask = mask);
    }

    pub(super) fn mask_ty(&self) -> Ty<'c> {
        widen(self.ir.ty(Element::Bool), Some(self.lane_count()))
    }

    /// Those of `lanes` that are active.
    pub(super) fn active(&self, lanes: Val<'c>) -> Val<'c> {
        self.mask().map_or(lanes, |mask| self.ir.select(mask, lanes, self.ir.constant_like(lanes, 0)))
    }

    /// The value as a vector.
    pub(super) fn spread(&self, value: Value<'c>) -> Val<'c> {
        let (ir, lanes) = (self.ir, self.lane_count());
        match value {
            Value::Uniform(scalar) => ir.splat(scalar, lanes),
            Value::Affine(first, stride) => {
                let steps = ir.vector(first.get_type(), (0..lanes).map(|lane| stride.wrapping_mul(lane.into())));
                ir.op(Op::Add, ir.splat(first, lanes), steps)
            }
            Value::Varying(vector) => vector,
        }
    }

    /// A mask as the bits of a `Long`.
    pub(super) fn bits(&self, mask: Val<'c>) -> Val<'c> {
        let padded =
            self.ir.shuffle(mask, self.ir.constant_like(mask, 0), (0..64).map(|lane: u32| lane.min(self.lane_count())));
        self.ir.cast(Op::BitCast, padded, self.ir.long_ty())
    }

    pub(super) fn lowest_bit(&self, bits: Val<'c>) -> Val<'c> {
        self.ir.apply("llvm.cttz", &[bits, self.ir.constant(self.ir.ty(Element::Bool), 1)])
    }

    pub(super) fn first_lane(&self, mask: Val<'c>) -> Val<'c> {
        self.lowest_bit(self.bits(mask))
    }

    pub(super) fn vector_nest(&mut self, nest: &Nest, bounds: &[[Val<'c>; 2]]) {
        let (ir, uses) = (self.ir, Uses::of(&nest.body));
        let mut accumulators = accumulations_in(&nest.body, &nest.indices(), &self.program.data);
        accumulators.retain(Accumulation::is_in_variables);
        let targets = || accumulators.iter().flat_map(|own| &own.targets);
        let variables: Vec<_> = targets().map(|own| (own.data, self.frame.variables[&own.data].clone())).collect();
        let before: HashMap<_, _> = targets().map(|own| (own.data, self.load(own).first())).collect();
        let row = Row::of(nest, &uses, !accumulators.is_empty());
        let anchors =
            if self.flags.shift_neighbours { super::neighbours::anchors(nest, &uses, row.aligned) } else { Vec::new() };
        self.frame.lanes = Some(Lanes {
            count: nest.schedule.lanes,
            mask: None,
            scan: Vec::new(),
            hints: self.cache_hints(nest),
            anchors,
        });
        let mut scan = Vec::new();
        for own in &accumulators {
            for (&Place { data, .. }, neutral) in own.targets.iter().zip(self.neutral(&own.combiner)) {
                match nest.order {
                    Order::Scan => scan.push((data, ir.slot(ir.splat(before[&data], self.lane_count())))),
                    _ => self.declare_slot(data, Value::Uniform(neutral)),
                }
            }
        }
        self.frame.lanes.iter_mut().for_each(|lanes| lanes.scan = scan.clone());
        self.rows(&row, bounds);
        let mut after = Vec::new();
        for own in &accumulators {
            if nest.order == Order::Scan {
                after.extend(self.carried(&own.combiner).into_iter().map(|carry| ir.lane(carry, ir.long(0))));
            } else {
                let lanes: Vec<_> = own.targets.iter().map(|target| self.load(target)).collect();
                let total = self.merge_lanes(&own.combiner, lanes.into_iter().map(|own| self.spread(own)).collect());
                let earlier: Vec<_> = own.targets.iter().map(|target| before[&target.data]).collect();
                after.extend(self.merge(&own.combiner, &earlier, &total));
            }
        }
        self.frame.lanes = None;
        self.frame.variables.extend(variables);
        targets().zip(after).for_each(|(target, value)| self.store(target, Value::Uniform(value)));
    }

    fn merge_lanes(&self, combiner: &Combiner, mut vectors: Vec<Val<'c>>) -> Vec<Val<'c>> {
        let halves = std::iter::successors(Some(self.lane_count() / 2), |half| Some(half / 2));
        for half in halves.take_while(|&half| half > 0) {
            let from = |first: u32| {
                vectors.iter().map(|&own| self.ir.shuffle(own, own, first..first + half)).collect::<Vec<_>>()
            };
            vectors = self.merge(combiner, &from(0), &from(half));
        }
        vectors.into_iter().map(|own| self.ir.lane(own, self.ir.long(0))).collect()
    }

    pub(super) fn is_scanned(&self, data: DataId) -> bool {
        self.frame.lanes.iter().flat_map(|lanes| &lanes.scan).any(|&(running, _)| running == data)
    }

    /// What came before this vector of a scan.
    fn carried(&self, combiner: &Combiner) -> Vec<Val<'c>> {
        let load = |(&(_, carry), ty)| self.ir.load(widen(self.ir.ty(ty), Some(self.lane_count())), carry);
        self.lanes().scan.iter().zip(combiner.elements()).map(load).collect()
    }

    /// Gives each lane the combination up to it, in as many steps as the logarithm of the lanes.
    pub(super) fn scan_step(&mut self, Combine { combiner, values, .. }: &Combine) {
        let (ir, lanes) = (self.ir, self.lane_count());
        let values: Vec<_> = values.iter().map(|value| self.expr(value)).collect();
        let neutral: Vec<_> = self.neutral(combiner).into_iter().map(|own| ir.splat(own, lanes)).collect();
        let active =
            |(own, &neutral)| self.mask().map_or(self.spread(own), |mask| ir.select(mask, self.spread(own), neutral));
        let mut prefix: Vec<_> = values.into_iter().zip(&neutral).map(active).collect();
        for distance in (0..lanes.ilog2()).map(|step| 1 << step) {
            let shift = |(&neutral, &own)| ir.shuffle(neutral, own, lanes - distance..2 * lanes - distance);
            prefix = self.merge(combiner, &neutral.iter().zip(&prefix).map(shift).collect::<Vec<_>>(), &prefix);
        }
        let before = self.carried(combiner);
        let total: Vec<_> = prefix.iter().map(|&own| ir.shuffle(own, own, (0..lanes).map(|_| lanes - 1))).collect();
        let results = self.merge(combiner, &before, &total).into_iter().zip(self.merge(combiner, &before, &prefix));
        for ((running, carry), (carried, own)) in self.lanes().scan.clone().into_iter().zip(results) {
            ir.store(carry, carried);
            self.bind(running, Value::Varying(own));
        }
    }
}
