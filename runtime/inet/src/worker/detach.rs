//! Cutting calls out of the net, so that another thread can reduce them without touching a node of this one.

use rustc_hash::FxHashMap;

use super::Worker;
use crate::port::{self, Port};

/// The wires that were cut: for each, its new end inside the part and its old end outside.
pub type Border = Vec<(Port, Port)>;

/// Where the end of a wire lies.
#[derive(Clone, Copy)]
enum Holder {
    Word(usize),
    Cell(u32, usize),
}

impl Worker<'_, '_> {
    /// Makes a closed net of the trees on `words`, which hold no amb. Gives its border and its number of nodes.
    pub fn detach(&mut self, words: &mut [Port], positions: impl Iterator<Item = usize>) -> (Border, u64) {
        let mut open: Vec<_> = positions.map(Holder::Word).collect();
        let (mut ends, mut nodes) = (Vec::new(), 0);
        while let Some(holder) = open.pop() {
            let held = match holder {
                Holder::Word(position) => words[position],
                Holder::Cell(node, side) => self.cells.get(node, side),
            };
            let mut port = self.resolve(held);
            if port.is_auxiliary() {
                ends.push((holder, port));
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
                open.extend((0..2).filter(inner).map(|side| Holder::Cell(port.index(), side)));
                nodes += 1;
            }
            if port != held {
                self.put(words, holder, port);
            }
        }
        // Each wire gets a node of its own, since the other cell of its old one may belong to the outside.
        let mut loose = FxHashMap::default();
        for (holder, old) in ends {
            let end = if let Some((second, _)) = loose.remove(&old.cell()) {
                self.release(old);
                second
            } else {
                let node = self.allocate([Port::IN, Port::EMPTY]);
                loose.insert(old.cell(), (self.pointer(port::LEFT_1, node), old));
                self.pointer(port::LEFT_0, node)
            };
            self.put(words, holder, end);
        }
        (loose.into_values().collect(), nodes)
    }

    /// Mends the cut wires, once the part is this thread's again.
    pub fn reattach(&mut self, border: Border) {
        border.into_iter().for_each(|(inner, outer)| self.link(inner, outer));
    }

    fn put(&self, words: &mut [Port], holder: Holder, port: Port) {
        match holder {
            Holder::Word(position) => words[position] = port,
            Holder::Cell(node, side) => self.cells.set(node, side, port),
        }
    }
}
