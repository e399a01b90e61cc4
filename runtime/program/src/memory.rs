//! Storage for arrays.
//!
//! Small blocks come from the C allocator. Large ones are mapped, with huge pages, and kept for a while after their
//! release, because faulting fresh pages in costs more than most patterns that use them.

use std::ptr::NonNull;
use std::sync::{LazyLock, Mutex, PoisonError};

use crate::element::Element;
use crate::fault::Stop;

/// A cache line, and the widest vector.
pub const ALIGNMENT: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
const MAPPED_FROM: usize = 1 << 20;
const MOST_SPARE_MAPPINGS: usize = 16;
/// Successive large arrays start this much further into their pages, so that equal subscripts fall into different
/// cache sets.
const STAGGER: usize = 17 * ALIGNMENT;
const STAGGER_STEPS: usize = 32;

/// Stands directly before the cells.
#[derive(Clone, Copy)]
struct Header {
    base: usize,
    /// The length of the mapping, or 0 for a block of the C allocator.
    mapped: usize,
}

#[derive(Default)]
struct Mappings {
    live_bytes: usize,
    spare: Vec<Header>,
    made: usize,
}

static MAPPINGS: LazyLock<Mutex<Mappings>> = LazyLock::new(Mutex::default);

/// Linux promises more memory than it has and kills the process that takes it at its word, so the limit is kept here.
pub static MACHINE_BYTES: LazyLock<usize> = LazyLock::new(|| {
    // SAFETY: `sysinfo` is plain integers, for which zero is valid, and the call only fills it in.
    let info = unsafe {
        let mut info: libc::sysinfo = std::mem::zeroed();
        libc::sysinfo(&mut info);
        info
    };
    (info.totalram + info.totalswap) as usize * info.mem_unit as usize
});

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

/// Gives released mappings back to the system, oldest first, until at most `bytes` are left.
pub(crate) fn keep_spare(bytes: usize) {
    let spare = &mut MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner).spare;
    while spare.iter().map(|header| header.mapped).sum::<usize>() > bytes {
        unmap(spare.remove(0));
    }
}

impl Mappings {
    /// Gives a mapping of at least `length` bytes, and whether it is still all zeros.
    fn take(&mut self, length: usize) -> Option<(Header, bool)> {
        let reused = self.spare.iter().rposition(|spare| (length..=length + length / 8).contains(&spare.mapped));
        let (header, fresh) = match reused {
            Some(position) => (self.spare.remove(position), false),
            None => {
                // Spare mappings never raise the peak by much: they go before memory of another size comes.
                let mut freed = 0;
                while freed < length && !self.spare.is_empty() {
                    freed += unmap(self.spare.remove(0));
                }
                ((self.live_bytes + length <= *MACHINE_BYTES).then(|| map(length))??, true)
            }
        };
        self.live_bytes += header.mapped;
        Some((header, fresh))
    }

    fn give_back(&mut self, header: Header) {
        self.live_bytes -= header.mapped;
        self.spare.push(header);
        if self.spare.len() > MOST_SPARE_MAPPINGS {
            unmap(self.spare.remove(0));
        }
    }
}

fn map(length: usize) -> Option<Header> {
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: an anonymous mapping at an address of the kernel's choice touches no existing memory.
    let base = unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) };
    if base == libc::MAP_FAILED {
        return None;
    }
    // SAFETY: the range is the mapping just made, and the advice does not change its contents.
    unsafe { libc::madvise(base, length, libc::MADV_HUGEPAGE) };
    Some(Header { base: base as usize, mapped: length })
}

fn unmap(header: Header) -> usize {
    // SAFETY: the header describes a mapping from `map` that no array uses any more.
    unsafe { libc::munmap(header.base as *mut libc::c_void, header.mapped) };
    header.mapped
}

/// The cells of an array, aligned to [`ALIGNMENT`].
pub struct Buffer {
    cells: NonNull<u8>,
    bytes: usize,
}

impl Buffer {
    /// Also says whether the cells are known to be zero; otherwise they are unset.
    pub(crate) fn allocate(element: Element, shape: &[i64]) -> Result<(Self, bool), Stop> {
        let bytes = size_of_array(element, shape).filter(|&bytes| bytes <= *MACHINE_BYTES);
        bytes.and_then(Self::of_bytes).ok_or_else(|| Stop::out_of_memory(element, shape))
    }

    fn of_bytes(bytes: usize) -> Option<(Self, bool)> {
        let (header, start, zeroed) = if bytes < MAPPED_FROM {
            // SAFETY: `malloc` may be called with any size.
            let base =
                NonNull::new(unsafe { libc::malloc(bytes + ALIGNMENT + size_of::<Header>()) })?.as_ptr() as usize;
            (Header { base, mapped: 0 }, (base + size_of::<Header>()).next_multiple_of(ALIGNMENT), false)
        } else {
            let mut mappings = MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner);
            let (header, fresh) =
                mappings.take((bytes + ALIGNMENT + STAGGER * STAGGER_STEPS).next_multiple_of(HUGE_PAGE))?;
            mappings.made += 1;
            (header, header.base + ALIGNMENT + STAGGER * (mappings.made % STAGGER_STEPS), fresh)
        };
        // SAFETY: both branches leave room for an aligned header between the start of the block and `start`.
        unsafe { (start as *mut Header).sub(1).write(header) };
        Some((Self { cells: NonNull::new(start as *mut u8)?, bytes }, zeroed))
    }

    /// A buffer in which every cell is the low bytes of `bits`.
    pub fn filled(element: Element, shape: &[i64], bits: u64) -> Result<Self, Stop> {
        let (buffer, zeroed) = Self::allocate(element, shape)?;
        if !zeroed || bits != 0 {
            // SAFETY: the range is the buffer's own, which is aligned and holds whole cells.
            unsafe { fill(buffer.cells.as_ptr(), buffer.bytes, element, bits) };
        }
        Ok(buffer)
    }

    pub(crate) fn copy_of(bytes: &[u8]) -> Result<Self, Stop> {
        let (buffer, _) = Self::allocate(Element::UInt8, &[bytes.len() as i64])?;
        // SAFETY: the buffer is new, and as long as the slice.
        unsafe { buffer.cells.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(buffer)
    }

    /// # Safety
    /// `cells` came from [`Self::into_raw`], is at least `bytes` long, and has no other owner.
    pub(crate) unsafe fn from_raw(cells: *mut u8, bytes: usize) -> Self {
        Self { cells: NonNull::new(cells).expect("a buffer has an address"), bytes }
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

/// # Safety
/// `cells` came from [`Buffer::into_raw`] and is not used again.
pub unsafe fn release(cells: *mut u8) {
    // SAFETY: `of_bytes` wrote the header there.
    let header = unsafe { cells.cast::<Header>().sub(1).read() };
    if header.mapped == 0 {
        // SAFETY: `base` is what `malloc` gave.
        unsafe { libc::free(header.base as *mut libc::c_void) };
    } else {
        MAPPINGS.lock().unwrap_or_else(PoisonError::into_inner).give_back(header);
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
