//! An opcode and its modifiers.

use super::{Decoded, Rejection};
use crate::types::{Space, Type};

/// Decoders take the modifiers that they understand. Any left over make the instruction unknown, so that none is
/// silently ignored.
pub struct Opcode<'a> {
    pub name: &'a str,
    pub modifiers: Vec<&'a str>,
}

impl<'a> Opcode<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parts = text.split('.');
        Self { name: parts.next().unwrap_or_default(), modifiers: parts.collect() }
    }

    /// Removes the first modifier that is recognized.
    pub fn take_with<T>(&mut self, recognize: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, value) = self.modifiers.iter().enumerate().find_map(|(i, part)| Some((i, recognize(part)?)))?;
        self.modifiers.remove(index);
        Some(value)
    }

    pub fn take_one_of(&mut self, choices: &[&str]) -> Option<&'a str> {
        self.take_with(|modifier| choices.contains(&modifier).then_some(modifier))
    }

    pub fn take(&mut self, modifier: &str) -> bool {
        self.take_one_of(&[modifier]).is_some()
    }

    pub fn take_type(&mut self) -> Decoded<Type> {
        self.take_with(Type::from_name).ok_or(Rejection::Unknown)
    }

    pub fn take_space(&mut self) -> Space {
        self.take_with(Space::from_name).unwrap_or(Space::Generic)
    }

    /// Takes the scope, and says whether it reaches beyond the block.
    pub fn take_device_scope(&mut self) -> bool {
        self.take_one_of(&["cta", "gl", "gpu", "sys"]) != Some("cta")
    }
}
