//! A parallel pattern is a recursion that halves its range, with a loop at each leaf. A reduction is combined on the
//! way up. A scan also passes the total so far down again, to a second loop at each leaf.

use std::collections::BTreeMap;

use aptc_inet::{BlockOp, DefinitionId};

use super::Lowering;
use super::builder::Value;
use super::control::Traffic;
use super::order::WaitsFor;
use super::scope::Slot;
use super::sharing::{self, Share};
use crate::analysis::{Accumulation, running_value, totalling_part, work};
use crate::apt::BinaryOp::*;
use crate::apt::visit::Uses;
use crate::apt::*;
use crate::source::Span;

/// A range is halved into about this many tasks at most, whatever the threads, so that a sum has one order.
const MOST_TASKS: i64 = 64;
/// A pattern inside one with this many tasks stays whole.
const ENOUGH_TASKS: i64 = 16;
/// The operations that pay for a task, besides one for each cell that it has to copy.
const LEAST_WORK: i64 = 1 << 15;

struct Recursion<'a> {
    id: DefinitionId,
    nest: &'a Nest,
    shares: BTreeMap<DataId, Share>,
    traffic: Traffic,
    /// The running value of a scan, and the position of its `Combine`.
    running: Option<(Accumulation, usize)>,
}

impl Recursion<'_> {
    fn running_slots(&self) -> Vec<Slot> {
        self.running.iter().flat_map(|(own, _)| &own.targets).map(|target| Slot::Data(target.data)).collect()
    }
}

impl Lowering<'_> {
    /// `nest` has one axis.
    pub fn nest(&mut self, nest: &Nest, stmt: &Stmt) {
        let range = [&nest.axes[0].start, &nest.axes[0].end].map(|bound| self.expr(bound));
        // The first pass of a scan would meet faults out of their order.
        let may_split = nest.order == Order::Independent || nest.order == Order::Scan && self.effects.is_pure(stmt);
        let plan = (may_split && self.tasks < ENOUGH_TASKS).then(|| sharing::plan(nest, stmt.span, &self.program.data));
        let Some(shares) = plan.flatten() else { return self.count(nest, range) };
        let width = self.net.long(range[1], Sub, range[0]);
        let grain = self.grain(nest, &shares, width, stmt.span);
        let known = |number: Value| number.bits().map(|bits| bits as i64);
        let tasks = known(width).map_or(MOST_TASKS, |width| width.saturating_sub(1) / known(grain).unwrap_or(1) + 1);
        if tasks <= 1 {
            return self.count(nest, range);
        }
        let running = running_value(nest, &self.program.data).filter(|_| nest.order == Order::Scan);
        let (id, traffic) = (self.net.declare_part("halve"), self.traffic(&Uses::of_iteration(nest)));
        let recursion = Recursion { id, nest, shares, traffic, running };
        let outer_tasks = self.tasks;
        self.tasks = outer_tasks.saturating_mul(tasks);
        self.define(id, 4, &recursion.traffic.inputs, |this, numbers| {
            let &[start, end, grain, before] = numbers else { unreachable!() };
            let ([before, _], width) = (this.net.items(before), this.net.long(end, Sub, start));
            let is_wide = this.net.long(width, Gt, grain);
            let halve = |this: &mut Self| this.halve(&recursion, [start, end], grain, before);
            this.either(is_wide, halve, |this| this.leaf(&recursion, [start, end], before))
        });
        self.tasks = outer_tasks;
        let before = self.scope.all(&recursion.running_slots());
        let before = self.wrapped(&before);
        let (arguments, outputs) = (self.arguments(&recursion, range, grain, before), &recursion.traffic.outputs);
        let results = self.run(WaitsFor::All, id, &arguments, outputs.len());
        self.scope.set_all(outputs, &results);
        let total = self.continued(&recursion, before);
        let total = self.unwrapped(&recursion, total);
        self.scope.set_all(&recursion.running_slots(), &total);
    }

    /// The widest range that is not halved. Copying for the tasks costs no more than a multiple of their work.
    fn grain(&mut self, nest: &Nest, shares: &BTreeMap<DataId, Share>, width: Value, span: Span) -> Value {
        let mut cost = Value::long(LEAST_WORK);
        for (&data, _) in shares.iter().filter(|(_, share)| !matches!(share, Share::Shared)) {
            let own = self
                .extents(data, 0)
                .into_iter()
                .fold(Value::long(1), |cells, extent| self.net.long(cells, Mul, extent));
            cost = self.net.long(cost, Add, own);
        }
        let work = self.expr(&work(nest, span));
        let paying = self.net.long(cost, Div, work);
        let fair = self.net.long(width, Div, Value::long(MOST_TASKS));
        let grain = self.net.long(paying, Max, fair);
        self.net.long(grain, Max, Value::long(1))
    }

    /// What comes before a scan's range is wrapped, so that the call does not wait for it.
    fn arguments(
        &mut self,
        recursion: &Recursion,
        [start, end]: [Value; 2],
        grain: Value,
        before: Value,
    ) -> Vec<Value> {
        let before = self.net.pack(&[before, Value::Nothing]);
        [vec![start, end, grain, before], self.scope.all(&recursion.traffic.inputs)].concat()
    }

    /// In a scan, `before` combined with the running variable, which after a call holds the total of its range.
    fn continued(&mut self, recursion: &Recursion, before: Value) -> Value {
        let Some((running, _)) = &recursion.running else { return Value::Nothing };
        let earlier = self.unwrapped(recursion, before);
        let total = self.merge(&running.combiner, &earlier, &self.scope.all(&recursion.running_slots()));
        self.wrapped(&total)
    }

    /// The running values of a scan as one value.
    fn wrapped(&mut self, values: &[Value]) -> Value {
        values.iter().rev().copied().reduce(|rest, first| self.net.pack(&[first, rest])).unwrap_or(Value::Nothing)
    }

    fn unwrapped(&mut self, recursion: &Recursion, mut rest: Value) -> Vec<Value> {
        let count = recursion.running_slots().len();
        let next = |position: usize| {
            let [first, others] = if position + 1 < count { self.net.items(rest) } else { [rest; 2] };
            rest = others;
            first
        };
        (0..count).map(next).collect()
    }

    fn leaf(&mut self, recursion: &Recursion, range: [Value; 2], before: Value) -> Value {
        match &recursion.running {
            None => self.count(recursion.nest, range),
            Some((running, position)) => {
                let slots = recursion.running_slots();
                let neutral = running.combiner.accumulators.iter().map(|own| Value::number(own.element, own.neutral));
                self.scope.set_all(&slots, &neutral.collect::<Vec<_>>());
                self.count(&totalling_part(recursion.nest, *position), range);
                let (total, before) = (self.scope.all(&slots), self.unwrapped(recursion, before));
                self.scope.set_all(&slots, &before);
                self.count(recursion.nest, range);
                self.scope.set_all(&slots, &total);
            }
        }
        self.net.outcome(self.progress.status, &self.scope.all(&recursion.traffic.outputs))
    }

    fn halve(&mut self, recursion: &Recursion, [start, end]: [Value; 2], grain: Value, mut before: Value) -> Value {
        let Recursion { id, shares, traffic: Traffic { outputs, .. }, .. } = recursion;
        let width = self.net.long(end, Sub, start);
        let half = self.net.half(width);
        let middle = self.net.long(start, Add, half);
        let parts: Vec<_> = shares.iter().map(|(&data, share)| self.divide(data, share, middle)).collect();
        let halves = [(0, [start, middle]), (1, [middle, end])].map(|(side, range)| {
            for (&data, parts) in shares.keys().zip(&parts) {
                self.scope.set(Slot::Data(data), parts[side]);
            }
            let arguments = self.arguments(recursion, range, grain, before);
            let outcome = self.net.call(*id, &arguments);
            let (status, results) = self.net.open_outcome(outcome, outputs.len());
            self.scope.set_all(outputs, &results);
            if side == 0 {
                before = self.continued(recursion, before);
            }
            (status, outputs.iter().copied().zip(results).collect::<BTreeMap<_, _>>())
        });
        for (&data, share) in shares {
            self.reunite(data, share, [&halves[0].1, &halves[1].1]);
        }
        let status = self.net.first(halves[0].0, halves[1].0);
        self.net.outcome(status, &self.scope.all(outputs))
    }

    /// What each half starts with.
    fn divide(&mut self, data: DataId, share: &Share, middle: Value) -> [Value; 2] {
        let whole = self.scope.get(Slot::Data(data));
        match share {
            Share::Shared => [whole, whole],
            Share::Private(own) => {
                let position = own.targets.iter().position(|target| target.data == data).expect("it is a target");
                let own = own.combiner.accumulators[position];
                let mut neutral = Value::number(own.element, own.neutral);
                if self.program.data[data].is_array() {
                    neutral = self.net.block(BlockOp::Like, &[whole, neutral]);
                }
                [whole, neutral]
            }
            Share::Cut(cut) => {
                // Under a negative factor the higher cells are the first half's, and its last index has the lowest.
                let lowest = self.expr(&(cut.lowest.clone() + (-cut.factor).max(0)));
                let scaled = self.net.long(middle, Mul, Value::long(cut.factor));
                let border = self.net.long(scaled, Add, lowest);
                let [low, high] = self.net.cut(whole, cut.dimension, border);
                if cut.factor > 0 { [low, high] } else { [high, low] }
            }
        }
    }

    fn reunite(&mut self, data: DataId, share: &Share, halves: [&BTreeMap<Slot, Value>; 2]) {
        let (Data { element, ref shape, .. }, slot) = (self.program.data[data].clone(), Slot::Data(data));
        let [first, second] = halves.map(|half| half[&slot]);
        let whole = match share {
            Share::Shared => first,
            Share::Cut(cut) => {
                let [low, high] = if cut.factor > 0 { [first, second] } else { [second, first] };
                self.net.block(BlockOp::Join, &[low, high, Value::long(cut.dimension as i64)])
            }
            Share::Private(own) if !shape.is_empty() => {
                let op = own.combiner.as_operation().expect("a histogram has one operation");
                self.net.binary(op, element, first, second)
            }
            // The first accumulator stands for the whole tuple.
            Share::Private(own) if own.data() != data => return,
            Share::Private(own) => {
                let slots: Vec<_> = own.targets.iter().map(|target| Slot::Data(target.data)).collect();
                let [earlier, later] = halves.map(|half| slots.iter().map(|slot| half[slot]).collect::<Vec<_>>());
                let merged = self.merge(&own.combiner, &earlier, &later);
                return self.scope.set_all(&slots, &merged);
            }
        };
        self.scope.set(slot, whole);
    }
}
