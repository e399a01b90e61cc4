//! The mappings that hold large arrays. They ask for huge pages, and are kept for a while after their release, because
//! faulting fresh pages in costs more than most patterns that use them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::limits::Limits;

const MOST_SPARE: usize = 32;
/// So much may stay when memory of another size comes, for loops whose temporaries vary in size.
const SMALL_SPARE_BYTES: usize = 64 << 20;

/// Where an array's cells will be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Host,
    /// On the GPU. Its pages on the host take no memory unless the host uses the array too.
    Device,
}

#[derive(Clone, Copy)]
pub(super) struct Mapping {
    pub base: usize,
    pub length: usize,
    pub side: Side,
}

pub(crate) struct Mappings {
    /// By side.
    live_bytes: [usize; 2],
    /// Oldest first.
    spare: Vec<Mapping>,
    /// How many have been handed out.
    pub(super) taken: usize,
}

/// The process's own.
pub(crate) fn mappings() -> MutexGuard<'static, Mappings> {
    static MAPPINGS: Mutex<Mappings> = Mutex::new(Mappings::new());
    MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Mappings {
    pub(super) const fn new() -> Self {
        Self { live_bytes: [0; 2], spare: Vec::new(), taken: 0 }
    }

    /// Gives a mapping of at least `length` bytes, and whether it is still all zeros.
    pub(super) fn take(&mut self, length: usize, side: Side, limits: &Limits) -> Option<(Mapping, bool)> {
        let fits = |spare: &Mapping| spare.side == side && (length..=length + length / 8).contains(&spare.length);
        let (mapping, is_fresh) = match self.spare.iter().rposition(fits) {
            Some(position) => (self.spare.remove(position), false),
            None => {
                // Spare mappings never raise the peak by much: they go before memory of another size comes.
                self.keep_spare(self.spare_bytes().saturating_sub(length).max(SMALL_SPARE_BYTES));
                let make = |own: &Self| own.is_allowed(length, side, limits).then(|| map(length, side))?;
                let made = make(self).or_else(|| {
                    self.keep_spare(0);
                    make(self)
                });
                (made?, true)
            }
        };
        self.live_bytes[side as usize] += mapping.length;
        self.taken += 1;
        Some((mapping, is_fresh))
    }

    fn is_allowed(&self, length: usize, side: Side, limits: &Limits) -> bool {
        let on_host = self.live_bytes[Side::Host as usize] + self.spare_bytes() + length;
        on_host + self.live_bytes[Side::Device as usize] <= limits.machine
            && (side == Side::Device || on_host <= limits.bytes() && limits.have_room(length))
    }

    pub(super) fn give_back(&mut self, mapping: Mapping) {
        self.live_bytes[mapping.side as usize] -= mapping.length;
        self.spare.push(mapping);
        if self.spare.len() > MOST_SPARE {
            unmap(self.spare.remove(0));
        }
    }

    fn spare_bytes(&self) -> usize {
        self.spare.iter().map(|mapping| mapping.length).sum()
    }

    /// Gives released mappings back to the system until at most `bytes` are left.
    pub(crate) fn keep_spare(&mut self, bytes: usize) {
        while self.spare_bytes() > bytes {
            unmap(self.spare.remove(0));
        }
    }
}

fn map(length: usize, side: Side) -> Option<Mapping> {
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: an anonymous mapping at an address of the kernel's choice touches no existing memory.
    let base = unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) };
    if base == libc::MAP_FAILED {
        return None;
    }
    // SAFETY: the range is the mapping just made, and the advice does not change its contents.
    unsafe { libc::madvise(base, length, libc::MADV_HUGEPAGE) };
    Some(Mapping { base: base as usize, length, side })
}

fn unmap(mapping: Mapping) {
    // SAFETY: it comes from `map`, and no array uses it any more.
    unsafe { libc::munmap(mapping.base as *mut libc::c_void, mapping.length) };
}
