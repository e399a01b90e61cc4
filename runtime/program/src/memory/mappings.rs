//! The mappings that hold large arrays. They ask for huge pages, and are kept for a while after their release, because
//! faulting fresh pages in costs more than most patterns that use them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::limits::Limits;

const MOST_SPARE: usize = 32;
/// So much may stay when memory of another size comes, for loops whose temporaries vary in size.
const SMALL_SPARE_BYTES: usize = 64 << 20;
/// The kernel keeps a record of each run of pages that are alike, and allows only so many.
const GRAINS: usize = 1024;
const SMALLEST_GRAIN: usize = 64 << 10;

/// Where an array's cells will be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Host,
    /// On the GPU. Its pages on the host take no memory unless the host uses the array too.
    Device,
    /// Spread over the ranks. A page takes no memory and cannot be written until it is [held](Mappings::hold).
    Ranks,
}

/// The pages of a mapping on [`Side::Ranks`] that this rank holds.
#[derive(Default)]
struct Held {
    /// One for each of up to [`GRAINS`] equal parts.
    grains: Vec<bool>,
    bytes: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Mapping {
    pub base: usize,
    pub length: usize,
    pub side: Side,
}

pub(crate) struct Mappings {
    /// By side.
    live_bytes: [usize; 3],
    /// By the base of the mapping.
    held: BTreeMap<usize, Held>,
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
        Self { live_bytes: [0; 3], held: BTreeMap::new(), spare: Vec::new(), taken: 0 }
    }

    /// Gives a mapping of at least `length` bytes, and whether it is still all zeros.
    pub(super) fn take(&mut self, length: usize, side: Side, limits: &Limits) -> Option<(Mapping, bool)> {
        let fits = |spare: &Mapping| spare.side == side && (length..=length + length / 8).contains(&spare.length);
        let (mapping, is_fresh) = match self.spare.iter().rposition(fits) {
            Some(position) => (self.spare.remove(position), false),
            None => {
                // Spare mappings never raise the peak by much: they go before memory of another size comes.
                self.keep_spare(self.spare_bytes().saturating_sub(length).max(SMALL_SPARE_BYTES));
                let make = |own: &Self| {
                    (side == Side::Ranks || own.is_allowed(length, side, limits)).then(|| map(length, side))?
                };
                let made = make(self).or_else(|| {
                    self.keep_spare(0);
                    make(self)
                });
                (made?, true)
            }
        };
        self.live_bytes[side as usize] += self.bytes(&mapping);
        self.taken += 1;
        Some((mapping, is_fresh))
    }

    fn bytes(&self, mapping: &Mapping) -> usize {
        match mapping.side {
            Side::Ranks => self.held.get(&mapping.base).map_or(0, |held| held.bytes),
            _ => mapping.length,
        }
    }

    /// Makes these `addresses` of a live mapping writable, of which so many bytes will be `used`.
    pub(super) fn hold(
        &mut self,
        mapping: Mapping,
        addresses: Range<usize>,
        used: usize,
        limits: &Limits,
    ) -> Option<()> {
        let grain = mapping.length.div_ceil(GRAINS).next_multiple_of(SMALLEST_GRAIN);
        let wanted = (addresses.start - mapping.base) / grain..(addresses.end - mapping.base).div_ceil(grain);
        let grains = &mut self.held.entry(mapping.base).or_default().grains;
        grains.resize(mapping.length.div_ceil(grain), false);
        let new = grains[wanted.clone()].iter().filter(|&&is_held| !is_held).count();
        if new == 0 {
            return Some(());
        }
        let bytes = (new as f64 * grain as f64 * used as f64 / addresses.len() as f64) as usize;
        if !self.is_allowed(bytes, Side::Ranks, limits) {
            self.keep_spare(0);
            self.is_allowed(bytes, Side::Ranks, limits).then_some(())?;
        }
        let (held, mut start) = (self.held.get_mut(&mapping.base)?, wanted.start * grain);
        // A huge page would take in the gaps between the rows.
        let advice = if 2 * used > addresses.len() { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE };
        for run in held.grains[wanted].chunk_by_mut(|a, b| a == b) {
            let (base, length) = ((mapping.base + start) as *mut _, (run.len() * grain).min(mapping.length - start));
            if !run[0] {
                // SAFETY: the range is part of the mapping, and neither call changes its contents.
                unsafe {
                    libc::madvise(base, length, advice);
                    (libc::mprotect(base, length, libc::PROT_READ | libc::PROT_WRITE) == 0).then_some(())?;
                }
                run.fill(true);
            }
            start += length;
        }
        held.bytes += bytes;
        self.live_bytes[Side::Ranks as usize] += bytes;
        Some(())
    }

    fn is_allowed(&self, length: usize, side: Side, limits: &Limits) -> bool {
        let [on_host, on_device, of_ranks] = self.live_bytes;
        let on_host = on_host + of_ranks + self.spare_bytes() + length;
        on_host + on_device <= limits.machine
            && (side == Side::Device || on_host <= limits.bytes() && limits.have_room(length))
    }

    pub(super) fn give_back(&mut self, mapping: Mapping) {
        self.live_bytes[mapping.side as usize] -= self.bytes(&mapping);
        self.spare.push(mapping);
        if self.spare.len() > MOST_SPARE {
            self.unmap_oldest();
        }
    }

    fn spare_bytes(&self) -> usize {
        self.spare.iter().map(|mapping| self.bytes(mapping)).sum()
    }

    /// Gives released mappings back to the system until at most `bytes` are left.
    pub(crate) fn keep_spare(&mut self, bytes: usize) {
        while self.spare_bytes() > bytes {
            self.unmap_oldest();
        }
    }

    fn unmap_oldest(&mut self) {
        let mapping = self.spare.remove(0);
        self.held.remove(&mapping.base);
        // SAFETY: it comes from `map`, and no array uses it any more.
        unsafe { libc::munmap(mapping.base as *mut libc::c_void, mapping.length) };
    }
}

fn map(length: usize, side: Side) -> Option<Mapping> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // Code may load a cell that it does not use, so all of an array stays readable.
    let (protection, flags) = match side {
        Side::Ranks => (libc::PROT_READ, flags | libc::MAP_NORESERVE),
        _ => (libc::PROT_READ | libc::PROT_WRITE, flags),
    };
    // SAFETY: an anonymous mapping at an address of the kernel's choice touches no existing memory.
    let base = unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) };
    if base == libc::MAP_FAILED {
        return None;
    }
    // SAFETY: the range is the mapping just made, and the advice does not change its contents.
    unsafe { libc::madvise(base, length, libc::MADV_HUGEPAGE) };
    Some(Mapping { base: base as usize, length, side })
}
