//! A definition stored with offsets from 0, ready to be copied into the heap in one pass.

use super::plan::{Plan, Term};
use crate::port::{self, LABEL_BITS, Port};

/// A port that is complete once it has its node's place in the heap and the stamp of the phase.
#[derive(Clone, Copy)]
pub struct Entry {
    port: Port,
    /// Past the last node for a port that has none; the place found there is 0.
    offset: u32,
    stamp_mask: u32,
}

impl Entry {
    fn fixed(port: Port) -> Self {
        Self { port, offset: u32::MAX, stamp_mask: 0 }
    }

    fn on(kind: Port, offset: usize) -> Self {
        Self {
            port: kind.kind(),
            offset: offset as u32,
            stamp_mask: if kind.is_auxiliary() { LABEL_BITS as u32 } else { 0 },
        }
    }

    #[inline(always)]
    pub fn relocate(self, places: &[u32], stamp: u64) -> Port {
        let place = places[(self.offset as usize).min(places.len() - 1)];
        Port(self.port.0 | u64::from(place) << 32 | stamp & u64::from(self.stamp_mask))
    }
}

pub struct Block {
    pub definition: u32,
    pub nodes: Vec<[Entry; 2]>,
    /// The root, then both sides of each redex.
    pub tops: Vec<Entry>,
}

impl Block {
    pub fn new(definition: u32, plan: &Plan) -> Self {
        let mut block =
            Self { definition, nodes: vec![[Entry::fixed(Port::EMPTY); 2]; plan.nodes.len()], tops: Vec::new() };
        // For each variable that has occurred, what its other end will hold.
        let mut ends = vec![None; plan.variables as usize];
        for (offset, cells) in plan.nodes.iter().enumerate() {
            for (side, &term) in cells.iter().enumerate() {
                block.nodes[offset][side] = block.entry(term, &mut ends, |_| {
                    (Entry::fixed(Port::IN), Entry::on(Port::new(port::LEFT_0 + side as u8, 0, 0), offset))
                });
            }
        }
        for &term in &plan.tops {
            let entry = block.entry(term, &mut ends, |block| {
                let offset = block.add(Port::IN);
                [port::LEFT_0, port::LEFT_1].map(|tag| Entry::on(Port::new(tag, 0, 0), offset)).into()
            });
            block.tops.push(entry);
        }
        block
    }

    fn add(&mut self, left: Port) -> usize {
        self.nodes.push([Entry::fixed(left), Entry::fixed(Port::EMPTY)]);
        self.nodes.len() - 1
    }

    /// `wire` makes both ends for a variable that occurs for the first time.
    fn entry(&mut self, term: Term, ends: &mut [Option<Entry>], wire: impl Fn(&mut Self) -> (Entry, Entry)) -> Entry {
        match term {
            Term::Constant(port) => Entry::fixed(port),
            Term::Boxed(number) => Entry::on(Port::new(port::BOXED, number.ty as u32, 0), self.add(Port(number.bits))),
            Term::Node(port) => Entry::on(port, port.index() as usize),
            Term::Variable(index) => ends[index as usize].unwrap_or_else(|| {
                let (here, there) = wire(self);
                ends[index as usize] = Some(there);
                here
            }),
            Term::Register(_) => unreachable!("no plan holds a register"),
        }
    }
}
