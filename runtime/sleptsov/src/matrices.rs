//! The MCC layout: a column for each transition, which holds only its arcs.

use super::{Arc, Net, Transition};

/// The most cells of a matrix that is made from a net. One wide transition makes every column as long.
pub(super) const MOST_CELLS: usize = 1 << 26;

/// An arc, or none if the value is 0. A negative input is an inhibitor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub index: i64,
    pub value: i64,
}

/// Slot `s` of transition `t` is element `s * columns + t`.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrices {
    pub rows: usize,
    pub columns: usize,
    pub inputs: Vec<Slot>,
    pub outputs: Vec<Slot>,
}

fn regular(&Arc { place, weight }: &Arc) -> Slot {
    Slot { index: place.into(), value: weight as i64 }
}

fn sorted_slots(transition: &Transition) -> [Vec<Slot>; 2] {
    let inhibitors = transition.inhibitors.iter().map(|&place| Slot { index: place.into(), value: -1 });
    let inputs = transition.inputs.iter().map(regular).chain(inhibitors).collect();
    let mut both: [Vec<_>; 2] = [inputs, transition.outputs.iter().map(regular).collect()];
    both.iter_mut().for_each(|slots| slots.sort_unstable());
    both
}

fn aligned_slots(transition: &Transition) -> [Vec<Slot>; 2] {
    let exchanges = transition.exchanges();
    let is_loop = |slot: &Slot| {
        let found = exchanges.binary_search_by_key(&slot.index, |exchange| exchange.0.into());
        slot.value > 0 && found.is_ok_and(|at| exchanges[at].1 > 0 && exchanges[at].2 > 0)
    };
    let mut both = sorted_slots(transition);
    both.iter_mut().for_each(|slots| slots.sort_by_key(|slot| !is_loop(slot)));
    both
}

impl Matrices {
    /// A place that is both a regular input and an output has the same slot in both matrices, so that a thread for
    /// each slot can fire a transition without a race.
    pub fn aligned(net: &Net) -> Result<Self, String> {
        Self::new(net, net.slots(), aligned_slots)
    }

    /// In the order of the places, and in as few rows as possible.
    pub fn sorted(net: &Net) -> Result<Self, String> {
        let rows = net.transitions.iter().flat_map(sorted_slots).map(|slots| slots.len()).fold(1, usize::max);
        Self::new(net, rows, sorted_slots)
    }

    fn new(net: &Net, rows: usize, slots: fn(&Transition) -> [Vec<Slot>; 2]) -> Result<Self, String> {
        let columns = net.transitions.len();
        if rows * columns > MOST_CELLS {
            return Err(format!(
                "the MCC layout needs {rows} slots for each of {columns} transitions, and the limit is {MOST_CELLS} in all"
            ));
        }
        let mut matrices = [(); 2].map(|()| vec![Slot::default(); rows * columns]);
        for (column, transition) in net.transitions.iter().enumerate() {
            for (matrix, slots) in matrices.iter_mut().zip(slots(transition)) {
                slots.into_iter().enumerate().for_each(|(row, slot)| matrix[row * columns + column] = slot);
            }
        }
        let [inputs, outputs] = matrices;
        Ok(Self { rows, columns, inputs, outputs })
    }
}
