//! The interface to devices that run PTX kernels, and NVIDIA GPUs behind it. No other crate sees cudarc.

mod context;
mod cuda;
mod device;
mod fault;
mod sharing;
mod statistics;
mod stream;

pub use cuda::Cuda;
pub use device::{
    Device, DeviceError, DeviceKind, DevicePtr, Event, Kernel, LaunchConfig, Module, Ordinal, Properties, Result,
    look_up,
};
pub use fault::{Fault, FaultKind};
pub use sharing::{Detached, Sharing};
pub use statistics::{KernelStatistics, SECTOR_BYTES, Sectors, Statistics, Transfers};
