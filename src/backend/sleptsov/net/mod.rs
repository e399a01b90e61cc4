//! From the counter machine to places and transitions.
//!
//! A state is a place that rests at one token and is empty while the state is active. It inhibits the state's
//! transitions without limiting how many copies of them fire, which a token of control would.

mod schedule;
mod states;

use aptc_sleptsov::interface::Interface;
use aptc_sleptsov::{Arc, Net, Transition};

use self::states::{Edge, Exit, State};
use super::code::*;

/// Builds the net, and renumbers the places of `interface` to fit it.
pub fn assemble(mut code: Code, interface: &mut Interface) -> Net {
    let (mut states, starts) = schedule::schedule(&mut code);
    states::merge_control_steps(&mut states);
    let is_reached = states::reached(&states);
    let first_state = code.marking.len();
    let mut net = Assembler { transitions: Vec::new(), marking: code.marking, first_state };
    net.marking.extend((0..states.len()).map(|state| u32::from(state > 0)));
    for (number, State { rules, exits, .. }) in states.iter().enumerate().filter(|&(state, _)| is_reached[state]) {
        rules.iter().for_each(|rule| net.transition(&[net.control(number)], &rule.inputs, &rule.outputs));
        exits.iter().for_each(|exit| net.exit(number, exit));
    }
    let used = code.banks.iter().map(|bank| (bank, starts[bank.routine.0])).filter(|&(_, start)| is_reached[start]);
    let turns: Vec<_> = used.map(|(bank, start)| (bank, net.bank(bank, start, &states[start]))).collect();
    turns.into_iter().for_each(|(bank, writing)| net.turn(bank, writing));
    net.compact(interface)
}

struct Assembler {
    transitions: Vec<Transition>,
    marking: Vec<u32>,
    /// The places from here on are states, or belong to a bank.
    first_state: usize,
}

impl Assembler {
    fn control(&self, state: usize) -> Register {
        (self.first_state + state) as Register
    }

    fn state(&mut self) -> usize {
        self.marking.push(1);
        self.marking.len() - 1 - self.first_state
    }

    fn empty_place(&mut self) -> Register {
        self.marking.push(0);
        self.marking.len() as Register - 1
    }

    fn transition(&mut self, inhibitors: &[Register], inputs: &[(Register, u64)], outputs: &[(Register, u64)]) {
        let arcs = |weights: &[(Register, u64)]| {
            let mut arcs = Vec::with_capacity(weights.len());
            arcs.extend(weights.iter().filter(|arc| arc.1 > 0).map(|&(place, weight)| Arc { place, weight }));
            arcs
        };
        self.transitions.push(Transition {
            inputs: arcs(inputs),
            inhibitors: inhibitors.to_vec(),
            outputs: arcs(outputs),
        });
    }

    /// The one token of the next state's place makes an exit fire once.
    fn exit(&mut self, state: usize, exit: &Exit) {
        let (own, next) = (self.control(state), self.control(exit.target));
        let (mut inputs, mut outputs) = (vec![(next, 1)], vec![(own, 1)]);
        for (place, [taken, given]) in exit.arcs() {
            inputs.push((place, taken));
            outputs.push((place, given));
        }
        self.transition(&[own], &inputs, &outputs);
    }

    /// A tree of states leads to a cell's own. That empties the cell into the lanes, waits for [`Self::turn`], fills
    /// the cell from the lanes and leaves. Gives the place that is marked after the turn.
    fn bank(&mut self, bank: &Bank, start: usize, state: &State) -> Register {
        let (end, writing) = (self.control(state.after_access.expect("a bank has an end")), self.empty_place());
        let (leaves, mut edges): (Vec<_>, _) = ((0..bank.cells).map(|_| self.state()).collect(), Vec::new());
        states::choose(start, &leaves, &mut || self.state(), &mut edges);
        for Edge { from, tokens, to } in edges {
            let (from, to) = (self.control(from), self.control(to));
            self.transition(&[from], &[(to, 1), (bank.address, tokens)], &[(from, 1)]);
        }
        for (address, leaf) in leaves.into_iter().enumerate() {
            let leaf = self.control(leaf);
            for (digit, lane) in bank.cell(address as u32).zip(&bank.lanes) {
                match bank.signals {
                    Some([reading, _]) => {
                        self.transition(&[leaf, writing], &[(digit, 1)], &[(lane.outgoing, 1)]);
                        self.transition(&[leaf, reading], &[(lane.incoming, 1)], &[(digit, 1)]);
                    }
                    None => self.transition(&[leaf], &[(lane.incoming, 1)], &[(digit, 1)]),
                }
            }
            self.transition(&[leaf], &[(end, 1), (writing, bank.signals.is_some().into())], &[(leaf, 1)]);
        }
        writing
    }

    /// What all cells of a bank share. It has no state, and comes last, so that it fires only while a cell waits.
    fn turn(&mut self, bank: &Bank, writing: Register) {
        let Some([reading, exchanging]) = bank.signals else { return };
        self.transition(&[], &[(exchanging, 1), (reading, 1)], &[(writing, 1)]);
        for lane in &bank.lanes {
            self.transition(&[], &[(lane.outgoing, 1)], &[(lane.incoming, 1), (lane.copy, 1)]);
        }
        self.transition(&[], &[(reading, 1)], &[(writing, 1)]);
    }

    /// Drops the transitions that read a place which never has a token, and numbers the places that are left: those of
    /// the interface first, from the inputs on.
    fn compact(mut self, interface: &mut Interface) -> Net {
        let mut is_marked: Vec<_> = self.marking.iter().map(|&tokens| tokens > 0).collect();
        interface.each_place(|place| is_marked[*place as usize] = true);
        self.drop_dead_transitions(&is_marked);
        // Other machines fail on a net of one transition.
        while self.transitions.len() < 2 {
            let never = self.empty_place();
            self.transition(&[], &[(never, 1)], &[]);
        }
        let (mut numbers, mut marking) = (vec![u32::MAX; self.marking.len()], Vec::new());
        let mut renumber = |place: &mut u32| {
            let number = &mut numbers[*place as usize];
            if *number == u32::MAX {
                *number = marking.len() as u32;
                marking.push(self.marking[*place as usize].into());
            }
            *place = *number;
        };
        interface.each_place(&mut renumber);
        for Transition { inputs, inhibitors, outputs } in &mut self.transitions {
            inhibitors
                .iter_mut()
                .chain(inputs.iter_mut().chain(outputs).map(|arc| &mut arc.place))
                .for_each(&mut renumber);
        }
        Net { marking, transitions: self.transitions }
    }

    fn drop_dead_transitions(&mut self, is_marked: &[bool]) {
        /// Each round follows the empty places one transition further, and takes time linear in the net.
        const ROUNDS: usize = 8;
        for _ in 0..ROUNDS {
            let mut is_filled = is_marked.to_vec();
            for Transition { inputs, outputs, .. } in &self.transitions {
                let fills = |output: &&Arc| inputs.iter().all(|input| input.place != output.place);
                outputs.iter().filter(fills).for_each(|arc| is_filled[arc.place as usize] = true);
            }
            let before = self.transitions.len();
            self.transitions.retain(|transition| transition.inputs.iter().all(|arc| is_filled[arc.place as usize]));
            if self.transitions.len() == before {
                break;
            }
        }
    }
}
