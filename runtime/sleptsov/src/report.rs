//! What a run has come to, as text and as JSON.

use std::fmt::Display;

use num_bigint::BigInt;
use serde_json::{Map, Value};

use super::formats::printable;
use super::interface::{Console, Halt};
use super::snapshot::{HALTED, INTERRUPTED, PENDING, STOPPED};
use super::{Assignments, Fault, Marking, Stop, Subject};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// With the exit status of a compiled program, or 0.
    Halted(i32),
    Limit,
    Interrupted,
    Endless,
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
    /// `pending` is that of the run from which this one goes on.
    pub fn new(subject: &'s Subject, pending: Option<Vec<u64>>) -> Self {
        let console = subject.interface().map(|interface| interface.console().with_pending(pending));
        Self { subject, console, output: Vec::new() }
    }

    /// The outcome is `None` if the run has been interrupted.
    pub fn on_stop(&mut self, outcome: Result<Option<Stop>, Fault>, marking: &[u64]) -> Next {
        Next::End(match (outcome, &mut self.console) {
            (Err(fault), _) => End::Fault(self.subject.describe(&fault)),
            (Ok(None), _) => End::Interrupted,
            (Ok(Some(Stop::Limit)), _) => End::Limit,
            (Ok(Some(Stop::Endless)), console) => {
                console.iter_mut().for_each(|console| drop(console.read_output(marking, &mut self.output)));
                End::Endless
            }
            (Ok(Some(Stop::Halted)), None) => End::Halted(0),
            (Ok(Some(Stop::Halted)), Some(console)) => match console.on_halt(marking, &mut self.output) {
                Halt::Resume(assignments) => return Next::Set(assignments),
                Halt::Exit(status) => End::Halted(status),
                Halt::Fault(fault) => End::Fault(fault.describe()),
            },
        })
    }

    pub fn report<'m>(self, end: End, steps: Option<BigInt>, marking: Marking<'m>) -> Report<'m>
    where
        's: 'm,
    {
        let (subject, pending) = (self.subject, self.console.and_then(Console::into_pending));
        Report {
            subject,
            is_endless: end == End::Endless,
            end,
            steps,
            marking,
            pending,
            output: self.output,
            seconds: None,
            leaps: None,
        }
    }
}

pub struct Report<'m> {
    subject: &'m Subject,
    pub end: End,
    /// Not every VM tells them.
    pub steps: Option<BigInt>,
    marking: Marking<'m>,
    pending: Option<Vec<u64>>,
    pub output: Vec<u8>,
    pub seconds: Option<f64>,
    /// How often the accelerator has taken the rounds of a loop at once.
    pub leaps: Option<u64>,
    /// It is proven never to halt, although a limit may have stopped it.
    pub is_endless: bool,
}

impl Report<'_> {
    /// The marked ones among `places`, by name.
    fn marked(&self, places: std::ops::Range<usize>) -> impl Iterator<Item = (std::borrow::Cow<'_, str>, BigInt)> {
        let marked = places.filter(|&place| self.marking.clipped[place] > 0).map(|place| place as u32);
        marked.map(|place| (self.subject.places().of(place), self.marking.tokens(place)))
    }

    fn own_places(&self) -> usize {
        self.subject.ordered.model.own_places
    }

    fn values(&self) -> Option<Map<String, Value>> {
        let has_halted = matches!(self.end, End::Halted(_));
        self.subject.interface().map(|it| if has_halted { it.values(self.marking.clipped) } else { Map::new() })
    }

    /// How the run has ended, on one line.
    pub fn summary(&self) -> String {
        let steps = |before: &str| match &self.steps {
            Some(steps) => format!("{before} {steps} {}", if *steps == BigInt::ONE { "step" } else { "steps" }),
            None => before.split(' ').next().unwrap_or_default().to_owned(),
        };
        match &self.end {
            End::Halted(0) => steps(HALTED),
            End::Halted(status) => format!("{} with status {status}", steps(HALTED)),
            End::Limit => steps(STOPPED),
            End::Interrupted => steps(INTERRUPTED),
            End::Endless => steps("never halts, as proven after"),
            End::Fault(message) => format!("error: {}", printable(&message.replace("\n ", ""))),
        }
    }

    /// `NAME=V` for each result of a compiled net, or else for each marked place. After an interruption, all that a
    /// later run needs to go on.
    pub fn results(&self) -> String {
        fn line(pairs: impl Iterator<Item = (impl AsRef<str>, impl Display)>) -> String {
            pairs.map(|(name, value)| format!("{}={value}", printable(name.as_ref()))).collect::<Vec<_>>().join(" ")
        }
        match (self.values(), &self.end) {
            (_, End::Fault(_)) => String::new(),
            (_, End::Interrupted) => {
                let words =
                    |words: &Vec<u64>| words.iter().fold(format!("\n{PENDING}"), |line, word| format!("{line} {word}"));
                line(self.marked(0..self.marking.clipped.len())) + &self.pending.as_ref().map(words).unwrap_or_default()
            }
            (Some(values), _) => line(values.iter()),
            (None, _) => line(self.marked(0..self.own_places())),
        }
    }

    /// It is put together here, since serde_json has no integers beyond 128 bits.
    pub fn to_json(&self) -> String {
        fn object(members: impl IntoIterator<Item = (impl AsRef<str>, impl Display)>) -> String {
            let members = members.into_iter().map(|(key, value)| format!("{}:{value}", Value::from(key.as_ref())));
            format!("{{{}}}", members.collect::<Vec<_>>().join(","))
        }
        let (has_halted, places) = (matches!(self.end, End::Halted(_)), self.marking.clipped.len());
        let mut members = Vec::from_iter(self.steps.as_ref().map(|steps| ("steps", steps.to_string())));
        let mut add = |key, value: Option<Value>| members.extend(value.map(|value| (key, value.to_string())));
        add("halted", Some(has_halted.into()));
        add("endless", self.is_endless.then(|| true.into()));
        add("interrupted", (self.end == End::Interrupted).then(|| true.into()));
        add("seconds", self.seconds.map(Value::from));
        add("leaps", self.leaps.map(Value::from));
        if let Some(values) = self.values() {
            add("values", Some(values.into()));
            add("output", Some(String::from_utf8_lossy(&self.output).into()));
            add("status", if let End::Halted(status) = self.end { Some(status.into()) } else { None });
            add("pending", self.pending.clone().map(Value::from));
        }
        if let End::Fault(message) = &self.end {
            add("error", Some(message.as_str().into()));
        } else {
            members.push(("marking", object(self.marked(0..self.own_places()))));
            let has_inner = !has_halted && self.own_places() < places;
            members.extend(has_inner.then(|| ("inner", object(self.marked(self.own_places()..places)))));
        }
        object(members)
    }
}
