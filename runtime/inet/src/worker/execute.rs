//! Expanding references: running procedures, and copying blocks.

use super::Worker;
use super::buffers::Rule;
use crate::book::Number;
use crate::code::{Instruction, List, REGISTERS, Register};
use crate::operator;
use crate::port::{self, Port};
use aptc_base::element::Element;
use aptc_base::scalar::BinaryOp;

/// Any register's number is in range, so none is checked.
struct Registers<'r>(&'r mut [u64; REGISTERS]);

impl Registers<'_> {
    #[inline(always)]
    fn get(&self, register: Register) -> Port {
        Port(self.0[usize::from(register)])
    }

    #[inline(always)]
    fn set<const N: usize>(&mut self, first: Register, ports: [Port; N]) {
        for (offset, port) in ports.into_iter().enumerate() {
            self.0[usize::from(first.wrapping_add(offset as Register))] = port.0;
        }
    }
}

impl Worker<'_, '_> {
    /// Runs the newest calls for as long as nothing else is to be done. Says whether there was one.
    #[inline(never)]
    pub(super) fn run_calls(&mut self, registers: &mut [u64; REGISTERS]) -> bool {
        let (program, mut registers) = (self.program, Registers(registers));
        let Some(position) = self.buffers.pop_call(registers.0) else { return false };
        let (code, mut next) = (&program.code[..], position as usize);
        loop {
            next += 1;
            match code[next - 1] {
                Instruction::Split { from, to, is_input } => {
                    let port = self.resolve(registers.get(from));
                    if port.tag() == port::CONSTRUCTOR {
                        self.interactions += 1;
                        registers.set(to, self.take(port));
                    } else if !is_input {
                        registers.set(to, self.open(port, Port::CONSTRUCTOR));
                    } else if !self.split_input(port, next - 1, [from, to], &mut registers) {
                        return true;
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
                    let result = match ty {
                        Element::Int => self.binary(op, Element::Int, a, b),
                        Element::Long => self.binary(op, Element::Long, a, b),
                        Element::Float => self.binary(op, Element::Float, a, b),
                        Element::Double => self.binary(op, Element::Double, a, b),
                        _ => self.binary(op, ty, a, b),
                    };
                    registers.set(to, [result.unwrap_or_else(|| self.compute(operator, &mut [a, b]))]);
                }
                Instruction::Apply { operator, operands, to } => {
                    let result = self.apply_to_registers(operator, operands, &registers);
                    registers.set(to, [result]);
                }
                Instruction::Switch { from, to, otherwise, absent } => {
                    let port = self.resolve(registers.get(from));
                    if !(port::SMALL..=port::BOXED).contains(&port.tag()) {
                        registers.set(from, [port]);
                        next = absent as usize;
                    } else if let Some(less) = self.predecessor(port) {
                        registers.set(to, [less]);
                        next = otherwise as usize;
                    }
                }
                Instruction::Await { from, absent } => {
                    if !registers.get(from).has_arrived() {
                        let port = self.resolve(registers.get(from));
                        registers.set(from, [port]);
                        if !port.has_arrived() {
                            next = absent as usize;
                        }
                    }
                }
                Instruction::Make { kind, cells: [left, right], to } => {
                    let node = self.take_free();
                    let (kind, pointer) = (registers.get(kind), |tag| self.pointer(tag, node));
                    registers.set(to, [kind.at(node), pointer(port::LEFT_0), pointer(port::RIGHT_0)]);
                    self.cells.set_both(node, [registers.get(left), registers.get(right)]);
                }
                Instruction::Wire { to } => {
                    registers.set(to, self.wire());
                }
                Instruction::Box { ty, bits, to } => {
                    registers.set(to, [self.number(Number { ty, bits: registers.get(bits).0 })]);
                }
                Instruction::Instantiate { block, to } => registers.set(to, [self.instantiate(block)]),
                Instruction::Link(a, b) => self.link(registers.get(a), registers.get(b)),
                Instruction::Move { from, to } => registers.set(to, [registers.get(from)]),
                Instruction::Call { target, arguments, depends } => {
                    self.push_call(target, arguments, &registers);
                    self.buffers.mark_newest_call(depends);
                }
                Instruction::TailCall { target, arguments, done } => {
                    self.interactions += u64::from(done);
                    if !self.may_go_on() {
                        self.push_call(target, arguments, &registers);
                        return true;
                    }
                    for (to, &from) in program.list(arguments).iter().enumerate() {
                        registers.set(to as Register, [registers.get(from)]);
                    }
                    next = target as usize;
                }
                Instruction::Jump { target, done } => {
                    self.interactions += u64::from(done);
                    next = target as usize;
                }
                Instruction::Return { done } => {
                    self.interactions += u64::from(done);
                    if !self.may_go_on() {
                        return true;
                    }
                    let Some(position) = self.buffers.pop_call(registers.0) else { return true };
                    next = position as usize;
                }
            }
        }
    }

    /// Does the interactions that come before any call, and says whether a call is next.
    #[inline(always)]
    fn may_go_on(&mut self) -> bool {
        if self.buffers.pending & self.drained != 0 {
            self.drain();
        }
        self.buffers.pending & Rule::Commute.bit() == 0 && self.interactions < self.until
    }

    #[inline(always)]
    fn push_call(&mut self, target: u32, arguments: List, registers: &Registers) {
        self.buffers.push_call(target, self.program.list(arguments).iter().map(|&from| registers.get(from)));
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
        self.buffers.push_call(position as u32 + 1, registers.0[..usize::from(to) + 2].iter().map(|&bits| Port(bits)));
        self.buffers.mark_newest_call(true);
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
    fn binary(&mut self, op: BinaryOp, ty: Element, a: Port, b: Port) -> Option<Port> {
        let result = operator::binary(op, ty, a.bits_of(ty)?, b.bits_of(ty)?)?;
        self.interactions += 1;
        Some(self.number(result))
    }

    #[inline(never)]
    fn apply_to_registers(&mut self, operator: u32, list: List, registers: &Registers) -> Port {
        let mut operands = std::mem::take(&mut self.operands);
        operands.clear();
        operands.extend(self.program.list(list).iter().map(|&from| registers.get(from)));
        let result = self.compute(operator, &mut operands);
        self.operands = operands;
        result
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
