//! The thread's floating-point mode. A caller may have chosen flush-to-zero, another rounding or traps, under which a
//! program would give other numbers.

use std::arch::asm;
use std::marker::PhantomData;

/// While this lives, its thread has IEEE 754's default mode. Then the earlier mode and exception flags come back.
pub struct DefaultFloatMode {
    earlier: State,
    on_this_thread: PhantomData<*const ()>,
}

impl DefaultFloatMode {
    pub fn enter() -> Self {
        Self { earlier: exchange(DEFAULT), on_this_thread: PhantomData }
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        exchange(self.earlier);
    }
}

/// MXCSR.
#[cfg(target_arch = "x86_64")]
type State = u32;
#[cfg(target_arch = "x86_64")]
const DEFAULT: State = 0x1f80;

#[cfg(target_arch = "x86_64")]
fn exchange(new: State) -> State {
    let mut old = 0;
    // SAFETY: both addresses are those of live words, and `new` is the default or was read from the register.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new, options(nostack)) };
    old
}

/// FPCR and FPSR.
#[cfg(target_arch = "aarch64")]
type State = [u64; 2];
#[cfg(target_arch = "aarch64")]
const DEFAULT: State = [0; 2];

#[cfg(target_arch = "aarch64")]
fn exchange(new: State) -> State {
    let (control, status);
    // SAFETY: only the two registers change, and `new` is the default or was read from them.
    unsafe {
        asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack));
        asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) new[0], in(reg) new[1], options(nostack));
    }
    [control, status]
}
