//! A program's register code, as a compiler sees it.

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use super::{Class, MOST_TESTED, Profile, small};
use crate::Operator;
use crate::code::{FIRST_CONSTANT, Instruction, List, Program, Register};
use crate::port::Port;
use aptc_base::element::Element;

/// The time that LLVM takes for a function grows faster than its length.
pub(super) const MOST_COMPILED: usize = 3000;

#[derive(Clone, Copy)]
pub struct Listing<'a>(pub(crate) &'a Program<'a>);

pub struct Procedure {
    pub start: u32,
    pub arguments: usize,
}

/// Covers all that native code depends on.
impl Hash for Listing<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Program { code, starts, procedures, lists, constants, operators, .. } = self.0;
        (code, starts, procedures, lists, constants, operators).hash(state);
    }
}

impl<'a> Listing<'a> {
    pub fn instruction(self, position: u32) -> Instruction {
        self.0.code[position as usize]
    }

    pub fn list(self, list: List) -> &'a [Register] {
        self.0.list(list)
    }

    pub fn constant(self, register: Register) -> Option<Port> {
        usize::from(register).checked_sub(FIRST_CONSTANT).map(|index| self.0.constants[index])
    }

    pub fn operator(self, number: u32) -> Operator {
        self.0.operators[number as usize].operator
    }

    /// The registers whose classes the profile has for an instruction.
    pub fn tested(self, position: u32) -> impl Iterator<Item = Register> {
        self.0.tested(position as usize)
    }

    /// The procedures that have run most, as many as are compiled together.
    pub fn hottest(self, profile: &Profile) -> Vec<Procedure> {
        let mut totals = FxHashMap::<usize, (u64, usize)>::default();
        for (position, seen) in profile.instructions() {
            let (visits, length) = totals.entry(self.0.procedure_at(position)).or_default();
            (*visits, *length) = (*visits + seen.visits, *length + 1);
        }
        let (mut totals, mut room) = (Vec::from_iter(totals), MOST_COMPILED);
        totals.sort_by_key(|&(number, (visits, _))| (Reverse(visits), number));
        totals.retain(|(_, (_, length))| room.checked_sub(*length).map(|rest| room = rest).is_some());
        let procedure =
            |number: usize| Procedure { start: self.0.starts[number], arguments: self.0.procedures[number].1 + 1 };
        totals.into_iter().map(|(number, _)| procedure(number)).collect()
    }

    /// What an instruction that has not been watched is likely to meet.
    pub(super) fn guess(self, position: usize) -> [Class; MOST_TESTED] {
        match self.0.code[position] {
            Instruction::Split { .. } => [Class::Pair; MOST_TESTED],
            Instruction::Link(..) => [Class::Wire, Class::Other, Class::Other],
            Instruction::Binary { ty, .. } => [Class::Number(ty as u8); MOST_TESTED],
            _ if self.0.operators.is_empty() => [Class::Small(small::U24); MOST_TESTED],
            _ => [Class::Number(Element::Long as u8); MOST_TESTED],
        }
    }
}

impl Program<'_> {
    pub(crate) fn tested(&self, position: usize) -> impl Iterator<Item = Register> {
        use Instruction::*;
        let (registers, list) = match self.code[position] {
            Split { from, .. } | Copy { from, .. } | Test { from, .. } | Switch { from, .. } | Await { from, .. } => {
                ([Some(from), None], &[][..])
            }
            Operate { left, right, .. } | Binary { left, right, .. } | Link(left, right) => {
                ([Some(left), Some(right)], &[][..])
            }
            Apply { operands, .. } | Verify { operands, .. } => ([None; 2], self.list(operands)),
            _ => ([None; 2], &[][..]),
        };
        registers.into_iter().flatten().chain(list.iter().copied()).take(MOST_TESTED)
    }
}
