//! Instructions in line: those on nodes, wires and calls. No stages are under way, so no pointer has a stamp.

use aptc_inet::native::port::{self, PRINCIPAL_BITS, Port, TAG_BITS};
use aptc_inet::native::{Class, Instruction, LAYOUT, List, MOST_TESTED, Register, call_header};
use inkwell::IntPredicate as Int;

use super::flow::Emitter;
use super::state::Held;
use crate::apt::Element;
use crate::backend::llvm::ir::{Op, Val};

/// The size of an index on the stack of free nodes.
const INDEX_BYTES: u64 = 4;

impl<'c> Emitter<'_, 'c> {
    /// Gives the position at which the current block goes on. `None`, before any effect, if these classes have no code.
    pub fn in_line(&mut self, position: u32, classes: [Class; MOST_TESTED]) -> Option<u32> {
        match self.listing.instruction(position) {
            Instruction::Split { from, to, .. } if classes[0] == Class::Pair => self.split(from, to),
            Instruction::Split { from, to, is_input: false } if classes[0] == Class::Wire => self.open(from, to),
            Instruction::Copy { from, to, .. } => {
                let number = self.number(from, classes[0])?;
                self.give(&[from], to, &[number, number], 1);
            }
            Instruction::Operate { left, right, label, to } => {
                let operands = [self.number(left, classes[0])?, self.number(right, classes[1])?];
                let result = self.operate(operands)?;
                self.give(&[left, right], to, &[result], 1 + u64::from(label));
            }
            Instruction::Binary { operator, left, right, to, .. } => {
                self.apply(operator, &[left, right], classes, to)?
            }
            Instruction::Apply { operator, operands, to } => {
                self.apply(operator, self.listing.list(operands), classes, to)?
            }
            Instruction::Verify { operator, operands, to } => {
                self.verify(operator, self.listing.list(operands), classes, to)?
            }
            Instruction::Test { from, otherwise, .. } => {
                let is_zero = self.is_zero(from, classes[0])?;
                self.unless(is_zero, |this| this.go(otherwise));
            }
            Instruction::Switch { from, to, otherwise, .. } => {
                let (is_zero, less) = self.predecessor(from, classes[0])?;
                self.take(from);
                self.unless(is_zero, |this| {
                    this.set(to, less);
                    this.go(otherwise);
                });
            }
            Instruction::Await { from, .. } if classes[0] != Class::Wire => {
                self.guard_tag(from, port::ERASER, port::OPERATOR)
            }
            Instruction::Make { kind, cells, to } => self.make(self.listing.constant(kind)?, cells, to),
            Instruction::Wire { to } => {
                let node = self.allocate();
                self.fill(node, [Port::IN, Port::EMPTY].map(|port| self.ir.long(port.0 as i64)));
                let ends = [port::LEFT_0, port::LEFT_1].map(|tag| self.pointer(tag, node));
                self.give(&[], to, &ends, 0);
            }
            Instruction::Link(a, b) => self.link([a, b], [classes[0], classes[1]])?,
            Instruction::Move { from, to } => {
                let held = self.get(from);
                self.give(&[from], to, &[held], 0);
            }
            Instruction::Call { target, arguments, depends } => self.call(target, arguments, depends),
            _ => return None,
        }
        Some(position + 1)
    }

    /// Ends an instruction.
    pub fn give(&mut self, operands: &[Register], to: Register, results: &[Held<'c>], interactions: u64) {
        operands.iter().for_each(|operand| _ = self.state.registers.remove(operand));
        (to..).zip(results).for_each(|(register, &held)| self.set(register, held));
        self.state.done += interactions;
    }

    /// `other` has a block and a state of its own.
    fn unless(&mut self, condition: Val<'c>, other: impl FnOnce(&mut Self)) {
        let (state, [yes, no]) = (self.state.clone(), [(); 2].map(|()| self.ir.block("")));
        self.ir.branch(condition, yes, no);
        self.ir.enter(no);
        other(self);
        self.ir.enter(yes);
        self.state = state;
    }

    fn is_auxiliary(&self, port: Val<'c>) -> Val<'c> {
        self.is(self.with(port, Op::And, PRINCIPAL_BITS), Int::EQ, 0)
    }

    /// For tags from that of an eraser on, which numbers in their ports have.
    fn guard_tag(&mut self, register: Register, first: u8, end: u8) {
        let Held { port, class, value } = self.get(register);
        if value.is_none() && class != Some(Class::Leaf) {
            let tag = self.with(self.with(port, Op::And, TAG_BITS), Op::Sub, first.into());
            self.guard(self.is(tag, Int::ULT, (end - first).into()));
        }
    }

    /// Picks up what has been left for a register that may hold the end of a wire.
    pub fn resolve(&mut self, register: Register) {
        let (ir, Held { port, class, .. }) = (self.ir, self.get(register));
        let port = match class {
            Some(Class::Wire) => self.ask(LAYOUT.resolve, &[port]),
            Some(_) => return,
            None => {
                let (before, after) = (ir.here(), ir.block(""));
                ir.proceed_if(self.is_auxiliary(port), after);
                let found = (self.ask(LAYOUT.resolve, &[port]), ir.here());
                ir.fall_into(after);
                ir.merge(&[(port, before), found])
            }
        };
        self.set(register, Held::unknown(port));
    }

    fn node_of(&self, port: Val<'c>) -> Val<'c> {
        self.with(port, Op::LShr, 32)
    }

    fn cells_of(&self, node: Val<'c>) -> Val<'c> {
        self.ir.op(Op::Add, self.nodes, self.with(node, Op::Shl, 4))
    }

    fn port_on(&self, kind: Port, node: Val<'c>) -> Val<'c> {
        self.with(self.with(node, Op::Shl, 32), Op::Or, kind.kind().0)
    }

    fn pointer(&self, tag: u8, node: Val<'c>) -> Held<'c> {
        Held::of_class(self.port_on(Port::new(tag, 0, 0), node), Class::Wire)
    }

    fn allocate(&mut self) -> Val<'c> {
        let (ir, top) = (self.ir, self.top(LAYOUT.free.top));
        self.guard(ir.compare(Int::NE, top, self.word(self.worker, LAYOUT.free.start)));
        let top = self.with(top, Op::Sub, INDEX_BYTES);
        self.set_top(LAYOUT.free.top, top);
        ir.resize(ir.load(ir.ty(Element::UInt32), self.address(top, 0)), ir.long_ty(), false)
    }

    fn fill(&self, node: Val<'c>, ports: [Val<'c>; 2]) {
        let cells = self.cells_of(node);
        ports.into_iter().enumerate().for_each(|(side, port)| self.ir.store(self.address(cells, 8 * side), port));
    }

    fn make(&mut self, kind: Port, cells: [Register; 2], to: Register) {
        let node = self.allocate();
        self.set(to, Held::of_class(self.port_on(kind, node), Class::Other));
        for (side, cell) in (0..).zip(cells) {
            if self.listing.constant(cell) == Some(Port::IN) {
                self.set(to + 1 + Register::from(side), self.pointer(port::LEFT_0 + side, node));
            }
        }
        let ports = cells.map(|cell| self.take(cell).port);
        self.fill(node, ports);
    }

    fn split(&mut self, from: Register, to: Register) {
        let (ir, port) = (self.ir, self.get(from).port);
        self.guard(self.is(self.with(port, Op::And, TAG_BITS), Int::EQ, port::CONSTRUCTOR.into()));
        let (node, top) = (self.node_of(port), self.top(LAYOUT.free.top));
        let ports = [0, 8].map(|offset| self.word(self.cells_of(node), offset));
        let [left, right] = ports.map(|port| self.is(port, Int::NE, Port::IN.0));
        let has_room = ir.compare(Int::NE, top, self.word(self.worker, LAYOUT.free.end));
        self.guard(ir.op(Op::And, ir.op(Op::And, left, right), has_room));
        ir.store(self.address(top, 0), ir.resize(node, ir.ty(Element::UInt32), false));
        self.set_top(LAYOUT.free.top, self.with(top, Op::Add, INDEX_BYTES));
        self.give(&[from], to, &ports.map(Held::unknown), 1);
    }

    /// The address of the cell that a wire ends in, if nothing has been left there.
    fn vacant_cell(&mut self, wire: Register) -> Val<'c> {
        let Held { port, class, .. } = self.get(wire);
        if class != Some(Class::Wire) {
            self.guard(self.is_auxiliary(port));
        }
        let side = self.with(self.with(port, Op::And, 1), Op::Shl, 3);
        let cell = self.address(self.ir.op(Op::Add, self.cells_of(self.node_of(port)), side), 0);
        self.guard(self.is(self.ir.load(self.ir.long_ty(), cell), Int::EQ, Port::IN.0));
        cell
    }

    /// Leaves a new constructor at the end of a wire.
    fn open(&mut self, from: Register, to: Register) {
        let (cell, node) = (self.vacant_cell(from), self.allocate());
        self.fill(node, [self.ir.long(Port::IN.0 as i64); 2]);
        self.ir.store(cell, self.port_on(Port::CONSTRUCTOR, node));
        let ends = [port::LEFT_0, port::RIGHT_0].map(|tag| self.pointer(tag, node));
        self.give(&[from], to, &ends, 0);
    }

    /// Two leaves vanish, and a principal port is left at the end of a wire.
    fn link(&mut self, registers: [Register; 2], classes: [Class; 2]) -> Option<()> {
        let classes = [0, 1].map(|side| self.get(registers[side]).class.unwrap_or(classes[side]));
        let (wire, other) = match classes {
            [Class::Wire, Class::Wire] => return None,
            [Class::Wire, _] => (registers[0], registers[1]),
            [_, Class::Wire] => (registers[1], registers[0]),
            [Class::Pair | Class::Other, _] | [_, Class::Pair | Class::Other] => return None,
            _ => {
                registers.into_iter().for_each(|leaf| self.guard_tag(leaf, port::ERASER, port::BOXED));
                self.give(&registers, 0, &[], 1);
                return Some(());
            }
        };
        let payload = self.get(other);
        if payload.class.is_none() {
            self.guard(self.ir.not(self.is_auxiliary(payload.port)));
        }
        let cell = self.vacant_cell(wire);
        self.ir.store(cell, payload.port);
        self.give(&registers, 0, &[], 0);
        Some(())
    }

    fn call(&mut self, target: u32, arguments: List, depends: bool) {
        let (ir, arguments, top) = (self.ir, self.listing.list(arguments), self.top(LAYOUT.calls.top));
        let above = self.with(top, Op::Add, 8 * (arguments.len() as u64 + 1));
        self.guard(ir.compare(Int::ULE, above, self.word(self.worker, LAYOUT.calls.end)));
        let mut words: Vec<_> = arguments.iter().map(|&from| self.take(from).port).collect();
        words.push(ir.long(call_header(target, arguments.len(), depends).0 as i64));
        words.into_iter().enumerate().for_each(|(index, word)| ir.store(self.address(top, 8 * index), word));
        self.set_top(LAYOUT.calls.top, above);
    }
}
