//! The interactions of combinators, small numbers, switches and ambs. The port with the lower tag comes first.

use super::buffers::Rule;
use super::{Worker, fail};
use crate::block::Value;
use crate::book::{DefinitionId, Number, Small};
use crate::operator::type_name;
use crate::port::{self, Port};
use crate::small::U24;
use aptc_base::fault::Stop;
use aptc_base::scalar;

/// In the left cell of an amb at which something has arrived.
pub const SPENT: Port = Port::EMPTY;

impl Worker<'_, '_> {
    #[inline(always)]
    pub(super) fn erase(&mut self, leaf: Port, node: Port) {
        self.interactions += 1;
        if node.tag() == port::BOXED {
            return [node, leaf].into_iter().filter(|it| it.tag() == port::BOXED).for_each(|it| self.drop_boxed(it));
        }
        if leaf.tag() == port::REFERENCE && node.label() == 0 && !self.program.safe[leaf.index() as usize] {
            if !self.shared.clones_references {
                self.refuse_to_clone(leaf);
            }
            // The expansion counts itself.
            self.interactions -= 1;
            return self.call(leaf, node);
        }
        let ([left, right], copy) = (self.take(node), self.copy_leaf(leaf));
        self.link(leaf, left);
        self.link(copy, right);
    }

    #[cold]
    fn refuse_to_clone(&self, reference: Port) -> ! {
        let name = &self.program.book.definition(DefinitionId(reference.index())).name;
        fail(Stop::fault(format!(
            "attempt to clone a non-affine global reference: @{name} holds a duplicator, and meets one without a label"
        )))
    }

    #[inline(always)]
    pub(super) fn copy_leaf(&mut self, leaf: Port) -> Port {
        match leaf.tag() {
            port::BOXED if leaf.is_block() => self.value(Value::Block(self.cells.share_block(leaf.index()))),
            port::BOXED => self.make(leaf, self.cells.get_both(leaf.index())),
            _ => leaf,
        }
    }

    #[inline(always)]
    pub(super) fn annihilate(&mut self, a: Port, b: Port) {
        self.interactions += 1;
        let (a, b) = (self.take(a), self.take(b));
        self.link(a[0], b[0]);
        self.link(a[1], b[1]);
    }

    /// Each node is copied to both cells of the other. A copy that an eraser or a number would consume at once is
    /// never made: that leaf goes straight into the other node's copies.
    #[inline(always)]
    pub(super) fn commute(&mut self, a: Port, b: Port) {
        let (of_a, of_b) = (self.take(a), self.take(b));
        let spreads =
            |leaf: Port, over: Port| leaf == Port::ERASER || leaf.is_immediate() && over.tag() <= port::DUPLICATOR;
        // Node 0 stands for a copy that is not made.
        let mut copy = |at: Port, of: Port| if spreads(at, of) { 0 } else { self.take_free() };
        let b_copies = [copy(of_a[0], b), copy(of_a[1], b)];
        let a_copies = [copy(of_b[0], a), copy(of_b[1], a)];
        self.interactions += 1;
        self.cross(a_copies[0], b_copies[0], of_a[0], of_b[0], [0, 0]);
        self.cross(a_copies[0], b_copies[1], of_a[1], of_b[0], [1, 0]);
        self.cross(a_copies[1], b_copies[0], of_a[0], of_b[1], [0, 1]);
        self.cross(a_copies[1], b_copies[1], of_a[1], of_b[1], [1, 1]);
        self.attach(a, a_copies[0], of_b[0]);
        self.attach(a, a_copies[1], of_b[1]);
        self.attach(b, b_copies[0], of_a[0]);
        self.attach(b, b_copies[1], of_a[1]);
    }

    /// Wires a cell of a copy of `a` to one of a copy of `b`. `at_a` is what meets that copy of `b`.
    #[inline(always)]
    fn cross(&mut self, a_copy: u32, b_copy: u32, at_a: Port, at_b: Port, [a_side, b_side]: [usize; 2]) {
        match (a_copy, b_copy) {
            (0, 0) => self.interactions += 1,
            (_, 0) => self.cells.set(a_copy, a_side, at_a),
            (0, _) => self.cells.set(b_copy, b_side, at_b),
            _ => {
                self.cells.set(a_copy, a_side, Port::IN);
                self.cells.set(b_copy, b_side, self.pointer(port::LEFT_0 + a_side as u8, a_copy));
            }
        }
    }

    #[inline(always)]
    fn attach(&mut self, kind: Port, copy: u32, to: Port) {
        match (copy, kind.tag()) {
            (0, _) => self.interactions += 1,
            (_, port::OPERATE) => self.link(Port::new(port::OPERATE, 1, copy), to),
            _ => self.link(kind.at(copy), to),
        }
    }

    /// Goes on for as long as the result meets another such node.
    #[inline(never)]
    pub(super) fn operate(&mut self, mut number: Port, mut node: Port) {
        if number.tag() != port::SMALL {
            let what = if number.is_block() { "a block" } else { type_name(number.element()) };
            fail(Stop::fault(format!("`$( )` takes 24-bit numbers, not {what}")));
        }
        loop {
            let [operand, result] = self.take(node);
            let operand = self.resolve(operand);
            if operand.tag() != port::SMALL {
                self.interactions += 1;
                let waiting = self.make(Port::new(port::OPERATE, 0, 0), [number, result]);
                return self.link(operand, waiting);
            }
            (number, node) = (self.operate_on(number, operand, node.label()), self.resolve(result));
            if node.tag() != port::OPERATE || self.drained & Rule::Operate.bit() == 0 {
                return self.link(number, node);
            }
        }
    }

    #[inline(always)]
    pub(super) fn operate_on(&mut self, a: Port, b: Port, label: u32) -> Port {
        self.interactions += 1 + u64::from(label);
        Port::small(Small(a.index()).operate(Small(b.index())).unwrap_or_else(|why| fail(Stop::fault(why))))
    }

    /// Consumes a number, and gives the one before it unless it is 0.
    #[inline(always)]
    pub(super) fn predecessor(&mut self, number: Port) -> Option<Port> {
        if number.tag() == port::SMALL {
            return Small(number.index()).payload().checked_sub(1).map(|less| Port::small(Small::new(U24, less)));
        } else if number.is_block() {
            fail(Stop::fault("a switch takes an integer, not a block"));
        }
        let Number { ty, bits } = self.take_number(number);
        if ty.is_real() {
            fail(Stop::fault(format!("a switch takes an integer, not {}", type_name(ty))));
        }
        (bits != 0).then(|| self.number(Number { ty, bits: scalar::normalise(ty, bits - 1) }))
    }

    #[inline(always)]
    pub(super) fn switch(&mut self, number: Port, node: Port) {
        self.interactions += 1;
        let [arms, result] = self.take(node);
        let chosen = match self.predecessor(number) {
            None => [result, Port::ERASER],
            Some(less) => [Port::ERASER, self.make(Port::CONSTRUCTOR, [less, result])],
        };
        let chosen = self.make(Port::CONSTRUCTOR, chosen);
        self.link(arms, chosen);
    }

    /// The first arrival leaves by the amb's first way out. From then on the amb is only a wire from its other
    /// principal port to the other way out, and crossing it is no interaction.
    pub(super) fn amb(&mut self, mut arrival: Port, mut amb: Port) {
        let is_spent = |port: Port| port.tag() == port::AMB && self.cells.get(port.index(), 0) == SPENT;
        if is_spent(arrival) {
            (arrival, amb) = (amb, arrival);
        }
        let [state, ways] = self.cells.get_both(amb.index());
        if state == SPENT {
            self.free.push(amb.index());
            return self.link(arrival, ways);
        }
        self.interactions += 1;
        let [first, other] = self.take(ways);
        self.cells.set_both(amb.index(), [SPENT, other]);
        self.link(arrival, first);
    }
}
