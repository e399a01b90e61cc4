//! Runs a launch: checks its configuration, and schedules its blocks.

mod access;
mod block;
mod block_state;
mod collective;
mod limits;
mod order;
mod step;
mod warp;

use std::collections::VecDeque;

pub use limits::{MAX_SHARED_BYTES, check_module};

use super::SimOptions;
use super::memory::GlobalMemory;
use super::memory::traffic::Cache;
use super::program::{Function, Pc, Program};
use super::race::RaceDetector;
use aptc_gpu::{DeviceError, KernelStatistics, LaunchConfig, Result, Statistics};
use aptc_gpu::{Fault, FaultKind};
use block::{Block, Progress};
use order::Order;

/// The state that outlasts a launch.
pub struct Machine {
    pub memory: GlobalMemory,
    /// What a thread may use for a recursion.
    pub stack_bytes: usize,
    /// For each thread that the device can hold, so much of its memory is set aside beyond the default stack.
    local_bytes: usize,
    options: SimOptions,
    order: Order,
    races: Option<RaceDetector>,
    /// Of the running block: one for loads, one for stores.
    caches: [Cache; 2],
}

struct Launch<'a> {
    machine: &'a mut Machine,
    program: &'a Program,
    kernel: &'a Function,
    config: LaunchConfig,
    parameters: Vec<u8>,
    counts: &'a mut KernelStatistics,
    /// The value of `counts.warp_instructions` at which the launch is stopped.
    instruction_limit: u64,
    /// How often warps have been found spinning since anything else happened.
    idle_spins: u64,
}

impl Machine {
    pub fn new(options: SimOptions) -> Self {
        Self {
            memory: GlobalMemory::new(options.memory_bytes),
            stack_bytes: limits::DEFAULT_STACK_BYTES,
            local_bytes: 0,
            order: Order::new(options.order_seed),
            races: options.detect_races.then(RaceDetector::new),
            caches: [Cache::NEW; 2],
            options,
        }
    }

    /// The driver makes room for every thread that could run at once, and never gives it back.
    pub fn reserve_local_memory(&mut self, bytes_per_thread: usize) -> Result<()> {
        if bytes_per_thread > limits::MAX_LOCAL_BYTES {
            let reason = format!("{bytes_per_thread} bytes are more than the limit of {}", limits::MAX_LOCAL_BYTES);
            return Err(DeviceError::InvalidArgument { operation: "reserve the threads' stacks", reason });
        }
        let more = bytes_per_thread.saturating_sub(limits::DEFAULT_STACK_BYTES + self.local_bytes);
        let bytes = more * limits::resident_threads(&self.options);
        self.memory.set_aside(bytes).ok_or(DeviceError::OutOfMemory { bytes })?;
        self.local_bytes += more;
        Ok(())
    }

    pub fn resident_blocks(&self, program: &Program, function: usize, threads: u32) -> u32 {
        let config = LaunchConfig::linear(1, threads.max(1));
        limits::resident_blocks(program, &program.functions[function], &config, &self.options) as u32
    }

    pub fn launch(
        &mut self,
        program: &Program,
        function: usize,
        config: &LaunchConfig,
        slots: &[u64],
        statistics: &mut Statistics,
    ) -> Result<()> {
        let kernel = &program.functions[function];
        let refuse = |reason| DeviceError::InvalidLaunch { kernel: kernel.name.clone(), reason };
        limits::check(program, kernel, config, &self.options).map_err(refuse)?;
        self.reserve_local_memory(kernel.frame_bytes)?;
        let parameters = limits::pack_parameters(kernel, slots).map_err(refuse)?;
        if let Some(races) = &mut self.races {
            races.begin_launch();
        }
        let counts = statistics.record_launch(&kernel.name);
        let allowed_instructions = self.options.instruction_limit.unwrap_or(u64::MAX);
        let instruction_limit = counts.warp_instructions.saturating_add(allowed_instructions);
        Launch { machine: self, program, kernel, config: *config, parameters, counts, instruction_limit, idle_spins: 0 }
            .run()
    }
}

fn volume(extents: [u32; 3]) -> u64 {
    extents.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

/// The position of the `index`-th point of a box, counting along x first.
fn coordinates(index: u64, extents: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = extents.map(u64::from);
    [index % x, index / x % y, index / (x * y)].map(|coordinate| coordinate as u32)
}

impl Launch<'_> {
    /// A block runs to its end unless it spins on memory. Then others start, as many as hardware would hold at once.
    fn run(&mut self) -> Result<()> {
        let capacity = limits::resident_blocks(self.program, self.kernel, &self.config, &self.machine.options);
        let mut unstarted = self.machine.order.blocks(volume(self.config.grid));
        let (mut yielded, mut finished) = (VecDeque::<Block>::new(), Vec::<Block>::new());
        loop {
            let next = if yielded.len() < capacity { unstarted.next() } else { None };
            let mut block = if let Some(index) = next {
                let mut block = finished.pop().unwrap_or_else(|| Block::new(self));
                block.start(index, self);
                block
            } else if let Some(block) = yielded.pop_front() {
                block
            } else {
                return Ok(());
            };
            self.machine.caches.iter_mut().for_each(Cache::empty);
            match block.run(self)? {
                Progress::Finished => finished.push(block),
                Progress::Yielded => yielded.push_back(block),
            }
        }
    }

    #[cold]
    fn fault(&self, kind: FaultKind, block: u64, thread: usize, pc: Pc, detail: String) -> DeviceError {
        DeviceError::Fault(Box::new(Fault {
            kind,
            kernel: self.kernel.name.clone(),
            line: self.program.code[pc].line,
            block: coordinates(block, self.config.grid),
            thread: coordinates(thread as u64, self.config.block),
            detail,
        }))
    }
}
