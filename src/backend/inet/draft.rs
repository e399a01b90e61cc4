//! A net whose wires may still have any number of consumers.

use aptc_inet::{Kind, Net, Tree};

use super::costs::Charges;
use crate::source::Span;

/// Only numbers and tuples are ever copied, so no two duplicators meet and one label does for all.
const DUPLICATOR: Kind = Kind::Duplicator(1);

#[derive(Default)]
pub struct Draft {
    pub net: Net,
    /// The producer of each, and its consumers, and where it was made.
    wires: Vec<(Tree, Vec<Tree>, Option<Span>)>,
    /// What is being lowered.
    pub span: Option<Span>,
    charges: Charges,
}

impl Draft {
    pub fn charge(&mut self, interactions: usize) {
        match self.charges.last_mut() {
            Some((span, sum)) if *span == self.span => *sum += interactions as u64,
            _ => self.charges.push((self.span, interactions as u64)),
        }
    }

    /// A wire from the top of `producer`.
    pub fn supply(&mut self, producer: Tree) -> usize {
        self.wires.push((producer, Vec::new(), self.span));
        self.wires.len() - 1
    }

    /// A wire from the auxiliary port in which its [`Self::source`] is put.
    pub fn outlet(&mut self) -> usize {
        let variable = self.net.variable();
        self.supply(variable)
    }

    pub fn source(&self, wire: usize) -> Tree {
        self.wires[wire].0
    }

    pub fn consume(&mut self, wire: usize, consumer: Tree) {
        // Each consumer after the first takes a duplicator.
        self.charge(self.wires[wire].1.len().min(1));
        self.wires[wire].1.push(consumer);
    }

    /// A tree that is wired to an auxiliary port is hung on it, which leaves no variable to look through.
    pub fn finish(self) -> (Net, Charges) {
        let Self { mut net, wires, mut charges, .. } = self;
        let mut hung = vec![None; net.variables as usize];
        for (producer, consumers, span) in wires {
            charges.extend(consumers.is_empty().then_some((span, 1)));
            let consumers = consumers.into_iter().rev().reduce(|later, first| net.node(DUPLICATOR, [first, later]));
            match (producer, consumers.unwrap_or(Tree::Eraser)) {
                (Tree::Variable(port), tree) | (tree, Tree::Variable(port)) => hung[port as usize] = Some(tree),
                (producer, consumer) => net.link(producer, consumer),
            }
        }
        let (mut numbers, mut count) = (vec![None; hung.len()], 0);
        let redexes = net.redexes.iter_mut().flat_map(|(left, right)| [left, right]);
        for tree in net.nodes.iter_mut().flat_map(|node| &mut node.ports).chain(redexes).chain([&mut net.root]) {
            if let Tree::Variable(port) = *tree {
                *tree = hung[port as usize].unwrap_or(*tree);
            }
            if let Tree::Variable(wire) = tree {
                *wire = *numbers[*wire as usize].get_or_insert_with(|| {
                    count += 1;
                    count - 1
                });
            }
        }
        (Net { variables: count, ..net }, charges)
    }
}
