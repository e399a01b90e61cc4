//! Cutting calls out of the net, so that another thread can reduce them without touching a node of this one.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Worker;
use super::buffers::{Buffers, Paused};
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

/// A part that is being cut out.
struct Part {
    /// Those of its calls, and then the registers of its paused procedures.
    words: Vec<Port>,
    /// The ends of wires that were found in it.
    ends: Vec<(Holder, Role, Port)>,
    nodes: u64,
}

impl Worker<'_, '_> {
    /// Makes a closed net of some calls, which hold no amb. Each is given by where its arguments lie in `words`.
    pub fn detach(&mut self, words: Vec<Port>, calls: impl Iterator<Item = Range<usize>>) -> (Buffers, Border) {
        let argument = |at: usize, end: usize| (Holder::Word(at), if at + 1 < end { Role::Input } else { Role::Rest });
        let (length, mut part) = (words.len(), Part { words, ends: Vec::new(), nodes: 0 });
        self.walk(&mut part, calls.flat_map(|call| call.clone().map(move |at| argument(at, call.end))).collect());
        let consumers = self.take_consumers(&mut part);
        let border = self.cut_wires(&mut part);
        let moved = |(first, own): (usize, Paused)| {
            let registers = part.words[first..][..own.registers.len()].to_vec();
            Paused { input: registers[usize::from(own.awaited)], registers, ..own }
        };
        let mut buffers = Buffers::of_calls(part.words[..length].to_vec());
        buffers.paused = consumers.into_iter().map(moved).collect();
        (buffers, border)
    }

    /// Adds the paused procedures that wait for nothing but the part's results. Without them it would build all of a
    /// tree that they take apart as it grows. Each comes with the position of its registers among the words.
    fn take_consumers(&mut self, part: &mut Part) -> Vec<(usize, Paused)> {
        if self.buffers.paused.is_empty() || part.ends.iter().any(|&(_, role, _)| role == Role::Input) {
            return Vec::new();
        }
        let mut paused: Vec<_> = std::mem::take(&mut self.buffers.paused).into_iter().map(Some).collect();
        let mut by_input = FxHashMap::default();
        for (index, own) in paused.iter_mut().flatten().enumerate() {
            own.input = self.resolve(own.input);
            by_input.extend(own.input.is_auxiliary().then_some((own.input.cell(), index)));
        }
        part.nodes += paused.len() as u64;
        // A consumer's results join the ends, so a whole pipeline goes.
        let (mut consumers, mut next) = (BTreeMap::new(), 0);
        while let Some(&(_, _, end)) = part.ends.get(next) {
            next += 1;
            let Some(index) = by_input.remove(&end.cell()) else { continue };
            let Some(consumer) = paused[index].take_if(|own| self.has_all_other_inputs(own)) else { continue };
            let (live, first) = (self.program.live_registers(consumer.position), part.words.len());
            part.words.extend(&consumer.registers);
            part.words[first + usize::from(consumer.awaited)] = consumer.input;
            let owned = (0..consumer.registers.len()).filter(|register| live >> register & 1 != 0);
            self.walk(part, owned.map(|register| (Holder::Word(first + register), Role::Result)).collect());
            consumers.insert(index, (first, consumer));
        }
        self.buffers.paused = paused.into_iter().flatten().collect();
        consumers.into_values().collect()
    }

    /// Whether its inputs, other than the one that it waits for, are leaves that have arrived.
    fn has_all_other_inputs(&mut self, paused: &mut Paused) -> bool {
        let inputs = self.program.live_registers(paused.position) & self.program.input_registers(paused.position);
        let is_other = |register: usize| inputs >> register & 1 != 0 && register != usize::from(paused.awaited);
        paused.registers.iter_mut().enumerate().filter(|(register, _)| is_other(*register)).all(|(_, port)| {
            *port = self.resolve(*port);
            !port.is_auxiliary() && port.tag() < port::CONSTRUCTOR
        })
    }

    /// Adds the trees that are `open` to the part.
    fn walk(&mut self, Part { words, ends, nodes }: &mut Part, mut open: Vec<(Holder, Role)>) {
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
                *nodes += 1;
            }
            if port != held {
                self.put(words, holder, port);
            }
        }
    }

    /// Each wire gets a node of its own, since the other cell of its old one may belong to the outside.
    fn cut_wires(&mut self, Part { words, ends, nodes }: &mut Part) -> Border {
        let mut loose = FxHashMap::default();
        for (holder, role, old) in ends.drain(..) {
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
        Border { wires: loose.into_values().map(|(ends, _)| ends).collect(), nodes: *nodes, has_open_input }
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
