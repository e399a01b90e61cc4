//! Arrays that have a place on both the host and the device. Bytes move only when the other side needs them.
//!
//! Generated code knows an array by its host address, and announces each use of it. Host pages that are never touched
//! take no memory, and device memory is taken at the first use there.

mod loans;

use std::collections::BTreeMap;
use std::ops::Range;

use super::pool::Pool;
use super::residence::{Residence, State};
use super::{DeviceError, DevicePtr, Queue};
use crate::element::Element;
use crate::fault::Stop;
use crate::memory;

/// A read on the host fetches this much around it, which costs no more than a single cell.
const PAGE_BYTES: usize = 4096;

/// The discriminants are part of the interface to generated code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum Need {
    Read,
    /// Some cells may be written.
    Update,
    /// Every cell is written before it is read.
    Replace,
}

/// `bytes` bytes, from `offset` after the address `cells`. What lies outside the array of `cells` is left out.
#[derive(Clone, Copy)]
pub struct Region {
    pub cells: usize,
    pub offset: i64,
    pub bytes: i64,
}

struct Mirror {
    host: usize,
    device: Option<DevicePtr>,
    bytes: usize,
    element: Element,
    residence: Residence,
    /// The most bytes that the host has used at once. Its pages for them exist.
    resident_bytes: usize,
}

pub struct Mirrors {
    /// By their host addresses.
    arrays: BTreeMap<usize, Mirror>,
    pool: Pool,
    loans: Vec<loans::Loan>,
    /// The simulator refuses to move cells that have no value, so it gets zeros for them.
    clears_unset: bool,
    /// Without bounds checks, code may stray from the region that it announces.
    whole_arrays: bool,
}

impl Mirror {
    fn device_address(&mut self, pool: &mut Pool, queue: &mut Queue) -> Result<DevicePtr, Stop> {
        let address = self.device.map_or_else(|| pool.take(&mut *queue.device, self.bytes), Ok);
        Ok(*self.device.insert(address.map_err(|error| match error {
            DeviceError::OutOfMemory { .. } => Stop::of_machine(format!(
                "out of device memory: cannot allocate {} {} ({:.1} GB)",
                self.bytes / self.element.size(),
                self.element,
                self.bytes as f64 / 1e9
            )),
            other => other.into(),
        })?))
    }

    /// The host is about to use this many bytes, which its cgroup may have no room for.
    fn make_resident(&mut self, bytes: usize) -> Result<(), Stop> {
        if bytes > self.resident_bytes {
            if !memory::LIMITS.have_room(bytes - self.resident_bytes) {
                return Err(Stop::out_of_memory(self.element, &[(bytes / self.element.size()) as i64]));
            }
            self.resident_bytes = bytes;
        }
        Ok(())
    }

    fn fetch(&mut self, range: Range<usize>, queue: &mut Queue) -> Result<(), Stop> {
        self.make_resident(range.len())?;
        let missing: Vec<_> = self.residence.runs(range).filter(|(_, state)| !state.on_host).collect();
        for (run, state) in missing {
            let cells = (self.host + run.start) as *mut u8;
            if let Some(bits) = state.fill {
                // SAFETY: the run is whole cells of a live array, which generated code is not using during this call.
                unsafe { memory::fill(cells, run.len(), self.element, bits) };
            } else if let Some(device) = self.device.filter(|_| state.on_device) {
                queue.check()?;
                // SAFETY: as above. The bytes are only written.
                let to = unsafe { std::slice::from_raw_parts_mut(cells, run.len()) };
                queue.transfer("copy to the host", run.len(), |own| own.copy_to_host(to, device.offset(run.start)))?;
                queue.busy = false;
            } else {
                continue;
            }
            self.residence.set(run, State { on_host: true, ..state });
        }
        Ok(())
    }

    fn send(
        &mut self,
        range: Range<usize>,
        device: DevicePtr,
        clears_unset: bool,
        is_unused: bool,
        queue: &mut Queue,
    ) -> Result<(), Stop> {
        let missing: Vec<_> = self.residence.runs(range).filter(|(_, state)| !state.on_device).collect();
        for (run, state) in missing {
            let (to, size) = (device.offset(run.start), self.element.size());
            if let Some(bits) = state.fill.or((clears_unset && !state.on_host).then_some(0)) {
                let cell = &bits.to_le_bytes()[..size];
                queue.transfer("fill on the device", run.len(), |own| own.fill(to, cell, run.len() / size))?;
            } else if state.on_host {
                // SAFETY: the run is part of a live array, which generated code is not using during this call.
                let from = unsafe { std::slice::from_raw_parts((self.host + run.start) as *const u8, run.len()) };
                queue.transfer("copy to the device", run.len(), |own| {
                    if is_unused { own.copy_to_unused(to, from) } else { own.copy_to_device(to, from) }
                })?;
            } else {
                continue;
            }
            self.residence.set(run, State { on_device: true, ..state });
        }
        Ok(())
    }

    fn range(&self, Region { cells, offset, bytes }: Region) -> Range<usize> {
        let start = ((cells - self.host) as i64).saturating_add(offset);
        let [start, end] = [start, start.saturating_add(bytes)].map(|at| at.clamp(0, self.bytes as i64) as usize);
        start..end.max(start)
    }
}

fn containing(arrays: &mut BTreeMap<usize, Mirror>, cells: usize) -> &mut Mirror {
    arrays.range_mut(..=cells).next_back().expect("generated code announces only mirrored arrays").1
}

impl Mirrors {
    pub fn new(clears_unset: bool, whole_arrays: bool) -> Self {
        Self { arrays: BTreeMap::new(), pool: Pool::default(), loans: Vec::new(), clears_unset, whole_arrays }
    }

    /// Adds an array whose cells the host has not written. They are to hold `fill`, if there is one.
    ///
    /// # Safety
    /// `cells` is aligned for `element` and writable for `bytes` until [`Self::remove`], and is not used during a call
    /// of a method here.
    pub unsafe fn add(&mut self, cells: usize, bytes: usize, element: Element, fill: Option<u64>) {
        let residence = Residence::new(State { fill, ..State::default() });
        self.arrays.insert(cells, Mirror { host: cells, device: None, bytes, element, residence, resident_bytes: 0 });
    }

    pub fn remove(&mut self, cells: usize) {
        if let Some(Mirror { device: Some(device), bytes, .. }) = self.arrays.remove(&cells) {
            self.pool.give_back(device, bytes);
        }
    }

    pub fn clear(&mut self) {
        while let Some(&cells) = self.arrays.keys().next() {
            self.remove(cells);
        }
    }

    /// Frees released device memory until at most `bytes` are left, and gives what is.
    pub fn keep_spare(&mut self, bytes: usize, queue: &mut Queue) -> Result<usize, Stop> {
        Ok(self.pool.keep_spare(&mut *queue.device, bytes)?)
    }

    pub fn has(&self, cells: usize) -> bool {
        self.arrays.contains_key(&cells)
    }

    /// Notes that the host has written all of an array.
    pub fn hold_on_host(&mut self, cells: usize) {
        let mirror = containing(&mut self.arrays, cells);
        (mirror.residence, mirror.resident_bytes) = (Residence::new(State::HOST), mirror.bytes);
    }

    /// Brings all of an array to the host, if it is one of these.
    pub fn fetch(&mut self, cells: usize, queue: &mut Queue) -> Result<(), Stop> {
        self.arrays.get_mut(&cells).map_or(Ok(()), |mirror| mirror.fetch(0..mirror.bytes, queue))
    }

    /// The bytes and the need that stand for a use.
    fn extent(&mut self, region: Region, need: Need) -> (Range<usize>, Need) {
        let mirror = containing(&mut self.arrays, region.cells);
        match (self.whole_arrays, need) {
            (false, _) => (mirror.range(region), need),
            (true, Need::Read) => (0..mirror.bytes, need),
            (true, _) => (0..mirror.bytes, Need::Update),
        }
    }

    pub fn use_on_host(&mut self, region: Region, need: Need, queue: &mut Queue) -> Result<(), Stop> {
        let (range, need) = self.extent(region, need);
        let mirror = containing(&mut self.arrays, region.cells);
        mirror.make_resident(range.len())?;
        if need != Need::Replace && mirror.residence.runs(range.clone()).any(|(_, state)| !state.on_host) {
            let pages = range.start / PAGE_BYTES * PAGE_BYTES..range.end.next_multiple_of(PAGE_BYTES).min(mirror.bytes);
            mirror.fetch(pages, queue)?;
        }
        if need != Need::Read {
            mirror.residence.set(range, State::HOST);
        }
        Ok(())
    }

    /// Gives the device's address for `region.cells`.
    pub fn use_on_device(&mut self, region: Region, need: Need, queue: &mut Queue) -> Result<DevicePtr, Stop> {
        let (range, need) = self.extent(region, need);
        let mirror = containing(&mut self.arrays, region.cells);
        let is_unused = mirror.device.is_none() && !self.pool.has_spare(mirror.bytes);
        let device = mirror.device_address(&mut self.pool, queue)?;
        queue.staged_bytes += range.len();
        if need != Need::Replace {
            mirror.send(range.clone(), device, self.clears_unset, is_unused, queue)?;
        }
        if need != Need::Read {
            mirror.residence.set(range, State::DEVICE);
        }
        Ok(device.offset(region.cells - mirror.host))
    }

    /// Whether this use on the host would cause a transfer, now or before the next kernel.
    pub fn is_on_device(&mut self, region: Region, need: Need) -> bool {
        let (range, need) = self.extent(region, need);
        let mut runs = containing(&mut self.arrays, region.cells).residence.runs(range);
        runs.any(|(_, state)| state.on_device && (need != Need::Read || !state.on_host && state.fill.is_none()))
    }

    /// Copies each part on the side that has it. The two ranges are the same or do not overlap.
    pub fn copy(&mut self, to: usize, from: usize, bytes: usize, queue: &mut Queue) -> Result<(), Stop> {
        let source = containing(&mut self.arrays, from);
        let (first, source_device) = (from - source.host, source.device);
        let runs: Vec<_> = source.residence.runs(first..first + bytes).filter(|_| to != from).collect();
        let target = containing(&mut self.arrays, to);
        for (run, state) in runs {
            let (skipped, length) = (run.start - first, run.len());
            let start = to - target.host + skipped;
            let copied = match source_device.filter(|_| state.on_device) {
                _ if state.fill.is_some() || state == State::default() => {
                    State { fill: state.fill, ..State::default() }
                }
                Some(source) if !state.on_host || length > PAGE_BYTES => {
                    let to = target.device_address(&mut self.pool, queue)?.offset(start);
                    let from = source.offset(run.start);
                    queue.transfer("copy on the device", 2 * length, |own| own.copy_on_device(to, from, length))?;
                    State::DEVICE
                }
                _ => {
                    // SAFETY: both ranges are parts of live arrays.
                    unsafe { std::ptr::copy((from + skipped) as *const u8, (to + skipped) as *mut u8, length) };
                    State::HOST
                }
            };
            target.residence.set(start..start + length, copied);
        }
        Ok(())
    }
}
