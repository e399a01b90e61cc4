//! Arguments that are on the device already, and results that stay there.

use super::*;
use crate::gpu::Detached;

/// Kernels rely on it that an array starts at a multiple of this.
const ARRAY_ALIGNMENT: u64 = 16;

pub struct Loan {
    /// The mirror's address on the host.
    cells: usize,
    /// The owner's address for the memory, and the device's.
    address: u64,
    borrowed: DevicePtr,
    is_changed: bool,
}

impl Mirrors {
    /// Adds an array that has its value in others' device memory. One that is not aligned is copied on the device.
    ///
    /// # Safety
    /// As for [`Self::add`]. `memory` stays valid until [`Self::end_loans`], and is writable if it `is_changed`.
    pub unsafe fn borrow(
        &mut self,
        cells: usize,
        memory: Range<usize>,
        element: Element,
        is_changed: bool,
        queue: &mut Queue,
    ) -> Result<(), Stop> {
        let (address, bytes) = (memory.start as u64, memory.len());
        if self.loans.is_empty() {
            queue.device.follow_default_stream()?;
        }
        // SAFETY: the caller's promise.
        let borrowed =
            unsafe { queue.device.borrow(address, bytes).inspect(|_| self.add(cells, bytes, element, None)) }?;
        self.loans.push(Loan { cells, address, borrowed, is_changed });
        let mirror = containing(&mut self.arrays, cells);
        mirror.device = Some(borrowed).filter(|own| own.0.is_multiple_of(ARRAY_ALIGNMENT));
        if mirror.device.is_none() {
            let aligned = mirror.device_address(&mut self.pool, queue)?;
            queue.transfer("copy on the device", 2 * bytes, |own| own.copy_on_device(aligned, borrowed, bytes))?;
        }
        mirror.residence = Residence::new(State::DEVICE);
        Ok(())
    }

    /// Brings all of an array to the device, and gives its address there.
    fn complete_on_device(&mut self, cells: usize, queue: &mut Queue) -> Result<DevicePtr, Stop> {
        let address = self.use_on_device(Region { cells, offset: 0, bytes: i64::MAX }, Need::Read, queue);
        queue.staged_bytes = 0;
        address
    }

    /// Puts the final value of each borrowed array that is changed into its owner's memory.
    pub fn write_loans_back(&mut self, queue: &mut Queue) -> Result<(), Stop> {
        let changed = self.loans.iter().filter(|loan| loan.is_changed).map(|loan| (loan.cells, loan.borrowed));
        for (cells, borrowed) in changed.collect::<Vec<_>>() {
            let (used, bytes) = (self.complete_on_device(cells, queue)?, self.arrays[&cells].bytes);
            if used != borrowed {
                queue.transfer("copy on the device", 2 * bytes, |own| own.copy_on_device(borrowed, used, bytes))?;
            }
        }
        Ok(())
    }

    /// Comes before [`Self::clear`], which would keep the memory for later arrays.
    pub fn end_loans(&mut self, queue: &mut Queue) -> Result<(), Stop> {
        let mut outcome = Ok(());
        for Loan { cells, address, borrowed, is_changed } in std::mem::take(&mut self.loans) {
            let mirror = containing(&mut self.arrays, cells);
            mirror.device.take_if(|used| *used == borrowed);
            // SAFETY: these are the loan's own values, and what `borrow` was promised still holds.
            outcome = outcome.and(unsafe { queue.device.hand_back(borrowed, address, mirror.bytes, is_changed) });
        }
        Ok(outcome?)
    }

    /// Ends an array, mirrored or not, and gives its first `bytes` as device memory.
    ///
    /// # Safety
    /// As for [`Self::add`].
    pub unsafe fn detach(
        &mut self,
        cells: usize,
        bytes: usize,
        element: Element,
        queue: &mut Queue,
    ) -> Result<Box<dyn Detached>, Stop> {
        // The simulator would stumble on what a kernel that has failed left unwritten.
        queue.check()?;
        if !self.arrays.contains_key(&cells) {
            // SAFETY: the caller's promise.
            unsafe { self.add(cells, bytes, element, None) };
            self.hold_on_host(cells);
        }
        let block = self.complete_on_device(cells, queue)?;
        self.arrays.remove(&cells);
        Ok(queue.device.detach(block, bytes)?)
    }
}
