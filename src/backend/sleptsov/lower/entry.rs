//! The start and the end of a net: its inputs, results and exit status.

use aptc_sleptsov::interface::{EXITED, Port, RETURNED};

use super::*;
use crate::backend::sleptsov::code::Register;

impl Lowerer<'_> {
    pub(super) fn entry(&mut self, root: FunctionId) {
        self.builder.at(self.program[root].span);
        let (program, RoutineId(routine)) = (self.program, self.builder.signature(&[], &[]).routine);
        let Function { parameters, result, span, .. } = &program[root];
        self.builder.begin(RoutineId(routine));
        self.interface.finished = self.builder.code.register(Role::Pinned);
        if program.main == Some(root) {
            // A `main` that calls itself has hidden parameters, which start at zero.
            let arguments = vec![Value::Number(Sum::default()); parameters.len()];
            let status = self.call(root, arguments, *span).map(|status| self.number(status, *span));
            return self.halt(&status.unwrap_or_default(), RETURNED);
        }
        let inputs = parameters.iter().map(|&parameter| self.input(&program.data[parameter])).collect();
        let scalars = self.interface.inputs.iter().filter(|port| port.shape.is_empty());
        self.builder.code.routines[routine].takes = scalars.flat_map(|port| &port.places).copied().collect();
        if let Some((value, result)) = self.call(root, inputs, *span).zip(*result) {
            self.result(&program.data[result], value);
        }
        self.halt(&Sum::default(), RETURNED);
    }

    pub(super) fn exit(&mut self, status: &Sum) {
        self.halt(status, EXITED);
    }

    fn halt(&mut self, status: &Sum, how: u64) {
        if status.as_constant() != Some(0) {
            if self.interface.status.is_empty() {
                self.interface.status = self.builder.variable(Role::Pinned, Element::Int.range()).registers;
            }
            self.builder.store_once(self.interface.status.iter().copied(), Element::Int.range(), status);
        }
        self.builder.end(End::Halt(self.interface.finished, how));
    }

    fn port(&mut self, data: &Data, shape: &[Sum], places: Vec<Register>) -> Port {
        if data.element == Element::String {
            self.refuse("a `String` as an input or a result", data.span);
        }
        let shape = shape.iter().map(|extent| extent.constant as usize).collect();
        Port { name: data.name.clone(), element: data.element, shape, places }
    }

    fn input(&mut self, data: &Data) -> Value {
        let extents: Vec<Sum> = data.shape.iter().flatten().map(|&extent| i128::from(extent).into()).collect();
        let (value, places) = if data.is_array() {
            let view = self.allocate(data.element, extents.clone(), data.span);
            let places = self.places_of(&view).unwrap_or_default().collect();
            (Value::Array(view), places)
        } else {
            let variable = self.builder.variable(Role::Temporary, range_of(data.element));
            (Value::Number(variable.value()), variable.registers)
        };
        let port = self.port(data, &extents, places);
        self.interface.inputs.push(port);
        value
    }

    fn result(&mut self, data: &Data, value: Value) {
        let port = if let Value::Array(view) = value {
            let Some(places) = self.places_of(&view) else {
                return self.refuse("a result whose shape only the run knows", data.span);
            };
            self.port(data, &view.extents, places.collect())
        } else {
            let (number, range) = (self.number(value, data.span), range_of(data.element));
            let places = self.builder.variable(Role::Pinned, range).registers;
            self.builder.store_once(places.iter().copied(), range, &number);
            self.port(data, &[], places)
        };
        self.interface.results.push(port);
    }
}
