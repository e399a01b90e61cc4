//! Turns the marking of a net that has halted into the program's output, and its status or fault.

use std::collections::HashMap;

use super::{Cause, Faults, Interface, Item, Site, digits};
use aptc_base::element::Element;
use aptc_base::fault::{Check, Fault, Stop};
use aptc_base::format::Format;
use aptc_base::number::print_cell;
use aptc_base::strings::Strings;
use aptc_data::Severity;
use aptc_runtime::host::{Host, Service};

/// Why a compiled net has halted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// Its output buffer was full and has been read. It goes on once these places hold these tokens.
    Resume(Vec<(u32, u64)>),
    Exit(i32),
    Fault(Fault),
}

/// A fault that a larger net would not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// This many cells of a type were needed at least.
    Memory(Element, u64),
    Depth,
}

/// Follows one run of a net.
pub struct Console<'a> {
    interface: &'a Interface,
    /// The texts of the arguments, for the message about one that is wrong.
    arguments: Option<&'a [String]>,
    /// By the number of the print and the position of the item.
    described: HashMap<(usize, usize), Format>,
    /// Once the buffer has been emptied, the start of a line that did not fit it.
    pending: Option<Vec<u64>>,
}

impl Interface {
    pub fn console(&self) -> Console<'_> {
        // The compiler and `Interface::read` have refused any that is wrong.
        let described = self.output.parse_descriptions().unwrap_or_default();
        Console { interface: self, arguments: None, described, pending: None }
    }

    /// The site that has failed, with its value and bound.
    fn failure(&self, marking: &[u64]) -> Option<(&Site, u64, i64)> {
        let Faults { site, value, bound, sites } = self.faults.as_ref()?;
        let site = sites.get((marking[*site as usize] as usize).checked_sub(1)?)?;
        Some((site, digits::read(site.element, value, marking), digits::read(Element::Long, bound, marking) as i64))
    }

    pub fn shortage(&self, marking: &[u64]) -> Option<Shortage> {
        match self.failure(marking)? {
            (&Site { cause: Cause::Memory(element), .. }, cells, _) => Some(Shortage::Memory(element, cells)),
            (Site { cause: Cause::Depth, .. }, ..) => Some(Shortage::Depth),
            _ => None,
        }
    }
}

impl<'a> Console<'a> {
    pub fn with_arguments(self, arguments: &'a [String]) -> Self {
        Self { arguments: Some(arguments), ..self }
    }

    pub fn with_pending(self, pending: Option<Vec<u64>>) -> Self {
        Self { pending, ..self }
    }

    pub fn into_pending(self) -> Option<Vec<u64>> {
        self.pending
    }

    /// Appends to `out` the lines that have been printed since the last halt, and gives the words of the next so far.
    pub fn read_output(&mut self, marking: &[u64], out: &mut Vec<u8>) -> Vec<u64> {
        let (output, tokens) = (&self.interface.output, |place: &u32| marking[*place as usize]);
        let mut words = self.pending.as_mut().map_or_else(|| output.fixed.iter().map(tokens).collect(), std::mem::take);
        if let Some(buffer) = &output.buffer {
            words.extend(buffer.words.iter().take(tokens(&buffer.length) as usize).map(tokens));
        }
        let mut unread = &words[..];
        while let Some((line, rest)) = self.line(unread) {
            out.extend(line.bytes());
            unread = rest;
        }
        words.drain(..words.len() - unread.len());
        words
    }

    /// Appends to `out` the lines that have been printed since the last halt.
    pub fn on_halt(&mut self, marking: &[u64], out: &mut Vec<u8>) -> Halt {
        let Interface { output, finished, status, .. } = self.interface;
        let (unread, tokens) = (self.read_output(marking, out), |place: &u32| marking[*place as usize]);
        let stopped = |message: String| Halt::Fault(Fault::new(message));
        if let Some((site, value, bound)) = self.interface.failure(marking) {
            let (message, location) = (self.describe(site, value, bound), Some(site.location.clone()));
            return Halt::Fault(Fault { location, ..Fault::new(message) });
        }
        match &output.buffer {
            _ if tokens(finished) > 0 => Halt::Exit(digits::read(Element::Int, status, marking) as i32),
            Some(buffer) if tokens(&buffer.length) == buffer.words.len().max(1) as u64 => {
                // A subnet cannot wait for its buffer to be read, and marks `resume` itself.
                if tokens(&buffer.resume) > 0 {
                    return stopped(buffer.describe_overrun());
                }
                self.pending = Some(unread);
                let emptied = buffer.words.iter().chain([&buffer.length]).map(|&place| (place, 0));
                Halt::Resume(emptied.chain([(buffer.resume, 1)]).collect())
            }
            _ => stopped("the net has halted before the end of its program".to_owned()),
        }
    }

    /// The text of the first print in `words` and the words after it, if it is complete.
    fn line<'w>(&self, words: &'w [u64]) -> Option<(String, &'w [u64])> {
        let output = &self.interface.output;
        let (&number, mut rest) = words.split_first()?;
        let Some(format) = (number as usize).checked_sub(1) else { return Some((String::new(), rest)) };
        let items = output.formats.get(format)?;
        // Nothing is formatted until all has arrived, since a long array takes many buffers.
        let mut cells = Vec::new();
        for item in items {
            let words = match *item {
                Item::Text(_) => 0,
                Item::Scalar(element) => digits::count(element),
                Item::Array(element) => (*rest.split_off_first()? as usize).checked_mul(digits::count(element))?,
            };
            cells.push(rest.split_off(..words)?);
        }
        let (mut line, no_strings) = (String::new(), Strings::default());
        for (index, (item, cells)) in items.iter().zip(cells).enumerate() {
            let described = self.described.get(&(format, index));
            let push_text = |line: &mut String, text: &str| match described {
                Some(format) => format.push_text(line, text),
                None => line.push_str(text),
            };
            match *item {
                Item::Text(ref text) => push_text(&mut line, text),
                Item::Scalar(element) | Item::Array(element) => {
                    for (position, cell) in cells.chunks(digits::count(element)).enumerate() {
                        line.extend((position > 0).then_some(' '));
                        let bits = digits::decode(element, cell.iter().copied());
                        match described {
                            _ if element == Element::String => push_text(&mut line, output.strings.get(bits as usize)?),
                            Some(format) => format.push(&mut line, bits, &no_strings),
                            None => print_cell(&mut line, element, bits, &no_strings),
                        }
                    }
                }
            }
        }
        Some((line + "\n", rest))
    }

    fn describe(&self, site: &Site, value: u64, bound: i64) -> String {
        let number = value as i64;
        let describe = |check: Check| check.describe(site.element, value, bound, |_| site.text.clone());
        match site.cause {
            Cause::Check(check) => describe(check),
            Cause::Memory(element) => {
                format!("out of memory: {value} cells of {element} are needed, and the net has {bound}; see --memory")
            }
            Cause::Depth => describe(Check::Depth) + ", and the net has room for no more; see --recursion-depth",
            Cause::NoArgument => {
                let unknown = || format!("there is no argument {number} among the {bound} that the net has taken");
                self.complaint(value, None).unwrap_or_else(unknown)
            }
            Cause::BadArgument(element) => {
                let unknown = || format!("cannot convert argument {number} to {element}");
                self.complaint(value, Some(element)).unwrap_or_else(unknown)
            }
        }
    }

    /// What every other target says about taking an argument, and converting it.
    fn complaint(&self, argument: u64, element: Option<Element>) -> Option<String> {
        let mut host = Host::new(Strings::default(), self.arguments?.to_vec(), Severity::Strict);
        let text = host.serve(Service::Argument, Element::String, [argument, 0, 0]);
        match text.and_then(|text| element.map_or(Ok(0), |element| host.serve(Service::Parse, element, [text, 0, 0]))) {
            Err(Stop::Fault(fault)) => Some(fault.message),
            _ => None,
        }
    }
}
