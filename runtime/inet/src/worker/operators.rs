//! Typed operators, foreign ones and strict calls. A node waits for one operand at a time, and holds the others.

use super::{Worker, fail};
use crate::book::{Number, Operator};
use crate::code::OperatorEntry;
use crate::host::Request;
use crate::port::{self, Port};
use aptc_base::element::Element;
use aptc_base::fault::{Check, Stop};

impl Worker<'_, '_> {
    #[inline(always)]
    pub(super) fn number(&mut self, number: Number) -> Port {
        match Port::immediate(number) {
            Some(port) => port,
            None => self.make(Port::new(port::BOXED, number.ty as u32, 0), [Port(number.bits), Port::EMPTY]),
        }
    }

    #[inline(always)]
    pub(super) fn take_number(&mut self, port: Port) -> Number {
        let ty = port.element();
        let bits = port.bits_of(ty).unwrap_or_else(|| {
            self.free.push(port.index());
            self.cells.get(port.index(), 0).0
        });
        Number { ty, bits }
    }

    pub(super) fn apply(&mut self, arrival: Port, node: Port) {
        let (number, awaited) = node.operator_and_awaited();
        let entry = &self.program.operators[number as usize];
        let accepted = accepts(entry, arrival);
        if !accepted && arrival.tag() == port::REFERENCE {
            return self.call(arrival, node);
        }
        let [mut rest, result] = self.take(node);
        with_ports(entry.operands, |operands| {
            for count in 1..operands.len() {
                let [operand, others] = if count + 1 < operands.len() { self.take(rest) } else { [rest; 2] };
                (operands[held_position(count, awaited)], rest) = (operand, others);
            }
            operands[awaited] = arrival;
            if accepted {
                self.advance(number, operands, result)
            } else {
                self.meet_other(arrival, node, &Vec::from_iter(held(operands, awaited)), result)
            }
        })
    }

    /// For an arrival that is no operand.
    #[cold]
    fn meet_other(&mut self, arrival: Port, node: Port, held: &[Port], result: Port) {
        match arrival.tag() {
            port::ERASER => {
                self.interactions += 1;
                held.iter().chain([&result]).for_each(|&port| self.link(Port::ERASER, port));
            }
            port::DUPLICATOR => self.duplicate_operator(arrival, node, held, result),
            tag => {
                let what = match tag {
                    port::SMALL => "a 24-bit number",
                    port::CONSTRUCTOR => "a constructor",
                    port::SWITCH => "a switch",
                    _ => "another operator",
                };
                fail(Stop::fault(format!("an operator that is written with its name cannot take {what}")))
            }
        }
    }

    fn advance(&mut self, number: u32, operands: &mut [Port], result: Port) {
        let entry = &self.program.operators[number as usize];
        if matches!(entry.operator, Operator::Try(_)) && !operands[0].is_zero() {
            self.interactions += 1;
            operands[1..].iter().for_each(|&argument| self.link(Port::ERASER, argument));
            let outcome = self.make(Port::CONSTRUCTOR, [operands[0], Port::ERASER]);
            self.link(outcome, result);
        } else if let Some(awaited) = self.first_absent(entry, operands) {
            self.wait(number, awaited, operands, result);
        } else if entry.operator.callee().is_some() {
            self.interactions += 1;
            let (start, arguments) =
                (self.program.starts[entry.procedure as usize], &operands[entry.operator.statuses()..]);
            self.buffers.push_call(start, arguments.len() + 1, false, |index| *arguments.get(index).unwrap_or(&result));
        } else {
            let value = self.evaluate(entry.operator, operands);
            self.link(value, result);
        }
    }

    /// Gives the result, or the wire on which it will come. Not for calls.
    #[inline(never)]
    pub(super) fn compute(&mut self, number: u32, operands: &mut [Port]) -> Port {
        let entry = &self.program.operators[number as usize];
        match self.first_absent(entry, operands) {
            None => self.evaluate(entry.operator, operands),
            Some(awaited) => {
                let node = self.wait(number, awaited, operands, Port::IN);
                self.pointer(port::RIGHT_0, node.index())
            }
        }
    }

    #[inline(always)]
    fn first_absent(&mut self, entry: &OperatorEntry, operands: &mut [Port]) -> Option<usize> {
        let is_lazy = matches!(entry.operator, Operator::First | Operator::After | Operator::If);
        let awaited = if is_lazy { 1 } else { operands.len() };
        operands[..awaited].iter_mut().position(|operand| {
            *operand = self.resolve(*operand);
            !accepts(entry, *operand)
        })
    }

    fn wait(&mut self, number: u32, awaited: usize, operands: &[Port], result: Port) -> Port {
        let node = self.operator_node(Port::operator(number, awaited), held(operands, awaited), result);
        self.link(operands[awaited], node);
        node
    }

    #[inline(always)]
    fn operator_node(&mut self, kind: Port, held: impl DoubleEndedIterator<Item = Port>, result: Port) -> Port {
        let held = held.rev().reduce(|rest, operand| self.make(Port::CONSTRUCTOR, [operand, rest]));
        self.make(kind, [held.unwrap_or(Port::ERASER), result])
    }

    #[inline(always)]
    fn evaluate(&mut self, operator: Operator, operands: &[Port]) -> Port {
        if let (Operator::Binary(op, ty), &[a, b]) = (operator, operands)
            && let Some(result) = self.binary(op, ty, a, b)
        {
            return result;
        }
        self.interactions += 1;
        let has_block = |operands: &[Port]| operands.iter().any(|operand| operand.is_block());
        match (operator, operands) {
            (Operator::First | Operator::After, &[status, other]) if !status.is_block() => {
                let status = self.take_number(status);
                if status.bits == 0 {
                    return other;
                }
                self.link(Port::ERASER, other);
                return if operator == Operator::First { self.number(status) } else { Port::ERASER };
            }
            (Operator::First | Operator::After, _) => fail(Stop::fault("a status is a number, not a block")),
            (Operator::If, &[condition, yes, no]) if !condition.is_block() => {
                let (chosen, other) = if self.take_number(condition).bits != 0 { (yes, no) } else { (no, yes) };
                self.link(Port::ERASER, other);
                return chosen;
            }
            (Operator::If, _) => fail(Stop::fault("a condition is a number, not a block")),
            (Operator::Block(_), _) => return self.evaluate_on_blocks(operator, operands),
            _ if has_block(operands) => return self.evaluate_on_blocks(operator, operands),
            (Operator::Verify(check), &[value, bound, site]) => return self.verify(check, [value, bound, site]),
            _ => self.numbers.clear(),
        }
        for &operand in operands {
            let number = self.take_number(operand);
            self.numbers.push(number);
        }
        self.number(self.shared.on_numbers(operator, &self.numbers).unwrap_or_else(|stop| fail(stop)))
    }

    fn verify(&mut self, check: Check, operands: [Port; 3]) -> Port {
        let ([value, bound, site], shared) = (operands.map(|operand| self.take_number(operand)), self.shared);
        let ask = |operator, numbers: &[Number]| shared.on_numbers(operator, numbers).unwrap_or_else(|stop| fail(stop));
        let outcome = if ask(Operator::Check(check), &[value, bound]).bits != 0 {
            [Port::ZERO, self.number(value)]
        } else {
            let check = Number { ty: Element::UInt8, bits: check as u64 };
            let status = ask(Operator::Foreign(Request::NoteCheck as u32), &[site, check, value, bound]);
            [self.number(status), Port::ERASER]
        };
        self.make(Port::CONSTRUCTOR, outcome)
    }

    /// Commutes a duplicator with an operator of any number of ports.
    #[cold]
    fn duplicate_operator(&mut self, duplicator: Port, operator: Port, held: &[Port], result: Port) {
        self.interactions += 1;
        let copies: Vec<_> = held.iter().chain([&result]).map(|&port| self.open(port, duplicator)).collect();
        for (side, port) in self.take(duplicator).into_iter().enumerate() {
            let ports: Vec<_> = copies.iter().map(|ends| ends[side]).collect();
            let copy = self.operator_node(operator, ports[..held.len()].iter().copied(), ports[held.len()]);
            self.link(port, copy);
        }
    }
}

fn accepts(entry: &OperatorEntry, operand: Port) -> bool {
    if entry.operator.callee().is_some() { operand.has_arrived() } else { operand.is_typed() }
}

/// The operands that a node holds while it waits for one.
#[inline(always)]
fn held(operands: &[Port], awaited: usize) -> impl DoubleEndedIterator<Item = Port> {
    (1..operands.len()).map(move |count| operands[held_position(count, awaited)])
}

/// Where the `count`th of those, from 1, stands among all operands.
#[inline(always)]
fn held_position(count: usize, awaited: usize) -> usize {
    count - usize::from(count <= awaited)
}

/// Lends room for `count` ports, which mostly is on the stack.
#[inline(always)]
pub(super) fn with_ports<T>(count: usize, work: impl FnOnce(&mut [Port]) -> T) -> T {
    let (mut few, mut many) = ([Port::EMPTY; 12], Vec::new());
    work(few.get_mut(..count).unwrap_or_else(|| {
        many.resize(count, Port::EMPTY);
        &mut many
    }))
}
