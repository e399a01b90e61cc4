//! Devices that run PTX kernels: an NVIDIA GPU, or a simulator that checks the kernels as it runs them.

mod cuda;
mod device;
pub mod sim;
mod statistics;

pub use device::{
    Device, DeviceError, DeviceKind, DevicePtr, Event, Kernel, LaunchConfig, Module, Properties, Result, open,
};
pub use statistics::{KernelStatistics, SECTOR_BYTES, Sectors, Statistics, Transfers};
