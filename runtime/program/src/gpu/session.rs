//! A device with a program's kernels loaded, and the arrays on it.

use super::{DeviceKind, Kernels, Mirrors, Ordinal, Queue, environment};
use crate::element::Element;
use crate::fault::Stop;

pub struct Gpu {
    pub queue: Queue,
    pub mirrors: Mirrors,
    uses_device_clock: bool,
}

impl Gpu {
    pub fn open(kernels: Kernels, chosen: Option<DeviceKind>, ordinal: Ordinal, unchecked: bool) -> Result<Self, Stop> {
        let kind = chosen.map_or_else(environment::device_kind, Ok)?;
        let queue = Queue::new(environment::open_device(kind, ordinal)?, kernels)?;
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

    pub fn finish(&mut self, writes_counts: bool) -> Result<(), Stop> {
        let settled = self.queue.settle();
        if writes_counts { settled.and(environment::write_counts(self.queue.statistics())) } else { settled }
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
        self.mirrors.end_loans(&mut self.queue)?;
        self.mirrors.clear();
        if has_stopped { self.queue.recover() } else { Ok(()) }
    }

    /// Frees released device memory until at most `bytes` are left, and gives what is.
    pub fn keep_spare(&mut self, bytes: usize) -> Result<usize, Stop> {
        self.mirrors.keep_spare(bytes, &mut self.queue)
    }
}
