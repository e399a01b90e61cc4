//! Keeps released device memory for the next array, since the driver's `free` waits for all kernels.
//! The device works in order, so a block can be handed out again while kernels that use it are still queued.

use std::collections::HashMap;

use super::{Device, DeviceError, DevicePtr, Result};

const GRANULE: usize = 256;
/// The pool holds at most this fraction of the device's memory.
const SPARE_SHARE: usize = 4;

#[derive(Default)]
pub struct Pool {
    spare: HashMap<usize, Vec<DevicePtr>>,
    spare_bytes: usize,
}

impl Pool {
    pub fn take(&mut self, device: &mut dyn Device, bytes: usize) -> Result<DevicePtr> {
        let size = bytes.next_multiple_of(GRANULE);
        if let Some(block) = self.spare.get_mut(&size).and_then(Vec::pop) {
            self.spare_bytes -= size;
            return Ok(block);
        }
        if self.spare_bytes > device.properties().memory_bytes / SPARE_SHARE {
            self.empty(device)?;
        }
        match device.allocate(size) {
            Err(DeviceError::OutOfMemory { .. }) if self.spare_bytes > 0 => {
                self.empty(device)?;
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

    fn empty(&mut self, device: &mut dyn Device) -> Result<()> {
        self.spare_bytes = 0;
        self.spare.drain().flat_map(|(_, blocks)| blocks).try_for_each(|block| device.free(block))
    }
}
