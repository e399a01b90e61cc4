//! A net with a subnet for each function, as HSN has them.
//!
//! A subnet shares no place with its caller. So the arguments are copied in and the results moved out, and the pinned
//! registers that both use go in and out again: arrays, output and faults. The calls within a recursion stay in one subnet.

use std::collections::BTreeSet;

use aptc_sleptsov::formats::{self, Mapping, Model, Substitution, lsn};
use aptc_sleptsov::interface::Interface;
use rustc_hash::FxHashMap;

use super::names::Unique;
use super::schedule::{HALTED, Stops};
use super::{Assembled, Assembler, Site};
use crate::backend::sleptsov::code::*;
use crate::source::Sources;

/// What a caller knows of a subnet.
struct Subnet {
    file: String,
    /// Registers, each with its place in the subnet.
    inputs: Vec<(Register, u32)>,
    outputs: Vec<(Register, u32)>,
    start: u32,
    finish: u32,
}

/// The code that one net holds.
#[derive(Default)]
struct Part {
    labels: BTreeSet<usize>,
    routines: BTreeSet<usize>,
    stacks: BTreeSet<usize>,
    /// The routines that it calls as subnets.
    callees: BTreeSet<usize>,
}

struct Splitter<'a> {
    code: Code,
    sources: &'a Sources,
    stem: &'a str,
    /// The registers that tell that a program has ended or cannot go on, and of those the one for a full buffer.
    signs: Vec<Register>,
    resume: Option<Register>,
    subnets: FxHashMap<usize, Subnet>,
    stops: Stops,
    files: Vec<(String, Model)>,
    file_names: Unique,
}

/// Gives the net, and the files of its subnets, whose names start with `stem`.
pub fn assemble(code: Code, mut interface: Interface, sources: &Sources, stem: &str) -> (Model, Vec<(String, Model)>) {
    let resume = interface.output.buffer.as_ref().map(|buffer| buffer.resume);
    let signs =
        [interface.finished].into_iter().chain(interface.faults.as_ref().map(|faults| faults.site)).chain(resume);
    let (subnets, stops, files, file_names) = Default::default();
    let mut splitter =
        Splitter { code, sources, stem, signs: signs.collect(), resume, subnets, stops, files, file_names };
    let (mut net, _) = splitter.draft(0);
    let ports = super::places_of(&mut interface);
    net.drop_dead_transitions(ports.iter().copied().chain(splitter.mapped(&net.sites)));
    let (model, numbers) = splitter.finish(net, ports);
    interface.each_place(|place| *place = numbers[*place as usize]);
    (Model { interface: Some(interface), ..model }, splitter.files)
}

impl Splitter<'_> {
    fn part(&self, top: usize) -> Part {
        let mut part = Part { routines: [top].into(), ..Part::default() };
        let mut open = Vec::from_iter(self.code.routines[top].entry);
        while let Some(Label(label)) = open.pop() {
            if !part.labels.insert(label) {
                continue;
            }
            open.extend(self.code.blocks[label].cases().iter().map(|case| case.target));
            for op in &self.code.blocks[label].ops {
                let &Op::Call(Call { routine: RoutineId(routine), stack, .. }) = op else { continue };
                if self.code.routines[routine].function.is_some() && stack.is_none() {
                    part.callees.insert(routine);
                } else {
                    part.routines.insert(routine);
                    part.stacks.extend(stack.map(|BankId(bank)| bank));
                    open.extend(self.code.routines[routine].entry);
                }
            }
        }
        part
    }

    /// Also makes the subnets that it calls.
    fn draft(&mut self, top: usize) -> (Assembler, Part) {
        let part = self.part(top);
        part.callees.iter().for_each(|&callee| self.add_subnet(callee));
        let block = |&label: &usize| {
            let mut block = self.code.blocks[label].clone();
            // Nothing outside can reach the buffer of a subnet to empty it.
            if let ([Case { at_least, .. }], Some(resume)) = (block.cases(), self.resume)
                && top > 0
                && *at_least == [(resume, 1)]
            {
                block.end = End::Halt(resume, 1);
            }
            (label, block)
        };
        let blocks = part.labels.iter().map(block).collect();
        (Assembler::new(&mut self.code, blocks, RoutineId(top), &self.stops), part)
    }

    /// The registers that go into or come out of the subnets of these calls.
    fn mapped(&self, sites: &[Site]) -> Vec<Register> {
        let callees: BTreeSet<_> = sites.iter().map(|site| site.routine.0).collect();
        let mappings = callees.iter().flat_map(|callee| [&self.subnets[callee].inputs, &self.subnets[callee].outputs]);
        mappings.flatten().map(|&(register, _)| register).collect()
    }

    fn add_subnet(&mut self, routine: usize) {
        if self.subnets.contains_key(&routine) {
            return;
        }
        let (mut net, part) = self.draft(routine);
        let mut is_shared: Vec<_> = self.code.roles.iter().map(|&role| role == Role::Pinned).collect();
        for (number, bank) in self.code.banks.iter().enumerate() {
            if part.stacks.contains(&number) || bank.owner.is_some_and(|owner| part.routines.contains(&owner.0)) {
                bank.registers.clone().chain([bank.top]).for_each(|register| is_shared[register as usize] = false);
            }
        }
        let is_shared = |register: &Register| is_shared.get(*register as usize) == Some(&true);
        let (Routine { takes, gives, function, .. }, mapped) =
            (self.code.routines[routine].clone(), self.mapped(&net.sites));
        let outer = (0..net.first_state as Register).filter(is_shared);
        net.drop_dead_transitions(outer.chain(takes.iter().chain(&mapped).copied()));
        let joined = net.transitions.iter().flat_map(|one| one.inputs.iter().chain(&one.outputs)).map(|arc| arc.place);
        let shared: BTreeSet<_> = joined.chain(mapped).filter(is_shared).collect();

        let [start, finish] = [0, HALTED].map(|state| net.control(state));
        shared.iter().for_each(|&register| net.marking[register as usize] = 0);
        net.marking[start as usize] = 1;
        let ports = takes.iter().chain(&shared).chain(&gives).copied().chain([start, finish]).collect();
        let (model, numbers) = self.finish(net, ports);
        let placed = |own: Vec<Register>| own.iter().chain(&shared).map(|&it| (it, numbers[it as usize])).collect();
        let name = self.file_names.of(lsn::as_word(&format!("{}.{}", self.stem, function.unwrap_or_default())));
        let (file, [start, finish]) =
            (format!("{name}.{}", lsn::extension(&model)), [start, finish].map(|it| numbers[it as usize]));
        self.stops.insert(routine, self.signs.iter().copied().filter(|sign| shared.contains(sign)).collect());
        self.subnets.insert(
            routine,
            Subnet { file: file.clone(), inputs: placed(takes), outputs: placed(gives), start, finish },
        );
        self.files.push((file, model));
    }

    /// Adds a transition for each call. Also gives the place of each register.
    fn finish(&self, mut net: Assembler, mut ports: Vec<Register>) -> (Model, Vec<u32>) {
        net.pad();
        let (own, sites) = (net.transitions.len() as u32, std::mem::take(&mut net.sites));
        for &Site { start, finish, span, .. } in &sites {
            net.span = span;
            net.transition(&[start], &[(finish, 1)], &[(start, 1)]);
        }
        ports.extend(self.mapped(&sites));
        let (assembled, numbers): (Assembled, _) = net.compact(&ports);
        let substitution = |(site, transition): (&Site, _)| {
            let Subnet { file, inputs, outputs, start, finish } = &self.subnets[&site.routine.0];
            let (start, finish) = (vec![(site.start, *start)], vec![(site.finish, *finish)]);
            let mut mappings = Vec::new();
            for (role, pairs) in [
                (formats::Role::Input, inputs),
                (formats::Role::Output, outputs),
                (formats::Role::Start, &start),
                (formats::Role::Finish, &finish),
            ] {
                mappings.extend(pairs.iter().map(|&(register, place)| Mapping {
                    role,
                    place: numbers[register as usize],
                    subnet_place: u64::from(place) + 1,
                    offset: 0,
                }));
            }
            Substitution { transition, file: file.clone(), mappings, offset: 0 }
        };
        let substitutions = sites.iter().zip(own..).map(substitution).collect();
        let priorities = Some((1..own).map(|lower| (lower - 1, lower)).collect());
        (Model { substitutions, priorities, ..assembled.into_model(&self.code, self.sources) }, numbers)
    }
}
