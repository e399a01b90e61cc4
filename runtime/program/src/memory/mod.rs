//! Storage for arrays. Small blocks come from the C allocator, and large ones are mapped.

mod cgroup;
mod limits;
mod mappings;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::ptr::NonNull;

pub use self::limits::LIMITS;
pub(crate) use self::limits::address_space_left;
use self::mappings::Mapping;
pub(crate) use self::mappings::{Mappings, Side, mappings};
use crate::element::Element;
use crate::fault::Stop;

/// A cache line, and the widest vector.
pub const ALIGNMENT: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// `malloc` would hand larger blocks back to the system at once, and the next array would fault its pages in again.
const MAPPED_FROM: usize = 1 << 15;
/// Successive large arrays start this much further into their pages, so that equal subscripts fall into different
/// cache sets.
const STAGGER: usize = 17 * ALIGNMENT;
const STAGGER_STEPS: usize = 32;

/// Stands directly before the cells.
#[derive(Clone, Copy)]
enum Header {
    /// What `malloc` gave.
    Block(usize),
    Mapped(Mapping),
}

pub fn peak_resident_kib() -> u64 {
    // SAFETY: `rusage` is plain integers, for which zero is valid, and the call only fills it in.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_maxrss as u64
    }
}

/// In bytes, if an address space could hold it. No extent is negative.
pub(crate) fn size_of_array(element: Element, shape: &[i64]) -> Option<usize> {
    let product = || shape.iter().try_fold(element.size() as i64, |bytes, &extent| bytes.checked_mul(extent));
    if shape.contains(&0) { Some(0) } else { product().map(|bytes| bytes as usize) }
}

/// The cells of an array, aligned to [`ALIGNMENT`].
pub struct Buffer {
    cells: NonNull<u8>,
    bytes: usize,
}

// SAFETY: a buffer owns its cells as a `Vec` does, and any thread may release them.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// Also says whether the cells are known to be zero; otherwise they are unset.
    pub(crate) fn allocate(element: Element, shape: &[i64], side: Side) -> Result<(Self, bool), Stop> {
        let bytes = size_of_array(element, shape);
        bytes.and_then(|bytes| Self::of_bytes(bytes, side)).ok_or_else(|| Stop::out_of_memory(element, shape))
    }

    fn of_bytes(bytes: usize, side: Side) -> Option<(Self, bool)> {
        let (header, start, zeroed) = if bytes < MAPPED_FROM {
            // SAFETY: `malloc` may be called with any size.
            let base =
                NonNull::new(unsafe { libc::malloc(bytes + ALIGNMENT + size_of::<Header>()) })?.as_ptr() as usize;
            (Header::Block(base), (base + size_of::<Header>()).next_multiple_of(ALIGNMENT), false)
        } else {
            let room = bytes + ALIGNMENT + STAGGER * STAGGER_STEPS;
            let length = room.next_multiple_of(room.min(HUGE_PAGE).next_power_of_two());
            let mut mappings = mappings();
            let (mapping, is_fresh) = mappings.take(length, side, &LIMITS)?;
            let start = mapping.base + ALIGNMENT + STAGGER * (mappings.taken % STAGGER_STEPS);
            if side == Side::Ranks && mappings.hold(mapping, start - ALIGNMENT..start, 0, &LIMITS).is_none() {
                mappings.give_back(mapping);
                return None;
            }
            (Header::Mapped(mapping), start, is_fresh)
        };
        // SAFETY: both branches leave room for an aligned header between the start of the block and `start`.
        unsafe { (start as *mut Header).sub(1).write(header) };
        Some((Self { cells: NonNull::new(start as *mut u8)?, bytes }, zeroed))
    }

    /// A buffer in which every cell is the low bytes of `bits`.
    pub fn filled(element: Element, shape: &[i64], bits: u64) -> Result<Self, Stop> {
        let (buffer, zeroed) = Self::allocate(element, shape, Side::Host)?;
        if !zeroed || bits != 0 {
            // SAFETY: the range is the buffer's own, which is aligned and holds whole cells.
            unsafe { fill(buffer.cells.as_ptr(), buffer.bytes, element, bits) };
        }
        Ok(buffer)
    }

    pub(crate) fn copy_of(bytes: &[u8]) -> Result<Self, Stop> {
        let (buffer, _) = Self::allocate(Element::UInt8, &[bytes.len() as i64], Side::Host)?;
        // SAFETY: the buffer is new, and as long as the slice.
        unsafe { buffer.cells.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(buffer)
    }

    /// # Safety
    /// `cells` came from [`Self::into_raw`], is at least `bytes` long, and has no other owner.
    pub(crate) unsafe fn from_raw(cells: *mut u8, bytes: usize) -> Self {
        Self { cells: NonNull::new(cells).expect("a buffer has an address"), bytes }
    }

    pub(crate) fn address(&self) -> usize {
        self.cells.as_ptr() as usize
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Gives the cells and their size, and gives up ownership until [`release`].
    pub(crate) fn into_raw(self) -> (*mut u8, usize) {
        let buffer = std::mem::ManuallyDrop::new(self);
        (buffer.cells.as_ptr(), buffer.bytes)
    }
}

/// # Safety
/// `cells` is writable for `bytes`, and aligned to the element.
pub unsafe fn fill(cells: *mut u8, bytes: usize, element: Element, bits: u64) {
    use std::mem::MaybeUninit;
    use std::slice::from_raw_parts_mut as slice;
    // SAFETY: the caller's promise; nothing is read.
    unsafe {
        match element.size() {
            2 if bits != 0 => slice(cells.cast(), bytes / 2).fill(MaybeUninit::new(bits as u16)),
            4 if bits != 0 => slice(cells.cast(), bytes / 4).fill(MaybeUninit::new(bits as u32)),
            8 if bits != 0 => slice(cells.cast(), bytes / 8).fill(MaybeUninit::new(bits)),
            _ => cells.write_bytes(bits as u8, bytes),
        }
    }
}

/// Makes sure that these bytes of an array can be written, of which so many will be `used`. `None` without the memory.
///
/// # Safety
/// `cells` came from [`Buffer::into_raw`], has not been released, and has these bytes.
pub(crate) unsafe fn hold(cells: usize, bytes: Range<usize>, used: usize) -> Option<()> {
    // SAFETY: `of_bytes` wrote the header there.
    match unsafe { (cells as *const Header).sub(1).read() } {
        Header::Mapped(mapping) if mapping.side == Side::Ranks => {
            mappings().hold(mapping, cells + bytes.start..cells + bytes.end, used, &LIMITS)
        }
        _ => Some(()),
    }
}

/// # Safety
/// `cells` came from [`Buffer::into_raw`] and is not used again.
pub unsafe fn release(cells: *mut u8) {
    // SAFETY: `of_bytes` wrote the header there.
    match unsafe { cells.cast::<Header>().sub(1).read() } {
        // SAFETY: `base` is what `malloc` gave.
        Header::Block(base) => unsafe { libc::free(base as *mut libc::c_void) },
        Header::Mapped(mapping) => mappings().give_back(mapping),
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the buffer owns its cells.
        unsafe { release(self.cells.as_ptr()) }
    }
}

impl std::ops::Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the buffer owns `bytes` bytes at `cells`, and only a `filled` one is read.
        unsafe { std::slice::from_raw_parts(self.cells.as_ptr(), self.bytes) }
    }
}

impl std::ops::DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the buffer owns `bytes` bytes at `cells`, and is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.cells.as_ptr(), self.bytes) }
    }
}
