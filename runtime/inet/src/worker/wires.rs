//! Joining ports.
//!
//! A wire between two auxiliary ports is directed: one cell holds `IN`, and the other end is a stage-0 pointer to it.
//! When that cell's node is consumed, the end that lay in the cell becomes a stage-1 pointer to it. The first of the
//! two pointers to be followed leaves its payload in the cell, and the second picks it up.

use super::Worker;
use super::buffers::Rule;
use crate::port::{self, Port};

impl Worker<'_, '_> {
    #[inline(always)]
    pub(super) fn pointer(&self, tag: u8, node: u32) -> Port {
        Port(Port::new(tag, 0, node).0 | self.stamp)
    }

    /// Both ends of a new wire.
    #[inline(always)]
    pub fn wire(&mut self) -> [Port; 2] {
        let node = self.allocate([Port::IN, Port::EMPTY]);
        [self.pointer(port::LEFT_0, node), self.pointer(port::LEFT_1, node)]
    }

    /// Whether this is an auxiliary pointer that may be followed in this phase.
    #[inline(always)]
    fn reaches(&self, port: Port) -> bool {
        port.0 & self.reach_mask == self.reach
    }

    /// Consumes the node of a principal port, and gives what its cells were wired to.
    #[inline(always)]
    pub fn take(&mut self, principal: Port) -> [Port; 2] {
        let node = principal.index();
        let [left, right] = self.cells.get_both(node);
        match (left == Port::IN, right == Port::IN) {
            (false, false) => {
                self.free.push(node);
                [left, right]
            }
            (true, false) => {
                self.cells.set(node, 1, Port::EMPTY);
                [self.pointer(port::LEFT_1, node), right]
            }
            (false, true) => {
                self.cells.set(node, 0, Port::EMPTY);
                [left, self.pointer(port::RIGHT_1, node)]
            }
            (true, true) => [self.pointer(port::LEFT_1, node), self.pointer(port::RIGHT_1, node)],
        }
    }

    /// The last pointer to a cell of a consumed node has been followed.
    #[inline(always)]
    pub(super) fn release(&mut self, pointer: Port) {
        match self.cells.get(pointer.index(), pointer.side() ^ 1) {
            Port::EMPTY => self.free.push(pointer.index()),
            _ => self.cells.set(pointer.index(), pointer.side(), Port::EMPTY),
        }
    }

    /// Picks up whatever has been left for `port`, as far as this phase may look.
    #[inline(always)]
    pub fn resolve(&mut self, mut port: Port) -> Port {
        while self.reaches(port) {
            let content = self.cells.get(port.index(), port.side());
            if content == Port::IN {
                break;
            }
            self.release(port);
            port = content;
        }
        port
    }

    #[inline(always)]
    pub fn link(&mut self, a: Port, b: Port) {
        match (a.is_auxiliary(), b.is_auxiliary()) {
            (false, false) => self.file(a, b),
            (true, false) => self.deliver(a, b),
            (false, true) => self.deliver(b, a),
            (true, true) => self.join(a, b),
        }
    }

    #[inline(always)]
    fn deliver(&mut self, target: Port, principal: Port) {
        let target = self.resolve(target);
        if self.reaches(target) {
            self.cells.set(target.index(), target.side(), principal);
        } else if target.is_auxiliary() {
            self.defer(target, principal);
        } else {
            self.file(target, principal);
        }
    }

    fn defer(&mut self, target: Port, payload: Port) {
        self.buffers.push(Rule::FOLLOWS[usize::from(target.tag() & 3)], target, payload);
    }

    /// Joins two wires. The pointer to the lower cell is left in the higher one, after a look that the lower one is
    /// still `IN`. So pointers in consumed nodes only lead down: they form no cycle, a closed wire ends as two pointers
    /// to one cell, and a loop that keeps extending a wire shortens it as well.
    #[inline(never)]
    fn join(&mut self, a: Port, b: Port) {
        let (a, b) = (self.resolve(a), self.resolve(b));
        if !a.is_auxiliary() || !b.is_auxiliary() {
            return self.link(a, b);
        }
        let (low, high) = if a.cell() <= b.cell() { (a, b) } else { (b, a) };
        if !self.reaches(low) {
            self.defer(low, high);
        } else if low.cell() == high.cell() {
            self.release(low);
        } else if self.reaches(high) {
            self.cells.set(high.index(), high.side(), low);
        } else {
            self.defer(high, low);
        }
    }

    /// A follow that had to wait for its phase.
    pub(super) fn follow(&mut self, target: Port, payload: Port) {
        if self.cells.get(target.index(), target.side()) != Port::IN || !payload.is_auxiliary() {
            self.link(target, payload);
        } else if payload.cell() < target.cell() {
            self.cells.set(target.index(), target.side(), payload);
        } else if payload.cell() == target.cell() {
            self.release(target);
        } else {
            self.defer(payload, target);
        }
    }

    #[inline(always)]
    fn file(&mut self, a: Port, b: Port) {
        let (low, high) = if a.tag() <= b.tag() { (a, b) } else { (b, a) };
        match Rule::of(low, high) {
            Rule::Void => self.interactions += 1,
            Rule::Call => self.call(low, high),
            // Results climb a recursion through these, and a buffer would cost more than the arithmetic.
            Rule::Operate if self.drained & Rule::Operate.bit() != 0 => self.operate(low, high),
            rule => self.buffers.push(rule, low, high),
        }
    }

    #[inline(never)]
    pub fn call(&mut self, reference: Port, node: Port) {
        self.buffers.push_call(self.program.starts[reference.index() as usize], 1, false, |_| node);
    }
}
