//! Finds the transitions that no control place blocks, at a cost that depends on the state and not on the net.

use crate::Transition;

/// A transition that is blocked in the base state is filed under one place that blocks it there, since it can be open
/// only while that place is flipped.
pub struct Index {
    open_in_base: Vec<u32>,
    /// Pairs of a place and a transition, in ascending order.
    filed: Vec<(u32, u32)>,
}

fn blockers<'a>(transition: &'a Transition, is_data: &'a [bool], marking: &'a [u64]) -> impl Iterator<Item = u32> {
    let lacking = transition.inputs.iter().filter(|arc| marking[arc.place as usize] < arc.weight).map(|arc| arc.place);
    let inhibiting = transition.inhibitors.iter().copied().filter(|&place| marking[place as usize] > 0);
    inhibiting.chain(lacking).filter(|&place| !is_data[place as usize])
}

impl Index {
    pub fn new(transitions: &[Transition], is_data: &[bool], base: &[u64]) -> Self {
        let mut blocked = vec![0_u32; base.len()];
        transitions.iter().flat_map(|one| blockers(one, is_data, base)).for_each(|place| blocked[place as usize] += 1);
        let (mut open_in_base, mut filed) = (Vec::new(), Vec::new());
        for (transition, number) in transitions.iter().zip(0..) {
            match blockers(transition, is_data, base).min_by_key(|&place| blocked[place as usize]) {
                Some(place) => filed.push((place, number)),
                None => open_in_base.push(number),
            }
        }
        filed.sort_unstable();
        Self { open_in_base, filed }
    }

    /// All that may be open while these places are flipped.
    pub fn candidates(&self, flipped: &[u32]) -> Vec<u32> {
        let under = |&place: &u32| {
            let rest = &self.filed[self.filed.partition_point(|pair| pair.0 < place)..];
            rest.iter().take_while(move |pair| pair.0 == place).map(|pair| pair.1)
        };
        self.open_in_base.iter().copied().chain(flipped.iter().flat_map(under)).collect()
    }
}

pub fn is_open(transition: &Transition, is_data: &[bool], marking: &[u64]) -> bool {
    blockers(transition, is_data, marking).next().is_none()
}
