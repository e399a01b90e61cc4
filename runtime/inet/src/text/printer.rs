//! A book or a result as text, without recursion. Variables are `x0`, `x1`, .. in the order in which they appear.

use std::fmt::{self, Write};

use super::VERSION;
use crate::book::{Book, Kind, Net, Tree};

impl Book {
    /// The tree at the root of `net`, whose references are to this book.
    pub fn show(&self, net: &Net) -> String {
        let mut text = String::new();
        Printer::new(self, net).tree(&mut text, net.root).expect("a string takes any text");
        text
    }

    /// What stands before a node's opening bracket.
    pub(super) fn prefix(&self, kind: Kind) -> String {
        match kind {
            Kind::Constructor | Kind::Duplicator(_) => String::new(),
            Kind::Operate => "$".to_owned(),
            Kind::Switch => "?".to_owned(),
            Kind::Amb => "%".to_owned(),
            Kind::Operator(operator) => {
                format!("${}{}", operator.name(), operator.callee().map_or("", |id| &self.definition(id).name))
            }
        }
    }
}

impl fmt::Display for Book {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "#inet {VERSION}")?;
        self.host.iter().try_for_each(|line| writeln!(f, "#host {line}"))?;
        for definition in &self.definitions {
            let mut printer = Printer::new(self, &definition.net);
            write!(f, "\n@{} = ", definition.name)?;
            printer.tree(f, definition.net.root)?;
            for &(left, right) in &definition.net.redexes {
                f.write_str("\n  & ")?;
                printer.tree(f, left)?;
                f.write_str(" ~ ")?;
                printer.tree(f, right)?;
            }
            f.write_char('\n')?;
        }
        Ok(())
    }
}

struct Printer<'a> {
    book: &'a Book,
    net: &'a Net,
    names: Vec<Option<u32>>,
    named: u32,
}

enum Piece {
    Tree(Tree),
    Mark(char),
}

impl<'a> Printer<'a> {
    fn new(book: &'a Book, net: &'a Net) -> Self {
        Self { book, net, names: vec![None; net.variables as usize], named: 0 }
    }

    fn tree(&mut self, out: &mut impl Write, tree: Tree) -> fmt::Result {
        let mut pieces = vec![Piece::Tree(tree)];
        while let Some(piece) = pieces.pop() {
            match piece {
                Piece::Mark(mark) => out.write_char(mark),
                Piece::Tree(Tree::Eraser) => out.write_char('*'),
                Piece::Tree(Tree::Reference(id)) => write!(out, "@{}", self.book.definition(id).name),
                Piece::Tree(Tree::Small(number)) => write!(out, "{number}"),
                Piece::Tree(Tree::Number(number)) => write!(out, "{number}"),
                Piece::Tree(Tree::Variable(index)) => {
                    let name = self.names[index as usize].get_or_insert_with(|| {
                        self.named += 1;
                        self.named - 1
                    });
                    write!(out, "x{name}")
                }
                Piece::Tree(Tree::Node(index)) => {
                    let node = &self.net.nodes[index as usize];
                    let mut after = if matches!(node.kind, Kind::Duplicator(_)) { '}' } else { ')' };
                    for &port in node.ports.iter().rev() {
                        pieces.extend([Piece::Mark(std::mem::replace(&mut after, ' ')), Piece::Tree(port)]);
                    }
                    match node.kind {
                        Kind::Duplicator(0) => out.write_char('{'),
                        Kind::Duplicator(label) => write!(out, "{{#{label} "),
                        kind => write!(out, "{}(", self.book.prefix(kind)),
                    }
                }
            }?;
        }
        Ok(())
    }
}
