//! The strings of a running program. Equal strings share one handle, so a `String` is copied and compared like a number.

use std::collections::HashMap;
use std::sync::Arc;

/// Handle 0 is the empty string, so zeroed memory is an array of empty strings.
#[derive(Clone, Debug)]
pub struct Strings {
    texts: Vec<Arc<str>>,
    handles: HashMap<Arc<str>, u64>,
}

impl Default for Strings {
    fn default() -> Self {
        let mut strings = Self { texts: Vec::new(), handles: HashMap::new() };
        strings.intern("");
        strings
    }
}

impl Strings {
    pub fn intern(&mut self, text: &str) -> u64 {
        if let Some(&handle) = self.handles.get(text) {
            return handle;
        }
        let handle = self.texts.len() as u64;
        let text: Arc<str> = text.into();
        self.texts.push(text.clone());
        self.handles.insert(text, handle);
        handle
    }

    pub fn get(&self, handle: u64) -> &str {
        &self.texts[handle as usize]
    }

    pub fn count(&self) -> usize {
        self.texts.len()
    }

    /// In the order of their handles.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(|text| &**text)
    }
}
