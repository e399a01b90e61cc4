//! The interface that the GPU and the simulator share.

use std::time::Duration;

use aptc_base::fault::Stop;

use super::fault::Fault;
use super::sharing::Sharing;
use super::statistics::Statistics;

pub type Result<T> = std::result::Result<T, DeviceError>;

#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    #[error(
        "no CUDA device is available: {reason}; use `--device sim` (for a built program, APTC_DEVICE=sim) to run the kernels in the simulator"
    )]
    Unavailable { reason: String },
    #[error("out of device memory while allocating {bytes} bytes")]
    OutOfMemory { bytes: usize },
    #[error("invalid PTX: {0}")]
    InvalidPtx(String),
    #[error("the module has no kernel `{0}`")]
    NoSuchKernel(String),
    #[error("cannot launch kernel `{kernel}`: {reason}")]
    InvalidLaunch { kernel: String, reason: String },
    /// The host passed a handle or a range of memory that it may not use.
    #[error("cannot {operation}: {reason}")]
    InvalidArgument { operation: &'static str, reason: String },
    /// The simulator stopped a kernel.
    #[error("{0}")]
    Fault(Box<Fault>),
    /// Launches are asynchronous, so this may be the failure of an earlier kernel.
    #[error("the CUDA driver failed to {operation}: {message}")]
    Driver { operation: &'static str, message: String },
}

impl From<DeviceError> for Stop {
    fn from(error: DeviceError) -> Self {
        Stop::of_machine(error)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Cuda,
    Sim,
}

/// One of the GPUs that the driver shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordinal {
    /// Counted from 0.
    Exactly(usize),
    /// The GPUs are dealt out in turn, and this many others have been dealt one.
    After(usize),
}

impl Ordinal {
    pub const FIRST: Self = Self::Exactly(0);
}

/// An address in device memory. A kernel takes the number as a pointer parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DevicePtr(pub u64);

impl DevicePtr {
    #[must_use]
    pub fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes as u64))
    }
}

/// A loaded PTX module. Like the other handles, it lives as long as the device that issued it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Module(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel(pub usize);

/// A point in the device's queue of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    /// All blocks run at once, so they may wait for one another. There are at most [`Device::resident_blocks`].
    pub is_cooperative: bool,
}

impl LaunchConfig {
    /// A one-dimensional launch without dynamic shared memory.
    pub fn linear(blocks: u32, threads_per_block: u32) -> Self {
        Self { grid: [blocks, 1, 1], block: [threads_per_block, 1, 1], dynamic_shared_bytes: 0, is_cooperative: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Properties {
    pub name: String,
    pub multiprocessors: u32,
    pub memory_bytes: usize,
    /// Static and dynamic shared memory together.
    pub max_shared_bytes_per_block: u32,
}

/// Runs operations in the order in which they are issued. Operations on zero bytes do nothing.
pub trait Device: Sharing + Send {
    fn properties(&self) -> &Properties;

    fn load_module(&mut self, ptx: &str) -> Result<Module>;

    fn kernel(&mut self, module: Module, name: &str) -> Result<Kernel>;

    /// Gives each thread a stack of this size, for kernels whose need the driver cannot work out.
    fn reserve_stack(&mut self, bytes: usize) -> Result<()>;

    /// Returns unwritten memory, aligned to 256 bytes. Zero bytes may be allocated, and are freed like any others.
    fn allocate(&mut self, bytes: usize) -> Result<DevicePtr>;

    fn free(&mut self, allocation: DevicePtr) -> Result<()>;

    /// Writes `count` copies of `element`, one after another.
    fn fill(&mut self, to: DevicePtr, element: &[u8], count: usize) -> Result<()>;

    fn zero(&mut self, to: DevicePtr, bytes: usize) -> Result<()> {
        self.fill(to, &[0], bytes)
    }

    fn copy_to_device(&mut self, to: DevicePtr, from: &[u8]) -> Result<()>;

    /// The same for memory that no earlier operation uses, so that the copy may overlap with them.
    fn copy_to_unused(&mut self, to: DevicePtr, from: &[u8]) -> Result<()>;

    /// Waits for the earlier operations.
    fn copy_to_host(&mut self, to: &mut [u8], from: DevicePtr) -> Result<()>;

    /// The two ranges must not overlap.
    fn copy_on_device(&mut self, to: DevicePtr, from: DevicePtr, bytes: usize) -> Result<()>;

    /// Takes one slot for each kernel parameter, with the value in its low bytes.
    fn launch(&mut self, kernel: Kernel, config: &LaunchConfig, parameters: &[u64]) -> Result<()>;

    /// How many blocks of so many threads, without dynamic shared memory, the device holds at once.
    fn resident_blocks(&mut self, kernel: Kernel, threads: u32) -> Result<u32>;

    fn synchronize(&mut self) -> Result<()>;

    fn record_event(&mut self) -> Result<Event>;

    /// Waits for both events, and returns the device's time between them.
    fn elapsed(&mut self, start: Event, end: Event) -> Result<Duration>;

    fn statistics(&self) -> &Statistics;
}

/// Finds what a handle stands for in a device's table.
pub fn look_up<'a, T>(table: &'a [T], handle: usize, operation: &'static str) -> Result<&'a T> {
    let foreign = || DeviceError::InvalidArgument { operation, reason: "the handle belongs to another device".into() };
    table.get(handle).ok_or_else(foreign)
}
