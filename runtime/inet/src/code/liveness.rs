//! Which registers a paused procedure still owns. The others hold stale ports, whose nodes may be in other hands.

use super::{Instruction, Program, Register};

/// A bit for each of the first 64 registers. A procedure that uses more does not pause.
pub type RegisterSet = u64;

fn set_of(registers: impl IntoIterator<Item = Register>) -> RegisterSet {
    registers.into_iter().filter_map(|register| 1u64.checked_shl(register.into())).fold(0, |set, bit| set | bit)
}

impl Program<'_> {
    /// The registers that an instruction takes from earlier ones, and those that it sets.
    fn uses_and_definitions(&self, instruction: Instruction) -> (RegisterSet, RegisterSet) {
        use Instruction::*;
        let listed = |list| set_of(self.list(list).iter().copied());
        match instruction {
            Split { from, to, .. } | Copy { from, to, .. } => (set_of([from]), set_of([to, to + 1])),
            Operate { left, right, to, .. } | Binary { left, right, to, .. } => (set_of([left, right]), set_of([to])),
            Apply { operands, to, .. } => (listed(operands), set_of([to])),
            Verify { operands, to, .. } => (listed(operands), set_of([to, to + 1])),
            Test { from, .. } | Await { from, .. } => (set_of([from]), 0),
            Switch { from, to, .. } | Move { from, to } => (set_of([from]), set_of([to])),
            Make { cells, to, .. } => (set_of(cells) & !set_of(to..to + 3), set_of(to..to + 3)),
            Wire { to } => (0, set_of([to, to + 1])),
            Box { to, .. } | Instantiate { to, .. } => (0, set_of([to])),
            Link(a, b) => (set_of([a, b]), 0),
            Call { arguments, .. } | TailCall { arguments, .. } => (listed(arguments), 0),
            Jump { .. } | Return { .. } => (0, 0),
        }
    }

    /// Those that are read from `position` on. All jumps lead forward, so one pass from the end finds them.
    pub fn live_registers(&self, position: u32) -> RegisterSet {
        let end = self.starts.get(self.procedure_at(position) + 1).map_or(self.code.len() as u32, |&start| start);
        let mut live = vec![0; (end - position) as usize + 1];
        for at in (position..end).rev() {
            let (instruction, before) = (self.code[at as usize], |later: u32| live[(later - position) as usize]);
            let after = match instruction {
                Instruction::Test { otherwise, absent, .. } | Instruction::Switch { otherwise, absent, .. } => {
                    before(at + 1) | before(otherwise) | before(absent)
                }
                Instruction::Await { absent, .. } => before(at + 1) | before(absent),
                Instruction::Jump { target, .. } => before(target),
                Instruction::TailCall { .. } | Instruction::Return { .. } => 0,
                _ => before(at + 1),
            };
            let (uses, definitions) = self.uses_and_definitions(instruction);
            live[(at - position) as usize] = uses | after & !definitions;
        }
        live[0]
    }

    /// Those that hold an argument other than the last, or a part of one, at `position`.
    pub fn input_registers(&self, position: u32) -> RegisterSet {
        let procedure = self.procedure_at(position);
        let arguments = set_of(0..self.procedures[procedure].1 as Register);
        self.code[self.starts[procedure] as usize..position as usize].iter().fold(arguments, |inputs, &instruction| {
            match (instruction, self.uses_and_definitions(instruction)) {
                (Instruction::Split { .. } | Instruction::Copy { .. }, (uses, definitions)) if uses & inputs != 0 => {
                    inputs | definitions
                }
                (_, (_, definitions)) => inputs & !definitions,
            }
        })
    }
}
