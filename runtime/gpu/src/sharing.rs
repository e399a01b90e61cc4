//! Device memory that other libraries in the process own, or will.

use super::device::{DevicePtr, Result};

/// Memory that has left the device which allocated it, and may outlive that. It is freed when this is dropped.
pub trait Detached: Send + Sync {
    /// As the whole process knows it.
    fn address(&self) -> u64;

    /// Copies its first bytes, once all work in the process has finished.
    fn read(&self, to: &mut [u8]) -> Result<()>;
}

/// The process knows such memory by an address. In the simulator that is one of the host.
pub trait Sharing {
    /// Makes later operations wait for what others have queued on the legacy default stream so far.
    fn follow_default_stream(&mut self) -> Result<()>;

    /// Lets operations use others' memory. The pointer is as aligned as `address`, up to 256 bytes.
    ///
    /// # Safety
    /// The bytes are the device's, and stay valid until [`Self::hand_back`].
    unsafe fn borrow(&mut self, address: u64, bytes: usize) -> Result<DevicePtr>;

    /// Ends a loan. Its owner sees the changes once the device has been synchronised.
    ///
    /// # Safety
    /// The other arguments are those of the loan that gave `own`. If it `is_changed`, the bytes are writable.
    unsafe fn hand_back(&mut self, own: DevicePtr, address: u64, bytes: usize, is_changed: bool) -> Result<()>;

    /// Gives up an allocation, of which the first `bytes` have been written.
    fn detach(&mut self, allocation: DevicePtr, bytes: usize) -> Result<Box<dyn Detached>>;
}
