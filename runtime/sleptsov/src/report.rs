//! What a run has come to, as text and as JSON.

use std::fmt::Write as _;

use serde::ser::SerializeMap as _;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::formats::printable;
use super::interface::{Console, Halt};
use super::{Assignments, Overflow, Stop, Subject};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// With the exit status of a compiled program, or 0.
    Halted(i32),
    Limit,
    Fault(String),
}

/// Follows one run from stop to stop, since a compiled net also halts to have its output read.
pub struct Follower<'s> {
    subject: &'s Subject,
    console: Option<Console<'s>>,
    /// What a compiled net has printed.
    pub output: Vec<u8>,
}

pub enum Next {
    /// The run goes on after these.
    Set(Assignments),
    End(End),
}

impl<'s> Follower<'s> {
    pub fn new(subject: &'s Subject) -> Self {
        Self { subject, console: subject.interface.as_ref().map(|interface| interface.console()), output: Vec::new() }
    }

    pub fn on_stop(&mut self, outcome: Result<Stop, Overflow>, marking: &[u64]) -> Next {
        Next::End(match (outcome, &mut self.console) {
            (Err(overflow), _) => End::Fault(self.subject.describe(overflow)),
            (Ok(Stop::Limit), _) => End::Limit,
            (Ok(Stop::Halted), None) => End::Halted(0),
            (Ok(Stop::Halted), Some(console)) => match console.on_halt(marking, &mut self.output) {
                Halt::Resume(assignments) => return Next::Set(assignments),
                Halt::Exit(status) => End::Halted(status),
                Halt::Fault(fault) => End::Fault(fault.describe()),
            },
        })
    }

    pub fn report<'m>(self, end: End, steps: u64, marking: &'m [u64]) -> Report<'m>
    where
        's: 'm,
    {
        Report { subject: self.subject, end, steps, marking, output: self.output, seconds: None }
    }
}

pub struct Report<'m> {
    subject: &'m Subject,
    pub end: End,
    pub steps: u64,
    marking: &'m [u64],
    pub output: Vec<u8>,
    pub seconds: Option<f64>,
}

impl Report<'_> {
    /// Those of the file itself, and not of its subnets.
    fn marked_places(&self) -> impl Iterator<Item = (std::borrow::Cow<'_, str>, u64)> {
        let own = self.marking[..self.subject.ordered.model.own_places].iter().zip(0..);
        own.filter(|&(&tokens, _)| tokens > 0).map(|(&tokens, place)| (self.subject.places().of(place), tokens))
    }

    fn values(&self) -> Option<Map<String, Value>> {
        let has_halted = matches!(self.end, End::Halted(_));
        self.subject.interface.as_ref().map(|it| if has_halted { it.values(self.marking) } else { Map::new() })
    }

    /// How the run has ended, on one line.
    pub fn summary(&self) -> String {
        let steps = format!("{} {}", self.steps, if self.steps == 1 { "step" } else { "steps" });
        match &self.end {
            End::Halted(0) => format!("halted after {steps}"),
            End::Halted(status) => format!("halted after {steps} with status {status}"),
            End::Limit => format!("stopped at the limit of {steps}"),
            End::Fault(message) => format!("error: {}", printable(&message.replace("\n ", ""))),
        }
    }

    /// `NAME=V` for each result of a compiled net, or else for each marked place.
    pub fn results(&self) -> String {
        let mut line = String::new();
        let mut add = |name: &str, value: &dyn std::fmt::Display| {
            let _ = write!(line, "{}{}={value}", if line.is_empty() { "" } else { " " }, printable(name));
        };
        match (self.values(), &self.end) {
            (_, End::Fault(_)) => {}
            (Some(values), _) => values.iter().for_each(|(name, value)| add(name, value)),
            (None, _) => self.marked_places().for_each(|(name, tokens)| add(&name, &tokens)),
        }
        line
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("its keys are strings")
    }
}

struct Marking<'r>(&'r Report<'r>);

impl Serialize for Marking<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.marked_places())
    }
}

impl Serialize for Report<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("steps", &self.steps)?;
        object.serialize_entry("halted", &matches!(self.end, End::Halted(_)))?;
        self.seconds.iter().try_for_each(|seconds| object.serialize_entry("seconds", seconds))?;
        if let Some(values) = self.values() {
            object.serialize_entry("values", &values)?;
            object.serialize_entry("output", &String::from_utf8_lossy(&self.output))?;
            if let End::Halted(status) = self.end {
                object.serialize_entry("status", &status)?;
            }
        }
        match &self.end {
            End::Fault(message) => object.serialize_entry("error", message)?,
            _ => object.serialize_entry("marking", &Marking(self))?,
        }
        object.end()
    }
}
