//! Test arcs and inhibitors with a threshold, and their translation into the arcs of a Sleptsov net.
//!
//! Each threshold of a place gets two flags, of which one is marked: `below` or `reached`. A condition becomes an inhibitor
//! on one of them, and so does not limit the copies. Helpers above all other transitions keep the flags true. The net's
//! own transitions thus fire in the same order and in the same copies, with the helpers' steps between them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::Model;
use crate::{Arc, Transition};

/// A transition fires only while a place has reached a number of tokens, or only while it has not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    pub transition: u32,
    pub place: u32,
    pub threshold: u64,
    pub is_test: bool,
}

fn helper(inputs: &[(u32, u64)], outputs: &[(u32, u64)]) -> Transition {
    let arcs = |arcs: &[(u32, u64)]| arcs.iter().map(|&(place, weight)| Arc { place, weight }).collect();
    Transition { inputs: arcs(inputs), inhibitors: Vec::new(), outputs: arcs(outputs) }
}

impl Model {
    /// The model must be linked, since the helpers have to know of every transition that takes from a place.
    pub fn without_conditions(mut self) -> Self {
        let conditions = std::mem::take(&mut self.conditions);
        if conditions.is_empty() {
            return self;
        }
        let (mut pairs, own) = (self.priority_pairs(), self.net.transitions.len() as u32);
        let mut place = |tokens| {
            self.net.marking.push(tokens);
            self.net.marking.len() as u32 - 1
        };
        // `lowered` gets tokens when its place loses some. All flags of that place then start again from `below`.
        let watched: BTreeSet<_> = conditions.iter().map(|condition| condition.place).collect();
        let lowered: BTreeMap<_, _> = watched.into_iter().map(|watched| (watched, place(0))).collect();
        let thresholds: BTreeSet<_> =
            conditions.iter().map(|condition| (condition.place, condition.threshold)).collect();
        let flags: BTreeMap<_, _> = thresholds.into_iter().map(|threshold| (threshold, [place(1), place(0)])).collect();

        let transitions = &mut self.net.transitions;
        for Condition { transition, place, threshold, is_test } in conditions {
            transitions[transition as usize].inhibitors.push(flags[&(place, threshold)][usize::from(!is_test)]);
        }
        for transition in transitions.iter_mut() {
            let losing = transition.exchanges().into_iter().filter(|(_, taken, given)| taken > given);
            transition
                .outputs
                .extend(losing.filter_map(|(place, ..)| Some(Arc { place: *lowered.get(&place)?, weight: 1 })));
            transition.merge_parallel_arcs().expect("it has been merged, and the new places are apart");
        }
        transitions.extend(flags.iter().map(|((place, _), &[below, reached])| {
            helper(&[(lowered[place], 1), (reached, 1)], &[(lowered[place], 1), (below, 1)])
        }));
        transitions.extend(lowered.values().map(|&lowered| helper(&[(lowered, 1)], &[])));
        transitions.extend(
            flags.iter().map(|(&enough, &[below, reached])| helper(&[enough, (below, 1)], &[enough, (reached, 1)])),
        );

        // To put the helpers above only the highest transitions leaves the order of the others as it was.
        let (last, lower) = (transitions.len() as u32 - 1, pairs.iter().map(|pair| pair.1).collect::<FxHashSet<_>>());
        pairs.extend((own..last).map(|helper| (helper, helper + 1)));
        pairs.extend((0..own).filter(|transition| !lower.contains(transition)).map(|highest| (last, highest)));
        self.priorities = Some(pairs);
        self.name_the_rest();
        self
    }
}
