//! Kernels, and the arrays that they use.

use std::sync::MutexGuard;

use super::*;
use crate::gpu::{DeviceKind, Kernels, Mirrors, Need, Queue, Region, environment};

pub(super) struct Gpu {
    pub queue: Queue,
    mirrors: Mirrors,
    uses_device_clock: bool,
}

impl Gpu {
    pub fn open(kernels: Kernels, chosen: Option<DeviceKind>, unchecked: bool) -> Result<Self, Stop> {
        let kind = chosen.map_or_else(environment::device_kind, Ok)?;
        let queue = Queue::new(environment::open_device(kind)?, kernels)?;
        Ok(Self {
            queue,
            mirrors: Mirrors::new(kind == DeviceKind::Sim, unchecked),
            uses_device_clock: environment::uses_device_clock(),
        })
    }

    /// What `get_time_nano` gives, if that is the device's to say.
    pub fn nanoseconds(&mut self) -> Option<Result<u64, Stop>> {
        self.uses_device_clock.then(|| Ok(self.queue.read_clock()?.as_nanos() as u64))
    }

    pub fn finish(&mut self) -> Result<(), Stop> {
        self.queue.settle().and(environment::write_counts(self.queue.statistics()))
    }

    /// Mirrors an array that the host has filled.
    ///
    /// # Safety
    /// As for [`Mirrors::add`], but cells that no code writes need only be readable.
    pub unsafe fn adopt(&mut self, cells: usize, bytes: usize, element: Element) {
        // SAFETY: the caller's promise. The host keeps its value of such cells, so none is fetched.
        unsafe { self.mirrors.add(cells, bytes, element, None) };
        self.mirrors.hold_on_host(cells);
    }

    /// Brings all of an array to the host, if it is mirrored.
    pub fn fetch(&mut self, cells: usize) -> Result<(), Stop> {
        self.mirrors.fetch(cells, &mut self.queue)
    }

    /// Makes ready for another run.
    pub fn reset(&mut self, has_stopped: bool) -> Result<(), Stop> {
        self.mirrors.clear();
        if has_stopped { self.queue.recover() } else { Ok(()) }
    }
}

fn gpu<'a>() -> MutexGuard<'a, Gpu> {
    Run::current().gpu().expect("only a program with kernels asks for the GPU")
}

fn with_gpu<T>(work: impl FnOnce(&mut Mirrors, &mut Queue) -> T) -> T {
    let Gpu { queue, mirrors, .. } = &mut *gpu();
    work(mirrors, queue)
}

/// Like `aptc_allocate`, but the cells are filled only on the side that first uses them.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_gpu_allocate(
    site: Site,
    ty: u64,
    rank: usize,
    shape: *const i64,
    filled: u64,
    bits: u64,
) -> *mut u8 {
    // SAFETY: the module's contract.
    let shape = unsafe { std::slice::from_raw_parts(shape, rank) };
    let (cells, bytes) = site.expect(arrays::allocate(element(ty), shape, None));
    let fill = (filled != 0 || Run::current().image.unchecked).then_some(bits);
    // SAFETY: the array is new, and generated code ends it with `aptc_gpu_release`.
    with_gpu(|mirrors, _| unsafe { mirrors.add(cells as usize, bytes, element(ty), fill) });
    cells
}

/// Mirrors an array that `aptc_open` has filled.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_gpu_adopt(cells: usize, bytes: usize, ty: u64) {
    // SAFETY: the module's contract; generated code ends the array with `aptc_gpu_release`.
    unsafe { gpu().adopt(cells, bytes, element(ty)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_gpu_release(cells: *mut u8) {
    with_gpu(|mirrors, _| mirrors.remove(cells as usize));
    // SAFETY: the module's contract.
    unsafe { arrays::aptc_release(cells) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_gpu_copy(site: Site, to: usize, from: usize, bytes: usize) {
    site.expect(with_gpu(|mirrors, queue| mirrors.copy(to, from, bytes, queue)));
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn aptc_use_on_host(site: Site, cells: usize, offset: i64, bytes: i64, need: Need) {
    site.expect(with_gpu(|mirrors, queue| mirrors.use_on_host(Region { cells, offset, bytes }, need, queue)));
}

/// Gives the address that a kernel takes for `cells`.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn aptc_use_on_device(site: Site, cells: usize, offset: i64, bytes: i64, need: Need) -> u64 {
    site.expect(with_gpu(|mirrors, queue| mirrors.use_on_device(Region { cells, offset, bytes }, need, queue))).0
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn aptc_is_on_device(cells: usize, offset: i64, bytes: i64, need: Need) -> u64 {
    with_gpu(|mirrors, _| mirrors.is_on_device(Region { cells, offset, bytes }, need)).into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_launch(site: Site, kernel: usize, blocks: u64, count: usize, words: *const u64) {
    // SAFETY: the module's contract.
    let parameters = unsafe { std::slice::from_raw_parts(words, count) };
    site.expect(with_gpu(|_, queue| queue.launch(kernel, blocks, parameters)));
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn aptc_gave_up(site: Site) -> u64 {
    site.expect(with_gpu(|_, queue| queue.gave_up())).into()
}
