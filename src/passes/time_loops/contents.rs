//! Which arrays are known to hold the same cells, at a point of a walk through a function.

use std::collections::BTreeMap;

use crate::apt::visit::Uses;
use crate::apt::*;
use crate::passes::Unit;
use crate::passes::copies::have_one_shape;

/// Arrays of one type and shape that have the same label are equal.
#[derive(Clone, Copy, PartialEq)]
pub enum Label {
    Filled(u64),
    /// What an array held when it was copied, and the number of that copy.
    Copied(DataId, usize),
}

#[derive(Clone, Default)]
pub struct Contents {
    labels: BTreeMap<DataId, Label>,
    copies: usize,
}

impl Contents {
    pub fn label(&self, array: DataId) -> Label {
        self.labels.get(&array).copied().unwrap_or(Label::Copied(array, self.copies))
    }

    pub fn are_equal(&self, first: DataId, second: DataId) -> bool {
        self.label(first) == self.label(second)
    }

    pub fn forget(&mut self, uses: &Uses) {
        uses.written.iter().for_each(|array| _ = self.labels.remove(array));
    }

    pub fn execute(&mut self, stmt: &Stmt, uses: &Uses, unit: &Unit) {
        self.forget(uses);
        match &stmt.kind {
            StmtKind::Declare { data, init: Init::Array { fill: Some(fill), .. } } => {
                self.labels.extend(fill.as_const().map(|bits| (*data, Label::Filled(bits))));
            }
            StmtKind::Copy { to, from } if to.whole().and(from.whole()).is_some() && have_one_shape(to, from, unit) => {
                let label = self.label(from.data);
                self.labels.extend([(to.data, label), (from.data, label)]);
                self.copies += 1;
            }
            _ => {}
        }
    }
}
