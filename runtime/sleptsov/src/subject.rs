//! A net together with what users call its places.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::formats::{Model, Names, Ordered, quoted};
use super::interface::Interface;
use super::{Fault, MOST_BITS, MOST_TOKENS, Net, Overflow};
use aptc_base::element::Element;
use aptc_base::number::parse_cell;

/// Places, each with the tokens that it is to hold.
pub type Assignments = Vec<(u32, u64)>;

pub struct Subject {
    pub ordered: Ordered,
    numbers: OnceLock<FxHashMap<String, u32>>,
}

impl Subject {
    pub fn new(model: Model) -> Result<Self, String> {
        Ok(Self { ordered: model.ordered()?, numbers: OnceLock::new() })
    }

    pub fn interface(&self) -> Option<&Interface> {
        self.ordered.model.interface.as_ref()
    }

    pub fn net(&self) -> &Net {
        &self.ordered.model.net
    }

    pub fn places(&self) -> &Names {
        &self.ordered.model.places
    }

    fn place(&self, name: &str) -> Result<u32, String> {
        let (count, missing) = (self.net().marking.len() as u32, || format!("there is no place {}", quoted(name)));
        match self.places() {
            &(Names::CountedFrom(first) | Names::Labelled(first, _)) => {
                let place = name.parse::<u32>().ok().and_then(|number| number.checked_sub(first));
                let numbered = || format!("{}: they are numbers from {first} to {}", missing(), first + count - 1);
                place.filter(|&place| place < count).ok_or_else(numbered)
            }
            Names::Given(names) => {
                let numbers = self.numbers.get_or_init(|| names.iter().cloned().zip(0..).collect());
                let in_another_case = || {
                    let mut alike = names.iter().zip(0..).filter(|(own, _)| own.eq_ignore_ascii_case(name));
                    alike.next().filter(|_| alike.next().is_none()).map(|(_, place)| place)
                };
                numbers.get(name).copied().or_else(in_another_case).ok_or_else(missing)
            }
        }
    }

    /// `name` is a place, or an input of a compiled net, for which commas separate the cells of `value`.
    pub fn assign(&self, name: &str, value: &str) -> Result<Assignments, String> {
        match (self.place(name), self.interface()) {
            (Ok(_), Some(interface)) if interface.has_input(name) => interface.assign(name, value),
            (Ok(place), _) => Ok(vec![(place, tokens(value)?)]),
            (Err(_), Some(interface)) => interface.assign(name, value),
            (Err(message), None) => Err(message),
        }
    }

    /// With the names that the file uses.
    pub fn describe(&self, fault: &Fault) -> String {
        let named = |place| quoted(&*self.places().label(place));
        match *fault {
            Fault::Overflow(Overflow { transition, place, step }) => {
                let (transition, place) = (quoted(&*self.ordered.transition_name(transition)), named(place));
                format!(
                    "overflow in step {step}: transition {transition} would put more than 2^63 - 1 tokens in place {place}"
                )
            }
            Fault::TooLarge(place) => {
                format!("overflow: place {} would hold 2^{MOST_BITS} tokens or more", named(place))
            }
            Fault::Device(_) => fault.to_string(),
        }
    }
}

pub(super) fn tokens(text: &str) -> Result<u64, String> {
    let refused = || format!("a place holds from 0 to 2^63 - 1 tokens, not {}", quoted(text));
    parse_cell(Element::UInt64, text).ok().filter(|&tokens| tokens <= MOST_TOKENS).ok_or_else(refused)
}
