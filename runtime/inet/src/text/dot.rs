//! Nets as Graphviz graphs. A dot marks a principal port, and a wire between two of them, a redex, is red.

use crate::book::{Book, Kind, Net, Tree};

/// A drawing with more nodes could be neither laid out nor read.
pub const MOST_DRAWN: usize = 2000;

impl Book {
    /// Draws each net in a frame with its title. `None` if they have more than [`MOST_DRAWN`] nodes.
    pub fn to_dot(&self, nets: &[(String, &Net)]) -> Option<String> {
        let drawn = nets.iter().flat_map(|(_, net)| net.trees()).filter(|tree| !matches!(tree, Tree::Variable(_)));
        if drawn.count() + nets.len() > MOST_DRAWN {
            return None;
        }
        let mut drawing = Drawing { book: self, lines: Vec::new(), shapes: 0 };
        for (number, (title, net)) in nets.iter().enumerate() {
            drawing.lines.push(format!("subgraph cluster_{number} {{ label={}", quoted(title)));
            drawing.net(net);
            drawing.lines.push("}".to_owned());
        }
        Some(format!(
            "graph net {{\n  node [fontsize=11] edge [dir=both fontsize=9]\n  {}\n}}\n",
            drawing.lines.join("\n  ")
        ))
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Where a wire ends.
#[derive(Clone, Copy)]
enum End {
    Variable(u32),
    Principal(usize),
    /// With its number on the node, which the root lacks.
    Auxiliary(usize, Option<usize>),
}

struct Drawing<'a> {
    book: &'a Book,
    lines: Vec<String>,
    shapes: usize,
}

impl Drawing<'_> {
    fn shape(&mut self, label: &str, shape: &str) -> usize {
        self.shapes += 1;
        self.lines.push(format!("n{} [label={} shape={shape}]", self.shapes, quoted(label)));
        self.shapes
    }

    fn net(&mut self, net: &Net) {
        let root = End::Auxiliary(self.shape("root", "plaintext"), None);
        let mut open = vec![(root, net.root)];
        for &(left, right) in &net.redexes {
            let left = self.top(net, left, &mut open);
            open.push((left, right));
        }
        let mut waiting = vec![None; net.variables as usize];
        while let Some((end, tree)) = open.pop() {
            let top = self.top(net, tree, &mut open);
            self.join(end, top, &mut waiting);
        }
        for end in waiting.into_iter().flatten().filter(|end| !matches!(end, End::Variable(_))) {
            let loose = End::Auxiliary(self.shape("", "point"), None);
            self.wire(end, loose);
        }
    }

    /// Draws the top of `tree`, and leaves its subtrees in `open`.
    fn top(&mut self, net: &Net, tree: Tree, open: &mut Vec<(End, Tree)>) -> End {
        End::Principal(match tree {
            Tree::Variable(index) => return End::Variable(index),
            Tree::Eraser => self.shape("*", "circle"),
            Tree::Reference(id) => self.shape(&format!("@{}", self.book.definition(id).name), "box"),
            Tree::Small(number) => self.shape(&number.to_string(), "ellipse"),
            Tree::Number(number) => self.shape(&number.to_string(), "ellipse"),
            Tree::Node(index) => {
                let node = &net.nodes[index as usize];
                let shape = match node.kind {
                    Kind::Constructor => self.shape("", "triangle"),
                    Kind::Duplicator(label) => self.shape(&label.to_string(), "triangle style=filled"),
                    kind => self.shape(&self.book.prefix(kind), "house"),
                };
                open.extend(node.ports.iter().enumerate().rev().map(|(number, &port)| match (node.kind, number) {
                    (Kind::Amb, 0) => (End::Principal(shape), port),
                    _ => (End::Auxiliary(shape, Some(number + 1)), port),
                }));
                shape
            }
        })
    }

    /// A wire is drawn once both of its ends are known, however many variables it passes through.
    fn join(&mut self, mut a: End, mut b: End, waiting: &mut [Option<End>]) {
        for end in [&mut a, &mut b] {
            while let End::Variable(index) = *end
                && let Some(next) = waiting[index as usize].take()
            {
                *end = next;
            }
        }
        match (a, b) {
            (End::Variable(index), other) | (other, End::Variable(index)) => waiting[index as usize] = Some(other),
            _ => self.wire(a, b),
        }
    }

    fn wire(&mut self, a: End, b: End) {
        let describe = |end, side| match end {
            End::Principal(shape) => (shape, format!("arrow{side}=dot")),
            End::Auxiliary(shape, Some(number)) => (shape, format!("arrow{side}=none {side}label={number}")),
            End::Auxiliary(shape, None) => (shape, format!("arrow{side}=none")),
            End::Variable(_) => unreachable!("variables are looked through"),
        };
        let colour = if matches!((a, b), (End::Principal(_), End::Principal(_))) { " color=red" } else { "" };
        let ((from, tail), (to, head)) = (describe(a, "tail"), describe(b, "head"));
        self.lines.push(format!("n{from} -- n{to} [{tail} {head}{colour}]"));
    }
}
