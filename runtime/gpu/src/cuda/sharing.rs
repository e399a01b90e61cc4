//! All users of the primary context have one address space, so sharing memory takes no more than keeping books.

use cudarc::driver::sys::{CUevent_flags, CUevent_wait_flags};

use super::*;
use crate::sharing::{Detached, Sharing};

struct Block {
    /// Memory lasts only as long as its context.
    context: Context,
    address: u64,
}

// SAFETY: driver handles belong to the context, not to a thread, and each operation binds the context first.
unsafe impl Send for Block {}
// SAFETY: as above, and the driver may be called from several threads at once.
unsafe impl Sync for Block {}

impl Detached for Block {
    fn address(&self) -> u64 {
        self.address
    }

    fn read(&self, to: &mut [u8]) -> Result<()> {
        let _current = self.context.push().map_err(failed_to("bind its context"))?;
        result::ctx::synchronize().map_err(failed_to("finish its work"))?;
        // SAFETY: the driver writes only `to` on the host, before it returns, and checks the device range.
        unsafe { result::memcpy_dtoh_sync(to, self.address) }.map_err(failed_to("copy to the host"))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // A library that has taken the memory may still have work on it in any stream.
        if let Ok(_current) = self.context.push()
            && result::ctx::synchronize().is_ok()
        {
            // SAFETY: the allocation is live and this value's own, and no work is pending.
            let _ = unsafe { result::free_sync(self.address) };
        }
    }
}

impl Sharing for Cuda {
    fn follow_default_stream(&mut self) -> Result<()> {
        let _current = self.bind()?;
        let event =
            result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING).map_err(failed_to("create an event"))?;
        // SAFETY: the event is live until it is destroyed here, which the driver allows while a stream waits for it.
        let outcome = unsafe {
            let wait =
                |()| result::stream::wait_event(self.stream.handle, event, CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT);
            result::event::record(event, result::stream::null()).and_then(wait).and(result::event::destroy(event))
        };
        outcome.map_err(failed_to("wait for the caller's stream"))
    }

    unsafe fn borrow(&mut self, address: u64, _: usize) -> Result<DevicePtr> {
        Ok(DevicePtr(address))
    }

    unsafe fn hand_back(&mut self, _: DevicePtr, _: u64, _: usize, _: bool) -> Result<()> {
        Ok(())
    }

    fn detach(&mut self, allocation: DevicePtr, _: usize) -> Result<Box<dyn Detached>> {
        let context = Context::retain(self.context.device).map_err(failed_to("retain its context"))?;
        if !self.allocations.remove(&allocation) {
            let reason = format!("{:#x} is not the start of a live allocation", allocation.0);
            return Err(DeviceError::InvalidArgument { operation: "hand over memory", reason });
        }
        Ok(Box::new(Block { context, address: allocation.0 }))
    }
}
