//! Instructions for the parts of a net that are computed, built or called at run time.

use super::evaluate::Evaluator;
use super::plan::Term;
use super::{Instruction, Register};
use crate::book::Operator;
use crate::port::{self, Port};

impl Evaluator<'_, '_, '_> {
    pub fn link(&mut self, a: Term, b: Term) {
        let (a, b) = (self.build(a), self.build(b));
        self.compiler.emit(Instruction::Link(a, b));
    }

    /// Gives the register that will hold the port of `term`.
    pub fn build(&mut self, term: Term) -> Register {
        match self.net.resolve(term) {
            Term::Register(register) => register,
            Term::Constant(port) => self.compiler.constant(port),
            Term::Boxed(number) => {
                let (bits, to) = (self.compiler.constant(Port(number.bits)), self.compiler.registers(1));
                self.compiler.emit(Instruction::Box { ty: number.ty, bits, to });
                to
            }
            Term::Variable(index) => {
                let to = self.wire();
                self.bind(index, Term::Register(to + 1));
                to
            }
            Term::Node(node) => self.make(node),
        }
    }

    pub fn wire(&mut self) -> Register {
        let to = self.compiler.registers(2);
        self.compiler.emit(Instruction::Wire { to });
        to
    }

    /// A variable that occurs here first needs no node of its own: its other end will point at the cell.
    fn make(&mut self, node: Port) -> Register {
        let terms = self.net.cells(node);
        let built = terms.map(|term| (!matches!(term, Term::Variable(_))).then(|| self.build(term)));
        let (kind, to) = (self.compiler.constant(node.kind()), self.compiler.registers(3));
        let cells = [0, 1].map(|side| {
            built[side].unwrap_or_else(|| match self.net.resolve(terms[side]) {
                Term::Variable(index) => {
                    self.bind(index, Term::Register(to + 1 + side as Register));
                    self.compiler.constant(Port::IN)
                }
                bound => self.build(bound),
            })
        });
        self.compiler.emit(Instruction::Make { kind, cells, to });
        to
    }

    pub fn compute(&mut self, node: Port, operands: &[Term]) {
        let operands: Vec<_> = operands.iter().map(|&operand| self.build(operand)).collect();
        let (result, operator) = (self.net.cells(node)[1], node.operator_and_awaited().0);
        let typed = (node.tag() == port::OPERATOR).then(|| self.compiler.program.operators[operator as usize].operator);
        if let (Some(Operator::Verify(_)), Term::Node(pair)) = (typed, result)
            && pair.tag() == port::CONSTRUCTOR
        {
            let (operands, to) = (self.compiler.list(&operands), self.outputs(pair));
            self.compiler.emit(Instruction::Verify { operator, operands, to });
            return;
        }
        let to = self.compiler.registers(1);
        let instruction = match (typed, &operands[..]) {
            (None, &[left, right]) => Instruction::Operate { left, right, label: node.label() as u8, to },
            (Some(Operator::Binary(op, ty)), &[left, right]) => {
                Instruction::Binary { op, ty, operator, left, right, to }
            }
            _ => Instruction::Apply { operator, operands: self.compiler.list(&operands), to },
        };
        self.compiler.emit(instruction);
        self.pairs.push((Term::Register(to), result));
    }

    pub fn call(&mut self, definition: u32, items: &[Term]) {
        let depends = items[..items.len() - 1].iter().any(|&input| self.net.has_loose_end(input));
        let mut registers = vec![0; items.len()];
        // Nodes go first, so that the variables beside them can point at their cells.
        for nodes in [true, false] {
            for (register, &item) in registers.iter_mut().zip(items) {
                if matches!(item, Term::Node(_)) == nodes {
                    *register = self.build(item);
                }
            }
        }
        // A tail call sets registers 0, 1, .. in turn, so none of them may be read after its turn.
        for (position, register) in registers.iter_mut().enumerate() {
            if usize::from(*register) < position {
                self.compiler.registers(position.saturating_sub(self.compiler.inputs.len()));
                let to = self.compiler.registers(1);
                self.compiler.emit(Instruction::Move { from: std::mem::replace(register, to), to });
            }
        }
        let (target, arguments) =
            (self.compiler.procedure(definition, items.len() - 1), self.compiler.list(&registers));
        self.compiler.emit(Instruction::Call { target, arguments, depends });
    }
}
