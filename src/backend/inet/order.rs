//! Keeps faults and effects in program order, though a net runs whatever has its inputs.
//!
//! A status is a `Long`: 0, or the number under which the host has noted a fault. A check that fails gives such a
//! status and an eraser for its value. Each construct gives an *outcome*, the pair of its own status and its results,
//! and the first status that is not 0 travels outwards without waiting for later ones. The next effect raises it.

use aptc_inet::host::Request;
use aptc_inet::{DefinitionId, Operator};

use super::Lowering;
use super::builder::{Builder, Value};
use crate::apt::Check;
use crate::source::Span;

/// What a construct has to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WaitsFor {
    /// It is finite and harmless.
    Nothing,
    /// A call without effects: for all before it but the calls that it may run beside.
    Checks,
    /// An effect, a loop or an allocation.
    All,
}

/// Where things stand within one definition.
#[derive(Clone, Copy)]
pub struct Progress {
    pub status: Value,
    /// The status before the calls that are still under way.
    checked: Value,
    /// The most that anything so far has needed.
    pub waits: WaitsFor,
}

impl Progress {
    pub const START: Self = Self { status: Value::ZERO, checked: Value::ZERO, waits: WaitsFor::Nothing };

    /// The status that has to be 0 first.
    pub fn gate(self, waits: WaitsFor) -> Value {
        match waits {
            WaitsFor::Nothing => Value::ZERO,
            WaitsFor::Checks => self.checked,
            WaitsFor::All => self.status,
        }
    }
}

impl Builder {
    pub fn ask(&mut self, request: Request, operands: &[Value]) -> Value {
        self.operate(Operator::Foreign(request as u32), operands)
    }

    /// The first status that is not 0.
    pub fn first(&mut self, earlier: Value, later: Value) -> Value {
        if earlier == Value::ZERO || later == Value::ZERO {
            return if earlier == Value::ZERO { later } else { earlier };
        }
        self.operate(Operator::First, &[earlier, later])
    }

    /// `value` once `status` is there, or an eraser if that is not 0.
    pub fn after(&mut self, status: Value, value: Value) -> Value {
        if status == Value::ZERO {
            return value;
        }
        self.operate(Operator::After, &[status, value])
    }

    pub fn outcome(&mut self, status: Value, results: &[Value]) -> Value {
        let results = self.pack(results);
        self.pack(&[status, results])
    }

    pub fn open_outcome(&mut self, outcome: Value, results: usize) -> (Value, Vec<Value>) {
        let [status, rest] = self.items(outcome);
        (status, self.unpack(rest, results))
    }
}

impl Lowering<'_> {
    /// The operand by which the host knows a place in the source.
    pub fn site(&mut self, span: Span) -> Value {
        let next = self.sites.len();
        Value::long(*self.sites.entry(span).or_insert(next) as i64)
    }

    /// Goes past a construct that has waited as `waits` says, and has the status `own`.
    pub fn pass(&mut self, waits: WaitsFor, own: Value) {
        let status = self.net.first(self.progress.status, own);
        self.advance(waits, status);
    }

    /// As [`Self::pass`], for a status that stands for all so far.
    pub fn advance(&mut self, waits: WaitsFor, status: Value) {
        let Progress { status: before, checked, waits: so_far } = self.progress;
        let calls_go_on = waits == WaitsFor::Checks || waits == WaitsFor::Nothing && checked != before;
        self.progress =
            Progress { status, checked: if calls_go_on { checked } else { status }, waits: so_far.max(waits) };
    }

    /// Gives the results of a call, which is made when `waits` allows.
    pub fn run(&mut self, waits: WaitsFor, callee: DefinitionId, arguments: &[Value], results: usize) -> Vec<Value> {
        let gate = self.progress.gate(waits);
        let outcome = self.net.try_call(gate, callee, arguments);
        let (own, results) = self.net.open_outcome(outcome, results);
        if gate == self.progress.status {
            self.advance(waits, own)
        } else {
            self.pass(waits, own)
        }
        results
    }

    /// The outcome of `rest`, if all so far has gone well.
    pub fn settle(&mut self, rest: impl FnOnce(&mut Self) -> Value) -> Value {
        let status = self.progress.status;
        self.either(status, |this| this.net.outcome(status, &[]), rest)
    }

    /// `value`, if it passes.
    pub fn check(&mut self, check: Check, [value, bound]: [Value; 2], span: Span) -> Value {
        if let Some(so_far) = self.lanes_pass {
            self.check_lanes(so_far, check, [value, bound]);
            return value;
        }
        // If the same check has failed before, its status wins.
        if let Some(checked) = self.net.recall(Operator::Verify(check), &[value, bound]) {
            return checked;
        }
        let site = self.site(span);
        let outcome = self.net.operate(Operator::Verify(check), &[value, bound, site]);
        let [own, checked] = self.net.items(outcome);
        self.pass(WaitsFor::Nothing, own);
        self.net.remember(Operator::Verify(check), &[value, bound], checked)
    }
}
