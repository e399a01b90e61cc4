//! Makes code for the counter machine shorter, and ready to become a net.

mod forward;
mod liveness;
mod shortcut;

use super::code::Code;

/// The first half, after which the stacks have all their lanes.
pub fn prepare(code: &mut Code) {
    liveness::straighten(code);
    forward::forward_copies(code);
    liveness::save_across_recursion(code);
}

/// The second half, after which a register is empty wherever nothing needs it.
pub fn finish(code: &mut Code) {
    liveness::empty_dead_registers(code);
    shortcut::skip_temporaries(code);
}
