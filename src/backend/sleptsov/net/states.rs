//! The control of a net: states, of which one is active at a time.
//!
//! A state applies its rules, each to any number of tokens in one firing, until none is left to apply. Then it leaves
//! by its first exit that is open, which fires once and so can test and add constants.

use std::collections::BTreeMap;

use crate::backend::sleptsov::code::{MOST, Register, RoutineId, Rule};
use crate::source::Span;

/// Keeps the slots of an MCC column few, since every column has as many as the widest.
pub const MOST_ARCS: usize = 6;
/// The ways out of a state that chooses by a number.
const FAN_OUT: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct State {
    pub rules: Vec<(Rule, Span)>,
    pub exits: Vec<Exit>,
    /// Where its exits come from.
    pub span: Span,
    /// If the state starts an access to a bank or the call of a subnet, the one in which that ends.
    pub after_access: Option<usize>,
    pub subnet: Option<RoutineId>,
}

#[derive(Clone, Debug)]
pub struct Exit {
    pub needs: BTreeMap<Register, u64>,
    pub changes: BTreeMap<Register, i64>,
    pub target: usize,
}

impl Exit {
    pub fn to(target: usize) -> Self {
        Self { needs: BTreeMap::new(), changes: BTreeMap::new(), target }
    }

    pub fn taking(mut self, register: Register, tokens: u64) -> Self {
        if tokens > 0 {
            self.needs.insert(register, tokens);
            self.change(register, -(tokens as i64));
        }
        self
    }

    pub fn change(&mut self, register: Register, by: i64) {
        *self.changes.entry(register).or_default() += by;
        self.changes.retain(|_, by| *by != 0);
    }

    /// This exit and `next` as one firing, unless that is too wide or would need more tokens than a place holds.
    fn then(&self, next: &Exit) -> Option<Exit> {
        let mut both = Exit { target: next.target, ..self.clone() };
        for (register, &needed) in &next.needs {
            if let Ok(before @ 1..) = u64::try_from(needed as i64 - self.changes.get(register).unwrap_or(&0)) {
                both.needs.entry(*register).and_modify(|needed| *needed = before.max(*needed)).or_insert(before);
            }
        }
        next.changes.iter().for_each(|(&register, &by)| both.change(register, by));
        let arcs = both.arcs();
        let fits = arcs.len() <= MOST_ARCS && arcs.values().flatten().all(|&weight| weight <= MOST);
        fits.then_some(both)
    }

    /// What the exit takes from each register, and what it puts there.
    pub fn arcs(&self) -> BTreeMap<Register, [u64; 2]> {
        let arc = |&register| {
            let change = self.changes.get(&register).copied().unwrap_or(0);
            let taken = (self.needs.get(&register).copied().unwrap_or(0) as i64).max(-change);
            (register, [taken as u64, (taken + change) as u64])
        };
        self.needs.keys().chain(self.changes.keys()).map(arc).collect()
    }
}

/// A way from one node of a tree to the next, which takes `tokens` from the number that chooses.
pub struct Edge {
    pub from: usize,
    pub tokens: u64,
    pub to: usize,
}

/// The edges that lead from `root` to the leaf of a number, in their order of priority. They use the number up.
pub fn choose(root: usize, leaves: &[usize], node: &mut impl FnMut() -> usize, edges: &mut Vec<Edge>) {
    let mut stride = 1;
    while stride * FAN_OUT < leaves.len() {
        stride *= FAN_OUT;
    }
    for (position, leaves) in leaves.chunks(stride).enumerate().rev() {
        let to = if let [leaf] = leaves { *leaf } else { node() };
        edges.push(Edge { from: root, tokens: (position * stride) as u64, to });
        if leaves.len() > 1 {
            choose(to, leaves, node, edges);
        }
    }
}

/// Lets exits skip the states that have no rules, each of which would cost a step.
pub fn merge_control_steps(states: &mut [State]) {
    const ROUNDS: usize = 3;
    /// A state with no more exits is copied into every state that leads to it.
    const FEW_EXITS: usize = 3;
    const MOST_EXITS: usize = 24;
    for _ in 0..ROUNDS {
        let mut entrances = vec![0; states.len()];
        let is_reached = reached(states);
        let exits = states.iter().zip(&is_reached).filter(|(_, reached)| **reached).flat_map(|(state, _)| &state.exits);
        exits.for_each(|exit| entrances[exit.target] += 1);
        for from in (0..states.len()).rev() {
            let mut exits: Vec<Exit> = Vec::new();
            for exit in &states[from].exits {
                let next = &states[exit.target];
                let always_leaves =
                    next.rules.is_empty() && next.exits.last().is_some_and(|last| last.needs.is_empty());
                let has_room = exits.len() + states[from].exits.len() + next.exits.len() <= MOST_EXITS;
                let pays =
                    next.exits.len() == 1 || has_room && (next.exits.len() <= FEW_EXITS || entrances[exit.target] == 1);
                // A state's own place is empty while it is active, so no exit can lead straight back.
                let joined = |onward: &Exit| exit.then(onward).filter(|both| both.target != from);
                let skipping =
                    (always_leaves && pays).then(|| next.exits.iter().map(joined).collect::<Option<Vec<_>>>());
                exits.extend(skipping.flatten().unwrap_or_else(|| vec![exit.clone()]));
            }
            exits.truncate(exits.iter().position(|exit| exit.needs.is_empty()).map_or(usize::MAX, |last| last + 1));
            states[from].exits = exits;
        }
    }
}

/// Which states the first leads to.
pub fn reached(states: &[State]) -> Vec<bool> {
    let (mut reached, mut open) = (vec![false; states.len()], vec![0]);
    while let Some(state) = open.pop() {
        if !std::mem::replace(&mut reached[state], true) {
            open.extend(states[state].exits.iter().map(|exit| exit.target).chain(states[state].after_access));
        }
    }
    reached
}
