//! LSN, with a header of three fields or of five, and HSN, which is the latter with substitutions. A line is a record.

use std::fmt::Display;
use std::io::{self, Write};

use logos::Lexer;
use rustc_hash::FxHashSet;

use super::numbers::{Token, integer, node_count, tokens};
use super::{Mapping, Model, ReadError, Role, Substitution, printable};
use crate::{Arc, Net, Transition};

/// The places or transitions that a header may claim beyond one for each byte of the file.
const MOST_UNMENTIONED: usize = 1 << 16;

/// A number with its offset.
type Field = (i64, usize);

struct Records<'b> {
    lexer: Lexer<'b, Token>,
    /// The token that the lexer is at.
    token: Option<Token>,
}

impl Records<'_> {
    fn advance(&mut self) {
        self.token = self.lexer.next().map(|token| token.unwrap_or(Token::Word));
    }

    fn skip_empty_lines(&mut self) {
        while matches!(self.token, Some(Token::LineEnd | Token::Comment)) {
            self.advance();
        }
    }

    /// Text after a record's fields means nothing.
    fn next_record(&mut self) {
        while self.token.is_some_and(|token| token != Token::LineEnd) {
            self.advance();
        }
        self.skip_empty_lines();
    }

    fn field(&mut self, what: impl Display) -> Result<Field, ReadError> {
        let field = (integer(&self.lexer, self.token, what)?, self.lexer.span().start);
        self.advance();
        Ok(field)
    }

    fn count(&mut self, what: &str) -> Result<u64, ReadError> {
        let (count, offset) = self.field(format_args!("the number of {what}"))?;
        u64::try_from(count).map_err(|_| ReadError::at(offset, format!("there cannot be {count} {what}")))
    }

    fn node_count(&mut self, what: &str) -> Result<usize, ReadError> {
        let (count, offset) = self.field(format_args!("the number of {what}"))?;
        let (count, bytes) = (node_count(count, what, offset)?, self.lexer.source().len());
        if count > bytes + MOST_UNMENTIONED {
            let why = format!("the header claims {count} {what}, far more than a file of {bytes} bytes can describe");
            return Err(ReadError::at(offset, why));
        }
        Ok(count)
    }
}

/// From 0, for a field that counts from 1 and whose sign says something else.
fn index((number, offset): Field, count: usize, what: &str) -> Result<u32, ReadError> {
    match number.unsigned_abs() {
        number if (1..=count as u64).contains(&number) => Ok(number as u32 - 1),
        number => Err(ReadError::at(offset, format!("there is no {what} {number}: they count from 1 to {count}"))),
    }
}

fn unsigned_index(field: Field, count: usize, what: &str) -> Result<u32, ReadError> {
    if field.0 < 0 {
        Err(ReadError::at(field.1, format!("a {what} has no sign here")))
    } else {
        index(field, count, what)
    }
}

pub fn read(bytes: &[u8]) -> Result<Model, ReadError> {
    let mut records = Records { lexer: super::lexer(bytes), token: Some(Token::LineEnd) };
    records.skip_empty_lines();
    let (places, count) = (records.node_count("places")?, records.node_count("transitions")?);
    let arcs = records.count("arcs")?;
    let mut net = Net { marking: vec![0; places], transitions: vec![Transition::default(); count] };
    let (mut marked, mut substitutions) = (0, 0);
    if records.token == Some(Token::Integer) {
        (marked, substitutions) = (records.count("marked places")?, records.count("substitutions")?);
    } else {
        records.next_record();
        for (held, place) in net.marking.iter_mut().zip(1..) {
            let (number, offset) = records.field(format_args!("the tokens of place {place} of {places}"))?;
            *held = tokens(number, offset)?;
        }
    }
    let priorities = read_arcs(&mut records, arcs, &mut net)?;
    let mut listed = FxHashSet::default();
    for line in 1..=marked {
        records.next_record();
        let field = records.field(format_args!("marked place {line} of {marked}"))?;
        let (place, (number, offset)) = (unsigned_index(field, places, "place")?, records.field("its tokens")?);
        let earlier = std::mem::replace(&mut net.marking[place as usize], tokens(number, offset)?);
        if !listed.insert(place) && earlier != number as u64 {
            return Err(ReadError::at(offset, format!("place {} has been given {earlier} tokens already", field.0)));
        }
    }
    let substitution = |line| read_substitution(&mut records, format_args!("{line} of {substitutions}"), &net);
    let substitutions = (1..=substitutions).map(substitution).collect::<Result<_, _>>()?;
    Ok(Model { substitutions, ..Model::counted(net, Some(priorities), 1) })
}

/// Gives the priorities.
fn read_arcs(records: &mut Records, arcs: u64, net: &mut Net) -> Result<Vec<(u32, u32)>, ReadError> {
    let (mut priorities, mut seen) = (Vec::new(), FxHashSet::default());
    let (places, count) = (net.marking.len(), net.transitions.len());
    for line in 1..=arcs {
        records.next_record();
        let first = records.field(format_args!("arc {line} of {arcs}"))?;
        let (second, (weight, _)) = (records.field("the arc's transition")?, records.field("the arc's weight")?);
        let (place, number) = match (first.0 < 0, second.0 < 0, weight) {
            (true, true, 0) => {
                priorities.push((index(first, count, "transition")?, index(second, count, "transition")?));
                continue;
            }
            (_, false, 1..) | (false, false, -1) => {
                (index(first, places, "place")?, index(second, count, "transition")?)
            }
            _ => return Err(ReadError::at(first.1, "an arc is `p t w`, `p t -1`, `-p t w` or `-t -t 0`, with w > 0")),
        };
        if !seen.insert((first.0 as i32, number)) {
            let why = format!("place {} and transition {} are already joined in this direction", place + 1, second.0);
            return Err(ReadError::at(first.1, why));
        }
        let transition = &mut net.transitions[number as usize];
        match u64::try_from(weight) {
            Ok(weight) if first.0 < 0 => transition.outputs.push(Arc { place, weight }),
            Ok(weight) => transition.inputs.push(Arc { place, weight }),
            Err(_) => transition.inhibitors.push(place),
        }
    }
    Ok(priorities)
}

fn read_substitution(records: &mut Records, which: impl Display, net: &Net) -> Result<Substitution, ReadError> {
    records.next_record();
    let field = records.field(format_args!("substitution {which}"))?;
    let (transition, count) = (unsigned_index(field, net.transitions.len(), "transition")?, records.count("mappings")?);
    let (offset, name) = (records.lexer.span().start, records.lexer.slice());
    if !matches!(records.token, Some(Token::Word | Token::Integer)) {
        return Err(ReadError::expected(offset, "the subnet's file", name));
    }
    let mapping = |line| {
        records.next_record();
        let own = records.field(format_args!("mapping {line} of {count}"))?;
        let (theirs, offset) = records.field("the subnet's place")?;
        let role = match (own.0 < 0, theirs < 0) {
            (false, false) => Role::Input,
            (false, true) => Role::Output,
            (true, false) => Role::Start,
            (true, true) => Role::Finish,
        };
        Ok(Mapping {
            role,
            place: index(own, net.marking.len(), "place")?,
            subnet_place: theirs.unsigned_abs(),
            offset,
        })
    };
    let mappings = (1..=count).map(mapping).collect::<Result<_, _>>()?;
    Ok(Substitution { transition, file: String::from_utf8_lossy(name).into(), mappings, offset })
}

pub fn extension(model: &Model) -> &'static str {
    if model.substitutions.is_empty() { "lsn" } else { "hsn" }
}

/// A name in a form that can be part of a subnet's file.
pub fn as_word(name: &str) -> String {
    name.replace(|one: char| one.is_whitespace() || one.is_control() || ";/".contains(one), "_")
}

/// Whether `bytes` hold the same net as `text`, which has been written as LSN or HSN. Comments do not count.
pub fn is_same(bytes: &[u8], text: &str) -> bool {
    let canonical = |bytes: &[u8]| {
        let (mut model, mut out) = (read(bytes).ok()?, Vec::new());
        model.net.transitions.iter_mut().try_for_each(Transition::merge_parallel_arcs).ok()?;
        write(&model, &mut out).ok().map(|()| out)
    };
    canonical(bytes).is_some_and(|own| Some(own) == canonical(text.as_bytes()))
}

/// Writes the dialect with five fields.
pub(super) fn write(model: &Model, out: &mut Vec<u8>) -> io::Result<()> {
    model.refuse_inhibiting_inputs("LSN")?;
    let (Net { marking, transitions }, priorities) = (&model.net, model.priority_pairs());
    let arcs = priorities.len() + transitions.iter().map(Transition::arc_count).sum::<usize>();
    // Where most places have no arc, listing them all shows the reader that the header is honest.
    let lists_all = marking.len() > arcs + MOST_UNMENTIONED;
    let marked: Vec<_> = (1..).zip(marking).filter(|&(_, &tokens)| tokens > 0 || lists_all).collect();
    let (places, count, substitutions) = (marking.len(), transitions.len(), model.substitutions.len());
    writeln!(out, "; m n k l nst\n{places} {count} {arcs} {} {substitutions}\n; arcs", marked.len())?;
    for (transition, number) in transitions.iter().zip(1..) {
        transition.inputs.iter().try_for_each(|arc| writeln!(out, "{} {number} {}", arc.place + 1, arc.weight))?;
        transition.inhibitors.iter().try_for_each(|place| writeln!(out, "{} {number} -1", place + 1))?;
        transition.outputs.iter().try_for_each(|arc| writeln!(out, "-{} {number} {}", arc.place + 1, arc.weight))?;
    }
    priorities.iter().try_for_each(|(upper, lower)| writeln!(out, "-{} -{} 0", upper + 1, lower + 1))?;
    writeln!(out, "; marking")?;
    marked.iter().try_for_each(|(place, tokens)| writeln!(out, "{place} {tokens}"))?;
    for Substitution { transition, file, mappings, .. } in &model.substitutions {
        writeln!(out, "; substitution\n{} {} {file}", transition + 1, mappings.len())?;
        for Mapping { role, place, subnet_place, .. } in mappings {
            let (own, theirs) = match role {
                Role::Input => ("", ""),
                Role::Output => ("", "-"),
                Role::Start => ("-", ""),
                Role::Finish => ("-", "-"),
            };
            writeln!(out, "{own}{} {theirs}{subnet_place}", place + 1)?;
        }
    }
    for (what, names) in [("places", &model.places), ("transitions", &model.transitions)] {
        if let Some(names) = names.given() {
            writeln!(out, "; Table of {what}\n; no name")?;
            names.iter().zip(1..).try_for_each(|(name, number)| writeln!(out, "; {number} {}", printable(name)))?;
        }
    }
    Ok(())
}
