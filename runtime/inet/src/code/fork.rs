//! Switches, `$if` and strict calls. The node and the trees on it are cut out of the net, and compiled once for each way
//! that the run can go. The ways then join again, so code grows with the sum of the forks and not their product.

use rustc_hash::FxHashMap;

use super::Instruction;
use super::evaluate::{Evaluator, Fragment, Task};
use super::plan::{ERASER, Term};
use crate::book::Operator;
use crate::port::{self, Port};

const DEEPEST: usize = 4;

#[derive(Default)]
struct Cut {
    net: Fragment,
    /// For each variable of the outer net that has occurred once, the inner one.
    loose: FxHashMap<u32, u32>,
}

impl Evaluator<'_, '_, '_> {
    pub fn fork(&mut self, (from, node): Task) {
        let operator = (node.tag() == port::OPERATOR).then(|| self.operator(node).0);
        let callee = operator.and_then(Operator::callee).map(|id| id.0);
        let answers_at_once = callee.is_none_or(|callee| self.is_light(callee));
        let size = self.size(from, false) + self.size(Term::Node(node), answers_at_once);
        if self.depth == DEEPEST || !self.spend(2 * size) {
            return self.link(from, Term::Node(node));
        }
        let (mut cut, [left, right]) = (Cut::default(), self.net.cells(node));
        let from = self.cut(from, false, &mut cut);
        let cells = [self.cut(left, false, &mut cut), self.cut(right, answers_at_once, &mut cut)];
        let whole = cut.net.node(node, cells);
        for (outer, inner) in cut.loose {
            let wire = self.wire();
            cut.net.bindings[inner as usize] = Some(Term::Register(wire));
            self.bind(outer, Term::Register(wire + 1));
        }
        let (tests, mut jumps) = match (callee, whole) {
            (Some(callee), Term::Node(node)) => self.strict_call(&cut.net, callee, from, node),
            // The way for an absent number builds `from` itself, so a box is never made for the test.
            _ if matches!(from, Term::Boxed(_)) => Default::default(),
            _ if operator.is_some() => self.choice(&cut.net, from, cells),
            _ => self.switch(&cut.net, from, cells),
        };
        let here = self.compiler.program.code.len() as u32;
        jumps.push(self.branch(&cut.net, |branch| branch.link(from, whole)));
        let end = self.compiler.program.code.len() as u32;
        for position in tests.into_iter().chain(jumps) {
            match &mut self.compiler.program.code[position] {
                Instruction::Test { otherwise, absent, .. } if callee.is_some() => (*otherwise, *absent) = (here, here),
                Instruction::Switch { absent, .. }
                | Instruction::Test { absent, .. }
                | Instruction::Await { absent, .. } => *absent = here,
                Instruction::Jump { target, .. } => *target = end,
                _ => unreachable!("only tests and jumps are patched"),
            }
        }
    }

    /// How many nodes a cut would take.
    fn size(&self, term: Term, leave_consumers: bool) -> usize {
        let Term::Node(node) = term else { return 0 };
        let [left, right] = self.net.cells(node);
        let part = |term, leave| if leave && is_consumer(term) { 1 } else { self.size(term, leave) };
        1 + part(left, leave_consumers && node.tag() == port::CONSTRUCTOR) + part(right, leave_consumers)
    }

    /// Nodes that use the result may stay behind, on a wire, to be computed in registers once the ways have joined.
    fn cut(&mut self, term: Term, leave_consumers: bool, cut: &mut Cut) -> Term {
        match self.net.resolve(term) {
            term if leave_consumers && is_consumer(term) => {
                let wire = self.wire();
                self.pairs.push((Term::Register(wire + 1), term));
                Term::Register(wire)
            }
            Term::Node(node) => {
                let cells = self.net.cells(node).map(|cell| self.cut(cell, leave_consumers, cut));
                cut.net.node(node, cells)
            }
            Term::Variable(outer) => Term::Variable(cut.loose.remove(&outer).unwrap_or_else(|| {
                let inner = cut.net.bindings.len() as u32;
                cut.net.bindings.push(None);
                cut.loose.insert(outer, inner);
                inner
            })),
            leaf => leaf,
        }
    }

    /// Compiles one way, and gives the position of the jump at its end.
    fn branch(&mut self, net: &Fragment, start: impl FnOnce(&mut Evaluator)) -> usize {
        let first_register = self.compiler.inputs.len();
        let mut branch = Evaluator::new(self.compiler, net.clone(), self.depth + 1);
        start(&mut branch);
        let done = branch.finish();
        self.compiler.inputs.truncate(first_register);
        self.compiler.emit(Instruction::Jump { target: 0, done })
    }

    /// This and the next two give the positions of their tests and of their jumps.
    fn switch(&mut self, net: &Fragment, from: Term, [arms, result]: [Term; 2]) -> (Vec<usize>, Vec<usize>) {
        let (from, to) = (self.build(from), self.compiler.registers(1));
        let test = self.compiler.emit(Instruction::Switch { from, to, otherwise: 0, absent: 0 });
        let jumps = [0, 1].map(|side| {
            let here = self.compiler.program.code.len() as u32;
            self.compiler.program.code[test] = Instruction::Switch { from, to, otherwise: here, absent: 0 };
            self.branch(net, |branch| {
                branch.arm = branch.net.items(arms, 2).get(side).copied().and_then(definition);
                let chosen = match side {
                    0 => branch.net.pair(result, ERASER),
                    _ => branch.net.tuple(&[ERASER, Term::Register(to)], result),
                };
                branch.done += 1;
                branch.pairs.push((arms, chosen));
            })
        });
        (vec![test], jumps.into())
    }

    fn choice(&mut self, net: &Fragment, from: Term, [arms, result]: [Term; 2]) -> (Vec<usize>, Vec<usize>) {
        let (from, arms) = (self.build(from), net.items(arms, 2));
        let test = self.compiler.emit(Instruction::Test { from, otherwise: 0, absent: 0 });
        let jumps = [(arms[1], arms[0]), (arms[0], arms[1])].map(|(chosen, other)| {
            let otherwise = self.compiler.program.code.len() as u32;
            self.compiler.program.code[test] = Instruction::Test { from, otherwise, absent: 0 };
            self.branch(net, |branch| {
                branch.arm = definition(chosen);
                branch.done += 1;
                branch.pairs.extend([(chosen, result), (ERASER, other)]);
            })
        });
        (vec![test], jumps.into())
    }

    fn strict_call(&mut self, net: &Fragment, callee: u32, from: Term, node: Port) -> (Vec<usize>, Vec<usize>) {
        let (operator, others) = Evaluator::new(self.compiler, net.clone(), self.depth).operator(node);
        let operands = [vec![net.resolve(from)], others].concat();
        let (statuses, operands) = operands.split_at(operator.statuses());
        let never = |operand: &Term| match operand {
            Term::Node(node) => !node.has_arrived(),
            _ => matches!(operand, Term::Variable(_)),
        };
        let may_be_zero = |status: &Term| matches!(status, Term::Register(_) | Term::Constant(_));
        if operands.iter().any(never) || !statuses.iter().all(may_be_zero) {
            return Default::default();
        }
        let mut tests = Vec::new();
        for &status in statuses {
            let from = self.build(status);
            tests.push(self.compiler.emit(Instruction::Test { from, otherwise: 0, absent: 0 }));
        }
        for &operand in operands {
            if let Term::Register(from) = operand {
                tests.push(self.compiler.emit(Instruction::Await { from, absent: 0 }));
            }
        }
        let jump = self.branch(net, |branch| {
            let tuple = branch.net.tuple(operands, branch.net.cells(node)[1]);
            branch.done += 1;
            branch.pairs.push((Term::Constant(Port::new(port::REFERENCE, 0, callee)), tuple));
        });
        (tests, vec![jump])
    }
}

fn definition(term: Term) -> Option<u32> {
    let Term::Constant(port) = term else { return None };
    (port.tag() == port::REFERENCE).then(|| port.index())
}

fn is_consumer(term: Term) -> bool {
    matches!(term, Term::Node(node) if node.tag() != port::CONSTRUCTOR)
}
