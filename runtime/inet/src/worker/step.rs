//! One redex at a time, for looking at a net on its way. Every definition is a block.

use super::Worker;
use super::buffers::Rule;

impl Worker<'_, '_> {
    /// Reduces until it has done `count` interactions in all, or nothing is left.
    pub fn step_until(&mut self, count: u64) {
        use Rule::*;
        (self.until, self.drained) = (0, 0);
        let mut registers = self.take_registers();
        while self.interactions < count {
            let mut rules = [Erase, Annihilate, Operate, Switch, Apply, Amb, Commute].into_iter();
            match rules.find_map(|rule| Some((rule, self.buffers.pop(rule)?))) {
                Some((Erase, (a, b))) => self.erase(a, b),
                Some((Annihilate, (a, b))) => self.annihilate(a, b),
                Some((Operate, (a, b))) => self.operate(a, b),
                Some((Switch, (a, b))) => self.switch(a, b),
                Some((Amb, (a, b))) => self.amb(a, b),
                Some((_, (a, b))) if b.tag() == crate::port::OPERATOR => self.apply(a, b),
                Some((_, (a, b))) => self.commute(a, b),
                None if self.run_calls(&mut registers) => {}
                None => break,
            }
            self.report();
        }
        self.registers = Some(registers);
    }
}
