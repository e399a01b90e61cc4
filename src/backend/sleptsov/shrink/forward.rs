//! Reads the original of a copy for as long as both are the same. Most copies are then dead, and each would cost a step.

use rustc_hash::FxHashMap;

use crate::backend::sleptsov::code::*;

/// Copies within a block, which is where those of results and of loaded cells are used.
pub fn forward_copies(code: &mut Code) {
    let Code { blocks, roles, .. } = code;
    for Block { ops, end } in blocks {
        let mut copies = Copies::default();
        for op in ops {
            copies.step(op, roles);
        }
        if let End::Branch(cases) = end
            && cases.iter().all(|case| !case.spends)
        {
            cases.iter_mut().for_each(|case| copies.redirect(&mut case.at_least));
        }
    }
}

#[derive(Default)]
struct Copies {
    original_of: FxHashMap<Register, Register>,
    copies_of: FxHashMap<Register, Vec<Register>>,
    /// The register that the last operation has set to zero.
    defined: Option<Register>,
}

impl Copies {
    fn original(&self, register: Register) -> Register {
        self.original_of.get(&register).copied().unwrap_or(register)
    }

    fn changes(&mut self, register: Register) {
        self.original_of.remove(&register);
        for copy in self.copies_of.remove(&register).into_iter().flatten() {
            self.original_of.remove(&copy);
        }
    }

    fn redirect(&self, tests: &mut Weights) {
        for position in 0..tests.len() {
            let original = self.original(tests[position].0);
            if tests.iter().all(|&(tested, _)| tested != original) {
                tests[position].0 = original;
            }
        }
    }

    fn step(&mut self, op: &mut Op, roles: &[Role]) {
        let defined = self.defined.take();
        match op {
            Op::At(_) => self.defined = defined,
            Op::Define(register) => {
                self.changes(*register);
                self.defined = Some(*register);
            }
            Op::Offset(register, _) => self.changes(*register),
            Op::Add { from, parts, .. } => {
                parts.iter().flat_map(|part| &part.to).for_each(|&(target, _)| self.changes(target));
                *from = self.original(*from);
                if let ([Part { unit: 1, to }], Some(copy)) = (&parts[..], defined)
                    && *to == [(copy, 1)]
                    && roles[copy as usize] == Role::Temporary
                {
                    self.original_of.insert(copy, *from);
                    self.copies_of.entry(*from).or_default().push(copy);
                }
            }
            Op::Rewrite(rules) => {
                let arcs = rules.iter().flat_map(|rule| rule.inputs.iter().chain(&rule.outputs));
                arcs.for_each(|&(register, _)| self.changes(register));
            }
            Op::Call(_) => *self = Self::default(),
        }
    }
}
