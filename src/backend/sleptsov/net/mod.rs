//! From the counter machine to places and transitions.
//!
//! A state is a place that rests at one token and is empty while the state is active. It inhibits the state's
//! transitions without limiting how many copies of them fire, which a token of control would.

mod names;
mod schedule;
mod states;
pub mod subnets;

use aptc_sleptsov::interface::Interface;
use aptc_sleptsov::{Arc, Net, Transition};

use self::schedule::Stops;
use self::states::{Edge, Exit, State};
use super::code::*;
use crate::source::Span;

/// A net, with where its places and transitions come from.
pub struct Assembled {
    pub net: Net,
    /// `None` for a state.
    registers: Vec<Option<Register>>,
    pub place_spans: Vec<Span>,
    pub transition_spans: Vec<Span>,
}

/// Builds the net from the blocks, which it uses up, and renumbers the places of `interface` to fit it.
pub fn assemble(code: &mut Code, interface: &mut Interface) -> Assembled {
    let spent = || Block { ops: Vec::new(), end: End::Branch(Vec::new()) };
    let blocks = code.blocks.iter_mut().map(|block| std::mem::replace(block, spent())).enumerate().collect();
    let (mut net, ports) = (Assembler::new(code, blocks, RoutineId(0), &Stops::default()), places_of(interface));
    net.drop_dead_transitions(ports.iter().copied());
    net.pad();
    let (assembled, numbers) = net.compact(&ports);
    interface.each_place(|place| *place = numbers[*place as usize]);
    assembled
}

fn places_of(interface: &mut Interface) -> Vec<Register> {
    let mut places = Vec::new();
    interface.each_place(|place| places.push(*place));
    places
}

/// The call of a subnet, between the places of two states.
struct Site {
    routine: RoutineId,
    start: Register,
    finish: Register,
    span: Span,
}

struct Assembler {
    transitions: Vec<Transition>,
    marking: Vec<u32>,
    /// The places from here on are states, or belong to a bank.
    first_state: usize,
    sites: Vec<Site>,
    /// Of what is being added.
    span: Span,
    place_spans: Vec<Span>,
    transition_spans: Vec<Span>,
}

impl Assembler {
    fn new(code: &mut Code, blocks: Vec<(usize, Block)>, top: RoutineId, stops: &Stops) -> Self {
        let (mut states, starts) = schedule::schedule(code, blocks, top, stops);
        states::merge_control_steps(&mut states);
        let (is_reached, (transitions, sites, span, transition_spans)) = (states::reached(&states), Default::default());
        let (marking, place_spans, first_state) = (code.marking.clone(), code.spans.clone(), code.marking.len());
        let mut net = Self { transitions, marking, first_state, sites, span, place_spans, transition_spans };
        net.marking.extend((0..states.len()).map(|state| u32::from(state > 0)));
        net.place_spans.extend(states.iter().map(|state| state.rules.first().map_or(state.span, |rule| rule.1)));
        for (number, state) in states.iter().enumerate().filter(|&(state, _)| is_reached[state]) {
            for (rule, span) in &state.rules {
                net.span = *span;
                net.transition(&[net.control(number)], &rule.inputs, &rule.outputs);
            }
            net.span = state.span;
            state.exits.iter().for_each(|exit| net.exit(number, exit));
            if let Some((routine, end)) = state.subnet.zip(state.after_access) {
                net.sites.push(Site {
                    routine,
                    start: net.control(number),
                    finish: net.control(end),
                    span: state.span,
                });
            }
        }
        let used = code.banks.iter().map(|bank| (bank, starts[bank.routine.0])).filter(|&(_, start)| is_reached[start]);
        let turns: Vec<_> = used.map(|(bank, start)| (bank, net.bank(bank, start, &states[start]))).collect();
        turns.into_iter().for_each(|(bank, writing)| net.turn(bank, writing));
        net
    }

    fn control(&self, state: usize) -> Register {
        (self.first_state + state) as Register
    }

    fn state(&mut self) -> usize {
        self.place(1) as usize - self.first_state
    }

    fn place(&mut self, tokens: u32) -> Register {
        self.marking.push(tokens);
        self.place_spans.push(self.span);
        self.marking.len() as Register - 1
    }

    fn transition(&mut self, inhibitors: &[Register], inputs: &[(Register, u64)], outputs: &[(Register, u64)]) {
        let arcs = |weights: &[(Register, u64)]| {
            let mut arcs = Vec::with_capacity(weights.len());
            arcs.extend(weights.iter().filter(|arc| arc.1 > 0).map(|&(place, weight)| Arc { place, weight }));
            arcs
        };
        self.transition_spans.push(self.span);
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
        self.span = state.span;
        let (end, writing) = (self.control(state.after_access.expect("a bank has an end")), self.place(0));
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
        self.span = self.place_spans[writing as usize];
        let Some([reading, exchanging]) = bank.signals else { return };
        self.transition(&[], &[(exchanging, 1), (reading, 1)], &[(writing, 1)]);
        for lane in &bank.lanes {
            self.transition(&[], &[(lane.outgoing, 1)], &[(lane.incoming, 1), (lane.copy, 1)]);
        }
        self.transition(&[], &[(reading, 1)], &[(writing, 1)]);
    }

    /// Other machines fail on a net of one transition.
    fn pad(&mut self) {
        while self.transitions.len() < 2 {
            let never = self.place(0);
            self.transition(&[], &[(never, 1)], &[]);
        }
    }

    /// Numbers the places that are in use, `ports` first. Also gives the new number for each old one.
    fn compact(mut self, ports: &[Register]) -> (Assembled, Vec<u32>) {
        let (mut numbers, mut olds) = (vec![u32::MAX; self.marking.len()], Vec::new());
        let mut renumber = |place: &mut u32| {
            let number = &mut numbers[*place as usize];
            if *number == u32::MAX {
                *number = olds.len() as u32;
                olds.push(*place as usize);
            }
            *place = *number;
        };
        ports.iter().for_each(|&port| renumber(&mut { port }));
        for Transition { inputs, inhibitors, outputs } in &mut self.transitions {
            inhibitors
                .iter_mut()
                .chain(inputs.iter_mut().chain(outputs).map(|arc| &mut arc.place))
                .for_each(&mut renumber);
        }
        let assembled = Assembled {
            net: Net {
                marking: olds.iter().map(|&old| self.marking[old].into()).collect(),
                transitions: self.transitions,
            },
            registers: olds.iter().map(|&old| (old < self.first_state).then_some(old as Register)).collect(),
            place_spans: olds.iter().map(|&old| self.place_spans[old]).collect(),
            transition_spans: self.transition_spans,
        };
        (assembled, numbers)
    }

    /// Drops the transitions that read a place which never has a token. The `ports` may get theirs from outside.
    fn drop_dead_transitions(&mut self, ports: impl Iterator<Item = Register>) {
        /// Each round follows the empty places one transition further, and takes time linear in the net.
        const ROUNDS: usize = 8;
        let mut is_marked: Vec<_> = self.marking.iter().map(|&tokens| tokens > 0).collect();
        ports.for_each(|port| is_marked[port as usize] = true);
        for _ in 0..ROUNDS {
            let mut is_filled = is_marked.clone();
            for Transition { inputs, outputs, .. } in &self.transitions {
                let fills = |output: &&Arc| inputs.iter().all(|input| input.place != output.place);
                outputs.iter().filter(fills).for_each(|arc| is_filled[arc.place as usize] = true);
            }
            let is_live = |transition: &Transition| transition.inputs.iter().all(|arc| is_filled[arc.place as usize]);
            let (before, mut lives) = (self.transitions.len(), self.transitions.iter().map(is_live));
            self.transition_spans.retain(|_| lives.next() == Some(true));
            self.transitions.retain(is_live);
            if self.transitions.len() == before {
                break;
            }
        }
    }
}
