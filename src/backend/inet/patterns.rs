//! A parallel pattern is a recursion that halves its range, with a loop at each leaf. A reduction is combined on the
//! way up. A scan also passes the total so far down again, to a second loop at each leaf.

use std::collections::BTreeMap;

use aptc_inet::DefinitionId;

use super::Lowering;
use super::builder::Value;
use super::control::Traffic;
use super::order::WaitsFor;
use super::scope::Slot;
use super::sharing::{self, Share};
use crate::analysis::work;
use crate::apt::BinaryOp::*;
use crate::apt::visit::Uses;
use crate::apt::*;
use crate::passes::totalling_part;
use crate::source::Span;

/// A range is halved into about this many tasks at most, whatever the threads, so that a sum has one order.
const MOST_TASKS: i64 = 64;
/// A pattern inside one with this many tasks stays whole.
const ENOUGH_TASKS: i64 = 16;
/// The operations that pay for a task, besides one for each cell that it has to copy.
const LEAST_WORK: i64 = 128;
/// What cutting one row counts as, in cells.
const ROW_COST: i64 = 32;

struct Recursion<'a> {
    id: DefinitionId,
    nest: &'a Nest,
    shares: BTreeMap<DataId, Share>,
    traffic: Traffic,
    /// The running value of a scan, and its operation.
    running: Option<(DataId, BinaryOp)>,
    span: Span,
}

impl Lowering<'_> {
    /// `nest` has one axis.
    pub fn nest(&mut self, nest: &Nest, stmt: &Stmt) {
        let range = [&nest.axes[0].start, &nest.axes[0].end].map(|bound| self.expr(bound));
        // The first pass of a scan would meet faults out of their order.
        let may_split = nest.order == Order::Independent || nest.order == Order::Scan && self.effects.is_pure(stmt);
        let plan = (may_split && self.tasks < ENOUGH_TASKS).then(|| sharing::plan(nest, &self.program.data));
        let Some(shares) = plan.flatten() else { return self.count(nest, range) };
        let width = self.net.long(range[1], Sub, range[0]);
        let grain = self.grain(nest, &shares, width, stmt.span);
        let known = |number: Value| number.bits().map(|bits| bits as i64);
        let tasks = known(width).map_or(MOST_TASKS, |width| width.saturating_sub(1) / known(grain).unwrap_or(1) + 1);
        if tasks <= 1 {
            return self.count(nest, range);
        }
        for (&data, share) in &shares {
            let tracks = matches!(share, Share::Private { op: Min | Max, value_first: false });
            if tracks && self.program.data[data].element.is_real() && self.scope.find(Slot::Seen(data)).is_none() {
                self.scope.set(Slot::Seen(data), Value::ZERO);
            }
        }
        let running = nest.combiners().into_iter().next().filter(|_| nest.order == Order::Scan);
        let (id, traffic) = (self.net.declare_part("halve"), self.traffic(&Uses::of_iteration(nest)));
        let recursion = Recursion { id, nest, shares, traffic, running, span: stmt.span };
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
        let before = running.map_or(Value::Nothing, |(running, _)| self.scope.get(Slot::Data(running)));
        let (arguments, outputs) = (self.arguments(&recursion, range, grain, before), &recursion.traffic.outputs);
        let results = self.run(WaitsFor::All, outputs.len(), |net| net.call(id, &arguments));
        self.scope.set_all(outputs, &results);
        if let Some((running, _)) = running {
            let total = self.continued(&recursion, before);
            self.scope.set(Slot::Data(running), total);
        }
    }

    /// The widest range that is not halved. Copying for the tasks costs no more than a multiple of their work.
    fn grain(&mut self, nest: &Nest, shares: &BTreeMap<DataId, Share>, width: Value, span: Span) -> Value {
        let mut cost = Value::long(LEAST_WORK);
        for (&data, share) in shares {
            let extents = self.extents(data, 0);
            let (each, extents) = match share {
                Share::Cut(cut) => {
                    (cut.halo() + if cut.dimension > 0 { ROW_COST } else { 0 }, &extents[..cut.dimension])
                }
                _ => (1, &extents[..]),
            };
            let own = extents.iter().fold(Value::long(each), |cells, &extent| self.net.long(cells, Mul, extent));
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
        recursion.running.map_or(Value::Nothing, |(running, op)| {
            self.net.binary(op, self.program.data[running].element, before, self.scope.get(Slot::Data(running)))
        })
    }

    fn neutral(&self, data: DataId, op: BinaryOp) -> Value {
        let ty = self.program.data[data].element;
        Value::number(ty, value::neutral(op, ty))
    }

    fn leaf(&mut self, recursion: &Recursion, range: [Value; 2], before: Value) -> Value {
        match recursion.running {
            None => self.count(recursion.nest, range),
            Some((running, op)) => {
                self.scope.set(Slot::Data(running), self.neutral(running, op));
                self.count(&totalling_part(recursion.nest, running), range);
                let total = self.scope.get(Slot::Data(running));
                self.scope.set(Slot::Data(running), before);
                self.count(recursion.nest, range);
                self.scope.set(Slot::Data(running), total);
            }
        }
        self.net.outcome(self.progress.status, &self.scope.all(&recursion.traffic.outputs))
    }

    fn halve(&mut self, recursion: &Recursion, [start, end]: [Value; 2], grain: Value, mut before: Value) -> Value {
        let Recursion { id, shares, traffic: Traffic { outputs, .. }, span, .. } = recursion;
        let width = self.net.long(end, Sub, start);
        let half = self.net.half(width);
        let middle = self.net.long(start, Add, half);
        let parts: Vec<_> = shares.iter().map(|(&data, share)| self.divide(data, share, middle, *span)).collect();
        let halves = [(0, [start, middle]), (1, [middle, end])].map(|(side, range)| {
            for (&data, (parts, _)) in shares.keys().zip(&parts) {
                self.scope.set(Slot::Data(data), parts[side]);
                if side == 1 && self.scope.find(Slot::Seen(data)).is_some() {
                    self.scope.set(Slot::Seen(data), Value::ZERO);
                }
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
        for ((&data, share), (_, border)) in shares.iter().zip(parts) {
            let both = |slot| Some([*halves[0].1.get(&slot)?, *halves[1].1.get(&slot)?]);
            self.reunite(data, share, both(Slot::Data(data)).expect("it comes back"), both(Slot::Seen(data)), border);
        }
        let status = self.net.first(halves[0].0, halves[1].0);
        self.net.outcome(status, &self.scope.all(outputs))
    }

    /// What each half starts with, and where an array is cut.
    fn divide(&mut self, data: DataId, share: &Share, middle: Value, span: Span) -> ([Value; 2], Value) {
        let whole = self.scope.get(Slot::Data(data));
        match share {
            Share::Copied => ([whole, whole], Value::Nothing),
            Share::Private { op, .. } => {
                ([whole, self.net.filled(&self.extents(data, 0), self.neutral(data, *op))], Value::Nothing)
            }
            Share::Cut(cut) => {
                // Under a negative factor the higher cells are the first half's, and its last index has the lowest.
                let lowest = self.expr(&(cut.lowest.to_long(span) + (-cut.factor).max(0)));
                let scaled = self.net.long(middle, Mul, Value::long(cut.factor));
                let border = self.net.long(scaled, Add, lowest);
                let end = self.net.long(border, Add, Value::long(cut.halo()));
                let [low, high] = self.net.cut(whole, cut.dimension, border, end);
                (if cut.factor > 0 { [low, high] } else { [high, low] }, border)
            }
        }
    }

    fn reunite(
        &mut self,
        data: DataId,
        share: &Share,
        [first, second]: [Value; 2],
        seen: Option<[Value; 2]>,
        border: Value,
    ) {
        let Data { element, ref shape, .. } = self.program.data[data];
        let whole = match *share {
            Share::Copied => first,
            Share::Cut(ref cut) => {
                self.net.join(if cut.factor > 0 { [first, second] } else { [second, first] }, cut.dimension, border)
            }
            Share::Private { op, .. } if !shape.is_empty() => self.net.zip(op, element, shape.len(), [first, second]),
            Share::Private { op, value_first: true } => self.net.binary(op, element, second, first),
            Share::Private { op, .. } => {
                let combined = self.net.binary(op, element, first, second);
                seen.filter(|_| matches!(op, Min | Max)).map_or(combined, |[_, seen]| {
                    // `min(a, NaN)` is NaN and `min(NaN, b)` is b, so what comes before a NaN does not count.
                    let saw_nan = self.net.half(seen);
                    let touched = self.net.select(saw_nan, second, combined);
                    self.net.select(seen, touched, first)
                })
            }
        };
        self.scope.set(Slot::Data(data), whole);
        if let Some([first, second]) = seen {
            let either = self.net.long(first, Max, second);
            self.scope.set(Slot::Seen(data), either);
        }
    }
}
