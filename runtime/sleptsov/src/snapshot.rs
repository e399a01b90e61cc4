//! Reads the marking in what a VM has printed: aptc itself, or one of the others.

use std::collections::BTreeMap;

use logos::Logos;
use num_bigint::BigInt;
use serde::Deserialize;

use crate::formats::{ReadError, lexer, printable, quoted};
use crate::{MOST_BITS, Subject};

/// How the lines of aptc's own reports begin.
pub(crate) const INTERRUPTED: &str = "interrupted after";
pub(crate) const STOPPED: &str = "stopped at the limit of";
pub(crate) const PENDING: &str = "pending output:";
pub(crate) const HALTED: &str = "halted after";

/// The lines above the last marking: of the MCC machines, of SNVM and SNP, and of the Arduino sketch.
const FINAL_VECTOR: &str = "final mu:";
const FINAL_SUM: &str = "the final marking is";
const STEP: &str = "sn-vm step ";

/// Those of the greatest number of tokens, and many more than those of the steps that can lead to it.
const MOST_DIGITS: usize = MOST_BITS as usize * 4;

pub struct Snapshot {
    /// If the VM has printed them.
    pub steps: Option<BigInt>,
    pub marking: Vec<BigInt>,
    /// If aptc has emptied the net's output buffer, the words of a line that it has not yet printed.
    pub pending: Option<Vec<u64>>,
}

struct Reader<'t> {
    text: &'t str,
    subject: &'t Subject,
}

pub fn read(bytes: &[u8], subject: &Subject) -> Result<Snapshot, ReadError> {
    let text =
        str::from_utf8(bytes).map_err(|error| ReadError::at(error.valid_up_to(), "save the file as UTF-8 text"))?;
    let reader = Reader { text, subject };
    let lines: Vec<_> = text
        .trim_start_matches('\u{feff}')
        .split(['\r', '\n'])
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let last = |titles: &[&str]| {
        let begins =
            |line: &str, title: &str| line.get(..title.len()).is_some_and(|start| start.eq_ignore_ascii_case(title));
        lines.iter().enumerate().rev().find_map(|(at, line)| {
            titles
                .iter()
                .find(|title| begins(line, title))
                .map(|title| (&line[..title.len()], &line[title.len()..], &lines[at + 1..]))
        })
    };
    let first_word = |text: &'_ str| text.split_whitespace().next().and_then(|word| word.parse::<BigInt>().ok());
    if let Some((title, rest, below)) = last(&[INTERRUPTED, STOPPED, HALTED]) {
        let steps = reader.number(rest.split_whitespace().next().unwrap_or(rest))?;
        return reader.report(title, steps, below);
    }
    let (marking, steps) = if let Some(first) = lines.first().filter(|line| line.starts_with('{')) {
        return reader.json(reader.offset(first));
    } else if let Some((title, _, below)) = last(&[FINAL_VECTOR]) {
        (reader.vector(title, below)?, last(&["--- it took"]).and_then(|(_, rest, _)| first_word(rest)))
    } else if let Some((title, _, below)) = last(&[FINAL_SUM]) {
        let is_sum = below.first().is_none_or(|line| line.contains('p'));
        (if is_sum { reader.sum(below.first().unwrap_or(&""))? } else { reader.vector(title, below)? }, None)
    } else if let Some((title, rest, below)) = last(&[STEP]).filter(|(_, rest, _)| first_word(rest).is_some()) {
        (reader.vector(title, below)?, first_word(rest))
    } else if let Some(other) = lines.iter().find(|line| !is_vector(line)) {
        let hint = match last(&["--- it took"]) {
            Some(_) => "vmzk3 and vmz7 print one when they are given the argument 1",
            None => "give all that a VM has printed, or only the tokens of each place",
        };
        return Err(reader.error(other, format!("there is no final marking in this file; {hint}")));
    } else {
        (reader.vector(lines.first().unwrap_or(&text), &lines)?, None)
    };
    Ok(Snapshot { steps, marking, pending: None })
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split(|one: char| one.is_whitespace() || ",;[]\"".contains(one)).filter(|cell| !cell.is_empty())
}

fn is_vector(line: &str) -> bool {
    let is_number = |cell: &str| cell.strip_prefix('-').unwrap_or(cell).starts_with(|one: char| one.is_ascii_digit());
    cells(line).next().is_none_or(is_number)
}

/// The parts of JSON, with its integers.
#[derive(Logos)]
#[logos(utf8 = false)]
enum Json {
    #[regex(br#"(?-u:"([^"\\]|\\[\x00-\xff])*")"#)]
    Text,
    #[regex(br"-?[0-9][0-9.eE+-]*")]
    Number,
}

#[derive(Deserialize)]
struct JsonReport {
    steps: String,
    marking: BTreeMap<String, String>,
    inner: Option<BTreeMap<String, String>>,
    pending: Option<Vec<String>>,
}

impl Reader<'_> {
    /// 0 for a text that is no part of the file.
    fn offset(&self, part: &str) -> usize {
        (part.as_ptr() as usize)
            .checked_sub(self.text.as_ptr() as usize)
            .filter(|&at| at <= self.text.len())
            .unwrap_or(0)
    }

    fn error(&self, at: &str, why: impl ToString) -> ReadError {
        ReadError::at(self.offset(at), why)
    }

    fn places(&self) -> usize {
        self.subject.net().marking.len()
    }

    fn number(&self, word: &str) -> Result<BigInt, ReadError> {
        let is_digits =
            |text: &str| (1..MOST_DIGITS).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
        match word.strip_prefix('-') {
            None if is_digits(word) => Ok(word.parse().expect("it has only digits")),
            Some(rest) if is_digits(rest) => Err(self.error(word, "this number is negative, so the VM has overflowed")),
            _ => Err(self.error(word, format!("expected a whole number, found {}", quoted(word)))),
        }
    }

    /// The tokens of every place, from the first of `lines` on.
    fn vector(&self, title: &str, lines: &[&str]) -> Result<Vec<BigInt>, ReadError> {
        let words = lines.iter().take_while(|line| is_vector(line)).flat_map(|line| cells(line));
        let marking = words.map(|word| self.number(word)).collect::<Result<Vec<_>, _>>()?;
        if marking.len() != self.places() {
            let (found, places) = (marking.len(), self.places());
            return Err(self.error(title, format!("this marking has {found} numbers, and the net has {places} places")));
        }
        Ok(marking)
    }

    /// `5p3+1p4`, where places count from 1.
    fn sum(&self, line: &str) -> Result<Vec<BigInt>, ReadError> {
        let mut marking = vec![BigInt::ZERO; self.places()];
        for term in line.split_terminator('+').map(str::trim) {
            let refuse =
                || self.error(term, format!("expected the tokens, `p` and a place of the net, found {}", quoted(term)));
            let (tokens, place) = term.split_once('p').ok_or_else(refuse)?;
            let place = place.parse::<usize>().ok().and_then(|place| marking.get_mut(place.checked_sub(1)?));
            *place.ok_or_else(refuse)? = self.number(tokens)?;
        }
        Ok(marking)
    }

    /// `spelt` gives a name as the file has it.
    fn named<'n>(
        &self,
        pairs: impl IntoIterator<Item = (&'n str, &'n str)>,
        spelt: impl Fn(&str) -> String,
    ) -> Result<Vec<BigInt>, ReadError> {
        let places: rustc_hash::FxHashMap<_, _> =
            (0..self.places()).map(|place| (spelt(&self.subject.places().of(place as u32)), place)).collect();
        let mut marking = vec![BigInt::ZERO; self.places()];
        for (name, tokens) in pairs {
            let place =
                places.get(name).ok_or_else(|| self.error(name, format!("the net has no place {}", quoted(name))))?;
            marking[*place] = self.number(tokens)?;
        }
        Ok(marking)
    }

    fn has_inner_places(&self) -> bool {
        self.subject.ordered.model.own_places < self.places()
    }

    fn words<'w>(&self, words: impl Iterator<Item = &'w str>) -> Result<Vec<u64>, ReadError> {
        words
            .map(|word| word.parse().map_err(|_| self.error(word, format!("{} is no word of output", quoted(word)))))
            .collect()
    }

    fn report(&self, title: &str, steps: BigInt, below: &[&str]) -> Result<Snapshot, ReadError> {
        if !title.eq_ignore_ascii_case(INTERRUPTED) && (self.has_inner_places() || self.subject.interface().is_some()) {
            return Err(self.error(title, "this report leaves out some of the net's places; make it with --json"));
        }
        let (mut pairs, mut pending) = (Vec::new(), None);
        for &line in below {
            if let Some(words) = line.strip_prefix(PENDING) {
                pending = Some(self.words(words.split_whitespace())?);
                continue;
            }
            // A name may hold blanks and `=`, so a pair ends at the first word that ends in `=` and digits.
            let (mut start, mut end) = (0, 0);
            for word in line.split_inclusive(' ') {
                end += word.len();
                let pair = line[start..end].trim().rsplit_once('=');
                if let Some(pair) = pair.filter(|(_, tokens)| tokens.parse::<f64>().is_ok()) {
                    pairs.push(pair);
                    start = end;
                }
            }
            if start < end {
                return Err(
                    self.error(&line[start..], format!("expected PLACE=TOKENS, found {}", quoted(&line[start..])))
                );
            }
        }
        let marking = self.named(pairs, |name| printable(name).trim().to_owned())?;
        Ok(Snapshot { steps: Some(steps), marking, pending })
    }

    /// Its numbers are made strings first, since serde_json would round those beyond 64 bits.
    fn json(&self, start: usize) -> Result<Snapshot, ReadError> {
        let (mut parts, mut quoted) = (lexer::<Json>(self.text.as_bytes()), Vec::new());
        while let Some(part) = parts.next() {
            let quote: &[u8] = if matches!(part, Ok(Json::Number)) { b"\"" } else { b"" };
            quoted.extend([quote, parts.slice(), quote].concat());
        }
        let refuse = |why: &str| ReadError::at(start, format!("this is not the report of a run that can go on: {why}"));
        let JsonReport { steps, marking, inner, pending } = serde_json::from_slice(&quoted)
            .map_err(|error| refuse(error.to_string().split(" at line ").next().unwrap_or_default()))?;
        if inner.is_none() && self.has_inner_places() {
            return Err(refuse("it leaves out the places of subnets"));
        }
        let pairs = marking.iter().chain(inner.iter().flatten()).map(|(name, tokens)| (name.as_str(), tokens.as_str()));
        let pending = pending.map(|words| self.words(words.iter().map(String::as_str))).transpose()?;
        Ok(Snapshot { steps: Some(self.number(&steps)?), marking: self.named(pairs, str::to_owned)?, pending })
    }
}
