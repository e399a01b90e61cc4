//! Cutting calls out of the net, so that another thread can reduce them without touching a node of this one.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Worker;
use crate::port::{self, Port};

/// What is known of a part that was cut out.
pub struct Border {
    /// For each wire that was cut, its new end inside the part and its old end outside.
    wires: Vec<(Port, Port)>,
    pub nodes: u64,
    /// One of those wires is not in the result of a call, so data may be missing from the part.
    pub has_open_input: bool,
}

/// Where a tree stands in a call.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    /// A constructor here holds one more input.
    Rest,
    Result,
}

impl Role {
    fn of_cell(self, node: Port, side: usize) -> Self {
        match self {
            Self::Rest if node.tag() == port::CONSTRUCTOR => [Self::Input, Self::Rest][side],
            Self::Rest => Self::Result,
            role => role,
        }
    }
}

/// Where the end of a wire lies.
#[derive(Clone, Copy)]
enum Holder {
    Word(usize),
    Cell(u32, usize),
}

impl Worker<'_, '_> {
    /// Makes a closed net of some calls, which hold no amb. Each is given by where its arguments lie in `words`.
    pub fn detach(&mut self, words: &mut [Port], calls: impl Iterator<Item = Range<usize>>) -> Border {
        let argument = |at: usize, end: usize| (Holder::Word(at), if at + 1 < end { Role::Input } else { Role::Rest });
        let mut open: Vec<_> = calls.flat_map(|call| call.clone().map(move |at| argument(at, call.end))).collect();
        let (mut ends, mut nodes) = (Vec::new(), 0);
        while let Some((holder, role)) = open.pop() {
            let held = match holder {
                Holder::Word(position) => words[position],
                Holder::Cell(node, side) => self.cells.get(node, side),
            };
            let mut port = self.resolve(held);
            if port.is_auxiliary() {
                ends.push((holder, role, port));
            } else if port.tag() >= port::CONSTRUCTOR {
                // Something points into this node, perhaps from outside, so a copy takes its place.
                if self.cells.get_both(port.index()).contains(&Port::IN) {
                    let cells = self.take(port);
                    port = self.make(port, cells);
                }
                let inner = |&side: &usize| {
                    let cell = self.cells.get(port.index(), side);
                    cell != Port::ERASER && !cell.is_immediate()
                };
                open.extend(
                    (0..2).filter(inner).map(|side| (Holder::Cell(port.index(), side), role.of_cell(port, side))),
                );
                nodes += 1;
            }
            if port != held {
                self.put(words, holder, port);
            }
        }
        // Each wire gets a node of its own, since the other cell of its old one may belong to the outside.
        let mut loose = FxHashMap::default();
        for (holder, role, old) in ends {
            let end = if let Some(((second, _), _)) = loose.remove(&old.cell()) {
                self.release(old);
                second
            } else {
                let node = self.allocate([Port::IN, Port::EMPTY]);
                loose.insert(old.cell(), ((self.pointer(port::LEFT_1, node), old), role));
                self.pointer(port::LEFT_0, node)
            };
            self.put(words, holder, end);
        }
        let has_open_input = loose.values().any(|&(_, role)| role == Role::Input);
        Border { wires: loose.into_values().map(|(ends, _)| ends).collect(), nodes, has_open_input }
    }

    /// Mends the cut wires, once the part is this thread's again.
    pub fn reattach(&mut self, border: Border) {
        border.wires.into_iter().for_each(|(inner, outer)| self.link(inner, outer));
        // What has waited for them goes on before any older call.
        self.drain();
        self.resume();
    }

    fn put(&self, words: &mut [Port], holder: Holder, port: Port) {
        match holder {
            Holder::Word(position) => words[position] = port,
            Holder::Cell(node, side) => self.cells.set(node, side, port),
        }
    }
}
