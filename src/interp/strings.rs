//! Finds the strings that a program still holds, so that the others can be freed.

use std::collections::HashMap;

use super::*;

impl Interpreter<'_> {
    /// Only between statements, when every handle is in a frame. A scalar of another type may keep one string too many.
    pub(super) fn collect_strings(&mut self) {
        let (mut scalars, mut arrays) = (Vec::new(), HashMap::new());
        for slot in self.callers.iter().flatten().chain(&self.frame) {
            match slot {
                Slot::Scalar(bits) => scalars.push(*bits),
                // A deep recursion may pass one array down through all of its frames.
                Slot::Array(array) if array.element == Element::String => {
                    let bytes = array.bytes();
                    arrays.insert((bytes.as_ptr(), bytes.len()), array);
                }
                Slot::Array(_) => {}
            }
        }
        let cells = arrays
            .into_iter()
            .flat_map(|((_, bytes), array)| (0..bytes / Element::String.size()).map(|cell| array.load(cell)));
        self.host.collect_strings(scalars.into_iter().chain(cells));
    }
}
