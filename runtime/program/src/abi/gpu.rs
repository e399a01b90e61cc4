//! Kernels, and the arrays that they use.

use std::sync::MutexGuard;

use super::*;
use crate::gpu::{DeviceKind, Kernels, Mirrors, Need, Queue, environment};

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

    /// Frees released device memory until at most `bytes` are left, and gives what is.
    pub fn keep_spare(&mut self, bytes: usize) -> Result<usize, Stop> {
        self.mirrors.keep_spare(bytes, &mut self.queue)
    }
}

pub(super) fn gpu<'a>() -> MutexGuard<'a, Gpu> {
    Run::current().gpu().expect("only a program with kernels asks for the GPU")
}

pub(super) fn with_gpu<T>(work: impl FnOnce(&mut Mirrors, &mut Queue) -> T) -> T {
    let Gpu { queue, mirrors, .. } = &mut *gpu();
    work(mirrors, queue)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_use_on_host(site: Site, part: Descriptor, need: Need) {
    site.expect(with_gpu(|mirrors, queue| mirrors.use_on_host(part.region(), need, queue)));
}

/// Gives the address that a kernel takes for the owner of `part`.
#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_use_on_device(site: Site, part: Descriptor, need: Need) -> u64 {
    site.expect(with_gpu(|mirrors, queue| mirrors.use_on_device(part.region(), need, queue))).0
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn aptc_is_on_device(part: Descriptor, need: Need) -> u64 {
    with_gpu(|mirrors, _| mirrors.is_on_device(part.region(), need)).into()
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
