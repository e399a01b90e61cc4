//! Keeps released device memory for the next array, since the driver's `free` waits for all kernels.
//! The device works in order, so a block can be handed out again while kernels that use it are still queued.

use std::collections::BTreeMap;

use super::{Device, DeviceError, DevicePtr, Result};

const GRANULE: usize = 256;
/// The pool is emptied before a new allocation if it holds more than this fraction of the device's memory.
const SPARE_SHARE: usize = 4;

#[derive(Default)]
pub struct Pool {
    /// By size.
    spare: BTreeMap<usize, Vec<DevicePtr>>,
    spare_bytes: usize,
}

impl Pool {
    /// Whether [`Self::take`] would hand out a block that queued kernels may still use.
    pub fn has_spare(&self, bytes: usize) -> bool {
        self.spare.get(&bytes.next_multiple_of(GRANULE)).is_some_and(|blocks| !blocks.is_empty())
    }

    pub fn take(&mut self, device: &mut dyn Device, bytes: usize) -> Result<DevicePtr> {
        let size = bytes.next_multiple_of(GRANULE);
        if let Some(block) = self.spare.get_mut(&size).and_then(Vec::pop) {
            self.spare_bytes -= size;
            return Ok(block);
        }
        if self.spare_bytes > device.properties().memory_bytes / SPARE_SHARE {
            self.keep_spare(device, 0)?;
        }
        match device.allocate(size) {
            Err(DeviceError::OutOfMemory { .. }) if self.spare_bytes > 0 => {
                self.keep_spare(device, 0)?;
                device.allocate(size)
            }
            outcome => outcome,
        }
    }

    pub fn give_back(&mut self, block: DevicePtr, bytes: usize) {
        let size = bytes.next_multiple_of(GRANULE);
        self.spare.entry(size).or_default().push(block);
        self.spare_bytes += size;
    }

    /// Frees blocks, largest first, until at most `bytes` are left, and gives what is.
    pub fn keep_spare(&mut self, device: &mut dyn Device, bytes: usize) -> Result<usize> {
        while self.spare_bytes > bytes {
            let mut largest = self.spare.last_entry().expect("the bytes are those of the blocks");
            match largest.get_mut().pop() {
                Some(block) => {
                    self.spare_bytes -= largest.key();
                    device.free(block)?;
                }
                None => _ = largest.remove(),
            }
        }
        Ok(self.spare_bytes)
    }
}
