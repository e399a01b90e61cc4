//! Partial evaluation: reduces a definition against a tuple of registers, and emits what has to wait for the run.

use std::collections::VecDeque;

use super::plan::{Plan, Term};
use super::{Compiler, FIRST_CONSTANT, Instruction, Register};
use crate::book::Operator;
use crate::port::{self, Port};

/// The nodes that one procedure may take from definitions. It bounds the registers and the depth of recursion.
const PROCEDURE_BUDGET: usize = 3000;
/// A definition that weighs no more is written out where it is called.
const MOST_INLINED: usize = 300;
/// The longest tuple that a call passes in registers.
const MOST_ARGUMENTS: usize = 32;
/// The most registers that a procedure keeps while it waits.
const MOST_KEPT: Register = 64;

/// What a definition takes of the budgets.
pub fn size(plan: &Plan) -> usize {
    plan.nodes.len() + plan.tops.len()
}

/// A net whose leaves may be registers.
#[derive(Clone, Default)]
pub struct Fragment {
    pub nodes: Vec<[Term; 2]>,
    /// For each variable, what its first occurrence was joined to.
    pub bindings: Vec<Option<Term>>,
}

impl Fragment {
    pub fn node(&mut self, kind: Port, cells: [Term; 2]) -> Term {
        self.nodes.push(cells);
        Term::Node(kind.at(self.nodes.len() as u32 - 1))
    }

    pub fn pair(&mut self, left: Term, right: Term) -> Term {
        self.node(Port::CONSTRUCTOR, [left, right])
    }

    pub fn tuple(&mut self, items: &[Term], last: Term) -> Term {
        items.iter().rev().fold(last, |rest, &item| self.pair(item, rest))
    }

    pub fn resolve(&self, mut term: Term) -> Term {
        while let Term::Variable(index) = term
            && let Some(bound) = self.bindings[index as usize]
        {
            term = bound;
        }
        term
    }

    pub fn cells(&self, node: Port) -> [Term; 2] {
        self.nodes[node.index() as usize].map(|term| self.resolve(term))
    }

    /// Takes `(a (b c))` apart into at most `most` items, the last of which is the rest.
    pub fn items(&self, tuple: Term, most: usize) -> Vec<Term> {
        let mut items = vec![self.resolve(tuple)];
        while items.len() < most
            && let Some(&Term::Node(node)) = items.last()
            && node.tag() == port::CONSTRUCTOR
        {
            items.pop();
            items.extend(self.cells(node));
        }
        items
    }

    pub fn has_loose_end(&self, term: Term) -> bool {
        match self.resolve(term) {
            Term::Variable(_) => true,
            Term::Node(node) => self.cells(node).into_iter().any(|cell| self.has_loose_end(cell)),
            _ => false,
        }
    }

    /// Whether a tree of at most `*room` nodes needs no more wires.
    fn is_complete(&self, term: Term, room: &mut usize) -> bool {
        match term {
            Term::Variable(_) => false,
            Term::Node(_) if *room == 0 => false,
            Term::Node(node) => {
                *room -= 1;
                node.tag() == port::CONSTRUCTOR && self.cells(node).into_iter().all(|cell| self.is_complete(cell, room))
            }
            _ => true,
        }
    }
}

/// A term at the principal port of a node.
pub type Task = (Term, Port);

pub struct Evaluator<'c, 'a, 'p> {
    pub compiler: &'c mut Compiler<'a, 'p>,
    pub net: Fragment,
    /// How many branches this is inside.
    pub depth: usize,
    /// The arm that this branch took, which is written out whatever it weighs.
    pub arm: Option<u32>,
    /// Interactions that need no instruction.
    pub done: u16,
    pub pairs: Vec<(Term, Term)>,
    /// The tasks, in the order in which their kinds are turned to.
    splits: VecDeque<Task>,
    pub forks: Vec<Task>,
    /// Operators, each with the variable that it waits for.
    blocked: Vec<(u32, Task)>,
    rest: Vec<Task>,
    calls: Vec<Task>,
}

impl<'c, 'a, 'p> Evaluator<'c, 'a, 'p> {
    pub fn new(compiler: &'c mut Compiler<'a, 'p>, net: Fragment, depth: usize) -> Self {
        let (pairs, splits, forks, blocked, rest, calls) = Default::default();
        Self { compiler, net, depth, arm: None, done: 0, pairs, splits, forks, blocked, rest, calls }
    }

    /// Emits the procedure for `@definition ~ (r0 (r1 .. r_length))`.
    pub fn procedure(compiler: &mut Compiler<'a, 'p>, definition: u32, length: usize) {
        let inputs = length.min(compiler.arities[definition as usize]);
        compiler.inputs = (0..=length).map(|index| index < inputs).collect();
        compiler.procedure_budget = PROCEDURE_BUDGET;
        let mut this = Evaluator::new(compiler, Fragment::default(), 0);
        let arguments: Vec<_> = (0..length).map(|index| Term::Register(index as Register)).collect();
        let tuple = this.net.tuple(&arguments, Term::Register(length as Register));
        if !this.expand(definition, tuple) {
            let (block, to) = (this.compiler.block(definition), this.compiler.registers(1));
            this.compiler.emit(Instruction::Instantiate { block, to });
            this.done += 1;
            this.link(Term::Register(to), tuple);
        }
        let done = this.finish();
        compiler.emit(Instruction::Return { done });
    }

    /// Joins a copy of the definition to `other`, if the budgets allow.
    fn expand(&mut self, definition: u32, other: Term) -> bool {
        let plan = &self.compiler.plans[definition as usize];
        let constants = self.compiler.program.constants.len() + 4 * PROCEDURE_BUDGET;
        if plan.has_amb || constants > FIRST_CONSTANT || !self.spend(size(plan)) {
            return false;
        }
        let (nodes, variables) = (self.net.nodes.len() as u32, self.net.bindings.len() as u32);
        let shift = |term| match term {
            Term::Variable(index) => Term::Variable(index + variables),
            Term::Node(node) => Term::Node(node.at(node.index() + nodes)),
            _ => term,
        };
        self.net.nodes.extend(plan.nodes.iter().map(|cells| cells.map(shift)));
        self.net.bindings.resize((variables + plan.variables) as usize, None);
        self.pairs.push((shift(plan.tops[0]), other));
        self.pairs.extend(plan.tops[1..].chunks(2).map(|redex| (shift(redex[0]), shift(redex[1]))));
        self.done += 1;
        true
    }

    pub fn spend(&mut self, nodes: usize) -> bool {
        let allowed = nodes <= self.compiler.budget.min(self.compiler.procedure_budget);
        if allowed {
            self.compiler.budget -= nodes;
            self.compiler.procedure_budget -= nodes;
        }
        allowed
    }

    pub fn is_light(&self, definition: u32) -> bool {
        self.compiler.weights[definition as usize].is_some_and(|weight| weight <= MOST_INLINED)
    }

    /// Emits all that is left, and gives the number of interactions that needed no instruction.
    pub fn finish(mut self) -> u16 {
        loop {
            if let Some((a, b)) = self.pairs.pop() {
                self.meet(a, b);
            } else if let Some((from, node)) = self.splits.pop_front() {
                self.split(from, node);
            } else if let Some(last) = (0..self.forks.len()).max_by_key(|&task| self.forks[task].1.index()) {
                let task = self.forks.swap_remove(last);
                self.fork(task);
            } else if let Some((from, node)) = self.blocked.pop().map(|(_, task)| task).or_else(|| self.rest.pop()) {
                self.link(from, Term::Node(node));
            } else if let Some(first) = (0..self.calls.len()).min_by_key(|&task| self.calls[task].1.index()) {
                match self.calls.swap_remove(first) {
                    (Term::Constant(reference), node) if node.tag() == port::CONSTRUCTOR => {
                        self.call(reference.index(), &self.net.items(Term::Node(node), MOST_ARGUMENTS + 1));
                    }
                    task => self.fork(task),
                }
            } else {
                return self.done;
            }
        }
    }

    pub fn bind(&mut self, variable: u32, term: Term) {
        self.net.bindings[variable as usize] = Some(term);
        let woken = self.blocked.extract_if(.., |(awaited, _)| *awaited == variable);
        self.pairs.extend(woken.map(|(_, (from, node))| (from, Term::Node(node))));
    }

    fn meet(&mut self, a: Term, b: Term) {
        match (self.net.resolve(a), self.net.resolve(b)) {
            (a @ Term::Variable(_), b) if a == b => {}
            (Term::Variable(index), other) | (other, Term::Variable(index)) => self.bind(index, other),
            (Term::Node(a), Term::Node(b)) if a.kind() == b.kind() && a.tag() <= port::DUPLICATOR => {
                self.done += 1;
                self.pairs.extend(self.net.cells(a).into_iter().zip(self.net.cells(b)).rev());
            }
            (Term::Node(node), other) | (other, Term::Node(node)) => self.meet_node(other, node),
            (Term::Constant(_), Term::Constant(_)) => self.done += 1,
            (a, b) => self.link(a, b),
        }
    }

    fn meet_node(&mut self, from: Term, node: Port) {
        let constant = if let Term::Constant(port) = from { Some(port) } else { None };
        match (constant.map(Port::tag), node.tag()) {
            (Some(port::ERASER), ..=port::SWITCH) | (Some(port::SMALL..), ..=port::DUPLICATOR) => {
                self.done += 1;
                self.pairs.extend(self.net.cells(node).map(|cell| (from, cell)));
            }
            (Some(port::REFERENCE), port::CONSTRUCTOR) => {
                let definition = constant.map_or(0, Port::index);
                let wanted = self.arm.take_if(|arm| *arm == definition).is_some() || self.is_light(definition);
                if !(wanted && self.expand(definition, Term::Node(node))) {
                    self.calls.push((from, node));
                }
            }
            (_, port::OPERATOR) => self.meet_operator(from, node),
            _ if matches!(from, Term::Node(other) if other.tag() == port::OPERATOR) => {
                let Term::Node(operator) = from else { return };
                self.meet_operator(Term::Node(node), operator);
            }
            _ if matches!(from, Term::Node(_)) => self.rest.push((from, node)),
            (_, port::CONSTRUCTOR) => self.splits.push_back((from, node)),
            (_, port::DUPLICATOR) => {
                let (from, kind, to) = (self.build(from), self.compiler.constant(node.kind()), self.outputs(node));
                self.compiler.emit(Instruction::Copy { from, kind, to });
            }
            (_, port::OPERATE) => self.operate(from, node, &self.net.cells(node)[..1]),
            _ => self.forks.push((from, node)),
        }
    }

    fn meet_operator(&mut self, from: Term, node: Port) {
        match self.operator(node) {
            (Operator::Call(id), _) if self.is_light(id.0) => self.forks.push((from, node)),
            (Operator::Call(_), _) => self.calls.push((from, node)),
            (Operator::If, _) if matches!(from, Term::Node(_)) => self.rest.push((from, node)),
            (Operator::If | Operator::Try(_), _) => self.forks.push((from, node)),
            (_, others) => self.operate(from, node, &others),
        }
    }

    /// The operator of a node, and its operands after the first.
    pub fn operator(&self, node: Port) -> (Operator, Vec<Term>) {
        let entry = self.compiler.program.operators[node.operator_and_awaited().0 as usize];
        let others = self.net.items(self.net.cells(node)[0], entry.operands - 1);
        (entry.operator, if entry.operands > 1 { others } else { Vec::new() })
    }

    fn operate(&mut self, from: Term, node: Port, others: &[Term]) {
        let operands = [&[from], others].concat();
        match operands.iter().find(|operand| matches!(operand, Term::Variable(_) | Term::Node(_))) {
            Some(&Term::Variable(index)) => self.blocked.push((index, (from, node))),
            Some(_) => self.rest.push((from, node)),
            None => self.compute(node, &operands),
        }
    }

    /// A tuple whose items are all known is more likely a result than a pattern.
    fn split(&mut self, from: Term, node: Port) {
        if self.net.is_complete(Term::Node(node), &mut 64) {
            return self.link(from, Term::Node(node));
        }
        let (from, to) = (self.build(from), self.outputs(node));
        let is_input = to <= MOST_KEPT && self.compiler.inputs.get(usize::from(from)) == Some(&true);
        self.compiler.inputs[usize::from(to)..].fill(is_input);
        self.compiler.emit(Instruction::Split { from, to, is_input });
    }

    /// Two new registers that stand for what reaches the cells of `node`.
    pub fn outputs(&mut self, node: Port) -> Register {
        let (to, [left, right]) = (self.compiler.registers(2), self.net.cells(node));
        self.pairs.extend([(Term::Register(to + 1), right), (Term::Register(to), left)]);
        to
    }
}
