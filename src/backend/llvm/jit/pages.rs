//! The memory of linked code.

use std::io;
use std::ops::Range;

/// At least a page on every system.
pub const PAGE_BYTES: usize = 1 << 16;

pub struct Pages {
    pub start: usize,
    bytes: usize,
}

impl Pages {
    /// They are writable, and hold zeros.
    pub fn new(bytes: usize) -> io::Result<Self> {
        let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: an anonymous mapping at an address of the kernel's choice touches no existing memory.
        match unsafe { libc::mmap(std::ptr::null_mut(), bytes, protection, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self { start: start as usize, bytes }),
        }
    }

    /// Only for use before [`Self::seal`].
    pub fn contents(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is this value's own, and is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start as *mut u8, self.bytes) }
    }

    /// Makes `code` executable, and both it and `constants` read-only. Both start at multiples of [`PAGE_BYTES`].
    pub fn seal(&mut self, code: Range<usize>, constants: Range<usize>) -> io::Result<()> {
        #[cfg(target_arch = "aarch64")]
        {
            unsafe extern "C" {
                fn __clear_cache(start: usize, end: usize);
            }
            // SAFETY: the range is part of the mapping.
            unsafe { __clear_cache(self.start + code.start, self.start + code.end) };
        }
        for (part, protection) in [(code, libc::PROT_READ | libc::PROT_EXEC), (constants, libc::PROT_READ)] {
            // SAFETY: the range is part of the mapping, to which there is no reference.
            if unsafe { libc::mprotect((self.start + part.start) as *mut _, part.len(), protection) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own, and none of its code runs any more.
        unsafe { libc::munmap(self.start as *mut _, self.bytes) };
    }
}
