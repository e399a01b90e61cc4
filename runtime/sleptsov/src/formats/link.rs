//! Replaces substituted transitions by their subnets and the nets that pass data in and out.
//!
//! Control places are inverted here: they rest at one token, and control is where one is empty.

use super::{Condition, Model, ReadError, Role, Substitution};
use crate::{Arc, Transition};

/// The most places, transitions or arcs that passing one mapped place adds.
pub const GLUE_PER_MAPPING: usize = 20;

/// Checks what a substitution says about a subnet with this many places.
pub fn check(substitution: &Substitution, places: usize) -> Result<(), ReadError> {
    let Substitution { file, mappings, offset, .. } = substitution;
    if let Some(mapping) = mappings.iter().find(|mapping| !(1..=places as u64).contains(&mapping.subnet_place)) {
        let (file, number) = (super::quoted(file), mapping.subnet_place);
        return Err(ReadError::at(
            mapping.offset,
            format!("{file} has no place {number}: they count from 1 to {places}"),
        ));
    }
    for (role, name) in [(Role::Start, "start"), (Role::Finish, "finish")] {
        let count = mappings.iter().filter(|mapping| mapping.role == role).count();
        if count != 1 {
            return Err(ReadError::at(*offset, format!("a substitution maps one {name} place, and this maps {count}")));
        }
    }
    Ok(())
}

/// `subnets` has a flat net for each of the model's substitutions, which have passed [`check`].
pub fn link<'s>(mut model: Model, subnets: impl Iterator<Item = &'s Model>) -> Model {
    if model.substitutions.is_empty() {
        return model;
    }
    let substituted: rustc_hash::FxHashSet<_> = model.substitutions.iter().map(|one| one.transition).collect();
    model.conditions.retain(|condition| !substituted.contains(&condition.transition));
    for (substitution, subnet) in std::mem::take(&mut model.substitutions).iter().zip(subnets) {
        Linker(&mut model).substitute(substitution, subnet);
    }
    model.name_the_rest();
    model
}

struct Linker<'m>(&'m mut Model);

impl Linker<'_> {
    fn place(&mut self, tokens: u64) -> u32 {
        self.0.net.marking.push(tokens);
        self.0.net.marking.len() as u32 - 1
    }

    fn transition(&mut self, inputs: &[u32], inhibitors: &[u32], outputs: &[u32]) {
        let arcs = |places: &[u32]| places.iter().map(|&place| Arc { place, weight: 1 }).collect();
        let mut transition = Transition { inputs: arcs(inputs), inhibitors: inhibitors.into(), outputs: arcs(outputs) };
        transition.merge_parallel_arcs().expect("weights of 1 add up to little");
        self.0.net.transitions.push(transition);
    }

    /// Moves control from all of `from` to all of `to`, once the places `emptied` are empty.
    fn pass_control(&mut self, from: &[u32], emptied: &[u32], to: &[u32]) {
        self.transition(to, &[from, emptied].concat(), from);
    }

    /// Adds `source` to `target` and restores it. Gives its start and its finish.
    fn copy(&mut self, source: u32, target: u32) -> (u32, u32) {
        let [spare, start, inner, finish] = [0, 1, 1, 1].map(|tokens| self.place(tokens));
        self.transition(&[source], &[start], &[target, spare]);
        self.transition(&[spare], &[inner], &[source]);
        self.pass_control(&[start], &[source], &[inner]);
        self.pass_control(&[inner], &[spare], &[finish]);
        (start, finish)
    }

    /// Empties `target`, and then moves `source` into it.
    fn clean_move(&mut self, source: u32, target: u32, start: u32, finish: u32) {
        let inner = self.place(1);
        self.transition(&[source], &[inner], &[target]);
        self.transition(&[target], &[start], &[]);
        self.pass_control(&[start], &[target], &[inner]);
        self.pass_control(&[inner], &[source], &[finish]);
    }

    /// Adds the subnet with its first transition as `replaced`, and gives the number of its first place.
    fn embed(&mut self, subnet: &Model, replaced: u32) -> u32 {
        let Model { net, priorities, conditions, .. } = &mut *self.0;
        let (first_place, first_fresh) = (net.marking.len() as u32, net.transitions.len() as u32);
        net.marking.extend(&subnet.net.marking);
        let mut transitions = subnet.net.transitions.iter().cloned().map(|mut transition| {
            transition.places_mut().for_each(|place| *place += first_place);
            transition
        });
        net.transitions[replaced as usize] = transitions.next().expect("a subnet has a transition");
        net.transitions.extend(transitions);
        let number = |index: u32| if index == 0 { replaced } else { first_fresh + index - 1 };
        let pairs = subnet.priority_pairs().into_iter().map(|(upper, lower)| (number(upper), number(lower)));
        priorities.get_or_insert_default().extend(pairs);
        let moved =
            |one: &Condition| Condition { transition: number(one.transition), place: first_place + one.place, ..*one };
        conditions.extend(subnet.conditions.iter().map(moved));
        first_place
    }

    fn substitute(&mut self, substitution: &Substitution, subnet: &Model) {
        let first_place = self.embed(subnet, substitution.transition);
        // Pairs of a place here and one in the subnet.
        let mapped = |role| -> Vec<_> {
            let mappings = substitution.mappings.iter().filter(|mapping| mapping.role == role);
            mappings.map(|mapping| (mapping.place, first_place + mapping.subnet_place as u32 - 1)).collect()
        };
        let ((start, inner_start), (finish, inner_finish)) = (mapped(Role::Start)[0], mapped(Role::Finish)[0]);
        let copies = mapped(Role::Input).into_iter().map(|(source, target)| self.copy(source, target));
        let (starts, finishes): (Vec<_>, Vec<_>) = copies.unzip();
        if starts.is_empty() {
            self.pass_control(&[start], &[], &[inner_start]);
        } else {
            self.pass_control(&[start], &[], &starts);
            self.pass_control(&finishes, &[], &[inner_start]);
        }
        let (outputs, mut control) = (mapped(Role::Output), inner_finish);
        for (&(target, source), left) in outputs.iter().zip((0..outputs.len()).rev()) {
            let done = if left == 0 { finish } else { self.place(1) };
            self.clean_move(source, target, std::mem::replace(&mut control, done), done);
        }
        if outputs.is_empty() {
            self.pass_control(&[inner_finish], &[], &[finish]);
        }
    }
}
