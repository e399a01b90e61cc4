//! A program: named nets that may refer to each other. Trees lie in an arena, so that no depth needs recursion.

use aptc_base::element::Element;
use aptc_base::fault::Check;
use aptc_base::scalar::{BinaryOp, UnaryOp};

use crate::BlockOp;

/// The greatest label of a duplicator.
pub const MOST_LABEL: u32 = (1 << 24) - 1;
/// The most operands of one operator.
pub const MOST_OPERANDS: usize = 255;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Book {
    /// One is named `main`.
    pub definitions: Vec<Definition>,
    /// Lines for whoever serves the foreign operators. They hold no line break.
    pub host: Vec<String>,
}

/// An index into [`Book::definitions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DefinitionId(pub u32);

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// Letters, digits and `_ . - / $`, without the `@`.
    pub name: String,
    pub net: Net,
}

/// Each variable occurs twice in a net, and each node once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Net {
    pub root: Tree,
    pub redexes: Vec<(Tree, Tree)>,
    pub nodes: Vec<Node>,
    pub variables: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tree {
    #[default]
    Eraser,
    Reference(DefinitionId),
    Variable(u32),
    /// One of HVM2's 24-bit numbers.
    Small(Small),
    Number(Number),
    /// An index into [`Net::nodes`].
    Node(u32),
}

/// A value of the language, with its bits as [`aptc_base::scalar`] keeps them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Number {
    pub ty: Element,
    pub bits: u64,
}

/// 24 bits of payload above 5 that give its type, or the operator that it is waiting to be part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Small(pub u32);

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub kind: Kind,
    /// What is wired to the ports other than the (first) principal one.
    pub ports: Vec<Tree>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Constructor,
    /// With its label. HVM2's has label 0.
    Duplicator(u32),
    /// HVM2's operator on small numbers.
    Operate,
    Switch,
    /// Its ports are the second principal one, the way out for the first arrival, and that for the other.
    Amb,
    /// The first operand arrives at the principal port. The ports are the other operands, then the result.
    Operator(Operator),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Unary(UnaryOp, Element),
    Binary(BinaryOp, Element),
    /// `a < b ? a : b` or `a > b ? a : b` on reals, given the comparison. These are `$min` and `$max` in a file.
    Choose(BinaryOp, Element),
    /// From the first type to the second.
    Cast(Element, Element),
    /// Reads the bits of the first type as the second.
    Bits(Element, Element),
    /// `a * b + c`, rounded once.
    MultiplyAdd(Element),
    /// `a ? b : c` on numbers.
    Select,
    /// Whether a value passes the check against a bound.
    Check(Check),
    /// `(value bound site)` gives the pair of 0 and the value, or of the status that the host notes and an eraser.
    Verify(Check),
    /// `a != 0 ? a : b`. This and the next wait only for `a`, and `b` may be any tree.
    First,
    /// `a != 0 ? * : b`
    After,
    /// `a != 0 ? b : c`. It waits only for `a`, and erases the tree that is not chosen.
    If,
    Block(BlockOp),
    /// Served by a [`super::Foreign`].
    Foreign(u32),
    /// Waits for its operands, which may be nodes too, then joins the definition to `(a (b .. result))`.
    Call(DefinitionId),
    /// The call with the other operands if the first is 0. Otherwise they are erased, and the result is `(a *)`.
    Try(DefinitionId),
}

impl Operator {
    pub fn callee(self) -> Option<DefinitionId> {
        if let Self::Call(id) | Self::Try(id) = self { Some(id) } else { None }
    }

    /// How many of a call's operands are no arguments.
    pub(crate) fn statuses(self) -> usize {
        matches!(self, Self::Try(_)).into()
    }
}

impl Book {
    /// Adds a definition whose net is filled in later, so that nets can refer to it first.
    pub fn declare(&mut self, name: impl Into<String>) -> DefinitionId {
        self.definitions.push(Definition { name: name.into(), net: Net::default() });
        DefinitionId(self.definitions.len() as u32 - 1)
    }

    pub fn define(&mut self, id: DefinitionId, net: Net) {
        self.definitions[id.0 as usize].net = net;
    }

    pub fn definition(&self, id: DefinitionId) -> &Definition {
        &self.definitions[id.0 as usize]
    }

    pub fn find(&self, name: &str) -> Option<DefinitionId> {
        self.definitions.iter().position(|definition| definition.name == name).map(|index| DefinitionId(index as u32))
    }
}

impl Net {
    /// A new wire, to be used twice.
    pub fn variable(&mut self) -> Tree {
        self.variables += 1;
        Tree::Variable(self.variables - 1)
    }

    pub fn node(&mut self, kind: Kind, ports: impl Into<Vec<Tree>>) -> Tree {
        self.nodes.push(Node { kind, ports: ports.into() });
        Tree::Node(self.nodes.len() as u32 - 1)
    }

    /// `(a (b .. last))`
    pub fn tuple(&mut self, items: &[Tree], last: Tree) -> Tree {
        items.iter().rev().fold(last, |rest, &item| self.node(Kind::Constructor, [item, rest]))
    }

    pub fn link(&mut self, left: Tree, right: Tree) {
        self.redexes.push((left, right));
    }

    /// The trees that hang on no node.
    pub fn tops(&self) -> impl Iterator<Item = Tree> {
        std::iter::once(self.root).chain(self.redexes.iter().flat_map(|&(left, right)| [left, right]))
    }

    /// Every tree and subtree.
    pub fn trees(&self) -> impl Iterator<Item = Tree> {
        self.tops().chain(self.nodes.iter().flat_map(|node| node.ports.iter().copied()))
    }

    /// The definitions that the net names, with repeats.
    pub fn references(&self) -> impl Iterator<Item = DefinitionId> {
        self.trees().filter_map(|tree| match tree {
            Tree::Reference(id) => Some(id),
            Tree::Node(node) => match self.nodes[node as usize].kind {
                Kind::Operator(operator) => operator.callee(),
                _ => None,
            },
            _ => None,
        })
    }
}

impl Kind {
    /// How many trees a node of this kind holds, unless that is free.
    pub fn ports(self) -> Option<usize> {
        match self {
            Self::Constructor | Self::Duplicator(_) | Self::Operate | Self::Switch => Some(2),
            Self::Amb => Some(3),
            Self::Operator(Operator::Unary(..) | Operator::Cast(..) | Operator::Bits(..)) => Some(1),
            Self::Operator(Operator::Binary(..) | Operator::Choose(..) | Operator::Check(_)) => Some(2),
            Self::Operator(Operator::MultiplyAdd(_) | Operator::Select | Operator::If | Operator::Verify(_)) => Some(3),
            Self::Operator(Operator::First | Operator::After) => Some(2),
            Self::Operator(Operator::Foreign(_) | Operator::Call(_) | Operator::Try(_) | Operator::Block(_)) => None,
        }
    }
}
