//! Counts the work of one task, and tells it when to stop.

pub struct Meter<'a> {
    pub spent: u64,
    allowance: u64,
    is_over: &'a (dyn Fn() -> bool + Sync),
    next_look: u64,
}

impl<'a> Meter<'a> {
    pub fn new(allowance: u64, is_over: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { spent: 0, allowance, is_over, next_look: 0 }
    }

    pub fn is_out(&mut self) -> bool {
        const NODES_BETWEEN_LOOKS: u64 = 4096;
        if self.spent >= self.next_look {
            self.next_look = self.spent + NODES_BETWEEN_LOOKS;
            if (self.is_over)() {
                self.allowance = 0;
            }
        }
        self.spent >= self.allowance
    }
}
