//! A stack for generated code, which may need far more than the calling thread has.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::fault::Stop;

/// At least a page on every system.
const GUARD_BYTES: usize = 1 << 16;

pub struct Stack {
    /// The lowest address, where the guard is.
    base: usize,
    bytes: usize,
}

impl Stack {
    /// Only the pages that get used take memory.
    pub fn new(bytes: usize) -> Result<Self, Stop> {
        let failed = || Stop::fault(format!("cannot make a stack for the call: {}", std::io::Error::last_os_error()));
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK | libc::MAP_NORESERVE;
        // SAFETY: an anonymous mapping at an address of the kernel's choice touches no existing memory.
        let base = unsafe { libc::mmap(std::ptr::null_mut(), GUARD_BYTES + bytes, libc::PROT_NONE, flags, -1, 0) };
        if base == libc::MAP_FAILED {
            return Err(failed());
        }
        let stack = Self { base: base as usize, bytes };
        // SAFETY: the range is part of the mapping just made.
        match unsafe { libc::mprotect(base.byte_add(GUARD_BYTES), bytes, libc::PROT_READ | libc::PROT_WRITE) } {
            0 => Ok(stack),
            _ => Err(failed()),
        }
    }

    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let contained = || catch_unwind(AssertUnwindSafe(work));
        // SAFETY: the range is mapped, aligned to pages and borrowed exclusively, and nothing unwinds out of it.
        let outcome = unsafe { psm::on_stack((self.base + GUARD_BYTES) as *mut u8, self.bytes, contained) };
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: the mapping is this stack's own, and nothing runs on it.
        unsafe { libc::munmap(self.base as *mut libc::c_void, GUARD_BYTES + self.bytes) };
    }
}
