//! From the heap back to a tree, without recursion.

use rustc_hash::FxHashMap;

use super::book::{DefinitionId, Kind, Net, Number, Small, Tree};
use super::code::Program;
use super::heap::{Cells, Heap};
use super::port::{self, Port};
use super::worker::buffers::Buffers;
use super::worker::rules::SPENT;

/// The tree in the left cell of `root`, and how many nodes it and its wires take. With `redexes`, the whole net.
pub fn read(program: &Program, heap: &Heap, root: u32, redexes: Option<&Buffers>) -> (Net, usize) {
    let mut reader = Reader {
        program,
        cells: heap.cells(),
        net: Net::default(),
        reached: vec![false; heap.end()],
        wires: FxHashMap::default(),
        open: Vec::new(),
        is_whole: redexes.is_some(),
    };
    let [top, _] = reader.cells_of(root);
    reader.net.root = reader.tree(top);
    for (a, b) in redexes.into_iter().flat_map(Buffers::pairs) {
        let (a, b) = (reader.tree(a), reader.tree(b));
        reader.net.link(a, b);
    }
    for (position, arguments) in redexes.into_iter().flat_map(Buffers::waiting_calls) {
        let mut items: Vec<_> = arguments.iter().map(|&argument| reader.tree(argument)).collect();
        let last = items.pop().expect("a call has an argument");
        let tuple = reader.net.tuple(&items, last);
        reader.net.link(Tree::Reference(program.definition_at(position)), tuple);
    }
    while let Some((node, position, port)) = reader.open.pop() {
        reader.net.nodes[node].ports[position] = reader.tree(port);
    }
    (reader.net, reader.reached.iter().filter(|&&reached| reached).count())
}

struct Reader<'a> {
    program: &'a Program<'a>,
    cells: Cells<'a>,
    net: Net,
    reached: Vec<bool>,
    /// The variable of each cell that is `IN`, and of each amb's second principal port.
    wires: FxHashMap<u64, Tree>,
    /// What is yet to be read, with the node of the result and the position in it that it belongs to.
    open: Vec<(usize, usize, Port)>,
    is_whole: bool,
}

impl Reader<'_> {
    /// A cell that is `IN` gives a pointer to itself.
    fn cells_of(&mut self, node: u32) -> [Port; 2] {
        self.reached[node as usize] = true;
        [port::LEFT_0, port::RIGHT_0].map(|side| match self.cells.get(node, side.into()) {
            Port::IN => Port::new(side, 0, node),
            content => content,
        })
    }

    fn wire(&mut self, key: u64) -> Tree {
        *self.wires.entry(key).or_insert_with(|| self.net.variable())
    }

    fn tree(&mut self, mut port: Port) -> Tree {
        loop {
            let index = port.index();
            let (kind, ports) = match port.tag() {
                port::ERASER => return Tree::Eraser,
                port::REFERENCE => return Tree::Reference(DefinitionId(index)),
                port::SMALL => return Tree::Small(Small(index)),
                port::BOXED if port.is_block() => return self.block(index),
                port::WIDE | port::REAL | port::BOXED => return Tree::Number(self.number(port)),
                port::CONSTRUCTOR => (Kind::Constructor, self.cells_of(index).into()),
                port::DUPLICATOR => (Kind::Duplicator(port.label()), self.cells_of(index).into()),
                port::OPERATE => (Kind::Operate, self.cells_of(index).into()),
                port::SWITCH => (Kind::Switch, self.cells_of(index).into()),
                port::OPERATOR => return self.operator(port),
                port::AMB if port.label() != 0 => return self.wire(port.0),
                port::AMB if self.cells.get(index, 0) == SPENT => {
                    port = self.cells_of(index)[1];
                    continue;
                }
                port::AMB if self.reached[index as usize] => return self.wire(port.0),
                port::AMB => {
                    let ways = self.cells_of(index)[1];
                    (Kind::Amb, [&[port][..], &self.cells_of(ways.index())].concat())
                }
                _ => {
                    let content = self.cells_of(index)[port.side()];
                    if content.is_auxiliary() && content.cell() == port.cell() {
                        return self.wire(port.cell());
                    }
                    port = content;
                    continue;
                }
            };
            return self.node(kind, ports);
        }
    }

    fn node(&mut self, kind: Kind, ports: Vec<Port>) -> Tree {
        let node = self.net.nodes.len();
        self.open.extend(ports.iter().enumerate().rev().map(|(position, &port)| (node, position, port)));
        self.net.node(kind, vec![Tree::Eraser; ports.len()])
    }

    /// A block has no text of its own, so it is shown as the list of its cells.
    fn block(&mut self, node: u32) -> Tree {
        self.reached[node as usize] = true;
        let block = self.cells.share_block(node);
        let cells: Vec<_> = block.cells.iter().map(|&bits| Tree::Number(Number { ty: block.element, bits })).collect();
        self.net.tuple(&cells, Tree::Eraser)
    }

    fn number(&mut self, port: Port) -> Number {
        let ty = port.element();
        let bits = port.bits_of(ty).unwrap_or_else(|| {
            self.reached[port.index() as usize] = true;
            self.cells.get(port.index(), 0).0
        });
        Number { ty, bits }
    }

    /// An operator that waits for a later operand is, as it was written, joined to its first: the wire is that operand.
    fn operator(&mut self, port: Port) -> Tree {
        let (number, awaited) = port.operator_and_awaited();
        if awaited > 0 && !self.is_whole {
            return self.net.variable();
        }
        let entry = self.program.operators[number as usize];
        let ([mut rest, result], mut ports) = (self.cells_of(port.index()), Vec::new());
        for _ in 2..entry.operands {
            let [operand, others] = self.cells_of(rest.index());
            ports.push(operand);
            rest = others;
        }
        ports.extend((entry.operands > 1).then_some(rest));
        ports.push(result);
        if awaited == 0 {
            return self.node(Kind::Operator(entry.operator), ports);
        }
        let (first, wire) = (ports.remove(0), self.net.variable());
        // A real amb has no label.
        let stand_in = Port::new(port::AMB, 1, port.index());
        self.wires.insert(stand_in.0, wire);
        ports.insert(awaited - 1, stand_in);
        let (node, first) = (self.node(Kind::Operator(entry.operator), ports), self.tree(first));
        self.net.link(first, node);
        wire
    }
}
