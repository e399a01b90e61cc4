//! Expanding references: running procedures, and copying blocks.

use super::Worker;
use super::buffers::Rule;
use super::operators::with_ports;
use crate::book::{Number, Operator};
use crate::code::{FIRST_CONSTANT, Instruction, List, REGISTERS, Register};
use crate::operator;
use crate::port::{self, Port};
use aptc_base::element::Element;
use aptc_base::scalar::{self, BinaryOp};

/// Any register's number is in range, so none is checked.
#[repr(transparent)]
pub(super) struct Registers([u64; REGISTERS]);

impl Registers {
    pub fn with(constants: &[Port]) -> Box<Self> {
        // Unlike those of an array that is moved into a box, the pages that are not used stay untouched.
        // SAFETY: the slice has the layout of `Self`.
        let mut registers =
            unsafe { Box::from_raw(Box::into_raw(vec![0_u64; REGISTERS].into_boxed_slice()).cast::<Self>()) };
        registers.0[FIRST_CONSTANT..].iter_mut().zip(constants).for_each(|(to, port)| *to = port.0);
        registers
    }

    #[inline(always)]
    pub fn get(&self, register: Register) -> Port {
        Port(self.0[usize::from(register)])
    }

    #[inline(always)]
    pub fn set<const N: usize>(&mut self, first: Register, ports: [Port; N]) {
        for (offset, port) in ports.into_iter().enumerate() {
            self.0[usize::from(first.wrapping_add(offset as Register))] = port.0;
        }
    }
}

impl Worker<'_, '_> {
    /// Runs the newest calls for as long as nothing else is to be done. Says whether there was one.
    pub(super) fn run_calls(&mut self, registers: &mut Registers) -> bool {
        self.buffers.pop_call(registers).map(|position| self.interpret(position, registers, true)).is_some()
    }

    #[inline(never)]
    pub(super) fn interpret(&mut self, mut position: usize, registers: &mut Registers, takes_calls: bool) {
        let code = &self.program.code[..];
        while let Some(next) = self.execute(&code[position], position, registers, takes_calls) {
            position = next;
        }
    }

    #[inline(never)]
    pub(super) fn step(&mut self, position: usize, registers: &mut Registers) -> Option<usize> {
        self.execute(&self.program.code[position], position, registers, false)
    }

    /// Gives the position of the next instruction. Only if it `takes_calls` may that be of another procedure.
    #[inline(always)]
    fn execute(
        &mut self,
        instruction: &Instruction,
        position: usize,
        registers: &mut Registers,
        takes_calls: bool,
    ) -> Option<usize> {
        match *instruction {
            Instruction::Split { from, to, is_input } => {
                let port = self.resolve(registers.get(from));
                if port.tag() == port::CONSTRUCTOR || !is_input {
                    registers.set(to, self.split(port));
                } else if !self.split_input(port, position, [from, to], registers) {
                    return None;
                }
            }
            Instruction::Copy { from, kind, to } => {
                let port = registers.get(from);
                if port.is_immediate() {
                    self.interactions += 1;
                    registers.set(to, [port, port]);
                } else {
                    registers.set(to, self.copy(port, registers.get(kind)));
                }
            }
            Instruction::Operate { left, right, label, to } => {
                let (a, b) = (registers.get(left), registers.get(right));
                let result = match (a.tag(), b.tag()) {
                    (port::SMALL, port::SMALL) => self.operate_on(a, b, label.into()),
                    _ => self.operate_later(a, b, label.into()),
                };
                registers.set(to, [result]);
            }
            Instruction::Binary { op, ty, operator, left, right, to } => {
                let (a, b) = (registers.get(left), registers.get(right));
                let result = self.binary(op, ty, a, b);
                registers.set(to, [result.unwrap_or_else(|| self.compute(operator, &mut [a, b]))]);
            }
            Instruction::Apply { operator, operands, to } => {
                let result = self.apply_to_registers(operator, operands, registers);
                registers.set(to, [result]);
            }
            Instruction::Verify { operator, operands, to } => {
                let outcome = self.verify_registers(operator, operands, registers);
                registers.set(to, outcome);
            }
            Instruction::Test { from, otherwise, absent } => {
                let port = self.resolve(registers.get(from));
                registers.set(from, [port]);
                if !port.is_zero() {
                    return Some(if port.tag() == port::WIDE { otherwise } else { absent } as usize);
                }
            }
            Instruction::Switch { from, to, otherwise, absent } => {
                let port = self.resolve(registers.get(from));
                if !(port::SMALL..=port::BOXED).contains(&port.tag()) {
                    registers.set(from, [port]);
                    return Some(absent as usize);
                } else if let Some(less) = self.predecessor(port) {
                    registers.set(to, [less]);
                    return Some(otherwise as usize);
                }
            }
            Instruction::Await { from, absent } => {
                if !registers.get(from).has_arrived() {
                    let port = self.resolve(registers.get(from));
                    registers.set(from, [port]);
                    if !port.has_arrived() {
                        return Some(absent as usize);
                    }
                }
            }
            Instruction::Make { kind, cells: [left, right], to } => {
                let node = self.take_free();
                let (kind, pointer) = (registers.get(kind), |tag| self.pointer(tag, node));
                registers.set(to, [kind.at(node), pointer(port::LEFT_0), pointer(port::RIGHT_0)]);
                self.cells.set_both(node, [registers.get(left), registers.get(right)]);
            }
            Instruction::Wire { to } => registers.set(to, self.wire()),
            Instruction::Box { ty, bits, to } => {
                registers.set(to, [self.number(Number { ty, bits: registers.get(bits).0 })]);
            }
            Instruction::Instantiate { block, to } => registers.set(to, [self.instantiate(block)]),
            Instruction::Link(a, b) => self.link(registers.get(a), registers.get(b)),
            Instruction::Move { from, to } => registers.set(to, [registers.get(from)]),
            Instruction::Call { target, arguments, depends } => self.push_call(target, arguments, depends, registers),
            Instruction::TailCall { target, arguments, done } => {
                self.interactions += u64::from(done);
                if !(takes_calls && self.may_go_on()) {
                    self.push_call(target, arguments, false, registers);
                    return None;
                }
                for (to, &from) in self.program.list(arguments).iter().enumerate() {
                    registers.set(to as Register, [registers.get(from)]);
                }
                return Some(target as usize);
            }
            Instruction::Jump { target, done } => {
                self.interactions += u64::from(done);
                return Some(target as usize);
            }
            Instruction::Return { done } => {
                self.interactions += u64::from(done);
                return if takes_calls && self.may_go_on() { self.buffers.pop_call(registers) } else { None };
            }
        }
        Some(position + 1)
    }

    /// Does the interactions that come before any call, and says whether a call is next.
    #[inline(always)]
    pub(super) fn may_go_on(&mut self) -> bool {
        if self.buffers.pending & self.drained != 0 {
            self.drain();
        }
        self.buffers.pending & Rule::Commute.bit() == 0 && self.interactions < self.until
    }

    #[inline(always)]
    fn push_call(&mut self, target: u32, arguments: List, depends: bool, registers: &Registers) {
        let arguments = self.program.list(arguments);
        self.buffers.push_call(target, arguments.len(), depends, |index| registers.get(arguments[index]));
    }

    #[inline(always)]
    fn split(&mut self, port: Port) -> [Port; 2] {
        if port.tag() != port::CONSTRUCTOR {
            return self.open(port, Port::CONSTRUCTOR);
        }
        self.interactions += 1;
        self.take(port)
    }

    /// For an input that is no constructor. Says whether the procedure goes on now.
    #[inline(never)]
    fn split_input(
        &mut self,
        port: Port,
        position: usize,
        [from, to]: [Register; 2],
        registers: &mut Registers,
    ) -> bool {
        registers.set(from, [port]);
        if port.is_auxiliary() && self.pause(position, from, &registers.0[..usize::from(to)]) {
            return false;
        }
        if port.tag() != port::REFERENCE {
            registers.set(to, self.open(port, Port::CONSTRUCTOR));
            return true;
        }
        // The rest of this procedure comes after the expansion, which makes its input.
        let node = self.make(Port::CONSTRUCTOR, [Port::IN, Port::IN]);
        registers.set(to, [port::LEFT_0, port::RIGHT_0].map(|tag| self.pointer(tag, node.index())));
        self.buffers.push_call(position as u32 + 1, usize::from(to) + 2, true, |index| Port(registers.0[index]));
        self.call(port, node);
        false
    }

    #[inline(never)]
    fn copy(&mut self, port: Port, duplicator: Port) -> [Port; 2] {
        let port = self.resolve(port);
        if !(port::SMALL..=port::BOXED).contains(&port.tag()) {
            return self.open(port, duplicator);
        }
        self.interactions += 1;
        [port, self.copy_leaf(port)]
    }

    /// Joins `port` to a new node, and gives wires to its cells.
    #[inline(never)]
    pub(super) fn open(&mut self, port: Port, kind: Port) -> [Port; 2] {
        let node = self.make(kind, [Port::IN, Port::IN]);
        self.link(port, node);
        [self.pointer(port::LEFT_0, node.index()), self.pointer(port::RIGHT_0, node.index())]
    }

    #[inline(never)]
    fn operate_later(&mut self, a: Port, b: Port, label: u32) -> Port {
        let (a, b) = (self.resolve(a), self.resolve(b));
        if a.tag() == port::SMALL && b.tag() == port::SMALL {
            return self.operate_on(a, b, label);
        }
        let node = self.make(Port::new(port::OPERATE, label, 0), [b, Port::IN]);
        self.link(a, node);
        self.pointer(port::RIGHT_0, node.index())
    }

    /// `None`, with nothing done, unless both are immediate numbers of the type.
    #[inline(always)]
    pub(super) fn binary(&mut self, op: BinaryOp, ty: Element, a: Port, b: Port) -> Option<Port> {
        match ty {
            Element::Int => self.binary_of(op, Element::Int, a, b),
            Element::Long => self.binary_of(op, Element::Long, a, b),
            Element::Float => self.binary_of(op, Element::Float, a, b),
            Element::Double => self.binary_of(op, Element::Double, a, b),
            _ => self.binary_of(op, ty, a, b),
        }
    }

    #[inline(always)]
    fn binary_of(&mut self, op: BinaryOp, ty: Element, a: Port, b: Port) -> Option<Port> {
        let result = operator::binary(op, ty, a.bits_of(ty)?, b.bits_of(ty)?)?;
        self.interactions += 1;
        Some(self.number(result))
    }

    #[inline(never)]
    fn apply_to_registers(&mut self, operator: u32, list: List, registers: &Registers) -> Port {
        let list = self.program.list(list);
        with_ports(list.len(), |operands| {
            operands.iter_mut().zip(list).for_each(|(operand, &from)| *operand = registers.get(from));
            self.compute(operator, operands)
        })
    }

    #[inline(never)]
    fn verify_registers(&mut self, operator: u32, list: List, registers: &Registers) -> [Port; 2] {
        let operand = |index: usize| registers.get(self.program.list(list)[index]);
        let integer =
            |port: Port| (port.tag() == port::WIDE && port.element().is_integer()).then_some(port.0 as i64 >> 8);
        if let Operator::Verify(check) = self.program.operators[operator as usize].operator
            && let [Some(value), Some(bound), Some(_site)] = [0, 1, 2].map(|index| integer(operand(index)))
            && scalar::passes(check, value, bound)
        {
            self.interactions += 2;
            return [Port::ZERO, operand(0)];
        }
        let outcome = self.apply_to_registers(operator, list, registers);
        self.split(outcome)
    }

    /// Copies a block into free nodes, files its redexes, and gives its root.
    #[inline(never)]
    pub(super) fn instantiate(&mut self, block: u32) -> Port {
        let (block, mut places) = (&self.program.blocks[block as usize], std::mem::take(&mut self.places));
        self.copies[block.definition as usize] += 1;
        places.clear();
        places.extend(block.nodes.iter().map(|_| self.take_free()));
        places.push(0);
        for (&node, [left, right]) in places.iter().zip(&block.nodes) {
            self.cells.set_both(node, [left.relocate(&places, self.stamp), right.relocate(&places, self.stamp)]);
        }
        for redex in block.tops[1..].chunks_exact(2) {
            self.link(redex[0].relocate(&places, self.stamp), redex[1].relocate(&places, self.stamp));
        }
        let root = block.tops[0].relocate(&places, self.stamp);
        self.places = places;
        root
    }
}
