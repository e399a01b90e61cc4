//! Devices that run PTX kernels: an NVIDIA GPU, or a simulator that checks the kernels as it runs them.

mod cuda;
mod device;
pub(crate) mod environment;
mod mirrors;
mod pool;
mod queue;
mod residence;
pub mod sim;
mod statistics;

pub use device::{
    Device, DeviceError, DeviceKind, DevicePtr, Event, Kernel, LaunchConfig, Module, Properties, Result, open,
};
pub use mirrors::Need;
pub(crate) use mirrors::{Mirrors, Region};
pub(crate) use queue::Queue;
pub use queue::{DEVICE_DEPTH, Entry, FaultSite, GAVE_UP, Kernels};
pub use statistics::{KernelStatistics, SECTOR_BYTES, Sectors, Statistics, Transfers};
