//! Sends tokens straight to where a temporary would only pass them on.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::backend::sleptsov::code::*;

/// More would widen every column of the MCC file.
const MOST_OUTPUTS: usize = 4;

pub fn skip_temporaries(code: &mut Code) {
    let Code { blocks, roles, .. } = code;
    for block in blocks.iter_mut() {
        let mut onward = Onward::default();
        block.ops.iter_mut().rev().for_each(|op| onward.step_back(op, roles));
    }
    // Only an input is read and never filled, and it is filled from outside.
    let mut is_filled: Vec<_> = roles.iter().map(|&role| role != Role::Temporary).collect();
    code.routines[0].takes.iter().for_each(|&input| is_filled[input as usize] = true);
    for op in blocks.iter().flat_map(|block| &block.ops) {
        op.each_target(|target| is_filled[target as usize] = true);
    }
    for block in blocks {
        block.ops.retain(|op| !matches!(op, Op::Add { from, .. } if !is_filled[*from as usize]));
    }
}

/// Where the tokens of temporaries go later in a block, as long as nothing looks at either end before.
#[derive(Default)]
struct Onward {
    targets_of: FxHashMap<Register, Weights>,
    sources_of: FxHashMap<Register, Vec<Register>>,
}

impl Onward {
    fn is_read(&mut self, register: Register) {
        for source in self.sources_of.remove(&register).into_iter().flatten().chain([register]) {
            self.targets_of.remove(&source);
        }
    }

    fn redirect(&self, outputs: &mut Weights) {
        let mut direct = BTreeMap::new();
        for &(register, weight) in &*outputs {
            for &(target, factor) in self.targets_of.get(&register).map_or(&[(register, 1)][..], Vec::as_slice) {
                let total: &mut u64 = direct.entry(target).or_default();
                *total = total.saturating_add(weight * factor);
            }
        }
        if direct.len() <= MOST_OUTPUTS.max(outputs.len()) && direct.values().all(|&weight| weight <= MOST) {
            *outputs = direct.into_iter().collect();
        }
    }

    fn step_back(&mut self, op: &mut Op, roles: &[Role]) {
        match op {
            Op::Add { from, parts, keep } => {
                self.is_read(*from);
                parts.iter_mut().for_each(|part| self.redirect(&mut part.to));
                if let ([Part { to, .. }], false, Role::Temporary) = (&parts[..], *keep, roles[*from as usize]) {
                    to.iter().for_each(|&(target, _)| self.sources_of.entry(target).or_default().push(*from));
                    self.targets_of.insert(*from, to.clone());
                }
            }
            Op::Rewrite(rules) => {
                rules.iter().flat_map(|rule| &rule.inputs).for_each(|&(register, _)| self.is_read(register));
                rules.iter_mut().for_each(|rule| self.redirect(&mut rule.outputs));
            }
            Op::Offset(_, 0..) | Op::At(_) => {}
            Op::Offset(register, _) | Op::Define(register) => self.is_read(*register),
            Op::Call(_) => *self = Self::default(),
        }
    }
}
