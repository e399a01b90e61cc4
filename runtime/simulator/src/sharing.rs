//! Each simulator has an address space of its own, so memory that they share lies on the host between its uses. The
//! copies in and out stand for no transfer, and are not counted.

use std::cell::UnsafeCell;
use std::slice;

use aptc_gpu::{Detached, DevicePtr, Result, Sharing};

use crate::{Device as _, DeviceError, Simulator, cannot};

const ALIGNMENT: usize = 256;

#[repr(align(256))]
struct Granule(#[allow(dead_code, reason = "it is reached by its address")] UnsafeCell<[u8; ALIGNMENT]>);

struct Block(Vec<Granule>);

// SAFETY: like a GPU's memory, it is for those who know its address to keep their uses apart.
unsafe impl Sync for Block {}

impl Detached for Block {
    fn address(&self) -> u64 {
        self.0.as_ptr() as u64
    }

    fn read(&self, to: &mut [u8]) -> Result<()> {
        // SAFETY: the granules are plain bytes without padding.
        let bytes = unsafe { slice::from_raw_parts(self.address() as *const u8, self.0.len() * ALIGNMENT) };
        to.copy_from_slice(&bytes[..to.len()]);
        Ok(())
    }
}

impl Sharing for Simulator {
    fn follow_default_stream(&mut self) -> Result<()> {
        Ok(())
    }

    unsafe fn borrow(&mut self, address: u64, bytes: usize) -> Result<DevicePtr> {
        let (memory, skipped) = (&mut self.machine.memory, address as usize % ALIGNMENT);
        let start = memory.allocate((skipped + bytes).next_multiple_of(ALIGNMENT), false);
        let own = DevicePtr(start.ok_or(DeviceError::OutOfMemory { bytes })?).offset(skipped);
        // SAFETY: the caller's promise.
        let contents = unsafe { slice::from_raw_parts(address as *const u8, bytes) };
        memory.fill(own.0, contents, 1).map(|()| own).map_err(cannot("borrow memory"))
    }

    unsafe fn hand_back(&mut self, own: DevicePtr, address: u64, bytes: usize, is_changed: bool) -> Result<()> {
        if is_changed {
            // SAFETY: the caller's promise.
            let contents = unsafe { slice::from_raw_parts_mut(address as *mut u8, bytes) };
            self.machine.memory.read(contents, own.0).map_err(cannot("hand memory back"))?;
        }
        self.free(DevicePtr(own.0 - address % ALIGNMENT as u64))
    }

    fn detach(&mut self, allocation: DevicePtr, bytes: usize) -> Result<Box<dyn Detached>> {
        let granules = (0..bytes.div_ceil(ALIGNMENT).max(1)).map(|_| Granule([0; ALIGNMENT].into()));
        let block = Block(granules.collect());
        // SAFETY: the block is new, writable and aligned, and has at least this many bytes.
        unsafe { self.hand_back(allocation, block.address(), bytes, bytes > 0) }?;
        Ok(Box::new(block))
    }
}
