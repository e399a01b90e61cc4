//! How each format keeps the interface of a compiled net, with the names that the format itself has no room for.

use rustc_hash::FxHashSet;

use super::{Model, Names, quoted};
use crate::interface::{Interface, MARK, NodeNames};

/// The text of an interface that stands in a file's comments, each of which starts with `sign`.
pub fn from_comments(bytes: &[u8], sign: u8) -> Vec<u8> {
    let comments =
        bytes.split(|byte| b"\r\n".contains(byte)).filter_map(|line| line.trim_ascii().strip_prefix(&[sign]));
    let mut rest = comments.skip_while(|comment| !comment.starts_with(&MARK.as_bytes()[1..]));
    rest.next().map(|first| [b"#", first, b"\n", rest.next().unwrap_or_default()].concat()).unwrap_or_default()
}

pub fn as_comments(interface: &str, sign: char) -> String {
    interface.lines().map(|line| format!("{sign} {}\n", line.trim_start_matches("# "))).collect()
}

/// As the compiler's names do.
fn suit_every_format(names: &[String]) -> bool {
    let mut seen = FxHashSet::default();
    let is_word = |name: &str| !name.is_empty() && !name.contains(|one: char| one.is_whitespace() || one.is_control());
    names.iter().all(|name| is_word(name) && seen.insert(name))
}

impl Model {
    /// Takes an interface out of the trailer, if that is one.
    pub(super) fn adopt_interface(&mut self) -> Result<(), String> {
        let Some(mut interface) = Interface::read(&self.trailer, self.net.marking.len())? else { return Ok(()) };
        let NodeNames { places, transitions } = std::mem::take(&mut interface.names);
        // An interface knows places by their numbers, which an edit of a file with names can change unnoticed.
        if let Names::Given(own) = &self.places
            && let Some((_, moved)) = own.iter().zip(&places).find(|(own, listed)| own != listed)
        {
            return Err(format!(
                "the place {} is not where the net's interface has it; declare new places last",
                quoted(moved)
            ));
        }
        let counts = [self.net.marking.len(), self.net.transitions.len()];
        for ((names, labels), count) in
            [&mut self.places, &mut self.transitions].into_iter().zip([places, transitions]).zip(counts)
        {
            if let Names::CountedFrom(first) = *names
                && labels.len() == count
                && suit_every_format(&labels)
            {
                *names = Names::Labelled(first, labels);
            }
        }
        (self.interface, self.trailer) = (Some(interface), Vec::new());
        Ok(())
    }

    /// For a format that has only numbers, and the transitions in the order of `origins`.
    pub(super) fn interface_with_names(&self, origins: Option<&[u32]>) -> Option<String> {
        let transitions =
            origins.map_or_else(|| self.transitions.clone(), |origins| self.transitions.permuted(origins));
        let [places, transitions] =
            [&self.places, &transitions].map(|names| names.given().unwrap_or_default().to_vec());
        Some(Interface { names: NodeNames { places, transitions }, ..self.interface.clone()? }.to_text())
    }

    /// For a format that has names. It lists those of its own places, so that a reader can tell if they have moved.
    pub(super) fn interface_beside_names(&self) -> Option<String> {
        let mut interface = self.interface.clone()?;
        interface.names.places =
            (0..=interface.last_place()).map(|place| self.places.lettered('p', place).into()).collect();
        Some(interface.to_text())
    }
}
