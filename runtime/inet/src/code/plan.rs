//! A definition in nodes of two cells, numbered from 0 in the order of the text. Blocks and procedures are made of it.

use rustc_hash::FxHashMap;

use super::Register;
use crate::book::{Kind, Net, Number, Operator, Tree};
use crate::port::{self, Port};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    /// A port that owns no node. The index of a reference is that of its definition.
    Constant(Port),
    Boxed(Number),
    Variable(u32),
    /// The principal port of a node, whose index is an offset.
    Node(Port),
    /// A value that is known only at run time. No plan holds one.
    Register(Register),
}

pub const ERASER: Term = Term::Constant(Port::ERASER);

pub struct Plan {
    pub nodes: Vec<[Term; 2]>,
    /// The root, then both sides of each redex.
    pub tops: Vec<Term>,
    pub variables: u32,
    /// An amb is named twice, so the plan is no forest.
    pub has_amb: bool,
}

/// Each operator of a book with its number of operands.
#[derive(Default)]
pub struct Operators {
    pub list: Vec<(Operator, usize)>,
    numbers: FxHashMap<(Operator, usize), u32>,
}

#[derive(Clone, Copy)]
enum Place {
    Top(usize),
    Cell(u32, usize),
}

impl Plan {
    pub fn new(net: &Net, operators: &mut Operators) -> Self {
        let mut open: Vec<_> = net.tops().enumerate().map(|(top, tree)| (Place::Top(top), tree)).collect();
        open.reverse();
        let mut plan =
            Self { nodes: Vec::new(), tops: vec![ERASER; open.len()], variables: net.variables, has_amb: false };
        while let Some((place, tree)) = open.pop() {
            let term = match tree {
                Tree::Eraser => ERASER,
                Tree::Reference(id) => Term::Constant(Port::new(port::REFERENCE, 0, id.0)),
                Tree::Variable(index) => Term::Variable(index),
                Tree::Small(number) => Term::Constant(Port::small(number)),
                Tree::Number(number) => Port::immediate(number).map_or(Term::Boxed(number), Term::Constant),
                Tree::Node(index) => {
                    let node = &net.nodes[index as usize];
                    let (top, places) = plan.node(node.kind, &node.ports, operators);
                    open.extend(places.into_iter().zip(node.ports.iter().copied()).rev());
                    top
                }
            };
            plan.set(place, term);
        }
        plan
    }

    fn set(&mut self, place: Place, term: Term) {
        match place {
            Place::Top(top) => self.tops[top] = term,
            Place::Cell(node, side) => self.nodes[node as usize][side] = term,
        }
    }

    fn add(&mut self) -> u32 {
        self.nodes.push([ERASER; 2]);
        self.nodes.len() as u32 - 1
    }

    /// Puts a constructor at `place`, and gives its cells.
    fn pair_at(&mut self, place: Place) -> [Place; 2] {
        let pair = self.add();
        self.set(place, Term::Node(Port::CONSTRUCTOR.at(pair)));
        [Place::Cell(pair, 0), Place::Cell(pair, 1)]
    }

    /// Gives the principal port, and the place of each other one.
    fn node(&mut self, kind: Kind, ports: &[Tree], operators: &mut Operators) -> (Term, Vec<Place>) {
        let node = self.add();
        let [left, right] = [Place::Cell(node, 0), Place::Cell(node, 1)];
        let mut places = vec![left, right];
        let port = match kind {
            Kind::Constructor => Port::CONSTRUCTOR,
            Kind::Duplicator(label) => Port::new(port::DUPLICATOR, label, 0),
            Kind::Operate => Port::new(port::OPERATE, (!matches!(ports[0], Tree::Small(_))).into(), 0),
            Kind::Switch => Port::new(port::SWITCH, 0, 0),
            // The left cell holds an eraser until something arrives, and the right one both ways out.
            Kind::Amb => {
                let amb = Port::new(port::AMB, 0, node);
                self.has_amb = true;
                self.tops.extend([Term::Node(amb), ERASER]);
                let [first, other] = self.pair_at(right);
                places = vec![Place::Top(self.tops.len() - 1), first, other];
                amb
            }
            // The left cell holds the operands that are not awaited, as `(a (b c))`.
            Kind::Operator(operator) => {
                places.truncate(usize::from(ports.len() > 1));
                while places.len() + 1 < ports.len() {
                    let last = places.pop().unwrap_or(left);
                    places.extend(self.pair_at(last));
                }
                places.push(right);
                let number = *operators.numbers.entry((operator, ports.len())).or_insert_with(|| {
                    operators.list.push((operator, ports.len()));
                    operators.list.len() as u32 - 1
                });
                Port::operator(number, 0)
            }
        };
        (Term::Node(port.at(node)), places)
    }
}
