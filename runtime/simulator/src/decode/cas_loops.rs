//! Finds the loads that start a compare-and-swap loop.

use std::collections::HashSet;

use crate::program::{AccessKind, Consistency, Instruction, Operation, Source};

/// LLVM expands the atomics that PTX lacks into a plain load and a loop around `atom.cas`. The load only supplies a
/// guess for the `cas` to check, so it must not count as racing with other threads' atomics.
pub fn strengthen_loads_that_seed_cas(code: &mut [Instruction], moves: &[(Source, Source)]) {
    let expected_value = |instruction: &Instruction| match &instruction.operation {
        Operation::Access(access) if matches!(access.kind, AccessKind::Atomic(_)) && access.from.len() == 2 => {
            Some(access.from[0])
        }
        _ => None,
    };
    let mut pending: Vec<Source> = code.iter().filter_map(expected_value).collect();
    let mut guesses = HashSet::new();
    while let Some(guess) = pending.pop() {
        if guesses.insert(guess) {
            pending.extend(moves.iter().filter(|(to, _)| *to == guess).map(|(_, from)| *from));
        }
    }
    for instruction in code {
        if let Operation::Access(access) = &mut instruction.operation
            && access.consistency == Consistency::Weak
            && access.to.iter().any(|&to| guesses.contains(&to.into()))
        {
            access.consistency = Consistency::Strong;
        }
    }
}
