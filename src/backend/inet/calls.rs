//! Functions. One takes each parameter and its extents, and its outcome holds its result and its array parameters.

use aptc_inet::host::Request;

use super::Lowering;
use super::builder::Value;
use super::expr::Spot;
use super::order::WaitsFor;
use super::scope::Slot;
use crate::apt::*;

/// An array is lent to a call, and the next one that needs it waits. A recursion gets a copy of one this small.
const MOST_COPIED_CELLS: i64 = 64;

impl Lowering<'_> {
    pub fn function(&mut self, id: FunctionId) {
        let (function, data) = (&self.program[id], &self.program.data);
        let count = function.parameters.iter().map(|&parameter| 1 + data[parameter].shape.len()).sum::<usize>();
        self.net.span = None;
        function.body.iter().rev().for_each(|stmt| self.net.move_to(stmt.span));
        self.define(self.functions[id.0 as usize], count.max(1), &[], |this, mut values| {
            for &parameter in &function.parameters {
                let (own, rest) = values.split_at(1 + data[parameter].shape.len());
                this.bind(parameter, own[0], &own[1..]);
                values = rest;
            }
            let arrays = function.parameters.iter().filter(|&&parameter| data[parameter].is_array());
            let results: Vec<_> = [Slot::Returned].into_iter().chain(arrays.map(|&array| Slot::Data(array))).collect();
            this.conclude(&function.body, &results)
        });
    }

    /// `@main`, whose result is the exit status.
    pub fn start(&mut self, main: FunctionId) {
        let id = self.net.book.declare("main");
        self.define(id, 0, &[], |this, _| {
            let outcome = this.net.call(this.functions[main.0 as usize], &[Value::ZERO]);
            let [status, returned] = this.net.items(outcome);
            let raised = this.net.ask(Request::Raise, &[status]);
            let returned = this.program[main].result.map_or(Value::number(Element::Int, 0), |_| returned);
            this.net.after(raised, returned)
        });
    }

    pub fn hand_over(&mut self, result: &Argument) {
        let returned = match result {
            Argument::Scalar(value) => self.expr(value),
            Argument::Array(place) | Argument::Mutable(place) => {
                let spot = self.spot(place);
                let array = self.store(&spot, Value::Nothing);
                self.net.pack(&[vec![array], self.extents(place.data, 0)].concat())
            }
        };
        self.scope.set(Slot::Returned, returned);
    }

    pub fn call(&mut self, callee: FunctionId, Call { result, arguments, .. }: &Call, waits: WaitsFor) {
        let (mut values, mut arrays) = (Vec::new(), Vec::new());
        for argument in arguments {
            match argument {
                Argument::Scalar(value) => values.push(self.expr(value)),
                Argument::Array(place) | Argument::Mutable(place) => {
                    arrays.push((values.len(), self.spot(place), matches!(argument, Argument::Mutable(_))));
                    values.push(Value::Nothing);
                    values.extend(self.extents(place.data, place.subscripts.len()));
                }
            }
        }
        let lends = |(position, spot, is_mutable): &(usize, Spot, bool)| {
            let shape = &self.program.data[spot.data].shape[spot.subscripts.len()..];
            let cells = shape.iter().try_fold(1_i64, |cells, extent| cells.checked_mul((*extent)?));
            let is_cheap =
                self.program[callee].depth.is_some() && cells.is_some_and(|cells| cells <= MOST_COPIED_CELLS);
            let is_lent_elsewhere =
                arrays.iter().any(|other| other.1.data == spot.data && (other.2 || other.0 < *position));
            *is_mutable || !is_cheap && !is_lent_elsewhere
        };
        let lent: Vec<_> = arrays.iter().map(lends).collect();
        let those =
            |are_lent| arrays.iter().enumerate().filter(|&(number, _)| lent[number] == are_lent).collect::<Vec<_>>();
        for (_, (position, spot, _)) in those(false) {
            values[*position] = self.load(spot);
        }
        for (_, (position, spot, _)) in those(true) {
            values[*position] = self.store(spot, Value::Nothing);
        }
        values.resize(values.len().max(1), Value::ZERO);
        let callee = self.functions[callee.0 as usize];
        let results = self.run(waits, callee, &values, 1 + arrays.len());
        for (number, (_, spot, is_mutable)) in those(true).into_iter().rev() {
            // A row was lent as a copy.
            if *is_mutable || spot.subscripts.is_empty() {
                self.store(spot, results[1 + number]);
            }
        }
        if let &Some(result) = result {
            let parts = self.net.unpack(results[0], 1 + self.program.data[result].shape.len());
            self.bind(result, parts[0], &parts[1..]);
        }
    }
}
