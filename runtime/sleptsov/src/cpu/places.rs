//! Tells the places that are a net's data from those that are its control. A wrong guess costs time, never a result.

use crate::Net;

/// Adds to the `known` ones all that a transition fills which may fire in many copies. One that changes a control
/// place is then left with a control input, and so with a single copy.
pub fn data(net: &Net, known: &[bool]) -> Vec<bool> {
    let mut is_data = known.to_vec();
    // A transition waits for one of its inputs to become data, and then looks on from there.
    let mut waiting = vec![Vec::new(); known.len()];
    let mut pending: Vec<_> = net.transitions.iter().map(|one| (&one.inputs[..], &one.outputs)).collect();
    while let Some((inputs, outputs)) = pending.pop() {
        match inputs.iter().position(|arc| !is_data[arc.place as usize]) {
            Some(at) => waiting[inputs[at].place as usize].push((&inputs[at..], outputs)),
            None => outputs.iter().for_each(|arc| {
                is_data[arc.place as usize] = true;
                pending.append(&mut waiting[arc.place as usize]);
            }),
        }
    }
    is_data
}

/// The places that split the `states` of one transition into two large parts, and so multiply them. A place that
/// marks one caller or one cell among many does not.
pub fn flags(states: &[&[u32]]) -> Vec<u32> {
    with_count(states.concat(), |count| count.min(states.len() - count) >= states.len() / 8)
}

/// In ascending order, the numbers whose count of occurrences is `wanted`.
pub fn with_count(mut numbers: Vec<u32>, wanted: impl Fn(usize) -> bool) -> Vec<u32> {
    numbers.sort();
    numbers.chunk_by(u32::eq).filter(|run| wanted(run.len())).map(|run| run[0]).collect()
}
