//! Runs the last axis of a nest in vector lanes.

use super::rows::Row;
use super::streams::Streams;
use super::*;
use crate::apt::visit::{Uses, each_stmt};
use crate::backend::llvm::ir::{Op, widen};

pub(super) struct Lanes<'c> {
    count: u32,
    /// `None` if all lanes are active.
    mask: Option<Val<'c>>,
    /// In a scan, the running value, and a variable that holds in all lanes what came before this vector.
    scan: Option<(DataId, Val<'c>)>,
    pub streams: Streams<'c>,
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
        let mut accumulators = std::collections::BTreeMap::new();
        each_stmt(&nest.body, &mut |stmt| match &stmt.kind {
            StmtKind::Combine(Combine { place, op, value, .. })
                if place.subscripts.is_empty() && uses.written.contains(&place.data) =>
            {
                accumulators.insert(
                    place.data,
                    (*op, value.ty, self.frame.variables[&place.data].clone(), self.load(place).first()),
                );
            }
            _ => {}
        });
        let row = Row::of(nest, &uses, !accumulators.is_empty());
        let anchors =
            if self.flags.shift_neighbours { super::neighbours::anchors(nest, &uses, row.aligned) } else { Vec::new() };
        self.frame.lanes = Some(Lanes {
            count: nest.schedule.lanes,
            mask: None,
            scan: None,
            streams: self.find_streams(nest),
            anchors,
        });
        let mut scan = None;
        for (&data, &(op, ty, _, before)) in &accumulators {
            match nest.order {
                Order::Scan => scan = Some((data, ir.slot(ir.splat(before, self.lane_count())))),
                _ => self.declare_slot(data, Value::Uniform(ir.constant(ir.ty(ty), value::neutral(op, ty)))),
            }
        }
        self.frame.lanes.iter_mut().for_each(|lanes| lanes.scan = scan);
        self.rows(&row, bounds);
        let mut results = Vec::new();
        for (data, (op, ty, variable, before)) in accumulators {
            let after = match scan {
                Some((_, carry)) => ir.lane(ir.load(widen(ir.ty(ty), Some(self.lane_count())), carry), ir.long(0)),
                None => {
                    let lanes = self.load(&data.into());
                    ir.binary(op, ty, before, self.merge_lanes(op, ty, self.spread(lanes)))
                }
            };
            results.push((data, variable, after));
        }
        self.frame.lanes = None;
        for (data, variable, after) in results {
            self.frame.variables.insert(data, variable);
            self.store(&data.into(), Value::Uniform(after));
        }
    }

    fn merge_lanes(&self, op: BinaryOp, ty: Element, mut vector: Val<'c>) -> Val<'c> {
        let halves = std::iter::successors(Some(self.lane_count() / 2), |half| Some(half / 2));
        for half in halves.take_while(|&half| half > 0) {
            let [low, high] = [0, half].map(|first| self.ir.shuffle(vector, vector, first..first + half));
            vector = self.ir.binary(op, ty, low, high);
        }
        self.ir.lane(vector, self.ir.long(0))
    }

    pub(super) fn is_scanned(&self, data: DataId) -> bool {
        self.frame.lanes.as_ref().and_then(|lanes| lanes.scan).is_some_and(|(running, _)| running == data)
    }

    /// Gives each lane the combination up to it, in as many steps as the logarithm of the lanes.
    pub(super) fn scan_step(&mut self, Combine { op, value, .. }: &Combine) {
        let (running, carry) = self.frame.lanes.as_ref().and_then(|lanes| lanes.scan).expect("this is in a scan");
        let (ir, lanes, ty, values) = (self.ir, self.lane_count(), value.ty, self.expr(value));
        let values = self.spread(values);
        let neutral = ir.constant(values.get_type(), value::neutral(*op, ty));
        let mut prefix = self.mask().map_or(values, |mask| ir.select(mask, values, neutral));
        for distance in (0..lanes.ilog2()).map(|step| 1 << step) {
            prefix = ir.binary(*op, ty, ir.shuffle(neutral, prefix, lanes - distance..2 * lanes - distance), prefix);
        }
        let before = ir.load(values.get_type(), carry);
        ir.store(carry, ir.binary(*op, ty, before, ir.shuffle(prefix, prefix, (0..lanes).map(|_| lanes - 1))));
        self.bind(running, Value::Varying(ir.binary(*op, ty, before, prefix)));
    }
}
