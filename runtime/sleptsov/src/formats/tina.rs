//! What Tina's two formats share, and PNML in part: names, numbers, and a net that grows declaration by declaration.

use rustc_hash::FxHashMap;

use super::{Condition, MOST_NODES, Mapping, Model, Names, ReadError, Role, Substitution, Timing, quoted};
use crate::{Arc, MOST_TOKENS, Net, Transition};

/// A piece of the file.
#[derive(Clone, Copy)]
pub struct Word<'b> {
    pub text: &'b [u8],
    pub offset: usize,
}

impl Word<'_> {
    pub fn is_not(&self, what: &str) -> ReadError {
        ReadError::expected(self.offset, what, self.text)
    }

    /// Without braces and escapes.
    pub fn name(&self) -> Vec<u8> {
        let [b'{', inside @ .., b'}'] = self.text else { return self.text.to_vec() };
        let mut bytes = inside.iter().copied().peekable();
        let mut unescaped = || {
            let byte = bytes.next()?;
            Some(bytes.next_if(|next| byte == b'\\' && b"{}\\".contains(next)).unwrap_or(byte))
        };
        std::iter::from_fn(&mut unescaped).collect()
    }

    /// Digits, and perhaps a letter for a power of 1000.
    pub fn number(&self, what: &str) -> Result<u64, ReadError> {
        let power = self.text.last().and_then(|last| b"KMGTPE".iter().position(|letter| letter == last));
        let digits = &self.text[..self.text.len() - usize::from(power.is_some())];
        if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
            return Err(self.is_not(what));
        }
        let factor = power.map_or(1, |power| 1000i64.pow(power as u32 + 1));
        let number = super::numbers::value(digits).and_then(|number| number.checked_mul(factor));
        number.map(|number| number as u64).ok_or_else(|| self.is_not("a number within 2^63 - 1"))
    }
}

/// What an arc says about its place.
#[derive(Clone, Copy)]
pub enum Label {
    Weight(u64),
    /// Fewer tokens than this.
    Inhibitor(u64),
    /// At least this many.
    Test(u64),
    /// It bears only on time, which is dropped.
    Stopwatch,
}

impl Label {
    /// `sign` is what stands before the number.
    pub fn new(sign: &[u8], number: Word, timing: Timing) -> Result<Self, ReadError> {
        Self::of(sign, number.number("a weight")?, timing).map_err(|why| ReadError::at(number.offset - sign.len(), why))
    }

    pub fn of(sign: &[u8], weight: u64, timing: Timing) -> Result<Self, &'static str> {
        match sign {
            _ if weight == 0 => Err("a Sleptsov net has no arcs of weight 0"),
            b"" | b"*" => Ok(Self::Weight(weight)),
            b"?-" => Ok(Self::Inhibitor(weight)),
            b"?" => Ok(Self::Test(weight)),
            _ if timing == Timing::Drop => Ok(Self::Stopwatch),
            _ => Err("a Sleptsov net has no stopwatch arcs; --untimed drops them"),
        }
    }
}

const SUBSTITUTION: &[u8] = b"{*HSN(";
pub const TIMED: &str = "a Sleptsov net has no time intervals other than [0,w[; --untimed drops them";

/// Numbers names in the order in which they come.
#[derive(Default)]
pub struct Table {
    numbers: FxHashMap<Vec<u8>, u32>,
    pub names: Vec<String>,
}

impl Table {
    pub fn find(&self, word: Word) -> Option<u32> {
        if word.text.starts_with(b"{") { self.numbers.get(&word.name()) } else { self.numbers.get(word.text) }.copied()
    }

    fn mention(&mut self, word: Word) -> Result<u32, ReadError> {
        if let Some(number) = self.find(word) {
            return Ok(number);
        }
        if self.names.len() == MOST_NODES {
            return Err(ReadError::at(word.offset, format!("a net has at most {MOST_NODES} places or transitions")));
        }
        let (name, number) = (word.name(), self.names.len() as u32);
        // Bytes of another encoding are escaped, which keeps different names different.
        self.names.push(String::from_utf8(name.clone()).unwrap_or_else(|_| name.escape_ascii().to_string()));
        self.numbers.insert(name, number);
        Ok(number)
    }
}

#[derive(Default)]
pub struct Draft {
    pub net: Net,
    pub places: Table,
    pub transitions: Table,
    /// Where each transition is first mentioned.
    offsets: Vec<usize>,
    pub priorities: Vec<(u32, u32)>,
    substitutions: Vec<Substitution>,
    conditions: Vec<Condition>,
}

impl Draft {
    pub fn place(&mut self, name: Word) -> Result<u32, ReadError> {
        let place = self.places.mention(name)?;
        self.net.marking.resize(self.places.names.len(), 0);
        Ok(place)
    }

    pub fn transition(&mut self, name: Word) -> Result<u32, ReadError> {
        let transition = self.transitions.mention(name)?;
        self.net.transitions.resize_with(self.transitions.names.len(), Transition::default);
        self.offsets.resize(self.transitions.names.len(), name.offset);
        Ok(transition)
    }

    pub fn add_input(&mut self, place: u32, transition: u32, label: Label) {
        let own = &mut self.net.transitions[transition as usize];
        match label {
            Label::Weight(weight) => own.inputs.push(Arc { place, weight }),
            Label::Inhibitor(1) => own.inhibitors.push(place),
            Label::Inhibitor(threshold) => {
                self.conditions.push(Condition { transition, place, threshold, is_test: false })
            }
            Label::Test(threshold) => self.conditions.push(Condition { transition, place, threshold, is_test: true }),
            Label::Stopwatch => {}
        }
    }

    pub fn renumber_places(&mut self, numbers: &[u32]) {
        let joined = self.net.transitions.iter_mut().flat_map(Transition::places_mut);
        let mapped = self.substitutions.iter_mut().flat_map(|one| &mut one.mappings).map(|mapping| &mut mapping.place);
        let tested = self.conditions.iter_mut().map(|condition| &mut condition.place);
        joined.chain(mapped).chain(tested).for_each(|place| *place = numbers[*place as usize]);
    }

    pub fn add_output(&mut self, transition: u32, place: u32, label: Label, offset: usize) -> Result<(), ReadError> {
        let Label::Weight(weight) = label else {
            return Err(ReadError::at(offset, "an inhibitor or test arc leads from a place to a transition"));
        };
        self.net.transitions[transition as usize].outputs.push(Arc { place, weight });
        Ok(())
    }

    /// Takes the labels of transitions at the end, since they may name places that are declared later.
    pub fn substitute(&mut self, labels: &[(u32, Word)]) -> Result<(), ReadError> {
        let labels = labels.iter().filter(|(_, label)| label.text.starts_with(SUBSTITUTION));
        self.substitutions =
            labels.map(|&(number, label)| substitution(self, number, label)).collect::<Result<_, _>>()?;
        Ok(())
    }

    /// `end` is the length of the file.
    pub fn finish(mut self, end: usize) -> Result<Model, ReadError> {
        if self.net.marking.is_empty() {
            return Err(ReadError::at(end, "the file ends without a place"));
        }
        for (transition, offset) in self.net.transitions.iter_mut().zip(self.offsets) {
            transition.merge_parallel_arcs().map_err(|place| {
                let place = quoted(&self.places.names[place as usize]);
                ReadError::at(offset, format!("the arcs between this and {place} weigh more than {MOST_TOKENS}"))
            })?;
        }
        let (places, transitions) = (Names::Given(self.places.names), Names::Given(self.transitions.names));
        let counted = Model::counted(self.net, Some(self.priorities), 0);
        Ok(Model { places, transitions, substitutions: self.substitutions, conditions: self.conditions, ..counted })
    }
}

/// Reads `{*HSN(FILE ROLE PLACE NUMBER ...)}`.
fn substitution(draft: &Draft, transition: u32, label: Word) -> Result<Substitution, ReadError> {
    let malformed = || ReadError::at(label.offset, "expected `{*HSN(FILE ROLE PLACE NUMBER ...)}`");
    let inside = label.text[SUBSTITUTION.len()..label.text.len() - 1].trim_ascii_end();
    let mut offset = label.offset + SUBSTITUTION.len();
    let words = inside.strip_suffix(b")").ok_or_else(malformed)?.split(u8::is_ascii_whitespace).map(|text| {
        offset += text.len() + 1;
        Word { text, offset: offset - text.len() - 1 }
    });
    let words: Vec<_> = words.filter(|word| !word.text.is_empty()).collect();
    let Some((file, (triples, []))) = words.split_first().map(|(file, rest)| (file, rest.as_chunks())) else {
        return Err(malformed());
    };
    let mapping = |&[role, place, number]: &[Word; 3]| {
        let role = match role.text {
            b"i" => Role::Input,
            b"o" => Role::Output,
            b"s" => Role::Start,
            b"f" => Role::Finish,
            _ => return Err(role.is_not("i, o, s or f")),
        };
        let place = draft.places.find(place).ok_or_else(|| place.is_not("a place of this net"))?;
        Ok(Mapping {
            role,
            place,
            subnet_place: number.number("a place's number in the subnet")?,
            offset: number.offset,
        })
    };
    let mappings = triples.iter().map(mapping).collect::<Result<_, _>>()?;
    Ok(Substitution { transition, file: String::from_utf8_lossy(file.text).into(), mappings, offset: file.offset })
}
