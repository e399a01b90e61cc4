//! A net as a file describes it.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::{Condition, priority};
use crate::Net;
use crate::interface::Interface;

/// What a file calls its places or its transitions.
#[derive(Clone, Debug, PartialEq)]
pub enum Names {
    CountedFrom(u32),
    /// Known by their numbers, but shown with the names that a compiled net's interface has for them.
    Labelled(u32, Vec<String>),
    Given(Vec<String>),
}

impl Names {
    pub fn of(&self, index: u32) -> Cow<'_, str> {
        match self {
            Self::CountedFrom(first) | Self::Labelled(first, _) => (first + index).to_string().into(),
            Self::Given(names) => names[index as usize].as_str().into(),
        }
    }

    pub fn given(&self) -> Option<&[String]> {
        match self {
            Self::CountedFrom(_) => None,
            Self::Labelled(_, names) | Self::Given(names) => Some(names),
        }
    }

    /// Its name, or else its number.
    pub fn label(&self, index: u32) -> Cow<'_, str> {
        self.given().map_or_else(|| self.of(index), |names| names[index as usize].as_str().into())
    }

    /// Its name, or `letter` and its number from 0, as Tina has it.
    pub(super) fn lettered(&self, letter: char, index: u32) -> Cow<'_, str> {
        if self.given().is_some() { self.label(index) } else { format!("{letter}{index}").into() }
    }

    pub(super) fn permuted(&self, origins: &[u32]) -> Self {
        let permuted = |names: &[String]| origins.iter().map(|&origin| names[origin as usize].clone()).collect();
        self.given().map_or_else(|| self.clone(), |names| Self::Given(permuted(names)))
    }

    fn extend_to(&mut self, count: usize, letter: char) {
        let (Self::Labelled(_, names) | Self::Given(names)) = self else { return };
        let taken: FxHashSet<_> = names.iter().cloned().collect();
        let fresh = (names.len()..).map(|number| format!("{letter}{number}")).filter(|name| !taken.contains(name));
        names.extend(fresh.take(count - names.len()));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
    Start,
    Finish,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mapping {
    pub role: Role,
    pub place: u32,
    /// From 1, and not yet held against the subnet.
    pub subnet_place: u64,
    pub offset: usize,
}

/// A transition that stands for a net in another file.
#[derive(Clone, Debug, PartialEq)]
pub struct Substitution {
    pub transition: u32,
    pub file: String,
    pub mappings: Vec<Mapping>,
    pub offset: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// With the transitions in the order of the file.
    pub net: Net,
    /// Pairs in which the first is above the second. `None` if each transition is above the next.
    pub priorities: Option<Vec<(u32, u32)>>,
    pub places: Names,
    pub transitions: Names,
    /// The places that the file itself declares. Those of its subnets and its conditions come after them.
    pub own_places: usize,
    pub substitutions: Vec<Substitution>,
    pub conditions: Vec<Condition>,
    /// Of a net that aptc has compiled.
    pub interface: Option<Interface>,
    /// What else follows the marking in MCC.
    pub trailer: Vec<u8>,
}

/// A model whose net is ready to run.
pub struct Ordered {
    /// Its net has the transitions in the order in which they are tried.
    pub model: Model,
    /// For each of those, its index in the file.
    pub origins: Vec<u32>,
}

impl Model {
    /// A net whose order of transitions is binding.
    pub fn of(net: Net) -> Self {
        Self::counted(net, None, 0)
    }

    pub(super) fn counted(net: Net, priorities: Option<Vec<(u32, u32)>>, first: u32) -> Self {
        let (places, transitions) = (Names::CountedFrom(first), Names::CountedFrom(first));
        let (own_places, substitutions, trailer) = (net.marking.len(), Vec::new(), Vec::new());
        Self {
            net,
            priorities,
            places,
            transitions,
            own_places,
            substitutions,
            conditions: Vec::new(),
            interface: None,
            trailer,
        }
    }

    /// Gives names to the places and transitions that have been added, if the others have names.
    pub(super) fn name_the_rest(&mut self) {
        self.places.extend_to(self.net.marking.len(), 'p');
        self.transitions.extend_to(self.net.transitions.len(), 't');
    }

    /// In ascending order, and each once.
    pub(super) fn priority_pairs(&self) -> Vec<(u32, u32)> {
        let chain = || (1..self.net.transitions.len() as u32).map(|lower| (lower - 1, lower)).collect();
        let mut pairs = self.priorities.clone().unwrap_or_else(chain);
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// Fails if the priorities form a cycle.
    pub fn ordered(mut self) -> Result<Ordered, String> {
        self = self.without_conditions();
        let pairs = self.priorities.as_deref().unwrap_or_default();
        let origins = priority::order(self.net.transitions.len(), pairs).map_err(|cycle| {
            const SHOWN: usize = 20;
            let name = |&index: &u32| super::printable(&self.transitions.of(index));
            let mut names: Vec<_> = cycle.iter().take(SHOWN).map(name).collect();
            names.extend((cycle.len() > SHOWN).then(|| format!("({} more)", cycle.len() - SHOWN)));
            format!("the priorities of the transitions form a cycle: {} > {}", names.join(" > "), names[0])
        })?;
        let mut declared = std::mem::take(&mut self.net.transitions);
        self.net.transitions = origins.iter().map(|&origin| std::mem::take(&mut declared[origin as usize])).collect();
        Ok(Ordered { model: self, origins })
    }

    /// For the formats that have one entry from a place to a transition.
    pub(super) fn refuse_inhibiting_inputs(&self, format: &str) -> std::io::Result<()> {
        for (transition, index) in self.net.transitions.iter().zip(0..) {
            let inhibitors: FxHashSet<_> = transition.inhibitors.iter().collect();
            if let Some(arc) = transition.inputs.iter().find(|arc| inhibitors.contains(&arc.place)) {
                let (place, transition) = (self.places.of(arc.place), self.transitions.of(index));
                return Err(std::io::Error::other(format!(
                    "place {place} is both an input and an inhibitor of transition {transition}, which {format} cannot say"
                )));
            }
        }
        Ok(())
    }
}

impl Ordered {
    /// What the file calls a transition of the ordered net.
    pub fn transition_name(&self, transition: u32) -> Cow<'_, str> {
        self.model.transitions.label(self.origins[transition as usize])
    }
}
