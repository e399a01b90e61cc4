//! A GPU's primary context, which all users of CUDA in a process share.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use cudarc::driver::{DriverError, result, sys};

pub struct Context {
    pub device: sys::CUdevice,
    handle: sys::CUcontext,
}

/// While this lives, the context is current on its thread. Then the caller's own is current again.
#[must_use]
pub struct Current(PhantomData<*const ()>);

/// Why this process cannot use the driver, if that is known without calling it.
pub fn obstacle() -> Option<&'static str> {
    static FIRST_USER: AtomicU32 = AtomicU32::new(0);
    // SAFETY: this loads NVIDIA's driver library, whose initialisers have no preconditions.
    if !unsafe { sys::is_culib_present() } {
        return Some("the NVIDIA driver (libcuda) was not found");
    }
    let process = std::process::id();
    let is_inherited = FIRST_USER.compare_exchange(0, process, SeqCst, SeqCst).is_err_and(|first| first != process);
    is_inherited
        .then_some("CUDA does not work in the child of a fork if the parent has used it; spawn the process instead")
}

impl Context {
    /// The driver has given the device.
    pub fn retain(device: sys::CUdevice) -> Result<Self, DriverError> {
        // SAFETY: the device is one that the driver has given.
        Ok(Self { device, handle: unsafe { result::primary_ctx::retain(device) }? })
    }

    pub fn push(&self) -> Result<Current, DriverError> {
        // SAFETY: the context stays retained while `self` lives.
        unsafe { sys::cuCtxPushCurrent_v2(self.handle) }.result().map(|()| Current(PhantomData))
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: this thread has pushed a context, and the call only stores its handle.
        let _ = unsafe { sys::cuCtxPopCurrent_v2(&mut std::ptr::null_mut()) };
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this pairs with the one retain.
        let _ = unsafe { result::primary_ctx::release(self.device) };
    }
}
