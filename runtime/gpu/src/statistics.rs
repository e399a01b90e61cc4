//! What a device has done since it was opened.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The unit in which a GPU moves global memory.
pub const SECTOR_BYTES: u64 = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    pub to_device: Transfers,
    /// Those of `to_device` that did not have to wait for earlier work.
    pub overlapped: Transfers,
    pub to_host: Transfers,
    pub on_device: Transfers,
    pub allocations: u64,
    /// Calls of `Device::synchronize`.
    pub synchronizations: u64,
    /// The kernels that have been launched, by name.
    pub kernels: BTreeMap<String, KernelStatistics>,
}

impl Statistics {
    pub fn launches(&self) -> u64 {
        self.kernels.values().map(|kernel| kernel.launches).sum()
    }

    /// How often the host has waited for the device.
    pub fn waits(&self) -> u64 {
        self.to_host.count + self.synchronizations
    }

    /// Counts a launch, and returns the kernel's entry for further counts.
    pub fn record_launch(&mut self, name: &str) -> &mut KernelStatistics {
        let kernel = self.kernels.entry(name.to_owned()).or_default();
        kernel.launches += 1;
        kernel
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transfers {
    pub count: u64,
    pub bytes: u64,
}

impl Transfers {
    pub fn record(&mut self, bytes: usize) {
        self.count += 1;
        self.bytes += bytes as u64;
    }
}

/// Totals over a kernel's launches. A real GPU counts only `launches`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelStatistics {
    pub launches: u64,
    pub warp_instructions: u64,
    pub thread_instructions: u64,
    pub global_loads: Sectors,
    pub global_stores: Sectors,
    /// Sectors of global memory that atomic instructions touched. No block's cache serves them.
    pub global_atomic_sectors: u64,
    /// Passes through shared memory beyond the fewest that accesses of their width need.
    pub shared_bank_conflicts: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sectors {
    /// The distinct sectors of each warp instruction, summed.
    pub requested: u64,
    /// The requested sectors that the block's cache did not hold.
    pub moved: u64,
}
