//! What the places of a compiled net mean: its inputs, results, output and faults.
//!
//! This is the trailer of an MCC file, which other machines do not read. docs/sleptsov-compiler.md describes it.

mod console;
pub mod digits;
mod trailer;

use std::collections::HashMap;

pub use console::{Console, Halt, Shortage};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use self::trailer::MARK;
use self::trailer::by_name;
use aptc_base::element::Element;
use aptc_base::fault::Check;
use aptc_base::format::Format;
use aptc_base::number::parse_cell;
use aptc_base::scalar::{normalise, to_integer};

/// The input that stands for the arguments of a `main`.
pub const ARGUMENTS: &str = "args";
/// The tokens in [`Interface::finished`] after the program's last statement, and after a call of `exit`.
pub const RETURNED: u64 = 1;
pub const EXITED: u64 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    pub inputs: Vec<Port>,
    pub results: Vec<Port>,
    pub arguments: Option<Arguments>,
    /// Gets tokens when the program ends without a fault.
    pub finished: u32,
    /// The exit status as an `Int`, or no places if it is always 0.
    pub status: Vec<u32>,
    pub output: Output,
    pub faults: Option<Faults>,
    /// Only in a file. A model has them among its own.
    #[serde(default, skip_serializing_if = "NodeNames::is_empty")]
    pub names: NodeNames,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeNames {
    pub places: Vec<String>,
    pub transitions: Vec<String>,
}

impl NodeNames {
    fn is_empty(&self) -> bool {
        self.places.is_empty()
    }
}

/// A scalar or an array with a name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Port {
    pub name: String,
    #[serde(with = "by_name")]
    pub element: Element,
    pub shape: Vec<usize>,
    /// The [`digits`] of each cell, in row-major order.
    pub places: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arguments {
    pub count: u32,
    pub parsed: Vec<Parsed>,
}

/// The first arguments as numbers of one type. Each has its digits, then a place that is marked if it is such a number.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parsed {
    #[serde(with = "by_name")]
    pub element: Element,
    pub places: Vec<u32>,
}

/// A `print` writes its number among `formats`, from 1, and then its items. A 0 in the place of that number is skipped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub formats: Vec<Vec<Item>>,
    /// The items that are not shown in the usual way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub descriptions: Vec<Description>,
    /// What the values of a `String` stand for.
    pub strings: Vec<String>,
    /// The words of the first prints, each of which has places of its own.
    pub fixed: Vec<u32>,
    /// The words of all later ones.
    pub buffer: Option<Buffer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Item {
    Text(String),
    Scalar(#[serde(with = "by_name")] Element),
    /// The number of cells comes before them.
    Array(#[serde(with = "by_name")] Element),
}

/// The format of the item `formats[print][position]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub print: usize,
    pub position: usize,
    /// What follows the colon, as in `{k:5d}`.
    pub spec: String,
}

impl Output {
    /// By the number of the print and the position of the item.
    fn parse_descriptions(&self) -> Result<HashMap<(usize, usize), Format>, String> {
        let parse = |&Description { print, position, ref spec }| {
            let element = match self.formats.get(print).and_then(|items| items.get(position)) {
                Some(Item::Text(_)) => Element::String,
                Some(&(Item::Scalar(element) | Item::Array(element))) => element,
                None => return Err(format!("it describes item {position} of print {print}, and there is none")),
            };
            Ok(((print, position), Format::parse(spec, element)?))
        };
        self.descriptions.iter().map(parse).collect()
    }
}

/// A net that has filled its buffer halts. It goes on if the words and `length` are emptied and `resume` gets a token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buffer {
    pub words: Vec<u32>,
    pub length: u32,
    pub resume: u32,
}

impl Buffer {
    pub fn describe_overrun(&self) -> String {
        let words = self.words.len();
        format!(
            "the run is cut short: its output has filled the net's {words} words; emit the net with a larger --buffer"
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Faults {
    /// Holds the number of the site that failed, from 1.
    pub site: u32,
    /// The value that failed, in the site's type, and the bound as a `Long`.
    pub value: [u32; 4],
    pub bound: [u32; 4],
    pub sites: Vec<Site>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub cause: Cause,
    #[serde(with = "by_name")]
    pub element: Element,
    pub location: String,
    /// Of an assertion.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Check(#[serde(with = "by_name")] Check),
    /// The arrays of this type whose shape only the run knows need more cells than the net has.
    Memory(#[serde(with = "by_name")] Element),
    /// A recursion is deeper than the net has room for, though not than the language allows.
    Depth,
    /// The value is the number of an argument that was not given, or that the net has no places for.
    NoArgument,
    /// The value is the number of an argument that is not a number of this type.
    BadArgument(#[serde(with = "by_name")] Element),
}

impl Port {
    fn cells(&self) -> usize {
        self.places.len() / digits::count(self.element)
    }

    fn assign(&self, texts: &[&str]) -> Result<Vec<(u32, u64)>, String> {
        let (name, cells) = (&self.name, self.cells());
        if texts.len() != cells {
            let values = if cells == 1 { "value" } else { "values" };
            return Err(format!("`{name}` takes {cells} {values}, not {}", texts.len()));
        }
        let mut tokens = Vec::new();
        for text in texts {
            let bits = match (self.element, text.to_ascii_lowercase().as_str()) {
                (Element::Bool, "true") => 1,
                (Element::Bool, "false") => 0,
                _ => parse_cell(self.element, text).map_err(|error| format!("cannot set `{name}`: {error}"))?,
            };
            tokens.extend(digits::encode(self.element, normalise(self.element, bits)));
        }
        Ok(self.places.iter().copied().zip(tokens).collect())
    }

    fn value(&self, marking: &[u64]) -> Value {
        let cell = |places: &[u32]| match (self.element, digits::read(self.element, places, marking)) {
            (Element::Bool, bits) => Value::from(bits != 0),
            (element, bits) if to_integer(element, bits) < 0 => Value::from(bits as i64),
            (_, bits) => Value::from(bits),
        };
        nest(&self.shape, &mut self.places.chunks(digits::count(self.element)).map(cell))
    }
}

fn nest(shape: &[usize], cells: &mut impl Iterator<Item = Value>) -> Value {
    match shape.split_first() {
        Some((&extent, inner)) => (0..extent).map(|_| nest(inner, cells)).collect(),
        None => cells.next().unwrap_or_default(),
    }
}

impl Interface {
    /// The name and the number of cells of each input. One that is not set is zero.
    pub fn inputs(&self) -> impl Iterator<Item = (&str, usize)> {
        self.inputs.iter().map(|port| (port.name.as_str(), port.cells()))
    }

    pub fn has_input(&self, name: &str) -> bool {
        self.inputs().any(|(own, _)| own.eq_ignore_ascii_case(name)) || name == ARGUMENTS && self.arguments.is_some()
    }

    /// The places and tokens that give an input the values in `text`, which commas separate.
    pub fn assign(&self, name: &str, text: &str) -> Result<Vec<(u32, u64)>, String> {
        let texts: Vec<_> = text.split_terminator(',').map(str::trim).collect();
        let alike: Vec<_> = self.inputs.iter().filter(|port| port.name.eq_ignore_ascii_case(name)).collect();
        match alike.iter().find(|port| port.name == name || alike.len() == 1) {
            Some(port) => port.assign(&texts),
            None if name == ARGUMENTS && self.arguments.is_some() => Ok(self.assign_arguments(&texts)),
            None => {
                let names = self.inputs().map(|(name, _)| name).chain(self.arguments.as_ref().map(|_| ARGUMENTS));
                Err(match names.collect::<Vec<_>>().join(", ") {
                    known if known.is_empty() => format!("there is no input `{name}`: the net has none"),
                    known => format!("there is no input `{name}`: the net has {known}"),
                })
            }
        }
    }

    /// The places and tokens that give a `main` its arguments.
    pub fn assign_arguments(&self, texts: &[impl AsRef<str>]) -> Vec<(u32, u64)> {
        let Some(Arguments { count, parsed }) = &self.arguments else { return Vec::new() };
        let mut assigned = vec![(*count, texts.len() as u64)];
        for &Parsed { element, ref places } in parsed {
            for (places, text) in places.chunks(digits::count(element) + 1).zip(texts) {
                let bits = parse_cell(element, text.as_ref()).ok();
                let tokens = digits::encode(element, normalise(element, bits.unwrap_or(0)));
                assigned.extend(places.iter().copied().zip(tokens.chain([bits.is_some().into()])));
            }
        }
        assigned
    }

    /// The results by name, if the program has returned them.
    pub fn values(&self, marking: &[u64]) -> Map<String, Value> {
        let results = self.results.iter().filter(|_| marking[self.finished as usize] == RETURNED);
        results.map(|port| (port.name.clone(), port.value(marking))).collect()
    }

    pub(crate) fn last_place(&mut self) -> u32 {
        let mut last = 0;
        self.each_place(|place| last = last.max(*place));
        last
    }

    /// Calls `action` on every mention of a place.
    pub fn each_place(&mut self, action: impl FnMut(&mut u32)) {
        let Self { inputs, results, arguments, finished, status, output, faults, names: _ } = self;
        let mut places = vec![finished];
        places.extend(inputs.iter_mut().chain(results).flat_map(|port| &mut port.places));
        places.extend(status.iter_mut().chain(&mut output.fixed));
        if let Some(Arguments { count, parsed }) = arguments {
            places.extend(parsed.iter_mut().flat_map(|parsed| &mut parsed.places).chain([count]));
        }
        if let Some(Buffer { words, length, resume }) = &mut output.buffer {
            places.extend(words.iter_mut().chain([length, resume]));
        }
        if let Some(Faults { site, value, bound, .. }) = faults {
            places.extend(value.iter_mut().chain(bound).chain([site]));
        }
        places.into_iter().for_each(action);
    }
}
