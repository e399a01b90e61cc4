//! Makes a formula quick to evaluate.

use crate::formula::{Access, Formula};

impl Formula {
    /// Joins the accesses that make up a box, such as those along one arm of a stencil.
    pub fn simplified(mut self) -> Self {
        for dimension in (0..self.accesses.iter().map(|own| own.subscripts.len()).max().unwrap_or(0).max(1)).rev() {
            let offsets = |own: &Access| own.subscripts.get(dimension).map(|own| own.offsets);
            let rest = |own: &Access| {
                let mut rest = own.clone();
                rest.subscripts.get_mut(dimension).into_iter().for_each(|own| own.offsets = [0; 2]);
                rest
            };
            self.accesses.sort_by_cached_key(|own| (rest(own), offsets(own)));
            self.accesses.dedup_by(|later, earlier| {
                let is_alike = rest(later) == rest(earlier);
                match (offsets(later), earlier.subscripts.get_mut(dimension)) {
                    (Some([first, last]), Some(own)) if is_alike && first <= own.offsets[1] + 1 => {
                        own.offsets[1] = own.offsets[1].max(last);
                        true
                    }
                    (own, _) => is_alike && own.is_none(),
                }
            });
        }
        self
    }
}
