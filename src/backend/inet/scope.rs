//! The value that each variable has at the point that lowering has reached.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::builder::Value;
use crate::apt::DataId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    Data(DataId),
    Extent(DataId, usize),
    /// The bound of the loop over an index.
    End(DataId),
    /// The jump that is under way, or 0.
    Jump,
    /// The function's result, and the extents of that.
    Returned,
}

#[derive(Default)]
pub struct Scope {
    values: FxHashMap<Slot, Value>,
    /// Each slot that was set, with what it held before.
    journal: Vec<(Slot, Option<Value>)>,
}

impl Scope {
    pub fn find(&self, slot: Slot) -> Option<Value> {
        self.values.get(&slot).copied()
    }

    pub fn get(&self, slot: Slot) -> Value {
        self.find(slot).expect("what is used has been declared")
    }

    pub fn all(&self, slots: &[Slot]) -> Vec<Value> {
        slots.iter().map(|&slot| self.get(slot)).collect()
    }

    pub fn set(&mut self, slot: Slot, value: Value) {
        self.journal.push((slot, self.values.insert(slot, value)));
    }

    pub fn set_all(&mut self, slots: &[Slot], values: &[Value]) {
        slots.iter().zip(values).for_each(|(&slot, &value)| self.set(slot, value));
    }

    pub fn mark(&self) -> usize {
        self.journal.len()
    }

    /// Goes back to `mark`, and gives the values that the slots which were there already had taken since.
    pub fn undo(&mut self, mark: usize) -> BTreeMap<Slot, Value> {
        let mut changed = BTreeMap::new();
        for (slot, before) in self.journal.drain(mark..).rev() {
            let after = match before {
                Some(before) => self.values.insert(slot, before),
                None => self.values.remove(&slot),
            };
            changed.entry(slot).or_insert(after.expect("it was set"));
        }
        changed.retain(|slot, after| self.values.get(slot).is_some_and(|before| before != after));
        changed
    }
}
